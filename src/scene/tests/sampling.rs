//! Filters, levels, wraps, cubes, formats and many textures at once.

use super::*;
use crate::pm4::BorderColour;

/// A 16 x 16 texture whose level n holds n / 4 everywhere.
fn levelled(scene: &mut Scene) -> Surface {
    let level = |n: u32| bytes(&vec![[half::f16::from_f32(n as f32 / 4.0).to_bits(); 4]; 256 >> (2 * n)]);
    scene.texture(Surface { levels: 5, ..shape(HALVES, 16, 16) }, &[0, 1, 2, 3, 4].map(level))
}

/// Runs one image instruction in a 1 x 1 target. Its address is in v12 and up, and its descriptors in s0 and s8.
fn sample_once(scene: &mut Scene, instruction: &str, image: [u32; 8], sampler: [u32; 4], address: &[f32]) -> Surface {
    let moves: String = (0..address.len()).map(|index| format!("v_mov_b32 v{}, s{0}\n", 12 + index)).collect();
    let target = scene.target(FLOATS, 1, 1);
    scene.pixel_program(
        &format!("{moves}{instruction}; {EXPORT}"),
        &[&image, &sampler[..], bytemuck::cast_slice(address)].concat(),
    );
    scene.draw_quad();
    target
}

#[test]
fn the_mip_filter_decides_between_levels() {
    let mut scene = Scene::new();
    let texture = levelled(&mut scene);
    let sampler = |mip_filter| descriptors::sampler(Wrap::Repeat, Filter::Linear, mip_filter);
    let [mut biased, mut capped] = [sampler(MipFilter::Linear); 2];
    biased[2] |= 256;
    capped[1] = 128 << 12;
    // 16 texels across 6 pixels is level 1.415.
    let samplers =
        [sampler(MipFilter::BaseLevel), sampler(MipFilter::Nearest), sampler(MipFilter::Linear), biased, capped];
    let targets = samplers.map(|sampler| sample_into(&mut scene, &texture, sampler, [6, 6]));
    let mut replayed = scene.replay();
    // Hosts may approximate the logarithm.
    assert_near(&targets.map(|target| replayed.reds(&target)[14] * 4.0), &[0.0, 1.0, 1.415, 2.415, 0.5], 0.1);
}

#[test]
fn a_view_may_begin_past_the_level_of_a_single_element() {
    let mut scene = Scene::new();
    // The blocks of an 8 x 8 compressed image.
    let levels = [&[0.0_f32; 4][..], &[1.0], &[2.0], &[3.0]].map(bytes);
    let mut image =
        descriptors::image(&scene.texture(Surface { levels: 4, ..shape(FLOAT, 2, 2) }, &levels), ImageKind::D2);
    let targets = [1, 2, 3].map(|level| {
        image[3] = image[3] & !(0xff << 12) | level << 16 | level << 12;
        let instruction = "image_load v[8:11], v[12:13], s[0:7] dmask:0xf dim:SQ_RSRC_IMG_2D";
        sample_once(&mut scene, instruction, image, nearest(), &[0.0; 2])
    });
    let mut replayed = scene.replay();
    assert_eq!(targets.map(|target| replayed.reds(&target)[0]), [1.0, 2.0, 3.0]);
}

#[test]
fn levels_count_from_the_views_base_level() {
    let mut scene = Scene::new();
    let mut image = descriptors::image(&levelled(&mut scene), ImageKind::D2);
    image[3] = image[3] & !(0xff << 12) | 3 << 16 | 1 << 12;
    let sampler = descriptors::sampler(Wrap::Repeat, Filter::Linear, MipFilter::Linear);
    let instruction = "image_sample_l v[8:11], v[12:14], s[0:7], s[8:11] dmask:0xf dim:SQ_RSRC_IMG_2D";
    let targets = [0.0, 1.5, 9.0].map(|level| sample_once(&mut scene, instruction, image, sampler, &[0.5, 0.5, level]));
    let mut replayed = scene.replay();
    assert_near(&targets.map(|target| replayed.reds(&target)[0] * 4.0), &[1.0, 2.5, 3.0], 0.01);
}

#[test]
fn each_cube_face_is_found_the_right_way_up() {
    let mut scene = Scene::new();
    let texels: Vec<f32> = (0..24u8).map(f32::from).collect();
    let cube = scene.texture(Surface { slices: 6, ..shape(FLOAT, 2, 2) }, &[bytes(&texels)]);
    let instruction = "
        v_cubema_f32 v15, v12, v13, v14
        v_cubesc_f32 v16, v12, v13, v14
        v_cubetc_f32 v17, v12, v13, v14
        v_cubeid_f32 v18, v12, v13, v14
        v_rcp_f32_e64 v15, |v15|
        v_fmaak_f32 v16, v16, v15, 1.5
        v_fmaak_f32 v17, v17, v15, 1.5
        image_sample_lz v[8:11], v[16:18], s[0:7], s[8:11] dmask:0xf dim:SQ_RSRC_IMG_CUBE";
    // The top right texel of each face, by the table in the OpenGL specification.
    let directions = [[2, 1, -1], [-2, 1, 1], [1, 2, -1], [1, -2, 1], [1, 1, 2], [-1, 1, -2i8]];
    let image = descriptors::image(&cube, ImageKind::Cube);
    let targets =
        directions.map(|direction| sample_once(&mut scene, instruction, image, nearest(), &direction.map(f32::from)));
    let mut replayed = scene.replay();
    assert_eq!(targets.map(|target| replayed.reds(&target)[0]), [1.0, 5.0, 9.0, 13.0, 17.0, 21.0]);
}

#[test]
fn a_gather_on_a_cube_with_seams_wraps_within_its_face() {
    const DISABLE_CUBE_WRAP: u32 = 1 << 28;
    let mut scene = Scene::new();
    let texels: Vec<f32> = (0..24u8).map(f32::from).collect();
    let cube = scene.texture(Surface { slices: 6, ..shape(FLOAT, 2, 2) }, &[bytes(&texels)]);
    let instruction = "image_gather4_lz v[8:11], v[12:14], s[0:7], s[8:11] dmask:0x1 dim:SQ_RSRC_IMG_CUBE";
    let targets = [Wrap::ClampToEdge, Wrap::Repeat].map(|wrap| {
        let mut sampler = descriptors::sampler(wrap, Filter::Nearest, MipFilter::BaseLevel);
        sampler[0] |= DISABLE_CUBE_WRAP;
        // At the left edge of face 4, whose lower row holds 18 and 19.
        sample_once(&mut scene, instruction, descriptors::image(&cube, ImageKind::Cube), sampler, &[1.1, 1.5, 4.0])
    });
    let mut replayed = scene.replay();
    assert_eq!(targets.map(|target| replayed.reds(&target)[0]), [18.0, 19.0]);
}

#[test]
fn layers_depths_and_rows_are_addressed() {
    let mut scene = Scene::new();
    let texels = [bytes(&(0..16u8).map(f32::from).collect::<Vec<_>>())];
    let targets = [
        (ImageKind::D1Array, "1D_ARRAY", SurfaceDimension::D1, [4, 1], &[0.3, 2.0][..]),
        (ImageKind::D2Array, "2D_ARRAY", SurfaceDimension::D2, [2, 2], &[0.7, 0.2, 3.0]),
        (ImageKind::D3, "3D", SurfaceDimension::D3, [2, 2], &[0.2, 0.7, 0.3]),
    ]
    .map(|(kind, name, dimension, [width, height], address)| {
        let texture = scene.texture(Surface { slices: 4, dimension, ..shape(FLOAT, width, height) }, &texels);
        let last = 11 + address.len();
        let instruction =
            format!("image_sample_lz v[8:11], v[12:{last}], s[0:7], s[8:11] dmask:0xf dim:SQ_RSRC_IMG_{name}");
        sample_once(&mut scene, &instruction, descriptors::image(&texture, kind), nearest(), address)
    });
    let mut replayed = scene.replay();
    assert_eq!(targets.map(|target| replayed.reds(&target)[0]), [9.0, 13.0, 6.0]);
}

/// The texels 1 and 2 of a texture, sampled from u = -1 to 3 in 8 pixels. The border table's second entry is 7, 6, 5, 4.
fn wrapped(wrap: Wrap, border: BorderColour) -> Vec<[f32; 4]> {
    let mut scene = Scene::new();
    let texture = scene.texture(shape(FLOATS, 2, 1), &[bytes(&[[1.0f32; 4], [2.0; 4]])]);
    let table = scene.upload(&[[0.0f32; 4], [7.0, 6.0, 5.0, 4.0]]);
    scene.set_all(Register::TA_BC_BASE_ADDR, &base_words(table));
    let mut sampler = descriptors::sampler(wrap, Filter::Nearest, MipFilter::BaseLevel);
    sampler[3] = match border {
        BorderColour::TransparentBlack => 0,
        BorderColour::OpaqueBlack => 1 << 30,
        BorderColour::OpaqueWhite => 2 << 30,
        BorderColour::Table(index) => 3 << 30 | index,
    };
    let target = scene.target(FLOATS, 8, 1);
    scene.pixel_program(programs::SAMPLE_2D, &descriptors::sampled(&texture, sampler));
    let corners = [[-1.0, -1.0], [1.0, -1.0], [-1.0, 1.0], [1.0, 1.0]];
    let vertices = corners.map(|[x, y]| TestVertex::new([x, y, 0.0], [1.0 + 2.0 * x, 0.5, 0.0, 0.0]));
    scene.draw_vertices(Primitive::TriangleStrip, &vertices);
    scene.replay().texels(&target)
}

#[test]
fn each_wrap_mode_reads_its_texels() {
    let row = |wrap| {
        wrapped(wrap, BorderColour::TransparentBlack).iter().map(|texel| texel[0].to_string()).collect::<String>()
    };
    let wraps = [Wrap::Repeat, Wrap::Mirror, Wrap::ClampToEdge, Wrap::ClampToBorder, Wrap::MirrorOnceToEdge];
    assert_eq!(wraps.map(row), ["12121212", "21122112", "11122222", "00120000", "21122222"]);
}

#[test]
fn each_border_colour_shows_outside_the_texture() {
    let borders = [BorderColour::OpaqueBlack, BorderColour::OpaqueWhite, BorderColour::Table(1)];
    let outside = borders.map(|border| wrapped(Wrap::ClampToBorder, border)[0]);
    assert_eq!(outside, [[0.0, 0.0, 0.0, 1.0], [1.0; 4], [7.0, 6.0, 5.0, 4.0]]);
}

#[test]
fn srgb_is_decoded_before_it_is_filtered_and_dst_sel_comes_last() {
    let mut scene = Scene::new();
    let texture =
        scene.texture(shape(Format::new(Packing::P8_8_8_8, Numeric::Srgb), 2, 1), &[[0, 128, 0, 0, 255, 128, 0, 102]]);
    let mut image = descriptors::image(&texture, ImageKind::D2);
    // Alpha, red, one, green.
    image[3] = image[3] & !0xfff | 5 << 9 | 1 << 6 | 4 << 3 | 7;
    let sampler = descriptors::sampler(Wrap::ClampToEdge, Filter::Linear, MipFilter::BaseLevel);
    let instruction = "image_sample_lz v[8:11], v[12:13], s[0:7], s[8:11] dmask:0xf dim:SQ_RSRC_IMG_2D";
    let target = sample_once(&mut scene, instruction, image, sampler, &[0.5, 0.5]);
    assert_near(&scene.replay().texels(&target)[0], &[0.2, 0.5, 1.0, 0.2159], 0.005);
}

#[test]
fn a_comparison_is_filtered_after_it_is_made() {
    let mut scene = Scene::new();
    let texture = scene.texture(shape(FLOAT, 2, 1), &[bytes(&[0.2f32, 0.8])]);
    let mut sampler = descriptors::sampler(Wrap::ClampToEdge, Filter::Linear, MipFilter::BaseLevel);
    sampler[0] |= (CompareFunction::Less as u32) << 12;
    let instruction = "image_sample_c_lz v8, v[12:14], s[0:7], s[8:11] dmask:1 dim:SQ_RSRC_IMG_2D";
    let image = descriptors::image(&texture, ImageKind::D2);
    let targets =
        [0.1, 0.7, 0.9].map(|reference| sample_once(&mut scene, instruction, image, sampler, &[reference, 0.375, 0.5]));
    let mut replayed = scene.replay();
    assert_near(&targets.map(|target| replayed.reds(&target)[0]), &[1.0, 0.25, 0.0], 0.01);
}

#[test]
fn every_format_samples_as_the_cpu_decodes_it() {
    let mut random = fastrand::Rng::with_seed(4);
    let mut scene = Scene::new();
    let mut drawn = Vec::new();
    for format in (0..512).filter_map(Format::from_code).filter(|format| !format.numeric.is_integer()) {
        // 6 x 6 leaves compressed blocks partly outside the image.
        let shape = shape(format, 6, 6);
        let mut elements = vec![0; shape.level_bytes(0) as usize];
        // Without these bits no float is infinite or NaN; with the other, every BC7 block has a mode.
        elements.fill_with(|| random.u8(..) & if format.numeric == Numeric::Float { 0x3d } else { 0xff } | 0x10);
        let texture = scene.texture(shape, &[&elements]);
        drawn.push((shape, elements, sample_into(&mut scene, &texture, nearest(), [6, 6])));
    }
    let mut replayed = scene.replay();
    for (shape, elements, target) in drawn {
        let (format, side) = (shape.format, shape.format.block_side());
        for (index, found) in (0..).zip(replayed.texels(&target)) {
            let (x, y) = (index % 6, index / 6);
            let element = (y / side * shape.level_elements(0)[0] + x / side) * format.bytes();
            let expected = format.decode_texel(&elements[element as usize..], x, y).map(f32::from_bits);
            // Hosts may round the colours between a compressed block's ends in their own way.
            let tolerance = if format.is_compressed() { 0.04 } else { 0.004 };
            // Beside a depth, the other channel is padding.
            let channels = if format.packing == Packing::P8_24 { 1 } else { 4 };
            let near = (0..channels).all(|i| (found[i] - expected[i]).abs() <= tolerance * expected[i].abs().max(1.0));
            assert!(near, "{format} at {x}, {y}: {found:?}, not {expected:?}");
        }
    }
}

#[test]
fn forty_textures_in_one_program_are_told_apart() {
    let mut scene = Scene::new();
    let image = |index: u8| {
        descriptors::image(&scene.texture(shape(FLOAT, 1, 1), &[bytes(&[f32::from(index)])]), ImageKind::D2)
    };
    let images: Vec<_> = (1..=40).map(image).collect();
    let table = scene.upload(&images);
    let target = scene.target(FLOAT, 40, 1);
    let step = |index: u32| {
        format!(
            "s_load_dwordx8 s[8:15], s[4:5], {}; s_waitcnt lgkmcnt(0)
            image_sample_lz v9, v[0:1], s[8:15], s[0:3] dmask:1 dim:SQ_RSRC_IMG_2D
            v_cmp_eq_f32 vcc_lo, {index}.5, v2; s_waitcnt vmcnt(0); v_cndmask_b32 v8, v8, v9, vcc_lo\n",
            index * 32
        )
    };
    let steps: String = (0..40).map(step).collect();
    scene.pixel_program(&format!("v_mov_b32 v8, 0\n{steps}{EXPORT}"), &[&nearest()[..], &pointer(table)].concat());
    scene.draw_quad();
    assert_eq!(scene.replay().reds(&target), (1..=40u8).map(f32::from).collect::<Vec<_>>());
}

#[test]
fn descriptor_fields_that_are_not_replayed_name_themselves() {
    let mut scene = Scene::new();
    let texture = scene.texture(shape(Format::RGBA8, 1, 1), &[[9; 4]]);
    scene.target(FLOATS, 1, 1);
    let mut words = descriptors::sampled(&texture, nearest());
    words[5] |= 1 << 23;
    words[8] |= 1 << 19;
    scene.pixel_program(programs::SAMPLE_2D, &words);
    scene.draw_quad();
    let mut fields: Vec<_> =
        notes(&scene.replay()).iter().map(|note| note.split(' ').next().unwrap().to_owned()).collect();
    fields.sort();
    assert_eq!(fields, ["SQ_IMG_RSRC_WORD5.CORNER_SAMPLES", "SQ_IMG_SAMP_WORD0.MC_COORD_TRUNC"]);
}
