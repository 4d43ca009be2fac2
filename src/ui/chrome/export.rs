//! Saves what panels export: asks for a path, then writes the file on another thread.

use std::io;
use std::path::PathBuf;

use crate::replay::Job;
use crate::session::write_atomically;
use crate::ui::answer;
use crate::ui::context::{PanelContext, PanelFill};
use crate::ui::widgets::FilePrompt;

#[derive(Default)]
pub struct FileExports {
    asking: Option<(FilePrompt, PanelFill)>,
    writing: Vec<(PathBuf, Job<io::Result<()>>)>,
    /// Where the last export went.
    folder: PathBuf,
}

impl FileExports {
    pub fn ask(&mut self, file_name: &str, fill: PanelFill) {
        let file_name = file_name.replace(['/', '\\'], "-");
        self.asking = Some((FilePrompt::save("Export", self.folder.join(file_name)), fill));
    }

    pub fn show(&mut self, ctx: &egui::Context, cx: &mut PanelContext) {
        if let Some((fill, path)) = FilePrompt::chosen(&mut self.asking, ctx) {
            self.folder = path.parent().map(Into::into).unwrap_or_default();
            self.writing.push((path.clone(), answer::spawn(ctx, move |_| write_atomically(&path, fill))));
        }
        self.writing.retain(|(path, job)| {
            let outcome = job.poll().map(|result| result.map_err(io::Error::other).flatten());
            match &outcome {
                Some(Ok(())) => cx.inform(format!("Saved {}", path.display())),
                Some(Err(error)) => cx.error(format!("Could not write {}: {error}", path.display())),
                None => cx.still_waiting(),
            }
            outcome.is_none()
        });
    }
}
