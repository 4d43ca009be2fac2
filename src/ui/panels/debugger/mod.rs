//! Debugger: steps one wave of the selected event, or of a dump, on the interpreter, forwards and backwards.

mod chooser;
mod formats;
mod inputs;
mod memory;
mod moves;
mod registers;
#[cfg(test)]
mod tests;
mod watches;

use std::cell::RefCell;
use std::sync::Arc;

use egui::{DragValue, Slider, Ui};

use self::chooser::Chooser;
use self::inputs::InputsView;
use self::moves::Move;
use self::registers::{RegisterAction, RegisterView};
use self::watches::WatchView;
use super::shader::Listing;
use super::{Panel, PanelId};
use crate::interpret::Debugger;
use crate::refusal::{Refusal, RefusalKind, Stage};
use crate::replay::query::DebuggerQuery;
use crate::session::{Debugging, RegisterFormat, Site};
use crate::ui::answer::Answer;
use crate::ui::command::Command;
use crate::ui::context::PanelContext;
use crate::ui::format;
use crate::ui::link::Link;
use crate::ui::playback::Motion;
use crate::ui::program::ViewedProgram;
use crate::ui::theme::Tone;
use crate::ui::widgets::{self, Icon};

const LINE: f32 = 18.0;

const BUTTONS: [(Command, Icon); 6] = [
    (Command::ContinueBack, Icon::ChevronsLeft),
    (Command::StepInstructionBack, Icon::ChevronLeft),
    (Command::StepInstruction, Icon::ChevronRight),
    (Command::Continue, Icon::ChevronsRight),
    (Command::RunToCursor, Icon::TextCursor),
    (Command::RunToNan, Icon::SearchAlert),
];

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum DebuggerTab {
    #[default]
    Registers,
    Watches,
    Accesses,
    Lds,
    Exports,
    Inputs,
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
    queued: Vec<Move>,
    tab: DebuggerTab,
    format: RegisterFormat,
    listing: Listing,
    registers: RegisterView,
    watches: WatchView,
    inputs: InputsView,
    accesses: widgets::Table,
}

impl Panel for DebuggerPanel {
    fn show(&mut self, ui: &mut Ui, cx: &mut PanelContext) {
        if !cx.shared.dumps.is_empty() {
            return self.show_dump(ui, cx);
        }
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
            if let Some(viewed) = program_of(cx, session) {
                self.show_session(ui, cx, &viewed, session);
            }
        } else {
            widgets::toolbar(ui, |ui| self.chooser.show(ui, cx, None));
            self.queued.retain(|_| reply.is_pending());
            if let Some(Err(refusal)) = reply.fresh_or_explain(ui, "Running the wave…") {
                widgets::refused(ui, Icon::Bug, "No wave to step", refusal);
                let offer = |ui: &mut Ui| ui.button("Debug the draw that last wrote the picked pixel").clicked();
                if cx.selection.pixel.is_some() && ui.vertical_centered(offer).inner {
                    cx.run(Command::DebugLastWriter);
                }
            }
        }
        self.session = answer;
    }

    fn command(&mut self, command: Command, cx: &mut PanelContext) {
        if BUTTONS.iter().any(|&(stepping, _)| stepping == command) {
            self.queued.push(Move::Command(command));
            return cx.run(Command::ShowPanel(PanelId::Debugger));
        }
        let site = || Some(Site::of(&cx.journal.program(cx.program()?)?.program, cx.offset()?));
        match (command, site()) {
            (Command::ToggleBreakpoint, Some(site)) => cx.change_setup(|setup| setup.toggle_breakpoint(site)),
            (Command::EditCondition, Some(site)) => {
                cx.change_setup(|setup| _ = setup.breakpoints.insert(site));
                (self.tab, self.watches.to_edit) = (DebuggerTab::Watches, Some(site.offset));
                cx.run(Command::ShowPanel(PanelId::Debugger));
            }
            (Command::ToggleBreakpoint | Command::EditCondition, None) => {
                cx.inform("Select an instruction to set a breakpoint on it.");
            }
            _ => {}
        }
    }

    /// Links within the code do not leave the debugger while it is in front.
    fn follow(&mut self, link: Link, _: &mut PanelContext) -> bool {
        self.chooser.follow(link) || matches!(link, Link::Block(..) | Link::Instruction(..))
    }
}

impl DebuggerPanel {
    fn show_dump(&mut self, ui: &mut Ui, cx: &mut PanelContext) {
        let Some(viewed) = ViewedProgram::or_explain(ui, cx, "its registers") else { return };
        let (debugging, dumps, group) = (debugging(cx, &viewed), cx.shared.dumps.set.clone(), self.chooser.group);
        let memory = Vec::from_iter(debugging.memory.iter().map(|(&address, bytes)| (address, Arc::as_ptr(&bytes.0))));
        let program = (viewed.id, viewed.program.content, viewed.program.setup);
        let key = egui::Id::unique((program, &debugging.user_data, memory, debugging.zeros_elsewhere, group));
        let (mut answer, own) = (std::mem::take(&mut self.session), viewed.clone());
        let reply = answer.compute(ui.ctx(), key, move |_| {
            let launch = inputs::launch(&own, &dumps.distinct[own.id.0 as usize], &debugging);
            Ok(DebugSession { debugger: RefCell::new(Debugger::start_bare(&launch, group)), drawn: None })
        });
        if let Some(Ok(session)) = reply.awaited(cx).fresh_or_explain(ui, "Running the wave…") {
            self.show_session(ui, cx, &viewed, session);
        }
        self.session = answer;
    }

    fn show_session(&mut self, ui: &mut Ui, cx: &mut PanelContext, viewed: &ViewedProgram, session: &DebugSession) {
        let (debugger, is_dump) = (&mut *session.debugger.borrow_mut(), viewed.assessment.is_some());
        let before = (debugger.wave_number(), debugger.position());
        widgets::toolbar(ui, |ui| {
            if !is_dump {
                self.chooser.show(ui, cx, debugger.covering.as_ref());
            } else if viewed.program.setup.stage == Stage::Compute {
                self.chooser.show_group(ui);
            }
            ui.separator();
            self.controls(ui, debugger);
            ui.separator();
            self.listing.controls(ui, cx, viewed);
        });
        self.queued.drain(..).for_each(|queued| queued.carry_out(debugger, cx, viewed));
        let next = debugger.next().map(|next| next.offset);
        if let Some(next) = next.filter(|_| before != (debugger.wave_number(), debugger.position())) {
            cx.select(Link::Instruction(viewed.id, next));
        }
        if let Some(stop) = debugger.stop() {
            widgets::notice(ui, Tone::Warning, |ui| {
                ui.label("The run ends early at");
                stop.offset.map(|offset| viewed.offset_link(ui, cx, offset));
                ui.label(stop.to_string());
                if is_dump && stop.kind == RefusalKind::MissingMemory && ui.small_button("Supply it").clicked() {
                    self.tab = DebuggerTab::Inputs;
                }
            });
        }
        let side = egui::Panel::right("wave").frame(widgets::side_frame()).resizable(true);
        side.default_size(0.5 * ui.available_width()).show(ui, |ui| {
            ui.take_available_space();
            self.inspector(ui, cx, (viewed, debugger), session.drawn);
        });
        self.listing.show(ui, cx, viewed, next);
        if !self.queued.is_empty() {
            ui.ctx().request_repaint();
        }
    }

    fn controls(&mut self, ui: &mut Ui, debugger: &mut Debugger) {
        let (mut wave, waves) = (debugger.wave_number(), debugger.group().waves().len());
        if waves > 1 && ui.add(DragValue::new(&mut wave).range(0..=waves - 1).speed(0.05).prefix("wave ")).changed() {
            debugger.choose_wave(wave);
        }
        for (command, icon) in BUTTONS {
            if widgets::icon_button(ui, icon, &command.hint(ui.ctx())).clicked() {
                self.queued.push(Move::Command(command));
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

    fn inspector(
        &mut self,
        ui: &mut Ui,
        cx: &mut PanelContext,
        (viewed, debugger): (&ViewedProgram, &Debugger),
        drawn: Option<[f64; 4]>,
    ) {
        let debugging = debugging(cx, viewed);
        let accesses = debugger.previous().map_or(&[][..], |(_, step)| &step.accesses);
        let accesses_title = format!("Accesses ({})", accesses.len());
        let is_compute = debugger.group().program().setup.stage == Stage::Compute;
        let mut tabs = vec![
            (DebuggerTab::Registers, "Registers"),
            (DebuggerTab::Watches, "Watches"),
            (DebuggerTab::Accesses, &accesses_title),
        ];
        tabs.extend((debugger.group().lds_bytes() > 0).then_some((DebuggerTab::Lds, "LDS")));
        tabs.extend((!is_compute).then_some((DebuggerTab::Exports, "Exports")));
        tabs.extend(viewed.assessment.is_some().then_some((DebuggerTab::Inputs, "Inputs")));
        if tabs.iter().all(|&(tab, _)| tab != self.tab) {
            self.tab = DebuggerTab::Registers;
        }
        widgets::toolbar(ui, |ui| {
            widgets::segmented(ui, &mut self.tab, &tabs);
            ui.separator();
            widgets::segmented(ui, &mut self.format, &formats::USUAL);
        });
        match self.tab {
            DebuggerTab::Registers => {
                if let Some(action) = self.registers.show(ui, cx, debugger, (&debugging.formats, self.format)) {
                    self.act_on_register(action, cx, viewed);
                }
            }
            DebuggerTab::Watches => {
                let watch = self.watches.show(ui, cx, (viewed, debugger), (&debugging, self.format));
                self.queued.extend(watch.map(Move::UntilTrue));
            }
            DebuggerTab::Accesses => memory::accesses(ui, cx, &mut self.accesses, debugger, self.format),
            DebuggerTab::Lds => memory::lds(ui, debugger, self.format),
            DebuggerTab::Exports => memory::exports(ui, debugger, drawn),
            DebuggerTab::Inputs => self.inputs.show(ui, cx, viewed, &debugging),
        }
    }

    fn act_on_register(&mut self, action: RegisterAction, cx: &mut PanelContext, viewed: &ViewedProgram) {
        match action {
            RegisterAction::GoToLastWrite(register, lane) => self.queued.push(Move::ToLastWrite(register, lane)),
            RegisterAction::Watch(register) => {
                watches::set_watch(cx, viewed, usize::MAX, &register.to_string());
                self.tab = DebuggerTab::Watches;
            }
            RegisterAction::SetFormat(register, format) => cx.change_setup(|setup| {
                setup.change_debugging(viewed.program.hash, |Debugging { formats, .. }| {
                    formats.remove(&register.to_string());
                    formats.extend(format.map(|format| (register.to_string(), format)));
                });
            }),
        }
    }
}

fn debugging(cx: &PanelContext, viewed: &ViewedProgram) -> Debugging {
    cx.setup().debugging.get(&viewed.program.hash).cloned().unwrap_or_default()
}

/// The selected event's program in the stage that is being stepped.
fn program_of(cx: &PanelContext, session: &DebugSession) -> Option<ViewedProgram> {
    let stage = session.debugger.borrow().group().program().setup.stage;
    let id = cx.journal.outcome(cx.event()?)?.programs[stage.index()]?;
    let offset = cx.offset().filter(|_| cx.program() == Some(id));
    Some(ViewedProgram { id, program: cx.journal.program(id)?.program.clone(), offset, assessment: None })
}
