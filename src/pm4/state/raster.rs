//! The way from a vertex program's position to covered pixels.

use super::{Float, unsupported};
use crate::pm4::field::*;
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
        Ok(match registers.field(VGT_PRIMITIVE_TYPE::PRIM_TYPE) {
            code @ 1..=6 => [Points, Lines, LineStrip, Triangles, TriangleFan, TriangleStrip][code as usize - 1],
            // The PlayStation 5's rectangle list.
            7 => Rectangles,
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

    /// The list whose primitives are those that this topology assembles.
    pub const fn list(self) -> Self {
        match self {
            Self::Points | Self::Rectangles => self,
            _ if self.is_lines() => Self::Lines,
            _ => Self::Triangles,
        }
    }

    /// The vertices of one assembled primitive, without adjacent ones.
    pub const fn corners(self) -> usize {
        match self.list() {
            Self::Points => 1,
            Self::Lines => 2,
            _ => 3,
        }
    }

    /// Whether the primitives have faces, to which culling, polygon modes and polygon offset apply.
    pub const fn is_polygons(self) -> bool {
        !self.is_lines() && !matches!(self, Self::Points | Self::Rectangles)
    }
}

/// How an exported position differs from one in clip space.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct PositionFormat {
    /// The program has already divided them by w.
    pub xy_divided: bool,
    pub z_divided: bool,
    /// The fourth channel is 1/w.
    pub w_is_reciprocal: bool,
}

/// A window position is the divided position times `scale`, plus `offset`.
///
/// What PA_CL_VTE_CNTL switches off is 1 or 0 here. The window offset is added in, and pixel centres are at +0.5.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Viewport {
    pub scale: [Float; 3],
    pub offset: [Float; 3],
    pub format: PositionFormat,
    /// What window depth is clamped to, unless that is switched off.
    pub depth_clamp: Option<[Float; 2]>,
}

impl Viewport {
    pub(super) fn decode(registers: &Registers, index: u32) -> Self {
        use PA_CL_VTE_CNTL::*;
        let value = |enable, register: Register, unset| {
            if registers.flag(enable) { f32::from_bits(registers.get(register.plus(6 * index))) } else { unset }
        };
        let scale = |enable, register| Float::new(value(enable, register, 1.0));
        let offset = |enable, register, further| Float::new(value(enable, register, 0.0) + further);
        let moved = registers.flag(PA_SU_SC_MODE_CNTL::VTX_WINDOW_OFFSET_ENABLE);
        let centre = if registers.flag(PA_SU_VTX_CNTL::PIX_CENTER) { 0.0 } else { 0.5 };
        let [x, y] = window_offset(registers).map(|pixels| centre + if moved { pixels as f32 } else { 0.0 });
        let clamps = !registers.flag(DB_RENDER_OVERRIDE::DISABLE_VIEWPORT_CLAMP);
        Self {
            scale: [
                scale(VPORT_X_SCALE_ENA, Register::PA_CL_VPORT_XSCALE),
                scale(VPORT_Y_SCALE_ENA, Register::PA_CL_VPORT_YSCALE),
                scale(VPORT_Z_SCALE_ENA, Register::PA_CL_VPORT_ZSCALE),
            ],
            offset: [
                offset(VPORT_X_OFFSET_ENA, Register::PA_CL_VPORT_XOFFSET, x),
                offset(VPORT_Y_OFFSET_ENA, Register::PA_CL_VPORT_YOFFSET, y),
                offset(VPORT_Z_OFFSET_ENA, Register::PA_CL_VPORT_ZOFFSET, 0.0),
            ],
            format: PositionFormat {
                xy_divided: registers.flag(VTX_XY_FMT),
                z_divided: registers.flag(VTX_Z_FMT),
                w_is_reciprocal: !registers.flag(VTX_W0_FMT),
            },
            depth_clamp: clamps.then(|| registers.array(Register::PA_SC_VPORT_ZMIN_0.plus(2 * index)).map(Float)),
        }
    }

    /// The least and the most window depth. They are infinite if the clamp is off, or its ends are out of order.
    pub fn depth_range(&self) -> [f32; 2] {
        let ends = self.depth_clamp.map(|ends| ends.map(Float::get));
        ends.filter(|[least, most]| least <= most).unwrap_or([f32::NEG_INFINITY, f32::INFINITY])
    }
}

fn window_offset(registers: &Registers) -> [i32; 2] {
    [PA_SC_WINDOW_OFFSET::WINDOW_X_OFFSET, PA_SC_WINDOW_OFFSET::WINDOW_Y_OFFSET].map(|field| registers.signed(field))
}

/// The intersection of all scissors and the guard band. `end` is excluded, and never before `start`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Scissor {
    pub start: [u32; 2],
    pub end: [u32; 2],
}

impl Scissor {
    pub fn holds(&self, pixel: [u32; 2]) -> bool {
        (0..2).all(|axis| (self.start[axis]..self.end[axis]).contains(&pixel[axis]))
    }

    /// The scissor of viewport `index`. `clipped` is that viewport, if the clipper cuts at its guard band.
    pub(super) fn decode(registers: &Registers, index: u32, clipped: Option<&Viewport>) -> Self {
        use PA_SC_WINDOW_SCISSOR_TL::{TL_X, TL_Y, WINDOW_OFFSET_DISABLE};
        let screen: [u32; 2] = registers.array(Register::PA_SC_SCREEN_SCISSOR_TL);
        let [mut start, mut end] = screen.map(|word| {
            [PA_SC_SCREEN_SCISSOR_TL::TL_X, PA_SC_SCREEN_SCISSOR_TL::TL_Y].map(|field| field.signed_of(word))
        });
        let mut narrow =
            |axis: usize, from: i32, to: i32| (start[axis], end[axis]) = (start[axis].max(from), end[axis].min(to));
        let of_viewport = registers
            .flag(PA_SC_MODE_CNTL_0::VPORT_SCISSOR_ENABLE)
            .then_some(Register::PA_SC_VPORT_SCISSOR_0_TL.plus(2 * index));
        for first in
            [Register::PA_SC_WINDOW_SCISSOR_TL, Register::PA_SC_GENERIC_SCISSOR_TL].into_iter().chain(of_viewport)
        {
            let corners = registers.array(first);
            let offset = if WINDOW_OFFSET_DISABLE.of(corners[0]) != 0 { [0; 2] } else { window_offset(registers) };
            for (axis, field) in [TL_X, TL_Y].into_iter().enumerate() {
                let [from, to] = corners.map(|corner| field.of(corner).cast_signed() + offset[axis]);
                narrow(axis, from, to);
            }
        }
        if let Some(Viewport { scale, offset, .. }) = clipped {
            for (axis, band) in
                [Register::PA_CL_GB_HORZ_CLIP_ADJ, Register::PA_CL_GB_VERT_CLIP_ADJ].into_iter().enumerate()
            {
                let reach = scale[axis].get().abs() * f32::from_bits(registers.get(band)).max(1.0);
                let [from, to] = [-reach, reach].map(|edge| (offset[axis].get() + edge - 0.5).ceil() as i32);
                narrow(axis, from, to);
            }
        }
        let start = start.map(|pixel| pixel.max(0));
        Self {
            start: start.map(i32::cast_unsigned),
            end: [0, 1].map(|axis| end[axis].max(start[axis]).cast_unsigned()),
        }
    }
}

/// Four rectangles, and a rule that says which of them a pixel must be in to be drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ClipRectangles {
    pub rectangles: [Scissor; 4],
    /// Bit n passes the pixels that are in just those rectangles whose bits are set in n.
    rule: u16,
}

impl ClipRectangles {
    /// `None` if every pixel passes.
    fn decode(registers: &Registers) -> Option<Self> {
        use {PA_SC_CLIPRECT_n_BR::*, PA_SC_CLIPRECT_n_TL::*};
        let rule = registers.field(PA_SC_CLIPRECT_RULE::CLIP_RULE) as u16;
        let rectangle = |index| {
            let start = [TL_X, TL_Y].map(|field| registers.field(field.at(index)));
            let end = [BR_X, BR_Y].map(|field| registers.field(field.at(index)));
            Scissor { start, end: [0, 1].map(|axis| end[axis].max(start[axis])) }
        };
        (rule != u16::MAX).then(|| Self { rectangles: [0, 1, 2, 3].map(rectangle), rule })
    }

    pub fn passes(&self, pixel: [u32; 2]) -> bool {
        let number = self.rectangles.iter().rev().fold(0, |number, area| number << 1 | u32::from(area.holds(pixel)));
        self.rule >> number & 1 != 0
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Clip {
    pub enabled: bool,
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
    /// The user planes cull, and do not clip.
    pub user_planes_cull: bool,
    /// A primitive is dropped if all of its x, or of its y, lie on one side beyond w times this.
    pub discard_band: Option<[Float; 2]>,
}

impl Clip {
    /// The viewport, if these primitives are cut at its guard band.
    pub(super) fn guards<'a>(&self, primitive: Primitive, viewport: &'a Viewport) -> Option<&'a Viewport> {
        (self.enabled && primitive.is_polygons() && !viewport.format.xy_divided).then_some(viewport)
    }

    pub(super) fn decode(registers: &Registers) -> Self {
        use PA_CL_CLIP_CNTL::*;
        let enabled = !registers.flag(CLIP_DISABLE);
        let mask = |field| if enabled { registers.field(field) as u8 } else { 0 };
        let clip_distances = mask(PA_CL_VS_OUT_CNTL::CLIP_DIST_ENA_n.first(8));
        // An exported distance takes the place of the plane with its number.
        let user_planes = mask(UCP_ENA_n.first(USER_PLANES as u32)) & !clip_distances;
        let band = |register| Float::new(f32::from_bits(registers.get(register)).max(1.0));
        let plane = |index: usize| match user_planes >> index & 1 {
            0 => [Float::default(); 4],
            _ => registers.array(Register::PA_CL_UCP_0_X.plus(index as u32 * 4)).map(Float),
        };
        Self {
            enabled,
            zero_to_one: registers.flag(DX_CLIP_SPACE_DEF),
            near: enabled && !registers.flag(ZCLIP_NEAR_DISABLE),
            far: enabled && !registers.flag(ZCLIP_FAR_DISABLE),
            user_planes,
            clip_distances,
            cull_distances: mask(PA_CL_VS_OUT_CNTL::CULL_DIST_ENA_n.first(8)),
            planes: std::array::from_fn(plane),
            user_planes_cull: user_planes != 0 && registers.flag(UCP_CULL_ONLY_ENA),
            discard_band: (enabled && !registers.flag(PA_CL_VTE_CNTL::VTX_XY_FMT))
                .then(|| [Register::PA_CL_GB_HORZ_DISC_ADJ, Register::PA_CL_GB_VERT_DISC_ADJ].map(band)),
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
    /// Those of back faces, if both faces are drawn and they differ.
    pub back_faces: Option<(PolygonMode, Option<PolygonOffset>)>,
    /// Full widths in pixels: the one used when none is exported, the least and the most.
    pub point_size: [Float; 3],
    /// When no size is exported.
    pub point_height: Float,
    pub line_width: Float,
    pub clip_rectangles: Option<ClipRectangles>,
}

impl Raster {
    pub(super) fn decode(registers: &Registers, primitive: Primitive) -> Self {
        use PA_SU_SC_MODE_CNTL::*;
        let (cull_front, cull_back) = (registers.flag(CULL_FRONT), registers.flag(CULL_BACK));
        let face = |mode, enable, scale| {
            (polygon_mode(registers, mode), registers.flag(enable).then(|| polygon_offset(registers, scale)))
        };
        let front = face(POLYMODE_FRONT_PTYPE, POLY_OFFSET_FRONT_ENABLE, Register::PA_SU_POLY_OFFSET_FRONT_SCALE);
        let back = face(POLYMODE_BACK_PTYPE, POLY_OFFSET_BACK_ENABLE, Register::PA_SU_POLY_OFFSET_BACK_SCALE);
        let (polygon_mode, polygon_offset) = match primitive.is_polygons() {
            true if cull_front => back,
            true => front,
            false => face(POLYMODE_FRONT_PTYPE, POLY_OFFSET_PARA_ENABLE, Register::PA_SU_POLY_OFFSET_FRONT_SCALE),
        };
        // Sizes are half widths in 16ths of a pixel.
        let width = |field| Float::new(registers.field(field) as f32 / 8.0);
        Self {
            discard: registers.flag(PA_CL_CLIP_CNTL::DX_RASTERIZATION_KILL),
            cull_front,
            cull_back,
            front_is_clockwise: registers.flag(FACE),
            provoking_last: registers.flag(PROVOKING_VTX_LAST),
            polygon_mode,
            polygon_offset,
            back_faces: (primitive.is_polygons() && !cull_front && !cull_back && front != back).then_some(back),
            point_size: [PA_SU_POINT_SIZE::WIDTH, PA_SU_POINT_MINMAX::MIN_SIZE, PA_SU_POINT_MINMAX::MAX_SIZE]
                .map(width),
            point_height: width(PA_SU_POINT_SIZE::HEIGHT),
            line_width: width(PA_SU_LINE_CNTL::WIDTH),
            clip_rectangles: ClipRectangles::decode(registers),
        }
    }
}

fn polygon_mode(registers: &Registers, face: RegisterField) -> PolygonMode {
    match (registers.field(PA_SU_SC_MODE_CNTL::POLY_MODE) & 1, registers.field(face)) {
        (1, 0) => PolygonMode::Points,
        (1, 1) => PolygonMode::Lines,
        _ => PolygonMode::Fill,
    }
}

/// A face's constant follows its `scale`.
fn polygon_offset(registers: &Registers, scale: Register) -> PolygonOffset {
    use PA_SU_POLY_OFFSET_DB_FMT_CNTL::*;
    let [scale, constant] = registers.array(scale).map(Float);
    PolygonOffset {
        slope: Float::new(scale.get() / 16.0),
        constant,
        unit_log2: registers.signed(POLY_OFFSET_NEG_NUM_DB_BITS),
        float_depth: registers.flag(POLY_OFFSET_DB_IS_FLOAT_FMT),
        clamp: Float(registers.get(Register::PA_SU_POLY_OFFSET_CLAMP)),
    }
}
