//! Drives the whole window in tests, on the real engine and device.

use std::ops::{Deref, DerefMut};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use egui::{Key, Modifiers};
use egui_kittest::Harness;
use egui_kittest::kittest::Queryable;

use super::app::App;
use super::command::Command;
use super::context::PanelContext;
use super::link::Link;
use super::panels::PanelId;
use super::{Start, theme};
use crate::capture::Capture;
use crate::gpu::Device;
use crate::replay::Activity;
use crate::replay::query::Query;
use crate::session::{CaptureSource, Document, Overrides};

const PATIENCE: Duration = Duration::from_secs(90);

/// Every method returns once the replay and the panels have come to rest.
pub struct TestWindow(Harness<'static, App>);

impl TestWindow {
    pub fn start(start: Start) -> Self {
        let mut window = Self::unsettled(start);
        window.settle();
        window
    }

    pub fn unsettled(start: Start) -> Self {
        Self::with_flags(start, Overrides::default())
    }

    pub fn with_flags(start: Start, overrides: Overrides) -> Self {
        // The dock's splitters have no names, which the accessibility check wants.
        let builder = Harness::builder().with_size([1280.0, 800.0]).with_accessibility_check(false);
        let builder = builder.with_context_setup(theme::install);
        Self(builder.build_eframe(|creation| App::new(creation, start, overrides, Arc::new(|| Ok(Device::shared())))))
    }

    /// Opens the bytes of a capture file.
    pub fn on_capture(bytes: impl AsRef<[u8]> + Send + 'static) -> Self {
        let capture = Capture::from_bytes(bytes).unwrap();
        let mut window = Self::unsettled(Start::Live { capture: capture.clone(), title: String::new() });
        window.state_mut().bench.open_capture(Document::new(CaptureSource::Enclosed), capture, "test".to_owned());
        window.settle();
        window
    }

    pub fn settle(&mut self) {
        let mut quiet_passes = 0;
        self.wait_until(|window| {
            let bench = &window.state().bench;
            let is_idle = bench.file.engine.as_ref().map(|engine| engine.status()).is_none_or(|status| {
                status.error.is_some()
                    || status.activity == Activity::Idle && (status.complete || status.paused || bench.is_live())
            });
            quiet_passes = if is_idle && !bench.outbox.is_waiting { quiet_passes + 1 } else { 0 };
            quiet_passes > 3
        });
    }

    pub fn wait_until(&mut self, mut holds: impl FnMut(&mut Self) -> bool) {
        let started = Instant::now();
        while !holds(self) {
            assert!(started.elapsed() < PATIENCE, "the window never got there");
            std::thread::sleep(Duration::from_millis(5));
            self.0.step();
        }
    }

    /// Reads the journal and the selection, or asks for something, as a panel would.
    pub fn with<R>(&mut self, work: impl FnOnce(&mut PanelContext) -> R) -> R {
        let result = self.state_mut().bench.with_context(|cx, _, _| work(cx));
        self.settle();
        result
    }

    pub fn ask<Q: Query>(&self, query: Q) -> Q::Answer {
        self.state().bench.file.engine.as_ref().unwrap().ask(query).wait().unwrap()
    }

    pub fn go(&mut self, link: Link) {
        self.with(|cx| cx.go(link));
    }

    pub fn command(&mut self, command: Command) {
        self.with(|cx| cx.run(command));
    }

    pub fn show(&mut self, panel: PanelId) {
        self.command(Command::ShowPanel(panel));
    }

    /// Clicks the first widget with exactly this label, or else the first whose label contains it.
    pub fn click(&mut self, label: &str) {
        self.find(label).click();
        self.settle();
    }

    pub fn right_click(&mut self, label: &str) {
        self.find(label).click_secondary();
        self.settle();
    }

    fn find<'a>(&'a self, label: &'a str) -> egui_kittest::Node<'a> {
        let node = self.query_all_by_label(label).chain(self.query_all_by_label_contains(label)).next();
        node.unwrap_or_else(|| panic!("nothing is labelled {label:?}"))
    }

    pub fn click_at(&mut self, place: egui::Pos2) {
        self.hover_at(place);
        self.drag_at(place);
        self.drop_at(place);
        self.settle();
    }

    /// Types a path into the file prompt that is open, and confirms it.
    pub fn answer_prompt(&mut self, path: &Path) {
        self.type_text(path.to_str().unwrap());
        self.press(Modifiers::NONE, Key::Enter);
    }

    /// The text that `act` puts on the clipboard.
    pub fn copied_by(&mut self, act: impl FnOnce(&mut Self)) -> String {
        self.ctx.add_plugin(Clipboard::default());
        act(self);
        self.ctx.with_plugin(|clipboard: &mut Clipboard| clipboard.0.take()).flatten().expect("nothing was copied")
    }

    pub fn press(&mut self, modifiers: Modifiers, key: Key) {
        self.key_press_modifiers(modifiers, key);
        self.settle();
    }

    /// Types into whatever has the keyboard's focus.
    pub fn type_text(&mut self, text: &str) {
        self.event(egui::Event::Text(text.to_owned()));
        self.settle();
    }

    /// Whether some widget's label contains `text`.
    pub fn shows(&self, text: &str) -> bool {
        self.query_all_by_label_contains(text).next().is_some()
    }
}

#[derive(Default)]
struct Clipboard(Option<String>);

impl egui::Plugin for Clipboard {
    fn debug_name(&self) -> &'static str {
        "clipboard"
    }

    fn output_hook(&mut self, _: &egui::Context, output: &mut egui::FullOutput) {
        for command in &output.platform_output.commands {
            if let egui::OutputCommand::CopyText(text) = command {
                self.0 = Some(text.clone());
            }
        }
    }
}

impl Deref for TestWindow {
    type Target = Harness<'static, App>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for TestWindow {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}
