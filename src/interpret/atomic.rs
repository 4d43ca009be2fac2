//! What each atomic operation leaves in memory.

use std::cmp::Ordering;

use crate::isa::micro::AtomicOp;

/// The new value of one word, or of two if `wide`. Bits above those are to be dropped.
pub(super) fn updated(op: AtomicOp, wide: bool, old: u64, data: u64, compare: u64) -> u64 {
    let signed = |bits: u64| if wide { bits as i64 } else { (bits as i32).into() };
    let float = |bits: u64| if wide { f64::from_bits(bits) } else { f32::from_bits(bits as u32).into() };
    let replace_if = |condition: bool| if condition { data } else { old };
    // A NaN gives way to a number, and -0 is less than +0.
    let extreme = |wanted| {
        let (new, old) = (float(data), float(old));
        replace_if(!new.is_nan() && (old.is_nan() || new.total_cmp(&old) == wanted))
    };
    match op {
        AtomicOp::Swap => data,
        AtomicOp::CompareSwap => replace_if(old == compare),
        AtomicOp::Add => old.wrapping_add(data),
        AtomicOp::Sub => old.wrapping_sub(data),
        AtomicOp::ReverseSub => data.wrapping_sub(old),
        AtomicOp::ClampedSub => old.saturating_sub(data),
        AtomicOp::MinSigned => replace_if(signed(data) < signed(old)),
        AtomicOp::MinUnsigned => old.min(data),
        AtomicOp::MaxSigned => replace_if(signed(data) > signed(old)),
        AtomicOp::MaxUnsigned => old.max(data),
        AtomicOp::And => old & data,
        AtomicOp::Or => old | data,
        AtomicOp::Xor => old ^ data,
        AtomicOp::MaskOr => old & !data | compare,
        AtomicOp::Increment if old >= data => 0,
        AtomicOp::Increment => old + 1,
        AtomicOp::Decrement if old == 0 || old > data => data,
        AtomicOp::Decrement => old - 1,
        AtomicOp::FloatAdd => (f32::from_bits(old as u32) + f32::from_bits(data as u32)).to_bits().into(),
        AtomicOp::FloatMin => extreme(Ordering::Less),
        AtomicOp::FloatMax => extreme(Ordering::Greater),
        AtomicOp::FloatCompareSwap => replace_if(float(old) == float(compare)),
    }
}
