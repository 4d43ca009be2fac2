//! A program lowered to primitives, block by block: what [`super::lift`] reads.

use std::ops::Range;

use super::flow::{Block, ByBlock, Exit, Flow};
use super::structure::MOST_NESTED_LOOPS;
use crate::analysis::{BlockId, Program, Setup, Terminator};
use crate::isa::micro::{Body, ImageAction, Op};
use crate::isa::{Sgpr, meaning};
use crate::refusal::{CodeOffset, Refusal, RefusalKind};

pub struct Lowered {
    pub offset: CodeOffset,
    pub ops: Range<usize>,
}

pub struct Source {
    pub setup: Setup,
    pub body: Body,
    pub instructions: Vec<Lowered>,
    /// Positions in `instructions`.
    pub blocks: ByBlock<Range<usize>>,
    pub exits: ByBlock<Exit>,
    pub flow: Flow,
    pub has_atomics: bool,
}

impl Source {
    pub fn new(program: &Program) -> Result<Self, Refusal> {
        let renumbered = |id: BlockId| Block(id.0 + 1);
        let (mut body, mut instructions) = (Body::default(), Vec::with_capacity(program.instructions.len()));
        let mut blocks = vec![Range::default()];
        let mut exits =
            vec![if program.blocks.is_empty() { Exit::End } else { Exit::Jump(renumbered(BlockId::ENTRY)) }];
        for id in program.block_ids() {
            let first = instructions.len();
            for instruction in program.instructions_of(id).iter().filter(|_| program.block(id).reachable) {
                let start = body.ops().len();
                meaning::lower(instruction, program.setup.wave, &mut body).map_err(|why| {
                    let message = format!("`{instruction}` at {} has no translation: {why}", instruction.offset);
                    Refusal::new(
                        RefusalKind::UnsupportedInstruction,
                        message,
                        "Turn it into a no-op to see the rest run.",
                    )
                    .at(instruction.offset)
                })?;
                instructions.push(Lowered { offset: instruction.offset, ops: start..body.ops().len() });
            }
            blocks.push(first..instructions.len());
            exits.push(match program.block(id).terminator {
                Terminator::End => Exit::End,
                Terminator::Branch { taken, not_taken } if taken != not_taken => {
                    Exit::Branch { taken: renumbered(taken), not_taken: renumbered(not_taken) }
                }
                Terminator::Jump(to) | Terminator::Branch { taken: to, .. } => Exit::Jump(renumbered(to)),
            });
        }
        let exits = ByBlock(exits);
        let mut source = Self {
            has_atomics: body.ops().iter().any(is_atomic),
            setup: program.setup,
            flow: Flow::new(&exits),
            body,
            instructions,
            blocks: ByBlock(blocks),
            exits,
        };
        source.check_nesting()?;
        source.drop_early_exits();
        Ok(source)
    }

    fn check_nesting(&self) -> Result<(), Refusal> {
        let too_deep = |&&block: &&Block| self.flow.loops_around(block).nth(MOST_NESTED_LOOPS).is_some();
        let Some(&block) = self.flow.order.iter().find(too_deep) else { return Ok(()) };
        let offset = self.instructions[self.blocks[block].start].offset;
        let message = format!("loops nest more than {MOST_NESTED_LOOPS} deep at {offset}");
        Err(Refusal::new(RefusalKind::InputLimit, message, "Check that these bytes are really a program.").at(offset))
    }

    /// A pixel program leaves early once its whole wave is discarded. A pixel that is its own wave would leave while
    /// its neighbours still need it for derivatives, so it runs on, inactive, unless a loop lies ahead.
    fn drop_early_exits(&mut self) {
        let only_discards = |block: Block| {
            let clears_exec = |op: &Op| matches!(*op, Op::WriteScalar(Sgpr::EXEC_LO, to) if self.body.ops()[to.index()] == Op::Word(0));
            let exports = |op: &Op| matches!(op, Op::Export(export) if export.valid_mask);
            self.exits[block] == Exit::End && self.ops_of(block).any(clears_exec) && self.ops_of(block).any(exports)
        };
        let is_looping = |block: Block| self.flow.irreducible || self.flow.innermost[block].is_some();
        let early: Vec<_> = (self.flow.order.iter().rev().take_while(|&&block| !is_looping(block)))
            .filter_map(|&block| match self.exits[block] {
                Exit::Branch { taken, not_taken } if only_discards(taken) => Some((block, not_taken)),
                _ => None,
            })
            .collect();
        if !early.is_empty() {
            early.into_iter().for_each(|(block, onward)| self.exits[block] = Exit::Jump(onward));
            self.flow = Flow::new(&self.exits);
        }
    }

    pub fn ops_of(&self, block: Block) -> impl Iterator<Item = &Op> {
        self.instructions[self.blocks[block].clone()].iter().flat_map(|lowered| &self.body.ops()[lowered.ops.clone()])
    }

    /// The first instruction with such an operation.
    pub fn find(&self, wanted: impl Fn(&Op) -> bool) -> Option<CodeOffset> {
        let index = self.body.ops().iter().position(wanted)?;
        Some(self.instructions[self.instructions.partition_point(|lowered| lowered.ops.end <= index)].offset)
    }

    pub fn has_barrier(&self) -> bool {
        self.body.ops().contains(&Op::Barrier)
    }
}

fn is_atomic(op: &Op) -> bool {
    matches!(op, Op::Atomic { .. })
        || matches!(op, Op::Image(access) if matches!(access.action, ImageAction::Atomic { .. }))
}
