//! Their side of a check: bytes or a picture, from a record or a file.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use image::ImageFormat;

use super::Source;
use crate::capture::Capture;
use crate::gpu::Pixels;
use crate::pm4::{Format, Numeric, Packing, Select};

#[derive(Debug, PartialEq, Eq)]
pub enum Theirs {
    Bytes(Vec<u8>),
    Picture(Pixels),
}

impl Theirs {
    pub fn read_file(path: &Path, limit: u64) -> Result<Vec<u8>, String> {
        let mut bytes = Vec::new();
        let file = File::open(path).map_err(|error| error.to_string())?;
        let is_too_large = file.metadata().is_ok_and(|metadata| metadata.len() > limit)
            || file.take(limit + 1).read_to_end(&mut bytes).map_err(|error| error.to_string())? as u64 > limit;
        if is_too_large { Err(format!("it is past the limit of {limit} bytes")) } else { Ok(bytes) }
    }

    /// A PNG is a picture, and any other file is bytes. The alpha of a wholly opaque PNG is not compared.
    pub fn from_file(bytes: Vec<u8>, flip_y: bool) -> Result<Self, String> {
        if bytes.is_empty() {
            return Err("it is empty".into());
        } else if image::guess_format(&bytes).ok() != Some(ImageFormat::Png) {
            return Ok(Self::Bytes(bytes));
        }
        let image = image::load_from_memory_with_format(&bytes, ImageFormat::Png).map_err(|error| error.to_string())?;
        let image = if flip_y { image.flipv() } else { image };
        let (width, height, colour) = (image.width(), image.height(), image.color());
        let (packing, elements): (_, Vec<u8>) = if colour.bytes_per_pixel() == colour.channel_count() {
            (Packing::P8_8_8_8, image.into_rgba8().into_raw())
        } else {
            (Packing::P16_16_16_16, image.into_rgba16().iter().flat_map(|channel| channel.to_le_bytes()).collect())
        };
        let (format, mut select) = (Format::new(packing, Numeric::Unorm), Select::IDENTITY);
        if elements
            .chunks(format.bytes() as usize)
            .all(|texel| texel[texel.len() / 4 * 3..].iter().all(|&byte| byte == 255))
        {
            select[3] = Select::One;
        }
        Ok(Self::Picture(Pixels { width, height, format, select, elements }))
    }

    pub fn bytes(&self) -> u64 {
        let (Self::Bytes(bytes) | Self::Picture(Pixels { elements: bytes, .. })) = self;
        bytes.len() as u64
    }

    pub(super) fn of(source: &Source, capture: &Capture) -> Result<Arc<Self>, String> {
        let record = match source {
            Source::File(expected) => return Ok(expected.theirs.clone()),
            Source::Record(record) => record,
        };
        let payload = capture.observed_payload(record).map_err(|damage| damage.to_string())?;
        Ok(Arc::new(if record.is_picture { Self::Picture(picture(&payload)?) } else { Self::Bytes(payload) }))
    }
}

fn picture(payload: &[u8]) -> Result<Pixels, String> {
    let (shape, rows) =
        payload.split_first_chunk::<16>().ok_or("the record is too short to state a picture's shape")?;
    let [code, width, height, row_bytes] = bytemuck::cast::<_, [[u8; 4]; 4]>(*shape).map(u32::from_le_bytes);
    let (format, select) = from_vulkan(code).ok_or_else(|| format!("VkFormat {code} is not one that is compared"))?;
    let used = u64::from(width) * u64::from(format.bytes());
    if used == 0 || height == 0 || used > row_bytes.into() {
        return Err(format!("a picture of {width} x {height} in {format} cannot have rows {row_bytes} bytes apart"));
    }
    let needed = u64::from(height - 1) * u64::from(row_bytes) + used;
    if needed > rows.len() as u64 {
        return Err(format!("the picture's {height} rows need {needed} bytes, and the record has {}", rows.len()));
    }
    let rows = rows.chunks(row_bytes as usize).take(height as usize).map(|row| &row[..used as usize]);
    Ok(Pixels { width, height, format, select, elements: Vec::from_iter(rows).concat() })
}

/// A `VkFormat`'s layout. A format with depth and stencil stands for a copy of its depth.
fn from_vulkan(code: u32) -> Option<(Format, [Select; 4])> {
    use Numeric::*;
    use Packing::*;
    use Select::{W, X, Y, Z};
    const BYTES: &[Numeric] = &[Unorm, Snorm, Uscaled, Sscaled, Uint, Sint, Srgb];
    const HALVES: &[Numeric] = &[Unorm, Snorm, Uscaled, Sscaled, Uint, Sint, Float];
    const TENS: &[Numeric] = &[Unorm, Snorm, Uscaled, Sscaled, Uint, Sint];
    const WORDS: &[Numeric] = &[Uint, Sint, Float];
    const RGBA: [Select; 4] = [X, Y, Z, W];
    const BGRA: [Select; 4] = [Z, Y, X, W];
    const DEPTH: [Select; 4] = [X, Select::Zero, Select::Zero, Select::One];
    // Runs of consecutive codes: the first, and the numeric kind of each.
    const RUNS: &[(u32, &[Numeric], Packing, [Select; 4])] = &[
        (2, &[Unorm], P4_4_4_4, [W, Z, Y, X]),
        (3, &[Unorm], P4_4_4_4, [Y, Z, W, X]),
        (4, &[Unorm], P5_6_5, BGRA),
        (5, &[Unorm], P5_6_5, RGBA),
        (6, &[Unorm], P5_5_5_1, [W, Z, Y, X]),
        (7, &[Unorm], P5_5_5_1, [Y, Z, W, X]),
        (8, &[Unorm], P1_5_5_5, BGRA),
        (9, BYTES, P8, RGBA),
        (16, BYTES, P8_8, RGBA),
        (37, BYTES, P8_8_8_8, RGBA),
        (44, BYTES, P8_8_8_8, BGRA),
        (51, BYTES, P8_8_8_8, RGBA),
        (58, TENS, P2_10_10_10, BGRA),
        (64, TENS, P2_10_10_10, RGBA),
        (70, HALVES, P16, RGBA),
        (77, HALVES, P16_16, RGBA),
        (91, HALVES, P16_16_16_16, RGBA),
        (98, WORDS, P32, RGBA),
        (101, WORDS, P32_32, RGBA),
        (104, WORDS, P32_32_32, RGBA),
        (107, WORDS, P32_32_32_32, RGBA),
        (122, &[Float], P10_11_11, RGBA),
        (123, &[Float], P5_9_9_9, RGBA),
        (124, &[Unorm], P16, DEPTH),
        (125, &[Unorm], P8_24, DEPTH),
        (126, &[Float], P32, DEPTH),
        (127, &[Uint], P8, RGBA),
        (128, &[Unorm], P16, DEPTH),
        (129, &[Unorm], P8_24, DEPTH),
        (130, &[Float], P32, DEPTH),
    ];
    let &(first, numerics, packing, select) = RUNS.iter().rfind(|run| run.0 <= code)?;
    Some((Format::new(packing, *numerics.get((code - first) as usize)?), select))
}
