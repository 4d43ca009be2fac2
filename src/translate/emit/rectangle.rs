//! The corners of a rectangle, from its three vertices.
//!
//! A rectangle covers its vertices' bounding box, whichever of them is at the right angle. Depth and attributes lie in
//! the planes through the three.

use naga::MathFunction;

use super::expr::Expr;
use super::vertex::HostVertex;
use crate::pm4::state::Distance;
use crate::translate::link::{Varying, VertexLink, Weighting};

/// A weight this near a whole number is taken as that number.
const WEIGHT_TOLERANCE: f32 = 1e-6;

/// The corner that lies to the `right` or left, and `down` or up. Flat values are the first vertex's.
pub fn corner<'a>(vertices: [HostVertex<'a>; 3], [right, down]: [Expr<'a>; 2], link: &VertexLink) -> HostVertex<'a> {
    let positions = [0, 1, 2].map(|vertex| vertices[vertex].position);
    let [xs, ys] = [0, 1].map(|axis| positions.map(|position| position[axis] / position[3]));
    let (least, most) = (|[a, b, c]: [Expr<'a>; 3]| a.min(b).min(c), |[a, b, c]: [Expr<'a>; 3]| a.max(b).max(c));
    // The host's y points up.
    let (x, y) = (right.pick(most(xs), least(xs)), down.pick(least(ys), most(ys)));

    let area = |[x, y]: [Expr<'a>; 2], b: usize, c: usize| (xs[b] - x) * (ys[c] - y) - (xs[c] - x) * (ys[b] - y);
    let whole = area([xs[0], ys[0]], 1, 2);
    // Without area, every corner is the first vertex.
    let linear = [(1, 2, 1.0), (2, 0, 0.0), (0, 1, 0.0)]
        .map(|(b, c, without_area)| whole.equals(0.0).pick(without_area, snapped(area([x, y], b, c) / whole)));
    let over_w = [0, 1, 2].map(|vertex| linear[vertex] / positions[vertex][3]);
    let sum = over_w[0] + over_w[1] + over_w[2];
    let perspective = over_w.map(|weight| snapped(weight / sum));

    let mix = |weights: [Expr<'a>; 3], value: &dyn Fn(&HostVertex<'a>) -> Expr<'a>| {
        let [a, b, c] = vertices.each_ref().map(value);
        weights[0] * a + weights[1] * b + weights[2] * c
    };
    let parameter = |(at, varying): (usize, &Varying)| {
        let weights = match varying {
            _ if varying.is_flat() => return vertices[0].varyings[at],
            Varying::Parameter(_, Weighting::Linear) | Varying::Barycentrics(Weighting::Linear) => linear,
            _ => perspective,
        };
        [0, 1, 2, 3].map(|part| mix(weights, &|vertex| vertex.varyings[at][part]))
    };
    let distance = |(at, distance): (usize, Distance)| match distance.culls() {
        true => most(vertices.each_ref().map(|vertex| vertex.distances[at])),
        false => mix(perspective, &|vertex| vertex.distances[at]),
    };
    HostVertex {
        position: [0, 1, 2, 3].map(|part| mix(perspective, &|vertex| vertex.position[part])),
        varyings: link.varyings.iter().enumerate().take(vertices[0].varyings.len()).map(parameter).collect(),
        distances: link.all_distances().enumerate().map(distance).collect(),
    }
}

/// The weights of a true rectangle are 1, 0 and -1. A host's division may miss them, and so change a constant depth.
fn snapped(weight: Expr) -> Expr {
    let whole = weight.math(MathFunction::Round, &[]);
    (weight - whole).abs().below(WEIGHT_TOLERANCE).pick(whole, weight)
}
