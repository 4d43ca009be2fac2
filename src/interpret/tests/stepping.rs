//! The debugger's engine.

use super::{DATA, Run, dispatch, memory_with};
use crate::interpret::{DebugTarget, Debugger, Direction, Launch, MAX_STEPS};
use crate::isa::WaveSize::Wave32;
use crate::isa::{Sgpr, Vgpr};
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
    let at_the_store = |offset| offset == CodeOffset(16);
    let mut trips = Vec::new();
    for direction in [Direction::Forwards, Direction::Forwards, Direction::Forwards, Direction::Backwards] {
        debugger.run(direction, at_the_store);
        assert_eq!(debugger.next().unwrap().offset, CodeOffset(16));
        trips.push(debugger.wave().scalar(Sgpr(4)));
    }
    assert_eq!(trips, [0, 1, 2, 1]);
    debugger.run(Direction::Forwards, |_| false);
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
    let mut debugger = debug("s_mov_b32 s5, 7; s_memtime s[6:7]; s_mov_b32 s5, 8", 1);
    debugger.run(Direction::Forwards, |_| false);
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
