//! Writes a block's nodes, and finds each value wherever it is used.

use std::cell::{Cell, OnceCell, RefCell};

use naga::{DerivativeControl, Handle, Span};
use rustc_hash::FxHashMap;

use super::arithmetic;
use super::expr::{Expr, ScalarType};
use super::function::FunctionBuilder;
use super::globals::{Global, Globals};
use super::large::LargeModule;
use super::memory::LoadStart;
use crate::isa::micro::{Export, Op, Type, Value};
use crate::translate::bind::sites::Resource;
use crate::translate::bind::variant::Variant;
use crate::translate::flow::FlowBlock;
use crate::translate::graph::{Graph, Input, Node, has_side_effect};
use crate::translate::interface::Capabilities;
use crate::translate::link::StageInterface;
use crate::translate::{HostFetch, Lifted};

/// naga's HLSL and MSL writers recurse through unnamed expressions, so a chain of this many nodes ends in a name.
const MAX_UNNAMED_DEPTH: u8 = 8;

/// The words of a result. Those that nothing uses may be left out.
pub type ResultWords<'a> = Vec<Option<Expr<'a>>>;

/// Which words of a result are used, as a bit each.
#[derive(Clone, Copy)]
pub struct UsedWords(u16);

impl UsedWords {
    pub const ALL: Self = Self(u16::MAX);

    /// How many of `count` words lie up to the last used one.
    pub fn extent(self, count: usize) -> u32 {
        (u16::BITS - self.0.leading_zeros()).clamp(1, count as u32)
    }

    pub fn words<'a>(self, count: usize, mut word: impl FnMut(usize) -> Expr<'a>) -> ResultWords<'a> {
        (0..count).map(|index| (self.0 >> index & 1 != 0).then(|| word(index))).collect()
    }
}

pub struct Emitter<'a> {
    pub code: &'a FunctionBuilder<'a>,
    pub globals: &'a Globals<'a>,
    pub lifted: &'a Lifted,
    pub graph: &'a Graph,
    pub variant: &'a Variant,
    pub link: &'a StageInterface,
    pub fetches: &'a [HostFetch],
    pub adapter: &'a Capabilities,
    pub find_page: OnceCell<Handle<naga::Function>>,
    /// The words that the block has loaded since its last side effect.
    pub loaded: RefCell<FxHashMap<LoadStart, FxHashMap<u32, Expr<'a>>>>,
    pub notes: RefCell<Vec<String>>,
    /// The block being written.
    pub block: Cell<FlowBlock>,
    /// In lockstep, this is true in the waves whose own path leads through the current block.
    pub in_block: Cell<Option<Expr<'a>>>,
    next: OnceCell<Expr<'a>>,
    trips: OnceCell<Expr<'a>>,
    pub large: LargeModule,
    values: Vec<Cell<Option<Expr<'a>>>>,
    unnamed_depths: Vec<Cell<u8>>,
    results: RefCell<FxHashMap<Value, ResultWords<'a>>>,
    /// The variables of the values that are used outside their scope.
    saved: RefCell<FxHashMap<Value, Expr<'a>>>,
    phis: RefCell<FxHashMap<Value, Expr<'a>>>,
}

impl<'a> Emitter<'a> {
    pub fn new(
        code: &'a FunctionBuilder<'a>,
        globals: &'a Globals<'a>,
        lifted: &'a Lifted,
        variant: &'a Variant,
        link: &'a StageInterface,
        fetches: &'a [HostFetch],
        adapter: &'a Capabilities,
    ) -> Self {
        Self {
            code,
            globals,
            lifted,
            graph: &lifted.graph,
            variant,
            link,
            fetches,
            adapter,
            find_page: OnceCell::new(),
            loaded: RefCell::default(),
            notes: RefCell::new(lifted.notes.clone()),
            block: Cell::new(FlowBlock::ENTRY),
            in_block: Cell::new(None),
            next: OnceCell::new(),
            trips: OnceCell::new(),
            large: LargeModule::new(lifted, adapter),
            values: vec![Cell::new(None); lifted.graph.nodes.len()],
            unnamed_depths: vec![Cell::new(0); lifted.graph.nodes.len()],
            results: RefCell::default(),
            saved: RefCell::default(),
            phis: RefCell::default(),
        }
    }

    pub fn global(&self, global: Global) -> Expr<'a> {
        self.globals.get(self.code, global)
    }

    pub fn constant(&self, position: u32) -> Expr<'a> {
        self.globals.constant(self.code, position)
    }

    /// The variable that names the block to run next.
    pub fn next(&self) -> Expr<'a> {
        *self.next.get_or_init(|| self.code.variable("next", ScalarType::Unsigned))
    }

    /// The variable that counts the trips of all loops.
    pub fn trips(&self) -> Expr<'a> {
        *self.trips.get_or_init(|| self.code.variable("trips", ScalarType::Unsigned))
    }

    pub fn has_looped(&self) -> bool {
        self.trips.get().is_some()
    }

    pub fn note(&self, note: &str) {
        let mut notes = self.notes.borrow_mut();
        if !notes.iter().any(|other| other == note) {
            notes.push(note.into());
        }
    }

    pub fn get(&self, value: Value) -> Expr<'a> {
        let info = self.graph.info(value);
        if let Some(bits) = self.graph.constant(value) {
            return if info.ty == Type::Bool { self.code.truth(bits != 0) } else { self.code.word(bits) };
        }
        if let Node::Input(Input::Barycentric { perspective, axis }) = *self.graph.node(value) {
            return self.barycentric(perspective, axis);
        }
        if info.draw_uniform {
            let word = self.constant(self.lifted.binder.hoisted[&value]);
            return if info.ty == Type::Bool { word.differs(0) } else { word };
        }
        match self.values[value.index()].get().filter(|_| self.lifted.scopes.sees(self.block.get(), info.block)) {
            Some(expr) => expr,
            None => self.variable(&self.saved, value, ScalarType::Unsigned).load(),
        }
    }

    pub fn word(&self, value: Value) -> Expr<'a> {
        self.get(value).word()
    }

    pub fn float(&self, value: Value) -> Expr<'a> {
        self.get(value).float()
    }

    pub fn all(&self, values: &[Value]) -> Vec<Expr<'a>> {
        values.iter().map(|&value| self.get(value)).collect()
    }

    /// A word's variable takes the scalar type of its first use.
    fn variable(&self, of: &RefCell<FxHashMap<Value, Expr<'a>>>, value: Value, word_kind: ScalarType) -> Expr<'a> {
        let info = self.graph.info(value);
        let kind = match info.ty {
            Type::Bool => ScalarType::Bool,
            Type::Double => ScalarType::Double,
            Type::Word => word_kind,
        };
        *of.borrow_mut()
            .entry(value)
            .or_insert_with(|| self.code.variable(&format!("from_{:04x}", info.origin.0), kind))
    }

    /// In lockstep, a wave that is not in the current block leaves the variable unchanged.
    pub fn assign(&self, variable: Expr<'a>, value: Expr<'a>) {
        variable.store(self.in_block.get().map_or(value, |in_block| in_block.pick(value, variable.load())));
    }

    /// All operands are read before any phi is set.
    pub fn set_phis(&self, from: FlowBlock, to: FlowBlock) {
        let operand = |phi: Value| match self.graph.node(phi) {
            Node::Phi(incoming) => incoming.iter().find(|&&(block, value)| block == from && value != Graph::UNDEFINED),
            _ => None,
        };
        let moves: Vec<_> = self.nodes_of(to).filter_map(|phi| Some((phi, self.get(operand(phi)?.1)))).collect();
        for (phi, value) in moves {
            self.assign(self.variable(&self.phis, phi, value.kind), value);
        }
    }

    fn nodes_of(&self, block: FlowBlock) -> impl Iterator<Item = Value> {
        let is_written = |&value: &Value| self.lifted.on_device.contains(value) && !self.graph.is_draw_uniform(value);
        self.graph.blocks[block].clone().map(Value).filter(is_written)
    }

    pub fn nodes(&self, block: FlowBlock) {
        self.block.set(block);
        self.loaded.borrow_mut().clear();
        for value in self.nodes_of(block) {
            let origin = self.graph.info(value).origin.0;
            self.code.span.set(Span::new(origin, origin + 4));
            let mut depth = 0;
            self.graph.node(value).for_each_operand(|it| depth = depth.max(self.unnamed_depths[it.index()].get()));
            self.unnamed_depths[value.index()].set(MAX_UNNAMED_DEPTH.min(depth + 1));
            let Some(expr) = self.node(value).map(|expr| self.split_long_run(expr)) else { continue };
            if depth == MAX_UNNAMED_DEPTH {
                self.code.name(expr);
                self.unnamed_depths[value.index()].set(0);
            }
            self.values[value.index()].set(Some(expr));
            if self.lifted.scopes.escapes(value) {
                self.assign(self.variable(&self.saved, value, expr.kind), expr);
            }
        }
        self.code.span.set(Span::UNDEFINED);
    }

    fn node(&self, value: Value) -> Option<Expr<'a>> {
        Some(match *self.graph.node(value) {
            Node::Pure(ref op) => self.pure(value, op),
            Node::Ordered { ref op, guard, lane } => {
                let words = self.ordered(value, op, guard, lane);
                self.results.borrow_mut().insert(value, words);
                return None;
            }
            Node::Mask(bit) => self.get(bit).pick(1, 0),
            Node::FirstLane { value, exec } => self.first_lane(self.get(value), exec.map(|word| self.word(word))),
            Node::Derivative { value, vertical, fine } => self
                .get(value)
                .derivative(vertical, if fine { DerivativeControl::Fine } else { DerivativeControl::Coarse }),
            // Most barycentrics only select an interpolation mode. `get` loads the few that are used as numbers.
            Node::Input(Input::Barycentric { .. }) => return None,
            Node::Input(input) => self.global(Global::Input(input)).load(),
            Node::Phi(_) => self.variable(&self.phis, value, ScalarType::Unsigned).load(),
            Node::Undefined | Node::OtherLane => self.code.word(0),
        })
    }

    fn pure(&self, value: Value, op: &Op) -> Expr<'a> {
        match *op {
            Op::Unary(op, a) => arithmetic::unary(op, self.get(a)),
            Op::Binary(op, a, b) => arithmetic::binary(op, self.get(a), self.get(b)),
            Op::Ternary(op, a, b, c) => arithmetic::ternary(op, self.get(a), self.get(b), self.get(c)),
            Op::Select(condition, yes, no) => self.get(condition).pick(self.get(yes), self.get(no)),
            Op::Extract(result, word) => {
                let word = self.results.borrow().get(&result).and_then(|words| *words.get(usize::from(word))?);
                word.unwrap_or_else(|| self.code.word(0))
            }
            Op::Lane => self.lane(),
            Op::LaneBit(low, high) => self.lane_bit(self.word(low), self.word(high)),
            Op::Ballot(condition, half) => self.ballot(self.get(condition), half),
            Op::Shuffle { value, lane } => self.shuffle(self.get(value), self.word(lane)),
            Op::QuadShuffle { value, lanes } => self.quad_shuffle(self.float(value), lanes),
            Op::Interpolate { attribute, i, j } => self.interpolate(value, attribute, [i, j]),
            Op::Parameter { attribute, which } => self.parameter(value, attribute, which),
            _ => self.code.word(0),
        }
    }

    fn ordered(&self, value: Value, op: &Op, guard: Value, lane: u8) -> ResultWords<'a> {
        let guard = || self.in_block.get().unwrap_or_else(|| self.code.truth(true)) & self.get(guard);
        let wanted = UsedWords(self.lifted.scopes.wanted_words(value));
        if has_side_effect(op) {
            self.loaded.borrow_mut().clear();
        }
        if let Some(Resource::Buffer(_)) = self.lifted.binder.sites.of.get(&value) {
            self.large.note_buffer_access();
        }
        match (op, self.lifted.binder.sites.of.get(&value).copied()) {
            (Op::Barrier, _) => {
                self.code
                    .statement(naga::Statement::ControlBarrier(naga::Barrier::WORK_GROUP | naga::Barrier::STORAGE));
                ResultWords::new()
            }
            (Op::LostJump, _) => {
                self.code.when(guard(), || self.report_lost_jump());
                ResultWords::new()
            }
            (Op::Export(export), _) => {
                self.export(export, guard(), lane);
                ResultWords::new()
            }
            (Op::Image(access), Some(Resource::Texture(texture))) => self.read_texture(texture, access),
            (Op::Image(access), Some(Resource::Stored(image))) => self.stored_image(image, access, &guard, wanted),
            (_, Some(Resource::Buffer(buffer))) => self.memory(op, Some(buffer), &guard, wanted),
            _ => self.memory(op, None, &guard, wanted),
        }
    }

    fn export(&self, export: &Export, guard: Expr<'a>, lane: u8) {
        if export.valid_mask && guard.constant() != Some(1) {
            self.global(Global::Discarded).store(!guard);
        }
        let channels = self.exported_channels(export);
        self.code.when(guard, || {
            for (channel, value) in (0..).zip(channels).filter_map(|(channel, value)| Some((channel, value?))) {
                self.global(Global::Export(export.target, lane)).at(channel).store(value);
            }
        });
    }
}
