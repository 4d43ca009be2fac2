//! Starts a program that comes with no draw, from user data and memory that the user supplies.
//!
//! A compute program gets a group of 64 threads, a vertex program one triangle, and a pixel program the quad at 0, 0
//! with all its attributes 0.

use std::sync::Arc;

use super::launch::{environment, new_wave};
use super::wave::first_lanes;
use super::{FetchedPage, GuestReader, PAGE_BYTES, Workgroup};
use crate::analysis::{Inputs, LaunchState, LaunchValue, Program};
use crate::capture::{Address, Span};
use crate::pm4::layout::AddressConfig;
use crate::pm4::state::StageProgram;

const LDS_BYTES: u32 = 64 << 10;

pub struct BareLaunch {
    pub program: Arc<Program>,
    /// Words that are left out are 0.
    pub user_data: Vec<u32>,
    /// Where ranges overlap, the later one counts.
    pub memory: Vec<(Address, Arc<Vec<u8>>)>,
    /// Without it, an access to any other memory ends the run.
    pub zeros_elsewhere: bool,
}

impl BareLaunch {
    /// Where the program lies. A dump's constants follow its code, so the dump itself belongs there in `memory`.
    pub const CODE: Address = Address::new(0x7f00_0000_0000);

    pub(super) fn group(&self, id: [u32; 3]) -> Workgroup {
        let (setup, launch) = (self.program.setup, LaunchState::assumed(self.program.setup));
        let user_word = |word: u8| self.user_data.get(usize::from(word)).copied().unwrap_or(0);
        let stage = StageProgram {
            wave32: setup.wave.lanes() == 32,
            user_data: (0..setup.user_sgprs).map(user_word).collect(),
            scratch_bytes: launch.scratch_bytes,
            first_shared_vgpr: launch.first_shared_vgpr,
            mode: launch.mode,
            ..StageProgram::plain(Self::CODE, &[])
        };
        let waves = (0..launch.inputs.threads().div_ceil(setup.wave.lanes())).map(|number| {
            let mut wave = new_wave(&self.program, &stage, launch.inputs, |value, lane| {
                launch_value(value, id, number, number * setup.wave.lanes() + lane as u32)
            });
            wave.set_exec(first_lanes(if matches!(launch.inputs, Inputs::Pixel { .. }) { 4 } else { wave.lanes() }));
            wave
        });
        Workgroup::new(environment(&self.program, &stage, LDS_BYTES, (AddressConfig::default(), Address::NULL)), waves)
    }
}

fn launch_value(value: LaunchValue, group: [u32; 3], wave: u32, thread: u32) -> Option<u32> {
    let pixel = |axis: u8| thread >> axis & 1;
    Some(match value {
        LaunchValue::GroupId(axis) => group[usize::from(axis)],
        LaunchValue::ThreadId(0) | LaunchValue::VertexIndex => thread,
        LaunchValue::WaveInGroup => wave,
        LaunchValue::IsFirstWave => (wave == 0).into(),
        LaunchValue::VertexCount => 3,
        LaunchValue::PrimitiveCount | LaunchValue::SampleMask => 1,
        // One wave, with three threads in each half of a merged program.
        LaunchValue::GroupScalar(1) => 1 << 28 | 3 << 8 | 3,
        LaunchValue::Corner(corner) => corner.into(),
        LaunchValue::Position(axis @ (0 | 1)) => (pixel(axis) as f32 + 0.5).to_bits(),
        LaunchValue::Position(3) => 1f32.to_bits(),
        LaunchValue::PixelInteger(axis) => pixel(axis),
        LaunchValue::Facing { front, .. } => front,
        _ => return None,
    })
}

impl GuestReader for &BareLaunch {
    fn page(&mut self, start: Address) -> FetchedPage {
        let mut page = vec![self.zeros_elsewhere.then_some(0); PAGE_BYTES as usize];
        for (address, bytes) in &self.memory {
            let Some(part) = Span::new(*address, bytes.len() as u64).intersection(Span::new(start, PAGE_BYTES)) else {
                continue;
            };
            let [to, from] = [start, *address].map(|base| (part.start.get() - base.get()) as usize);
            page[to..].iter_mut().zip(&bytes[from..]).for_each(|(slot, &byte)| *slot = Some(byte));
        }
        page.into()
    }
}
