//! Tests of what single fields of packets do.

use super::*;

const TARGET_MASK: u32 = (Register::CB_TARGET_MASK.0 - Register::CONTEXT_BASE.0) / 4;
const TO_MEMORY: u32 = 5 << 8;

fn with_flags(flags: u32, mut packet: Vec<u32>) -> Vec<u32> {
    packet[0] |= flags;
    packet
}

fn set_mask(value: u32) -> Vec<u32> {
    packet(Op::SET_CONTEXT_REG, &[TARGET_MASK, value])
}

/// Compares the 64 bits at `DATA`.
fn branch(mode: u32, function: u32, [mask, reference]: [u64; 2], then: [u32; 2], otherwise: [u32; 2]) -> Vec<u32> {
    let operands: [u32; 4] = bytemuck::cast([mask, reference]);
    let buffers = [then[0], 0, then[1], otherwise[0], 0, otherwise[1]];
    packet(Op::INDIRECT_BUFFER, &[&[mode | function << 8, DATA, 0][..], &operands, &buffers].concat())
}

fn atomic(control: u32, operand: u64, comparand: u64) -> Vec<u32> {
    let operands: [u32; 4] = bytemuck::cast([operand, comparand]);
    packet(Op::ATOMIC_MEM, &[&[control, DATA, 0][..], &operands, &[0]].concat())
}

#[test]
fn a_branch_makes_each_comparison_on_64_masked_bits() {
    let data = [vec![0xf5, 1], draw(1), draw(2)].concat();
    // Whether the value passes when it is less than, equal to and greater than the reference.
    for (function, passes) in (0..).zip(["yyy", "ynn", "yyn", "nyn", "yny", "nyy", "nny"]) {
        for (reference, passes) in [2 << 32, 1 << 32 | 5, 6].into_iter().zip(passes.chars()) {
            for (mode, failed) in [(1, &[][..]), (2, &["draw 2"])] {
                let packet = branch(mode, function, [!0xf0, reference], [DATA + 8, 3], [DATA + 20, 3]);
                let expected = if passes == 'y' { &["draw 1"] } else { failed };
                assert_eq!(Processor::new(&data).run(&[packet]), expected, "function {function}, {reference:#x}");
            }
        }
    }
}

#[test]
fn a_loop_of_branches_runs_until_its_counter_ends_it() {
    let looped = |step: Vec<u32>| {
        let again = branch(1, 1, [!0, 20], [DATA + 8, step.len() as u32 + 14], [0, 0]);
        Processor::new(&[vec![0, 0], step, again.clone()].concat()).run(&[again])
    };
    let events = looped(atomic(15, 1, 0));
    assert_eq!((events.len(), &*events[19]), (20, "write [20, 0, 0, 0] to 0x80000"));
    assert!(looped(set_mask(1))[0].contains("leads back to itself"));
}

#[test]
fn atomics_give_what_the_cache_would() {
    const WIDE: u32 = 1 << 5;
    let (single, double) = (|value: f32| u64::from(value.to_bits()), f64::to_bits);
    for (control, old, operand, comparand, expected) in [
        (1, single(-0.0), 7, single(0.0), 7),
        (1, single(f32::NAN), 7, single(f32::NAN), single(f32::NAN)),
        (2, single(-1.0), single(-2.0), 0, single(-2.0)),
        (2, single(f32::NAN), single(3.0), 0, single(3.0)),
        (3, single(-0.0), single(0.0), 0, single(0.0)),
        (3 | WIDE, double(1.0), double(f64::NAN), 0, double(1.0)),
        (3, 0, 1, 0, 1),
        (11, 0, 1, 0, 0),
        (9 | WIDE, 1, double(2.0), 0, double(2.0)),
        (7, 9 << 32 | 1, 8 << 32 | 2, 0, 9 << 32 | 2),
        (8, 5, 6, 1 << 32 | 5, 6),
        (8 | WIDE, 5, 6, 1 << 32 | 5, 5),
        (15, 0xffff_ffff, 2, 0, 1),
        (15 | WIDE | 1 << 6, 0xffff_ffff, 2, 0, 0x1_0000_0001),
        (16, 1, 2, 0, 0xffff_ffff),
        (17, 1, 0xffff_ffff, 0, 0xffff_ffff),
        (17 | WIDE, 1, 0xffff_ffff, 0, 1),
        (18, 1, 0xffff_ffff, 0, 1),
        (19, 0xffff_ffff, 1, 0, 1),
        (20, 1, 0xffff_ffff, 0, 0xffff_ffff),
        (21, 6, 3, 0, 2),
        (22, 6, 3, 0, 7),
        (23, 6, 3, 0, 5),
        (24, 2, 3, 0, 3),
        (24, 3, 3, 0, 0),
        (25, 3, 3, 0, 2),
        (25, 0, 3, 0, 3),
        (25, 4, 3, 0, 3),
    ] {
        let mut processor = Processor::new(&bytemuck::cast::<u64, [u32; 2]>(old));
        processor.run(&[atomic(control, operand, comparand)]);
        assert_eq!(
            processor.memory.words(at(DATA)).map(control::wide),
            Ok(expected),
            "operation {control:#x} on {old:#x}"
        );
    }
}

#[test]
fn an_atomic_returns_the_old_value_and_a_lock_that_is_held_is_cut() {
    let lock = atomic(8 | 1 << 8, 1, 4);
    let events =
        Processor::new(&[4]).run(&[lock.clone(), packet(Op::COPY_DATA, &[6 | TO_MEMORY, 0, 0, DATA + 8, 0]), lock]);
    let cut = "loop_bound: ATOMIC_MEM loops until [0x80000] == 0x4, but the value is 0x1; it was cut";
    assert_eq!(events, ["write [1, 0, 0, 0] to 0x80000", "write [4, 0, 0, 0] to 0x80008", cut]);
}

#[test]
fn the_context_is_pushed_and_popped() {
    let state = |command| packet(Op::CLEAR_STATE, &[command]);
    let mut processor = Processor::new(&[]);
    for (packets, mask) in [
        (vec![set_mask(3), state(1)], 3),
        (vec![set_mask(0), state(2)], 3),
        (vec![state(3)], u32::MAX),
        (vec![state(2)], 3),
    ] {
        assert!(processor.run(&packets).is_empty());
        assert_eq!(processor.get(Register::CB_TARGET_MASK), mask);
    }
    assert_eq!(processor.run(&[state(2)]), ["unsupported_state: CLEAR_STATE pops a state that was not pushed"]);
}

#[test]
fn draws_and_dispatches_have_their_own_bases_and_an_indirect_draw_fills_its_registers() {
    let mut processor = Processor::new(&[3, 4, 2, 100, 7, 0, 0, 0, 0, 0, 0, 0, 0x5000, 0, 30, 1]);
    processor.submit(
        Queue::Graphics,
        &[
            packet(Op::SET_BASE, &[1, DATA, 0]),
            with_flags(2, packet(Op::SET_BASE, &[1, DATA + 8, 0])),
            packet(Op::INDEX_ATTRIBUTES_INDIRECT, &[DATA + 32, 0, 1]),
            packet(Op::DRAW_INDEX_INDIRECT, &[0, (USER_OFFSET + 1) << 16 | USER_OFFSET, 1 << 28 | 0x280, 0]),
            packet(Op::DISPATCH_INDIRECT, &[0, 1]),
            packet(Op::DRAW_INDEX_OFFSET_2, &[3, 5, 3, 0]),
        ],
    );
    let indexed = |address, capacity| DrawCall {
        count: 3,
        instances: 4,
        indices: Some(IndexBuffer { address: at(address), capacity, format: IndexFormat::U32 }),
    };
    let Some(Action::IndirectDraws(draws)) = processor.step() else { panic!("no draws") };
    assert_eq!(processor.walker.indirect_draw(&draws, 0, &mut processor.memory), Ok(indexed(0x5008, 28)));
    assert_eq!(draws.argument_registers().map(|register| processor.get(register)).collect::<Vec<_>>(), [100, 2]);
    assert_eq!(processor.step(), Some(Action::Dispatch(DispatchCall { dimensions: [2, 100, 7], initiator: 1 })));
    assert_eq!(processor.step(), Some(Action::Draw(indexed(0x5014, 3))));
    assert!(processor.notes.is_empty(), "{:?}", processor.notes);
}

#[test]
fn swapped_indices_are_refused_and_other_draws_are_not() {
    let events = Processor::new(&[]).run(&[
        packet(Op::INDEX_TYPE, &[1 << 2]),
        packet(Op::DRAW_INDEX_2, &[3, DATA, 0, 3, 0]),
        draw(1),
    ]);
    assert_eq!(
        events,
        ["unsupported_state: DRAW_INDEX_2 is not replayed with indices whose bytes are swapped", "draw 1"]
    );
}

#[test]
fn context_control_turns_loads_off_and_has_them_see_what_was_shadowed() {
    const CONTEXT: u32 = 1 << 31 | 2;
    let control = |load, shadow| packet(Op::CONTEXT_CONTROL, &[load, shadow]);
    let load = |word: u32| packet(Op::LOAD_CONTEXT_REG, &[DATA + 4 * word - 4 * TARGET_MASK, 0, TARGET_MASK, 1]);
    let mut processor = Processor::new(&[5, 6]);
    for (packets, mask) in [
        (vec![set_mask(1), control(1 << 31, 0), load(0)], 1),
        (vec![control(CONTEXT, CONTEXT), load(0)], 5),
        (vec![set_mask(2), load(1)], 6),
        (vec![load(0)], 2),
    ] {
        processor.run(&packets);
        assert_eq!(processor.get(Register::CB_TARGET_MASK), mask);
    }
    processor.walker.preset(Register::CB_TARGET_MASK, 9);
    processor.run(&[load(1)]);
    assert_eq!(processor.get(Register::CB_TARGET_MASK), 9);
}

#[test]
fn a_list_shows_its_registers_and_is_their_origin() {
    let mut processor = Processor::new(&[0, 0, TARGET_MASK, 3, u32::MAX, 0]);
    let list = packet(Op::LOAD_CONTEXT_REG_INDEX, &[1, 8, 1 << 31, 2]);
    processor.run(&[packet(Op::SET_BASE, &[4, DATA, 0]), list, draw(1)]);
    let origin = processor.walker.state().origin(Register::CB_TARGET_MASK).unwrap();
    let packet = processor.walker.packets().remove(origin.packet.index as usize);
    let named: Vec<_> =
        packet.fields().into_iter().filter(|field| field.register.is_some()).map(|it| (it.name, it.text)).collect();
    assert_eq!(
        (packet.opcode, named),
        (Op::LOAD_CONTEXT_REG_INDEX, vec![("CB_TARGET_MASK".into(), "0x00000003".into())])
    );
}

#[test]
fn dma_and_masks_reach_registers() {
    let mut processor = Processor::new(&[1, 2, 3]);
    let events = processor.run(&[
        packet(Op::DMA_DATA, &[0, DATA, 0, USER_DATA.0, 0, 1 << 27 | 8]),
        packet(Op::DMA_DATA, &[0, DATA, 0, USER_DATA.plus(2).0, 0, 1 << 27 | 1 << 29 | 12]),
        packet(Op::REG_RMW, &[(1 << 30) | (USER_DATA.plus(2).0 / 4), !3, USER_DATA.plus(1).0 / 4]),
        packet(Op::DMA_DATA, &[0, USER_DATA.plus(1).0, 0, DATA, 0, 1 << 26 | 8]),
        packet(Op::DMA_DATA, &[0, DATA, 0, DATA + 64, 0, 1 << 28 | 8]),
    ]);
    assert_eq!(processor.walker.state().registers.array(USER_DATA), [1, 2, 2, 0]);
    let refusal = "unsupported_state: DMA_DATA is not replayed with a fixed address in memory";
    assert_eq!(events, ["write [2, 0, 0, 0, 2, 0, 0, 0] to 0x80000", refusal]);
}

#[test]
fn the_constant_engine_dumps_what_it_was_given() {
    let mut processor = Processor::new(&[1, 2]);
    let events = processor.run(&[
        packet(Op::LOAD_CONST_RAM, &[DATA, 0, 2, 32]),
        packet(Op::WRITE_CONST_RAM, &[40, 3]),
        packet(Op::DUMP_CONST_RAM, &[1 << 30 | 36, 2, DATA, 0]),
        packet(Op::WAIT_ON_CE_COUNTER, &[0]),
        draw(1),
    ]);
    assert_eq!(events, ["write [2, 0, 0, 0, 3, 0, 0, 0] to 0x80000", "draw 1"]);
    assert!(processor.notes.is_empty());
    processor.run(&[packet(Op::WAIT_ON_DE_COUNTER_DIFF, &[1]), draw(1)]);
    assert!(processor.notes[0].starts_with("WAIT_ON_DE_COUNTER_DIFF did not wait"));
}

#[test]
fn fences_add_statistics_are_skipped_and_devices_are_selected() {
    let events = Processor::new(&[5]).run(&[
        packet(Op::RELEASE_MEM, &[0x528, 7 << 29, DATA, 0, 2, 0, 0]),
        packet(Op::GET_LOD_STATS, &[0, 0, 0, 0]),
        packet(Op::GET_LOD_STATS, &[64, DATA, 0, 0]),
        packet(Op::EVENT_WRITE, &[0x138, 0x400, 0]),
        packet(Op::PRED_EXEC, &[2 << 24 | 3]),
        draw(1),
        packet(Op::PRED_EXEC, &[3 << 24 | 3]),
        draw(2),
    ]);
    let skip = "skip: LOD statistics are not replayed, so their buffer is unchanged";
    assert_eq!(events, ["write [7, 0, 0, 0] to 0x80000", skip, "draw 2"]);
}

#[test]
fn a_note_goes_to_the_next_event_alone() {
    let mut processor = Processor::new(&[]);
    processor.run(&[packet(Op::COPY_DATA, &[0, 0x8010 / 4, 0, USER_DATA.0 / 4, 0]), packet(Op::REWIND, &[0])]);
    processor.run(&[draw(1), draw(2)]);
    let [unset, rewind] = &processor.notes[..] else { panic!("{:?}", processor.notes) };
    assert!(unset.contains("which no packet has set") && rewind.contains("valid = 0"), "{unset}; {rewind}");
}

#[test]
fn the_walker_runs_every_packet_that_the_table_has() {
    for opcode in (0..=255).map(Op) {
        let body = [0; 3].repeat(if opcode == Op::INDIRECT_BUFFER { 1 } else { 3 });
        let found = unreplayed(PacketHeader::new(opcode, body.len()), opcode, &body);
        if found.iter().all(|found| found.refusal.is_none()) {
            let events = Processor::new(&[]).run(&[packet(opcode, &body)]);
            assert!(!events.contains(&format!("unsupported_state: {opcode} is not replayed")), "{opcode}");
        }
    }
}
