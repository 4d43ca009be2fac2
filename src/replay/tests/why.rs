//! Pixel history, funnels and the search for a NaN, on scenes with one known fault each.

use crate::capture::{Capture, EventId};
use crate::gpu::Device;
use crate::interpret::{Fate, Rejection};
use crate::pm4::layout::Surface;
use crate::pm4::state::{Distance, Primitive};
use crate::pm4::{CompareFunction, Format, Register};
use crate::refusal::{CodeOffset, Stage};
use crate::replay::query::{
    Cause, CitedPlace, CitedRegister, ConstantValue, ConstantsQuery, FirstNanQuery, Funnel, FunnelQuery,
    PixelHistoryQuery, PixelTouch, StepKind, TouchKind,
};
use crate::replay::{Position, Replayer, Settings};
use crate::scene::faults::{self, FLOATS, Fault, Faulty, GREY, PIXEL, RED, SIDE, paint};
use crate::scene::{Scene, TestVertex, descriptors, programs};

const ALL: u64 = (SIDE * SIDE) as u64;

struct Examined {
    replayer: Replayer,
    target: Surface,
    last: EventId,
}

impl Examined {
    fn of(Faulty { scene, target }: Faulty) -> Self {
        let mut replayer =
            Replayer::new(Capture::from_bytes(scene.finish()).unwrap(), Device::shared(), Settings::default());
        replayer.seek(Position::End).unwrap();
        let last = EventId(replayer.journal().drawn_events() - 1);
        Self { replayer, target, last }
    }

    /// A grey ground, then whatever `draw` adds with a red pixel program.
    fn drawing(draw: impl FnOnce(&mut Scene)) -> Self {
        let mut faulty = faults::ground();
        faulty.scene.pixel_program(programs::USER_COLOUR, &RED.map(f32::to_bits));
        draw(&mut faulty.scene);
        Self::of(faulty)
    }

    fn history(&mut self, pixel: [u32; 2]) -> Vec<PixelTouch> {
        let query =
            PixelHistoryQuery { selected: self.last, last: self.last, surface: self.target.base, pixel, slice: 0 };
        self.replayer.ask(query).unwrap().unwrap().touches
    }

    /// The fates of the last draw, whose account must agree with the device.
    #[track_caller]
    fn fates(&mut self) -> Vec<Fate> {
        let touch = self.history(PIXEL).pop().unwrap();
        assert_eq!((touch.event, &touch.disagreement, &touch.problem), (self.last, &None, &None));
        touch.fragments.into_iter().map(|fragment| fragment.fate).collect()
    }

    fn cause(&mut self) -> Cause {
        self.history(PIXEL).pop().unwrap().fragments.pop().unwrap().cause
    }

    #[track_caller]
    fn funnel(&mut self) -> Funnel {
        let funnel = self.replayer.ask(FunnelQuery(self.last)).unwrap().unwrap();
        assert_eq!(funnel.disagreements, [""; 0]);
        funnel
    }

    /// The step at which the funnel ends, and the first register that it cites.
    #[track_caller]
    fn end(&mut self) -> (StepKind, String) {
        let Funnel { ends_at, cause, .. } = self.funnel();
        (ends_at.unwrap(), cause.unwrap().registers.first().map(CitedRegister::name).unwrap_or_default())
    }

    fn mnemonic(&self, offset: CodeOffset) -> &'static str {
        let journal = self.replayer.journal();
        let id = journal.outcome(self.last).unwrap().programs[Stage::Pixel.index()].unwrap();
        journal.program(id).unwrap().program.instruction_at(offset).unwrap().opcode.mnemonic()
    }
}

/// What a step lost, or for one that starts a count, what it has.
fn count(funnel: &Funnel, kind: StepKind) -> u64 {
    let step = funnel.steps.iter().find(|step| step.step == kind).unwrap();
    assert!(step.exact);
    step.lost.unwrap_or(step.left)
}

/// Covers the whole target, anticlockwise.
fn cover(z: f32) -> [TestVertex; 3] {
    [[-1.0, -1.0], [-1.0, 3.0], [3.0, -1.0]].map(|[x, y]| TestVertex::new([x, y, z], [z, 0.0, 0.0, 1.0]))
}

#[test]
fn a_failed_depth_test_gives_both_values_and_the_draw_that_stored_one() {
    let mut examined = Examined::of(Fault::FailedDepth.scene());
    assert_eq!(examined.fates(), [Fate::FailedDepth { stored: 0.25 }]);
    let cause = examined.cause();
    assert!(cause.sentence.ends_with("fails the depth test (<): its depth is 0.5, and 0.25 is stored."), "{cause:?}");
    assert!(matches!(cause.places[..], [CitedPlace::Tested { writer: Some(EventId(0)), .. }]));
    assert_eq!(examined.end(), (StepKind::FailedDepth, "DB_DEPTH_CONTROL.ZFUNC".into()));
    assert_eq!(count(&examined.funnel(), StepKind::FailedDepth), ALL);
}

#[test]
fn a_discard_is_placed_at_the_instruction_that_takes_the_lane_out() {
    const EXPORT: &str = "v_mov_b32 v0, 1.0; exp mrt0 v0, v0, v0, v0 done vm";
    let programs = [
        (format!("v_cmpx_gt_f32 0, v2; {EXPORT}"), "v_cmpx_gt_f32"),
        // The lane stays on as a helper, and a branch that it does not take comes between.
        (
            format!(
                "s_mov_b32 s9, exec_lo; s_wqm_b32 exec_lo, exec_lo; v_cmp_lt_f32 vcc_lo, 0, v2; s_andn2_b32 s9, s9, vcc_lo
                v_cmp_gt_f32 vcc_lo, 0, v2; s_and_saveexec_b32 s10, vcc_lo; s_mov_b32 exec_lo, s10
                s_and_b32 exec_lo, exec_lo, s9; {EXPORT}"
            ),
            "s_andn2_b32",
        ),
        (
            format!(
                "v_cmp_lt_f32 vcc_lo, 0, v2; s_andn2_b32 s9, exec_lo, vcc_lo; s_cbranch_scc0 none; s_mov_b32 exec_lo, s9
                {EXPORT}; s_endpgm; none: s_mov_b32 exec_lo, 0; exp null off, off, off, off done vm"
            ),
            "s_andn2_b32",
        ),
    ];
    for (program, expected) in programs {
        let mut examined = Examined::drawing(|scene| {
            scene.pixel_program(&program, &[]);
            scene.draw_quad();
        });
        let [Fate::Discarded(offset)] = examined.fates()[..] else { panic!("{program} does not discard") };
        assert_eq!(examined.mnemonic(offset), expected);
        assert_eq!(examined.end().0, StepKind::Discarded);
    }
}

#[test]
fn a_zero_alpha_and_a_nan_are_traced_to_their_texel() {
    for (fault, fate, words) in
        [(Fault::ZeroAlpha, Fate::Unchanged, "alpha is 0"), (Fault::NanTexel, Fate::Written, "green is NaN")]
    {
        let mut examined = Examined::of(fault.scene());
        assert_eq!(examined.fates(), [fate]);
        let cause = examined.cause();
        let [CitedPlace::Texel { texel, texture: Some(_), .. }, CitedPlace::Instruction { offset, .. }] =
            cause.places[..]
        else {
            panic!("{cause:?}")
        };
        assert!(cause.sentence.contains(words), "{cause:?}");
        assert_eq!((texel.position, examined.mnemonic(offset)), ([0, 1, 0], "image_sample"));
    }
}

#[test]
fn a_nan_is_traced_through_a_packed_export_to_a_constant_or_to_the_instruction_that_made_it() {
    let tail =
        "v_add_f32 v5, 1.0, v5; v_mov_b32 v6, 1.0; v_cvt_pkrtz_f16_f32 v0, v6, v5; v_cvt_pkrtz_f16_f32 v1, v6, v6
        exp mrt0 v0, v0, v1, v1 done compr vm";
    for (head, mnemonic) in [
        (
            "s_buffer_load_dwordx2 s[8:9], s[0:3], 0; s_waitcnt lgkmcnt(0); v_mul_f32 v5, s9, v2",
            "s_buffer_load_dwordx2",
        ),
        ("v_sub_f32 v5, -1.0, v2; v_sqrt_f32 v5, v5", "v_sqrt_f32"),
    ] {
        let mut constants = None;
        let mut examined = Examined::drawing(|scene| {
            let address = *constants.insert(scene.upload(&[1.0, f32::NAN]));
            scene.pixel_program(&format!("{head}; {tail}"), &descriptors::raw(address, 8));
            scene.set(Register::SPI_SHADER_COL_FORMAT, 4);
            scene.draw_quad();
        });
        let cause = examined.cause();
        let Some(&CitedPlace::Instruction { offset, .. }) = cause.places.last() else { panic!("{cause:?}") };
        assert_eq!(examined.mnemonic(offset), mnemonic);
        let in_memory = cause.places.contains(&CitedPlace::Memory { address: constants.unwrap() + 4 });
        assert_eq!(in_memory, mnemonic.starts_with("s_"));
    }
}

#[test]
fn each_register_that_empties_a_draw_is_named_with_the_packet_that_set_it() {
    use StepKind::*;
    let cases = [
        (Register::CB_TARGET_MASK, 0, Masked, "CB_TARGET_MASK.TARGET0_ENABLE"),
        (Register::CB_SHADER_MASK, 0, Masked, "CB_SHADER_MASK.OUTPUT0_ENABLE"),
        (Register::CB_COLOR_CONTROL, 0xcc_0000, Masked, "CB_COLOR_CONTROL.MODE"),
        (Register::CB_COLOR_CONTROL, 0xaa_0010, Masked, "CB_COLOR_CONTROL.ROP3"),
        (Register::SPI_SHADER_COL_FORMAT, 0, Masked, "SPI_SHADER_COL_FORMAT.COL0_EXPORT_FORMAT"),
        (Register::CB_COLOR0_INFO, 0, Masked, "CB_COLOR0_INFO.FORMAT"),
        (Register::PA_SC_SCREEN_SCISSOR_BR, 0, Scissored, "PA_SC_SCREEN_SCISSOR_BR"),
        (Register::PA_SC_GENERIC_SCISSOR_TL, 0x8100_0100, Scissored, "PA_SC_GENERIC_SCISSOR_TL"),
        (Register::PA_SC_CLIPRECT_RULE, 0, Scissored, "PA_SC_CLIPRECT_RULE"),
        (Register::PA_SU_SC_MODE_CNTL, 0x241, Culled, "PA_SU_SC_MODE_CNTL.CULL_FRONT"),
        (Register::PA_SU_SC_MODE_CNTL, 0x246, Culled, "PA_SU_SC_MODE_CNTL.CULL_BACK"),
        (Register::PA_CL_CLIP_CNTL, 0x48_0000, Culled, "PA_CL_CLIP_CNTL.DX_RASTERIZATION_KILL"),
        (Register::PA_CL_VPORT_XSCALE, 0, Degenerate, "PA_CL_VPORT_XSCALE"),
        (Register::PA_CL_VPORT_XOFFSET, 900f32.to_bits(), Fragments, "PA_CL_VPORT_XSCALE"),
    ];
    for (register, value, step, name) in cases {
        let mut examined = Examined::drawing(|scene| {
            scene.set(register, value);
            scene.draw_vertices(Primitive::Triangles, &cover(0.5));
        });
        assert_eq!(examined.end(), (step, name.to_owned()));
        let cited = examined.funnel().cause.unwrap().registers.remove(0);
        assert!(step == Fragments || cited.set_by.is_some_and(|packet| packet.event == examined.last), "{cited:?}");
    }
}

#[test]
fn a_funnel_sorts_primitives_and_counts_fragments() {
    use StepKind::*;
    let mut examined = Examined::drawing(|scene| {
        let depth = scene.depth_surface(SIDE, SIDE);
        scene.bind_depth(Some(&depth));
        scene.depth_test(CompareFunction::Greater, true);
        scene.set(Register::PA_SU_SC_MODE_CNTL, 0x242);
        scene.set(Register::PA_SC_WINDOW_SCISSOR_BR, SIDE << 16 | 6);
        scene.pixel_program("v_cmpx_gt_f32 4.0, v3; v_mov_b32 v0, 1.0; exp mrt0 v0, v0, v0, v0 done vm", &[]);
        let [a, b, c] = cover(0.5);
        let not_finite = TestVertex::new([f32::NAN; 3], [0.0; 4]);
        let triangles = [[a, b, c], [a, a, c], [a, b, not_finite], cover(2.0), [a, c, b], cover(0.25)];
        scene.draw_vertices(Primitive::Triangles, triangles.as_flattened());
    });
    let funnel = examined.funnel();
    let steps = [Vertices, Primitives, NotFinite, Outside, Degenerate, Culled];
    assert_eq!(steps.map(|step| count(&funnel, step)), [18, 6, 1, 1, 1, 1]);
    let steps = [Fragments, Scissored, PixelsCovered, Discarded, FailedDepth, Written, PixelsChanged];
    assert_eq!(steps.map(|step| count(&funnel, step)), [2 * ALL, 32, 48, 48, 24, 24, 24]);
    assert_eq!((funnel.ends_at, funnel.cause), (None, None));
    let fates = |examined: &mut Examined, pixel| {
        Vec::from_iter(examined.history(pixel).pop().unwrap().fragments.into_iter().map(|it| it.fate))
    };
    let dropped = [Fate::Rejected(Rejection::Outside(Distance::Far)), Fate::Rejected(Rejection::Culled)];
    assert_eq!(
        fates(&mut examined, [1, 1]),
        [&[Fate::Written][..], &dropped, &[Fate::FailedDepth { stored: 0.5 }]].concat()
    );
    assert_eq!(fates(&mut examined, [7, 1])[0], Fate::Scissored);
}

#[test]
fn the_stencil_test_sees_what_earlier_fragments_of_the_draw_wrote() {
    const EQUAL_THEN_INCREMENT: [u32; 2] = [2 << 8 | 1, 5 << 4];
    let mut examined = Examined::drawing(|scene| {
        let (depth, stencil) = (scene.depth_surface(SIDE, SIDE), scene.stencil_surface(SIDE, SIDE));
        scene.bind_depth(Some(&depth));
        scene.bind_stencil(&stencil);
        scene.set(Register::DB_DEPTH_CONTROL, EQUAL_THEN_INCREMENT[0]);
        scene.set(Register::DB_STENCIL_CONTROL, EQUAL_THEN_INCREMENT[1]);
        scene.set(Register::DB_STENCILREFMASK, 0x01ff_ff00);
        scene.draw_vertices(Primitive::Triangles, [cover(0.5); 2].as_flattened());
    });
    assert_eq!(examined.fates(), [Fate::Written, Fate::FailedStencil { stored: 1 }]);
    assert!(examined.cause().sentence.ends_with("(==): the reference is 0, and 1 is stored."));
    assert_eq!(count(&examined.funnel(), StepKind::FailedStencil), ALL);
}

#[test]
fn blended_fragments_give_the_values_between_them_and_a_near_plane_clips() {
    const ADD: u32 = 1 << 30 | 1 << 8 | 1;
    let mut examined = Examined::drawing(|scene| {
        scene.set(Register::CB_BLEND0_CONTROL, ADD);
        let mut tilted = cover(-0.9);
        tilted[2].position[2] = 0.9;
        scene.draw_vertices(Primitive::Triangles, [cover(0.5), tilted, cover(0.5)].as_flattened());
    });
    assert_eq!(examined.fates(), [Fate::Written, Fate::Clipped(Distance::Near { zero_to_one: true }), Fate::Written]);
    let reds = examined.history(PIXEL).pop().unwrap().fragments.into_iter().map(|it| it.after.unwrap()[0]);
    assert_eq!(Vec::from_iter(reds), [1.5, 1.5, 2.5]);
}

#[test]
fn a_second_pass_over_the_same_depths_passes_an_equal_test_and_polygon_offset_counts() {
    for (compare, offset, fate) in
        [(CompareFunction::Equal, 0, true), (CompareFunction::Less, 0, false), (CompareFunction::Less, 3 << 11, true)]
    {
        let mut examined = Examined::drawing(|scene| {
            let depth = scene.depth_surface(SIDE, SIDE);
            let mut tilted = cover(0.123);
            (tilted[1].position[2], tilted[2].position) = (0.77, [9.0, -3.0, 2.9, 3.0]);
            scene.bind_depth(Some(&depth));
            scene.depth_test(CompareFunction::Always, true);
            scene.draw_vertices(Primitive::Triangles, &tilted);
            scene.depth_test(compare, false);
            scene.set(Register::PA_SU_POLY_OFFSET_DB_FMT_CNTL, 0x1e9);
            scene.set_floats(Register::PA_SU_POLY_OFFSET_FRONT_SCALE, &[0.0, -8.0, 0.0, -8.0]);
            scene.set_bits(Register::PA_SU_SC_MODE_CNTL, 3 << 11, offset);
            scene.pixel_program(programs::USER_COLOUR, &GREY.map(f32::to_bits));
            scene.draw(Primitive::Triangles, 3);
        });
        assert_eq!(examined.fates() == [Fate::Written], fate, "{compare:?}");
    }
}

#[test]
fn a_device_that_does_otherwise_is_said_to_disagree() {
    let mut examined = Examined::drawing(Scene::draw_quad);
    let program =
        examined.replayer.journal().programs().iter().find(|it| it.stage == Stage::Pixel).unwrap().program.hash;
    let wgsl = [(program, "@fragment fn main() -> @location(0) vec4f { return vec4f(0.75); }".to_owned())].into();
    let edits = crate::gpu::Edits { wgsl, ..Default::default() };
    examined.replayer.set_settings(Settings { edits: edits.into(), ..Settings::default() });
    let said = examined.history(PIXEL).pop().unwrap().disagreement.unwrap();
    assert_eq!(
        said,
        "The interpreter ends with the colour [1.0, 0.0, 0.0, 1.0], but the device left [0.75, 0.75, 0.75, 0.75]."
    );
    let funnel = examined.replayer.ask(FunnelQuery(examined.last)).unwrap().unwrap();
    assert!(funnel.disagreements[0].ends_with(&said));
    assert!(funnel.caveats[0].contains("edited WGSL") && funnel.steps.iter().all(|it| it.step != StepKind::Written));
}

#[test]
fn a_count_past_what_the_device_can_add_up_is_not_exact() {
    let mut examined = Examined::drawing(|scene| {
        scene.instances(2100);
        scene.draw_vertices(Primitive::Triangles, &cover(0.5));
    });
    let funnel = examined.funnel();
    assert!(funnel.steps.iter().any(|step| step.step == StepKind::Fragments && !step.exact), "{funnel:?}");
    assert!(examined.history(PIXEL).pop().unwrap().problem.unwrap().message.contains("more than 256 fragments"));
}

#[test]
fn the_first_nan_is_found_though_it_is_painted_over_and_one_from_the_cpu_is_not() {
    let Faulty { mut scene, target } = faults::ground();
    let other = scene.target(FLOATS, SIDE, SIDE);
    scene.write(other.base, &[f32::NAN]);
    scene.viewport([4, 4, 4, 4]);
    paint(&mut scene, RED);
    scene.viewport([2, 3, 2, 1]);
    paint(&mut scene, [0.0, 0.0, f32::NAN, 0.0]);
    paint(&mut scene, RED);
    let mut examined = Examined::of(Faulty { scene, target });
    let found = examined.replayer.ask(FirstNanQuery(EventId(0)..EventId(u32::MAX))).unwrap().found.unwrap();
    assert_eq!((found.event, found.surface, found.x, found.y, found.pixels), (EventId(2), other.base, 2, 3, 2));
    assert_eq!(examined.replayer.ask(FirstNanQuery(EventId(3)..EventId(u32::MAX))).unwrap().found, None);
}

#[test]
fn a_dispatch_that_stores_a_nan_is_found_and_is_in_the_history() {
    let Faulty { mut scene, target } = faults::ground();
    let store = "v_mov_b32 v0, 1; v_mov_b32 v1, 5; v_mov_b32 v2, 0x7fc00000
        image_store v2, v[0:1], s[0:7] dmask:1 dim:SQ_RSRC_IMG_2D";
    let image = descriptors::image(&target, crate::pm4::ImageKind::D2);
    scene.compute_program(store, crate::isa::WaveSize::Wave32, [1, 1, 1], &image);
    scene.dispatch([1, 1, 1]);
    let mut examined = Examined::of(Faulty { scene, target });
    let found = examined.replayer.ask(FirstNanQuery(EventId(0)..EventId(2))).unwrap().found.unwrap();
    assert_eq!((found.event, [found.x, found.y]), (EventId(1), PIXEL));
    let touch = examined.history(PIXEL).pop().unwrap();
    assert!(touch.kind == TouchKind::Store && touch.before == Some(GREY.map(f64::from)) && touch.changes());
}

#[test]
fn constants_are_listed_by_the_offsets_of_their_loads() {
    let mut scene = Scene::new();
    let target = scene.target(Format::RGBA8, 1, 1);
    let constants = scene.upload(&Vec::from_iter(0..9u32));
    let program =
        "s_buffer_load_dwordx2 s[8:9], s[0:3], 0x20; s_buffer_load_dword s10, s[0:3], 0x4; s_waitcnt lgkmcnt(0)
        v_mov_b32 v0, s8; v_mov_b32 v1, s9; v_mov_b32 v2, s10; exp mrt0 v0, v1, v2, v2 done vm";
    scene.pixel_program(program, &descriptors::raw(constants, 36));
    scene.draw_quad();
    let slots = Examined::of(Faulty { scene, target }).replayer.ask(ConstantsQuery(EventId(0))).unwrap();
    let words: Vec<_> = slots[0].words.iter().map(|word| (word.offset, word.value)).collect();
    assert_eq!((slots.len(), slots[0].base), (1, constants));
    assert_eq!(words, [(4, ConstantValue::Word(1)), (0x20, ConstantValue::Word(8)), (0x24, ConstantValue::OutOfRange)]);
}
