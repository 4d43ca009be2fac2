//! Finds the fields that the table says are not replayed, and whose values matter to an event.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::LazyLock;

use super::Register;
use super::scope::Scopes;
use super::table::{FieldInfo, RegisterInfo, TABLE};
use super::verdict::{Harmless, Rule, Verdict, refuse_state};
use crate::refusal::Refusal;

/// A field with a value that the replay does not honour.
#[derive(Clone, Copy, Debug)]
pub struct NotReplayed {
    pub register: &'static RegisterInfo,
    pub field: &'static FieldInfo,
    rule: &'static Rule,
    word: u32,
}

/// The fields of one word that share their scopes, with a quick test that passes if all have their usual values.
struct Check {
    info: &'static RegisterInfo,
    mask: u32,
    /// `None` if a field's harmless value is not fixed.
    usual: Option<u32>,
    fields: Vec<(&'static FieldInfo, &'static Rule)>,
}

/// The checks of some words, grouped by scopes and by number, so that an event skips the groups that it is outside of.
pub(super) struct Checks<Place>(Vec<Group<Place>>);

struct Group<Place> {
    scopes: Scopes,
    index: Option<u32>,
    checks: Vec<(Place, Check)>,
}

pub(super) static REGISTERS: LazyLock<Checks<Register>> =
    LazyLock::new(|| Checks::new(TABLE.registers.iter().map(|(&register, info)| (register, info))));
pub(super) static BUFFER: LazyLock<Checks<usize>> = LazyLock::new(|| Checks::new(TABLE.buffer.iter().enumerate()));
pub(super) static IMAGE: LazyLock<Checks<usize>> = LazyLock::new(|| Checks::new(TABLE.image.iter().enumerate()));
pub(super) static SAMPLER: LazyLock<Checks<usize>> = LazyLock::new(|| Checks::new(TABLE.sampler.iter().enumerate()));

impl<Place: Copy + Ord> Checks<Place> {
    fn new(words: impl Iterator<Item = (Place, &'static RegisterInfo)>) -> Self {
        let mut groups = BTreeMap::<_, BTreeMap<Place, Check>>::new();
        for (place, info) in words {
            for field in &info.fields {
                let Verdict::NotReplayed(rule) = &field.verdict else { continue };
                let index = rule.scopes.intersects(Scopes::NUMBERED).then_some(info.index);
                let empty = || Check { info, mask: 0, usual: Some(0), fields: Vec::new() };
                let check = groups.entry((index, rule.scopes)).or_default().entry(place).or_insert_with(empty);
                check.mask |= field.bits.mask();
                check.usual = match rule.harmless {
                    Harmless::Values(&[first, ..]) => check.usual.map(|usual| usual | first << field.bits.low),
                    _ => None,
                };
                check.fields.push((field, rule));
            }
        }
        let group = |((index, scopes), checks)| Group { scopes, index, checks: Vec::from_iter(checks) };
        Self(groups.into_iter().map(group).collect())
    }

    /// `numbered` gives the further scopes of the registers with each number, as far as any has one.
    pub fn find(&self, scopes: Scopes, numbered: &[Scopes], read: impl Fn(Place) -> u32) -> Vec<NotReplayed> {
        let mut found = Vec::new();
        for group in &self.0 {
            let scopes = match group.index.map(|index| numbered.get(index as usize)) {
                None => scopes,
                Some(Some(&further)) => scopes | further,
                Some(None) => break,
            };
            for (place, check) in group.checks.iter().take_while(|_| scopes.contains(group.scopes)) {
                let word = read(*place);
                if check.usual != Some(word & check.mask) {
                    let broken = check.fields.iter().filter(|(field, rule)| rule.is_broken(field.bits, word, scopes));
                    found.extend(broken.map(|&(field, rule)| NotReplayed { register: check.info, field, rule, word }));
                }
            }
        }
        found
    }
}

impl NotReplayed {
    /// `None` if a note is enough.
    pub fn refusal(&self) -> Option<Refusal> {
        Some(refuse_state(self.rule.refusal?, self.to_string()))
    }
}

impl fmt::Display for NotReplayed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (register, field, value) = (&self.register.name, &self.field.name, self.field.text(self.word));
        f.write_str(&self.rule.message(format_args!("{register}.{field} = {value}")))
    }
}
