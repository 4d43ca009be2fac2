//! A packet's body as named fields, for people to read.

use super::field::{FieldPosition, PacketFieldInfo, replayed};
use super::{Packet, table};
use crate::capture::Address;
use crate::pm4::Register;
use crate::pm4::verdict::FieldVerdict;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PacketField {
    pub name: String,
    pub text: String,
    /// Set where the field is an address.
    pub address: Option<Address>,
    /// Set where the field is a register's new value.
    pub register: Option<(Register, u32)>,
    /// Set where the field is not simply replayed.
    pub verdict: Option<FieldVerdict>,
}

impl Packet {
    /// The fields that the body is long enough to hold, and then the registers that the packet sets.
    pub fn fields(&self) -> Vec<PacketField> {
        const UNKNOWN: &[PacketFieldInfo] = &[replayed("body", FieldPosition::Rest(0))];
        let register = |(register, value): (Register, u32)| {
            let text = format!("{value:#010x}");
            PacketField {
                name: register.to_string(),
                text,
                address: None,
                register: Some((register, value)),
                verdict: None,
            }
        };
        let layout = table::layout(self.opcode, self.body.len()).unwrap_or(UNKNOWN);
        layout.iter().filter_map(|field| self.field(field)).chain(self.registers().map(register)).collect()
    }

    /// The registers that the packet sets, with their new values.
    pub fn registers(&self) -> impl Iterator<Item = (Register, u32)> {
        let base = self.opcode.register_base().filter(|_| self.opcode.sets_registers());
        let inline = base.zip(self.body.split_first()).into_iter().flat_map(|(base, (offset, values))| {
            (offset & 0xffff..).zip(values).map(move |(index, &value)| (base.plus(index), value))
        });
        inline.chain(self.loaded.iter().copied())
    }

    fn field(&self, field: &PacketFieldInfo) -> Option<PacketField> {
        let (value, is_unreplayed) = (field.value(&self.body)?, field.broken_rule(&self.body).is_some());
        let says_nothing = match field.place {
            FieldPosition::Bits(_, low, high) => value == 0 && (low == high || field.verdict != FieldVerdict::Replayed),
            FieldPosition::Reserved(..) => true,
            _ => false,
        };
        if !is_unreplayed && (says_nothing || self.opcode.sets_registers()) {
            return None;
        }
        let text = field.text(&self.body)? + if is_unreplayed { " (not replayed)" } else { "" };
        let address = matches!(field.place, FieldPosition::Pointer(..)).then(|| Address::new(value));
        let verdict = Some(field.verdict).filter(|&verdict| verdict != FieldVerdict::Replayed);
        Some(PacketField { name: field.name.to_owned(), text, address, register: None, verdict })
    }
}
