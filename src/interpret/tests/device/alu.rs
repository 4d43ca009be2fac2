//! Encodes scalar and vector ALU instructions with random modifiers.

use super::{Batch, MASK_RESULT, RESULT, SCALAR_RESULT, inputs, memory};
use crate::isa::{Encoding, Instruction, Opcode, Traits, ValueType, WaveSize, decode};
use crate::refusal::CodeOffset;

const VGPR: u32 = 256;
const SDWA: u32 = 249;
const DPP16: u32 = 250;
const DPP8: u32 = 233;

/// Vulkan's precision for the functions that it only bounds; all else has to be exact.
fn tolerance(opcode: Opcode) -> f64 {
    let is = |parts: &[&str]| parts.iter().any(|part| opcode.mnemonic().starts_with(part));
    match () {
        () if is(&["v_sin", "v_cos"]) => 2f64.powi(-11),
        () if is(&["v_exp"]) => 259.0 * f64::from(f32::EPSILON),
        () if is(&["v_log", "v_rcp", "v_rsq", "v_sqrt"]) => 4.0 * f64::from(f32::EPSILON),
        () => 0.0,
    }
}

pub fn add_scalar(batch: &mut Batch, opcode: Opcode) {
    let name = opcode.mnemonic();
    if name.starts_with("s_endpgm") {
        return;
    }
    let code = u32::from(opcode.code());
    let [a, b] = [0; 2].map(|_| inputs::SCALARS + 2 * batch.random.u32(..3));
    let immediate = match opcode {
        // The denormal field of MODE.
        Opcode::SSetregB32 | Opcode::SSetregImm32B32 => 1 | 4 << 6 | 1 << 11,
        _ if opcode.encoding() == Encoding::Sopp => opcode.has(Traits::BRANCH).into(),
        _ => inputs::integer(&mut batch.random) & 0xffff,
    };
    let words = match opcode.encoding() {
        Encoding::Sop1 => [0xbe80_0000 | SCALAR_RESULT << 16 | code << 8 | a, 0],
        Encoding::Sop2 => [0x8000_0000 | code << 23 | SCALAR_RESULT << 16 | b << 8 | a, 0],
        Encoding::Sopc => [0xbf00_0000 | code << 16 | b << 8 | a, 0],
        Encoding::Sopk => [0xb000_0000 | code << 23 | SCALAR_RESULT << 16 | immediate, 0],
        Encoding::Sopp => [0xbf80_0000 | code << 16 | immediate, 0],
        _ => memory::scalar_load(opcode),
    };
    batch.line("s_mov_b64 s[64:65], s[22:23]; s_mov_b32 m0, 0; s_and_b32 vcc_lo, s21, 2; s_mov_b32 vcc_hi, 0; s_cmp_lt_i32 s22, s23");
    batch.set_result(inputs::INTEGERS);
    batch.test(&words, 0.0);
}

/// The VOP3 or VOP3P form, with these operand codes and no modifier.
fn long_form(opcode: Opcode, destination: u32, [a, b, c]: [u32; 3]) -> [u32; 2] {
    let first = match opcode.encoding() {
        Encoding::Vop3p => 0xcc00,
        Encoding::Vop2 => 0xd500,
        Encoding::Vop1 => 0xd580,
        _ => 0xd400,
    };
    [(first + u32::from(opcode.code())) << 16 | destination, c << 18 | b << 9 | a]
}

/// The one-word form. Its second word is any literal.
fn short_form(opcode: Opcode, destination: u32, a: u32, b: u32) -> u32 {
    let code = u32::from(opcode.code());
    a | match opcode.encoding() {
        Encoding::Vop1 => 0x7e00_0000 | destination << 17 | code << 9,
        Encoding::Vop2 => code << 25 | destination << 17 | (b & 255) << 9,
        _ => 0x7c00_0000 | code << 17 | (b & 255) << 9,
    }
}

fn is_short_only(opcode: Opcode) -> bool {
    opcode.has(Traits::NO_SUFFIX)
}

/// An instruction with any operands, which tells their types.
fn pattern(opcode: Opcode, wave: WaveSize) -> Instruction {
    let words =
        if is_short_only(opcode) { [short_form(opcode, 0, VGPR, VGPR), 0] } else { long_form(opcode, 0, [0; 3]) };
    decode(&words, CodeOffset(0), wave, super::target_of(opcode)).unwrap()
}

fn is_float(value_type: ValueType) -> bool {
    matches!(value_type, ValueType::Float16 | ValueType::PackedFloat16 | ValueType::Float32 | ValueType::Float64)
}

fn is_short(value_type: ValueType) -> bool {
    matches!(value_type, ValueType::Float16 | ValueType::Int16)
}

/// Sets the destination to inputs of its type, and gives the operand code of each source.
fn prepare(batch: &mut Batch, pattern: &Instruction) -> [u32; 3] {
    let result_type = pattern.destinations.first().map_or(ValueType::Int32, |result| result.value_type);
    batch.set_result(inputs::register(result_type, 0) + if result_type == ValueType::Float64 { 4 } else { 3 });
    let vcc = if batch.wave == WaveSize::Wave32 { "b32 vcc_lo" } else { "b64 vcc" };
    // Any other index would take a relative write away from the register that is checked.
    let m0 = if matches!(pattern.opcode, Opcode::VMovrelsB32 | Opcode::VMovrelsd2B32) {
        "s_and_b32 m0, s16, 3"
    } else {
        "s_mov_b32 m0, 0"
    };
    batch.line(format!("{m0}; s_mov_{vcc}, {}", batch.mask(inputs::MASK)));
    std::array::from_fn(|n| match pattern.sources.get(n).filter(|source| !source.implicit) {
        Some(source) if source.value_type == ValueType::Mask => inputs::MASK,
        Some(source) => VGPR + inputs::register(source.value_type, n as u32),
        None => 0,
    })
}

pub fn add_vector(batch: &mut Batch, opcode: Opcode) {
    let pattern = pattern(opcode, batch.wave);
    let mut sources = prepare(batch, &pattern);
    if opcode.mnemonic().starts_with("v_swap") {
        sources[0] = VGPR + RESULT + 1;
    }
    let words = match pattern.encoding {
        // The literal is 3 as a float, and 1.5 as a half.
        _ if is_short_only(opcode) => {
            let b = if pattern.sources.get(1).is_some_and(|source| source.constant().is_some()) {
                sources[2]
            } else {
                sources[1]
            };
            [
                short_form(opcode, RESULT, sources[0], b),
                if opcode.mnemonic().ends_with("f16") { 0x3e00 } else { 0x4040_0000 },
            ]
        }
        Encoding::Vop3p => packed(batch, &pattern, sources),
        _ => with_modifiers(batch, &pattern, sources),
    };
    batch.test(&words, tolerance(opcode));
}

fn with_modifiers(batch: &mut Batch, pattern: &Instruction, sources: [u32; 3]) -> [u32; 2] {
    let result_type = pattern.destinations[0].value_type;
    let destination = if result_type == ValueType::Mask { MASK_RESULT } else { RESULT };
    let [mut first, mut second] = long_form(pattern.opcode, destination, sources);
    let has_carry = pattern.destinations.len() == 2;
    let has_op_sel = pattern.opcode.encoding() == Encoding::Vop3 && !has_carry;
    let mut sometimes = |possible: bool| u32::from(possible && batch.random.u8(..4) == 0);
    for (n, source) in pattern.sources.iter().enumerate().take(3) {
        first |= sometimes(is_float(source.value_type) && !has_carry) << (8 + n);
        first |= sometimes(is_short(source.value_type) && has_op_sel) << (11 + n);
        second |= sometimes(is_float(source.value_type)) << (29 + n);
    }
    first |= sometimes(is_short(result_type) && has_op_sel) << 14 | sometimes(true) << 15;
    second |= sometimes(is_float(result_type)) << 27 | sometimes(is_float(result_type)) << 28;
    [first | if has_carry { MASK_RESULT << 8 } else { 0 }, second]
}

fn packed(batch: &mut Batch, pattern: &Instruction, mut sources: [u32; 3]) -> [u32; 2] {
    let [mut select, mut select_high, negate, negate_high] = [0; 4].map(|_| batch.random.u32(..8));
    // A driver would take a half that both products use out of the sum, which changes what infinities give.
    if pattern.opcode == Opcode::VDot2F32F16 {
        (select, select_high) = (0, 7);
    }
    let takes = |n: usize, wanted: fn(ValueType) -> bool| {
        u32::from(pattern.sources.get(n).is_some_and(|source| wanted(source.value_type))) << n
    };
    let floats: u32 = (0..3).map(|n| takes(n, is_float)).sum();
    let mut halved: u32 =
        (0..3).map(|n| takes(n, |it| matches!(it, ValueType::PackedFloat16 | ValueType::PackedInt16))).sum();
    if pattern.opcode.has(Traits::MIXED) {
        halved = select_high;
        (0..3).filter(|n| halved >> n & 1 != 0).for_each(|n| sources[n] = VGPR + inputs::HALVES + n as u32);
    }
    let [first, second] = long_form(pattern.opcode, RESULT, sources);
    let clamp = u32::from(batch.random.bool());
    [
        first | clamp << 15 | select_high >> 2 << 14 | (select & halved) << 11 | (negate_high & floats) << 8,
        second | (negate & floats) << 29 | (select_high & 3) << 27,
    ]
}

pub fn has_sdwa(opcode: Opcode) -> bool {
    let name = opcode.mnemonic();
    let is_short_form = matches!(opcode.encoding(), Encoding::Vop1 | Encoding::Vop2 | Encoding::Vopc);
    is_short_form
        && !is_short_only(opcode)
        && !["64", "movrel", "fmac", "_co_", "pkrtz"].iter().any(|part| name.contains(part))
}

pub fn add_sdwa(batch: &mut Batch, opcode: Opcode) {
    const WHOLE: u32 = 6;
    let pattern = pattern(opcode, batch.wave);
    let sources = prepare(batch, &pattern);
    // A part of a float would be a denormal.
    let mut select = |value_type| match value_type {
        ValueType::Float32 => WHOLE,
        ValueType::Float16 => batch.random.u32(4..=5),
        _ => batch.random.u32(..=WHOLE) | batch.random.u32(..2) << 3,
    };
    let mut second = sources[0] & 255;
    for (source, first) in pattern.sources.iter().zip([16, 24]) {
        second |= select(source.value_type) << first;
    }
    second |= match pattern.destinations[0].value_type {
        ValueType::Mask => 1 << 15 | MASK_RESULT << 8,
        ValueType::Float16 => select(ValueType::Float16) << 8 | batch.random.u32(..2) << 12,
        other => (select(other) & 7) << 8 | batch.random.u32(..3) << 11,
    };
    batch.test(&[short_form(opcode, RESULT, SDWA, sources[1]), second], tolerance(opcode));
}

pub fn add_crossing(batch: &mut Batch, opcode: Opcode) {
    use Opcode::*;
    batch.set_result(inputs::INTEGERS + 4);
    let (code, integer) = (u32::from(opcode.code()), VGPR + inputs::INTEGERS);
    let words = match opcode {
        VReadfirstlaneB32 => [short_form(opcode, SCALAR_RESULT, integer, 0), 0],
        VReadlaneB32 => long_form(opcode, SCALAR_RESULT, [integer, inputs::SCALARS, 0]),
        VWritelaneB32 => long_form(opcode, RESULT, [inputs::SCALARS, inputs::SCALARS + 1, 0]),
        VMbcntLoU32B32 | VMbcntHiU32B32 => long_form(opcode, RESULT, [inputs::SCALARS, integer, 0]),
        VPermlane16B32 | VPermlanex16B32 => {
            let [first, second] = long_form(opcode, RESULT, [integer, inputs::SCALARS, inputs::SCALARS + 1]);
            [first | batch.random.u32(..4) << 11, second]
        }
        _ if opcode.encoding() == Encoding::Ds => [
            0xd800_0000 | code << 18 | batch.random.u32(..1 << 16),
            RESULT << 24 | (inputs::INTEGERS + 1) << 8 | inputs::INTEGERS,
        ],
        _ if opcode.encoding() != Encoding::Sop1 => with_dpp(batch, opcode),
        // Each wave size has its own batch, and a mask instruction belongs in one of them.
        _ if opcode.mnemonic().ends_with("b32") != (batch.wave == WaveSize::Wave32) => return,
        _ => [0xbe80_0000 | SCALAR_RESULT << 16 | code << 8 | inputs::MASK, 0],
    };
    batch.test(&words, 0.0);
}

fn with_dpp(batch: &mut Batch, opcode: Opcode) -> [u32; 2] {
    let [a, b, _] = prepare(batch, &pattern(opcode, batch.wave));
    let random = &mut batch.random;
    if random.u8(..6) == 0 {
        return [short_form(opcode, RESULT, DPP8 + random.u32(..2), b), random.u32(..) << 8 | a & 255];
    }
    let amount = random.u32(1..16);
    let controls = [
        random.u32(..256),
        0x100 + amount,
        0x110 + amount,
        0x120 + amount,
        0x140,
        0x141,
        0x150 + amount,
        0x160 + amount,
    ];
    let masks = if random.bool() { 255 } else { random.u32(..256) };
    [
        short_form(opcode, RESULT, DPP16, b),
        masks << 24 | random.u32(..4) << 18 | controls[random.usize(..8)] << 8 | a & 255,
    ]
}
