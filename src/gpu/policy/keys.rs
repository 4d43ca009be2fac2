//! What makes two textures, or two cached pipelines, the same. Buffers and user data are in no key.

use smallvec::SmallVec;

use super::TextureId;
use crate::capture::Address;
use crate::pm4::SamplerDescriptor;

/// What stands for a texture's texels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TextureContent {
    /// A hash of the texels, without padding or address. Only these are kept, and count against the budget.
    Hashed(u64),
    /// Texels that the device wrote, sampled where they live.
    Target(Address),
    /// The user's picture in place of the texels with this hash. It is made per pipeline.
    Replacement(u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TextureKey {
    pub content: TextureContent,
    pub width: u32,
    pub height: u32,
    /// Array layers, or the depth of a 3D image.
    pub slices: u32,
    /// 6 for a cube, else 1.
    pub faces: u8,
    pub levels: u8,
    /// The image descriptor's FORMAT field.
    pub format: u16,
    /// `None` where the image is only loaded from.
    pub sampler: Option<SamplerDescriptor>,
    /// The texel bytes of all levels, faces and slices.
    pub bytes: u64,
}

impl TextureKey {
    /// The names of the key's fields that differ from `other`'s.
    pub fn differences(&self, other: &Self) -> Vec<&'static str> {
        [
            ("texels", self.content != other.content),
            ("extent", (self.width, self.height) != (other.width, other.height)),
            ("format", self.format != other.format),
            ("faces", self.faces != other.faces),
            ("slices", self.slices != other.slices),
            ("levels", self.levels != other.levels),
            ("sampler", self.sampler != other.sampler),
        ]
        .into_iter()
        .filter_map(|(field, differs)| differs.then_some(field))
        .collect()
    }
}

/// A cached pipeline's key: a device pipeline, and the texture in each slot.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct PipelineKey {
    /// The hash of each stage's program, in the order in which the stages run.
    pub programs: SmallVec<[u64; 4]>,
    /// A hash of the rest of the device pipeline: the state that changes the modules, and fixed-function state.
    pub state: u64,
    pub textures: SmallVec<[TextureId; 4]>,
}
