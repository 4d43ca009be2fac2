//! A program in SSA form. Its nodes are the primitives of [`crate::isa::micro`], with no registers left.
//!
//! - A node's operands come before it, except a phi's.
//! - Equal pure nodes are one node wherever the first dominates the second.
//! - A *draw-uniform* node depends only on user data, constants and scalar loads. The CPU computes it, so it
//!   belongs to no block.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::flow::{BlockExit, ByBlock, Flow, FlowBlock};
use crate::isa::micro::{ImageAction, MemoryOperand, Op, Type, Value};
use crate::refusal::CodeOffset;

/// What the hardware puts in a register before the program starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Input {
    UserData(u8),
    /// An NGG program's scalar register of this number, which the hardware fills from an SH register.
    System(u8),
    /// The index of the vertex in this lane.
    VertexIndex(u8),
    Instance,
    /// The barycentric i or j.
    Barycentric {
        perspective: bool,
        axis: u8,
    },
    Position(u8),
    FrontFacing,
    /// The pixel is not just a helper for its neighbours' derivatives.
    Covered,
    GroupId(u8),
    ThreadId(u8),
    WaveInGroup,
    /// The thread is part of the dispatch.
    InRange,
}

impl Input {
    pub const fn ty(self) -> Type {
        if matches!(self, Self::FrontFacing | Self::Covered | Self::InRange) { Type::Bool } else { Type::Word }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    Pure(Op),
    /// An operation that is never moved or merged. Its side effect, if it has one, happens where `guard` is true.
    Ordered {
        op: Op,
        guard: Value,
        lane: u8,
    },
    /// A bool as a lane mask in which only bit 0 can be set.
    Mask(Value),
    FirstLane {
        value: Value,
        exec: [Value; 2],
    },
    Derivative {
        value: Value,
        vertical: bool,
        fine: bool,
    },
    Input(Input),
    Phi(Vec<(FlowBlock, Value)>),
    Undefined,
    /// A value read from another lane, in a lane model that has no other lanes.
    OtherLane,
}

impl Node {
    #[inline]
    pub fn for_each_operand(&self, mut visit: impl FnMut(Value)) {
        match self {
            Self::Pure(op) => op.for_each_operand(visit),
            Self::Ordered { op, guard, .. } => {
                op.for_each_operand(&mut visit);
                if has_side_effect(op) {
                    visit(*guard);
                }
            }
            Self::Mask(value) | Self::Derivative { value, .. } => visit(*value),
            Self::FirstLane { value, exec } => [*value, exec[0], exec[1]].into_iter().for_each(visit),
            Self::Phi(incoming) => incoming.iter().for_each(|&(_, value)| visit(value)),
            Self::Input(_) | Self::Undefined | Self::OtherLane => {}
        }
    }

    /// Visits the operands, and the guard of a load from guest memory. That does not change the load's value, but the
    /// page table must not log the addresses of inactive lanes.
    #[inline]
    pub fn for_each_use(&self, mut visit: impl FnMut(Value)) {
        self.for_each_operand(&mut visit);
        match self {
            Self::Ordered { op: Op::Load { place: MemoryOperand::Lds(_) | MemoryOperand::Scratch(_), .. }, .. } => {}
            Self::Ordered { op: Op::Load { .. } | Op::LoadFormatted { .. }, guard, .. } => visit(*guard),
            Self::Ordered { op: Op::Image(access), guard, .. } if matches!(access.action, ImageAction::Load { .. }) => {
                visit(*guard);
            }
            _ => {}
        }
    }

    pub const fn op(&self) -> Option<&Op> {
        match self {
            Self::Pure(op) | Self::Ordered { op, .. } => Some(op),
            _ => None,
        }
    }
}

pub fn has_side_effect(op: &Op) -> bool {
    match op {
        Op::Store { .. } | Op::StoreFormatted { .. } | Op::Atomic { .. } | Op::Barrier | Op::Export(_) => true,
        Op::LostJump => true,
        Op::Image(access) => matches!(access.action, ImageAction::Store { .. } | ImageAction::Atomic { .. }),
        _ => false,
    }
}

#[derive(Clone, Copy)]
pub struct ValueInfo {
    pub ty: Type,
    pub block: FlowBlock,
    pub origin: CodeOffset,
    pub draw_uniform: bool,
}

pub struct Graph {
    pub nodes: Vec<Node>,
    pub info: Vec<ValueInfo>,
    /// Each block's nodes have consecutive numbers.
    pub blocks: ByBlock<std::ops::Range<u32>>,
    /// A branch on a constant has become a jump here.
    pub exits: ByBlock<BlockExit>,
    pub conditions: ByBlock<Value>,
    /// Each word that was written to EXEC.
    pub exec_words: Vec<Value>,
    /// The value that each lowered operation became in the first modelled lane.
    pub lifted: Vec<Value>,
    /// A loop compares these values with themselves, which is what a waterfall loop becomes in lane form.
    pub waterfalls: FxHashSet<Value>,
    /// The image instructions whose descriptors are not draw-uniform.
    pub choosing: Vec<CodeOffset>,
}

impl Graph {
    pub const UNDEFINED: Value = Value(0);
    pub const FALSE: Value = Value(1);
    pub const TRUE: Value = Value(2);
    pub const ZERO: Value = Value(3);

    fn push(&mut self, node: Node, info: ValueInfo) -> Value {
        self.info.push(info);
        self.nodes.push(node);
        Value(self.nodes.len() as u32 - 1)
    }

    pub fn node(&self, value: Value) -> &Node {
        &self.nodes[value.index()]
    }

    pub fn info(&self, value: Value) -> ValueInfo {
        self.info[value.index()]
    }

    pub fn values(&self) -> impl DoubleEndedIterator<Item = Value> + use<> {
        (0..self.nodes.len() as u32).map(Value)
    }

    pub fn constant(&self, value: Value) -> Option<u32> {
        match *self.node(value) {
            Node::Pure(Op::Word(word)) => Some(word),
            Node::Pure(Op::Bool(truth)) => Some(truth.into()),
            Node::Undefined => Some(0),
            _ => None,
        }
    }

    pub fn is_draw_uniform(&self, value: Value) -> bool {
        self.info(value).draw_uniform
    }

    /// Lists the side effects and the branch conditions, from which liveness starts.
    pub fn roots(&self) -> impl Iterator<Item = Value> {
        let acts = |value: &Value| matches!(self.node(*value), Node::Ordered { op, .. } if has_side_effect(op));
        self.values().filter(acts).chain(self.conditions.0.iter().copied())
    }

    /// Returns `roots` and their transitive operands. It follows only the nodes that `enter` accepts.
    pub fn reach(&self, roots: impl Iterator<Item = Value>, enter: impl Fn(Value) -> bool) -> ValueSet {
        let mut marks = ValueSet::none(self);
        roots.for_each(|root| _ = marks.insert(root));
        // Operands come before their users, so one sweep backwards finds all but those that a loop's phi leads to.
        let mut work = Vec::new();
        for value in self.values().rev() {
            work.extend(marks.contains(value).then_some(value));
            while let Some(user) = work.pop() {
                if enter(user) {
                    self.node(user).for_each_use(|it| work.extend((marks.insert(it) && it > value).then_some(it)));
                }
            }
        }
        marks
    }

    /// Adds the nodes that `belongs` accepts to a set, until the set stops growing.
    pub fn fixpoint(&self, belongs: impl Fn(&Node, &ValueSet) -> bool) -> ValueSet {
        let mut marks = ValueSet::none(self);
        let mut phis = Vec::new();
        loop {
            phis.clear();
            for (value, node) in self.values().zip(&self.nodes) {
                if belongs(node, &marks) {
                    marks.insert(value);
                } else if let Node::Phi(_) = node {
                    phis.push(value);
                }
            }
            // Only a phi looks at later nodes.
            if !phis.iter().any(|&phi| !marks.contains(phi) && belongs(self.node(phi), &marks)) {
                return marks;
            }
        }
    }

    pub fn live(&self) -> ValueSet {
        self.reach(self.roots(), |_| true)
    }
}

/// A set of a graph's values.
#[derive(Clone)]
pub struct ValueSet(Vec<bool>);

impl ValueSet {
    pub fn none(graph: &Graph) -> Self {
        Self(vec![false; graph.nodes.len()])
    }

    pub fn contains(&self, value: Value) -> bool {
        self.0[value.index()]
    }

    /// Returns whether the value was not in the set yet.
    pub fn insert(&mut self, value: Value) -> bool {
        !std::mem::replace(&mut self.0[value.index()], true)
    }

    pub fn iter(&self) -> impl Iterator<Item = Value> {
        (0..self.0.len() as u32).map(Value).filter(|&value| self.contains(value))
    }
}

/// Adds nodes to the end of a graph. [`super::simplify`] has the constructors that fold.
pub struct Builder<'a> {
    pub graph: Graph,
    pub flow: &'a Flow,
    pub block: FlowBlock,
    pub origin: CodeOffset,
    /// By the node's hash, which spares a copy of each node. Of two with one hash, the later is kept.
    known: FxHashMap<u64, Value>,
    words: FxHashMap<u32, Value>,
}

impl<'a> Builder<'a> {
    pub fn new(flow: &'a Flow, expected_nodes: usize) -> Self {
        let blocks = flow.position.0.len();
        let graph = Graph {
            nodes: Vec::with_capacity(expected_nodes),
            info: Vec::with_capacity(expected_nodes),
            blocks: ByBlock::filled(0..0, blocks),
            exits: ByBlock::filled(BlockExit::End, blocks),
            conditions: ByBlock::filled(Graph::FALSE, blocks),
            exec_words: Vec::new(),
            lifted: Vec::new(),
            waterfalls: FxHashSet::default(),
            choosing: Vec::new(),
        };
        let known = FxHashMap::with_capacity_and_hasher(expected_nodes, Default::default());
        let mut builder =
            Self { graph, flow, block: FlowBlock::ENTRY, origin: CodeOffset(0), known, words: FxHashMap::default() };
        builder.intern(Node::Undefined, Type::Word);
        builder.intern(Node::Pure(Op::Bool(false)), Type::Bool);
        builder.intern(Node::Pure(Op::Bool(true)), Type::Bool);
        builder.word(0);
        builder
    }

    /// Whether the current block may use `value`.
    pub fn is_available(&self, value: Value) -> bool {
        let info = self.graph.info(value);
        info.draw_uniform || self.flow.dominates(info.block, self.block)
    }

    pub fn word(&mut self, word: u32) -> Value {
        *self.words.entry(word).or_insert_with(|| {
            self.graph.push(
                Node::Pure(Op::Word(word)),
                ValueInfo { ty: Type::Word, block: self.block, origin: self.origin, draw_uniform: true },
            )
        })
    }

    /// Returns an equal node that is available here, or else appends this one.
    #[inline]
    pub fn intern(&mut self, node: Node, ty: Type) -> Value {
        let hash = FxBuildHasher.hash_one(&node);
        if let Some(&value) = self.known.get(&hash)
            && *self.graph.node(value) == node
            && self.is_available(value)
        {
            return value;
        }
        let value = self.append(node, ty);
        self.known.insert(hash, value);
        value
    }

    pub fn append(&mut self, node: Node, ty: Type) -> Value {
        let mut draw_uniform = ty != Type::Double && cpu_can_compute(&node);
        if draw_uniform {
            node.for_each_operand(|operand| draw_uniform &= self.graph.is_draw_uniform(operand));
        }
        self.graph.push(node, ValueInfo { ty, block: self.block, origin: self.origin, draw_uniform })
    }
}

pub fn cpu_can_compute(node: &Node) -> bool {
    match node {
        Node::Pure(op) => matches!(
            op,
            Op::Word(_)
                | Op::Bool(_)
                | Op::Unary(..)
                | Op::Binary(..)
                | Op::Ternary(..)
                | Op::Select(..)
                | Op::Extract(..)
                | Op::CodeAddress { .. }
                | Op::Load { .. }
        ),
        Node::Mask(_) | Node::Input(Input::UserData(_) | Input::System(_)) | Node::Undefined => true,
        _ => false,
    }
}
