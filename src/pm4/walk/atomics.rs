//! ATOMIC_MEM: the L2 cache's atomic operations.

use super::control::wide;
use super::{Action, CommandMemory, PacketRun, Ran};
use crate::capture::Address;
use crate::pm4::register::Bits;
use crate::refusal::{Refusal, RefusalKind};

pub(super) const ADD: u32 = 15;

#[derive(Clone, Copy)]
pub(super) enum Width {
    Bits32 = 32,
    Bits64 = 64,
}

impl Width {
    fn words(self) -> usize {
        self as usize / 32
    }

    fn narrow(self, value: u64) -> u64 {
        value & u64::MAX >> (64 - self as u32)
    }

    fn signed(self, value: u64) -> i64 {
        (value << (64 - self as u32)).cast_signed()
    }

    fn float(self, value: u64) -> f64 {
        match self {
            Self::Bits32 => f32::from_bits(value as u32).into(),
            Self::Bits64 => f64::from_bits(value),
        }
    }

    /// A denormal becomes the zero of its sign.
    fn flush(self, value: u64) -> u64 {
        let is_denormal = match self {
            Self::Bits32 => f32::from_bits(value as u32).is_subnormal(),
            Self::Bits64 => f64::from_bits(value).is_subnormal(),
        };
        if is_denormal { value & 1 << (self as u32 - 1) } else { value }
    }
}

/// What memory holds afterwards. The packet table has refused the numbers that name no operation.
fn apply(operation: u32, width: Width, operands: [u64; 3]) -> u64 {
    const FLUSHES: u32 = 8;
    let [old, operand, comparand] = operands;
    let [old_float, float, float_comparand] = operands.map(|value| width.float(value));
    let replace_if = |condition: bool| if condition { operand } else { old };
    // A NaN loses to any number, and -0 is less than +0.
    let replace_float_if =
        |order| replace_if(!float.is_nan() && (old_float.is_nan() || float.total_cmp(&old_float) == order));
    match operation {
        1 => replace_if(old_float == float_comparand),
        2 => replace_float_if(std::cmp::Ordering::Less),
        3 => replace_float_if(std::cmp::Ordering::Greater),
        8 => replace_if(old == comparand),
        9..=11 => apply(operation - FLUSHES, width, operands.map(|value| width.flush(value))),
        ADD => old.wrapping_add(operand),
        16 => old.wrapping_sub(operand),
        17 => replace_if(width.signed(operand) < width.signed(old)),
        18 => old.min(operand),
        19 => replace_if(width.signed(operand) > width.signed(old)),
        20 => old.max(operand),
        21 => old & operand,
        22 => old | operand,
        23 => old ^ operand,
        24 if old >= operand => 0,
        24 => old + 1,
        25 if (1..=operand).contains(&old) => old - 1,
        _ => operand,
    }
}

impl<M: CommandMemory> PacketRun<'_, M> {
    pub(super) fn atomic(&mut self) -> Ran {
        const LOOP: u32 = 1;
        let [control, low, high, operand_low, operand_high, comparand_low, comparand_high] = self.words()?;
        let address = Address::from_words(low & !3, high);
        let width = if control.bit(5) { Width::Bits64 } else { Width::Bits32 };
        let operands = [[operand_low, operand_high], [comparand_low, comparand_high]].map(|it| width.narrow(wide(it)));
        let (old, write) = self.read_modify_write(address, control.bits(0, 4), width, operands)?;
        if control.bits(8, 11) == LOOP && old != operands[1] {
            return Err(Refusal::new(
                RefusalKind::LoopBound,
                format!(
                    "ATOMIC_MEM loops until [{address}] == {:#x}, but the value is {old:#x}; it was cut",
                    operands[1]
                ),
                "The write that ends it comes later in the capture, or is missing from it. The packets after it were run.",
            ));
        }
        if !control.bit(6) {
            self.state.atomic_result = Some([old as u32, (old >> 32) as u32]);
        }
        Ok(Some(write))
    }

    /// The value that memory held, and the write that replaces it.
    pub(super) fn read_modify_write(
        &mut self,
        address: Address,
        operation: u32,
        width: Width,
        [operand, comparand]: [u64; 2],
    ) -> Result<(u64, Action), Refusal> {
        let mut old = [0; 2];
        self.memory.read(address, bytemuck::cast_slice_mut(&mut old[..width.words()]))?;
        let new = apply(operation, width, [wide(old), operand, comparand]);
        Ok((wide(old), self.write(address, &[new as u32, (new >> 32) as u32][..width.words()])))
    }
}
