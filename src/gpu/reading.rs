//! Questions to the renderer that change nothing that the guest or the tables can see.

use super::Renderer;
use super::memory::{check_plane_exists, element_span};
use super::passes::{FragmentCounter, FragmentCounts, needs_groups};
use super::report::{EventReport, LastWrite, Pixels, Plane};
use crate::capture::EventId;
use crate::pm4::Registers;
use crate::pm4::state::{DrawCall, DrawState};
use crate::refusal::Refusal;

impl Renderer {
    /// Adds a draw's fragments to `counter`.
    pub fn count(
        &mut self,
        event: EventId,
        counter: &mut FragmentCounter,
        registers: &Registers,
        call: &DrawCall,
    ) -> Result<(), Refusal> {
        let (state, (encoder, mut cx)) = (DrawState::decode(registers)?, self.parts());
        let (layer, sample) = (counter.slice / state.multisample.count, counter.slice % state.multisample.count);
        counter.check(&state)?;
        if state.geometry.is_none() && layer == 0 && state.multisample.mask >> sample & 1 != 0 {
            match encoder.count(&mut cx, counter, &state.at_sample(sample), call) {
                Err(refusal) if needs_groups(&refusal) => {}
                counted => return counted,
            }
        }
        // Exported stencil would give each fragment to several parts.
        let mut unsplit = state.clone();
        unsplit.pixel.iter_mut().for_each(|pixel| pixel.exports_stencil = false);
        // The stages before the rasteriser write memory, their rings at least.
        let (before, (encoder, mut cx)) = (self.checkpoint(), self.parts());
        let (draw, report) = ((registers, &unsplit, call), &mut EventReport::default());
        let counted = encoder.for_each_part(&mut cx, event, draw, report, &mut |encoder, cx, part, call, _| {
            let is_shown = (part.layer.min(state.layers() - 1), part.multisample.current) == (layer, sample);
            if is_shown { Ok(encoder.count(cx, counter, part, call)?) } else { Ok(()) }
        });
        self.restore(&before);
        counted.map_err(|mut refusals| refusals.remove(0))
    }

    pub fn counts(&mut self, counter: FragmentCounter) -> Result<FragmentCounts, Refusal> {
        counter.finish(&mut self.parts().1)
    }

    /// Turns the fast clears that a draw is about to find into texels. The draw must be one that does run.
    pub fn resolve_clears(&mut self, event: EventId, registers: &Registers) -> Result<(), Refusal> {
        let (encoder, mut cx) = self.parts();
        cx.memory.ledger.mark();
        encoder.resolve_clears(&mut cx, event, &DrawState::decode(registers)?)
    }

    /// As [`Self::pixels`], but a target stays on the device. That is quicker for one that is read only once.
    pub fn peek_pixels(&mut self, plane: &Plane) -> Result<Pixels, Refusal> {
        let (&Plane { surface, level, slice, select }, (_, cx)) = (plane, self.parts());
        check_plane_exists(&surface, level, slice)?;
        let layout = cx.memory.layout(&surface)?;
        let elements = cx.memory.peek_slice(cx.batch, &layout, level, slice)?;
        cx.batch.check()?;
        let [width, height, _] = surface.level_extent(level);
        Ok(Pixels { width, height, format: surface.format, select, elements })
    }

    /// One texel, as [`Pixels::texel`] gives it. `None` outside the plane.
    pub fn texel(&mut self, plane: &Plane, [x, y]: [u32; 2]) -> Result<Option<[f64; 4]>, Refusal> {
        let Some(element) = element_at(plane, [x, y])? else { return Ok(None) };
        let (&Plane { surface, level, select, .. }, (_, cx)) = (plane, self.parts());
        let (layout, side) = (cx.memory.layout(&surface)?, surface.format.block_side());
        let elements = cx.memory.peek_element(cx.batch, &layout, level, element)?;
        cx.batch.check()?;
        let block = Pixels { width: side, height: side, format: surface.format, select, elements };
        Ok(Some(block.texel(x % side, y % side)))
    }

    /// Who last wrote a texel. A draw counts as writing all of its targets.
    pub fn texel_writer(&mut self, plane: &Plane, pixel: [u32; 2]) -> Option<LastWrite> {
        let element = element_at(plane, pixel).ok()??;
        let layout = self.parts().1.memory.layout(&plane.surface).ok()?;
        self.last_write(element_span(&layout, plane.level, element).start)
    }
}

fn element_at(plane: &Plane, [x, y]: [u32; 2]) -> Result<Option<[u32; 3]>, Refusal> {
    check_plane_exists(&plane.surface, plane.level, plane.slice)?;
    let ([width, height, _], side) = (plane.surface.level_extent(plane.level), plane.surface.format.block_side());
    Ok((x < width && y < height).then_some([x / side, y / side, plane.slice]))
}
