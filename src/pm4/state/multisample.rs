//! Multisampling. Each sample of a surface is a slice, and a draw is rasterised once for each, with its primitives moved
//! so that the pixel's centre falls on that sample. So any count and any sample positions work on any adapter.

use super::colour::MODE_RESOLVE;
use super::{DrawState, Float, StageProgram, unsupported};
use crate::pm4::field::*;
use crate::pm4::{Register, Registers};
use crate::refusal::Refusal;

const MAX_SAMPLES: usize = 16;
/// The registers with the sample positions of one pixel of a quad.
const WORDS_FOR_A_PIXEL: u32 = 4;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Multisample {
    /// Of the targets that the draw uses, or of the rasteriser if there are none.
    pub count: u32,
    /// The sample that this state rasterises.
    pub current: u32,
    /// From the pixel's centre, in 16ths of a pixel.
    offsets: [[i8; 2]; MAX_SAMPLES],
    /// A bit for each sample that may be written.
    pub mask: u16,
    /// The pixel program runs for each sample, and its attributes are the sample's.
    pub shades_samples: bool,
    pub position_at_sample: bool,
    pub alpha_to_coverage: bool,
    /// The draw averages the samples of colour target 0 into target 1.
    pub resolves: bool,
    /// What the draw asks for and is not replayed exactly.
    pub note: Option<&'static str>,
}

impl Multisample {
    pub(super) fn decode(registers: &Registers, state: &DrawState) -> Result<Self, Refusal> {
        let resolves = registers.field(CB_COLOR_CONTROL::MODE) == MODE_RESOLVE;
        let colour = state.colour.iter().flatten().filter(|target| target.write_mask != 0).map(|target| target.surface);
        let depth = state.depth.and_then(|target| target.depth.or(target.stencil)).filter(|_| !resolves);
        let mut counts = colour.chain(depth).map(|surface| surface.samples);
        let is_on = registers.flag(PA_SC_MODE_CNTL_0::MSAA_ENABLE) && registers.flag(PA_SC_AA_CONFIG::MSAA_NUM_SAMPLES);
        let has_targets = state.depth.is_some() || state.colour.iter().any(Option::is_some);
        let without_targets =
            if is_on && !has_targets { 1 << registers.field(PA_SC_AA_CONFIG::MSAA_NUM_SAMPLES).min(4) } else { 1 };
        let count = counts.next().unwrap_or(without_targets);
        if let Some(other) = counts.find(|&other| other != count) {
            return Err(unsupported(format_args!("targets of {count} and of {other} samples")));
        }
        let mask = registers.field(PA_SC_AA_MASK_X0Y0_X1Y0::AA_MASK_X0Y0) as u16;
        let alpha_to_coverage = registers.flag(DB_ALPHA_TO_MASK::ALPHA_TO_MASK_ENABLE)
            && !registers.flag(DB_SHADER_CONTROL::ALPHA_TO_MASK_DISABLE);
        let rows_differ =
            (registers.field(PA_SC_AA_MASK_X0Y1_X1Y1::AA_MASK_X0Y1) ^ u32::from(mask)) & ((1 << count) - 1) != 0;
        let note = rows_differ.then_some("all pixels take the sample mask of a quad's first row");
        let plain = Self { count, mask, alpha_to_coverage, resolves, note, ..Self::default() };
        if count == 1 || !is_on {
            return Ok(plain);
        }
        let of_pixel = |pixel: u32| {
            let words: [u32; WORDS_FOR_A_PIXEL as usize] =
                registers.array(Register::PA_SC_AA_SAMPLE_LOCS_PIXEL_X0Y0_0.plus(pixel * WORDS_FOR_A_PIXEL));
            let bytes: [i8; MAX_SAMPLES] = bytemuck::cast(words);
            std::array::from_fn(|n| if n < count as usize { [bytes[n] << 4 >> 4, bytes[n] >> 4] } else { [0; 2] })
        };
        let (shades_samples, shaded) =
            (registers.flag(PA_SC_MODE_CNTL_1::PS_ITER_SAMPLE), 1 << registers.field(DB_EQAA::PS_ITER_SAMPLES));
        let positions_differ = (1..4).any(|pixel| of_pixel(pixel) != of_pixel(0));
        Ok(Self {
            offsets: of_pixel(0),
            note: note
                .or(positions_differ.then_some("all pixels take the sample positions of a quad's first pixel"))
                .or((shades_samples && shaded < count).then_some("every sample is shaded, though fewer are asked for")),
            shades_samples,
            position_at_sample: registers.field(SPI_BARYC_CNTL::POS_FLOAT_LOCATION) == 2,
            ..plain
        })
    }

    /// Where the current sample lies, from the pixel's centre.
    pub fn offset(&self) -> [f32; 2] {
        self.offsets[self.current as usize].map(|sixteenths| f32::from(sixteenths) / 16.0)
    }

    pub fn is_centred(&self) -> bool {
        self.offsets == [[0; 2]; MAX_SAMPLES]
    }
}

impl DrawState {
    /// The state that rasterises one sample.
    pub fn at_sample(&self, sample: u32) -> Self {
        let mut state = self.clone();
        state.multisample.current = sample;
        for (offset, moved) in state.viewport.offset.iter_mut().zip(state.multisample.offset()) {
            *offset = Float::new(offset.get() - moved);
        }
        state.narrow_views(|first, _, samples| [first + sample % samples; 2]);
        if let Some(pixel) = &mut state.pixel {
            pixel.program.system_sgprs[usize::from(StageProgram::ANCILLARY)] |= sample << 8;
        }
        state
    }
}
