//! What Output shows of a difference in memory: the words on both sides, and the history of the one that is picked.

use egui::{Id, Ui};

use crate::replay::differences::{Difference, WordHistory, WordHistoryQuery};
use crate::ui::answer::Answer;
use crate::ui::context::PanelContext;
use crate::ui::format;
use crate::ui::link::Link;
use crate::ui::widgets::{Column, Table, TableCell, TableContents};

/// The history shows the last of its events.
const MAX_TOUCHES: usize = 8;
const COLUMNS: [Column; 5] = [
    Column::new("Address", 112.0),
    Column::new("Ours", 70.0),
    Column::new("Theirs", 70.0),
    Column::new("Ours as f32", 84.0),
    Column::new("Theirs as f32", 84.0),
];

#[derive(Default)]
pub struct WordsView {
    table: Table,
    /// The difference, and its row.
    picked: Option<(Id, usize)>,
    history: Answer<WordHistory>,
}

impl WordsView {
    pub fn show(
        &mut self,
        ui: &mut Ui,
        cx: &mut PanelContext,
        (difference, identity): (&Difference, Id),
        words: &[[u32; 2]],
        differing: &[u32],
    ) {
        let picked = self.picked.filter(|&(of, _)| of == identity).map_or(0, |(_, row)| row);
        let address = |row: usize| difference.place.address_of(differing[row]);
        if let Some(last) = difference.after.filter(|_| picked < differing.len()) {
            let first = difference.likeliest().unwrap_or(last).min(difference.event.unwrap_or(last));
            match self.history.get(cx, WordHistoryQuery { address: address(picked), first, last }).fresh() {
                Some(history) => show_history(ui, cx, history),
                None => _ = ui.weak("Looking for the word's writers…"),
            }
        }
        let cell = |row: usize, column: usize| match column {
            0 => TableCell::Link(Link::Address(address(row))),
            1 | 2 => TableCell::Code(format!("{:08x}", words[row][column - 1])),
            _ => TableCell::Code(format::real(f32::from_bits(words[row][column - 3]))),
        };
        let rows = TableContents::new("differing words", &COLUMNS, words.len(), &cell);
        if let Some(row) = self.table.show(ui, cx, &rows.version(identity).selected(Some(picked))) {
            self.picked = Some((identity, row));
        }
    }
}

fn show_history(ui: &mut Ui, cx: &mut PanelContext, history: &WordHistory) {
    if history.touches.is_empty() {
        ui.weak("No event of this frame can have written the picked word.");
    }
    let earlier = history.touches.len().saturating_sub(MAX_TOUCHES);
    if earlier > 0 {
        ui.weak(format!("{} had it bound before these", format::counted(earlier, "event")));
    }
    for &(event, values) in &history.touches[earlier..] {
        ui.horizontal(|ui| {
            cx.link(ui, Link::Event(event));
            let [before, after] = values.map(|word| word.map_or("unmapped".to_owned(), |word| format!("{word:08x}")));
            ui.label(if before == after { format!("leaves {after}") } else { format!("changes {before} to {after}") });
            if let Some((_, group @ [x, y, z])) = history.store.filter(|&(storing, _)| storing == event)
                && ui
                    .button(format!("Debug workgroup {x}, {y}, {z}"))
                    .on_hover_text("It stores the picked word")
                    .clicked()
            {
                cx.go(Link::DebugWorkgroup(event, group));
            }
        });
    }
}
