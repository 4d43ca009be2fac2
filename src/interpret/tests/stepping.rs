//! The debugger's engine.

use super::{DATA, Run, dispatch, memory_with};
use crate::interpret::{Breakpoint, DebugTarget, Debugger, Direction, Launch, MAX_STEPS, Watch, WatchValue};
use crate::isa::WaveSize::Wave32;
use crate::isa::{Sgpr, Vgpr, WaveRegister};
use crate::refusal::{CodeOffset, RefusalKind};
use crate::scene::pointer;

fn debug(text: &str, threads: u16) -> Debugger {
    let work = Launch::Dispatch(Box::new(dispatch(text, Wave32, threads, &pointer(DATA))));
    Debugger::start(&work, DebugTarget::Workgroup([0; 3]), &mut memory_with(&[5])).unwrap()
}

/// Each trip adds 1 to a word of memory.
const COUNTING: &str = "s_mov_b32 s4, 0
    again: global_load_dword v1, v0, s[0:1]; v_add_nc_u32 v1, 1, v1; global_store_dword v0, v1, s[0:1]
    s_add_u32 s4, s4, 1; s_cmp_lt_u32 s4, 2000; s_cbranch_scc1 again";

#[test]
fn any_moment_is_the_same_from_either_side_with_memory_as_it_was() {
    let mut debugger = debug(COUNTING, 1);
    assert_eq!(debugger.length(), 2 + 6 * 2000);
    for trip in [1500, 3, 1999, 700, 699] {
        debugger.seek(3 + 6 * trip);
        debugger.step(Direction::Backwards);
        let (_, step) = debugger.previous().unwrap();
        let expected = 5 + trip as u32;
        assert_eq!((debugger.wave().vector(Vgpr(1), 0), step.accesses[0].value[0]), (expected, expected));
    }
}

#[test]
fn running_stops_before_a_breakpoint_in_both_directions() {
    let mut debugger = debug(COUNTING, 1);
    let at_the_store = |offset| (offset == CodeOffset(16)).then_some(Breakpoint::Always);
    let mut trips = Vec::new();
    for direction in [Direction::Forwards, Direction::Forwards, Direction::Forwards, Direction::Backwards] {
        debugger.run_until(direction, at_the_store);
        assert_eq!(debugger.next().unwrap().offset, CodeOffset(16));
        trips.push(debugger.wave().scalar(Sgpr(4)));
    }
    assert_eq!(trips, [0, 1, 2, 1]);
    debugger.run_until(Direction::Forwards, |_| None);
    assert!(debugger.next().is_none());
}

#[test]
fn stepping_over_a_barrier_lets_the_other_waves_catch_up() {
    let mut debugger = debug("v_lshlrev_b32 v1, 2, v0; ds_write_b32 v1, v0; s_barrier; s_nop 0", 64);
    debugger.seek(2);
    assert_eq!([31, 63].map(|thread| debugger.group().lds_word(4 * thread)), [Some(31), None]);
    debugger.step(Direction::Forwards);
    assert_eq!(debugger.group().lds_word(4 * 63), Some(63));
    debugger.choose_wave(1);
    assert_eq!(debugger.wave().vector(Vgpr(0), 0), 32);
}

#[test]
fn a_refused_program_runs_up_to_the_instruction_that_is_refused() {
    let mut debugger = debug("s_mov_b32 s5, 7; s_trap 2; s_mov_b32 s5, 8", 1);
    debugger.run_until(Direction::Forwards, |_| None);
    let stop = debugger.stop().unwrap();
    assert_eq!((stop.kind, stop.offset), (RefusalKind::UnsupportedInstruction, Some(CodeOffset(4))));
    assert_eq!((debugger.wave().scalar(Sgpr(5)), debugger.next().unwrap().offset), (7, CodeOffset(4)));
}

#[test]
fn an_endless_loop_is_cut() {
    let endless = dispatch("again: s_branch again", Wave32, 1, &[]);
    let run = Run::of(&endless, &[]);
    assert_eq!((run.outcome.unwrap_err().kind, run.steps.len()), (RefusalKind::LoopBound, MAX_STEPS));
}

#[test]
fn a_breakpoint_with_a_condition_stops_only_where_it_holds_in_an_active_lane() {
    let mut debugger = debug(COUNTING, 1);
    let mut trip = |direction, condition| {
        let watch = Watch::parse(condition).unwrap();
        let found =
            debugger.run_until(direction, |offset| (offset == CodeOffset(16)).then_some(Breakpoint::If(&watch)));
        found.then(|| debugger.wave().scalar(Sgpr(4)))
    };
    assert_eq!(trip(Direction::Forwards, "v1 == 1506"), Some(1500));
    assert_eq!(trip(Direction::Backwards, "s4 % 100 == 7 && s4 < 300"), Some(207));
    assert_eq!(trip(Direction::Forwards, "lane == 1"), None);
}

#[test]
fn watches_read_registers_as_the_other_operand_suggests() {
    use WatchValue::{Float, Integer, Word};
    let program = "s_mov_b32 s4, -2; s_mov_b32 s5, 0x3c00c000; v_mov_b32 v1, 0x3dcccccd; ds_write_b32 v2, v0 offset:8";
    let mut debugger = debug(program, 4);
    debugger.seek(4);
    let value = |text| Watch::parse(text).unwrap().value(debugger.group(), debugger.wave(), 2);
    for (text, expected) in [
        ("V0", Word(2)),
        ("v0[lane + 1]", Word(3)),
        ("lds[4 * 2]", Word(3)),
        ("s4 == -2 && s4 > 5 && i32(s4) < 0", Integer(1)),
        ("v1 == 0.1 && v1 > 1e-2", Integer(1)),
        ("f16(s5) * f16(s5 >> 16) + 1", Float(-1.0)),
        ("s[4:5]", Integer(0x3c00_c000_ffff_fffe)),
        ("exec & 6 == 6", Integer(1)),
        ("1 + 2 * 3 << 1 | 1", Integer(15)),
        ("isnan(s4) && !isinf(v1)", Integer(1)),
    ] {
        assert_eq!(value(text), Some(expected), "{text}");
    }
    assert_eq!(["1 / s9", "v0[32]", "lds[1024]"].map(value), [None; 3]);
    for (text, problem) in [
        ("s4 = 1", "expected an operator at `= 1`"),
        ("s106", "`s106` is no register, number or function"),
        ("(s4", "`)` is missing at the end"),
        ("s[0:3]", "a range must be two registers, such as s[4:5]"),
        ("é", "expected a register or a number at `é`"),
        (&"(".repeat(201), "an expression may have 200 characters"),
    ] {
        assert_eq!(Watch::parse(text).unwrap_err(), problem);
    }
}

#[test]
fn the_first_nan_is_found_in_floats_and_not_in_integers_that_look_like_one() {
    let mut debugger = debug(
        "v_mov_b32 v1, -1; v_cndmask_b32 v2, v1, v1, vcc_lo; v_sub_nc_u32 v3, 2, v0; v_cvt_f32_i32 v3, v3
        v_sqrt_f32 v4, v3; v_add_f32 v5, v4, v4",
        8,
    );
    debugger.seek(6);
    assert_eq!((debugger.run_to_first_nan(), debugger.position()), (Some(3), 4));
    let mut halves = debug("v_mov_b32 v1, 0x7c000000; v_pk_mul_f16 v2, v1, v3", 1);
    assert_eq!((halves.run_to_first_nan(), halves.position()), (Some(0), 1));
    assert_eq!(debug("v_mov_b32 v1, -1; v_cvt_f32_i32 v1, v1", 1).run_to_first_nan(), None);
}

#[test]
fn the_last_write_is_the_last_in_which_the_lane_was_active() {
    let mut debugger = debug("v_mov_b32 v1, 0; s_mov_b32 exec_lo, 1; v_mov_b32 v1, 0; s_nop 0", 2);
    let mut last_write = |register, lane| {
        debugger.seek(4);
        debugger.go_to_last_write(register, lane).then(|| debugger.position())
    };
    let v1 = WaveRegister::Vector(Vgpr(1));
    assert_eq!([last_write(v1, 0), last_write(v1, 1)], [Some(2), Some(0)]);
    assert_eq!([Sgpr::EXEC_LO, Sgpr(0)].map(|it| last_write(WaveRegister::Scalar(it), 0)), [Some(1), None]);
}
