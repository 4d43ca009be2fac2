//! The image descriptor, T#.

use super::Select;
use crate::capture::Address;
use crate::pm4::field::{
    SQ_IMG_RSRC_WORD0::*, SQ_IMG_RSRC_WORD1::*, SQ_IMG_RSRC_WORD2::*, SQ_IMG_RSRC_WORD3::*, SQ_IMG_RSRC_WORD4::*,
    SQ_IMG_RSRC_WORD5::*, SQ_IMG_RSRC_WORD6::*, SQ_IMG_RSRC_WORD7::*,
};
use crate::pm4::layout::{Surface, SurfaceDimension, SwizzleMode};
use crate::pm4::not_replayed::{self, NotReplayed};
use crate::pm4::scope::Scopes;
use crate::pm4::{Format, Numeric};

const FIRST_IMAGE_TYPE: u32 = 8;
const FORMAT_32_FLOAT_CLAMP: u32 = 140;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ImageKind {
    D1,
    D2,
    D3,
    Cube,
    D1Array,
    D2Array,
    D2Msaa,
    D2MsaaArray,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ImageDescriptor {
    /// As written: a tiled image keeps its pipe and bank xor in the low bits.
    pub base: Address,
    /// `None` if the words do not describe an image.
    pub kind: Option<ImageKind>,
    pub format: Option<Format>,
    pub format_code: u32,
    /// Of the resource's level 0, whatever `base_level` is.
    pub width: u32,
    pub height: u32,
    /// 1 unless the image is 3D.
    pub depth: u32,
    pub samples: u32,
    /// The view's slices, both included. A cube has six for each of its layers, and a multisampled image one for each sample.
    pub base_layer: u32,
    pub last_layer: u32,
    /// The view's levels, both included.
    pub base_level: u32,
    pub last_level: u32,
    /// The levels of the whole resource.
    pub levels: u32,
    /// The least level of detail, in 256ths, counted from the resource's level 0.
    pub min_lod: u32,
    pub select: [Select; 4],
    /// For each of the format's channels, which component of a border colour stands in for it.
    pub border_select: [Select; 4],
    pub swizzle: SwizzleMode,
    /// The elements in a row of a linear image, where the descriptor states it.
    pub pitch: Option<u32>,
    /// The DCC or HTILE buffer of a compressed image.
    pub metadata: Option<Address>,
    pub metadata_pipe_aligned: bool,
    /// Whether DCC takes the last channel for alpha, and not the first.
    pub alpha_is_on_msb: bool,
}

impl ImageDescriptor {
    pub fn decode(words: [u32; 8]) -> Self {
        use ImageKind::*;
        let kinds = [D1, D2, D3, Cube, D1Array, D2Array, D2Msaa, D2MsaaArray];
        let kind = TYPE.of(&words).checked_sub(FIRST_IMAGE_TYPE).map(|kind| kinds[kind as usize]);
        let width = (WIDTH_HI.of(&words) << 2 | WIDTH_LO.of(&words)) + 1;
        let swizzle = SwizzleMode(SW_MODE.of(&words) as u8);
        let (depth_field, first) = (DEPTH.of(&words), BASE_ARRAY.of(&words));
        // With ARRAY_PITCH, a 3D view names a range of its base level's slices, as an array does.
        let names_slices = ARRAY_PITCH.of(&words) & 1 != 0;
        // A multisampled image has one level, and LAST_LEVEL holds the log2 of its samples.
        let is_multisampled = matches!(kind, Some(D2Msaa | D2MsaaArray));
        let [base_level, last_level, max_mip] =
            [BASE_LEVEL, LAST_LEVEL, MAX_MIP].map(|it| if is_multisampled { 0 } else { it.of(&words) });
        let samples = if is_multisampled { 1 << LAST_LEVEL.of(&words).min(4) } else { 1 };
        let (base_layer, last_layer) = match kind {
            Some(D3) if names_slices => (first, depth_field.max(first)),
            Some(D3) => (0, 0),
            // A driver may leave a lone cube's DEPTH at 0.
            Some(Cube) => (first, depth_field.max(first + 5)),
            Some(D1Array | D2Array | D2MsaaArray) => (first, depth_field.max(first)),
            _ => (first, first),
        };
        // On gfx10.3 an image without layers may give a pitch in place of its depth.
        let pitch = (PITCH_MSB.of(&words) << 13 | depth_field) + 1;
        let has_pitch = matches!(kind, Some(D1 | D2)) && swizzle.is_linear() && first == 0 && pitch > width;
        let (base, metadata) = Self::addresses(words);
        Self {
            base,
            kind,
            format: Format::from_code(FORMAT.of(&words)),
            format_code: FORMAT.of(&words),
            width,
            height: HEIGHT.of(&words) + 1,
            depth: match kind {
                Some(D3) if names_slices => (last_layer + 1) << base_level,
                Some(D3) => depth_field + 1,
                _ => 1,
            },
            samples,
            base_layer: base_layer * samples,
            last_layer: (last_layer + 1) * samples - 1,
            base_level,
            last_level,
            levels: max_mip + 1,
            min_lod: MIN_LOD.of(&words),
            select: [DST_SEL_X, DST_SEL_Y, DST_SEL_Z, DST_SEL_W].map(|field| Select::decode(field.of(&words))),
            border_select: border_select(BC_SWIZZLE.of(&words)),
            swizzle,
            pitch: has_pitch.then_some(pitch),
            metadata,
            metadata_pipe_aligned: META_PIPE_ALIGNED.is_set(&words),
            alpha_is_on_msb: ALPHA_IS_ON_MSB.is_set(&words),
        }
    }

    /// The base and the metadata.
    pub fn addresses(words: [u32; 8]) -> (Address, Option<Address>) {
        let base = u64::from(BASE_ADDRESS_HI.of(&words)) << 40 | u64::from(BASE_ADDRESS.of(&words)) << 8;
        let metadata = u64::from(META_DATA_ADDRESS.of(&words)) << 16 | u64::from(META_DATA_ADDRESS_LO.of(&words)) << 8;
        (Address::new(base), COMPRESSION_EN.is_set(&words).then_some(Address::new(metadata)))
    }

    pub fn without_addresses(mut words: [u32; 8]) -> [u32; 8] {
        for field in [BASE_ADDRESS, BASE_ADDRESS_HI, META_DATA_ADDRESS, META_DATA_ADDRESS_LO] {
            field.clear(&mut words);
        }
        words
    }

    /// The fields of `words`, which this was decoded from, that a sample, load or store is replayed without.
    pub fn notes(&self, words: [u32; 8], is_sampled: bool) -> Vec<NotReplayed> {
        let scopes = Scopes::holding([
            (Scopes::IMAGE, true),
            (Scopes::MIN_LOD, is_sampled && self.min_lod > self.base_level << 8),
        ]);
        not_replayed::IMAGE.find(scopes, &[], |word| words[word])
    }

    /// What any texel of an FMASK holds. Surfaces are replayed uncompressed, so each sample has a colour of its own.
    pub fn fmask(&self) -> Option<u32> {
        const FMASK_FORMATS: std::ops::RangeInclusive<u32> = 156..=168;
        (self.kind.is_some() && FMASK_FORMATS.contains(&self.format_code)).then_some(0x7654_3210)
    }

    /// Whether a comparison's reference value is first clamped to 0..1.
    pub fn clamps_reference(&self) -> bool {
        self.format_code == FORMAT_32_FLOAT_CLAMP || self.format.is_some_and(|format| format.numeric == Numeric::Unorm)
    }

    /// The resource under this view, up to its last layer. `None` without a kind and a format.
    pub fn surface(&self) -> Option<Surface> {
        let dimension = match self.kind? {
            ImageKind::D1 | ImageKind::D1Array => SurfaceDimension::D1,
            ImageKind::D3 => SurfaceDimension::D3,
            _ => SurfaceDimension::D2,
        };
        Some(Surface {
            base: self.base,
            format: self.format?,
            dimension,
            width: self.width,
            height: if dimension == SurfaceDimension::D1 { 1 } else { self.height },
            slices: if dimension == SurfaceDimension::D3 { self.depth } else { self.last_layer + 1 },
            levels: self.levels,
            samples: self.samples,
            swizzle: self.swizzle,
            pitch: self.pitch,
        })
    }
}

/// Decodes BC_SWIZZLE.
fn border_select(code: u32) -> [Select; 4] {
    use Select::*;
    match code {
        1 => [X, W, Y, Z],
        2 => [W, Z, Y, X],
        3 => [W, X, Y, Z],
        4 => [Z, Y, X, W],
        5 => [Y, X, W, Z],
        _ => Select::IDENTITY,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn image(kind: u32, depth_word: u32) -> ImageDescriptor {
        let size = 99 << 14 | 299 >> 2;
        ImageDescriptor::decode([0x12, 3 << 30 | 56 << 20 | 0x80, size, kind << 28 | 0xfac, depth_word, 3 << 4, 0, 0])
    }

    #[test]
    fn the_width_spans_two_words() {
        let image = image(9, 0);
        assert_eq!((image.width, image.height, image.levels, image.pitch), (300, 100, 4, None));
        assert_eq!((image.base, image.format), (Address::new(0x8000_0000_1200), Some(Format::RGBA8)));
    }

    #[test]
    fn the_depth_field_means_something_else_for_each_kind() {
        assert_eq!(image(9, 511).pitch, Some(512));
        assert_eq!(image(10, 7).depth, 8);
        assert_eq!([0, 5, 11].map(|depth| image(11, depth).last_layer), [5, 5, 11]);
        assert_eq!(image(13, 2 << 16 | 4).surface().unwrap().slices, 5);
        let slices = ImageDescriptor::decode([1, 56 << 20, 0, 10 << 28 | 1 << 12, 2 << 16 | 3, 1 << 4 | 1, 0, 0]);
        assert_eq!((slices.base_layer, slices.surface().unwrap().level_extent(1)[2]), (2, 4));
        assert_eq!(image(0, 0).surface(), None);
    }
}
