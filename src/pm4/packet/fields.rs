//! A packet's body as named fields, for people to read.

use super::{Packet, PacketOpcode as Op};
use crate::capture::Address;
use crate::pm4::Register;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PacketField {
    pub name: String,
    pub text: String,
    /// Set where the field is an address.
    pub address: Option<Address>,
    /// Set where the field is a register's new value.
    pub register: Option<(Register, u32)>,
}

/// A field: its name, and the body word that it starts in.
#[derive(Clone, Copy)]
enum Field {
    Count(&'static str, usize),
    Hex(&'static str, usize),
    /// Two words, the low one first.
    Pointer(&'static str, usize),
    /// The lowest bit, the number of bits, and names for the first values.
    Bits(&'static str, usize, u32, u32, &'static [&'static str]),
    /// All the words that are left.
    Rest(&'static str, usize),
}
use Field::{Bits, Count, Hex, Pointer, Rest};

const FUNCTION: Field = Bits("function", 0, 0, 3, &["always", "<", "<=", "==", "!=", ">=", ">"]);
const SPACE: Field = Bits("space", 0, 4, 1, &["register", "memory"]);
const EVENT: Field = Bits("event type", 0, 0, 6, &[]);
const DESTINATION: Field = Bits("destination kind", 0, 8, 4, &["register", "memory", "L2", "GDS", "", "memory"]);
const DATA_KINDS: &[&str] = &["none", "32 bits", "64 bits", "clock", "", "GDS"];
const INDIRECT: [Field; 3] =
    [Hex("argument offset", 0), Bits("base vertex register", 1, 0, 16, &[]), Bits("instance register", 2, 0, 16, &[])];

#[rustfmt::skip]
fn layout(opcode: Op, words: usize) -> &'static [Field] {
    match opcode {
        Op::SET_BASE => &[Bits("base", 0, 0, 4, &["", "indirect arguments"]), Pointer("address", 1)],
        Op::INDEX_BUFFER_SIZE => &[Count("indices", 0)],
        Op::INDEX_BASE => &[Pointer("indices", 0)],
        Op::INDEX_TYPE => &[Bits("index size", 0, 0, 2, &["16 bits", "32 bits", "8 bits"])],
        Op::NUM_INSTANCES => &[Count("instances", 0)],
        Op::DISPATCH_DIRECT => &[Count("x", 0), Count("y", 1), Count("z", 2), Hex("initiator", 3)],
        Op::DISPATCH_INDIRECT if words > 2 => &[Pointer("arguments", 0), Hex("initiator", 2)],
        Op::DISPATCH_INDIRECT => &[Hex("argument offset", 0), Hex("initiator", 1)],
        Op::DRAW_INDEX_2 => &[Count("capacity", 0), Pointer("indices", 1), Count("count", 3), Hex("initiator", 4)],
        Op::DRAW_INDEX_AUTO => &[Count("count", 0), Hex("initiator", 1)],
        Op::DRAW_INDEX_OFFSET_2 => {
            &[Count("capacity", 0), Count("first index", 1), Count("count", 2), Hex("initiator", 3)]
        }
        Op::DRAW_INDIRECT | Op::DRAW_INDEX_INDIRECT => &[INDIRECT[0], INDIRECT[1], INDIRECT[2], Hex("initiator", 3)],
        Op::DRAW_INDIRECT_MULTI | Op::DRAW_INDEX_INDIRECT_MULTI => &[
            INDIRECT[0], INDIRECT[1], INDIRECT[2], Bits("draw index register", 3, 0, 16, &[]),
            Bits("count from memory", 3, 30, 1, &[]), Bits("write draw index", 3, 31, 1, &[]), Count("most draws", 4),
            Pointer("count address", 5), Count("stride", 7), Hex("initiator", 8),
        ],
        Op::INDIRECT_BUFFER | Op::INDIRECT_BUFFER_CONST => {
            &[Pointer("buffer", 0), Bits("words", 2, 0, 20, &[]), Bits("chain", 2, 20, 1, &[])]
        }
        Op::CONTEXT_CONTROL => &[Hex("load enables", 0), Hex("shadow enables", 1)],
        Op::CONTEXT_REG_RMW => &[Hex("register offset", 0), Hex("mask", 1), Hex("value", 2)],
        Op::LOAD_CONFIG_REG | Op::LOAD_SH_REG | Op::LOAD_CONTEXT_REG | Op::LOAD_UCONFIG_REG => {
            &[Pointer("table", 0), Rest("offsets and counts", 2)]
        }
        Op::LOAD_SH_REG_INDEX | Op::LOAD_CONTEXT_REG_INDEX | Op::LOAD_UCONFIG_REG_INDEX => &[
            Pointer("source", 0), Bits("register offset", 2, 0, 16, &[]),
            Bits("source holds", 2, 31, 1, &["values", "offsets and values"]), Bits("count", 3, 0, 14, &[]),
        ],
        Op::SET_PREDICATION => &[
            Bits("operation", 0, 16, 3, &["clear", "depth pass", "primitive count", "64-bit flag", "32-bit flag"]),
            Bits("run if", 0, 8, 1, &["zero", "not zero"]), Pointer("address", 1),
        ],
        Op::COND_EXEC => &[Pointer("condition", 0), Bits("words", 3, 0, 14, &[])],
        Op::COND_WRITE => &[
            FUNCTION, SPACE, Pointer("polled", 1), Hex("reference", 3), Hex("mask", 4), Pointer("destination", 5),
            Hex("value", 7),
        ],
        Op::WAIT_REG_MEM => &[FUNCTION, SPACE, Pointer("polled", 1), Hex("reference", 3), Hex("mask", 4)],
        Op::WAIT_REG_MEM64 => &[FUNCTION, SPACE, Pointer("polled", 1), Rest("reference, mask and interval", 3)],
        Op::WRITE_DATA => &[DESTINATION, Bits("one address", 0, 16, 1, &[]), Pointer("destination", 1), Rest("data", 3)],
        Op::COPY_DATA => &[
            Bits("source kind", 0, 0, 4, &["register", "memory", "L2", "GDS", "counter", "value", "", "", "", "clock"]),
            DESTINATION, Bits("size", 0, 16, 1, &["32 bits", "64 bits"]), Pointer("source", 1),
            Pointer("destination", 3),
        ],
        Op::DMA_DATA => &[
            Bits("source kind", 0, 29, 2, &["memory", "GDS", "value", "L2"]),
            Bits("destination kind", 0, 20, 2, &["memory", "GDS", "nowhere (a prefetch)", "L2"]),
            Pointer("source", 1), Pointer("destination", 3), Bits("bytes", 5, 0, 26, &[]),
        ],
        Op::ATOMIC_MEM => &[Bits("operation", 0, 0, 7, &[]), Pointer("address", 1), Rest("operands", 3)],
        Op::EVENT_WRITE => &[EVENT, Bits("event index", 0, 8, 4, &[]), Pointer("address", 1)],
        Op::EVENT_WRITE_EOP | Op::EVENT_WRITE_EOS => &[EVENT, Pointer("address", 1), Rest("data", 3)],
        Op::RELEASE_MEM => &[
            EVENT, Bits("cache control", 0, 12, 13, &[]), Bits("writes", 1, 29, 3, DATA_KINDS), Pointer("address", 2),
            Hex("data, low", 4), Hex("data, high", 5),
        ],
        Op::ACQUIRE_MEM => &[Hex("coherence control", 0), Hex("size / 256", 1), Hex("base / 256", 3), Hex("cache control", 6)],
        _ => &[Rest("body", 0)],
    }
}

impl Packet {
    /// The fields that the body is long enough to hold.
    pub fn fields(&self) -> Vec<PacketField> {
        if let (true, Some(base), [offset, values @ ..]) =
            (self.opcode.sets_registers(), self.opcode.register_base(), &self.body[..])
        {
            let field = |(index, &value)| {
                let register = base.plus(index);
                let text = format!("{value:#010x}");
                PacketField { name: register.to_string(), text, address: None, register: Some((register, value)) }
            };
            return (offset & 0xffff..).zip(values).map(field).collect();
        }
        layout(self.opcode, self.body.len()).iter().filter_map(|&field| self.field(field)).collect()
    }

    fn field(&self, field: Field) -> Option<PacketField> {
        const MOST_WORDS_SHOWN: usize = 16;
        let word = |index: usize| self.body.get(index).copied();
        let mut address = None;
        let (name, text) = match field {
            Count(name, at) => (name, word(at)?.to_string()),
            Hex(name, at) => (name, format!("{:#x}", word(at)?)),
            Pointer(name, at) => (name, address.insert(Address::from_words(word(at)?, word(at + 1)?)).to_string()),
            Bits(name, at, low, bits, names) => {
                let value = word(at)? >> low & ((1 << bits) - 1);
                let named = names.get(value as usize).filter(|name| !name.is_empty());
                (name, named.map_or_else(|| value.to_string(), ToString::to_string))
            }
            Rest(name, at) => {
                let words = self.body.get(at..).filter(|words| !words.is_empty())?;
                let mut shown: Vec<_> = words.iter().take(MOST_WORDS_SHOWN).map(|word| format!("{word:08x}")).collect();
                if words.len() > MOST_WORDS_SHOWN {
                    shown.push(format!("and {} more", words.len() - MOST_WORDS_SHOWN));
                }
                (name, shown.join(" "))
            }
        };
        Some(PacketField { name: name.to_owned(), text, address, register: None })
    }
}
