//! The fragments that a draw has at one pixel, up to the end of the pixel program.

use std::ops::ControlFlow;
use std::sync::Arc;

use super::provenance::{LaneHistory, Origin, Suspect, TexelRead};
use super::{DrawLaunch, MAX_STEPS, PagedMemory, Quad, Rejection, ScreenPrimitive, Wave};
use crate::isa::ExportTarget;
use crate::pm4::state::{ColourTarget, Distance, ExportFormat};
use crate::refusal::{CodeOffset, Refusal, RefusalKind};

/// The fragments of one draw that are listed under a pixel.
const MAX_FRAGMENTS: usize = 256;

/// What became of a fragment.
#[derive(Clone, Debug, PartialEq)]
pub enum Fate {
    /// Its whole primitive was dropped.
    Rejected(Rejection),
    Clipped(Distance),
    Scissored,
    Discarded(CodeOffset),
    /// The stored depth is outside the depth bounds.
    OutOfBounds {
        stored: f32,
    },
    FailedStencil {
        stored: u8,
    },
    FailedDepth {
        stored: f32,
    },
    /// It passed, and a write mask kept it from the target.
    Masked,
    /// It was written, and left the value as it was.
    Unchanged,
    Written,
    /// The interpreter could not run its pixel program to the end.
    Unknown(Refusal),
}

impl Fate {
    /// Whether the rasteriser made the fragment at all.
    pub fn is_rasterised(&self) -> bool {
        !matches!(self, Self::Rejected(_) | Self::Clipped(_) | Self::Scissored)
    }
}

/// A fragment on its way to the tests.
#[derive(Clone, Debug)]
pub struct ShadedFragment {
    pub primitive: Arc<ScreenPrimitive>,
    /// Its fate, if that is settled already.
    pub ended: Option<Fate>,
    /// What the program exported for the colour target, and the second source of a blend.
    pub colour: Option<[f64; 4]>,
    pub(super) second_colour: [f64; 4],
    pub depth: f32,
    /// The reference that the program exported.
    pub(super) stencil: Option<u8>,
    /// How far from `depth` another rasteriser's rounding may put it.
    pub(super) depth_error: f32,
    /// Where the colour got a NaN, an infinity, a zero alpha for its blend, or its black.
    pub origin: Option<Origin>,
    pub texels: Vec<TexelRead>,
}

/// The fragments in drawing order, and why the list is not whole, if it is not.
pub struct PixelFragments {
    pub fragments: Vec<ShadedFragment>,
    pub cut_short: Option<Refusal>,
}

impl DrawLaunch {
    /// `target` is the colour target whose export is wanted.
    pub fn fragments(
        &self,
        memory: &mut PagedMemory,
        pixel: [u32; 2],
        target: Option<&ColourTarget>,
    ) -> PixelFragments {
        let too_much = |message: String| Refusal::new(RefusalKind::InputLimit, message, "Choose another pixel.");
        let mut primitives = Vec::new();
        let listed = self.all_primitives(memory, |primitive| {
            primitives
                .extend(primitive.filter(|primitive| self.shows(primitive) && primitive.holds(pixel)).map(Arc::new));
            if primitives.len() > MAX_FRAGMENTS { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        let (mut fragments, mut cut_short, mut steps) = (Vec::new(), listed.err(), 0);
        for primitive in primitives {
            if fragments.len() == MAX_FRAGMENTS {
                cut_short = Some(too_much(format!("the draw has more than {MAX_FRAGMENTS} fragments here")));
            } else if steps > MAX_STEPS {
                cut_short = Some(too_much(format!("the fragments take more than {MAX_STEPS} instructions")));
            } else {
                let mut fragment = ShadedFragment::rasterised(primitive, pixel);
                if fragment.ended.is_none() && self.pixel_stage().is_ok() {
                    let ran = self.shade(memory, &mut fragment, pixel, target, &mut steps);
                    fragment.ended = ran.err().map(Fate::Unknown).or(fragment.ended);
                }
                fragments.push(fragment);
            }
        }
        PixelFragments { fragments, cut_short }
    }

    fn shade(
        &self,
        memory: &mut PagedMemory,
        fragment: &mut ShadedFragment,
        pixel @ [x, y]: [u32; 2],
        target: Option<&ColourTarget>,
        steps: &mut usize,
    ) -> Result<(), Refusal> {
        let ((program, stage), lane) = (self.pixel_stage()?, (x % 2 + y % 2 * 2) as usize);
        let mut group = self.pixel_group(&[Quad::around(&fragment.primitive, pixel)])?;
        let mut history = LaneHistory::new(program, Wave::clone(&group.waves()[0]), lane);
        let ran = group.run(memory, |group, step| history.record(&group.waves()[0], step));
        *steps += group.steps();
        ran?;
        let wave = &group.waves()[0];
        let export = |wanted| wave.exports(lane).find(|&(target, _)| target == wanted).map(|(_, exported)| exported);
        let exported = export(ExportTarget::Depth).unwrap_or_default();
        let (depth, mask) = (exported.channels[0], exported.integer(2));
        fragment.stencil = stage.exports_stencil.then(|| exported.integer(1).unwrap_or(0) as u8);
        let samples = &self.state.multisample;
        let is_masked_out = stage.exports_mask && mask.is_some_and(|mask| mask >> samples.current & 1 == 0);
        let at_mask = || history.last_export(ExportTarget::Depth).filter(|_| is_masked_out);
        let alpha =
            export(ExportTarget::Colour(0)).and_then(|exported| exported.numbers(self.state.colour[0].as_ref())[3]);
        let is_too_clear = samples.alpha_to_coverage
            && alpha.is_some_and(|alpha| alpha < (f64::from(samples.current) + 0.5) / f64::from(samples.count));
        let at_alpha = || history.last_export(ExportTarget::Colour(0)).filter(|_| is_too_clear);
        fragment.ended = history.discarded_at.or_else(at_mask).or_else(at_alpha).map(Fate::Discarded);
        if let Some(depth) = depth.filter(|_| stage.exports_depth) {
            let [least, most] = self.state.viewport.depth_range();
            fragment.depth = f32::from_bits(depth).clamp(least, most);
        }
        fragment.texels = history.texels().collect();
        let Some(target) = target.filter(|_| fragment.ended.is_none()) else { return Ok(()) };
        let alpha = if target.export_format == ExportFormat::RedAlpha32 { 1 } else { 3 };
        let colour = |number| {
            let numbers = export(ExportTarget::Colour(number))?.numbers(Some(target)).map(|it| it.unwrap_or(0.0));
            Some([numbers[0], numbers[1], numbers[2], numbers[alpha]])
        };
        (fragment.colour, fragment.second_colour) = (colour(target.export), colour(1).unwrap_or_default());
        fragment.origin = fragment.colour.and_then(|colour| {
            let (suspect, channel) = suspect_channel(colour, target)?;
            let exported = if channel == 3 { alpha } else { channel };
            Some(Origin { channel, ..history.origin(ExportTarget::Colour(target.export), exported, suspect)? })
        });
        Ok(())
    }
}

impl ShadedFragment {
    fn rasterised(primitive: Arc<ScreenPrimitive>, pixel: [u32; 2]) -> Self {
        let ended = (primitive.rejection.map(Fate::Rejected))
            .or_else(|| primitive.clipped_by(pixel).map(Fate::Clipped))
            .or_else(|| (!primitive.covers(pixel)).then_some(Fate::Scissored));
        let depth = primitive.depth_at(pixel);
        // Interpolation in floats loses a few bits, and corners may snap to a neighbouring subpixel.
        let depth_error = depth.abs() * 8.0 * f32::EPSILON + primitive.depth_slope() / 128.0;
        let (colour, second_colour, origin, texels) = Default::default();
        Self { primitive, ended, colour, second_colour, depth, stencil: None, depth_error, origin, texels }
    }
}

/// The value in a colour that is most likely to be what is wrong with it.
fn suspect_channel(colour: [f64; 4], target: &ColourTarget) -> Option<(Suspect, usize)> {
    let find = |suspect: Suspect| Some((suspect, colour.iter().position(|&value| suspect.is(value as f32))?));
    let zero = match () {
        () if target.blend.is_some() && colour[3] == 0.0 => Some(3),
        () => (colour[..3] == [0.0; 3]).then_some(0),
    };
    find(Suspect::NaN).or_else(|| find(Suspect::Infinity)).or(zero.map(|channel| (Suspect::Zero, channel)))
}
