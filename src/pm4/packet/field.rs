//! One row of the packet table, and what the walker says about a value that it does not replay.

use super::{PacketHeader, PacketOpcode, table};
use crate::capture::Address;
use crate::pm4::field::BitRange;
use crate::pm4::register::Bits;
use crate::pm4::scope::Scopes;
use crate::pm4::verdict::{FieldVerdict, Harmless, Rule};
use crate::refusal::RefusalKind;

/// Where a field lies and how it reads. The first number is the body word that it starts in.
#[derive(Clone, Copy, Debug)]
pub(super) enum FieldPosition {
    Count(usize),
    Hex(usize),
    /// Two words, the low one first.
    Wide(usize),
    /// An address in two words, and its lowest bit.
    Pointer(usize, u32),
    /// The lowest and the highest bit.
    Bits(usize, u32, u32),
    /// The same, with names for the first values.
    Named(usize, u32, u32, &'static [&'static str]),
    /// The bits of a word that AMD gives no meaning.
    Reserved(usize, u32),
    /// All the words that are left.
    Rest(usize),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct PacketFieldInfo {
    pub name: &'static str,
    pub place: FieldPosition,
    pub verdict: FieldVerdict,
}

pub(super) const fn replayed(name: &'static str, place: FieldPosition) -> PacketFieldInfo {
    PacketFieldInfo { name, place, verdict: FieldVerdict::Replayed }
}

pub(super) const fn inert(name: &'static str, place: FieldPosition, reason: &'static str) -> PacketFieldInfo {
    PacketFieldInfo { name, place, verdict: FieldVerdict::Inert(reason) }
}

/// `harmless` are the values that the walker runs, or that ask for nothing. Any other asks for `feature`.
const fn not_replayed(
    name: &'static str,
    place: FieldPosition,
    harmless: &'static [u32],
    feature: &'static str,
    refusal: Option<RefusalKind>,
) -> PacketFieldInfo {
    let rule = Rule { feature, refusal, harmless: Harmless::Values(harmless), scopes: Scopes::NONE };
    PacketFieldInfo { name, place, verdict: FieldVerdict::NotReplayed(rule) }
}

pub(super) const fn noted(
    name: &'static str,
    place: FieldPosition,
    harmless: &'static [u32],
    feature: &'static str,
) -> PacketFieldInfo {
    not_replayed(name, place, harmless, feature, None)
}

pub(super) const fn refused(
    name: &'static str,
    place: FieldPosition,
    harmless: &'static [u32],
    feature: &'static str,
) -> PacketFieldInfo {
    not_replayed(name, place, harmless, feature, Some(RefusalKind::UnsupportedState))
}

pub(super) const fn reserved(word: usize, mask: u32) -> PacketFieldInfo {
    noted("reserved bits", FieldPosition::Reserved(word, mask), &[0], "something undocumented")
}

impl PacketFieldInfo {
    /// The bits of body word `index` that the field covers.
    #[inline]
    pub fn mask(&self, index: usize) -> u32 {
        match self.place {
            FieldPosition::Count(at) | FieldPosition::Hex(at) | FieldPosition::Wide(at) if index == at => u32::MAX,
            FieldPosition::Wide(at) | FieldPosition::Pointer(at, _) if index == at + 1 => u32::MAX,
            FieldPosition::Rest(at) if index >= at => u32::MAX,
            FieldPosition::Pointer(at, low) if index == at => u32::MAX << low,
            FieldPosition::Bits(at, low, high) | FieldPosition::Named(at, low, high, _) if index == at => {
                u32::MAX.bits(low, high) << low
            }
            FieldPosition::Reserved(at, mask) if index == at => mask,
            _ => 0,
        }
    }

    /// The value, if the body is long enough to hold it. Of several words it gives the first.
    #[inline]
    pub fn value(&self, body: &[u32]) -> Option<u64> {
        let wide = |at: usize| Some(u64::from(*body.get(at + 1)?) << 32 | u64::from(body[at]));
        Some(match self.place {
            FieldPosition::Count(at) | FieldPosition::Hex(at) | FieldPosition::Rest(at) => (*body.get(at)?).into(),
            FieldPosition::Wide(at) => wide(at)?,
            FieldPosition::Pointer(at, low) => wide(at)? >> low << low,
            FieldPosition::Bits(at, low, high) | FieldPosition::Named(at, low, high, _) => {
                body.get(at)?.bits(low, high).into()
            }
            FieldPosition::Reserved(at, mask) => (body.get(at)? & mask).into(),
        })
    }

    pub fn text(&self, body: &[u32]) -> Option<String> {
        const MAX_WORDS_SHOWN: usize = 16;
        let value = self.value(body)?;
        Some(match self.place {
            FieldPosition::Count(_) | FieldPosition::Bits(..) => value.to_string(),
            FieldPosition::Hex(_) | FieldPosition::Wide(_) => format!("{value:#x}"),
            FieldPosition::Pointer(..) => Address::new(value).to_string(),
            FieldPosition::Reserved(at, _) => format!("{value:#x} in word {at}"),
            FieldPosition::Named(.., names) => {
                let named = names.get(value as usize).filter(|name| !name.is_empty());
                named.map_or_else(|| value.to_string(), ToString::to_string)
            }
            FieldPosition::Rest(at) => {
                let words = &body[at..];
                let mut shown: Vec<_> = words.iter().take(MAX_WORDS_SHOWN).map(|word| format!("{word:08x}")).collect();
                if words.len() > MAX_WORDS_SHOWN {
                    shown.push(format!("and {} more", words.len() - MAX_WORDS_SHOWN));
                }
                shown.join(" ")
            }
        })
    }

    /// The field's rule, if its value asks for something that is not replayed.
    #[inline]
    pub fn broken_rule(&self, body: &[u32]) -> Option<&Rule> {
        let FieldVerdict::NotReplayed(rule) = &self.verdict else { return None };
        rule.is_broken(BitRange::new(0, 31), self.value(body)? as u32, Scopes::NONE).then_some(rule)
    }
}

/// Something in a packet that is not replayed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unreplayed {
    /// What follows the packet's name in a sentence.
    pub what: String,
    /// Set if the packet is not to be run.
    pub refusal: Option<RefusalKind>,
}

/// Whether the packet only sets registers at an offset, as most do. [`unreplayed`] then has nothing to find.
pub fn is_plain_set(header: PacketHeader, opcode: PacketOpcode, body: &[u32]) -> bool {
    matches!(opcode, PacketOpcode::SET_SH_REG | PacketOpcode::SET_CONTEXT_REG | PacketOpcode::SET_UCONFIG_REG)
        && header.reserved_bits() == 0
        && body.first().is_some_and(|first| first.bits(16, 31) == 0)
}

/// Everything in a packet that is not replayed, which is all of it if the table does not have it.
pub fn unreplayed(header: PacketHeader, opcode: PacketOpcode, body: &[u32]) -> Vec<Unreplayed> {
    let Some(fields) = table::layout(opcode, body.len()) else {
        return vec![Unreplayed { what: "is not replayed".to_owned(), refusal: Some(RefusalKind::UnsupportedState) }];
    };
    let mut found = Vec::new();
    for field in fields {
        if let Some(rule) = field.broken_rule(body) {
            let setting = format!("with {} = {}", field.name, field.text(body).unwrap_or_default());
            found.push(Unreplayed { what: rule.message(setting), refusal: rule.refusal });
        }
    }
    let mut note = |what| found.push(Unreplayed { what, refusal: None });
    // A NOP's reserved bits hold an emulator's code, which is the dialect's to read.
    if header.reserved_bits() != 0 && opcode != PacketOpcode::NOP {
        note(format!("has reserved bits {:#x} in its header, which are not replayed", header.reserved_bits()));
    }
    if let Some(last) = body.iter().rposition(|&word| word != 0)
        && fields.iter().rev().all(|field| field.mask(last) == 0)
    {
        note("has words past its last field, which are not replayed".to_owned());
    }
    found
}
