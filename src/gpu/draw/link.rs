//! Gathers the draw state that changes a translation.

use super::blend;
use super::targets::Targets;
use super::viewport::{DepthMapping, discard_band_matters};
use crate::gpu::formats::number_kind;
use crate::pm4::Select;
use crate::pm4::state::{ColourTarget, DrawState, ExportFormat, PixelStage, Primitive, SpriteSelect, VertexMode};
use crate::refusal::{Refusal, RefusalKind, Stage};
use crate::translate::{
    AttributeSource, ColourOutput, DrawLink, Expansion, ExportPacking, Form, Inputs, Lifted, SpriteChannel, VertexKind,
};

pub fn vertex_inputs(state: &DrawState) -> Inputs {
    let kind = match state.vertex.mode {
        VertexMode::Legacy => VertexKind::Legacy,
        VertexMode::Passthrough => VertexKind::Passthrough,
        VertexMode::General => VertexKind::General,
    };
    Inputs::Vertex(kind)
}

pub fn pixel_inputs(pixel: Option<&PixelStage>) -> Inputs {
    let (layout, float_facing) = pixel.map_or((0, true), |pixel| (pixel.input_layout, pixel.front_face_is_float));
    Inputs::Pixel {
        layout,
        integer_facing: !float_facing,
        position_at_corner: pixel.is_some_and(|pixel| pixel.position_at_corner),
    }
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
    Ok(DrawLink {
        expansion,
        position_format: state.viewport.format,
        misc_vector: state.vertex.misc_vector,
        point_size: state.vertex.exports_point_size && expansion == Expansion::Points,
        host_clips,
        depth_planes: depth.planes(state),
        host_clamps: depth.host_clamps,
        user_planes: state.clip.user_planes,
        discard_band: discard_band_matters(state, targets.extent),
        user_planes_cull: state.clip.user_planes_cull,
        clip_distances: state.clip.clip_distances,
        cull_distances: state.clip.cull_distances,
        distance_vectors: state.vertex.distance_vectors,
        attributes: state.pixel.as_ref().map(|pixel| attributes(pixel, expansion)).unwrap_or_default(),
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

fn attributes(pixel: &PixelStage, expansion: Expansion) -> Vec<AttributeSource> {
    let sprite = pixel.sprite.map(|select| match select {
        SpriteSelect::Zero => SpriteChannel::Zero,
        SpriteSelect::One => SpriteChannel::One,
        SpriteSelect::S => SpriteChannel::S,
        SpriteSelect::T => SpriteChannel::T,
        SpriteSelect::OneMinusT => SpriteChannel::OneMinusT,
    });
    let sources = pixel.attributes.iter().map(|attribute| match attribute.parameter {
        _ if attribute.sprite && expansion == Expansion::Points => AttributeSource::Sprite(sprite),
        Some(index) => AttributeSource::Parameter { index, flat: attribute.flat },
        None => AttributeSource::Constant(attribute.default),
    });
    sources.collect()
}

fn colour_output(target: &ColourTarget) -> ColourOutput {
    ColourOutput {
        export: target.export,
        packing: match target.export_format {
            ExportFormat::Unorm16 => ExportPacking::Unorm,
            ExportFormat::Snorm16 => ExportPacking::Snorm,
            ExportFormat::Uint16 => ExportPacking::Unsigned,
            ExportFormat::Sint16 => ExportPacking::Signed,
            _ => ExportPacking::Half,
        },
        alpha_in_green: target.export_format == ExportFormat::RedAlpha32,
        kind: number_kind(target.surface.format),
        swizzle: blend::components(target)
            .map(|component| component.map_or(Select::Zero, |index| Select::IDENTITY[index])),
    }
}
