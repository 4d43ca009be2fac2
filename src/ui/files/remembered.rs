//! What lasts from one start to the next, even after a kill: recent files and the autosave.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::{fail, view};
use crate::output;
use crate::session::{Draft, Drafts};
use crate::ui::workbench::Workbench;

const MAX_RECENT: usize = 10;
const AUTOSAVE_INTERVAL: Duration = Duration::from_secs(1);

pub struct Remembered {
    pub is_first_start: bool,
    recent_file: PathBuf,
    /// Newest first.
    recent: Vec<PathBuf>,
    pub drafts: Drafts,
    last_autosave: Option<Instant>,
    /// The last autosave failed and the user was told. Further failures are silent until one succeeds.
    is_failing: bool,
}

impl Remembered {
    pub fn open(folder: &Path) -> io::Result<Self> {
        let drafts = Drafts::open(&folder.join("autosave"))?;
        let recent_file = folder.join("recent.ron");
        let text = fs::read_to_string(&recent_file).ok();
        let recent = text.as_deref().and_then(|text| ron::from_str(text).ok()).unwrap_or_default();
        let remembered = Self {
            is_first_start: text.is_none(),
            recent_file,
            recent,
            drafts,
            last_autosave: None,
            is_failing: false,
        };
        if remembered.is_first_start {
            remembered.write_recent()?;
        }
        Ok(remembered)
    }

    pub fn recent(&self) -> &[PathBuf] {
        &self.recent
    }

    pub fn note_recent(&mut self, path: &Path) {
        let Some(path) = std::path::absolute(path).ok().filter(|path| path.to_str().is_some()) else { return };
        self.recent.retain(|other| *other != path);
        self.recent.insert(0, path);
        self.recent.truncate(MAX_RECENT);
        // The list is a convenience. If its folder cannot be written, the autosave says so.
        _ = self.write_recent();
    }

    fn write_recent(&self) -> io::Result<()> {
        let text = ron::to_string(&self.recent).map_err(io::Error::other)?;
        output::write_bytes(&self.recent_file, &[], text)
    }

    pub fn abandoned_draft(&self) -> Option<Draft> {
        self.drafts.abandoned()
    }

    pub fn autosave(&mut self, ctx: &egui::Context, bench: &mut Workbench) {
        let document = &bench.file.shared.document;
        if self.drafts.is_current(document) {
            return;
        }
        let wait = self.last_autosave.and_then(|last| AUTOSAVE_INTERVAL.checked_sub(last.elapsed()));
        match wait.filter(|_| document.is_unsaved()) {
            Some(wait) => ctx.request_repaint_after(wait),
            None => {
                view::store(bench);
                self.keep_draft(bench);
            }
        }
    }

    /// Tells whether the work is now safe.
    pub fn keep_draft(&mut self, bench: &mut Workbench) -> bool {
        let kept = self.drafts.keep(&bench.file.shared.document);
        self.last_autosave = Some(Instant::now());
        if let (false, Err(error)) = (std::mem::replace(&mut self.is_failing, kept.is_err()), kept) {
            fail(bench, format!("Could not autosave: {error}"));
        }
        !self.is_failing
    }

    pub fn forget_draft(&mut self) {
        // The window is closing. At worst the next start offers work that the user gave up.
        _ = self.drafts.clear();
    }
}
