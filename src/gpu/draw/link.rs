//! Gathers the draw state that changes a translation.

use super::blend;
use super::targets::Targets;
use super::viewport::{DepthMapping, discard_band_matters};
use crate::gpu::formats::number_kind;
use crate::pm4::state::{ColourTarget, Distance, DrawState, ExportFormat, PixelStage, Primitive};
use crate::pm4::{Numeric, Select};
use crate::refusal::{Refusal, RefusalKind, Stage};
use crate::translate::{ColourOutput, DrawLink, Expansion, Form, Inputs, Lifted};

pub fn vertex_inputs(state: &DrawState) -> Inputs {
    Inputs::Vertex(state.vertex.mode)
}

pub fn pixel_inputs(pixel: Option<&PixelStage>) -> Inputs {
    Inputs::pixel(pixel)
}

pub fn draw_link(
    state: &DrawState,
    targets: &Targets,
    depth: &DepthMapping,
    vertex: &Lifted,
    pixel: &Lifted,
    host_clips: bool,
) -> Result<DrawLink, Refusal> {
    let expansion = expansion(state.primitive, vertex)?;
    let mut colour = [None; 8];
    for index in targets.colour.iter().map(|target| usize::from(target.index)) {
        colour[index] = state.colour[index].as_ref().map(colour_output);
    }
    let has_depth = targets.depth.is_some() && state.depth.is_some_and(|target| !target.draw_clears_depth);
    let clips_depth = depth.host_clamps && !state.depth.is_some_and(|target| target.draw_clears_depth);
    let discards = discard_band_matters(state, targets.extent);
    let is_left_to_modules = |distance: &Distance| match distance {
        Distance::Near { .. } | Distance::Far => clips_depth,
        Distance::DiscardBand { .. } => discards,
        _ => true,
    };
    Ok(DrawLink {
        expansion,
        position_format: state.viewport.format,
        point_size: state.vertex.misc_vector && state.vertex.exports_point_size && expansion == Expansion::Points,
        host_clips,
        host_clamps: depth.host_clamps,
        distances: state.distances().filter(is_left_to_modules).collect(),
        attributes: state.attribute_sources().collect(),
        colour,
        dual_source: state.is_dual_source(),
        depth_export: has_depth && state.pixel.as_ref().is_some_and(|pixel| pixel.exports_depth),
        mask_export: state.pixel.as_ref().is_some_and(|pixel| pixel.exports_mask),
        early_tests: false,
        writes_memory: vertex.writes_memory() || pixel.writes_memory(),
    })
}

fn expansion(primitive: Primitive, vertex: &Lifted) -> Result<Expansion, Refusal> {
    let expansion = match primitive {
        Primitive::Points => Expansion::Points,
        Primitive::Rectangles => Expansion::Rectangles,
        _ => Expansion::None,
    };
    if vertex.form() != Form::Primitive || expansion == Expansion::Rectangles {
        Ok(expansion)
    } else if expansion == Expansion::None && !primitive.is_lines() {
        Ok(Expansion::Triangles)
    } else {
        let message = format!(
            "the program works on whole primitives, which is replayed for triangles and rectangles, not {primitive:?}"
        );
        let next_step = "Step the vertex program in the debugger, which runs it for any primitive.";
        Err(Refusal::new(RefusalKind::UnsupportedState, message, next_step).in_stage(Stage::Vertex))
    }
}

fn colour_output(target: &ColourTarget) -> ColourOutput {
    ColourOutput {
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
