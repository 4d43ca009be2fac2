//! The registers of one wave, and what it has exported.

use std::collections::BTreeMap;

use half::f16;

use super::Quad;
use super::memory::Pages;
use crate::isa::micro::{ExportTarget, GeometryMessage};
use crate::isa::{Sgpr, Vgpr, WaveSize};
use crate::pm4::Mode;
use crate::pm4::state::{ColourTarget, ExportFormat};

pub(super) const MAX_LANES: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum WaveState {
    Running,
    AtBarrier,
    Ended,
}

/// What one lane exported to one target.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Exported {
    pub channels: [Option<u32>; 4],
    /// The first two words hold two 16-bit channels each.
    pub compressed: bool,
}

impl Exported {
    /// A channel that was not exported is 0.
    pub fn floats(self) -> [f32; 4] {
        self.channels.map(|channel| f32::from_bits(channel.unwrap_or(0)))
    }

    /// A channel of a depth export that holds an integer: the stencil value or the sample mask.
    pub fn integer(self, channel: usize) -> Option<u32> {
        if self.compressed {
            Some(self.channels[channel / 2]? >> (16 * (channel % 2)) & 0xffff)
        } else {
            self.channels[channel]
        }
    }

    /// The channels as numbers, a compressed colour unpacked as its target takes it.
    pub fn numbers(self, target: Option<&ColourTarget>) -> [Option<f64>; 4] {
        std::array::from_fn(|n| {
            if !self.compressed {
                let word = self.channels[n]?;
                return Some(target.map_or(f32::from_bits(word).into(), |target| target.surface.format.number(word)));
            }
            let bits = (self.channels[n / 2]? >> (16 * (n % 2))) as u16;
            Some(match target.map(|target| target.export_format) {
                Some(ExportFormat::Unorm16) => f64::from(bits) / 65535.0,
                Some(ExportFormat::Snorm16) => (f64::from(bits as i16) / 32767.0).max(-1.0),
                Some(ExportFormat::Uint16) => bits.into(),
                Some(ExportFormat::Sint16) => (bits as i16).into(),
                _ => f16::from_bits(bits).into(),
            })
        })
    }
}

#[derive(Clone, Debug)]
pub struct Wave {
    pub size: WaveSize,
    pub scc: bool,
    pub(super) mode: Mode,
    scalars: [u32; Sgpr::COUNT],
    /// The list grows up to the highest VGPR that has been written.
    vectors: Vec<[u32; MAX_LANES]>,
    first_shared_vgpr: Option<u16>,
    /// The place in `Program::instructions` of what it runs next.
    pub(super) next: usize,
    pub(super) state: WaveState,
    pub(super) scratch: Pages,
    /// The pixels of a pixel wave: a quad for each four lanes.
    pub(super) quads: Vec<Quad>,
    pub(super) exports: BTreeMap<(u8, ExportTarget), Exported>,
    /// The lanes that the last export marked `vm` kept.
    pub(super) survivors: Option<u64>,
    /// Each geometry message, with the lanes that sent it.
    pub(super) messages: Vec<(GeometryMessage, u64)>,
}

/// The mask of the first `count` lanes.
pub(super) fn first_lanes(count: usize) -> u64 {
    u64::MAX.checked_shr(MAX_LANES.saturating_sub(count) as u32).unwrap_or(0)
}

impl Wave {
    /// All registers start as 0.
    pub(super) fn new(size: WaveSize, mode: Mode, first_shared_vgpr: Option<u16>) -> Self {
        Self {
            size,
            scc: false,
            mode,
            scalars: [0; Sgpr::COUNT],
            vectors: Vec::new(),
            first_shared_vgpr,
            next: 0,
            state: WaveState::Running,
            scratch: Pages::default(),
            quads: Vec::new(),
            exports: BTreeMap::new(),
            survivors: None,
            messages: Vec::new(),
        }
    }

    pub fn lanes(&self) -> usize {
        self.size.lanes() as usize
    }

    pub fn scalar(&self, register: Sgpr) -> u32 {
        self.scalars[register.index()]
    }

    pub(super) fn set_scalar(&mut self, register: Sgpr, word: u32) {
        if register != Sgpr::NULL {
            self.scalars[register.index()] = word;
        }
    }

    /// vcc or exec, by its low register.
    pub fn mask(&self, first: Sgpr) -> u64 {
        (u64::from(self.scalar(first.plus(1))) << 32 | u64::from(self.scalar(first))) & first_lanes(self.lanes())
    }

    pub fn exec(&self) -> u64 {
        self.mask(Sgpr::EXEC_LO)
    }

    pub(super) fn set_exec(&mut self, lanes: u64) {
        self.set_scalar(Sgpr::EXEC_LO, lanes as u32);
        self.set_scalar(Sgpr::EXEC_HI, (lanes >> 32) as u32);
    }

    pub(super) fn active_lanes(&self) -> impl Iterator<Item = usize> + use<> {
        let exec = self.exec();
        (0..self.lanes()).filter(move |lane| exec >> lane & 1 != 0)
    }

    /// In a shared VGPR, lanes n and n + 32 have the same storage.
    fn storage_lane(&self, register: Vgpr, lane: usize) -> usize {
        if self.first_shared_vgpr.is_some_and(|first| u16::from(register.0) >= first) { lane % 32 } else { lane }
    }

    pub fn vector(&self, register: Vgpr, lane: usize) -> u32 {
        self.vectors.get(register.index()).map_or(0, |lanes| lanes[self.storage_lane(register, lane)])
    }

    pub(super) fn set_vector(&mut self, register: Vgpr, lane: usize, word: u32) {
        if self.vectors.len() <= register.index() {
            self.vectors.resize(register.index() + 1, [0; MAX_LANES]);
        }
        let lane = self.storage_lane(register, lane);
        self.vectors[register.index()][lane] = word;
    }

    /// What a lane has exported so far.
    pub fn exports(&self, lane: usize) -> impl Iterator<Item = (ExportTarget, Exported)> + '_ {
        let from = (lane as u8, ExportTarget::Colour(0));
        let own = self.exports.range(from..).take_while(move |((owner, _), _)| usize::from(*owner) == lane);
        own.map(|(&(_, target), &exported)| (target, exported))
    }

    /// Returns whether an export has discarded the lane's pixel.
    pub fn is_discarded(&self, lane: usize) -> bool {
        self.survivors.is_some_and(|survivors| survivors >> lane & 1 == 0)
    }
}
