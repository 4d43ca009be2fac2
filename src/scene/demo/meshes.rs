//! The demo's geometry. Each mesh is one or more grids bent into shape; the water's surface is y = 0.

use glam::{Vec2, Vec3};
use half::f16;

use super::maths::{circle, direction, ease, noise};
use crate::capture::Address;
use crate::pm4::{Format, Numeric, Packing};
use crate::scene::{Scene, descriptors};

/// Where the columns stand, and the heights of their feet and heads.
const COLUMN_CIRCLE: f32 = 2.35;
const FLOOR: f32 = 0.42;
const ROOF: f32 = 3.3;
const FLOOR_RADIUS: f32 = 2.85;

#[derive(Clone, Copy, bytemuck::NoUninit)]
#[repr(C)]
struct MeshVertex {
    position: [f32; 3],
    normal: [i8; 4],
    coordinate: [u16; 2],
}

#[derive(Default)]
pub struct MeshData {
    vertices: Vec<MeshVertex>,
    indices: Vec<u16>,
}

/// A shape in guest memory.
pub struct Mesh {
    /// The V#s of positions, normals and texture coordinates.
    pub buffers: [[u32; 4]; 3],
    pub indices: Address,
    pub count: u32,
}

impl MeshData {
    pub fn upload(&self, scene: &mut Scene, name: &str) -> Mesh {
        let (vertices, indices) = (scene.upload(&self.vertices), scene.upload(&self.indices));
        scene.label(vertices, &format!("{name}: vertices"));
        scene.label(indices, &format!("{name}: indices"));
        let buffers = [
            (0, Packing::P32_32_32, Numeric::Float),
            (12, Packing::P8_8_8_8, Numeric::Snorm),
            (16, Packing::P16_16, Numeric::Float),
        ]
        .map(|(offset, packing, numeric)| {
            let (stride, count) = (size_of::<MeshVertex>() as u32, self.vertices.len() as u32);
            descriptors::typed(vertices + offset, Format::new(packing, numeric), stride, count)
        });
        Mesh { buffers, indices, count: self.indices.len() as u32 }
    }

    /// Adds a grid over the unit square. `place` gives a position and a texture coordinate; its u and v directions
    /// run right and up as seen from outside.
    fn grid(&mut self, [columns, rows]: [u16; 2], place: impl Fn(Vec2) -> (Vec3, Vec2)) {
        const STEP: f32 = 1e-3;
        let first = self.vertices.len() as u16;
        for (row, column) in (0..=rows).flat_map(|row| (0..=columns).map(move |column| (row, column))) {
            let at = Vec2::new(f32::from(column) / f32::from(columns), f32::from(row) / f32::from(rows));
            let slope = |step: Vec2| place(at + step).0 - place(at - step).0;
            let normal = slope(Vec2::X * STEP).cross(slope(Vec2::Y * STEP)).normalize_or(Vec3::Y);
            let (position, coordinate) = place(at);
            self.vertices.push(MeshVertex {
                // Fewer significant bits make a smaller file.
                position: ((position * 1024.0).round() / 1024.0).to_array(),
                normal: (normal.extend(0.0) * 127.0).round().to_array().map(|part| part as i8),
                coordinate: coordinate.to_array().map(|part| f16::from_f32(part).to_bits()),
            });
            if row < rows && column < columns {
                let (here, above) = (first + row * (columns + 1) + column, first + (row + 1) * (columns + 1) + column);
                self.indices.extend([here, here + 1, above + 1, here, above + 1, above]);
            }
        }
    }

    /// Turns an outline of (radius, height) points about a vertical axis, with a sharp edge at each point.
    fn lathe(&mut self, axis: Vec3, sides: u16, repeats: f32, outline: &[[f32; 2]]) {
        for pair in outline.windows(2) {
            self.grid([sides, 1], |at| {
                let point = Vec2::from(pair[0]).lerp(pair[1].into(), at.y);
                (axis + around(at.x, point), Vec2::new(at.x * repeats, (point.y - point.x) * 0.5))
            });
        }
    }
}

fn around(turns: f32, point: Vec2) -> Vec3 {
    let unit = circle(turns);
    Vec3::new(unit.y * point.x, point.y, unit.x * point.x)
}

pub fn steps() -> MeshData {
    let mut shape = MeshData::default();
    let outline = [[3.75, 0.0], [3.75, 0.14], [3.3, 0.14], [3.3, 0.28], [FLOOR_RADIUS, 0.28], [FLOOR_RADIUS, FLOOR]];
    shape.lathe(Vec3::ZERO, 64, 10.0, &outline);
    let pedestal = [[0.62, FLOOR], [0.62, 0.52], [0.42, 0.6], [0.36, 0.84], [0.55, 0.93], [0.55, 0.98], [0.0, 0.98]];
    shape.lathe(Vec3::ZERO, 24, 2.0, &pedestal);
    shape
}

pub fn floor() -> MeshData {
    let mut shape = MeshData::default();
    shape.grid([64, 1], |at| {
        let point = around(at.x, Vec2::new(FLOOR_RADIUS * (1.0 - at.y * 0.9), FLOOR));
        (point, Vec2::new(point.x, point.z) / (2.0 * FLOOR_RADIUS) + 0.5)
    });
    shape
}

/// One fluted column, on the circle. Instances are turned to the other places.
pub fn column() -> MeshData {
    let (mut shape, axis) = (MeshData::default(), Vec3::Z * COLUMN_CIRCLE);
    shape.lathe(axis, 16, 1.0, &[[0.28, FLOOR], [0.28, FLOOR + 0.08], [0.22, FLOOR + 0.13], [0.16, FLOOR + 0.2]]);
    shape.lathe(axis, 16, 1.0, &[[0.13, ROOF - 0.22], [0.18, ROOF - 0.16], [0.26, ROOF - 0.07], [0.26, ROOF]]);
    shape.grid([40, 3], |at| {
        let radius = 0.18 - 0.035 * at.y * at.y + 0.005 * circle(at.x * 10.0).x;
        (axis + around(at.x, Vec2::new(radius, FLOOR + (ROOF - FLOOR) * at.y)), at)
    });
    shape
}

/// The ring that the columns carry.
pub fn cornice() -> MeshData {
    let mut shape = MeshData::default();
    let outline =
        [[2.08, 0.0], [2.62, 0.0], [2.62, 0.26], [2.7, 0.3], [2.82, 0.4], [2.82, 0.47], [2.08, 0.55], [2.08, 0.0]];
    shape.lathe(Vec3::Y * ROOF, 64, 8.0, &outline);
    shape
}

/// A trefoil knot, standing upright about the origin.
pub fn knot() -> MeshData {
    let path = |turns: f32| {
        let lobe = circle(turns * 3.0 + 0.25);
        (circle(turns * 2.0) * (0.56 + 0.25 * lobe.x)).extend(0.32 * lobe.y)
    };
    let mut shape = MeshData::default();
    shape.grid([12, 120], |at| {
        let forward = (path(at.y + 0.002) - path(at.y - 0.002)).normalize();
        let side = forward.cross(Vec3::Z).normalize();
        let unit = circle(at.x);
        (path(at.y) + (side * unit.x + forward.cross(side) * unit.y) * 0.135, at)
    });
    shape
}

/// A paper lantern about one unit high, standing on the origin.
pub fn lantern() -> MeshData {
    let mut shape = MeshData::default();
    shape.grid([14, 8], |at| {
        let radius = 0.2 + 0.24 * circle(at.y / 2.0).y;
        (around(at.x, Vec2::new(radius, at.y)), Vec2::new(at.x, 1.0 - at.y))
    });
    shape
}

/// Two ranges on the far shore, which dip where the sun sets.
pub fn mountains() -> MeshData {
    let mut shape = MeshData::default();
    for (distance, tallest, seed) in [(150.0, 26.0, 0.13), (75.0, 7.5, 0.61)] {
        shape.grid([240, 1], |at| {
            let bearing = (at.x - 0.5) * 0.32 - 0.01;
            let peaks = ease(0.15, 0.9, noise(Vec2::new(at.x, seed), 11, 5));
            let valley = 0.35 + 0.65 * ease(0.0, 0.06, (bearing - super::SUN_BEARING).abs());
            (direction(bearing, 0.0) * distance * (1.0 + 0.25 * at.y) + Vec3::Y * tallest * peaks * valley * at.y, at)
        });
    }
    shape
}

pub fn water() -> MeshData {
    let mut shape = MeshData::default();
    shape.grid([8, 8], |at| (Vec3::new(at.x - 0.5, 0.0, 0.5 - at.y) * 400.0, at));
    shape
}
