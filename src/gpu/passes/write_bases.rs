//! Draws that read depth or stencil at one base and write it at another, which is how a console copies them.
//!
//! What the draw covers is copied first, and the draw then runs on the copy.

use wgpu::TextureAspect;

use super::PassEncoder;
use crate::capture::{Address, EventId};
use crate::gpu::context::GpuContext;
use crate::gpu::draw::writes_depth_and_stencil;
use crate::gpu::memory::{MirrorKey, PlaneIndex, check_plane_exists};
use crate::gpu::report::{Coverage, Writer};
use crate::pm4::layout::Surface;
use crate::pm4::state::{DepthTarget, DrawCall, DrawState};
use crate::refusal::Refusal;

/// The DB reads and writes whole tiles of this many pixels a side.
const TILE_SIDE: usize = 8;

impl PassEncoder {
    /// Moves each surface of `state` that the draw writes elsewhere to that place, with the texels that it covers.
    pub fn follow_write_bases(
        &mut self,
        cx: &mut GpuContext,
        event: EventId,
        call: &DrawCall,
        state: &mut DrawState,
        notes: &mut Vec<String>,
    ) -> Result<(), Refusal> {
        let Some(from) = state.depth.filter(|_| may_write_elsewhere(state)) else { return Ok(()) };
        let [writes_depth, writes_stencil] = writes_depth_and_stencil(state);
        let mut destination = |name, surface: Option<Surface>, base, copies: bool, writes: bool| {
            let surface = surface.filter(|surface| surface.base != base && (copies || writes))?;
            if base == Address::NULL {
                notes.push(format!("DB_{name}_WRITE_BASE is 0, so the draw writes at DB_{name}_READ_BASE"));
                return None;
            } else if !copies {
                notes.push(format!(
                    "DB_{name}_WRITE_BASE differs from DB_{name}_READ_BASE: all that the draw covers is written there, \
                     even where it fails a test"
                ));
            }
            Some(Surface { base, ..surface })
        };
        let depth = destination("Z", from.depth, from.depth_write_base, from.copies_depth, writes_depth);
        let stencil =
            destination("STENCIL", from.stencil, from.stencil_write_base, from.copies_stencil, writes_stencil);
        if depth.or(stencil).is_none() {
            return Ok(());
        }
        let coverage = self.coverage(cx, state, call)?;
        self.fast_clears.resolve_targets(cx, event, state, notes)?;
        let to = DepthTarget { depth: depth.or(from.depth), stencil: stencil.or(from.stencil), htile: None, ..from };
        let mut splits_tiles = false;
        let parts =
            [(TextureAspect::DepthOnly, from.depth, depth), (TextureAspect::StencilOnly, from.stencil, stencil)];
        for ((aspect, source, copy), sample) in
            parts.into_iter().flat_map(|part| (0..from.samples()).map(move |n| (part, n)))
        {
            let Some((source, copy)) = source.zip(copy) else { continue };
            let plane = PlaneIndex { aspect, level: from.level, slice: from.first_slice + sample };
            check_plane_exists(&source, plane.level, plane.slice)?;
            let [width, height, _] = source.level_extent(plane.level);
            let covered = cropped(&coverage, width, height);
            if covered.contains(&false) {
                splits_tiles |= has_split_tile(&covered, width as usize);
                copy_part(cx, event, [&source, &copy], plane, &covered)?;
            } else {
                let mirrors = [
                    cx.memory.mirror(cx.batch, MirrorKey::depth_stencil(&from))?,
                    cx.memory.mirror(cx.batch, MirrorKey::depth_stencil(&to))?,
                ];
                cx.memory.copy_plane(cx.batch, Writer::Event(event), mirrors, plane)?;
            }
        }
        if splits_tiles {
            notes.push("the copy to the write base covers part of an 8 x 8 tile, and leaves the rest of it".into());
        }
        state.depth = Some(to);
        Ok(())
    }
}

/// Whether [`PassEncoder::follow_write_bases`] may have anything to do.
pub fn may_write_elsewhere(state: &DrawState) -> bool {
    let [depth, stencil] = writes_depth_and_stencil(state);
    let differs = |surface: Option<Surface>, base| surface.is_some_and(|surface| surface.base != base);
    state.depth.is_some_and(|it| {
        depth && differs(it.depth, it.depth_write_base) || stencil && differs(it.stencil, it.stencil_write_base)
    })
}

/// Whether each pixel of a plane of this size is covered.
fn cropped(coverage: &Coverage, width: u32, height: u32) -> Vec<bool> {
    let mut covered = vec![false; width as usize * height as usize];
    let common = width.min(coverage.width) as usize;
    for (row, source) in covered.chunks_mut(width as usize).zip(coverage.covered.chunks(coverage.width as usize)) {
        row[..common].copy_from_slice(&source[..common]);
    }
    covered
}

fn has_split_tile(covered: &[bool], width: usize) -> bool {
    let corner = |x: usize, y: usize| covered[(y - y % TILE_SIDE) * width + x - x % TILE_SIDE];
    covered.iter().enumerate().any(|(index, &pixel)| pixel != corner(index % width, index / width))
}

/// wgpu copies only whole planes of depth and stencil, so this goes through the CPU.
fn copy_part(
    cx: &mut GpuContext,
    event: EventId,
    [from, to]: [&Surface; 2],
    PlaneIndex { level, slice, .. }: PlaneIndex,
    covered: &[bool],
) -> Result<(), Refusal> {
    let (source, target, bytes) = (cx.memory.layout(from)?, cx.memory.layout(to)?, from.format.bytes() as usize);
    let new = cx.memory.read_texels(cx.batch, &source, level, slice..slice + 1)?;
    let mut texels = cx.memory.read_texels(cx.batch, &target, level, slice..slice + 1)?;
    for ((texel, new), _) in
        texels.chunks_mut(bytes).zip(new.chunks(bytes)).zip(covered).filter(|(_, covered)| **covered)
    {
        texel.copy_from_slice(new);
    }
    Ok(cx.memory.write_texels(cx.batch, Writer::Event(event), &target, level, slice, &texels)?)
}
