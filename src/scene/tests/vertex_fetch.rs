//! Records that a vertex or instance index picks, which a software adapter reads through the host's vertex fetch.

use super::*;

const RECORDS: u32 = 6;

/// Exports word 1 of record `index` + s12 as a flat value. Vertices 0 to 2, modulo 4, cover the target.
fn program(index: &str) -> String {
    format!(
        "v_add_nc_u32 v20, s12, {index}
        buffer_load_dwordx2 v[9:10], v20, s[8:11], 0 idxen
        v_and_b32 v0, 1, v5; v_bfe_u32 v1, v5, 1, 1; v_cvt_f32_u32 v0, v0; v_cvt_f32_u32 v1, v1
        v_fma_f32 v0, v0, 4.0, -1.0; v_fma_f32 v1, v1, 4.0, -1.0; v_mov_b32 v2, 0; v_mov_b32 v3, 1.0
        s_waitcnt vmcnt(0)
        exp pos0 v0, v1, v2, v3 done
        exp param0 v10, v10, v10, v10"
    )
}

/// What each draw's first vertex reads from a buffer whose word n holds n. A draw is its stride, base and first index.
fn fetched(index: &str, format: IndexFormat, draws: &[(u32, i32, u32)]) -> Vec<f32> {
    let mut scene = Scene::new();
    let words = scene.upload(&Vec::from_iter((0..1u16 << 13).map(f32::from)));
    scene.pixel_program(programs::PARAMETER_COLOUR, &[]);
    scene.set(Register::SPI_PS_INPUT_CNTL_0, 1 << 10);
    scene.instances(3);
    let targets = Vec::from_iter(draws.iter().map(|&(stride, base, first)| {
        let (target, list) = (scene.target(FLOAT, 1, 1), [first, first + 1, first + 2]);
        let user_data = [&descriptors::records(words, stride, RECORDS)[..], &[base.cast_unsigned()]].concat();
        scene.vertex_program(&program(index), &user_data);
        let indices =
            if format == IndexFormat::U32 { scene.upload(&list) } else { scene.upload(&list.map(|it| it as u16)) };
        scene.draw_indexed(Primitive::Triangles, indices, format, 3);
        target
    }));
    let mut replayed = scene.replay();
    targets.iter().map(|target| replayed.reds(target)[0]).collect()
}

#[test]
fn a_base_is_added_to_the_vertex_index_before_the_range_check() {
    let draws = [(16, 0, 0), (16, 2, 0), (16, 1, 4), (16, 2, 4), (16, -3, 4), (16, -1, 0), (16, -60000, 60004)];
    assert_eq!(fetched("v5", IndexFormat::U16, &draws), [1.0, 9.0, 21.0, 0.0, 5.0, 0.0, 17.0]);
    assert_eq!(fetched("v5", IndexFormat::U32, &[(16, 9, u32::MAX - 7), (16, 0, 4)]), [5.0, 17.0]);
}

#[test]
fn a_stride_may_be_zero_narrower_than_the_load_or_wider_than_the_hosts() {
    assert_eq!(fetched("v5", IndexFormat::U16, &[(0, 0, 4), (4, 0, 4), (4096, 0, 4)]), [1.0, 5.0, 4097.0]);
}

#[test]
fn an_instance_reads_its_own_record() {
    assert_eq!(fetched("v8", IndexFormat::U32, &[(8, 0, 0), (8, 3, 4), (8, 4, 0), (8, -1, 0)]), [5.0, 11.0, 0.0, 3.0]);
}

#[test]
fn a_long_index_list_is_read_as_the_cpu_or_a_dispatch_last_left_it() {
    let mut scene = Scene::new();
    let words = scene.upload(&Vec::from_iter((0..64u8).map(f32::from)));
    let list = scene.upload(&[0u16; 1024]) + 4;
    scene.pixel_program(programs::PARAMETER_COLOUR, &[]);
    scene.set(Register::SPI_PS_INPUT_CNTL_0, 1 << 10);
    scene.vertex_program(&program("v5"), &[&descriptors::records(words, 8, 32)[..], &[0]].concat());
    let draw = |scene: &mut Scene| {
        let target = scene.target(FLOAT, 1, 1);
        scene.draw_indexed(Primitive::Triangles, list, IndexFormat::U16, 900);
        target
    };
    scene.write(list + 2 * 897, &[4u16, 5, 6]);
    let first = draw(&mut scene);
    scene.write(list + 2 * 897, &[8u16, 9, 10]);
    let second = draw(&mut scene);
    // The last triangle's first index becomes 12.
    let store = "v_mov_b32 v1, 0xc0000; buffer_store_dword v1, off, s[0:3], 0";
    scene.compute_program(store, WaveSize::Wave32, [1; 3], &descriptors::raw(list + 2 * 896, 4));
    scene.dispatch([1; 3]);
    let third = draw(&mut scene);
    let mut replayed = scene.replay();
    assert_eq!([first, second, third].map(|target| replayed.reds(&target)[0]), [9.0, 17.0, 25.0]);
}
