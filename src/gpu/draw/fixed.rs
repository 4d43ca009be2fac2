//! The fixed-function state of a device pipeline, and notes on what wgpu cannot do as the guest asked.

use smallvec::SmallVec;
use wgpu::Features;

use super::targets::Targets;
use super::viewport::DepthMapping;
use super::{blend, polygon_offset};
use crate::gpu::device::Device;
use crate::gpu::pipelines::FixedState;
use crate::pm4::CompareFunction;
use crate::pm4::state::{DrawState, PolygonMode, StencilFace, StencilOperation};
use crate::refusal::Refusal;

pub fn fixed_state(
    device: &Device,
    state: &DrawState,
    targets: &Targets,
    depth: &DepthMapping,
    notes: &mut Vec<String>,
) -> Result<FixedState, Refusal> {
    let sizes = [state.raster.point_size[0], state.raster.point_height];
    let is_sized = state.vertex.exports_point_size || sizes.iter().any(|size| size.get() != 1.0);
    if state.primitive.is_polygons() && state.raster.polygon_mode == PolygonMode::Points && is_sized {
        notes.push("the points that stand for polygons are drawn one pixel wide".into());
    }
    let is_outlined = state.primitive.is_polygons() && state.raster.polygon_mode != PolygonMode::Fill;
    // A vertex's edge flag reaches the lane of its primitive through LDS.
    if is_outlined && state.vertex.lds_bytes > 0 {
        notes.push("any edge flags that the NGG program exports are ignored".into());
    }
    let mut colour = SmallVec::new();
    for target in &targets.colour {
        colour.resize(usize::from(target.index), None);
        let guest = state.colour[usize::from(target.index)].as_ref();
        colour.push(guest.map(|guest| blend::target_state(device, target.index, guest, target.format)).transpose()?);
    }
    if targets.is_empty() {
        let unwritten = wgpu::ColorTargetState { write_mask: wgpu::ColorWrites::empty(), ..Targets::STAND_IN.into() };
        colour.push(Some(unwritten));
    }
    let depth_stencil = targets.depth.as_ref().map(|target| depth_stencil(state, target.format, notes));
    Ok(FixedState { primitive: primitive(device, state, depth, notes), colour, depth_stencil })
}

fn primitive(
    device: &Device,
    state: &DrawState,
    depth: &DepthMapping,
    notes: &mut Vec<String>,
) -> wgpu::PrimitiveState {
    let (raster, faces) = (&state.raster, state.primitive.is_polygons());
    let mut has = |feature: Features, lack: &str| {
        let present = device.features().contains(feature);
        notes.extend((!present).then(|| format!("the adapter cannot {lack}")));
        present
    };
    wgpu::PrimitiveState {
        topology: match state.primitive.is_lines() && state.raster.line_width.get() == 1.0 {
            true => wgpu::PrimitiveTopology::LineList,
            false => wgpu::PrimitiveTopology::TriangleList,
        },
        front_face: if raster.front_is_clockwise || !faces { wgpu::FrontFace::Cw } else { wgpu::FrontFace::Ccw },
        cull_mode: match (raster.cull_front, raster.cull_back) {
            (true, _) if faces => Some(wgpu::Face::Front),
            (_, true) if faces => Some(wgpu::Face::Back),
            _ => None,
        },
        unclipped_depth: depth.host_clamps && has(Features::DEPTH_CLIP_CONTROL, "switch depth clipping off"),
        polygon_mode: match raster.polygon_mode {
            PolygonMode::Lines if faces && has(Features::POLYGON_MODE_LINE, "outline polygons") => {
                wgpu::PolygonMode::Line
            }
            PolygonMode::Points if faces && has(Features::POLYGON_MODE_POINT, "draw polygons as points") => {
                wgpu::PolygonMode::Point
            }
            _ => wgpu::PolygonMode::Fill,
        },
        ..Default::default()
    }
}

/// The stencil state of front and back faces. wgpu has one reference and one pair of masks, so a draw in which they differ is split.
pub fn stencil_faces(state: &DrawState) -> Option<[StencilFace; 2]> {
    if let Some(target) = state.depth.filter(|target| target.draw_clears_stencil) {
        let (keep, pass) = (StencilOperation::Keep, StencilOperation::Replace);
        let (compare, reference) = (CompareFunction::Always, target.clear_stencil);
        return Some(
            [StencilFace { compare, fail: keep, depth_fail: pass, pass, reference, read_mask: 0, write_mask: 0xff }; 2],
        );
    }
    state.depth_stencil.stencil.map(|[front, back]| {
        match (state.primitive.is_polygons(), state.raster.cull_front, state.raster.cull_back) {
            (false, ..) | (_, _, true) => [front; 2],
            (_, true, _) => [back; 2],
            _ => [front, back],
        }
    })
}

fn depth_stencil(state: &DrawState, format: wgpu::TextureFormat, notes: &mut Vec<String>) -> wgpu::DepthStencilState {
    let clears = state.depth.is_some_and(|target| target.draw_clears_depth);
    let stencil = stencil_faces(state).map(|[front, back]| {
        let (read_mask, write_mask) = (front.read_mask.into(), front.write_mask.into());
        wgpu::StencilState { front: stencil_face(front), back: stencil_face(back), read_mask, write_mask }
    });
    wgpu::DepthStencilState {
        format,
        depth_write_enabled: Some(state.depth_stencil.depth_write || clears),
        depth_compare: Some(compare(if clears { CompareFunction::Always } else { state.depth_stencil.depth_compare })),
        stencil: stencil.unwrap_or_default(),
        bias: polygon_offset::bias(state, format, notes),
    }
}

fn stencil_face(face: StencilFace) -> wgpu::StencilFaceState {
    let [fail_op, depth_fail_op, pass_op] = [face.fail, face.depth_fail, face.pass].map(|operation| match operation {
        StencilOperation::Keep => wgpu::StencilOperation::Keep,
        StencilOperation::Zero => wgpu::StencilOperation::Zero,
        StencilOperation::Replace => wgpu::StencilOperation::Replace,
        StencilOperation::IncrementClamp => wgpu::StencilOperation::IncrementClamp,
        StencilOperation::DecrementClamp => wgpu::StencilOperation::DecrementClamp,
        StencilOperation::Invert => wgpu::StencilOperation::Invert,
        StencilOperation::IncrementWrap => wgpu::StencilOperation::IncrementWrap,
        StencilOperation::DecrementWrap => wgpu::StencilOperation::DecrementWrap,
    });
    wgpu::StencilFaceState { compare: compare(face.compare), fail_op, depth_fail_op, pass_op }
}

fn compare(function: CompareFunction) -> wgpu::CompareFunction {
    use wgpu::CompareFunction::*;
    [Never, Less, Equal, LessEqual, Greater, NotEqual, GreaterEqual, Always][function as usize]
}
