//! Whether the depth and stencil tests come before the pixel program.
//!
//! The host tests afterwards unless it is told otherwise. That can be seen only if the program stores to memory, or
//! discards a pixel whose depth or stencil is written.

use super::targets::uses_depth_and_stencil;
use crate::gpu::device::Device;
use crate::pm4::state::{DrawState, PixelStage, ZOrder};
use crate::translate::{DrawLink, Lifted};

/// Whether the pixel module must ask for early tests.
pub fn are_needed(
    device: &Device,
    state: &DrawState,
    link: &DrawLink,
    pixel: &Lifted,
    notes: &mut Vec<String>,
) -> bool {
    let Some(stage) = &state.pixel else { return false };
    let (tests, stores) = (&state.depth_stencil, pixel.writes_memory());
    let may_discard = stage.kills || stage.exports_mask;
    let exports_tested = stage.exports_depth || stage.exports_stencil;
    let has_output = link.colour.iter().any(Option::is_some) || may_discard || exports_tested;
    if stores && !has_output && !stage.runs_without_output && !stage.runs_on_hierarchical_fail {
        notes.push("the pixel program only stores, and is run, but without EXEC_ON_NOOP a chip may skip it".into());
    }
    if !uses_depth_and_stencil(state).contains(&true) {
        return false;
    }

    let writes = tests.depth_write || tests.stencil.iter().flatten().any(|face| face.write_mask != 0);
    let is_forced = stage.z_order == ZOrder::BeforeShader;
    if !is_forced && (stage.z_order == ZOrder::Late || exports_tested || (may_discard && writes)) {
        if stores && !exports_tested && may_skip_hidden_pixels(state, stage) {
            notes.push("hidden pixels do their stores, though a chip may skip some of them (DB_SHADER_CONTROL)".into());
        }
        return false;
    }
    if !(stores || (writes && (pixel.may_discard() || stage.exports_mask))) {
        return false;
    }
    let obstacle = if !device.features().contains(wgpu::Features::SHADER_EARLY_DEPTH_TEST) {
        "the adapter cannot run them first"
    } else if writes && (link.discards_by_distance() || link.tests.depth_bounds.is_some()) {
        "the pixel module has to apply clip or cull distances, or depth bounds"
    } else {
        return true;
    };
    // Many programs only seem to discard, and their state says that they do not.
    if stores || may_discard {
        notes.push(format!("the depth and stencil tests follow the pixel program, since {obstacle}"));
    }
    false
}

/// Whether a coarse or provisional test comes before a program whose real test comes after it.
fn may_skip_hidden_pixels(state: &DrawState, stage: &PixelStage) -> bool {
    let is_hierarchical = state.depth.is_some_and(|target| target.htile.is_some());
    stage.z_order == ZOrder::ReZ || (is_hierarchical && !stage.runs_on_hierarchical_fail)
}
