//! What a bound image is: texels to keep under their hash, or a target to sample where it lives.
//!
//! Texels are hashed once, and again only after a write. Those that the device wrote in this frame are a target. The
//! first bind in a later frame reads them back and hashes them; if the device writes them again after that, they stay a
//! target until they are unmapped or the CPU writes them.

use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use rustc_hash::FxHashMap;

use super::Levels;
use crate::capture::{Address, FrameId, MemoryError, Span, SpanIndex};
use crate::gpu::context::GpuContext;
use crate::gpu::formats::view_dimension;
use crate::gpu::memory::{CoherentMemory, Version, ViewKey, host_levels, level_span, texels_in};
use crate::gpu::policy::{TextureContent, TextureKey};
use crate::gpu::report::{Phases, Plane};
use crate::pm4::layout::{Surface, SurfaceDimension, SurfaceLayout};
use crate::pm4::{ImageDescriptor, SamplerDescriptor};
use crate::refusal::{Refusal, RefusalKind};
use crate::translate::ViewDimension;

/// The texels that a program can reach through an image descriptor.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ImageView {
    pub surface: Surface,
    pub levels: Range<u32>,
    /// `0..1` for a volume.
    layers: Range<u32>,
    cube: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum IdentityState {
    Hashed { hash: u64, read_back: bool },
    WrittenIn(FrameId),
    Rewritten,
}

#[derive(Clone, Copy)]
struct Identity {
    span: Span,
    bytes: u64,
    /// No write since this version has touched the span.
    checked: Version,
    state: IdentityState,
}

#[derive(Clone, Default)]
pub struct Identities {
    known: FxHashMap<ImageView, Identity>,
    /// It seldom changes, so checkpoints share it.
    by_span: Arc<SpanIndex<ImageView>>,
}

impl ImageView {
    pub fn new(
        image: &ImageDescriptor,
        sampler: Option<&SamplerDescriptor>,
        dimension: ViewDimension,
    ) -> Result<Self, Refusal> {
        let unsupported = |what: String| {
            let message = format!("the image at {} {what}, which is not replayed", image.base);
            Refusal::new(RefusalKind::UnsupportedState, message, "The State panel shows the image's descriptor.")
        };
        let mut surface = image.surface().ok_or_else(|| unsupported(format!("has format {}", image.format_code)))?;
        if (surface.dimension == SurfaceDimension::D3) != (dimension == ViewDimension::D3) {
            return Err(unsupported("is read with the coordinates of another kind of image".into()));
        }
        if dimension == ViewDimension::D3 && image.base_layer > 0 {
            return Err(unsupported(format!(
                "is a volume in {} that starts at slice {}",
                surface.format, image.base_layer
            )));
        }
        if let Some(sampler) = sampler {
            surface.format = sampler.reads_as(surface.format);
        }
        // A view of a compressed image's blocks has levels past that of a single element, and may begin at one.
        let top = (host_levels(&surface) - 1).max(image.base_level.min(surface.levels - 1));
        let last_level = image.last_level.max(image.base_level).min(top);
        let count = image.last_layer - image.base_layer + 1;
        let (width, height) = (surface.width, surface.height);
        if matches!(dimension, ViewDimension::Cube | ViewDimension::CubeArray) && (width != height || count < 6) {
            return Err(unsupported(format!(
                "is sampled as a cube, but has {count} faces of {width} x {height} texels"
            )));
        }
        let count = match dimension {
            ViewDimension::D2 | ViewDimension::D3 => 1,
            ViewDimension::D2Array => count,
            ViewDimension::Cube => 6,
            ViewDimension::CubeArray => count / 6 * 6,
        };
        Ok(Self {
            surface,
            levels: image.base_level.min(last_level)..last_level + 1,
            layers: image.base_layer..image.base_layer + count,
            cube: matches!(dimension, ViewDimension::Cube | ViewDimension::CubeArray),
        })
    }

    pub fn of_plane(&Plane { surface, level, slice, .. }: &Plane) -> Self {
        Self { surface, levels: level..level + 1, layers: slice..slice + 1, cube: false }
    }

    pub fn key(&self, dimension: ViewDimension) -> ViewKey {
        ViewKey { dimension: view_dimension(dimension), levels: self.levels.clone(), layers: self.layers.clone() }
    }

    /// The view's layers, or all of a volume's slices.
    pub fn slices(&self, level: u32) -> Range<u32> {
        if self.surface.dimension == SurfaceDimension::D3 {
            0..self.surface.level_extent(level)[2]
        } else {
            self.layers.clone()
        }
    }

    /// A surface that has only the view's levels and layers.
    pub fn cropped(&self) -> Surface {
        let [width, height, _] = self.surface.level_extent(self.levels.start);
        let (slices, levels) = (self.slices(self.levels.start).len() as u32, self.levels.len() as u32);
        Surface { width, height, slices, levels, ..self.surface }
    }

    fn span(&self, layout: &SurfaceLayout) -> Span {
        let spans = self.levels.clone().map(|level| level_span(layout, level, self.slices(level)));
        spans.reduce(Span::joined).unwrap_or_default()
    }

    /// What reads the texels as they are now, later and on any thread.
    pub fn reader(
        &self,
        cx: &mut GpuContext,
    ) -> Result<impl FnOnce() -> Result<Levels, MemoryError> + Send + use<>, Refusal> {
        let (layout, view) = (cx.memory.layout(&self.surface)?, self.clone());
        for level in self.levels.clone() {
            cx.memory.hand_back_texels(cx.batch, &layout, level, self.slices(level))?;
        }
        let memory = cx.memory.guest().part(self.span(&layout));
        Ok(move || view.levels.clone().map(|level| texels_in(&memory, &layout, level, view.slices(level))).collect())
    }
}

impl Identities {
    pub fn forget(&mut self, unmapped: Span) {
        for view in Vec::from_iter(self.by_span.overlapping(unmapped).cloned()) {
            if let Some(identity) = self.known.remove(&view) {
                Arc::make_mut(&mut self.by_span).remove(identity.span, &view);
            }
        }
    }

    /// Whether a view of the surface at `base` had this hash, and has not been written since.
    pub fn is_current(&self, memory: &CoherentMemory, base: Address, hash: u64) -> bool {
        self.known.iter().filter(|(view, _)| view.surface.base == base).any(|(_, known)| {
            matches!(known.state, IdentityState::Hashed { hash: own, .. } if own == hash)
                && !memory.ledger.written(known.span, Some(known.checked))
        })
    }

    /// The view's key, less the sampler, its memory, and its texels if they had to be read.
    pub fn identify(
        &mut self,
        cx: &mut GpuContext,
        view: &ImageView,
        phases: &mut Phases,
    ) -> Result<(TextureKey, Span, Option<Levels>), Refusal> {
        let mut known = self.known.get_mut(view);
        if let Some(known) = &mut known
            && !matches!(known.state, IdentityState::WrittenIn(frame) if frame != cx.memory.frame)
            && !cx.memory.ledger.written(known.span, Some(known.checked))
        {
            known.checked = cx.memory.ledger.mark();
            return Ok((known.key(view), known.span, None));
        }
        let started = Instant::now();
        let (identity, texels) = examine(cx, view, known.copied())?;
        let old_span = self.known.insert(view.clone(), identity).map(|old| old.span);
        if old_span != Some(identity.span) {
            let by_span = Arc::make_mut(&mut self.by_span);
            old_span.into_iter().for_each(|old| by_span.remove(old, view));
            by_span.insert(identity.span, view.clone());
        }
        phases.textures += started.elapsed();
        Ok((identity.key(view), identity.span, texels))
    }
}

impl Identity {
    fn key(&self, view: &ImageView) -> TextureKey {
        let (cropped, faces) = (view.cropped(), if view.cube { 6 } else { 1 });
        TextureKey {
            content: match self.state {
                IdentityState::Hashed { hash, .. } => TextureContent::Hashed(hash),
                _ => TextureContent::Target(self.span.start),
            },
            width: cropped.width,
            height: cropped.height,
            slices: cropped.slices / u32::from(faces),
            faces,
            levels: cropped.levels as u8,
            format: cropped.format.code().unwrap_or(0) as u16,
            sampler: None,
            bytes: self.bytes,
        }
    }
}

/// Decides about a view that is new, was written since `known`, or was a target in an earlier frame.
fn examine(
    cx: &mut GpuContext,
    view: &ImageView,
    known: Option<Identity>,
) -> Result<(Identity, Option<Levels>), Refusal> {
    let layout = cx.memory.layout(&view.surface)?;
    let span = view.span(&layout);
    let level_bytes = |level| layout.level_addressing(level).packed_bytes(view.slices(level).len()) as u64;
    let rewritten = known.is_some_and(|known| {
        matches!(known.state, IdentityState::Hashed { read_back: true, .. } | IdentityState::Rewritten)
            && !cx.memory.ledger.written_by_cpu(span, known.checked)
    });
    let fits_a_mirror = view.levels.end <= host_levels(&view.surface);
    let (state, texels) = match cx.memory.ledger.last_device_frame(span) {
        _ if rewritten && fits_a_mirror => (IdentityState::Rewritten, None),
        Some(frame) if frame == cx.memory.frame && fits_a_mirror => (IdentityState::WrittenIn(frame), None),
        earlier => {
            // All levels come back after one wait.
            cx.memory.hand_back(cx.batch, span);
            let texels = view.reader(cx)?()?;
            earlier.inspect(|_| cx.memory.set_aside(span));
            let mut hasher = xxhash_rust::xxh3::Xxh3Default::new();
            // A volume and an array can have the same texels and extent, but not the same host texture.
            hasher.update(&[u8::from(view.surface.dimension == SurfaceDimension::D3)]);
            texels.iter().for_each(|level| hasher.update(level));
            (IdentityState::Hashed { hash: hasher.digest(), read_back: earlier.is_some() }, Some(texels))
        }
    };
    let bytes = view.levels.clone().map(level_bytes).sum();
    Ok((Identity { span, bytes, checked: cx.memory.ledger.mark(), state }, texels))
}
