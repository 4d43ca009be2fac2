//! The renderer's own rules, on scenes built from assembly text. What draws look like is tested in `scene`.

use std::sync::Arc;

use super::batch::{EVENTS_FOR_A_GPU, MAX_EVENTS};
use super::plan::EventPlan;
use super::policy::TextureContent;
use super::{Device, Edits, EventReport, Plane, Writer};
use crate::analysis::SlotOptions;
use crate::capture::{Address, Capture, EventId};
use crate::isa::WaveSize;
use crate::pm4::layout::Surface;
use crate::pm4::state::{DispatchState, DrawCall, DrawState, Primitive};
use crate::pm4::{Filter, Format, MipFilter, Select, Wrap};
use crate::refusal::{CodeOffset, RefusalKind, Stage};
use crate::replay::{EventCall, Position, Replayer, Settings};
use crate::scene::{Scene, TestVertex, descriptors, programs, shape};

const RED: [u8; 4] = [255, 0, 0, 255];
const GREEN: [u8; 4] = [0, 255, 0, 255];

fn replayer(capture: &[u8], edits: Edits) -> Replayer {
    let settings = Settings { edits: Arc::new(edits), ..Settings::default() };
    Replayer::new(Capture::from_bytes(capture.to_vec()).unwrap(), Device::shared(), settings)
}

fn report(replayer: &mut Replayer, event: u32) -> EventReport {
    replayer.seek(EventId(event)).unwrap();
    replayer.report().unwrap().clone()
}

fn first_texel(replayer: &mut Replayer, surface: &Surface) -> Vec<u8> {
    let plane = Plane { surface: *surface, level: 0, slice: 0, select: Select::IDENTITY };
    replayer.renderer().pixels(&plane).unwrap().elements[..4].to_vec()
}

fn fill(scene: &mut Scene, target: &Surface, colour: [u8; 4]) {
    scene.bind_colour(0, target, 0, 0);
    scene.pixel_program(programs::USER_COLOUR, &colour.map(|channel| (f32::from(channel) / 255.0).to_bits()));
    scene.draw_quad();
}

fn sample(scene: &mut Scene, program: &str, texture: &Surface, target: &Surface) {
    let sampler = descriptors::sampler(Wrap::ClampToEdge, Filter::Nearest, MipFilter::BaseLevel);
    scene.bind_colour(0, target, 0, 0);
    scene.pixel_program(program, &descriptors::sampled(texture, sampler));
    scene.draw_quad();
}

fn two_surfaces(scene: &mut Scene) -> [Surface; 2] {
    [(); 2].map(|()| scene.surface(shape(Format::RGBA8, 4, 4)))
}

#[test]
fn drawn_texels_are_a_target_then_kept_then_a_target_until_the_cpu_writes() {
    let mut scene = Scene::new();
    let [texture, target] = two_surfaces(&mut scene);
    let frame = |scene: &mut Scene| {
        sample(scene, programs::SAMPLE_2D, &texture, &target);
        scene.end_frame(Some(&target));
    };
    fill(&mut scene, &texture, RED);
    (0..3).for_each(|_| frame(&mut scene));
    fill(&mut scene, &texture, GREEN);
    (0..2).for_each(|_| frame(&mut scene));
    scene.write(texture.base, &RED);
    frame(&mut scene);

    let mut replayer = replayer(&scene.finish(), Edits::default());
    let found = [1, 2, 3, 5, 6, 7].map(|event| {
        let report = report(&mut replayer, event);
        let is_target =
            matches!(replayer.renderer().catalog()[report.textures[0].texture].content, TextureContent::Target(_));
        (is_target, report.binds[0].decision.uploads.len(), first_texel(&mut replayer, &target))
    });
    let wanted =
        [(true, 0, RED), (false, 1, RED), (false, 0, RED), (true, 0, GREEN), (true, 0, GREEN), (false, 1, RED)];
    assert_eq!(found, wanted.map(|(is_target, uploads, texel)| (is_target, uploads, texel.to_vec())));
}

#[test]
fn a_frame_whose_textures_are_kept_or_targets_never_waits() {
    let mut scene = Scene::new();
    let [between, target] = two_surfaces(&mut scene);
    let texture = scene.texture(shape(Format::RGBA8, 1, 1), &[GREEN]);
    for _ in 0..4 {
        sample(&mut scene, programs::SAMPLE_2D, &texture, &between);
        sample(&mut scene, programs::SAMPLE_2D, &between, &target);
        scene.end_frame(Some(&target));
    }
    let mut replayer = replayer(&scene.finish(), Edits::default());
    assert!((0..8).all(|event| report(&mut replayer, event).waits.count == 0));
    let before = replayer.renderer().waits().count;
    assert_eq!(first_texel(&mut replayer, &target), GREEN);
    assert_eq!(replayer.renderer().waits().count, before + 1);
}

#[test]
fn a_draw_that_samples_its_own_target_reads_it_as_it_was() {
    let mut scene = Scene::new();
    let [target, _] = two_surfaces(&mut scene);
    fill(&mut scene, &target, RED);
    let rotate = programs::SAMPLE_2D.replace("v0, v1, v2, v3", "v2, v0, v1, v3");
    (0..2).for_each(|_| sample(&mut scene, &rotate, &target, &target));

    let mut replayer = replayer(&scene.finish(), Edits::default());
    replayer.seek(Position::End).unwrap();
    assert_eq!(first_texel(&mut replayer, &target), [0, 0, 255, 255]);
    assert_eq!(replayer.renderer().last_write(target.base).unwrap().writer, Writer::Event(EventId(2)));
}

#[test]
fn edits_replace_an_instruction_a_module_and_a_texture() {
    let mut scene = Scene::new();
    let [filled, sampled] = two_surfaces(&mut scene);
    fill(&mut scene, &filled, [255; 4]);
    let texture = scene.texture(shape(Format::RGBA8, 1, 1), &[RED]);
    sample(&mut scene, programs::SAMPLE_2D, &texture, &sampled);
    let capture = scene.finish();
    let mut plain = replayer(&capture, Edits::default());
    let program = report(&mut plain, 0).programs[1].program.hash;
    let id = report(&mut plain, 1).textures[0].texture;
    let TextureContent::Hashed(texels) = plain.renderer().catalog()[id].content else {
        panic!("the texture is not hashed")
    };
    let with_wgsl = |body: &str| {
        let source = format!("@fragment fn main() -> @location(0) vec4f {{ return {body}; }}");
        replayer(&capture, Edits { wgsl: [(program, source)].into(), ..Edits::default() })
    };

    // The fourth move fills v3, and without it the register holds the pixel's y.
    let mut edited =
        replayer(&capture, Edits { no_ops: [(program, [CodeOffset(16)].into())].into(), ..Edits::default() });
    assert_eq!(report(&mut edited, 0).notes, ["instructions of the ps program that run as no-ops: 1"]);
    assert!(matches!(first_texel(&mut edited, &filled)[..], [255, 255, 255, 127 | 128]));

    let mut edited = with_wgsl("vec4f(0.0, 1.0, 0.0, 1.0)");
    edited.seek(Position::End).unwrap();
    assert_eq!(first_texel(&mut edited, &filled), GREEN);
    for broken in ["nonsense", "1.0"] {
        assert_eq!(report(&mut with_wgsl(broken), 0).refusals[0].kind, RefusalKind::InvalidModule);
    }

    let picture = Arc::new(image::RgbaImage::from_pixel(3, 5, GREEN.into()));
    let mut edited = replayer(&capture, Edits { textures: [(texels, picture)].into(), ..Edits::default() });
    edited.seek(Position::End).unwrap();
    assert_eq!((first_texel(&mut edited, &sampled), edited.totals().tables.kept_bytes), (GREEN.to_vec(), 0));
}

#[test]
fn coverage_shows_a_draws_pixels_and_changes_nothing() {
    let mut scene = Scene::new();
    let target = scene.target(Format::RGBA8, 4, 2);
    scene.pixel_program(programs::PARAMETER_COLOUR, &[]);
    let corners =
        [[-1.0, -1.0], [-1.0, 1.0], [1.0, -1.0]].map(|[x, y]| TestVertex::new([x, y, 0.5], [1.0, 0.0, 0.0, 1.0]));
    scene.draw_vertices(Primitive::Triangles, &corners);

    let mut replayer = replayer(&scene.finish(), Edits::default());
    replayer.seek(EventId(0)).unwrap();
    let before = replayer.totals();
    let coverage = replayer.coverage().unwrap().unwrap();
    assert_eq!(coverage.covered, [true, true, true, false, true, false, false, false]);
    assert_eq!((replayer.totals(), first_texel(&mut replayer, &target)), (before, RED.to_vec()));
}

#[test]
fn an_endless_loop_is_cut_and_named() {
    let mut scene = Scene::new();
    let buffer = descriptors::raw(scene.allocate(4), 4);
    let count_to = |end: u32| {
        format!(
            "v_mov_b32 v1, 0\nagain:\nv_add_nc_u32 v1, 2, v1\nv_cmp_ne_u32 vcc_lo, {end}, v1\ns_cbranch_vccnz again
            buffer_store_dword v1, off, s[0:3], 0"
        )
    };
    for end in [8, 7, 8, 7] {
        scene.compute_program(&count_to(end), WaveSize::Wave32, [1; 3], &buffer);
        scene.dispatch([1; 3]);
    }
    let mut replayer = replayer(&scene.finish(), Edits::default());
    replayer.seek(Position::End).unwrap();
    let refused: Vec<_> =
        replayer.journal().refusals.all().map(|(event, refused)| (event.0, refused.refusal.kind)).collect();
    assert_eq!(refused, [(1, RefusalKind::LoopBound), (3, RefusalKind::LoopBound)]);
}

#[test]
fn missing_memory_and_huge_counts_refuse_only_their_event() {
    let mut scene = Scene::new();
    let [target, _] = two_surfaces(&mut scene);
    let missing = Surface { base: Address::new(0x7000_0000), ..target };
    sample(&mut scene, programs::SAMPLE_2D, &missing, &target);
    fill(&mut scene, &missing, RED);
    fill(&mut scene, &target, GREEN);
    scene.draw(Primitive::Triangles, u32::MAX);
    scene.compute_program("s_nop 0", WaveSize::Wave32, [1; 3], &[]);
    scene.dispatch([65535; 3]);

    let mut replayer = replayer(&scene.finish(), Edits::default());
    let messages = [0, 1, 3, 4].map(|event| report(&mut replayer, event).refusals[0].to_string());
    let wanted = [
        "missing_memory: the memory at 0x70000000 was not captured",
        "missing_memory: the memory at 0x70000000 was not captured",
        "input_limit: the draw has 1 instances of 4294967295 vertices; the limits are 16777216 in one and 1073741824 in all",
        "input_limit: the dispatch has 65535 x 65535 x 65535 groups of 1 threads; the limit is 1073741824 threads",
    ];
    assert_eq!(messages, wanted);
    assert_eq!(first_texel(&mut replayer, &target), GREEN);
}

#[test]
fn an_event_of_three_stages_runs_its_compute_pass_before_its_render_pass() {
    let mut scene = Scene::new();
    let target = scene.target(Format::RGBA8, 1, 1);
    let texture = scene.texture(shape(Format::RGBA8, 2, 1), &[[RED, GREEN].concat()]);
    let sampler = descriptors::sampler(Wrap::ClampToEdge, Filter::Nearest, MipFilter::BaseLevel);
    scene.pixel_program(programs::SAMPLE_2D, &descriptors::sampled(&texture, sampler));
    let vertices =
        scene.upload(&[[-1.0, -1.0], [3.0, -1.0], [-1.0, 3.0]].map(|[x, y]| TestVertex::new([x, y, 0.5], [0.0; 4])));
    let buffer = descriptors::records(vertices, 32, 3);
    scene.vertex_program(programs::FETCH_VERTEX, &buffer);
    scene.draw(Primitive::Triangles, 3);
    // This moves each vertex's texture coordinate from the red texel to the green one.
    let move_right = "v_mov_b32 v1, 1.0; buffer_store_dword v1, v0, s[0:3], 0 idxen offset:16";
    scene.compute_program(move_right, WaveSize::Wave32, [3, 1, 1], &buffer);
    scene.dispatch([1; 3]);

    let mut replayer = replayer(&scene.finish(), Edits::default());
    let plain = report(&mut replayer, 0).binds[0].decision.pipeline;
    assert_eq!(first_texel(&mut replayer, &target), RED);
    replayer.seek(Position::Before(EventId(1))).unwrap();
    let Some(EventCall::Dispatch(call)) = replayer.call() else { panic!("the event is no dispatch") };
    let dispatch = DispatchState::decode(replayer.registers(), call).unwrap();
    let draw = DrawState::decode(replayer.registers()).unwrap();
    let mut report = EventReport::default();
    replayer.renderer().run_event(&mut report, |encoder, cx, report| {
        let mut plan = EventPlan::default();
        plan.add_dispatch(&mut encoder.planner, cx, &dispatch, report)?;
        plan.add_draw(&mut encoder.planner, cx, (&draw, &DrawCall { count: 3, instances: 1, indices: None }), report)?;
        Ok(encoder.run(cx, EventId(1), &plan, report)?)
    });
    assert_eq!((&report.refusals[..], first_texel(&mut replayer, &target)), (&[][..], GREEN.to_vec()));
    let stages: Vec<_> = report.programs.iter().map(|used| (used.stage, used.translation.is_some())).collect();
    assert_eq!(stages, [(Stage::Compute, true), (Stage::Vertex, true), (Stage::Pixel, true)]);
    let pipeline = report.binds[0].decision.pipeline;
    assert_ne!(pipeline, plain);
    assert_eq!(replayer.renderer().catalog()[pipeline].programs.len(), 3);
    assert_eq!(replayer.renderer().last_write(vertices + 16).unwrap().writer, Writer::Event(EventId(1)));
}

#[test]
fn a_frame_that_is_submitted_in_parts_has_the_same_picture_and_passes() {
    const DRAWS: u32 = 2 * EVENTS_FOR_A_GPU + 5;
    let mut scene = Scene::new();
    let target = scene.target(Format::RGBA8, DRAWS, 1);
    scene.vertices(
        &[[-1.0, -1.0], [1.0, -1.0], [-1.0, 1.0], [1.0, 1.0]].map(|[x, y]| TestVertex::new([x, y, 0.5], [0.0; 4])),
    );
    for x in 0..DRAWS {
        scene.pixel_program(programs::USER_COLOUR, &[((x + 1) as f32 / 255.0).to_bits(); 4]);
        scene.viewport([x, 0, 1, 1]);
        scene.draw(Primitive::TriangleStrip, 4);
    }
    scene.end_frame(Some(&target));
    let capture = scene.finish();
    let [whole, in_parts] = [MAX_EVENTS, EVENTS_FOR_A_GPU].map(|events| {
        let mut replayer = replayer(&capture, Edits::default());
        replayer.renderer().batch.least_events_per_submission = events;
        replayer.seek(Position::End).unwrap();
        let passes: Vec<_> = replayer.journal().outcomes(EventId::ALL).map(|(_, outcome)| outcome.pass).collect();
        let plane = replayer.colour_plane(None).unwrap();
        let texels = replayer.renderer().pixels(&plane).unwrap().elements;
        assert_eq!(texels, Vec::from_iter((1..=DRAWS as u8).flat_map(|value| [value; 4])));
        (replayer.renderer().batch.serial(), passes)
    });
    assert_eq!(in_parts, (whole.0 + 2, whole.1));
}

#[test]
fn a_program_with_too_many_slots_is_analysed_without_the_limit_only_once() {
    let mut scene = Scene::new();
    let buffers = [(); 2].map(|()| descriptors::raw(scene.allocate(4), 4)).concat();
    let copy = "buffer_load_dword v1, off, s[0:3], 0; s_waitcnt vmcnt(0); buffer_store_dword v1, off, s[4:7], 0";
    scene.compute_program(copy, WaveSize::Wave32, [1; 3], &buffers);
    scene.dispatch([1; 3]);
    let settings = Settings { slots: SlotOptions { slot_limit: 1, ..SlotOptions::default() }, ..Settings::default() };
    let mut replayer = Replayer::new(Capture::from_bytes(scene.finish()).unwrap(), Device::shared(), settings);
    let refused = report(&mut replayer, 0);
    assert_eq!((refused.refusals[0].kind, refused.ranges.len()), (RefusalKind::BufferSlots, 2));
    let library = replayer.renderer().prebuilder().0.library;
    let [first, second] = [(); 2].map(|()| library.without_slot_limit(&refused.programs[0].program).unwrap());
    assert!(Arc::ptr_eq(&first, &second));
}
