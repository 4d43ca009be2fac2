//! Fast clears. A driver clears a plane by filling its part of a DCC, CMASK or HTILE buffer with a code.
//!
//! Surfaces are replayed uncompressed. When an event uses a plane whose metadata holds a clear code, the plane is really
//! cleared and its metadata set to "expanded", as a decompress pass would.

mod codes;

use std::ops::Range;

use rustc_hash::FxHashMap;
use wgpu::TextureAspect;

use self::codes::{ClearValue, Codes, MetadataCode};
use super::batch::Clear;
use super::context::GpuContext;
use super::draw::uses_depth_and_stencil;
use super::formats::FormatUsage;
use super::memory::{MirrorKey, PlaneIndex, Version, host_levels, level_span};
use super::pipelines::PlannedStage;
use super::report::Writer;
use crate::capture::{Address, EventId, Payload, Span};
use crate::pm4::layout::{MetadataKind, MetadataLayout, Surface, SurfaceDimension};
use crate::pm4::state::{ColourTarget, DepthTarget, DrawState};
use crate::pm4::{Format, ImageDescriptor};
use crate::refusal::Refusal;

const MAX_REMEMBERED_VIEWS: usize = 4096;

/// The planes that a target or an image reaches, and one of their metadata buffers.
#[derive(Clone, PartialEq, Eq, Hash)]
struct MetadataView {
    surface: Surface,
    levels: Range<u32>,
    slices: Range<u32>,
    kind: MetadataKind,
    metadata: Address,
    unit: MetadataReader,
}

/// The part of the chip that reads the metadata. Only CB and DB have registers with clear values.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum MetadataReader {
    Colour { clear_words: [u32; 2], alpha_is_on_msb: bool },
    Depth(DepthTarget),
    Stencil(DepthTarget),
    Texture { alpha_is_on_msb: bool },
}

/// What a look at a view's metadata found. It holds until `span` is written after `version`.
struct Checked {
    span: Span,
    version: Version,
    notes: Vec<String>,
}

/// Only a cache, which spares most events from reading metadata.
#[derive(Default)]
pub struct FastClears(FxHashMap<MetadataView, Checked>);

impl FastClears {
    /// Carries out the clears of the targets that the draw tests, writes or expands.
    pub fn resolve_targets(
        &mut self,
        cx: &mut GpuContext,
        event: EventId,
        state: &DrawState,
        notes: &mut Vec<String>,
    ) -> Result<(), Refusal> {
        let is_used = |target: &&ColourTarget| target.expands || (target.write_mask != 0 && state.pixel.is_some());
        let colour = state.colour.iter().flatten().filter(is_used).flat_map(MetadataView::of_colour);
        let depth = state.depth.iter().flat_map(|target| MetadataView::of_depth(target, uses_depth_and_stencil(state)));
        colour.chain(depth).try_for_each(|view| self.resolve(cx, event, view, notes))
    }

    /// Carries out the clears of the images that the programs sample, load or store to.
    pub fn resolve_images(
        &mut self,
        cx: &mut GpuContext,
        event: EventId,
        stages: &[PlannedStage],
        notes: &mut Vec<String>,
    ) -> Result<(), Refusal> {
        let images = stages.iter().map(|stage| &stage.bindings.resources).flat_map(|resources| {
            let bound = resources.textures.iter().filter_map(|texture| texture.image.as_ref());
            bound.chain(&resources.levels_in_memory)
        });
        images.filter_map(MetadataView::of_image).try_for_each(|view| self.resolve(cx, event, view, notes))
    }

    fn resolve(
        &mut self,
        cx: &mut GpuContext,
        event: EventId,
        view: MetadataView,
        notes: &mut Vec<String>,
    ) -> Result<(), Refusal> {
        let holds = |checked: &&Checked| !cx.memory.ledger.written(checked.span, Some(checked.version));
        if let Some(checked) = self.0.get(&view).filter(holds) {
            notes.extend_from_slice(&checked.notes);
            return Ok(());
        }
        let checked = view.resolve(cx, event)?;
        notes.extend_from_slice(&checked.notes);
        if self.0.len() >= MAX_REMEMBERED_VIEWS {
            self.0.clear();
        }
        self.0.insert(view, checked);
        Ok(())
    }
}

impl MetadataView {
    fn of_colour(target: &ColourTarget) -> impl Iterator<Item = Self> {
        let dcc = MetadataKind::Dcc { pipe_aligned: target.dcc_pipe_aligned };
        [(dcc, target.dcc), (MetadataKind::Cmask, target.cmask)].into_iter().filter_map(|(kind, metadata)| {
            Some(Self {
                metadata: metadata?,
                kind,
                surface: target.surface,
                levels: target.level..target.level + 1,
                slices: target.first_slice..target.last_slice + 1,
                unit: MetadataReader::Colour {
                    clear_words: target.clear_words,
                    alpha_is_on_msb: target.alpha_is_on_msb,
                },
            })
        })
    }

    fn of_depth(target: &DepthTarget, [uses_depth, uses_stencil]: [bool; 2]) -> impl Iterator<Item = Self> {
        let depth = target.depth.filter(|_| uses_depth || target.expands_depth);
        let stencil = target.stencil.filter(|_| target.htile_has_stencil && (uses_stencil || target.expands_stencil));
        [(depth, MetadataReader::Depth(*target)), (stencil, MetadataReader::Stencil(*target))].into_iter().filter_map(
            |(surface, unit)| {
                Some(Self {
                    metadata: target.htile?,
                    kind: MetadataKind::Htile,
                    surface: surface?,
                    levels: target.level..target.level + 1,
                    slices: target.first_slice..target.last_slice + 1,
                    unit,
                })
            },
        )
    }

    fn of_image(image: &ImageDescriptor) -> Option<Self> {
        let metadata = image.metadata?;
        let surface = image.surface().filter(|surface| !surface.format.is_compressed())?;
        let dcc = MetadataKind::Dcc { pipe_aligned: image.metadata_pipe_aligned };
        Some(Self {
            metadata,
            kind: if surface.swizzle.is_depth() { MetadataKind::Htile } else { dcc },
            surface,
            levels: image.base_level..image.last_level.max(image.base_level) + 1,
            slices: if surface.dimension == SurfaceDimension::D3 { 0 } else { image.base_layer }..surface.slices,
            unit: MetadataReader::Texture { alpha_is_on_msb: image.alpha_is_on_msb },
        })
    }

    fn codes(&self) -> Codes {
        match self.kind {
            MetadataKind::Dcc { .. } => Codes::Dcc,
            MetadataKind::Cmask => Codes::Cmask,
            MetadataKind::Htile if self.surface.format.bytes() == 1 => Codes::HtileStencil,
            MetadataKind::Htile => Codes::HtileDepth,
        }
    }

    fn mirror(&self, cx: &GpuContext) -> (MirrorKey, TextureAspect) {
        match &self.unit {
            MetadataReader::Depth(target) => (MirrorKey::depth_stencil(target), TextureAspect::DepthOnly),
            MetadataReader::Stencil(target) => (MirrorKey::depth_stencil(target), TextureAspect::StencilOnly),
            _ => (MirrorKey::colour(&cx.batch.device, &self.surface, FormatUsage::Drawing, false), TextureAspect::All),
        }
    }

    fn resolve(&self, cx: &mut GpuContext, event: EventId) -> Result<Checked, Refusal> {
        // The version is from before any clear, so the next event looks again and does not repeat a clear's notes.
        let mut checked = Checked { span: Span::default(), version: cx.memory.ledger.mark(), notes: Vec::new() };
        let mut findings = Vec::new();
        let surface = cx.memory.layout(&self.surface)?;
        if let Some(layout) = MetadataLayout::new(&surface, self.kind, self.metadata, cx.memory.address_config()) {
            let levels = self.levels.start..self.levels.end.min(host_levels(&self.surface));
            let slices = |level| self.slices.start..self.slices.end.min(self.surface.level_extent(level)[2]);
            let planes: Vec<_> = levels
                .flat_map(|level| slices(level).map(move |slice| (level, slice)))
                .filter_map(|(level, slice)| Some((level, slice, layout.span(level, slice)?)))
                .collect();
            checked.span = planes.iter().map(|&(.., span)| span).reduce(Span::joined).unwrap_or_default();
            // All planes' metadata comes back after one wait.
            cx.memory.hand_back(cx.batch, checked.span);
            for (level, slice, span) in planes {
                self.resolve_plane(cx, event, (level, slice), span, &mut findings)?;
            }
        } else {
            findings.push("is ignored, as the surface's blocks span slices");
        }
        findings.sort_unstable();
        findings.dedup();
        let note = |finding| format!("the {} of the surface at {} {finding}", self.kind, self.surface.base);
        checked.notes = findings.into_iter().map(note).collect();
        Ok(checked)
    }

    /// `span` is the plane's metadata. Each finding ends a sentence about that.
    fn resolve_plane(
        &self,
        cx: &mut GpuContext,
        event: EventId,
        (level, slice): (u32, u32),
        span: Span,
        findings: &mut Vec<&'static str>,
    ) -> Result<(), Refusal> {
        // Zeros are a clear code, but a capture that never wrote the metadata says nothing by them.
        if !cx.memory.ledger.written(span, None) {
            return Ok(());
        }
        let mut words = vec![0u32; cx.memory.guest().mapped_bytes(span) as usize / 4];
        cx.memory.read(cx.batch, span.start, bytemuck::cast_slice_mut(&mut words))?;
        let (codes, filled) = (self.codes(), cx.memory.ledger.last_write(span.start));
        let first = filled.and(codes.decode(&words).next()).unwrap_or(MetadataCode::Expanded);
        if codes.decode(&words).any(|code| code == MetadataCode::Compressed) {
            findings.push("marks texels as compressed, but they are read as they lie in memory");
        } else if codes.decode(&words).any(|code| code != first) {
            findings.push("clears only part of a level's slice; its first code is applied to all of that");
        }
        let (MetadataCode::Cleared(value), Some(filled)) = (first, filled) else { return Ok(()) };

        let ((key, aspect), layout) = (self.mirror(cx), cx.memory.layout(&self.surface)?);
        let plane = PlaneIndex { aspect, level, slice };
        let clear = if value == ClearValue::FirstTexel {
            self.spread_first_texels(cx, event, plane)?
        } else if cx.memory.ledger.written_by_cpu(level_span(&layout, level, slice..slice + 1), filled.version) {
            // An emulator's writer logs the texels of a drawn target, and leaves its metadata as the clear did.
            findings.push("holds a clear that is older than texels which the CPU wrote; the texels are kept");
            None
        } else if let Some(clear) = self.clear(value, words[0], findings) {
            Some(clear)
        } else {
            findings.push("holds a clear to CB_COLORn_CLEAR_WORD, which a program cannot read; it gets the old texels");
            return Ok(());
        };
        if let Some(clear) = clear {
            let id = cx.memory.mirror(cx.batch, key)?;
            cx.memory.clear(cx.batch, Writer::Event(event), id, plane, clear)?;
        }
        // The samples of a layer share their metadata, which must last until each of them is cleared.
        if !(slice + 1).is_multiple_of(self.surface.samples) {
            return Ok(());
        }
        words.iter_mut().for_each(|word| *word |= codes.expanded());
        Ok(cx.memory.write(cx.batch, Writer::Event(event), span.start, Payload::Bytes(bytemuck::cast_slice(&words)))?)
    }

    /// `None` if the unit cannot know the value. `word` is the metadata's first.
    fn clear(&self, value: ClearValue, word: u32, findings: &mut Vec<&'static str>) -> Option<Clear> {
        let format = self.surface.format;
        Some(match (self.unit, value) {
            (MetadataReader::Depth(target), _) => {
                // `min` also turns NaN into a depth.
                Clear { depth: Some(target.clear_depth.get().min(1.0).abs()), ..Clear::default() }
            }
            (MetadataReader::Stencil(target), _) => {
                Clear { stencil: Some(target.clear_stencil.into()), ..Clear::default() }
            }
            (
                MetadataReader::Colour { alpha_is_on_msb, .. } | MetadataReader::Texture { alpha_is_on_msb },
                ClearValue::Constant { colour, alpha },
            ) => clear_to(format, &codes::constant_element(format, alpha_is_on_msb, colour, alpha)),
            (MetadataReader::Colour { clear_words: [low, high], .. }, _) => {
                // An element of 16 bytes takes its colour channels from the first word, and alpha from the second.
                let words = if format.bytes() == 16 { [low, low, low, high] } else { [low, high, 0, 0] };
                clear_to(format, bytemuck::bytes_of(&words))
            }
            // Drivers let a program read a fast clear only if it is to stencil 0, or to depth 0 or 1.
            (MetadataReader::Texture { .. }, _) => match self.codes() {
                Codes::HtileStencil => clear_to(format, &[0]),
                Codes::HtileDepth => {
                    let depth = codes::htile_depth(word);
                    if depth.fract() != 0.0 {
                        findings.push("holds a clear to a depth between 0 and 1, of which a program gets 14 bits");
                    }
                    clear_to(format, &codes::depth_element(format, depth))
                }
                Codes::Dcc | Codes::Cmask => return None,
            },
        })
    }

    /// Gives each 256-byte tile its first texel. If all have the same, it returns that clear for the caller to make.
    fn spread_first_texels(
        &self,
        cx: &mut GpuContext,
        event: EventId,
        PlaneIndex { level, slice, .. }: PlaneIndex,
    ) -> Result<Option<Clear>, Refusal> {
        let (layout, format) = (cx.memory.layout(&self.surface)?, self.surface.format);
        let texels = cx.memory.read_texels(cx.batch, &layout, level, slice..slice + 1)?;
        let [width, height, _] = self.surface.level_extent(level).map(|size| size as usize);
        let (bytes, tile_log2) = (format.bytes() as usize, 8 - format.bytes().ilog2());
        let (across, down) = (1 << tile_log2.div_ceil(2), 1 << (tile_log2 / 2));
        let first = |(x, y): (usize, usize)| &texels[((y - y % down) * width + x - x % across) * bytes..][..bytes];
        let grid =
            |across, down| (0..height).step_by(down).flat_map(move |y| (0..width).step_by(across).map(move |x| (x, y)));
        if grid(across, down).all(|tile| first(tile) == first((0, 0))) {
            return Ok(Some(clear_to(format, first((0, 0)))));
        }
        let spread: Vec<u8> = grid(1, 1).flat_map(first).copied().collect();
        cx.memory.write_texels(cx.batch, Writer::Event(event), &layout, level, slice, &spread)?;
        Ok(None)
    }
}

fn clear_to(format: Format, element: &[u8]) -> Clear {
    let [r, g, b, a] = format.decode(element).map(|word| format.number(word));
    Clear { colour: Some(wgpu::Color { r, g, b, a }), ..Clear::default() }
}
