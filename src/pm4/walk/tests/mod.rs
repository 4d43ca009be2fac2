//! Tests of the walker, on packets in plain memory.

mod fields;

use super::*;
use crate::pm4::state::{IndexBuffer, IndexFormat};

const COMMANDS: u32 = 0x1_0000;
const DATA: u32 = 0x8_0000;
const USER_DATA: Register = Register::SPI_SHADER_USER_DATA_GS_0;
const USER_OFFSET: u32 = (USER_DATA.0 - Register::SH_BASE.0) / 4;

fn packet(opcode: Op, body: &[u32]) -> Vec<u32> {
    [&[PacketHeader::new(opcode, body.len()).0], body].concat()
}

fn draw(count: u32) -> Vec<u32> {
    packet(Op::DRAW_INDEX_AUTO, &[count, 2])
}

fn buffer(address: u32, words: u32, chain: bool) -> Vec<u32> {
    packet(Op::INDIRECT_BUFFER, &[address, 0, words | u32::from(chain) << 20])
}

fn at(address: u32) -> Address {
    Address::new(address.into())
}

struct Processor {
    walker: Walker,
    memory: GuestMemory,
    notes: Vec<String>,
}

impl Processor {
    fn new(data: &[u32]) -> Self {
        let mut memory = GuestMemory::default();
        memory.map(Span::new(at(COMMANDS), 1 << 20)).unwrap();
        memory.write(at(DATA), bytemuck::cast_slice(data)).unwrap();
        Self { walker: Walker::default(), memory, notes: Vec::new() }
    }

    fn submit(&mut self, queue: Queue, packets: &[Vec<u32>]) {
        let words = packets.concat();
        self.memory.write(at(COMMANDS), bytemuck::cast_slice(&words)).unwrap();
        self.walker.submit(queue, Span::new(at(COMMANDS), 4 * words.len() as u64));
    }

    fn step(&mut self) -> Option<Action> {
        let EventPacket { action, notes, .. } = self.walker.step(&mut self.memory, |_| {})?;
        self.notes.extend(notes);
        if let Action::Write { to, bytes, .. } = &action {
            _ = self.memory.write(*to, bytes);
        }
        Some(action)
    }

    /// Runs a submission, and gives a line for each event.
    fn run(&mut self, packets: &[Vec<u32>]) -> Vec<String> {
        self.submit(Queue::Graphics, packets);
        let line = |action| match action {
            Action::Draw(call) => format!("draw {}", call.count),
            Action::Dispatch(call) => format!("dispatch {:?}", call.dimensions),
            Action::IndirectDraws(draws) => format!("{} draws", draws.count),
            Action::Write { to, bytes, .. } => format!("write {bytes:?} to {to}"),
            Action::Fill { span, word } => format!("fill {span} with {word}"),
            Action::Copy { to, from } => format!("copy {from} to {to}"),
            Action::StoreCounters { to, counter } => format!("store {counter:?} to {to}"),
            Action::Flip => "flip".to_owned(),
            Action::Skip(reason) => format!("skip: {reason}"),
            Action::Refuse(refusal) => refusal.to_string(),
        };
        std::iter::from_fn(|| self.step()).map(line).collect()
    }

    fn get(&self, register: Register) -> u32 {
        self.walker.state().registers.get(register)
    }
}

#[test]
fn a_called_buffer_returns_and_a_chained_one_does_not() {
    let mut processor = Processor::new(&draw(2));
    let events = processor.run(&[draw(1), buffer(DATA, 3, false), draw(3), buffer(DATA, 3, true), draw(4)]);
    assert_eq!(events, ["draw 1", "draw 2", "draw 3", "draw 2"]);
}

#[test]
fn a_buffer_that_leads_back_to_itself_ends_its_submission() {
    for chain in [false, true] {
        let events = Processor::new(&buffer(DATA, 4, chain)).run(&[buffer(DATA, 4, false), draw(1)]);
        let message = "the command buffer at 0x80000 leads back to itself; the rest of the submission was not run";
        assert_eq!(events, [format!("input_limit: {message}")]);
    }
}

#[test]
fn nesting_and_fan_out_are_limited() {
    let deep: Vec<_> = (1..20).flat_map(|level| buffer(DATA + 16 * level, 4, false)).collect();
    assert!(Processor::new(&deep).run(&[buffer(DATA, 4, false)])[0].contains("nested more than 8 deep"));
    let level = |level: u32| buffer(DATA + 1024 * level, if level < 6 { 256 } else { 0 }, false).repeat(64);
    let wide: Vec<_> = (1..=6).flat_map(level).collect();
    assert!(Processor::new(&wide).run(&[buffer(DATA, 256, false)])[0].contains("more than 65536 command buffers"));
}

#[test]
fn nothing_is_passed_over_in_silence() {
    let unknown = packet(Op(0xf3), &[1, 2]);
    let padding = vec![0xffff_1000, 0x8000_0000];
    let events = Processor::new(&[]).run(&[
        unknown,
        padding,
        packet(Op::DISPATCH_DIRECT, &[1]),
        buffer(0x4000_0000, 4, false),
        draw(1),
        vec![0],
        draw(2),
    ]);
    let expected = [
        "unknown_packet: packet 0xf3, with 2 words of body, is not a packet that Wavelens knows",
        "unknown_packet: DISPATCH_DIRECT has 1 words of body, and needs 4",
        "missing_memory: a command buffer cannot be read: the memory at 0x40000000 was not captured",
        "draw 1",
        "unknown_packet: 0x00000000 at 0x10038 is not a type-3 packet header; the last 16 bytes of its buffer were not run",
    ];
    assert_eq!(events, expected);
}

#[test]
fn a_register_knows_its_packet_and_whether_it_changed_since_the_last_draw() {
    let set = |values: &[u32]| packet(Op::SET_SH_REG, &[&[USER_OFFSET], values].concat());
    let fence = packet(Op::WRITE_DATA, &[5 << 8, DATA, 0, 1]);
    let mut processor = Processor::new(&[]);
    processor.run(&[set(&[1, 2, 3]), draw(1), set(&[9, 9]), fence, set(&[1, 5]), draw(2)]);
    let origin = |index| processor.walker.state().origin(USER_DATA.plus(index)).unwrap();
    assert_eq!([0, 1, 2].map(|index| origin(index).changed_from), [None, Some(2), None]);
    assert_eq!([0, 2].map(|index| (origin(index).packet.event.0, origin(index).packet.index)), [(2, 0), (0, 0)]);
    let packets = processor.walker.packets();
    assert_eq!(packets.iter().map(|packet| packet.opcode).collect::<Vec<_>>(), [Op::SET_SH_REG, Op::DRAW_INDEX_AUTO]);
    let field = &packets[0].fields()[1];
    assert_eq!((&*field.name, &*field.text), ("SPI_SHADER_USER_DATA_GS_1", "0x00000005"));
}

#[test]
fn each_queue_keeps_its_own_registers_between_submissions() {
    let mut processor = Processor::new(&[]);
    for (queue, value) in [(Queue::Graphics, 1), (Queue::Compute, 2)] {
        processor.submit(queue, &[packet(Op::SET_SH_REG, &[USER_OFFSET, value])]);
        assert_eq!(processor.step(), None);
    }
    processor.run(&[draw(1)]);
    assert_eq!(processor.get(USER_DATA), 1);
}

#[test]
fn registers_are_loaded_from_memory() {
    let mut processor = Processor::new(&[10, 11, USER_OFFSET + 5, 12]);
    processor.run(&[
        packet(Op::LOAD_SH_REG_INDEX, &[DATA, 0, USER_OFFSET, 2]),
        packet(Op::LOAD_SH_REG, &[DATA - 4 * (USER_OFFSET + 2), 0, USER_OFFSET + 3, 1]),
        packet(Op::COPY_DATA, &[1, DATA, 0, USER_DATA.plus(4).0 / 4, 0]),
        packet(Op::LOAD_SH_REG_INDEX, &[DATA + 8, 0, 1 << 31, 1]),
        packet(Op::CONTEXT_REG_RMW, &[(Register::CB_TARGET_MASK.0 - Register::CONTEXT_BASE.0) / 4, 0xff, 0x312]),
    ]);
    assert_eq!(processor.walker.state().registers.array(USER_DATA), [10, 11, 0, 11, 10, 12]);
    assert_eq!(processor.get(Register::CB_TARGET_MASK), 0xffff_ff12);
}

#[test]
fn a_list_sets_registers_of_each_bank_and_its_placeholders_set_none() {
    for opcode in [Op::LOAD_SH_REG_INDEX, Op::LOAD_CONTEXT_REG_INDEX, Op::LOAD_UCONFIG_REG_INDEX] {
        let mut processor = Processor::new(&[1 << 28 | 0x242, 7, 1 << 31 | 0x242, 8, u32::MAX, 9]);
        assert!(processor.run(&[packet(opcode, &[DATA, 0, 1 << 31, 3])]).is_empty());
        let state = processor.walker.state();
        let set: Vec<_> =
            state.written().into_iter().filter(|&(register, _)| state.origin(register).is_some()).collect();
        assert_eq!(set, [(opcode.register_base().unwrap().plus(0x242), 7)]);
    }
}

#[test]
fn indirect_draws_take_their_count_and_arguments_from_memory() {
    let mut processor = Processor::new(&[2, 0, 0, 0, 3, 1, 0, 0, 0, 6, 2, 4, 100, 7]);
    let multi = [16, USER_OFFSET, USER_OFFSET + 1, 3 << 30 | (USER_OFFSET + 2), 9, DATA, 0, 20, 0];
    processor.submit(
        Queue::Graphics,
        &[
            packet(Op::SET_BASE, &[1, DATA, 0]),
            packet(Op::INDEX_TYPE, &[1]),
            packet(Op::INDEX_BASE, &[0x5000, 0]),
            packet(Op::INDEX_BUFFER_SIZE, &[30]),
            packet(Op::DRAW_INDEX_INDIRECT_MULTI, &multi),
        ],
    );
    let Some(Action::IndirectDraws(draws)) = processor.step() else { panic!("no draws") };
    assert_eq!(draws.count, 2);
    let indices = Some(IndexBuffer { address: at(0x5010), capacity: 26, format: IndexFormat::U32 });
    let call = processor.walker.indirect_draw(&draws, 1, &mut processor.memory);
    assert_eq!(call, Ok(DrawCall { count: 6, instances: 2, indices }));
    assert_eq!(processor.walker.state().registers.array(USER_DATA), [100, 7, 1]);
}

#[test]
fn indirect_dispatches_have_a_form_for_each_queue() {
    let events = Processor::new(&[1, 2, 3, 4]).run(&[
        packet(Op::SET_BASE, &[1, DATA, 0]),
        packet(Op::DISPATCH_INDIRECT, &[4, 1]),
        packet(Op::DISPATCH_INDIRECT, &[DATA, 0, 1]),
    ]);
    assert_eq!(events, ["dispatch [2, 3, 4]", "dispatch [1, 2, 3]"]);
}

#[test]
fn transfers_and_fences_are_events_and_prefetches_are_not() {
    let events = Processor::new(&[5]).run(&[
        packet(Op::DMA_DATA, &[2 << 20, DATA, 0, DATA, 0, 64]),
        packet(Op::DMA_DATA, &[3 << 29 | 3 << 20, DATA, 0xffff_0000, 0x100, 0, 64]),
        packet(Op::DMA_DATA, &[2 << 29, 7, 0, DATA, 0, 16]),
        packet(Op::RELEASE_MEM, &[0x52d, 0, 0, 0, 0, 0, 0]),
        packet(Op::RELEASE_MEM, &[0x52d, 2 << 29, DATA + 8, 0, 1, 2, 0]),
        packet(Op::ATOMIC_MEM, &[15, DATA, 0, 3, 0, 0, 0, 0]),
    ]);
    let expected = [
        "copy 64 bytes at 0x80000 to 0x100",
        "fill 16 bytes at 0x80000 with 7",
        "write [1, 0, 0, 0, 2, 0, 0, 0] to 0x80008",
        "write [8, 0, 0, 0] to 0x80000",
    ];
    assert_eq!(events, expected);
}

#[test]
fn conditions_and_predicates_leave_packets_out() {
    let predicated = |count| [&[draw(count)[0] | 1], &draw(count)[1..]].concat();
    let events = Processor::new(&[0, 1]).run(&[
        packet(Op::COND_EXEC, &[DATA, 0, 0, 3]),
        draw(1),
        packet(Op::COND_EXEC, &[DATA + 4, 0, 0, 3]),
        draw(2),
        packet(Op::SET_PREDICATION, &[4 << 16 | 1 << 8, DATA, 0]),
        predicated(3),
        draw(4),
        packet(Op::SET_PREDICATION, &[0, 0, 0]),
        predicated(5),
    ]);
    assert_eq!(events, ["draw 2", "skip: its predicate is false", "draw 4", "draw 5"]);
}

#[test]
fn a_wait_that_never_ends_is_cut() {
    let wait = |value| packet(Op::WAIT_REG_MEM, &[0x13, DATA, 0, value, u32::MAX, 4]);
    let events = Processor::new(&[6]).run(&[wait(6), wait(7), draw(1)]);
    let message = "loop_bound: the wait for [0x80000] == 0x7 never ends, as the value is 0x6; it was cut";
    assert_eq!(events, [message, "draw 1"]);
}

#[test]
fn a_packet_can_rewrite_the_next_one() {
    let events = Processor::new(&[]).run(&[packet(Op::WRITE_DATA, &[5 << 8, COMMANDS + 24, 0, 9]), draw(1)]);
    assert_eq!(events[1], "draw 9");
}

#[test]
fn random_packets_end_and_can_be_listed() {
    let mut random = fastrand::Rng::with_seed(3);
    let known: Vec<_> = (0..=255).map(Op).filter(|opcode| opcode.name().is_some()).collect();
    let mut events = 0;
    for _ in 0..200 {
        let packets: Vec<_> = (0..40)
            .map(|_| {
                let (opcode, length) = (known[random.usize(..known.len())], random.usize(1..10));
                let word = |_| [0, 1, DATA, COMMANDS, u32::MAX, random.u32(..)][random.usize(..6)];
                packet(opcode, &(0..length).map(word).collect::<Vec<_>>())
            })
            .collect();
        let mut processor = Processor::new(&[1, 2, 3]);
        processor.submit(Queue::Graphics, &packets);
        while processor.step().is_some() {
            events += 1;
            processor.walker.packets().iter().for_each(|packet| drop(packet.fields()));
        }
    }
    assert!(events > 1000, "only {events} events were reached");
}
