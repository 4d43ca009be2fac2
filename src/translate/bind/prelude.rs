//! The draw-uniform part of a program, which the host runs once for each draw.

use rustc_hash::FxHashMap;

use crate::capture::Address;
use crate::isa::micro::{Binary, Half, Op, Place, Ternary, Type, Unary, Value};
use crate::pm4::BufferDescriptor;
use crate::refusal::CodeOffset;
use crate::translate::flow::Flow;
use crate::translate::graph::{Graph, Input, Node};
use crate::translate::interface::{Invocation, Missing, ScalarMemory};

/// A place in [`Outcome::words`].
#[derive(Clone, Copy, Debug)]
pub struct Word(u32);

/// A load's instruction, and whether every path runs it.
#[derive(Clone, Copy)]
struct Origin(CodeOffset, bool);

enum Step {
    UserData(u8),
    System(u8),
    CodeAddress { offset: u32, half: Half },
    Unary(Unary, Type, Word),
    Binary(Binary, Word, Word),
    Ternary(Ternary, [Word; 3]),
    Select([Word; 3]),
    Load { base: [Word; 2], offset: Word, words: u8, origin: Origin },
    BufferLoad { descriptor: [Word; 4], offset: Word, words: u8, origin: Origin },
}

#[derive(Default)]
pub struct Prelude {
    /// The constants in their places, and zeros for the steps to fill.
    initial: Vec<u32>,
    steps: Vec<(Word, Step)>,
    places: FxHashMap<Value, Word>,
}

pub struct Outcome {
    words: Vec<u32>,
    pub missing: Option<Missing>,
}

impl Outcome {
    pub fn word(&self, word: Word) -> u32 {
        self.words[word.0 as usize]
    }

    fn load(&mut self, to: Word, count: usize, address: Address, origin: Origin, memory: &mut dyn ScalarMemory) {
        let address = Address::new(address.get() & !3);
        let words = &mut self.words[to.0 as usize..][..count];
        if count == 0 || memory.read_words(address, words) {
            return;
        }
        // A wide load may run off the end of a mapping; its first words still count.
        for (word, offset) in words.chunks_mut(1).zip((0..).step_by(4)) {
            if !memory.read_words(address + offset, word) {
                word[0] = 0;
                if offset == 0 && self.missing.is_none_or(|earlier| origin.1 && !earlier.is_certain) {
                    self.missing = Some(Missing { load: origin.0, address, is_certain: origin.1 });
                }
            }
        }
    }
}

impl Prelude {
    /// Computes `wanted`, which must all be draw-uniform.
    pub fn new(graph: &Graph, flow: &Flow, wanted: impl Iterator<Item = Value>) -> Self {
        let mut prelude = Self::default();
        for value in graph.reach(wanted, |_| true).iter() {
            let next = Word(prelude.initial.len() as u32);
            let place = match *graph.node(value) {
                Node::Mask(bit) => prelude.place(bit),
                Node::Pure(Op::Extract(load, word)) => Word(prelude.place(load).0 + u32::from(word)),
                ref node => {
                    let words = if let Node::Pure(Op::Load { unit, .. }) = node { unit.words() } else { 1 };
                    prelude.initial.extend(std::iter::repeat_n(graph.constant(value).unwrap_or(0), words));
                    prelude.steps.extend(prelude.step(graph, flow, value).map(|step| (next, step)));
                    next
                }
            };
            prelude.places.insert(value, place);
        }
        prelude
    }

    pub fn place(&self, value: Value) -> Word {
        self.places[&value]
    }

    fn step(&self, graph: &Graph, flow: &Flow, value: Value) -> Option<Step> {
        let (place, origin) =
            (|value| self.place(value), Origin(graph.facts(value).origin, flow.always_runs(graph.facts(value).block)));
        Some(match *graph.node(value) {
            Node::Input(Input::UserData(word)) => Step::UserData(word),
            Node::Input(Input::System(number)) => Step::System(number),
            Node::Pure(Op::CodeAddress { offset, half }) => Step::CodeAddress { offset, half },
            Node::Pure(Op::Unary(op, a)) => Step::Unary(op, graph.facts(a).ty, place(a)),
            Node::Pure(Op::Binary(op, a, b)) => Step::Binary(op, place(a), place(b)),
            Node::Pure(Op::Ternary(op, a, b, c)) => Step::Ternary(op, [a, b, c].map(place)),
            Node::Pure(Op::Select(condition, yes, no)) => Step::Select([condition, yes, no].map(place)),
            Node::Pure(Op::Load { place: Place::Scalar { base, offset }, unit }) => {
                Step::Load { base: base.map(place), offset: place(offset), words: unit.words() as u8, origin }
            }
            Node::Pure(Op::Load { place: Place::ScalarBuffer { descriptor, offset }, unit }) => {
                let (descriptor, words) = (descriptor.map(place), unit.words() as u8);
                Step::BufferLoad { descriptor, offset: place(offset), words, origin }
            }
            _ => return None,
        })
    }

    pub fn run(&self, invocation: &Invocation, memory: &mut dyn ScalarMemory) -> Outcome {
        let mut outcome = Outcome { words: self.initial.clone(), missing: None };
        for &(to, ref step) in &self.steps {
            let bits = |word| u64::from(outcome.word(word));
            let result = match *step {
                Step::UserData(word) => invocation.user_data.get(usize::from(word)).map_or(0, |&word| word.into()),
                Step::System(number) => invocation.system_sgprs[usize::from(number)].into(),
                Step::CodeAddress { offset, half } => {
                    (invocation.code + invocation.layout.distance(CodeOffset(offset))).get()
                        >> if half == Half::High { 32 } else { 0 }
                }
                Step::Unary(op, ty, a) => op.apply(ty, bits(a)),
                Step::Binary(op, a, b) => op.apply(bits(a), bits(b)),
                Step::Ternary(op, [a, b, c]) => op.apply(bits(a), bits(b), bits(c)),
                Step::Select([condition, yes, no]) => bits(if bits(condition) != 0 { yes } else { no }),
                Step::Load { base: [low, high], offset, words, origin } => {
                    let base = Address::from_words(outcome.word(low), outcome.word(high));
                    outcome.load(to, words.into(), base + outcome.word(offset) as i32 as u64, origin, memory);
                    continue;
                }
                Step::BufferLoad { descriptor, offset, words, origin } => {
                    let buffer = BufferDescriptor::decode(descriptor.map(|word| outcome.word(word)));
                    let offset = bits(offset) & !3;
                    let count = (buffer.bytes().saturating_sub(offset) / 4).min(words.into());
                    outcome.load(to, count as usize, buffer.base + offset, origin, memory);
                    continue;
                }
            };
            outcome.words[to.0 as usize] = result as u32;
        }
        outcome
    }
}
