//! Scalar, buffer, typed-buffer, global, flat and scratch memory. A mnemonic spells out what it moves.

use std::sync::LazyLock;

use super::emit::Sign;
use super::operands::OperandWords;
use super::{LowerFn, LowerResult, Lowering, Unsupported, fallible, nothing};
use crate::isa::micro::{AccessWidth, AtomicOp, BufferAddress, Half, MemoryOperand, Op, Unary, Value};
use crate::isa::{BufferFields, Encoding, Fields, Flat, Opcode};
use crate::pm4::{Format, Numeric};

/// The decoder gives each encoding its own fields, so no rule meets this.
pub(super) const WRONG_FIELDS: Unsupported = Unsupported("its fields do not belong to its encoding");

/// What an unformatted load or store moves, and where that is in the register.
#[derive(Clone, Copy)]
pub(super) struct Transfer {
    pub unit: AccessWidth,
    pub sign: Sign,
    /// A D16 access touches one half of the register.
    pub half: Option<Half>,
}

impl Transfer {
    /// From the end of a mnemonic, such as `sbyte_d16_hi` or `b96`.
    pub fn parse(name: &str) -> Option<Self> {
        let (unit, sign) = match name.split('_').next()? {
            "byte" | "ubyte" | "b8" | "u8" => (AccessWidth::Byte, Sign::Unsigned),
            "sbyte" | "i8" => (AccessWidth::Byte, Sign::Signed),
            "short" | "ushort" | "b16" | "u16" => (AccessWidth::Short, Sign::Unsigned),
            "sshort" | "i16" => (AccessWidth::Short, Sign::Signed),
            "dword" | "b32" => (AccessWidth::Words(1), Sign::Unsigned),
            "b64" => (AccessWidth::Words(2), Sign::Unsigned),
            "b96" => (AccessWidth::Words(3), Sign::Unsigned),
            "b128" => (AccessWidth::Words(4), Sign::Unsigned),
            other => (AccessWidth::Words(other.strip_prefix("dwordx")?.parse().ok()?), Sign::Unsigned),
        };
        Some(Self { unit, sign, half: d16_half(name) })
    }
}

/// D16 cuts integers short and extends them, where it converts other numbers.
#[derive(Clone, Copy)]
pub(super) struct D16Format {
    is_integer: Value,
    is_signed: Value,
}

fn d16_half(name: &str) -> Option<Half> {
    name.contains("d16").then(|| if name.contains("d16_hi") { Half::High } else { Half::Low })
}

/// From the end of a buffer, global or image mnemonic.
pub(super) fn atomic_op(name: &str) -> Option<AtomicOp> {
    Some(match name.trim_end_matches("_x2") {
        "swap" => AtomicOp::Swap,
        "cmpswap" => AtomicOp::CompareSwap,
        "add" => AtomicOp::Add,
        "sub" => AtomicOp::Sub,
        "csub" => AtomicOp::ClampedSub,
        "smin" => AtomicOp::MinSigned,
        "umin" => AtomicOp::MinUnsigned,
        "smax" => AtomicOp::MaxSigned,
        "umax" => AtomicOp::MaxUnsigned,
        "and" => AtomicOp::And,
        "or" => AtomicOp::Or,
        "xor" => AtomicOp::Xor,
        "inc" => AtomicOp::Increment,
        "dec" => AtomicOp::Decrement,
        "fcmpswap" => AtomicOp::FloatCompareSwap,
        "fmin" => AtomicOp::FloatMin,
        "fmax" => AtomicOp::FloatMax,
        _ => return None,
    })
}

pub(super) fn compares(op: AtomicOp) -> bool {
    matches!(op, AtomicOp::CompareSwap | AtomicOp::FloatCompareSwap)
}

pub(super) fn scalar_rule(opcode: Opcode) -> Option<LowerFn> {
    use Opcode::*;
    match opcode {
        SGl1Inv | SDcacheInv | SDcacheWb | SAtcProbe | SAtcProbeBuffer | SDcacheDiscard | SDcacheDiscardX2 => {
            Some(nothing())
        }
        _ => unformatted(opcode.mnemonic().trim_start_matches("s_").trim_start_matches("buffer_")),
    }
}

pub(super) fn vector_rule(opcode: Opcode) -> Option<LowerFn> {
    if matches!(opcode, Opcode::BufferGl0Inv | Opcode::BufferGl1Inv) {
        return Some(nothing());
    }
    let (_, action) = opcode.mnemonic().split_once('_')?;
    if let Some(name) = action.strip_prefix("atomic_") {
        let op = atomic_op(name)?;
        return Some(fallible(move |l| {
            let words = l.words(l.instruction.sources.first().ok_or(STORE_FROM_LDS)?);
            let (data, compare) = words.split_at(if compares(op) { words.len() / 2 } else { words.len() });
            l.write_loaded(&l.atomic(place(l)?, op, data, compare));
            Ok(())
        }));
    }
    let Some((verb, layout)) = action.split_once("_format_") else { return unformatted(action) };
    let (half, channels) = (d16_half(layout), layout.rsplit('_').next()?.len());
    let transfer = if verb == "load" { load_formatted } else { store_formatted };
    Some(fallible(move |l| transfer(l, channels, half)))
}

fn unformatted(action: &str) -> Option<LowerFn> {
    let (verb, name) = action.split_once('_')?;
    let transfer = Transfer::parse(name)?;
    match verb {
        "load" => Some(fallible(move |l| place(l).map(|place| l.load(place, transfer)))),
        "store" => Some(fallible(move |l| {
            if l.instruction.sources.is_empty() {
                return Err(STORE_FROM_LDS);
            }
            place(l).map(|place| l.store(place, transfer, 0))
        })),
        _ => None,
    }
}

const STORE_FROM_LDS: Unsupported = Unsupported("only loads can have the lds bit");

impl Lowering<'_> {
    pub fn extract(&self, result: Value, words: usize) -> OperandWords {
        (0..words as u8).map(|n| self.push(Op::Extract(result, n))).collect()
    }

    pub fn load_words(&self, place: MemoryOperand, unit: AccessWidth) -> OperandWords {
        self.extract(self.push(Op::Load { place, unit }), unit.words())
    }

    pub fn load(&self, place: MemoryOperand, Transfer { unit, sign, half }: Transfer) {
        let mut words = self.load_words(place, unit);
        if sign == Sign::Signed {
            words[0] = self.field(sign, words[0], 0, 8 * unit.bytes());
        }
        self.write_part(&words, half);
    }

    pub fn store(&self, place: MemoryOperand, Transfer { unit, half, .. }: Transfer, source: usize) {
        let mut data = self.source_words(source).into_vec();
        if half == Some(Half::High) {
            data[0] = self.shr(data[0], 16);
        }
        self.push(Op::Store { place, unit, data });
    }

    /// Gives the old value.
    pub fn atomic(&self, place: MemoryOperand, op: AtomicOp, data: &[Value], compare: &[Value]) -> OperandWords {
        self.extract(self.push(Op::Atomic { place, op, data: data.to_vec(), compare: compare.to_vec() }), data.len())
    }

    /// Writes what came back, if the instruction wants it. With `tfe` one more word follows: 0, for resident.
    pub fn write_loaded(&self, words: &[Value]) {
        let to_lds = match self.instruction.fields {
            Fields::Buffer(BufferFields { lds: true, offset, .. }) => Some(offset),
            Fields::Flat(Flat { lds: true, offset, .. }) => Some(offset as u32),
            _ => None,
        };
        if let Some(offset) = to_lds {
            self.push(Op::Store { place: self.lds_by_lane(offset), unit: AccessWidth::Words(1), data: vec![words[0]] });
        } else if let Some(destination) = self.instruction.destinations.first() {
            let status = (words.len()..destination.words.into()).map(|_| self.constant(0));
            self.write(&words.iter().copied().chain(status).collect::<OperandWords>());
        }
    }

    /// As [`Self::write_loaded`]; with `half`, each value has 16 bits, and a half that gets none is kept.
    pub fn write_part(&self, values: &[Value], half: Option<Half>) {
        let Some((half, destination)) = half.zip(self.instruction.destinations.first()) else {
            return self.write_loaded(values);
        };
        let packed = (0..).zip(values.chunks(2)).map(|(n, pair)| match *pair {
            [low, high] => self.pack(low, high),
            _ => self.insert(self.word(destination, n), pair[0], if half == Half::High { 16 } else { 0 }, 16),
        });
        self.write_loaded(&packed.collect::<OperandWords>());
    }

    /// What the format with this code holds.
    pub fn d16_format(&self, code: Value) -> D16Format {
        fn table(wanted: fn(Numeric) -> bool) -> [u32; 6] {
            let holds = |code| Format::from_code(code).is_some_and(|format| wanted(format.numeric));
            std::array::from_fn(|word| (0..32).map(|bit| u32::from(holds(32 * word as u32 + bit)) << bit).sum())
        }
        static TABLES: LazyLock<[[u32; 6]; 2]> =
            LazyLock::new(|| [table(Numeric::is_integer), table(|numeric| numeric == Numeric::Sint)]);
        let [is_integer, is_signed] = TABLES.map(|table| self.bit(self.look_up(&table, self.shr(code, 5)), code));
        D16Format { is_integer, is_signed }
    }

    pub fn to_d16(&self, channels: &[Value], D16Format { is_integer, .. }: D16Format) -> OperandWords {
        channels.iter().map(|&channel| self.select(is_integer, channel, self.unary(Unary::FToHalf, channel))).collect()
    }

    /// The first `count` channels of a D16 store's data, counted from `first`.
    pub fn d16_channels(&self, count: usize, first: Half, format: D16Format) -> OperandWords {
        let words = self.source_words(0);
        let channel = |n: usize| {
            let bits = self.field(Sign::Unsigned, words[n / 2], 16 * (n as u32 % 2), 16);
            let integer = self.select(format.is_signed, self.field(Sign::Signed, bits, 0, 16), bits);
            self.select(format.is_integer, integer, self.unary(Unary::HalfToF, bits))
        };
        (usize::from(first == Half::High)..).take(count).map(channel).collect()
    }
}

fn place(l: &Lowering) -> Result<MemoryOperand, Unsupported> {
    Ok(match &l.instruction.fields {
        Fields::ScalarMemory(access) => {
            let constant = access.offset as u32;
            let offset = access.offset_register.map_or_else(|| l.constant(constant), |r| l.offset(l.sgpr(r), constant));
            match *l.words(&access.base) {
                [low, high] => MemoryOperand::Scalar { base: [low, high], offset },
                [a, b, c, d] => MemoryOperand::ScalarBuffer { descriptor: [a, b, c, d], offset },
                _ => return Err(WRONG_FIELDS),
            }
        }
        Fields::Buffer(buffer) => MemoryOperand::Buffer(buffer_address(l, buffer)),
        Fields::Flat(flat) if l.instruction.encoding == Encoding::Scratch => {
            let base = flat.vector_address.or(flat.scalar_address);
            MemoryOperand::Scratch(
                l.offset(base.map_or_else(|| l.constant(0), |base| l.word(&base, 0)), flat.offset as u32),
            )
        }
        Fields::Flat(flat) => MemoryOperand::Global(global_address(l, flat)),
        _ => return Err(WRONG_FIELDS),
    })
}

fn buffer_address(l: &Lowering, buffer: &BufferFields) -> BufferAddress {
    BufferAddress {
        descriptor: l.sgprs(buffer.descriptor),
        index: buffer.index.map(|index| l.vgpr(index)),
        offset: buffer.vector_offset.map_or_else(|| l.constant(buffer.offset), |v| l.offset(l.vgpr(v), buffer.offset)),
        scalar_offset: l.word(&buffer.scalar_offset, 0),
    }
}

fn global_address(l: &Lowering, flat: &Flat) -> [Value; 2] {
    let vector = match flat.vector_address {
        Some(address) if address.words == 2 => [0, 1].map(|n| l.word(&address, n)),
        Some(offset) => l.widen(Sign::Unsigned, l.word(&offset, 0)),
        None => l.widen(Sign::Unsigned, l.shl(l.lane(), 2)),
    };
    let address = flat.scalar_address.map_or(vector, |base| l.add_wide([0, 1].map(|n| l.word(&base, n)), vector));
    match flat.offset {
        0 => address,
        offset => l.add_wide(address, [offset, offset >> 31].map(|word| l.constant(word as u32))),
    }
}

/// The address of a formatted access, and the format if the instruction names one.
fn element(l: &Lowering) -> Result<(BufferAddress, Option<u8>), Unsupported> {
    let Fields::Buffer(buffer) = &l.instruction.fields else { return Err(WRONG_FIELDS) };
    Ok((buffer_address(l, buffer), buffer.format))
}

fn element_format(l: &Lowering, address: &BufferAddress, format: Option<u8>) -> D16Format {
    let from_descriptor = || l.field(Sign::Unsigned, address.descriptor[3], 12, 7);
    l.d16_format(format.map_or_else(from_descriptor, |code| l.constant(u32::from(code))))
}

fn load_formatted(l: &Lowering, channels: usize, half: Option<Half>) -> LowerResult {
    let (address, format) = element(l)?;
    let loaded = l.extract(l.push(Op::LoadFormatted { address, format }), channels);
    l.write_part(&if half.is_some() { l.to_d16(&loaded, element_format(l, &address, format)) } else { loaded }, half);
    Ok(())
}

fn store_formatted(l: &Lowering, channels: usize, half: Option<Half>) -> LowerResult {
    let (address, format) = element(l)?;
    let data = match half {
        _ if l.instruction.sources.is_empty() => return Err(STORE_FROM_LDS),
        Some(first) => l.d16_channels(channels, first, element_format(l, &address, format)),
        None => l.source_words(0),
    };
    l.push(Op::StoreFormatted { address, format, data: data.into_vec() });
    Ok(())
}
