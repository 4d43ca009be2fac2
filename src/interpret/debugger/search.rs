//! Moves the debugger to where something happens: a condition holds, a NaN appears, or a register is written.

use std::ops::Range;

use half::f16;

use super::{Debugger, Direction};
use crate::interpret::{PagedMemory, Step, Watch, Wave, Workgroup};
use crate::isa::{Fields, Instruction, Operand, OperandSelect, ValueType, WaveRegister};
use crate::refusal::{CodeOffset, Stage};

/// A search backwards runs forwards through this many steps at a time.
const BACKWARD_STRIDE: usize = 4096;
/// An instruction that is said to write this many registers is a relative move, which writes one of them.
const WHOLE_FILE: usize = 64;

pub enum Breakpoint<'a> {
    Always,
    If(&'a Watch),
}

/// One instruction of the stepped wave, with the wave around it.
struct Moment<'a> {
    instruction: &'a Instruction,
    group: &'a Workgroup,
    before: &'a Wave,
    after: &'a Wave,
    step: &'a Step,
}

impl Debugger {
    /// The lanes that conditions are about: the stepped vertex or pixel, or all of a compute wave's. Only active ones.
    pub fn watched_lanes(&self, wave: &Wave) -> impl Iterator<Item = usize> + use<> {
        let own = Some(self.lane).filter(|_| self.now.program().setup.stage != Stage::Compute);
        wave.active_lanes().filter(move |&lane| own.is_none_or(|own| own == lane))
    }

    /// Runs until the next instruction has a breakpoint that applies. Without one, it runs to the start or the end.
    pub fn run_until<'a>(
        &mut self,
        direction: Direction,
        breakpoint: impl Fn(CodeOffset) -> Option<Breakpoint<'a>>,
    ) -> bool {
        let (positions, end) = match direction {
            Direction::Forwards => (self.position + 1..self.length(), self.length()),
            Direction::Backwards => (0..self.position, 0),
        };
        let applies = |this: &Self, moment: Moment| {
            let Breakpoint::If(watch) = breakpoint(moment.instruction.offset)? else { return Some(()) };
            let holds = |lane| watch.value(moment.group, moment.before, lane).is_some_and(|value| value.is_true());
            if watch.is_per_lane() { this.watched_lanes(moment.before).any(holds) } else { holds(0) }.then_some(())
        };
        let found = self.go_to_match(positions, direction, |it| breakpoint(it.offset).is_some(), applies).is_some();
        if !found {
            self.seek(end);
        }
        found
    }

    /// Stops before the first instruction that computes, samples or exports a NaN, and gives the lane.
    pub fn run_to_first_nan(&mut self) -> Option<usize> {
        let may_give_nan =
            |it: &Instruction| is_float_arithmetic(it) || matches!(it.fields, Fields::Image(_) | Fields::Export(_));
        self.go_to_match(0..self.length(), Direction::Forwards, may_give_nan, |this, moment| {
            this.watched_lanes(moment.before).find(|&lane| this.gives_nan(&moment, lane))
        })
    }

    /// Stops before the last instruction that wrote `register`; a VGPR, in `lane`. Stays if it still has its first value.
    pub fn go_to_last_write(&mut self, register: WaveRegister, lane: usize) -> bool {
        let writes = |instruction: &Instruction| instruction.writes().contains(register);
        let wrote = |_: &Self, Moment { instruction, before, after, .. }: Moment| {
            let (value, is_active): (&dyn Fn(&Wave) -> u32, _) = match register {
                WaveRegister::Scalar(register) => (&move |wave: &Wave| wave.scalar(register), true),
                WaveRegister::Vector(register) => {
                    (&move |wave: &Wave| wave.vector(register, lane), before.exec() >> lane & 1 != 0)
                }
                WaveRegister::Scc => (&|wave: &Wave| wave.scc.into(), true),
            };
            // These may write, or leave the register alone, whatever EXEC says.
            let name = instruction.opcode.mnemonic();
            let is_partial = instruction.writes().len() >= WHOLE_FILE
                || name.starts_with("v_writelane")
                || name.starts_with("s_cmov");
            (value(before) != value(after) || is_active && !is_partial).then_some(())
        };
        self.go_to_match(0..self.position, Direction::Backwards, writes, wrote).is_some()
    }

    fn gives_nan(&self, Moment { instruction, after, step, .. }: &Moment, lane: usize) -> bool {
        let results = || instruction.destinations.iter();
        match &instruction.fields {
            Fields::Export(export) => {
                self.exported(after, lane, export.target).into_iter().flatten().flatten().any(f64::is_nan)
                    && export.target != crate::isa::ExportTarget::Primitive
            }
            Fields::Image(image) => {
                let format = step.image.as_ref().and_then(|used| used.image.format);
                let value_type = if image.d16 { ValueType::PackedFloat16 } else { ValueType::Float32 };
                format.is_some_and(|format| !format.numeric.is_integer())
                    && results().any(|&result| holds_nan(Operand { value_type, ..result }, after, lane))
            }
            _ => results().any(|&result| holds_nan(result, after, lane)),
        }
    }

    /// Seeks to the first position, or backwards to the last, at which `test` gives something. Only the instructions
    /// that pass `is_candidate` are run again.
    fn go_to_match<T>(
        &mut self,
        positions: Range<usize>,
        direction: Direction,
        is_candidate: impl Fn(&Instruction) -> bool,
        test: impl Fn(&Self, Moment) -> Option<T>,
    ) -> Option<T> {
        let program = self.now.program().clone();
        let candidates: Vec<bool> = program.instructions.iter().map(is_candidate).collect();
        let index = |position: usize| self.history.executed[self.own_steps[position]].instruction as usize;
        let positions: Vec<usize> = positions.filter(|&position| candidates[index(position)]).collect();
        let mut near = self.now.clone();
        let mut try_at = |&position: &usize| {
            let group = self.history.after(self.own_steps[position], &near);
            near = group.clone();
            let step = near.step(&mut PagedMemory::new(&mut self.history.pages)).ok()??;
            let [before, after] = [&group, &near].map(|group| &*group.waves()[self.wave]);
            let instruction = &program.instructions[step.instruction];
            Some((position, test(self, Moment { instruction, group: &group, before, after, step: &step })?))
        };
        let (position, found) = match direction {
            Direction::Forwards => positions.iter().find_map(try_at),
            Direction::Backwards => {
                let strides = positions.chunk_by(|a, b| a / BACKWARD_STRIDE == b / BACKWARD_STRIDE);
                strides
                    .rev()
                    .find_map(|stride| stride.iter().filter_map(&mut try_at).fold(None, |_, found| Some(found)))
            }
        }?;
        self.seek(position);
        Some(found)
    }
}

/// A move or a select has float operands for the sake of its modifiers, and may well carry integers.
fn is_float_arithmetic(instruction: &Instruction) -> bool {
    let name = instruction.opcode.mnemonic();
    name.starts_with("v_") && ["_f16", "_f32", "_f64"].iter().any(|suffix| name.contains(suffix))
}

fn holds_nan(operand: Operand, wave: &Wave, lane: usize) -> bool {
    let is_half_nan = |word: u32, high: bool| f16::from_bits((word >> if high { 16 } else { 0 }) as u16).is_nan();
    let mut words = operand.vgprs().map(|register| wave.vector(register, lane));
    match operand.value_type {
        ValueType::Float32 => words.any(|word| f32::from_bits(word).is_nan()),
        ValueType::Float16 => words.any(|word| is_half_nan(word, operand.modifiers.select == OperandSelect::Word1)),
        ValueType::PackedFloat16 => words.any(|word| is_half_nan(word, false) || is_half_nan(word, true)),
        ValueType::Float64 => words
            .next()
            .zip(words.next())
            .is_some_and(|(low, high)| f64::from_bits(u64::from(high) << 32 | u64::from(low)).is_nan()),
        _ => false,
    }
}
