//! A stage's uniform block: where each word lies, for the module to read and for the CPU to write.
//!
//! In order: a header, a record for each buffer, texture and stored image, the uniform program's results, the page
//! table's record, and the levels of any textures that are read from the arena.

use super::sites::Sites;
use crate::translate::interface::{DrawUniforms, Inputs};

/// The positions of the header's words.
pub mod header {
    pub const TAG: u32 = 0;

    pub const WINDOW_DEPTH: u32 = 2;
    pub const POSITION_SCALE: u32 = 4;
    pub const POSITION_OFFSET: u32 = 7;
    pub const PIXEL_STEP: u32 = 10;
    pub const POINT_SIZE: u32 = 12;
    pub const POINT_HEIGHT: u32 = 15;
    pub const DISCARD_BAND: u32 = 16;
    pub const USER_PLANES: u32 = 20;

    pub const SAMPLE_OFFSET: u32 = 2;
    pub const DEPTH_BOUNDS: u32 = 4;
    pub const STENCIL_BITS: u32 = 6;

    pub const FIRST_GROUP: u32 = 4;
    pub const THREAD_LIMIT: u32 = 8;
}

/// A record of words: the CPU fills it with numbers, and the module reads it as expressions.
pub trait UniformRecord<T>: Sized {
    const WORDS: u32;

    fn read(next: impl FnMut() -> T) -> Self;
    fn write(self, out: &mut Vec<T>);
}

macro_rules! record {
    ($(#[$doc:meta])* $name:ident { $($(#[$field_doc:meta])* $field:ident),* $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Default)]
        pub struct $name<T> { $($(#[$field_doc])* pub $field: T),* }

        impl<T> UniformRecord<T> for $name<T> {
            const WORDS: u32 = [$(stringify!($field)),*].len() as u32;

            fn read(mut next: impl FnMut() -> T) -> Self {
                Self { $($field: next()),* }
            }

            fn write(self, out: &mut Vec<T>) {
                out.extend([$(self.$field),*]);
            }
        }
    };
}

record!(BufferRecord {
    /// The buffer's byte offset in the arena.
    start,
    bytes,
    stride,
    /// The first index that is out of range.
    records,
});

record!(
    /// Stands in for the [`BufferRecord`] of a paged buffer: its V#, or the base of scalar loads.
    PagedBufferRecord { low, high, records, flags }
);

record!(
    /// The hash of [`crate::translate::PageTable`], the size of its set of faults, the stage's marks in the log, and
    /// where the table starts in its buffer.
    PagingRecord { seed, shift, fault_bits, reads, writes, first_entry }
);

record!(
    /// The view's size, the sampler's `MipFilter`, and for a texture in the arena the position of a
    /// [`StoredRecord`] for each level; then floats; then the border colour after DST_SEL.
    TextureRecord { width, height, slices, levels, mip_filter, level_records, bias, least_level, max_level, red, green, blue, alpha }
);

record!(
    /// See [`crate::pm4::layout::LevelAddressing`]. `start` is the block that holds `first_slice`.
    /// If the image is paged, `start` and `bytes` are the two words of that block's address.
    StoredRecord { start, bytes, width, height, slices, first_slice, pitch, slice_bytes, xor }
);

#[derive(Clone, Copy, Debug)]
pub struct UniformLayout {
    pub buffers: u32,
    pub textures: u32,
    pub stored: u32,
    pub hoisted: u32,
    /// A multiple of 4.
    pub paging: u32,
    pub words: u32,
}

impl UniformLayout {
    pub fn new(inputs: Inputs, sites: &Sites, hoisted_words: usize) -> Self {
        let buffers = match inputs {
            Inputs::Vertex(_) => header::USER_PLANES + 24,
            Inputs::Pixel { .. } => header::STENCIL_BITS + 2,
            Inputs::Group(_) | Inputs::Compute { .. } => header::THREAD_LIMIT + 4,
        };
        let textures = buffers + sites.buffers.len() as u32 * BufferRecord::<u32>::WORDS;
        let stored = textures + sites.textures.len() as u32 * TextureRecord::<u32>::WORDS;
        let hoisted = stored + sites.stored.len() as u32 * StoredRecord::<u32>::WORDS;
        let paging = (hoisted + hoisted_words as u32).next_multiple_of(4);
        let words = (paging + PagingRecord::<u32>::WORDS).next_multiple_of(4);
        Self { buffers, textures, stored, hoisted, paging, words }
    }
}

/// Fills `words`, which has [`UniformLayout::buffers`] of them.
pub fn write_header(words: &mut [u32], inputs: Inputs, uniforms: &DrawUniforms) {
    let mut put = |at: u32, values: &[u32]| words[at as usize..][..values.len()].copy_from_slice(values);
    put(header::TAG, &[uniforms.tag]);
    match inputs {
        Inputs::Vertex(_) => {
            put(header::WINDOW_DEPTH, bytemuck::cast_slice(&uniforms.window_depth));
            put(header::POSITION_SCALE, bytemuck::cast_slice(&uniforms.position_scale));
            put(header::POSITION_OFFSET, bytemuck::cast_slice(&uniforms.position_offset));
            put(header::PIXEL_STEP, bytemuck::cast_slice(&uniforms.pixel_step));
            put(header::POINT_SIZE, bytemuck::cast_slice(&uniforms.point_size));
            put(header::POINT_HEIGHT, &[uniforms.point_height.to_bits()]);
            put(header::DISCARD_BAND, bytemuck::cast_slice(&uniforms.discard_band));
            put(header::USER_PLANES, bytemuck::cast_slice(&uniforms.user_planes));
        }
        Inputs::Pixel { .. } => {
            put(header::SAMPLE_OFFSET, bytemuck::cast_slice(&uniforms.sample_offset));
            put(header::DEPTH_BOUNDS, bytemuck::cast_slice(&uniforms.depth_bounds));
            put(header::STENCIL_BITS, &uniforms.stencil_bits);
        }
        Inputs::Group(_) | Inputs::Compute { .. } => {
            put(header::FIRST_GROUP, &uniforms.first_group);
            put(header::THREAD_LIMIT, &uniforms.thread_limit);
        }
    }
}
