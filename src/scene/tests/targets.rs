//! Targets of different sizes in one draw, and depth and stencil that are written away from where they are read.

use super::*;

const TWO_EXPORTS: &str = "v_mov_b32 v0, s0; exp mrt0 v0, v0, v0, v0; exp mrt1 v0, v0, v0, v0 done vm";
/// DB_RENDER_OVERRIDE's FORCE_Z_VALID, FORCE_Z_DIRTY and their two fellows for stencil.
const COPY_BOTH: u32 = 0xf << 27;

fn numbered(scene: &mut Scene, format: Format, [width, height]: [u32; 2]) -> Surface {
    let texels = (0..width * height).flat_map(|index| match format {
        FLOAT => bytes(&[index as f32 / 256.0]),
        _ => vec![index as u8],
    });
    let shape = Surface { swizzle: SwizzleMode(24), ..shape(format, width, height) };
    scene.texture(shape, &[texels.collect::<Vec<_>>()])
}

fn set_write_bases(scene: &mut Scene, depth: &Surface, stencil: &Surface) {
    let [[depth_low, depth_high], [stencil_low, stencil_high]] = [depth.base, stencil.base].map(base_words);
    scene.set_all(Register::DB_Z_WRITE_BASE, &[depth_low, stencil_low]);
    scene.set_all(Register::DB_Z_WRITE_BASE_HI, &[depth_high, stencil_high]);
}

#[test]
fn each_colour_target_takes_the_pixels_that_it_has() {
    for (reach, notes) in [([2, 1], 0), ([4, 2], 2)] {
        let mut scene = Scene::new();
        let wide = scene.texture(shape(FLOAT, 4, 1), &[bytes(&[5.0f32; 4])]);
        let tall = scene.surface(Surface { levels: 2, slices: 2, swizzle: SwizzleMode(27), ..shape(FLOAT, 4, 4) });
        scene.bind_colour(0, &wide, 0, 0);
        scene.bind_colour(1, &tall, 1, 1);
        scene.viewport([0, 0, reach[0], reach[1]]);
        scene.pixel_program(TWO_EXPORTS, &[1.0f32.to_bits()]);
        scene.draw_quad();
        scene.unbind_colour(1);
        let sampled = sample_into(&mut scene, &wide, nearest(), [4, 1]);
        let mut replayed = scene.replay();
        let [beside, below] = if notes == 0 { [5.0, 0.0f32] } else { [1.0; 2] };
        assert_eq!(replayed.reds(&sampled), [1.0, 1.0, beside, beside]);
        assert_eq!(replayed.plane(&tall, 1, 1).elements, bytes(&[1.0, 1.0, below, below]));
        assert_eq!(replayed.notes().len(), notes);
    }
}

#[test]
fn depth_and_stencil_keep_their_texels_beside_colour_targets_of_other_sizes() {
    let (increment_on_pass, masks_and_step) = (5 << 4, 0x01ff_ff00);
    let mut scene = Scene::new();
    let (depth, stencil) = (numbered(&mut scene, FLOAT, [3, 2]), numbered(&mut scene, Format::STENCIL, [3, 2]));
    scene.bind_depth(Some(&depth));
    scene.bind_stencil(&stencil);
    scene.set(Register::DB_DEPTH_CONTROL, (CompareFunction::Always as u32) << 8 | 1);
    scene.set_all(Register::DB_STENCIL_CONTROL, &[increment_on_pass, masks_and_step]);
    scene.depth_test(CompareFunction::GreaterEqual, true);
    let targets = [[300, 5], [2, 1], [2, 4], [4, 4]].map(|[width, height]| {
        let target = scene.target(FLOAT, width, height);
        scene.viewport([0, 0, 2, 1]);
        fill(&mut scene, [1.0; 4]);
        target
    });
    let mut replayed = scene.replay();
    assert_eq!(targets.map(|target| replayed.reds(&target).iter().sum::<f32>()), [2.0; 4]);
    assert_eq!(replayed.reds(&depth), [128.0, 128.0, 2.0, 3.0, 4.0, 5.0].map(|depth| depth / 256.0));
    assert_eq!((replayed.reds(&stencil), replayed.notes()), (vec![4.0, 5.0, 2.0, 3.0, 4.0, 5.0], vec![]));
}

#[test]
fn nothing_is_drawn_past_the_depth_surface() {
    let mut scene = Scene::new();
    let (target, depth) = (scene.target(FLOAT, 3, 1), scene.depth_surface(2, 1));
    scene.bind_depth(Some(&depth));
    scene.depth_test(CompareFunction::Greater, true);
    fill(&mut scene, [1.0; 4]);
    let mut replayed = scene.replay();
    assert_eq!(replayed.reds(&target), [1.0, 1.0, 0.0]);
    replayed.assert_one_note("past the depth surface");
}

#[test]
fn a_draw_copies_what_it_covers_to_the_write_bases() {
    for (width, notes) in [(16, 0), (8, 0), (3, 1)] {
        let mut scene = Scene::new();
        let sources = [FLOAT, Format::STENCIL].map(|format| numbered(&mut scene, format, [16, 8]));
        let copies = [scene.depth_surface(16, 8), scene.stencil_surface(16, 8)];
        scene.bind_depth(Some(&sources[0]));
        scene.bind_stencil(&sources[1]);
        set_write_bases(&mut scene, &copies[0], &copies[1]);
        scene.set(Register::DB_RENDER_OVERRIDE, COPY_BOTH);
        scene.viewport([0, 0, width, 8]);
        fill(&mut scene, [0.0; 4]);
        let mut replayed = scene.replay();
        for ((source, copy), unit) in sources.iter().zip(&copies).zip([256.0, 1.0]) {
            let texels = |width| (0..128).map(move |index| if index % 16 < width { index as f32 / unit } else { 0.0 });
            assert_eq!(replayed.reds(source), texels(16).collect::<Vec<_>>());
            assert_eq!(replayed.reds(copy), texels(width).collect::<Vec<_>>());
        }
        assert_eq!(replayed.notes().len(), notes);
    }
}

#[test]
fn a_draw_tests_at_the_read_base_and_writes_at_the_write_base() {
    let mut scene = Scene::new();
    let source = scene.texture(Surface { swizzle: SwizzleMode(24), ..shape(FLOAT, 2, 1) }, &[bytes(&[0.25f32, 0.75])]);
    let (target, written) = (scene.target(FLOAT, 2, 1), scene.depth_surface(2, 1));
    scene.bind_depth(Some(&source));
    set_write_bases(&mut scene, &written, &written);
    scene.depth_test(CompareFunction::Less, true);
    fill(&mut scene, [1.0; 4]);
    let mut replayed = scene.replay();
    assert_eq!(
        [source, written, target].map(|surface| replayed.reds(&surface)),
        [[0.25, 0.75], [0.25, 0.5], [0.0, 1.0]]
    );
    replayed.assert_one_note("DB_Z_WRITE_BASE differs");
}
