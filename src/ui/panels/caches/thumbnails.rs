//! Thumbnails of textures, loaded a few at a time.

use std::sync::Arc;

use egui::{ColorImage, TextureHandle, TextureOptions, Ui};
use rustc_hash::FxHashMap;

use crate::gpu::Pixels;
use crate::gpu::policy::TextureId;
use crate::replay::query::{PresentTexelsQuery, TexelsQuery, TextureSource};
use crate::replay::{Engine, Job};
use crate::ui::context::PanelContext;
use crate::ui::picture::{Picture, Shading};
use crate::ui::playback::Motion;

const THUMBNAIL_SIDE: u32 = 64;
const MAX_THUMBNAILS: usize = 1024;

/// Asks for the level that is nearest to a thumbnail's size.
fn thumbnail_query(source: TextureSource) -> TexelsQuery {
    let image = &source.image;
    let side = image.width.max(image.height) >> image.base_level;
    let level = (side / THUMBNAIL_SIDE).max(1).ilog2().min(image.last_level.saturating_sub(image.base_level));
    TexelsQuery { source, level, slice: 0 }
}

/// Alpha is ignored unless the colour is uniform. Glyphs and decals keep their shape in alpha, so they go on grey.
pub fn thumbnail(pixels: Pixels) -> Arc<ColorImage> {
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
    pending: Option<Job<ThumbnailBatch>>,
    /// The context's revision and the journal's generation that these belong to.
    version: (u64, u64),
    is_cancelled: bool,
    /// When to ask again for those that were not in memory, on egui's clock.
    next_try: f64,
}

impl Thumbnails {
    pub fn get(&self, texture: TextureId) -> Option<&TextureHandle> {
        self.loaded.get(&texture)?.as_ref()
    }

    /// Loads one frame's thumbnails at a time, so that other queries never wait long behind them.
    pub fn load(&mut self, ui: &Ui, cx: &mut PanelContext, wanted: impl Iterator<Item = TextureId>) {
        let version = (cx.revision, cx.journal.generation());
        if version != self.version || self.loaded.len() > MAX_THUMBNAILS {
            *self = Self { version, ..Self::default() };
        }
        if let Some(batch) = self.pending.as_ref().and_then(Job::poll) {
            (self.pending, self.is_cancelled) = (None, batch.is_err());
            for (texture, image) in batch.unwrap_or_default() {
                self.loaded
                    .insert(texture, image.map(|it| ui.ctx().load_texture("thumbnail", it, TextureOptions::LINEAR)));
            }
            ui.ctx().request_repaint();
        }
        let Some(engine) = cx.engine.filter(|_| !self.is_cancelled && self.pending.is_none()) else {
            return if self.pending.is_some() && cx.motion == Motion::Paused {
                cx.still_waiting()
            };
        };
        let missing = wanted.filter(|texture| !self.loaded.contains_key(texture));
        let mut sources: Vec<_> = missing
            .filter_map(|texture| {
                Some((texture, TextureSource::of(texture, None, cx.journal, &cx.shared.settings.edits)?))
            })
            .collect();
        if cx.motion != Motion::Paused {
            return self.load_in_passing(ui, cx, engine, sources);
        }
        sources.sort_by_key(|(_, source)| source.event);
        let frame = |source: &TextureSource| cx.journal.outline.frame_of(source.event);
        let Some(first_frame) = sources.first().map(|(_, source)| frame(source)) else { return };
        sources.retain(|(_, source)| frame(source) == first_frame);
        let (ids, queries): (Vec<_>, Vec<_>) = sources.into_iter().map(|(id, it)| (id, thumbnail_query(it))).unzip();
        let shrink = |read: Vec<Result<Pixels, String>>| {
            ids.into_iter().zip(read).map(|(id, pixels)| (id, pixels.ok().map(thumbnail))).collect()
        };
        self.pending = Some(engine.ask_then(queries, shrink));
        cx.still_waiting();
    }

    /// Going back would hold up a replay that is moving, so this takes only the texels that are in memory now.
    fn load_in_passing(
        &mut self,
        ui: &Ui,
        cx: &PanelContext,
        engine: &Engine,
        sources: Vec<(TextureId, TextureSource)>,
    ) {
        const RETRY_SECONDS: f64 = 0.5;
        if sources.is_empty() {
            return;
        }
        let now = ui.ctx().time();
        if now < self.next_try {
            return ui.ctx().request_repaint_after_secs((self.next_try - now) as f32);
        }
        self.next_try = now + RETRY_SECONDS;
        let catalog = cx.journal.residency.catalog();
        let query =
            |(id, source): (TextureId, _)| (id, PresentTexelsQuery(thumbnail_query(source), catalog[id].content));
        let (ids, queries): (Vec<TextureId>, Vec<_>) = sources.into_iter().map(query).unzip();
        let shrink = |read: Vec<Option<Pixels>>| {
            ids.into_iter().zip(read).filter_map(|(id, pixels)| Some((id, Some(thumbnail(pixels?))))).collect()
        };
        self.pending = Some(engine.ask_then(queries, shrink));
    }
}
