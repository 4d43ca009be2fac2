//! The Programs panel: every program of the capture or the folder, found by name, address or hash.

use egui::Ui;

use super::Panel;
use crate::replay::journal::ProgramId;
use crate::shader::{Dump, Verdict};
use crate::ui::context::PanelContext;
use crate::ui::format;
use crate::ui::link::Link;
use crate::ui::memo::{JournalVersion, Memo};
use crate::ui::program::OpenDumps;
use crate::ui::theme::Tone;
use crate::ui::widgets::{self, Column, Icon, Table, TableCell, TableContents};

#[derive(Default)]
pub struct ProgramsPanel {
    table: Table,
    refused: Memo<JournalVersion, Vec<bool>>,
}

pub fn tone(verdict: Verdict) -> Tone {
    match verdict {
        Verdict::Translates => Tone::Good,
        Verdict::NeedsDrawState => Tone::Accent,
        Verdict::Refused => Tone::Error,
    }
}

fn verdict_cell(verdict: Verdict) -> TableCell {
    TableCell::Badge(tone(verdict), verdict.name().to_owned())
}

impl Panel for ProgramsPanel {
    fn show(&mut self, ui: &mut Ui, cx: &mut PanelContext) {
        let clicked = if cx.shared.dumps.is_empty() { self.of_capture(ui, cx) } else { self.of_dumps(ui, cx) };
        if let Some(row) = clicked {
            cx.select(Link::Program(ProgramId(row as u32)));
        }
    }
}

impl ProgramsPanel {
    fn of_capture(&mut self, ui: &mut Ui, cx: &mut PanelContext) -> Option<usize> {
        const COLUMNS: &[Column] = &[
            Column::new("Program", 104.0),
            Column::new("Verdict", 72.0),
            Column::number("Events", 50.0),
            Column::number("Size", 56.0),
            Column::number("Slots", 36.0),
            Column::new("Address", 110.0),
            Column::new("Hash", 125.0),
        ];
        let (journal, records) = (cx.journal, cx.journal.programs());
        if records.is_empty() {
            widgets::empty(ui, Icon::FileCode, "No programs", "They are listed as draws and dispatches use them.");
            return None;
        }
        let refused = self.refused.get(JournalVersion::of(journal), || {
            let mut refused = vec![false; records.len()];
            journal.refusals.groups().filter_map(|(it, _)| it.program).for_each(|id| refused[id.0 as usize] = true);
            refused
        });
        let cell = |row: usize, column| match (column, &records[row]) {
            (0, _) => TableCell::Link(Link::Program(ProgramId(row as u32))),
            (1, _) if refused.get(row) == Some(&true) => verdict_cell(Verdict::Refused),
            (1, record) if record.first_translated.is_none() => TableCell::Badge(Tone::Neutral, "never ran".to_owned()),
            (1, _) => verdict_cell(Verdict::Translates),
            (2, record) => TableCell::Count(record.uses),
            (3, record) => TableCell::Bytes(4 * record.program.code.len() as u64),
            (4, record) => TableCell::Count(record.program.slots.total() as u64),
            (5, record) => TableCell::Link(Link::Address(record.address)),
            (_, record) => TableCell::code(record.program.hash),
        };
        let rows = TableContents::new("programs", COLUMNS, records.len(), &cell).version(JournalVersion::of(journal));
        self.table.show(ui, cx, &rows.selected(cx.program().map(|id| id.0 as usize)))
    }

    fn of_dumps(&mut self, ui: &mut Ui, cx: &mut PanelContext) -> Option<usize> {
        const COLUMNS: &[Column] = &[
            Column::new("File", 138.0),
            Column::new("Verdict", 104.0),
            Column::new("Stage", 38.0),
            Column::number("Size", 56.0),
            Column::new("Hash", 125.0),
            Column::new("Identical dumps", 160.0),
        ];
        let (survey, set) = (OpenDumps::survey(ui, cx), cx.shared.dumps.set.clone());
        let (dumps, skipped, copies) = (&set.distinct, &set.skipped, set.all().count() - set.distinct.len());
        if copies > 0 {
            let text = format!("{} counted once", format::counted(copies, "identical dump"));
            widgets::badge(ui, Tone::Neutral, text).on_hover_text("The last column names them.");
        }
        if !skipped.is_empty() {
            let text = format!("{} skipped", format::counted(skipped.len(), "file"));
            let reasons = skipped.iter().take(20).cloned().collect::<Vec<_>>().join("\n");
            widgets::badge(ui, Tone::Warning, text).on_hover_text(reasons);
        }
        let is_listed = cx.journal.is_of_dumps();
        let cell = |row: usize, column| match (column, survey.as_ref().and_then(|survey| survey.get(row))) {
            (0, _) if is_listed => TableCell::Link(Link::Program(ProgramId(row as u32))),
            (0, _) => TableCell::Text(dumps[row].name()),
            (5, _) => TableCell::Text(Vec::from_iter(set.copies_of(row).iter().map(Dump::name)).join(", ")),
            (_, None) => TableCell::Empty,
            (1, Some(assessment)) => verdict_cell(assessment.verdict),
            (2, Some(assessment)) => TableCell::text(assessment.program.setup.stage),
            (3, Some(assessment)) => TableCell::Bytes(4 * assessment.program.code.len() as u64),
            (_, Some(assessment)) => TableCell::code(assessment.program.hash),
        };
        let columns = if copies > 0 { COLUMNS } else { &COLUMNS[..5] };
        let rows =
            TableContents::new("programs", columns, dumps.len(), &cell).version(survey.as_ref().map(|it| it.as_ptr()));
        self.table.show(ui, cx, &rows.selected(Some(OpenDumps::selected(cx).0.0 as usize)))
    }
}
