//! Writes the arrangement of blocks that [`crate::translate::structure`] chose.

use naga::{AtomicFunction, Statement};

use super::body::Emitter;
use super::expr::Expr;
use super::globals::Global;
use crate::translate::Form;
use crate::translate::bind::constants::header;
use crate::translate::flow::FlowBlock;
use crate::translate::interface::binding;
use crate::translate::structure::Construct;

/// The value of `next` in a wave that has ended while others go on.
const ENDED: u32 = u32::MAX;

impl<'a> Emitter<'a> {
    pub fn items(&self, items: &[Construct]) {
        items.iter().for_each(|item| self.item(item));
    }

    fn item(&self, item: &Construct) {
        let code = self.code;
        match *item {
            Construct::Code(block) => self.nodes(block),
            Construct::Branch { block, ref taken, ref not_taken } => {
                self.block.set(block);
                let condition = self.get(self.graph.conditions[block]);
                code.choose(condition, code.nested(|| self.items(taken)), code.nested(|| self.items(not_taken)));
            }
            Construct::Edge { from, to } => {
                self.block.set(from);
                self.set_phis(from, to);
                if self.lifted.structure.tested[to] {
                    self.assign(self.next(), self.position(to));
                }
            }
            Construct::End if self.in_block.get().is_some() => self.assign(self.next(), code.word(ENDED)),
            Construct::End => code.statement(Statement::Return { value: None }),
            Construct::Break => code.statement(Statement::Break),
            Construct::Continue => code.statement(Statement::Continue),
            Construct::Loop(ref body) => code.repeat(|| {
                self.count_trip();
                self.items(body);
            }),
            Construct::When { ref targets, ref body } => {
                let next = self.next().load();
                let wanted = targets.iter().fold(code.truth(false), |any, &to| any | next.equals(self.position(to)));
                code.when(wanted, || self.items(body));
            }
            Construct::Lockstep { block, ref body } => {
                self.in_block.set(Some(self.next().load().equals(self.position(block))));
                self.items(body);
            }
            Construct::Repeat { ref positions, ref body } => code.repeat(|| {
                self.count_trip();
                self.items(body);
                let again = (self.next().load() - positions.start).below(positions.len() as u32);
                code.break_when(!if self.lifted.form == Form::Wave { self.any_in_group(again) } else { again });
            }),
        }
    }

    fn position(&self, block: FlowBlock) -> Expr<'a> {
        self.code.word(self.lifted.flow.position[block])
    }

    fn report(&self, tag: Expr<'a>) {
        let word = self.global(Global::Observation).at(binding::CUT_LOOP_WORD);
        word.atomic(AtomicFunction::Exchange { compare: None }, tag);
    }

    pub fn report_lost_jump(&self) {
        self.report(self.constant(header::TAG) | binding::LOST_JUMP_BIT);
    }

    /// Counts a loop trip. Past the bound, the program returns, and reports that if the stage can write memory.
    pub fn count_trip(&self) {
        let trips = self.trips().load() + 1;
        self.trips().store(trips);
        self.code.when(trips.above(self.adapter.loop_trips), || {
            let needs = self.globals.needs;
            if needs.is_pixel || needs.arena_is_writable {
                self.report(self.constant(header::TAG));
            }
            self.code.statement(Statement::Return { value: None });
        });
    }
}
