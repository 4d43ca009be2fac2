//! Opening files: from the command line, the File menu or a drop.

use std::path::Path;

use super::Start;
use super::command::Command;
use super::widgets::{FilePrompt, Prompted};
use super::workbench::Workbench;
use crate::capture::Capture;
use crate::session::{CaptureSource, Document};

#[derive(Default)]
pub struct Files {
    prompt: Option<FilePrompt>,
}

impl Files {
    pub fn start(&mut self, start: Start, bench: &mut Workbench) {
        match start {
            Start::Demo => match CaptureSource::Demo.open() {
                Ok(capture) => bench.open_capture(capture, "Demo".to_owned()),
                Err(error) => bench.with_context(|cx, _, _| cx.error(error)),
            },
            Start::Path(path) => open(&path, bench),
            Start::Live { capture, title } => {
                bench.shared.document = Document::new(CaptureSource::Enclosed);
                bench.open_live(capture, title);
            }
        }
    }

    /// Whether a command has anything to work on.
    pub fn allows(&self, command: Command, bench: &Workbench) -> bool {
        match command {
            Command::Undo => bench.shared.document.can_undo(),
            Command::Redo => bench.shared.document.can_redo(),
            _ => true,
        }
    }

    pub fn command(&mut self, command: Command, bench: &mut Workbench) {
        match command {
            Command::Open => self.prompt = Some(FilePrompt::open("Open")),
            Command::OpenDemo => self.start(Start::Demo, bench),
            _ => {}
        }
    }

    /// Adds to the File menu, below Open.
    pub fn menu(&mut self, _ui: &mut egui::Ui) {}

    /// Runs on every pass, after the panels.
    pub fn show(&mut self, ctx: &egui::Context, bench: &mut Workbench) {
        let prompted = self.prompt.as_mut().map_or(Prompted::Waiting, |prompt| prompt.show(ctx));
        self.prompt.take_if(|_| prompted != Prompted::Waiting);
        if let Prompted::Chosen(path) = prompted {
            open(&path, bench);
        }
        if let Some(file) = ctx.input_mut(|input| input.raw.dropped_files.pop()) {
            open(file.path(), bench);
        }
    }
}

fn open(path: &Path, bench: &mut Workbench) {
    match Capture::open(path) {
        Ok(capture) => {
            bench.shared.document = Document::new(CaptureSource::File(path.to_owned()));
            bench.open_capture(capture, path.file_name().unwrap_or_default().to_string_lossy().into_owned());
        }
        Err(error) => bench.with_context(|cx, _, _| cx.error(format!("Could not open {}: {error}", path.display()))),
    }
}
