//! The emulators that write packets of their own. `pm4` knows what those packets mean.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// Whose meanings the codes in NOP headers have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Dialect {
    KytyPS5,
    Sharpemu,
    Prosper,
}

impl Dialect {
    const ALL: [Self; 3] = [Self::KytyPS5, Self::Sharpemu, Self::Prosper];

    /// The first emulator that a producer record's text names, as a word of its own and in any case.
    pub fn of_producer(text: &str) -> Option<Self> {
        text.split(|letter: char| !letter.is_alphanumeric()).find_map(Self::named)
    }

    fn named(word: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|dialect| word.eq_ignore_ascii_case(dialect.name()))
    }

    const fn name(self) -> &'static str {
        match self {
            Self::KytyPS5 => "KytyPS5",
            Self::Sharpemu => "sharpemu",
            Self::Prosper => "prosper",
        }
    }
}

impl fmt::Display for Dialect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Dialect {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let short = text.eq_ignore_ascii_case("kyty").then_some(Self::KytyPS5);
        Self::named(text).or(short).ok_or("the dialects are kytyps5, sharpemu and prosper")
    }
}
