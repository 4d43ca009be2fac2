//! Finds the values that are used outside their scope. A naga expression is valid only inside the `if` or `loop` that
//! holds it, so such a value goes through a variable.

use rustc_hash::FxHashMap;

use super::flow::{ByBlock, FlowBlock};
use super::graph::{Graph, Node, ValueSet};
use super::structure::Construct;
use crate::isa::micro::{Op, Value};

pub struct ValueScopes {
    /// Blocks are numbered in the order of emission. Each range runs from a block to the end of its scope.
    spans: ByBlock<std::ops::Range<u32>>,
    escaping: ValueSet,
    wanted_words: FxHashMap<Value, u16>,
}

impl ValueScopes {
    pub fn new(graph: &Graph, on_device: &ValueSet, items: &[Construct]) -> Self {
        let mut scopes = Self {
            spans: ByBlock::filled(0..0, graph.exits.0.len()),
            escaping: ValueSet::none(graph),
            wanted_words: FxHashMap::default(),
        };
        scopes.number(items, &mut 0);
        for user in on_device.iter().filter(|&value| !graph.is_draw_uniform(value)) {
            let block = graph.info(user).block;
            match graph.node(user) {
                Node::Phi(incoming) => incoming.iter().for_each(|&(from, value)| scopes.note_use(graph, value, from)),
                &Node::Pure(Op::Extract(result, word)) => *scopes.wanted_words.entry(result).or_default() |= 1 << word,
                node => node.for_each_use(|value| scopes.note_use(graph, value, block)),
            }
        }
        for (&condition, block) in graph.conditions.0.iter().zip((0..).map(FlowBlock)) {
            scopes.note_use(graph, condition, block);
        }
        scopes
    }

    fn number(&mut self, items: &[Construct], count: &mut u32) {
        for item in items {
            match item {
                Construct::Code(block) => {
                    self.spans[*block].start = *count;
                    *count += 1;
                }
                Construct::Branch { taken, not_taken, .. } => {
                    self.number(taken, count);
                    self.number(not_taken, count);
                }
                Construct::Loop(body)
                | Construct::When { body, .. }
                | Construct::Lockstep { body, .. }
                | Construct::Repeat { body, .. } => {
                    self.number(body, count);
                }
                Construct::Edge { .. } | Construct::End | Construct::Break | Construct::Continue => {}
            }
        }
        for item in items {
            if let Construct::Code(block) = item {
                self.spans[*block].end = *count;
            }
        }
    }

    fn note_use(&mut self, graph: &Graph, value: Value, user: FlowBlock) {
        if !self.sees(user, graph.info(value).block) {
            self.escaping.insert(value);
        }
    }

    pub fn sees(&self, user: FlowBlock, maker: FlowBlock) -> bool {
        self.spans[maker].contains(&self.spans[user].start)
    }

    pub fn escapes(&self, value: Value) -> bool {
        self.escaping.contains(value)
    }

    /// A bit for each word of a load's result that something uses.
    pub fn wanted_words(&self, result: Value) -> u16 {
        self.wanted_words.get(&result).copied().unwrap_or(0)
    }
}
