//! Queries for the texels of targets and textures.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::Query;
use crate::capture::{Address, EventId, Span};
use crate::gpu::policy::{TextureContent, TextureId};
use crate::gpu::{BoundTarget, Edits, Pixels, Plane, TargetRole};
use crate::pm4::layout::{AddressConfig, SurfaceDimension, SurfaceLayout};
use crate::pm4::{Format, ImageDescriptor, Select};
use crate::refusal::Refusal;
use crate::replay::{Journal, Position, ReplayError, Replayer};
use crate::translate::Usage;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum SurfaceChoice {
    /// The draw's first target, or else the surface drawn to last.
    #[default]
    Current,
    /// The draw's colour target here, if it has one, whether or not it writes to it. Otherwise as `Current`.
    Preferring(Address),
    Bound(TargetRole),
    /// The colour surface here, whatever the event draws to.
    At(Address),
}

/// Reads a target after an event, or without one, where the replay stands.
#[derive(Clone, Copy, Debug, Hash)]
pub struct TargetQuery {
    pub event: Option<EventId>,
    pub choice: SurfaceChoice,
    /// Counted from the first of the view.
    pub slice: u32,
}

pub struct TargetView {
    pub event: Option<EventId>,
    pub targets: Vec<BoundTarget>,
    /// Where a dispatch or a copy wrote.
    pub written: BTreeSet<Address>,
    pub shown: Option<(Plane, Result<Pixels, Refusal>)>,
    pub is_depth: bool,
    /// How many slices the surface has from the first of the view on.
    pub slices: u32,
}

impl Query for TargetQuery {
    type Answer = TargetView;

    fn answer(self, replayer: &mut Replayer) -> Result<Self::Answer, ReplayError> {
        self.event.map_or(Ok(()), |event| replayer.seek(event))?;
        let ran = replayer.report().is_some_and(|report| report.refusals.is_empty());
        let written = replayer.writable_spans().filter(|_| ran).chain(replayer.executed().and_then(|it| it.written));
        let (written, bound) = (written.map(|span| span.start).collect(), replayer.bound_target(self.choice));
        let first = replayer.chosen_plane(self.choice);
        Ok(TargetView {
            event: replayer.event(),
            targets: replayer.report().map(|report| report.targets.clone()).unwrap_or_default(),
            written,
            shown: first.map(|first| first.further(self.slice)).map(|plane| (plane, replayer.renderer.pixels(&plane))),
            slices: first.map_or(1, |first| first.further(u32::MAX).slice - first.slice + 1),
            is_depth: bound.is_some_and(is_depth),
        })
    }
}

pub(super) fn is_depth(target: BoundTarget) -> bool {
    !matches!(target.role, TargetRole::Colour(_))
}

impl Replayer {
    pub(super) fn bound_target(&self, choice: SurfaceChoice) -> Option<BoundTarget> {
        let targets = &self.report()?.targets;
        let current = targets.iter().find(|target| target.written).or(targets.first());
        match choice {
            SurfaceChoice::Current => current,
            SurfaceChoice::Preferring(address) => {
                targets.iter().find(|&&target| target.plane.surface.base == address && !is_depth(target)).or(current)
            }
            SurfaceChoice::Bound(role) => targets.iter().find(|target| target.role == role),
            SurfaceChoice::At(address) => targets.iter().find(|target| target.plane.surface.base == address),
        }
        .copied()
    }

    pub(super) fn chosen_plane(&mut self, choice: SurfaceChoice) -> Option<Plane> {
        self.bound_target(choice).map(|target| target.plane).or_else(|| match choice {
            SurfaceChoice::Current | SurfaceChoice::Preferring(_) => self.colour_plane(None),
            SurfaceChoice::Bound(_) => None,
            SurfaceChoice::At(address) => {
                let stored = self.stored_planes().into_iter().find(|plane| plane.surface.base == address);
                stored.or_else(|| self.colour_plane(Some(address)))
            }
        })
    }

    /// The images that the present event's programs store to, each as a view of one level.
    fn stored_images(&self) -> impl Iterator<Item = &ImageDescriptor> {
        let config = AddressConfig::new(self.chip().chip, self.chip().address_config);
        self.report().into_iter().flat_map(|report| &report.images_in_memory).filter(move |image| {
            let layout = image.surface().and_then(|surface| SurfaceLayout::new(surface, config).ok());
            layout.is_some_and(|it| self.writable_spans().any(|span| span.overlaps(Span::new(it.start(), it.bytes()))))
        })
    }

    /// The first slice of each image level that the present event stores to.
    pub(super) fn stored_planes(&self) -> Vec<Plane> {
        self.stored_images().filter_map(|image| Plane::of_image(image, 0, 0)).collect()
    }

    /// Every plane of a target or a stored image that the present event has written, by whatever means.
    pub(super) fn written_planes(&self) -> Vec<Plane> {
        let Some(executed) = self.executed() else { return Vec::new() };
        let ran = executed.reports.iter().filter(|report| report.refusals.is_empty());
        let mut planes: Vec<_> =
            ran.clone().flat_map(|report| &report.targets).filter(|it| it.written).map(|it| it.plane).collect();
        let mut spans = Vec::from_iter(executed.written);
        if ran.count() > 0 {
            spans.extend(self.writable_spans());
            for image in self.stored_images() {
                planes.extend((0..slices_of(image, 0)).filter_map(|slice| Plane::of_image(image, 0, slice)));
            }
        }
        planes.extend(spans.into_iter().flat_map(|span| self.renderer.colour_planes_in(span)));
        let mut listed = FxHashSet::default();
        planes.retain(|plane| listed.insert((plane.surface, plane.level, plane.slice)));
        planes
    }

    /// The ranges that the present event's programs may store to.
    pub(super) fn writable_spans(&self) -> impl Iterator<Item = Span> {
        let ranges = self.report().into_iter().flat_map(|report| &report.ranges);
        ranges.filter(|range| range.usage == Usage::Written).map(|range| range.span)
    }
}

/// Reads the colour surface at `address`, or else the presented or last drawn one.
pub struct ColourQuery {
    /// Without one, the replay stays where it is.
    pub at: Option<Position>,
    pub address: Option<Address>,
}

impl Query for ColourQuery {
    type Answer = Option<Result<Pixels, Refusal>>;

    fn answer(self, replayer: &mut Replayer) -> Result<Self::Answer, ReplayError> {
        self.at.map_or(Ok(()), |position| replayer.seek(position))?;
        Ok(replayer.colour_plane(self.address).map(|plane| replayer.renderer.pixels(&plane)))
    }
}

/// Drops alpha, because programs leave anything in the alpha of a surface that is shown opaque.
pub fn opaque_image(pixels: &Pixels) -> Option<image::RgbImage> {
    Some(
        image::DynamicImage::from(image::RgbaImage::from_raw(pixels.width, pixels.height, pixels.to_rgba8())?)
            .into_rgb8(),
    )
}

/// Where and when the texels of a texture can be read.
#[derive(Clone)]
pub struct TextureSource {
    pub image: ImageDescriptor,
    /// An event after which its memory held these texels.
    pub event: EventId,
    replacement: Option<Arc<image::RgbaImage>>,
    /// The texture, if it is read where `event` binds it. That may be at another address than `image`'s.
    as_bound: Option<TextureId>,
}

impl TextureSource {
    /// It is read at `now` if that binds it, which spares a seek. A target has no fixed texels, so it is otherwise taken
    /// as near to `now` as it was in use.
    pub fn of(texture: TextureId, now: Option<EventId>, journal: &Journal, edits: &Edits) -> Option<Self> {
        let history = journal.residency.texture(texture)?;
        let (mut event, mut replacement) = (history.first_bound, None);
        let catalog = journal.residency.catalog();
        let binder = now.filter(|&now| journal.binds_of(now).any(|it| catalog[it].textures.contains(&texture)));
        match catalog[texture].content {
            TextureContent::Hashed(_) => event = binder.unwrap_or(event),
            TextureContent::Target(_) => event = now.unwrap_or(event).clamp(event, history.last_bound),
            TextureContent::Replacement(hash) => replacement = edits.textures.get(&hash).cloned(),
        }
        Some(Self { image: history.first_use?.image, event, replacement, as_bound: binder.and(Some(texture)) })
    }

    /// How many layers, faces or depth slices a level has. Levels and slices count from the view's first.
    pub fn slices(&self, level: u32) -> u32 {
        if self.replacement.is_some() { 1 } else { slices_of(&self.image, level) }
    }
}

fn slices_of(image: &ImageDescriptor, level: u32) -> u32 {
    match image.surface() {
        Some(surface) if surface.dimension == SurfaceDimension::D3 => surface.level_extent(image.base_level + level)[2],
        _ => image.last_layer.saturating_sub(image.base_layer) + 1,
    }
}

/// Reads one level and slice of a texture as it was bound.
pub struct TexelsQuery {
    pub source: TextureSource,
    pub level: u32,
    pub slice: u32,
}

impl Query for TexelsQuery {
    type Answer = Result<Pixels, String>;

    fn answer(self, replayer: &mut Replayer) -> Result<Self::Answer, ReplayError> {
        if let Some(picture) = &self.source.replacement {
            let (width, height, elements) = (picture.width(), picture.height(), picture.to_vec());
            return Ok(Ok(Pixels { width, height, format: Format::RGBA8, select: Select::IDENTITY, elements }));
        }
        replayer.seek(self.source.event)?;
        let mut bound = replayer.executed().into_iter().flat_map(|it| &it.reports).flat_map(|report| &report.textures);
        let image = bound.find(|it| Some(it.texture) == self.source.as_bound).map_or(self.source.image, |it| it.image);
        let Some(plane) = Plane::of_image(&image, self.level, self.slice) else {
            return Ok(Err("the descriptor names no image".to_owned()));
        };
        Ok(replayer.renderer.pixels(&plane).map_err(|refusal| refusal.message))
    }
}

/// Reads the same without moving the replay. It gives nothing unless the texture's memory has that content now.
pub struct PresentTexelsQuery(pub TexelsQuery, pub TextureContent);

impl Query for PresentTexelsQuery {
    type Answer = Option<Pixels>;

    fn answer(self, replayer: &mut Replayer) -> Result<Self::Answer, ReplayError> {
        let Self(query, content) = self;
        let is_present = match content {
            TextureContent::Replacement(_) if query.source.replacement.is_some() => {
                return Ok(query.answer(replayer)?.ok());
            }
            TextureContent::Replacement(_) => false,
            TextureContent::Hashed(hash) => replayer.renderer.holds_texels(&query.source.image, hash),
            TextureContent::Target(_) => replayer.progress().events > query.source.event.0,
        };
        let plane = Plane::of_image(&query.source.image, query.level, query.slice).filter(|_| is_present);
        Ok(plane.and_then(|plane| replayer.renderer.pixels(&plane).ok()))
    }
}
