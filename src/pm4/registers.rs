//! The register file of one queue.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use xxhash_rust::xxh3::xxh3_64;

use super::Register;
use super::defaults::{CLEAR_STATE_DEFAULTS, CONSOLE_DEFAULTS};
use crate::capture::GuestChip;

const BANK_WORDS: usize = 1024;
/// The ranges that draws read. They are kept flat, so that reading one is an array access.
const BANKS: [Register; 3] = [Register::SH_BASE, Register::CONTEXT_BASE, Register::UCONFIG_BASE];
const CONTEXT_BANK: usize = 1;

static UNNAMED_BITS: LazyLock<[[u32; BANK_WORDS]; BANKS.len()]> = LazyLock::new(|| {
    let unnamed = |register: Register| register.info().map_or(u32::MAX, |info| info.unnamed_bits());
    BANKS.map(|base| std::array::from_fn(|word| unnamed(base.plus(word as u32))))
});

/// The value of every register. One that nothing has set holds its CLEAR_STATE default, which is mostly 0.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Registers {
    banks: Box<[[u32; BANK_WORDS]; BANKS.len()]>,
    others: BTreeMap<Register, u32>,
    /// The bits that are set and that the register table does not name. They are kept so that a draw need not search.
    unnamed: BTreeMap<Register, u32>,
    /// Whether the defaults are the PlayStation 5's.
    console: bool,
    digest: u64,
}

impl Default for Registers {
    fn default() -> Self {
        Self::new(false)
    }
}

impl Registers {
    /// The registers that `device` has before its first packet.
    pub fn starting(device: GuestChip) -> Self {
        Self::new(device.is_console())
    }

    fn new(console: bool) -> Self {
        let mut registers = Self {
            banks: Box::new([[0; BANK_WORDS]; BANKS.len()]),
            others: BTreeMap::new(),
            unnamed: BTreeMap::new(),
            console,
            digest: console.into(),
        };
        registers.clear_state();
        registers
    }

    #[inline]
    pub fn get(&self, register: Register) -> u32 {
        match place(register) {
            Some((bank, word)) => self.banks[bank][word],
            None => self.others.get(&register).copied().unwrap_or(0),
        }
    }

    #[inline]
    pub fn set(&mut self, register: Register, value: u32) {
        let old = match place(register) {
            Some((bank, word)) if self.banks[bank][word] == value => return,
            Some((bank, word)) => {
                let (old, mask) = (std::mem::replace(&mut self.banks[bank][word], value), UNNAMED_BITS[bank][word]);
                if value & mask != 0 {
                    self.unnamed.insert(register, value & mask);
                } else if old & mask != 0 {
                    self.unnamed.remove(&register);
                }
                old
            }
            None => self.others.insert(register, value).unwrap_or(0),
        };
        if is_in_digest(register) {
            self.digest ^= digest_of(register, old) ^ digest_of(register, value);
        }
    }

    /// A hash of all values but the user data and the compute registers.
    pub fn digest(&self) -> u64 {
        self.digest
    }

    /// `N` consecutive registers.
    pub fn array<const N: usize>(&self, first: Register) -> [u32; N] {
        std::array::from_fn(|index| self.get(first.plus(index as u32)))
    }

    /// Does what the CLEAR_STATE packet does: resets the context registers, and no others. Drivers count on the
    /// defaults, and do not write a register that already has the value they want.
    pub fn clear_state(&mut self) {
        (0..BANK_WORDS as u32).for_each(|index| self.set(Register::CONTEXT_BASE.plus(index), 0));
        let console = if self.console { CONSOLE_DEFAULTS } else { &[] };
        for &(first, count, step, value) in CLEAR_STATE_DEFAULTS.iter().chain(console) {
            for index in 0..count {
                self.set(first.plus(index * step), value);
            }
        }
    }

    /// The registers as their chip starts.
    pub fn defaults(&self) -> Self {
        Self::new(self.console)
    }

    pub(super) fn unnamed(&self) -> &BTreeMap<Register, u32> {
        &self.unnamed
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

/// User data changes with most draws, and no draw reads a compute register.
fn is_in_digest(register: Register) -> bool {
    use Register as R;
    let user_data = [
        R::SPI_SHADER_USER_DATA_PS_0,
        R::SPI_SHADER_USER_DATA_VS_0,
        R::SPI_SHADER_USER_DATA_GS_0,
        R::SPI_SHADER_USER_DATA_HS_0,
    ];
    !user_data.into_iter().any(|first| (first..first.plus(32)).contains(&register))
        && !(R::COMPUTE_DISPATCH_INITIATOR..R::CONTEXT_BASE).contains(&register)
}

fn digest_of(register: Register, value: u32) -> u64 {
    xxh3_64(&(u64::from(register.0) << 32 | u64::from(value)).to_le_bytes())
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
