//! PAL's metadata: a MessagePack note that gives each function's hardware stage and registers.

use std::collections::BTreeMap;

use anyhow::Context;
use rmpv::Value;

use super::stage::{HardwareStage, wave_size};
use crate::pm4::Register;
use crate::shader::Dump;

const MAX_NOTE_BYTES: usize = 1 << 20;
const MAX_DEPTH: usize = 64;
const STAGES: [(&str, HardwareStage); 5] = [
    (".vs", HardwareStage::Vs),
    (".gs", HardwareStage::Gs),
    (".hs", HardwareStage::Hs),
    (".ps", HardwareStage::Ps),
    (".cs", HardwareStage::Cs),
];

/// The one pipeline that an object describes. It has no stages in the note of an HSA object.
pub struct Pipeline {
    stages: Vec<StageMetadata>,
    registers: BTreeMap<Register, u32>,
}

struct StageMetadata {
    stage: HardwareStage,
    /// The function that the note names, and the one that PAL takes if it names none.
    entries: [String; 2],
    lanes: Option<u64>,
    user_sgprs: Option<u64>,
}

impl Pipeline {
    pub fn new(mut note: &[u8]) -> anyhow::Result<Self> {
        anyhow::ensure!(note.len() <= MAX_NOTE_BYTES, "it is larger than the limit of {} MiB", MAX_NOTE_BYTES >> 20);
        let metadata =
            rmpv::decode::read_value_with_max_depth(&mut note, MAX_DEPTH).context("it is not MessagePack")?;
        let pipeline = &metadata["amdpal.pipelines"][0];
        let stages = STAGES.into_iter().filter_map(|(key, stage)| {
            let fields = Some(&pipeline[".hardware_stages"][key]).filter(|fields| fields.is_map())?;
            let usual = format!("_amdgpu_{}_main", &key[1..]);
            let named = fields[".entry_point_symbol"].as_str().or(fields[".entry_point"].as_str()).unwrap_or(&usual);
            let [lanes, user_sgprs] = [".wavefront_size", ".user_sgprs"].map(|name| fields[name].as_u64());
            Some(StageMetadata { stage, entries: [named.to_owned(), usual], lanes, user_sgprs })
        });
        Ok(Self { stages: stages.collect(), registers: registers(&pipeline[".registers"]) })
    }

    pub fn describe(&self, function: &str, dump: &mut Dump) {
        let Some(found) = self.stages.iter().find(|it| it.entries.iter().any(|entry| entry == function)) else {
            return;
        };
        found.stage.describe(dump, &self.registers);
        let stated = &mut dump.stated;
        stated.wave = found.lanes.map(|lanes| wave_size(lanes == 32)).or(stated.wave);
        // PAL always passes at least one word. A count of 0 is llc's, which leaves the field to its caller.
        let counts = [found.user_sgprs.map(|count| count.min(32) as u8), stated.user_sgprs];
        stated.user_sgprs = counts.into_iter().flatten().find(|&count| count > 0);
    }
}

fn registers(listed: &Value) -> BTreeMap<Register, u32> {
    let Some(listed) = listed.as_map() else { return BTreeMap::new() };
    // The compiler lists the registers that choose wave32 only where it sets those bits.
    let unset = [Register::VGT_SHADER_STAGES_EN, Register::SPI_PS_IN_CONTROL, Register::COMPUTE_DISPATCH_INITIATOR];
    let listed = listed.iter().filter_map(|(index, value)| {
        Some((Register(0).plus(index.as_u64()?.try_into().ok()?), value.as_u64()? as u32))
    });
    unset.into_iter().map(|register| (register, 0)).chain(listed).collect()
}
