//! The register file of one queue.

use std::collections::BTreeMap;

use super::Register;

const BANK_WORDS: usize = 1024;
/// The ranges that draws read. They are kept flat, so that reading one is an array access.
const BANKS: [Register; 3] = [Register::SH_BASE, Register::CONTEXT_BASE, Register::UCONFIG_BASE];
const CONTEXT_BANK: usize = 1;
const VIEWPORTS: u32 = 16;

/// The value of every register. One that nothing has set holds its CLEAR_STATE default, which is mostly 0.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Registers {
    banks: Box<[[u32; BANK_WORDS]; BANKS.len()]>,
    others: BTreeMap<Register, u32>,
}

impl Default for Registers {
    fn default() -> Self {
        let mut registers = Self { banks: Box::new([[0; BANK_WORDS]; BANKS.len()]), others: BTreeMap::new() };
        registers.clear_state();
        registers
    }
}

impl Registers {
    #[inline]
    pub fn get(&self, register: Register) -> u32 {
        match place(register) {
            Some((bank, word)) => self.banks[bank][word],
            None => self.others.get(&register).copied().unwrap_or(0),
        }
    }

    #[inline]
    pub fn set(&mut self, register: Register, value: u32) {
        match place(register) {
            Some((bank, word)) => self.banks[bank][word] = value,
            None => _ = self.others.insert(register, value),
        }
    }

    /// `N` consecutive registers.
    pub fn array<const N: usize>(&self, first: Register) -> [u32; N] {
        std::array::from_fn(|index| self.get(first.plus(index as u32)))
    }

    /// Does what the CLEAR_STATE packet does: resets the context registers, and no others. Drivers count on the
    /// defaults, and do not write a register that already has the value they want.
    pub fn clear_state(&mut self) {
        const FULL_SCISSOR: u32 = 16384 << 16 | 16384;
        const NO_WINDOW_OFFSET: u32 = 1 << 31;
        const ONE: u32 = 1.0f32.to_bits();

        self.banks[CONTEXT_BANK].fill(0);
        for (first, count, step, value) in [
            (Register::PA_SC_SCREEN_SCISSOR_BR, 1, 1, FULL_SCISSOR),
            (Register::PA_SC_WINDOW_SCISSOR_TL, 1, 1, NO_WINDOW_OFFSET),
            (Register::PA_SC_WINDOW_SCISSOR_BR, 1, 1, FULL_SCISSOR),
            (Register::PA_SC_GENERIC_SCISSOR_TL, 1, 1, NO_WINDOW_OFFSET),
            (Register::PA_SC_GENERIC_SCISSOR_BR, 1, 1, FULL_SCISSOR),
            (Register::PA_SC_VPORT_SCISSOR_0_TL, VIEWPORTS, 2, NO_WINDOW_OFFSET),
            (Register::PA_SC_VPORT_SCISSOR_0_BR, VIEWPORTS, 2, FULL_SCISSOR),
            (Register::PA_SC_VPORT_ZMAX_0, VIEWPORTS, 2, ONE),
            (Register::PA_SC_CLIPRECT_RULE, 1, 1, 0xffff),
            (Register::PA_SC_CLIPRECT_0_TL.plus(1), 4, 2, FULL_SCISSOR),
            (Register::CB_TARGET_MASK, 1, 1, u32::MAX),
            (Register::CB_SHADER_MASK, 1, 1, u32::MAX),
            (Register::DB_STENCILREFMASK, 2, 1, 1 << 24),
            (Register::SPI_PS_IN_CONTROL, 1, 1, 2),
            (Register::PA_CL_CLIP_CNTL, 1, 1, 0x9_0000),
            (Register::PA_SU_SC_MODE_CNTL, 1, 1, 4),
            (Register::PA_SU_VTX_CNTL, 1, 1, 5),
            (Register::PA_SC_EDGERULE, 1, 1, 0xaa99_aaaa),
            (Register::PA_SC_LINE_CNTL, 1, 1, 0x1000),
            (Register::PA_CL_GB_VERT_CLIP_ADJ, 4, 1, ONE),
            (Register::PA_SC_AA_MASK_X0Y0_X1Y0, 2, 1, u32::MAX),
        ] {
            for index in 0..count {
                self.set(first.plus(index * step), value);
            }
        }
    }

    /// Every register that is not 0, with its value.
    pub fn nonzero(&self) -> impl Iterator<Item = (Register, u32)> {
        let banked = BANKS.iter().zip(self.banks.iter());
        banked
            .flat_map(|(base, words)| (0..).zip(words).map(|(index, &value)| (base.plus(index), value)))
            .chain(self.others.iter().map(|(&register, &value)| (register, value)))
            .filter(|&(_, value)| value != 0)
    }
}

#[inline]
fn place(register: Register) -> Option<(usize, usize)> {
    let bank = match Register(register.0 & !0xffc) {
        Register::SH_BASE => 0,
        Register::CONTEXT_BASE => CONTEXT_BANK,
        Register::UCONFIG_BASE => 2,
        _ => return None,
    };
    Some((bank, register.0 as usize / 4 % BANK_WORDS))
}
