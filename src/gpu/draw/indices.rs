//! Turns a draw's vertices into a list of separate triangles or lines, in which the provoking vertex comes first.

use std::ops::RangeInclusive;

use crate::capture::Span;
use crate::gpu::context::GpuContext;
use crate::pm4::state::{Assembled, DrawCall, DrawState, IndexBuffer, IndexFormat, Primitive};
use crate::refusal::{Refusal, RefusalKind};
use crate::translate::Expansion;

const MAX_INDICES: u32 = 1 << 24;
/// Over all instances.
const MAX_VERTICES: u64 = 1 << 30;

/// A shorter list costs less to copy than to place, and a longer one might not fit beside the programs' ranges.
const PLACED_BYTES: RangeInclusive<u64> = 1 << 10..=2 << 20;

/// How a draw's vertices become the host's.
#[derive(Clone, Copy)]
pub struct Assembly {
    pub expansion: Expansion,
    /// The last vertex provokes, and an attribute is flat.
    pub last_provokes: bool,
    /// wgpu lets no pass read indices from a buffer that it writes.
    pub writes_arena: bool,
}

/// What the host draws.
pub enum Geometry {
    Vertices(u32),
    Indices(wgpu::IndexFormat, Vec<u8>),
    /// The guest's own indices, which the host reads from the arena.
    GuestIndices(wgpu::IndexFormat, Span),
    /// For each host vertex, the three guest indices of its triangle or rectangle.
    Triangles(Vec<u8>),
}

impl Geometry {
    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Vertices(_) | Self::GuestIndices(..) => &[],
            Self::Indices(_, bytes) | Self::Triangles(bytes) => bytes,
        }
    }

    pub fn count(&self) -> u32 {
        match self {
            Self::Vertices(count) => *count,
            Self::Indices(format, bytes) => (bytes.len() / format.byte_size() as usize) as u32,
            Self::GuestIndices(format, span) => span.bytes as u32 / format.byte_size(),
            Self::Triangles(bytes) => (bytes.len() / size_of::<[u32; 3]>()) as u32,
        }
    }
}

pub fn check_size(call: &DrawCall) -> Result<(), Refusal> {
    if call.count <= MAX_INDICES && u64::from(call.count) * u64::from(call.instances) <= MAX_VERTICES {
        return Ok(());
    }
    let message = format!(
        "the draw has {} instances of {} vertices; the limits are {MAX_INDICES} in one and {MAX_VERTICES} in all",
        call.instances, call.count
    );
    Err(Refusal::new(RefusalKind::InputLimit, message, "Check the draw packet's counts, or its indirect arguments."))
}

pub fn geometry(
    cx: &mut GpuContext,
    state: &DrawState,
    call: &DrawCall,
    Assembly { expansion, last_provokes, writes_arena }: Assembly,
) -> Result<Geometry, Refusal> {
    let as_given = state.primitive == Primitive::Triangles
        && expansion == Expansion::None
        && !last_provokes
        && state.index_offset == 0;
    let restart = state.restart_of(call);
    let may_place = as_given && restart.is_none() && !writes_arena;
    if let Some(placed) = call.indices.filter(|_| may_place).and_then(|buffer| guest_indices(cx, buffer, call.count)) {
        return Ok(placed);
    }
    let indices: Vec<u32> = match call.indices {
        None if as_given => return Ok(Geometry::Vertices(call.count)),
        None => (0..call.count).collect(),
        Some(buffer) => {
            let bytes = read_indices(cx, buffer, call.count)?;
            match host_format(buffer.format) {
                Some(format) if as_given && restart.is_none() => return Ok(Geometry::Indices(format, bytes)),
                _ => buffer.format.widen(&bytes),
            }
        }
    };
    let mut list = Vec::with_capacity(indices.len() * 3);
    state.assemble(call, &indices, |primitive| push_rotated(&mut list, state.primitive, primitive));
    if matches!(expansion, Expansion::Lines | Expansion::WideLines) {
        list = list.as_chunks().0.iter().flat_map(|&[from, to]| [from, to, to]).collect();
    }
    list.iter_mut().for_each(|index| *index = index.wrapping_add(state.index_offset));
    Ok(expand(list, expansion))
}

fn host_format(format: IndexFormat) -> Option<wgpu::IndexFormat> {
    match format {
        IndexFormat::U16 => Some(wgpu::IndexFormat::Uint16),
        IndexFormat::U32 => Some(wgpu::IndexFormat::Uint32),
        _ => None,
    }
}

fn guest_indices(cx: &GpuContext, buffer: IndexBuffer, count: u32) -> Option<Geometry> {
    let format = host_format(buffer.format)?;
    let size = u64::from(format.byte_size());
    let span = Span::new(buffer.address, u64::from(count) * size);
    let serves = PLACED_BYTES.contains(&span.bytes) && count <= buffer.capacity && span.aligned(size) == span;
    (serves && cx.memory.guest().check(span).is_ok()).then_some(Geometry::GuestIndices(format, span))
}

/// The indices of one instance.
pub fn indices(cx: &mut GpuContext, call: &DrawCall) -> Result<Vec<u32>, Refusal> {
    let Some(buffer) = call.indices else { return Ok((0..call.count).collect()) };
    Ok(buffer.format.widen(&read_indices(cx, buffer, call.count)?))
}

fn read_indices(cx: &mut GpuContext, buffer: IndexBuffer, count: u32) -> Result<Vec<u8>, Refusal> {
    let size = u64::from(buffer.format.bytes());
    let mut bytes =
        cx.memory.read_vec(cx.batch, Span::new(buffer.address, u64::from(count.min(buffer.capacity)) * size))?;
    bytes.resize(count as usize * size as usize, 0);
    Ok(bytes)
}

/// The host takes flat attributes from the first vertex. A rotation keeps a triangle's facing.
fn push_rotated(list: &mut Vec<u32>, kind: Primitive, Assembled { corners: [a, b, c], provoking }: Assembled) {
    let corners = if provoking == 0 { [a, b, c] } else { [c, a, b] };
    match kind {
        Primitive::Points => list.push(a),
        _ if kind.is_lines() => list.extend(&corners[..2]),
        _ => list.extend(corners),
    }
}

fn expand(list: Vec<u32>, expansion: Expansion) -> Geometry {
    let indexed = |list: &[u32]| Geometry::Indices(wgpu::IndexFormat::Uint32, bytemuck::cast_slice(list).to_vec());
    let repeated = |times| {
        let threes = list.as_chunks::<3>().0.iter().flat_map(|&three| std::iter::repeat_n(three, times));
        Geometry::Triangles(bytemuck::cast_slice(&threes.collect::<Vec<_>>()).to_vec())
    };
    match expansion {
        Expansion::None => indexed(&list),
        Expansion::Points => {
            let corners = |index: &u32| Expansion::CORNERS.map(|corner| index << 2 | corner);
            indexed(&list.iter().flat_map(corners).collect::<Vec<_>>())
        }
        Expansion::Rectangles | Expansion::WideLines => repeated(Expansion::CORNERS.len()),
        Expansion::Triangles => repeated(3),
        Expansion::Lines => repeated(2),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn list(primitive: Primitive, count: u32, last_provokes: bool) -> Vec<u32> {
        let mut list = Vec::new();
        primitive.assemble(&Vec::from_iter(0..count), last_provokes, |one| push_rotated(&mut list, primitive, one));
        list
    }

    #[test]
    fn strips_and_fans_keep_their_facing_under_both_conventions() {
        assert_eq!(list(Primitive::TriangleStrip, 5, false), [0, 1, 2, 1, 3, 2, 2, 3, 4]);
        assert_eq!(list(Primitive::TriangleStrip, 5, true), [2, 0, 1, 3, 2, 1, 4, 2, 3]);
        assert_eq!(list(Primitive::TriangleFan, 4, false), [1, 2, 0, 2, 3, 0]);
        assert_eq!(list(Primitive::TriangleFan, 4, true), [2, 0, 1, 3, 0, 2]);
    }

    #[test]
    fn vertices_that_complete_no_primitive_are_dropped() {
        assert_eq!(list(Primitive::Quads, 7, true), [3, 0, 1, 3, 1, 2]);
        assert_eq!(list(Primitive::LineLoop, 3, false), [0, 1, 1, 2, 2, 0]);
        assert!(list(Primitive::LineLoop, 1, false).is_empty());
        assert!(list(Primitive::Polygon, 0, false).is_empty());
    }
}
