//! Finds the loads that the host's vertex fetch could make in a module's place.
//!
//! lavapipe loads from a storage buffer lane by lane and word by word, which costs ten times its vertex fetch. A module
//! still checks each load against its descriptor, so the host only has to give the words that are in range.

use super::sites::{BufferOrigin, Resource, Sites};
use super::{Binder, Bindings};
use crate::isa::micro::{AccessWidth, Binary, BufferAddress, MemoryOperand, Op, Value};
use crate::pm4::Format;
use crate::translate::graph::{Graph, Input, Node, ValueSet};

/// A load at a constant offset in the record whose index is the vertex's or the instance's, plus a draw-uniform base.
pub struct RecordLoad {
    pub site: usize,
    pub address: BufferAddress,
    per_instance: bool,
    base: Base,
    offset: u32,
    /// `None` if the descriptor's format decides.
    bytes: Option<u32>,
}

enum Base {
    Constant(u32),
    /// An index into [`Bindings::hoisted`].
    Uniform(usize),
}

/// A vertex buffer of the host's, with one attribute of whole words at the start of each record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct HostFetch {
    /// An index into [`Binder::record_loads`].
    pub(in crate::translate) load: usize,
    pub words: u32,
    pub stride: u32,
    pub per_instance: bool,
}

/// Where a [`HostFetch`] starts in one draw.
pub struct FetchStart {
    /// An index into the stage's ranges, and the bytes from that one's start, which may be negative.
    pub range: usize,
    pub offset: i64,
    /// Something is added to the index, so a large one may wrap round.
    pub has_base: bool,
}

/// `hoisted` are the draw-uniform values that the module reads.
pub fn record_loads(graph: &Graph, on_device: &ValueSet, sites: &Sites, hoisted: &[Value]) -> Vec<RecordLoad> {
    let is_per_instance = |value| match graph.node(value) {
        Node::Input(Input::VertexIndex(0)) => Some(false),
        Node::Input(Input::Instance) => Some(true),
        _ => None,
    };
    let base = |value| {
        let uniform = || hoisted.iter().position(|&other| other == value).map(Base::Uniform);
        graph.constant(value).map(Base::Constant).or_else(uniform)
    };
    let load = |value| {
        let (address, bytes) = match *graph.node(value).op()? {
            Op::Load { place: MemoryOperand::Buffer(address), unit: unit @ AccessWidth::Words(_) } => {
                (address, Some(unit.bytes()))
            }
            Op::LoadFormatted { address, format: None } => (address, None),
            Op::LoadFormatted { address, format: Some(code) } => {
                (address, Some(Format::from_code(code.into())?.bytes()))
            }
            _ => return None,
        };
        let &Resource::Buffer(site) = sites.of.get(&value)? else { return None };
        let index = address.index.filter(|_| matches!(sites.buffers[site].origin, BufferOrigin::Descriptor(_)))?;
        let (per_instance, base) = match *graph.node(index) {
            Node::Pure(Op::Binary(Binary::Add, a, b)) => {
                [(a, b), (b, a)].into_iter().find_map(|(input, added)| is_per_instance(input).zip(base(added)))?
            }
            _ => (is_per_instance(index)?, Base::Constant(0)),
        };
        let offset = graph.constant(address.offset)?.checked_add(graph.constant(address.scalar_offset)?)?;
        offset.is_multiple_of(4).then_some(RecordLoad { site, address, per_instance, base, offset, bytes })
    };
    on_device.iter().filter_map(load).collect()
}

impl Binder {
    /// They depend only on the bindings' key.
    pub fn host_fetches(&self, bindings: &Bindings) -> impl Iterator<Item = HostFetch> {
        self.record_loads.iter().enumerate().filter_map(|(index, load)| {
            let (variant, stride) = (bindings.variant.buffers[load.site], bindings.buffers[load.site].stride);
            let bytes = load.bytes.or(variant.format.map(|(format, _)| format.bytes()))?;
            // wgpu wants an attribute inside its record. The module loads the rest.
            let words = bytes.div_ceil(4).min(if stride == 0 { 4 } else { (stride / 4).min(4) });
            let is_plain = !(variant.unaligned || variant.paged || variant.per_lane || variant.add_lane);
            is_plain.then_some(HostFetch { load: index, words, stride, per_instance: load.per_instance })
        })
    }

    pub fn fetch_start(&self, bindings: &Bindings, fetch: &HostFetch) -> FetchStart {
        let load = &self.record_loads[fetch.load];
        let base = match load.base {
            Base::Constant(base) => base,
            Base::Uniform(index) => bindings.hoisted[index],
        };
        let offset = i64::from(base.cast_signed()) * i64::from(fetch.stride) + i64::from(load.offset);
        FetchStart { range: load.site, offset, has_base: base != 0 }
    }
}
