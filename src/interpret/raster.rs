//! Which pixels one primitive covers, and its weights there: enough to start a pixel wave, not to draw.
//!
//! Weights come from inverting the matrix of the corners' homogeneous window positions, so nothing has to be clipped.

use std::array;
use std::ops::Range;
use std::sync::Arc;

use glam::{DMat3, DVec2, DVec3, DVec4, Vec3Swizzles, Vec4Swizzles};

use super::Wave;
use crate::isa::micro::{AttributeChannel, ExportTarget};
use crate::pm4::state::{
    AttributeSource, ClipRectangles, Distance, DrawState, Float, PolygonOffset, Primitive, Scissor, SpriteSelect,
};

const SUBPIXELS: f64 = 256.0;

/// What a lane of a vertex wave exported.
pub(super) struct ExportedVertex {
    /// `pos0` to `pos4`; zeros if not exported.
    positions: [DVec4; 5],
    parameters: Vec<(u8, [f32; 4])>,
}

impl ExportedVertex {
    pub fn exported(wave: &Wave, lane: usize) -> Self {
        Self::new(wave.exports(lane).map(|(target, exported)| (target, exported.floats())))
    }

    pub fn new(exports: impl Iterator<Item = (ExportTarget, [f32; 4])>) -> Self {
        let mut vertex = Self { positions: Default::default(), parameters: Vec::new() };
        for (target, channels) in exports {
            match target {
                ExportTarget::Position(number) => {
                    vertex.positions[usize::from(number)] = channels.map(f64::from).into()
                }
                ExportTarget::Parameter(number) => vertex.parameters.push((number, channels)),
                _ => {}
            }
        }
        vertex
    }

    fn parameter(&self, wanted: u8) -> [f32; 4] {
        self.parameters.iter().find(|(number, _)| *number == wanted).map_or([0.0; 4], |(_, channels)| *channels)
    }

    fn distance(&self, state: &DrawState, distance: Distance) -> f64 {
        let (position, float) = (self.clip_position(state), |value: Float| f64::from(value.get()));
        match distance {
            Distance::Near { zero_to_one: true } => position.z,
            Distance::Near { zero_to_one: false } => position.w + position.z,
            Distance::Far => position.w - position.z,
            Distance::DiscardBand { axis, positive } => {
                let edge = position.w * float(state.clip.discard_band.unwrap_or_default()[usize::from(axis)]);
                edge + position[usize::from(axis)] * if positive { -1.0 } else { 1.0 }
            }
            Distance::UserPlane { plane, .. } => position.dot(state.clip.planes[usize::from(plane)].map(float).into()),
            Distance::Exported { position, channel, .. } => self.positions[usize::from(position)][usize::from(channel)],
        }
    }

    fn clip_position(&self, state: &DrawState) -> DVec4 {
        let (position, format) = (self.positions[0], state.viewport.format);
        let w = if format.xy_divided && position.w <= 0.0 { 1.0 } else { position.w };
        let w = if format.w_is_reciprocal { w.recip() } else { w };
        let [xy, z] = [format.xy_divided, format.z_divided].map(|is_divided| if is_divided { w } else { 1.0 });
        (position.xyz() * DVec3::new(xy, xy, z)).extend(w)
    }

    /// Returns the window position times w, and w. If w is positive, x and y snap to the subpixel grid.
    fn window(&self, state: &DrawState) -> DVec4 {
        let [scale, offset] =
            [state.viewport.scale, state.viewport.offset].map(|v| DVec3::from_array(v.map(|x| x.get().into())));
        let position @ DVec4 { w, .. } = self.clip_position(state);
        let window = position.xyz() * scale + offset * w;
        let snap = |along: f64| if w > 0.0 { (along / w * SUBPIXELS).round() / SUBPIXELS * w } else { along };
        DVec4::new(snap(window.x), snap(window.y), window.z, w)
    }
}

/// The part of the plane through its three corners that a primitive covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum CoveredArea {
    Triangle,
    /// A point or a line has a fourth corner, opposite the first.
    Parallelogram,
    /// A rectangle covers all of its bounds.
    Bounds,
}

/// Why a whole primitive is dropped. The first of these that applies is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rejection {
    /// A position has a NaN or an infinity.
    NotFinite,
    /// The distance is negative at every corner.
    Outside(Distance),
    /// No corner has a positive w.
    BehindEye,
    Degenerate,
    Culled,
    /// The draw rasterises nothing.
    Killed,
}

/// A primitive on the screen.
#[derive(Debug)]
pub struct ScreenPrimitive {
    pub instance: u32,
    /// Its place among the instance's primitives.
    pub number: u32,
    /// As the program exported it.
    pub layer: u32,
    pub is_front: bool,
    pub rejection: Option<Rejection>,
    /// What its vertices exported to `pos0`.
    pub positions: [[f32; 4]; 3],
    extent: CoveredArea,
    /// From a window position to each corner's weight over w.
    inverse: DMat3,
    corners: [DVec4; 3],
    /// Each plane's distance at the corners. What is negative is clipped.
    distances: Vec<(Distance, DVec3)>,
    /// P0, P10 and P20 of each channel of each attribute.
    attributes: Vec<[[f32; 3]; 4]>,
    /// Before the scissor.
    bounds: [Range<u32>; 2],
    scissor: Scissor,
    clip_rectangles: Option<ClipRectangles>,
    polygon_offset: Option<PolygonOffset>,
    depth_range: [f32; 2],
}

/// A primitive's interpolated values at a pixel's centre.
pub(super) struct Point {
    pub perspective: [f32; 2],
    pub linear: [f32; 2],
    pub depth: f32,
    pub w: f32,
}

/// Two by two pixels of one primitive.
#[derive(Clone, Debug)]
pub struct Quad {
    pub primitive: Arc<ScreenPrimitive>,
    /// The upper left pixel, which is even on both axes.
    pub origin: [u32; 2],
    /// There is one bit for each pixel, in the order of the lanes.
    pub covered: u8,
}

impl Quad {
    /// The quad that a pixel lies in.
    pub fn around(primitive: &Arc<ScreenPrimitive>, pixel: [u32; 2]) -> Self {
        let mut quad = Self { primitive: primitive.clone(), origin: pixel.map(|along| along & !1), covered: 0 };
        quad.covered = (0..4).map(|corner| u8::from(primitive.covers(quad.pixel(corner))) << corner).sum();
        quad
    }

    pub(super) fn pixel(&self, corner: usize) -> [u32; 2] {
        [self.origin[0] | corner as u32 & 1, self.origin[1] | corner as u32 >> 1]
    }
}

impl ScreenPrimitive {
    /// `name` is its instance and its number.
    pub(super) fn new(state: &DrawState, vertices: [&ExportedVertex; 3], provoking: usize, name: (u32, u32)) -> Self {
        let (corners, sources) = outline(state, vertices);
        let matrix = DMat3::from_cols(corners[0].xyw(), corners[1].xyw(), corners[2].xyw());
        let extent = match state.primitive {
            Primitive::Rectangles => CoveredArea::Bounds,
            other if other == Primitive::Points || other.is_lines() => CoveredArea::Parallelogram,
            _ => CoveredArea::Triangle,
        };
        let has_faces = extent == CoveredArea::Triangle;
        let is_front = !has_faces || (matrix.determinant() > 0.0) == state.raster.front_is_clockwise;
        let culled = has_faces && if is_front { state.raster.cull_front } else { state.raster.cull_back };
        let at_corners = |distance| sources.map(|vertex| vertex.distance(state, distance));
        let outside = state.distances().find(|&distance| at_corners(distance).iter().all(|&value| value < 0.0));
        // Rounding can leave a small determinant where two corners are one.
        let repeats = (0..3).any(|corner| corners[corner] == corners[(corner + 1) % 3]);
        let rejection = match outside {
            _ if sources.iter().any(|vertex| !vertex.clip_position(state).is_finite()) => Some(Rejection::NotFinite),
            Some(distance) => Some(Rejection::Outside(distance)),
            None if corners.iter().all(|corner| corner.w <= 0.0) => Some(Rejection::BehindEye),
            None if repeats || !matrix.determinant().is_normal() => Some(Rejection::Degenerate),
            None if culled => Some(Rejection::Culled),
            None => state.raster.discard.then_some(Rejection::Killed),
        };
        Self {
            instance: name.0,
            number: name.1,
            layer: state.layer,
            is_front,
            rejection,
            positions: vertices.map(|vertex| vertex.positions[0].as_vec4().to_array()),
            extent,
            inverse: matrix.inverse(),
            corners,
            distances: state
                .distances()
                .filter(|distance| !distance.culls())
                .map(|distance| (distance, at_corners(distance).into()))
                .collect(),
            attributes: attributes(
                state,
                sources,
                sources[provoking.min(if state.primitive.is_lines() { 1 } else { 2 })],
            ),
            bounds: bounds(corners, extent),
            scissor: state.scissor,
            polygon_offset: state
                .raster
                .back_faces
                .filter(|_| !is_front)
                .map_or(state.raster.polygon_offset, |back| back.1),
            clip_rectangles: state.raster.clip_rectangles,
            depth_range: state.viewport.depth_range(),
        }
    }

    /// The columns and rows outside which it covers nothing.
    pub fn bounds(&self) -> [Range<u32>; 2] {
        let (bounds, Scissor { start, end }) = (&self.bounds, self.scissor);
        array::from_fn(|axis| start[axis].max(bounds[axis].start)..end[axis].min(bounds[axis].end))
    }

    fn weights_over_w(&self, [x, y]: [u32; 2]) -> DVec3 {
        self.inverse * DVec3::new(f64::from(x) + 0.5, f64::from(y) + 0.5, 1.0)
    }

    fn across_corners(&self, axis: usize) -> DVec3 {
        DVec3::from_array(self.corners.map(|corner| corner[axis]))
    }

    /// This is the top-left rule: a tiny step right, and a far smaller one down, decides a pixel that lies on an edge.
    fn nudged_weights(&self, pixel: [u32; 2]) -> DVec3 {
        self.weights_over_w(pixel) + self.inverse * DVec3::new(1e-7, 1e-10, 0.0)
    }

    /// Whether the pixel's centre is within its edges, whatever culls, clips or scissors it.
    pub(super) fn holds(&self, pixel: [u32; 2]) -> bool {
        let has_area = !matches!(self.rejection, Some(Rejection::NotFinite | Rejection::Degenerate));
        if !(has_area && self.bounds[0].contains(&pixel[0]) && self.bounds[1].contains(&pixel[1])) {
            return false;
        }
        let weights = self.nudged_weights(pixel);
        let [_, i, j] = (weights * self.across_corners(3)).to_array();
        match self.extent {
            CoveredArea::Triangle => weights.min_element() >= 0.0,
            CoveredArea::Parallelogram => (0.0..1.0).contains(&i) && (0.0..1.0).contains(&j),
            CoveredArea::Bounds => true,
        }
    }

    pub(super) fn clipped_by(&self, pixel: [u32; 2]) -> Option<Distance> {
        let weights = self.nudged_weights(pixel);
        let keeps = |values: &DVec3| values.dot(weights) >= -1e-12;
        self.distances.iter().find(|(_, values)| !keeps(values)).map(|&(distance, _)| distance)
    }

    pub fn covers(&self, pixel: [u32; 2]) -> bool {
        let is_scissored = !self.scissor.holds(pixel) || self.clip_rectangles.is_some_and(|it| !it.passes(pixel));
        self.rejection.is_none() && !is_scissored && self.holds(pixel) && self.clipped_by(pixel).is_none()
    }

    /// The pixel in the middle of its corners, if it covers that.
    pub fn middle_pixel(&self) -> Option<[u32; 2]> {
        let middle: DVec2 = self.corners.iter().map(|corner| corner.xy() / corner.w / 3.0).sum();
        Some(middle.as_uvec2().to_array()).filter(|&pixel| self.covers(pixel))
    }

    /// `offset` is from the pixel's centre.
    pub(super) fn at(&self, pixel: [u32; 2], offset: [f32; 2]) -> Point {
        let weights = self.weights_over_w(pixel) + self.inverse * DVec2::from(offset.map(f64::from)).extend(0.0);
        let w = weights.element_sum().recip();
        let last_two = |weights: DVec3| [weights.y as f32, weights.z as f32];
        Point {
            perspective: last_two(weights * w),
            linear: last_two(weights * self.across_corners(3)),
            depth: weights.dot(self.across_corners(2)) as f32,
            w: w as f32,
        }
    }

    /// What the depth test takes: the position's z after the polygon offset and the viewport's clamp.
    pub fn depth_at(&self, pixel: [u32; 2]) -> f32 {
        let added = self.polygon_offset.map_or(0.0, |offset| self.added_depth(offset));
        (self.at(pixel, [0.0; 2]).depth + added).clamp(self.depth_range[0], self.depth_range[1])
    }

    /// Depth's steepest step from one pixel to the next.
    pub(super) fn depth_slope(&self) -> f32 {
        (self.inverse.transpose() * self.across_corners(2)).xy().abs().max_element() as f32
    }

    fn added_depth(&self, offset: PolygonOffset) -> f32 {
        let greatest = (self.across_corners(2) / self.across_corners(3)).abs().max_element() as f32;
        let scale = if offset.float_depth { greatest.log2().floor().exp2() } else { 1.0 };
        let added =
            self.depth_slope() * offset.slope.get() + offset.constant.get() * 2f32.powi(offset.unit_log2) * scale;
        match offset.clamp.get() {
            most if most > 0.0 => added.min(most),
            least if least < 0.0 => added.max(least),
            _ => added,
        }
    }

    pub(super) fn parameters(&self, AttributeChannel { index, channel }: AttributeChannel) -> [f32; 3] {
        self.attributes.get(usize::from(index)).map_or([0.0; 3], |channels| channels[usize::from(channel)])
    }
}

/// The three corners in window space, and the vertex whose values each has.
fn outline<'a>(state: &DrawState, [a, b, c]: [&'a ExportedVertex; 3]) -> ([DVec4; 3], [&'a ExportedVertex; 3]) {
    let moved = |corner: DVec4, by: DVec2| corner + (by * corner.w).extend(0.0).extend(0.0);
    let (first, second) = (a.window(state), b.window(state));
    if state.primitive == Primitive::Points {
        let [fixed, least, most] = state.raster.point_size.map(|size| f64::from(size.get()));
        let size = match state.vertex.exports_point_size && state.vertex.misc_vector {
            true => DVec2::splat(a.positions[1].x.max(least).min(most)),
            false => DVec2::new(fixed, state.raster.point_height.get().into()),
        };
        let corners = [[-0.5, -0.5], [0.5, -0.5], [-0.5, 0.5]].map(|by| moved(first, DVec2::from_array(by) * size));
        (corners, [a; 3])
    } else if state.primitive.is_lines() {
        // A line reaches out along the axis that it moves less on.
        let along = second.xy() / second.w - first.xy() / first.w;
        let major = if along.x.abs() >= along.y.abs() { DVec2::X } else { DVec2::Y };
        let across = (along * major).normalize_or_zero().perp() * f64::from(state.raster.line_width.get()) / 2.0;
        ([moved(first, -across), moved(second, -across), moved(first, across)], [a, b, a])
    } else {
        ([first, second, c.window(state)], [a, b, c])
    }
}

fn attributes(state: &DrawState, vertices: [&ExportedVertex; 3], provoking: &ExportedVertex) -> Vec<[[f32; 3]; 4]> {
    let planes = state.attribute_sources().map(|source| match source {
        AttributeSource::Sprite(channels) => channels.map(|select| match select {
            SpriteSelect::Zero => [0.0; 3],
            SpriteSelect::One => [1.0, 0.0, 0.0],
            SpriteSelect::S => [0.0, 1.0, 0.0],
            SpriteSelect::T => [0.0, 0.0, 1.0],
            SpriteSelect::OneMinusT => [1.0, 0.0, -1.0],
        }),
        AttributeSource::Constant(ones) => ones.map(|one| [one.into(), 0.0, 0.0]),
        AttributeSource::Parameter { index, flat: true } => provoking.parameter(index).map(|value| [value, 0.0, 0.0]),
        AttributeSource::Vertices(index) => {
            array::from_fn(|channel| vertices.map(|vertex| vertex.parameter(index)[channel]))
        }
        AttributeSource::Parameter { index, flat: false } => {
            let [a, b, c] = vertices.map(|vertex| vertex.parameter(index));
            array::from_fn(|channel| [a[channel], b[channel] - a[channel], c[channel] - a[channel]])
        }
    });
    planes.collect()
}

fn bounds(corners: [DVec4; 3], extent: CoveredArea) -> [Range<u32>; 2] {
    let [a, b, c] = corners.map(|corner| corner.xy() / corner.w);
    let fourth = if extent == CoveredArea::Parallelogram { b + c - a } else { a };
    let (least, most) = match corners.iter().filter(|corner| corner.w > 0.0).count() {
        0 => (DVec2::ZERO, DVec2::ZERO),
        // The pixels whose centres are inside, or on the top or left edge.
        3 if extent == CoveredArea::Bounds => ((a.min(b).min(c) - 0.5).ceil(), (a.max(b).max(c) - 0.5).ceil()),
        3 => (a.min(b).min(c).min(fourth).floor(), a.max(b).max(c).max(fourth).ceil()),
        _ => (DVec2::ZERO, DVec2::MAX),
    };
    array::from_fn(|axis| least[axis] as u32..most[axis] as u32)
}
