//! Writes real captures from assembly text, for the tests and the demo. It needs llvm-mc, so it is never shipped.
//!
//! A [`Scene`] is a very small driver. Memory records go to the capture at once; packets collect until
//! [`Scene::submit`]. Registers keep their values from one draw, and one submission, to the next.
//!
//! ```text
//! let mut scene = Scene::new();
//! let target = scene.target(Format::RGBA8, 8, 8);
//! scene.pixel_program(programs::PARAMETER_COLOUR, &[]);
//! scene.draw_quad();
//! scene.end_frame(Some(&target));
//! let capture: Vec<u8> = scene.finish();
//! ```

mod demo;
pub mod descriptors;
pub mod faults;
mod packets;
pub mod programs;
mod replayed;
mod surfaces;
mod tests;

use std::collections::HashMap;

pub use packets::TestVertex;
pub use replayed::Replayed;
pub use surfaces::shape;

use crate::capture::{Address, CaptureWriter, Queue};
use crate::isa::WaveSize;
use crate::pm4::layout::{AddressConfig, Surface};
use crate::pm4::{Register, Registers};

const FIRST_ADDRESS: Address = Address::new(0x8001_0000_0000);
/// Mappings start on a 64 KiB block, as tiled surfaces must, and never touch.
const MAPPING_ALIGNMENT: u64 = 1 << 16;
const COMMAND_BYTES: u64 = 1 << 20;

pub struct Scene {
    writer: CaptureWriter<Vec<u8>>,
    config: AddressConfig,
    next_free: Address,
    command_buffer: Address,
    commands: Vec<u32>,
    /// What the packets so far have set, so that a repeated value costs nothing.
    registers: Registers,
    programs: HashMap<(String, WaveSize), Address>,
    labels: HashMap<Address, String>,
    compute_wave: WaveSize,
}

impl Scene {
    /// An empty capture from the default chip, with ordinary state: no culling, blending, depth or stencil.
    pub fn new() -> Self {
        Self::on_device(1033, 0x142)
    }

    pub fn on_device(chip: u32, gb_addr_config: u32) -> Self {
        let mut scene = Self {
            writer: CaptureWriter::new(Vec::new()).unwrap(),
            config: AddressConfig::new(chip, gb_addr_config),
            next_free: FIRST_ADDRESS,
            command_buffer: Address::NULL,
            commands: Vec::new(),
            registers: Registers::starting(crate::capture::GuestChip { chip, address_config: gb_addr_config }),
            programs: HashMap::new(),
            labels: HashMap::new(),
            compute_wave: WaveSize::Wave32,
        };
        scene.writer.device(chip, gb_addr_config).unwrap();
        scene.command_buffer = scene.allocate(COMMAND_BYTES);
        scene.set_ordinary_state();
        scene
    }

    /// For records that have no method here.
    pub fn writer(&mut self) -> &mut CaptureWriter<Vec<u8>> {
        &mut self.writer
    }

    /// Maps zeroed memory, and nothing after it.
    pub fn allocate(&mut self, bytes: u64) -> Address {
        let address = self.next_free;
        self.next_free = address + (bytes + 1).next_multiple_of(MAPPING_ALIGNMENT);
        self.writer.map(address, bytes).unwrap();
        address
    }

    /// Maps memory that holds exactly `values`.
    pub fn upload<T: bytemuck::NoUninit>(&mut self, values: &[T]) -> Address {
        let address = self.allocate(size_of_val(values).next_multiple_of(4) as u64);
        self.writer.write(address, bytemuck::cast_slice(values)).unwrap();
        address
    }

    /// A CPU write, which only later packets see.
    pub fn write<T: bytemuck::NoUninit>(&mut self, address: Address, values: &[T]) {
        self.submit();
        self.writer.write(address, bytemuck::cast_slice(values)).unwrap();
    }

    pub fn label(&mut self, address: Address, name: &str) {
        if self.labels.insert(address, name.to_owned()).as_deref() != Some(name) {
            self.writer.label(address, name).unwrap();
        }
    }

    /// Puts the packets that `record` adds under a marker. It must not submit.
    pub fn marked(&mut self, name: &str, record: impl FnOnce(&mut Self)) {
        let next_packet = |scene: &Self| Some(scene.command_buffer + scene.commands.len() as u64 * 4);
        self.writer.begin_marker(name, next_packet(self)).unwrap();
        record(self);
        self.writer.end_marker(next_packet(self)).unwrap();
        self.packet(packets::NOP, &[0]);
    }

    /// Runs the packets so far on the graphics queue.
    pub fn submit(&mut self) {
        self.submit_to(Queue::Graphics);
    }

    pub fn submit_to(&mut self, queue: Queue) {
        let commands = std::mem::take(&mut self.commands);
        if !commands.is_empty() {
            self.writer.write(self.command_buffer, bytemuck::cast_slice(&commands)).unwrap();
            self.writer.submit(queue, self.command_buffer, commands.len() as u64 * 4).unwrap();
        }
    }

    pub fn end_frame(&mut self, presented: Option<&Surface>) {
        self.submit();
        self.writer.end_frame(presented.map(|surface| surface.base)).unwrap();
    }

    /// The bytes of a `.pm4log` file.
    pub fn finish(mut self) -> Vec<u8> {
        self.submit();
        self.writer.finish().unwrap()
    }

    fn set_ordinary_state(&mut self) {
        self.packet(packets::CLEAR_STATE, &[0]);
        for (register, value) in [
            (Register::CB_COLOR_CONTROL, 0x00cc_0010),
            (Register::CB_SHADER_MASK, 0),
            // Clip z runs from 0 to w.
            (Register::PA_CL_CLIP_CNTL, 1 << 19),
            (Register::PA_CL_VTE_CNTL, 0x43f),
            (Register::PA_SU_VTX_CNTL, 0x2d),
            (Register::PA_SU_SC_MODE_CNTL, 0x240),
            (Register::PA_SU_POINT_SIZE, 8 << 16 | 8),
            (Register::PA_SU_POINT_MINMAX, 0xffff << 16),
            (Register::PA_SU_LINE_CNTL, 8),
            (Register::SPI_INTERP_CONTROL_0, 1),
            (Register::SPI_SHADER_POS_FORMAT, 4),
        ] {
            self.set(register, value);
        }
        self.packet(packets::NUM_INSTANCES, &[1]);
    }
}

/// An address as two words of user data.
pub fn pointer(address: Address) -> [u32; 2] {
    [address.get() as u32, (address.get() >> 32) as u32]
}

/// An address as a base register and its `_HI` or `_EXT` register hold it.
fn base_words(address: Address) -> [u32; 2] {
    [(address.get() >> 8) as u32, (address.get() >> 40) as u32]
}
