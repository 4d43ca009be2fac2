//! A draw's fixed-function state, as rows of text.

use crate::pm4::state::{DrawState, GeometryState, Scissor, StencilFace};
use crate::ui::describe::NamedValue;
use crate::ui::format;

pub fn fixed_function(state: &DrawState) -> Vec<NamedValue> {
    let [scale, offset] = [state.viewport.scale, state.viewport.offset].map(|it| it.map(|value| value.get()));
    let (corner, size) = (|axis: usize| offset[axis] - scale[axis].abs(), |axis: usize| 2.0 * scale[axis].abs());
    let Scissor { start, end } = state.scissor;
    let culled = match (state.raster.cull_front, state.raster.cull_back) {
        (false, false) => "nothing",
        (true, false) => "front faces",
        (false, true) => "back faces",
        (true, true) => "both faces",
    };
    let tests = &state.depth_stencil;
    let depth = format!("{:?}{}", tests.depth_compare, if tests.depth_write { ", writes" } else { "" });
    let stencil =
        |[front, _]: [StencilFace; 2]| format!("{:?} {}, then {:?}", front.compare, front.reference, front.pass);
    let blend = state.colour.iter().flatten().find_map(|target| target.blend).map(|blend| blend.colour);
    let off = || "off".to_owned();
    let always = [
        ("viewport", format!("{}×{} at {}, {}", size(0), size(1), corner(0), corner(1))),
        ("scissor", format!("{}, {} to {}, {}", start[0], start[1], end[0], end[1])),
        ("culls", culled.to_owned()),
        ("depth test", state.depth.map_or_else(off, |_| depth)),
        ("stencil test", tests.stencil.map_or_else(off, stencil)),
        ("blend", blend.map_or_else(off, |it| format!("{:?}({:?}, {:?})", it.operation, it.source, it.destination))),
    ];
    let stages = state.geometry.as_deref().map(stages).unwrap_or_default();
    stages.into_iter().chain(always).chain(if_set(state)).collect()
}

fn stages(state: &GeometryState) -> Vec<NamedValue> {
    let input = match &state.hull {
        Some(hull) => format!("patches of {} control points, to {}", hull.input_points, hull.output_points),
        None => format!("{:?}", state.topology),
    };
    let tessellation =
        state.hull.as_ref().map(|hull| format!("{:?}, {:?}", hull.tessellation.domain, hull.tessellation.partitioning));
    let geometry = state.geometry.as_ref().map(|stage| {
        let kind = if stage.legacy.is_some() { "legacy" } else { "NGG" };
        format!(
            "{kind}, {} of up to {} vertices",
            format::counted(stage.invocations as usize, "invocation"),
            stage.max_vertices
        )
    });
    let streams = state.streamout.streams.iter().flatten().count();
    let rows = [
        ("input", Some(input)),
        ("tessellation", tessellation),
        ("geometry", geometry),
        ("stream-out", (streams > 0).then(|| format::counted(streams, "stream"))),
    ];
    rows.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
}

/// The state that most draws leave off.
fn if_set(state: &DrawState) -> impl Iterator<Item = NamedValue> {
    let samples = &state.multisample;
    let shading = if samples.shades_samples { ", each shaded" } else { "" };
    let logic = state.colour.iter().flatten().find_map(|target| target.logic);
    let rows = [
        ("samples", (samples.count > 1).then(|| format!("{}{shading}", samples.count))),
        ("layers", (state.layers() > 1).then(|| state.layers().to_string())),
        ("depth bounds", state.depth_stencil.bounds.map(|[least, most]| format!("{} to {}", least.get(), most.get()))),
        ("logic", logic.map(|operation| operation.name().to_owned())),
    ];
    rows.into_iter().filter_map(|(name, value)| Some((name, value?)))
}
