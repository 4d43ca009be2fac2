//! A picture that the user put in place of a texture. A session holds the PNG itself, so it needs no other file.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Cursor, Read};
use std::path::Path;
use std::sync::Arc;

use image::{ImageFormat, ImageReader, RgbaImage};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};

use super::{Fingerprint, StoredBytes};

const MAX_SIDE: u32 = 8192;
const MAX_PNG_BYTES: u64 = 64 << 20;
/// Of all of a session's pictures, decoded.
const MAX_TOTAL_BYTES: usize = 1 << 30;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(transparent)]
pub struct Replacement {
    png: StoredBytes,
    #[serde(skip)]
    pub picture: Arc<RgbaImage>,
}

impl Replacement {
    pub fn read(path: &Path) -> Result<Self, String> {
        let mut png = Vec::new();
        let replacement = match File::open(path).and_then(|file| file.take(MAX_PNG_BYTES + 1).read_to_end(&mut png)) {
            Ok(bytes) if bytes as u64 > MAX_PNG_BYTES => Err(format!("it is larger than {} MiB", MAX_PNG_BYTES >> 20)),
            Ok(_) => Self::decode(png.into()),
            Err(error) => Err(error.to_string()),
        };
        replacement.map_err(|problem| format!("{} cannot replace a texture: {problem}", path.display()))
    }

    fn decode(png: StoredBytes) -> Result<Self, String> {
        let mut reader = ImageReader::with_format(Cursor::new(&png.0[..]), ImageFormat::Png);
        let mut limits = image::Limits::default();
        (limits.max_image_width, limits.max_image_height) = (Some(MAX_SIDE), Some(MAX_SIDE));
        reader.limits(limits);
        let problem = |error| format!("it is not a PNG of at most {MAX_SIDE} texels a side ({error})");
        let picture = Arc::new(reader.decode().map_err(problem)?.into_rgba8());
        Ok(Self { png, picture })
    }

    /// Small files can hold large pictures, so their sum is checked while they are decoded.
    pub(super) fn deserialize_all<'de, D: Deserializer<'de>>(from: D) -> Result<BTreeMap<Fingerprint, Self>, D::Error> {
        let mut total = 0;
        let decode = |(hash, png)| {
            let replacement =
                Self::decode(png).map_err(|problem| format!("texture {}: {problem}", String::from(hash)))?;
            total += replacement.picture.len();
            if total > MAX_TOTAL_BYTES {
                return Err(format!("the replaced textures have more than {} MiB of texels", MAX_TOTAL_BYTES >> 20));
            }
            Ok((hash, replacement))
        };
        let stored = BTreeMap::<Fingerprint, StoredBytes>::deserialize(from)?;
        stored.into_iter().map(decode).collect::<Result<_, String>>().map_err(D::Error::custom)
    }
}
