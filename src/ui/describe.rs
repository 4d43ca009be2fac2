//! Describes descriptors and texture keys as text.

use crate::gpu::policy::{TextureContent, TextureKey};
use crate::pm4::{BufferDescriptor, Filter, Format, ImageDescriptor, MipFilter, SamplerDescriptor, Select, Wrap};

use super::format;

/// A name and a value.
pub type NamedValue = (&'static str, String);

pub fn content(content: TextureContent) -> String {
    match content {
        TextureContent::Hashed(hash) => format!("{hash:016x}"),
        TextureContent::Target(_) => "not hashed".to_owned(),
        TextureContent::Replacement(_) => "replaced".to_owned(),
    }
}

/// `512×512`, `64×64 cube`, `256×256×8`.
pub fn extent(key: &TextureKey) -> String {
    let slices = if key.slices > 1 { format!("×{}", key.slices) } else { String::new() };
    format!("{}×{}{slices}{}", key.width, key.height, if key.faces > 1 { " cube" } else { "" })
}

pub fn format_code(code: u32) -> String {
    Format::from_code(code).map_or_else(|| format!("format {code}"), |format| format.to_string())
}

/// `trilinear, repeat`.
pub fn sampler(sampler: Option<SamplerDescriptor>) -> String {
    let Some(sampler) = sampler else { return "none".to_owned() };
    let filter = match (sampler.min_filter, sampler.mip_filter) {
        _ if sampler.anisotropy > 1 => format!("{}× anisotropic", sampler.anisotropy),
        (Filter::Linear, MipFilter::Linear) => "trilinear".to_owned(),
        (Filter::Linear, _) => "bilinear".to_owned(),
        (Filter::Nearest, _) => "nearest".to_owned(),
    };
    let [s, t, _] = sampler.wrap.map(wrap);
    if s == t { format!("{filter}, {s}") } else { format!("{filter}, {s}/{t}") }
}

fn wrap(wrap: Wrap) -> &'static str {
    match wrap {
        Wrap::Repeat => "repeat",
        Wrap::Mirror => "mirror",
        Wrap::ClampToEdge => "clamp",
        Wrap::ClampHalfBorder => "half border",
        Wrap::ClampToBorder => "border",
        Wrap::MirrorOnceToEdge | Wrap::MirrorOnceHalfBorder | Wrap::MirrorOnceToBorder => "mirror once",
    }
}

fn selects(selects: [Select; 4]) -> String {
    selects.map(|select| select.to_string()).concat()
}

pub fn buffer_fields(buffer: &BufferDescriptor) -> Vec<NamedValue> {
    vec![
        ("stride", buffer.stride.to_string()),
        ("records", format::count(buffer.records.into())),
        ("format", buffer.format.map_or_else(|| "none".to_owned(), |format| format.to_string())),
        ("channels", selects(buffer.select)),
        ("bounds", format!("{:?}", buffer.bounds)),
        ("swizzled", buffer.swizzled.to_string()),
    ]
}

pub fn image_fields(image: &ImageDescriptor) -> Vec<NamedValue> {
    let mut fields = vec![
        ("type", image.kind.map_or_else(|| "none".to_owned(), |kind| format!("{kind:?}"))),
        ("extent", format!("{}×{}×{}", image.width, image.height, image.depth)),
        ("format", format_code(image.format_code)),
        ("channels", selects(image.select)),
        ("levels", format!("{} to {} of {}", image.base_level, image.last_level, image.levels)),
        ("layers", format!("{} to {}", image.base_layer, image.last_layer)),
        ("tiling", image.swizzle.to_string()),
    ];
    fields.extend(image.pitch.map(|pitch| ("pitch", pitch.to_string())));
    fields.extend(image.metadata.map(|address| ("metadata", address.to_string())));
    fields
}

pub fn sampler_fields(sampler: &SamplerDescriptor) -> Vec<NamedValue> {
    let levels = |fixed_point: f64| SamplerDescriptor::levels(fixed_point);
    vec![
        ("wrap", sampler.wrap.map(|wrap| format!("{wrap:?}")).join(", ")),
        ("magnify", format!("{:?}", sampler.mag_filter)),
        ("minify", format!("{:?}", sampler.min_filter)),
        ("mip filter", format!("{:?}", sampler.mip_filter)),
        ("anisotropy", sampler.anisotropy.to_string()),
        ("LOD range", format!("{} to {}", levels(sampler.min_lod.into()), levels(sampler.max_lod.into()))),
        ("LOD bias", levels(sampler.lod_bias.into()).to_string()),
        ("compare", format!("{:?}", sampler.compare)),
        ("reduction", format!("{:?}", sampler.reduction)),
        ("border", format!("{:?}", sampler.border)),
        ("unnormalized", sampler.unnormalized.to_string()),
        ("seamless cube", sampler.seamless_cube.to_string()),
        ("skip degamma", sampler.skip_degamma.to_string()),
    ]
}

/// Each part of two texture keys that differs: its name, and the two values.
pub fn key_differences(a: &TextureKey, b: &TextureKey) -> Vec<(&'static str, String, String)> {
    let fields = |key: &TextureKey| {
        let mut fields = vec![
            ("texels", content(key.content)),
            ("extent", format!("{}×{}", key.width, key.height)),
            ("format", format_code(key.format.into())),
            ("faces", key.faces.to_string()),
            ("slices", key.slices.to_string()),
            ("levels", key.levels.to_string()),
        ];
        match key.sampler {
            Some(sampler) if a.sampler.is_some() == b.sampler.is_some() => fields.extend(sampler_fields(&sampler)),
            other => fields.push(("sampler", sampler(other))),
        }
        fields
    };
    let pairs = fields(a).into_iter().zip(fields(b));
    pairs.filter(|((_, a), (_, b))| a != b).map(|((name, a), (_, b))| (name, a, b)).collect()
}
