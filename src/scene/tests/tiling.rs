//! Every swizzle mode, from the CPU to the device and back.

use super::*;

const SIZE: [u32; 3] = [150, 70, 2];

/// A surface for each mode and dimension that the scene's chip has, with a pipe xor where the mode takes one.
fn shapes(scene: &Scene) -> Vec<Surface> {
    let [width, height, slices] = SIZE;
    let shape = |(mode, dimension)| Surface {
        base: Address::new(if mode >= 16 { 0x300 } else { 0 }),
        swizzle: SwizzleMode(mode),
        dimension,
        slices,
        levels: 4,
        ..shape(WORD, width, height)
    };
    let all = (0..32).flat_map(|mode| [(mode, SurfaceDimension::D2), (mode, SurfaceDimension::D3)]).map(shape);
    all.filter(|&shape| crate::pm4::layout::SurfaceLayout::new(shape, scene.config).is_ok()).collect()
}

fn view(surface: &Surface) -> ([u32; 8], &'static str) {
    match surface.dimension {
        SurfaceDimension::D3 => (descriptors::image(surface, ImageKind::D3), "dim:SQ_RSRC_IMG_3D"),
        _ => (descriptors::image(surface, ImageKind::D2Array), "dim:SQ_RSRC_IMG_2D_ARRAY"),
    }
}

/// What each texel holds: where it is.
fn place_code(level: u32, [x, y, z]: [u32; 3]) -> u32 {
    level << 24 | z << 16 | y << 8 | x
}

fn places(surface: &Surface, level: u32) -> impl Iterator<Item = [u32; 3]> + use<> {
    let [width, height, slices] = surface.level_extent(level);
    (0..width * height * slices).map(move |index| [index % width, index / width % height, index / width / height])
}

#[test]
fn the_device_reads_what_the_cpu_tiled() {
    for (chip, config) in [(1033, 0x142), (1013, 0)] {
        let mut scene = Scene::on_device(chip, config);
        let mut drawn = Vec::new();
        for (index, shape) in (0..).zip(shapes(&scene)) {
            // Equal texels would be one kept texture, and only the first would be read.
            let code = |level, place| index << 26 | place_code(level, place);
            let level = |level| bytes(&places(&shape, level).map(|place| code(level, place)).collect::<Vec<_>>());
            let (image, dimension) = view(&scene.texture(shape, &[0, 1, 2, 3].map(level)));
            for (level, slice) in [(0, 1), (1, 0), (3, 0)] {
                let [width, height, _] = shape.level_extent(level);
                let target = scene.target(WORD, width, height);
                let program = format!(
                    "v_cvt_u32_f32 v12, v2; v_cvt_u32_f32 v13, v3; v_mov_b32 v14, s8; v_mov_b32 v15, s9
                    image_load_mip v8, v[12:15], s[0:7] dmask:1 {dimension}; {EXPORT}"
                );
                scene.pixel_program(&program, &[&image[..], &[slice, level]].concat());
                scene.draw_quad();
                let in_slice = places(&shape, level).filter(|place| place[2] == slice);
                drawn.push((shape, target, in_slice.map(|place| code(level, place)).collect::<Vec<_>>()));
            }
        }
        assert_eq!(drawn.len(), 24 * 3);
        let mut replayed = scene.replay();
        for (shape, target, expected) in drawn {
            assert!(replayed.plane(&target, 0, 0).elements == bytes(&expected), "{shape:?}, {} wide", target.width);
        }
    }
}

#[test]
fn image_stores_land_where_the_cpu_would_tile_them() {
    let mut scene = Scene::new();
    let mut stored = Vec::new();
    for shape in shapes(&scene) {
        let surface = scene.surface(shape);
        let (image, dimension) = view(&surface);
        let program = format!(
            "v_lshl_add_u32 v4, s9, 3, v0; v_lshl_add_u32 v5, s10, 3, v1; v_mov_b32 v6, s11; v_mov_b32 v7, s8
            v_lshl_or_b32 v8, v7, 8, v6; v_lshl_or_b32 v8, v8, 8, v5; v_lshl_or_b32 v8, v8, 8, v4
            image_store_mip v8, v[4:7], s[0:7] dmask:1 {dimension}"
        );
        for level in 0..surface.levels {
            // Most threads of the smaller levels fall outside them, and must store nothing.
            scene.compute_program(&program, WaveSize::Wave64, [8, 8, 1], &[&image[..], &[level]].concat());
            scene.dispatch([SIZE[0].div_ceil(8), SIZE[1].div_ceil(8), SIZE[2]]);
        }
        stored.push(scene.layout(&surface));
    }
    let mut replayed = scene.replay();
    for layout in stored {
        let mut expected = vec![0; layout.bytes() as usize / 4];
        for level in 0..layout.surface().levels {
            for place in places(layout.surface(), level) {
                expected[layout.level_addressing(level).element_offset(place) as usize / 4] = place_code(level, place);
            }
        }
        assert!(replayed.memory::<u32>(layout.start(), expected.len()) == expected, "{:?}", layout.surface());
    }
}

#[test]
fn a_draw_into_one_level_and_slice_lands_where_the_cpu_would_tile_it() {
    let mut scene = Scene::new();
    let mut drawn = Vec::new();
    for shape in shapes(&scene) {
        let surface = scene.surface(shape);
        let (level, slice) = if surface.dimension == SurfaceDimension::D3 { (0, 1) } else { (2, 1) };
        scene.bind_colour(0, &surface, level, slice);
        let program = format!(
            "v_cvt_u32_f32 v8, v2; v_cvt_u32_f32 v9, v3; v_lshl_or_b32 v8, v9, 8, v8; v_or_b32 v8, s0, v8; {EXPORT}"
        );
        scene.pixel_program(&program, &[place_code(level, [0, 0, slice])]);
        scene.draw_quad();
        drawn.push((scene.layout(&surface), level, slice));
    }
    let mut replayed = scene.replay();
    for (layout, level, slice) in drawn {
        let mut expected = vec![0; layout.bytes() as usize / 4];
        for place in places(layout.surface(), level).filter(|place| place[2] == slice) {
            expected[layout.level_addressing(level).element_offset(place) as usize / 4] = place_code(level, place);
        }
        assert!(replayed.memory::<u32>(layout.start(), expected.len()) == expected, "{:?}", layout.surface());
    }
}
