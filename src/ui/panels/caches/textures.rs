//! Textures: the table of kept textures against its budget, and every other texture that has been bound.

use egui::Ui;

use super::history::{HistoryPlot, Measure};
use super::limits;
use super::thumbnails::Thumbnails;
use crate::capture::EventId;
use crate::gpu::policy::{TextureContent, TextureId};
use crate::replay::Journal;
use crate::replay::journal::TextureHistory;
use crate::ui::context::PanelContext;
use crate::ui::glossary::Term;
use crate::ui::link::Link;
use crate::ui::memo::{JournalVersion, Memo};
use crate::ui::panels::Panel;
use crate::ui::theme::Tone;
use crate::ui::widgets::chart::AxisUnit;
use crate::ui::widgets::{self, Column, Explained, Icon, Table, TableCell, TableContents};
use crate::ui::{describe, format};

const THUMBNAIL_ROW_HEIGHT: f32 = 38.0;
const KEPT_BYTES: Measure =
    Measure { name: "Kept bytes", unit: AxisUnit::Bytes, tone: Tone::Texture, of: |counts| counts.kept_bytes };

const COLUMNS: [Column; 12] = [
    Column::new("", 34.0),
    Column::new("Texture", 116.0),
    Column::new("State", 52.0).explained(Term::KeptTexture),
    Column::new("Hash", 62.0),
    Column::new("Extent", 74.0),
    Column::new("Format", 102.0),
    Column::number("Levels", 38.0),
    Column::new("Sampler", 92.0),
    Column::number("Bytes", 56.0),
    Column::new("Uploaded", 80.0).explained(Term::Upload),
    Column::number("Binds", 38.0),
    Column::new("Pipelines", 88.0).explained(Term::CachedPipeline),
];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
enum TextureFilter {
    #[default]
    Kept,
    Bound,
    All,
}

#[derive(Default)]
pub struct TexturesPanel {
    filter: TextureFilter,
    listed: Memo<(JournalVersion, EventId, TextureFilter), Vec<TextureId>>,
    history: HistoryPlot,
    thumbnails: Thumbnails,
    table: Table,
}

impl Panel for TexturesPanel {
    fn show(&mut self, ui: &mut Ui, cx: &mut PanelContext) {
        cx.dim_until_drawn(ui);
        let journal = cx.journal;
        let Some(event) = cx.event().filter(|_| journal.residency.textures().next().is_some()) else {
            let hint = "Each texture that a draw or a dispatch samples is listed here, with what it costs the budget.";
            return widgets::empty(ui, Icon::Image, "No textures have been bound", hint);
        };
        widgets::toolbar(ui, |ui| totals(ui, cx, event));
        self.history.show(ui, cx, &KEPT_BYTES, cx.setup().texture_budget);
        let version = (JournalVersion::of(journal), event, self.filter);
        let listed = &*self.listed.get(version, || list(journal, event, self.filter));
        let cell = |row: usize, column| match column {
            0 => self.thumbnails.get(listed[row]).cloned().map_or(TableCell::Empty, TableCell::Picture),
            _ => cell(journal, listed[row], event, column),
        };
        let selected = cx.selection.texture.and_then(|texture| listed.binary_search(&texture).ok());
        let rows = TableContents::new("textures", &COLUMNS, listed.len(), &cell).version(version).selected(selected);
        let rows = rows.height(THUMBNAIL_ROW_HEIGHT);
        widgets::toolbar(ui, |ui| {
            let filters = [
                (TextureFilter::Kept, "Kept now"),
                (TextureFilter::Bound, "Bound by this event"),
                (TextureFilter::All, "Whole capture"),
            ];
            widgets::segmented(ui, &mut self.filter, &filters);
            self.table.controls(ui, cx, &rows);
        });
        if listed.is_empty() {
            let hint =
                "Select a later event, or choose Whole capture to see every texture, targets and released ones too.";
            return widgets::empty(ui, Icon::Image, &format!("None as of event {}", event.0), hint);
        }
        if let Some(row) = self.table.body(ui, cx, &rows) {
            cx.select(Link::Texture(listed[row]));
        }
        self.thumbnails.load(ui, cx, self.table.rows_in_view().iter().map(|&row| listed[row]));
    }
}

fn totals(ui: &mut Ui, cx: &mut PanelContext, event: EventId) {
    let (counts, budget) = (cx.journal.residency.counts_at(event), cx.setup().texture_budget);
    let text = format!("{} of {}", format::bytes(counts.kept_bytes), format::bytes(budget));
    widgets::gauge(ui, Tone::Texture, counts.kept_bytes, budget, &text).explained(Term::Budget);
    widgets::figure(ui, "Kept", format::count(counts.kept_textures.into())).explained(Term::KeptTexture);
    let uploads = format!("{} ({})", format::count(counts.texture_uploads), format::bytes(counts.uploaded_bytes));
    widgets::figure(ui, "Uploads", uploads).explained(Term::Upload);
    widgets::figure(ui, "Drains", format::count(counts.texture_drains)).explained(Term::TextureDrain);
    ui.add_space(12.0);
    limits::budget_field(ui, cx);
}

/// In order of id.
fn list(journal: &Journal, event: EventId, filter: TextureFilter) -> Vec<TextureId> {
    let catalog = journal.residency.catalog();
    let bound: Vec<TextureId> =
        journal.binds_of(event).flat_map(|pipeline| catalog[pipeline].textures.clone()).collect();
    let is_listed = |(id, history): &(TextureId, &TextureHistory)| match filter {
        TextureFilter::Kept => history.stay_at(event).is_some(),
        TextureFilter::Bound => bound.contains(id),
        TextureFilter::All => true,
    };
    journal.residency.textures().filter(is_listed).map(|(id, _)| id).collect()
}

/// Gives the state of a texture in the table after `event`.
pub fn state(content: TextureContent, history: &TextureHistory, event: EventId) -> (Tone, &'static str, Term) {
    match content {
        _ if event < history.first_bound => (Tone::Neutral, "later", Term::KeptTexture),
        TextureContent::Target(_) => (Tone::Accent, "target", Term::Target),
        _ if history.stays.is_empty() => (Tone::Pipeline, "unkept", Term::PerPipeline),
        _ if history.stay_at(event).is_some() => (Tone::Texture, "kept", Term::KeptTexture),
        _ => (Tone::Warning, "drained", Term::TextureDrain),
    }
}

fn cell(journal: &Journal, id: TextureId, event: EventId, column: usize) -> TableCell {
    let Some(history) = journal.residency.texture(id) else { return TableCell::Empty };
    let key = &journal.residency.catalog()[id];
    match column {
        1 => TableCell::Link(Link::Texture(id)),
        2 => {
            let (tone, word, _) = state(key.content, history, event);
            TableCell::Badge(tone, word.to_owned())
        }
        3 if matches!(key.content, TextureContent::Hashed(_)) => TableCell::Code(describe::content(key.content)),
        4 => TableCell::Text(describe::extent(key)),
        5 => TableCell::Text(describe::format_code(key.format.into())),
        6 => TableCell::Count(key.levels.into()),
        7 => TableCell::Text(describe::sampler(key.sampler)),
        8 => TableCell::Bytes(key.bytes),
        9 if history.uploads > 0 => {
            let latest = history.stays.iter().rfind(|stay| stay.from <= event);
            TableCell::Link(Link::Event(latest.map_or(history.first_bound, |stay| stay.from)))
        }
        10 => TableCell::Count(history.binds),
        11 => TableCell::Links(history.pipelines.iter().copied().map(Link::Pipeline).collect()),
        _ => TableCell::Empty,
    }
}
