use super::*;
use crate::capture::{EventId, FrameId, Span};
use crate::gpu::policy::{Decision, Tables};
use crate::replay::ReplayError;
use crate::replay::inspect::Totals;

#[derive(Debug, PartialEq)]
struct Observed {
    picture: Option<Vec<u8>>,
    counters: Vec<Option<u8>>,
    registers: Vec<(crate::pm4::Register, u32)>,
    tables: Tables,
    decision: Option<Decision>,
    totals: Totals,
    translations: usize,
}

fn observe(replayer: &mut Replayer, busy: &Busy, event: u32) -> Observed {
    replayer.seek(EventId(event)).unwrap();
    Observed {
        picture: picture(replayer),
        counters: replayer.captured_bytes(Span::new(busy.counters, 4 * u64::from(COUNTERS))),
        registers: replayer.state().written(),
        tables: replayer.renderer().tables().clone(),
        decision: replayer.report().and_then(|report| Some(report.binds.first()?.decision.clone())),
        totals: replayer.totals(),
        translations: replayer.renderer().translations(),
    }
}

#[test]
fn an_event_is_the_same_by_stepping_jumping_and_going_back() {
    let (busy, events) = (Busy::new(12), 12 * Busy::EVENTS_A_FRAME);
    let mut stepper = replayer(&busy.capture, Busy::tight());
    let stepped: Vec<_> = (0..events).map(|event| observe(&mut stepper, &busy, event)).collect();
    let counts = stepper.totals().tables;
    assert_eq!(stepper.journal().refusals.all().len(), 0);
    assert!(counts.texture_drains > 0 && counts.pipeline_drains > 0, "{counts:?}");
    assert!(stepped.windows(2).filter(|pair| pair[0].picture != pair[1].picture).count() > 40);

    for event in (0..events).rev() {
        assert_eq!(observe(&mut stepper, &busy, event), stepped[event as usize], "going back to {event}");
    }
    // With room for every checkpoint, for a few, and for none.
    for checkpoint_budget in [u64::MAX, 32 << 10, 0] {
        let mut jumper =
            replayer(&busy.capture, Settings { checkpoint_budget: Some(checkpoint_budget), ..Busy::tight() });
        let mut random = fastrand::Rng::with_seed(6);
        for event in std::iter::repeat_with(|| random.u32(..events)).take(20).chain([events - 1]) {
            assert_eq!(observe(&mut jumper, &busy, event), stepped[event as usize], "jumping to {event}");
            let [nearby, others] = [true, false].map(|nearby| jumper.checkpoints.bytes_of(nearby));
            assert!(others <= checkpoint_budget && nearby / 2 <= checkpoint_budget);
        }
        let (jumped, stepped) = (jumper.journal(), stepper.journal());
        assert_eq!(jumped.residency.samples(), stepped.residency.samples());
        assert!(jumped.residency.textures().eq(stepped.residency.textures()));
    }
}

#[test]
fn a_step_back_replays_less_than_a_frame_and_a_jump_at_most_five() {
    let mut replayer = replayed(&Busy::new(40).capture, Settings::default());
    let (sender, progress) = std::sync::mpsc::channel();
    replayer.watch(move |progress| sender.send(progress.events).is_ok());
    let mut replayed_for = |event: u32| {
        replayer.seek(EventId(event)).unwrap();
        event + 1 - progress.try_iter().min().unwrap()
    };
    let last_of = |frame: u32| (frame + 1) * Busy::EVENTS_A_FRAME - 1;
    for frame in [31, 7, 23] {
        assert!(replayed_for(last_of(frame)) <= 5 * Busy::EVENTS_A_FRAME);
        assert!(replayed_for(last_of(frame) - 1) < Busy::EVENTS_A_FRAME);
    }
}

#[test]
fn steps_back_through_a_long_frame_replay_few_events_and_give_the_same_pictures() {
    const DRAWS: u32 = 300;
    let (mut scene, mut random) = (Scene::new(), fastrand::Rng::with_seed(2));
    scene.target(Format::RGBA8, 16, 16);
    for _ in 0..DRAWS {
        paint(&mut scene, [(); 4].map(|()| random.f32()), [random.u32(..12), random.u32(..12), 4, 4]);
    }
    let mut replayer = replayer(&scene.finish(), Settings::default());
    let (sender, progress) = std::sync::mpsc::channel();
    replayer.watch(move |progress| sender.send(progress.events).is_ok());
    let mut visit = |event: u32| {
        replayer.seek(EventId(event)).unwrap();
        assert!(replayer.checkpoint_use().0 <= 7);
        (picture(&mut replayer), event + 1 - progress.try_iter().min().unwrap_or(event + 1))
    };
    let stepped = Vec::from_iter((0..DRAWS).map(|event| visit(event).0));
    let mut replayed = 0;
    for event in (0..DRAWS).rev() {
        let (picture, events) = visit(event);
        assert_eq!(picture, stepped[event as usize], "going back to {event}");
        replayed += events;
    }
    assert!(replayed < 16 * DRAWS, "{replayed} events were replayed");
    for event in std::iter::repeat_with(|| random.u32(..DRAWS)).take(40) {
        assert_eq!(visit(event).0, stepped[event as usize], "jumping to {event}");
    }
}

#[test]
fn before_an_event_its_state_is_set_and_its_writes_are_not_made() {
    let busy = Busy::new(1);
    let mut replayer = replayed(&busy.capture, Settings::default());
    for (position, expected) in [(Position::After(EventId(7)), 2), (Position::Before(EventId(7)), 0)] {
        replayer.seek(position).unwrap();
        assert!(matches!(replayer.call(), Some(crate::replay::EventCall::Dispatch(_))));
        assert_eq!(replayer.captured_bytes(Span::new(busy.counters + 4, 1)), [Some(expected)]);
    }
}

#[test]
fn a_seek_that_fails_leaves_the_replay_usable() {
    let busy = Busy::new(2);
    let mut replayer = replayer(&busy.capture, Settings::default());
    replayer.watch(|progress| progress.events < 5);
    assert_eq!(replayer.seek(Position::End), Err(ReplayError::Cancelled));
    replayer.watch(|_| true);
    let message = |result: Result<(), ReplayError>| result.unwrap_err().to_string();
    assert_eq!(message(replayer.seek(EventId(18))), "there is no event 18: the capture has 18, counted from 0");
    assert_eq!(
        message(replayer.seek(Position::FrameEnd(FrameId(2)))),
        "there is no frame 2: the capture has 2, counted from 0"
    );
    assert_eq!(
        observe(&mut replayer, &busy, 10),
        observe(&mut replayed(&busy.capture, Settings::default()), &busy, 10)
    );
}

#[test]
fn hidden_and_isolated_draws_recompute_the_picture() {
    let mut scene = Scene::new();
    scene.target(Format::RGBA8, 3, 1);
    for _ in 0..2 {
        (0..3).for_each(|x| paint(&mut scene, [1.0; 4], [x, 0, 1, 1]));
        scene.end_frame(None);
    }
    let mut replayer = replayed(&scene.finish(), Settings::default());
    let mut reds = |settings, frame| {
        replayer.set_settings(settings);
        replayer.seek(Position::FrameEnd(FrameId(frame))).unwrap();
        picture(&mut replayer).unwrap().into_iter().step_by(4).collect::<Vec<_>>()
    };
    assert_eq!(reds(Settings { hidden: [EventId(0)].into(), ..Settings::default() }, 0), [0, 255, 255]);
    let isolated = Settings { isolated: Some(EventId(1)), ..Settings::default() };
    assert_eq!(reds(isolated.clone(), 0), [0, 255, 0]);
    assert_eq!(reds(isolated, 1), [255, 255, 255]);
    assert_eq!(replayer.journal().generation(), 3);
}

#[test]
fn a_change_is_replayed_from_near_the_first_event_that_it_affects_with_the_same_result() {
    let (busy, frames) = (Busy::new(30), 30);
    let event = |frame: u32, draw: u32| EventId(frame * Busy::EVENTS_A_FRAME + draw);
    let mut changed = replayed(&busy.capture, Busy::tight());
    let hash = {
        let residency = &changed.journal().residency;
        let (id, _) = residency.textures().find(|(_, history)| history.first_bound == event(20, 1)).unwrap();
        let crate::gpu::policy::TextureContent::Hashed(hash) = residency.catalog()[id].content else { panic!() };
        hash
    };
    let textures = [(hash, image::RgbaImage::new(2, 2).into())].into();
    let replaced = Settings { edits: crate::gpu::Edits { textures, ..Default::default() }.into(), ..Busy::tight() };
    for (settings, first_frame) in [
        (Settings { hidden: [event(25, 1), event(27, 7)].into(), ..Busy::tight() }, 25),
        (Settings { isolated: Some(event(21, 3)), ..Busy::tight() }, 21),
        (replaced, 20),
        (Busy::tight(), 20),
    ] {
        changed.change_settings(settings.clone());
        let kept_frames = changed.journal().frame_times().len() as u32;
        assert!((first_frame - 8..=first_frame).contains(&kept_frames), "{kept_frames} before {first_frame}");
        changed.seek(Position::End).unwrap();
        let mut fresh = replayed(&busy.capture, settings);
        for event in [event(frames - 1, 8), event(3, 2), event(first_frame, 4)] {
            assert_eq!(observe(&mut changed, &busy, event.0), observe(&mut fresh, &busy, event.0));
        }
        let (changed, fresh) = (changed.journal(), fresh.journal());
        assert_eq!(changed.residency.samples(), fresh.residency.samples());
        assert!(changed.residency.textures().eq(fresh.residency.textures()));
        assert!(changed.residency.pipelines().eq(fresh.residency.pipelines()) && changed.binds().eq(fresh.binds()));
        assert!(changed.programs().iter().map(|it| it.uses).eq(fresh.programs().iter().map(|it| it.uses)));
    }
    changed.change_settings(Settings::default());
    assert_eq!(changed.journal().drawn_events(), 0);
}

#[test]
fn steps_back_stay_short_where_one_set_of_targets_fills_the_budget() {
    let mut scene = Scene::new();
    scene.target(Format::RGBA8, 64, 64);
    (0..200).for_each(|draw| paint(&mut scene, [1.0; 4], [draw % 64, draw / 64, 1, 1]));
    let mut replayer = replayed(&scene.finish(), Settings { checkpoint_budget: Some(20 << 10), ..Settings::default() });
    let (sender, progress) = std::sync::mpsc::channel();
    replayer.seek(EventId(198)).unwrap();
    replayer.watch(move |progress| sender.send(progress.events).is_ok());
    for event in (180..198).rev() {
        replayer.seek(EventId(event)).unwrap();
        assert!(progress.try_iter().all(|done| done + 64 > event), "going back to {event}");
    }
}
