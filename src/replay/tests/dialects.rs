//! Each emulator's private packets, against the ordinary packets that they stand for.

use super::console::{console, packet, submit};
use super::*;
use crate::capture::{Dialect, EventId, Span};
use crate::pm4::state::{DispatchCall, DrawCall};
use crate::pm4::{Action, PacketOpcode as Op, Register};
use crate::replay::{Outliner, Stop, measure};
use crate::scene::Replayed;

fn private(code: u32, body: &[u32]) -> Vec<u32> {
    let mut words = packet(Op::NOP, body);
    words[0] |= code << 2;
    words
}

/// Walks the packets that `make` gives for a buffer that starts with `data`.
fn walk(producer: &str, data: &[u32], make: impl Fn([u32; 2]) -> Vec<Vec<u32>>) -> (Vec<Action>, Outliner, Address) {
    let mut scene = console();
    scene.writer().producer(producer).unwrap();
    let buffer = scene.upload(&[data, &[0; 16]].concat());
    submit(&mut scene, &make(pointer(buffer)));
    let (mut outliner, mut actions) = (Outliner::new(&Capture::from_bytes(scene.finish()).unwrap()), Vec::new());
    while let Some(stop) = outliner.advance() {
        if let Stop::Event(step) = stop {
            actions.push(step.action);
        }
    }
    (actions, outliner, buffer)
}

fn write(to: Address, words: &[u32]) -> Action {
    Action::Write { to, bytes: bytemuck::cast_slice(words).to_vec() }
}

#[track_caller]
fn refusal(actions: &[Action]) -> &str {
    let [Action::Refuse(refusal)] = actions else { panic!("{actions:?} is not one refusal") };
    &refusal.message
}

#[test]
fn a_release_is_read_in_each_emulators_own_layout() {
    for (producer, body) in [
        ("KytyPS5 0.1", (|[low, high]| [0x528, 2 << 29, low, high, 5, 6, 0]) as fn([u32; 2]) -> [u32; 7]),
        ("SharpEmu/1", |[low, high]| [0x28, 2 << 16, low, high, 5, 6, 0]),
        ("a hook in prosper", |[low, high]| [low, high, 2, 5, 6, 0x28, 0]),
    ] {
        let (actions, _, buffer) =
            walk(producer, &[], |at| vec![private(0x18, &body(at)), private(0x18, &body([0, 0]))]);
        assert_eq!(actions, [write(buffer, &[5, 6])], "{producer}");
    }
}

#[test]
fn a_code_is_never_skipped_in_silence() {
    let said = |producer, code, body: &[u32]| refusal(&walk(producer, &[], |_| vec![private(code, body)]).0).to_owned();
    assert!(said("prosperity", 0x0c, &[0]).contains("no dialect is chosen"));
    assert!(said("KytyPS5", 0x04, &[3, 0]).contains("which the dialect of KytyPS5 lacks"));
    assert!(said("prosper", 0x18, &[0]).contains("has 1 words of body, and needs 6"));
    assert!(said("prosper", 0x15, &[5, 0, 1, 3, 7]).contains("holds 1 of its 3 words"));
    assert!(said("sharpemu", 0x12, &[1 << 14, 0, 1]).contains("16384 as its count"));
}

#[test]
fn lists_set_registers_and_a_reset_forgets_them() {
    let lists = |[low, high]: [u32; 2]| [0x11, 0x12, 0x13].map(|code| private(code, &[1, low, high])).to_vec();
    let values = |outliner: Outliner| {
        let registers = outliner.cursor.executor.registers();
        [Register::SH_BASE, Register::CONTEXT_BASE, Register::UCONFIG_BASE].map(|base| registers.get(base.plus(0x242)))
    };
    for producer in ["sharpemu", "prosper"] {
        assert_eq!(values(walk(producer, &[0x242, 4], lists).1), [4; 3]);
    }
    assert_eq!(values(walk("sharpemu", &[0x242, 4], |at| [lists(at), vec![private(0x05, &[0])]].concat()).1), [0; 3]);
}

#[test]
fn writes_copies_and_fills_reach_memory() {
    let (actions, _, to) = walk("sharpemu", &[], |[low, high]| {
        vec![
            private(0x15, &[2, low, high, 1, 2]),
            private(0x19, &[3 << 16 | 3, 0, 8, low, high, low + 8, high]),
            private(0x19, &[low, high, 7, 0, 8, 3 << 8 | 2]),
        ]
    });
    let expected = [
        write(to, &[1, 2]),
        Action::Copy { to, from: Span::new(to + 8, 8) },
        Action::Fill { span: Span::new(to, 8), word: 7 },
    ];
    assert_eq!(actions, expected);
    let (actions, ..) = walk("prosper", &[], |[low, high]| {
        vec![
            private(0x15, &[2, low, high, 2, 1, 2]),
            private(0x19, &[low, high, low + 8, high, 8, 0x1_0303]),
            private(0x19, &[low, high, 7, 0, 8, 0x303]),
        ]
    });
    assert_eq!(actions, expected);
}

#[test]
fn waits_hold_or_are_cut() {
    for (reference, cut) in [(5, 0), (6, 3)] {
        let (actions, ..) = walk("sharpemu", &[0xf5, 9], |[low, high]| {
            vec![
                private(0x0a, &[low, high, 0xf, reference, 0x13, 0]),
                private(0x0a, &[low, high, 0xf, 0x13, reference]),
                private(0x16, &[low, high, 0xf, u32::MAX, reference, 9, 0x13, 0]),
            ]
        });
        assert_eq!(actions.len(), cut, "{actions:?}");
    }
}

#[test]
fn prospers_calls_are_the_ordinary_ones() {
    let arguments = [3, 1, 1, 0, 0, 4, 5, 6];
    let ours = walk("prosper", &arguments, |[low, high]| {
        vec![
            private(0x04, &[3, 0, 0]),
            private(0x03, &[6, low, high, 0, 0]),
            private(0x1b, &[low, high]),
            private(0x1c, &[6]),
            private(0x1d, &[2, 0]),
            private(0x1a, &[1, 2, 3, 0x8020, 0]),
            private(0x20, &[1, low + 16, high]),
            private(0x20, &[0, low, high]),
            private(0x23, &[4, 0x8000, 0]),
            private(0x22, &[0, 1 | 2 << 9, 0]),
        ]
    });
    let (theirs, ..) = walk("", &arguments, |[low, high]| {
        vec![
            packet(Op::DRAW_INDEX_AUTO, &[3, 2]),
            packet(Op::DRAW_INDEX_2, &[6, low, high, 6, 0]),
            packet(Op::INDEX_BASE, &[low, high]),
            packet(Op::DRAW_INDEX_OFFSET_2, &[6, 2, 6, 0]),
            packet(Op::DISPATCH_DIRECT, &[1, 2, 3, 0x8061]),
        ]
    });
    let (actions, mut outliner, _) = ours;
    assert_eq!(actions[..4], theirs);
    assert_eq!(actions[4], Action::Dispatch(DispatchCall { dimensions: [4, 5, 6], initiator: 0x8041 }));
    let Action::IndirectDraws(draws) = &actions[5] else { panic!("{:?}", actions[5]) };
    let call = outliner.cursor.executor.walker.indirect_draw(draws, 0, &mut outliner.memory);
    assert!(matches!(call, Ok(DrawCall { count: 3, instances: 1, .. })), "{call:?}");
    assert_eq!(draws.argument_registers().next(), Some(Register::SH_BASE.plus(0x8e)));
}

#[test]
fn a_predicated_call_runs_while_its_condition_is_zero() {
    for (condition, predicated, draws) in [(0, 1, 1), (1, 1, 0), (1, 0, 1)] {
        let data = [vec![condition, 0], private(0x04, &[3])].concat();
        let make = |[low, high]: [u32; 2]| {
            vec![private(0x1f, &[low, high, 3]), private(0x1e, &[low + 8, high, 2, predicated])]
        };
        assert_eq!(walk("prosper", &data, make).0.len(), draws);
    }
}

#[test]
fn markers_become_markers_and_flips_end_frames() {
    let mut scene = console();
    scene.writer().producer("sharpemu").unwrap();
    let flip = private(0x17, &[1, 0, 1, 0, 0]);
    let push = private(0x0b, &[u32::from_le_bytes(*b"pass"), 0]);
    submit(&mut scene, &[flip.clone(), push, flip.clone(), private(0x0c, &[0]), flip]);
    let outline = measure::outline(&Capture::from_bytes(scene.finish()).unwrap());
    let markers: Vec<_> = outline.markers().iter().map(|marker| (&*marker.name, marker.events.clone())).collect();
    assert_eq!((markers, outline.frames().len()), (vec![("pass", EventId(1)..EventId(2))], 3));
}

#[test]
fn the_users_choice_outweighs_the_producer_and_an_export_keeps_it() {
    let mut scene = console();
    scene.writer().producer("KytyPS5").unwrap();
    let counters = scene.allocate(4 * u64::from(COUNTERS));
    scene.compute_program(COUNT, WaveSize::Wave32, [COUNTERS, 1, 1], &descriptors::raw(counters, 4 * COUNTERS));
    submit(&mut scene, &[private(0x1a, &[1, 1, 1, 0x8000, 0])]);
    let capture = Capture::from_bytes(scene.finish()).unwrap().in_dialect(Some(Dialect::Prosper));
    let mut exported = Vec::new();
    Replayer::new(capture, Device::shared(), Settings::default()).export(EventId(0), &mut exported).unwrap();
    let mut replayed = Replayed::of(exported);
    assert_eq!(replayed.memory::<u32>(counters, 3), [1, 2, 3]);
    let producer = replayed.0.journal().outline.producer.clone().unwrap();
    assert_eq!(Dialect::of_producer(&producer), Some(Dialect::Prosper));
}
