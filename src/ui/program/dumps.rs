//! Shader dumps that are open in place of a capture.

use std::sync::Arc;

use egui::Ui;
use parking_lot::RwLock;

use super::{TranslatedText, ViewedProgram};
use crate::refusal::CodeOffset;
use crate::replay::Journal;
use crate::replay::journal::ProgramId;
use crate::session::{DumpChoices, DumpOptions, DumpSet};
use crate::shader::{Assessment, Dump};
use crate::ui::answer::{Answer, Reply};
use crate::ui::context::PanelContext;
use crate::ui::widgets;

/// The selected dump, with its translation unless it is refused.
struct Opened {
    id: ProgramId,
    assessment: Arc<Assessment>,
    source: Option<Arc<Result<TranslatedText, String>>>,
}

#[derive(Default)]
pub struct OpenDumps {
    pub set: Arc<DumpSet>,
    opened: Answer<Opened>,
    survey: Answer<Arc<Vec<Assessment>>>,
    journal: Answer<Arc<RwLock<Journal>>>,
}

impl OpenDumps {
    pub fn new(set: DumpSet) -> Self {
        Self { set: Arc::new(set), ..Self::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.dumps().is_empty()
    }

    /// One of each group of identical dumps. A dump's position is its program's id.
    pub fn dumps(&self) -> &[Dump] {
        &self.set.distinct
    }

    /// The dumps' programs, by which notes find them. It takes no translation, so it is ready long before the survey.
    pub fn journal(&mut self, ctx: &egui::Context, choices: &DumpChoices) -> Option<Arc<RwLock<Journal>>> {
        let (set, chosen) = Some(&self.set).filter(|_| !self.is_empty()).map(|set| (set.clone(), choices.clone()))?;
        let reply = self.journal.compute(ctx, choices, move |cancellation| {
            let dumps = set.distinct.iter().take_while(|_| !cancellation.is_cancelled());
            let programs = dumps.map(|dump| (dump.name(), Arc::new(dump.program(chosen.of(dump)))));
            Arc::new(RwLock::new(Journal::of_dumps(programs)))
        });
        reply.fresh().cloned()
    }

    pub fn is_being_analysed(&self) -> bool {
        !self.is_empty() && self.journal.reply().is_pending()
    }

    pub fn selected(cx: &PanelContext) -> (ProgramId, Option<CodeOffset>) {
        (cx.selection.dump.unwrap_or(ProgramId(0)), cx.selection.instruction.map(|(_, offset)| offset))
    }

    pub(super) fn viewed(ui: &Ui, cx: &mut PanelContext) -> Option<ViewedProgram> {
        let ((id, offset), options) = (Self::selected(cx), DumpOptions::of(cx.setup()));
        let dumps = Some(cx.shared.dumps.set.clone()).filter(|set| (id.0 as usize) < set.distinct.len())?;
        let reply = cx.shared.dumps.opened.compute(ui.ctx(), (id, options.clone()), move |_| {
            let (assessment, translated) = options.assess(&dumps.distinct[id.0 as usize]);
            let source = translated.map(|bare| Arc::new(TranslatedText::new(&bare.lifted, bare.translation)));
            Opened { id, assessment: Arc::new(assessment), source }
        });
        cx.outbox.is_waiting |= reply.is_pending();
        let assessment = reply.newest().filter(|opened| opened.id == id)?.assessment.clone();
        Some(ViewedProgram { id, program: assessment.program.clone(), offset, assessment: Some(assessment) })
    }

    /// The translation of the dump that is viewed.
    pub fn source(&self) -> Option<Arc<Result<TranslatedText, String>>> {
        self.opened.reply().newest()?.source.clone()
    }

    /// Every dump's assessment, in order.
    pub fn survey(ui: &Ui, cx: &mut PanelContext) -> Option<Arc<Vec<Assessment>>> {
        let (options, dumps) = (DumpOptions::of(cx.setup()), cx.shared.dumps.set.clone());
        let reply = cx.shared.dumps.survey.compute(ui.ctx(), options.clone(), move |cancellation| {
            let wanted = dumps.distinct.iter().take_while(|_| !cancellation.is_cancelled());
            Arc::new(wanted.map(|dump| options.assess(dump).0).collect())
        });
        cx.outbox.is_waiting |= reply.is_pending();
        reply.newest().cloned()
    }

    /// Fills a panel that has no assessment to show: the analysis is still running, or it failed.
    pub fn explain_wait(&self, ui: &mut Ui) {
        match (self.opened.reply(), self.survey.reply()) {
            (Reply::Failed(error), _) | (_, Reply::Failed(error)) => _ = Reply::<()>::Failed(error).or_explain(ui),
            _ => widgets::waiting(ui, "Analysing…"),
        }
    }
}
