//! Keeps decoded draw states. Most draws differ from an earlier one only in their user data.

use rustc_hash::FxHashMap;

use super::{DrawState, StageProgram, VertexMode};
use crate::pm4::not_replayed::NotReplayed;
use crate::pm4::{Register, Registers};
use crate::refusal::Refusal;

const MAX_STATES: usize = 8192;

/// By [`Registers::digest`].
#[derive(Default)]
pub struct DecodedDraws(FxHashMap<u64, Box<(DrawState, Vec<NotReplayed>)>>);

impl DecodedDraws {
    /// Gives the same as [`DrawState::decode_noting`].
    pub fn decode(&mut self, registers: &Registers, found: &mut Vec<NotReplayed>) -> Result<DrawState, Refusal> {
        if let Some((state, not_replayed)) = self.0.get_mut(&registers.digest()).map(Box::as_mut) {
            let first = match state.vertex.mode {
                VertexMode::Legacy => Register::SPI_SHADER_USER_DATA_VS_0,
                _ => Register::SPI_SHADER_USER_DATA_GS_0,
            };
            read_user_data(&mut state.vertex.program, registers, first);
            if let Some(pixel) = &mut state.pixel {
                read_user_data(&mut pixel.program, registers, Register::SPI_SHADER_USER_DATA_PS_0);
            }
            debug_assert_eq!(DrawState::decode(registers).as_ref(), Ok(&*state));
            found.clone_from(not_replayed);
            return Ok(state.clone());
        }
        let state = DrawState::decode_noting(registers, found)?;
        // The geometry engine's programs have user data too, and it costs far more than decoding does.
        if state.geometry.is_none() {
            if self.0.len() >= MAX_STATES {
                self.0.clear();
            }
            self.0.insert(registers.digest(), Box::new((state.clone(), found.clone())));
        }
        Ok(state)
    }
}

fn read_user_data(program: &mut StageProgram, registers: &Registers, first: Register) {
    program.user_data.iter_mut().zip(0..).for_each(|(word, index)| *word = registers.get(first.plus(index)));
}
