use parking_lot::RwLock;

use super::*;
use crate::capture::{EventId, FrameId};
use crate::replay::journal::{Event, Frame, Marker, Submission};
use crate::replay::{Journal, outliner};

type Shape = (Vec<Frame>, Vec<Submission>, Vec<Event>, Vec<Marker>);

fn shape_of(journal: &Journal) -> Shape {
    let outline = &journal.outline;
    let events = (0..).map_while(|event| outline.event(EventId(event))).collect();
    (outline.frames().to_vec(), outline.submissions().to_vec(), events, outline.markers().to_vec())
}

fn outlined(capture: &Capture) -> std::sync::Arc<RwLock<Journal>> {
    let journal = std::sync::Arc::default();
    outliner::outline(capture, &journal, || true);
    journal
}

#[test]
fn events_are_outlined_without_a_device_as_drawing_finds_them() {
    let capture = Busy::new(3).capture;
    let journal = outlined(&Capture::from_bytes(capture.clone()).unwrap());
    assert_eq!((journal.read().outline.event_count(), journal.read().drawn_events()), (27, 0));
    assert_eq!(shape_of(&journal.read()), shape_of(&replayed(&capture, Settings::default()).journal()));
}

#[test]
fn markers_nest_and_labels_change_over_time() {
    let mut scene = Scene::new();
    let target = scene.target(Format::RGBA8, 1, 1);
    let draw = |scene: &mut Scene| paint(scene, [1.0; 4], [0, 0, 1, 1]);
    scene.label(target.base, "first");
    scene.writer().begin_marker("frame", None).unwrap();
    draw(&mut scene);
    scene.marked("outer", |scene| {
        scene.marked("inner", draw);
        draw(scene);
    });
    scene.end_frame(None);
    scene.writer().end_marker(None).unwrap();
    scene.label(target.base, "second");
    draw(&mut scene);

    let journal = outlined(&Capture::from_bytes(scene.finish()).unwrap());
    let outline = &journal.read().outline;
    let path = |event| outline.markers_at(EventId(event)).map(|marker| &*marker.name).collect::<Vec<_>>().join(" in ");
    assert_eq!([0, 1, 2, 3].map(path), ["frame", "inner in outer in frame", "outer in frame", ""]);
    assert_eq!([2, 3].map(|event| outline.label(target.base, EventId(event))), [Some("first"), Some("second")]);
    assert_eq!([2, 3].map(|event| outline.frame_of(EventId(event))), [FrameId(0), FrameId(1)]);
    assert_eq!(outline.frames().iter().map(|frame| frame.ended).collect::<Vec<_>>(), [true, false]);
}

#[test]
fn drawing_corrects_an_outline_that_depended_on_what_the_device_wrote() {
    // The dispatch adds one to the flag, so that the outliner sees one branch and the replay the other.
    for (flag, events) in [(0_u32, 6), (u32::MAX, 4)] {
        let mut scene = Scene::new();
        let flag = scene.upload(&[flag]);
        let [low, high] = pointer(flag);
        scene.end_frame(None);
        scene.marked("all", |scene| {
            scene.compute_program(COUNT, WaveSize::Wave32, [1, 1, 1], &descriptors::raw(flag, 4));
            scene.dispatch([1, 1, 1]);
            scene.packet(PacketOpcode::COND_EXEC.0, &[low, high, 0, 10]);
            (0..2).for_each(|_| scene.dispatch([2, 1, 1]));
        });
        scene.end_frame(None);
        (0..3).for_each(|_| scene.dispatch([1, 1, 1]));
        let bytes = scene.finish();

        let capture = Capture::from_bytes(bytes.clone()).unwrap();
        let journal = outlined(&capture);
        assert_eq!(journal.read().outline.event_count(), 10 - events);
        Replayer::with_journal(capture, Device::shared(), Settings::default(), journal.clone())
            .seek(Position::End)
            .unwrap();
        assert_eq!(journal.read().outline.event_count(), events);
        assert_eq!(shape_of(&journal.read()), shape_of(&replayed(&bytes, Settings::default()).journal()));
    }
}
