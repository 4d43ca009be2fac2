//! The pieces that panels are made of.

pub mod chart;
mod fields;
mod file_prompt;
mod histogram;
mod table;
mod treemap;
pub mod viewer;

use egui::{
    Align, Align2, Button, Color32, Frame, Label, Layout, Margin, Rect, Response, RichText, Role, Sense, Stroke,
    TextEdit, TextStyle, Ui, WidgetInfo, vec2,
};
pub use lucide_icons::Icon;

pub use self::fields::{NumberField, text_field};
pub use self::file_prompt::{FilePrompt, Prompted};
pub use self::table::{Column, Table, TableCell, TableContents};
pub use self::treemap::treemap;
use super::glossary::Term;
use super::theme::{self, Palette, RADIUS, ROW_HEIGHT, Tone};

/// A dialog that keeps the rest of the window waiting.
pub fn modal(ctx: &egui::Context, name: &str) -> egui::Modal {
    egui::Modal::new(egui::Id::unique(name)).frame(Frame::window(&ctx.global_style()))
}

/// A row of controls that wraps when the panel is narrow.
pub fn toolbar<R>(ui: &mut Ui, contents: impl FnOnce(&mut Ui) -> R) -> R {
    ui.horizontal_wrapped(contents).inner
}

/// A frameless button. `name` is its tooltip and its name for screen readers and tests.
pub fn icon_button(ui: &mut Ui, icon: Icon, name: &str) -> Response {
    icon_toggle(ui, icon, name, false)
}

pub fn icon_toggle(ui: &mut Ui, icon: Icon, name: &str, on: bool) -> Response {
    let (rect, response) = ui.allocate_exact_size(vec2(24.0, ROW_HEIGHT), Sense::click());
    response.widget_info(|| WidgetInfo::selected(Role::Button, ui.is_enabled(), on, name));
    let palette = Palette::of(ui);
    let visuals = ui.style().interact(&response);
    if on || response.hovered() || response.has_focus() {
        ui.painter().rect_filled(rect, RADIUS, if on { palette.selected } else { visuals.bg_fill });
    }
    let colour = if on { palette.accent } else { visuals.text_color() };
    paint_icon(ui, rect.center(), icon, 14.0, colour);
    response.on_hover_text(name)
}

pub fn paint_icon(ui: &Ui, centre: egui::Pos2, icon: Icon, size: f32, colour: Color32) {
    ui.painter().text(centre, Align2::CENTER_CENTER, icon.unicode(), theme::icon_font(size), colour);
}

/// Paints one line at the left of `rect`, ending it in an ellipsis if it is too long.
pub fn paint_truncated(ui: &Ui, rect: Rect, text: &str, font: egui::FontId, colour: Color32) {
    let mut job = egui::text::LayoutJob::simple_singleline(text.to_owned(), font, colour);
    job.wrap = egui::text::TextWrapping::truncate_at_width(rect.width().max(0.0));
    let galley = ui.painter().layout_job(job);
    ui.painter().galley(rect.left_center() - vec2(0.0, galley.size().y / 2.0), galley, colour);
}

/// The one button of a dialog or a card that most users want.
pub fn primary_button(ui: &mut Ui, text: &str) -> Response {
    let palette = Palette::of(ui);
    ui.add(Button::new(theme::bold(text).color(palette.panel)).fill(palette.accent).stroke(Stroke::NONE))
}

/// One of a few choices, side by side. Returns whether it changed.
pub fn segmented<T: Copy + PartialEq>(ui: &mut Ui, value: &mut T, choices: &[(T, &str)]) -> bool {
    let before = *value;
    let spacing = std::mem::replace(&mut ui.spacing_mut().item_spacing.x, 2.0);
    for (index, &(choice, name)) in choices.iter().enumerate() {
        if index + 1 == choices.len() {
            ui.spacing_mut().item_spacing.x = spacing;
        }
        ui.selectable_value(value, choice, name);
    }
    *value != before
}

/// A short word on a tinted pill.
pub fn badge(ui: &mut Ui, tone: Tone, text: impl Into<String>) -> Response {
    let palette = Palette::of(ui);
    let galley = ui.painter().layout_no_wrap(text.into(), TextStyle::Small.resolve(ui.style()), palette.tone(tone));
    let (rect, response) = ui.allocate_exact_size(vec2(galley.size().x + 12.0, 17.0), Sense::hover());
    response.widget_info(|| WidgetInfo::labeled(Role::Label, true, galley.text()));
    ui.painter().rect_filled(rect, RADIUS, palette.tint(tone));
    ui.painter().galley(rect.center() - galley.size() / 2.0, galley, palette.text);
    response
}

/// A bar that fills towards a limit, and turns amber when the limit is reached, unless it counts something good.
pub fn gauge(ui: &mut Ui, tone: Tone, used: u64, limit: u64, text: &str) -> Response {
    let palette = Palette::of(ui);
    let label = ui.label(theme::bold(text).color(palette.strong));
    let (rect, response) = ui.allocate_exact_size(vec2(150.0, 8.0), Sense::hover());
    let filled = (used as f32 / limit.max(1) as f32).min(1.0) * rect.width();
    let colour = palette.tone(if used >= limit && tone != Tone::Good { Tone::Warning } else { tone });
    ui.painter().rect_filled(rect, RADIUS, palette.border);
    if used > 0 {
        ui.painter().rect_filled(Rect::from_min_size(rect.min, vec2(filled.max(3.0), rect.height())), RADIUS, colour);
    }
    response.union(label)
}

/// A caption and its figure, for a row of totals.
pub fn figure(ui: &mut Ui, caption: &str, value: impl Into<String>) -> Response {
    let palette = Palette::of(ui);
    let mut text = egui::text::LayoutJob::default();
    RichText::new(format!("{caption} ")).weak().append_to(&mut text, ui.style(), Default::default(), Align::Center);
    theme::bold(value).color(palette.strong).append_to(&mut text, ui.style(), Default::default(), Align::Center);
    ui.add_space(6.0);
    ui.add(Label::new(text).extend())
}

/// What a colour stands for.
pub fn legend_entry(ui: &mut Ui, colour: Color32, name: &str) {
    let swatch = RichText::new("■").color(colour).small();
    ui.label(swatch);
    ui.add_space(-2.0);
    ui.add(Label::new(RichText::new(name).small().weak()).extend());
    ui.add_space(4.0);
}

/// Fills a panel that has nothing to show, and says what would fill it.
pub fn empty(ui: &mut Ui, icon: Icon, title: &str, what_would_fill_it: &str) {
    let palette = Palette::of(ui);
    let spare = ui.available_height() - 110.0;
    ui.vertical_centered(|ui| {
        ui.set_max_width((ui.available_width() - 24.0).clamp(0.0, 420.0));
        if spare > 0.0 {
            ui.add_space(spare * 0.42);
            ui.label(RichText::new(icon.unicode()).font(theme::icon_font(28.0)).color(palette.weak));
        }
        ui.label(theme::bold(title).color(palette.strong));
        ui.add(Label::new(RichText::new(what_would_fill_it).weak()).wrap());
    });
}

/// Fills a panel with a refusal's message, as a sentence, and its next step.
pub fn refused(ui: &mut Ui, icon: Icon, title: &str, refusal: &crate::refusal::Refusal) {
    let mut letters = refusal.message.chars();
    let message: String = letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect();
    empty(ui, icon, title, &format!("{message}. {}", refusal.next_step));
}

/// Fills a panel while its answer is on the way.
pub fn waiting(ui: &mut Ui, what: &str) {
    ui.add_space((ui.available_height() * 0.42 - 12.0).max(0.0));
    ui.vertical_centered(|ui| ui.weak(what));
}

/// The frame of the part of a panel that lies to the right of a divider.
pub fn side_frame() -> Frame {
    Frame::new().inner_margin(Margin { left: 10, ..Margin::ZERO })
}

/// The heading of a part of a panel.
pub fn section(ui: &mut Ui, title: &str) -> Response {
    ui.add_space(4.0);
    ui.label(theme::bold(title).color(Palette::of(ui).strong))
}

/// A message across the panel, on a tinted card. Its contents wrap.
pub fn notice<R>(ui: &mut Ui, tone: Tone, contents: impl FnOnce(&mut Ui) -> R) -> R {
    let palette = Palette::of(ui);
    let icon = match tone {
        Tone::Error => Icon::CircleAlert,
        Tone::Warning => Icon::TriangleAlert,
        Tone::Good => Icon::Check,
        _ => Icon::Info,
    };
    let card = Frame::new().fill(palette.tint(tone)).corner_radius(RADIUS).inner_margin(Margin::symmetric(8, 4));
    let shown = card.show(ui, |ui| {
        ui.set_width(ui.available_width());
        toolbar(ui, |ui| {
            ui.label(theme::icon(icon).color(palette.tone(tone)));
            contents(ui)
        })
    });
    shown.inner
}

/// A text field that narrows a list. `name` is its hint and its name for screen readers and tests.
pub fn filter_field(ui: &mut Ui, text: &mut String, name: &str, width: f32) -> Response {
    let field = TextEdit::singleline(text)
        .prefix(theme::icon(Icon::Search).weak())
        .hint_text(name.to_owned())
        .margin(Margin::symmetric(6, 3))
        .desired_width(width);
    ui.add(field).accessible_name(name)
}

/// Lays `contents` out from the right edge of the row, last thing first.
pub fn right_aligned<R>(ui: &mut Ui, contents: impl FnOnce(&mut Ui) -> R) -> R {
    ui.with_layout(Layout::right_to_left(Align::Center), contents).inner
}

/// Gives a widget the glossary's tooltip: `ui.label("Reach").explained(Term::Reach)`.
pub trait Explained {
    fn explained(self, term: Term) -> Self;
}

impl Explained for Response {
    fn explained(self, term: Term) -> Self {
        self.on_hover_ui(|ui| {
            ui.label(theme::bold(term.name()));
            ui.label(term.meaning());
        })
    }
}
