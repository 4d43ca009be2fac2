//! What one kind of access wrote, another kind reads.

use super::*;

const DMA_DATA: u8 = 0x50;

fn store_words(scene: &mut Scene, address: Address, words: [u32; 4]) {
    let program = "v_mov_b32 v4, s4; v_mov_b32 v5, s5; v_mov_b32 v6, s6; v_mov_b32 v7, s7
        buffer_store_dwordx4 v[4:7], off, s[0:3], 0";
    scene.compute_program(program, WaveSize::Wave32, [1; 3], &[descriptors::raw(address, 16), words].concat());
    scene.dispatch([1; 3]);
}

#[test]
fn a_draw_the_cpu_a_dispatch_and_a_copy_all_show_in_one_texture() {
    let mut scene = Scene::new();
    let texture = scene.target(FLOATS, 4, 1);
    fill(&mut scene, [1.0; 4]);
    let before = sample_into(&mut scene, &texture, nearest(), [4, 1]);
    scene.write(texture.base + 16, &[2.0f32]);
    store_words(&mut scene, texture.base + 32, [3.0f32.to_bits(); 4]);
    let through_l2 = 3 << 29 | 3 << 20;
    scene.packet(
        DMA_DATA,
        &[&[through_l2][..], &pointer(texture.base + 16), &pointer(texture.base + 48), &[8]].concat(),
    );
    let after = sample_into(&mut scene, &texture, nearest(), [4, 1]);
    let mut replayed = scene.replay();
    assert_eq!(replayed.reds(&before), [1.0; 4]);
    assert_eq!(replayed.texels(&after), [[1.0; 4], [2.0, 1.0, 1.0, 1.0], [3.0; 4], [2.0, 1.0, 1.0, 1.0]]);
}

#[test]
fn a_target_is_read_through_another_format() {
    let mut scene = Scene::new();
    let target = scene.target(WORD, 1, 1);
    fill(&mut scene, [f32::from_bits(0x3300_ff66); 4]);
    let alias = sample_into(&mut scene, &Surface { format: Format::RGBA8, ..target }, nearest(), [1, 1]);
    assert_near(&scene.replay().texels(&alias)[0], &[0.4, 1.0, 0.0, 0.2], 1e-6);
}

#[test]
fn vertices_that_a_draw_rendered_are_fetched() {
    let mut scene = Scene::new();
    let vertex = scene.target(FLOATS, 2, 1);
    fill(&mut scene, [0.5, 0.0, 0.25, 1.0]);
    let target = scene.target(FLOAT, 2, 1);
    scene.vertex_program(programs::FETCH_VERTEX, &descriptors::records(vertex.base, 32, 1));
    scene.pixel_program(programs::PARAMETER_COLOUR, &[]);
    scene.draw(Primitive::Points, 1);
    assert_eq!(scene.replay().reds(&target), [0.0, 0.5]);
}

#[test]
fn a_descriptor_that_a_dispatch_wrote_is_followed() {
    let mut scene = Scene::new();
    let (table, colour) = (scene.allocate(16), scene.upload(&[4.0f32, 3.0, 2.0, 1.0]));
    store_words(&mut scene, table, descriptors::raw(colour, 16));
    let target = scene.target(FLOATS, 1, 1);
    let program =
        format!("s_load_dwordx4 s[4:7], s[0:1], 0; s_waitcnt 0; buffer_load_dwordx4 v[8:11], off, s[4:7], 0; {EXPORT}");
    scene.pixel_program(&program, &pointer(table));
    scene.draw_quad();
    assert_eq!(scene.replay().texels(&target), [[4.0, 3.0, 2.0, 1.0]]);
}

#[test]
fn a_compressed_level_is_stored_through_an_integer_view() {
    let mut scene = Scene::new();
    let bc1 =
        Surface { levels: 4, swizzle: SwizzleMode(22), ..shape(Format::new(Packing::Bc1, Numeric::Unorm), 32, 32) };
    let texture = scene.surface(bc1);
    let blocks = Surface { format: Format::new(Packing::P32_32, Numeric::Uint), width: 8, height: 8, ..texture };
    let all_green = "v_mov_b32 v4, 0x07e0; v_mov_b32 v5, 0; v_mov_b32 v2, 2
        image_store_mip v[4:5], v[0:2], s[0:7] dmask:3 dim:SQ_RSRC_IMG_2D";
    scene.compute_program(all_green, WaveSize::Wave32, [1, 2, 1], &descriptors::image(&blocks, ImageKind::D2));
    scene.dispatch([1; 3]);
    let target = sample_into(
        &mut scene,
        &texture,
        descriptors::sampler(Wrap::Repeat, Filter::Nearest, MipFilter::Nearest),
        [8, 8],
    );
    let greens: Vec<_> = scene.replay().texels(&target).iter().map(|texel| texel[1]).collect();
    assert_eq!(greens, [1.0, 1.0, 1.0, 1.0, 0.0, 0.0, 0.0, 0.0].repeat(8));
}
