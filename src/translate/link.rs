//! Assigns the varyings that pass from a draw's vertex module to its pixel module.

use rustc_hash::{FxHashMap, FxHashSet};

use super::graph::{Graph, Input, Node, ValueSet};
use super::interface::{AttributeSource, ColourOutput, DrawLink, Expansion, PixelTests, SampleLink};
use super::lower::is_atomic;
use super::{Lifted, barycentrics};
use crate::isa::micro::{Op, Parameter, Value};
use crate::pm4::state::{Distance, PositionFormat, ShadedLayout};
use crate::refusal::Stage;

/// The most clip distances that wgpu takes.
const HOST_CLIPS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Weighting {
    Perspective,
    Linear,
    Flat,
}

/// A vector that the rasteriser interpolates. Its index in the list of varyings is its location.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Varying {
    Parameter(u8, Weighting),
    /// A parameter at one of the primitive's three vertices.
    AtVertex(u8, u8),
    /// The weights of the second and third vertex.
    Barycentrics(Weighting),
    /// Where the records of the primitive's three vertices start in the arena, in words.
    Records,
    /// A point's s and t.
    Sprite,
    /// Holds the unclamped window z times w, the host's z times w, 0, and w.
    Depth,
    /// Holds distances 4n to 4n + 3. A negative one discards the pixel.
    Distances(u8),
}

impl Varying {
    /// Such a varying travels as integers, so that its bits arrive unchanged.
    pub const fn is_flat(self) -> bool {
        matches!(self, Self::Parameter(_, Weighting::Flat) | Self::AtVertex(..) | Self::Records)
    }

    const fn parameter(self) -> Option<u8> {
        if let Self::Parameter(index, _) | Self::AtVertex(index, _) = self { Some(index) } else { None }
    }
}

/// What a module is built for, besides its descriptors.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum StageInterface {
    Vertex(VertexLink),
    Pixel(PixelLink),
    Compute,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct VertexLink {
    pub varyings: Vec<Varying>,
    /// The size of the records that [`Varying::Records`] locates.
    pub record_words: u32,
    pub expansion: Expansion,
    pub position_format: PositionFormat,
    /// The position export that holds the point size, if it is used.
    pub point_size: Option<u8>,
    /// The vertex module applies `culls`, the host applies `clips`, and the pixel module gets `distances` as varyings.
    pub culls: Vec<Distance>,
    pub clips: Vec<Distance>,
    pub distances: Vec<Distance>,
    pub writes_memory: bool,
}

impl VertexLink {
    pub fn all_distances(&self) -> impl Iterator<Item = Distance> {
        self.culls.iter().chain(&self.clips).chain(&self.distances).copied()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PixelLink {
    pub varyings: Vec<Varying>,
    /// The varyings that are read from the vertices' records, each with its word there if it was exported.
    pub spilled: Vec<(Varying, Option<u32>)>,
    /// This many of the distances in the varyings clip. The rest cull.
    pub clip_count: usize,
    /// The source of each attribute that the program reads.
    pub attributes: Vec<(u8, AttributeSource)>,
    pub colour: [Option<ColourOutput>; 8],
    pub dual_source: bool,
    pub depth_export: bool,
    pub mask_export: bool,
    pub sample: SampleLink,
    pub tests: PixelTests,
    pub early_tests: bool,
    pub writes_memory: bool,
}

/// How a pixel program reads its attributes, and what else a draw's fixed-function state depends on.
#[derive(Default)]
pub struct Attributes {
    pub used: Vec<(u8, Weighting)>,
    pub weighting: FxHashMap<Value, Weighting>,
    /// The attributes whose values at the three vertices are needed.
    by_vertex: Vec<u8>,
    /// Those that are somewhere interpolated with weights that the program computed. All their interpolations are then
    /// done from the vertices' values, so that equal weights give equal results.
    pub with_own_weights: FxHashSet<u8>,
    /// The program gets true barycentrics. Otherwise the pixel's x and y stand in for them.
    pub has_barycentrics: bool,
    barycentrics: Vec<Weighting>,
    reads_depth: bool,
    /// The built-in inputs that wgpu counts as varyings.
    counted_inputs: usize,
    may_discard: bool,
    has_atomics: bool,
}

impl Attributes {
    pub fn find(graph: &Graph, live: &ValueSet, stage: Stage) -> Self {
        let has_barycentrics = stage == Stage::Pixel && barycentrics::are_needed(graph, live);
        let mut found = Self { has_barycentrics, ..Self::default() };
        if found.has_barycentrics {
            found.with_own_weights.extend(live.iter().filter_map(|value| match *graph.node(value) {
                Node::Pure(Op::Interpolate { attribute, i, j }) if !are_plain(graph, [i, j]) => Some(attribute.index),
                _ => None,
            }));
        }
        for value in live.iter() {
            match graph.node(value) {
                Node::Input(Input::Position(2)) => found.reads_depth = true,
                Node::Input(Input::FrontFacing | Input::Covered) => found.counted_inputs += 1,
                &Node::Input(Input::Barycentric { perspective, .. }) if found.has_barycentrics => {
                    found.barycentrics.push(Weighting::new(perspective));
                }
                Node::Ordered { op: Op::Export(export), guard, .. } => {
                    found.may_discard |= export.valid_mask && *guard != Graph::TRUE;
                }
                Node::Ordered { op, .. } => found.has_atomics |= is_atomic(op),
                _ => {}
            }
            let (attribute, weighting) = match *graph.node(value) {
                Node::Pure(Op::Interpolate { attribute, .. }) if found.with_own_weights.contains(&attribute.index) => {
                    found.by_vertex.push(attribute.index);
                    continue;
                }
                Node::Pure(Op::Parameter { attribute, which: Parameter::P10 | Parameter::P20 }) => {
                    found.by_vertex.push(attribute.index);
                    continue;
                }
                Node::Pure(Op::Interpolate { attribute, j, .. }) => (attribute, weighting_of(graph, j)),
                Node::Pure(Op::Parameter { attribute, .. }) => (attribute, Weighting::Flat),
                _ => continue,
            };
            found.used.push((attribute.index, weighting));
            found.weighting.insert(value, weighting);
        }
        found.used.sort_unstable();
        found.used.dedup();
        found
    }
}

/// Whether the weights are the barycentrics that the program started with.
fn are_plain(graph: &Graph, weights: [Value; 2]) -> bool {
    [true, false].into_iter().any(|perspective| {
        (0..).zip(weights).all(|(axis, it)| *graph.node(it) == Node::Input(Input::Barycentric { perspective, axis }))
    })
}

impl Weighting {
    pub const fn new(perspective: bool) -> Self {
        if perspective { Self::Perspective } else { Self::Linear }
    }
}

impl Lifted {
    /// Whether a pixel program reads its position's z.
    pub fn reads_depth(&self) -> bool {
        self.attributes.reads_depth
    }

    /// Whether a pixel program needs more of its primitive than interpolated values.
    pub fn needs_vertices(&self) -> bool {
        self.attributes.has_barycentrics || !self.attributes.by_vertex.is_empty()
    }

    /// False if a pixel program certainly keeps every pixel.
    pub fn may_discard(&self) -> bool {
        self.attributes.may_discard
    }

    pub fn has_atomics(&self) -> bool {
        self.attributes.has_atomics
    }
}

impl DrawLink {
    /// Whether some distances are left to the pixel module.
    pub fn discards_by_distance(&self) -> bool {
        let (_, distances) = distances(self);
        host_clip_count(&distances, self) < distances.len()
    }

    /// Whether an adapter with this limit can pass all that the pixel program reads.
    pub fn fits(&self, pixel: &Lifted, max_varyings: u32) -> bool {
        let used = &pixel.attributes;
        // This bound spares nearly every draw the exact count.
        let at_most = used.used.len() + 3 * used.by_vertex.len() + used.barycentrics.len() + 3 + self.distances.len();
        at_most <= max_varyings as usize || varyings(used, self).len() <= room(used, self, max_varyings)
    }

    fn source(&self, attribute: u8) -> AttributeSource {
        self.attributes.get(usize::from(attribute)).copied().unwrap_or(AttributeSource::Constant([false; 4]))
    }
}

/// Finds the interpolation mode from the barycentric that the weight is computed from.
fn weighting_of(graph: &Graph, weight: Value) -> Weighting {
    let (mut work, mut seen) = (vec![weight], FxHashSet::default());
    while let Some(value) = work.pop() {
        match graph.node(value) {
            Node::Input(Input::Barycentric { perspective: false, .. }) => return Weighting::Linear,
            Node::Input(Input::Barycentric { .. }) => break,
            Node::Pure(Op::Interpolate { .. }) | Node::Ordered { .. } => {}
            node => node.for_each_operand(|operand| work.extend(seen.insert(operand).then_some(operand))),
        }
    }
    Weighting::Perspective
}

impl AttributeSource {
    /// The varying that serves a read with this weighting, if it needs one.
    pub(super) fn varying(self, weighting: Weighting) -> Option<Varying> {
        match self {
            Self::Parameter { index, flat } => {
                Some(Varying::Parameter(index, if flat { Weighting::Flat } else { weighting }))
            }
            Self::Vertices(index) => Some(Varying::Parameter(index, Weighting::Flat)),
            Self::Sprite(_) => Some(Varying::Sprite),
            Self::Constant(_) => None,
        }
    }

    /// The varyings that hold its values at the three vertices, if they can differ.
    pub(super) fn at_vertices(self) -> Option<[Varying; 3]> {
        let (Self::Parameter { index, flat: false } | Self::Vertices(index)) = self else { return None };
        Some([0, 1, 2].map(|vertex| Varying::AtVertex(index, vertex)))
    }
}

/// All that the pixel module needs of its vertices, in order.
fn varyings(used: &Attributes, state: &DrawLink) -> Vec<Varying> {
    let mut varyings: Vec<_> =
        used.used.iter().filter_map(|&(index, weighting)| state.source(index).varying(weighting)).collect();
    for source in used.by_vertex.iter().map(|&index| state.source(index)) {
        match source.at_vertices() {
            Some(three) => varyings.extend(three),
            None => varyings.extend(source.varying(Weighting::Flat)),
        }
    }
    varyings.extend(used.barycentrics.iter().copied().map(Varying::Barycentrics));
    varyings.extend((used.reads_depth && state.host_clamps).then_some(Varying::Depth));
    let (_, distances) = distances(state);
    let left_to_pixels = distances.len() - host_clip_count(&distances, state);
    varyings.extend((0..left_to_pixels.div_ceil(4) as u8).map(Varying::Distances));
    varyings.sort_unstable();
    varyings.dedup();
    varyings
}

/// What is left of the adapter's limit, which also covers clip distances and some built-in inputs.
fn room(used: &Attributes, state: &DrawLink, max_varyings: u32) -> usize {
    let clips = host_clip_count(&distances(state).1, state).div_ceil(4);
    (max_varyings as usize).saturating_sub(clips.max(used.counted_inputs))
}

/// Takes the last parameters out of `varyings` until they fit, and adds what the pixel module needs to read those.
fn spill(varyings: &mut Vec<Varying>, room: usize, layout: ShadedLayout) -> Vec<(Varying, Option<u32>)> {
    let mut spilled = Vec::new();
    varyings.push(Varying::Records);
    while varyings.len() > room
        && let Some(last) = varyings.iter().rposition(|varying| varying.parameter().is_some())
    {
        let varying = varyings.remove(last);
        spilled.push((varying, varying.parameter().and_then(|index| layout.word_of(index))));
        if let Varying::Parameter(_, weighting @ (Weighting::Perspective | Weighting::Linear)) = varying
            && !varyings.contains(&Varying::Barycentrics(weighting))
        {
            varyings.push(Varying::Barycentrics(weighting));
        }
    }
    varyings.sort_unstable();
    spilled
}

/// Returns the interfaces of the vertex module and the pixel module.
pub fn draw(used: &Attributes, state: &DrawLink) -> [StageInterface; 2] {
    let mut attributes: Vec<_> = used.used.iter().map(|&(index, _)| (index, state.source(index))).collect();
    attributes.extend(used.by_vertex.iter().map(|&index| (index, state.source(index))));
    attributes.sort_by_key(|&(index, _)| index);
    attributes.dedup();
    let (culls, mut clips) = distances(state);
    let distances = clips.split_off(host_clip_count(&clips, state));
    let clip_count = distances.iter().filter(|distance| !distance.culls()).count();
    let mut varyings = varyings(used, state);
    let spilled = state.spill.map(|it| spill(&mut varyings, room(used, state, it.max_varyings), it.layout));
    let &DrawLink { expansion, position_format, colour, dual_source, writes_memory, .. } = state;
    let &DrawLink { depth_export, mask_export, sample, tests, early_tests, .. } = state;
    let point_size = state.point_size.then_some(1);
    [
        StageInterface::Vertex(VertexLink {
            varyings: varyings.clone(),
            record_words: state.spill.map_or(0, |spill| spill.layout.words),
            expansion,
            position_format,
            point_size,
            culls,
            clips,
            distances,
            writes_memory,
        }),
        StageInterface::Pixel(PixelLink {
            varyings,
            spilled: spilled.unwrap_or_default(),
            clip_count,
            attributes,
            colour,
            dual_source,
            depth_export,
            mask_export,
            sample,
            tests,
            early_tests,
            writes_memory,
        }),
    ]
}

fn host_clip_count(distances: &[Distance], state: &DrawLink) -> usize {
    distances.iter().filter(|distance| !distance.culls()).count().min(if state.host_clips { HOST_CLIPS } else { 0 })
}

/// Splits off the distances that the vertex module can cull by, because it sees the whole primitive. In the rest,
/// those that clip come first.
fn distances(state: &DrawLink) -> (Vec<Distance>, Vec<Distance>) {
    let mut all = state.distances.clone();
    all.sort_by_key(|distance| distance.culls());
    let sees_primitive = matches!(state.expansion, Expansion::Points | Expansion::Rectangles);
    all.into_iter().partition(|distance| sees_primitive && distance.culls())
}
