//! Blending and write masks. A host target keeps the guest's channel order, so both follow COMP_SWAP.

use wgpu::BlendFactor as Host;

use crate::gpu::device::Device;
use crate::pm4::Select;
use crate::pm4::state::{Blend, BlendEquation, BlendFactor, BlendOperation, ColourTarget, DrawState};
use crate::refusal::{Refusal, RefusalKind};

const ALPHA: usize = 3;

/// Which of red, green, blue and alpha the module writes to each host channel.
pub fn components(target: &ColourTarget) -> [Option<usize>; 4] {
    let mut components = Select::stored_components(target.select);
    // Blending reads the source's alpha there, even if the target stores none.
    components[ALPHA].get_or_insert(ALPHA);
    components
}

pub fn target_state(
    device: &Device,
    index: u8,
    target: &ColourTarget,
    format: wgpu::TextureFormat,
) -> Result<wgpu::ColorTargetState, Refusal> {
    // A whole mask lets the driver skip reading the target, so channels that the host lacks count as written.
    let written = |(channel, component): (usize, Option<usize>)| {
        let absent = channel >= usize::from(format.components());
        u32::from(component.map_or(absent, |component| target.write_mask >> component & 1 != 0)) << channel
    };
    let write_mask = Select::stored_components(target.select).into_iter().enumerate().map(written).sum();
    let blendable =
        |features: wgpu::TextureFormatFeatures| features.flags.contains(wgpu::TextureFormatFeatureFlags::BLENDABLE);
    if target.blend.is_some() && !device.format_features(format).is_some_and(blendable) {
        let message = format!("the adapter cannot blend into {}", target.surface.format);
        return Err(Refusal::new(RefusalKind::AdapterLimit, message, "Try another adapter."));
    }
    if target.blend.is_some_and(|blend| blend.is_dual_source()) {
        if index > 0 {
            let message = format!("colour target {index} blends with the second source, which only target 0 has");
            return Err(Refusal::new(RefusalKind::UnsupportedState, message, "Check its CB_BLENDn_CONTROL in State."));
        } else if !device.features().contains(wgpu::Features::DUAL_SOURCE_BLENDING) {
            let message = "the adapter cannot blend with a second source";
            return Err(Refusal::new(RefusalKind::AdapterLimit, message, "Try another adapter."));
        }
    }
    Ok(wgpu::ColorTargetState {
        format,
        blend: target.blend.map(|blend| blend_state(target, blend)).transpose()?,
        write_mask: wgpu::ColorWrites::from_bits_truncate(write_mask),
    })
}

fn blend_state(target: &ColourTarget, blend: Blend) -> Result<wgpu::BlendState, Refusal> {
    use BlendFactor::*;
    let uses = |factors: &[BlendFactor]| blend.factors().iter().any(|factor| factors.contains(factor));
    let channels = target.surface.format.channel_count();
    let (colour, alpha) = (component(blend.colour), component(blend.alpha));
    if target.select[ALPHA].channel().is_none_or(|channel| channel == ALPHA) {
        return Ok(wgpu::BlendState { color: colour, alpha });
    } else if channels == 1 {
        let as_colour = |factor| match factor {
            Host::DstAlpha => Host::Dst,
            Host::OneMinusDstAlpha => Host::OneMinusDst,
            Host::SrcAlphaSaturated => Host::One,
            other => other,
        };
        let (src_factor, dst_factor) = (as_colour(alpha.src_factor), as_colour(alpha.dst_factor));
        return Ok(wgpu::BlendState { color: wgpu::BlendComponent { src_factor, dst_factor, ..alpha }, alpha });
    }
    // Alpha lies in one of the host's colour channels, which serves only while it is treated like the others.
    let needs_stored_alpha = uses(&[DestinationAlpha, OneMinusDestinationAlpha, SourceAlphaSaturated]);
    let needs_source_alpha = uses(&[SourceAlpha, OneMinusSourceAlpha, SecondSourceAlpha, OneMinusSecondSourceAlpha]);
    if blend.colour == blend.alpha && !needs_stored_alpha && (channels < 4 || !needs_source_alpha) {
        return Ok(wgpu::BlendState { color: colour, alpha });
    }
    let message = "the draw blends by alpha into a target whose alpha is not its fourth channel, which is not replayed";
    Err(Refusal::new(
        RefusalKind::UnsupportedState,
        message,
        "Step one of its pixels in the debugger to see what the program exports.",
    ))
}

fn component(equation: BlendEquation) -> wgpu::BlendComponent {
    wgpu::BlendComponent {
        src_factor: factor(equation.source),
        dst_factor: factor(equation.destination),
        operation: match equation.operation {
            BlendOperation::Add => wgpu::BlendOperation::Add,
            BlendOperation::Subtract => wgpu::BlendOperation::Subtract,
            BlendOperation::Min => wgpu::BlendOperation::Min,
            BlendOperation::Max => wgpu::BlendOperation::Max,
            BlendOperation::ReverseSubtract => wgpu::BlendOperation::ReverseSubtract,
        },
    }
}

fn factor(factor: BlendFactor) -> Host {
    use BlendFactor::*;
    match factor {
        Zero => Host::Zero,
        One => Host::One,
        Source => Host::Src,
        OneMinusSource => Host::OneMinusSrc,
        SourceAlpha => Host::SrcAlpha,
        OneMinusSourceAlpha => Host::OneMinusSrcAlpha,
        DestinationAlpha => Host::DstAlpha,
        OneMinusDestinationAlpha => Host::OneMinusDstAlpha,
        Destination => Host::Dst,
        OneMinusDestination => Host::OneMinusDst,
        SourceAlphaSaturated => Host::SrcAlphaSaturated,
        Constant | ConstantAlpha => Host::Constant,
        OneMinusConstant | OneMinusConstantAlpha => Host::OneMinusConstant,
        SecondSource => Host::Src1,
        OneMinusSecondSource => Host::OneMinusSrc1,
        SecondSourceAlpha => Host::Src1Alpha,
        OneMinusSecondSourceAlpha => Host::OneMinusSrc1Alpha,
    }
}

/// The host's blend constant, if a target uses one. wgpu has no factor for the constant's alpha alone, so where that is
/// asked for, alpha fills the constant.
pub fn constant(state: &DrawState, notes: &mut Vec<String>) -> Option<[f32; 4]> {
    use BlendFactor::*;
    let values = state.blend_constant.map(|value| value.get());
    let mut wanted =
        state.colour.iter().flatten().filter_map(|target| Some((target, target.blend?))).flat_map(|(target, blend)| {
            let in_order = components(target).map(|component| component.map_or(0.0, |component| values[component]));
            let constant_for = move |factor| match factor {
                Constant | OneMinusConstant => Some(in_order),
                ConstantAlpha | OneMinusConstantAlpha => Some([values[ALPHA]; 4]),
                _ => None,
            };
            let [for_source, for_destination, alpha_source, alpha_destination] = blend.factors().map(constant_for);
            let for_alpha = alpha_source.or(alpha_destination).filter(|_| for_source.or(for_destination).is_none());
            [for_source, for_destination, for_alpha].into_iter().flatten()
        });
    let first = wanted.next()?;
    if wanted.any(|other| other != first) {
        notes.push("the blend constant is used in two ways, and the replay applies the first to both".into());
    }
    Some(first)
}
