//! Each test replays a scene with a fault to get "their" side, and compares the sound scene with it.

use std::sync::Arc;

use super::tolerance::differing_pixels;
use super::*;
use crate::capture::{Capture, Queue};
use crate::gpu::{Device, Pixels};
use crate::isa::WaveSize;
use crate::pm4::layout::{Surface, SwizzleMode};
use crate::pm4::state::Primitive;
use crate::pm4::{Format, Numeric, Packing, Register, Select};
use crate::replay::Settings;
use crate::scene::{Scene, TestVertex, descriptors, pointer, programs, shape};

const VK_RGBA8: u32 = 37;
const VK_BGRA8: u32 = 44;
const WRITE_DATA: u8 = 0x37;

fn replayer(capture: Vec<u8>) -> Replayer {
    let capture = Capture::from_bytes(capture).unwrap();
    capture.wait();
    Replayer::new(capture, Device::shared(), Settings::default())
}

fn compare_until(capture: Vec<u8>, until: Position, expected: Vec<Expected>) -> Differences {
    replayer(capture).ask(DifferencesQuery { until, expected, tolerance: Tolerance::default() }).unwrap()
}

fn compare(scene: Scene) -> Differences {
    compare_until(scene.finish(), Position::End, Vec::new())
}

fn events(found: &Differences) -> Vec<Option<u32>> {
    found.differences.iter().map(|difference| difference.event.map(|event| event.0)).collect()
}

fn suspects(difference: &Difference) -> Vec<(u32, bool)> {
    difference.suspects.iter().map(|suspect| (suspect.event.0, suspect.leading)).collect()
}

/// Draws columns `left` to `right` of a target that is 16 wide.
fn columns(scene: &mut Scene, program: &str, [left, right]: [f32; 2], colour: [f32; 4]) {
    scene.pixel_program(program, &colour.map(f32::to_bits));
    let corner = |[x, y]: [f32; 2]| TestVertex::new([x / 8.0 - 1.0, y, 0.5], [0.0; 4]);
    scene
        .draw_vertices(Primitive::TriangleStrip, &[[left, -1.0], [right, -1.0], [left, 1.0], [right, 1.0]].map(corner));
}

/// A background; two draws whose red is `v_fract_f32` of `fraction`, around one that is sound; a blend over all.
fn frame(swizzle: SwizzleMode, fraction: f32) -> (Scene, Surface) {
    let mut scene = Scene::new();
    let target = scene.surface(Surface { swizzle, ..shape(Format::RGBA8, 16, 4) });
    scene.bind_colour(0, &target, 0, 0);
    let fract = programs::USER_COLOUR.replace("v_mov_b32 v0", "v_fract_f32 v0");
    columns(&mut scene, programs::USER_COLOUR, [0.0, 16.0], [0.2, 0.2, 0.2, 1.0]);
    columns(&mut scene, &fract, [2.0, 6.0], [fraction, 0.0, 0.0, 1.0]);
    columns(&mut scene, programs::USER_COLOUR, [5.0, 9.0], [0.0, 0.6, 0.0, 1.0]);
    columns(&mut scene, &fract, [12.0, 14.0], [fraction, 0.0, 0.0, 1.0]);
    scene.set(Register::CB_BLEND0_CONTROL, 1 << 30 | 1 << 8 | 1);
    columns(&mut scene, programs::USER_COLOUR, [0.0, 16.0], [0.0, 0.0, 0.2, 0.0]);
    scene.submit();
    (scene, target)
}

fn picture(fraction: f32) -> Pixels {
    let (scene, target) = frame(SwizzleMode::LINEAR, fraction);
    scene.replay().plane(&target, 0, 0)
}

#[test]
fn one_picture_at_the_end_names_the_draws_under_a_blend_and_their_opcode() {
    let (mut scene, target) = frame(SwizzleMode(27), 0.25);
    // As a host gives it: blue first, and with padded rows.
    let rows = Vec::from_iter(
        picture(0.75)
            .elements
            .chunks(64)
            .flat_map(|row| row.chunks(4).flat_map(|texel| [texel[2], texel[1], texel[0], texel[3]]).chain([9; 8])),
    );
    scene.writer().observe_picture(None, target.base, VK_BGRA8, [16, 4], 72, &rows).unwrap();
    let mut replayer = replayer(scene.finish());
    let found = replayer
        .ask(DifferencesQuery { until: Position::End, expected: Vec::new(), tolerance: Tolerance::default() })
        .unwrap();

    let [difference] = &found.differences[..] else { panic!("{} differences", found.differences.len()) };
    assert_eq!((difference.address, difference.event), (target.base, Some(EventId(4))));
    assert_eq!((difference.elements.differing, difference.elements.bounds), (20, Some([2, 0, 13, 3])));
    assert_eq!(suspects(difference), [(1, true), (3, true), (4, false), (0, false)]);
    let only = difference.only_suspects_use.as_ref().unwrap();
    assert_eq!(
        (only.others, &only.opcodes[..], only.formats.len(), only.state.len()),
        (3, &["v_fract_f32".to_owned()][..], 0, 0)
    );
    assert_eq!(replayer.ask(SidesQuery(difference.clone())).unwrap().unwrap().differing().len(), 20);
}

#[test]
fn a_picture_within_the_tolerance_agrees() {
    let (mut scene, target) = frame(SwizzleMode::LINEAR, 0.25);
    for off in [2, 3] {
        let mut rows = picture(0.25).elements;
        rows[4 * 7] += off;
        scene.writer().observe_picture(None, target.base, VK_RGBA8, [16, 4], 64, &rows).unwrap();
    }
    let found = compare(scene);
    assert_eq!((found.checked, found.differences.len(), found.differences[0].elements.pixel), (2, 1, Some([7, 0])));
}

#[test]
fn a_raw_dump_of_a_tiled_target_is_compared_as_pixels_without_its_padding() {
    let dump = |fraction| {
        let (scene, target) = frame(SwizzleMode(27), fraction);
        let mut bytes = scene.replay().memory::<u8>(target.base, 1 << 16);
        bytes[0xffff] ^= 0xff;
        let (mut scene, _) = frame(SwizzleMode(27), 0.25);
        scene.writer().observe_bytes(None, target.base, &bytes).unwrap();
        compare(scene)
    };
    assert!(dump(0.25 + 1.0 / 255.0).differences.is_empty());
    let found = dump(0.75);
    assert_eq!(
        (found.differences.len(), found.differences[0].elements.differing, suspects(&found.differences[0])[0]),
        (1, 20, (1, true))
    );
}

/// Event n has its four threads store `value` to the words from 4n, through a descriptor of the whole buffer.
fn stores(values: &[u32]) -> (Scene, Address) {
    let mut scene = Scene::new();
    let buffer = scene.allocate(64);
    for (index, &value) in (0..).zip(values) {
        let body = "v_lshlrev_b32 v0, 2, v0; v_mov_b32 v1, s5; buffer_store_dword v1, v0, s[0:3], s4 offen";
        scene.compute_program(
            body,
            WaveSize::Wave32,
            [4, 1, 1],
            &[&descriptors::raw(buffer, 64)[..], &[16 * index, value]].concat(),
        );
        scene.dispatch([1, 1, 1]);
    }
    scene.submit();
    (scene, buffer)
}

#[test]
fn a_word_is_put_down_to_the_dispatch_that_stored_it_even_if_that_changed_nothing() {
    for (word, event) in [(1, Some(0)), (6, Some(1)), (9, Some(2)), (14, None)] {
        let (mut scene, buffer) = stores(&[7, 0, 8]);
        let mut theirs = [[7_u32; 4], [0; 4], [8; 4], [0; 4]].concat();
        theirs[word] ^= 0x100;
        scene.writer().observe_bytes(None, buffer, bytemuck::cast_slice(&theirs)).unwrap();
        let mut replayer = replayer(scene.finish());
        let found = replayer
            .ask(DifferencesQuery { until: Position::End, expected: Vec::new(), tolerance: Tolerance::default() })
            .unwrap();
        assert_eq!((events(&found), found.differences[0].address), (vec![event], buffer + (4 * word as u64 + 1)));

        replayer.seek(Position::End).unwrap();
        let mut ours = [0_u32; 16];
        replayer.renderer().read(buffer, bytemuck::cast_slice_mut(&mut ours)).unwrap();
        assert_eq!(ours, [[7; 4], [0; 4], [8; 4], [0; 4]].as_flattened(), "the search left its mark on the replay");
    }
}

#[test]
fn an_observation_is_checked_between_the_writes_around_it_and_only_up_to_the_stop() {
    let capture = || {
        let (mut scene, buffer) = stores(&[7, 8]);
        scene.writer().observe_bytes(None, buffer + 16, &[9]).unwrap();
        scene.write(buffer, &[1_u8]);
        scene.writer().observe_bytes(None, buffer, &[1]).unwrap();
        scene.write(buffer, &[2_u8]);
        scene.writer().observe_bytes(None, buffer, &[1]).unwrap();
        scene.finish()
    };
    let until = |until| compare_until(capture(), until, Vec::new());
    assert_eq!(until(EventId(0).into()).checked, 0);
    assert_eq!(events(&until(EventId(1).into())), [Some(1)]);
    let all = until(Position::End);
    assert_eq!((all.checked, events(&all)), (3, vec![Some(1), None]));
    assert!(matches!(
        replayer(capture()).ask(DifferencesQuery {
            until: EventId(2).into(),
            expected: Vec::new(),
            tolerance: Tolerance::default()
        }),
        Err(ReplayError::NoSuchEvent { .. })
    ));
}

#[test]
fn a_tied_observation_is_checked_after_each_run_of_its_packet() {
    const ATOMIC_ADD: [u32; 2] = [0xc007_1e00, 0x0f];
    let mut scene = Scene::new();
    let counter = scene.allocate(4);
    let called = scene.upload(&[&ATOMIC_ADD[..], &pointer(counter), &[1, 0, 0, 0, 0], &[0xc000_1000, 0]].concat());
    let call = [&[0xc002_3f00][..], &pointer(called), &[11]].concat();
    let commands = scene.upload(&[&call[..], &call, &call].concat());
    scene.submit();
    scene.writer().submit(Queue::Graphics, commands, 48).unwrap();
    let (add, nop) = (called, called + 36);
    for (packet, value) in [(add, 1_u32), (nop, 1), (add, 2), (nop, 5), (add, 3), (nop, 3), (add, 4)] {
        scene.writer().observe_bytes(Some(packet), counter, &value.to_le_bytes()).unwrap();
    }
    let found = compare(scene);
    assert_eq!((found.checked, events(&found), found.unchecked.len()), (6, vec![Some(1)], 1));
    assert!(found.unchecked[0].message.contains("did not make"), "{}", found.unchecked[0].message);
}

#[test]
fn what_cannot_be_compared_is_named_and_does_not_harm_the_replay() {
    let (mut scene, target) = frame(SwizzleMode::LINEAR, 0.25);
    let (writer, base) = (scene.writer(), target.base);
    writer.observe_bytes(None, Address::new(0x1000), &[1]).unwrap();
    writer.observe_picture(None, base + 256, VK_RGBA8, [1, 1], 4, &[0; 4]).unwrap();
    writer.observe_picture(None, base, VK_RGBA8, [1, 1], 4, &[0; 4]).unwrap();
    writer.observe_picture(None, base, 131, [16, 4], 64, &[0; 256]).unwrap();
    writer.observe_picture(None, base, VK_RGBA8, [16, 4], 64, &[0; 255]).unwrap();
    writer.observe_picture(None, base, VK_RGBA8, [u32::MAX, 4], 0, &[]).unwrap();
    scene.packet(WRITE_DATA, &[&[5 << 8][..], &pointer(base), &[0]].concat());
    let found = compare(scene);
    let causes =
        ["0x1000", "no event up to there uses", "is 16 x 4", "VkFormat 131", "need 256 bytes", "cannot have rows"];
    assert_eq!((found.checked, found.unchecked.len()), (0, causes.len()));
    for (unchecked, cause) in found.unchecked.iter().zip(causes) {
        assert!(unchecked.message.contains(cause), "{}", unchecked.message);
    }
}

#[test]
fn a_png_is_checked_at_its_event_and_an_opaque_one_says_nothing_of_alpha() {
    let (scene, target) = frame(SwizzleMode::LINEAR, 0.25);
    let mut png = std::io::Cursor::new(Vec::new());
    image::RgbImage::from_pixel(16, 4, [51; 3].into()).write_to(&mut png, image::ImageFormat::Png).unwrap();
    let theirs = Arc::new(Theirs::from_file(png.into_inner(), false).unwrap());
    assert!(matches!(&*theirs, Theirs::Picture(pixels) if pixels.select[3] == Select::One));
    let at = |event| Expected {
        name: "grey.png".into(),
        address: target.base,
        at: EventId(event).into(),
        theirs: theirs.clone(),
    };
    let found = compare_until(scene.finish(), Position::End, vec![at(0), at(1)]);
    assert_eq!((found.checked, events(&found), found.differences[0].elements.differing), (2, vec![Some(1)], 16));
}

#[test]
fn each_format_has_a_tolerance_that_suits_it() {
    use Numeric::*;
    use Packing::*;
    let agrees = |sides: [(Packing, Numeric, f32); 2], tolerance| {
        let [ours, theirs] = sides.map(|(packing, numeric, value)| {
            let format = Format::new(packing, numeric);
            let word = if numeric.is_integer() { value as u32 } else { value.to_bits() };
            let elements = format.encode([word, 0, 0, 0])[..format.bytes() as usize].to_vec();
            Pixels { width: 1, height: 1, format, select: Select::IDENTITY, elements }
        });
        differing_pixels([&ours, &theirs], tolerance, false).unwrap().is_empty()
    };
    let usual = Tolerance::default();
    for (packing, numeric, value, near, far) in [
        (P5_6_5, Unorm, 0.0, 1.0 / 31.0, 2.0 / 31.0),
        (P2_10_10_10, Unorm, 0.0, 2.0 / 1023.0, 3.0 / 1023.0),
        (P16, Float, 100.0, 100.25, 101.0),
        (P10_11_11, Float, 0.0, 0.001, 0.01),
        (P32, Float, 1000.0, 1000.05, 1001.0),
        (P32, Float, f32::NAN, -f32::NAN, 0.0),
        (P32, Uint, 5.0, 5.0, 6.0),
    ] {
        let with = |other| agrees([(packing, numeric, value), (packing, numeric, other)], usual);
        assert_eq!([with(near), with(far)], [true, false], "{packing:?} {numeric:?}");
    }
    assert!(agrees([(P16, Float, 7.0), (P8, Unorm, 1.0)], usual));
    assert!(
        agrees([(P8, Uint, 51.0), (P8, Unorm, 0.2)], usual) && !agrees([(P8, Uint, 52.0), (P8, Unorm, 0.2)], usual)
    );
    assert!(!agrees([(P8, Unorm, 0.0), (P8, Unorm, 1.0 / 255.0)], Tolerance { steps: 0, ..usual }));

    let (loose, one) = (Tolerance { float: Some(1e-3), ..usual }, 1.0_f32.to_bits());
    assert_eq!(
        [usual.words_agree(one, one + 1), loose.words_agree(one, one + 1), loose.words_agree(0x0100_0001, 0x0200_0001)],
        [false, true, false]
    );
}
