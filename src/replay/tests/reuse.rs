//! Random changes of state and memory give the same results with reuse and without, however an event is reached.

use super::*;
use crate::capture::EventId;
use crate::gpu::policy::Tables;
use crate::gpu::{EventReport, Plane};
use crate::isa::assemble;
use crate::pm4::layout::SwizzleMode;
use crate::pm4::state::IndexFormat;
use crate::pm4::{Numeric, Packing, Register, Select};

const DRAWS: u32 = 400;
const VERTICES: u32 = 48;
const VERTEX_BYTES: u32 = size_of::<TestVertex>() as u32;
const TINTS: u64 = 4;

/// Samples, and multiplies by a colour that s[12:13] point at.
const TINTED: &str = "
    s_load_dwordx4 s[24:27], s[12:13], 0
    interpolate 8, 0, 2
    image_sample_lz v[0:3], v[8:9], s[0:7], s[8:11] dmask:0xf dim:SQ_RSRC_IMG_2D
    s_waitcnt vmcnt(0) lgkmcnt(0)
    v_mul_f32 v0, s24, v0; v_mul_f32 v1, s25, v1; v_mul_f32 v2, s26, v2
    exp mrt0 v0, v1, v2, v3 done vm";

/// Takes the parameter's format from the descriptor.
const FETCH_FORMATTED: &str = "
    buffer_load_dwordx4 v[0:3], v5, s[8:11], 0 idxen
    buffer_load_format_xyzw v[10:13], v5, s[8:11], 0 idxen offset:16
    s_waitcnt vmcnt(0)
    exp pos0 v0, v1, v2, v3 done
    exp param0 v10, v11, v12, v13";

const STORE: &str = "v_lshlrev_b32 v1, 2, v0; v_mov_b32 v2, s4; buffer_store_dword v2, v1, s[0:3], 0 offen";

/// Copies words from s[0:1] to s[2:3], less the threads from s4 on. The second loads their offsets from the source.
const GLOBAL_COPIES: [&str; 2] = [
    "v_cmpx_gt_u32 s4, v0; v_lshlrev_b32 v1, 2, v0; global_load_dword v2, v1, s[0:1]; global_store_dword v1, v2, s[2:3]",
    "v_cmpx_gt_u32 s4, v0; v_lshlrev_b32 v1, 2, v0; global_load_dword v2, v1, s[0:1]
    v_bfe_u32 v3, v2, 20, 1; v_lshl_add_u32 v1, v3, 3, v1; global_store_dword v1, v2, s[2:3]",
];

fn random_vertices(random: &mut fastrand::Rng, count: u32) -> Vec<TestVertex> {
    let mut vertex = |_| {
        let position = [random.f32() * 3.0 - 1.5, random.f32() * 3.0 - 1.5, random.f32()];
        TestVertex::new(position, [(); 4].map(|()| random.f32() * 2.0 - 0.5))
    };
    (0..count).map(&mut vertex).collect()
}

/// Mostly the first.
fn usually<T: Copy>(random: &mut fastrand::Rng, choices: &[T]) -> T {
    if random.u8(..4) > 0 { choices[0] } else { *random.choice(choices).unwrap() }
}

/// Returns the capture and its targets.
fn changing_scene(seed: u64) -> (Vec<u8>, [Surface; 2]) {
    let (mut scene, random) = (Scene::new(), &mut fastrand::Rng::with_seed(seed));
    let targets = [(); 2].map(|()| scene.target(Format::RGBA8, SIDE, SIDE));
    let (depth, two_channels) = (scene.depth_surface(SIDE, SIDE), Format::new(Packing::P16_16, Numeric::Unorm));
    let textures = [(Format::RGBA8, 0), (Format::RGBA8, 27), (two_channels, 0)].map(|(format, swizzle)| {
        let texels = Vec::from_iter((0..TEXTURE_BYTES).map(|_| random.u8(..)));
        scene.texture(Surface { swizzle: SwizzleMode(swizzle), ..shape(format, 4, 4) }, &[texels])
    });
    // A descriptor that claims all of this mapping is paged.
    let vertices = scene.allocate(8 << 20);
    scene.write(vertices, &random_vertices(random, VERTICES));
    let tints = scene.upload(&Vec::from_iter((0..4 * TINTS).map(|_| random.f32())));
    let indices = scene.upload(&Vec::from_iter((0..1024).map(|index| if index < 32 { random.u16(..8) } else { 0 })));
    scene.set_all(Register::TA_BC_BASE_ADDR, &[(tints.get() >> 8) as u32, (tints.get() >> 40) as u32]);
    scene.bind_depth(Some(&depth));
    let (floats, halves) = (Packing::P32_32_32_32, Packing::P16_16_16_16);
    let rewritten = |red: u32| {
        let body = format!("v_mov_b32 v0, {red}; v_mov_b32 v1, s0; exp mrt0 v0, v1, v1, v1 done vm; s_endpgm");
        assemble(&body, WaveSize::Wave32)
    };
    let own_code = scene.upload(&[rewritten(0x3f00_0001), vec![0; 16]].concat());

    for _ in 0..DRAWS {
        let tint = tints + 16 * random.u64(..TINTS);
        match random.u8(..40) {
            0 => scene.write(vertices + 4 * random.u64(..8) * u64::from(VERTEX_BYTES), &random_vertices(random, 4)),
            1 => scene.write(tint, &[random.f32(), random.f32()]),
            2 => scene.write(random.choice(textures).unwrap().base, &[random.u32(..)]),
            3 => scene.write(indices + 2 * random.u64(..8), &[random.u16(..8)]),
            4 => scene.write(own_code, &rewritten(*random.choice(&[0x3e00_0001, 0x3f00_0001]).unwrap())),
            5 => scene.write(targets[0].base, &[random.u32(..); 8]),
            6 | 7 => {
                let to = *random.choice(&[tint, vertices + 16, textures[0].base]).unwrap();
                let user_data = [&descriptors::raw(to, 8)[..], &[random.f32().to_bits()]].concat();
                scene.compute_program(STORE, WaveSize::Wave32, [2, 1, 1], &user_data);
                scene.dispatch([1, 1, 1]);
            }
            8 => {
                let [low, high] = pointer(tint);
                scene.packet(PacketOpcode::DMA_DATA.0, &[2 << 29, random.f32().to_bits(), 0, low, high, 8]);
            }
            9 | 10 => scene.bind_colour(0, random.choice(&targets).unwrap(), 0, 0),
            11 => scene.depth_test(usually(random, &[CompareFunction::Always, CompareFunction::Less]), random.bool()),
            12 => scene.instances(usually(random, &[1, 2])),
            13 | 14 => scene.end_frame(None),
            15..=18 => {
                let (from, to) = (usually(random, &[tints, tint]), usually(random, &[textures[1].base, vertices + 16]));
                let user_data = [&pointer(from)[..], &pointer(to), &[usually(random, &[2, 1])]].concat();
                scene.compute_program(random.choice(GLOBAL_COPIES).unwrap(), WaveSize::Wave32, [2, 1, 1], &user_data);
                scene.dispatch([1, 1, 1]);
            }
            _ => {}
        }

        let records = usually(random, &[8, 4, 0, u32::MAX, u32::MAX]);
        // Paged draws start at fewer places, so that some repeat.
        let first = random.u64(..if records == u32::MAX { 2 } else { 40 }) * u64::from(VERTEX_BYTES);
        let first = vertices + usually(random, &[0, 2, 1 << 40]) + first;
        let format = Format::new(usually(random, &[floats, halves]), Numeric::Float);
        let buffer = descriptors::typed(first, format, VERTEX_BYTES, records);
        scene.vertex_program(FETCH_FORMATTED, &buffer);
        if random.u8(..4) == 0 {
            scene.pixel_program(programs::USER_COLOUR, &[(); 4].map(|()| random.f32().to_bits()));
            scene.set_all(
                Register::SPI_SHADER_PGM_LO_PS,
                &[(own_code.get() >> 8) as u32, (own_code.get() >> 40) as u32],
            );
        } else {
            let texture = *random.choice(&[textures[0], textures[1], textures[2], targets[0]]).unwrap();
            let wrap = usually(random, &[Wrap::Repeat, Wrap::ClampToBorder]);
            let mut sampler = descriptors::sampler(wrap, Filter::Nearest, MipFilter::BaseLevel);
            // The border colour is the table's first.
            sampler[3] = 3 << 30;
            let tint = pointer(tint + usually(random, &[0, 0, 1 << 40]));
            scene.pixel_program(TINTED, &[&descriptors::sampled(&texture, sampler)[..], &tint].concat());
        }
        let primitive = usually(random, &[Primitive::Triangles, Primitive::TriangleStrip]);
        let first_index = indices + 2 * random.u64(..8);
        match random.bool() {
            true => scene.draw(primitive, random.u32(3..8)),
            false => scene.draw_indexed(primitive, first_index, IndexFormat::U16, usually(random, &[6, 9, 600])),
        }
    }
    (scene.finish(), targets)
}

#[derive(Debug, PartialEq)]
struct Observed {
    pictures: Option<[Vec<u8>; 2]>,
    report: Option<String>,
    tables: Tables,
}

/// Looking at a picture ends the pass, so most events go without.
fn observe(replayer: &mut Replayer, targets: [Surface; 2], event: u32) -> Observed {
    replayer.seek(EventId(event)).unwrap();
    let report = replayer.report().cloned().map(|mut report| {
        report.binds.iter_mut().for_each(|bind| bind.drain_wait = Default::default());
        let programs = std::mem::take(&mut report.programs).into_iter();
        let programs = Vec::from_iter(programs.map(|used| (used.address, used.program.content, used.translation)));
        let fields = Vec::from_iter(report.not_replayed.drain(..).map(|field| field.to_string()));
        let report = EventReport { waits: Default::default(), phases: Default::default(), ..report };
        format!("{programs:?} {fields:?} {report:?}")
    });
    let mut picture = |surface| {
        replayer.renderer().pixels(&Plane { surface, level: 0, slice: 0, select: Select::IDENTITY }).unwrap().elements
    };
    let pictures = event.is_multiple_of(5).then(|| targets.map(&mut picture));
    Observed { pictures, report, tables: replayer.renderer().tables().clone() }
}

#[test]
fn reuse_and_seeks_change_no_pixel_count_or_report() {
    let draining = |drained_budget| Settings { drained_budget, ..with_limits(3 * TEXTURE_BYTES, 12) };
    for (seed, settings) in (1..).zip([Settings::default(), draining(Some(0)), draining(Some(12 * TEXTURE_BYTES))]) {
        let (capture, targets) = changing_scene(seed);
        let mut afresh = replayer(&capture, Settings { reuse: false, ..settings.clone().without_checkpoints() });
        let expected = Vec::from_iter((0..DRAWS).map(|event| observe(&mut afresh, targets, event)));
        let pictures = Vec::from_iter(expected.iter().filter_map(|observed| observed.pictures.as_ref()));
        assert!(pictures.windows(2).filter(|pair| pair[0] != pair[1]).count() > pictures.len() / 2);
        assert!((1..DRAWS as usize / 2).contains(&afresh.journal().refusals.all().len()));

        let (mut reusing, mut random) = (replayer(&capture, settings), fastrand::Rng::with_seed(seed));
        let seeks = std::iter::repeat_with(|| 5 * random.u32(4..DRAWS / 5)).flat_map(|far| [far, far - 1, far - 5]);
        for event in (0..DRAWS).chain(seeks.take(45)) {
            assert_eq!(observe(&mut reusing, targets, event), expected[event as usize], "seed {seed}, event {event}");
        }
        let (reusing, afresh) = (reusing.journal(), afresh.journal());
        assert!(reusing.notes.all().eq(afresh.notes.all()) && reusing.refusals.all().eq(afresh.refusals.all()));
        assert!(reusing.residency.textures().eq(afresh.residency.textures()) && reusing.binds().eq(afresh.binds()));
    }
}

#[test]
fn a_drain_frees_its_textures_unless_there_is_room_to_hold_on_to_them() {
    let mut scene = Scene::new();
    let textures = [0, 1, 2, 3, 4, 5].map(|red| plain_texture(&mut scene, [red, 0, 0, 255]));
    scene.target(Format::RGBA8, SIDE, SIDE);
    for texture in textures.iter().cycle().take(12) {
        sample(&mut scene, texture, Filter::Nearest);
        scene.draw_quad();
    }
    let capture = scene.finish();
    let waits = |held: u64, reuse| {
        let drained_budget = Some(held * TEXTURE_BYTES);
        let mut replayer =
            replayed(&capture, Settings { drained_budget, reuse, ..with_limits(2 * TEXTURE_BYTES, 512) });
        let (tables, red) = (replayer.totals().tables, picture(&mut replayer).unwrap()[0]);
        assert_eq!((tables.texture_drains, tables.texture_uploads, red), (5, 12, 5));
        replayer.spent().waits.count
    };
    assert_eq!([waits(0, true), waits(4, true), waits(6, true), waits(6, false)], [5, 1, 0, 5]);
}
