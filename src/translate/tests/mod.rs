//! Translated programs, run on the device and compared with what their source says.

mod calls;
mod control_flow;
mod descriptors;
mod floats;
mod forms;
mod ir;
mod modules;
mod notes;
mod speed;
pub mod writers;

use std::sync::Arc;

use super::{Inputs, LaunchState, Lifted};
use crate::analysis::{Program, ProgramSetup, SlotOptions};
use crate::isa::{Target, WaveSize, assemble};
use crate::pm4::Mode;
use crate::refusal::{Refusal, Stage};
use crate::scene::{Scene, descriptors::raw};

fn analyse(text: &str, stage: Stage, wave: WaveSize) -> Arc<Program> {
    let code = assemble(&format!("{text}\ns_endpgm"), wave);
    Arc::new(Program::analyse(&code, ProgramSetup::new(stage, wave, 16, Target::Gfx1030), SlotOptions::default()))
}

/// A wave32 compute program in groups of `threads`.
fn lift(text: &str, threads: u16) -> Result<Lifted, Vec<Refusal>> {
    let inputs =
        Inputs::Compute { group_size: [threads, 1, 1], group_id: [true; 3], group_info: false, lds_bytes: 1024 };
    Lifted::new(
        analyse(text, Stage::Compute, WaveSize::Wave32),
        &LaunchState {
            inputs,
            scratch_bytes: 0,
            first_shared_vgpr: None,
            mode: Mode::USUAL,
            images: Default::default(),
        },
    )
}

/// Stores each thread's v1 through the descriptor in s[0:3]; v0 must still be the thread's number.
const STORE_V1: &str = "v_lshlrev_b32 v0, 2, v0\nbuffer_store_dword v1, v0, s[0:3], 0 offen";

/// Adds a dispatch of one group, whose `more` user data starts at s4. Gives the address of its threads' v1.
fn dispatch(scene: &mut Scene, text: &str, wave: WaveSize, threads: u32, more: &[u32]) -> crate::capture::Address {
    let results = scene.allocate(u64::from(threads) * 4);
    let user_data = [&raw(results, threads * 4), more].concat();
    scene.compute_program(&format!("{text}\n{STORE_V1}"), wave, [threads, 1, 1], &user_data);
    scene.dispatch([1; 3]);
    results
}

fn run(mut scene: Scene, text: &str, threads: u32, more: &[u32]) -> Vec<u32> {
    let results = dispatch(&mut scene, text, WaveSize::Wave32, threads, more);
    let mut replayed = scene.replay();
    replayed.memory(results, threads as usize)
}
