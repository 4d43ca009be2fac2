//! The scalar registers as expressions over their starting values and scalar loads.
//!
//! The expressions come from the instructions' own primitives, so any arithmetic that a compiler uses on an address is
//! understood. They hold nothing of one draw.

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::isa::micro::{Binary, Body, Half, MemoryOperand, Op, Type, Unary, Value};
use crate::isa::{Encoding, Instruction, Opcode, Operand, Sgpr, Vgpr, WaveRegister, semantics};
use crate::pm4::Mode;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Symbol(u32);

/// A run is a straight-line sequence of instructions under one chain of calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RunId(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ScalarLocation {
    Scalar(Sgpr),
    Scc,
    Lane(Vgpr, u8),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum SymbolNode {
    Word(u32),
    Initial(Sgpr),
    /// A word of the address that lies so many bytes from the entry.
    Code(u64, Half),
    /// The `n`th value of a run that only the device knows.
    Opaque(RunId, u32),
    Unary(Unary, Type, Symbol),
    Binary(Binary, Symbol, Symbol),
    Select(Symbol, Symbol, Symbol),
    /// One word of a scalar load. `pointer` is a base or a buffer descriptor.
    Load {
        pointer: SmallVec<[Symbol; 4]>,
        offset: Symbol,
        word: u8,
    },
    /// A register's value at the start of a run whose predecessors disagree about it.
    Phi(RunId, ScalarLocation),
}

#[derive(Default)]
pub struct Symbols {
    nodes: Vec<SymbolNode>,
    known: FxHashMap<SymbolNode, Symbol>,
    /// What each edge brings to each phi.
    pub incoming: FxHashMap<Symbol, Vec<Symbol>>,
}

impl Symbols {
    pub fn node(&self, symbol: Symbol) -> &SymbolNode {
        &self.nodes[symbol.0 as usize]
    }

    pub fn intern(&mut self, node: SymbolNode) -> Symbol {
        *self.known.entry(node).or_insert_with_key(|node| {
            self.nodes.push(node.clone());
            Symbol(self.nodes.len() as u32 - 1)
        })
    }
}

#[derive(Clone, PartialEq)]
pub struct SymbolicState {
    scalars: [Symbol; Sgpr::COUNT],
    scc: Symbol,
    /// The words that are spilled to lanes.
    lanes: Rc<BTreeMap<(Vgpr, u8), Symbol>>,
    /// The latest branch conditions that every path here has met, each with its value.
    pub guards: Vec<(Symbol, bool)>,
}

impl SymbolicState {
    pub fn at_entry(symbols: &mut Symbols) -> Self {
        let scalars = std::array::from_fn(|number| symbols.intern(SymbolNode::Initial(Sgpr(number as u8))));
        Self { scalars, scc: scalars[Sgpr::NULL.index()], lanes: Rc::default(), guards: Vec::new() }
    }

    pub fn guarded(&self, condition: Symbol, truth: bool) -> Self {
        const MAX_GUARDS: usize = 8;
        let mut state = self.clone();
        state.guards.insert(0, (condition, truth));
        state.guards.truncate(MAX_GUARDS);
        state
    }

    /// The state at the start of `run`, from its `edges`. A cell that has had a phi keeps it, so that loops settle.
    pub fn join(run: RunId, edges: &[&Self], earlier: Option<&Self>, symbols: &mut Symbols) -> Self {
        let mut state = edges[0].clone();
        if edges.len() == 1 {
            return state;
        }
        let mut join = |cell: ScalarLocation, read: &dyn Fn(&Self) -> Option<Symbol>| {
            let incoming: SmallVec<[_; 4]> = edges.iter().map(|edge| read(edge)).collect::<Option<_>>()?;
            let had_phi = earlier.and_then(read).is_some_and(|it| *symbols.node(it) == SymbolNode::Phi(run, cell));
            if !had_phi && incoming.iter().all(|&symbol| symbol == incoming[0]) {
                return Some(incoming[0]);
            }
            let phi = symbols.intern(SymbolNode::Phi(run, cell));
            symbols.incoming.insert(phi, incoming.into_vec());
            Some(phi)
        };
        for (number, held) in state.scalars.iter_mut().enumerate() {
            *held =
                join(ScalarLocation::Scalar(Sgpr(number as u8)), &|edge| Some(edge.scalars[number])).unwrap_or(*held);
        }
        state.scc = join(ScalarLocation::Scc, &|edge| Some(edge.scc)).unwrap_or(state.scc);
        let lane = |&place: &(Vgpr, u8)| {
            Some((place, join(ScalarLocation::Lane(place.0, place.1), &|edge| edge.lanes.get(&place).copied())?))
        };
        state.lanes = Rc::new(state.lanes.keys().filter_map(lane).collect());
        state.guards.retain(|guard| edges.iter().all(|edge| edge.guards.contains(guard)));
        state
    }
}

/// Moves a state through the instructions of one run.
pub struct Stepper<'a> {
    pub state: SymbolicState,
    symbols: &'a mut Symbols,
    run: RunId,
    opaque: u32,
    body: Body,
}

impl<'a> Stepper<'a> {
    pub fn new(state: SymbolicState, run: RunId, symbols: &'a mut Symbols) -> Self {
        Self { state, symbols, run, opaque: 0, body: Body::default() }
    }

    fn opaque(&mut self) -> Symbol {
        self.opaque += 1;
        self.symbols.intern(SymbolNode::Opaque(self.run, self.opaque))
    }

    /// Word `n` of an operand.
    pub fn read(&mut self, operand: &Operand, n: u8) -> Symbol {
        let register = operand.sgpr().and_then(|first| self.state.scalars.get(first.plus(n).index()).copied());
        match (register, operand.constant()) {
            (Some(symbol), _) => symbol,
            (_, Some(bits)) => self.symbols.intern(SymbolNode::Word((bits >> (32 * n)) as u32)),
            _ => self.opaque(),
        }
    }

    /// Steps over the instruction that lies `distance` bytes from the entry, and gives its branch's condition.
    pub fn step(&mut self, instruction: &Instruction, distance: u64) -> Option<Symbol> {
        use Encoding::*;
        self.body.clear();
        if matches!(instruction.encoding, Sop1 | Sop2 | Sopc | Sopk | Sopp | Smem)
            && semantics::lower(instruction, instruction.wave, Mode::USUAL, &mut self.body).is_ok()
            && !self.body.ops().iter().any(|op| matches!(op, Op::WriteScalarAt { .. }))
        {
            return self.run_body(distance);
        }
        if self.move_lane(instruction).is_none() {
            self.forget(instruction);
        }
        None
    }

    fn move_lane(&mut self, instruction: &Instruction) -> Option<()> {
        if !matches!(instruction.opcode, Opcode::VReadlaneB32 | Opcode::VWritelaneB32) {
            return None;
        }
        let (from, to, lane) = (instruction.sources[0], instruction.destinations[0], instruction.sources[1]);
        let lane = self.read(&lane, 0);
        let &SymbolNode::Word(lane) = self.symbols.node(lane) else { return None };
        let lane = (lane % instruction.wave.lanes()) as u8;
        match to.vgpr() {
            Some(register) => {
                let word = self.read(&from, 0);
                Rc::make_mut(&mut self.state.lanes).insert((register, lane), word);
            }
            None => self.state.scalars[to.sgpr()?.index()] = *self.state.lanes.get(&(from.vgpr()?, lane))?,
        }
        Some(())
    }

    fn forget(&mut self, instruction: &Instruction) {
        let written = instruction.writes();
        for register in written.sgprs() {
            self.state.scalars[register.index()] = self.opaque();
        }
        if written.contains(WaveRegister::Scc) {
            self.state.scc = self.opaque();
        }
        let is_lost = |&(register, _): &(Vgpr, u8)| written.contains(WaveRegister::Vector(register));
        if self.state.lanes.keys().any(is_lost) {
            Rc::make_mut(&mut self.state.lanes).retain(|place, _| !is_lost(place));
        }
    }

    fn run_body(&mut self, distance: u64) -> Option<Symbol> {
        let (body, mut condition) = (std::mem::take(&mut self.body), None);
        let mut values: Vec<(Symbol, Type)> = Vec::with_capacity(body.ops().len());
        for op in body.ops() {
            let (symbol, ty) = (|value: Value| values[value.index()].0, |value: Value| values[value.index()].1);
            let mut make = |node, ty| Some((self.symbols.intern(node), ty));
            let value = match *op {
                Op::Word(word) => make(SymbolNode::Word(word), Type::Word),
                Op::Bool(truth) => make(SymbolNode::Word(truth.into()), Type::Bool),
                Op::Unary(op, a) => make(SymbolNode::Unary(op, ty(a), symbol(a)), op.result(ty(a))),
                Op::Binary(op, a, b) => make(SymbolNode::Binary(op, symbol(a), symbol(b)), op.result(ty(a))),
                Op::Select(test, yes, no) => make(SymbolNode::Select(symbol(test), symbol(yes), symbol(no)), ty(yes)),
                Op::CodeAddress { half, .. } => make(SymbolNode::Code(distance, half), Type::Word),
                Op::Extract(load, word) => scalar_load(&body.ops()[load.index()]).and_then(|(pointer, offset)| {
                    let pointer = pointer.iter().copied().map(symbol).collect();
                    make(SymbolNode::Load { pointer, offset: symbol(offset), word }, Type::Word)
                }),
                Op::ReadScalar(register) => Some((self.state.scalars[register.index()], Type::Word)),
                Op::ReadScc => Some((self.state.scc, Type::Bool)),
                Op::WriteScalar(register, value) => {
                    self.state.scalars[register.index()] = symbol(value);
                    Some(values[value.index()])
                }
                Op::WriteScc(value) => {
                    self.state.scc = symbol(value);
                    Some(values[value.index()])
                }
                Op::Branch(value) => {
                    condition = Some(symbol(value));
                    Some(values[value.index()])
                }
                _ => None,
            };
            values.push(value.unwrap_or_else(|| (self.opaque(), Type::Word)));
        }
        self.body = body;
        condition
    }
}

/// The pointer and the offset of a scalar load.
fn scalar_load(op: &Op) -> Option<(&[Value], Value)> {
    match op {
        Op::Load { place: MemoryOperand::Scalar { base, offset }, .. } => Some((base, *offset)),
        Op::Load { place: MemoryOperand::ScalarBuffer { descriptor, offset }, .. } => Some((descriptor, *offset)),
        _ => None,
    }
}
