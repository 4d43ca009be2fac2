//! Runs a submission's packets as far as the program can tell: fences, query marks, fills and copies are
//! written, and nothing is drawn.

use std::io;

use super::memory::SharedMemory;
use super::protocol::RENDER_BACKENDS;
use crate::capture::{Address, Queue, Span};
use crate::pm4::{Action, CommandMemory, EventPacket, PacketOpcode, Register, Registers, Walker};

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
}

#[derive(Default)]
pub struct CommandProcessor {
    walker: Walker,
}

impl CommandProcessor {
    pub fn run(&mut self, queue: Queue, buffers: &[Span], memory: &mut SharedMemory) -> io::Result<Survey> {
        let mut survey = Survey::default();
        for &buffer in buffers {
            self.walker.submit(queue, buffer);
            while let Some(step) = self.walker.step(memory, |_| ()) {
                self.carry_out(step, memory, &mut survey)?;
            }
        }
        survey.registers = self.walker.state().written();
        Ok(survey)
    }

    fn carry_out(&self, step: EventPacket, memory: &mut SharedMemory, survey: &mut Survey) -> io::Result<()> {
        const RECTANGLE_LIST: u32 = 17;
        let EventPacket { packet, opcode, action, .. } = step;
        match action {
            Action::Draw(_) | Action::IndirectDraws(_) => {
                let registers = &self.walker.state().registers;
                let [header] = memory.words(packet).map_err(io::Error::other)?;
                let is_rectangle = registers.get(Register::VGT_PRIMITIVE_TYPE) & 0x3f == RECTANGLE_LIST;
                survey.draws.push(DrawPacket { packet, header, targets: targets(registers), is_rectangle });
            }
            Action::Write { to, bytes, .. } => {
                let words = bytemuck::pod_collect_to_vec(&bytes);
                if memory.write_as_gpu(to, &words)? {
                    survey.writes.push((to, words));
                }
                // These two read memory, where only a replay has the right values.
                survey.has_other_work |= matches!(opcode, PacketOpcode::COPY_DATA | PacketOpcode::ATOMIC_MEM);
            }
            // The driver uses these buffers again, and a later write is seen only if it differs from what is there.
            Action::Fill { span, word } => {
                memory.write_as_gpu(span.start, &vec![word; span.bytes as usize / 4])?;
                survey.has_other_work = true;
            }
            Action::Copy { to, from } => {
                let mut words = vec![0u32; from.bytes as usize / 4];
                if to.get().is_multiple_of(4) && memory.read(from.start, bytemuck::cast_slice_mut(&mut words)).is_ok() {
                    memory.write_as_gpu(to, &words)?;
                }
                survey.has_other_work = true;
            }
            Action::Skip(_) if opcode == PacketOpcode::EVENT_WRITE => mark_occlusion_counts(packet, memory)?,
            _ => survey.has_other_work = true,
        }
        Ok(())
    }
}

/// A driver polls for the top bit of each render back end's count of samples.
fn mark_occlusion_counts(packet: Address, memory: &mut SharedMemory) -> io::Result<()> {
    const ZPASS_DONE: u32 = 0x15;
    const BYTES_PER_BACKEND: u64 = 16;
    let [_header, event, low, high] = memory.words(packet).map_err(io::Error::other)?;
    if event & 0x3f == ZPASS_DONE {
        for backend in 0..u64::from(RENDER_BACKENDS) {
            memory.write_as_gpu(Address::from_words(low, high) + backend * BYTES_PER_BACKEND, &[0, 1 << 31])?;
        }
    }
    Ok(())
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
