//! Register writes, draws and dispatches.

use super::{Scene, descriptors, pointer, programs};
use crate::capture::Address;
use crate::isa::WaveSize;
use crate::pm4::Register;
use crate::pm4::field::RegisterField;
use crate::pm4::state::{IndexFormat, Primitive};

pub const NOP: u8 = 0x10;
pub const CLEAR_STATE: u8 = 0x12;
pub const NUM_INSTANCES: u8 = 0x2f;
const DISPATCH_DIRECT: u8 = 0x15;
const DRAW_INDEX_2: u8 = 0x27;
pub const DRAW_INDEX_AUTO: u8 = 0x2d;
const AUTO_INDEX: u32 = 2;
const EVENT_WRITE: u8 = 0x46;
const SET_CONTEXT_REG: u8 = 0x69;
const SET_SH_REG: u8 = 0x76;
const SET_UCONFIG_REG: u8 = 0x79;

/// What [`programs::FETCH_VERTEX`] reads: a clip-space position, and `param0`.
#[derive(Clone, Copy, bytemuck::NoUninit)]
#[repr(C)]
pub struct TestVertex {
    pub position: [f32; 4],
    pub parameter: [f32; 4],
}

impl TestVertex {
    /// -1, -1 is the target's top left corner.
    pub fn new([x, y, z]: [f32; 3], parameter: [f32; 4]) -> Self {
        Self { position: [x, y, z, 1.0], parameter }
    }
}

impl Scene {
    /// Any type-3 packet.
    pub fn packet(&mut self, opcode: u8, body: &[u32]) {
        self.commands.push(3 << 30 | (body.len() as u32 - 1) << 16 | u32::from(opcode) << 8);
        self.commands.extend(body);
    }

    pub fn set(&mut self, register: Register, value: u32) {
        self.set_all(register, &[value]);
    }

    /// Sets consecutive registers.
    pub fn set_all(&mut self, first: Register, values: &[u32]) {
        let (opcode, base) = match first {
            _ if first >= Register::UCONFIG_BASE => (SET_UCONFIG_REG, Register::UCONFIG_BASE),
            _ if first >= Register::CONTEXT_BASE => (SET_CONTEXT_REG, Register::CONTEXT_BASE),
            _ => (SET_SH_REG, Register::SH_BASE),
        };
        // Each queue has its own compute registers, so those are always set.
        let mut changed = opcode == SET_SH_REG && first >= Register::COMPUTE_START_X && !values.is_empty();
        for (index, &value) in (0..).zip(values) {
            changed |= self.registers.get(first.plus(index)) != value;
            self.registers.set(first.plus(index), value);
        }
        if changed {
            self.packet(opcode, &[&[(first.0 - base.0) / 4], values].concat());
        }
    }

    pub fn set_floats(&mut self, first: Register, values: &[f32]) {
        self.set_all(first, bytemuck::cast_slice(values));
    }

    /// Changes only the bits in `mask`.
    pub fn set_bits(&mut self, register: Register, mask: u32, value: u32) {
        self.set(register, self.registers.get(register) & !mask | value);
    }

    pub fn set_field(&mut self, field: RegisterField, value: u32) {
        self.set_bits(field.register(), field.bits().mask(), value << field.bits().low);
    }

    /// An event that stores counters.
    pub fn event_write(&mut self, event_type: u32, to: Address) {
        self.packet(EVENT_WRITE, &[&[event_type][..], &pointer(to)].concat());
    }

    pub fn draw_patches(&mut self, control_points: u32) {
        const PATCH: u32 = 9;
        self.set(Register::VGT_PRIMITIVE_TYPE, PATCH);
        self.packet(DRAW_INDEX_AUTO, &[control_points, AUTO_INDEX]);
    }

    pub fn instances(&mut self, count: u32) {
        self.packet(NUM_INSTANCES, &[count]);
    }

    pub fn draw(&mut self, primitive: Primitive, vertices: u32) {
        self.set(Register::VGT_PRIMITIVE_TYPE, primitive as u32);
        self.packet(DRAW_INDEX_AUTO, &[vertices, AUTO_INDEX]);
    }

    pub fn draw_indexed(&mut self, primitive: Primitive, indices: Address, format: IndexFormat, count: u32) {
        let [low, high] = pointer(indices);
        self.set(Register::VGT_PRIMITIVE_TYPE, primitive as u32);
        self.set(Register::VGT_INDEX_TYPE, format as u32);
        self.packet(DRAW_INDEX_2, &[count, low, high, count, 0]);
    }

    /// Uploads `vertices`, and sets a vertex program that reads them.
    pub fn vertices(&mut self, vertices: &[TestVertex]) {
        let address = self.upload(vertices);
        let buffer = descriptors::records(address, size_of::<TestVertex>() as u32, vertices.len() as u32);
        self.vertex_program(programs::FETCH_VERTEX, &buffer);
    }

    pub fn draw_vertices(&mut self, primitive: Primitive, vertices: &[TestVertex]) {
        self.vertices(vertices);
        self.draw(primitive, vertices.len() as u32);
    }

    /// Covers the target at depth 0.5. `param0` runs from 0, 0 at the top left to 1, 1; its z is 0 and its w 1.
    pub fn draw_quad(&mut self) {
        let corner = |[u, v]: [f32; 2]| TestVertex::new([u * 2.0 - 1.0, v * 2.0 - 1.0, 0.5], [u, v, 0.0, 1.0]);
        self.draw_vertices(Primitive::TriangleStrip, &[[0.0, 0.0], [1.0, 0.0], [0.0, 1.0], [1.0, 1.0]].map(corner));
    }

    /// COMPUTE_DISPATCH_INITIATOR for the current compute program.
    pub fn dispatch_initiator(&self) -> u32 {
        u32::from(self.compute_wave == WaveSize::Wave32) << 15 | 0b101
    }

    pub fn dispatch(&mut self, [x, y, z]: [u32; 3]) {
        self.packet(DISPATCH_DIRECT, &[x, y, z, self.dispatch_initiator()]);
    }
}
