//! Gathers primitives into groups, and sets the registers that each stage's threads start with.

use crate::analysis::ThreadLaunch;
use crate::pm4::state::{DrawCall, DrawState, Primitive};

/// The four VGPRs that tell a thread which vertex to shade: an index and an instance; u, v and a patch's two ids; or a
/// place in the GSVS ring.
pub type VertexInputs = [u32; 4];

/// A primitive on its way into a stage.
#[derive(Clone, Copy, Debug, Default)]
pub struct InputPrimitive {
    /// With any adjacent ones. The stage knows how many there are.
    pub vertices: [VertexInputs; 6],
    pub id: u32,
    pub instance: u32,
    /// Where its patch's control points are.
    pub off_chip_offset: u32,
}

#[derive(Clone, Copy)]
pub struct PackedPrimitive {
    /// The threads that shade its vertices.
    pub threads: [u32; 6],
    pub id: u32,
    pub invocation: u32,
}

#[derive(Default)]
pub struct Group {
    pub vertices: Vec<VertexInputs>,
    pub primitives: Vec<PackedPrimitive>,
    pub instance: u32,
    pub off_chip_offset: u32,
}

pub struct Packing {
    /// The vertices of one primitive.
    pub corners: usize,
    pub invocations: u32,
    pub max_vertices: u32,
    pub max_primitives: u32,
    pub shares_vertices: bool,
}

impl Packing {
    /// A group always takes one primitive, whatever the limits.
    pub fn pack(&self, primitives: &[InputPrimitive]) -> Vec<Group> {
        let mut groups: Vec<Group> = Vec::new();
        for (primitive, invocation) in primitives.iter().flat_map(|it| (0..self.invocations).map(move |n| (it, n))) {
            let &InputPrimitive { id, instance, off_chip_offset, .. } = primitive;
            let has_room = |group: &Group| {
                group.vertices.len() + self.corners <= self.max_vertices as usize
                    && group.primitives.len() < self.max_primitives as usize
                    && (group.instance, group.off_chip_offset) == (instance, off_chip_offset)
            };
            let mut group = groups.pop_if(|group| has_room(group)).unwrap_or(Group {
                instance,
                off_chip_offset,
                ..Group::default()
            });
            let mut threads = [0; 6];
            for (thread, vertex) in threads.iter_mut().zip(&primitive.vertices[..self.corners]) {
                let known = group.vertices.iter().rposition(|other| other == vertex).filter(|_| self.shares_vertices);
                *thread = known.unwrap_or(group.vertices.len()) as u32;
                group.vertices.extend(known.is_none().then_some(*vertex));
            }
            group.primitives.push(PackedPrimitive { threads, id, invocation });
            groups.push(group);
        }
        groups
    }
}

/// Mesa's merged_wave_info for one wave of a group, whose two halves have these numbers of threads.
pub fn merged_wave_info(counts: [usize; 2], wave: usize, lanes: usize, waves: usize) -> u32 {
    let [first, second] = counts.map(|count| count.saturating_sub(wave * lanes).min(lanes));
    (first | second << 8 | wave << 24 | waves << 28) as u32
}

impl Group {
    /// Fills the threads of a program in the GS stage. `s2` differs between NGG and legacy programs.
    pub fn launch_merged(&self, threads: &mut [ThreadLaunch], lanes: usize, s2: u32, vertex_stride: u32) {
        let (counts, waves) = ([self.vertices.len(), self.primitives.len()], threads.len() / lanes);
        for (wave, threads) in threads.chunks_mut(lanes).enumerate() {
            threads[0].scalars[..3].copy_from_slice(&[
                s2,
                merged_wave_info(counts, wave, lanes, waves),
                self.off_chip_offset,
            ]);
        }
        for (thread, vertex) in threads.iter_mut().zip(&self.vertices) {
            thread.vectors[5..].copy_from_slice(vertex);
        }
        for (thread, primitive) in threads.iter_mut().zip(&self.primitives) {
            let pair = |n: usize| {
                (primitive.threads[n] * vertex_stride) & 0xffff | (primitive.threads[n + 1] * vertex_stride) << 16
            };
            thread.vectors[..5].copy_from_slice(&[pair(0), pair(2), primitive.id, primitive.invocation, pair(4)]);
        }
    }
}

/// The vertices that a geometry program gets of each primitive.
pub const fn corners_with_adjacency(topology: Primitive) -> usize {
    match topology {
        Primitive::LinesAdjacency | Primitive::LineStripAdjacency => 4,
        Primitive::TrianglesAdjacency | Primitive::TriangleStripAdjacency => 6,
        _ => topology.corners(),
    }
}

/// Lists the indices of one instance's primitives, each with its id.
pub fn assemble(
    state: &DrawState,
    call: &DrawCall,
    indices: &[u32],
    topology: Primitive,
    adjacency: bool,
) -> Vec<([u32; 6], u32)> {
    let (mut primitives, mut id, restart) = (Vec::new(), 0, state.restart_of(call));
    for run in indices.split(|&index| Some(index) == restart) {
        let first = primitives.len();
        let mut add = |corners: &[u32]| primitives.push((std::array::from_fn(|n| *corners.get(n).unwrap_or(&0)), 0));
        match topology {
            Primitive::LinesAdjacency if adjacency => run.chunks_exact(4).for_each(add),
            Primitive::LineStripAdjacency if adjacency => run.windows(4).for_each(add),
            Primitive::TrianglesAdjacency if adjacency => run.chunks_exact(6).for_each(add),
            Primitive::TriangleStripAdjacency if adjacency => {
                let count = (run.len() / 2).saturating_sub(2);
                for (number, at) in (0..count).map(|number| (number, 2 * number)) {
                    let (before, after) =
                        (if number == 0 { 1 } else { at - 2 }, at + 5 + usize::from(number + 1 < count));
                    let even = [at, before, at + 2, after, at + 4, at + 3];
                    let odd = [at + 2, before, at, at + 3, at + 4, after];
                    add(&[even, odd][number % 2].map(|place| run[place]));
                }
            }
            _ => topology.assemble(run, state.raster.provoking_last, |primitive| add(&primitive.corners)),
        }
        // The triangles of a quad or a polygon share its id.
        let count = primitives.len() - first;
        let sharing = match topology {
            Primitive::Quads | Primitive::QuadStrip => 2,
            Primitive::Polygon => count.max(1),
            _ => 1,
        };
        primitives[first..].iter_mut().enumerate().for_each(|(number, it)| it.1 = id + (number / sharing) as u32);
        id += (count / sharing) as u32;
    }
    primitives
}
