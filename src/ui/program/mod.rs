//! The program that the shader panels show: the selected event's, or one of the [`OpenDumps`].

mod chain;
mod dumps;
mod limits;
#[cfg(test)]
mod tests;
mod translated;

use std::sync::Arc;

use egui::{Response, RichText, Ui};

pub use self::chain::DefinitionChain;
pub use self::dumps::OpenDumps;
pub use self::limits::{BoundRanges, slot_controls};
pub use self::translated::{SourceText, TranslatedText};
use super::context::PanelContext;
use super::link::Link;
use super::widgets::{self, Icon};
use crate::analysis::{BlockId, Program};
use crate::refusal::{CodeOffset, Refusal};
use crate::replay::Journal;
use crate::replay::journal::ProgramId;
use crate::session::Site;
use crate::shader::Assessment;

/// A memo's key that is compared by address, because comparing its contents would be slow.
pub struct ByPointer<T = Program>(pub Arc<T>);

impl<T> PartialEq for ByPointer<T> {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

#[derive(Clone)]
pub struct ViewedProgram {
    /// For a dump, its index among the open dumps. Links to it then work as they do in a capture.
    pub id: ProgramId,
    pub program: Arc<Program>,
    pub offset: Option<CodeOffset>,
    /// Only for a dump.
    pub assessment: Option<Arc<Assessment>>,
}

impl ViewedProgram {
    pub fn find(ui: &Ui, cx: &mut PanelContext) -> Option<Self> {
        if !cx.shared.dumps.is_empty() {
            return OpenDumps::viewed(ui, cx);
        }
        let id = cx.program()?;
        Some(Self { id, program: cx.journal.program(id)?.program.clone(), offset: cx.offset(), assessment: None })
    }

    /// Where there is no program, fills the panel with the reason.
    pub fn or_explain(ui: &mut Ui, cx: &mut PanelContext, what_it_shows: &str) -> Option<Self> {
        let viewed = Self::find(ui, cx);
        match viewed {
            Some(_) => {}
            None if !cx.shared.dumps.is_empty() => cx.shared.dumps.explain_wait(ui),
            None if cx.event().is_some_and(|it| it.0 >= cx.journal.drawn_events()) => {
                widgets::waiting(ui, "Analysing…")
            }
            None => {
                let how = format!("Select a draw or a dispatch, or open a shader dump, to see {what_it_shows}.");
                widgets::empty(ui, Icon::FileCode, "No program", &how);
            }
        }
        viewed
    }

    pub fn key(&self) -> ByPointer {
        ByPointer(self.program.clone())
    }

    /// The position of the selected instruction.
    pub fn index(&self) -> Option<usize> {
        self.program.index_at(self.offset?)
    }

    pub fn site(&self, offset: CodeOffset) -> Site {
        Site::of(&self.program, offset)
    }

    pub fn block_link(&self, block: BlockId) -> Link {
        Link::Block(self.id, self.program.instructions_of(block)[0].offset)
    }

    /// A link to an instruction, which shows its offset.
    pub fn offset_link(&self, ui: &mut Ui, cx: &mut PanelContext, offset: CodeOffset) -> Response {
        cx.link(ui, Link::Instruction(self.id, offset))
    }

    /// Lists a dump's refusals, or those of a captured program in the selected event.
    pub fn refusals<'a>(&'a self, journal: &'a Journal, cx: &PanelContext) -> Vec<&'a Refusal> {
        match &self.assessment {
            Some(assessment) => assessment.refusals.iter().collect(),
            None => {
                let refused =
                    journal.refusals.at(cx.selection.event).filter(|refused| refused.program == Some(self.id));
                refused.map(|refused| &refused.refusal).collect()
            }
        }
    }
}

/// Monospaced text.
pub fn code(text: impl ToString) -> RichText {
    RichText::new(text.to_string()).monospace()
}
