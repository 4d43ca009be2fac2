//! The menus, the transport and the choice of workspace.

use egui::{Button, Ui};

use crate::record::{HoldAt, HoldState};
use crate::ui::command::{Command, Menu, TABLE};
use crate::ui::context::PanelContext;
use crate::ui::layout::Workspace;
use crate::ui::playback::{Motion, Playback};
use crate::ui::stepping::StepUnit;
use crate::ui::theme::{self, Palette};
use crate::ui::widgets::{self, Icon};

/// What the bar shows, besides what a panel could know.
pub struct TopBar<'a> {
    pub playback: &'a mut Playback,
    pub workspace: Workspace,
    pub is_live: bool,
    pub hold: Option<HoldState>,
    pub is_available: &'a dyn Fn(Command) -> bool,
}

impl TopBar<'_> {
    /// `file_extras` adds to the File menu.
    pub fn show(mut self, ui: &mut Ui, cx: &mut PanelContext, file_extras: &mut dyn FnMut(&mut Ui)) {
        egui::MenuBar::new().ui(ui, |ui| {
            ui.spacing_mut().button_padding.x = 7.0;
            ui.spacing_mut().item_spacing.x = 2.0;
            for menu in Menu::BAR {
                ui.menu_button(menu.title(), |ui| self.menu(ui, cx, menu, file_extras));
            }
            divider(ui);
            self.button(ui, cx, Icon::ArrowLeft, Command::Back);
            self.button(ui, cx, Icon::ArrowRight, Command::Forward);
            divider(ui);
            self.transport(ui, cx);
            widgets::right_aligned(ui, |ui| self.right_side(ui, cx));
        });
    }

    fn menu(&self, ui: &mut Ui, cx: &mut PanelContext, menu: Menu, file_extras: &mut dyn FnMut(&mut Ui)) {
        let mut group = 0;
        for entry in TABLE.iter().filter(|entry| entry.menu == menu) {
            if std::mem::replace(&mut group, entry.group) != entry.group {
                if menu == Menu::File && group == 1 {
                    file_extras(ui);
                }
                ui.separator();
            }
            let keys = entry.keys.map(|keys| ui.ctx().format_shortcut(&keys)).unwrap_or_default();
            let item = Button::new(&entry.title).shortcut_text(keys);
            if ui.add_enabled((self.is_available)(entry.command), item).clicked() {
                cx.run(entry.command);
            }
        }
        if let Some(submenu) = menu.submenu() {
            ui.separator();
            ui.menu_button(submenu.title(), |ui| self.menu(ui, cx, submenu, file_extras));
        }
    }

    fn transport(&mut self, ui: &mut Ui, cx: &mut PanelContext) {
        let is_moving = self.playback.motion != Motion::Paused;
        self.button(ui, cx, Icon::SkipBack, Command::PreviousFrame);
        self.button(ui, cx, Icon::StepBack, Command::PreviousDraw);
        self.button(ui, cx, Icon::ChevronLeft, Command::PreviousPacket);
        let icon = if is_moving { Icon::Pause } else { Icon::Play };
        if widgets::icon_toggle(ui, icon, &Command::Play.hint(ui.ctx()), is_moving).clicked() {
            cx.run(Command::Play);
        }
        self.button(ui, cx, Icon::ChevronRight, Command::NextPacket);
        self.button(ui, cx, Icon::StepForward, Command::NextDraw);
        self.button(ui, cx, Icon::SkipForward, Command::NextFrame);
        ui.add_space(6.0);
        ui.weak("Play by");
        ui.add_space(2.0);
        widgets::segmented(ui, &mut self.playback.unit, &[(StepUnit::Frame, "frame"), (StepUnit::Draw, "draw")]);
        if self.is_live {
            divider(ui);
            let palette = Palette::of(ui);
            let (text, colour) = match self.playback.motion {
                Motion::Following => ("Live", palette.good),
                _ => ("Catch up", palette.warning),
            };
            let live = Button::new((theme::icon(Icon::Radio).color(colour), theme::bold(text).color(colour)));
            if ui.add(live).on_hover_text(Command::CatchUp.hint(ui.ctx())).clicked() {
                cx.run(Command::CatchUp);
            }
            self.button(ui, cx, Icon::Save, Command::SaveCapture);
        }
        if let Some(hold) = self.hold {
            let text = match hold {
                HoldState::Running => "Hold",
                HoldState::RunningUntil(HoldAt::Frame) => "Until frame",
                HoldState::RunningUntil(HoldAt::Refusal) => "Until refusal",
                HoldState::RunningUntil(HoldAt::Drain) => "Until drain",
                HoldState::Held(_) => "Held",
            };
            let button = Button::new((theme::icon(Icon::Hand), text)).selected(hold != HoldState::Running);
            if ui.add(button).on_hover_text(Command::HoldProgram.hint(ui.ctx())).clicked() {
                cx.run(Command::HoldProgram);
            }
        }
    }

    fn right_side(&self, ui: &mut Ui, cx: &mut PanelContext) {
        match ui.visuals().dark_mode {
            true => self.button(ui, cx, Icon::Sun, Command::LightTheme),
            false => self.button(ui, cx, Icon::Moon, Command::DarkTheme),
        }
        self.button(ui, cx, Icon::Search, Command::Palette);
        divider(ui);
        ui.spacing_mut().button_padding.x = 10.0;
        for workspace in Workspace::ALL.into_iter().rev() {
            let command = Command::ShowWorkspace(workspace);
            let tab = Button::selectable(workspace == self.workspace, theme::bold(workspace.title()));
            let hint = command.hint(ui.ctx());
            if ui.add(tab).accessible_name(&hint).on_hover_text(hint).clicked() {
                cx.run(command);
            }
        }
    }

    fn button(&self, ui: &mut Ui, cx: &mut PanelContext, icon: Icon, command: Command) {
        let hint = command.hint(ui.ctx());
        let button = ui.add_enabled_ui((self.is_available)(command), |ui| widgets::icon_button(ui, icon, &hint));
        if button.inner.clicked() {
            cx.run(command);
        }
    }
}

fn divider(ui: &mut Ui) {
    ui.add(egui::Separator::default().spacing(14.0).shrink(3.0));
}
