use super::*;
use crate::capture::{Address, EventId};
use crate::interpret::{DebugTarget, Debugger};
use crate::isa::Vgpr;
use crate::isa::WaveSize::Wave32;
use crate::pm4::state::Primitive;
use crate::pm4::{Format, Register};
use crate::refusal::RefusalKind;
use crate::scene::{Replayed, pointer};

const RETURN: &str = "s_setpc_b64 s[30:31]";

fn kinds(replayed: &Replayed) -> Vec<RefusalKind> {
    replayed.refusals().iter().map(|refusal| refusal.kind).collect()
}

/// Lane 0's v1 at the end of a dispatch's first group, by the interpreter.
fn stepped(replayed: &mut Replayed, event: u32) -> Result<u32, Refusal> {
    let step = replayed.0.interpret(EventId(event), |work, memory| {
        let debugger = Debugger::start(work, DebugTarget::Workgroup([0; 3]), memory)?;
        debugger.stop().cloned().map_or(Ok(debugger.finished_wave().vector(Vgpr(1), 0)), Err)
    });
    step.unwrap()
}

#[test]
fn each_dispatch_calls_the_routine_that_its_table_names_as_it_then_is() {
    let mut scene = Scene::new();
    let routine = |value: u32| assemble(&format!("v_add_nc_u32 v1, {value}, v0; s_setpc_b64 s[6:7]"), Wave32);
    let routines = [10, 20].map(|value| scene.upload(&routine(value)));
    let table = scene.upload(&pointer(routines[0]));
    let call = |scene: &mut Scene| {
        let text = "s_load_dwordx2 s[6:7], s[4:5], 0\ns_swappc_b64 s[6:7], s[6:7]";
        let results = dispatch(scene, text, Wave32, 2, &pointer(table));
        scene.submit();
        results
    };
    let first = call(&mut scene);
    scene.write(table, &pointer(routines[1]));
    let second = call(&mut scene);
    scene.write(routines[1], &routine(30));
    let third = call(&mut scene);
    let mut replayed = scene.replay();
    assert_eq!([first, second, third].map(|at| replayed.memory::<u32>(at, 2)), [[10, 11], [20, 21], [30, 31]]);
    assert_eq!([0, 1, 2].map(|event| stepped(&mut replayed, event).unwrap()), [10, 20, 30]);

    let mut exported = Vec::new();
    replayed.0.export(EventId(1), &mut exported).unwrap();
    assert_eq!(Replayed::of(exported).memory::<u32>(second, 2), [20, 21]);
}

#[test]
fn getpc_in_a_routine_gives_its_true_address_at_each_copy() {
    let mut scene = Scene::new();
    let text = format!("s_getpc_b64 s[8:9]\nv_mov_b32 v1, s8\n{RETURN}");
    let routines = [(); 2].map(|()| scene.upload(&assemble(&text, Wave32)));
    let results = routines.map(|at| dispatch(&mut scene, "s_swappc_b64 s[30:31], s[4:5]", Wave32, 1, &pointer(at)));
    let (mut replayed, expected) = (scene.replay(), routines.map(|at| at.get() as u32 + 4));
    assert_eq!(results.map(|at| replayed.memory::<u32>(at, 1)[0]), expected);
    assert_eq!([0, 1].map(|event| stepped(&mut replayed, event).unwrap()), expected);
}

#[test]
fn nested_calls_in_a_loop_return_through_lanes_and_through_memory() {
    let saves = [
        (
            "v_writelane_b32 v9, s30, 0\nv_writelane_b32 v9, s31, 1",
            "v_readlane_b32 s30, v9, 0\nv_readlane_b32 s31, v9, 1",
        ),
        ("v_mov_b32 v8, s30\nv_mov_b32 v9, s31", "v_readfirstlane_b32 s30, v8\nv_readfirstlane_b32 s31, v9"),
    ];
    for (save, restore) in saves {
        let text = format!(
            "v_mov_b32 v1, v0\ns_mov_b32 s20, 3
            again:\ns_call_b64 s[30:31], outer\ns_sub_u32 s20, s20, 1\ns_cmp_eq_u32 s20, 0\ns_cbranch_scc0 again
            s_branch done
            outer:\n{save}\ns_call_b64 s[30:31], double\nv_add_nc_u32 v1, 1, v1\ns_call_b64 s[30:31], double
            {restore}\n{RETURN}
            double:\nv_lshlrev_b32 v1, 1, v1\n{RETURN}
            done:"
        );
        assert_eq!(run(Scene::new(), &text, 2, &[]), [42, 106]);
    }
}

/// Adds a dispatch whose groups each call the entry of `table` that their number picks.
fn call_by_group(scene: &mut Scene, table: Address, groups: u32, waves: u32) -> Address {
    let results = scene.allocate(u64::from(groups) * 4);
    // A read of another lane asks for wave form.
    let talk = if waves > 1 {
        "v_mov_b32_dpp v2, v0 row_shr:1\nv_min_u32 v2, 0x100, v2\nv_lshrrev_b32 v2, 16, v2\nv_add_nc_u32 v1, v1, v2"
    } else {
        ""
    };
    let text = format!(
        "s_lshl_b32 s10, s6, 3\ns_load_dwordx2 s[12:13], s[4:5], s10\ns_swappc_b64 s[30:31], s[12:13]
        {talk}\ns_lshl_b32 s10, s6, 2\nbuffer_store_dword v1, off, s[0:3], s10"
    );
    scene.compute_program(
        &text,
        Wave32,
        [32 * waves, 1, 1],
        &[&raw(results, groups * 4)[..], &pointer(table)].concat(),
    );
    scene.dispatch([groups, 1, 1]);
    results
}

#[test]
fn each_group_takes_its_own_entry_and_one_past_the_entries_found_is_refused() {
    for waves in [1, 2] {
        let mut scene = Scene::new();
        let entries: Vec<_> =
            (1..=3).map(|value| pointer(scene.code(&format!("v_mov_b32 v1, {value}\n{RETURN}"), Wave32))).collect();
        let hidden = pointer(scene.code(&format!("v_mov_b32 v1, 9\n{RETURN}"), Wave32));
        let table = scene.upload(&[&entries[..], &[[0; 2], hidden]].concat());
        let results = call_by_group(&mut scene, table, 3, waves);
        call_by_group(&mut scene, table, 5, waves);
        let mut replayed = Replayed::of(scene.finish());
        assert_eq!(replayed.memory::<u32>(results, 3), [1, 2, 3]);
        let journal = replayed.0.journal();
        let refused: Vec<_> = journal.refusals.all().map(|(event, refused)| (event.0, refused.refusal.kind)).collect();
        assert_eq!(refused, [(1, RefusalKind::BadBranch)]);
    }
}

#[test]
fn a_condition_on_the_device_chooses_between_two_routines() {
    let mut scene = Scene::new();
    let routines = [5, 6].map(|value| pointer(scene.code(&format!("v_mov_b32 v1, {value}\n{RETURN}"), Wave32)));
    let choices = ["s_cselect_b64 s[4:5], s[4:5], s[6:7]", "s_cbranch_scc1 go\ns_mov_b64 s[4:5], s[6:7]\ngo:"];
    let mut results = Vec::new();
    for (choice, group) in choices.into_iter().flat_map(|choice| [(choice, 0), (choice, 1)]) {
        let text = format!("s_cmp_eq_u32 s8, {group}\n{choice}\ns_swappc_b64 s[30:31], s[4:5]");
        results.push(dispatch(&mut scene, &text, Wave32, 1, &routines.concat()));
    }
    let mut replayed = scene.replay();
    assert_eq!(results.iter().map(|&at| replayed.memory::<u32>(at, 1)[0]).collect::<Vec<_>>(), [5, 6, 5, 6]);
}

#[test]
fn a_null_routine_is_refused_only_if_the_call_can_run() {
    let call = "v_mov_b32 v1, 7\ns_swappc_b64 s[30:31], s[4:5]";
    let guarded = "v_mov_b32 v1, 7\ns_cmp_eq_u64 s[4:5], 0\ns_cbranch_scc1 past\ns_swappc_b64 s[30:31], s[4:5]\npast:";
    assert_eq!(run(Scene::new(), guarded, 1, &[0, 0]), [7]);
    let mut scene = Scene::new();
    dispatch(&mut scene, call, Wave32, 1, &[0, 0]);
    let mut replayed = Replayed::of(scene.finish());
    assert_eq!(kinds(&replayed), [RefusalKind::MissingMemory]);
    assert_eq!(stepped(&mut replayed, 0).unwrap_err().kind, RefusalKind::MissingMemory);
}

/// Draws a triangle whose colour is the vertex program's first parameter.
fn draw_triangle(scene: &mut Scene) {
    scene.pixel_program("v_interp_mov_f32 v4, p0, attr0.x\nexp mrt0 v4, v4, v4, v4 done vm", &[]);
    scene.draw(Primitive::Triangles, 3);
}

/// Exports a triangle that covers the target, with v1 as its parameter.
const COVER: &str = "v_and_b32 v2, 1, v5\nv_lshrrev_b32 v3, 1, v5\nv_cvt_f32_u32 v2, v2\nv_cvt_f32_u32 v3, v3
    v_fma_f32 v2, v2, 4.0, -1.0\nv_fma_f32 v3, v3, 4.0, -1.0\nv_mov_b32 v6, 0\nv_mov_b32 v7, 1.0
    exp pos0 v2, v3, v6, v7 done\nexp param0 v1, v1, v1, v1";

#[test]
fn a_prolog_jumps_to_the_main_program_that_the_registers_name() {
    let mut scene = Scene::new();
    let table = scene.upload(&[1.0f32]);
    scene.set_all(Register::SPI_SHADER_USER_DATA_ADDR_LO_GS, &pointer(table));
    let prolog = scene.code("v_mov_b32 v1, 1.0\ns_setpc_b64 s[6:7]", Wave32);
    let base = |address: Address| pointer(Address::new(address.get() >> 8));
    let targets = ["v_mov_b32 v1, 0", "v_mul_f32 v1, s20, v1"].map(|own| {
        let main = format!("s_load_dword s20, s[0:1], 0\n{own}\nexp prim v0, off, off, off done\n{COVER}");
        let main = scene.code(&main, Wave32);
        let target = scene.target(Format::RGBA8, 4, 4);
        scene.vertex_program("", &[]);
        scene.set_all(Register::SPI_SHADER_PGM_LO_ES, &base(prolog));
        scene.set_all(Register::SPI_SHADER_PGM_LO_GS, &base(main));
        draw_triangle(&mut scene);
        target
    });
    let mut replayed = scene.replay();
    assert_eq!(targets.map(|target| replayed.reds(&target)[5]), [0.0, 1.0]);
}

#[test]
fn a_vertex_program_reports_a_jump_that_leaves_its_table() {
    for (entries, expected) in [(3, vec![]), (2, vec![RefusalKind::BadBranch])] {
        let mut scene = Scene::new();
        let main = pointer(scene.code(COVER, Wave32));
        let table = scene.upload(&[vec![main; entries], vec![[0; 2]]].concat());
        scene.target(Format::RGBA8, 4, 4);
        let text = "v_readfirstlane_b32 s20, v5\ns_lshl_b32 s20, s20, 3\ns_load_dwordx2 s[22:23], s[8:9], s20
            s_setpc_b64 s[22:23]";
        scene.vertex_program(text, &pointer(table));
        draw_triangle(&mut scene);
        assert_eq!(kinds(&Replayed::of(scene.finish())), expected);
    }
}
