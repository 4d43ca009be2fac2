//! Every opcode that lowers, on edge-case inputs, through the device and through the interpreter.
//!
//! Many cases share a compute program. Each thread loads inputs of every type; each case then sets its destinations,
//! runs one instruction with random fields, and stores what that wrote. Exports and interpolation are in `pixels`.

mod alu;
mod images;
mod inputs;
mod memory;

use std::fmt::Write;
use std::sync::Arc;

use fastrand::Rng;
use half::f16;

use crate::analysis::{Program, ProgramSetup, SlotOptions};
use crate::capture::{Address, EventId};
use crate::interpret::memory::Pages;
use crate::interpret::{DispatchLaunch, Launch, PagedMemory};
use crate::isa::semantics::lowers;
use crate::isa::{Encoding, Instruction, Location, Opcode, Target, Traits, ValueType, WaveSize, decode};
use crate::pm4::Register;
use crate::refusal::{CodeOffset, Refusal, RefusalKind, Stage};
use crate::replay::Replayer;
use crate::scene::{Replayed, Scene, descriptors};
use crate::translate::Lifted;

const GROUP_THREADS: u32 = 64;
const MAX_RESULTS: u32 = 512;

/// Where the generated instructions write: four VGPRs, two SGPRs for a mask, and sixteen for anything else.
const RESULT: u32 = 40;
const MASK_RESULT: u32 = 28;
const SCALAR_RESULT: u32 = 64;

/// Words to compare, which one case stored or changed.
struct Check {
    case: String,
    address: Address,
    words: usize,
    value_type: ValueType,
    tolerance: f64,
}

struct Batch {
    scene: Scene,
    random: Rng,
    wave: WaveSize,
    target: Target,
    groups: u32,
    text: String,
    output: Address,
    results: u32,
    checks: Vec<Check>,
    /// The text of the instruction being tested, and how far its floats may be off.
    case: String,
    tolerance: f64,
}

impl Batch {
    fn new(seed: u64, wave: WaveSize, target: Target, groups: u32) -> Self {
        let mut scene = if target == Target::Gfx1013 { Scene::on_device(1013, 0) } else { Scene::new() };
        let output = scene.allocate((MAX_RESULTS * groups * GROUP_THREADS * 8).into());
        let (text, case) = (inputs::load(wave), String::new());
        Self {
            scene,
            random: Rng::with_seed(seed),
            wave,
            target,
            groups,
            text,
            output,
            results: 0,
            checks: Vec::new(),
            case,
            tolerance: 0.0,
        }
    }

    fn threads(&self) -> u32 {
        self.groups * GROUP_THREADS
    }

    fn line(&mut self, text: impl std::fmt::Display) {
        writeln!(self.text, "{text}").unwrap();
    }

    fn set_scalars(&mut self, first: u32, words: &[u32]) {
        (first..).zip(words).for_each(|(register, word)| self.line(format_args!("s_mov_b32 s{register}, {word:#x}")));
    }

    /// The destination starts as four registers from `first` on.
    fn set_result(&mut self, first: u32) {
        (0..4).for_each(|n| self.line(format_args!("v_mov_b32 v{}, v{}", RESULT + n, first + n)));
    }

    fn set_exec(&mut self, source: &str) {
        let exec = if self.wave == WaveSize::Wave32 { "b32 exec_lo" } else { "b64 exec" };
        self.line(format_args!("s_mov_{exec}, {source}"));
    }

    fn mask(&self, first: u32) -> String {
        inputs::mask(self.wave, first)
    }

    /// Adds the instruction, some of the time with only some lanes active, and checks all that it writes.
    fn test(&mut self, words: &[u32], tolerance: f64) -> Instruction {
        let instruction = decode(words, CodeOffset(0), self.wave, self.target).unwrap();
        (self.case, self.tolerance) = (format!("{instruction} ({})", self.wave), tolerance);
        let is_masked = instruction.is_per_lane() && self.random.u8(..3) == 0;
        if is_masked {
            self.set_exec(&self.mask(inputs::MASK));
        }
        words[..instruction.length as usize / 4].iter().for_each(|word| self.line(format_args!(".long {word:#x}")));
        let writes_exec = instruction.opcode.has(Traits::WRITES_EXEC);
        if writes_exec || instruction.branch_target().is_some() {
            self.line(format_args!("v_not_b32 v{RESULT}, v{RESULT}"));
        }
        if is_masked || writes_exec {
            self.set_exec("-1");
        }
        if writes_exec || instruction.branch_target().is_some() {
            self.keep(RESULT, ValueType::Int32);
        }
        self.keep_destinations(&instruction);
        instruction
    }

    fn keep_destinations(&mut self, instruction: &Instruction) {
        for destination in instruction.destinations.iter().filter(|destination| !destination.implicit) {
            match (destination.location, destination.value_type) {
                (Location::Vector(first), ValueType::Float64) => self.keep(first.0.into(), ValueType::Float64),
                (Location::Vector(_), value_type) => {
                    destination.vgprs().for_each(|v| self.keep(v.0.into(), value_type))
                }
                (_, ValueType::Mask) => {
                    self.keep_result_of(&format!("v_cndmask_b32_e64 v3, 0, 1, {}", self.mask(MASK_RESULT)))
                }
                _ => destination.sgprs().for_each(|register| self.keep_result_of(&format!("v_mov_b32 v3, {register}"))),
            }
        }
        if instruction.opcode.has(Traits::WRITES_SCC) {
            self.keep_result_of("s_cselect_b32 s33, 1, 0; v_mov_b32 v3, s33");
        }
    }

    fn keep_result_of(&mut self, text: &str) {
        self.line(text);
        self.keep(3, ValueType::Int32);
    }

    /// Stores a register, or a pair that holds a double, to be compared.
    fn keep(&mut self, register: u32, value_type: ValueType) {
        assert!(self.results < MAX_RESULTS);
        let offset = self.results * self.threads() * 8;
        self.results += 1;
        self.line(format_args!("v_add_nc_u32 v39, {offset}, v2"));
        self.line(match value_type {
            ValueType::Float64 => format!("buffer_store_dwordx2 v[{register}:{}], v39, s[4:7], 0 offen", register + 1),
            _ => format!("buffer_store_dword v{register}, v39, s[4:7], 0 offen"),
        });
        self.check(self.output + offset.into(), self.threads() as usize * 2, value_type);
    }

    fn check(&mut self, address: Address, words: usize, value_type: ValueType) {
        self.checks.push(Check { case: self.case.clone(), address, words, value_type, tolerance: self.tolerance });
    }

    /// Runs the program both ways, and describes each difference.
    fn differences(mut self) -> Vec<String> {
        let threads = self.threads();
        let inputs = inputs::generate(&mut self.random, threads);
        let input = descriptors::raw(self.scene.upload(&inputs), 4 * inputs.len() as u32);
        let user_data = [input, descriptors::raw(self.output, MAX_RESULTS * self.threads() * 8)].concat();
        self.scene.compute_program(&self.text, self.wave, [GROUP_THREADS, 1, 1], &user_data);
        self.scene.set_bits(Register::COMPUTE_PGM_RSRC2, 1, 1);
        self.scene.set(Register::COMPUTE_TMPRING_SIZE, 2 << 12 | 32);
        self.scene.dispatch([self.groups, 1, 1]);
        let mut replayed = Replayed::of(self.scene.finish());
        if let refusals @ [_, ..] = &replayed.refusals()[..] {
            return refusals
                .iter()
                .map(|refusal| format!("in the batch that ends with {}: {refusal}", self.case))
                .collect();
        }
        let drawn: Vec<Vec<u32>> =
            self.checks.iter().map(|check| replayed.memory(check.address, check.words)).collect();
        let interpreted = replayed.0.interpret(EventId(0), |work, memory| interpret(work, memory, &self.checks));
        let both = self.checks.iter().zip(drawn).zip(interpreted.unwrap().unwrap());
        both.filter_map(|((check, drawn), interpreted)| check.difference(&drawn, &interpreted, &inputs)).collect()
    }
}

/// Runs every group, each on what the ones before it wrote, and reads the words of each check.
fn interpret(work: &Launch, source: &mut Replayer, checks: &[Check]) -> Result<Vec<Vec<u32>>, Refusal> {
    let Launch::Dispatch(dispatch) = work else { unreachable!() };
    let (mut memory, mut written) = (PagedMemory::new(source), Pages::default());
    for number in 0..dispatch.group_count() {
        let mut group = dispatch.group(dispatch.group_id(number));
        group.written = written;
        group.run(&mut memory, |_, _| {})?;
        written = group.written;
    }
    let read = |check: &Check| {
        let mut words = vec![0; check.words];
        memory.read(&written, check.address, bytemuck::cast_slice_mut(&mut words)).map(|()| words)
    };
    checks.iter().map(read).collect()
}

impl Check {
    fn difference(&self, drawn: &[u32], interpreted: &[u32], inputs: &[u32]) -> Option<String> {
        let mut pairs = drawn.as_chunks().0.iter().zip(interpreted.as_chunks().0).enumerate();
        let (thread, (drawn, interpreted)) = pairs.find(|&(_, (&a, &b))| !self.agree(a, b))?;
        let inputs = inputs.chunks(inputs::WORDS).nth(thread).unwrap_or_default();
        Some(format!(
            "{}: pair {thread} is {drawn:x?} on the device, not {interpreted:x?}; from v4 on {inputs:x?}",
            self.case
        ))
    }

    /// Vulkan leaves open the bits of a NaN and the sign of a zero, and lets a 32-bit denormal become zero.
    fn agree(&self, a: [u32; 2], b: [u32; 2]) -> bool {
        let close = |a: f64, b: f64, tolerance: f64| {
            a == b
                || a.is_nan() && b.is_nan()
                || a.is_finite() && b.is_finite() && (a - b).abs() <= tolerance * a.abs().max(b.abs()).max(1.0)
        };
        let single = |bits| Some(f32::from_bits(bits)).filter(|number| !number.is_subnormal()).map_or(0.0, f64::from);
        let halves = |words: [u32; 2]| bytemuck::cast::<_, [u16; 4]>(words).map(|bits| f16::from_bits(bits).to_f64());
        match self.value_type {
            ValueType::Float32 => (0..2).all(|n| close(single(a[n]), single(b[n]), self.tolerance)),
            ValueType::Float64 => close(bytemuck::cast(a), bytemuck::cast(b), self.tolerance * f64::from(f32::EPSILON)),
            ValueType::Float16 | ValueType::PackedFloat16 => {
                let tolerance = if self.tolerance > 0.0 { self.tolerance.max(f16::EPSILON.into()) } else { 0.0 };
                halves(a).into_iter().zip(halves(b)).all(|(a, b)| close(a, b, tolerance))
            }
            _ => a == b,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Family {
    Scalar,
    Vector,
    /// What makes lanes talk, and so needs the translator's wave form.
    Lanes,
    Memory,
    Lds,
    Image,
    Graphics,
}

fn family(opcode: Opcode) -> Family {
    use Encoding::*;
    let talks =
        ["lane", "mbcnt", "swizzle", "permute", "exec_b", "wqm"].iter().any(|part| opcode.mnemonic().contains(part));
    match opcode.encoding() {
        _ if talks => Family::Lanes,
        Sop1 | Sop2 | Sopc | Sopk | Sopp | Smem => Family::Scalar,
        Vop1 | Vop2 | Vopc | Vop3 | Vop3p => Family::Vector,
        Mubuf | Mtbuf | Flat | Global | Scratch => Family::Memory,
        Ds => Family::Lds,
        Mimg => Family::Image,
        Vintrp | Exp | Unknown => Family::Graphics,
    }
}

fn opcodes(wanted: Family) -> Vec<Opcode> {
    // A jump needs a target, so the translator's tests have those.
    let jumps = [Opcode::SSetpcB64, Opcode::SSwappcB64, Opcode::SCallB64];
    // These need a hierarchy or GDS, so scenes run them on both back ends.
    let in_scenes = [Opcode::ImageBvhIntersectRay, Opcode::ImageBvh64IntersectRay, Opcode::DsOrderedCount];
    let all = Opcode::ALL.iter().copied().filter(|opcode| !jumps.contains(opcode) && !in_scenes.contains(opcode));
    all.filter(|&opcode| opcode.is_on(Target::Gfx1030) && lowers(opcode) && family(opcode) == wanted).collect()
}

fn target_of(opcode: Opcode) -> Target {
    if opcode.is_on(Target::Gfx1030) { Target::Gfx1030 } else { Target::Gfx1013 }
}

/// Tests `opcodes` in batches of `size`, which take turns at the two wave sizes.
fn assert_agree(opcodes: &[Opcode], size: usize, groups: u32, add: fn(&mut Batch, Opcode)) {
    let run = |(seed, opcodes): (u64, &[Opcode])| {
        let wave = if seed % 2 == 0 { WaveSize::Wave32 } else { WaveSize::Wave64 };
        let mut batch = Batch::new(seed, wave, target_of(opcodes[0]), groups);
        opcodes.iter().for_each(|&opcode| add(&mut batch, opcode));
        assert!(!batch.checks.is_empty());
        batch.differences()
    };
    let differences: Vec<String> = (0..).zip(opcodes.chunks(size)).flat_map(run).collect();
    assert!(differences.is_empty(), "{} differences:\n{}", differences.len(), differences.join("\n"));
}

#[test]
fn scalar_instructions_agree() {
    assert_agree(&opcodes(Family::Scalar), 100, 8, alu::add_scalar);
}

#[test]
fn vector_instructions_agree() {
    assert_agree(&opcodes(Family::Vector), 60, 3, alu::add_vector);
}

#[test]
fn float_instructions_agree_in_other_modes() {
    use Opcode::*;
    let opcodes = [VAddF32, VMulF32, VFmaF32, VAddF16, VPkFmaF16, VCvtF16F32, VCvtF32I32, VMinF32, VMaxF64];
    assert_agree(&opcodes.repeat(2), opcodes.len(), 2, |batch, opcode| {
        // Any rounding, DX10_CLAMP, IEEE and FP16_OVFL, and any denormals but in singles.
        let mode = batch.random.u32(..) & 0x80_03cf;
        batch.line(format!("s_setreg_imm32_b32 hwreg(HW_REG_MODE), {mode:#x}"));
        alu::add_vector(batch, opcode);
    });
}

#[test]
fn sdwa_forms_agree() {
    assert_agree(
        &Vec::from_iter(opcodes(Family::Vector).into_iter().filter(|&opcode| alu::has_sdwa(opcode))),
        70,
        1,
        alu::add_sdwa,
    );
}

#[test]
fn instructions_that_cross_lanes_agree() {
    let with_dpp = [Opcode::VMovB32, Opcode::VAddNcU32, Opcode::VMaxF32].repeat(6);
    let all = [opcodes(Family::Lanes), [Opcode::DsSwizzleB32, Opcode::VPermlanex16B32].repeat(4), with_dpp].concat();
    assert_agree(&all.repeat(2), all.len(), 2, alu::add_crossing);
}

#[test]
fn buffer_global_and_scratch_accesses_agree() {
    assert_agree(&opcodes(Family::Memory), 30, 1, memory::add_vector_memory);
}

#[test]
fn lds_accesses_agree() {
    assert_agree(&opcodes(Family::Lds), 30, 1, memory::add_lds);
}

#[test]
fn image_instructions_agree() {
    assert_agree(&opcodes(Family::Image), 14, 1, images::add);
}

#[test]
fn the_opcodes_of_gfx1013_alone_agree_or_are_refused_by_both() {
    let own = Opcode::ALL.iter().copied().filter(|opcode| !opcode.is_on(Target::Gfx1030));
    let (lowered, refused): (Vec<_>, Vec<_>) = own.partition(|&opcode| lowers(opcode));
    assert_eq!((lowered.len(), refused.len()), (16, 90));
    assert_agree(&lowered.repeat(4), 2 * lowered.len(), 3, |batch, opcode| match family(opcode) {
        Family::Vector => alu::add_vector(batch, opcode),
        _ if opcode.mnemonic().contains("store") => memory::add_scalar_store(batch, opcode),
        _ => alu::add_scalar(batch, opcode),
    });
    let idle = super::dispatch("s_nop 0", WaveSize::Wave32, 1, &[]);
    for opcode in refused {
        let code = u32::from(opcode.code());
        let words = match opcode.encoding() {
            Encoding::Smem => memory::scalar_load(opcode),
            Encoding::Ds => [0xd800_0000 | code << 18, 0],
            _ => [0xb000_0000 | code << 23, 0xbf80_0000],
        };
        let setup = ProgramSetup::new(Stage::Compute, WaveSize::Wave32, 0, Target::Gfx1013);
        let program = Arc::new(Program::analyse(&[words[0], words[1], 0xbf81_0000], setup, SlotOptions::default()));
        assert_eq!(program.instructions[0].opcode, opcode);
        let translated = Lifted::bare(program.clone()).err().unwrap().remove(0);
        let launch = DispatchLaunch { program, ..idle.clone() };
        let interpreted = super::Run::of(&launch, &[]).outcome.unwrap_err();
        assert_eq!((translated.kind, translated.message), (RefusalKind::UnsupportedInstruction, interpreted.message));
    }
}
