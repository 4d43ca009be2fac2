//! The edge cases, and the registers that hold them.
//!
//! v0 is the thread in its group, v1 in the dispatch, and v2 is 8 times that. Floats have at most 12 digits and
//! products that do not overflow, so it makes no difference whether a device fuses a multiply and an add.

use fastrand::Rng;
use half::f16;

use crate::isa::{ValueType, WaveSize};

pub const WORDS: usize = 32;
/// Twelve VGPRs of integers, four of floats, eight of doubles, four with two halves each, and four from 0 to 1.
pub const INTEGERS: u32 = 4;
pub const FLOATS: u32 = 16;
pub const DOUBLES: u32 = 20;
pub const HALVES: u32 = 28;
pub const FRACTIONS: u32 = 32;
/// Eight SGPRs of integers that differ by group, and a mask of random lanes.
pub const SCALARS: u32 = 16;
pub const MASK: u32 = 30;

pub fn mask(wave: WaveSize, first: u32) -> String {
    format!("s[{first}:{}]", first + u32::from(wave.mask_words()) - 1)
}

pub fn load(wave: WaveSize) -> String {
    let loads = (0..8).map(|n| {
        format!("buffer_load_dwordx4 v[{}:{}], v3, s[0:3], 0 offen offset:{}\n", 4 + 4 * n, 7 + 4 * n, 16 * n)
    });
    format!(
        "v_lshl_add_u32 v1, s8, 6, v0; v_lshlrev_b32 v2, 3, v1; v_lshlrev_b32 v3, 7, v1
        {}s_lshl_b32 s9, s8, 7; s_buffer_load_dwordx8 s[16:23], s[0:3], s9
        v_cmp_lt_u32_e64 {}, v14, v15\n",
        loads.collect::<String>(),
        mask(wave, MASK),
    )
}

/// The VGPR for source `n` of that type.
pub fn register(value_type: ValueType, n: u32) -> u32 {
    match value_type {
        ValueType::Float32 => FLOATS + n,
        ValueType::Float64 => DOUBLES + 2 * n,
        ValueType::Float16 | ValueType::PackedFloat16 => HALVES + n,
        _ => INTEGERS + 2 * n,
    }
}

pub fn integer(random: &mut Rng) -> u32 {
    const EDGES: [u32; 18] = [
        0,
        1,
        2,
        15,
        16,
        31,
        32,
        63,
        0x7fff,
        0x8000,
        0xffff,
        0x80_0000,
        0xff_ffff,
        0x7fff_ffff,
        0x8000_0000,
        0x8000_7fff,
        0xffff_fffe,
        0xffff_ffff,
    ];
    match random.u8(..8) {
        0..4 => EDGES[random.usize(..EDGES.len())],
        4 => random.u32(..70) << 16 | random.u32(..70),
        _ => random.u32(..),
    }
}

pub fn float(random: &mut Rng) -> f32 {
    let edges = [0.0, 0.5, 1.0, 1.5, 2.5, 255.0, 65504.0, 65536.0, f32::INFINITY, f32::NAN];
    let size = match random.u8(..8) {
        0..3 => edges[random.usize(..edges.len())],
        3 => 2f32.powi([-60, -24, -15, 24, 31, 32, 60][random.usize(..7)]),
        _ => random.u32(..4096) as f32 * 2f32.powi(random.i32(-14..0)),
    };
    if random.bool() { size } else { -size }
}

pub fn double(random: &mut Rng) -> [u32; 2] {
    bytemuck::cast(f64::from(float(random)) * if random.bool() { 1.0 } else { 1.0 + 2f64.powi(-14) })
}

/// [`WORDS`] words for each thread.
pub fn generate(random: &mut Rng, threads: u32) -> Vec<u32> {
    let mut words = Vec::new();
    for _ in 0..threads {
        words.extend((0..12).map(|_| integer(random)));
        words.extend((0..4).map(|_| float(random).to_bits()));
        words.extend((0..4).flat_map(|_| double(random)));
        words.extend((0..4).map(|_| bytemuck::cast::<_, u32>([0; 2].map(|_| f16::from_f32(float(random)).to_bits()))));
        // These stay clear of the borders between texels, where devices may round either way.
        words.extend((0..4).map(|_| ((2 * random.u32(..32) + 1) as f32 / 64.0).to_bits()));
    }
    words
}
