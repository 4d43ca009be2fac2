//! Which values a block can name directly. naga's expressions end with the `if` or `loop` that holds them, so a
//! value that is used outside it goes through a variable.

use rustc_hash::FxHashMap;

use super::flow::{Block, ByBlock};
use super::graph::{Graph, Marks, Node};
use super::structure::Item;
use crate::isa::micro::{Op, Value};

pub struct Scopes {
    /// Counting blocks as they are written: each one's own number, up to the end of its scope.
    spans: ByBlock<std::ops::Range<u32>>,
    escaping: Marks,
    wanted_words: FxHashMap<Value, u16>,
}

impl Scopes {
    pub fn new(graph: &Graph, on_device: &Marks, items: &[Item]) -> Self {
        let mut scopes = Self {
            spans: ByBlock::filled(0..0, graph.exits.0.len()),
            escaping: Marks::none(graph),
            wanted_words: FxHashMap::default(),
        };
        scopes.number(items, &mut 0);
        for user in on_device.iter().filter(|&value| !graph.is_draw_uniform(value)) {
            let block = graph.facts(user).block;
            match graph.node(user) {
                Node::Phi(incoming) => incoming.iter().for_each(|&(from, value)| scopes.note_use(graph, value, from)),
                &Node::Pure(Op::Extract(result, word)) => *scopes.wanted_words.entry(result).or_default() |= 1 << word,
                node => node.for_each_operand(|value| scopes.note_use(graph, value, block)),
            }
        }
        for (&condition, block) in graph.conditions.0.iter().zip((0..).map(Block)) {
            scopes.note_use(graph, condition, block);
        }
        scopes
    }

    fn number(&mut self, items: &[Item], count: &mut u32) {
        for item in items {
            match item {
                Item::Code(block) => {
                    self.spans[*block].start = *count;
                    *count += 1;
                }
                Item::Branch { taken, not_taken, .. } => {
                    self.number(taken, count);
                    self.number(not_taken, count);
                }
                Item::Loop(body) | Item::When { body, .. } | Item::InStep { body, .. } | Item::Repeat { body, .. } => {
                    self.number(body, count);
                }
                Item::Edge { .. } | Item::End | Item::Break | Item::Continue => {}
            }
        }
        for item in items {
            if let Item::Code(block) = item {
                self.spans[*block].end = *count;
            }
        }
    }

    fn note_use(&mut self, graph: &Graph, value: Value, user: Block) {
        if !self.sees(user, graph.facts(value).block) {
            self.escaping.insert(value);
        }
    }

    pub fn sees(&self, user: Block, maker: Block) -> bool {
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
