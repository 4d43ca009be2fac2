//! The names, fields and verdicts of registers and descriptor words, from `resources/registers.txt`.

mod syntax;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use self::syntax::{ParsedTable, RowField, TableRow};
use super::Register;
use super::field::BitRange;
use super::scope::Scopes;
use super::verdict::{FieldVerdict, Harmless, Rule};
use crate::refusal::RefusalKind;

/// What the table says about one register or descriptor word.
#[derive(Clone, Debug)]
pub struct RegisterInfo {
    pub name: String,
    /// Its place in a numbered series, such as the n of CB_COLORn_INFO.
    pub index: u32,
    pub is_float: bool,
    /// In the table's order. A word with no named fields has one, whose name is empty.
    pub fields: Vec<FieldInfo>,
}

#[derive(Clone, Debug)]
pub struct FieldInfo {
    pub name: String,
    pub bits: BitRange,
    pub verdict: FieldVerdict,
    value_names: Vec<(u32, &'static str)>,
}

#[derive(Default)]
pub(super) struct RegisterTable {
    pub registers: BTreeMap<Register, RegisterInfo>,
    /// The words of the V#, the T# and the S#.
    pub buffer: Vec<RegisterInfo>,
    pub image: Vec<RegisterInfo>,
    pub sampler: Vec<RegisterInfo>,
}

pub(super) static TABLE: LazyLock<RegisterTable> = LazyLock::new(|| {
    RegisterTable::parse(include_str!("../../../resources/registers.txt")).expect("the register table is well formed")
});

impl RegisterTable {
    /// Fails with the line or the register that is not well formed.
    fn parse(text: &'static str) -> Result<Self, &'static str> {
        let (source, mut table) = (ParsedTable::parse(text)?, Self::default());
        for row in &source.rows {
            let fields = resolve_fields(&source, row).ok_or(row.name)?;
            for (place, index) in (0..row.count).zip(row.first_index..) {
                let name = row.name.replace('#', &index.to_string());
                let info = RegisterInfo { name, index, is_float: row.is_float, fields: fields.clone() };
                match row.descriptor {
                    None => _ = table.registers.insert(Register(row.address + place * row.step), info),
                    Some("V") => table.buffer.push(info),
                    Some("T") => table.image.push(info),
                    Some("S") => table.sampler.push(info),
                    Some(_) => return Err(row.name),
                }
            }
        }
        Ok(table)
    }
}

impl RegisterInfo {
    /// From the lowest bit up.
    pub fn named_fields(&self) -> Vec<&FieldInfo> {
        let mut named: Vec<_> = self.fields.iter().filter(|field| !field.name.is_empty()).collect();
        named.sort_by_key(|field| field.bits.low);
        named
    }

    /// The bits that no field covers. Drivers leave junk above a lone address or count, so those have none.
    pub(super) fn unnamed_bits(&self) -> u32 {
        if self.fields.len() == 1 {
            0
        } else {
            self.fields.iter().fold(u32::MAX, |bits, field| bits & !field.bits.mask())
        }
    }
}

impl FieldInfo {
    /// This field of a register that holds `word`.
    pub fn value(&self, word: u32) -> u32 {
        self.bits.of(word)
    }

    /// The name of the field's value where it has one, or else the number.
    pub fn text(&self, word: u32) -> String {
        let value = self.value(word);
        let named = self.value_names.iter().find(|(number, _)| *number == value);
        named.map_or_else(|| value.to_string(), |(_, name)| (*name).to_owned())
    }
}

fn resolve_fields(source: &ParsedTable<'static>, row: &TableRow<'static>) -> Option<Vec<FieldInfo>> {
    let mut fields = Vec::new();
    for field in &row.fields {
        let value_names = field.list.map_or(Some(Vec::new()), |list| find(&source.lists, list))?;
        let verdict = resolve_verdict(source, row, field)?;
        fields.extend((0..field.count).map(|index| FieldInfo {
            name: field.name.replace('#', &index.to_string()),
            bits: BitRange::new(field.low, field.high).nth(index),
            verdict,
            value_names: value_names.clone(),
        }));
    }
    Some(fields)
}

fn resolve_verdict(
    source: &ParsedTable<'static>,
    row: &TableRow<'static>,
    field: &RowField<'static>,
) -> Option<FieldVerdict> {
    let refusal = match (field.verdict, field.detail) {
        ("replayed", "" | "whole") => return Some(FieldVerdict::Replayed),
        ("inert", reason) => return find(&source.reasons, reason).map(FieldVerdict::Inert),
        ("note", _) => None,
        ("unsupported_state", _) => Some(RefusalKind::UnsupportedState),
        ("unsupported_stage", _) => Some(RefusalKind::UnsupportedStage),
        _ => return None,
    };
    let number = |text: &str| text.strip_prefix("0x").map_or(text.parse(), |hex| u32::from_str_radix(hex, 16)).ok();
    let harmless = if let Some(other) = row.fields.iter().find(|other| other.name == field.harmless) {
        Harmless::SameAs(BitRange::new(other.low, other.high))
    } else if let Some(scopes) = Scopes::parse(field.harmless) {
        Harmless::SetWithin(scopes)
    } else {
        Harmless::Values(field.harmless.split(',').map(number).collect::<Option<Vec<_>>>()?.leak())
    };
    let rule = Rule { feature: field.feature, refusal, harmless, scopes: Scopes::parse(field.detail)? };
    (!field.feature.is_empty()).then_some(FieldVerdict::NotReplayed(rule))
}

fn find<T: Clone>(named: &[(&str, T)], wanted: &str) -> Option<T> {
    named.iter().find(|(name, _)| *name == wanted).map(|(_, value)| value.clone())
}
