//! Captures that are cut, corrupted or made to do harm. Each must end, with refusals or a message.

use super::*;
use crate::capture::LoadState;
use crate::refusal::RefusalKind;
use crate::replay::ReplayError;

fn kinds(replayer: &Replayer) -> Vec<RefusalKind> {
    replayer.journal().refusals.all().map(|(_, refused)| refused.refusal.kind).collect()
}

#[test]
fn the_readable_part_of_a_cut_capture_is_replayed() {
    let capture = Busy::new(2).capture;
    let mut replayer = replayer(&capture[..capture.len() - 50], Settings::default());
    replayer.seek(Position::End).unwrap();
    assert_eq!((replayer.totals().events, kinds(&replayer)), (Busy::EVENTS_A_FRAME, vec![]));
    let LoadState::Damaged(damage) = replayer.capture().status().state else { panic!("the cut went unnoticed") };
    assert_eq!(replayer.seek(crate::capture::EventId(Busy::EVENTS_A_FRAME)), Err(ReplayError::Capture(damage)));
}

#[test]
fn work_past_the_limits_is_refused_and_the_frame_goes_on() {
    let mut scene = Scene::new();
    let counter = scene.upload(&[0_u32]);
    scene.compute_program(COUNT, WaveSize::Wave32, [1, 1, 1], &descriptors::raw(counter, 4));
    scene.dispatch([65535; 3]);
    scene.target(Format::RGBA8, 1, 1);
    paint(&mut scene, [1.0; 4], [0, 0, 1, 1]);
    scene.draw(Primitive::Triangles, u32::MAX);
    scene.packet(PacketOpcode::DRAW_INDIRECT_MULTI.0, &[0, 0, 0, 0, u32::MAX, 0, 0, 0, 2]);
    scene.packet(PacketOpcode::DMA_DATA.0, &[2 << 29, 0, 0, pointer(counter)[0], pointer(counter)[1], (1 << 26) - 4]);
    scene.dispatch([1, 1, 1]);

    let mut replayer = replayer(&scene.finish(), Settings::default());
    replayer.seek(Position::End).unwrap();
    let limit = RefusalKind::InputLimit;
    assert_eq!(kinds(&replayer), [limit, limit, limit, RefusalKind::MissingMemory]);
    assert_eq!(replayer.captured_bytes(crate::capture::Span::new(counter, 1)), [Some(1)]);
}

/// `WAVELENS_CORRUPTIONS` sets the number of rounds, for a longer search.
#[test]
fn corrupted_captures_end_without_a_panic_or_a_device_error() {
    let rounds = std::env::var("WAVELENS_CORRUPTIONS").map_or(120, |rounds| rounds.parse().unwrap());
    let sound = Busy::new(1).capture;
    // Most of the file is padding, whose corruption proves little.
    let telling: Vec<_> = (8..sound.len() - 4).filter(|&at| sound[at] != 0).collect();
    let (mut damaged, mut refused) = (0, 0);
    for seed in 0..rounds {
        let (mut capture, mut random) = (sound.clone(), fastrand::Rng::with_seed(seed));
        for _ in 0..random.u32(1..6) {
            let at = telling[random.usize(..telling.len())];
            match random.u32(..3) {
                0 => capture[at] ^= 1 << random.u32(..8),
                1 => capture[at + random.usize(..4)] = random.u8(..),
                _ => capture[at & !3..][..4].copy_from_slice(&[0, u32::MAX, 1 << 31][random.usize(..3)].to_le_bytes()),
            }
        }
        println!("seed {seed}");
        let mut replayer = replayer(&capture, Settings::default());
        assert_eq!(replayer.seek(Position::End), Ok(()));
        damaged += u64::from(matches!(replayer.capture().status().state, LoadState::Damaged(_)));
        refused += u64::from(!kinds(&replayer).is_empty());
    }
    assert!(damaged > 0 && refused > 0 && damaged + refused < rounds, "{damaged} damaged, {refused} refused");
}
