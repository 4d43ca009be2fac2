//! Debugger: steps one wave of the selected event on the interpreter, forwards and backwards.

mod chooser;
mod listing;
mod memory;
mod registers;
#[cfg(test)]
mod tests;

use std::cell::RefCell;

use egui::{DragValue, Slider, Ui};

use super::{Panel, PanelId};
use crate::interpret::{Debugger, Direction};
use crate::refusal::{CodeOffset, Refusal, Stage};
use crate::replay::journal::ProgramId;
use crate::replay::query::DebuggerQuery;
use crate::session::Site;
use crate::ui::answer::Answer;
use crate::ui::command::Command;
use crate::ui::context::PanelContext;
use crate::ui::format;
use crate::ui::link::Link;
use crate::ui::playback::Motion;
use crate::ui::theme::Tone;
use crate::ui::widgets::{self, Icon};
use chooser::Chooser;
use listing::DebuggerListing;
use registers::{Notation, RegisterView};

const LINE: f32 = 18.0;

const BUTTONS: [(Command, Icon); 5] = [
    (Command::ContinueBack, Icon::ChevronsLeft),
    (Command::StepInstructionBack, Icon::ChevronLeft),
    (Command::StepInstruction, Icon::ChevronRight),
    (Command::Continue, Icon::ChevronsRight),
    (Command::RunToCursor, Icon::TextCursor),
];

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum DebuggerTab {
    #[default]
    Registers,
    Accesses,
    Lds,
    Exports,
}

struct DebugSession {
    debugger: RefCell<Debugger>,
    /// For a pixel: what the device left in the first colour target.
    drawn: Option<[f64; 4]>,
}

#[derive(Default)]
pub struct DebuggerPanel {
    chooser: Chooser,
    session: Answer<Result<DebugSession, Refusal>>,
    /// Steps that were asked for while the panel was out of view or had no wave yet.
    queued: Vec<Command>,
    tab: DebuggerTab,
    notation: Notation,
    listing: DebuggerListing,
    registers: RegisterView,
    accesses: widgets::Table,
}

impl Panel for DebuggerPanel {
    fn show(&mut self, ui: &mut Ui, cx: &mut PanelContext) {
        let chosen = cx.event().filter(|_| cx.motion == Motion::Paused).zip(cx.program());
        let Some((event, _)) = chosen else {
            self.queued.clear();
            let hint = "Pause on a draw or a dispatch to step one of its waves, instruction by instruction.";
            return widgets::empty(ui, Icon::Bug, "No wave to step", hint);
        };
        let query = DebuggerQuery(event, self.chooser.target(cx, event));
        let mut answer = std::mem::take(&mut self.session);
        let reply = answer.get_then(cx, query, query, |started| {
            started.map(|(debugger, drawn)| DebugSession { debugger: RefCell::new(debugger), drawn })
        });
        if let Some(Ok(session)) = reply.fresh() {
            self.show_session(ui, cx, session);
        } else {
            widgets::toolbar(ui, |ui| self.chooser.show(ui, cx, None));
            self.queued.retain(|_| reply.is_pending());
            if let Some(Err(refusal)) = reply.fresh_or_explain(ui, "Running the wave…") {
                widgets::refused(ui, Icon::Bug, "No wave to step", refusal);
            }
        }
        self.session = answer;
    }

    fn command(&mut self, command: Command, cx: &mut PanelContext) {
        if command == Command::ToggleBreakpoint {
            match cx.program().zip(cx.offset()) {
                Some((program, offset)) => toggle_breakpoint(cx, program, offset),
                None => cx.inform("Select an instruction to set a breakpoint on it."),
            }
        } else if BUTTONS.iter().any(|&(stepping, _)| stepping == command) {
            self.queued.push(command);
            cx.run(Command::ShowPanel(PanelId::Debugger));
        }
    }

    fn follow(&mut self, link: Link, _: &mut PanelContext) -> bool {
        self.chooser.follow(link)
    }
}

impl DebuggerPanel {
    fn show_session(&mut self, ui: &mut Ui, cx: &mut PanelContext, session: &DebugSession) {
        let debugger = &mut *session.debugger.borrow_mut();
        let Some(program) = program_of(cx, debugger) else { return };
        let before = (debugger.wave_number(), debugger.position());
        widgets::toolbar(ui, |ui| {
            self.chooser.show(ui, cx, debugger.covering.as_ref());
            ui.separator();
            self.controls(ui, debugger);
        });
        self.queued.drain(..).for_each(|command| carry_out(command, debugger, cx, program));
        if before != (debugger.wave_number(), debugger.position())
            && let Some(next) = debugger.next()
        {
            cx.select(Link::Instruction(program, next.offset));
        }
        if let Some(stop) = debugger.stop() {
            widgets::notice(ui, Tone::Warning, |ui| {
                ui.label("The run ends early at");
                stop.offset.map(|offset| cx.link(ui, Link::Instruction(program, offset)));
                ui.label(stop.to_string());
            });
        }
        let side = egui::Panel::right("wave").frame(widgets::side_frame()).resizable(true);
        side.default_size(0.56 * ui.available_width()).show(ui, |ui| self.inspector(ui, cx, debugger, session.drawn));
        self.listing.show(ui, cx, debugger, program);
    }

    fn controls(&mut self, ui: &mut Ui, debugger: &mut Debugger) {
        let (mut wave, waves) = (debugger.wave_number(), debugger.group().waves().len());
        if waves > 1 && ui.add(DragValue::new(&mut wave).range(0..=waves - 1).speed(0.05).prefix("wave ")).changed() {
            debugger.choose_wave(wave);
        }
        for (command, icon) in BUTTONS {
            if widgets::icon_button(ui, icon, &command.hint(ui.ctx())).clicked() {
                self.queued.push(command);
            }
        }
        let mut position = debugger.position();
        if ui.add(Slider::new(&mut position, 0..=debugger.length()).show_value(false).smart_aim(false)).changed() {
            debugger.seek(position);
        }
        let [position, length] = [debugger.position(), debugger.length()].map(|steps| format::count(steps as u64));
        ui.weak(format!("step {position} of {length}"));
        if debugger.next().is_none() {
            widgets::badge(ui, Tone::Good, "ended");
        }
    }

    fn inspector(&mut self, ui: &mut Ui, cx: &mut PanelContext, debugger: &Debugger, drawn: Option<[f64; 4]>) {
        let accesses = debugger.previous().map_or(&[][..], |(_, step)| &step.accesses);
        let accesses_title = format!("Accesses ({})", accesses.len());
        let is_compute = debugger.group().program().setup.stage == Stage::Compute;
        let mut tabs = vec![(DebuggerTab::Registers, "Registers"), (DebuggerTab::Accesses, &accesses_title)];
        tabs.extend((debugger.group().lds_bytes() > 0).then_some((DebuggerTab::Lds, "LDS")));
        tabs.extend((!is_compute).then_some((DebuggerTab::Exports, "Exports")));
        if tabs.iter().all(|&(tab, _)| tab != self.tab) {
            self.tab = DebuggerTab::Registers;
        }
        widgets::toolbar(ui, |ui| {
            widgets::segmented(ui, &mut self.tab, &tabs);
            ui.separator();
            widgets::segmented(ui, &mut self.notation, &Notation::CHOICES);
        });
        match self.tab {
            DebuggerTab::Registers => self.registers.show(ui, debugger, self.notation),
            DebuggerTab::Accesses => memory::accesses(ui, cx, &mut self.accesses, debugger, self.notation),
            DebuggerTab::Lds => memory::lds(ui, debugger, self.notation),
            DebuggerTab::Exports => memory::exports(ui, debugger, drawn),
        }
    }
}

/// The selected event's program in the stage that is being stepped.
fn program_of(cx: &PanelContext, debugger: &Debugger) -> Option<ProgramId> {
    let stage = debugger.group().program().setup.stage;
    let mut programs = cx.journal.outcome(cx.event()?)?.programs.into_iter().flatten();
    programs.find(|&id| cx.journal.program(id).is_some_and(|record| record.stage == stage))
}

fn site(cx: &PanelContext, program: ProgramId, offset: CodeOffset) -> Option<Site> {
    Some(Site::of(&cx.journal.program(program)?.program, offset))
}

fn has_breakpoint(cx: &PanelContext, program: ProgramId, offset: CodeOffset) -> bool {
    site(cx, program, offset).is_some_and(|site| cx.setup().breakpoints.contains(&site))
}

fn toggle_breakpoint(cx: &mut PanelContext, program: ProgramId, offset: CodeOffset) {
    if let Some(site) = site(cx, program, offset) {
        cx.change_setup(|setup| _ = setup.breakpoints.remove(&site) || setup.breakpoints.insert(site));
    }
}

fn carry_out(command: Command, debugger: &mut Debugger, cx: &mut PanelContext, program: ProgramId) {
    let cursor = cx.offset().filter(|_| cx.program() == Some(program));
    let at_breakpoint = |offset| has_breakpoint(cx, program, offset);
    match command {
        Command::StepInstruction => debugger.step(Direction::Forwards),
        Command::StepInstructionBack => debugger.step(Direction::Backwards),
        Command::Continue => debugger.run(Direction::Forwards, at_breakpoint),
        Command::ContinueBack => debugger.run(Direction::Backwards, at_breakpoint),
        _ if cursor.is_none() => cx.inform("Select the instruction to run to."),
        _ => debugger.run(Direction::Forwards, |offset| Some(offset) == cursor || at_breakpoint(offset)),
    }
}
