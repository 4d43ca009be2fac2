//! Runs the merged LS and HS program over a draw's patches, and tessellates each by the factors that it wrote.

use super::packing::{InputPrimitive, merged_wave_info};
use super::tessellator::{factor_count, tessellate};
use super::{Flow, GeometryEngine, Stages, lanes};
use crate::analysis::GroupInputs;
use crate::pm4::state::{DrawCall, HullStage};
use crate::refusal::Stage;

const DIAGONALS: &str =
    "the tessellator may split cells along other diagonals than the hardware, and order them otherwise";

/// The patches of one group.
struct Patches<'a> {
    control_points: &'a [&'a [u32]],
    first_id: u32,
    instance: u32,
}

impl<S: Stages> GeometryEngine<'_, S> {
    pub(super) fn draw_patches(&mut self, hull: &HullStage, call: &DrawCall, indices: &[u32]) -> Flow<()> {
        let (restart, size) = (self.state.restart_of(call), patches_in_group(hull));
        let runs = indices.split(|&index| Some(index) == restart);
        let patches: Vec<_> = runs.flat_map(|run| run.chunks_exact(hull.input_points as usize)).collect();
        let mut groups = (0..if patches.is_empty() { 0 } else { call.instances }).flat_map(|instance| {
            let numbered = patches.chunks(size as usize).zip((0..).step_by(size as usize));
            numbered.map(move |(control_points, first_id)| Patches { control_points, first_id, instance })
        });
        // Each group of a round needs an off-chip buffer and room in the factor ring, until its patches are drawn.
        let in_ring = hull.factor_ring_words / (size * factor_count(hull.tessellation.domain) as u32);
        let per_round = hull.off_chip_buffers.min(in_ring).max(1) as usize;
        loop {
            let round: Vec<_> = groups.by_ref().take(per_round).collect();
            if round.is_empty() {
                return Ok(());
            }
            self.run_round(hull, &round)?;
        }
    }

    fn run_round(&mut self, hull: &HullStage, groups: &[Patches]) -> Flow<()> {
        let (lanes, count, index_offset) =
            (lanes(&hull.program), factor_count(hull.tessellation.domain), self.state.index_offset);
        let group_words = patches_in_group(hull) as usize * count;
        let inputs = GroupInputs {
            stage: Stage::Hull,
            is_merged: true,
            threads: lanes as u16,
            lds_bytes: hull.lds_bytes,
            messages: 0,
        };
        self.run(&hull.program, inputs, groups.len(), |number, threads| {
            let Patches { control_points, first_id, instance } = groups[number];
            let counts = [hull.input_points, hull.output_points].map(|points| control_points.len() * points as usize);
            let info = merged_wave_info(counts, 0, lanes as usize, 1);
            threads[0].scalars[..3].copy_from_slice(&[
                number as u32 * hull.off_chip_bytes,
                info,
                (4 * number * group_words) as u32,
            ]);
            for ((thread, lane), index) in threads.iter_mut().zip(0..).zip(control_points.iter().copied().flatten()) {
                thread.vectors[2..6].copy_from_slice(&[index.wrapping_add(index_offset), lane, 0, instance]);
            }
            for (thread, lane) in threads[..counts[1]].iter_mut().zip(0..) {
                let (patch, point) = (lane / hull.output_points, lane % hull.output_points);
                thread.vectors[..2].copy_from_slice(&[first_id + patch, patch | point << 8]);
            }
        })?;
        let mut factors = vec![0; groups.len() * group_words];
        self.stages.read(hull.factor_ring, &mut factors).map_err(|refusal| refusal.in_stage(Stage::Hull))?;
        for ((group, factors), number) in groups.iter().zip(factors.chunks(group_words)).zip(0..) {
            let patches = group.control_points.len() as u64;
            self.counts.patches += patches;
            self.counts.input_primitives += patches;
            self.counts.vertices += patches * u64::from(hull.input_points);
            for (factors, patch) in factors.chunks(count).zip(0..patches as u32) {
                let (mesh, id) =
                    (tessellate(&hull.tessellation, bytemuck::cast_slice(factors)), group.first_id + patch);
                if mesh.has_diagonals && !self.notes.contains(&DIAGONALS) {
                    self.notes.push(DIAGONALS);
                }
                for corners in &mesh.primitives {
                    let vertex = |corner: usize| {
                        let [u, v] = mesh.points[corners[corner.min(2)] as usize].map(f32::to_bits);
                        [u, v, patch, id]
                    };
                    let (instance, off_chip_offset) = (group.instance, number * hull.off_chip_bytes);
                    self.push(InputPrimitive { vertices: std::array::from_fn(vertex), id, instance, off_chip_offset })?;
                }
            }
        }
        self.flush()
    }
}

/// As many as one wave holds.
fn patches_in_group(hull: &HullStage) -> u32 {
    hull.patches_in_group.min(lanes(&hull.program) / hull.input_points.max(hull.output_points))
}
