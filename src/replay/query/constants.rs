//! The constants that an event's programs load, by the offsets that their listings show.

use std::collections::BTreeMap;

use super::Query;
use crate::analysis::SlotId;
use crate::capture::{Address, EventId, Span};
use crate::gpu::{BoundRange, ProgramUse};
use crate::isa::Fields;
use crate::refusal::{CodeOffset, Stage};
use crate::replay::{Position, ReplayError, Replayer};
use crate::translate::Usage;

#[derive(Clone, Copy, Debug, Hash)]
pub struct ConstantsQuery(pub EventId);

/// The scalar loads of one slot.
#[derive(Clone, Debug, PartialEq)]
pub struct SlotConstants {
    pub stage: Stage,
    pub slot: SlotId,
    /// What the offsets count from. It includes an offset register that the loads add.
    pub base: Address,
    /// Whether it is reached through a plain address, as descriptors are.
    pub is_table: bool,
    pub words: Vec<ConstantWord>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ConstantWord {
    pub offset: i32,
    /// The first instruction that loads it.
    pub load: CodeOffset,
    pub value: ConstantValue,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConstantValue {
    Word(u32),
    /// It lies past the end of its buffer, so the load gives 0.
    OutOfRange,
    NotCaptured,
}

impl Query for ConstantsQuery {
    type Answer = Vec<SlotConstants>;

    fn answer(self, replayer: &mut Replayer) -> Result<Self::Answer, ReplayError> {
        replayer.seek(self.0)?;
        let report = replayer.report().cloned().unwrap_or_default();
        // Only a program that stores can have changed its own constants.
        if replayer.writable_spans().next().is_some() {
            replayer.seek(Position::Before(self.0))?;
        }
        let mut slots = Vec::new();
        for used in &report.programs {
            let ranges = report.ranges.iter().filter(|range| range.stage == used.stage);
            slots.extend(ranges.filter_map(|range| slot_constants(replayer, used, range)));
        }
        slots.sort_by_key(|slot| (slot.stage, slot.slot));
        slots.dedup_by_key(|slot| (slot.stage, slot.slot));
        Ok(slots)
    }
}

fn slot_constants(replayer: &mut Replayer, used: &ProgramUse, range: &BoundRange) -> Option<SlotConstants> {
    let (slot, base) = (range.slot?, range.span.start);
    let mut loads = BTreeMap::new();
    for &access in &used.program.slots.all.get(slot.index())?.accesses {
        let instruction = used.program.instruction_at(access)?;
        // An offset register is known only if the CPU ran the load.
        if let (Fields::ScalarMemory(fields), Some(loaded)) = (&instruction.fields, instruction.destinations.first())
            && (fields.offset_register.is_none() || range.usage == Usage::Preloaded)
        {
            (0..i32::from(loaded.words)).for_each(|word| _ = loads.entry(fields.offset + 4 * word).or_insert(access));
        }
    }
    let read = |(offset, load): (i32, CodeOffset)| {
        let address = Address::new(base.get().wrapping_add_signed((offset & !3).into()));
        let end = range.descriptor.map(|it| it.base + u64::from(it.records) * u64::from(it.stride.max(1)));
        let value = match replayer.captured_bytes(Span::new(address, 4))[..] {
            _ if end.is_some_and(|end| address >= end) => ConstantValue::OutOfRange,
            [Some(a), Some(b), Some(c), Some(d)] => ConstantValue::Word(u32::from_le_bytes([a, b, c, d])),
            _ => ConstantValue::NotCaptured,
        };
        ConstantWord { offset, load, value }
    };
    let words: Vec<_> = loads.into_iter().map(read).collect();
    (!words.is_empty()).then_some(SlotConstants {
        stage: used.stage,
        slot,
        base,
        is_table: range.descriptor.is_none(),
        words,
    })
}
