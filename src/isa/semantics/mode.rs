//! The hardware registers and clocks, and what MODE does to float sources and results.

use super::floats::Floats;
use super::memory::WRONG_FIELDS;
use super::{LowerFn, LowerResult, Lowering, Unsupported, fallible, plain};
use crate::isa::micro::{Aperture, Op, Unary, Value};
use crate::isa::{Fields, Instruction, Opcode, OutputModifier};
use crate::pm4::Mode;

pub(super) const MODE: u32 = 1;
pub(super) const SH_MEM_BASES: u32 = 15;

pub(super) fn rule(opcode: Opcode) -> Option<LowerFn> {
    use Opcode::*;
    Some(match opcode {
        SRoundMode => set_field(Mode::FP_ROUND),
        SDenormMode => set_field(Mode::FP_DENORM),
        SSetregB32 | SSetregImm32B32 => fallible(set_register),
        SGetregB32 => fallible(get_register),
        SMemtime | SMemrealtime => plain(|l| l.write(&[l.instruction.offset.0, 0].map(|word| l.constant(word)))),
        _ => return None,
    })
}

fn immediate(l: &Lowering) -> Result<u32, Unsupported> {
    match l.instruction.fields {
        Fields::Immediate(bits) => Ok(bits.into()),
        _ => Err(WRONG_FIELDS),
    }
}

fn set_field(mask: u32) -> LowerFn {
    fallible(move |l| {
        l.push(Op::WriteMode { mask, bits: l.constant(immediate(l)? << mask.trailing_zeros()) });
        Ok(())
    })
}

pub(super) fn register_read(instruction: &Instruction) -> Option<u32> {
    match (instruction.opcode, &instruction.fields) {
        (Opcode::SGetregB32, &Fields::Immediate(field)) => Some(u32::from(field) & 63),
        _ => None,
    }
}

/// A capture has no time, so a clock counts the bytes of code. It then rises, and is the same in each replay.
fn get_register(l: &Lowering) -> LowerResult {
    const SHADER_CYCLES: u32 = 29;
    let field = immediate(l)?;
    let word = match field & 63 {
        MODE => (0..32).map(|bit| 1 << bit).filter(|&bit| l.mode.has(bit)).sum(),
        SH_MEM_BASES => Aperture::Shared.high_word() | Aperture::Private.high_word() >> 16,
        SHADER_CYCLES => l.instruction.offset.0 & 0xf_ffff,
        _ => 0,
    };
    l.write(&[l.constant(word >> (field >> 6 & 31) & u32::MAX >> (31 - (field >> 11)))]);
    Ok(())
}

fn set_register(l: &Lowering) -> LowerResult {
    const FLAT_SCRATCH: [u32; 2] = [20, 21];
    let field = immediate(l)?;
    let (register, first, last) = (field & 63, field >> 6 & 31, field >> 11);
    match register {
        MODE => {
            let bits = match l.instruction.sources[0].constant() {
                Some(bits) => l.constant((bits as u32) << first),
                None => l.shl(l.source(0), first),
            };
            l.push(Op::WriteMode { mask: u32::MAX >> (31 - last) << first, bits });
            Ok(())
        }
        // Each lane has scratch memory of its own here, wherever the program says that it is.
        _ if FLAT_SCRATCH.contains(&register) => Ok(()),
        _ => Err(Unsupported("of the hardware registers, only MODE and FLAT_SCR can be set")),
    }
}

/// Whether the instruction treats 32-bit denormals in one way in every mode, and if so whether it keeps them.
fn fixed_denormal_rule(opcode: Opcode) -> Option<bool> {
    use Opcode::*;
    match opcode {
        VRcpF32 | VRcpIflagF32 | VRsqF32 | VSqrtF32 | VExpF32 | VLogF32 => Some(false),
        VMadF32 | VMacF32 | VMadmkF32 | VMadakF32 | VMadLegacyF32 | VMacLegacyF32 => Some(false),
        VCubeidF32 | VCubescF32 | VCubetcF32 | VCubemaF32 => Some(true),
        _ => None,
    }
}

impl Floats<'_, '_> {
    fn keeps_denormals(&self, by_mode: bool) -> bool {
        fixed_denormal_rule(self.instruction.opcode).unwrap_or(by_mode)
    }

    /// Flushes a denormal source if the mode says so. A half is still its 16 bits here.
    pub fn flush_source(&self, a: Value) -> Value {
        if self.keeps_denormals(self.mode.keeps_denormal_sources(self.precision())) { a } else { self.flushed(a) }
    }

    fn flushed(&self, a: Value) -> Value {
        if self.is_half() {
            self.select(self.equal(self.and(a, 0x7c00), 0), self.and(a, 0x8000), a)
        } else if self.is_double() {
            self.select(self.equal(self.exponent(a), 0), self.double_with_top(self.and(self.top(a), 1 << 31)), a)
        } else {
            self.unary(Unary::FFlush, a)
        }
    }

    /// Flushes a denormal result if the mode says so. A half is its 16 bits here.
    fn flush_result(&self, a: Value) -> Value {
        if self.keeps_denormals(self.mode.keeps_denormal_results(self.precision())) { a } else { self.flushed(a) }
    }

    /// `omod` does nothing in IEEE mode, or where the mode keeps a denormal result.
    fn output_factor(&self) -> Option<f64> {
        let by_mode = fixed_denormal_rule(self.instruction.opcode).is_none();
        match self.instruction.omod {
            _ if self.mode.has(Mode::IEEE) || by_mode && self.mode.keeps_denormal_results(self.precision()) => None,
            OutputModifier::None => None,
            OutputModifier::Times2 => Some(2.0),
            OutputModifier::Times4 => Some(4.0),
            OutputModifier::Half => Some(0.5),
        }
    }

    /// Applies `clamp`, which lets a NaN through without DX10_CLAMP.
    pub fn clamped(&self, a: Value) -> Value {
        match (self.instruction.clamp, self.mode.has(Mode::DX10_CLAMP)) {
            (false, _) => a,
            (true, true) => self.saturate(a),
            (true, false) => self.select(self.is_nan(a), a, self.saturate(a)),
        }
    }

    /// Applies `omod`, `clamp` and the mode to a result. A half becomes its 16 bits.
    pub fn apply_output_modifiers(&self, a: Value) -> Value {
        let factor = self.output_factor();
        let result = self.clamped(factor.map_or(a, |factor| self.times(a, self.number(factor))));
        let result = self.flush_result(if self.is_half() { self.half_bits(result) } else { result });
        // `omod` also turns -0 into +0.
        match factor {
            None => result,
            Some(_) if self.is_double() => self.select(self.equal(self.magnitude(result), 0), self.number(0.0), result),
            Some(_) => self.select(self.equal(result, if self.is_half() { 1 << 15 } else { 1 << 31 }), 0, result),
        }
    }

    /// With FP16_OVFL, a finite number that is too large becomes the largest half.
    fn half_bits(&self, a: Value) -> Value {
        let half = self.rounded_to_half(a);
        if !self.mode.has(Mode::FP16_OVFL) {
            return half;
        }
        let overflowed = self.and(self.equal(self.and(half, 0x7fff), 0x7c00), self.not(self.is_infinite(a)));
        self.sub(half, self.count(overflowed))
    }

    /// In IEEE mode, a minimum or maximum with a signalling NaN returns that NaN, made quiet.
    pub fn unless_signalling(&self, sources: [Value; 2], result: Value) -> Value {
        if !self.mode.has(Mode::IEEE) {
            return result;
        }
        sources.into_iter().rfold(result, |later, a| {
            let signals = self.and(self.is_nan(a), self.equal(self.and(self.top(a), self.quiet_bit()), 0));
            self.select(signals, self.quieted(a), later)
        })
    }
}
