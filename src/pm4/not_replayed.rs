//! Finds the fields that the table says are not replayed, and whose values matter to an event.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::LazyLock;

use super::scope::Scopes;
use super::table::{FieldInfo, RegisterInfo, TABLE};
use super::verdict::{FieldVerdict, Harmless, Rule, refuse_state};
use super::{Register, Registers};
use crate::refusal::Refusal;

/// Bits of a word that the replay does not honour.
#[derive(Clone, Copy, Debug)]
pub enum NotReplayed {
    Field {
        of: &'static RegisterInfo,
        field: &'static FieldInfo,
        rule: &'static Rule,
        word: u32,
    },
    /// The table has no name for these bits, so nothing is known of what they do.
    Unnamed {
        register: Register,
        bits: u32,
    },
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
pub(super) struct Checks<Place>(Vec<CheckGroup<Place>>);

struct CheckGroup<Place> {
    scopes: Scopes,
    index: Option<u32>,
    checks: Vec<(Place, Check)>,
}

pub(super) static BUFFER: LazyLock<Checks<usize>> = LazyLock::new(|| Checks::new(TABLE.buffer.iter().enumerate()));
pub(super) static IMAGE: LazyLock<Checks<usize>> = LazyLock::new(|| Checks::new(TABLE.image.iter().enumerate()));
pub(super) static SAMPLER: LazyLock<Checks<usize>> = LazyLock::new(|| Checks::new(TABLE.sampler.iter().enumerate()));

impl<Place: Copy + Ord> Checks<Place> {
    fn new(words: impl Iterator<Item = (Place, &'static RegisterInfo)>) -> Self {
        let mut groups = BTreeMap::<_, BTreeMap<Place, Check>>::new();
        for (place, info) in words {
            for field in &info.fields {
                let FieldVerdict::NotReplayed(rule) = &field.verdict else { continue };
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
        let group = |((index, scopes), checks)| CheckGroup { scopes, index, checks: Vec::from_iter(checks) };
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
                    found.extend(broken.map(|&(field, rule)| NotReplayed::Field { of: check.info, field, rule, word }));
                }
            }
        }
        found
    }
}

/// The fields of `registers` that matter to a draw or a dispatch. `read` gives their values.
pub(super) fn in_registers(
    registers: &Registers,
    scopes: Scopes,
    numbered: &[Scopes],
    read: impl Fn(Register) -> u32,
) -> Vec<NotReplayed> {
    static CHECKS: LazyLock<Checks<Register>> =
        LazyLock::new(|| Checks::new(TABLE.registers.iter().map(|(&register, info)| (register, info))));
    let is_compute = |register| (Register::COMPUTE_DISPATCH_INITIATOR..Register::CONTEXT_BASE).contains(register);
    let unnamed =
        registers.unnamed().iter().filter(|(register, _)| is_compute(*register) == scopes.contains(Scopes::DISPATCH));
    let mut found = CHECKS.find(scopes, numbered, read);
    found.extend(unnamed.map(|(&register, &bits)| NotReplayed::Unnamed { register, bits }));
    found
}

impl NotReplayed {
    /// `None` if a note is enough.
    pub fn refusal(&self) -> Option<Refusal> {
        let Self::Field { rule, .. } = self else { return None };
        Some(refuse_state(rule.refusal?, self.to_string()))
    }

    /// The bits of `register` that this is about, if any.
    pub fn bits_of(&self, register: Register) -> u32 {
        match *self {
            Self::Field { of, field, .. } if register.info().is_some_and(|info| info.name == of.name) => {
                field.bits.mask()
            }
            Self::Unnamed { register: own, bits } if own == register => bits,
            _ => 0,
        }
    }
}

impl fmt::Display for NotReplayed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Field { of, field, rule, word } => {
                f.write_str(&rule.message(format_args!("{}.{} = {}", of.name, field.name, field.text(word))))
            }
            Self::Unnamed { register, bits } => {
                write!(
                    f,
                    "register {register} has the bits {bits:#x} set, which have no known meaning and are not replayed"
                )
            }
        }
    }
}
