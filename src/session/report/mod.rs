//! A session as one page, for someone without Wavelens.
//!
//! `gather` replays the capture and fills a [`SessionReport`] with plain text, pictures and plots. Only the two renderers
//! know any markup, and they escape every piece of text, whether the user, the capture or Wavelens wrote it.

mod changes;
mod code;
mod differences;
mod dumps;
mod gather;
mod history;
mod html;
mod markdown;
mod plot;
#[cfg(test)]
mod tests;

use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
pub use gather::ReportQuery;

use super::{Match, Note, Session};
use crate::replay::Journal;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReportFormat {
    Html,
    Markdown,
}

impl ReportFormat {
    pub fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "html" | "htm" => Some(Self::Html),
            "md" | "markdown" => Some(Self::Markdown),
            _ => None,
        }
    }
}

pub struct SessionReport {
    title: String,
    sections: Vec<Section>,
}

struct Section {
    heading: String,
    blocks: Vec<ReportBlock>,
}

impl Section {
    /// The note itself. Its evidence comes after.
    fn of_note(note: &Note, session: &Session, journal: &Journal) -> Self {
        let heading = session.annotations.describe(note.on, journal) + if note.bookmark { " (bookmark)" } else { "" };
        let text = (!note.text.trim().is_empty()).then(|| ReportBlock::Note(note.text.clone()));
        let found = Some(note.match_in(journal)).filter(|&found| found != Match::Found);
        let warning = found.map(|found| ReportBlock::Warning(format!("This note {}.", found.describe())));
        Self { heading, blocks: text.into_iter().chain(warning).collect() }
    }
}

enum ReportBlock {
    /// What the user wrote.
    Note(String),
    Warning(String),
    Facts(Vec<(&'static str, String)>),
    /// Lines of code, and whether the note is about each.
    Listing(Vec<(bool, String)>),
    Figure(Figure),
}

struct Figure {
    caption: String,
    media_type: &'static str,
    bytes: Vec<u8>,
}

impl Figure {
    fn data_url(&self) -> String {
        format!("data:{};base64,{}", self.media_type, STANDARD.encode(&self.bytes))
    }
}

impl SessionReport {
    fn new(session: &Session, name: &str, sections: Vec<Section>) -> Self {
        let title = &session.annotations.title;
        Self { title: if title.is_empty() { name } else { title }.to_owned(), sections }
    }

    pub fn render(&self, format: ReportFormat) -> String {
        match format {
            ReportFormat::Html => html::render(self),
            ReportFormat::Markdown => markdown::render(self),
        }
    }
}
