//! Notes what a submission does, event by event: for `--skip`, and for the occlusion counts that a driver polls.

use std::io;

use super::memory::SharedMemory;
use super::protocol::RENDER_BACKENDS;
use crate::capture::{Address, MemoryError};
use crate::pm4::{Action, CommandMemory, Counter, EventPacket, PacketOpcode, Register, Registers};

/// A level and slice of a colour or depth surface, as the registers name it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TargetPlane {
    base: [u32; 2],
    view: u32,
}

#[derive(Debug, PartialEq)]
pub struct DrawPacket {
    pub packet: Address,
    pub header: u32,
    pub targets: Vec<TargetPlane>,
    /// Drivers clear, copy and make mip levels with rectangles. No API offers them to programs.
    pub is_rectangle: bool,
}

impl DrawPacket {
    /// The header of a NOP of the same length.
    pub fn header_as_no_op(&self) -> u32 {
        self.header & !0xffff | u32::from(PacketOpcode::NOP.0) << 8
    }
}

/// What a submission does, for deciding whether `--skip` can leave it out.
#[derive(Debug, Default, PartialEq)]
pub struct Survey {
    pub draws: Vec<DrawPacket>,
    /// Values that packets carry and write to memory.
    pub writes: Vec<(Address, Vec<u32>)>,
    /// Dispatches, copies, fills, and whatever is not understood.
    pub has_other_work: bool,
    /// The queue's registers afterwards.
    pub registers: Vec<(Register, u32)>,
    /// Where counts of samples were to be written, and were not.
    occlusion_counts: Vec<Address>,
}

impl Survey {
    /// Adds an event that has just been executed.
    pub fn add(
        &mut self,
        step: EventPacket,
        wrote: bool,
        registers: &Registers,
        memory: &mut impl CommandMemory,
    ) -> Result<(), MemoryError> {
        const RECTANGLE_LIST: u32 = 17;
        let EventPacket { packet, opcode, action, .. } = step;
        match action {
            Action::Draw(_) | Action::IndirectDraws(_) => {
                let [header] = memory.words(packet)?;
                let is_rectangle = registers.get(Register::VGT_PRIMITIVE_TYPE) & 0x3f == RECTANGLE_LIST;
                self.draws.push(DrawPacket { packet, header, targets: targets(registers), is_rectangle });
            }
            Action::Write { to, bytes } => {
                self.writes.extend(wrote.then(|| (to, bytemuck::pod_collect_to_vec(&bytes))));
                // These two read memory, where only a replay has the right values.
                self.has_other_work |= matches!(opcode, PacketOpcode::COPY_DATA | PacketOpcode::ATOMIC_MEM);
            }
            Action::StoreCounters { to, counter } => {
                self.occlusion_counts.extend((counter == Counter::Occlusion && !wrote).then_some(to));
            }
            _ => self.has_other_work = true,
        }
        Ok(())
    }

    /// A driver polls for the top bit of each render back end's count of samples.
    pub fn mark_occlusion_counts(&self, memory: &mut SharedMemory) -> io::Result<()> {
        for &counts in &self.occlusion_counts {
            for backend in 0..u64::from(RENDER_BACKENDS) {
                memory.store(counts + backend * Counter::BACKEND_STRIDE, &[0, 1 << 31])?;
            }
        }
        Ok(())
    }
}

fn targets(registers: &Registers) -> Vec<TargetPlane> {
    const COLOUR_TARGETS: u32 = 8;
    const REGISTERS_PER_TARGET: u32 = 15;
    const FORMAT: u32 = 0x7c;
    const STENCIL_OR_DEPTH_TEST: u32 = 0b11;
    const DEPTH_FORMAT: u32 = 0b11;
    let get = |register| registers.get(register);
    let target = |low, high, view| TargetPlane { base: [get(low), get(high) & 0xff], view: get(view) };
    let colours = (0..COLOUR_TARGETS).filter_map(|index| {
        let own = |first: Register| first.plus(index * REGISTERS_PER_TARGET);
        let is_written =
            get(Register::CB_TARGET_MASK) >> (4 * index) & 0xf != 0 && get(own(Register::CB_COLOR0_INFO)) & FORMAT != 0;
        let high = Register::CB_COLOR0_BASE_EXT.plus(index);
        is_written.then(|| target(own(Register::CB_COLOR0_BASE), high, own(Register::CB_COLOR0_VIEW)))
    });
    let has_depth =
        get(Register::DB_DEPTH_CONTROL) & STENCIL_OR_DEPTH_TEST != 0 && get(Register::DB_Z_INFO) & DEPTH_FORMAT != 0;
    let depth = target(Register::DB_Z_READ_BASE, Register::DB_Z_READ_BASE_HI, Register::DB_DEPTH_VIEW);
    colours.chain(has_depth.then_some(depth)).collect()
}
