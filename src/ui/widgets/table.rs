//! A table that asks only for the cells in view. Cells are values, so every table sorts, filters and exports alike.

use std::cmp::Ordering;
use std::time::Duration;

use egui::{Align, Label, Layout, RichText, Sense, TextureHandle, Ui};
use egui_extras::TableBuilder;

use super::{Explained, Icon, badge, filter_field, icon_button, right_aligned};
use crate::ui::context::PanelContext;
use crate::ui::format;
use crate::ui::glossary::Term;
use crate::ui::link::Link;
use crate::ui::theme::{self, Palette, ROW_HEIGHT, Tone};

/// A cell gives each link this much width. Links that do not fit go into a menu.
const LINK_WIDTH: f32 = 90.0;
const COLUMN_GAP: f32 = 10.0;
/// Sets the first column off from a selected row's edge, and right-aligned numbers from the text that follows them.
const INSET: f32 = 5.0;
/// How far columns stretch in a wide panel.
const MAX_STRETCH: f32 = 1.6;

pub enum TableCell {
    Empty,
    Text(String),
    /// Monospaced text.
    Code(String),
    Count(u64),
    Bytes(u64),
    Time(Duration),
    Badge(Tone, String),
    Link(Link),
    Links(Vec<Link>),
    Picture(TextureHandle),
    /// A colour, and the values that it stands for.
    Swatch(egui::Color32, String),
}

impl TableCell {
    pub fn text(value: impl ToString) -> Self {
        Self::Text(value.to_string())
    }

    pub fn code(value: impl ToString) -> Self {
        Self::Code(value.to_string())
    }

    /// What CSV holds: numbers without units, times in milliseconds.
    fn plain(&self, cx: &PanelContext) -> String {
        match self {
            Self::Count(number) | Self::Bytes(number) => number.to_string(),
            Self::Time(time) => (time.as_secs_f64() * 1e3).to_string(),
            _ => escape_formula(self.shown(cx)),
        }
    }

    fn shown(&self, cx: &PanelContext) -> String {
        match self {
            Self::Empty | Self::Picture(_) => String::new(),
            Self::Text(text) | Self::Code(text) | Self::Badge(_, text) | Self::Swatch(_, text) => text.clone(),
            Self::Count(number) => format::count(*number),
            Self::Bytes(number) => format::bytes(*number),
            Self::Time(time) => format::duration(*time),
            Self::Link(link) => cx.name(link),
            Self::Links(links) => links.iter().map(|link| cx.name(link)).collect::<Vec<_>>().join(", "),
        }
    }

    fn compare(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Text(a), Self::Text(b)) | (Self::Code(a), Self::Code(b)) => natural(a).cmp(natural(b)),
            (Self::Badge(_, a), Self::Badge(_, b)) => a.cmp(b),
            (Self::Count(a), Self::Count(b)) | (Self::Bytes(a), Self::Bytes(b)) => a.cmp(b),
            (Self::Time(a), Self::Time(b)) => a.cmp(b),
            (Self::Link(a), Self::Link(b)) => a.cmp(b),
            (Self::Links(a), Self::Links(b)) => (a.len(), a).cmp(&(b.len(), b)),
            _ => self.kind().cmp(&other.kind()),
        }
    }

    /// Orders the cells of a column that holds more than one kind.
    fn kind(&self) -> u8 {
        match self {
            Self::Empty => 0,
            Self::Text(_) => 1,
            Self::Code(_) => 2,
            Self::Count(_) => 3,
            Self::Bytes(_) => 4,
            Self::Time(_) => 5,
            Self::Badge(..) => 6,
            Self::Link(_) => 7,
            Self::Links(_) => 8,
            Self::Picture(_) | Self::Swatch(..) => 9,
        }
    }

    fn show(self, ui: &mut Ui, cx: &mut PanelContext) {
        match self {
            Self::Empty => {}
            Self::Text(text) => _ = ui.add(Label::new(text).truncate()),
            Self::Code(text) => _ = ui.add(Label::new(RichText::new(text).monospace()).truncate()),
            Self::Count(_) | Self::Bytes(_) | Self::Time(_) => {
                number(ui, Label::new(self.shown(cx)));
            }
            Self::Badge(tone, text) => _ = badge(ui, tone, text),
            Self::Link(link) => _ = cx.link(ui, link),
            Self::Links(links) => cx.links(ui, &links, ((ui.available_width() / LINK_WIDTH) as usize).max(1)),
            Self::Swatch(colour, text) => {
                super::viewer::swatch(ui, colour);
                ui.add(Label::new(RichText::new(text).monospace().size(11.0)).truncate());
            }
            Self::Picture(picture) => {
                let side = ui.available_height() - 4.0;
                ui.add(egui::Image::new(&picture).fit_to_exact_size(egui::Vec2::splat(side)).corner_radius(2));
            }
        }
    }
}

fn inset(ui: &mut Ui, column: usize) -> &mut Ui {
    if column == 0 {
        ui.add_space(INSET);
    }
    ui
}

fn number(ui: &mut Ui, label: Label) -> egui::Response {
    right_aligned(ui, |ui| {
        ui.add_space(INSET);
        ui.add(label)
    })
}

/// Orders runs of digits by value, so that `64×64` comes before `128×128`.
fn natural(text: &str) -> impl Iterator<Item = (usize, &[u8])> {
    let runs = text.as_bytes().chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit());
    runs.map(|run| (if run[0].is_ascii_digit() { run.len() } else { usize::MAX }, run))
}

/// Keeps a spreadsheet from running a label or a name as a formula.
fn escape_formula(text: String) -> String {
    let is_formula = text.starts_with(['=', '+', '-', '@', '\t', '\r']) && text.parse::<f64>().is_err();
    if is_formula { format!("'{text}") } else { text }
}

#[derive(Clone, Copy)]
pub struct Column {
    title: &'static str,
    width: f32,
    term: Option<Term>,
    is_number: bool,
}

impl Column {
    /// The last column also takes whatever width is left.
    pub const fn new(title: &'static str, width: f32) -> Self {
        Self { title, width, term: None, is_number: false }
    }

    /// A column of counts, sizes or times, whose title is aligned to the right as they are.
    pub const fn number(title: &'static str, width: f32) -> Self {
        Self { is_number: true, ..Self::new(title, width + INSET) }
    }

    pub const fn explained(mut self, term: Term) -> Self {
        self.term = Some(term);
        self
    }
}

/// What a table holds on this pass.
pub struct TableContents<'a> {
    name: &'a str,
    columns: &'a [Column],
    count: usize,
    cell: &'a dyn Fn(usize, usize) -> TableCell,
    version: egui::Id,
    selected: Option<usize>,
    height: f32,
    /// How many rows there are in all, if these are only some of them.
    total: Option<u64>,
}

impl<'a> TableContents<'a> {
    /// `name` is a plural noun such as "textures". `cell` takes a row and a column.
    pub fn new(
        name: &'a str,
        columns: &'a [Column],
        count: usize,
        cell: &'a dyn Fn(usize, usize) -> TableCell,
    ) -> Self {
        Self { name, columns, count, cell, version: egui::Id::NULL, selected: None, height: ROW_HEIGHT, total: None }
    }

    /// The order is worked out again only when this, or the number of rows, changes.
    pub fn version(self, version: impl std::hash::Hash + std::fmt::Debug) -> Self {
        Self { version: egui::Id::unique(version), ..self }
    }

    /// Highlights a row, and scrolls to it when it changes.
    pub fn selected(self, selected: Option<usize>) -> Self {
        Self { selected, ..self }
    }

    pub fn height(self, height: f32) -> Self {
        Self { height, ..self }
    }

    /// Says that there are `total` rows in all, so that a copy or an export of fewer does not pass for the whole.
    pub fn part_of(self, total: u64) -> Self {
        Self { total: Some(total).filter(|&total| total > self.count as u64), ..self }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Sort {
    column: usize,
    descending: bool,
}

/// A table's filter, order and scroll position. Keep one in the panel.
#[derive(Default)]
pub struct Table {
    filter: String,
    sort: Option<Sort>,
    /// The rows that pass the filter, in order; `None` is all of them as they come.
    order: Option<Vec<usize>>,
    ordered_for: Option<(usize, egui::Id)>,
    scrolled_to: Option<usize>,
    in_view: Vec<usize>,
}

impl Table {
    /// The filter and export buttons, then the rows. Returns the row that was clicked.
    pub fn show(&mut self, ui: &mut Ui, cx: &mut PanelContext, rows: &TableContents) -> Option<usize> {
        ui.horizontal(|ui| self.controls(ui, cx, rows));
        self.body(ui, cx, rows)
    }

    /// The filter and export buttons alone, for a panel that puts them in its own toolbar.
    pub fn controls(&mut self, ui: &mut Ui, cx: &mut PanelContext, rows: &TableContents) {
        if filter_field(ui, &mut self.filter, &format!("Filter {}", rows.name), 160.0).changed() {
            self.ordered_for = None;
        }
        self.arrange(cx, rows);
        if icon_button(ui, Icon::Copy, &format!("Copy {} as CSV", rows.name)).clicked() {
            self.copy(ui, cx, rows);
        }
        if icon_button(ui, Icon::Download, &format!("Export {} as CSV", rows.name)).clicked() {
            self.export(cx, rows);
        }
        if !self.filter.is_empty() {
            ui.weak(format!("{} of {}", format::count(self.len(rows) as u64), format::count(rows.count as u64)));
        }
    }

    /// The header and rows alone. Copy and export are also in each row's menu.
    pub fn body(&mut self, ui: &mut Ui, cx: &mut PanelContext, rows: &TableContents) -> Option<usize> {
        self.arrange(cx, rows);
        let area = egui::ScrollArea::horizontal().id_salt(rows.name).auto_shrink([false, true]);
        area.show(ui, |ui| self.grid(ui, cx, rows)).inner
    }

    /// The rows that the last pass showed.
    pub fn rows_in_view(&self) -> &[usize] {
        &self.in_view
    }

    fn grid(&mut self, ui: &mut Ui, cx: &mut PanelContext, rows: &TableContents) -> Option<usize> {
        ui.spacing_mut().item_spacing = egui::vec2(COLUMN_GAP, 0.0);
        let natural: f32 = rows.columns.iter().map(|column| column.width + COLUMN_GAP).sum();
        // In steps, so that resizing the panel a little keeps the widths that the user dragged.
        let stretch = (((ui.available_width() - COLUMN_GAP) / natural).clamp(1.0, MAX_STRETCH) * 10.0).floor() / 10.0;
        let rule = ui.cursor().top() + ROW_HEIGHT - 0.5;
        ui.painter().hline(ui.max_rect().x_range(), rule, (1.0, Palette::of(ui).border));
        ui.visuals_mut().widgets.noninteractive.bg_stroke = egui::Stroke::NONE;
        ui.visuals_mut().widgets.hovered.bg_fill = Palette::of(ui).raised;
        let mut table = TableBuilder::new(ui)
            .id_salt((rows.name, (natural * stretch).to_bits()))
            .striped(true)
            .sense(Sense::click())
            .min_scrolled_height(0.0)
            .auto_shrink([false, true])
            .animate_scrolling(false)
            .cell_layout(Layout::left_to_right(Align::Center));
        for (index, column) in rows.columns.iter().enumerate() {
            table = table.column(match index + 1 == rows.columns.len() && !column.is_number {
                true => egui_extras::Column::remainder().at_least(column.width).clip(true),
                false => egui_extras::Column::initial(column.width * stretch + if index == 0 { INSET } else { 0.0 })
                    .at_least(24.0)
                    .resizable(true)
                    .clip(true),
            });
        }
        if std::mem::replace(&mut self.scrolled_to, rows.selected) != rows.selected
            && let Some(position) = rows.selected.and_then(|row| self.position(row))
        {
            table = table.scroll_to_row(position, None);
        }
        let mut sort = self.sort;
        let table = table.header(ROW_HEIGHT, |mut header| {
            for (index, column) in rows.columns.iter().enumerate() {
                header.col(|ui| title(inset(ui, index), column, index, &mut sort));
            }
        });
        let (mut clicked, mut in_view) = (None, Vec::new());
        table.body(|body| {
            body.rows(rows.height, self.len(rows), |mut line| {
                let row = self.row(line.index());
                in_view.push(row);
                line.set_selected(rows.selected == Some(row));
                for column in 0..rows.columns.len() {
                    line.col(|ui| (rows.cell)(row, column).show(inset(ui, column), cx));
                }
                clicked = clicked.or(line.response().clicked().then_some(row));
                line.response().context_menu(|ui| self.menu(ui, cx, rows));
            });
        });
        self.in_view = in_view;
        if sort != self.sort {
            (self.sort, self.ordered_for) = (sort, None);
        }
        clicked
    }

    /// The entries that copy and export the table.
    pub fn menu(&self, ui: &mut Ui, cx: &mut PanelContext, rows: &TableContents) {
        let what = self.part(rows).unwrap_or_else(|| "table".to_owned());
        if ui.button(format!("Copy {what} as CSV")).clicked() {
            self.copy(ui, cx, rows);
        }
        if ui.button(format!("Export {what} as CSV…")).clicked() {
            self.export(cx, rows);
        }
    }

    /// `256 of 1,063 rows`, if paging or the filter leaves some out.
    fn part(&self, rows: &TableContents) -> Option<String> {
        let (shown, total) = (self.len(rows) as u64, rows.total.unwrap_or(rows.count as u64));
        (shown < total).then(|| format!("{} of {} rows", format::count(shown), format::count(total)))
    }

    fn len(&self, rows: &TableContents) -> usize {
        self.order.as_ref().map_or(rows.count, Vec::len)
    }

    fn row(&self, position: usize) -> usize {
        self.order.as_ref().map_or(position, |order| order[position])
    }

    fn position(&self, row: usize) -> Option<usize> {
        self.order.as_ref().map_or(Some(row), |order| order.iter().position(|&other| other == row))
    }

    fn arrange(&mut self, cx: &PanelContext, rows: &TableContents) {
        let wanted = Some((rows.count, rows.version.with(rows.columns.len())));
        if std::mem::replace(&mut self.ordered_for, wanted) == wanted {
            return;
        }
        let words: Vec<String> = self.filter.split_whitespace().map(str::to_lowercase).collect();
        let sort = self.sort.filter(|sort| sort.column < rows.columns.len());
        if words.is_empty() && sort.is_none() {
            self.order = None;
            return;
        }
        let matches = |&row: &usize| {
            let cells = (0..rows.columns.len()).map(|column| (rows.cell)(row, column).shown(cx) + "\n");
            let line = cells.collect::<String>().to_lowercase();
            words.iter().all(|word| line.contains(word))
        };
        let passing = (0..rows.count).filter(|row| words.is_empty() || matches(row));
        self.order = Some(match sort {
            None => passing.collect(),
            Some(Sort { column, descending }) => {
                let mut keyed: Vec<_> = passing.map(|row| ((rows.cell)(row, column), row)).collect();
                keyed.sort_by(|(a, _), (b, _)| if descending { b.compare(a) } else { a.compare(b) });
                keyed.into_iter().map(|(_, row)| row).collect()
            }
        });
    }

    fn copy(&self, ui: &Ui, cx: &mut PanelContext, rows: &TableContents) {
        match self.csv(cx, rows) {
            Ok(text) => {
                ui.ctx().copy_text(text);
                cx.inform(format!("Copied {}", self.part(rows).unwrap_or(format::counted(self.len(rows), "row"))));
            }
            Err(error) => cx.error(error),
        }
    }

    fn export(&self, cx: &mut PanelContext, rows: &TableContents) {
        let name = self.part(rows).map_or(rows.name.to_owned(), |part| format!("{} {part}", rows.name));
        match self.csv(cx, rows) {
            Ok(text) => cx.export(name.replace(',', "").replace(' ', "-") + ".csv", text.into_bytes()),
            Err(error) => cx.error(error),
        }
    }

    /// The rows as filtered and sorted. Columns without a title hold pictures, and are left out.
    fn csv(&self, cx: &PanelContext, rows: &TableContents) -> anyhow::Result<String> {
        let titled = || rows.columns.iter().enumerate().filter(|(_, column)| !column.title.is_empty());
        let mut writer = csv::Writer::from_writer(Vec::new());
        writer.write_record(titled().map(|(_, column)| column.title.as_bytes()))?;
        for position in 0..self.len(rows) {
            writer.write_record(titled().map(|(column, _)| (rows.cell)(self.row(position), column).plain(cx)))?;
        }
        Ok(String::from_utf8(writer.into_inner()?)?)
    }
}

/// A click sorts by the column, a second reverses, and a third restores the table's own order.
fn title(ui: &mut Ui, column: &Column, index: usize, sort: &mut Option<Sort>) {
    let palette = Palette::of(ui);
    if column.title.is_empty() {
        return;
    }
    let descending = sort.filter(|sort| sort.column == index).map(|sort| sort.descending);
    let text = match descending {
        None => RichText::new(column.title).color(palette.weak),
        Some(down) => RichText::new(format!("{} {}", column.title, if down { "↓" } else { "↑" })).color(palette.accent),
    };
    let label = Label::new(text.font(theme::bold_font(11.5))).truncate().sense(Sense::click());
    let mut response = if column.is_number { number(ui, label) } else { ui.add(label) };
    if let Some(term) = column.term {
        response = response.explained(term);
    }
    if response.on_hover_cursor(egui::CursorIcon::PointingHand).clicked() {
        *sort = (descending != Some(true)).then_some(Sort { column: index, descending: descending.is_some() });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_sorts_by_the_value_of_its_numbers() {
        let mut cells = ["128×128", "64×256", "64×64", "cube"].map(TableCell::text);
        cells.sort_by(TableCell::compare);
        let sorted = cells.map(|cell| if let TableCell::Text(text) = cell { text } else { String::new() });
        assert_eq!(sorted, ["64×64", "64×256", "128×128", "cube"]);
    }

    #[test]
    fn formulas_are_exported_as_text_and_negative_numbers_as_numbers() {
        assert_eq!(
            ["=1+1", "@x", "-1.5", "sky"].map(|text| escape_formula(text.into())),
            ["'=1+1", "'@x", "-1.5", "sky"]
        );
    }
}
