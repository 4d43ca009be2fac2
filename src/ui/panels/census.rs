//! The Census panel: what blocks the most programs, here or in the user's own translator.

use std::sync::Arc;

use egui::Ui;

use super::Panel;
use crate::replay::Journal;
use crate::replay::journal::ProgramId;
use crate::shader::{Assessment, Census, Member, OpcodeList};
use crate::ui::context::PanelContext;
use crate::ui::format;
use crate::ui::link::Link;
use crate::ui::memo::{JournalVersion, Memo};
use crate::ui::program::{ByPointer, OpenDumps};
use crate::ui::theme::Tone;
use crate::ui::widgets::{self, Column, FilePrompt, Icon, Table, TableCell, TableContents};

const COLUMNS: &[Column] = &[
    Column::new("Blocker", 220.0),
    Column::number("Programs", 64.0),
    Column::number("Only blocker of", 96.0),
    Column::number("Clear after it", 84.0),
    Column::number("Events", 60.0),
    Column::new("Example", 160.0),
];

/// What a census is taken of: a capture's programs, or the assessments of dumps.
type Counted = (JournalVersion, Option<ByPointer<Vec<Assessment>>>);

#[derive(Default)]
pub struct CensusPanel {
    table: Table,
    supported: Option<OpcodeList>,
    prompt: Option<(FilePrompt, ())>,
    census: Memo<Counted, Census>,
}

impl Panel for CensusPanel {
    fn show(&mut self, ui: &mut Ui, cx: &mut PanelContext) {
        let survey = if cx.shared.dumps.is_empty() { None } else { OpenDumps::survey(ui, cx) };
        if survey.is_none() && !cx.shared.dumps.is_empty() {
            return cx.shared.dumps.explain_wait(ui);
        }
        let key = (JournalVersion::of(cx.journal), survey.clone().map(ByPointer));
        let take = || Census::take(&members(cx.journal, survey.as_deref()), self.supported.as_ref());
        let census = self.census.get(key, take).clone();
        let cell = |row: usize, column| match (column, &census.blockers[row], &survey) {
            (0, blocker, _) => TableCell::code(blocker.cause),
            (1, blocker, _) => TableCell::Count(blocker.programs as u64),
            (2, blocker, _) => TableCell::Count(blocker.only_blocker_of as u64),
            (3, blocker, _) => TableCell::Count(blocker.clear_after as u64),
            (4, blocker, None) => TableCell::Count(blocker.uses),
            (4, ..) => TableCell::Empty,
            (_, blocker, Some(survey)) => TableCell::text(&survey[blocker.example].name),
            (_, blocker, None) => TableCell::Link(Link::Program(ProgramId(blocker.example as u32))),
        };
        let rows = TableContents::new("blockers", COLUMNS, census.blockers.len(), &cell).version((
            JournalVersion::of(cx.journal),
            survey.as_ref().map(Arc::as_ptr),
            census.clear,
        ));
        widgets::toolbar(ui, |ui| {
            let text = format!("{} of {} clear", census.clear, format::counted(census.programs, "program"));
            widgets::gauge(ui, Tone::Good, census.clear as u64, census.programs as u64, &text);
            self.choose_list(ui, cx);
            self.table.controls(ui, cx, &rows);
        });
        if census.blockers.is_empty() {
            let text =
                "Load the list of opcodes that your own translator supports to see what it should implement next.";
            widgets::empty(ui, Icon::ListChecks, "Nothing blocks any program", text);
        } else if let Some(row) = self.table.body(ui, cx, &rows) {
            let (blocker, members) = (&census.blockers[row], members(cx.journal, survey.as_deref()));
            let (id, program) = (ProgramId(blocker.example as u32), members[blocker.example].program);
            let first = program.reachable().find(|instruction| instruction.opcode.mnemonic() == blocker.cause);
            cx.go(first.map_or(Link::Program(id), |instruction| Link::Instruction(id, instruction.offset)));
        }
    }
}

impl CensusPanel {
    fn choose_list(&mut self, ui: &mut Ui, cx: &mut PanelContext) {
        let listed = self.supported.as_ref().map(|list| format!("with your {} opcodes", list.opcodes.len()));
        ui.weak(listed.as_deref().unwrap_or("in Wavelens"));
        let load = ui.button("Load opcode list…");
        if load.on_hover_text("A text file of the mnemonics that your translator supports").clicked() {
            self.prompt = Some((FilePrompt::open("Open a list of supported opcodes"), ()));
        }
        if self.supported.is_some() && widgets::icon_button(ui, Icon::X, "Forget the list").clicked() {
            (self.supported, self.census) = (None, Memo::default());
        }
        let Some(((), path)) = FilePrompt::chosen(&mut self.prompt, ui.ctx()) else { return };
        match OpcodeList::read(&path) {
            Ok(list) => {
                if !list.unknown.is_empty() {
                    cx.inform(format!("Not RDNA2 opcodes, so ignored: {}", list.unknown.join(", ")));
                }
                (self.supported, self.census) = (Some(list), Memo::default());
            }
            Err(error) => cx.error(format!("{}: {error}", path.display())),
        }
    }
}

fn members<'a>(journal: &'a Journal, survey: Option<&'a Vec<Assessment>>) -> Vec<Member<'a>> {
    if let Some(survey) = survey {
        return survey
            .iter()
            .map(|it| Member { program: &it.program, refusals: it.refusals.iter().collect(), uses: Vec::new() })
            .collect();
    }
    let records = journal.programs().iter().zip(journal.event_sets(0));
    let mut members: Vec<_> = records
        .map(|(it, uses)| Member { program: &it.program, refusals: it.program.refusals.iter().collect(), uses })
        .collect();
    for (refused, _) in journal.refusals.groups() {
        refused.program.inspect(|id| members[id.0 as usize].refusals.push(&refused.refusal));
    }
    members
}
