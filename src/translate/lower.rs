//! A program lowered to primitives, block by block: what [`super::lift`] reads.

use std::ops::Range;

use super::flow::{BlockExit, ByBlock, Flow, FlowBlock};
use super::graph::has_side_effect;
use super::modes::Modes;
use super::structure::MAX_NESTED_LOOPS;
use crate::analysis::{BlockId, Inputs, Program, ProgramSetup, Terminator, ThreadOutputs};
use crate::isa::micro::{Body, ImageAction, Op};
use crate::isa::{Instruction, Sgpr, semantics};
use crate::refusal::{CodeOffset, Refusal, RefusalKind};

/// Few programs average more for an instruction.
const USUAL_OPS: usize = 8;

pub struct LoweredInstruction {
    pub offset: CodeOffset,
    pub ops: Range<usize>,
}

pub struct LoweredProgram {
    pub setup: ProgramSetup,
    pub body: Body,
    pub instructions: Vec<LoweredInstruction>,
    /// Positions in `instructions`.
    pub blocks: ByBlock<Range<usize>>,
    pub exits: ByBlock<BlockExit>,
    pub flow: Flow,
    pub has_atomics: bool,
    pub stores_to_images: bool,
    /// A global address may lie in LDS or in scratch memory.
    pub has_apertures: bool,
    /// Where exports and messages go, if the program runs in whole groups.
    pub outputs: Option<ThreadOutputs>,
}

impl LoweredProgram {
    pub fn new(program: &Program, modes: &Modes, inputs: Inputs) -> Result<Self, Refusal> {
        let entry =
            if program.blocks.is_empty() { BlockExit::End } else { BlockExit::Jump(renumbered(BlockId::ENTRY)) };
        let mut lowering = BlockLowering {
            modes,
            program,
            body: Body::with_capacity(USUAL_OPS * program.instructions.len()),
            instructions: Vec::with_capacity(program.instructions.len()),
            blocks: vec![Range::default()],
            exits: vec![entry],
        };
        let mut checked = Vec::new();
        for id in program.block_ids() {
            let mut instructions = if program.block(id).reachable { program.instructions_of(id) } else { &[] };
            if let Some((last, rest)) = instructions.split_last()
                && program.layout.jumps.get(&last.offset).is_some_and(|jump| jump.is_checked)
            {
                checked.push((id, last));
                instructions = rest;
            }
            let first = program.block(id).instructions.start;
            (first..first + instructions.len()).try_for_each(|index| lowering.instruction(index))?;
            lowering.end_block(match program.block(id).terminator {
                Terminator::End | Terminator::Table(_) => BlockExit::End,
                Terminator::Branch { taken, not_taken } if taken != not_taken => {
                    BlockExit::Branch { taken: renumbered(taken), not_taken: renumbered(not_taken) }
                }
                Terminator::Jump(to) | Terminator::Branch { taken: to, .. } => BlockExit::Jump(renumbered(to)),
            });
        }
        checked.into_iter().try_for_each(|(id, jump)| lowering.checked_jump(program, id, jump))?;
        let BlockLowering { body, instructions, blocks, exits, .. } = lowering;
        let exits = ByBlock(exits);
        let mut lowered = Self {
            has_atomics: body.ops().iter().any(is_atomic),
            outputs: if let Inputs::Group(group) = inputs { Some(ThreadOutputs::new(program, group)) } else { None },
            has_apertures: program.reachable().any(semantics::finds_aperture),
            stores_to_images: body.ops().iter().any(|op| matches!(op, Op::Image(_)) && has_side_effect(op)),
            setup: program.setup,
            flow: Flow::new(&exits),
            body,
            instructions,
            blocks: ByBlock(blocks),
            exits,
        };
        lowered.check_nesting()?;
        lowered.drop_early_exits();
        Ok(lowered)
    }

    fn check_nesting(&self) -> Result<(), Refusal> {
        let too_deep = |&&block: &&FlowBlock| self.flow.loops_around(block).nth(MAX_NESTED_LOOPS).is_some();
        let Some(&block) = self.flow.order.iter().find(too_deep) else { return Ok(()) };
        let offset = self.instructions[self.blocks[block].start].offset;
        let message = format!("loops nest more than {MAX_NESTED_LOOPS} deep at {offset}");
        Err(Refusal::new(RefusalKind::InputLimit, message, "Check that these bytes are really a program.").at(offset))
    }

    /// A pixel program leaves early once its whole wave is discarded. A pixel that is its own wave would leave while
    /// its neighbours still need it for derivatives, so it runs on, inactive, unless a loop lies ahead.
    fn drop_early_exits(&mut self) {
        let only_discards = |block: FlowBlock| {
            let clears_exec = |op: &Op| matches!(*op, Op::WriteScalar(Sgpr::EXEC_LO, to) if self.body.ops()[to.index()] == Op::Word(0));
            let exports = |op: &Op| matches!(op, Op::Export(export) if export.valid_mask);
            self.exits[block] == BlockExit::End
                && self.ops_of(block).any(clears_exec)
                && self.ops_of(block).any(exports)
        };
        let early: Vec<_> = (self.flow.order.iter().rev().take_while(|&&block| !self.flow.may_repeat(block)))
            .filter_map(|&block| match self.exits[block] {
                BlockExit::Branch { taken, not_taken } if only_discards(taken) => Some((block, not_taken)),
                _ => None,
            })
            .collect();
        if !early.is_empty() {
            early.into_iter().for_each(|(block, onward)| self.exits[block] = BlockExit::Jump(onward));
            self.flow = Flow::new(&self.exits);
        }
    }

    pub fn ops_of(&self, block: FlowBlock) -> impl Iterator<Item = &Op> {
        self.instructions[self.blocks[block].clone()]
            .iter()
            .flat_map(|instruction| &self.body.ops()[instruction.ops.clone()])
    }

    /// Returns the first instruction that has an operation that `wanted` accepts.
    pub fn find(&self, wanted: impl Fn(&Op) -> bool) -> Option<CodeOffset> {
        let index = self.body.ops().iter().position(wanted)?;
        Some(self.instructions[self.instructions.partition_point(|instruction| instruction.ops.end <= index)].offset)
    }

    pub fn has_barrier(&self) -> bool {
        self.body.ops().contains(&Op::Barrier)
    }
}

fn renumbered(id: BlockId) -> FlowBlock {
    FlowBlock(id.0 + 1)
}

/// Collects the lowered blocks, and the instructions of the block in progress.
struct BlockLowering<'a> {
    program: &'a Program,
    modes: &'a Modes,
    body: Body,
    instructions: Vec<LoweredInstruction>,
    blocks: Vec<Range<usize>>,
    exits: Vec<BlockExit>,
}

impl BlockLowering<'_> {
    fn add<T>(&mut self, offset: CodeOffset, lower: impl FnOnce(&mut Body) -> T) -> T {
        let (start, result) = (self.body.ops().len(), lower(&mut self.body));
        self.instructions.push(LoweredInstruction { offset, ops: start..self.body.ops().len() });
        result
    }

    fn instruction(&mut self, index: usize) -> Result<(), Refusal> {
        let (instruction, mode) = (&self.program.instructions[index], self.modes.of[index]);
        self.add(instruction.offset, |body| semantics::lower(instruction, instruction.wave, mode, body)).map_err(
            |why| {
                let message = format!("`{instruction}` at {} has no translation: {why}", instruction.offset);
                Refusal::new(RefusalKind::UnsupportedInstruction, message, "Turn it into a no-op to see the rest run.")
                    .at(instruction.offset)
            },
        )
    }

    fn end_block(&mut self, exit: BlockExit) {
        self.blocks.push(self.blocks.last().map_or(0, |last| last.end)..self.instructions.len());
        self.exits.push(exit);
    }

    /// Ends the block `from` with a test for each target of its jump, and a report if all of them fail.
    fn checked_jump(&mut self, program: &Program, from: BlockId, jump: &Instruction) -> Result<(), Refusal> {
        self.exits[renumbered(from).0 as usize] = BlockExit::Jump(FlowBlock(self.exits.len() as u32));
        for target in program.block(from).terminator.successors() {
            let (test, offset) = (self.exits.len() as u32, program.instructions_of(target)[0].offset);
            self.add(jump.offset, |body| semantics::lower_target_test(jump, offset.0, body));
            self.end_block(BlockExit::Branch { taken: FlowBlock(test + 1), not_taken: FlowBlock(test + 2) });
            // A call may write its return address over its target, so that comes after the test.
            self.instruction(program.block(from).instructions.end - 1)?;
            self.end_block(BlockExit::Jump(renumbered(target)));
        }
        self.add(jump.offset, |body| body.push(Op::LostJump));
        self.end_block(BlockExit::End);
        Ok(())
    }
}

pub fn is_atomic(op: &Op) -> bool {
    matches!(op, Op::Atomic { .. })
        || matches!(op, Op::Image(access) if matches!(access.action, ImageAction::Atomic { .. }))
}
