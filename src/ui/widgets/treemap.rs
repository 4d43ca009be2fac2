//! Divides a rectangle among weights, keeping the pieces near to square (Bruls, Huizing and van Wijk's method).

use egui::{Rect, vec2};

/// One rectangle per weight, with an area in proportion to it. The pieces are squarest when the weights descend.
pub fn treemap(weights: &[u64], mut free: Rect) -> Vec<Rect> {
    let scale = f64::from(free.area()) / weights.iter().sum::<u64>().max(1) as f64;
    let areas: Vec<f32> = weights.iter().map(|&weight| ((weight as f64 * scale) as f32).max(1e-6)).collect();
    let mut pieces = Vec::with_capacity(areas.len());
    while pieces.len() < areas.len() {
        let side = free.size().min_elem().max(1e-3);
        let strip = squarest_strip(&areas[pieces.len()..], side);
        let thickness = strip.iter().sum::<f32>() / side;
        let is_column = free.width() >= free.height();
        let mut corner = free.min;
        for area in strip {
            let length = area / thickness;
            let size = if is_column { vec2(thickness, length) } else { vec2(length, thickness) };
            pieces.push(Rect::from_min_size(corner, size));
            corner[usize::from(is_column)] += length;
        }
        free.min[usize::from(!is_column)] += thickness;
    }
    pieces
}

/// The leading areas that go along `side`: one more is taken as long as it makes the worst piece squarer.
fn squarest_strip(areas: &[f32], side: f32) -> &[f32] {
    let (mut total, mut least, mut most, mut worst) = (0.0, f32::MAX, 0.0f32, f32::INFINITY);
    let improving = areas.iter().take_while(|&&area| {
        (total, least, most) = (total + area, least.min(area), most.max(area));
        let square = (total / side).powi(2);
        let ratio = (most / square).max(square / least);
        ratio <= std::mem::replace(&mut worst, ratio)
    });
    &areas[..improving.count().max(1)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_tile_the_rectangle_in_proportion() {
        let mut random = fastrand::Rng::with_seed(7);
        let mut weights: Vec<u64> = (0..60).map(|_| random.u64(1..5000)).collect();
        weights.sort_by(|a, b| b.cmp(a));
        let whole = Rect::from_min_size(egui::pos2(10.0, 20.0), vec2(600.0, 300.0));
        let pieces = treemap(&weights, whole);
        let per_weight = whole.area() / weights.iter().sum::<u64>() as f32;
        for (index, piece) in pieces.iter().enumerate() {
            assert!((piece.area() / (weights[index] as f32 * per_weight) - 1.0).abs() < 0.01);
            assert!(whole.expand(0.5).contains_rect(*piece));
            assert!(pieces[..index].iter().all(|other| !other.shrink(0.05).intersects(piece.shrink(0.05))));
        }
    }
}
