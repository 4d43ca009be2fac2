//! Runs an NGG program, with or without a geometry half, and takes the primitives that it exports.

use super::packing::{InputPrimitive, Packing};
use super::shaded::ShadedPrimitive;
use super::{Flow, GeometryEngine, Shaded, Stages, lanes, limited};
use crate::analysis::{GroupInputs, ThreadOutputs};
use crate::isa::ExportTarget;
use crate::pm4::state::VertexMode;

/// In a primitive export, each corner has nine bits and an edge flag.
const CORNER_BITS: u32 = 10;
const CORNER_MASK: u32 = 0x1ff;

impl<S: Stages> GeometryEngine<'_, S> {
    pub(super) fn run_ngg(&mut self, primitives: &[InputPrimitive]) -> Flow<()> {
        let (state, geometry, stage) = (self.state, self.geometry, self.geometry.geometry.as_ref());
        // Each vertex that a geometry program may emit is exported by a thread of its own.
        let (lanes, amplification) = (lanes(&state.vertex.program), stage.map_or(1, |stage| stage.max_vertices.max(1)));
        let threads = amplification.next_multiple_of(lanes);
        let room = limited(threads, stage.map_or(0, |stage| stage.group_output)) / amplification;
        let packing = Packing {
            corners: self.corners,
            invocations: stage.map_or(1, |stage| stage.invocations),
            max_vertices: limited(threads, geometry.group_vertices),
            max_primitives: limited(room, geometry.group_primitives),
            shares_vertices: stage.is_some() || !geometry.primitive_ids,
        };
        let (stage_name, lds_bytes) = (state.last_stage(), state.vertex.lds_bytes);
        let inputs =
            GroupInputs { stage: stage_name, is_merged: true, threads: threads as u16, lds_bytes, messages: 0 };
        let is_passthrough = stage.is_none() && state.vertex.mode == VertexMode::Passthrough;
        let given = |threads: [u32; 6]| threads[0] | threads[1] << CORNER_BITS | threads[2] << (2 * CORNER_BITS);
        for groups in packing.pack(primitives).chunks(Self::groups_per_run(inputs)) {
            let outputs = self.run(&state.vertex.program, inputs, groups.len(), |number, threads| {
                let group = &groups[number];
                // The group's count of primitives is that of the threads which may export.
                let exporting = group.primitives.len() * amplification as usize;
                let group_info = number & 0xfff | group.vertices.len() << 12 | exporting << 22;
                group.launch_merged(threads, lanes as usize, group_info as u32, geometry.vertex_stride);
                for (thread, primitive) in threads.iter_mut().zip(&group.primitives).filter(|_| is_passthrough) {
                    thread.vectors[0] = given(primitive.threads);
                }
            })?;
            let (mut primitives, last_corner) = (Vec::new(), state.primitive.corners() as u32 - 1);
            for (group, first) in groups.iter().zip((0..).step_by(threads as usize)) {
                self.count_vertices(group.vertices.len());
                self.counts.geometry_invocations += stage.map_or(0, |_| group.primitives.len() as u64);
                let exported =
                    (0..threads).filter_map(|thread| match outputs.exported(first + thread, ExportTarget::Primitive) {
                        Some([word, ..]) => Some(word ^ ThreadOutputs::NULL_PRIMITIVE),
                        None => {
                            group.primitives.get(thread as usize).filter(|_| is_passthrough).map(|it| given(it.threads))
                        }
                    });
                for word in exported.filter(|word| word & ThreadOutputs::NULL_PRIMITIVE == 0) {
                    let corners = [0, 1, 2].map(|corner| word >> (last_corner.min(corner) * CORNER_BITS) & CORNER_MASK);
                    if corners.iter().all(|&corner| corner < threads) {
                        primitives
                            .push(ShadedPrimitive { corners: corners.map(|it| first + it), instance: group.instance });
                    }
                }
            }
            self.counts.geometry_primitives += stage.map_or(0, |_| primitives.len() as u64);
            self.rasterise(Shaded { outputs, primitives })?;
        }
        Ok(())
    }
}
