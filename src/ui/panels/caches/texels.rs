//! A texture's texels, read from the replay as they were when it was bound.

use std::sync::Arc;

use egui::{ColorImage, TextureHandle, TextureOptions, Ui};
use rustc_hash::FxHashMap;

use crate::capture::EventId;
use crate::gpu::policy::{TextureContent, TextureId};
use crate::gpu::{Pixels, Plane};
use crate::pm4::layout::SurfaceDimension;
use crate::pm4::{Format, ImageDescriptor, Select};
use crate::replay::{Pending, ReplayError, Replayer};
use crate::ui::context::PanelContext;
use crate::ui::picture::{Picture, Shading};
use crate::ui::playback::Motion;

const THUMBNAIL_SIDE: u32 = 64;
const MAX_THUMBNAILS: usize = 1024;

/// All that the replay thread needs to find a texture.
#[derive(Clone)]
pub struct TextureSource {
    pub image: ImageDescriptor,
    /// An event after which its memory held these texels.
    pub event: EventId,
    replacement: Option<Arc<image::RgbaImage>>,
}

impl TextureSource {
    /// A target has no fixed texels, so it is taken as near to `now` as it was in use.
    pub fn of(texture: TextureId, now: Option<EventId>, cx: &PanelContext) -> Option<Self> {
        let history = cx.journal.residency.texture(texture)?;
        let (mut event, mut replacement) = (history.first_bound, None);
        match cx.journal.residency.catalog()[texture].content {
            TextureContent::Hashed(_) => {}
            TextureContent::Target(_) => event = now.unwrap_or(event).clamp(event, history.last_bound),
            TextureContent::Replacement(hash) => replacement = cx.shared.replacements.get(&hash).cloned(),
        }
        Some(Self { image: history.first_use?.image, event, replacement })
    }

    /// How many layers, faces or depth slices a level has. Levels and slices count from the view's first.
    pub fn slices(&self, level: u32) -> u32 {
        match self.image.surface() {
            _ if self.replacement.is_some() => 1,
            Some(surface) if surface.dimension == SurfaceDimension::D3 => {
                surface.level_extent(self.image.base_level + level)[2]
            }
            _ => self.image.last_layer.saturating_sub(self.image.base_layer) + 1,
        }
    }

    pub fn read(&self, replayer: &mut Replayer, level: u32, slice: u32) -> Result<Result<Pixels, String>, ReplayError> {
        if let Some(picture) = &self.replacement {
            let (width, height, elements) = (picture.width(), picture.height(), picture.to_vec());
            return Ok(Ok(Pixels { width, height, format: Format::RGBA8, select: Select::IDENTITY, elements }));
        }
        let Some(plane) = Plane::of_image(&self.image, level, slice) else {
            return Ok(Err("The descriptor names no image.".to_owned()));
        };
        replayer.seek(self.event)?;
        Ok(replayer.renderer().pixels(&plane).map_err(|refusal| refusal.message))
    }

    fn thumbnail(&self, replayer: &mut Replayer) -> Result<Option<Arc<ColorImage>>, ReplayError> {
        let side = self.image.width.max(self.image.height) >> self.image.base_level;
        let level =
            (side / THUMBNAIL_SIDE).max(1).ilog2().min(self.image.last_level.saturating_sub(self.image.base_level));
        Ok(self.read(replayer, level, 0)?.ok().map(thumbnail))
    }
}

/// The colours alone; but glyphs and decals are one colour with their shape in alpha, and go on grey.
fn thumbnail(pixels: Pixels) -> Arc<ColorImage> {
    let opaque = Picture::new(pixels, Shading::default(), false, THUMBNAIL_SIDE as usize);
    if opaque.image.pixels.windows(2).any(|pair| pair[0] != pair[1]) {
        return opaque.image;
    }
    let mut image = Picture::new(opaque.pixels, Shading::WITH_ALPHA, false, THUMBNAIL_SIDE as usize).image;
    Arc::make_mut(&mut image).pixels.iter_mut().for_each(|pixel| *pixel = egui::Color32::from_gray(110).blend(*pixel));
    image
}

type ThumbnailBatch = Vec<(TextureId, Option<Arc<ColorImage>>)>;

#[derive(Default)]
pub struct Thumbnails {
    /// `None` for a texture that cannot be read.
    loaded: FxHashMap<TextureId, Option<TextureHandle>>,
    pending: Option<Pending<ThumbnailBatch>>,
    /// The context's revision and the journal's generation that these belong to.
    era: (u64, u64),
    is_cancelled: bool,
}

impl Thumbnails {
    pub fn get(&self, texture: TextureId) -> Option<&TextureHandle> {
        self.loaded.get(&texture)?.as_ref()
    }

    /// Asks for those of one frame at a time, so that the user's own questions never queue for long.
    pub fn load(&mut self, ui: &Ui, cx: &mut PanelContext, wanted: impl Iterator<Item = TextureId>) {
        let era = (cx.revision, cx.journal.generation());
        if era != self.era || self.loaded.len() > MAX_THUMBNAILS {
            *self = Self { era, ..Self::default() };
        }
        if let Some(batch) = self.pending.as_ref().and_then(Pending::poll) {
            (self.pending, self.is_cancelled) = (None, batch.is_err());
            for (texture, image) in batch.unwrap_or_default() {
                self.loaded
                    .insert(texture, image.map(|it| ui.ctx().load_texture("thumbnail", it, TextureOptions::LINEAR)));
            }
            ui.ctx().request_repaint();
        }
        let Some(engine) = cx.engine.filter(|_| cx.motion == Motion::Paused && !self.is_cancelled) else { return };
        let missing = wanted.filter(|texture| !self.loaded.contains_key(texture));
        let mut sources: Vec<_> =
            missing.filter_map(|texture| Some((texture, TextureSource::of(texture, None, cx)?))).collect();
        sources.sort_by_key(|(_, source)| source.event);
        let frame = |source: &TextureSource| cx.journal.outline.frame_of(source.event);
        let Some(first_frame) = sources.first().map(|(_, source)| frame(source)) else { return };
        sources.retain(|(_, source)| frame(source) == first_frame);
        let batch =
            |replayer: &mut Replayer| sources.into_iter().map(|(id, it)| Ok((id, it.thumbnail(replayer)?))).collect();
        self.pending.get_or_insert_with(|| engine.run(batch));
        cx.still_waiting();
    }
}
