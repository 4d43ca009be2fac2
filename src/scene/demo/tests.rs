use super::{LIGHT_METER_FRAME, NEW_STAR_FRAMES, generate};
use crate::analysis::SlotKind;
use crate::capture::{Capture, FrameId};
use crate::gpu::policy::DrainCause;
use crate::refusal::RefusalKind;
use crate::scene::Replayed;
use crate::session::{DEMO_HASHES, identity};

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
fn the_demo_begins_with_the_one_that_older_sessions_were_saved_on() {
    const FIRST_DEMO_BYTES: usize = 4_042_057;
    let committed = zstd::decode_all(std::fs::File::open(PATH).unwrap()).unwrap();
    let hash =
        |bytes: &[u8]| identity(&Capture::from_bytes(bytes.to_vec()).inspect(|it| _ = it.wait()).unwrap()).unwrap();
    assert_eq!([hash(&committed[..FIRST_DEMO_BYTES]), hash(&committed)], DEMO_HASHES);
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
