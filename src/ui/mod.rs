//! The window. Panels read the journal, ask the replay thread for the rest, and never wait for it.
//!
//! On each pass the [`app::App`] gives every visible panel a [`context::PanelContext`]. What the panels ask for is carried
//! out afterwards by the [`workbench::Workbench`], which holds the [`open_file::OpenFile`] and the layout.

mod answer;
mod app;
mod cause;
mod chrome;
mod command;
mod comparing;
mod context;
mod describe;
mod digest;
mod files;
mod format;
mod glossary;
#[cfg(test)]
mod harness;
mod layout;
mod link;
mod memo;
mod open_file;
mod overlay;
mod panels;
mod picture;
mod playback;
mod program;
mod running;
mod screen;
mod searches;
mod selection;
mod stepping;
#[cfg(test)]
mod tests;
mod theme;
mod widgets;
mod workbench;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::anyhow;

use crate::capture::{Capture, Dialect};
use crate::gpu::Device;
use crate::record::Hold;
use crate::session::Overrides;

/// What the window opens first.
pub enum Start {
    Demo,
    /// A capture, a session, a shader or a folder of shaders.
    Path(PathBuf),
    /// A capture or a session, read in this dialect.
    PathInDialect(PathBuf, Dialect),
    /// A capture that is in no file, since the command line added to its stream.
    Imported {
        capture: Capture,
        title: String,
    },
    /// A capture that is still growing. The window keeps up with it.
    Live {
        capture: Capture,
        title: String,
    },
    /// The same, from a program that the window can hold.
    Program {
        capture: Capture,
        title: String,
        hold: Hold,
    },
}

/// Opens the window and returns when it is closed. `adapter` names the adapter that replays.
pub fn run(start: Start, adapter: Option<String>, overrides: Overrides) -> anyhow::Result<()> {
    let viewport = egui::ViewportBuilder::default()
        .with_app_id("wavelens")
        .with_icon(theme::window_icon())
        .with_inner_size([1280.0, 800.0])
        .with_min_inner_size([960.0, 560.0]);
    let open_device = Arc::new(move || Device::open(adapter.as_deref()));
    let create = |creation: &eframe::CreationContext| {
        theme::install(&creation.egui_ctx);
        Ok(Box::new(app::App::new(creation, start, overrides, open_device)) as Box<dyn eframe::App>)
    };
    eframe::run_native("Wavelens", eframe::NativeOptions { viewport, ..Default::default() }, Box::new(create))
        .map_err(|error| anyhow!("the window could not open: {}; `wavelens replay` needs none", cause(&error)))
}

/// winit puts a place in its own source before the cause.
fn cause(error: &eframe::Error) -> String {
    let text = error.to_string();
    text.split_once(".rs:").and_then(|(_, rest)| rest.split_once(": ")).map_or(&*text, |(_, cause)| cause).to_owned()
}
