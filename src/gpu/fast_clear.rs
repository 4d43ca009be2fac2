//! Fast clears. A driver clears a surface by filling its DCC, CMASK or HTILE buffer with a code.
//!
//! Surfaces are replayed uncompressed, so the first word of that buffer stands for all of it. When it holds a clear
//! code at a surface's next use, the surface is really cleared, and the word set to "expanded", as drawing would.

use wgpu::TextureAspect;

use super::batch::Clear;
use super::draw::{colour_key, depth_key};
use super::memory::{Memory, MirrorKey, PlaneIndex, Version, host_levels, level_span};
use super::report::Writer;
use crate::capture::{Address, EventId, Payload, Span};
use crate::pm4::layout::Surface;
use crate::pm4::state::{DepthTarget, DrawState};
use crate::pm4::{ImageDescriptor, Packing, Select};
use crate::refusal::Refusal;

const EXPANDED: u32 = u32::MAX;
/// The DCC code for the colour in CB_COLORn_CLEAR_WORD.
const DCC_REGISTER: u8 = 0x20;
/// The HTILE fields that are 0 in a cleared tile: ZMask and SMem.
const HTILE_DEPTH: u32 = 0xf;
const HTILE_STENCIL: u32 = 0x300;

/// The first word of a metadata buffer that something has written.
struct Code {
    address: Address,
    word: u32,
    version: Version,
}

pub fn resolve_targets(memory: &mut Memory, event: EventId, state: &DrawState) -> Result<(), Refusal> {
    for target in state.colour.iter().flatten() {
        let format = target.surface.format;
        let from_register = || format.decode(bytemuck::bytes_of(&target.clear_words)).map(|word| format.number(word));
        if let Some(code) = read_code(memory, target.dcc) {
            let colour = dcc_colour(&code, &target.surface, target.select);
            if let Some(colour) = colour.or_else(|| (code.word as u8 == DCC_REGISTER).then(from_register)) {
                clear_colour(memory, event, &code, &target.surface, colour)?;
            }
        }
        if let Some(code) = read_code(memory, target.cmask).filter(|code| code.word == 0) {
            clear_colour(memory, event, &code, &target.surface, from_register())?;
        }
    }
    state.depth.as_ref().map_or(Ok(()), |target| resolve_depth(memory, event, target))
}

/// The sampler reads the DCC codes for black and white by itself; the others need a draw first.
pub fn resolve_image(memory: &mut Memory, event: EventId, image: &ImageDescriptor) -> Result<(), Refusal> {
    let is_colour = |surface: &Surface| surface.format.packing != Packing::P8_24 && surface.swizzle.0 != 24;
    let Some(surface) = image.metadata.and(image.surface()).filter(is_colour) else { return Ok(()) };
    let Some(code) = read_code(memory, image.metadata) else { return Ok(()) };
    dcc_colour(&code, &surface, image.select)
        .map_or(Ok(()), |colour| clear_colour(memory, event, &code, &surface, colour))
}

fn resolve_depth(memory: &mut Memory, event: EventId, target: &DepthTarget) -> Result<(), Refusal> {
    let Some(code) = read_code(memory, target.htile) else { return Ok(()) };
    let mut word = code.word;
    if let Some(surface) = target.depth.filter(|_| word & HTILE_DEPTH == 0) {
        // `min` also turns NaN into a depth.
        let depth = Some(target.clear_depth.get().min(1.0).abs());
        let clear = Clear { depth, ..Clear::default() };
        clear_planes(memory, event, &code, depth_key(target), (&surface, TextureAspect::DepthOnly), clear)?;
        word |= HTILE_DEPTH;
    }
    if let Some(surface) = target.stencil.filter(|_| target.htile_has_stencil && word & HTILE_STENCIL == 0) {
        let clear = Clear { stencil: Some(target.clear_stencil.into()), ..Clear::default() };
        clear_planes(memory, event, &code, depth_key(target), (&surface, TextureAspect::StencilOnly), clear)?;
        word |= HTILE_STENCIL;
    }
    if word == code.word { Ok(()) } else { write_code(memory, event, &code, word) }
}

/// The value of each of the format's channels, for the codes that stand for 0 or 1 in colour and in alpha.
fn dcc_colour(code: &Code, surface: &Surface, select: [Select; 4]) -> Option<[f64; 4]> {
    let (colour, alpha) = match code.word as u8 {
        0x00 => (false, false),
        0x40 => (false, true),
        0x80 => (true, false),
        0xc0 => (true, true),
        _ => return None,
    };
    let format = surface.format;
    // Encoding clamps this to an integer format's largest value.
    let one = if format.numeric.is_integer() { i32::MAX.cast_unsigned() } else { format.one() };
    let is_one = |channel| if select[3].channel() == Some(channel) { alpha } else { colour };
    let element = format.encode(std::array::from_fn(|channel| if is_one(channel) { one } else { 0 }));
    (!format.is_compressed()).then(|| format.decode(&element).map(|word| format.number(word)))
}

fn clear_colour(
    memory: &mut Memory,
    event: EventId,
    code: &Code,
    surface: &Surface,
    [r, g, b, a]: [f64; 4],
) -> Result<(), Refusal> {
    let key = colour_key(&memory.batch.device, surface);
    let clear = Clear { colour: Some(wgpu::Color { r, g, b, a }), ..Clear::default() };
    clear_planes(memory, event, code, key, (surface, TextureAspect::All), clear)?;
    write_code(memory, event, code, EXPANDED)
}

/// Clears the planes that nothing has written since the code was: an upload has taken the place of the clear there.
fn clear_planes(
    memory: &mut Memory,
    event: EventId,
    code: &Code,
    key: MirrorKey,
    (surface, aspect): (&Surface, TextureAspect),
    clear: Clear,
) -> Result<(), Refusal> {
    let layout = memory.layout(surface)?;
    let planes: Vec<_> = (0..host_levels(surface))
        .flat_map(|level| (0..surface.level_extent(level)[2]).map(move |slice| PlaneIndex { aspect, level, slice }))
        .filter(|plane| {
            let span = level_span(&layout, plane.level, plane.slice..plane.slice + 1);
            !memory.ledger.written(span, Some(code.version))
        })
        .collect();
    for plane in planes {
        let id = memory.mirror(key)?;
        memory.clear(Writer::Event(event), id, plane, clear)?;
    }
    Ok(())
}

fn read_code(memory: &mut Memory, address: Option<Address>) -> Option<Code> {
    let address = address?;
    let version = memory.ledger.last_write(address)?.version;
    let bytes = memory.read_vec(Span::new(address, 4)).ok()?;
    Some(Code { address, word: bytemuck::pod_read_unaligned(&bytes), version })
}

fn write_code(memory: &mut Memory, event: EventId, code: &Code, word: u32) -> Result<(), Refusal> {
    Ok(memory.write(Writer::Event(event), code.address, Payload::Bytes(&word.to_le_bytes()))?)
}
