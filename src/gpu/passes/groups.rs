//! Runs a draw's hull, geometry and vertex programs as compute, for the geometry engine, and draws what they export.

use super::PassEncoder;
use super::draws::Rasterise;
use crate::analysis::{GroupInputs, ThreadLaunch, ThreadOutputs};
use crate::capture::{Address, EventId};
use crate::geometry::{Flow, GeometryEngine, GroupOutputs, Route, Shaded, Stages};
use crate::gpu::context::GpuContext;
use crate::gpu::draw;
use crate::gpu::plan::EventPlan;
use crate::gpu::report::EventReport;
use crate::isa::ExportTarget;
use crate::pm4::on_chip::{PassBuffer, raw_descriptor};
use crate::pm4::state::{
    DrawCall, DrawState, GeometryState, IndexBuffer, IndexFormat, ShadedLayout, StageProgram, VertexMode,
};
use crate::refusal::Refusal;

/// The room for the program that reads shaded vertices.
const CODE_BYTES: u64 = 1 << 10;

struct DeviceStages<'a, 'cx, 'draw> {
    encoder: &'a mut PassEncoder,
    cx: &'a mut GpuContext<'cx>,
    event: EventId,
    state: &'a DrawState,
    geometry: &'a GeometryState,
    report: &'a mut EventReport,
    draw: &'a mut Rasterise<'draw>,
    has_drawn: bool,
}

impl PassEncoder {
    pub(super) fn run_groups(
        &mut self,
        cx: &mut GpuContext,
        event: EventId,
        (state, geometry, call): (&DrawState, &GeometryState, &DrawCall),
        report: &mut EventReport,
        draw: &mut Rasterise,
    ) -> Flow<()> {
        let indices = draw::indices(cx, call)?;
        let mut stages = DeviceStages { encoder: self, cx, event, state, geometry, report, draw, has_drawn: false };
        let mut engine = GeometryEngine::new(&mut stages, state, geometry);
        let (ran, counts, notes) = (engine.draw(call, &indices), engine.counts, engine.notes);
        stages.report.geometry = Some(Box::new(counts));
        stages.report.notes.extend(notes.into_iter().map(String::from));
        ran?;
        // A draw that makes no primitive still has a pixel program and targets to show.
        if stages.has_drawn {
            Ok(())
        } else {
            stages.draw_routes(&GroupOutputs::default(), &[], &[(Route::default(), 0)])
        }
    }
}

impl Stages for DeviceStages<'_, '_, '_> {
    fn run(&mut self, program: &StageProgram, inputs: GroupInputs, threads: &[ThreadLaunch]) -> Flow<GroupOutputs> {
        let (groups, borders) = ((threads.len() / usize::from(inputs.threads)) as u32, self.state.border_colours);
        let plan =
            |encoder: &mut PassEncoder, cx: &mut GpuContext, program: &StageProgram, report: &mut EventReport| {
                let mut plan = EventPlan::default();
                plan.add_groups(&mut encoder.planner, cx, (program, inputs, groups), borders, report).map(|()| plan)
            };
        let (encoder, event, part) = (&mut *self.encoder, self.event, &mut EventReport::default());
        let outputs = plan(encoder, self.cx, program, part).and_then(|planned| {
            let layout = ThreadOutputs::new(planned.stages[0].lifted.program(), inputs);
            let mut words = vec![0; threads.len() * layout.words() as usize];
            part.forget_plan();
            self.cx.with_buffer(PassBuffer::Launch, size_of_val(threads) as u64, |cx| {
                cx.upload(PassBuffer::Launch.address(), threads)?;
                cx.with_buffer(PassBuffer::Exports, 4 * words.len() as u64, |cx| {
                    encoder.run_planned(cx, event, program, part, plan)?;
                    Ok(cx.download(PassBuffer::Exports.address(), &mut words)?)
                })
            })?;
            Ok(GroupOutputs { layout, words })
        });
        self.report.add_pass(part);
        outputs
    }

    fn read(&mut self, address: Address, words: &mut [u32]) -> Result<(), Refusal> {
        self.cx.download(address, words)
    }

    fn rasterise(&mut self, shaded: Shaded) -> Flow<()> {
        let (routed, corners) = (shaded.by_route(self.state, self.geometry), self.state.primitive.corners());
        let indices: Vec<u32> =
            routed.iter().flat_map(|(_, primitive)| &primitive.corners[..corners]).copied().collect();
        let runs = routed.chunk_by(|a, b| a.0 == b.0).map(|run| (run[0].0, (run.len() * corners) as u32));
        if indices.is_empty() { Ok(()) } else { self.draw_routes(&shaded.outputs, &indices, &runs.collect::<Vec<_>>()) }
    }
}

impl DeviceStages<'_, '_, '_> {
    /// Each route takes that many of the indices, as an ordinary draw whose vertex program only reads `outputs`.
    fn draw_routes(&mut self, outputs: &GroupOutputs, indices: &[u32], routes: &[(Route, u32)]) -> Flow<()> {
        let (code, vertex_bytes) = (PassBuffer::Vertices.address(), 4 * outputs.words.len() as u32);
        let vertices = code + CODE_BYTES;
        let mut address = vertices + u64::from(vertex_bytes);
        let program = StageProgram::plain(code, &raw_descriptor(vertices, vertex_bytes));
        let Self { encoder, cx, state, report, draw, has_drawn, .. } = self;
        *has_drawn = true;
        cx.with_buffer(PassBuffer::Vertices, CODE_BYTES + u64::from(vertex_bytes) + 4 * indices.len() as u64, |cx| {
            cx.upload(code, &copy_program(&outputs.layout))?;
            if !indices.is_empty() {
                cx.upload(vertices, &outputs.words)?;
                cx.upload(address, indices)?;
            }
            routes.iter().try_for_each(|&(Route { layer, viewport }, count)| {
                let mut state = state.routed(layer, viewport);
                (state.vertex.program, state.vertex.mode) = (program.clone(), VertexMode::Legacy);
                state.vertex.shaded = Some(shaded_layout(&outputs.layout));
                let indices = (count > 0).then_some(IndexBuffer { address, capacity: count, format: IndexFormat::U32 });
                address = address + 4 * u64::from(count);
                encoder.for_each_split(cx, &state, &DrawCall { count, instances: 1, indices }, report, &mut **draw)
            })
        })
    }
}

fn shaded_layout(layout: &ThreadOutputs) -> ShadedLayout {
    let exported = (0..32).filter_map(|number| Some((number, layout.word_of(ExportTarget::Parameter(number))?)));
    ShadedLayout {
        words: layout.words(),
        first_parameter: exported.clone().next().map_or(0, |(_, word)| word),
        parameters: exported.map(|(number, _)| 1 << number).sum(),
    }
}

/// The machine code of a vertex program that exports the record with its index. Its user data is their V#.
fn copy_program(layout: &ThreadOutputs) -> Vec<u32> {
    /// `v_mul_u32_u24 v0, literal, v0`
    const MULTIPLY: u32 = 0x1600_00ff;
    /// `buffer_load_dwordx4 v[4:7], v0, s[0:3], 0 offen`, with the offset in the low bits.
    const LOAD: [u32; 2] = [0xe038_1000, 0x8000_0400];
    /// `exp v4, v5, v6, v7`, with the target at bit 4.
    const EXPORT: [u32; 2] = [0xf800_000f, 0x0706_0504];
    const END: u32 = 0xbf81_0000;
    let copies = layout.targets.iter().zip(0..).filter_map(|(&target, index): (_, u32)| {
        let target = match target {
            ExportTarget::Position(number) => 12 + u32::from(number),
            ExportTarget::Parameter(number) => 32 + u32::from(number),
            _ => return None,
        };
        Some([LOAD[0] | (16 * index), LOAD[1], EXPORT[0] | target << 4, EXPORT[1]])
    });
    [MULTIPLY, 4 * layout.words()].into_iter().chain(copies.flatten()).chain([END]).collect()
}
