//! The fixed-function tessellator: from a patch's factors to points in its domain, and the primitives between them.
//!
//! Points are placed as Direct3D 11 specifies, in 16.16 fixed point. Triangles are wound counter-clockwise with v growing
//! upwards, which the hardware calls clockwise.

use crate::pm4::state::{Domain, Partitioning, Primitive, Tessellation};

const ONE: u32 = 1 << 16;
const MAX_FACTOR: f32 = 64.0;

#[derive(Debug, Default)]
pub struct Mesh {
    /// u and v.
    pub points: Vec<[f32; 2]>,
    /// A point or a line repeats its last corner.
    pub primitives: Vec<[u32; 3]>,
    /// Whether some cell's diagonal was the tessellator's to choose.
    pub has_diagonals: bool,
}

/// How one factor divides 0..1.
#[derive(Clone, Copy)]
struct Spacing {
    segments: u32,
    /// The segments for the next lower factor of the same parity, and how far the factor lies towards `segments`.
    fewer: u32,
    fraction: u32,
    /// The point after which a new segment grows.
    split: u32,
}

impl Spacing {
    /// `factor` is already clamped.
    fn new(factor: f32, partitioning: Partitioning) -> Self {
        let whole = |segments: u32| Self { segments, fewer: segments, fraction: 0, split: u32::MAX };
        let odd = match partitioning {
            Partitioning::Integer => return whole(factor.ceil() as u32),
            Partitioning::PowerOfTwo => return whole((factor.ceil() as u32).next_power_of_two()),
            Partitioning::FractionalOdd => 1,
            Partitioning::FractionalEven => 0,
        };
        let half = ((factor * ONE as f32).round() as u32).div_ceil(2) + odd * ONE / 2;
        let (floor, fraction) = (half / ONE, half % ONE);
        let fewer = 2 * floor - odd;
        // New segments appear in the order of a ruler's marks.
        let split = (floor - odd).checked_ilog2().map_or(0, |top| 2 * (floor - odd - (1 << top)) + 1);
        if fraction == 0 { whole(fewer) } else { Self { segments: fewer + 2, fewer, fraction, split } }
    }

    fn place(self, point: u32) -> u32 {
        match (2 * point).cmp(&self.segments) {
            std::cmp::Ordering::Equal => ONE / 2,
            std::cmp::Ordering::Greater => ONE - self.place(self.segments - point),
            std::cmp::Ordering::Less => {
                let at = |point: u32, segments: u32| u64::from(point * ((ONE + segments / 2) / segments));
                let (coarse, fine) = (at(point - u32::from(point > self.split), self.fewer), at(point, self.segments));
                let fraction = u64::from(self.fraction);
                ((coarse * (u64::from(ONE) - fraction) + fine * fraction + u64::from(ONE / 2)) >> 16) as u32
            }
        }
    }
}

/// The words that a hull program writes for each patch.
pub const fn factor_count(domain: Domain) -> usize {
    match domain {
        Domain::Isolines => 2,
        Domain::Triangle => 4,
        Domain::Quad => 6,
    }
}

/// `factors` are those of the edges, then those of the inside.
pub fn tessellate(state: &Tessellation, factors: &[f32]) -> Mesh {
    let (edges, inside) = factors.split_at(factors.len() / 2 + 1);
    let mut mesh = Mesh::default();
    if edges.iter().any(|factor| factor.is_nan() || *factor <= 0.0) {
        return mesh;
    }
    let [least, most] = state.levels.map(|level| level.get());
    let limited =
        |factor: f32| factor.max(least).min(if most > 0.0 { most } else { MAX_FACTOR }).clamp(1.0, MAX_FACTOR);
    let spacing = |factor: f32| match state.partitioning {
        Partitioning::FractionalOdd => Spacing::new(limited(factor).min(MAX_FACTOR - 1.0), state.partitioning),
        Partitioning::FractionalEven => Spacing::new(limited(factor).max(2.0), state.partitioning),
        _ => Spacing::new(limited(factor), state.partitioning),
    };
    let outer: Vec<_> = edges.iter().copied().map(spacing).collect();
    let is_undivided = factors.iter().all(|&factor| spacing(factor).segments == 1);
    // An inside factor of 1 counts as slightly more, so that there is a ring to join the edges to.
    let inner: Vec<_> = inside
        .iter()
        .map(|&it| {
            Some(spacing(it))
                .filter(|it| it.segments > 1)
                .unwrap_or_else(|| Spacing::new(1.0 + 2.0 / ONE as f32, state.partitioning))
        })
        .collect();
    match state.domain {
        Domain::Isolines => mesh.isolines(outer[0], Spacing::new(limited(edges[1]), Partitioning::Integer)),
        Domain::Triangle => mesh.triangle(&outer, (!is_undivided).then(|| inner[0])),
        Domain::Quad => mesh.quad(&outer, (!is_undivided).then(|| [inner[0], inner[1]])),
    }
    if state.output == Primitive::Points {
        (mesh.primitives, mesh.has_diagonals) =
            ((0..mesh.points.len() as u32).map(|point| [point; 3]).collect(), false);
    } else if state.output == Primitive::Triangles && !state.clockwise {
        mesh.primitives.iter_mut().for_each(|corners| corners.swap(1, 2));
    }
    mesh
}

/// The points along each side of a ring, counter-clockwise. A side includes both of its corners.
type Ring = Vec<Vec<u32>>;

impl Mesh {
    fn point(&mut self, [u, v]: [u32; 2]) -> u32 {
        self.points.push([u, v].map(|fixed| fixed as f32 / ONE as f32));
        self.points.len() as u32 - 1
    }

    fn isolines(&mut self, along: Spacing, across: Spacing) {
        for line in 0..across.segments {
            for step in 0..=along.segments {
                let point = self.point([along.place(step), across.place(line)]);
                self.primitives.extend((step > 0).then(|| [point - 1, point, point]));
            }
        }
    }

    /// `at` places a point from its side and its step along that side.
    fn ring(&mut self, segments: &[u32], at: impl Fn(usize, u32) -> [u32; 2]) -> Ring {
        if segments.iter().all(|&count| count == 0) {
            return vec![vec![self.point(at(0, 0))]; segments.len()];
        }
        let sides = segments.iter().enumerate();
        let mut ring: Ring =
            sides.map(|(side, &count)| (0..count).map(|step| self.point(at(side, step))).collect()).collect();
        for side in 0..ring.len() {
            let corner = ring[(side + 1) % ring.len()][0];
            ring[side].push(corner);
        }
        ring
    }

    /// Fills the strip between two rings, by always stepping along the side that is behind.
    fn join(&mut self, outer: &Ring, inner: &Ring) {
        for (outer, inner) in outer.iter().zip(inner) {
            let (outer_steps, inner_steps, mut o, mut i) = (outer.len() - 1, inner.len() - 1, 0, 0);
            self.has_diagonals |= inner_steps > 0;
            while o < outer_steps || i < inner_steps {
                if i == inner_steps || o < outer_steps && (2 * o + 1) * (inner_steps + 2) <= (2 * i + 3) * outer_steps {
                    self.primitives.push([outer[o], outer[o + 1], inner[i]]);
                    o += 1;
                } else {
                    self.primitives.push([outer[o], inner[i + 1], inner[i]]);
                    i += 1;
                }
            }
        }
    }

    fn triangle(&mut self, edges: &[Spacing], inside: Option<Spacing>) {
        // The sides lie along v = 0, w = 0 and u = 0, and `depth` inside them.
        let on_side = |side: usize, depth: u32, along: u32| {
            let rest = ONE.saturating_sub(depth + along);
            [[along, depth], [rest, along], [depth, rest]][side]
        };
        let edges = [edges[1], edges[2], edges[0]];
        let mut ring =
            self.ring(&edges.map(|edge| edge.segments), |side, step| on_side(side, 0, edges[side].place(step)));
        for (inside, number) in inside.into_iter().flat_map(|it| (1..=it.segments / 2).map(move |number| (it, number)))
        {
            let depth = (2 * inside.place(number) + 1) / 3;
            let at = |side, step| on_side(side, depth, inside.place(number + step) - depth.div_ceil(2));
            let next = self.ring(&[inside.segments - 2 * number; 3], at);
            self.join(&ring, &next);
            ring = next;
        }
        self.primitives.extend((ring[0].len() > 1).then(|| [0, 1, 2].map(|side| ring[side][0])));
    }

    fn quad(&mut self, edges: &[Spacing], inside: Option<[Spacing; 2]>) {
        let edges = [edges[1], edges[2], edges[3], edges[0]];
        let outer = self.ring(&edges.map(|edge| edge.segments), |side, step| {
            let along = edges[side].place(step);
            [[along, 0], [ONE, along], [ONE - along, ONE], [0, ONE - along]][side]
        });
        let Some([along_u, along_v]) = inside else { return self.cell([0, 1, 2, 3].map(|side| outer[side][0])) };
        let row = |v| (1..along_u.segments).map(|u| self.point([along_u.place(u), along_v.place(v)])).collect();
        let grid: Vec<Vec<u32>> = (1..along_v.segments).map(row).collect();
        let (last_row, last_column) = (grid.len() - 1, grid[0].len() - 1);
        let inner = vec![
            grid[0].clone(),
            grid.iter().map(|row| row[last_column]).collect(),
            grid[last_row].iter().rev().copied().collect(),
            grid.iter().rev().map(|row| row[0]).collect(),
        ];
        self.join(&outer, &inner);
        for (v, u) in (0..last_row).flat_map(|v| (0..last_column).map(move |u| (v, u))) {
            self.cell([grid[v][u], grid[v][u + 1], grid[v + 1][u + 1], grid[v + 1][u]]);
        }
    }

    fn cell(&mut self, [a, b, c, d]: [u32; 4]) {
        self.primitives.extend([[a, b, c], [a, c, d]]);
        self.has_diagonals = true;
    }
}
