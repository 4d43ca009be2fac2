//! Splits the guest's viewport between the vertex module and the host.
//!
//! The host's viewport always covers the whole target, since wgpu cannot mirror one or let it overhang as far as the
//! guest can; the module moves x and y to suit. Depth goes through the host's range, so that it clips or clamps there.

use crate::pm4::state::{DrawState, Float};
use crate::translate::Frame;

/// Host z is the program's times `scale`, plus w times `offset`; 0..1 then maps to `range`.
struct DepthMapping {
    scale: f32,
    offset: f32,
    range: [f32; 2],
}

/// Whether the host should clip to its depth range, not clamp to it.
pub fn clips_depth(state: &DrawState) -> bool {
    (state.clip.near || state.clip.far) && !state.depth.is_some_and(|target| target.draw_clears_depth)
}

/// The values for the modules, and the host's depth range.
pub fn frame(state: &DrawState, [width, height]: [u32; 2], notes: &mut Vec<String>) -> (Frame, [f32; 2]) {
    let (scale, offset) = (state.viewport.scale.map(Float::get), state.viewport.offset.map(Float::get));
    let (half_width, half_height) = (width as f32 / 2.0, height as f32 / 2.0);
    let depth = depth_mapping(state, notes);
    let frame = Frame {
        position_scale: [scale[0] / half_width, -scale[1] / half_height, depth.scale],
        position_offset: [offset[0] / half_width - 1.0, 1.0 - offset[1] / half_height, depth.offset],
        pixel_step: [1.0 / half_width, -1.0 / half_height],
        point_size: state.raster.point_size.map(Float::get),
        user_planes: state.clip.planes.map(|plane| plane.map(Float::get)),
        ..Frame::default()
    };
    (frame, depth.range)
}

/// The scissor within the target, as x, y, width and height; `None` if that is empty.
pub fn scissor(state: &DrawState, extent: [u32; 2]) -> Option<[u32; 4]> {
    let [x, y] = state.scissor.start;
    let [width, height] = [0, 1].map(|axis| state.scissor.end[axis].min(extent[axis]).saturating_sub([x, y][axis]));
    (width > 0 && height > 0).then_some([x, y, width, height])
}

fn depth_mapping(state: &DrawState, notes: &mut Vec<String>) -> DepthMapping {
    let (scale, offset) = match state.depth.filter(|target| target.draw_clears_depth) {
        Some(target) => return DepthMapping { scale: 0.0, offset: target.clear_depth.get(), range: [0.0, 1.0] },
        None => (state.viewport.scale[2].get(), state.viewport.offset[2].get()),
    };
    let is_valid = |[least, most]: [f32; 2]| 0.0 <= least && least <= most && most <= 1.0;
    if !clips_depth(state) {
        let clamp = state.viewport.depth_clamp.map(|range| range.map(Float::get));
        let range @ [least, most] = clamp.filter(|&range| is_valid(range)).unwrap_or([0.0, 1.0]);
        let spread = if least < most { most - least } else { 1.0 };
        return DepthMapping { scale: scale / spread, offset: (offset - least) / spread, range };
    }
    if state.clip.near != state.clip.far {
        notes.push("only one of the near and far planes clips, but the replay clips at both".into());
    }
    let (unit_scale, unit_offset, nearest) = if state.clip.zero_to_one { (1.0, 0.0, 0.0) } else { (0.5, 0.5, -1.0) };
    let (near, far) = (offset + scale * nearest, offset + scale);
    if is_valid([near, far]) {
        DepthMapping { scale: unit_scale, offset: unit_offset, range: [near, far] }
    } else if is_valid([far, near]) {
        DepthMapping { scale: -unit_scale, offset: 1.0 - unit_offset, range: [far, near] }
    } else {
        notes.push(format!("the viewport's depth runs from {near} to {far}; the replay clips it to 0..1"));
        DepthMapping { scale, offset, range: [0.0, 1.0] }
    }
}
