use super::{LIGHT_METER_FRAME, NEW_STAR_FRAMES, generate};
use crate::analysis::SlotKind;
use crate::capture::FrameId;
use crate::gpu::policy::DrainCause;
use crate::refusal::RefusalKind;
use crate::scene::Replayed;

const PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/resources/demo.pm4log.zst");

#[test]
#[ignore = "rewrites resources/demo.pm4log.zst"]
fn write_demo() {
    let compressed = zstd::bulk::compress(&generate(), 19).unwrap();
    std::fs::write(PATH, compressed).unwrap();
}

#[test]
fn the_committed_demo_is_what_the_generator_makes() {
    let committed = zstd::decode_all(std::fs::File::open(PATH).unwrap()).unwrap();
    assert!(committed == generate(), "run `cargo test --release write_demo -- --ignored`");
}

#[test]
fn the_demo_shows_a_shared_slot_a_refusal_and_both_drains() {
    let replayed = Replayed::of(std::fs::read(PATH).unwrap());
    let journal = replayed.0.journal();
    let frame = |event| journal.outline.frame_of(event);

    let slots = journal.programs().iter().flat_map(|record| &record.program.slots.all);
    assert_eq!(slots.filter(|slot| slot.kind == SlotKind::Computed && slot.accesses.len() > 1).count(), 1);

    let refusals: Vec<_> =
        journal.refusals.all().map(|(event, refused)| (frame(event), refused.refusal.kind)).collect();
    assert_eq!(refusals, [(FrameId(LIGHT_METER_FRAME), RefusalKind::BufferSlots)]);

    let [pipelines, textures] = journal.residency.drains() else { panic!("there are not two drains") };
    assert_eq!((pipelines.drain.cause, pipelines.drain.pipelines.len()), (DrainCause::PipelineLimit, 512));
    assert_eq!((textures.drain.cause, frame(textures.event)), (DrainCause::TextureBudget, FrameId(NEW_STAR_FRAMES[2])));
    assert!(textures.drain.bytes >= 256 << 20);
}
