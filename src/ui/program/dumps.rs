//! Shader dumps that are open in place of a capture.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use egui::Ui;

use super::{TranslatedText, ViewedProgram};
use crate::analysis::SlotOptions;
use crate::refusal::CodeOffset;
use crate::replay::journal::ProgramId;
use crate::session::Site;
use crate::shader::{Assessment, Bare, Choices, Dump};
use crate::ui::answer::{Answer, Reply};
use crate::ui::context::PanelContext;
use crate::ui::link::Link;
use crate::ui::widgets;

/// All that an assessment depends on besides its dump.
#[derive(Clone, Debug, Hash)]
struct DumpOptions {
    choices: BTreeMap<ProgramId, Choices>,
    slots: SlotOptions,
    no_ops: BTreeSet<Site>,
}

/// The selected dump, with its translation unless it is refused.
struct Opened {
    id: ProgramId,
    assessment: Arc<Assessment>,
    source: Option<Arc<Result<TranslatedText, String>>>,
}

#[derive(Default)]
pub struct OpenDumps {
    dumps: Arc<Vec<Dump>>,
    /// The files of the folder that hold no program, each with the reason.
    pub skipped: Vec<String>,
    /// What the user has set, in place of what was assumed.
    pub choices: BTreeMap<ProgramId, Choices>,
    opened: Answer<Opened>,
    survey: Answer<Arc<Vec<Assessment>>>,
}

impl OpenDumps {
    pub fn new(dumps: Vec<Dump>, skipped: Vec<String>) -> Self {
        Self { dumps: Arc::new(dumps), skipped, ..Self::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.dumps.is_empty()
    }

    pub fn dumps(&self) -> &Arc<Vec<Dump>> {
        &self.dumps
    }

    /// With no capture, the selection is just the last link that was followed.
    pub fn selected(cx: &PanelContext) -> (ProgramId, Option<CodeOffset>) {
        match cx.selection.focus {
            Some(Link::Program(id)) => (id, None),
            Some(Link::Block(id, offset) | Link::Instruction(id, offset) | Link::Slot(id, offset)) => {
                (id, Some(offset))
            }
            _ => (ProgramId(0), None),
        }
    }

    pub(super) fn viewed(ui: &Ui, cx: &mut PanelContext) -> Option<ViewedProgram> {
        let ((id, offset), options) = (Self::selected(cx), DumpOptions::of(cx));
        let dumps = Some(cx.shared.dumps.dumps.clone()).filter(|dumps| (id.0 as usize) < dumps.len())?;
        let reply = cx.shared.dumps.opened.compute(ui.ctx(), (id, options.clone()), move |_| {
            let (assessment, translated) = options.assess(id, &dumps[id.0 as usize]);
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
        let (options, dumps) = (DumpOptions::of(cx), cx.shared.dumps.dumps.clone());
        let reply = cx.shared.dumps.survey.compute(ui.ctx(), options.clone(), move |cancellation| {
            let wanted = (0..).map(ProgramId).zip(dumps.iter()).take_while(|_| !cancellation.is_cancelled());
            Arc::new(wanted.map(|(id, dump)| options.assess(id, dump).0).collect())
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

impl DumpOptions {
    fn of(cx: &PanelContext) -> Self {
        let setup = cx.setup();
        let slots = SlotOptions { slot_limit: setup.slot_limit, sharing: setup.share_slots };
        Self { choices: cx.shared.dumps.choices.clone(), slots, no_ops: setup.no_ops.clone() }
    }

    fn assess(&self, id: ProgramId, dump: &Dump) -> (Assessment, Option<Bare>) {
        let chosen = self.choices.get(&id).copied().unwrap_or_default();
        let hash = (!self.no_ops.is_empty()).then(|| dump.hash(chosen));
        let no_ops: Vec<_> =
            self.no_ops.iter().filter(|site| Some(site.program) == hash).map(|site| site.offset).collect();
        Assessment::of(dump, chosen, self.slots, &no_ops)
    }
}
