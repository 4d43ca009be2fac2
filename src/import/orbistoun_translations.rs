//! Orbistoun's `shader-translations.json`: each program's bytes, with the context that it was translated in.

use std::collections::BTreeMap;

use anyhow::ensure;
use serde::Deserialize;
use serde_json::Value;

use super::stage::wave_size;
use super::{Contents, Format, Input, MAX_PROGRAMS, words_of};
use crate::isa::Target;
use crate::refusal::Stage;
use crate::shader::{Choices, Dump};

pub const FORMAT: Format = Format { name: "Orbistoun's kept translations", recognises, read };
pub const FILE_NAME: &str = "shader-translations.json";

fn recognises(input: &Input) -> bool {
    let has = |key: &&str| input.text.contains(key);
    ["\"translator\"", "\"entries\""].iter().all(has)
}

#[derive(Deserialize)]
struct Store {
    entries: BTreeMap<String, Entry>,
}

#[derive(Deserialize)]
struct Entry {
    bytes: Vec<u8>,
    #[serde(default)]
    context: Value,
}

fn read(input: &Input) -> anyhow::Result<Contents> {
    let Store { entries } = serde_json::from_str(&input.text)?;
    ensure!(!entries.is_empty(), "it has no entries");
    ensure!(entries.len() <= MAX_PROGRAMS, "it has more than the limit of {MAX_PROGRAMS} entries");
    let dumps = entries.into_iter().map(|(key, Entry { bytes, context })| {
        ensure!(bytes.len() >= 4, "the entry {key} has no code");
        Ok(described(Dump { symbol: Some(key), ..Dump::new(input.path, words_of(&bytes)) }, &context))
    });
    dumps.collect::<Result<_, _>>().map(Contents::Programs)
}

/// States what a translation's context says.
pub fn described(dump: Dump, context: &Value) -> Dump {
    let (width, user_data) = (&context["strategy"]["Predicated"]["width"], &context["user_data"]);
    let stage = match context["stage"].as_str() {
        Some("Compute") => Some(Stage::Compute),
        Some("Fragment") => Some(Stage::Pixel),
        Some("Mesh") => Some(Stage::Vertex),
        _ => None,
    };
    let stated = Choices {
        stage,
        wave: ["Wave32", "Wave64"].contains(&width.as_str().unwrap_or_default()).then(|| wave_size(width == "Wave32")),
        user_sgprs: user_data["count"].as_u64().filter(|&count| count <= 32).map(|count| count as u8),
        target: Some(Target::Gfx1013),
    };
    Dump { stated, is_legacy_vertex: user_data["first_register"] == 0 && user_data["count"] != 0, ..dump }
}
