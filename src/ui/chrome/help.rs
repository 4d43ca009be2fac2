//! The help sheet: every key from the command table, and every term from the glossary.

use egui::{Grid, Label, ScrollArea, Ui};

use crate::ui::command::{Command, Menu, TABLE};
use crate::ui::glossary::Term;
use crate::ui::theme::{self, Tone};
use crate::ui::widgets::{self, Icon};

/// Returns whether the sheet stays open.
pub fn show(ctx: &egui::Context) -> bool {
    let room = ctx.content_rect().size() - egui::vec2(120.0, 160.0);
    let modal = widgets::modal(ctx, "help").show(ctx, |ui| {
        ui.set_width(room.x.min(900.0));
        ui.horizontal(|ui| {
            ui.heading("Keys and terms");
            ui.weak(concat!("Wavelens ", env!("CARGO_PKG_VERSION")));
            if widgets::right_aligned(ui, |ui| widgets::icon_button(ui, Icon::X, "Close")).clicked() {
                ui.close();
            }
        });
        ui.separator();
        ui.columns_const(|[left, right]| {
            let area = |name| ScrollArea::vertical().id_salt(name).min_scrolled_height(room.y).max_height(room.y);
            area("keys").auto_shrink([false, true]).show(left, keys);
            area("terms").show(right, |ui| ui.vertical(terms));
        });
    });
    !modal.should_close()
}

fn keys(ui: &mut Ui) {
    Grid::new("keys").min_col_width(120.0).spacing([12.0, 0.0]).show(ui, |ui| {
        for menu in Menu::BAR {
            ui.label(theme::bold(menu.title()));
            ui.end_row();
            for entry in TABLE.iter().filter(|entry| entry.menu == menu || Some(entry.menu) == menu.submenu()) {
                let Some(keys) = entry.keys.map(|keys| ui.ctx().format_shortcut(&keys)) else { continue };
                let (keys, title) = match entry.command {
                    Command::JumpToBookmark(1) => (format!("{keys} to 9"), "Jump to a bookmark"),
                    Command::JumpToBookmark(_) => continue,
                    _ => (keys, entry.title.as_str()),
                };
                widgets::badge(ui, Tone::Neutral, keys);
                ui.label(title);
                ui.end_row();
            }
        }
    });
}

fn terms(ui: &mut Ui) {
    for term in Term::ALL {
        ui.label(theme::bold(term.name()));
        ui.add(Label::new(egui::RichText::new(term.meaning()).weak()).wrap());
        ui.add_space(4.0);
    }
}
