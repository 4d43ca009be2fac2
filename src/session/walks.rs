//! The annotated walks through the demo. They are the sessions in `sessions/`, built into the binary.

use std::path::Path;

use super::{Document, Session, SessionError};

pub struct Walk {
    pub title: &'static str,
    text: &'static str,
}

pub static WALKS: [Walk; 3] = [
    Walk { title: "Why was this shader refused?", text: include_str!("../../sessions/refused-shader.session.ron") },
    Walk { title: "Texture thrash", text: include_str!("../../sessions/texture-thrash.session.ron") },
    Walk { title: "A pipeline drain", text: include_str!("../../sessions/pipeline-drain.session.ron") },
];

impl Walk {
    /// A copy that has no file, so saving it asks for one.
    pub fn open(&self) -> Result<Document, SessionError> {
        Session::parse(&self.text.replace("\r\n", "\n"), Path::new("")).map(Document::of)
    }
}
