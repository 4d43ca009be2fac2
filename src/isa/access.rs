//! Which registers an instruction reads and writes, the implicit ones included.

use std::fmt;
use std::ops::{BitAnd, BitOr, BitOrAssign, Sub};

use super::{
    Encoding, Fields, Instruction, Location, Opcode, Operand, SdwaUnused, Sgpr, Special, Traits, ValueType, Vgpr,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum WaveRegister {
    Scalar(Sgpr),
    Vector(Vgpr),
    Scc,
}

impl fmt::Display for WaveRegister {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scalar(register) => register.fmt(f),
            Self::Vector(register) => register.fmt(f),
            Self::Scc => f.write_str("scc"),
        }
    }
}

/// There is one bit for each register: first the SGPRs, with SCC in the place of null, then the VGPRs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct RegisterSet([u128; 3]);

impl RegisterSet {
    pub const EMPTY: Self = Self([0; 3]);
    pub const GENERAL_SCALARS: Self = Self([(1 << Sgpr::GENERAL_COUNT) - 1, 0, 0]);
    pub const VECTORS: Self = Self([0, u128::MAX, u128::MAX]);

    const fn position(register: WaveRegister) -> usize {
        match register {
            WaveRegister::Scalar(register) => register.index(),
            WaveRegister::Scc => Sgpr::NULL.index(),
            WaveRegister::Vector(register) => Sgpr::COUNT + register.index(),
        }
    }

    pub fn scalars(first: Sgpr, words: u8) -> Self {
        Self([((1 << words) - 1) << first.0 & !(1 << Sgpr::NULL.0), 0, 0])
    }

    pub fn insert(&mut self, register: WaveRegister) {
        let position = Self::position(register);
        self.0[position / 128] |= 1 << (position % 128);
    }

    pub fn remove(&mut self, register: WaveRegister) {
        let position = Self::position(register);
        self.0[position / 128] &= !(1 << (position % 128));
    }

    pub fn contains(self, register: WaveRegister) -> bool {
        let position = Self::position(register);
        self.0[position / 128] >> (position % 128) & 1 != 0
    }

    pub fn is_empty(self) -> bool {
        self == Self::EMPTY
    }

    pub fn len(self) -> usize {
        self.0.iter().map(|bits| bits.count_ones() as usize).sum()
    }

    pub fn iter(mut self) -> impl Iterator<Item = WaveRegister> {
        std::iter::from_fn(move || {
            let (part, bits) = self.0.iter_mut().enumerate().find(|(_, bits)| **bits != 0)?;
            let bit = bits.trailing_zeros() as u8;
            *bits &= *bits - 1;
            Some(match part {
                0 if bit == Sgpr::NULL.0 => WaveRegister::Scc,
                0 => WaveRegister::Scalar(Sgpr(bit)),
                _ => WaveRegister::Vector(Vgpr(128 * (part as u8 - 1) + bit)),
            })
        })
    }

    pub fn sgprs(self) -> impl Iterator<Item = Sgpr> {
        Self([self.0[0], 0, 0]).iter().filter_map(|register| match register {
            WaveRegister::Scalar(register) => Some(register),
            _ => None,
        })
    }

    fn add(&mut self, operand: Operand) {
        match operand.location {
            Location::Scalar(first) => *self |= Self::scalars(first, operand.words),
            Location::Vector(_) => self.add_vgprs(operand.vgprs()),
            Location::Special(Special::Scc) => self.insert(WaveRegister::Scc),
            _ => {}
        }
    }

    fn add_vgprs(&mut self, registers: impl IntoIterator<Item = Vgpr>) {
        registers.into_iter().for_each(|register| self.insert(WaveRegister::Vector(register)));
    }

    fn combine(self, other: Self, with: fn(u128, u128) -> u128) -> Self {
        Self(std::array::from_fn(|part| with(self.0[part], other.0[part])))
    }
}

/// Consecutive registers are joined, as in `s[0:3], vcc_lo`.
impl fmt::Display for RegisterSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let registers: Vec<_> = self.iter().collect();
        let continues = |first: &WaveRegister, second: &WaveRegister| match (*first, *second) {
            (WaveRegister::Scalar(first), WaveRegister::Scalar(second)) => {
                second.is_general() && first.plus(1) == second
            }
            (WaveRegister::Vector(first), WaveRegister::Vector(second)) => first.plus(1) == second,
            _ => false,
        };
        let run = |run: &[WaveRegister]| match *run {
            [WaveRegister::Scalar(first), .., WaveRegister::Scalar(last)] => format!("s[{}:{}]", first.0, last.0),
            [WaveRegister::Vector(first), .., WaveRegister::Vector(last)] => format!("v[{}:{}]", first.0, last.0),
            _ => run[0].to_string(),
        };
        f.pad(&registers.chunk_by(continues).map(run).collect::<Vec<_>>().join(", "))
    }
}

impl BitOr for RegisterSet {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        self.combine(other, u128::bitor)
    }
}

impl BitOrAssign for RegisterSet {
    fn bitor_assign(&mut self, other: Self) {
        *self = *self | other;
    }
}

impl BitAnd for RegisterSet {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        self.combine(other, u128::bitand)
    }
}

impl Sub for RegisterSet {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.combine(other, |kept, removed| kept & !removed)
    }
}

impl From<Operand> for RegisterSet {
    fn from(operand: Operand) -> Self {
        let mut set = Self::EMPTY;
        set.add(operand);
        set
    }
}

impl Instruction {
    /// The registers that it may read. A relative source may be any register of its file.
    pub fn reads(&self) -> RegisterSet {
        let mut set = self.address_registers();
        let opcode = self.opcode;
        for (n, &source) in self.sources.iter().enumerate() {
            match source.location {
                Location::Special(Special::Vccz) => set |= self.mask(Sgpr::VCC_LO),
                Location::Special(Special::Execz) => set |= self.mask(Sgpr::EXEC_LO),
                _ if self.is_unused_export_source(n) => {}
                _ => set.add(source),
            }
        }
        if self.merges() {
            self.destinations.iter().take(1).for_each(|&destination| set.add(destination));
        }
        if opcode.has(Traits::READS_EXEC) || self.is_per_lane() {
            set |= self.mask(Sgpr::EXEC_LO);
        }
        if opcode.has(Traits::READS_VCC) {
            set |= self.mask(Sgpr::VCC_LO);
        }
        if opcode.has(Traits::READS_SCC) {
            set.insert(WaveRegister::Scc);
        }
        if opcode.has(Traits::READS_M0) {
            set.insert(WaveRegister::Scalar(Sgpr::M0));
        }
        if opcode.has(Traits::RELATIVE_SOURCE) {
            set |= self.own_file();
        }
        set
    }

    /// The registers that it may write. A relative destination may be any register of its file.
    pub fn writes(&self) -> RegisterSet {
        let mut set = RegisterSet::EMPTY;
        self.destinations.iter().for_each(|&destination| set.add(destination));
        if self.opcode == Opcode::VSwapB32 {
            set.add(self.sources[0]);
        }
        if self.opcode.has(Traits::WRITES_EXEC) {
            let words = self.destinations.first().map_or(1, |destination| destination.words);
            set |= RegisterSet::scalars(Sgpr::EXEC_LO, words);
        }
        if self.opcode.has(Traits::WRITES_SCC) {
            set.insert(WaveRegister::Scc);
        }
        if self.opcode.has(Traits::RELATIVE_DESTINATION) {
            set |= self.own_file();
        }
        set
    }

    /// Whether it acts only in the lanes that exec enables.
    pub fn is_per_lane(&self) -> bool {
        use Encoding::*;
        !matches!(self.encoding, Sop1 | Sop2 | Sopc | Sopk | Sopp | Smem | Unknown)
            && !matches!(self.opcode, Opcode::VReadlaneB32 | Opcode::VWritelaneB32)
    }

    /// The registers from which a memory instruction makes its address, descriptors included.
    pub fn address_registers(&self) -> RegisterSet {
        let mut set = RegisterSet::EMPTY;
        match &self.fields {
            Fields::ScalarMemory(memory) => {
                set.add(memory.base);
                memory.offset_register.inspect(|&register| set.insert(WaveRegister::Scalar(register)));
            }
            Fields::Buffer(buffer) => {
                set |= RegisterSet::scalars(buffer.descriptor, 4);
                set.add(buffer.scalar_offset);
                set.add_vgprs(buffer.index.into_iter().chain(buffer.vector_offset));
            }
            Fields::Flat(flat) => {
                flat.vector_address.into_iter().chain(flat.scalar_address).for_each(|address| set.add(address));
            }
            Fields::Lds(lds) => set.add_vgprs(lds.address),
            Fields::Image(image) => {
                set |= RegisterSet::scalars(image.resource, image.resource_words());
                image.sampler.inspect(|&sampler| set |= RegisterSet::scalars(sampler, 4));
                set.add_vgprs(image.address.iter().copied());
            }
            _ => {}
        }
        set
    }

    fn mask(&self, first: Sgpr) -> RegisterSet {
        RegisterSet::scalars(first, self.wave.mask_words())
    }

    fn own_file(&self) -> RegisterSet {
        if self.encoding == Encoding::Sop1 { RegisterSet::GENERAL_SCALARS } else { RegisterSet::VECTORS }
    }

    /// Whether some of the first destination's old value may survive in an active lane.
    fn merges(&self) -> bool {
        let is_half = |destination: &Operand| matches!(destination.value_type, ValueType::Int16 | ValueType::Float16);
        self.opcode.has(Traits::MERGES)
            || match self.fields {
                Fields::Sdwa(unused) => unused == SdwaUnused::Preserve,
                Fields::Dpp(dpp) => !dpp.bound_ctrl || dpp.row_mask & dpp.bank_mask != 15,
                _ => self.destinations.first().is_some_and(is_half),
            }
    }

    fn is_unused_export_source(&self, source: usize) -> bool {
        match self.fields {
            Fields::Export(export) if export.compressed => export.enabled >> (2 * source) & 3 == 0,
            Fields::Export(export) => export.enabled >> source & 1 == 0,
            _ => false,
        }
    }
}
