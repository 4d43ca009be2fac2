//! Saves what panels export: asks for a path, then writes the file on another thread.

use std::io;
use std::path::PathBuf;

use crate::output;
use crate::replay::Job;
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
            let mut inputs = cx.shared.document.files();
            inputs.extend(cx.shared.dumps.set.files());
            inputs.extend(cx.engine.iter().flat_map(|engine| engine.capture().files()));
            self.writing.push((path.clone(), answer::spawn(ctx, move |_| output::write_file(&path, &inputs, fill))));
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
