use super::*;
use crate::capture::{EventId, Span};
use crate::gpu::policy::TextureId;
use crate::pm4::Register;
use crate::refusal::{CodeOffset, Refusal};
use crate::replay::journal::EventFlags;
use crate::replay::query::{Comparison, ComparisonQuery, Condition, PixelHistoryQuery, SearchQuery};
use crate::session::report::{ReportFormat, ReportQuery};
use crate::session::{CaptureSource, Document, Subject};

#[test]
fn a_pixel_lists_the_draws_that_covered_it_with_their_colours() {
    const RED: [f32; 4] = [1.0, 0.0, 0.0, 1.0];
    const BLUE: [f32; 4] = [0.0, 0.0, 1.0, 1.0];
    let mut scene = Scene::new();
    let target = scene.target(Format::RGBA8, 2, 1);
    paint(&mut scene, RED, [0, 0, 2, 1]);
    paint(&mut scene, BLUE, [0, 0, 1, 1]);
    scene.target(Format::RGBA8, 2, 1);
    paint(&mut scene, BLUE, [0, 0, 2, 1]);
    scene.bind_colour(0, &target, 0, 0);
    paint(&mut scene, RED, [1, 0, 1, 1]);
    paint(&mut scene, BLUE, [1, 0, 1, 1]);

    let mut replayer = replayed(&scene.finish(), Settings::default());
    let query =
        PixelHistoryQuery { selected: EventId(4), last: EventId(4), surface: target.base, pixel: [1, 0], slice: 0 };
    let history = replayer.ask(query).unwrap().unwrap().touches;
    let (red, blue) = (RED.map(f64::from), BLUE.map(f64::from));
    let history: Vec<_> =
        history.iter().map(|touch| (touch.event.0, touch.before.unwrap(), touch.after.unwrap())).collect();
    assert_eq!(history, [(0, [0.0; 4], red), (3, red, red), (4, red, blue)]);

    let mut document = Document::new(CaptureSource::Demo);
    let subject = Subject::Pixel { event: EventId(3), surface: target.base, x: 1, y: 0 };
    document.edit(|annotations| annotations.toggle_bookmark(subject));
    let query = ReportQuery { session: document.session().clone(), name: String::new(), is_live: false };
    let page = replayer.ask(query).unwrap().render(ReportFormat::Markdown);
    let line = |start: &str| page.lines().find(|line| line.starts_with(start)).unwrap_or_else(|| panic!("{page}"));
    assert!(line("     Event 4: ").ends_with("(1.000 0.000 0.000 1.000 → 0.000 0.000 1.000 1.000)"), "{page}");
    assert!(!line(">    Event 3: ").contains('→') && !page.contains("Event 2: "), "{page}");
}

/// Compares a draw whose program adds one to the bits of red against the draw with that addition as a no-op.
fn without_the_lowest_bit(prepare: impl FnOnce(&mut Scene)) -> Result<Comparison, Refusal> {
    let mut scene = Scene::new();
    scene.target(Format::new(crate::pm4::Packing::P32_32_32_32, crate::pm4::Numeric::Float), 2, 1);
    scene.pixel_program(&format!("s_add_u32 s0, s0, 1\n{}", programs::USER_COLOUR), &[0.5f32.to_bits(); 4]);
    scene.viewport([1, 0, 1, 1]);
    prepare(&mut scene);
    scene.draw_quad();
    let mut replayer = replayer(&scene.finish(), Settings::default());
    replayer.seek(Position::End).unwrap();
    let mut edits = crate::gpu::Edits::default();
    for record in replayer.journal().programs().iter().filter(|record| record.stage == crate::refusal::Stage::Pixel) {
        edits.no_ops.insert(record.program.hash, [CodeOffset(4)].into());
    }
    replayer.set_settings(Settings { edits: edits.into(), ..Settings::default() });
    replayer.ask(ComparisonQuery(EventId(0))).unwrap()
}

#[test]
fn the_comparison_sees_every_bit_of_a_float_target() {
    let Ok(Comparison::Pictures { pixels, differs }) = without_the_lowest_bit(|_| ()) else { panic!("no pictures") };
    assert_eq!(differs, [false, true]);
    assert_eq!(pixels.map(|pixels| pixels.texel(1, 0)[0] as f32), [0.5f32.next_up(), 0.5]);
}

#[test]
fn the_comparison_refuses_a_target_that_cannot_be_read() {
    assert!(without_the_lowest_bit(|scene| scene.set(Register::CB_COLOR0_BASE, 0x7777_0000)).is_err());
}

#[test]
fn running_until_stops_at_the_first_event_that_meets_the_condition() {
    let mut replayer = replayer(&Busy::new(2).capture, with_limits(4 * TEXTURE_BYTES, 512));
    let mut until =
        |from, condition| replayer.ask(SearchQuery { from: EventId(from), condition }).unwrap().map(|event| event.0);
    assert_eq!(until(0, Condition::Marked(EventFlags::UPLOADED)), Some(1));
    assert_eq!(until(0, Condition::Marked(EventFlags::DRAINED)), Some(5));
    assert_eq!(until(3, Condition::Texture(TextureId(1))), Some(11));
    assert_eq!(until(8, Condition::RegisterWrite(Register::COMPUTE_PGM_LO)), Some(16));
    assert_eq!(until(1, Condition::Program(crate::replay::journal::ProgramId(1))), Some(9));
    assert_eq!(until(0, Condition::Marked(EventFlags::REFUSED)), None);
}

#[test]
fn memory_that_was_not_captured_is_not_shown_as_zeros() {
    let mut scene = Scene::new();
    let address = scene.upload(&[0_u8, 0, 7, 0]);
    let mut replayer = replayed(&scene.finish(), Settings::default());
    assert_eq!(replayer.captured_bytes(Span::new(address + 2, 4)), [Some(7), Some(0), None, None]);
}

#[test]
fn each_exported_draw_and_dispatch_gives_the_same_result_by_itself() {
    let busy = Busy::new(3);
    let mut whole = replayed(&busy.capture, Settings::default());
    let counters = Span::new(busy.counters, 4 * u64::from(COUNTERS));
    for event in (18..26).map(EventId) {
        let mut exported = Vec::new();
        whole.export(event, &mut exported).unwrap();
        whole.seek(event).unwrap();
        let mut alone = replayed(&exported, Settings::default());
        assert_eq!(alone.totals().events, 1);
        if alone.totals().draws == 1 {
            assert_eq!(picture(&mut alone), picture(&mut whole), "event {event}");
        } else {
            assert_eq!(alone.captured_bytes(counters), whole.captured_bytes(counters));
        }
    }
    let message = whole.export(EventId(26), Vec::new()).unwrap_err().to_string();
    assert_eq!(message, "event 26 is not a draw or dispatch whose arguments can be read, so it cannot be exported");
}

#[test]
fn a_packet_of_several_draws_takes_its_count_from_the_device_and_can_be_exported() {
    let mut scene = Scene::new();
    scene.target(Format::RGBA8, 3, 1);
    // The count, which the dispatch raises to 2; then three draws of a quad, each from its own first vertex.
    let arguments = scene.upload(&[1_u32, 4, 1, 0, 0, 4, 1, 4, 0, 4, 1, 8, 0]);
    scene.compute_program(COUNT, WaveSize::Wave32, [1, 1, 1], &descriptors::raw(arguments, 4));
    scene.dispatch([1, 1, 1]);
    let corner = |index: u32| [(index / 4 + index % 2) as f32 / 1.5 - 1.0, (index & 2) as f32 - 1.0, 0.5];
    let vertices = scene.upload(&Vec::from_iter((0..12).map(|index| TestVertex::new(corner(index), [1.0; 4]))));
    let user_data = [&descriptors::records(vertices, 32, 12)[..], &[0]].concat();
    scene.vertex_program(&format!("v_add_nc_u32 v5, s12, v5{}", programs::FETCH_VERTEX), &user_data);
    scene.pixel_program(programs::PARAMETER_COLOUR, &[]);
    scene.set(Register::VGT_PRIMITIVE_TYPE, Primitive::TriangleStrip as u32);
    let ([low, high], base_vertex) =
        (pointer(arguments), (Register::SPI_SHADER_USER_DATA_GS_0.0 - Register::SH_BASE.0) / 4 + 4);
    scene.packet(PacketOpcode::SET_BASE.0, &[1, low, high]);
    scene.packet(PacketOpcode::DRAW_INDIRECT_MULTI.0, &[4, base_vertex, 0, 1 << 30, 3, low, high, 16, 2]);

    let (mut whole, mut exported) = (replayed(&scene.finish(), Settings::default()), Vec::new());
    let expected = Some([[255; 4], [255; 4], [0; 4]].concat());
    assert_eq!((picture(&mut whole), whole.totals().draws), (expected.clone(), 1));
    assert_eq!(whole.journal().binds_of(EventId(1)).count(), 2);
    whole.export(EventId(1), &mut exported).unwrap();
    assert_eq!(whole.coverage().unwrap().unwrap().covered, [true, true, false]);
    assert_eq!(picture(&mut replayed(&exported, Settings::default())), expected);
}

#[test]
fn an_exported_dispatch_has_the_border_colours_of_compute_programs() {
    const FROM_THE_TABLE: u32 = 3 << 30;
    let mut scene = Scene::new();
    let (texture, result) = (plain_texture(&mut scene, [0; 4]), scene.allocate(4));
    let table = scene.upload(&[0.5_f32; 4]).get();
    scene.set_all(Register::TA_CS_BC_BASE_ADDR, &[(table >> 8) as u32, (table >> 40) as u32]);
    let mut sampler = descriptors::sampler(Wrap::ClampToBorder, Filter::Nearest, MipFilter::BaseLevel);
    sampler[3] = FROM_THE_TABLE;
    let sample_outside = "
        v_mov_b32 v2, 4.0; v_mov_b32 v3, 4.0
        image_sample_lz v1, v[2:3], s[0:7], s[8:11] dmask:0x1 dim:SQ_RSRC_IMG_2D
        s_waitcnt vmcnt(0)
        buffer_store_dword v1, off, s[12:15], 0";
    let user_data = [&descriptors::sampled(&texture, sampler)[..], &descriptors::raw(result, 4)].concat();
    scene.compute_program(sample_outside, WaveSize::Wave32, [1; 3], &user_data);
    scene.dispatch([1; 3]);

    let mut exported = Vec::new();
    replayed(&scene.finish(), Settings::default()).export(EventId(0), &mut exported).unwrap();
    let stored = replayed(&exported, Settings::default()).captured_bytes(Span::new(result, 4));
    assert_eq!(stored, 0.5_f32.to_le_bytes().map(Some));
}
