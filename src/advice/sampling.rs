//! Chooses the waves to run: a few stretches of neighbours, since neighbours are what share a cache.

use std::ops::ControlFlow;
use std::sync::Arc;

use crate::interpret::{DispatchLaunch, DrawLaunch, PagedMemory, Quad, ScreenPrimitive, Workgroup};
use crate::refusal::Refusal;

const STRETCHES: usize = 4;
/// Pixels are taken a tile at a time, and in a tile a quad at a time.
const TILE: u32 = 8;
const MAX_SHAPES: usize = 1 << 17;
/// The tiles that one stretch searches for covered pixels.
const MAX_TILES: u64 = 1 << 16;

pub(super) struct Sample {
    /// Each starts with an empty cache.
    pub stretches: Vec<Vec<Workgroup>>,
    /// These are all the groups that there are.
    pub exhaustive: bool,
}

pub(super) fn workgroups(dispatch: &DispatchLaunch, waves: usize) -> Sample {
    let group = |number| dispatch.group(dispatch.group_id(number));
    let (count, wanted) = (dispatch.group_count(), waves.div_ceil(group(0).waves().len()) as u64);
    if count <= wanted {
        return Sample { stretches: vec![(0..count).map(group).collect()], exhaustive: true };
    }
    let stretches = wanted.min(STRETCHES as u64);
    let stretch = |n| (n * (count / stretches)..).take((wanted / stretches) as usize).map(group).collect();
    Sample { stretches: (0..stretches).map(stretch).collect(), exhaustive: false }
}

pub(super) fn vertex_waves(draw: &DrawLaunch, memory: &mut PagedMemory, waves: usize) -> Result<Sample, Refusal> {
    let groups = draw.vertex_groups(memory, waves)?;
    Ok(Sample { exhaustive: groups.len() < waves && draw.call.instances == 1, stretches: vec![groups] })
}

/// The tiles that a shape's bounds touch, as ranges of columns and rows.
fn tiles(shape: &ScreenPrimitive) -> [std::ops::Range<u32>; 2] {
    shape.bounds().map(|pixels| if pixels.is_empty() { 0..0 } else { pixels.start / TILE..pixels.end.div_ceil(TILE) })
}

/// The tiles of all shapes, numbered in the order of drawing.
#[derive(Default)]
struct ScreenTiles {
    /// Each shape with the number of its first tile.
    shapes: Vec<(u64, Arc<ScreenPrimitive>)>,
    count: u64,
}

impl ScreenTiles {
    fn covered_quads(&self, number: u64) -> impl Iterator<Item = Quad> + '_ {
        let (first, shape) = &self.shapes[self.shapes.partition_point(|&(first, _)| first <= number) - 1];
        let ([columns, rows], within) = (tiles(shape), (number - first) as u32);
        let width = columns.len() as u32;
        let [x, y] = [columns.start + within % width, rows.start + within / width].map(|tile| tile * TILE);
        let origins =
            (0..TILE).step_by(2).flat_map(move |down| (0..TILE).step_by(2).map(move |right| [x + right, y + down]));
        origins.map(|origin| Quad::around(shape, origin)).filter(|quad| quad.covered != 0)
    }

    fn stretch(&self, numbers: std::ops::Range<u64>, quads: usize) -> Vec<Quad> {
        numbers.take(MAX_TILES as usize).flat_map(|number| self.covered_quads(number)).take(quads).collect()
    }
}

/// Every covered pixel counts, also one that the depth test would hide.
pub(super) fn pixel_waves(draw: &DrawLaunch, memory: &mut PagedMemory, waves: usize) -> Result<Sample, Refusal> {
    let quads_per_wave = draw.pixel_stage()?.0.setup.wave.lanes() as usize / 4;
    let mut all = ScreenTiles::default();
    draw.screen_primitives(memory, |shape| {
        let count: u64 = tiles(&shape).iter().map(|range| range.len() as u64).product();
        if count > 0 {
            all.shapes.push((all.count, Arc::new(shape)));
            all.count += count;
        }
        if all.shapes.len() < MAX_SHAPES { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    })?;
    let wanted = waves * quads_per_wave;
    let from_the_start = all.stretch(0..all.count, wanted);
    let exhaustive = from_the_start.len() < wanted && all.count <= MAX_TILES && all.shapes.len() < MAX_SHAPES;
    let stretches = if exhaustive {
        vec![from_the_start]
    } else {
        let bound = |n: usize| all.count * n as u64 / STRETCHES as u64;
        (0..STRETCHES).map(|n| all.stretch(bound(n)..bound(n + 1), wanted.div_ceil(STRETCHES))).collect()
    };
    let groups = |quads: Vec<Quad>| quads.chunks(quads_per_wave).map(|quads| draw.pixel_group(quads)).collect();
    Ok(Sample { stretches: stretches.into_iter().map(groups).collect::<Result<_, _>>()?, exhaustive })
}
