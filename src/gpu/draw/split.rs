//! Splits a draw into several that wgpu can express: one for each sample, for each face, and for exported stencil values.

use super::fixed::stencil_faces;
use crate::pm4::CompareFunction;
use crate::pm4::state::{DrawState, StencilFace, StencilOperation};

/// Whether the draw has several parts, or needs its overlaps counted.
pub fn is_needed(state: &DrawState) -> bool {
    state.multisample.count > 1 || state.multisample.mask & 1 == 0 || order_at_risk(state).is_some()
}

pub fn parts(state: &DrawState) -> impl Iterator<Item = DrawState> {
    by_sample(state).flat_map(by_face).flat_map(by_stencil)
}

/// What is not exact if two of the draw's fragments meet in a pixel.
pub fn order_at_risk(state: &DrawState) -> Option<&'static str> {
    if state.colour.iter().flatten().any(|target| target.logic.is_some()) {
        Some("the logic operation takes the target as the draw found it")
    } else if state.depth_stencil.bounds.is_some() && state.depth_stencil.depth_write {
        Some("the bounds test takes the depth as the draw found it")
    } else if exports_stencil(state) {
        Some("they do not write their exported stencil values in order")
    } else {
        faces_differ(state).then_some("all front faces are drawn before the back faces")
    }
}

pub fn exports_stencil(state: &DrawState) -> bool {
    let is_tested =
        state.depth_stencil.stencil.is_some() && state.depth.is_some_and(|target| !target.draw_clears_stencil);
    is_tested && state.pixel.as_ref().is_some_and(|pixel| pixel.exports_stencil)
}

pub fn faces_differ(state: &DrawState) -> bool {
    let values = |face: StencilFace| (face.reference, face.read_mask, face.write_mask);
    state.raster.back_faces.is_some() || stencil_faces(state).is_some_and(|[front, back]| values(front) != values(back))
}

fn by_sample(state: &DrawState) -> impl Iterator<Item = DrawState> {
    let samples = &state.multisample;
    let written =
        (0..samples.count).filter(|sample| samples.mask >> sample & 1 != 0).map(|sample| state.at_sample(sample));
    // A draw whose samples are all masked still runs its vertex program.
    written.chain((samples.mask.trailing_zeros() >= samples.count).then(|| {
        let mut state = state.at_sample(0);
        state.raster.discard = true;
        state
    }))
}

pub fn by_face(mut front: DrawState) -> impl Iterator<Item = DrawState> {
    let back = faces_differ(&front).then(|| {
        let mut back = front.clone();
        (front.raster.cull_back, back.raster.cull_front) = (true, true);
        if let Some(own) = front.raster.back_faces {
            (back.raster.polygon_mode, back.raster.polygon_offset) = own;
        }
        back
    });
    std::iter::once(front).chain(back)
}

/// wgpu has one reference for a whole draw, so each part keeps only the fragments that exported the bits of its own.
fn by_stencil(state: DrawState) -> Vec<DrawState> {
    let Some(faces) = state.depth_stencil.stencil.filter(|_| exports_stencil(&state)) else { return vec![state] };
    let part = |exported_bits, reference, written: u8| {
        let mut part = state.clone();
        part.depth_stencil.exported_bits = Some(exported_bits);
        part.depth_stencil.stencil =
            Some(faces.map(|face| StencilFace { reference, write_mask: face.write_mask & written, ..face }));
        part
    };
    let only_replaces = |face: &StencilFace| {
        let is_plain = |operation| matches!(operation, StencilOperation::Keep | StencilOperation::Replace);
        face.compare == CompareFunction::Always && is_plain(face.pass) && is_plain(face.depth_fail)
    };
    if !faces.iter().all(only_replaces) {
        return (0..=u8::MAX).map(|value| part([u8::MAX, value], value, u8::MAX)).collect();
    }
    // Zero is written, then each bit that is set. The last part does all else that the draw does.
    let bits = (0..u8::BITS).map(|bit| part([1 << bit; 2], u8::MAX, 1 << bit));
    let mut parts: Vec<_> = std::iter::once(part([0; 2], 0, u8::MAX)).chain(bits).collect();
    for part in &mut parts {
        (part.depth_stencil.depth_write, part.counts_samples) = (false, false);
        part.colour.iter_mut().flatten().for_each(|target| target.write_mask = 0);
    }
    parts.push(part([0; 2], 0, 0));
    parts
}
