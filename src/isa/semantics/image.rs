//! Image loads, stores, atomics, queries, samples and gathers.

use std::array;

use super::emit::Sign;
use super::memory::{D16Format, WRONG_FIELDS, atomic_op, compares};
use super::operands::OperandWords;
use super::{LowerFn, LowerResult, Lowering, Unsupported, fallible};
use crate::isa::micro::{AtomicOp, CoordinateDim, Half, ImageAccess, ImageAction, Lod, Op, Sampling, Unary, Value};
use crate::isa::{Fields, ImageDim, ImageFields, Opcode, Traits};

#[derive(Clone, Copy)]
enum ImageOpKind {
    Load,
    Store,
    Atomic(AtomicOp),
    QuerySize,
    QueryLevel,
    /// `_lz` samples level zero; with `_cl`, the word after the coordinates is a least level.
    Sample {
        level_zero: bool,
        clamps: bool,
    },
}

pub(super) fn rule(opcode: Opcode) -> Option<LowerFn> {
    use Opcode::*;
    let name = opcode.mnemonic();
    let kind = match opcode {
        ImageLoad | ImageLoadMip => ImageOpKind::Load,
        ImageStore | ImageStoreMip => ImageOpKind::Store,
        ImageGetResinfo => ImageOpKind::QuerySize,
        ImageGetLod => ImageOpKind::QueryLevel,
        ImageGather4h => return None,
        _ if opcode.has(Traits::SAMPLER) => {
            ImageOpKind::Sample { level_zero: name.contains("_lz"), clamps: name.contains("_cl") }
        }
        _ => ImageOpKind::Atomic(atomic_op(name.strip_prefix("image_atomic_")?)?),
    };
    Some(fallible(move |l| match &l.instruction.fields {
        Fields::Image(image) => lower(l, image, kind),
        _ => Err(WRONG_FIELDS),
    }))
}

/// The address registers, taken apart.
struct ImageAddress {
    offsets: Option<Value>,
    bias: Option<Value>,
    compare: Option<Value>,
    gradients: Option<[[Value; 3]; 2]>,
    coordinates: [Value; 3],
    level: Option<Value>,
}

fn address(l: &Lowering, image: &ImageFields, descriptor: &[Value; 8]) -> ImageAddress {
    let opcode = l.instruction.opcode;
    let zero = l.constant(0);
    let mut registers = image.address.iter();
    // Takes `count` numbers, which lie two to a register if they are `short`.
    let mut take = |count: u8, short: bool| -> OperandWords {
        let mut word = zero;
        let number = |n: u8| {
            if !short || n.is_multiple_of(2) {
                word = registers.next().map_or(zero, |&register| l.vgpr(register));
            }
            if !short {
                return word;
            }
            let bits = l.field(Sign::Unsigned, word, 16 * u32::from(n % 2), 16);
            if opcode.has(Traits::SAMPLER) { l.unary(Unary::HalfToF, bits) } else { bits }
        };
        (0..count).map(number).collect()
    };
    let padded = |words: &[Value]| array::from_fn(|n| words.get(n).copied().unwrap_or(zero));
    let offsets = take(opcode.has(Traits::TEXEL_OFFSET).into(), false).pop();
    let bias = take(opcode.has(Traits::BIAS).into(), image.a16).pop();
    let compare = take(opcode.has(Traits::COMPARE).into(), false).pop();
    let gradients = opcode
        .has(Traits::GRADIENT)
        .then(|| array::from_fn(|_| padded(&take(image.dim.gradients(), opcode.has(Traits::G16)))));
    let count = if opcode.has(Traits::NO_ADDRESS) { 0 } else { image.dim.coordinates() };
    let mut rest = take(count + u8::from(opcode.has(Traits::LEVEL)), image.a16);
    let level = if opcode.has(Traits::LEVEL) { rest.pop() } else { None };
    let mut coordinates: [Value; 3] = padded(&rest);
    match image.dim {
        ImageDim::D1Array => coordinates.swap(1, 2),
        ImageDim::D2Msaa | ImageDim::D2MsaaArray if !rest.is_empty() => {
            let layer = if image.dim == ImageDim::D2Msaa { zero } else { coordinates[2] };
            coordinates[2] = slice_of_sample(l, descriptor[3], layer, rest[rest.len() - 1]);
        }
        _ => {}
    }
    ImageAddress { offsets, bias, compare, gradients, coordinates, level }
}

/// Each sample of a layer is a slice. `word` is the descriptor's fourth, with TYPE and LAST_LEVEL.
fn slice_of_sample(l: &Lowering, word: Value, layer: Value, sample: Value) -> Value {
    const FIRST_MSAA_TYPE: u32 = 14;
    let samples_log2 = l.select(l.below(l.shr(word, 28), FIRST_MSAA_TYPE), 0, l.field(Sign::Unsigned, word, 16, 4));
    l.or(l.shl(layer, samples_log2), l.and(sample, l.low_bits(samples_log2)))
}

fn dimension(dim: ImageDim) -> CoordinateDim {
    match dim {
        ImageDim::D1 => CoordinateDim::D1,
        ImageDim::D2 => CoordinateDim::D2,
        ImageDim::D3 => CoordinateDim::D3,
        ImageDim::Cube => CoordinateDim::Cube,
        ImageDim::D1Array => CoordinateDim::D1Array,
        ImageDim::D2Array | ImageDim::D2Msaa | ImageDim::D2MsaaArray => CoordinateDim::D2Array,
    }
}

fn lower(l: &Lowering, image: &ImageFields, kind: ImageOpKind) -> LowerResult {
    let dimension = dimension(image.dim);
    let descriptor: [Value; 8] =
        array::from_fn(|n| if image.r128 && n >= 4 { l.constant(0) } else { l.sgpr(image.resource.plus(n as u8)) });
    let d16 = image.d16.then(|| l.d16_format(l.field(Sign::Unsigned, descriptor[1], 20, 9)));
    let address = address(l, image, &descriptor);
    let sampler = || image.sampler.map(|first| l.sgprs(first)).ok_or(WRONG_FIELDS);
    let action = match kind {
        ImageOpKind::Load => ImageAction::Load { level: address.level },
        ImageOpKind::Store => ImageAction::Store { level: address.level, data: stored_channels(l, image, d16) },
        ImageOpKind::QuerySize => ImageAction::QuerySize { level: address.level.ok_or(WRONG_FIELDS)? },
        ImageOpKind::QueryLevel => ImageAction::QueryLevel { sampler: sampler()? },
        ImageOpKind::Atomic(op) => match (&*l.source_words(0), compares(op)) {
            (&[data], false) => ImageAction::Atomic { op, data, compare: None },
            (&[data, compare], true) => ImageAction::Atomic { op, data, compare: Some(compare) },
            _ => return Err(Unsupported("image atomics are modelled on 32-bit texels only")),
        },
        ImageOpKind::Sample { level_zero, clamps } => ImageAction::Sample(Sampling {
            sampler: sampler()?,
            level: if level_zero { Lod::Zero } else { level(&address, clamps) },
            least_level: address.level.filter(|_| clamps),
            offsets: address.offsets,
            compare: address.compare,
            gather: l.instruction.opcode.has(Traits::GATHER).then(|| image.dmask.trailing_zeros() as u8 & 3),
            unnormalised: image.unorm,
        }),
    };
    let result =
        l.push(Op::Image(Box::new(ImageAccess { descriptor, dimension, coordinates: address.coordinates, action })));
    let wanted = match action {
        _ if l.instruction.destinations.is_empty() => return Ok(()),
        ImageAction::Atomic { .. } => 1,
        ImageAction::Sample(Sampling { gather: Some(_), .. }) => 15,
        _ => image.dmask,
    };
    let channel = |n| match action {
        ImageAction::QueryLevel { .. } if n >= 2 => l.constant(0),
        _ => l.push(Op::Extract(result, n)),
    };
    let channels: OperandWords = (0..4).filter(|n| wanted >> n & 1 != 0).map(channel).collect();
    match d16 {
        Some(format) => l.write_part(&l.to_d16(&channels, format), Some(Half::Low)),
        None => l.write_loaded(&channels),
    }
    Ok(())
}

fn level(address: &ImageAddress, clamps: bool) -> Lod {
    match (address.gradients, address.bias, address.level) {
        (Some([x, y]), ..) => Lod::Gradient { x, y },
        (_, Some(bias), _) => Lod::Bias(bias),
        (.., Some(level)) if !clamps => Lod::Explicit(level),
        _ => Lod::Implicit,
    }
}

fn stored_channels(l: &Lowering, image: &ImageFields, d16: Option<D16Format>) -> [Value; 4] {
    let data = match d16 {
        Some(format) => l.d16_channels(image.dmask.count_ones() as usize, Half::Low, format),
        None => l.source_words(0),
    };
    let mut data = data.into_iter();
    array::from_fn(|n| if image.dmask >> n & 1 != 0 { data.next() } else { None }.unwrap_or_else(|| l.constant(0)))
}
