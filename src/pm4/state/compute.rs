//! The state of a dispatch.

use super::program::{LDS_GRANULE, ProgramRegisters};
use super::{DispatchCall, StageProgram, base_address, refuse_any};
use crate::capture::Address;
use crate::pm4::field::*;
use crate::pm4::not_replayed::{self, NotReplayed};
use crate::pm4::scope::Scopes;
use crate::pm4::{Register, Registers};
use crate::refusal::{Refusal, RefusalKind, Stage};

const MAX_GROUP_THREADS: u64 = 1024;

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
        Self::decode_noting(registers, call, &mut Vec::new())
    }

    /// `found` gets the fields that matter to the dispatch and are not replayed.
    pub fn decode_noting(
        registers: &Registers,
        call: DispatchCall,
        found: &mut Vec<NotReplayed>,
    ) -> Result<Self, Refusal> {
        let read = |register| match register {
            Register::COMPUTE_DISPATCH_INITIATOR => call.initiator,
            _ => registers.get(register),
        };
        *found = not_replayed::in_registers(registers, Scopes::DISPATCH, &[], read);
        refuse_any(found)?;
        let state = Self::decode_despite_refusals(registers, call);
        if state.group_size.into_iter().map(u64::from).product::<u64>() > MAX_GROUP_THREADS {
            let [x, y, z] = state.group_size;
            let message = format!("a group of {x} x {y} x {z} threads is more than the hardware's {MAX_GROUP_THREADS}");
            let next_step = "Check COMPUTE_NUM_THREAD_X, _Y and _Z in the State panel.";
            return Err(Refusal::new(RefusalKind::UnsupportedState, message, next_step).in_stage(Stage::Compute));
        }
        Ok(state)
    }

    /// Decodes a dispatch to be looked at, even if it is refused.
    pub fn decode_despite_refusals(registers: &Registers, call: DispatchCall) -> Self {
        use {COMPUTE_DISPATCH_INITIATOR::*, COMPUTE_PGM_RSRC2::*};
        let threads: [u32; 3] = registers.array(Register::COMPUTE_NUM_THREAD_X);
        let size = threads.map(|word| COMPUTE_NUM_THREAD_X::NUM_THREAD_FULL.of(word).max(1));
        let [partial, from_zero, in_threads, wave32] =
            [PARTIAL_TG_EN, FORCE_START_AT_000, USE_THREAD_DIMENSIONS, CS_W32_EN]
                .map(|flag| flag.of(call.initiator) != 0);
        let first_group = if from_zero { [0; 3] } else { registers.array(Register::COMPUTE_START_X) };
        let end = |axis: usize| call.dimensions[axis].div_ceil(if in_threads { size[axis] } else { 1 });
        let thread_limit = |axis: usize| match COMPUTE_NUM_THREAD_X::NUM_THREAD_PARTIAL.of(threads[axis]) {
            _ if in_threads => call.dimensions[axis],
            last @ 1.. if partial => end(axis).saturating_sub(1).saturating_mul(size[axis]).saturating_add(last),
            _ => end(axis).saturating_mul(size[axis]),
        };
        let program = ProgramRegisters {
            code: Register::COMPUTE_PGM_LO,
            vgprs: COMPUTE_PGM_RSRC1::VGPRS,
            scratch_enable: SCRATCH_EN,
            user_data: Register::COMPUTE_USER_DATA_0,
            user_words: registers.field(USER_SGPR).min(16),
            scratch_size: COMPUTE_TMPRING_SIZE::WAVESIZE,
            mode: [
                COMPUTE_PGM_RSRC1::FLOAT_MODE,
                COMPUTE_PGM_RSRC1::DX10_CLAMP,
                COMPUTE_PGM_RSRC1::IEEE_MODE,
                COMPUTE_PGM_RSRC1::FP16_OVFL,
            ],
            shared_vgprs: COMPUTE_PGM_RSRC3::SHARED_VGPR_CNT,
            wave32,
        };
        Self {
            program: program.read(registers),
            group_size: size.map(|threads| threads as u16),
            first_group,
            groups: std::array::from_fn(|axis| end(axis).saturating_sub(first_group[axis])),
            thread_limit: std::array::from_fn(thread_limit),
            group_id: [TGID_X_EN, TGID_Y_EN, TGID_Z_EN].map(|flag| registers.flag(flag)),
            group_info: registers.flag(TG_SIZE_EN),
            lds_bytes: registers.field(LDS_SIZE) * LDS_GRANULE,
            border_colours: base_address(registers.array(Register::TA_CS_BC_BASE_ADDR)),
        }
    }
}
