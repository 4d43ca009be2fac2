//! Annotations on disk: notes, bookmarks and names, with the settings and the view that they were made under.
//!
//! A [`Session`] is plain data, and a [`Document`] is one being edited. A session only ever names a capture or dumps to read:
//! nothing in it can run a program or choose where a file is written. `docs/sessions.md` has the format.

mod bundle;
mod bytes;
mod debugging;
mod document;
mod drafts;
mod dumps;
mod expectations;
mod format;
mod matching;
mod model;
mod replacement;
pub mod report;
mod source;
mod subject;
#[cfg(test)]
mod tests;
mod walks;

pub use bundle::BUNDLE_SUFFIX;
pub use bytes::StoredBytes;
pub use debugging::{Debugging, RegisterFormat};
pub use document::{Document, Overwrite, SaveError, Saved};
pub use drafts::{Draft, Drafts};
pub use dumps::{DumpChoices, DumpOptions, DumpSet};
pub use expectations::Expectations;
pub use format::{SESSION_SUFFIX, SessionError, is_session};
pub use matching::Match;
pub use model::{Annotations, CaptureSource, HiddenDraws, Note, Overrides, Session, Setup, Site, View};
pub use replacement::Replacement;
pub use source::{DEMO_HASHES, identity};
pub use subject::{Fingerprint, Subject};
pub use walks::{WALKS, Walkthrough};
