//! Splits polygon offset between the host's depth bias and the viewport's offset.
//!
//! The host's unit follows its depth format, whereas the guest states its own. A fixed unit on a float surface has no
//! counterpart in the bias, so that constant moves the viewport.

use crate::pm4::Numeric;
use crate::pm4::state::{DrawState, PolygonOffset};

/// What is added to the viewport's offset of z.
pub fn added_depth(state: &DrawState) -> f32 {
    let Some(offset) = applied(state).filter(|offset| moves_viewport(state, offset)) else { return 0.0 };
    let (added, clamp) = (offset.constant.get() * 2f32.powi(offset.unit_log2), offset.clamp.get());
    match clamp {
        _ if clamp > 0.0 => added.min(clamp),
        _ if clamp < 0.0 => added.max(clamp),
        _ => added,
    }
}

pub fn bias(state: &DrawState, format: wgpu::TextureFormat, notes: &mut Vec<String>) -> wgpu::DepthBiasState {
    let Some(offset) = applied(state) else { return Default::default() };
    let finite = |value: f32| if value.is_finite() { value } else { 0.0 };
    let [constant, slope_scale, clamp] = [offset.constant, offset.slope, offset.clamp].map(|value| finite(value.get()));
    if moves_viewport(state, &offset) {
        if ![constant, slope_scale, clamp].contains(&0.0) {
            notes.push("polygon offset's constant and slope are clamped one by one, not as a sum".into());
        }
        return wgpu::DepthBiasState { constant: 0, slope_scale, clamp };
    }
    if offset.float_depth && !has_float_depth(state) && constant != 0.0 {
        notes.push("polygon offset has the unit of float depth, but the replay gives it a fixed one".into());
    }
    let host_unit_log2 = match format {
        wgpu::TextureFormat::Depth16Unorm => -16,
        wgpu::TextureFormat::Depth24PlusStencil8 => -24,
        _ => -23,
    };
    let constant = (constant * 2f32.powi(offset.unit_log2 - host_unit_log2)).round() as i32;
    wgpu::DepthBiasState { constant, slope_scale, clamp }
}

pub fn has_float_depth(state: &DrawState) -> bool {
    state.depth.and_then(|target| target.depth).is_some_and(|surface| surface.format.numeric == Numeric::Float)
}

/// wgpu has no bias for lines.
fn applied(state: &DrawState) -> Option<PolygonOffset> {
    state.raster.polygon_offset.filter(|_| !state.primitive.is_lines())
}

fn moves_viewport(state: &DrawState, offset: &PolygonOffset) -> bool {
    has_float_depth(state) && !offset.float_depth
}
