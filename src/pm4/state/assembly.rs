//! Primitive assembly and clipping, which the device and the interpreter both take from here.

use super::{DrawCall, DrawState, IndexFormat, Primitive, SpriteSelect};

/// A point, a line, a triangle or a rectangle. One with fewer than three corners repeats its last.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Assembled {
    pub corners: [u32; 3],
    /// The corner that flat attributes come from.
    pub provoking: usize,
}

impl IndexFormat {
    pub fn widen(self, bytes: &[u8]) -> Vec<u32> {
        match self {
            Self::U8 => bytes.iter().map(|&index| index.into()).collect(),
            Self::U16 => bytes.as_chunks().0.iter().map(|&index| u16::from_le_bytes(index).into()).collect(),
            Self::U32 => bytes.as_chunks().0.iter().map(|&index| u32::from_le_bytes(index)).collect(),
        }
    }
}

impl Primitive {
    /// Emits the primitives of one run of indices between restarts. Leftover indices are dropped.
    pub fn assemble(self, run: &[u32], last_provokes: bool, mut emit: impl FnMut(Assembled)) {
        let provoking = if last_provokes && self != Self::Polygon { 2 } else { 0 };
        let mut emit = |corners| emit(Assembled { corners, provoking });
        // A window of `size` indices starts at every `step`th. Even and odd windows each list their primitives.
        let mut windows = |size: usize, step: usize, orders: [&[[usize; 3]]; 2]| {
            for (number, window) in run.windows(size).step_by(step).enumerate() {
                orders[number % 2].iter().for_each(|order| emit(order.map(|corner| window[corner])));
            }
        };
        match (self, last_provokes) {
            (Self::Points, _) => windows(1, 1, [&[[0, 0, 0]]; 2]),
            (Self::Lines, _) => windows(2, 2, [&[[0, 1, 1]]; 2]),
            (Self::LineStrip | Self::LineLoop, _) => windows(2, 1, [&[[0, 1, 1]]; 2]),
            (Self::LinesAdjacency, _) => windows(4, 4, [&[[1, 2, 2]]; 2]),
            (Self::LineStripAdjacency, _) => windows(4, 1, [&[[1, 2, 2]]; 2]),
            (Self::Triangles | Self::Rectangles, _) => windows(3, 3, [&[[0, 1, 2]]; 2]),
            (Self::TriangleStrip, false) => windows(3, 1, [&[[0, 1, 2]], &[[0, 2, 1]]]),
            (Self::TriangleStrip, true) => windows(3, 1, [&[[0, 1, 2]], &[[1, 0, 2]]]),
            (Self::TrianglesAdjacency, _) => windows(6, 6, [&[[0, 2, 4]]; 2]),
            (Self::TriangleStripAdjacency, false) => windows(6, 2, [&[[0, 2, 4]], &[[0, 4, 2]]]),
            (Self::TriangleStripAdjacency, true) => windows(6, 2, [&[[0, 2, 4]], &[[2, 0, 4]]]),
            (Self::Quads, false) => windows(4, 4, [&[[0, 1, 2], [0, 2, 3]]; 2]),
            (Self::Quads, true) => windows(4, 4, [&[[0, 1, 3], [1, 2, 3]]; 2]),
            (Self::QuadStrip, false) => windows(4, 2, [&[[0, 1, 3], [0, 3, 2]]; 2]),
            (Self::QuadStrip, true) => windows(4, 2, [&[[2, 0, 3], [0, 1, 3]]; 2]),
            (Self::TriangleFan, false) => (2..run.len()).for_each(|n| emit([run[n - 1], run[n], run[0]])),
            (Self::TriangleFan | Self::Polygon, _) => (2..run.len()).for_each(|n| emit([run[0], run[n - 1], run[n]])),
        }
        if let (Self::LineLoop, &[first, .., last]) = (self, run) {
            emit([last, first, first]);
        }
    }
}

/// A value at each vertex that clips or culls a primitive where it is negative.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Distance {
    Near {
        zero_to_one: bool,
    },
    Far,
    DiscardBand {
        axis: u8,
        positive: bool,
    },
    UserPlane {
        plane: u8,
        culls: bool,
    },
    /// A channel of the export `pos<position>`.
    Exported {
        position: u8,
        channel: u8,
        culls: bool,
    },
}

impl Distance {
    /// Whether it only drops primitives that lie wholly outside, and cuts none.
    pub fn culls(self) -> bool {
        matches!(
            self,
            Self::DiscardBand { .. } | Self::UserPlane { culls: true, .. } | Self::Exported { culls: true, .. }
        )
    }
}

impl DrawState {
    /// Whether flat attributes come from the last vertex. Without any, the first is assumed, as the host has it.
    pub fn last_provokes(&self) -> bool {
        self.raster.provoking_last && self.pixel.iter().flat_map(|pixel| &pixel.attributes).any(|input| input.flat)
    }

    /// Emits the primitives of one instance. Their corners do not include `index_offset`.
    pub fn assemble(&self, call: &DrawCall, indices: &[u32], mut emit: impl FnMut(Assembled)) {
        let (restart, last_provokes) = (self.restart_of(call), self.last_provokes());
        for run in indices.split(|&index| Some(index) == restart) {
            self.primitive.assemble(run, last_provokes, &mut emit);
        }
    }

    pub fn restart_of(&self, call: &DrawCall) -> Option<u32> {
        self.restart_index(call.indices?.format)
    }

    /// Lists every distance that clips or culls the draw's primitives.
    pub fn distances(&self) -> impl Iterator<Item = Distance> {
        let (clip, vectors) = (&self.clip, self.vertex.distance_vectors);
        let bits = |mask: u8| (0..8u8).filter(move |bit| mask >> bit & 1 != 0);
        // Position exports are numbered without holes. A distance whose vector is not exported has no effect.
        let exported = move |mask: u8, culls| {
            bits(mask).filter(move |&number| vectors[usize::from(number / 4)]).map(move |number| {
                let position = 1 + u8::from(self.vertex.misc_vector) + u8::from(number >= 4 && vectors[0]);
                Distance::Exported { position, channel: number % 4, culls }
            })
        };
        let sides = (0..4).map(|side| Distance::DiscardBand { axis: side / 2, positive: side % 2 == 1 });
        (clip.near.then_some(Distance::Near { zero_to_one: clip.zero_to_one }).into_iter())
            .chain(clip.far.then_some(Distance::Far))
            .chain(bits(clip.user_planes).map(|plane| Distance::UserPlane { plane, culls: clip.user_planes_cull }))
            .chain(exported(clip.clip_distances, false))
            .chain(exported(clip.cull_distances & !clip.clip_distances, true))
            .chain(sides.filter(|_| clip.discard_band.is_some()))
    }

    /// Lists what each `attrN` of the pixel program reads.
    pub fn attribute_sources(&self) -> impl Iterator<Item = AttributeSource> {
        self.pixel.iter().flat_map(move |pixel| {
            pixel.attributes.iter().map(move |input| match input.parameter {
                _ if input.sprite && self.primitive == Primitive::Points => AttributeSource::Sprite(pixel.sprite),
                Some(index) if input.by_vertex => AttributeSource::Vertices(index),
                Some(index) => AttributeSource::Parameter { index, flat: input.flat },
                None => AttributeSource::Constant(input.default),
            })
        })
    }
}

/// What an attribute of a pixel program reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AttributeSource {
    Parameter {
        index: u8,
        flat: bool,
    },
    /// P0, P10 and P20 are this parameter's values at the three vertices.
    Vertices(u8),
    /// Each channel is 1 or 0.
    Constant([bool; 4]),
    Sprite([SpriteSelect; 4]),
}
