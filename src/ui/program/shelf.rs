//! Shader dumps that are open in place of a capture.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use egui::Ui;

use super::{Source, Task, Viewed};
use crate::analysis::Settings;
use crate::refusal::CodeOffset;
use crate::replay::journal::ProgramId;
use crate::session::Site;
use crate::shader::{Assessment, Bare, Choices, Dump};
use crate::ui::context::Context;
use crate::ui::link::Link;

/// All that an assessment depends on besides its dump.
#[derive(Clone, PartialEq)]
struct Terms {
    choices: BTreeMap<ProgramId, Choices>,
    settings: Settings,
    no_ops: BTreeSet<Site>,
}

/// The selected dump, with its translation unless it is refused.
struct Opened {
    assessment: Arc<Assessment>,
    source: Option<Arc<Result<Source, String>>>,
}

#[derive(Default)]
pub struct Shelf {
    dumps: Arc<Vec<Dump>>,
    /// The files of the folder that hold no program, each with the reason.
    pub skipped: Vec<String>,
    /// What the user has set, in place of what was assumed.
    pub choices: BTreeMap<ProgramId, Choices>,
    opened: Task<(ProgramId, Terms), Opened>,
    survey: Task<Terms, Vec<Assessment>>,
}

impl Shelf {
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
    pub fn selected(cx: &Context) -> (ProgramId, Option<CodeOffset>) {
        match cx.selection.focus {
            Some(Link::Program(id)) => (id, None),
            Some(Link::Block(id, offset) | Link::Instruction(id, offset) | Link::Slot(id, offset)) => {
                (id, Some(offset))
            }
            _ => (ProgramId(0), None),
        }
    }

    pub(super) fn viewed(ui: &Ui, cx: &mut Context) -> Option<Viewed> {
        let ((id, offset), terms) = (Self::selected(cx), Terms::of(cx));
        let shelf = &mut cx.shared.shelf;
        shelf.dumps.get(id.0 as usize)?;
        let fresh = shelf.opened.get(ui.ctx(), (id, terms.clone()), || {
            let dumps = shelf.dumps.clone();
            move |_| {
                let (assessment, translated) = terms.assess(id, &dumps[id.0 as usize]);
                let source = translated.map(|bare| Arc::new(Source::new(&bare.lifted, bare.translation)));
                Opened { assessment: Arc::new(assessment), source }
            }
        });
        let assessment = shelf.opened.latest().filter(|((of, _), _)| *of == id).map(|(_, it)| it.assessment.clone());
        if fresh.is_none() {
            cx.still_waiting();
        }
        Some(Viewed { id, program: assessment.as_ref()?.program.clone(), offset, assessment })
    }

    /// The translation of the dump that is viewed.
    pub fn source(&self) -> Option<Arc<Result<Source, String>>> {
        self.opened.latest()?.1.source.clone()
    }

    /// Every dump's assessment, in order.
    pub fn survey(ui: &Ui, cx: &mut Context) -> Option<Arc<Vec<Assessment>>> {
        let terms = Terms::of(cx);
        let shelf = &mut cx.shared.shelf;
        let fresh = shelf.survey.get(ui.ctx(), terms.clone(), || {
            let dumps = shelf.dumps.clone();
            move |is_wanted| {
                let wanted = (0..).map(ProgramId).zip(dumps.iter()).take_while(|_| is_wanted());
                wanted.map(|(id, dump)| terms.assess(id, dump).0).collect()
            }
        });
        let latest = shelf.survey.latest().map(|(_, survey)| survey.clone());
        if fresh.is_none() {
            cx.still_waiting();
        }
        latest
    }
}

impl Terms {
    fn of(cx: &Context) -> Self {
        let setup = cx.setup();
        let settings = Settings { slot_limit: setup.slot_limit, sharing: setup.share_slots };
        Self { choices: cx.shared.shelf.choices.clone(), settings, no_ops: setup.no_ops.clone() }
    }

    fn assess(&self, id: ProgramId, dump: &Dump) -> (Assessment, Option<Bare>) {
        let chosen = self.choices.get(&id).copied().unwrap_or_default();
        let hash = (!self.no_ops.is_empty()).then(|| dump.hash(chosen).0);
        let no_ops: Vec<_> =
            self.no_ops.iter().filter(|site| Some(site.program.0) == hash).map(|site| site.offset).collect();
        Assessment::of(dump, chosen, self.settings, &no_ops)
    }
}
