use super::*;
use crate::capture::{EventId, FrameId};
use crate::gpu::policy::{Policy, TextureId};
use crate::replay::whatif::{BindTrace, RoundsQuery, Thrash, TimeSpread, Waste};

/// Draws with each of five textures in turn, in each of three frames.
fn five_in_turn() -> Vec<u8> {
    let mut scene = Scene::new();
    scene.target(Format::RGBA8, 2, 2);
    let textures = [0, 1, 2, 3, 4].map(|index| plain_texture(&mut scene, [index; 4]));
    for _ in 0..3 {
        for texture in &textures {
            sample(&mut scene, texture, Filter::Nearest);
            scene.draw_quad();
        }
        scene.end_frame(None);
    }
    scene.finish()
}

#[test]
fn a_prediction_equals_a_real_replay_and_no_policy_changes_a_pixel() {
    let busy = Busy::new(6);
    let mut replayer = replayed(&busy.capture, Settings::default());
    let trace = BindTrace::of(&replayer.journal());
    let expected = picture(&mut replayer);
    let mut outcomes = Vec::new();
    for (budget, pipelines) in [(1, 512), (3 * TEXTURE_BYTES, 512), (4 * TEXTURE_BYTES, 6), (u64::MAX, 1)] {
        for keep_textures in [true, false] {
            let settings = Settings { keep_textures, ..with_limits(budget, pipelines) };
            replayer.set_settings(settings.clone());
            replayer.seek(Position::End).unwrap();
            assert_eq!(replayer.totals().tables, trace.predict(settings.policy(), settings.limits), "{settings:?}");
            assert_eq!(picture(&mut replayer), expected, "{settings:?}");
            outcomes.push(replayer.totals().tables);
        }
    }
    assert!(outcomes.windows(2).all(|pair| pair[0] != pair[1]));
}

#[test]
fn thrash_is_named_with_the_smallest_budget_that_stops_it() {
    let capture = five_in_turn();
    let settings = with_limits(4 * TEXTURE_BYTES, 512);
    let trace = BindTrace::of(&replayed(&capture, settings.clone()).journal());
    assert_eq!(trace.working_sets(), [5 * TEXTURE_BYTES; 3]);
    let smallest_budget = 4 * TEXTURE_BYTES + 1;
    let thrash = Thrash { frames: vec![FrameId(1), FrameId(2)], reuploaded_bytes: 10 * TEXTURE_BYTES, smallest_budget };
    assert_eq!(trace.thrash(settings.limits), Some(thrash));

    let enough = with_limits(smallest_budget, 512);
    assert_eq!(trace.thrash(enough.limits), None);
    assert_eq!(replayed(&capture, enough).totals().tables.texture_uploads, 5);
    let curve = trace.curve(Policy::Keep, settings.limits);
    assert_eq!((curve[0].1, curve[curve.len() - 1].1), (15 * TEXTURE_BYTES, 5 * TEXTURE_BYTES));
}

#[test]
fn the_journal_tells_each_drain_and_each_stay() {
    let replayer = replayed(&five_in_turn(), with_limits(4 * TEXTURE_BYTES, 512));
    let journal = replayer.journal();
    let drains = journal.residency.drains().iter();
    let drains = drains.map(|record| {
        (record.event.0, record.drain.textures.len(), record.reuploaded_textures, record.rebuilt_pipelines)
    });
    assert_eq!(drains.collect::<Vec<_>>(), [(4, 4, 4, 4), (8, 4, 4, 4), (12, 4, 2, 2)]);

    let history = journal.residency.texture(TextureId(0)).unwrap();
    let stays = history.stays.iter().map(|stay| (stay.from.0, stay.released.map(|event| event.0)));
    assert_eq!(stays.collect::<Vec<_>>(), [(0, Some(4)), (5, Some(8)), (10, Some(12))]);
    assert_eq!([3, 4].map(|event| history.stay_at(EventId(event)).is_some()), [true, false]);
    assert_eq!(journal.events_with_texture(TextureId(0)), [0, 5, 10].map(EventId));
    assert_eq!([3, 4].map(|event| journal.residency.counts_at(EventId(event)).kept_textures), [4, 1]);
}

#[test]
fn waste_counts_second_samplers_and_stale_versions() {
    let mut scene = Scene::new();
    scene.target(Format::RGBA8, 2, 2);
    let [shared, rewritten] = [1, 2].map(|value| plain_texture(&mut scene, [value; 4]));
    for (texture, filter) in [(&shared, Filter::Nearest), (&shared, Filter::Linear), (&rewritten, Filter::Nearest)] {
        sample(&mut scene, texture, filter);
        scene.draw_quad();
    }
    scene.write(rewritten.base, &[3_u8; 4]);
    scene.draw_quad();

    let replayer = replayed(&scene.finish(), Settings::default());
    let waste = |event| Waste::at(&replayer.journal(), EventId(event));
    assert_eq!(waste(0), Waste::default());
    assert_eq!((waste(2).other_sampler, waste(2).stale), (vec![TextureId(1)], vec![]));
    assert_eq!((waste(3).stale, waste(3).stale_bytes), (vec![TextureId(2)], TEXTURE_BYTES));
}

#[test]
fn rounds_run_both_policies_and_leave_the_replay_alone() {
    let mut replayer = replayer(&five_in_turn(), with_limits(u64::MAX, 2));
    replayer.seek(EventId(3)).unwrap();
    let [on, off] = replayer.ask(RoundsQuery(2)).unwrap();
    assert_eq!([&on, &off].map(|rounds| (rounds.counts.texture_uploads, rounds.frame_times.len())), [(5, 2), (15, 2)]);
    assert_eq!((replayer.event(), replayer.journal().drawn_events()), (Some(EventId(3)), 4));
}

#[test]
fn a_spread_has_the_usual_median_and_percentile() {
    let times: Vec<_> = (1..=20).rev().map(std::time::Duration::from_secs).collect();
    let TimeSpread { least, median, high, most } = TimeSpread::of(&times);
    assert_eq!([least, median, high, most].map(|time| time.as_secs_f64()), [1.0, 10.5, 19.0, 20.0]);
}
