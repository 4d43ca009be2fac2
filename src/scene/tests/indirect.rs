//! Draws and dispatches whose arguments the device wrote.

use super::*;

const SET_BASE: u8 = 0x11;
const INDEX_BUFFER_SIZE: u8 = 0x13;
const DISPATCH_INDIRECT: u8 = 0x16;
const DRAW_INDIRECT: u8 = 0x24;
const INDEX_BASE: u8 = 0x26;
const DRAW_INDEX_INDIRECT_MULTI: u8 = 0x38;

/// Has a dispatch copy `words` to new memory, which becomes the base of indirect arguments.
fn device_written(scene: &mut Scene, words: &[u32]) -> Address {
    let buffers = [scene.upload(words), scene.allocate(4 * words.len() as u64)];
    let program = "buffer_load_dword v4, v0, s[0:3], 0 idxen; s_waitcnt 0; buffer_store_dword v4, v0, s[4:7], 0 idxen";
    let user_data = buffers.map(|at| descriptors::records(at, 4, words.len() as u32));
    scene.compute_program(program, WaveSize::Wave32, [32, 1, 1], user_data.as_flattened());
    scene.dispatch([1; 3]);
    let [low, high] = pointer(buffers[1]);
    scene.packet(SET_BASE, &[1, low, high]);
    buffers[1]
}

/// An 8 x 8 target, and programs that draw a point in the column of its vertex and the row of its instance.
/// Gives the offsets of the user data words for the first vertex and the first instance.
fn plot(scene: &mut Scene) -> (Surface, [u32; 2]) {
    let program = "
        v_add_nc_u32 v5, s8, v5; v_cvt_f32_u32 v5, v5; v_mul_f32 v5, 0.25, v5; v_add_f32 v5, -0.875, v5
        v_add_nc_u32 v8, s9, v8; v_cvt_f32_u32 v8, v8; v_mul_f32 v8, 0.25, v8; v_add_f32 v8, -0.875, v8
        v_mov_b32 v9, 0; v_mov_b32 v10, 1.0
        exp pos0 v5, v8, v9, v10 done";
    scene.vertex_program(program, &[0, 0]);
    scene.pixel_program(programs::USER_COLOUR, &[1.0f32.to_bits(); 4]);
    scene.set(Register::VGT_PRIMITIVE_TYPE, Primitive::Points as u32);
    let first = (Register::SPI_SHADER_USER_DATA_GS_0.0 - Register::SH_BASE.0) / 4;
    (scene.target(FLOAT, 8, 8), [first, first + 1])
}

fn plotted(scene: Scene, target: &Surface) -> Vec<[u32; 2]> {
    (0..)
        .zip(scene.replay().reds(target))
        .filter(|&(_, red)| red > 0.0)
        .map(|(index, _)| [index % 8, index / 8])
        .collect()
}

#[test]
fn an_indirect_draw_takes_its_counts_and_starts_from_memory() {
    let mut scene = Scene::new();
    let (target, [first_vertex, first_instance]) = plot(&mut scene);
    device_written(&mut scene, &[99, 2, 2, 3, 5]);
    scene.packet(DRAW_INDIRECT, &[4, first_vertex, first_instance, 2]);
    assert_eq!(plotted(scene, &target), [[3, 5], [4, 5], [3, 6], [4, 6]]);
}

#[test]
fn a_count_in_memory_limits_a_packet_of_indexed_draws() {
    let mut scene = Scene::new();
    let (target, [first_vertex, first_instance]) = plot(&mut scene);
    let indices = scene.upload(&[0u16, 4, 1, 2]);
    scene.packet(INDEX_BASE, &pointer(indices));
    scene.packet(INDEX_BUFFER_SIZE, &[4]);
    // Indices, instances, first index, first vertex and first instance, three times; then the count.
    let arguments = device_written(&mut scene, &[2, 1, 0, 1, 0, 1, 1, 3, 5, 2, 1, 1, 0, 0, 7, 2]);
    let [low, high] = pointer(arguments + 60);
    scene.packet(DRAW_INDEX_INDIRECT_MULTI, &[0, first_vertex, first_instance, 1 << 30, 3, low, high, 20, 0]);
    assert_eq!(plotted(scene, &target), [[1, 0], [5, 0], [7, 2]]);
}

#[test]
fn an_indirect_dispatch_runs_the_groups_that_the_device_asked_for() {
    let mut scene = Scene::new();
    let counter = scene.allocate(4);
    device_written(&mut scene, &[3, 5, 2]);
    let program = "v_mov_b32 v4, 1; buffer_atomic_add v4, off, s[0:3], 0";
    scene.compute_program(program, WaveSize::Wave64, [7, 1, 1], &descriptors::raw(counter, 4));
    scene.packet(DISPATCH_INDIRECT, &[0, scene.dispatch_initiator()]);
    assert_eq!(scene.replay().memory::<u32>(counter, 1), [3 * 5 * 2 * 7]);
}
