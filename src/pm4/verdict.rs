//! What the replay does with a field of a register, a descriptor or a packet.

use std::fmt;

use super::field::BitRange;
use super::scope::Scopes;
use crate::refusal::{Refusal, RefusalKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FieldVerdict {
    Replayed,
    /// The field cannot change a result, for this reason.
    Inert(&'static str),
    NotReplayed(Rule),
}

/// When a field that is not replayed must be reported, and how.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rule {
    /// What the field asks for, as a noun phrase.
    pub feature: &'static str,
    /// `None` if a note is enough, since no read or write is lost.
    pub refusal: Option<RefusalKind>,
    pub harmless: Harmless,
    /// The field matters only where all of these hold.
    pub scopes: Scopes,
}

/// The values with which the hardware does what the replay does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Harmless {
    Values(&'static [u32]),
    /// The value of another field of the word.
    SameAs(BitRange),
    /// 1 where these scopes hold, and 0 elsewhere.
    SetWithin(Scopes),
}

impl Rule {
    /// Whether the field at `bits` of `word` has a value that matters, where `scopes` hold.
    #[inline]
    pub fn is_broken(&self, bits: BitRange, word: u32, scopes: Scopes) -> bool {
        let value = bits.of(word);
        scopes.contains(self.scopes)
            && match self.harmless {
                Harmless::Values(values) => !values.contains(&value),
                Harmless::SameAs(other) => value != other.of(word),
                Harmless::SetWithin(within) => value != u32::from(scopes.contains(within)),
            }
    }

    /// The note, or the refusal's message. `setting` names the field and its value.
    pub fn message(&self, setting: impl fmt::Display) -> String {
        format!("{setting} asks for {}, which is not replayed", self.feature)
    }
}

/// A sentence for a tooltip.
impl fmt::Display for FieldVerdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Replayed => f.write_str("Replayed."),
            Self::Inert(reason) => write!(f, "Cannot change a result. {reason}"),
            Self::NotReplayed(Rule { feature, refusal, .. }) => {
                let outcome = if refusal.is_some() { "is refused" } else { "gets a note" };
                write!(f, "Not replayed. An event that asks for {feature} {outcome}.")
            }
        }
    }
}

/// The refusal of a draw or dispatch whose state cannot be replayed.
pub(super) fn refuse_state(kind: RefusalKind, message: String) -> Refusal {
    let next_step = "The State panel shows the register and the packet that set it. \
        What this event would have written is missing, so check your own results against the other events.";
    Refusal::new(kind, message, next_step)
}
