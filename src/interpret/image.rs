//! Image loads, stores, atomics and size queries, at the addresses that the surface's tiling gives.

use std::sync::Arc;

use super::access::LaneBytes;
use super::execute::{Execution, LaneValues, NOTHING};
use super::{AccessKind, ImageUse, Space, TexelPosition};
use crate::isa::micro::{CoordinateDim, ImageAccess, ImageAction, Value};
use crate::pm4::layout::SurfaceLayout;
use crate::pm4::{Format, ImageDescriptor, ImageKind};
use crate::refusal::Refusal;

/// A valid image descriptor, laid out.
pub(super) struct ImageLayout {
    pub image: ImageDescriptor,
    pub format: Format,
    layout: Arc<SurfaceLayout>,
}

impl ImageLayout {
    pub fn is_3d(&self) -> bool {
        self.image.kind == Some(ImageKind::D3)
    }

    /// The level is counted from the view's base level, as in the other methods.
    pub fn last_level(&self) -> u32 {
        self.image.last_level.saturating_sub(self.image.base_level)
    }

    /// Width, height, and depth or the view's layers.
    pub fn extent(&self, level: u32) -> [u32; 3] {
        let [width, height, depth] = self.layout.surface().level_extent(self.image.base_level.saturating_add(level));
        [
            width,
            height,
            if self.is_3d() {
                depth.saturating_sub(self.image.base_layer).max(1)
            } else {
                self.image.last_layer - self.image.base_layer + 1
            },
        ]
    }

    /// The element that holds a texel.
    pub fn location(&self, lane: usize, level: u32, position: [u32; 3]) -> LaneBytes {
        let inside = position.iter().zip(self.extent(level)).all(|(&at, size)| at < size);
        let in_range = inside && level <= self.last_level();
        let [x, y, z] = position;
        let texel = TexelPosition {
            level: self.image.base_level.saturating_add(level),
            position: [x, y, z.saturating_add(self.image.base_layer)],
        };
        let side = self.format.block_side();
        let element = [x / side, y / side, texel.position[2]];
        let offset = if in_range { self.layout.level_addressing(texel.level).element_offset(element) } else { 0 };
        let address = (self.layout.start() + offset).get();
        LaneBytes {
            space: Space::Guest,
            lane: Some(lane),
            address,
            bytes: self.format.bytes(),
            in_range,
            texel: Some(texel),
        }
    }

    /// Applies DST_SEL.
    pub fn selected(&self, channels: [u32; 4]) -> [u32; 4] {
        self.image.select.map(|select| select.pick(channels, self.format.one()))
    }
}

impl Execution<'_, '_> {
    pub fn image(&mut self, access: &ImageAccess) -> Result<LaneValues, Refusal> {
        let image = ImageDescriptor::decode(self.uniform(access.descriptor));
        if let Some(word) = image.fmask() {
            return Ok(LaneValues::Words { width: 4, words: vec![word; 4] });
        }
        // A null descriptor reads as zeros and drops writes.
        let Some(surface) = image.surface() else { return Ok(NOTHING) };
        let view = ImageLayout {
            image,
            format: surface.format,
            layout: self.memory.layout(surface, self.environment.config)?,
        };
        self.step.image =
            Some(ImageUse { image, sampler: None, texels_per_pixel: Vec::new(), equivalent_sample: Vec::new() });
        let location = |this: &Self, lane, level: Option<Value>| {
            let position = access.coordinates.map(|value| this.word(value, lane));
            view.location(lane, level.map_or(0, |level| this.word(level, lane)), position)
        };
        self.each_lane(false, 4, |this, lane, words| {
            words.copy_from_slice(&match access.action {
                ImageAction::Sample(ref sampling) => this.sample(&view, access, sampling, lane)?,
                ImageAction::QueryLevel { sampler } => this.query_level(&view, access, sampler, lane),
                ImageAction::QuerySize { level } => size(&view, access.dimension, this.word(level, lane)),
                ImageAction::Load { level } => view.selected(this.texel(view.format, &location(this, lane, level))?),
                ImageAction::Store { level, ref data } => {
                    this.store_element(&location(this, lane, level), view.format, image.select, data)?;
                    [0; 4]
                }
                ImageAction::Atomic { op, data, compare } => {
                    let location = LaneBytes { bytes: 4, ..location(this, lane, None) };
                    [this.update(&location, op, &[data], compare.as_slice())?[0], 0, 0, 0]
                }
            });
            Ok(())
        })
    }

    /// A texel's channels, before DST_SEL.
    pub fn texel(&mut self, format: Format, location: &LaneBytes) -> Result<[u32; 4], Refusal> {
        let [x, y, _] = location.texel.map_or([0; 3], |texel| texel.position);
        let channels = if location.in_range { format.decode_texel(&self.read(location)?, x, y) } else { [0; 4] };
        self.record(AccessKind::Load, location, &channels[..format.channel_count()]);
        Ok(channels)
    }
}

fn size(view: &ImageLayout, dimension: CoordinateDim, level: u32) -> [u32; 4] {
    let [width, height, slices] = view.extent(level);
    let depth = slices / view.image.samples;
    [width, if dimension == CoordinateDim::D1Array { depth } else { height }, depth, view.last_level() + 1]
}
