//! A resolve: a draw that writes the mean of colour target 0's samples to target 1. It is done on the CPU.

use super::PassEncoder;
use crate::capture::EventId;
use crate::gpu::context::GpuContext;
use crate::gpu::draw::Targets;
use crate::gpu::report::{EventReport, TargetRole, Writer};
use crate::pm4::state::{DrawCall, DrawState};
use crate::pm4::{Format, Numeric};
use crate::refusal::{Refusal, RefusalKind};

impl PassEncoder {
    pub(super) fn resolve(
        &mut self,
        cx: &mut GpuContext,
        event: EventId,
        state: &DrawState,
        call: &DrawCall,
        report: &mut EventReport,
    ) -> Result<(), Refusal> {
        let (from, to) = match state.colour {
            [Some(from), Some(to), ..]
                if to.surface.samples == 1 && from.surface.format.packing == to.surface.format.packing =>
            {
                (from, to)
            }
            _ => {
                let message = "a resolve needs colour target 0, and a target 1 with its packing and one sample";
                return Err(Refusal::new(
                    RefusalKind::UnsupportedState,
                    message,
                    "Check both targets in the State panel.",
                ));
            }
        };
        report.targets = Targets::choose(&cx.batch.device, state, &mut Vec::new())?.report(state);
        report.targets.retain(|target| target.role == TargetRole::Colour(1));
        report.targets.iter_mut().for_each(|target| target.written = true);
        self.fast_clears.resolve_targets(cx, event, state, &mut report.notes)?;
        let mut covering = state.clone();
        (covering.colour, covering.depth, covering.pixel) = Default::default();
        covering.colour[0] = Some(to);
        let covered = self.coverage(cx, &covering, call)?;

        let (source, target, count) =
            (cx.memory.layout(&from.surface)?, cx.memory.layout(&to.surface)?, from.surface.samples);
        let samples =
            cx.memory.read_texels(cx.batch, &source, from.level, from.first_slice..from.first_slice + count)?;
        let mut texels = cx.memory.read_texels(cx.batch, &target, to.level, to.first_slice..to.first_slice + 1)?;
        let ([from_width, from_height, _], [to_width, to_height, _]) =
            (from.surface.level_extent(from.level), to.surface.level_extent(to.level));
        let (format, bytes) = (from.surface.format, from.surface.format.bytes() as usize);
        let plane_bytes = samples.len() / count as usize;
        for y in 0..covered.height.min(from_height).min(to_height) {
            for x in (0..covered.width.min(from_width).min(to_width))
                .filter(|x| covered.covered[(y * covered.width + x) as usize])
            {
                let at = |width: u32| (y * width + x) as usize * bytes;
                let of_pixel = samples.chunks(plane_bytes).map(|plane| &plane[at(from_width)..][..bytes]);
                mean(format, of_pixel, &mut texels[at(to_width)..][..bytes]);
            }
        }
        Ok(cx.memory.write_texels(cx.batch, Writer::Event(event), &target, to.level, to.first_slice, &texels)?)
    }
}

/// Integers are not averaged: they take their first sample.
fn mean<'a>(format: Format, samples: impl Iterator<Item = &'a [u8]> + Clone, into: &mut [u8]) {
    let Some(first) = samples.clone().next() else { return };
    if matches!(format.numeric, Numeric::Uint | Numeric::Sint) || samples.clone().all(|sample| sample == first) {
        return into.copy_from_slice(first);
    }
    let count = samples.clone().count() as f32;
    let sum = samples.fold([0.0; 4], |sum: [f32; 4], sample| {
        let channels = format.decode(sample);
        std::array::from_fn(|channel| sum[channel] + f32::from_bits(channels[channel]))
    });
    into.copy_from_slice(&format.encode(sum.map(|sum| (sum / count).to_bits()))[..into.len()]);
}
