//! A translation, made ready to be shown a line at a time.

use std::ops::Range;
use std::sync::Arc;

use crate::refusal::CodeOffset;
use crate::translate::{Form, Lifted, Listing, Translation};

pub struct TranslatedText {
    pub translation: Arc<Translation>,
    /// The form that the translator chose, and why.
    pub form: Form,
    pub reason: String,
    pub wgsl: SourceText,
    /// The translator's SSA graph.
    pub ir: SourceText,
}

pub struct SourceText {
    pub text: String,
    /// Each line's bytes, and the instruction that it came from.
    pub lines: Vec<(Range<usize>, Option<CodeOffset>)>,
    /// The length of the longest line.
    pub widest: usize,
}

impl TranslatedText {
    pub fn new(lifted: &Lifted, translation: Arc<Translation>) -> Result<Self, String> {
        let (wgsl, ir) = (translation.listing().map_err(|error| error.to_string())?.into(), lifted.ir().into());
        Ok(Self { translation, form: lifted.form(), reason: lifted.reason().to_owned(), wgsl, ir })
    }
}

impl From<Listing> for SourceText {
    fn from(listing: Listing) -> Self {
        let mut start = 0;
        let line = |text: &str| {
            let from = start;
            start += text.len();
            (from..from + text.trim_end().len(), None)
        };
        let mut lines: Vec<_> = listing.text.split_inclusive('\n').map(line).collect();
        for (offset, range) in listing.lines {
            lines.get_mut(range).into_iter().flatten().for_each(|(_, from)| *from = Some(offset));
        }
        let widest = lines.iter().map(|(bytes, _)| bytes.len()).max().unwrap_or(0);
        Self { text: listing.text, lines, widest }
    }
}

impl SourceText {
    /// Declarations and helpers come before it.
    pub fn first_instruction_line(&self) -> Option<usize> {
        self.lines.iter().position(|(_, from)| from.is_some())
    }

    pub fn first_line_of(&self, offset: CodeOffset) -> Option<usize> {
        self.lines.iter().position(|(_, from)| *from == Some(offset))
    }
}
