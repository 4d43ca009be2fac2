//! The Refusals panel: every refusal, grouped by cause and ranked by what it costs.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use egui::{Label, RichText, ScrollArea, Ui};

use super::{Panel, PanelId, slots};
use crate::analysis::{Program, SlotOptions};
use crate::capture::EventId;
use crate::refusal::{Refusal, RefusalKind};
use crate::replay::Journal;
use crate::replay::journal::ProgramId;
use crate::shader::{Assessment, cause_of, listing};
use crate::ui::command::Command;
use crate::ui::context::PanelContext;
use crate::ui::format;
use crate::ui::glossary::Term;
use crate::ui::link::Link;
use crate::ui::memo::Memo;
use crate::ui::program::{BoundRanges, ByPointer, OpenDumps, ViewedProgram, slot_controls};
use crate::ui::theme::{self, Tone};
use crate::ui::widgets::{self, Column, Explained, Icon, Table, TableCell, TableContents};

/// A cause shows this many of its programs, and a program this many problems. Its report has them all.
const MAX_CASES: usize = 20;
const MAX_PROBLEMS: usize = 100;
/// A narrower panel has its causes in a row above, and not in a table beside.
const TABLE_FROM_WIDTH: f32 = 800.0;

/// One program with all its problems, or one refusal that concerns no program.
struct Case {
    program: Option<(ProgramId, Arc<Program>)>,
    /// A dump's name.
    name: Option<String>,
    refusals: Vec<Refusal>,
    events: Vec<EventId>,
}

struct Cause {
    name: &'static str,
    /// Positions among the cases.
    cases: Vec<usize>,
    events: usize,
}

#[derive(Default)]
struct RefusalList {
    cases: Vec<Case>,
    /// The costliest first.
    causes: Vec<Cause>,
}

impl RefusalList {
    fn of_capture(journal: &Journal) -> Self {
        let (mut cases, mut by_program) = (Vec::new(), BTreeMap::new());
        let mut costs: BTreeMap<_, (BTreeSet<usize>, BTreeSet<EventId>)> = BTreeMap::new();
        for (refused, events) in journal.refusals.groups() {
            let program = refused.program.and_then(|id| Some((id, journal.program(id)?.program.clone())));
            let cause = cause_of(&refused.refusal, program.as_ref().map(|(_, program)| &**program));
            let index = program.as_ref().map_or(cases.len(), |(id, _)| *by_program.entry(*id).or_insert(cases.len()));
            if index == cases.len() {
                cases.push(Case { program, name: None, refusals: Vec::new(), events: Vec::new() });
            }
            cases[index].refusals.push(refused.refusal.clone());
            if cases[index].events != events {
                cases[index].events.extend(events);
            }
            let (affected, lost) = costs.entry(cause).or_default();
            affected.insert(index);
            lost.extend(events);
        }
        for case in &mut cases {
            case.events.sort_unstable();
            case.events.dedup();
        }
        Self::ranked(cases, costs)
    }

    fn of_dumps(survey: &[Assessment]) -> Self {
        let (mut cases, mut costs) = (Vec::new(), BTreeMap::<_, (BTreeSet<_>, _)>::new());
        for (id, assessment) in (0..).map(ProgramId).zip(survey).filter(|(_, it)| !it.refusals.is_empty()) {
            let Assessment { name, program, refusals, .. } = assessment;
            for refusal in refusals {
                costs.entry(cause_of(refusal, Some(program))).or_default().0.insert(cases.len());
            }
            let program = Some((id, program.clone()));
            cases.push(Case { program, name: Some(name.clone()), refusals: refusals.clone(), events: Vec::new() });
        }
        Self::ranked(cases, costs)
    }

    fn ranked(cases: Vec<Case>, costs: BTreeMap<&'static str, (BTreeSet<usize>, BTreeSet<EventId>)>) -> Self {
        let cause = |(name, (affected, lost)): (_, (BTreeSet<usize>, BTreeSet<_>))| {
            let mut affected: Vec<_> = affected.into_iter().collect();
            affected.sort_by_key(|&index| Reverse(cases[index].events.len()));
            Cause { name, cases: affected, events: lost.len() }
        };
        let mut causes: Vec<_> = costs.into_iter().map(cause).collect();
        causes.sort_by_key(|cause| Reverse((cause.events, cause.cases.len())));
        Self { cases, causes }
    }
}

impl Case {
    fn is_selected(&self, cx: &PanelContext) -> bool {
        match (&self.program, &self.name) {
            (Some((id, _)), Some(_)) => *id == OpenDumps::selected(cx).0,
            _ => self.events.binary_search(&cx.selection.event).is_ok(),
        }
    }

    fn title(&self, cx: &PanelContext) -> String {
        let in_capture = || self.program.as_ref().map(|&(id, _)| cx.name(&Link::Program(id)));
        self.name.clone().or_else(in_capture).unwrap_or_else(|| format!("Event {}", self.events[0]))
    }
}

/// The journal's generation, its number of refusals, and the dumps' assessments.
type ListKey = (u64, usize, Option<ByPointer<Vec<Assessment>>>);

#[derive(Default)]
pub struct RefusalsPanel {
    list: Memo<ListKey, Arc<RefusalList>>,
    table: Table,
    /// Without one, the cause of the selected event's refusal is shown.
    chosen: Option<&'static str>,
    ranges: BoundRanges,
}

impl Panel for RefusalsPanel {
    fn show(&mut self, ui: &mut Ui, cx: &mut PanelContext) {
        let Some(list) = self.list(ui, cx) else { return cx.shared.dumps.explain_wait(ui) };
        if list.causes.is_empty() {
            return self.nothing_refused(ui, cx);
        }
        let RefusalList { cases, causes } = &*list;
        let chosen = causes.iter().position(|cause| Some(cause.name) == self.chosen);
        let concerns_selection = |cause: &Cause| cause.cases.iter().any(|&case| cases[case].is_selected(cx));
        let shown = chosen.or_else(|| causes.iter().position(concerns_selection)).unwrap_or(0);
        let is_wide = ui.available_width() >= TABLE_FROM_WIDTH;
        if is_wide {
            let side = egui::Panel::left("causes").frame(egui::Frame::NONE).resizable(true);
            side.default_size(320.0).show(ui, |ui| self.causes(ui, cx, &list, shown));
        } else if causes.len() > 1 {
            self.causes_in_a_row(ui, causes, shown);
        }
        let frame = if is_wide { widgets::side_frame() } else { egui::Frame::NONE };
        egui::CentralPanel::no_frame().frame(frame).show(ui, |ui| {
            ui.spacing_mut().item_spacing.y = 2.0;
            let (mut listed, others): (Vec<_>, Vec<_>) =
                causes[shown].cases.iter().map(|&case| &cases[case]).partition(|case| case.is_selected(cx));
            listed.extend(others);
            ScrollArea::vertical().id_salt(causes[shown].name).auto_shrink(false).show(ui, |ui| {
                listed.iter().take(MAX_CASES).for_each(|case| self.case(ui, cx, case));
                if listed.len() > MAX_CASES {
                    ui.weak(format!("{} more have this cause; select one to see it first.", listed.len() - MAX_CASES));
                }
            });
        });
    }

    /// A program's refusal is shown under its code.
    fn follow(&mut self, link: Link, cx: &mut PanelContext) -> bool {
        let Link::Refusal(event) = link else { return false };
        self.chosen = None;
        if cx.journal.refusals.at(event).any(|refused| refused.program.is_some()) {
            cx.run(Command::ShowPanel(PanelId::Shader));
            cx.run(Command::ShowPanel(PanelId::Refusals));
        }
        true
    }
}

impl RefusalsPanel {
    fn list(&mut self, ui: &Ui, cx: &mut PanelContext) -> Option<Arc<RefusalList>> {
        let survey = if cx.shared.dumps.is_empty() { None } else { Some(OpenDumps::survey(ui, cx)?) };
        let key = (cx.journal.generation(), cx.journal.refusals.all().len(), survey.clone().map(ByPointer));
        let find = || survey.map_or_else(|| RefusalList::of_capture(cx.journal), |it| RefusalList::of_dumps(&it));
        Some(self.list.get(key, || Arc::new(find())).clone())
    }

    fn nothing_refused(&self, ui: &mut Ui, cx: &mut PanelContext) {
        let (setup, usual) = (cx.setup(), SlotOptions::default());
        if (setup.slot_limit, setup.share_slots) != (usual.slot_limit, usual.sharing) {
            widgets::toolbar(ui, |ui| slot_controls(ui, cx));
        }
        let ran = match cx.shared.dumps.dumps().len() {
            0 => format!("{} replayed", format::counted(cx.journal.drawn_events() as usize, "event")),
            dumps => format!("{} translated", format::counted(dumps, "program")),
        };
        let text = format!("{ran}. Whatever cannot be run is listed here, with its cause and a next step.");
        widgets::empty(ui, Icon::CircleCheck, "Nothing was refused", &text);
    }

    fn causes(&mut self, ui: &mut Ui, cx: &mut PanelContext, list: &RefusalList, shown: usize) {
        const COLUMNS: &[Column] = &[
            Column::new("Cause", 170.0).explained(Term::Refusal),
            Column::number("Programs", 56.0),
            Column::number("Events", 46.0),
        ];
        let cell = |row: usize, column| {
            let cause = &list.causes[row];
            match column {
                0 => TableCell::code(cause.name),
                1 => TableCell::Count(
                    cause.cases.iter().filter(|&&case| list.cases[case].program.is_some()).count() as u64
                ),
                _ => TableCell::Count(cause.events as u64),
            }
        };
        let columns = if cx.shared.dumps.is_empty() { COLUMNS } else { &COLUMNS[..2] };
        let rows = TableContents::new("causes", columns, list.causes.len(), &cell).selected(Some(shown));
        if let Some(row) = self.table.body(ui, cx, &rows.version(cx.journal.refusals.all().len())) {
            self.chosen = Some(list.causes[row].name);
        }
    }

    fn causes_in_a_row(&mut self, ui: &mut Ui, causes: &[Cause], shown: usize) {
        ScrollArea::horizontal().id_salt("causes").show(ui, |ui| {
            ui.horizontal(|ui| {
                for (index, cause) in causes.iter().enumerate() {
                    let text = format!("{} ×{}", cause.name, format::count(cause.events.max(cause.cases.len()) as u64));
                    if ui.selectable_label(index == shown, text).clicked() {
                        self.chosen = Some(cause.name);
                    }
                }
            });
        });
    }

    fn case(&mut self, ui: &mut Ui, cx: &mut PanelContext, case: &Case) {
        let title = case.title(cx);
        widgets::toolbar(ui, |ui| {
            if let Some((id, _)) = case.program {
                cx.link_as(ui, Link::Program(id), theme::bold(&title));
            }
            ui.weak(format::counted(case.refusals.len(), "problem"));
            if let Some(&first) = case.events.first() {
                ui.weak(format!("in {}, from", format::counted(case.events.len(), "event")));
                cx.link(ui, Link::Event(first));
            }
            let copy = ui.button((theme::icon(Icon::Copy), "Copy report"));
            if copy.on_hover_text("Short Markdown for a bug tracker").clicked() {
                let program = case.program.as_ref().map(|(_, program)| &**program);
                ui.ctx().copy_text(listing::markdown(&title, program, &case.refusals.iter().collect::<Vec<_>>()));
                cx.inform("Copied the report");
            }
        });
        for refusal in case.refusals.iter().take(MAX_PROBLEMS) {
            problem(ui, cx, case, refusal);
            if let Some((id, program)) = case.program.clone().filter(|_| refusal.kind == RefusalKind::BufferSlots) {
                let viewed = ViewedProgram { id, program, offset: None, assessment: None };
                self.too_many_slots(ui, cx, &viewed, case.is_selected(cx));
            } else {
                ui.add(Label::new(RichText::new(&refusal.next_step).weak()).wrap());
            }
        }
        if case.refusals.len() > MAX_PROBLEMS {
            ui.weak(format!("The report has {} more.", case.refusals.len() - MAX_PROBLEMS));
        }
        ui.separator();
    }

    fn too_many_slots(&mut self, ui: &mut Ui, cx: &mut PanelContext, viewed: &ViewedProgram, is_selected: bool) {
        let slots = &viewed.program.slots;
        widgets::toolbar(ui, |ui| {
            if widgets::primary_button(ui, &format!("Raise the limit to {}", slots.total())).clicked() {
                cx.change_setup(|setup| setup.slot_limit = slots.total() as u32);
            }
            slot_controls(ui, cx);
            widgets::figure(ui, "With sharing", slots.total_with_sharing().to_string()).explained(Term::Computed);
            widgets::figure(ui, "Without", slots.total_without_sharing().to_string()).explained(Term::Computed);
        });
        for (cause, group) in slots.by_obstacle() {
            ui.horizontal(|ui| {
                let text = format!("{} not shared because {cause}", format::counted(group.len(), "slot"));
                cx.link_as(ui, Link::Slot(viewed.id, group[0].offset), text);
                ui.weak("as at");
                viewed.offset_link(ui, cx, group[0].offset);
                slots::why(ui, cx, viewed, group[0].sharing);
            });
        }
        let Some(ranges) = is_selected.then(|| self.ranges.get(cx, viewed)).flatten().filter(|it| !it.is_empty())
        else {
            return;
        };
        let repeated = BoundRanges::repeated(&viewed.program, ranges);
        if repeated.is_empty() {
            ui.weak("No two descriptors bound the very same range in this event.");
        }
        for (span, same) in repeated.iter().take(MAX_CASES) {
            widgets::toolbar(ui, |ui| {
                ui.label(format!("{} slots bound the same {} at", same.len(), format::bytes(span.bytes)));
                cx.link(ui, Link::Address(span.start));
                let links: Vec<_> =
                    same.iter().filter_map(|&id| Some(Link::Slot(viewed.id, slots.get(id)?.accesses[0]))).collect();
                cx.links(ui, &links, 4);
            });
        }
    }
}

fn problem(ui: &mut Ui, cx: &mut PanelContext, case: &Case, refusal: &Refusal) {
    widgets::toolbar(ui, |ui| {
        let tone = if refusal.kind == RefusalKind::AdapterLimit { Tone::Warning } else { Tone::Error };
        widgets::badge(ui, tone, refusal.kind.name());
        if let Some(((id, _), offset)) = case.program.as_ref().zip(refusal.offset) {
            cx.link(ui, Link::Instruction(*id, offset));
        }
        ui.label(&refusal.message);
    });
}
