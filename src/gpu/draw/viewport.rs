//! Splits the guest's viewport between the vertex module and the host.
//!
//! The host's viewport always covers the whole target, since wgpu cannot mirror one or let it overhang as far as the
//! guest can; the module moves x and y to suit.
//!
//! The guest clips z in clip space, scales and offsets it, and clamps it to ZMIN and ZMAX. The host has one range
//! within 0..1, and either clips or clamps to it. Where the guest's clamp can do nothing, the host clips. Otherwise it
//! clamps, and the module gives it the near and far planes as clip distances.

use super::polygon_offset::{added_depth, has_float_depth};
use crate::pm4::CompareFunction;
use crate::pm4::state::{DrawState, Float, Primitive};
use crate::translate::DrawUniforms;

const UNIT: [f32; 2] = [0.0, 1.0];

/// Host z is the program's times `scale`, plus w times `offset`; 0..1 then maps to `range`.
#[derive(Clone, Copy)]
pub struct DepthMapping {
    scale: f32,
    offset: f32,
    pub range: [f32; 2],
    /// The host clamps to `range`, and does not clip.
    pub host_clamps: bool,
}

impl DepthMapping {
    /// `is_read` says that the pixel program reads its position's z.
    pub fn new(state: &DrawState, is_read: bool, notes: &mut Vec<String>) -> Self {
        if let Some(target) = state.depth.filter(|target| target.draw_clears_depth) {
            return Self { scale: 0.0, offset: target.clear_depth.get(), range: UNIT, host_clamps: true };
        }
        let (clip, scale, offset) =
            (&state.clip, state.viewport.scale[2].get(), state.viewport.offset[2].get() + added_depth(state));
        let (unit_scale, unit_offset, nearest) = if clip.zero_to_one { (1.0, 0.0, 0.0) } else { (0.5, 0.5, -1.0) };
        let clipping = |scale, offset, range| Self { scale, offset, range, host_clamps: false };
        let (clips_both, is_tested) = (clip.near && clip.far, tests_depth(state));
        if clips_both && !is_tested && !is_read {
            return clipping(unit_scale, unit_offset, UNIT);
        }

        let clamp = state.viewport.depth_range();
        if state.viewport.depth_clamp.is_some_and(|ends| ends.map(Float::get) != clamp) && is_tested {
            notes.push("PA_SC_VPORT_ZMIN is not at or below ZMAX, and the replay leaves their clamp out".into());
        }
        let range @ [least, most] = clamp.map(|end| end.clamp(0.0, 1.0));
        let (near, far) = (offset + scale * nearest, offset + scale);
        let is_exported = is_tested && state.pixel.as_ref().is_some_and(|pixel| pixel.exports_depth);
        let is_bounded = clips_both && !is_exported;
        let reach = if is_bounded { [near.min(far), near.max(far)] } else { [f32::NEG_INFINITY, f32::INFINITY] };
        if is_tested && has_float_depth(state) && (reach[0].max(clamp[0]) < 0.0 || reach[1].min(clamp[1]) > 1.0) {
            notes.push(
                "float depth is not clamped to 0..1 by PA_SC_VPORT_ZMIN and ZMAX, but the replay clamps it".into(),
            );
        }

        // Polygon offset can push depth past the viewport's range. Hosts keep it within 0..1 by themselves.
        let offset_is_clamped = state.raster.polygon_offset.is_some() && range != UNIT;
        if least <= reach[0] && reach[1] <= most && !offset_is_clamped {
            return match near <= far {
                true => clipping(unit_scale, unit_offset, [near, far]),
                false => clipping(-unit_scale, 1.0 - unit_offset, [far, near]),
            };
        }
        // With an empty range, any host z outside 0..1 says that the clamp applies.
        let (scale, offset) =
            if least < most { (scale / (most - least), (offset - least) / (most - least)) } else { (0.0, 2.0) };
        Self { scale, offset, range, host_clamps: true }
    }
}

/// Whether the draw compares or writes depth.
fn tests_depth(state: &DrawState) -> bool {
    state.depth_stencil.depth_write || state.depth_stencil.depth_compare != CompareFunction::Always
}

/// Whether a primitive that the discard band drops could have reached a pixel. Most scissors end at the viewport.
pub fn discard_band_matters(state: &DrawState, extent: [u32; 2]) -> bool {
    let Some(band) = state.clip.discard_band else { return false };
    let reaches_beyond = |axis: usize| {
        let (centre, reach) =
            (state.viewport.offset[axis].get(), state.viewport.scale[axis].get().abs() * band[axis].get());
        let (start, end) = (state.scissor.start[axis], state.scissor.end[axis].min(extent[axis]));
        start as f32 + 0.5 < centre - reach || end as f32 - 0.5 > centre + reach
    };
    state.primitive == Primitive::Points || (0..2).any(reaches_beyond)
}

pub fn uniforms(state: &DrawState, [width, height]: [u32; 2], depth: &DepthMapping) -> DrawUniforms {
    let (scale, offset) = (state.viewport.scale.map(Float::get), state.viewport.offset.map(Float::get));
    let (half_width, half_height) = (width as f32 / 2.0, height as f32 / 2.0);
    DrawUniforms {
        position_scale: [scale[0] / half_width, -scale[1] / half_height, depth.scale],
        position_offset: [offset[0] / half_width - 1.0, 1.0 - offset[1] / half_height, depth.offset],
        window_depth: [scale[2], offset[2] + added_depth(state)],
        pixel_step: [1.0 / half_width, -1.0 / half_height],
        point_size: state.raster.point_size.map(Float::get),
        point_height: if state.primitive.is_lines() { state.raster.line_width } else { state.raster.point_height }
            .get(),
        sample_offset: state.multisample.offset(),
        depth_bounds: state.depth_stencil.bounds.unwrap_or_default().map(Float::get),
        stencil_bits: state.depth_stencil.exported_bits.unwrap_or_default().map(u32::from),
        discard_band: state.clip.discard_band.unwrap_or_default().map(Float::get),
        user_planes: state.clip.planes.map(|plane| plane.map(Float::get)),
        ..DrawUniforms::default()
    }
}
