//! Encodes memory instructions. Each thread has a cell of its own, so no result depends on the order of threads.

use super::{Batch, RESULT, SCALAR_RESULT, inputs};
use crate::isa::{Encoding, Opcode, Traits, ValueType};
use crate::pm4::{Format, Numeric, Packing};
use crate::scene::{descriptors, pointer};

const CELL_WORDS: u32 = 4;
const NULL: u32 = 125;
/// An SGPR and a VGPR from which a case builds its address.
pub const DESCRIPTOR: u32 = 40;
pub const ADDRESS: u32 = 48;

pub const FORMATS: [Format; 7] = [
    Format::RGBA8,
    Format::new(Packing::P8_8_8_8, Numeric::Sint),
    Format::new(Packing::P16_16, Numeric::Snorm),
    Format::new(Packing::P16_16_16_16, Numeric::Uint),
    Format::new(Packing::P2_10_10_10, Numeric::Unorm),
    Format::new(Packing::P8, Numeric::Uint),
    Format::new(Packing::P32_32_32_32, Numeric::Uint),
];

/// Reads the inputs, at the offset in s9.
pub fn scalar_load(opcode: Opcode) -> [u32; 2] {
    [0xf400_0000 | u32::from(opcode.code()) << 18 | SCALAR_RESULT << 6, 9 << 25 | 8]
}

/// Each group stores its scalar inputs at the offset in s9. Through a descriptor, the last group is out of range.
pub fn add_scalar_store(batch: &mut Batch, opcode: Opcode) {
    let words = random_words(batch, ValueType::Int32, 32 * batch.groups);
    let cells = batch.scene.upload(&words);
    batch.set_scalars(DESCRIPTOR, &descriptors::raw(cells, 128 * (batch.groups - 1)));
    let first = 0xf400_0000 | u32::from(opcode.code()) << 18 | inputs::SCALARS << 6 | (DESCRIPTOR / 2);
    batch.test(&[first, 9 << 25 | 8], 0.0);
    batch.check(cells, words.len(), ValueType::Int32);
}

/// What the instruction takes memory to hold.
pub fn content(opcode: Opcode) -> ValueType {
    let name = opcode.mnemonic();
    match (name.contains("atomic_f"), name.ends_with("_x2")) {
        (true, true) => ValueType::Float64,
        (true, false) => ValueType::Float32,
        _ if name.ends_with("f64") => ValueType::Float64,
        _ if name.ends_with("f32") => ValueType::Float32,
        _ => ValueType::Int32,
    }
}

pub fn random_words(batch: &mut Batch, content: ValueType, count: u32) -> Vec<u32> {
    let pair = |_| match content {
        ValueType::Float64 => inputs::double(&mut batch.random),
        ValueType::Float32 => [0; 2].map(|_| inputs::float(&mut batch.random).to_bits()),
        _ => [0; 2].map(|_| inputs::integer(&mut batch.random)),
    };
    (0..count.div_ceil(2)).flat_map(pair).collect()
}

/// The type of the registers that a formatted access reads or writes.
pub fn channel_type(format: Format, d16: bool) -> ValueType {
    match (format.numeric.is_integer(), d16) {
        (true, _) => ValueType::Int32,
        (false, true) => ValueType::PackedFloat16,
        (false, false) => ValueType::Float32,
    }
}

pub fn add_vector_memory(batch: &mut Batch, opcode: Opcode) {
    let (name, code) = (opcode.mnemonic(), u32::from(opcode.code()));
    let count = batch.threads() * CELL_WORDS;
    let initial = random_words(batch, content(opcode), count);
    let cells = batch.scene.upload(&initial);
    let format = FORMATS[batch.random.usize(..FORMATS.len())];
    let data_type = if name.contains("format") { channel_type(format, name.contains("d16")) } else { content(opcode) };
    batch.set_result(inputs::register(data_type, 0));
    let offset = if name.contains("byte") { batch.random.u32(..4) } else { 2 * u32::from(name.contains("short")) };
    let glc = u32::from(opcode.has(Traits::ATOMIC));
    let words = match opcode.encoding() {
        Encoding::Mubuf | Encoding::Mtbuf => {
            // The last threads are out of range.
            batch.set_scalars(DESCRIPTOR, &descriptors::typed(cells, format, 4 * CELL_WORDS, batch.threads() - 3));
            let (first, second) = (1 << 13 | glc << 14 | offset, 128 << 24 | (DESCRIPTOR / 4) << 16 | RESULT << 8 | 1);
            match opcode.encoding() {
                Encoding::Mubuf => [0xe000_0000 | code << 18 | first, second],
                _ => [0xe800_0000 | format.code().unwrap() << 19 | (code & 7) << 16 | first, code >> 3 << 21 | second],
            }
        }
        encoding => {
            let (segment, base) = flat_address(batch, encoding, pointer(cells));
            [
                0xdc00_0000 | code << 18 | glc << 16 | segment << 14 | offset,
                RESULT << 24 | base << 16 | RESULT << 8 | ADDRESS,
            ]
        }
    };
    let first_check = batch.checks.len();
    // A device may divide by multiplying with a reciprocal.
    batch.test(&words, if name.contains("format") { f32::EPSILON.into() } else { 0.0 });
    batch.checks[first_check..].iter_mut().for_each(|check| check.value_type = data_type_of_word(data_type));
    if opcode.encoding() == Encoding::Scratch {
        batch.line(format_args!("scratch_load_dwordx4 v[{RESULT}:{RESULT}+3], v{ADDRESS}, off"));
        (0..4).for_each(|n| batch.keep(RESULT + n, ValueType::Int32));
    } else {
        batch.check(cells, count as usize, content(opcode));
    }
}

/// A double that comes back from memory is kept a word at a time.
fn data_type_of_word(data_type: ValueType) -> ValueType {
    if data_type == ValueType::Float64 { ValueType::Int32 } else { data_type }
}

/// Points at the thread's cell, and gives the segment and the scalar address.
fn flat_address(batch: &mut Batch, encoding: Encoding, [low, high]: [u32; 2]) -> (u32, u32) {
    match encoding {
        Encoding::Scratch => {
            batch.line(format_args!("v_and_b32 v{ADDRESS}, 16, v8; scratch_store_dwordx4 v{ADDRESS}, v[10:13], off"));
            (1, NULL)
        }
        Encoding::Global => {
            batch.set_scalars(DESCRIPTOR, &[low, high]);
            batch.line(format_args!("v_lshlrev_b32 v{ADDRESS}, 4, v1"));
            (2, DESCRIPTOR)
        }
        _ => {
            batch.line(format_args!("v_lshl_add_u32 v{ADDRESS}, v1, 4, {low:#x}; v_mov_b32 v[{ADDRESS}+1], {high:#x}"));
            (0, NULL)
        }
    }
}

pub fn add_lds(batch: &mut Batch, opcode: Opcode) {
    let (name, content) = (opcode.mnemonic(), content(opcode));
    let words = if name.ends_with("64") { 2 } else { 1 };
    // A second address is the next word or two, or 1 KiB on.
    let (offsets, planes): (u32, &[u32]) = match opcode.has(Traits::TWO_ADDRESSES) {
        true if name.contains("st64") => ((4 / words) << 8, &[0, 1024]),
        true => (1 << 8, &[0]),
        false if name.contains("8") && !name.contains("128") => (batch.random.u32(..4), &[0]),
        false => (0, &[0]),
    };
    // The forms that add the lane's number reach a word a lane, so each wave gets a part of LDS to itself.
    let (shift, kept) = if name.contains("addtid") { (2, 1) } else { (4, 4) };
    batch.line(format_args!("v_lshlrev_b32 v{ADDRESS}, {shift}, v0"));
    if name.contains("addtid") {
        batch.line(format_args!("v_readfirstlane_b32 m0, v{ADDRESS}"));
    }
    let (initial, bits) = (inputs::register(content, 0), 32 * kept);
    batch.line("s_barrier");
    for plane in planes {
        batch.line(format_args!("ds_write_b{bits} v{ADDRESS}, v[{initial}:{initial}+{kept}-1] offset:{plane}"));
    }
    batch.set_result(inputs::INTEGERS + 8);
    let [first, second] = [1, 2].map(|n| inputs::register(content, n));
    batch.test(
        &[0xd800_0000 | u32::from(opcode.code()) << 18 | offsets, RESULT << 24 | second << 16 | first << 8 | ADDRESS],
        0.0,
    );
    for plane in planes {
        batch.line(format_args!("ds_read_b{bits} v[{RESULT}:{RESULT}+{kept}-1], v{ADDRESS} offset:{plane}"));
        let step = if content == ValueType::Float64 { 2 } else { 1 };
        (0..kept).step_by(step).for_each(|n| batch.keep(RESULT + n, content));
    }
}
