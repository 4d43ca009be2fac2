//! Saves what panels export: asks for a path, then writes the file on another thread.

use std::io;
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, TryRecvError};

use crate::session::write_atomically;
use crate::ui::context::{PanelContext, PanelFill};
use crate::ui::widgets::{FilePrompt, Prompted};

#[derive(Default)]
pub struct FileExports {
    asking: Option<(FilePrompt, PanelFill)>,
    writing: Vec<(PathBuf, Receiver<io::Result<()>>)>,
    /// Where the last export went.
    folder: PathBuf,
}

impl FileExports {
    pub fn ask(&mut self, file_name: &str, fill: PanelFill) {
        let file_name = file_name.replace(['/', '\\'], "-");
        self.asking = Some((FilePrompt::save("Export", self.folder.join(file_name)), fill));
    }

    pub fn show(&mut self, ctx: &egui::Context, cx: &mut PanelContext) {
        if let Some((mut prompt, fill)) = self.asking.take() {
            match prompt.show(ctx) {
                Prompted::Waiting => self.asking = Some((prompt, fill)),
                Prompted::Cancelled => {}
                Prompted::Chosen(path) => self.write(path, fill, ctx.clone()),
            }
        }
        self.writing.retain(|(path, outcome)| {
            let outcome = outcome.try_recv();
            match &outcome {
                Ok(Ok(())) => cx.inform(format!("Saved {}", path.display())),
                Ok(Err(error)) => cx.error(format!("Could not write {}: {error}", path.display())),
                Err(TryRecvError::Disconnected) => cx.error(format!("Writing {} stopped short", path.display())),
                Err(TryRecvError::Empty) => cx.still_waiting(),
            }
            matches!(outcome, Err(TryRecvError::Empty))
        });
    }

    fn write(&mut self, path: PathBuf, fill: PanelFill, ctx: egui::Context) {
        let (sender, receiver) = mpsc::channel();
        self.folder = path.parent().map(Into::into).unwrap_or_default();
        self.writing.push((path.clone(), receiver));
        std::thread::spawn(move || {
            if sender.send(write_atomically(&path, fill)).is_ok() {
                ctx.request_repaint();
            }
        });
    }
}
