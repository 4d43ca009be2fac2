//! `image_bvh_intersect_ray`: tests a ray against one node of a bounding volume hierarchy.

use std::array;

use super::emit::Sign;
use super::memory::WRONG_FIELDS;
use super::{LowerFn, LowerResult, Lowering, fallible};
use crate::isa::micro::{AccessWidth, Binary, MemoryOperand, Unary, Value};
use crate::isa::{Fields, Opcode};

/// A node's pointer has its type in the low three bits. Those below these two are the triangles of a triangle node.
const BOX16: u32 = 4;
const BOX32: u32 = 5;
const NO_NODE: u32 = u32::MAX;
/// A triangle node has five vertices, and each of its triangles takes these.
const TRIANGLES: [[usize; 3]; 4] = [[0, 1, 2], [1, 3, 2], [2, 3, 4], [2, 4, 0]];
const TRIANGLE_ID_WORD: usize = 15;

type Vector = [Value; 3];

struct Ray {
    extent: Value,
    origin: Vector,
    direction: Vector,
    inverse: Vector,
}

pub(super) fn rule(opcode: Opcode) -> Option<LowerFn> {
    matches!(opcode, Opcode::ImageBvhIntersectRay | Opcode::ImageBvh64IntersectRay).then(|| fallible(intersect))
}

fn intersect(l: &Lowering) -> LowerResult {
    let Fields::Image(image) = &l.instruction.fields else { return Err(WRONG_FIELDS) };
    let (descriptor, zero): ([Value; 4], _) = (l.sgprs(image.resource), l.constant(0));
    let mut words = image.address.iter().map(|&register| l.vgpr(register));
    let mut next = || words.next().unwrap_or(zero);
    let pointer = [next(), if l.instruction.opcode == Opcode::ImageBvh64IntersectRay { next() } else { zero }];
    let (extent, origin) = (next(), array::from_fn(|_| next()));
    let [a, b, c, d, e, f] = if image.a16 {
        let packed: Vector = array::from_fn(|_| next());
        array::from_fn(|n| l.half_of(packed[n / 2], n % 2))
    } else {
        array::from_fn(|_| next())
    };
    let ray = Ray { extent, origin, direction: [a, b, c], inverse: [d, e, f] };

    let (kind, base) = (l.and(pointer[0], 7), [descriptor[0], l.and(descriptor[1], 0xff)]);
    let offset = l.shl_wide([l.and(pointer[0], !7), pointer[1]], l.constant(3));
    let (start, is_wide) = (l.add_wide(l.shl_wide(base, l.constant(8)), offset), l.equal(kind, BOX32));
    // Only a node of 32-bit boxes has more than 64 bytes.
    let quarter = |n: u32| {
        let within = if n < 4 { l.constant(16 * n) } else { l.select(is_wide, 16 * n, 0) };
        l.load_words(MemoryOperand::Global(l.add_wide(start, [within, zero])), AccessWidth::Words(4))
    };
    let node: Vec<Value> = (0..7).flat_map(quarter).collect();
    let (children, hit) =
        (boxes(l, &ray, &node, is_wide, descriptor[1]), triangle(l, &ray, &node, kind, descriptor[3]));
    let (is_triangle, is_known) = (l.below(kind, BOX16), l.below(kind, BOX32 + 1));
    l.write_loaded(&array::from_fn::<_, 4, _>(|n| {
        l.select(is_triangle, hit[n], l.select(is_known, children[n], NO_NODE))
    }));
    Ok(())
}

/// The children that the ray meets, nearest first if the descriptor says so. `flags` is its second word.
fn boxes(l: &Lowering, ray: &Ray, node: &[Value], is_wide: Value, flags: Value) -> [Value; 4] {
    let steps = l.unary(Unary::UnsignedToF, l.field(Sign::Unsigned, flags, 23, 8));
    let growth = l.binary(Binary::FAdd, l.float(1.0), l.fmul(steps, l.float(0.5f32.powi(24))));
    let mut found: [(Value, Value); 4] = array::from_fn(|child| {
        let bound =
            |n: usize| l.select(is_wide, node[4 + 6 * child + n], l.half_of(node[4 + 3 * child + n / 2], n % 2));
        let (mut enters, mut leaves) = (l.float(0.0), ray.extent);
        for axis in 0..3 {
            let [low, high] = [axis, axis + 3].map(|n| l.fmul(l.fsub(bound(n), ray.origin[axis]), ray.inverse[axis]));
            let is_backwards = l.negative(ray.inverse[axis]);
            enters = l.binary(Binary::FMax, enters, l.select(is_backwards, high, low));
            leaves = l.binary(Binary::FMin, leaves, l.select(is_backwards, low, high));
        }
        let is_met = l
            .and(l.binary(Binary::FLessEqual, enters, l.fmul(leaves, growth)), l.not(l.unary(Unary::FIsNan, bound(0))));
        // A distance that is not negative sorts as its bits do.
        (l.select(is_met, l.and(enters, u32::MAX >> 1), u32::MAX), l.select(is_met, node[child], NO_NODE))
    });
    for [first, second] in [[0, 2], [1, 3], [0, 1], [2, 3], [1, 2]] {
        let (a, b) = (found[first], found[second]);
        let swaps = l.and(l.negative(flags), l.below(b.0, a.0));
        [found[first], found[second]] =
            [(a, b), (b, a)].map(|(own, other)| (l.select(swaps, other.0, own.0), l.select(swaps, other.1, own.1)));
    }
    found.map(|(_, child)| child)
}

/// The distance as a numerator and a denominator, then either the numerators of i and j, or the id and whether it hit.
fn triangle(l: &Lowering, ray: &Ray, node: &[Value], kind: Value, flags: Value) -> [Value; 4] {
    let [a, b, c]: [Vector; 3] = array::from_fn(|corner| {
        let of = |triangle: usize, axis: usize| node[3 * TRIANGLES[triangle][corner] + axis];
        array::from_fn(|axis| {
            (1..4).fold(of(0, axis), |other, n| l.select(l.equal(kind, n as u32), of(n, axis), other))
        })
    });
    let minus = |a: Vector, b: Vector| -> Vector { array::from_fn(|axis| l.fsub(a[axis], b[axis])) };
    let dot = |a: Vector, b: Vector| {
        (1..3).fold(l.fmul(a[0], b[0]), |sum, n| l.binary(Binary::FAdd, sum, l.fmul(a[n], b[n])))
    };
    let cross =
        |a: Vector, b: Vector| [(1, 2), (2, 0), (0, 1)].map(|(m, n)| l.fsub(l.fmul(a[m], b[n]), l.fmul(a[n], b[m])));
    let (first, second, from_corner) = (minus(b, a), minus(c, a), minus(ray.origin, a));
    let (across, along) = (cross(ray.direction, second), cross(from_corner, first));
    let (denominator, distance, i, j) =
        (dot(across, first), dot(second, along), dot(from_corner, across), dot(ray.direction, along));
    let (weights, sign) = ([l.fsub(l.fsub(denominator, i), j), i, j], l.and(denominator, 1 << 31));
    let has_area = l.binary(Binary::FLess, l.float(0.0), l.unary(Unary::FAbs, denominator));
    let hits = weights
        .iter()
        .chain([&distance])
        .fold(has_area, |all, &it| l.and(all, l.binary(Binary::FLessEqual, l.float(0.0), l.xor(it, sign))));
    // The id has a byte for each triangle, which says which of its weights are i and j.
    let order = l.shr(node[TRIANGLE_ID_WORD], l.shl(kind, 3));
    let [i, j] = [0, 2]
        .map(|bit| l.select(l.bit(order, bit + 1), weights[2], l.select(l.bit(order, bit), weights[1], weights[0])));
    let gives_weights = l.bit(flags, 24);
    [
        l.select(hits, distance, l.float(f32::INFINITY)),
        l.select(hits, denominator, l.float(1.0)),
        l.select(gives_weights, l.select(hits, i, 0), node[TRIANGLE_ID_WORD]),
        l.select(gives_weights, l.select(hits, j, 0), l.count(hits)),
    ]
}

impl Lowering<'_> {
    fn float(&self, number: f32) -> Value {
        self.constant(number.to_bits())
    }

    fn fsub(&self, a: Value, b: Value) -> Value {
        self.binary(Binary::FSub, a, b)
    }

    fn half_of(&self, word: Value, half: usize) -> Value {
        self.unary(Unary::HalfToF, self.shr(word, 16 * half as u32))
    }
}
