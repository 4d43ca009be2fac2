//! Gathers the draw state that changes a translation.

use super::blend;
use super::targets::{Targets, module_can_round};
use super::viewport::{DepthMapping, discard_band_matters};
use crate::gpu::device::Device;
use crate::gpu::formats::number_kind;
use crate::gpu::pipelines::PlannedStage;
use crate::gpu::report::{Plane, TargetRole};
use crate::pm4::state::{ColourTarget, Distance, DrawState, ExportFormat, Primitive};
use crate::pm4::{Numeric, Select};
use crate::refusal::{Refusal, RefusalKind, Stage};
use crate::translate::{ColourOutput, DrawLink, Expansion, Form, Lifted, PixelTests, SampleLink, Spill};

pub fn draw_link(
    state: &DrawState,
    targets: &Targets,
    depth: &DepthMapping,
    vertex: &Lifted,
    pixel: &mut PlannedStage,
    device: &Device,
) -> Result<DrawLink, Refusal> {
    let expansion = expansion(state, vertex, pixel.lifted.needs_vertices())?;
    let mut colour = [None; 8];
    for attached in &targets.colour {
        let index = usize::from(attached.index);
        colour[index] =
            state.colour[index].as_ref().map(|target| colour_output(target, attached.is_converted(), pixel));
    }
    let bounded = state.depth_stencil.bounds.and_then(|_| Plane::of_target(state, TargetRole::Depth));
    let tests = PixelTests {
        depth_bounds: bounded.map(|plane| pixel.read_target(plane)),
        stencil_bits: state.depth_stencil.exported_bits.is_some(),
    };
    let has_depth = targets.depth.is_some() && state.depth.is_some_and(|target| !target.draw_clears_depth);
    let clips_depth = depth.host_clamps && !state.depth.is_some_and(|target| target.draw_clears_depth);
    let discards = discard_band_matters(state, targets.extent);
    let is_left_to_modules = |distance: &Distance| match distance {
        Distance::Near { .. } | Distance::Far => clips_depth,
        Distance::DiscardBand { .. } => discards,
        _ => true,
    };
    let link = DrawLink {
        expansion,
        position_format: state.viewport.format,
        point_size: state.vertex.misc_vector && state.vertex.exports_point_size && expansion == Expansion::Points,
        host_clips: device.features().contains(wgpu::Features::CLIP_DISTANCES),
        host_clamps: depth.host_clamps,
        distances: state.distances().filter(is_left_to_modules).collect(),
        attributes: state.attribute_sources().collect(),
        spill: None,
        colour,
        dual_source: state.is_dual_source(),
        depth_export: has_depth && state.pixel.as_ref().is_some_and(|pixel| pixel.exports_depth),
        mask_export: state.pixel.as_ref().is_some_and(|pixel| pixel.exports_mask),
        sample: sample_link(state),
        tests,
        early_tests: false,
        writes_memory: vertex.writes_memory() || pixel.lifted.writes_memory(),
    };
    let max_varyings = device.limits().max_inter_stage_shader_variables;
    if link.fits(&pixel.lifted, max_varyings) {
        return Ok(link);
    }
    let layout = state.vertex.shaded.ok_or_else(|| in_groups("has more attributes than the adapter passes"))?;
    Ok(DrawLink {
        expansion: self::expansion(state, vertex, true)?,
        spill: Some(Spill { layout, max_varyings }),
        ..link
    })
}

fn expansion(state: &DrawState, vertex: &Lifted, needs_vertices: bool) -> Result<Expansion, Refusal> {
    let is_primitive_form = vertex.form() == Form::Primitive;
    Ok(match state.primitive.list() {
        Primitive::Points | Primitive::Lines if is_primitive_form => {
            return Err(in_groups("works on whole points or lines, which the host's vertex stage cannot"));
        }
        Primitive::Points => Expansion::Points,
        Primitive::Rectangles => Expansion::Rectangles,
        Primitive::Lines if state.raster.line_width.get() != 1.0 => Expansion::WideLines,
        Primitive::Lines if needs_vertices => Expansion::Lines,
        _ if is_primitive_form || needs_vertices => Expansion::Triangles,
        _ => Expansion::None,
    })
}

/// The refusal after which the draw goes through the geometry engine instead.
pub fn in_groups(why: &str) -> Refusal {
    let next_step = "Step the vertex program in the debugger.";
    Refusal::new(RefusalKind::UnsupportedStage, format!("the program {why}"), next_step).in_stage(Stage::Vertex)
}

fn sample_link(state: &DrawState) -> SampleLink {
    let samples = &state.multisample;
    let is_masked = samples.alpha_to_coverage || state.pixel.as_ref().is_some_and(|pixel| pixel.exports_mask);
    SampleLink {
        attributes_at_centre: !samples.is_centred() && !samples.shades_samples,
        position_at_sample: samples.position_at_sample,
        number: if is_masked { samples.current as u8 } else { 0 },
        alpha_steps: (samples.alpha_to_coverage && state.pixel.is_some()).then_some(samples.count as u8),
    }
}

fn colour_output(target: &ColourTarget, is_converted: bool, pixel: &mut PlannedStage) -> ColourOutput {
    ColourOutput {
        rounds_to: (target.logic.is_some() || is_converted && module_can_round(target))
            .then_some(target.surface.format),
        logic: target.logic.map(|operation| (operation, pixel.read_target(Plane::of_colour(target)))),
        export: target.export,
        packing: match target.export_format {
            ExportFormat::Unorm16 => Numeric::Unorm,
            ExportFormat::Snorm16 => Numeric::Snorm,
            ExportFormat::Uint16 => Numeric::Uint,
            ExportFormat::Sint16 => Numeric::Sint,
            _ => Numeric::Float,
        },
        alpha_in_green: target.export_format == ExportFormat::RedAlpha32,
        kind: number_kind(target.surface.format),
        swizzle: blend::components(target)
            .map(|component| component.map_or(Select::Zero, |index| Select::IDENTITY[index])),
    }
}
