//! The way from a vertex program's position to covered pixels.

use super::{Float, unsupported};
use crate::pm4::register::Bits;
use crate::pm4::{Register, Registers};
use crate::refusal::Refusal;

const USER_PLANES: usize = 6;

/// VGT_PRIMITIVE_TYPE. Without a geometry stage, adjacent vertices are only skipped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Primitive {
    Points = 1,
    Lines,
    LineStrip,
    Triangles,
    TriangleFan,
    TriangleStrip,
    LinesAdjacency = 10,
    LineStripAdjacency,
    TrianglesAdjacency,
    TriangleStripAdjacency,
    Rectangles = 17,
    LineLoop,
    Quads,
    QuadStrip,
    Polygon,
}

impl Primitive {
    pub(super) fn decode(registers: &Registers) -> Result<Self, Refusal> {
        use Primitive::*;
        Ok(match registers.get(Register::VGT_PRIMITIVE_TYPE).bits(0, 5) {
            code @ 1..=6 => [Points, Lines, LineStrip, Triangles, TriangleFan, TriangleStrip][code as usize - 1],
            code @ 10..=13 => {
                [LinesAdjacency, LineStripAdjacency, TrianglesAdjacency, TriangleStripAdjacency][code as usize - 10]
            }
            code @ 17..=21 => [Rectangles, LineLoop, Quads, QuadStrip, Polygon][code as usize - 17],
            code => return Err(unsupported(format_args!("primitive type {code} (VGT_PRIMITIVE_TYPE)"))),
        })
    }

    pub const fn is_lines(self) -> bool {
        matches!(self, Self::Lines | Self::LineStrip | Self::LineLoop | Self::LinesAdjacency | Self::LineStripAdjacency)
    }
}

/// Viewport 0. A window position is the divided position times `scale`, plus `offset`.
///
/// What PA_CL_VTE_CNTL switches off is 1 or 0 here. The window offset is added in, and pixel centres are at +0.5.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Viewport {
    pub scale: [Float; 3],
    pub offset: [Float; 3],
    /// The exported x, y and z are not to be divided by w.
    pub undivided: bool,
    /// What window depth is clamped to, unless that is switched off.
    pub depth_clamp: Option<[Float; 2]>,
}

impl Viewport {
    pub(super) fn decode(registers: &Registers) -> Self {
        let control = registers.get(Register::PA_CL_VTE_CNTL);
        let values: [u32; 6] = registers.array(Register::PA_CL_VPORT_XSCALE);
        let value = |index: u32, unset| if control.bit(index) { f32::from_bits(values[index as usize]) } else { unset };
        let moved = registers.get(Register::PA_SU_SC_MODE_CNTL).bit(16);
        let centre = if registers.get(Register::PA_SU_VTX_CNTL).bit(0) { 0.0 } else { 0.5 };
        let [x, y] = window_offset(registers).map(|pixels| centre + if moved { pixels as f32 } else { 0.0 });
        let clamps = !registers.get(Register::DB_RENDER_OVERRIDE).bit(16);
        Self {
            scale: [0, 2, 4].map(|index| Float::new(value(index, 1.0))),
            offset: [value(1, 0.0) + x, value(3, 0.0) + y, value(5, 0.0)].map(Float::new),
            undivided: control.bit(8),
            depth_clamp: clamps.then(|| registers.array(Register::PA_SC_VPORT_ZMIN_0).map(Float)),
        }
    }
}

fn window_offset(registers: &Registers) -> [i32; 2] {
    let word = registers.get(Register::PA_SC_WINDOW_OFFSET);
    [word.signed_bits(0, 15), word.signed_bits(16, 31)]
}

/// The intersection of all scissors. `end` is excluded, and never before `start`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Scissor {
    pub start: [u32; 2],
    pub end: [u32; 2],
}

impl Scissor {
    pub(super) fn decode(registers: &Registers) -> Self {
        let screen: [u32; 2] = registers.array(Register::PA_SC_SCREEN_SCISSOR_TL);
        let [mut start, mut end] = screen.map(|word| [word.signed_bits(0, 15), word.signed_bits(16, 31)]);
        let of_viewport =
            registers.get(Register::PA_SC_MODE_CNTL_0).bit(1).then_some(Register::PA_SC_VPORT_SCISSOR_0_TL);
        for first in
            [Register::PA_SC_WINDOW_SCISSOR_TL, Register::PA_SC_GENERIC_SCISSOR_TL].into_iter().chain(of_viewport)
        {
            let [top_left, bottom_right] = registers.array(first);
            let offset = if top_left.bit(31) { [0; 2] } else { window_offset(registers) };
            for (axis, low) in [0, 16].into_iter().enumerate() {
                start[axis] = start[axis].max(top_left.bits(low, low + 14).cast_signed() + offset[axis]);
                end[axis] = end[axis].min(bottom_right.bits(low, low + 14).cast_signed() + offset[axis]);
            }
        }
        let start = start.map(|pixel| pixel.max(0));
        Self {
            start: start.map(i32::cast_unsigned),
            end: [0, 1].map(|axis| end[axis].max(start[axis]).cast_unsigned()),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Clip {
    /// Clip z runs from 0 to w, not from -w.
    pub zero_to_one: bool,
    pub near: bool,
    pub far: bool,
    /// Bit n enables user plane n, exported clip distance n, exported cull distance n.
    pub user_planes: u8,
    pub clip_distances: u8,
    pub cull_distances: u8,
    /// They apply to the clip-space position. Those not enabled are 0.
    pub planes: [[Float; 4]; USER_PLANES],
}

impl Clip {
    pub(super) fn decode(registers: &Registers) -> Self {
        let control = registers.get(Register::PA_CL_CLIP_CNTL);
        let outputs = registers.get(Register::PA_CL_VS_OUT_CNTL);
        let clips = !control.bit(16);
        let mask = |bits: u32| if clips { bits as u8 } else { 0 };
        let user_planes = mask(control.bits(0, 5));
        let plane = |index: usize| match user_planes >> index & 1 {
            0 => [Float::default(); 4],
            _ => registers.array(Register::PA_CL_UCP_0_X.plus(index as u32 * 4)).map(Float),
        };
        Self {
            zero_to_one: control.bit(19),
            near: clips && !control.bit(26),
            far: clips && !control.bit(27),
            user_planes,
            clip_distances: mask(outputs.bits(0, 7)),
            cull_distances: mask(outputs.bits(8, 15)),
            planes: std::array::from_fn(plane),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum PolygonMode {
    Points,
    Lines,
    Fill,
}

/// Depth grows by `slope` times its steepest step from pixel to pixel, plus `constant` units.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PolygonOffset {
    pub slope: Float,
    pub constant: Float,
    /// A unit is 2 to this power; with `float_depth`, times 2 to the exponent of the primitive's greatest depth.
    pub unit_log2: i32,
    pub float_depth: bool,
    /// The most that is added, or the least if negative; 0 for no limit.
    pub clamp: Float,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Raster {
    /// Nothing is rasterised.
    pub discard: bool,
    pub cull_front: bool,
    pub cull_back: bool,
    /// As seen with row 0 at the top.
    pub front_is_clockwise: bool,
    pub provoking_last: bool,
    /// Of the faces that are drawn; of front faces if both are.
    pub polygon_mode: PolygonMode,
    pub polygon_offset: Option<PolygonOffset>,
    /// Both faces are drawn, and back faces have another mode or offset than those above.
    pub back_faces_differ: bool,
    /// Full widths in pixels: the one used when none is exported, the least and the most.
    pub point_size: [Float; 3],
    pub line_width: Float,
    pub line_stipple: bool,
    /// Coverage is taken at several points, as for smooth lines and polygons, although targets have one sample.
    pub smooth: bool,
}

impl Raster {
    pub(super) fn decode(registers: &Registers) -> Self {
        let mode = registers.get(Register::PA_SU_SC_MODE_CNTL);
        let (cull_front, cull_back) = (mode.bit(0), mode.bit(1));
        let [front, back] = [0, 1].map(|face| (polygon_mode(mode, face), polygon_offset(registers, mode, face)));
        let (polygon_mode, polygon_offset) = if cull_front { back } else { front };
        // Sizes are half widths in 16ths of a pixel.
        let width = |register, low| Float::new(registers.get(register).bits(low, low + 15) as f32 / 8.0);
        let scan = registers.get(Register::PA_SC_MODE_CNTL_0);
        Self {
            discard: registers.get(Register::PA_CL_CLIP_CNTL).bit(22),
            cull_front,
            cull_back,
            front_is_clockwise: mode.bit(2),
            provoking_last: mode.bit(19),
            polygon_mode,
            polygon_offset,
            back_faces_differ: !cull_front && !cull_back && front != back,
            point_size: [
                width(Register::PA_SU_POINT_SIZE, 16),
                width(Register::PA_SU_POINT_MINMAX, 0),
                width(Register::PA_SU_POINT_MINMAX, 16),
            ],
            line_width: width(Register::PA_SU_LINE_CNTL, 0),
            line_stipple: scan.bit(2),
            smooth: scan.bit(0) && registers.get(Register::PA_SC_AA_CONFIG).bits(0, 2) != 0,
        }
    }
}

fn polygon_mode(mode: u32, face: u32) -> PolygonMode {
    match mode.bits(5 + face * 3, 7 + face * 3) {
        0 if mode.bit(3) => PolygonMode::Points,
        1 if mode.bit(3) => PolygonMode::Lines,
        _ => PolygonMode::Fill,
    }
}

fn polygon_offset(registers: &Registers, mode: u32, face: u32) -> Option<PolygonOffset> {
    let [scale, constant] = registers.array(Register::PA_SU_POLY_OFFSET_FRONT_SCALE.plus(face * 2)).map(Float);
    let format = registers.get(Register::PA_SU_POLY_OFFSET_DB_FMT_CNTL);
    mode.bit(11 + face).then(|| PolygonOffset {
        slope: Float::new(scale.get() / 16.0),
        constant,
        unit_log2: format.signed_bits(0, 7),
        float_depth: format.bit(8),
        clamp: Float(registers.get(Register::PA_SU_POLY_OFFSET_CLAMP)),
    })
}
