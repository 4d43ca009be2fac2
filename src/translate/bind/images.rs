//! Reads a draw's image and sampler descriptors.

use super::constants::{StoredRecord, TextureRecord, UniformRecord};
use super::sites::{Resource, Sites, StoredSite, TextureSite};
use super::uniform_program::UniformValues;
use super::variant::{Filtering, StoredImageVariant, TexelFilter, TextureBacking, TextureVariant};
use super::{Binder, Bindings};
use crate::isa::micro::{CoordinateDim, ImageAction, Lod, Op};
use crate::pm4::layout::SurfaceLayout;
use crate::pm4::{
    BorderColour, Filter, Format, ImageDescriptor, ImageKind, Numeric, Packing, Reduction, SamplerDescriptor, Select,
    Wrap,
};
use crate::refusal::{Refusal, RefusalKind};
use crate::translate::graph::Graph;
use crate::translate::interface::{
    GuestRange, HostTexture, NumberKind, ProgramArguments, ScalarMemory, TextureUse, Usage, ViewDimension, binding,
};

/// Every adapter has this many samplers in a stage. If a program has more, equal ones are merged.
const PLENTIFUL_SAMPLERS: usize = 16;

/// Returns, for each texture, whether the program samples it in a way that the host's float samplers cannot.
pub fn needing_texels(graph: &Graph, sites: &Sites) -> Vec<bool> {
    let mut needing = vec![false; sites.textures.len()];
    for (&value, &site) in &sites.of {
        if let (Resource::Texture(texture), Some(Op::Image(access))) = (site, graph.node(value).op()) {
            needing[texture] |= matches!(access.action, ImageAction::Sample(sampling)
                if sampling.compare.is_some() || (sampling.gather.is_some() && sampling.level != Lod::Zero));
        }
    }
    needing
}

impl Binder {
    pub(super) fn bind_textures(
        &self,
        uniform_values: &UniformValues,
        arguments: &ProgramArguments,
        memory: &mut dyn ScalarMemory,
        bindings: &mut Bindings,
    ) -> Result<(), Refusal> {
        let samplers = &mut bindings.resources.samplers;
        let mut merged = Vec::with_capacity(self.sites.samplers.len());
        for &words in &self.sites.samplers {
            let sampler = SamplerDescriptor::decode(self.words(words, uniform_values));
            let earlier =
                samplers.iter().position(|other| self.sites.samplers.len() > PLENTIFUL_SAMPLERS && *other == sampler);
            merged.push(earlier.unwrap_or(samplers.len()));
            samplers.extend(earlier.is_none().then_some(sampler));
        }
        let mut excess = self.sites.textures.len().saturating_sub(arguments.max_textures);
        for (site, &by_texel) in self.sites.textures.iter().zip(&self.by_texel) {
            let at_site = |refusal: Refusal| refusal.at(site.first_use);
            let sampler_words = site.sampler.map(|sampler| self.words(self.sites.samplers[sampler], uniform_values));
            let image = bindings.image(self.words(site.descriptor, uniform_values), sampler_words).map_err(at_site)?;
            // wgpu has no view of some of a volume's slices.
            let is_unbound =
                |image: &ImageDescriptor| excess > 0 || image.kind == Some(ImageKind::D3) && image.base_layer > 0;
            let unbound = image.filter(|image| {
                is_unbound(image) && site.dimension != CoordinateDim::Cube && has_separate_channels(image)
            });
            let index = site.sampler.map(|sampler| merged[sampler]);
            let sampler = index.map(|index| bindings.resources.samplers[index]);
            let mut variant = texture_variant(site, image.as_ref(), sampler.as_ref(), by_texel || unbound.is_some());
            variant.fmask = ImageDescriptor::decode(self.words(site.descriptor, uniform_values)).fmask();
            let border = sampler.filter(|_| variant.filtering.by_texel.is_some()).map(|sampler| sampler.border);
            bindings.reads_borders |= matches!(border, Some(BorderColour::Table(_)));
            let border = image.zip(border).map(|(image, border)| border_colour(&image, border, arguments, memory));
            let record = image.map(|image| texture_record(&image, sampler.as_ref(), border.unwrap_or_default()));
            let mut record = record.unwrap_or_default();
            (variant.backing, variant.sampler) =
                (TextureBacking::Bound(bindings.resources.textures.len()), index.unwrap_or(0));
            if let Some(image) = unbound {
                excess = excess.saturating_sub(1);
                record.level_records = self.layout.words + bindings.levels.len() as u32 * StoredRecord::<u32>::WORDS;
                for level in (image.base_level..).take(record.levels as usize) {
                    let Some((range, record, stored)) =
                        level_in_memory(&image, level, arguments, bindings).map_err(at_site)?
                    else {
                        break;
                    };
                    bindings.resources.ranges.push(range);
                    bindings.levels.push(record);
                    let format = sampler.map_or(stored.format, |sampler| sampler.reads_as(stored.format));
                    variant.backing = TextureBacking::Arena(StoredImageVariant { format, ..stored });
                }
            }
            if let TextureBacking::Bound(_) = variant.backing {
                let (dimension, first_use) = (variant.dimension, site.first_use);
                bindings.resources.textures.push(TextureUse { image, dimension, sampler: index, first_use });
            }
            bindings.textures.push(record);
            bindings.variant.textures.push(variant);
        }
        let words = self.layout.words + bindings.levels.len() as u32 * StoredRecord::<u32>::WORDS;
        if bindings.resources.textures.len() > arguments.max_textures || 4 * words > binding::CONSTANTS_BYTES {
            let (count, most) = (self.sites.textures.len(), arguments.max_textures);
            let message = format!("the program reads {count} textures, and this adapter binds {most} to a stage");
            return Err(Refusal::new(RefusalKind::AdapterLimit, message, "Replay on an adapter that binds more."));
        }
        Ok(())
    }

    pub(super) fn bind_stored(
        &self,
        site: &StoredSite,
        uniform_values: &UniformValues,
        arguments: &ProgramArguments,
        bindings: &mut Bindings,
    ) -> Result<(), Refusal> {
        let level = match bindings.image(self.words(site.descriptor, uniform_values), None)? {
            Some(image) if !has_separate_channels(&image) => {
                let message = format!("the program stores to the image at {}, whose texels share bits", image.base);
                return Err(Refusal::new(
                    RefusalKind::UnsupportedState,
                    message,
                    "Step the program in the debugger to see the values that it stores.",
                ));
            }
            Some(image) => match image.base_level.saturating_add(self.words([site.level], uniform_values)[0]) {
                level if level > image.last_level.max(image.base_level) => None,
                level => level_in_memory(&image, level, arguments, bindings)?,
            },
            None => None,
        };
        let range = level.map(|(range, ..)| GuestRange { usage: Usage::Written, ..range });
        bindings.resources.ranges.push(range.unwrap_or(GuestRange::NONE));
        bindings.stored.push(level.map(|(_, record, _)| record).unwrap_or_default());
        bindings.variant.stored.push(level.map(|(.., variant)| variant));
        Ok(())
    }
}

impl Bindings {
    /// Decodes a T#, and notes what is not replayed of it and of the S# that it is sampled with.
    fn image(&mut self, words: [u32; 8], sampler: Option<[u32; 4]>) -> Result<Option<ImageDescriptor>, Refusal> {
        let image = valid(ImageDescriptor::decode(words))?;
        if let Some(image) = &image {
            self.resources.notes.extend(image.notes(words, sampler.is_some()));
            self.resources.notes.extend(sampler.into_iter().flat_map(|words| SamplerDescriptor::notes(words, image)));
        }
        Ok(image)
    }
}

/// A module can decode and encode a format only if no bits are shared between channels or texels.
fn has_separate_channels(image: &ImageDescriptor) -> bool {
    image.format.is_some_and(|format| !format.is_compressed() && format.packing != Packing::P5_9_9_9)
}

/// None if the image has no such level.
fn level_in_memory(
    image: &ImageDescriptor,
    level: u32,
    arguments: &ProgramArguments,
    bindings: &mut Bindings,
) -> Result<Option<(GuestRange, StoredRecord<u32>, StoredImageVariant)>, Refusal> {
    let Some(surface) = image.surface().filter(|_| level < image.levels) else { return Ok(None) };
    let layout = SurfaceLayout::new(surface, arguments.address_config)?;
    bindings.resources.levels_in_memory.push(ImageDescriptor { base_level: level, last_level: level, ..*image });
    let addressing = layout.level_addressing(level);
    let [width, height, depth] = addressing.extent;
    let slices = if image.kind == Some(ImageKind::D3) {
        image.base_layer.min(depth - 1)..depth
    } else {
        image.base_layer..image.last_layer + 1
    };
    let range = addressing.range(slices.clone());
    let (address, bytes) = (layout.start() + range.start, range.end - range.start);
    if bytes > u32::MAX.into() {
        let message = format!("the view of the image at {} takes {bytes} bytes, and the limit is 4 GiB", image.base);
        return Err(Refusal::new(RefusalKind::InputLimit, message, "Check its descriptor in the State panel."));
    }
    let record = StoredRecord {
        width,
        height,
        slices: slices.len() as u32,
        first_slice: slices.start,
        pitch: addressing.pitch,
        slice_bytes: addressing.slice_bytes as u32,
        xor: addressing.xor,
        ..StoredRecord::default()
    };
    let variant = StoredImageVariant {
        format: surface.format,
        select: image.select,
        layered: !matches!(image.kind, Some(ImageKind::D1 | ImageKind::D2)),
        block_log2: addressing.block_log2,
        block_bytes: addressing.block_bytes,
        toggles: addressing.toggles,
        paged: false,
    };
    Ok(Some((GuestRange { address, bytes, usage: Usage::Read, ..GuestRange::NONE }, record, variant)))
}

/// None for a null descriptor.
fn valid(image: ImageDescriptor) -> Result<Option<ImageDescriptor>, Refusal> {
    let refuse = |what: String| {
        let message = format!("the image at {} {what}", image.base);
        Err(Refusal::new(RefusalKind::UnsupportedState, message, "Check its descriptor in the State panel."))
    };
    match (image.kind, image.format) {
        (None, _) => Ok(None),
        (_, None) if image.format_code == 0 || image.fmask().is_some() => Ok(None),
        (_, None) => refuse(format!("has format {}, which is not replayed", image.format_code)),
        _ => Ok(Some(image)),
    }
}

fn texture_variant(
    site: &TextureSite,
    image: Option<&ImageDescriptor>,
    sampler: Option<&SamplerDescriptor>,
    program_needs_texels: bool,
) -> TextureVariant {
    let kind = image.and_then(|image| image.kind);
    let layers = image.map_or(1, |image| image.last_layer - image.base_layer + 1);
    let is_integer = image.and_then(|image| image.format).is_some_and(|format| format.numeric.is_integer());
    let wrapped_axes = match (kind, site.dimension) {
        (Some(ImageKind::D3), _) => 3,
        (_, CoordinateDim::Cube) => 0,
        (_, CoordinateDim::D1 | CoordinateDim::D1Array) => 1,
        _ => 2,
    };
    let needs_emulation = |sampler: &&SamplerDescriptor| {
        let odd_wrap =
            sampler.wrap[..wrapped_axes].iter().any(|&wrap| wrap.uses_border() || wrap == Wrap::MirrorOnceToEdge);
        let spreads = site.gathered || sampler.mag_filter == Filter::Linear || sampler.min_filter == Filter::Linear;
        let has_seams = site.dimension == CoordinateDim::Cube && spreads && !sampler.seamless_cube;
        program_needs_texels || has_seams || is_integer || odd_wrap || sampler.reduction != Reduction::Blend
    };
    let clamps_reference = image.is_some_and(ImageDescriptor::clamps_reference);
    let by_texel = sampler.filter(needs_emulation).map(|sampler| TexelFilter::new(sampler, clamps_reference));
    let dimension = match (kind, site.dimension) {
        (Some(ImageKind::D3), _) => ViewDimension::D3,
        (_, CoordinateDim::Cube) if by_texel.is_none() && layers == 6 => ViewDimension::Cube,
        (_, CoordinateDim::Cube) if by_texel.is_none() && layers.is_multiple_of(6) => ViewDimension::CubeArray,
        (None | Some(ImageKind::D1 | ImageKind::D2), _) | (_, CoordinateDim::D1 | CoordinateDim::D2) => {
            ViewDimension::D2
        }
        _ => ViewDimension::D2Array,
    };
    let filtering = Filtering {
        biased: sampler.is_some_and(|sampler| sampler.lod_bias != 0),
        unnormalised: sampler.is_some_and(|sampler| sampler.unnormalized),
        by_texel,
    };
    let host = image.map(|image| HostTexture { kind: number_kind(image), swizzle: image.select });
    TextureVariant { dimension, host, backing: TextureBacking::Bound(0), sampler: 0, filtering, fmask: None }
}

fn texture_record(
    image: &ImageDescriptor,
    sampler: Option<&SamplerDescriptor>,
    border: [u32; 4],
) -> TextureRecord<u32> {
    let shrunk = |size: u32| (size >> image.base_level).max(1);
    let levels = |of: fn(&SamplerDescriptor) -> i32| {
        sampler.map_or(0.0, |sampler| SamplerDescriptor::levels(of(sampler))).to_bits()
    };
    let [red, green, blue, alpha] = border;
    TextureRecord {
        width: shrunk(image.width),
        height: shrunk(image.height),
        slices: if image.kind == Some(ImageKind::D3) {
            shrunk(image.depth).saturating_sub(image.base_layer).max(1)
        } else {
            image.last_layer - image.base_layer + 1
        },
        levels: image.last_level.min(image.levels - 1).saturating_sub(image.base_level) + 1,
        mip_filter: sampler.map_or(0, |sampler| sampler.mip_filter as u32),
        level_records: 0,
        bias: levels(|sampler| sampler.lod_bias),
        least_level: levels(|sampler| sampler.min_lod as i32),
        max_level: levels(|sampler| sampler.max_lod as i32),
        red,
        green,
        blue,
        alpha,
    }
}

fn border_colour(
    image: &ImageDescriptor,
    border: BorderColour,
    arguments: &ProgramArguments,
    memory: &mut dyn ScalarMemory,
) -> [u32; 4] {
    let one = image.format.unwrap_or(Format::RGBA8).one();
    let colour = match border {
        BorderColour::TransparentBlack => [0; 4],
        BorderColour::OpaqueBlack => [0, 0, 0, one],
        BorderColour::OpaqueWhite => [one; 4],
        BorderColour::Table(entry) => {
            let mut words = [0; 4];
            let is_mapped = memory.read_words(arguments.border_colours + u64::from(entry) * 16, &mut words);
            if is_mapped { words } else { [0; 4] }
        }
    };
    let channels = image.border_select.map(|select: Select| select.pick(colour, one));
    image.select.map(|select| select.pick(channels, one))
}

fn number_kind(image: &ImageDescriptor) -> NumberKind {
    match image.format.map(|format| format.numeric) {
        Some(Numeric::Uint) => NumberKind::Unsigned,
        Some(Numeric::Sint) => NumberKind::Signed,
        _ => NumberKind::Float,
    }
}
