use super::*;
use crate::capture::{CaptureWriter, GuestMemory, Record, Records, Span};
use crate::replay::executor::Executor;
use crate::replay::{Outliner, Stop};

#[test]
fn records_that_are_handed_over_one_at_a_time_draw_what_a_replay_draws() {
    let busy = Busy::new(2);
    let capture = Capture::from_bytes(busy.capture.clone()).unwrap();
    capture.wait();
    // Only its renderer is used.
    let mut idle = replayer(&Scene::new().finish(), Settings::default());
    let (mut executor, mut records, renderer) = (Executor::default(), Records::new(capture), idle.renderer());
    while let Some(record) = records.read().unwrap() {
        executor.apply(&record, renderer).unwrap();
        while let Some(packet) = executor.next_event(renderer, |_| ()) {
            assert_eq!(executor.execute(&packet, renderer).refusal, None);
        }
        if let Record::Frame { .. } = record {
            renderer.end_frame().unwrap();
        }
    }
    let (mut whole, counters) = (replayed(&busy.capture, Settings::default()), Span::new(busy.counters, 32));
    assert_eq!(picture(&mut idle), picture(&mut whole));
    assert_eq!(idle.captured_bytes(counters), whole.captured_bytes(counters));
}

#[test]
fn a_walk_without_a_device_holds_only_the_memory_that_it_reads() {
    let mut scene = Scene::new();
    let texels = scene.allocate(16 << 20);
    (0..1024).for_each(|piece| scene.write(texels + piece * (16 << 10), &[1_u32; 4 << 10]));
    scene.dispatch([1; 3]);
    let mut outliner = Outliner::new(&Capture::from_bytes(scene.finish()).unwrap());
    let events = std::iter::from_fn(|| outliner.advance()).filter(|stop| matches!(stop, Stop::Event(_))).count();
    assert_eq!(events, 1);
    assert!(outliner.memory.held_bytes() < 128 << 10, "{}", outliner.memory.held_bytes());
}

#[test]
fn deferred_writes_read_back_as_the_capture_made_them() {
    const BYTES: u64 = 150_000;
    let mut random = fastrand::Rng::with_seed(8);
    let mappings = [0, 1].map(|index| Span::new(Address::new(0x10_0000 + index * BYTES), BYTES));
    let (mut writer, mut eager) = (CaptureWriter::new(Vec::new()).unwrap(), GuestMemory::default());
    let map = |writer: &mut CaptureWriter<Vec<u8>>, eager: &mut GuestMemory, span: Span| {
        writer.map(span.start, span.bytes).unwrap();
        eager.map(span).unwrap();
    };
    mappings.into_iter().for_each(|span| map(&mut writer, &mut eager, span));
    for round in 0..9000 {
        let mut bytes = vec![0; if round < 30 { random.usize(1..BYTES as usize) } else { random.usize(1..40) }];
        random.fill(&mut bytes);
        let address = mappings[0].start + random.u64(..=2 * BYTES - bytes.len() as u64);
        writer.write(address, &bytes).unwrap();
        eager.write(address, &bytes).unwrap();
        if round == 20 {
            writer.unmap(mappings[1].start).unwrap();
            eager.unmap(mappings[1].start);
            map(&mut writer, &mut eager, mappings[1]);
        }
    }
    let mut outliner = Outliner::new(&Capture::from_bytes(writer.finish().unwrap()).unwrap());
    while outliner.advance().is_some() {}
    let mut lazy = vec![0; 2 * BYTES as usize];
    outliner.memory.read(mappings[0].start, &mut lazy).unwrap();
    assert!(lazy == eager.read_vec(Span::new(mappings[0].start, 2 * BYTES)).unwrap());
}
