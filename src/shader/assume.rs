//! How to read a dump that comes without its draw: what the user chose, else what the file states, else what its name
//! or its code shows, else a default. All but the first are reported.

use serde::{Deserialize, Serialize};

use super::Dump;
use crate::analysis::{Program, ProgramHash, ProgramSetup, SlotOptions};
use crate::isa::{ExportTarget, Fields, Instruction, Opcode, Operand, Sgpr, Target, Traits, ValueType, WaveSize};
use crate::refusal::{Refusal, RefusalKind, Stage};

/// The parts of a [`ProgramSetup`] that are given.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Choices {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stage: Option<Stage>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wave: Option<WaveSize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user_sgprs: Option<u8>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<Target>,
}

impl Choices {
    /// Takes what is not given here from `others`.
    pub fn or(self, others: Self) -> Self {
        Self {
            stage: self.stage.or(others.stage),
            wave: self.wave.or(others.wave),
            user_sgprs: self.user_sgprs.or(others.user_sgprs),
            target: self.target.or(others.target),
        }
    }
}

/// A part of the setup that the user did not choose.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Assumption {
    /// The flag that would set it, without its dashes.
    pub setting: &'static str,
    pub value: String,
    pub reason: &'static str,
}

impl Assumption {
    pub fn is_stated(&self) -> bool {
        self.reason == STATED
    }
}

const STATED: &str = "stated by the file";
const DEFAULT: &str = "the default";

pub(super) fn setup(dump: &Dump, chosen: Choices) -> (ProgramSetup, Vec<Assumption>) {
    let mut assumptions = Vec::new();
    let stated = dump.stated;
    let target = pick(&mut assumptions, "target", chosen.target, stated.target, || {
        let says_agc = name_parts(dump).iter().any(|part| part == "agc").then_some("the name says AGC");
        emulator_from_name(dump).or(says_agc).map_or((Target::Gfx1030, DEFAULT), |reason| (Target::Gfx1013, reason))
    });
    // Wave32 accepts every mask register, so the code is first decoded as wave32.
    let first_look = std::cell::LazyCell::new(|| {
        Program::analyse(
            &dump.words,
            ProgramSetup::new(Stage::Compute, WaveSize::Wave32, 0, target),
            SlotOptions::default(),
        )
    });
    let stage = pick(&mut assumptions, "stage", chosen.stage, stated.stage, || {
        let from_name = stage_from_name(dump).map(|stage| (stage, "from the name"));
        from_name.unwrap_or_else(|| stage_from_code(&first_look))
    });
    let wave = pick(&mut assumptions, "wave", chosen.wave, stated.wave, || match wave_from_masks(&first_look) {
        Some(wave) => (wave, "from its masks"),
        None if stage == Stage::Pixel => (WaveSize::Wave64, "the default, as its masks do not tell"),
        None => (WaveSize::Wave32, "the default, as its masks do not tell"),
    });
    let user_sgprs = pick(&mut assumptions, "user-sgprs", chosen.user_sgprs, stated.user_sgprs, || {
        (if stage == Stage::Compute { 16 } else { ProgramSetup::MAX_USER_SGPRS }, "the most that the stage can have")
    });
    let setup = ProgramSetup::new(stage, wave, user_sgprs.min(ProgramSetup::MAX_USER_SGPRS), target);
    (if dump.is_legacy_vertex { ProgramSetup { first_user_sgpr: 0, ..setup } } else { setup }, assumptions)
}

fn pick<T: ToString>(
    assumptions: &mut Vec<Assumption>,
    setting: &'static str,
    chosen: Option<T>,
    stated: Option<T>,
    infer: impl FnOnce() -> (T, &'static str),
) -> T {
    chosen.unwrap_or_else(|| {
        let (value, reason) = stated.map_or_else(infer, |value| (value, STATED));
        assumptions.push(Assumption { setting, value: value.to_string().replace("wave", ""), reason });
        value
    })
}

fn name_parts(dump: &Dump) -> Vec<String> {
    dump.name().split(|letter: char| !letter.is_ascii_alphanumeric()).map(str::to_ascii_lowercase).collect()
}

/// Which of the PlayStation 5's emulators names its dumps so, as the reason for assuming that chip.
fn emulator_from_name(dump: &Dump) -> Option<&'static str> {
    let parts = name_parts(dump);
    let is_hash = |part: &str| part.len() == 16 && part.bytes().all(|digit| digit.is_ascii_hexdigit());
    match Vec::from_iter(parts.iter().map(String::as_str))[..] {
        [_, "new", "shader", _, _, ..] => Some("KytyPS5 gives such names"),
        ["exec" | "success", "vs" | "ps" | "cs" | "es" | "gs" | "hs", _, _, ..] => Some("prosper gives such names"),
        [hash, "bin"] if is_hash(hash) => Some("Orbistoun gives such names"),
        [address, hash, _, ..] if is_hash(address) && is_hash(hash) => Some("sharpemu gives such names"),
        _ => None,
    }
}

fn stage_from_name(dump: &Dump) -> Option<Stage> {
    let parts = name_parts(dump);
    let is_hull = parts.iter().any(|part| ["hs", "ls", "hull", "tcs", "tesc"].contains(&part.as_str()));
    let named = parts.iter().rev().find_map(|part| match part.as_str() {
        // An NGG vertex program runs in the hardware's ES and GS stages.
        "vs" | "vert" | "vertex" | "es" | "gs" => Some(Stage::Vertex),
        "ps" | "fs" | "frag" | "fragment" | "pixel" => Some(Stage::Pixel),
        "cs" | "comp" | "compute" => Some(Stage::Compute),
        _ => None,
    });
    named.or(is_hull.then_some(Stage::Hull))
}

fn stage_from_code(program: &Program) -> (Stage, &'static str) {
    use ExportTarget::*;
    let shown = program.reachable().find_map(|instruction| match instruction.fields {
        Fields::Interpolation(_) => Some((Stage::Pixel, "it interpolates")),
        Fields::Export(export) if matches!(export.target, Colour(_) | Depth | Null) => {
            Some((Stage::Pixel, "from its exports"))
        }
        Fields::Export(_) => Some((Stage::Vertex, "from its exports")),
        _ => None,
    });
    shown.unwrap_or((Stage::Compute, "it exports nothing"))
}

/// Returns the wave size that the mask operands imply, if they all agree.
fn wave_from_masks(program: &Program) -> Option<WaveSize> {
    let operands = |instruction: &Instruction| -> Vec<Operand> {
        instruction.destinations.iter().chain(&instruction.sources).copied().filter(|it| !it.implicit).collect()
    };
    // Code for wave64 sometimes sets the halves of exec one by one.
    let splits_exec = program.reachable().flat_map(operands).any(|operand| operand.sgpr() == Some(Sgpr::EXEC_HI));
    let shown = |instruction: &Instruction| {
        let is_constant_move =
            matches!(instruction.opcode, Opcode::SMovB32 | Opcode::SMovB64) && instruction.reads().is_empty();
        let implies_exec = instruction.opcode.has(Traits::READS_EXEC) && !instruction.opcode.has(Traits::BRANCH);
        operands(instruction).into_iter().find_map(|operand| match (operand.sgpr()?, operand.words) {
            (Sgpr(number), _) if operand.value_type == ValueType::Mask => (number % 2 == 1).then_some(WaveSize::Wave32),
            (_, 1) if implies_exec => Some(WaveSize::Wave32),
            (_, 2) if implies_exec => Some(WaveSize::Wave64),
            (Sgpr::EXEC_LO, 1) if !splits_exec => Some(WaveSize::Wave32),
            // Code for wave32 may fill or clear all 64 bits.
            (Sgpr::EXEC_LO | Sgpr::VCC_LO, 2) if is_mask_logic(instruction) && !is_constant_move => {
                Some(WaveSize::Wave64)
            }
            _ => None,
        })
    };
    let mut sizes = program.reachable().filter_map(shown);
    let first = sizes.next().or(splits_exec.then_some(WaveSize::Wave64))?;
    sizes.all(|size| size == first).then_some(first)
}

fn is_mask_logic(instruction: &Instruction) -> bool {
    use Opcode::*;
    matches!(instruction.opcode, SAndB64 | SOrB64 | SXorB64 | SAndn2B64 | SOrn2B64 | SNotB64 | SWqmB64 | SMovB64)
}

impl Dump {
    /// The wave size and the target, which are all that decoding depends on.
    pub fn decoding(&self, chosen: Choices) -> (WaveSize, Target) {
        // Any stage will do once the wave size is given, and then the code need not be looked at.
        let (setup, _) = setup(self, Choices { stage: chosen.stage.or(chosen.wave.map(|_| Stage::Compute)), ..chosen });
        (setup.wave, setup.target)
    }

    pub fn program(&self, chosen: Choices) -> Program {
        Program::analyse(&self.words, setup(self, chosen).0, SlotOptions::default())
    }

    /// The hash of the program, without what follows its end.
    pub fn hash(&self, chosen: Choices) -> ProgramHash {
        self.program(chosen).hash
    }

    /// Whether the file's name is that of one program, whatever follows its end.
    pub fn is_named_as_one_program(&self) -> bool {
        emulator_from_name(self).is_some() || stage_from_name(self).is_some()
    }

    /// What the file's name or its header alone rules out, unless the user has chosen otherwise.
    pub fn refusal_by_name(&self, chosen: Choices) -> Option<Refusal> {
        let parts = name_parts(self);
        let is_hash = |part: &str| part.strip_prefix("0x").is_some_and(|hash| u64::from_str_radix(hash, 16).is_ok());
        let is_ps4 = matches!(&parts[..], [stage, hash, permutation, _]
        if ["vs", "fs", "cs", "gs", "es", "hs", "ls"].contains(&stage.as_str()) && is_hash(hash) && permutation.parse::<u32>().is_ok());
        (is_ps4 && chosen.target.or(self.stated.target).is_none()).then(|| {
            Refusal::new(
                RefusalKind::InvalidInstruction,
                "the name is that of a PS4 dump, whose GCN code can decode as valid but wrong RDNA2",
                "Use a GCN disassembler. If this is RDNA2 code after all, set the target.",
            )
        })
    }
}
