//! Rounding in one direction, against sums that doubles hold exactly.

use super::{DATA, Run, dispatch};
use crate::isa::WaveSize::Wave64;
use crate::scene::descriptors::raw;

/// The floats on either side of `a * b + c`, which are equal if it is one.
fn neighbours(a: f32, b: f32, c: f32) -> [f32; 2] {
    let (product, c) = (f64::from(a) * f64::from(b), f64::from(c));
    let sum = product + c;
    let error = (product - (sum - (sum - product))) + (c - (sum - product));
    let nearest = sum as f32;
    match (sum - f64::from(nearest)) + error {
        0.0 => [nearest; 2],
        ..0.0 => [nearest.next_down(), nearest],
        _ => [nearest, nearest.next_up()],
    }
}

#[test]
fn a_fused_multiply_add_rounds_once_in_each_direction() {
    let mut random = fastrand::Rng::with_seed(1);
    for round in 0..24 {
        let mut float = || Some(f32::from_bits(random.u32(..))).filter(|it| it.is_finite()).unwrap_or(1.0);
        // In every other lane the sum nearly cancels.
        let triples = (0..64).map(|lane| [float(), float(), float(), lane as f32 % 2.0]);
        let triples = triples.map(|[a, b, c, odd]| [a, b, if odd > 0.0 && (a * b).is_finite() { -a * b } else { c }]);
        let triples = Vec::from_iter(triples);
        let direction = 1 + round % 3;
        let text = format!(
            "s_denorm_mode 15; s_round_mode {direction}; v_mul_u32_u24 v0, 12, v0
             buffer_load_dwordx3 v[2:4], v0, s[0:3], 0 offen; v_fma_f32 v1, v2, v3, v4"
        );
        let run = Run::of(&dispatch(&text, Wave64, 64, &raw(DATA, 768)), bytemuck::cast_slice(&triples));
        for (found, [a, b, c]) in run.lanes(1).into_iter().zip(triples) {
            let [below, above] = neighbours(a, b, c);
            let expected = if direction == 1 || direction == 3 && below < 0.0 { above } else { below };
            assert_eq!(f32::from_bits(found), expected, "{a:e} * {b:e} + {c:e} in mode {direction}");
        }
    }
}
