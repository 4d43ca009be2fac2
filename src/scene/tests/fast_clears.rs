//! Fills of DCC, CMASK and HTILE, and what later events read.

use super::*;
use crate::pm4::layout::{MetadataKind, MetadataLayout};

const DMA_DATA: u8 = 0x50;
const DCC: MetadataKind = MetadataKind::Dcc { pipe_aligned: false };
const EXPANDED: u32 = u32::MAX;
const DCC_WHITE: u32 = 0xc0c0_c0c0;
const DCC_OPAQUE_BLACK: u32 = 0x4040_4040;
const DCC_REGISTER: u32 = 0x2020_2020;
const DCC_FIRST_TEXEL: u32 = 0x1010_1010;
/// Depth 1.0 with stencil cleared too, and with stencil left expanded.
const HTILE_BOTH: u32 = 0xfffc_00f0;
const HTILE_DEPTH: u32 = 0xfffc_03f0;
const HTILE_STENCIL: u32 = 0xffff_f0ff;
const GREEN: [f32; 4] = [0.0, 1.0, 0.0, 1.0];
const RED: [f32; 4] = [1.0, 0.0, 0.0, 1.0];

/// A surface with metadata, which starts expanded.
struct Compressed {
    surface: Surface,
    kind: MetadataKind,
    metadata: Address,
    layout: MetadataLayout,
}

impl Compressed {
    fn new(scene: &mut Scene, shape: Surface, kind: MetadataKind) -> Self {
        let swizzle = SwizzleMode(if kind == MetadataKind::Htile { 24 } else { 27 });
        let (surface, metadata) = (scene.surface(Surface { swizzle, ..shape }), scene.upload(&[EXPANDED; 1 << 14]));
        let layout = MetadataLayout::new(&scene.layout(&surface), kind, metadata, scene.config).unwrap();
        Self { surface, kind, metadata, layout }
    }

    fn clear(&self, scene: &mut Scene, level: u32, slice: u32, word: u32) {
        let span = self.layout.span(level, slice).unwrap();
        fill_memory(scene, span.start, span.bytes, word);
    }

    fn bind(&self, scene: &mut Scene, level: u32, slice: u32) {
        let (switch, bit, registers) = match self.kind {
            MetadataKind::Dcc { .. } => {
                (Register::CB_COLOR0_INFO, 28, [Register::CB_COLOR0_DCC_BASE, Register::CB_COLOR0_DCC_BASE_EXT])
            }
            MetadataKind::Cmask => {
                (Register::CB_COLOR0_INFO, 13, [Register::CB_COLOR0_CMASK, Register::CB_COLOR0_CMASK_BASE_EXT])
            }
            MetadataKind::Htile => {
                (Register::DB_Z_INFO, 29, [Register::DB_HTILE_DATA_BASE, Register::DB_HTILE_DATA_BASE_HI])
            }
        };
        if self.kind == MetadataKind::Htile {
            scene.bind_depth(Some(&self.surface));
            scene.set(Register::DB_DEPTH_VIEW, slice << 13 | slice);
        } else {
            scene.bind_colour(0, &self.surface, level, slice);
        }
        scene.set_bits(switch, 1 << bit, 1 << bit);
        registers.into_iter().zip(base_words(self.metadata)).for_each(|(register, word)| scene.set(register, word));
    }

    /// A compressed view of one level and slice, with alpha in the last channel.
    fn descriptor(&self, level: u32, slice: u32) -> [u32; 8] {
        let mut words = descriptors::image(&self.surface, ImageKind::D2);
        words[3] = words[3] & !0xff000 | level << 16 | level << 12;
        words[4] = slice << 16 | slice;
        words[6] = (self.metadata.get() as u32) << 16 & 0xff00_0000 | 1 << 22 | 1 << 21;
        words[7] = (self.metadata.get() >> 16) as u32;
        words
    }

    fn sample(&self, scene: &mut Scene, level: u32, slice: u32) -> Surface {
        let target = scene.target(FLOATS, 1, 1);
        scene.pixel_program(programs::SAMPLE_2D, &[&self.descriptor(level, slice)[..], &nearest()].concat());
        scene.draw_quad();
        target
    }
}

fn fill_memory(scene: &mut Scene, address: Address, bytes: u64, word: u32) {
    scene.packet(DMA_DATA, &[&[2 << 29 | 3 << 20, word, 0][..], &pointer(address), &[bytes as u32]].concat());
}

fn fill_first_pixel(scene: &mut Scene, colour: [f32; 4]) {
    scene.viewport([0, 0, 1, 1]);
    fill(scene, colour);
}

#[test]
fn a_clear_of_one_level_and_slice_leaves_the_others() {
    for (kind, code) in [(DCC, DCC_WHITE), (DCC, DCC_REGISTER), (MetadataKind::Cmask, 0)] {
        let mut scene = Scene::new();
        let array = Compressed::new(&mut scene, Surface { slices: 2, levels: 2, ..shape(Format::RGBA8, 130, 2) }, kind);
        let planes = [(0, 0), (0, 1), (1, 0), (1, 1)];
        scene.set(Register::CB_COLOR0_CLEAR_WORD0, u32::MAX);
        for (level, slice) in planes {
            array.bind(&mut scene, level, slice);
            fill(&mut scene, GREEN);
        }
        array.clear(&mut scene, 0, 1, code);
        for (level, slice) in planes {
            array.bind(&mut scene, level, slice);
            fill_first_pixel(&mut scene, RED);
        }
        let mut replayed = scene.replay();
        let reds = planes.map(|(level, slice)| replayed.plane(&array.surface, level, slice).texel(1, 0)[0]);
        assert_eq!((reds, replayed.notes()), ([0.0, 1.0, 0.0, 0.0], vec![]), "{kind}");
    }
}

#[test]
fn a_second_clear_to_the_same_value_erases_what_was_drawn() {
    let mut scene = Scene::new();
    let target = Compressed::new(&mut scene, shape(Format::RGBA8, 3, 1), DCC);
    target.bind(&mut scene, 0, 0);
    for (clears, x) in [(true, 0), (true, 1), (false, 2)] {
        if clears {
            target.clear(&mut scene, 0, 0, DCC_OPAQUE_BLACK);
        }
        scene.viewport([x, 0, 1, 1]);
        fill(&mut scene, RED);
    }
    assert_eq!(scene.replay().texels(&target.surface), [[0.0, 0.0, 0.0, 1.0], RED, RED]);
}

#[test]
fn the_sampler_reads_each_slice_s_code_and_takes_the_last_channel_for_alpha() {
    let mut scene = Scene::new();
    let pairs = Format::new(Packing::P8_8, Numeric::Unorm);
    let array = Compressed::new(&mut scene, Surface { slices: 3, ..shape(pairs, 4, 4) }, DCC);
    array.clear(&mut scene, 0, 1, DCC_OPAQUE_BLACK);
    array.clear(&mut scene, 0, 2, DCC_WHITE);
    let targets = [0, 1, 2].map(|slice| array.sample(&mut scene, 0, slice));
    let mut replayed = scene.replay();
    assert_eq!(targets.map(|target| replayed.texels(&target)[0]), [[0.0, 0.0, 0.0, 1.0], GREEN, [1.0, 1.0, 0.0, 1.0]]);
}

#[test]
fn a_store_lands_on_the_cleared_image() {
    let mut scene = Scene::new();
    let image = Compressed::new(&mut scene, shape(WORD, 2, 1), DCC);
    image.clear(&mut scene, 0, 0, DCC_WHITE);
    let store = "v_mov_b32 v4, 7; v_mov_b32 v1, 0; image_store v4, v[0:1], s[0:7] dmask:1 dim:SQ_RSRC_IMG_2D";
    scene.compute_program(store, WaveSize::Wave32, [1; 3], &image.descriptor(0, 0));
    scene.dispatch([1; 3]);
    assert_eq!(scene.replay().plane(&image.surface, 0, 0).elements, bytes(&[7, u32::MAX]));
}

#[test]
fn the_first_texel_stands_for_its_tile() {
    for firsts in [[0.25f32, 0.25], [0.25, 0.75]] {
        let mut scene = Scene::new();
        let target = Compressed::new(&mut scene, shape(FLOAT, 10, 2), DCC);
        target.clear(&mut scene, 0, 0, DCC_FIRST_TEXEL);
        for (x, value) in [0, 8].into_iter().zip(firsts) {
            let offset = scene.layout(&target.surface).level_addressing(0).element_offset([x, 0, 0]);
            fill_memory(&mut scene, target.surface.base + offset, 4, value.to_bits());
        }
        target.bind(&mut scene, 0, 0);
        fill_first_pixel(&mut scene, RED);
        let mut expected: Vec<_> = (0..20).map(|index| firsts[index % 10 / 8]).collect();
        expected[0] = 1.0;
        assert_eq!(scene.replay().reds(&target.surface), expected);
    }
}

#[test]
fn a_clear_to_the_register_waits_for_the_eliminate_pass() {
    const ELIMINATE: u32 = 0x00cc_0020;
    let mut scene = Scene::new();
    let image = Compressed::new(&mut scene, shape(Format::RGBA8, 4, 4), DCC);
    image.clear(&mut scene, 0, 0, DCC_REGISTER);
    let early = image.sample(&mut scene, 0, 0);
    image.bind(&mut scene, 0, 0);
    scene.set(Register::CB_COLOR0_CLEAR_WORD0, 0xff00_ff00);
    scene.set(Register::CB_COLOR_CONTROL, ELIMINATE);
    fill(&mut scene, RED);
    scene.set(Register::CB_COLOR_CONTROL, 0x00cc_0010);
    let late = image.sample(&mut scene, 0, 0);
    let mut replayed = scene.replay();
    assert_eq!([early, late].map(|target| replayed.texels(&target)[0]), [[0.0; 4], GREEN]);
    replayed.assert_one_note("which a program cannot read");
}

#[test]
fn one_fill_clears_an_array_whose_slices_are_drawn_and_sampled_in_turn() {
    let mut scene = Scene::new();
    let array = Compressed::new(&mut scene, Surface { slices: 3, ..shape(FLOAT, 2, 1) }, MetadataKind::Htile);
    fill_memory(&mut scene, array.metadata, 1 << 16, 0xffff_fff0);
    scene.set_floats(Register::DB_DEPTH_CLEAR, &[1.0]);
    scene.depth_test(CompareFunction::Less, true);
    for slice in [0, 1] {
        array.bind(&mut scene, 0, slice);
        fill_first_pixel(&mut scene, RED);
    }
    scene.bind_depth(None);
    let undrawn = array.sample(&mut scene, 0, 2);
    let mut replayed = scene.replay();
    for slice in [0, 1] {
        assert_eq!(replayed.plane(&array.surface, 0, slice).elements, bytes(&[0.5f32, 1.0]));
    }
    assert_eq!((replayed.reds(&undrawn), replayed.notes()), (vec![1.0], vec![]));
}

#[test]
fn depth_and_stencil_are_cleared_apart_by_the_draw_that_needs_them() {
    const DECOMPRESS_BOTH: u32 = 3 << 5;
    for (word, expected) in [(HTILE_BOTH, [1.0, 9.0]), (HTILE_DEPTH, [1.0, 0.0]), (HTILE_STENCIL, [0.0, 9.0])] {
        let mut scene = Scene::new();
        let depth = Compressed::new(&mut scene, shape(FLOAT, 1, 1), MetadataKind::Htile);
        let stencil = scene.stencil_surface(1, 1);
        scene.target(FLOAT, 1, 1);
        depth.bind(&mut scene, 0, 0);
        scene.bind_stencil(&stencil);
        depth.clear(&mut scene, 0, 0, word);
        // This draw tests neither, so the clear values need not be set yet.
        fill(&mut scene, RED);
        scene.set_floats(Register::DB_DEPTH_CLEAR, &[1.0]);
        scene.set(Register::DB_STENCIL_CLEAR, 9);
        scene.set(Register::DB_RENDER_CONTROL, DECOMPRESS_BOTH);
        fill(&mut scene, RED);
        let mut replayed = scene.replay();
        assert_eq!([depth.surface, stencil].map(|surface| replayed.reds(&surface)[0]), expected);
    }
}

#[test]
fn metadata_that_cannot_be_replayed_is_noted() {
    for (offset, word, note) in [(64, DCC_WHITE, "clears only part"), (0, 0x2222_2222, "marks texels as compressed")] {
        let mut scene = Scene::new();
        let target = Compressed::new(&mut scene, shape(Format::RGBA8, 512, 512), DCC);
        scene.write(target.metadata + offset, &[word; 16]);
        target.bind(&mut scene, 0, 0);
        fill_first_pixel(&mut scene, RED);
        scene.replay().assert_one_note(note);
    }
}

#[test]
fn texels_that_the_cpu_wrote_after_a_clear_are_kept_with_a_note() {
    let mut scene = Scene::new();
    let image = Compressed::new(&mut scene, shape(FLOAT, 1, 1), DCC);
    image.clear(&mut scene, 0, 0, DCC_WHITE);
    scene.target(FLOAT, 1, 1);
    fill(&mut scene, RED);
    scene.write(image.surface.base, &[0.5f32]);
    let sampled = image.sample(&mut scene, 0, 0);
    let mut replayed = scene.replay();
    assert_eq!(replayed.reds(&sampled), [0.5]);
    replayed.assert_one_note("the texels are kept");
}

#[test]
fn the_funnel_and_the_history_of_a_draw_see_the_clears_that_it_finds() {
    use crate::capture::EventId;
    use crate::replay::query::{FunnelQuery, PixelHistoryQuery, TouchKind};
    let mut scene = Scene::new();
    let colour = Compressed::new(&mut scene, shape(Format::RGBA8, 8, 8), DCC);
    let depth = Compressed::new(&mut scene, shape(Format::from_depth_info(3).unwrap(), 8, 8), MetadataKind::Htile);
    colour.bind(&mut scene, 0, 0);
    depth.bind(&mut scene, 0, 0);
    scene.set_floats(Register::DB_DEPTH_CLEAR, &[1.0]);
    colour.clear(&mut scene, 0, 0, DCC_WHITE);
    depth.clear(&mut scene, 0, 0, HTILE_BOTH);
    scene.depth_test(CompareFunction::Less, true);
    crate::scene::faults::paint(&mut scene, RED);
    let (mut replayed, draw) = (scene.replay(), EventId(2));
    let funnel = replayed.0.ask(FunnelQuery(draw)).unwrap().unwrap();
    assert_eq!((funnel.ends_at, funnel.disagreements), (None, Vec::new()));
    let query = PixelHistoryQuery { selected: draw, last: draw, surface: colour.surface.base, pixel: [1, 5], slice: 0 };
    let touches = replayed.0.ask(query).unwrap().unwrap().touches;
    let listed = Vec::from_iter(touches.into_iter().map(|touch| (touch.kind, touch.after, touch.disagreement)));
    assert_eq!(
        listed,
        [(TouchKind::FastClear, Some([1.0; 4]), None), (TouchKind::Draw, Some(RED.map(f64::from)), None)]
    );
    assert_eq!(replayed.texels(&colour.surface), [RED; 64]);
}
