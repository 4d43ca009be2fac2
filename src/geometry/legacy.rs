//! The stages without NGG: a geometry program that writes to the GSVS ring, and the VS stage with its stream-out.

use super::packing::{Group, InputPrimitive, Packing};
use super::shaded::ShadedPrimitive;
use super::{Flow, GeometryEngine, Shaded, Stages, lanes, limited};
use crate::analysis::GroupInputs;
use crate::isa::micro::GeometryMessage;
use crate::pm4::state::{GeometryStage, LegacyGeometry, Primitive};
use crate::refusal::{Refusal, RefusalKind, Stage};

/// The ring interleaves the words of this many threads.
const RING_THREADS: u32 = 16;

impl<S: Stages> GeometryEngine<'_, S> {
    pub(super) fn run_legacy_geometry(
        &mut self,
        stage: &GeometryStage,
        legacy: &LegacyGeometry,
        primitives: &[InputPrimitive],
    ) -> Flow<()> {
        let (lanes, geometry) = (lanes(&legacy.program), self.geometry);
        let packing = Packing {
            corners: self.corners,
            invocations: stage.invocations,
            max_vertices: limited(lanes, geometry.group_vertices),
            max_primitives: limited(lanes, geometry.group_primitives),
            shares_vertices: true,
        };
        // There is room for a cut after each vertex, and as many messages again.
        let messages = (4 * stage.max_vertices + 16) as u16;
        let inputs = GroupInputs {
            stage: Stage::Geometry,
            is_merged: true,
            threads: lanes as u16,
            lds_bytes: legacy.lds_bytes,
            messages,
        };
        let wave_words = legacy.item_words * lanes;
        let in_ring = legacy.ring_bytes.min(u32::MAX.into()) / u64::from(4 * wave_words.max(1));
        for groups in packing.pack(primitives).chunks(Self::groups_per_run(inputs).min(in_ring as usize).max(1)) {
            let outputs = self.run(&legacy.program, inputs, groups.len(), |number, threads| {
                groups[number].launch_merged(
                    threads,
                    lanes as usize,
                    4 * number as u32 * wave_words,
                    geometry.vertex_stride,
                );
            })?;
            let mut streams: [Vec<InputPrimitive>; 4] = Default::default();
            for (group, number) in groups.iter().zip(0..) {
                self.count_vertices(group.vertices.len());
                self.counts.geometry_invocations += group.primitives.len() as u64;
                for lane in 0..group.primitives.len() as u32 {
                    let log = &outputs.record(number * lanes + lane)[outputs.layout.message_count_word() as usize..];
                    let sent = log[1..].get(..log[0] as usize).ok_or_else(|| too_many_messages(messages))?;
                    for (stream, primitives) in streams.iter_mut().enumerate() {
                        let threads_words = RING_THREADS * legacy.vertex_words[stream] * stage.max_vertices;
                        let first = (number * wave_words + legacy.stream_starts[stream] * lanes + lane % RING_THREADS)
                            .wrapping_add((lane / RING_THREADS).wrapping_mul(threads_words));
                        self.assemble_strips(stage, sent, stream, |corners| {
                            let vertex = |n: usize| [first.wrapping_add(corners[n.min(2)] * RING_THREADS), 0, 0, 0];
                            primitives.push(InputPrimitive {
                                vertices: std::array::from_fn(vertex),
                                instance: group.instance,
                                ..Default::default()
                            });
                        });
                    }
                }
            }
            for (stream, primitives) in streams.iter().enumerate() {
                self.counts.geometry_primitives += primitives.len() as u64;
                if stream == 0 || geometry.streamout.streams[stream].is_some() {
                    self.run_legacy_vertices(stream, primitives)?;
                }
            }
        }
        Ok(())
    }

    /// Emits the primitives that one thread's messages make in a stream, as numbers of its vertices.
    fn assemble_strips(&self, stage: &GeometryStage, sent: &[u32], stream: usize, mut emit: impl FnMut([u32; 3])) {
        let topology = match stage.output {
            Primitive::Lines => Primitive::LineStrip,
            Primitive::Triangles => Primitive::TriangleStrip,
            list => list,
        };
        let (mut strips, mut emitted) = (vec![Vec::new()], 0);
        for message in sent.iter().map(|&word| GeometryMessage(word as u16)).filter(|it| it.stream() == stream) {
            if let Some(strip) = strips.last_mut().filter(|_| message.emits() && emitted < stage.max_vertices) {
                strip.push(emitted);
                emitted += 1;
            }
            strips.extend(message.cuts().then(Vec::new));
        }
        for strip in strips {
            topology.assemble(&strip, self.state.raster.provoking_last, |primitive| emit(primitive.corners));
        }
    }

    /// Runs a vertex, domain or copy program. Only stream 0 is rasterised.
    pub(super) fn run_legacy_vertices(&mut self, stream: usize, primitives: &[InputPrimitive]) -> Flow<()> {
        let (state, geometry) = (self.state, self.geometry);
        let (lanes, corners) = (lanes(&state.vertex.program), state.primitive.corners());
        let shares_vertices = geometry.streamout.streams[stream].is_none() && !geometry.primitive_ids;
        let packing =
            Packing { corners, invocations: 1, max_vertices: lanes, max_primitives: u32::MAX, shares_vertices };
        let inputs =
            GroupInputs { stage: Stage::Vertex, is_merged: false, threads: lanes as u16, lds_bytes: 0, messages: 0 };
        let is_first_stage = geometry.hull.is_none() && geometry.geometry.is_none();
        for groups in packing.pack(primitives).chunks(Self::groups_per_run(inputs)) {
            let scalars: Vec<_> = groups.iter().map(|group| self.stream_out(stream, group)).collect();
            let outputs = self.run(&state.vertex.program, inputs, groups.len(), |number, threads| {
                threads[0].scalars[..scalars[number].len()].copy_from_slice(&scalars[number]);
                for (thread, vertex) in threads.iter_mut().zip(&groups[number].vertices) {
                    thread.active = 1;
                    thread.vectors[..4].copy_from_slice(vertex);
                }
                for primitive in groups[number].primitives.iter().filter(|_| is_first_stage && geometry.primitive_ids) {
                    primitive.threads[..corners]
                        .iter()
                        .for_each(|&thread| threads[thread as usize].vectors[2] = primitive.id);
                }
            })?;
            if geometry.geometry.is_none() {
                self.count_vertices(groups.iter().map(|group| group.vertices.len()).sum());
            }
            let primitives = groups.iter().zip((0..).step_by(lanes as usize)).flat_map(|(group, first): (_, u32)| {
                group.primitives.iter().map(move |primitive| ShadedPrimitive {
                    corners: [0, 1, 2].map(|corner| first + primitive.threads[corner.min(corners - 1)]),
                    instance: group.instance,
                })
            });
            if stream == 0 {
                self.rasterise(Shaded { primitives: primitives.collect(), outputs })?;
            }
        }
        Ok(())
    }

    /// Reserves room for the whole primitives of a wave that fit, and returns the SGPRs that follow its user data.
    fn stream_out(&mut self, stream: usize, group: &Group) -> Vec<u32> {
        let (streamout, corners) = (&self.geometry.streamout, self.state.primitive.corners() as u32);
        let offsets: [u32; 4] =
            std::array::from_fn(|n| streamout.buffers[n].offset.wrapping_add(self.counts.streamed_words[n]));
        let mut vertices = 0;
        if let Some(mask) = streamout.streams[stream] {
            let used = || streamout.buffers.iter().enumerate().filter(move |(n, _)| mask >> n & 1 != 0);
            let room =
                used().filter_map(|(n, it)| it.size.saturating_sub(offsets[n]).checked_div(it.stride * corners)).min();
            let written = room.unwrap_or(0).min(group.primitives.len() as u32);
            vertices = written * corners;
            used().for_each(|(n, buffer)| self.counts.streamed_words[n] += vertices * buffer.stride);
            self.counts.streams[stream][0] += group.primitives.len() as u64;
            self.counts.streams[stream][1] += u64::from(written);
        }
        // The first word is also there without stream-out, if the off-chip offset follows it.
        let config =
            (streamout.has_config || streamout.has_off_chip_offset).then_some(vertices << 16 | (stream as u32) << 24);
        let write_index = streamout.has_config.then_some(0);
        let offsets =
            offsets.into_iter().zip(streamout.has_offset).filter_map(|(offset, wanted)| wanted.then_some(offset));
        let off_chip = streamout.has_off_chip_offset.then_some(group.off_chip_offset);
        config.into_iter().chain(write_index).chain(offsets).chain(off_chip).collect()
    }
}

fn too_many_messages(limit: u16) -> Refusal {
    let message = format!("a thread sent more than {limit} messages, far more than VGT_GS_MAX_VERT_OUT allows for");
    Refusal::new(RefusalKind::InputLimit, message, "Step the geometry program to see its `s_sendmsg`s.")
        .in_stage(Stage::Geometry)
}
