//! The state of a dispatch.

use super::program::{LDS_GRANULE, ProgramRegisters};
use super::{DispatchCall, StageProgram, base_address};
use crate::capture::Address;
use crate::pm4::register::Bits;
use crate::pm4::{Register, Registers};
use crate::refusal::{Refusal, RefusalKind, Stage};

const MOST_GROUP_THREADS: u64 = 1024;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct DispatchState {
    pub program: StageProgram,
    pub group_size: [u16; 3],
    /// The id of the first group, and how many run from there.
    pub first_group: [u32; 3],
    pub groups: [u32; 3],
    /// Threads at or past this, counted from group 0, do not run. It cuts a partial last group short.
    pub thread_limit: [u32; 3],
    /// Which group ids follow the user data, and whether the word with the wave's index follows those.
    pub group_id: [bool; 3],
    pub group_info: bool,
    pub lds_bytes: u32,
    /// The table of border colours, 16 bytes each.
    pub border_colours: Address,
}

impl DispatchState {
    pub fn decode(registers: &Registers, call: DispatchCall) -> Result<Self, Refusal> {
        let threads: [u32; 3] = registers.array(Register::COMPUTE_NUM_THREAD_X);
        let size = threads.map(|word| word.bits(0, 15).max(1));
        if size.into_iter().map(u64::from).product::<u64>() > MOST_GROUP_THREADS {
            let [x, y, z] = size;
            let message =
                format!("a group of {x} x {y} x {z} threads is more than the hardware's {MOST_GROUP_THREADS}");
            let next_step = "Check COMPUTE_NUM_THREAD_X, _Y and _Z in the State panel.";
            return Err(Refusal::new(RefusalKind::UnsupportedState, message, next_step).in_stage(Stage::Compute));
        }
        let (partial, from_zero, in_threads) = (call.initiator.bit(1), call.initiator.bit(2), call.initiator.bit(5));
        let first_group = if from_zero { [0; 3] } else { registers.array(Register::COMPUTE_START_X) };
        let end = |axis: usize| call.dimensions[axis].div_ceil(if in_threads { size[axis] } else { 1 });
        let thread_limit = |axis: usize| match threads[axis].bits(16, 31) {
            _ if in_threads => call.dimensions[axis],
            last @ 1.. if partial => end(axis).saturating_sub(1).saturating_mul(size[axis]).saturating_add(last),
            _ => end(axis).saturating_mul(size[axis]),
        };
        let resources = registers.get(Register::COMPUTE_PGM_RSRC2);
        let program = ProgramRegisters {
            code: Register::COMPUTE_PGM_LO,
            resources: Register::COMPUTE_PGM_RSRC1,
            user_data: Register::COMPUTE_USER_DATA_0,
            user_words: resources.bits(1, 5).min(16),
            scratch: Register::COMPUTE_TMPRING_SIZE,
            shared_vgprs: registers.get(Register::COMPUTE_PGM_RSRC3).bits(0, 3),
            wave32: call.initiator.bit(15),
        };
        Ok(Self {
            program: program.read(registers),
            group_size: size.map(|threads| threads as u16),
            first_group,
            groups: std::array::from_fn(|axis| end(axis).saturating_sub(first_group[axis])),
            thread_limit: std::array::from_fn(thread_limit),
            group_id: [7, 8, 9].map(|bit| resources.bit(bit)),
            group_info: resources.bit(10),
            lds_bytes: resources.bits(15, 23) * LDS_GRANULE,
            border_colours: base_address(registers.array(Register::TA_CS_BC_BASE_ADDR)),
        })
    }
}
