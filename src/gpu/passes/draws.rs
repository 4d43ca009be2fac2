//! Splits a draw into ordinary draws: one for each part that the geometry engine routes, and for each of those
//! that [`split`] makes.

use super::PassEncoder;
use crate::capture::EventId;
use crate::geometry::{Flow, GeometryCounts};
use crate::gpu::context::GpuContext;
use crate::gpu::counters;
use crate::gpu::draw::{self, split};
use crate::gpu::plan::EventPlan;
use crate::gpu::report::EventReport;
use crate::pm4::Registers;
use crate::pm4::state::{DispatchState, DrawCall, DrawState, GeometryState};
use crate::refusal::{Refusal, RefusalKind, Stage};

/// Takes an ordinary draw, which has one sample and needs no geometry engine.
pub type Rasterise<'a> =
    dyn FnMut(&mut PassEncoder, &mut GpuContext, &DrawState, &DrawCall, &mut EventReport) -> Flow<()> + 'a;

impl PassEncoder {
    pub fn run_dispatch(
        &mut self,
        cx: &mut GpuContext,
        event: EventId,
        state: &DispatchState,
        report: &mut EventReport,
    ) -> Flow<()> {
        self.run_planned(cx, event, state, report, |encoder, cx, state, report| {
            let mut plan = EventPlan::default();
            plan.add_dispatch(&mut encoder.planner, cx, state, report).map(|()| plan)
        })
    }

    /// Plans a draw and runs it. Returns what it adds to the chip's counters.
    pub fn run_afresh(
        &mut self,
        cx: &mut GpuContext,
        event: EventId,
        (registers, mut state, call): (&Registers, DrawState, &DrawCall),
        report: &mut EventReport,
    ) -> Flow<GeometryCounts> {
        tracing::trace!(event = event.0, "planning a draw afresh");
        self.follow_write_bases(cx, event, call, &mut state, &mut report.notes)?;
        self.run_draw(cx, event, (registers, &state, call), report)?;
        Ok(report.geometry.as_deref().copied().unwrap_or_else(|| counters::of_plain_draw(&state, call)))
    }

    fn run_draw(
        &mut self,
        cx: &mut GpuContext,
        event: EventId,
        (registers, state, call): (&Registers, &DrawState, &DrawCall),
        report: &mut EventReport,
    ) -> Flow<()> {
        report.notes.extend(state.multisample.note.map(String::from));
        if state.multisample.resolves {
            return Ok(self.resolve(cx, event, state, call, report)?);
        }
        if state.geometry.is_some() || split::is_needed(state) {
            report.targets = draw::Targets::choose(&cx.batch.device, state, &mut Vec::new())?.report(state);
            self.fast_clears.resolve_targets(cx, event, state, &mut report.notes)?;
        }
        self.for_each_part(cx, event, (registers, state, call), report, &mut |encoder, cx, state, call, report| {
            encoder.run_planned(cx, event, state, report, |encoder, cx, state, report| {
                let mut plan = EventPlan::default();
                plan.add_draw(&mut encoder.planner, cx, (state, call), report)?;
                encoder.fast_clears.resolve_targets(cx, event, state, &mut report.notes)?;
                Ok(plan)
            })
        })
    }

    pub fn for_each_part(
        &mut self,
        cx: &mut GpuContext,
        event: EventId,
        (registers, state, call): (&Registers, &DrawState, &DrawCall),
        report: &mut EventReport,
        draw: &mut Rasterise,
    ) -> Flow<()> {
        draw::check_size(call)?;
        if let Some(geometry) = &state.geometry {
            return self.run_groups(cx, event, (state, geometry, call), report, draw);
        }
        let drawn = match split::is_needed(state) {
            true => self.for_each_split(cx, state, call, report, draw),
            false => draw(self, cx, state, call, report),
        };
        match drawn {
            Err(refusals) if refusals.iter().all(needs_groups) => {
                report.forget_plan();
                self.run_groups(cx, event, (state, &GeometryState::decode(registers, state)?, call), report, draw)
            }
            drawn => drawn,
        }
    }

    pub(super) fn for_each_split(
        &mut self,
        cx: &mut GpuContext,
        state: &DrawState,
        call: &DrawCall,
        report: &mut EventReport,
        draw: &mut Rasterise,
    ) -> Flow<()> {
        if let Some(inexact) = split::order_at_risk(state).filter(|_| self.may_overlap(cx, state, call)) {
            report.notes.push(format!("where the draw's primitives overlap, {inexact}"));
        }
        let shades_samples = state.multisample.shades_samples && !split::exports_stencil(state);
        for (state, number) in split::parts(state).zip(0..) {
            let part = &mut EventReport::default();
            let drawn = draw(self, cx, &state, call, part);
            let is_own = shades_samples || state.multisample.count == 1 && state.depth_stencil.exported_bits.is_none();
            if number > 0 && part.writing_stages().any(|stage| stage != Stage::Pixel || !is_own) {
                part.notes.push("the draw is replayed in several parts, and each does its stores and atomics".into());
            }
            report.add_pass(part);
            drawn?;
        }
        Ok(())
    }
}

/// Whether the refusal says only that the host's vertex stage cannot run an NGG program, which can then run in whole groups.
pub fn needs_groups(refusal: &Refusal) -> bool {
    (refusal.kind, refusal.stage) == (RefusalKind::UnsupportedStage, Some(Stage::Vertex))
}
