//! A console's starting registers, its flips, and chips that are not replayed.

use super::*;
use crate::capture::{FrameId, Queue};
use crate::pm4::{PacketHeader, PacketOpcode as Op, Register};
use crate::replay::{ReplayError, measure};
use crate::scene::Replayed;

/// The label of display buffer 0. No capture here maps it.
const LABEL: [u32; 2] = [0x8000_40a0, 0xc];

pub(super) fn console() -> Scene {
    Scene::on_device(1013, 0)
}

pub(super) fn packet(opcode: Op, body: &[u32]) -> Vec<u32> {
    [&[PacketHeader::new(opcode, body.len()).0], body].concat()
}

pub(super) fn submit(scene: &mut Scene, packets: &[Vec<u32>]) {
    scene.submit();
    let words = packets.concat();
    let commands = scene.upload(&words);
    scene.writer().submit(Queue::Graphics, commands, 4 * words.len() as u64).unwrap();
}

fn tag(value: u32) -> Vec<u32> {
    vec![0xc001_7904, 0x342, value]
}

fn release([low, high]: [u32; 2], value: u32) -> Vec<u32> {
    packet(Op::RELEASE_MEM, &[0x504, 2 << 29, low, high, value, 0, 0])
}

fn flip(label: [u32; 2]) -> Vec<u32> {
    [tag(0xc701_0101), packet(Op::WRITE_DATA, &[0x1_0000, 0xc343, 0, 7, 0]), release(label, 1)].concat()
}

fn wait_for_zero([low, high]: [u32; 2]) -> Vec<u32> {
    packet(Op::WAIT_REG_MEM64, &[0x13, low, high, 0, 0, u32::MAX, u32::MAX, 0x40])
}

fn store(to: Address, value: u32) -> Vec<u32> {
    let [low, high] = pointer(to);
    packet(Op::WRITE_DATA, &[5 << 8, low, high, value])
}

/// The number of events in each frame, which must be the same with and without a device.
fn frame_sizes(capture: &[u8]) -> Vec<u32> {
    let outlined = measure::outline(&Capture::from_bytes(capture.to_vec()).unwrap());
    let replayer = replayed(capture, Settings::default());
    assert_eq!(replayer.journal().outline.frames(), outlined.frames());
    assert_eq!(replayer.totals().frames as usize, outlined.frames().len());
    outlined.frames().iter().map(|frame| frame.events.end.0 - frame.events.start.0).collect()
}

#[test]
fn a_console_starts_and_clears_to_its_own_defaults() {
    let watched = [Register::CB_COLOR_CONTROL, Register::PA_CL_VTE_CNTL, Register::PA_CL_CLIP_CNTL];
    for (chip, expected) in [(1013, [0xcc_0010, 0x43f, 0]), (1030, [0, 0, 0x9_0000])] {
        let mut writer = crate::CaptureWriter::new(Vec::new()).unwrap();
        writer.device(chip, 0).unwrap();
        let mut cleared = Scene::on_device(chip, 0);
        submit(&mut cleared, &[packet(Op::CLEAR_STATE, &[0])]);
        for capture in [writer.finish().unwrap(), cleared.finish()] {
            let replayer = replayed(&capture, Settings::default());
            assert_eq!(watched.map(|register| replayer.registers().get(register)), expected);
        }
    }
}

#[test]
fn registers_last_unless_the_writer_asks_for_fresh_submissions() {
    for (fresh, expected) in [(false, [7, 9]), (true, [0x43f, 9])] {
        let mut scene = console();
        scene.writer().registers(&[(Register::GE_INDX_OFFSET.0, 9)]).unwrap();
        if fresh {
            scene.writer().fresh_submissions().unwrap();
        }
        scene.set(Register::PA_CL_VTE_CNTL, 7);
        submit(&mut scene, &[packet(Op::NOP, &[0])]);
        let replayer = replayed(&scene.finish(), Settings::default());
        let watched = [Register::PA_CL_VTE_CNTL, Register::GE_INDX_OFFSET];
        assert_eq!(watched.map(|register| replayer.registers().get(register)), expected);
    }
}

#[test]
fn flips_end_frames_inside_a_submission_and_between_submissions() {
    let mut scene = console();
    let word = scene.allocate(4);
    submit(&mut scene, &[store(word, 10), flip(LABEL), store(word, 11), flip(LABEL)]);
    scene.write(word, &[99]);
    submit(&mut scene, &[store(word, 12), tag(0xc701_0109)]);
    let capture = scene.finish();
    assert_eq!(frame_sizes(&capture), [2, 2, 2]);

    let mut replayed = Replayed(replayer(&capture, Settings::default()));
    for frame in [1, 2, 0, 1, 0, 2] {
        replayed.0.seek(Position::FrameEnd(FrameId(frame))).unwrap();
        assert_eq!(replayed.memory::<u32>(word, 1), [10 + frame]);
    }
    let past_the_end = replayed.0.seek(Position::FrameEnd(FrameId(3)));
    assert_eq!(past_the_end, Err(ReplayError::NoSuchFrame { wanted: FrameId(3), count: 3 }));
    let outline = &replayed.0.journal().outline;
    assert_eq!([0, 1, 2].map(|frame| outline.submissions_of(FrameId(frame))), [0..2, 1..2, 2..3]);
}

#[test]
fn a_frame_record_after_a_flip_ends_the_same_frame_and_names_its_picture() {
    let mut scene = console();
    let (label, fence, shown) = (scene.allocate(8), scene.allocate(8), scene.allocate(4));
    for _ in 0..2 {
        submit(&mut scene, &[store(shown, 1), flip(pointer(label)), release(pointer(fence), 5)]);
        scene.write(label, &[0]);
        scene.writer().end_frame(Some(shown)).unwrap();
    }
    let capture = scene.finish();
    assert_eq!(frame_sizes(&capture), [3, 3]);
    assert_eq!(replayed(&capture, Settings::default()).journal().outline.frames()[0].presented, Some(shown));
}

#[test]
fn a_frame_record_that_comes_a_submission_late_adds_no_frame() {
    let mut scene = console();
    let word = scene.allocate(4);
    submit(&mut scene, &[flip(LABEL)]);
    submit(&mut scene, &[packet(Op::NOP, &[0])]);
    scene.end_frame(None);
    submit(&mut scene, &[store(word, 1)]);
    scene.end_frame(None);
    assert_eq!(frame_sizes(&scene.finish()), [1, 1]);
}

#[test]
fn only_the_wait_for_a_display_buffer_is_let_through() {
    let mut scene = console();
    let held = pointer(scene.upload(&[1u32, 0]));
    let display_wait = |label| [tag(0xcb00_0001), wait_for_zero(label), tag(0xcb00_0021)].concat();
    submit(&mut scene, &[display_wait(LABEL), display_wait(held), wait_for_zero(held)]);
    let kinds: Vec<_> = Replayed::of(scene.finish()).refusals().iter().map(|refusal| refusal.kind.name()).collect();
    assert_eq!(kinds, ["loop_bound"]);
}

#[test]
fn a_profilers_data_on_a_pc_is_no_flip() {
    let mut scene = Scene::new();
    let word = scene.allocate(8);
    submit(&mut scene, &[flip(pointer(word)), store(word, 1)]);
    assert_eq!(frame_sizes(&scene.finish()), [2]);
}

#[test]
fn other_chips_are_refused_by_name() {
    for (chip, runs) in [(900, false), (1010, false), (1100, false), (0, true), (1030, true), (1036, true)] {
        let mut scene = Scene::on_device(chip, 0);
        let word = scene.allocate(4);
        submit(&mut scene, &[store(word, 1)]);
        let mut replayed = Replayed::of(scene.finish());
        assert_eq!(replayed.memory::<u32>(word, 1), [u32::from(runs)]);
        assert_eq!(replayed.refusals().iter().any(|refusal| refusal.message.contains(&format!("gfx{chip}"))), !runs);
        assert_eq!(replayed.0.journal().notes.all().count(), usize::from(chip == 0));
    }
}
