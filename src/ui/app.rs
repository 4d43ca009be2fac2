//! One pass of the window: keys, bars, the dock, dialogs, and then what they all asked for.

use std::fs::File;
use std::io::{self, Write};

use egui::{Frame, Margin, ThemePreference, Ui, ViewportCommand};
use egui_dock::{DockArea, TabViewer};

use super::chrome::export::FileExports;
use super::chrome::help;
use super::chrome::picker::{Picker, Topic};
use super::chrome::top_bar::TopBar;
use super::command::{self, Command, TABLE};
use super::context::{PanelContext, UiAction};
use super::files::Files;
use super::layout::DockLayout;
use super::link::Link;
use super::open_file::Views;
use super::panels::PanelId;
use super::selection::{NavigationHistory, VisitedPlace};
use super::theme::{self, Palette};
use super::workbench::{OpenDevice, Workbench};
use super::{Start, screen};
use crate::replay::query::ExportQuery;
use crate::session::Overrides;

const LAYOUT_KEY: &str = "layout";

pub struct App {
    pub bench: Workbench,
    pub files: Files,
    exports: FileExports,
    shows_help: bool,
    fits_screen: bool,
    window_title: String,
}

impl App {
    pub fn new(
        creation: &eframe::CreationContext,
        start: Start,
        overrides: Overrides,
        open_device: OpenDevice,
    ) -> Self {
        let layout = creation.storage.and_then(|storage| eframe::get_value(storage, LAYOUT_KEY));
        let mut bench = Workbench::new(creation.egui_ctx.clone(), layout.unwrap_or_default(), open_device);
        bench.overrides = Some(overrides);
        let mut files = Files::default();
        if let Some(folder) = creation.storage.and_then(|_| eframe::storage_dir("wavelens")) {
            files.remember_in(&folder, &mut bench);
        }
        files.start(start, &mut bench);
        Self {
            bench,
            files,
            exports: FileExports::default(),
            shows_help: false,
            fits_screen: false,
            window_title: String::new(),
        }
    }

    pub(super) fn pass(&mut self, ui: &mut Ui) {
        let ctx = ui.ctx().clone();
        self.fits_screen = self.fits_screen || screen::fit(&ctx);
        self.bench.tick(self.bench.outbox.is_waiting);
        if ctx.memory(|memory| memory.top_modal_layer().is_none()) && !ctx.any_popup_open() {
            self.bench.outbox.actions.extend(command::take_pressed(&ctx).into_iter().map(UiAction::Run));
        }
        self.carry_out_actions(&ctx);
        self.bench.outbox.is_waiting = self.bench.is_busy();
        self.bars(ui);
        self.dock(ui);
        self.dialogs(&ctx);
        self.carry_out_actions(&ctx);
        self.name_window(&ctx);
    }

    fn bars(&mut self, ui: &mut Ui) {
        let frame = |top, bottom| {
            Frame::new().fill(Palette::of(ui).backdrop).inner_margin(Margin { left: 5, right: 5, top, bottom })
        };
        let top = egui::Panel::top("top").frame(frame(6, 6)).show_separator_line(false);
        let bottom = egui::Panel::bottom("status").frame(frame(2, 2)).show_separator_line(false);
        let available: Vec<Command> = TABLE.iter().map(|entry| entry.command).filter(|&it| self.allows(it)).collect();
        let (is_live, hold) = (self.bench.is_live(), self.bench.hold_state());
        self.bench.with_context(|cx, layout, views| {
            top.show(ui, |ui| {
                let is_available = &|command| available.contains(&command);
                let bar =
                    TopBar { playback: &mut views.playback, workspace: layout.workspace, is_live, hold, is_available };
                bar.show(ui, cx, &mut |ui| self.files.menu(ui));
                views.timeline.show(ui, cx);
                views.status_bar.banners(ui, cx);
                super::comparing::update(ui, cx);
            });
            bottom.show(ui, |ui| views.status_bar.show(ui, cx, is_live));
        });
    }

    fn dock(&mut self, ui: &mut Ui) {
        let frame = Frame::new().fill(Palette::of(ui).backdrop);
        egui::CentralPanel::no_frame().frame(frame).show(ui, |ui| {
            self.bench.with_context(|cx, layout, views| {
                let id = egui::Id::unique(layout.workspace.title());
                DockArea::new(layout.dock())
                    .id(id)
                    .style(theme::dock_style(ui))
                    .show_close_buttons(false)
                    .show_leaf_close_all_buttons(false)
                    .show_leaf_collapse_buttons(false)
                    .show_inside(ui, &mut Tabs { views, cx });
            });
        });
    }

    fn dialogs(&mut self, ctx: &egui::Context) {
        self.bench.with_context(|cx, _, views| {
            views.picker.take_if(|picker| !picker.show(ctx, cx));
            self.exports.show(ctx, cx);
        });
        self.shows_help = self.shows_help && help::show(ctx);
        self.files.show(ctx, &mut self.bench);
    }

    fn name_window(&mut self, ctx: &egui::Context) {
        let mark = if self.bench.file.shared.document.is_unsaved() { "• " } else { "" };
        let dash = if self.bench.file.title.is_empty() { "" } else { " – " };
        let title = format!("{mark}{}{dash}Wavelens", self.bench.file.title);
        if title != self.window_title {
            self.window_title.clone_from(&title);
            ctx.send_viewport_cmd(ViewportCommand::Title(title));
        }
    }

    fn carry_out_actions(&mut self, ctx: &egui::Context) {
        while !self.bench.outbox.actions.is_empty() {
            match self.bench.outbox.actions.remove(0) {
                UiAction::Go(link) => self.go(link),
                UiAction::Select(link) => self.bench.select(link),
                UiAction::Run(command) if self.allows(command) => self.run(command, ctx),
                UiAction::Run(_) => {}
                UiAction::RunUntil(condition) => self.bench.run_until(condition),
                UiAction::Resume => self.bench.resume(),
                UiAction::Error(message) => self.bench.file.views.status_bar.add_error(message),
                UiAction::Inform(message) => self.bench.file.views.status_bar.inform(message, ctx),
                UiAction::Export { file_name, fill } => self.exports.ask(&file_name, fill),
            }
            ctx.request_repaint();
        }
    }

    fn go(&mut self, link: Link) {
        let here = self.place();
        self.bench.file.views.history.leave(here);
        self.bench.select(link);
        self.bench.with_context(|cx, layout, views| {
            let panels = PanelId::ALL.iter().zip(&mut views.panels.0);
            let willing: Vec<_> = panels.filter_map(|(&id, panel)| panel.follow(link, cx).then_some(id)).collect();
            if let Some(&panel) = willing.iter().find(|&&panel| layout.shows(panel)).or(willing.first()) {
                layout.reveal(panel);
                views.last_used = Some(panel);
            }
        });
    }

    fn place(&self) -> VisitedPlace {
        let panel = self.bench.file.views.last_used.filter(|&panel| self.bench.layout.shows(panel));
        VisitedPlace { selection: self.bench.file.selection, workspace: self.bench.layout.workspace, panel }
    }

    fn return_to(&mut self, walk: fn(&mut NavigationHistory, VisitedPlace) -> Option<VisitedPlace>) {
        let here = self.place();
        let Some(place) = walk(&mut self.bench.file.views.history, here) else { return };
        self.bench.select(Link::Event(place.selection.event));
        (self.bench.file.selection, self.bench.layout.workspace) = (place.selection, place.workspace);
        self.bench.file.views.last_used = place.panel.inspect(|&panel| self.bench.layout.reveal(panel));
    }

    fn allows(&self, command: Command) -> bool {
        match command {
            Command::Back => self.bench.file.views.history.can_go_back(),
            Command::Forward => self.bench.file.views.history.can_go_forward(),
            _ => self.bench.allows(command) && self.files.allows(command, &self.bench),
        }
    }

    fn run(&mut self, command: Command, ctx: &egui::Context) {
        match command {
            Command::Quit => ctx.send_viewport_cmd(ViewportCommand::Close),
            Command::SaveCapture => self.bench.with_context(|cx, _, _| save_capture(cx)),
            Command::ExportEvent => self.bench.with_context(|cx, _, _| export_event(cx)),
            Command::Back => self.return_to(NavigationHistory::back),
            Command::Forward => self.return_to(NavigationHistory::forward),
            Command::Palette => self.bench.file.views.picker = Some(Picker::new(Topic::Commands)),
            Command::GoTo => self.bench.file.views.picker = Some(Picker::new(Topic::Places)),
            Command::RunToRegister => self.bench.file.views.picker = Some(Picker::new(Topic::Registers)),
            Command::Help => self.shows_help = true,
            Command::LightTheme => ctx.set_theme(ThemePreference::Light),
            Command::DarkTheme => ctx.set_theme(ThemePreference::Dark),
            Command::SystemTheme => ctx.set_theme(ThemePreference::System),
            Command::ResetLayout => self.bench.layout = DockLayout::default(),
            Command::ShowWorkspace(workspace) => self.bench.layout.workspace = workspace,
            Command::ShowPanel(panel) => self.bench.layout.reveal(panel),
            _ => {}
        }
        self.bench.command(command);
        self.files.command(command, &mut self.bench);
        self.bench.with_context(|cx, _, views| views.panels.0.iter_mut().for_each(|panel| panel.command(command, cx)));
    }
}

fn save_capture(cx: &mut PanelContext) {
    if let Some(capture) = cx.engine.map(|engine| engine.capture().clone()) {
        cx.export_with("capture.pm4log.zst", Box::new(move |file| capture.save(file)));
    }
}

fn export_event(cx: &mut PanelContext) {
    let event = cx.selection.event;
    if let Some(job) = cx.engine.map(|engine| engine.ask(ExportQuery(event))) {
        let fill = move |file: &mut File| file.write_all(&job.wait().map_err(io::Error::other)??);
        cx.export_with(format!("event-{event}.pm4log.zst"), Box::new(fill));
    }
}

impl eframe::App for App {
    fn ui(&mut self, ui: &mut Ui, _: &mut eframe::Frame) {
        self.pass(ui);
    }

    fn save(&mut self, storage: &mut dyn eframe::Storage) {
        eframe::set_value(storage, LAYOUT_KEY, &self.bench.layout);
    }
}

struct Tabs<'a, 'c> {
    views: &'a mut Views,
    cx: &'a mut PanelContext<'c>,
}

impl TabViewer for Tabs<'_, '_> {
    type Tab = PanelId;

    fn id(&mut self, panel: &mut PanelId) -> egui::Id {
        egui::Id::unique(*panel)
    }

    fn title(&mut self, panel: &mut PanelId) -> egui::WidgetText {
        panel.title().into()
    }

    fn ui(&mut self, ui: &mut Ui, panel: &mut PanelId) {
        if ui.input(|input| input.pointer.any_pressed()) && ui.rect_contains_pointer(ui.max_rect()) {
            self.views.last_used = Some(*panel);
        }
        self.views.panels.0[*panel as usize].show(ui, self.cx);
    }

    fn scroll_bars(&self, _: &PanelId) -> [bool; 2] {
        [false, false]
    }
}
