//! How a colour export is combined with its target.

use super::unsupported;
use crate::pm4::field::CB_BLENDn_CONTROL::*;
use crate::pm4::field::RegisterField;
use crate::refusal::Refusal;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BlendFactor {
    Zero,
    One,
    Source,
    OneMinusSource,
    SourceAlpha,
    OneMinusSourceAlpha,
    DestinationAlpha,
    OneMinusDestinationAlpha,
    Destination,
    OneMinusDestination,
    SourceAlphaSaturated,
    Constant = 13,
    OneMinusConstant,
    SecondSource,
    OneMinusSecondSource,
    SecondSourceAlpha,
    OneMinusSecondSourceAlpha,
    ConstantAlpha,
    OneMinusConstantAlpha,
}

impl BlendFactor {
    fn decode(code: u32) -> Result<Self, Refusal> {
        use BlendFactor::*;
        const ALL: [BlendFactor; 19] = [
            Zero,
            One,
            Source,
            OneMinusSource,
            SourceAlpha,
            OneMinusSourceAlpha,
            DestinationAlpha,
            OneMinusDestinationAlpha,
            Destination,
            OneMinusDestination,
            SourceAlphaSaturated,
            Constant,
            OneMinusConstant,
            SecondSource,
            OneMinusSecondSource,
            SecondSourceAlpha,
            OneMinusSecondSourceAlpha,
            ConstantAlpha,
            OneMinusConstantAlpha,
        ];
        let found = ALL.into_iter().find(|&factor| factor as u32 == code);
        found.ok_or_else(|| unsupported(format_args!("blend factor {code} (CB_BLENDn_CONTROL)")))
    }

    const fn is_second_source(self) -> bool {
        use BlendFactor::*;
        matches!(self, SecondSource | OneMinusSecondSource | SecondSourceAlpha | OneMinusSecondSourceAlpha)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BlendOperation {
    Add,
    /// Source less destination.
    Subtract,
    Min,
    Max,
    ReverseSubtract,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BlendEquation {
    /// Both are `One` for `Min` and `Max`, which ignore them.
    pub source: BlendFactor,
    pub destination: BlendFactor,
    pub operation: BlendOperation,
}

impl BlendEquation {
    fn decode(
        control: u32,
        [function, source, destination]: [RegisterField; 3],
        opaque_destination: bool,
    ) -> Result<Self, Refusal> {
        use BlendOperation::*;
        let code = function.of(control);
        let operation = *[Add, Subtract, Min, Max, ReverseSubtract]
            .get(code as usize)
            .ok_or_else(|| unsupported(format_args!("blend function {code} (CB_BLENDn_CONTROL)")))?;
        let factor = |field: RegisterField| {
            BlendFactor::decode(field.of(control)).map(|factor| match factor {
                _ if matches!(operation, Min | Max) => BlendFactor::One,
                BlendFactor::DestinationAlpha if opaque_destination => BlendFactor::One,
                BlendFactor::OneMinusDestinationAlpha if opaque_destination => BlendFactor::Zero,
                other => other,
            })
        };
        Ok(Self { source: factor(source)?, destination: factor(destination)?, operation })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Blend {
    pub colour: BlendEquation,
    pub alpha: BlendEquation,
}

impl Blend {
    /// From CB_BLENDn_CONTROL. If the destination's alpha reads as 1, the factors that use it become constants.
    pub(super) fn decode(control: u32, opaque_destination: bool) -> Result<Option<Self>, Refusal> {
        if ENABLE.of(control) == 0 {
            return Ok(None);
        }
        let equation = |fields| BlendEquation::decode(control, fields, opaque_destination);
        let mut colour = equation([COLOR_COMB_FCN, COLOR_SRCBLEND, COLOR_DESTBLEND])?;
        let is_separate = SEPARATE_ALPHA_BLEND.of(control) != 0;
        let alpha = if is_separate { equation([ALPHA_COMB_FCN, ALPHA_SRCBLEND, ALPHA_DESTBLEND])? } else { colour };
        if opaque_destination && colour.source == BlendFactor::SourceAlphaSaturated {
            colour.source = BlendFactor::Zero;
        }
        Ok(Some(Self { colour, alpha }))
    }

    pub fn factors(&self) -> [BlendFactor; 4] {
        [self.colour.source, self.colour.destination, self.alpha.source, self.alpha.destination]
    }

    pub fn is_dual_source(&self) -> bool {
        self.factors().into_iter().any(BlendFactor::is_second_source)
    }
}
