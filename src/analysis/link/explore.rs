//! Walks all the code that a program can reach, once for each chain of calls that leads to it.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::Guest;
use super::symbols::{RunId, Stepper, Symbol, SymbolicState, Symbols};
use super::targets::{self, Resolution};
use crate::analysis::extent::{MAX_BRANCHES, MAX_UNKNOWN};
use crate::analysis::layout::{CodeLayout, is_jump};
use crate::analysis::{MAX_WORDS, ProgramSetup};
use crate::capture::Address;
use crate::isa::{Instruction, Location, Opcode};

/// A chain of calls, by its position in [`Explorer::frames`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FrameId(pub usize);

/// An instruction under one chain of calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CodePoint {
    pub frame: FrameId,
    pub address: Address,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct CallSite {
    pub from: CodePoint,
    returns_to: Address,
    callee: Address,
}

pub struct CodeRun {
    pub start: CodePoint,
    /// The end of its last instruction.
    pub end: Address,
    /// Where its relative branch goes.
    pub branch: Option<Address>,
    /// The state at the end of each predecessor. The key None stands for the program's start.
    edges: BTreeMap<Option<RunId>, SymbolicState>,
    entry: Option<SymbolicState>,
}

/// A jump's symbolic target, and the addresses that it resolved to.
pub struct TargetQuery {
    target: JumpTarget,
    guards: Vec<(Symbol, bool)>,
    pub resolution: Resolution,
}

#[derive(Clone, Copy)]
enum JumpTarget {
    Computed([Symbol; 2]),
    /// The bytes from the entry.
    Relative(u64),
}

impl TargetQuery {
    pub fn resolve(&self, symbols: &Symbols, guest: &mut Guest, setup: ProgramSetup) -> Resolution {
        match self.target {
            JumpTarget::Computed(target) => targets::find(symbols, guest, setup, target, &self.guards),
            JumpTarget::Relative(distance) => {
                let address = guest.entry + distance;
                guest.word(address).map_or(Resolution::NotCaptured(address), |_| Resolution::Certain(address))
            }
        }
    }
}

/// The jump that ends a run.
pub struct RunExit {
    pub from: CodePoint,
    pub query: TargetQuery,
    pub targets: BTreeSet<CodePoint>,
    /// The code that the listing shows after the jump while it has no target.
    pub listed_after: BTreeSet<CodePoint>,
    pub recurses: bool,
    next: Address,
    is_call: bool,
    state: SymbolicState,
}

pub struct Explorer<'a, 'g> {
    pub guest: &'a mut Guest<'g>,
    setup: ProgramSetup,
    pub symbols: Symbols,
    /// The call that opens each frame. The program's own frame is the first, and has none.
    pub frames: Vec<Option<CallSite>>,
    frame_ids: FxHashMap<CallSite, FrameId>,
    pub runs: Vec<CodeRun>,
    run_ids: FxHashMap<CodePoint, RunId>,
    pub jumps: BTreeMap<RunId, RunExit>,
    /// Runs are ordered by their calls' addresses and then their own, so a routine is done before the code after its
    /// call.
    pending: BTreeSet<(Vec<Address>, RunId)>,
    /// The instructions stepped so far, and those of them that did not decode.
    steps: usize,
    undecoded: BTreeSet<Address>,
}

impl FrameId {
    pub const PROGRAM: Self = Self(0);
}

impl<'a, 'g> Explorer<'a, 'g> {
    pub fn new(guest: &'a mut Guest<'g>, setup: ProgramSetup) -> Self {
        let (symbols, frame_ids, runs, run_ids, jumps, pending, undecoded) = Default::default();
        Self {
            guest,
            setup,
            symbols,
            frames: vec![None],
            frame_ids,
            runs,
            run_ids,
            jumps,
            pending,
            steps: 0,
            undecoded,
        }
    }

    /// Returns None if the program exceeds a limit.
    pub fn explore(&mut self) -> Option<()> {
        let state = SymbolicState::at_entry(&mut self.symbols);
        self.add_edge(None, CodePoint { frame: FrameId::PROGRAM, address: self.guest.entry }, state);
        while !self.pending.is_empty() {
            while let Some((_, run)) = self.pending.pop_first() {
                self.visit(run)?;
            }
            // A later edge may have given a phi another operand without changing any state, so resolve again.
            for run in self.jumps.keys().copied().collect::<Vec<_>>() {
                self.resolve(run)?;
            }
            if self.pending.is_empty() && self.guest.is_dump {
                self.list_code_after_jump();
            }
        }
        Some(())
    }

    /// The calls that lead to a frame, the latest first.
    fn calls(&self, frame: FrameId) -> impl Iterator<Item = CallSite> {
        std::iter::successors(self.frames[frame.0], |call| self.frames[call.from.frame.0])
    }

    fn add_edge(&mut self, from: Option<RunId>, to: CodePoint, state: SymbolicState) {
        let id = *self.run_ids.entry(to).or_insert_with(|| {
            self.runs.push(CodeRun { start: to, end: to.address, branch: None, edges: BTreeMap::new(), entry: None });
            RunId(self.runs.len() - 1)
        });
        if self.runs[id.0].edges.get(&from) != Some(&state) {
            self.runs[id.0].edges.insert(from, state);
            let mut order: Vec<_> = self.calls(to.frame).map(|call| call.from.address).collect();
            order.reverse();
            order.push(to.address);
            self.pending.insert((order, id));
        }
    }

    fn charge_steps(&mut self, steps: usize) -> Option<()> {
        self.steps += steps;
        (self.steps <= 2 * MAX_WORDS && self.runs.len() <= 2 * MAX_BRANCHES).then_some(())
    }

    fn visit(&mut self, id: RunId) -> Option<()> {
        self.charge_steps(self.runs[id.0].edges.len())?;
        let run = &mut self.runs[id.0];
        let entry =
            SymbolicState::join(id, &run.edges.values().collect::<Vec<_>>(), run.entry.as_ref(), &mut self.symbols);
        if run.entry.replace(entry.clone()).as_ref() == Some(&entry) {
            return Some(());
        }
        let (mut here, mut stepper) = (run.start, Stepper::new(entry, id, &mut self.symbols));
        while let Some(instruction) = self.guest.instruction(here.address, self.setup) {
            let distance = here.address.get().wrapping_sub(self.guest.entry.get());
            let next = CodePoint { address: here.address + instruction.length.into(), ..here };
            let target = match instruction.branch_target() {
                Some(bytes) => Some(JumpTarget::Relative(distance.wrapping_add_signed(bytes))),
                None if is_jump(&instruction) => {
                    Some(JumpTarget::Computed([0, 1].map(|word| stepper.read(&instruction.sources[0], word))))
                }
                None => None,
            };
            let condition = stepper.step(&instruction, distance);
            run.end = run.end.max(next.address);
            self.steps += 1;
            self.undecoded.extend((instruction.opcode == Opcode::Unknown).then_some(here.address));
            if let Some(target) = target {
                let state = stepper.state;
                return self.leave(id, here, &instruction, target, condition, state);
            }
            if instruction.opcode == Opcode::SCodeEnd
                || !CodeLayout::default().falls_through(&instruction)
                || self.undecoded.len() >= MAX_UNKNOWN
                || self.steps > 2 * MAX_WORDS
            {
                break;
            }
            if self.run_ids.contains_key(&next) {
                let state = stepper.state;
                self.add_edge(Some(id), next, state);
                break;
            }
            here = next;
        }
        self.charge_steps(0)
    }

    /// Follows the branch or the jump that ends a run.
    fn leave(
        &mut self,
        id: RunId,
        from: CodePoint,
        instruction: &Instruction,
        target: JumpTarget,
        condition: Option<Symbol>,
        state: SymbolicState,
    ) -> Option<()> {
        let next = from.address + instruction.length.into();
        if let (JumpTarget::Relative(distance), false) = (target, is_jump(instruction)) {
            let leaving = |taken| condition.map_or_else(|| state.clone(), |condition| state.guarded(condition, taken));
            let address = self.guest.entry + distance;
            if self.guest.word(address).is_some() && address != next {
                self.runs[id.0].branch = Some(address);
                self.add_edge(Some(id), CodePoint { address, ..from }, leaving(true));
            }
            if address == next {
                self.add_edge(Some(id), CodePoint { address, ..from }, state);
            } else if instruction.opcode != Opcode::SBranch {
                self.add_edge(Some(id), CodePoint { address: next, ..from }, leaving(false));
            }
            return Some(());
        }
        let is_call = instruction.destinations.first().is_some_and(|link| link.location != Location::Null);
        let query = TargetQuery { target, guards: state.guards.clone(), resolution: Resolution::Unknown };
        let (targets, listed_after) =
            self.jumps.remove(&id).map(|exit| (exit.targets, exit.listed_after)).unwrap_or_default();
        self.jumps.insert(id, RunExit { from, query, targets, listed_after, recurses: false, next, is_call, state });
        self.resolve(id)
    }

    fn resolve(&mut self, id: RunId) -> Option<()> {
        let mut exit = self.jumps.remove(&id)?;
        exit.query.resolution = exit.query.resolve(&self.symbols, self.guest, self.setup);
        let addresses = match &exit.query.resolution {
            Resolution::Certain(address) if address.get().is_multiple_of(4) => vec![*address],
            Resolution::Likely(addresses) => addresses.iter().copied().collect(),
            // The symbols cannot follow a return address through scratch memory.
            Resolution::Unknown if !exit.is_call => {
                self.calls(exit.from.frame).map(|it| it.returns_to).take(1).collect()
            }
            _ => Vec::new(),
        };
        for address in addresses {
            match self.destination(&exit, address) {
                Some(point) => _ = exit.targets.insert(point),
                None => exit.recurses = true,
            }
        }
        if exit.is_call && exit.targets.is_empty() && exit.query.resolution != Resolution::Skipped {
            exit.listed_after.extend(self.guest.word(exit.next).map(|_| CodePoint { address: exit.next, ..exit.from }));
        }
        for &point in exit.targets.iter().chain(&exit.listed_after) {
            self.add_edge(Some(id), point, exit.state.clone());
        }
        let steps = 1 + exit.targets.len() + exit.listed_after.len();
        self.jumps.insert(id, exit);
        self.charge_steps(steps)
    }

    /// Where a jump to `address` lands: back in a caller, in a new frame, or in its own. None for recursion.
    fn destination(&mut self, exit: &RunExit, address: Address) -> Option<CodePoint> {
        let from = exit.from;
        if let Some(call) = self.calls(from.frame).find(|call| call.returns_to == address) {
            return Some(CodePoint { address, ..call.from });
        }
        if !exit.is_call {
            return Some(CodePoint { address, ..from });
        }
        if self.calls(from.frame).any(|call| call.callee == address) {
            return None;
        }
        let call = CallSite { from, returns_to: exit.next, callee: address };
        let frame = *self.frame_ids.entry(call).or_insert_with(|| {
            self.frames.push(Some(call));
            FrameId(self.frames.len() - 1)
        });
        Some(CodePoint { frame, address })
    }

    /// In a dump, treats the first unreached code after the first unresolved jump as a possible target, so that it is
    /// listed.
    fn list_code_after_jump(&mut self) {
        let is_lost = |exit: &RunExit| exit.targets.is_empty() && exit.query.resolution != Resolution::Skipped;
        let Some((&id, exit)) = self.jumps.iter_mut().find(|(_, exit)| is_lost(exit) && !exit.is_call) else { return };
        let mut covered: Vec<_> = self.runs.iter().map(|run| (run.start.address, run.end)).collect();
        covered.sort_unstable();
        self.steps += covered.len();
        let mut address = exit.next;
        for (start, end) in covered {
            if start > address && self.guest.is_code(address, self.setup) {
                break;
            }
            address = address.max(end);
        }
        if self.guest.is_code(address, self.setup) {
            let (point, state) = (CodePoint { address, ..exit.from }, exit.state.clone());
            exit.listed_after.insert(point);
            self.add_edge(Some(id), point, state);
        }
    }
}
