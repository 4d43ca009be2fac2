//! What the depth and colour blocks do with the fragments of one pixel: the tests, blending and write masks.

use std::array;
use std::cmp::Ordering;

use super::{Fate, ShadedFragment};
use crate::pm4::state::{
    Blend, BlendFactor, BlendOperation, ColourTarget, DrawState, StencilFace, StencilOperation, ZOrder,
};
use crate::pm4::{CompareFunction, Format, Numeric, Select};

const ALPHA: usize = 3;

/// What the targets hold at one pixel. `None` where there is no such target, or it was not read.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct PixelValues {
    pub colour: Option<[f64; 4]>,
    pub depth: Option<f32>,
    pub stencil: Option<u8>,
}

/// A draw's tests, and its way into one colour target or none.
pub struct OutputMerger<'a> {
    pub state: &'a DrawState,
    pub target: Option<&'a ColourTarget>,
    /// How a depth compares with a stored one that it is within rounding of.
    pub tie: Ordering,
}

impl OutputMerger<'_> {
    /// Without a colour target, the fate tells what the fragment did to depth and stencil.
    pub fn merge(&self, fragment: &ShadedFragment, values: &mut PixelValues) -> Fate {
        let tests_first = self.state.pixel.as_ref().is_some_and(|pixel| pixel.z_order == ZOrder::BeforeShader);
        match &fragment.ended {
            Some(Fate::Discarded(_)) if tests_first => {}
            Some(fate) => return fate.clone(),
            None => {}
        }
        let before = *values;
        if let Some(fate) = self.test(fragment, values).or_else(|| fragment.ended.clone()) {
            return fate;
        }
        let Some(target) = self.target else {
            return if *values == before { Fate::Unchanged } else { Fate::Written };
        };
        if target.write_mask == 0 || self.state.pixel.is_none() {
            return Fate::Masked;
        }
        let (source, old) = (fragment.colour.unwrap_or_default(), values.colour.unwrap_or_default());
        let blended = target.blend.map(|blend| self.blend(target, blend, [source, fragment.second_colour, old]));
        let (format, select) = (target.surface.format, target.select);
        let (mut element, found) = (encoded(format, select, blended.unwrap_or(source)), encoded(format, select, old));
        if let Some(operation) = target.logic {
            element = array::from_fn(|byte| operation.apply(element[byte], found[byte]));
        }
        let whole = decoded(format, select, &element);
        let new = array::from_fn(|channel| if target.write_mask >> channel & 1 != 0 { whole } else { old }[channel]);
        values.colour = Some(new);
        match () {
            () if !is_same(new, old) => Fate::Written,
            () if !is_same(whole, old) => Fate::Masked,
            () => Fate::Unchanged,
        }
    }

    /// Runs both tests and their writes. Returns the fate of a fragment that fails.
    fn test(&self, fragment: &ShadedFragment, values: &mut PixelValues) -> Option<Fate> {
        let (tests, target) = (&self.state.depth_stencil, self.state.depth?);
        if let Some(([least, most], stored)) = tests.bounds.zip(values.depth)
            && (stored < least.get() || stored > most.get())
        {
            return Some(Fate::OutOfBounds { stored });
        }
        let format = target.depth.map(|surface| surface.format);
        let rounded = |depth: f32| {
            format.map_or(depth, |it| {
                decoded(it, Select::IDENTITY, &encoded(it, Select::IDENTITY, [depth.into(); 4]))[0] as f32
            })
        };
        let depth = rounded(if target.draw_clears_depth { target.clear_depth.get() } else { fragment.depth });
        let failed_depth = values.depth.filter(|&stored| {
            let is_tie = [-1.0, 1.0].map(|sign| rounded(fragment.depth + sign * fragment.depth_error));
            let order =
                if (is_tie[0]..=is_tie[1]).contains(&stored) { Some(self.tie) } else { depth.partial_cmp(&stored) };
            !target.draw_clears_depth && !holds(tests.depth_compare, order)
        });
        if target.draw_clears_stencil {
            values.stencil = Some(target.clear_stencil);
        } else if let Some((face, stored)) = stencil_face(self.state, fragment).zip(values.stencil) {
            let passes = holds(face.compare, Some((face.reference & face.read_mask).cmp(&(stored & face.read_mask))));
            let operation = [face.fail, if failed_depth.is_some() { face.depth_fail } else { face.pass }];
            let new = operate(operation[usize::from(passes)], stored, face.reference);
            values.stencil = Some(new & face.write_mask | stored & !face.write_mask);
            if !passes {
                return Some(Fate::FailedStencil { stored });
            }
        }
        if failed_depth.is_none() && (tests.depth_write || target.draw_clears_depth) {
            values.depth = Some(depth);
        }
        failed_depth.map(|stored| Fate::FailedDepth { stored })
    }

    fn blend(&self, target: &ColourTarget, blend: Blend, [source, second, old]: [[f64; 4]; 3]) -> [f64; 4] {
        use BlendFactor::*;
        let clamp = |value: f64| match target.surface.format.numeric {
            Numeric::Unorm | Numeric::Srgb | Numeric::Snorm if value.is_nan() => 0.0,
            Numeric::Unorm | Numeric::Srgb => value.clamp(0.0, 1.0),
            Numeric::Snorm => value.clamp(-1.0, 1.0),
            _ => value,
        };
        let constant = self.state.blend_constant.map(|value| f64::from(value.get()));
        let [source, second, constant] = [source, second, constant].map(|colour| colour.map(clamp));
        array::from_fn(|channel| {
            let equation = if channel == ALPHA { blend.alpha } else { blend.colour };
            let weighted = |value: f64, factor| match factor {
                Zero => 0.0,
                One => value,
                Source => value * source[channel],
                OneMinusSource => value * (1.0 - source[channel]),
                SourceAlpha => value * source[ALPHA],
                OneMinusSourceAlpha => value * (1.0 - source[ALPHA]),
                Destination => value * old[channel],
                OneMinusDestination => value * (1.0 - old[channel]),
                DestinationAlpha => value * old[ALPHA],
                OneMinusDestinationAlpha => value * (1.0 - old[ALPHA]),
                SourceAlphaSaturated if channel == ALPHA => value,
                SourceAlphaSaturated => value * source[ALPHA].min(1.0 - old[ALPHA]),
                Constant => value * constant[channel],
                OneMinusConstant => value * (1.0 - constant[channel]),
                ConstantAlpha => value * constant[ALPHA],
                OneMinusConstantAlpha => value * (1.0 - constant[ALPHA]),
                SecondSource => value * second[channel],
                OneMinusSecondSource => value * (1.0 - second[channel]),
                SecondSourceAlpha => value * second[ALPHA],
                OneMinusSecondSourceAlpha => value * (1.0 - second[ALPHA]),
            };
            let (new, old) = (weighted(source[channel], equation.source), weighted(old[channel], equation.destination));
            match equation.operation {
                BlendOperation::Add => new + old,
                BlendOperation::Subtract => new - old,
                BlendOperation::ReverseSubtract => old - new,
                BlendOperation::Min => new.min(old),
                BlendOperation::Max => new.max(old),
            }
        })
    }
}

/// The stencil state that applies to a fragment.
pub fn stencil_face(state: &DrawState, fragment: &ShadedFragment) -> Option<StencilFace> {
    let face = state.depth_stencil.stencil?[usize::from(!fragment.primitive.is_front)];
    Some(StencilFace { reference: fragment.stencil.unwrap_or(face.reference), ..face })
}

/// Any two NaNs count as the same.
pub fn is_same(a: [f64; 4], b: [f64; 4]) -> bool {
    a.iter().zip(b).all(|(a, b)| *a == b || a.is_nan() && b.is_nan())
}

/// There is no order if a side is NaN.
fn holds(function: CompareFunction, order: Option<Ordering>) -> bool {
    let unordered = matches!(function, CompareFunction::NotEqual | CompareFunction::Always);
    order.map_or(unordered, |order| function as u8 >> (order as i8 + 1) & 1 != 0)
}

fn operate(operation: StencilOperation, stored: u8, reference: u8) -> u8 {
    match operation {
        StencilOperation::Keep => stored,
        StencilOperation::Zero => 0,
        StencilOperation::Replace => reference,
        StencilOperation::IncrementClamp => stored.saturating_add(1),
        StencilOperation::DecrementClamp => stored.saturating_sub(1),
        StencilOperation::Invert => !stored,
        StencilOperation::IncrementWrap => stored.wrapping_add(1),
        StencilOperation::DecrementWrap => stored.wrapping_sub(1),
    }
}

/// The element that a target stores for a colour.
fn encoded(format: Format, select: [Select; 4], colour: [f64; 4]) -> [u8; 16] {
    let word = |value: f64| match format.numeric {
        Numeric::Uint => value as u32,
        Numeric::Sint => (value as i32).cast_unsigned(),
        _ => (value as f32).to_bits(),
    };
    let words = Select::stored_components(select).map(|component| component.map_or(0, |index| word(colour[index])));
    format.encode(words)
}

fn decoded(format: Format, select: [Select; 4], element: &[u8]) -> [f64; 4] {
    let channels = format.decode(element);
    select.map(|select| format.number(select.pick(channels, format.one())))
}
