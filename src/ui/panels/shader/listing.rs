//! The machine code with all that goes with it. The Shader panel and the debugger each have one.

use std::sync::Arc;

use egui::Ui;

use super::ProgramFacts;
use super::code::{CodeView, RowContext};
use super::find::FindBar;
use crate::analysis::{Liveness, Loops};
use crate::refusal::CodeOffset;
use crate::replay::query::UniformLoadsQuery;
use crate::translate::UniformLoad;
use crate::ui::answer::Answer;
use crate::ui::context::PanelContext;
use crate::ui::memo::Memo;
use crate::ui::playback::Motion;
use crate::ui::program::{ByPointer, ViewedProgram};

#[derive(Default)]
pub struct Listing {
    facts: Memo<ByPointer, Arc<ProgramFacts>>,
    search: FindBar,
    code: CodeView,
    loads: Answer<Vec<UniformLoad>>,
}

impl Listing {
    pub(super) fn facts(&mut self, viewed: &ViewedProgram) -> Arc<ProgramFacts> {
        let program = &viewed.program;
        let find = || Arc::new(ProgramFacts { loops: Loops::of(program), liveness: Liveness::of(program) });
        self.facts.get(viewed.key(), find).clone()
    }

    /// Find, and the buttons that belong in a toolbar.
    pub fn controls(&mut self, ui: &mut Ui, cx: &mut PanelContext, viewed: &ViewedProgram) {
        self.search.show(ui, cx, viewed);
        self.code.controls(ui, cx, viewed);
    }

    /// `next` is the instruction that the debugger stands before.
    pub fn show(&mut self, ui: &mut Ui, cx: &mut PanelContext, viewed: &ViewedProgram, next: Option<CodeOffset>) {
        let facts = &self.facts(viewed);
        let event = cx.event().filter(|_| cx.motion == Motion::Paused);
        let query = event.map(|event| UniformLoadsQuery(event, viewed.program.setup.stage));
        let loads = query.and_then(|query| self.loads.get(cx, query).fresh()).map_or(&[][..], Vec::as_slice);
        let letter = super::monospace_width(ui);
        self.code.show(ui, cx, &RowContext { viewed, facts, search: &self.search, loads, next, letter });
    }
}
