//! Moves between lanes (DPP, permutes, swizzles, lane reads and writes) and between relative registers.

use super::emit::Sign::Unsigned;
use super::operands::vector2;
use super::{LowerFn, LowerResult, Lowering, Unsupported, always, fallible, plain};
use crate::isa::micro::{Op, Unary, Value};
use crate::isa::{Dpp, DppControl, Fields, Opcode, Operand, Sgpr, Vgpr, WaveSize};

pub(super) fn rule(opcode: Opcode) -> Option<LowerFn> {
    use Opcode::*;
    Some(match opcode {
        VReadfirstlaneB32 => plain(|l| l.write(&[l.push(Op::FirstLane(l.source(0)))])),
        VReadlaneB32 => fallible(|l| {
            let register = source_register(l)?;
            l.write(&[l.push(Op::ReadLane { register, lane: uniform_source(l, 1)? })]);
            Ok(())
        }),
        VWritelaneB32 => fallible(|l| {
            let (value, lane) = (uniform_source(l, 0)?, uniform_source(l, 1)?);
            l.push(Op::WriteLane { register: register(l.destination())?, lane, value });
            Ok(())
        }),
        VMbcntLoU32B32 => vector2(|l, mask, start| l.add(lanes_before(l, mask, 0), start)),
        VMbcntHiU32B32 => vector2(|l, mask, start| l.add(lanes_before(l, mask, 32), start)),
        VPermlane16B32 => permute_rows(0),
        VPermlanex16B32 => permute_rows(16),
        DsSwizzleB32 => fallible(swizzle),
        DsBpermuteB32 => fallible(|l| {
            let lane = l.in_own_group(32, l.shr(l.lds_address()?, 2));
            l.write(&[l.shuffle(l.zero_if_inactive(l.source(0)), lane)]);
            Ok(())
        }),
        DsPermuteB32 => fallible(scatter),
        VMovrelsB32 => fallible(|l| read_relative(l, l.sgpr(Sgpr::M0)).map(|value| l.write(&[value]))),
        VMovreldB32 => fallible(|l| write_relative(l, l.destination(), l.sgpr(Sgpr::M0), l.source(0))),
        VMovrelsdB32 => fallible(|l| move_relative(l, [l.sgpr(Sgpr::M0); 2])),
        VMovrelsd2B32 => fallible(|l| move_relative(l, l.split_index())),
        VSwapB32 => fallible(|l| {
            let old = l.vgpr(register(l.destination())?);
            l.write(&[l.vgpr(source_register(l)?)]);
            l.write_to(&l.instruction.sources[0], &[old]);
            Ok(())
        }),
        VSwaprelB32 => fallible(|l| {
            let [from, to] = l.split_index();
            let old = l.push(Op::ReadVectorAt { base: register(l.destination())?, index: to });
            move_relative(l, [from, to])?;
            write_relative(l, &l.instruction.sources[0], from, old)
        }),
        _ => return None,
    })
}

/// Where each lane reads.
#[derive(Clone, Copy)]
enum Route {
    Quad([u8; 4]),
    /// The lane, and whether there is one.
    Lane(Value, Option<Value>),
}

impl Lowering<'_> {
    pub fn lane(&self) -> Value {
        self.push(Op::Lane)
    }

    /// The source and destination indices that m0 holds for the `movrelsd_2` and `swaprel` instructions.
    pub fn split_index(&self) -> [Value; 2] {
        let m0 = self.sgpr(Sgpr::M0);
        [0, 16].map(|first| self.field(Unsigned, m0, first, 10))
    }

    fn shuffle(&self, value: Value, lane: Value) -> Value {
        self.push(Op::Shuffle { value, lane })
    }

    fn zero_if_inactive(&self, value: Value) -> Value {
        self.select(self.push(Op::Active), value, 0)
    }

    /// The lane at `position`, modulo `size`, among the `size` lanes that this one belongs to.
    fn in_own_group(&self, size: u32, position: Value) -> Value {
        self.or(self.and(self.lane(), !(size - 1)), self.and(position, size - 1))
    }

    fn follow(&self, route: Route, value: Value) -> Value {
        match route {
            Route::Quad(lanes) => self.push(Op::QuadShuffle { value, lanes }),
            Route::Lane(lane, _) => self.shuffle(value, lane),
        }
    }

    fn enable_only(&self, condition: Value) {
        self.enabled.set(Some(self.enabled.get().map_or(condition, |enabled| self.and(enabled, condition))));
    }

    /// Reads along a route. A lane that is missing, or inactive without `fetch_inactive`, gives zero with
    /// `bound_ctrl`, and otherwise disables the write.
    fn read_across(&self, value: Value, route: Route, fetch_inactive: bool, bound_ctrl: bool) -> Value {
        let value = if bound_ctrl && !fetch_inactive { self.zero_if_inactive(value) } else { value };
        let fetched = self.follow(route, value);
        if !bound_ctrl && !fetch_inactive {
            self.enable_only(self.follow(route, self.push(Op::Active)));
        }
        match route {
            Route::Lane(_, Some(exists)) if bound_ctrl => return self.select(exists, fetched, 0),
            Route::Lane(_, Some(exists)) => self.enable_only(exists),
            _ => {}
        }
        fetched
    }

    pub fn dpp(&self, value: Value, dpp: &Dpp) -> Value {
        for (mask, first) in [(dpp.row_mask, 4), (dpp.bank_mask, 2)] {
            if mask != 15 {
                self.enable_only(self.bit(u32::from(mask), self.field(Unsigned, self.lane(), first, 2)));
            }
        }
        let bound_ctrl = dpp.bound_ctrl || matches!(dpp.control, DppControl::Lanes8(_));
        self.read_across(value, self.dpp_route(dpp.control), dpp.fetch_inactive, bound_ctrl)
    }

    fn dpp_route(&self, control: DppControl) -> Route {
        let shifted = |by: u32| {
            let position = self.add(self.and(self.lane(), 15), by);
            Route::Lane(self.in_own_group(16, position), Some(self.below(position, 16)))
        };
        let lane = match control {
            DppControl::QuadPerm(lanes) => return Route::Quad(lanes),
            DppControl::RowShiftLeft(by) => return shifted(by.into()),
            DppControl::RowShiftRight(by) => return shifted(u32::from(by).wrapping_neg()),
            DppControl::RowRotateRight(by) => self.in_own_group(16, self.sub(self.lane(), u32::from(by))),
            DppControl::RowMirror => self.xor(self.lane(), 15),
            DppControl::RowHalfMirror => self.xor(self.lane(), 7),
            DppControl::RowShare(lane) => self.in_own_group(16, self.constant(u32::from(lane))),
            DppControl::RowXmask(mask) => self.xor(self.lane(), u32::from(mask)),
            DppControl::Lanes8(lanes) => {
                let nibbles = lanes.iter().rfold(0, |nibbles, &lane| nibbles << 4 | u32::from(lane));
                self.in_own_group(8, self.shr(nibbles, self.shl(self.lane(), 2)))
            }
        };
        Route::Lane(lane, None)
    }
}

fn register(operand: &Operand) -> Result<Vgpr, Unsupported> {
    operand.vgpr().ok_or(Unsupported("the operand has to be a vector register"))
}

fn source_register(l: &Lowering) -> Result<Vgpr, Unsupported> {
    register(&l.instruction.sources[0])
}

fn uniform_source(l: &Lowering, n: usize) -> Result<Value, Unsupported> {
    match l.instruction.sources[n].vgpr() {
        Some(_) => Err(Unsupported("the operand has to be a scalar register or a constant")),
        None => Ok(l.source(n)),
    }
}

/// How many bits of `mask`, which stands for the 32 lanes from `first` on, are set for lanes before this one.
fn lanes_before(l: &Lowering, mask: Value, first: u32) -> Value {
    let passed = match (l.wave, first) {
        (WaveSize::Wave32, 0) => l.lane(),
        (WaveSize::Wave32, _) => return l.constant(0),
        (WaveSize::Wave64, 0) => l.min_unsigned(l.lane(), 32),
        (WaveSize::Wave64, _) => l.sub(l.max_unsigned(l.lane(), 32), 32),
    };
    // This is how programs find their lane's number.
    if l.instruction.sources[0].constant() == Some(u32::MAX.into()) {
        return passed;
    }
    l.unary(Unary::CountOnes, l.select(l.below(passed, 32), l.and(mask, l.low_bits(passed)), mask))
}

/// Each lane reads the one that its nibble of the two scalar sources names, in its own row or the other of a pair.
fn permute_rows(other_row: u32) -> LowerFn {
    always(move |l| {
        let Fields::Permlane { fetch_inactive, bound_ctrl } = l.instruction.fields else { return };
        let nibbles = l.select(l.bit(l.lane(), 3), l.source(2), l.source(1));
        let lane = l.xor(l.in_own_group(16, l.shr(nibbles, l.shl(l.lane(), 2))), other_row);
        l.write(&[l.read_across(l.source(0), Route::Lane(lane, None), fetch_inactive, bound_ctrl)]);
    })
}

fn swizzle(l: &Lowering) -> LowerResult {
    let fields = l.lds_fields()?;
    let pattern = fields.offset();
    let [low, middle, high] = [0, 5, 10].map(|first| pattern >> first & 31);
    let within = |position| Route::Lane(l.in_own_group(32, position), None);
    let route = match pattern {
        0..0x8000 => within(l.xor(l.or(l.and(l.lane(), low), middle), high)),
        0x8000..0xc000 => Route::Quad([0, 2, 4, 6].map(|first| (pattern >> first & 3) as u8)),
        0xc000..0xe000 => {
            let rotated = l.add(l.lane(), if high & 1 == 0 { middle } else { middle.wrapping_neg() });
            within(l.or(l.and(l.lane(), low), l.and(rotated, !low)))
        }
        _ => {
            let reversed = l.shr(l.shr(l.unary(Unary::ReverseBits, l.lane()), 27), low.count_ones());
            within(l.or(reversed, l.and(l.lane(), low)))
        }
    };
    l.write(&[l.follow(route, l.zero_if_inactive(l.lds_base(&fields)))]);
    Ok(())
}

/// Each lane sends its value to another. Ballots of the five bits of the target tell a lane who sends to it; the
/// last sender wins, and a lane that has none gets zero.
fn scatter(l: &Lowering) -> LowerResult {
    let target = l.shr(l.lds_address()?, 2);
    let own_half = |condition| match *l.ballot(condition) {
        [low, high] => l.select(l.bit(l.lane(), 5), high, low),
        ref words => words[0],
    };
    let senders = (0..5).fold(own_half(l.push(Op::Active)), |senders, bit: u32| {
        let set = own_half(l.bit(target, bit));
        l.and(senders, l.select(l.bit(l.lane(), bit), set, l.not(set)))
    });
    let last = l.in_own_group(32, l.sub(31, l.unary(Unary::LeadingZeros, senders)));
    l.write(&[l.select(l.equal(senders, 0), 0, l.shuffle(l.source(0), last))]);
    Ok(())
}

fn plain_form(l: &Lowering) -> LowerResult {
    match l.instruction.fields {
        Fields::None => Ok(()),
        _ => Err(Unsupported("relative moves with SDWA or DPP are not modelled")),
    }
}

fn read_relative(l: &Lowering, index: Value) -> Result<Value, Unsupported> {
    plain_form(l)?;
    Ok(l.push(Op::ReadVectorAt { base: source_register(l)?, index }))
}

fn write_relative(l: &Lowering, operand: &Operand, index: Value, value: Value) -> LowerResult {
    plain_form(l)?;
    l.push(Op::WriteVectorAt { base: register(operand)?, index, value });
    Ok(())
}

fn move_relative(l: &Lowering, [from, to]: [Value; 2]) -> LowerResult {
    write_relative(l, l.destination(), to, read_relative(l, from)?)
}
