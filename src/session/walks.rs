//! The annotated walks through the demo. They are the sessions in `sessions/`, built into the binary.

use std::path::Path;

use super::{Document, Session, SessionError};

pub struct Walkthrough {
    pub title: &'static str,
    text: &'static str,
}

pub static WALKS: [Walkthrough; 4] = [
    Walkthrough {
        title: "Why was this shader refused?",
        text: include_str!("../../sessions/refused-shader.session.ron"),
    },
    Walkthrough { title: "Texture thrash", text: include_str!("../../sessions/texture-thrash.session.ron") },
    Walkthrough { title: "A pipeline drain", text: include_str!("../../sessions/pipeline-drain.session.ron") },
    Walkthrough { title: "Why is this pixel wrong?", text: include_str!("../../sessions/wrong-pixel.session.ron") },
];

impl Walkthrough {
    /// A copy that has no file, so saving it asks for one.
    pub fn open(&self) -> Result<Document, SessionError> {
        Session::parse(&self.text.replace("\r\n", "\n"), Path::new("")).map(Document::of)
    }
}
