//! The interpreter against the ISA's definition, and the device against the interpreter.

mod any_words;
mod device;
mod known_answers;
mod memory;
mod modes;
mod pixels;
mod stepping;

use std::sync::Arc;

use super::memory::Pages;
use super::{DispatchLaunch, PagedMemory, Step, Workgroup};
use crate::analysis::{Program, ProgramSetup, SlotOptions};
use crate::capture::Address;
use crate::isa::{Sgpr, Target, Vgpr, WaveSize, assemble};
use crate::pm4::Mode;
use crate::pm4::layout::AddressConfig;
use crate::pm4::state::{DispatchState, StageProgram};
use crate::refusal::{Refusal, Stage};

/// Where [`memory_with`] puts its words.
const DATA: Address = Address::new(0x1_0000);

/// One group of `threads`, with 1 KiB of LDS and 64 bytes of scratch a lane.
fn dispatch(text: &str, wave: WaveSize, threads: u16, user_data: &[u32]) -> DispatchLaunch {
    let setup = ProgramSetup::new(Stage::Compute, wave, user_data.len() as u8, Target::Gfx1030);
    let code = assemble(&format!("{text}; s_endpgm"), wave);
    let program = StageProgram {
        system_sgprs: [0; 8],
        address: Address::new(0x7_0000_0100),
        wave32: wave == WaveSize::Wave32,
        user_data: user_data.into(),
        scratch_bytes: 64,
        first_shared_vgpr: None,
        mode: Mode::USUAL,
        images: Default::default(),
    };
    let state = DispatchState {
        program,
        group_size: [threads, 1, 1],
        first_group: [0; 3],
        groups: [1; 3],
        thread_limit: [u32::MAX; 3],
        group_id: [false; 3],
        group_info: false,
        lds_bytes: 1024,
        border_colours: Address::NULL,
    };
    let program = Arc::new(Program::analyse(&code, setup, SlotOptions::default()));
    DispatchLaunch { state, program, config: AddressConfig::default() }
}

fn memory_with(words: &[u32]) -> Pages {
    let mut pages = Pages::default();
    pages.write(DATA.get(), bytemuck::cast_slice(words));
    pages
}

struct Run {
    group: Workgroup,
    steps: Vec<Step>,
    outcome: Result<(), Refusal>,
}

impl Run {
    fn of(dispatch: &DispatchLaunch, words: &[u32]) -> Self {
        let (mut group, mut steps) = (dispatch.group([0; 3]), Vec::new());
        let outcome = group.run(&mut PagedMemory::new(&mut memory_with(words)), |_, step| steps.push(step));
        Self { group, steps, outcome }
    }

    /// One whole wave, which has to reach its end.
    fn wave(text: &str, wave: WaveSize) -> Self {
        let run = Self::of(&dispatch(text, wave, wave.lanes() as u16, &[]), &[]);
        assert_eq!(run.outcome, Ok(()), "{text}");
        run
    }

    fn scalar(&self, register: u8) -> u32 {
        self.group.waves()[0].scalar(Sgpr(register))
    }

    /// A register in every lane of every wave.
    fn lanes(&self, register: u8) -> Vec<u32> {
        let waves = self.group.waves().iter();
        waves.flat_map(|wave| (0..wave.lanes()).map(move |lane| wave.vector(Vgpr(register), lane))).collect()
    }
}
