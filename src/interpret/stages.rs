//! Runs the groups of a draw that needs the geometry engine, one after another.

use std::collections::BTreeMap;
use std::ops::{ControlFlow, Range};

use super::launch::{environment, new_wave};
use super::memory::Pages;
use super::raster::ExportedVertex;
use super::{DrawLaunch, MAX_STEPS, PagedMemory, ScreenPrimitive, ShadedVertex, Workgroup};
use crate::analysis::{GroupInputs, Inputs, LaunchValue, ThreadLaunch, ThreadOutputs};
use crate::capture::Address;
use crate::geometry::{Flow, GeometryEngine, GroupOutputs, Shaded, Stages, stop_at};
use crate::isa::ExportTarget;
use crate::pm4::state::{GeometryState, StageProgram};
use crate::refusal::{Refusal, RefusalKind, Stage};

/// The instructions that all groups of a draw may run.
const MAX_DRAW_STEPS: usize = 4 * MAX_STEPS;

/// What the engine shows its caller.
pub(super) enum Progress<'a> {
    /// A group that is about to run, and the number of its first thread in the next [`Shaded`] of its stage.
    Group(&'a Workgroup, u32),
    Shaded(&'a Shaded),
}

struct InterpretedStages<'a, 'm> {
    draw: &'a DrawLaunch,
    memory: &'a mut PagedMemory<'m>,
    /// What the groups so far have written, such as control points.
    written: Pages,
    steps: usize,
    visit: &'a mut dyn FnMut(Progress) -> ControlFlow<()>,
}

impl DrawLaunch {
    pub(super) fn run_stages(
        &self,
        geometry: &GeometryState,
        memory: &mut PagedMemory,
        visit: &mut dyn FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<(), Refusal> {
        let indices = self.indices(memory)?;
        let mut stages = InterpretedStages { draw: self, memory, written: Pages::default(), steps: 0, visit };
        let ran = GeometryEngine::new(&mut stages, &self.state, geometry).draw(&self.call, &indices);
        ran.or_else(|refusals| refusals.into_iter().next().map_or(Ok(()), Err))
    }

    /// Some of a stage's groups, counted over all instances, before they have run; and how many the draw was seen to have.
    pub(super) fn groups_of_stage(
        &self,
        stage: Stage,
        numbers: Range<usize>,
        memory: &mut PagedMemory,
    ) -> Result<(Vec<Workgroup>, usize), Refusal> {
        let (mut found, mut count) = (Vec::new(), 0);
        if let Some(geometry) = &self.state.geometry {
            self.run_stages(geometry, memory, &mut |progress| {
                if let Progress::Group(group, _) = progress
                    && group.program().setup.stage == stage
                {
                    found.extend(numbers.contains(&count).then(|| group.clone()));
                    count += 1;
                }
                if count < numbers.end { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            })?;
        }
        Ok((found, count))
    }

    pub(super) fn staged_primitives(
        &self,
        geometry: &GeometryState,
        memory: &mut PagedMemory,
        mut visit: impl FnMut(ScreenPrimitive) -> ControlFlow<()>,
    ) -> Result<(), Refusal> {
        let (mut states, mut name) = (BTreeMap::new(), (u32::MAX, 0));
        let provoking = if self.state.raster.provoking_last { self.state.primitive.corners() - 1 } else { 0 };
        self.run_stages(geometry, memory, &mut |progress| {
            let Progress::Shaded(shaded) = progress else { return ControlFlow::Continue(()) };
            shaded.primitives.iter().try_for_each(|primitive| {
                let route = shaded.route(&self.state, geometry, primitive);
                let state = states.entry(route).or_insert_with(|| {
                    self.state.routed(route.layer, route.viewport).at_sample(self.state.multisample.current)
                });
                name = (primitive.instance, if name.0 == primitive.instance { name.1 + 1 } else { 0 });
                let vertices = primitive.corners.map(|thread| ExportedVertex::new(exports(shaded, thread)));
                visit(ScreenPrimitive::new(state, vertices.each_ref(), provoking, name))
            })
        })
    }

    /// A vertex's index is its place among the corners.
    pub(super) fn staged_vertices(
        &self,
        geometry: &GeometryState,
        memory: &mut PagedMemory,
        places: Range<u32>,
        instance: u32,
    ) -> Result<Vec<ShadedVertex>, Refusal> {
        let (mut vertices, mut index) = (Vec::new(), 0);
        self.for_each_corner(geometry, instance, memory, |shaded, thread, _| {
            let vertex = || ShadedVertex { index, exports: exports(shaded, thread).collect(), fetches: Vec::new() };
            vertices.extend(places.contains(&index).then(vertex));
            index += 1;
            if index < places.end { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        Ok(vertices)
    }

    /// Calls `visit` with each corner of an instance's primitives as they reach the rasteriser: the part of the draw that
    /// holds it, its thread there, and the group that has that thread.
    pub(super) fn for_each_corner(
        &self,
        geometry: &GeometryState,
        instance: u32,
        memory: &mut PagedMemory,
        mut visit: impl FnMut(&Shaded, u32, &Workgroup) -> ControlFlow<()>,
    ) -> Result<(), Refusal> {
        let (mut groups, corners) = (Vec::new(), self.state.primitive.corners());
        self.run_stages(geometry, memory, &mut |progress| match progress {
            Progress::Group(group, first) => {
                groups.truncate(if first == 0 { 0 } else { usize::MAX });
                groups.push((first, group.clone()));
                ControlFlow::Continue(())
            }
            Progress::Shaded(shaded) => {
                let primitives = shaded.primitives.iter().filter(|primitive| primitive.instance == instance);
                primitives.flat_map(|primitive| &primitive.corners[..corners]).try_for_each(|&thread| {
                    visit(shaded, thread, &groups[groups.partition_point(|(first, _)| *first <= thread) - 1].1)
                })
            }
        })
    }
}

fn exports(shaded: &Shaded, thread: u32) -> impl Iterator<Item = (ExportTarget, [f32; 4])> {
    let targets = shaded.outputs.layout.targets.iter().filter(|&&target| target != ExportTarget::Primitive);
    targets.filter_map(move |&target| Some((target, shaded.outputs.exported(thread, target)?.map(f32::from_bits))))
}

impl InterpretedStages<'_, '_> {
    fn group(&self, stage: &StageProgram, inputs: GroupInputs, threads: &[ThreadLaunch]) -> Result<Workgroup, Refusal> {
        let (draw, program) = (self.draw, self.draw.program(inputs.stage)?);
        let waves = threads.chunks(program.setup.wave.lanes() as usize).map(|threads| {
            let mut wave = new_wave(program, stage, Inputs::Group(inputs), |value, lane| match value {
                LaunchValue::GroupScalar(word) => Some(threads[0].scalars[usize::from(word)]),
                LaunchValue::GroupVector(word) => Some(threads[lane].vectors[usize::from(word)]),
                _ => None,
            });
            wave.set_exec(threads.iter().rfold(0, |exec, thread| exec << 1 | u64::from(thread.active)));
            wave
        });
        let mut group = Workgroup::new(
            environment(program, stage, inputs.lds_bytes, (draw.config, draw.state.border_colours)),
            waves,
        );
        group.written = self.written.clone();
        Ok(group)
    }
}

impl Stages for InterpretedStages<'_, '_> {
    fn run(&mut self, program: &StageProgram, inputs: GroupInputs, threads: &[ThreadLaunch]) -> Flow<GroupOutputs> {
        let layout = ThreadOutputs::new(self.draw.program(inputs.stage)?, inputs);
        let (size, mut words) = (layout.words() as usize, Vec::new());
        for threads in threads.chunks(inputs.threads.into()) {
            let mut group = self.group(program, inputs, threads)?;
            stop_at((self.visit)(Progress::Group(&group, (words.len() / size) as u32)))?;
            group.run(self.memory, |_, _| {})?;
            self.steps += group.steps();
            if self.steps > MAX_DRAW_STEPS {
                let message = format!("the draw's stages take more than {MAX_DRAW_STEPS} instructions");
                return Err(
                    Refusal::new(RefusalKind::InputLimit, message, "Step one of its first groups instead.").into()
                );
            }
            for (wave, lane) in group.waves().iter().flat_map(|wave| (0..wave.lanes()).map(move |lane| (wave, lane))) {
                let mut record = vec![0; size];
                for (first, target, exported) in
                    wave.exports(lane).filter_map(|(to, it)| Some((layout.word_of(to)?, to, it)))
                {
                    let flipped = if target == ExportTarget::Primitive { ThreadOutputs::NULL_PRIMITIVE } else { 0 };
                    record[first as usize..][..4]
                        .copy_from_slice(&exported.channels.map(|word| word.map_or(0, |word| word ^ flipped)));
                }
                let sent = wave
                    .messages
                    .iter()
                    .filter(|(_, exec)| exec >> lane & 1 != 0)
                    .map(|(message, _)| u32::from(message.0));
                let log = std::iter::once(sent.clone().count() as u32).chain(sent);
                record[layout.message_count_word() as usize..]
                    .iter_mut()
                    .zip(log)
                    .for_each(|(word, value)| *word = value);
                words.extend(record);
            }
            self.written = group.written;
        }
        Ok(GroupOutputs { layout, words })
    }

    fn read(&mut self, address: Address, words: &mut [u32]) -> Result<(), Refusal> {
        self.memory.read(&self.written, address, bytemuck::cast_slice_mut(words))
    }

    fn rasterise(&mut self, shaded: Shaded) -> Flow<()> {
        stop_at((self.visit)(Progress::Shaded(&shaded)))
    }
}
