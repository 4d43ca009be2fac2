//! The draw-uniform part of a program, which the CPU runs once for each draw.

use crate::capture::Address;
use crate::isa::micro::{Binary, Half, MemoryOperand, Op, Ternary, Type, Unary, Value};
use crate::pm4::BufferDescriptor;
use crate::refusal::CodeOffset;
use crate::translate::flow::Flow;
use crate::translate::graph::{Graph, Input, Node};
use crate::translate::interface::{MissingLoad, ProgramArguments, ScalarMemory, UniformLoad};

/// A place in [`UniformValues::words`].
#[derive(Clone, Copy, Debug)]
pub struct UniformIndex(u32);

#[derive(Clone, Copy)]
struct LoadSite {
    offset: CodeOffset,
    always_runs: bool,
}

enum UniformOp {
    UserData(u8),
    System(u8),
    CodeAddress { offset: u32, half: Half },
    Unary(Unary, Type, UniformIndex),
    Binary(Binary, UniformIndex, UniformIndex),
    Ternary(Ternary, [UniformIndex; 3]),
    Select([UniformIndex; 3]),
    Load { base: [UniformIndex; 2], offset: UniformIndex, words: u8, origin: LoadSite },
    BufferLoad { descriptor: [UniformIndex; 4], offset: UniformIndex, words: u8, origin: LoadSite },
}

#[derive(Default)]
pub struct UniformProgram {
    /// The words before a run: constants are filled in, and the results of steps are 0.
    initial: Vec<u32>,
    steps: Vec<(UniformIndex, UniformOp)>,
    /// By value. Those that it does not compute have a place outside the words.
    places: Vec<UniformIndex>,
}

#[derive(Default)]
pub struct UniformValues {
    words: Vec<u32>,
    pub missing: Option<MissingLoad>,
}

impl UniformValues {
    pub fn word(&self, word: UniformIndex) -> u32 {
        self.words[word.0 as usize]
    }

    fn load(
        &mut self,
        to: UniformIndex,
        count: usize,
        address: Address,
        origin: LoadSite,
        memory: &mut dyn ScalarMemory,
    ) {
        let address = Address::new(address.get() & !3);
        let words = &mut self.words[to.0 as usize..][..count];
        if count == 0 || memory.read_words(address, words) {
            return;
        }
        // A wide load may run off the end of a mapping; its first words still count.
        for (word, offset) in words.chunks_mut(1).zip((0..).step_by(4)) {
            if !memory.read_words(address + offset, word) {
                word[0] = 0;
                if offset == 0 && self.missing.is_none_or(|earlier| origin.always_runs && !earlier.is_certain) {
                    self.missing = Some(MissingLoad { load: origin.offset, address, is_certain: origin.always_runs });
                }
            }
        }
    }
}

impl UniformProgram {
    /// Compiles the steps that compute `wanted`, which must all be draw-uniform.
    pub fn new(graph: &Graph, flow: &Flow, wanted: impl Iterator<Item = Value>) -> Self {
        let mut uniform_program = Self::default();
        for value in graph.reach(wanted, |_| true).iter() {
            let next = UniformIndex(uniform_program.initial.len() as u32);
            let place = match *graph.node(value) {
                // A bool is stored as 0 or 1, which is also its mask.
                Node::Mask(bit) => uniform_program.index_of(bit),
                Node::Pure(Op::Extract(load, word)) => UniformIndex(uniform_program.index_of(load).0 + u32::from(word)),
                ref node => {
                    let words = if let Node::Pure(Op::Load { unit, .. }) = node { unit.words() } else { 1 };
                    uniform_program.initial.extend(std::iter::repeat_n(graph.constant(value).unwrap_or(0), words));
                    uniform_program.steps.extend(uniform_program.step(graph, flow, value).map(|step| (next, step)));
                    next
                }
            };
            let known = uniform_program.places.len().max(value.index() + 1);
            uniform_program.places.resize(known, UniformIndex(u32::MAX));
            uniform_program.places[value.index()] = place;
        }
        uniform_program
    }

    pub fn index_of(&self, value: Value) -> UniformIndex {
        self.places[value.index()]
    }

    fn step(&self, graph: &Graph, flow: &Flow, value: Value) -> Option<UniformOp> {
        let (place, info) = (|value| self.index_of(value), graph.info(value));
        let origin = LoadSite { offset: info.origin, always_runs: flow.always_runs(info.block) };
        Some(match *graph.node(value) {
            Node::Input(Input::UserData(word)) => UniformOp::UserData(word),
            Node::Input(Input::System(number)) => UniformOp::System(number),
            Node::Pure(Op::CodeAddress { offset, half }) => UniformOp::CodeAddress { offset, half },
            Node::Pure(Op::Unary(op, a)) => UniformOp::Unary(op, graph.info(a).ty, place(a)),
            Node::Pure(Op::Binary(op, a, b)) => UniformOp::Binary(op, place(a), place(b)),
            Node::Pure(Op::Ternary(op, a, b, c)) => UniformOp::Ternary(op, [a, b, c].map(place)),
            Node::Pure(Op::Select(condition, yes, no)) => UniformOp::Select([condition, yes, no].map(place)),
            Node::Pure(Op::Load { place: MemoryOperand::Scalar { base, offset }, unit }) => {
                UniformOp::Load { base: base.map(place), offset: place(offset), words: unit.words() as u8, origin }
            }
            Node::Pure(Op::Load { place: MemoryOperand::ScalarBuffer { descriptor, offset }, unit }) => {
                let (descriptor, words) = (descriptor.map(place), unit.words() as u8);
                UniformOp::BufferLoad { descriptor, offset: place(offset), words, origin }
            }
            _ => return None,
        })
    }

    /// What each load gave in a run, by rising offset.
    pub fn loads(&self, uniform_values: &UniformValues) -> Vec<UniformLoad> {
        let loads = self.steps.iter().filter_map(|(to, step)| match *step {
            UniformOp::Load { words, origin, .. } | UniformOp::BufferLoad { words, origin, .. } => Some(UniformLoad {
                offset: origin.offset,
                words: uniform_values.words[to.0 as usize..][..words.into()].to_vec(),
            }),
            _ => None,
        });
        let mut loads: Vec<_> = loads.collect();
        loads.sort_by_key(|load| load.offset);
        loads
    }

    pub fn run(&self, arguments: &ProgramArguments, memory: &mut dyn ScalarMemory) -> UniformValues {
        let mut uniform_values = UniformValues { words: self.initial.clone(), missing: None };
        for &(to, ref step) in &self.steps {
            let bits = |word| u64::from(uniform_values.word(word));
            let result = match *step {
                UniformOp::UserData(word) => arguments.user_data.get(usize::from(word)).map_or(0, |&word| word.into()),
                UniformOp::System(number) => arguments.system_sgprs[usize::from(number)].into(),
                UniformOp::CodeAddress { offset, half } => {
                    (arguments.code + arguments.layout.distance(CodeOffset(offset))).get()
                        >> if half == Half::High { 32 } else { 0 }
                }
                UniformOp::Unary(op, ty, a) => op.apply(ty, bits(a)),
                UniformOp::Binary(op, a, b) => op.apply(bits(a), bits(b)),
                UniformOp::Ternary(op, [a, b, c]) => op.apply(bits(a), bits(b), bits(c)),
                UniformOp::Select([condition, yes, no]) => bits(if bits(condition) != 0 { yes } else { no }),
                UniformOp::Load { base: [low, high], offset, words, origin } => {
                    let base = Address::from_words(uniform_values.word(low), uniform_values.word(high));
                    uniform_values.load(
                        to,
                        words.into(),
                        base + uniform_values.word(offset) as i32 as u64,
                        origin,
                        memory,
                    );
                    continue;
                }
                UniformOp::BufferLoad { descriptor, offset, words, origin } => {
                    let buffer = BufferDescriptor::decode(descriptor.map(|word| uniform_values.word(word)));
                    let offset = bits(offset) & !3;
                    let count = (buffer.bytes().saturating_sub(offset) / 4).min(words.into());
                    uniform_values.load(to, count as usize, buffer.base + offset, origin, memory);
                    continue;
                }
            };
            uniform_values.words[to.0 as usize] = result as u32;
        }
        uniform_values
    }
}
