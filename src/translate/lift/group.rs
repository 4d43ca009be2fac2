//! A hull, geometry or vertex program that the host runs as compute. Its registers at launch are loads from one buffer,
//! and its exports and messages are stores to another, so the rest of the translator sees a compute program.

use std::mem::offset_of;

use super::Lifter;
use crate::analysis::{ThreadLaunch, ThreadOutputs};
use crate::capture::Address;
use crate::isa::micro::{
    AccessWidth, Binary, BufferAddress, Export, ExportTarget, GeometryMessage, MemoryOperand, Op, Type, Value,
};
use crate::pm4::on_chip::{PassBuffer, raw_descriptor};
use crate::translate::graph::{Graph, Input, Node};

impl Lifter<'_> {
    pub(super) fn group_scalar(&mut self, word: u8) -> Value {
        let wave = self.build.input(Input::WaveInGroup);
        let first_thread = self.build.with(Binary::Mul, wave, self.lowered.setup.wave.lanes());
        self.launch_word(first_thread, offset_of!(ThreadLaunch, scalars), word)
    }

    pub(super) fn group_vector(&mut self, word: u8) -> Value {
        let thread = self.build.input(Input::ThreadId(0));
        self.launch_word(thread, offset_of!(ThreadLaunch, vectors), word)
    }

    pub(super) fn starts_active(&mut self) -> Value {
        let thread = self.build.input(Input::ThreadId(0));
        let active = self.launch_word(thread, offset_of!(ThreadLaunch, active), 0);
        self.build.bit(active, 0)
    }

    pub(super) fn store_export(&mut self, outputs: &ThreadOutputs, export: Export) {
        let (Some(first), guard) = (outputs.word_of(export.target), self.is_active(0)) else { return };
        for (word, value) in (first..).zip(export.channels).filter_map(|(word, value)| Some((word, value?))) {
            let flipped = if export.target == ExportTarget::Primitive { ThreadOutputs::NULL_PRIMITIVE } else { 0 };
            let (offset, value) = (self.output_offset(outputs, word), self.build.with(Binary::Xor, value, flipped));
            self.store_word(PassBuffer::Exports, offset, value, guard);
        }
    }

    /// The count goes on past the room for messages, so that the CPU sees that some were lost.
    pub(super) fn store_message(&mut self, outputs: &ThreadOutputs, message: GeometryMessage) {
        let (guard, at_count) = (self.is_active(0), self.output_offset(outputs, outputs.message_count_word()));
        let earlier = self.load_word(PassBuffer::Exports, at_count);
        let (count, has_room) = (
            self.build.with(Binary::Add, earlier, 1),
            self.build.with(Binary::LessUnsigned, earlier, outputs.messages),
        );
        self.store_word(PassBuffer::Exports, at_count, count, guard);
        let distance = self.build.with(Binary::ShiftLeft, count, 2);
        let (offset, guard) =
            (self.build.binary(Binary::Add, at_count, distance), self.build.binary(Binary::And, guard, has_room));
        let word = self.build.word(message.0.into());
        self.store_word(PassBuffer::Exports, offset, word, guard);
    }

    fn launch_word(&mut self, thread: Value, field: usize, word: u8) -> Value {
        let offset = self.record_offset(thread, size_of::<ThreadLaunch>() as u32, field as u32 + 4 * u32::from(word));
        self.load_word(PassBuffer::Launch, offset)
    }

    fn output_offset(&mut self, outputs: &ThreadOutputs, word: u32) -> Value {
        let thread = self.build.input(Input::ThreadId(0));
        self.record_offset(thread, 4 * outputs.words(), 4 * word)
    }

    /// The offset of byte `within` in the record of one of this group's threads.
    fn record_offset(&mut self, thread: Value, record_bytes: u32, within: u32) -> Value {
        let group = self.build.input(Input::GroupId(0));
        let first = self.build.with(Binary::Mul, group, self.launch.inputs.threads());
        let number = self.build.binary(Binary::Add, first, thread);
        let record = self.build.with(Binary::Mul, number, record_bytes);
        self.build.with(Binary::Add, record, within)
    }

    /// A place in a buffer that is not the guest's.
    pub(super) fn own_buffer(&mut self, (address, bytes): (Address, u32), offset: Value) -> MemoryOperand {
        let descriptor = raw_descriptor(address, bytes).map(|word| self.build.word(word));
        MemoryOperand::Buffer(BufferAddress { descriptor, index: None, offset, scalar_offset: Graph::ZERO })
    }

    fn load_word(&mut self, buffer: PassBuffer, offset: Value) -> Value {
        let op = Op::Load {
            place: self.own_buffer((buffer.address(), PassBuffer::MAX_BYTES), offset),
            unit: AccessWidth::Words(1),
        };
        let load = self.build.append(Node::Ordered { op, guard: Graph::TRUE, lane: 0 }, Type::Word);
        self.build.extract(load, 0)
    }

    fn store_word(&mut self, buffer: PassBuffer, offset: Value, value: Value, guard: Value) {
        let op = Op::Store {
            place: self.own_buffer((buffer.address(), PassBuffer::MAX_BYTES), offset),
            unit: AccessWidth::Words(1),
            data: vec![value],
        };
        self.build.append(Node::Ordered { op, guard, lane: 0 }, Type::Word);
    }
}
