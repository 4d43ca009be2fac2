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
    CodeAddress {
        offset: u32,
        half: Half,
    },
    /// Most steps only flush a constant that was loaded.
    Flush(UniformIndex),
    Unary(Unary, Type, UniformIndex),
    Binary(Binary, UniformIndex, UniformIndex),
    Ternary(Ternary, [UniformIndex; 3]),
    Select([UniformIndex; 3]),
    Load {
        base: [UniformIndex; 2],
        offset: UniformIndex,
        words: u8,
        origin: LoadSite,
    },
    BufferLoad {
        descriptor: [UniformIndex; 4],
        offset: UniformIndex,
        words: u8,
        origin: LoadSite,
    },
}

/// A set of the inputs that change between draws with the same state: bit n is word n of the user data.
type InputSet = u64;
/// Guest memory, and the inputs that the state fixes.
const ALL_ELSE: InputSet = 1 << 63;

struct Step {
    to: UniformIndex,
    op: UniformOp,
    depends_on: InputSet,
}

#[derive(Default)]
pub struct UniformProgram {
    /// The words before a run: constants are filled in, and the results of steps are 0.
    initial: Vec<u32>,
    steps: Vec<Step>,
    /// By value. Those that it does not compute have a place outside the words.
    places: Vec<UniformIndex>,
}

#[derive(Default)]
pub struct UniformValues {
    words: Vec<u32>,
    /// What `words` were computed from.
    user_data: Vec<u32>,
    pub missing: Option<MissingLoad>,
}

impl UniformOp {
    /// `of` gives what each earlier word depends on.
    fn depends_on(&self, of: &[InputSet]) -> InputSet {
        let any = |words: &[UniformIndex]| words.iter().fold(ALL_ELSE, |set, word| set | of[word.0 as usize]);
        match *self {
            Self::UserData(word) => ALL_ELSE | 1 << word,
            Self::System(_) | Self::CodeAddress { .. } => ALL_ELSE,
            Self::Flush(a) | Self::Unary(_, _, a) => any(&[a]),
            Self::Binary(_, a, b) => any(&[a, b]),
            Self::Ternary(_, words) | Self::Select(words) => any(&words),
            Self::Load { base, offset, .. } => any(&base) | any(&[offset]),
            Self::BufferLoad { descriptor, offset, .. } => any(&descriptor) | any(&[offset]),
        }
    }
}

impl UniformValues {
    /// Has the next run compute everything. That is needed when memory or the state may have changed.
    pub fn forget(&mut self) {
        self.words.clear();
    }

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
        let (mut uniform_program, mut dependencies) = (Self::default(), Vec::new());
        for value in graph.reach(wanted, |_| true).iter() {
            let next = UniformIndex(uniform_program.initial.len() as u32);
            let place = match *graph.node(value) {
                // A bool is stored as 0 or 1, which is also its mask.
                Node::Mask(bit) => uniform_program.index_of(bit),
                Node::Pure(Op::Extract(load, word)) => UniformIndex(uniform_program.index_of(load).0 + u32::from(word)),
                ref node => {
                    let words = if let Node::Pure(Op::Load { unit, .. }) = node { unit.words() } else { 1 };
                    uniform_program.initial.extend(std::iter::repeat_n(graph.constant(value).unwrap_or(0), words));
                    let op = uniform_program.step(graph, flow, value);
                    let depends_on = op.as_ref().map_or(0, |op| op.depends_on(&dependencies));
                    dependencies.extend(std::iter::repeat_n(depends_on, words));
                    uniform_program.steps.extend(op.map(|op| Step { to: next, op, depends_on }));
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
            Node::Pure(Op::Unary(Unary::FFlush, a)) => UniformOp::Flush(place(a)),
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
        let loads = self.steps.iter().filter_map(|Step { to, op, .. }| match *op {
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

    /// Runs the steps that depend on user data other than that of the last run. Returns whether there were any.
    pub fn run(
        &self,
        arguments: &ProgramArguments,
        memory: &mut dyn ScalarMemory,
        uniform_values: &mut UniformValues,
    ) -> bool {
        let changed = if uniform_values.words.is_empty() || uniform_values.missing.is_some() {
            uniform_values.words.clone_from(&self.initial);
            uniform_values.missing = None;
            ALL_ELSE
        } else {
            let pairs = arguments.user_data.iter().zip(&uniform_values.user_data);
            pairs.rev().fold(0, |set, (new, old)| set << 1 | InputSet::from(new != old))
        };
        if changed == 0 {
            return false;
        }
        arguments.user_data.clone_into(&mut uniform_values.user_data);
        for &Step { to, ref op, .. } in self.steps.iter().filter(|step| step.depends_on & changed != 0) {
            let bits = |word| u64::from(uniform_values.word(word));
            let result = match *op {
                UniformOp::UserData(word) => arguments.user_data.get(usize::from(word)).map_or(0, |&word| word.into()),
                UniformOp::System(number) => arguments.system_sgprs[usize::from(number)].into(),
                UniformOp::CodeAddress { offset, half } => {
                    (arguments.code + arguments.layout.distance(CodeOffset(offset))).get()
                        >> if half == Half::High { 32 } else { 0 }
                }
                UniformOp::Flush(a) => Unary::flush(uniform_values.word(a)).into(),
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
                UniformOp::BufferLoad { descriptor: [a, b, c, d], offset, words, origin } => {
                    let word = |word| uniform_values.word(word);
                    let buffer = BufferDescriptor::decode([word(a), word(b), word(c), word(d)]);
                    let offset = bits(offset) & !3;
                    let count = (buffer.bytes().saturating_sub(offset) / 4).min(words.into());
                    uniform_values.words[to.0 as usize..][count as usize..words.into()].fill(0);
                    uniform_values.load(to, count as usize, buffer.base + offset, origin, memory);
                    continue;
                }
            };
            uniform_values.words[to.0 as usize] = result as u32;
        }
        true
    }
}
