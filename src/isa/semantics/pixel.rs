//! What a program takes from the rasteriser and hands on: interpolation and exports.

use super::memory::WRONG_FIELDS;
use super::{LowerFn, LowerResult, Lowering, fallible};
use crate::isa::micro::{self, AttributeChannel, Op, Parameter};
use crate::isa::{Fields, Opcode};

pub(super) fn rule(opcode: Opcode) -> Option<LowerFn> {
    match opcode {
        Opcode::VInterpP1F32 | Opcode::VInterpP2F32 | Opcode::VInterpMovF32 => Some(fallible(interpolate)),
        Opcode::Exp => Some(fallible(export)),
        _ => None,
    }
}

fn interpolate(l: &Lowering) -> LowerResult {
    let Fields::Interpolation(fields) = l.instruction.fields else { return Err(WRONG_FIELDS) };
    let attribute = AttributeChannel { index: fields.attribute, channel: fields.channel };
    match fields.parameter {
        Some(code) => {
            let which = [Parameter::P10, Parameter::P20].get(usize::from(code)).copied().unwrap_or(Parameter::P0);
            l.write_result(l.push(Op::Parameter { attribute, which }));
        }
        None if l.instruction.opcode == Opcode::VInterpP1F32 => l.write(&[l.source(0)]),
        None => l.write_result(l.push(Op::Interpolate { attribute, i: l.source(1), j: l.source(0) })),
    }
    Ok(())
}

fn export(l: &Lowering) -> LowerResult {
    let Fields::Export(fields) = l.instruction.fields else { return Err(WRONG_FIELDS) };
    let channels = std::array::from_fn(|n| {
        let bits = if fields.compressed { 3 << (2 * n) } else { 1 << n };
        (fields.enabled & bits != 0).then(|| l.source(n))
    });
    l.push(Op::Export(micro::Export {
        target: fields.target,
        channels,
        compressed: fields.compressed,
        valid_mask: fields.valid_mask,
    }));
    Ok(())
}
