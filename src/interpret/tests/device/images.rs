//! Encodes image instructions, each with a random image of its own.

use super::memory::{ADDRESS, DESCRIPTOR, FORMATS, channel_type, content, random_words};
use super::{Batch, RESULT, inputs};
use crate::isa::{Opcode, Traits, ValueType};
use crate::pm4::layout::{Surface, SurfaceDimension, SwizzleMode};
use crate::pm4::{CompareFunction, Filter, Format, ImageKind, MipFilter, Numeric, Packing, Wrap};
use crate::scene::{descriptors, shape};

const SIDE: u32 = 8;
const SAMPLER: u32 = DESCRIPTOR + 8;
/// Devices weigh texels in 8 bits.
const FILTER_TOLERANCE: f64 = 3.0 / 255.0;

fn kinds(opcode: Opcode) -> &'static [ImageKind] {
    use ImageKind::*;
    let flat_only = opcode.has(Traits::TEXEL_OFFSET) || opcode.has(Traits::GRADIENT);
    match (opcode.has(Traits::GATHER) || opcode.has(Traits::COMPARE), flat_only) {
        _ if !opcode.has(Traits::SAMPLER) => &[D2, D3, D2Array],
        (true, true) => &[D2, D2Array],
        (true, false) => &[D2, D2Array, Cube],
        (false, true) => &[D1, D2, D3, D1Array, D2Array],
        (false, false) => &[D1, D2, D3, Cube, D1Array, D2Array],
    }
}

fn image(batch: &mut Batch, opcode: Opcode, kind: ImageKind) -> Surface {
    let format = match () {
        () if opcode.has(Traits::COMPARE) => Format::new(Packing::P16, Numeric::Unorm),
        () if opcode.has(Traits::SAMPLER) => Format::RGBA8,
        () if opcode.has(Traits::ATOMIC) => Format::new(Packing::P32, Numeric::Uint),
        () => FORMATS[batch.random.usize(..FORMATS.len())],
    };
    // A compute program has no derivatives on the device, so only a level that it names can be tested.
    let names_level = opcode.mnemonic().split('_').any(|part| matches!(part, "l" | "lz" | "d" | "cd"));
    let levels = if !opcode.has(Traits::SAMPLER) || names_level && !opcode.has(Traits::GATHER) { 3 } else { 1 };
    let (dimension, height, slices) = match kind {
        ImageKind::D1 => (SurfaceDimension::D1, 1, 1),
        ImageKind::D1Array => (SurfaceDimension::D1, 1, 4),
        ImageKind::D3 => (SurfaceDimension::D3, SIDE, 4),
        ImageKind::D2Array => (SurfaceDimension::D2, SIDE, 4),
        ImageKind::Cube => (SurfaceDimension::D2, SIDE, 6),
        _ => (SurfaceDimension::D2, SIDE, 1),
    };
    let swizzle =
        if dimension == SurfaceDimension::D2 && batch.random.bool() { SwizzleMode(5) } else { SwizzleMode::LINEAR };
    let shape = Surface { dimension, slices, levels, swizzle, ..shape(format, SIDE, height) };
    let level = |level| {
        let bytes = shape.level_bytes(level) as usize;
        let words = match opcode.has(Traits::SAMPLER) {
            true => (0..bytes).map(|_| batch.random.u32(..)).collect(),
            false => random_words(batch, content(opcode), bytes as u32),
        };
        bytemuck::cast_slice(&words)[..bytes].to_vec()
    };
    let levels: Vec<Vec<u8>> = (0..levels).map(level).collect();
    batch.scene.texture(shape, &levels)
}

/// An instruction for each address register, with `#` in the register's place.
fn address(batch: &mut Batch, opcode: Opcode, kind: ImageKind) -> Vec<String> {
    let fraction = |n: u32| format!("v{}", inputs::FRACTIONS + n);
    let constant = |word: u32| format!("v_mov_b32 #, {word:#x}");
    let (axes, layers) = match kind {
        ImageKind::D1 => (1, 0),
        ImageKind::D1Array => (1, 1),
        ImageKind::D2 => (2, 0),
        ImageKind::D3 => (3, 0),
        _ => (2, 1),
    };
    let mut words = Vec::new();
    if !opcode.has(Traits::SAMPLER) {
        // Each thread has its own texel, and some are outside.
        let position = ["v_and_b32 #, 7, v1", "v_lshrrev_b32 #, 3, v1", "v_and_b32 #, 3, v4"].map(String::from);
        words.extend(position.into_iter().take(if opcode.has(Traits::NO_ADDRESS) { 0 } else { axes + layers }));
        // The translator takes a store's level only if it is the same throughout the dispatch.
        let level = if opcode.has(Traits::STORES) { constant(1) } else { "v_and_b32 #, 1, v5".into() };
        words.extend(opcode.has(Traits::LEVEL).then_some(level));
        return words;
    }
    words.extend(opcode.has(Traits::TEXEL_OFFSET).then(|| constant(0x01_3e_02)));
    words.extend(opcode.has(Traits::BIAS).then(|| constant(0.5f32.to_bits())));
    words.extend(opcode.has(Traits::COMPARE).then(|| format!("v_mov_b32 #, {}", fraction(3))));
    if opcode.has(Traits::GRADIENT) {
        // Along x the first coordinate moves by one, two or four texels; nothing else moves.
        let step = (1 << batch.random.u32(..3)) as f32 / SIDE as f32;
        let g16 = opcode.has(Traits::G16);
        words.push(constant(if g16 { half::f16::from_f32(step).to_bits().into() } else { step.to_bits() }));
        words.extend((1..2 * if g16 { axes.div_ceil(2) } else { axes }).map(|_| constant(0)));
    }
    words.extend((0..axes as u32).map(|axis| match kind {
        ImageKind::Cube => format!("v_fma_f32 #, {}, 0.5, 1.25", fraction(axis)),
        _ => format!("v_fma_f32 #, {}, 2.0, -0.5", fraction(axis)),
    }));
    let layer = if kind == ImageKind::Cube { 6.0 } else { 4.0 };
    words.extend((0..layers).map(|_| format!("v_mul_f32 #, {layer:?}, {}; v_floor_f32 #, #", fraction(2))));
    words.extend(
        opcode.has(Traits::LEVEL).then(|| "v_and_b32 #, 3, v5; v_cvt_f32_u32 #, #; v_mul_f32 #, 0.5, #".into()),
    );
    words
}

pub fn add(batch: &mut Batch, opcode: Opcode) {
    let kind = batch.random.choice(kinds(opcode)).copied().unwrap();
    let surface = image(batch, opcode, kind);
    let wrap = batch.random.choice([Wrap::Repeat, Wrap::Mirror, Wrap::ClampToEdge, Wrap::ClampToBorder]).unwrap();
    let mut sampler =
        descriptors::sampler(wrap, batch.random.choice([Filter::Nearest, Filter::Linear]).unwrap(), MipFilter::Linear);
    sampler[0] |= (CompareFunction::LessEqual as u32) << 12;
    batch.set_scalars(DESCRIPTOR, &[&descriptors::image(&surface, kind)[..], &sampler].concat());
    for (register, text) in (ADDRESS..).zip(address(batch, opcode, kind)) {
        batch.line(text.replace('#', &format!("v{register}")));
    }
    let (dmask, data_type) = match opcode {
        Opcode::ImageGetResinfo => (0b1011, ValueType::Int32),
        // Only the clamped level is the same without derivatives.
        Opcode::ImageGetLod => (1, ValueType::Float32),
        _ if opcode.has(Traits::ATOMIC) => (if opcode.mnemonic().contains("cmpswap") { 3 } else { 1 }, content(opcode)),
        _ if opcode.has(Traits::COMPARE) => (1, ValueType::Float32),
        _ if opcode.has(Traits::GATHER) => (1 << batch.random.u32(..4), ValueType::Float32),
        _ => (batch.random.u32(1..16), channel_type(surface.format, false)),
    };
    batch.set_result(inputs::register(data_type, 0));
    let (code, glc) = (u32::from(opcode.code()), u32::from(opcode.has(Traits::ATOMIC)));
    let words = [
        0xf000_0000 | (code & 127) << 18 | glc << 13 | dmask << 8 | (kind as u32) << 3 | code >> 7,
        (SAMPLER / 4) << 21 | (DESCRIPTOR / 4) << 16 | RESULT << 8 | ADDRESS,
    ];
    let first_check = batch.checks.len();
    batch.test(&words, if opcode.has(Traits::SAMPLER) { FILTER_TOLERANCE } else { f32::EPSILON.into() });
    for check in &mut batch.checks[first_check..] {
        check.value_type = data_type;
        check.case += &format!(" on {} with {wrap:?}", surface.format);
    }
    if opcode.has(Traits::STORES) || opcode.has(Traits::ATOMIC) {
        let layout = batch.scene.layout(&surface);
        batch.check(layout.start(), layout.bytes() as usize / 4, content(opcode));
    }
}
