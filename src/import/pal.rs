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

/// The one pipeline that an object describes. It is nil in the note of an HSA object.
pub struct Pipeline(Value);

impl Pipeline {
    pub fn new(mut note: &[u8]) -> anyhow::Result<Self> {
        anyhow::ensure!(note.len() <= MAX_NOTE_BYTES, "it is larger than the limit of {} MiB", MAX_NOTE_BYTES >> 20);
        let metadata =
            rmpv::decode::read_value_with_max_depth(&mut note, MAX_DEPTH).context("it is not MessagePack")?;
        Ok(Self(metadata["amdpal.pipelines"][0].clone()))
    }

    pub fn describe(&self, function: &str, dump: &mut Dump) {
        let runs_it = |&(key, _): &(&str, _)| {
            let stage = &self.0[".hardware_stages"][key];
            let entry = stage[".entry_point_symbol"].as_str().or(stage[".entry_point"].as_str());
            entry == Some(function) || function == format!("_amdgpu_{}_main", &key[1..])
        };
        let Some((key, stage)) = STAGES.into_iter().find(runs_it) else { return };
        stage.describe(dump, &self.registers());
        let number = |name: &str| self.0[".hardware_stages"][key][name].as_u64();
        let stated = &mut dump.stated;
        stated.wave = number(".wavefront_size").map(|lanes| wave_size(lanes == 32)).or(stated.wave);
        // PAL always passes at least one word. A count of 0 is llc's, which leaves the field to its caller.
        let count = number(".user_sgprs").map(|count| count.min(32) as u8).filter(|&count| count > 0);
        stated.user_sgprs = count.or(stated.user_sgprs).filter(|&count| count > 0);
    }

    fn registers(&self) -> BTreeMap<Register, u32> {
        let Some(listed) = self.0[".registers"].as_map() else { return BTreeMap::new() };
        // The compiler lists the registers that choose wave32 only where it sets those bits.
        let unset = [Register::VGT_SHADER_STAGES_EN, Register::SPI_PS_IN_CONTROL, Register::COMPUTE_DISPATCH_INITIATOR];
        let listed = listed.iter().filter_map(|(index, value)| {
            Some((Register(0).plus(index.as_u64()?.try_into().ok()?), value.as_u64()? as u32))
        });
        unset.into_iter().map(|register| (register, 0)).chain(listed).collect()
    }
}
