//! Why a capture cannot be read past some byte.

use super::{Address, Span};

/// Where a capture stops being readable, and why. Offsets count decompressed bytes.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("at byte {offset}: {damage}")]
pub struct CaptureError {
    pub offset: u64,
    pub damage: Damage,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Damage {
    #[error("the file is empty, so it is not a capture")]
    Empty,
    #[error("this is not a capture: it starts with \"{}\", not \"PM4LOG1\\n\"", found.escape_ascii())]
    NotACapture { found: Vec<u8> },
    #[error("the capture is cut short: {missing} more bytes of the record that starts here are needed")]
    CutShort { missing: u64 },
    #[error("{kind} is not a kind of record")]
    UnknownKind { kind: u32 },
    #[error("{what} of {found} bytes is past the limit of {limit}")]
    TooLarge { what: &'static str, found: u64, limit: u64 },
    #[error("{what} cannot have {found} bytes; it needs {needed}")]
    WrongSize { what: &'static str, found: u64, needed: &'static str },
    #[error("there are more than {limit} {what}")]
    TooMany { what: &'static str, limit: u64 },
    #[error("the mapping of {0} runs past the 48-bit address space")]
    PastAddressSpace(Span),
    #[error("the mapping of {new} overlaps the mapping of {old}")]
    Overlap { new: Span, old: Span },
    #[error("no mapping starts at {0}, so none can end there")]
    NoSuchMapping(Address),
    #[error("the write of {write} reaches {unmapped}, which is not mapped")]
    WriteOutsideMappings { write: Span, unmapped: Address },
    #[error("its writer has started the file again")]
    Restarted,
    #[error("the capture cannot be read further: {0}")]
    Unreadable(String),
    #[error("the decompressed capture cannot be kept, as {0}")]
    NoTemporarySpace(String),
}

impl Damage {
    pub(super) fn at(self, offset: u64) -> CaptureError {
        CaptureError { offset, damage: self }
    }

    pub(super) fn unreadable(error: std::io::Error) -> Self {
        error.downcast().unwrap_or_else(|error| Self::Unreadable(error.to_string()))
    }
}
