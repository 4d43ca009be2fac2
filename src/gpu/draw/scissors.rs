//! The pixels that a draw may reach, as rectangles that do not overlap. The host draws once for each.

use smallvec::SmallVec;

use crate::pm4::state::{ClipRectangles, DrawState, Scissor};

/// Each is x, y, width and height.
pub type Scissors = SmallVec<[[u32; 4]; 1]>;

pub fn scissors(state: &DrawState, extent: [u32; 2]) -> Scissors {
    let all_culled = state.primitive.is_polygons() && state.raster.cull_front && state.raster.cull_back;
    let Scissor { start, end } = state.scissor;
    let end = [0, 1].map(|axis| end[axis].min(extent[axis]));
    if state.raster.discard || all_culled || start[0] >= end[0] || start[1] >= end[1] {
        return Scissors::new();
    }
    match &state.raster.clip_rectangles {
        None => [[start[0], start[1], end[0] - start[0], end[1] - start[1]]].into(),
        Some(rectangles) => split(Scissor { start, end }, rectangles),
    }
}

/// The rectangles' edges cut `whole` into cells, in each of which the rule has one answer.
fn split(whole: Scissor, clip: &ClipRectangles) -> Scissors {
    let [columns, rows] = [0, 1].map(|axis| {
        let edges = clip.rectangles.iter().chain([&whole]).flat_map(|area| [area.start[axis], area.end[axis]]);
        let mut edges: Vec<_> = edges.map(|edge| edge.clamp(whole.start[axis], whole.end[axis])).collect();
        edges.sort_unstable();
        edges.dedup();
        edges
    });
    let mut scissors = Scissors::new();
    for row in rows.windows(2) {
        for column in columns.windows(2).filter(|column| clip.passes([column[0], row[0]])) {
            match scissors.last_mut() {
                Some([x, y, width, _]) if *y == row[0] && *x + *width == column[0] => *width = column[1] - *x,
                _ => scissors.push([column[0], row[0], column[1] - column[0], row[1] - row[0]]),
            }
        }
    }
    scissors
}
