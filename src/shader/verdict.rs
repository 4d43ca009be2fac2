//! Assesses a program that has no draw, by running the real analysis and the real translator on it.

use std::sync::Arc;

use serde::Serialize;

use super::{Assumption, Choices, Dump, assume};
use crate::analysis::{Program, ProgramSetup, SlotOptions};
use crate::isa::{Opcode, Target, WaveSize};
use crate::refusal::{CodeOffset, Refusal, Stage};
use crate::translate::{self, Lifted, Translation};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Translates,
    /// Nothing is wrong with it, but its real module depends on descriptors that only a draw supplies.
    NeedsDrawState,
    Refused,
}

impl Verdict {
    pub const fn name(self) -> &'static str {
        match self {
            Self::Translates => "translates",
            Self::NeedsDrawState => "needs draw state",
            Self::Refused => "refused",
        }
    }
}

/// A translation for the default state that [`Lifted::bare`] assumes.
pub struct Bare {
    pub lifted: Lifted,
    pub translation: Arc<Translation>,
}

impl Bare {
    fn new(program: Arc<Program>) -> Result<Self, Vec<Refusal>> {
        let lifted = Lifted::bare(program)?;
        let translation = Arc::new(lifted.translate_bare()?);
        translate::validate(&translation.module).map_err(|refusal| vec![refusal])?;
        Ok(Self { lifted, translation })
    }
}

pub struct Assessment {
    pub name: String,
    pub program: Arc<Program>,
    pub assumptions: Vec<Assumption>,
    /// The refusals of both the analysis and the translator.
    pub refusals: Vec<Refusal>,
    pub verdict: Verdict,
}

impl Assessment {
    /// The translation comes separately, so that a census of thousands need not keep their modules.
    pub fn of(dump: &Dump, chosen: Choices, settings: SlotOptions, no_ops: &[CodeOffset]) -> (Self, Option<Bare>) {
        let (setup, assumptions) = assume::setup(dump, chosen);
        let mut program = Program::analyse(&dump.words, setup, settings);
        if !no_ops.is_empty() {
            program = program.with_no_ops(no_ops.iter().copied());
        }
        if let Some(refusal) = dump.refusal_by_name(chosen) {
            program.refusals.insert(0, refusal);
        }
        let (assessment, translated) = Self::of_program(dump.name(), Arc::new(program));
        (Self { assumptions, ..assessment }, translated)
    }

    pub fn of_program(name: String, program: Arc<Program>) -> (Self, Option<Bare>) {
        let (verdict, refusals, translated) = match Bare::new(program.clone()) {
            Ok(bare) if bare.lifted.needs_draw_state() => (Verdict::NeedsDrawState, Vec::new(), Some(bare)),
            Ok(bare) => (Verdict::Translates, Vec::new(), Some(bare)),
            Err(refusals) => (Verdict::Refused, refusals, None),
        };
        (Self { name, program, assumptions: Vec::new(), refusals, verdict }, translated)
    }
}

/// Whether every instruction that can run decodes.
pub fn decodes(words: &[u32], wave: WaveSize, target: Target) -> bool {
    let program = Program::analyse(words, ProgramSetup::new(Stage::Compute, wave, 0, target), SlotOptions::default());
    program.reachable().all(|instruction| instruction.opcode != Opcode::Unknown)
}
