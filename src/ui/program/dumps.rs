//! Shader dumps that are open in place of a capture.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use egui::Ui;

use super::{Task, TranslatedText, ViewedProgram};
use crate::analysis::SlotOptions;
use crate::refusal::CodeOffset;
use crate::replay::journal::ProgramId;
use crate::session::Site;
use crate::shader::{Assessment, Bare, Choices, Dump};
use crate::ui::context::PanelContext;
use crate::ui::link::Link;

/// All that an assessment depends on besides its dump.
#[derive(Clone, PartialEq)]
struct DumpOptions {
    choices: BTreeMap<ProgramId, Choices>,
    settings: SlotOptions,
    no_ops: BTreeSet<Site>,
}

/// The selected dump, with its translation unless it is refused.
struct Opened {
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
    opened: Task<(ProgramId, DumpOptions), Opened>,
    survey: Task<DumpOptions, Vec<Assessment>>,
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
        let ((id, offset), terms) = (Self::selected(cx), DumpOptions::of(cx));
        let dumps = &mut cx.shared.dumps;
        dumps.dumps.get(id.0 as usize)?;
        let fresh = dumps.opened.get(ui.ctx(), (id, terms.clone()), || {
            let dumps = dumps.dumps.clone();
            move |_| {
                let (assessment, translated) = terms.assess(id, &dumps[id.0 as usize]);
                let source = translated.map(|bare| Arc::new(TranslatedText::new(&bare.lifted, bare.translation)));
                Opened { assessment: Arc::new(assessment), source }
            }
        });
        let assessment = dumps.opened.latest().filter(|((of, _), _)| *of == id).map(|(_, it)| it.assessment.clone());
        if fresh.is_none() {
            cx.still_waiting();
        }
        Some(ViewedProgram { id, program: assessment.as_ref()?.program.clone(), offset, assessment })
    }

    /// The translation of the dump that is viewed.
    pub fn source(&self) -> Option<Arc<Result<TranslatedText, String>>> {
        self.opened.latest()?.1.source.clone()
    }

    /// Every dump's assessment, in order.
    pub fn survey(ui: &Ui, cx: &mut PanelContext) -> Option<Arc<Vec<Assessment>>> {
        let terms = DumpOptions::of(cx);
        let dumps = &mut cx.shared.dumps;
        let fresh = dumps.survey.get(ui.ctx(), terms.clone(), || {
            let dumps = dumps.dumps.clone();
            move |is_wanted| {
                let wanted = (0..).map(ProgramId).zip(dumps.iter()).take_while(|_| is_wanted());
                wanted.map(|(id, dump)| terms.assess(id, dump).0).collect()
            }
        });
        let latest = dumps.survey.latest().map(|(_, survey)| survey.clone());
        if fresh.is_none() {
            cx.still_waiting();
        }
        latest
    }
}

impl DumpOptions {
    fn of(cx: &PanelContext) -> Self {
        let setup = cx.setup();
        let settings = SlotOptions { slot_limit: setup.slot_limit, sharing: setup.share_slots };
        Self { choices: cx.shared.dumps.choices.clone(), settings, no_ops: setup.no_ops.clone() }
    }

    fn assess(&self, id: ProgramId, dump: &Dump) -> (Assessment, Option<Bare>) {
        let chosen = self.choices.get(&id).copied().unwrap_or_default();
        let hash = (!self.no_ops.is_empty()).then(|| dump.hash(chosen).0);
        let no_ops: Vec<_> =
            self.no_ops.iter().filter(|site| Some(site.program.0) == hash).map(|site| site.offset).collect();
        Assessment::of(dump, chosen, self.settings, &no_ops)
    }
}
