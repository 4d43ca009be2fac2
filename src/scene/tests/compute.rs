//! LDS, and accesses that fall out of range.

use super::*;

#[test]
fn a_blur_through_lds_sees_the_other_waves_values() {
    // Each of two groups loads 128 values, and adds each one's neighbours, which wrap round within the group.
    let program = "
        v_lshl_add_u32 v3, s8, 7, v0
        buffer_load_dword v4, v3, s[0:3], 0 idxen
        v_lshlrev_b32 v0, 2, v0
        s_waitcnt vmcnt(0)
        ds_write_b32 v0, v4
        s_waitcnt lgkmcnt(0)
        s_barrier
        v_add_nc_u32 v5, 4, v0; v_and_b32 v5, 511, v5; ds_read_b32 v5, v5
        v_add_nc_u32 v6, -4, v0; v_and_b32 v6, 511, v6; ds_read_b32 v6, v6
        s_waitcnt lgkmcnt(0)
        v_lshl_add_u32 v4, v4, 1, v5
        v_add_nc_u32 v4, v4, v6
        buffer_store_dword v4, v3, s[4:7], 0 idxen";
    let mut random = fastrand::Rng::with_seed(5);
    let values: Vec<_> = (0..256).map(|_| random.u32(..1000)).collect();
    let near = |index: usize, step: usize| values[index & 128 | (index + step) & 127];
    let expected: Vec<_> = (0..256).map(|index| near(index, 127) + 2 * values[index] + near(index, 1)).collect();
    for wave in [WaveSize::Wave32, WaveSize::Wave64] {
        let mut scene = Scene::new();
        let buffers = [scene.upload(&values), scene.allocate(1024)];
        scene.compute_program(
            program,
            wave,
            [128, 1, 1],
            buffers.map(|at| descriptors::records(at, 4, 256)).as_flattened(),
        );
        scene.dispatch([2, 1, 1]);
        assert_eq!(scene.replay().memory::<u32>(buffers[1], 256), expected, "{wave:?}");
    }
}

/// What 8 threads load from the words 1 to 64 with this instruction. v0 is the thread, and v3 four times that.
fn loaded(instruction: &str, descriptor: impl FnOnce(Address) -> Vec<u32>) -> Vec<u32> {
    let mut scene = Scene::new();
    let (source, results) = (scene.upload(&Vec::from_iter(1..=64u32)), scene.allocate(32));
    let user_data = [descriptors::records(results, 4, 8).to_vec(), descriptor(source)].concat();
    let program =
        format!("v_lshlrev_b32 v3, 2, v0; {instruction}; s_waitcnt 0; buffer_store_dword v4, v0, s[0:3], 0 idxen");
    scene.compute_program(&program, WaveSize::Wave32, [8, 1, 1], &user_data);
    scene.dispatch([1; 3]);
    scene.replay().memory(results, 8)
}

#[test]
fn loads_past_a_descriptors_bounds_give_zero() {
    let raw = |at| descriptors::raw(at, 20).to_vec();
    let records = |at| descriptors::records(at, 8, 3).to_vec();
    assert_eq!(loaded("buffer_load_dword v4, v3, s[4:7], 0 offen offset:4", raw), [2, 3, 4, 5, 0, 0, 0, 0]);
    assert_eq!(loaded("buffer_load_dword v4, v0, s[4:7], 0 idxen offset:4", records), [2, 4, 6, 0, 0, 0, 0, 0]);
    assert_eq!(loaded("buffer_load_dword v4, v0, s[4:7], 0 idxen", |_| vec![0; 4]), [0; 8]);
    let scalar = "s_buffer_load_dwordx2 s[20:21], s[4:7], 16; s_waitcnt 0; v_lshl_or_b32 v4, s21, 8, s20";
    assert_eq!(loaded(scalar, raw), [5; 8]);
}

#[test]
fn loads_outside_an_image_give_zero() {
    let image = |base| descriptors::image(&Surface { base, ..shape(WORD, 5, 1) }, ImageKind::D2).to_vec();
    let load = "v_add_nc_u32 v6, -1, v0; v_mov_b32 v7, 0; image_load v4, v[6:7], s[4:11] dmask:1 dim:SQ_RSRC_IMG_2D";
    assert_eq!(loaded(load, image), [0, 1, 2, 3, 4, 5, 0, 0]);
}

#[test]
fn stores_and_atomics_past_the_bounds_are_dropped() {
    let mut scene = Scene::new();
    let memory = scene.upload(&[100u32; 8]);
    let program = "
        v_lshlrev_b32 v3, 2, v0
        buffer_store_dword v0, v3, s[0:3], 0 offen
        buffer_atomic_add v0, v0, s[4:7], 0 idxen";
    let user_data = [descriptors::raw(memory, 12), descriptors::records(memory + 16, 4, 3)];
    scene.compute_program(program, WaveSize::Wave32, [32, 1, 1], user_data.as_flattened());
    scene.dispatch([1; 3]);
    assert_eq!(scene.replay().memory::<u32>(memory, 8), [0, 1, 2, 100, 100, 101, 102, 100]);
}

#[test]
fn each_lane_of_a_large_dispatch_has_64_kib_of_scratch_to_itself() {
    let mut scene = Scene::new();
    let (groups, threads) = ([5, 4, 2], 40 * 64);
    let results = scene.allocate(4 * threads);
    let program = "
        s_mul_i32 s6, s6, 4; s_add_u32 s5, s5, s6; s_mul_i32 s5, s5, 5; s_add_u32 s4, s4, s5
        v_lshl_add_u32 v3, s4, 6, v0
        v_and_b32 v4, 4, v0; v_sub_nc_u32 v4, 0xfffc, v4
        scratch_store_dword v4, v3, off
        s_barrier
        scratch_load_dword v5, v4, off
        buffer_store_dword v5, v3, s[0:3], 0 idxen";
    scene.compute_program(program, WaveSize::Wave32, [64, 1, 1], &descriptors::records(results, 4, threads as u32));
    scene.set_bits(Register::COMPUTE_PGM_RSRC2, 1, 1);
    scene.set(Register::COMPUTE_TMPRING_SIZE, 2048 << 12 | 32);
    scene.dispatch(groups);
    assert_eq!(scene.replay().memory::<u32>(results, threads as usize), Vec::from_iter(0..threads as u32));
}

#[test]
fn lanes_exchange_values_beside_32_and_64_kib_of_lds() {
    for lds_bytes in [32 << 10, 64 << 10] {
        let mut scene = Scene::new();
        let results = scene.allocate(4 * 192);
        // Each thread leaves its number at the end of LDS, takes its mirror's, and swaps that with its neighbour.
        let program = format!(
            "v_lshl_add_u32 v3, s4, 6, v0
            v_lshlrev_b32 v4, 2, v0; v_sub_nc_u32 v4, {lds_bytes} - 4, v4
            ds_write_b32 v4, v3
            s_barrier
            v_xor_b32 v4, 0xfc, v4; ds_read_b32 v5, v4
            v_mov_b32_dpp v6, v5 quad_perm:[1,0,3,2]
            v_cmp_gt_u32 vcc_lo, 3, v0; s_bcnt1_i32_b32 s8, vcc_lo; v_lshl_add_u32 v6, s8, 16, v6
            buffer_store_dword v6, v3, s[0:3], 0 idxen"
        );
        scene.compute_program(&program, WaveSize::Wave32, [64, 1, 1], &descriptors::records(results, 4, 192));
        scene.set_bits(Register::COMPUTE_PGM_RSRC2, 0x1ff << 15, (lds_bytes / 512) << 15);
        scene.dispatch([3, 1, 1]);
        let expected = (0..192).map(|thread: u32| thread ^ 62 | if thread % 64 < 32 { 3 << 16 } else { 0 });
        assert_eq!(scene.replay().memory::<u32>(results, 192), Vec::from_iter(expected), "{lds_bytes}");
    }
}

#[test]
fn loads_that_share_words_keep_their_own_bounds_and_see_a_store_between_them() {
    let raw = |at| descriptors::raw(at, 20).to_vec();
    let stencil = "v_add_nc_u32 v3, -6, v3; buffer_load_dword v5, v3, s[4:7], 0 offen offset:4
        buffer_load_dword v4, v3, s[4:7], 0 offen offset:8; v_lshrrev_b32 v5, 16, v5; v_or_b32 v4, v4, v5";
    assert_eq!(loaded(stencil, raw), [2 << 16, 3 << 16 | 2, 4 << 16 | 3, 5 << 16 | 4, 5, 0, 0, 0]);
    let doubled = "buffer_load_dword v5, v3, s[4:7], 0 offen; v_add_nc_u32 v5, v5, v5
        buffer_store_dword v5, v3, s[4:7], 0 offen; buffer_load_dword v4, v3, s[4:7], 0 offen";
    assert_eq!(loaded(doubled, raw), [2, 4, 6, 8, 10, 0, 0, 0]);
}

#[test]
fn a_long_run_of_arithmetic_keeps_its_value() {
    let chain = format!("v_mov_b32 v4, v0\n{}s_nop 0", "v_xor_b32 v4, v4, v3; v_add_nc_u32 v4, 7, v4\n".repeat(2100));
    let expected = (0..8u32).map(|thread| (0..2100).fold(thread, |value, _| (value ^ (4 * thread)) + 7));
    assert_eq!(loaded(&chain, |_| Vec::new()), Vec::from_iter(expected));
}

#[test]
fn each_pixel_has_8_kib_of_scratch_to_itself() {
    let mut scene = Scene::new();
    let target = scene.target(FLOAT, 64, 32);
    let program = "
        v_cvt_u32_f32 v5, v2; v_and_b32 v5, 4, v5; v_sub_nc_u32 v5, 0x1ffc, v5
        v_fmac_f32 v2, 64.0, v3
        scratch_store_dword v5, v2, off
        scratch_load_dword v8, v5, off";
    scene.pixel_program(&format!("{program}; {EXPORT}"), &[]);
    scene.set_bits(Register::SPI_SHADER_PGM_RSRC2_PS, 1, 1);
    scene.set(Register::SPI_TMPRING_SIZE, 256 << 12 | 32);
    scene.draw_quad();
    assert_eq!(scene.replay().reds(&target), Vec::from_iter((0..2048).map(|pixel| pixel as f32 + 32.5)));
}

#[test]
fn waves_append_to_a_counter_in_gds_that_packets_set_and_read() {
    const WRITE_DATA: u8 = 0x37;
    const COPY_DATA: u8 = 0x40;
    let mut scene = Scene::new();
    let (slots, total) = (scene.allocate(64), scene.allocate(4));
    scene.packet(WRITE_DATA, &[3 << 8, 8, 0, 2]);
    let program = "
        s_mov_b32 m0, 0x80004; ds_append v4 gds; s_waitcnt lgkmcnt(0)
        v_mbcnt_lo_u32_b32 v4, exec_lo, v4; v_lshlrev_b32 v4, 2, v4; v_add_nc_u32 v0, 1, v0
        buffer_store_dword v0, v4, s[0:3], 0 offen";
    scene.compute_program(program, WaveSize::Wave32, [3, 1, 1], &descriptors::raw(slots, 64));
    scene.dispatch([2, 1, 1]);
    scene.packet(COPY_DATA, &[&[5 << 8 | 3, 8, 0][..], &pointer(total)].concat());
    let mut replayed = scene.replay();
    assert_eq!(replayed.memory::<u32>(slots, 9), [0, 0, 1, 2, 3, 1, 2, 3, 0]);
    assert_eq!(replayed.memory::<u32>(total, 1), [8]);
}

#[test]
fn many_loads_that_share_loops_each_get_their_own_words() {
    let load = |n: u32| {
        format!(
            "buffer_load_dwordx3 v[5:7], v0, s[4:7], 0 offen offset:{}; v_mad_u32_u24 v4, v4, 3, v5
            v_xor_b32 v4, v4, v6; v_add_nc_u32 v4, v4, v7\n",
            n * 20 % 268
        )
    };
    let program = format!("v_mov_b32 v4, 0\n{}s_nop 0", String::from_iter((0..50).map(load)));
    let memory = bytes(&Vec::from_iter(1..=64u32));
    let word = |at: usize| memory.get(at..at + 4).map_or(0, bytemuck::pod_read_unaligned::<u32>);
    let sum = |thread: usize| {
        (0..50).map(|n| thread + n * 20 % 268).fold(0u32, |sum, at| {
            (((sum & 0xff_ffff) * 3).wrapping_add(word(at)) ^ word(at + 4)).wrapping_add(word(at + 8))
        })
    };
    assert_eq!(loaded(&program, |at| descriptors::raw(at, 256).to_vec()), Vec::from_iter((0..8).map(sum)));
}
