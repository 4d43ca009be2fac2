//! Tests of the packet table.

use super::field::{FieldPosition, PacketFieldInfo};
use super::{PacketHeader, PacketOpcode as Op, is_plain_set, table, unreplayed};

/// Each packet that is run, in each of its forms: the opcode, the body's length and the fields.
fn layouts() -> Vec<(Op, usize, &'static [PacketFieldInfo])> {
    let form = |opcode, words| {
        let fields = table::layout(opcode, words)?;
        let is_open = fields.iter().any(|field| matches!(field.place, FieldPosition::Rest(_)));
        let last = (0..32).rfind(|&word| fields.iter().any(|field| field.mask(word) != 0))?;
        Some((opcode, if is_open { 6 } else { last + 1 }, fields))
    };
    let mut all: Vec<_> = (0..=255).flat_map(|opcode| [2, 13].map(|words| form(Op(opcode), words))).flatten().collect();
    all.dedup_by_key(|&mut (opcode, words, _)| (opcode, words));
    all
}

#[test]
fn every_bit_of_every_body_word_has_one_verdict() {
    for (opcode, words, fields) in layouts() {
        for word in 0..words {
            let covered = fields.iter().fold(0, |covered, field| {
                assert_eq!(covered & field.mask(word), 0, "{opcode}: {} overlaps another field", field.name);
                covered | field.mask(word)
            });
            assert_eq!(covered, u32::MAX, "{opcode}: bits {:#x} of word {word} have no verdict", !covered);
        }
    }
}

#[test]
fn a_plain_set_has_nothing_that_is_not_replayed() {
    let one_bit = || (0..32).map(|bit| 1 << bit).chain([0]);
    let packets =
        (0..=255).flat_map(|opcode| one_bit().flat_map(move |low| one_bit().map(move |first| (opcode, low, first))));
    let packets = packets.map(|(opcode, low, first)| (PacketHeader(low & 0xff), Op(opcode), [first, !0, !0]));
    let plain = Vec::from_iter(packets.filter(|(header, opcode, body)| is_plain_set(*header, *opcode, body)));
    assert!(
        !plain.is_empty() && plain.iter().all(|(header, opcode, body)| unreplayed(*header, *opcode, body).is_empty())
    );
}

#[test]
fn bodies_are_as_long_as_pal_makes_them() {
    let lengths: Vec<_> = layouts().into_iter().map(|(opcode, words, _)| (opcode, words)).collect();
    for expected in [
        (Op::ACQUIRE_MEM, 7),
        (Op::ATOMIC_MEM, 8),
        (Op::COND_EXEC, 4),
        (Op::COND_WRITE, 8),
        (Op::COPY_DATA, 5),
        (Op::DISPATCH_INDIRECT, 2),
        (Op::DISPATCH_INDIRECT, 3),
        (Op::DMA_DATA, 6),
        (Op::DRAW_INDEX_2, 5),
        (Op::DRAW_INDEX_INDIRECT_MULTI, 9),
        (Op::GET_LOD_STATS, 4),
        (Op::INDEX_ATTRIBUTES_INDIRECT, 3),
        (Op::INDIRECT_BUFFER, 3),
        (Op::INDIRECT_BUFFER, 13),
        (Op::RELEASE_MEM, 7),
        (Op::WAIT_REG_MEM, 6),
        (Op::WAIT_REG_MEM64, 8),
    ] {
        assert!(lengths.contains(&expected), "{expected:?}");
    }
}

#[test]
fn a_value_that_is_not_replayed_names_itself() {
    let said = |opcode, flags: u32, body: &[u32]| -> Vec<_> {
        let found = unreplayed(PacketHeader(PacketHeader::new(opcode, body.len()).0 | flags), opcode, body);
        found
            .into_iter()
            .map(|found| (found.what.split(',').next().unwrap().to_owned(), found.refusal.is_some()))
            .collect()
    };
    let one = |what: &str, is_refused| [(what.to_owned(), is_refused)];
    assert_eq!(said(Op::DRAW_INDEX_AUTO, 0b111, &[3, 2 | 1 << 5, 0]), []);
    assert_eq!(
        said(Op::DRAW_INDEX_AUTO, 0, &[3, 2 | 5 << 29]),
        one("with target slice = 5 asks for a slice chosen by the draw", true)
    );
    assert_eq!(
        said(Op::DRAW_INDEX_AUTO, 0, &[3, 1]),
        one("with index source = packet asks for another source of indices", false)
    );
    assert_eq!(
        said(Op::DRAW_INDEX_AUTO, 0, &[3, 2 | 1 << 12]),
        one("with reserved bits = 0x1000 in word 1 asks for something undocumented", false)
    );
    assert_eq!(said(Op::DRAW_INDEX_AUTO, 8, &[3, 2]), one("has reserved bits 0x8 in its header", false));
    assert_eq!(said(Op::DRAW_INDEX_AUTO, 0, &[3, 2, 1]), one("has words past its last field", false));
    assert_eq!(
        said(Op::DMA_DATA, 0, &[1 << 1, 0, 0, 0, 0, 4]),
        one("with indirect source = 1 asks for an indirect address", true)
    );
}
