//! Annotations on disk: notes, bookmarks and names, with the settings and the view that they were made under.
//!
//! A [`Session`] is plain data, and a [`Document`] is one being edited. A session only ever names a capture to read:
//! nothing in it can run a program or choose where a file is written. `docs/sessions.md` has the format.

mod bundle;
mod document;
mod drafts;
mod format;
mod matching;
mod model;
pub mod report;
mod source;
mod subject;
#[cfg(test)]
mod tests;
mod walks;

pub use bundle::BUNDLE_SUFFIX;
pub use document::{Document, Overwrite, SaveError, Saved};
pub use drafts::{Draft, Drafts};
pub use format::{SESSION_SUFFIX, SessionError, is_session};
pub use matching::Match;
pub use model::{Annotations, CaptureSource, Note, Session, Setup, Site, View};
pub use source::identity;
pub use subject::{Fingerprint, Subject};
pub use walks::{WALKS, Walkthrough};
