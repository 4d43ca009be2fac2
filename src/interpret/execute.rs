//! Evaluates the primitives of one instruction for all lanes of a wave.

use super::group::Environment;
use super::memory::Pages;
use super::wave::WaveState;
use super::{PagedMemory, Step, Wave};
use crate::isa::micro::{AttributeChannel, Body, Export, Half, Op, Parameter, Type, Value};
use crate::isa::{Sgpr, Vgpr};
use crate::refusal::{CodeOffset, Refusal};

/// The result of one operation.
pub(super) enum LaneValues {
    Uniform(u64),
    Varying(Vec<u64>),
    /// The result of a memory access: `width` words for each lane in turn, or once for the whole wave.
    Words {
        width: usize,
        words: Vec<u32>,
    },
}

pub(super) const NOTHING: LaneValues = LaneValues::Uniform(0);

pub(super) struct Execution<'a, 'm> {
    pub environment: &'a Environment,
    pub wave: &'a mut Wave,
    pub lds: &'a mut Pages,
    pub written: &'a mut Pages,
    pub memory: &'a mut PagedMemory<'m>,
    pub step: Step,
    values: Vec<(Type, LaneValues)>,
    taken: bool,
}

impl<'a, 'm> Execution<'a, 'm> {
    pub fn new(
        environment: &'a Environment,
        wave: &'a mut Wave,
        [lds, written]: [&'a mut Pages; 2],
        memory: &'a mut PagedMemory<'m>,
        step: Step,
    ) -> Self {
        Self { environment, wave, lds, written, memory, step, values: Vec::new(), taken: false }
    }

    pub fn run(&mut self, body: &Body) -> Result<(), Refusal> {
        for op in body.ops() {
            let result = self.evaluate(op)?;
            self.values.push((self.result_type(op), result));
        }
        Ok(())
    }

    /// The trace, and whether a branch was taken.
    pub fn finish(self) -> (Step, bool) {
        (self.step, self.taken)
    }

    fn bits(&self, value: Value, lane: usize) -> u64 {
        match &self.values[value.index()].1 {
            LaneValues::Uniform(bits) => *bits,
            LaneValues::Varying(lanes) => lanes[lane],
            LaneValues::Words { .. } => 0,
        }
    }

    pub fn word(&self, value: Value, lane: usize) -> u32 {
        self.bits(value, lane) as u32
    }

    pub fn float(&self, value: Value, lane: usize) -> f32 {
        f32::from_bits(self.word(value, lane))
    }

    /// Values that are the same in all lanes.
    pub fn uniform<const N: usize>(&self, values: [Value; N]) -> [u32; N] {
        values.map(|value| self.word(value, 0))
    }

    fn varying(&self, compute: impl Fn(usize) -> u64) -> LaneValues {
        LaneValues::Varying((0..self.wave.lanes()).map(compute).collect())
    }

    /// Computes once if all `operands` are uniform.
    fn pure(&self, operands: &[Value], compute: impl Fn(usize) -> u64) -> LaneValues {
        let uniform = operands.iter().all(|value| matches!(self.values[value.index()].1, LaneValues::Uniform(_)));
        if uniform { LaneValues::Uniform(compute(0)) } else { self.varying(compute) }
    }

    fn type_of(&self, value: Value) -> Type {
        self.values[value.index()].0
    }

    fn result_type(&self, op: &Op) -> Type {
        match *op {
            Op::Bool(_) | Op::ReadScc | Op::Active | Op::LaneBit(..) => Type::Bool,
            Op::Unary(op, a) => op.result(self.type_of(a)),
            Op::Binary(op, a, _) => op.result(self.type_of(a)),
            Op::Ternary(op, ..) => op.result(),
            Op::Select(_, value, _) | Op::Shuffle { value, .. } | Op::QuadShuffle { value, .. } => self.type_of(value),
            _ => Type::Word,
        }
    }

    fn evaluate(&mut self, op: &Op) -> Result<LaneValues, Refusal> {
        Ok(match op {
            Op::Load { place, unit } => self.load(place, *unit)?,
            Op::Store { place, unit, data } => self.store(place, *unit, data)?,
            Op::LoadFormatted { address, format } => self.load_formatted(address, *format)?,
            Op::StoreFormatted { address, format, data } => self.store_formatted(address, *format, data)?,
            Op::Atomic { place, op, data, compare } => self.atomic(place, *op, data, compare)?,
            Op::Image(access) => self.image(access)?,
            _ => self.compute(op).unwrap_or_else(|| {
                self.act(op);
                NOTHING
            }),
        })
    }

    /// Evaluates an operation that has no side effect, and returns None for any other.
    fn compute(&self, op: &Op) -> Option<LaneValues> {
        let (wave, lanes) = (&*self.wave, self.wave.lanes());
        let uniform = |word: u32| LaneValues::Uniform(word.into());
        let read_vector = |register| self.varying(|lane| wave.vector(register, lane).into());
        Some(match *op {
            Op::Word(word) => uniform(word),
            Op::Bool(flag) => uniform(flag.into()),
            Op::Unary(op, a) => self.pure(&[a], |lane| op.apply(self.type_of(a), self.bits(a, lane))),
            Op::Binary(op, a, b) => self.pure(&[a, b], |lane| op.apply(self.bits(a, lane), self.bits(b, lane))),
            Op::Ternary(op, a, b, c) => {
                self.pure(&[a, b, c], |lane| op.apply(self.bits(a, lane), self.bits(b, lane), self.bits(c, lane)))
            }
            Op::Select(condition, yes, no) => self.pure(&[condition, yes, no], |lane| {
                self.bits(if self.bits(condition, lane) != 0 { yes } else { no }, lane)
            }),
            Op::Extract(result, n) => self.extract(result, n.into()),
            Op::ReadScalar(register) => uniform(wave.scalar(register)),
            Op::ReadScc => uniform(wave.scc.into()),
            Op::ReadVector(register) => read_vector(register),
            Op::ReadScalarAt { base, index } => uniform(self.scalar_at(base, index).map_or(0, |at| wave.scalar(at))),
            Op::ReadVectorAt { base, index } => self.vector_at(base, index).map_or(NOTHING, read_vector),
            Op::CodeAddress { offset, half } => {
                uniform((self.environment.address(CodeOffset(offset)).get() >> first_lane(half)) as u32)
            }
            Op::Lane => self.varying(|lane| lane as u64),
            Op::Active => {
                let exec = wave.exec();
                self.varying(|lane| exec >> lane & 1)
            }
            Op::LaneBit(low, high) => {
                self.varying(|lane| self.bits(if lane < 32 { low } else { high }, lane) >> (lane % 32) & 1)
            }
            Op::Ballot(condition, half) => {
                let members = (first_lane(half)..lanes).take(32);
                LaneValues::Uniform(members.map(|lane| self.bits(condition, lane) << (lane % 32)).sum())
            }
            Op::FirstLane(value) => uniform(self.word(value, wave.active_lanes().next().unwrap_or(0))),
            Op::ReadLane { register, lane } => uniform(wave.vector(register, self.word(lane, 0) as usize % lanes)),
            Op::Shuffle { value, lane: from } => {
                self.varying(|lane| self.bits(value, self.word(from, lane) as usize % lanes))
            }
            Op::QuadShuffle { value, lanes } => {
                self.varying(|lane| self.bits(value, lane & !3 | usize::from(lanes[lane % 4])))
            }
            Op::Interpolate { attribute, i, j } => self.varying(|lane| {
                let [p0, p10, p20] = self.parameters(attribute, lane);
                p20.mul_add(self.float(j, lane), p10.mul_add(self.float(i, lane), p0)).to_bits().into()
            }),
            Op::Parameter { attribute, which } => self.varying(|lane| {
                let [p0, p10, p20] = self.parameters(attribute, lane);
                let chosen = match which {
                    Parameter::P0 => p0,
                    Parameter::P10 => p10,
                    Parameter::P20 => p20,
                };
                chosen.to_bits().into()
            }),
            _ => return None,
        })
    }

    /// Executes an operation that changes the wave's state.
    fn act(&mut self, op: &Op) {
        match *op {
            Op::WriteScalar(register, value) => self.wave.set_scalar(register, self.word(value, 0)),
            Op::WriteScc(value) => self.wave.scc = self.bits(value, 0) != 0,
            Op::WriteMode { mask, bits } => self.wave.mode = self.wave.mode.with(mask, self.word(bits, 0)),
            Op::WriteVector { register, value, only } => self.write_vector(register, value, only),
            Op::WriteScalarAt { base, index, value } => {
                if let Some(register) = self.scalar_at(base, index) {
                    self.wave.set_scalar(register, self.word(value, 0));
                }
            }
            Op::WriteVectorAt { base, index, value } => {
                if let Some(register) = self.vector_at(base, index) {
                    self.write_vector(register, value, None);
                }
            }
            Op::WriteLane { register, lane, value } => {
                let lane = self.word(lane, 0) as usize % self.wave.lanes();
                self.wave.set_vector(register, lane, self.word(value, 0));
            }
            Op::Barrier => self.wave.state = WaveState::AtBarrier,
            Op::Export(ref export) => self.export(export),
            Op::Message(message) => self.wave.messages.push((message, self.wave.exec())),
            Op::Branch(condition) => self.taken = self.bits(condition, 0) != 0,
            _ => {}
        }
    }

    fn extract(&self, result: Value, n: usize) -> LaneValues {
        match &self.values[result.index()].1 {
            LaneValues::Words { width, words } if words.len() == *width => LaneValues::Uniform(words[n].into()),
            LaneValues::Words { width, words } => self.varying(|lane| words[lane * width + n].into()),
            _ => NOTHING,
        }
    }

    fn scalar_at(&self, base: Sgpr, index: Value) -> Option<Sgpr> {
        let number = u8::try_from(self.word(index, 0)).ok()?.checked_add(base.0)?;
        (usize::from(number) < Sgpr::COUNT).then_some(Sgpr(number))
    }

    fn vector_at(&self, base: Vgpr, index: Value) -> Option<Vgpr> {
        u8::try_from(self.word(index, 0)).ok()?.checked_add(base.0).map(Vgpr)
    }

    fn write_vector(&mut self, register: Vgpr, value: Value, only: Option<Value>) {
        for lane in self.wave.active_lanes() {
            if only.is_none_or(|only| self.bits(only, lane) != 0) {
                self.wave.set_vector(register, lane, self.word(value, lane));
            }
        }
    }

    /// P0, P10 and P20.
    fn parameters(&self, attribute: AttributeChannel, lane: usize) -> [f32; 3] {
        self.wave.quads.get(lane / 4).map_or([0.0; 3], |quad| quad.primitive.parameters(attribute))
    }

    fn export(&mut self, export: &Export) {
        for lane in self.wave.active_lanes() {
            let new = export.channels.map(|channel| channel.map(|value| self.word(value, lane)));
            let exported = self.wave.exports.entry((lane as u8, export.target)).or_default();
            exported.channels = std::array::from_fn(|n| new[n].or(exported.channels[n]));
            exported.compressed = export.compressed;
        }
        if export.valid_mask {
            self.wave.survivors = Some(self.wave.exec());
        }
    }
}

fn first_lane(half: Half) -> usize {
    if half == Half::High { 32 } else { 0 }
}
