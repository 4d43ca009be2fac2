use std::collections::BTreeMap;

use super::tessellator::{Mesh, factor_count, tessellate};
use crate::pm4::state::{Domain, Float, Partitioning, Primitive, Tessellation};

fn mesh(domain: Domain, partitioning: Partitioning, factors: &[f32]) -> Mesh {
    let output = if domain == Domain::Isolines { Primitive::Lines } else { Primitive::Triangles };
    tessellate(
        &Tessellation { domain, partitioning, output, clockwise: true, levels: [0.0, 64.0].map(Float::new) },
        factors,
    )
}

#[test]
fn triangles_fill_their_domain_with_one_winding_and_no_crack() {
    use Partitioning::*;
    let mut random = fastrand::Rng::with_seed(16);
    for case in 0..400 {
        let (domain, whole) = [(Domain::Triangle, 0.5), (Domain::Quad, 1.0)][case % 2];
        let partitioning = [Integer, PowerOfTwo, FractionalOdd, FractionalEven][case / 2 % 4];
        let most = random.choice([1.5, 4.0, 70.0]).unwrap();
        let factors: Vec<f32> = (0..factor_count(domain)).map(|_| 0.1 + most * random.f32()).collect();
        let Mesh { points, primitives, .. } = mesh(domain, partitioning, &factors);
        let (mut area, mut edges) = (0.0, BTreeMap::new());
        for &corners @ [a, b, c] in &primitives {
            let [p, q, r] = corners.map(|corner| glam::Vec2::from(points[corner as usize]).as_dvec2());
            let own = (q - p).perp_dot(r - p) / 2.0;
            assert!(own > -1e-4, "{domain:?} {partitioning:?} {factors:?}");
            area += own;
            for (from, to) in [(a, b), (b, c), (c, a)] {
                *edges.entry([from.min(to), from.max(to)]).or_insert(0) += if from < to { 1 } else { -1 };
            }
        }
        assert!((area - whole).abs() < 1e-4, "{domain:?} {partitioning:?} {factors:?}: {area}");
        let is_on_border =
            |[u, v]: [f32; 2]| u * v == 0.0 || if domain == Domain::Quad { u.max(v) == 1.0 } else { u + v == 1.0 };
        let mut unpaired = edges.iter().filter(|(_, uses)| **uses != 0).flat_map(|(ends, _)| ends);
        assert!(unpaired.all(|&end| is_on_border(points[end as usize])), "{domain:?} {partitioning:?} {factors:?}");
    }
}

#[test]
fn a_fractional_factor_gives_two_short_segments() {
    let places = |partitioning, factor| {
        Vec::from_iter(mesh(Domain::Isolines, partitioning, &[factor, 1.0]).points.iter().map(|it| it[0]))
    };
    assert_eq!(places(Partitioning::Integer, 3.1), [0.0, 0.25, 0.5, 0.75, 1.0]);
    assert_eq!(places(Partitioning::FractionalEven, 3.0), [0.0, 0.375, 0.5, 0.625, 1.0]);
    assert_eq!(places(Partitioning::FractionalOdd, 3.5).len(), 6);
}

#[test]
fn an_edge_factor_of_zero_or_nan_drops_the_patch() {
    let count = |factors: [f32; 4]| mesh(Domain::Triangle, Partitioning::Integer, &factors).primitives.len();
    assert_eq!([[1.0, 0.0, 1.0, 1.0], [f32::NAN, 1.0, 1.0, 1.0], [1.0, 1.0, 1.0, 0.0]].map(count), [0, 0, 1]);
}
