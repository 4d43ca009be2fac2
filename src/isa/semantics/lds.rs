//! Reads, writes and atomics on the workgroup's local data share, and on the chip's global one.

use super::memory::{Transfer, WRONG_FIELDS, compares};
use super::operands::OperandWords;
use super::{LowerFn, LowerResult, Lowering, Unsupported, fallible, nothing};
use crate::isa::micro::{AtomicOp, BufferAddress, MemoryOperand, Op, Unary, Value};
use crate::isa::{Fields, Lds, Opcode, Sgpr};
use crate::pm4::on_chip::{GDS, raw_descriptor};

impl Lowering<'_> {
    pub fn lds_fields(&self) -> Result<Lds, Unsupported> {
        match self.instruction.fields {
            Fields::Lds(fields) => Ok(fields),
            _ => Err(WRONG_FIELDS),
        }
    }

    /// The place `offset` bytes into LDS, or into the part of GDS whose base and size are in m0.
    fn data_share(&self, fields: &Lds, offset: Value) -> MemoryOperand {
        if !fields.gds {
            return MemoryOperand::Lds(offset);
        }
        let (m0, bytes) = (self.sgpr(Sgpr::M0), GDS.bytes as u32);
        let in_range = self.below(offset, self.and(m0, 0xffff));
        self.in_gds(self.select(in_range, self.add(self.shr(m0, 16), offset), bytes))
    }

    fn in_gds(&self, offset: Value) -> MemoryOperand {
        let descriptor = raw_descriptor(GDS.start, GDS.bytes as u32).map(|word| self.constant(word));
        MemoryOperand::Buffer(BufferAddress { descriptor, index: None, offset, scalar_offset: self.constant(0) })
    }

    pub fn lds_base(&self, fields: &Lds) -> Value {
        fields.address.map_or_else(|| self.constant(0), |register| self.vgpr(register))
    }

    pub fn lds_address(&self) -> Result<Value, Unsupported> {
        self.lds_fields().map(|fields| self.offset(self.lds_base(&fields), fields.offset()))
    }

    /// A word of LDS for each lane in turn, from m0 and an offset.
    pub fn lds_by_lane(&self, offset: u32) -> MemoryOperand {
        MemoryOperand::Lds(
            self.add(self.offset(self.and(self.sgpr(Sgpr::M0), 0xffff), offset), self.shl(self.lane(), 2)),
        )
    }
}

fn place(l: &Lowering) -> Result<MemoryOperand, Unsupported> {
    match l.lds_fields()? {
        Lds { address: None, gds: true, .. } => Err(Unsupported("GDS is not modelled for accesses by lane number")),
        fields @ Lds { address: None, .. } => Ok(l.lds_by_lane(fields.offset())),
        fields => l.lds_address().map(|offset| l.data_share(&fields, offset)),
    }
}

/// The places of a two-address instruction, whose offsets count `stride` bytes.
fn places(l: &Lowering, stride: u32) -> Result<[MemoryOperand; 2], Unsupported> {
    let fields = l.lds_fields()?;
    let base = l.lds_base(&fields);
    Ok([fields.offset0, fields.offset1].map(|offset| l.data_share(&fields, l.offset(base, u32::from(offset) * stride))))
}

pub(super) fn rule(opcode: Opcode) -> Option<LowerFn> {
    match opcode {
        Opcode::DsNop => return Some(nothing()),
        Opcode::DsAppend => return Some(counter(AtomicOp::Add)),
        Opcode::DsConsume => return Some(counter(AtomicOp::Sub)),
        Opcode::DsOrderedCount => return Some(fallible(ordered_count)),
        _ => {}
    }
    let (verb, rest) = opcode.mnemonic().strip_prefix("ds_")?.split_once('_')?;
    let type_name = rest.trim_start_matches("rtn_").trim_start_matches("addtid_");
    match verb.split_once('2') {
        Some((verb, spacing)) => {
            two_addresses(verb, Transfer::parse(type_name)?, if spacing == "st64" { 64 } else { 1 })
        }
        None if verb == "read" || verb == "write" => {
            let (transfer, reads) = (Transfer::parse(type_name)?, verb == "read");
            Some(fallible(move |l| {
                place(l).map(|at| if reads { l.load(at, transfer) } else { l.store(at, transfer, 0) })
            }))
        }
        None => atomic_op(verb, type_name).map(atomic),
    }
}

/// Moves a counter by the number of active lanes, and gives each of them its old value.
fn counter(op: AtomicOp) -> LowerFn {
    fallible(move |l| {
        let fields = l.lds_fields()?;
        let base = if fields.gds { l.constant(0) } else { l.and(l.sgpr(Sgpr::M0), 0xffff) };
        let halves = [Sgpr::EXEC_LO, Sgpr::EXEC_HI].into_iter().take(l.wave.lanes() as usize / 32);
        let count = halves.fold(l.constant(0), |sum, half| l.add(sum, l.unary(Unary::CountOnes, l.sgpr(half))));
        let is_first = l.equal(l.push(Op::FirstLane(l.lane())), l.lane());
        let old =
            l.atomic(l.data_share(&fields, l.offset(base, fields.offset())), op, &[l.select(is_first, count, 0)], &[]);
        l.write_loaded(&[l.push(Op::FirstLane(old[0]))]);
        Ok(())
    })
}

/// Adds the first active lane's value to a counter in GDS, or swaps them, and gives each lane the old one.
fn ordered_count(l: &Lowering) -> LowerResult {
    let fields = l.lds_fields()?;
    if fields.offset1 >> 6 != 0 {
        return Err(Unsupported("ordered counts of several words are not modelled"));
    }
    let (op, bytes) = (if fields.offset1 >> 4 & 1 != 0 { AtomicOp::Swap } else { AtomicOp::Add }, GDS.bytes as u32);
    let counter = l.offset(l.and(l.shr(l.sgpr(Sgpr::M0), 16), !3), u32::from(fields.offset0 & !3));
    let is_first = l.equal(l.push(Op::FirstLane(l.lane())), l.lane());
    let old = l.atomic(l.in_gds(l.select(is_first, counter, bytes)), op, &[l.lds_base(&fields)], &[]);
    l.write_loaded(&[l.push(Op::FirstLane(old[0]))]);
    Ok(())
}

fn two_addresses(verb: &str, transfer: Transfer, spacing: u32) -> Option<LowerFn> {
    let access: fn(&Lowering, MemoryOperand, Transfer, usize) -> OperandWords = match verb {
        "read" => |l, place, transfer, _| l.load_words(place, transfer.unit),
        "wrxchg" => |l, place, _, n| l.atomic(place, AtomicOp::Swap, &l.source_words(n), &[]),
        "write" => |l, place, transfer, n| {
            l.store(place, transfer, n);
            OperandWords::new()
        },
        _ => return None,
    };
    Some(fallible(move |l| {
        let places = places(l, spacing * transfer.unit.bytes())?;
        l.write_loaded(&[0, 1].into_iter().flat_map(|n| access(l, places[n], transfer, n)).collect::<OperandWords>());
        Ok(())
    }))
}

fn atomic_op(verb: &str, type_name: &str) -> Option<AtomicOp> {
    Some(match (verb, type_name.chars().next()?) {
        ("add", 'u') => AtomicOp::Add,
        ("add", 'f') => AtomicOp::FloatAdd,
        ("sub", 'u') => AtomicOp::Sub,
        ("rsub", 'u') => AtomicOp::ReverseSub,
        ("inc", 'u') => AtomicOp::Increment,
        ("dec", 'u') => AtomicOp::Decrement,
        ("min", 'i') => AtomicOp::MinSigned,
        ("min", 'u') => AtomicOp::MinUnsigned,
        ("min", 'f') => AtomicOp::FloatMin,
        ("max", 'i') => AtomicOp::MaxSigned,
        ("max", 'u') => AtomicOp::MaxUnsigned,
        ("max", 'f') => AtomicOp::FloatMax,
        ("and", 'b') => AtomicOp::And,
        ("or", 'b') => AtomicOp::Or,
        ("xor", 'b') => AtomicOp::Xor,
        ("mskor", 'b') => AtomicOp::MaskOr,
        ("wrxchg", 'b') => AtomicOp::Swap,
        ("cmpst", 'b') => AtomicOp::CompareSwap,
        ("cmpst", 'f') => AtomicOp::FloatCompareSwap,
        _ => return None,
    })
}

fn atomic(op: AtomicOp) -> LowerFn {
    fallible(move |l| {
        let first = l.source_words(0);
        let second = l.instruction.sources.get(1).map(|operand| l.words(operand)).unwrap_or_default();
        // Unlike the other memories, LDS takes the value to compare with first.
        let (data, compare) = if compares(op) { (second, first) } else { (first, second) };
        l.write_loaded(&l.atomic(place(l)?, op, &data, &compare));
        Ok(())
    })
}
