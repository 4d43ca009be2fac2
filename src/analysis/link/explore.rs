//! Walks all the code that a program can reach, once for each chain of calls that leads to it.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::Guest;
use super::symbols::{RunId, State, Stepper, Symbol, Symbols};
use super::targets::{self, Answer};
use crate::analysis::extent::{MOST_BRANCHES, MOST_UNKNOWN};
use crate::analysis::layout::{Layout, is_jump};
use crate::analysis::{MOST_WORDS, Setup};
use crate::capture::Address;
use crate::isa::{Instruction, Location, Opcode};

/// A chain of calls, by its position in [`Explorer::frames`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FrameId(pub usize);

/// An instruction under one chain of calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Spot {
    pub frame: FrameId,
    pub address: Address,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Call {
    pub from: Spot,
    returns_to: Address,
    callee: Address,
}

pub struct Run {
    pub start: Spot,
    /// The end of its last instruction.
    pub end: Address,
    /// Where its relative branch goes.
    pub branch: Option<Address>,
    /// What each run that leads here leaves. The program's start has no run before it.
    edges: BTreeMap<Option<RunId>, State>,
    entry: Option<State>,
}

/// A jump's target in symbols, and what it came to.
pub struct Question {
    target: Target,
    guards: Vec<(Symbol, bool)>,
    pub answer: Answer,
}

#[derive(Clone, Copy)]
enum Target {
    Computed([Symbol; 2]),
    /// The bytes from the entry.
    Relative(u64),
}

impl Question {
    pub fn ask(&self, symbols: &Symbols, guest: &mut Guest, setup: Setup) -> Answer {
        match self.target {
            Target::Computed(target) => targets::find(symbols, guest, setup, target, &self.guards),
            Target::Relative(distance) => {
                let address = guest.entry + distance;
                guest.word(address).map_or(Answer::NotCaptured(address), |_| Answer::Certain(address))
            }
        }
    }
}

/// The jump that ends a run.
pub struct Exit {
    pub from: Spot,
    pub question: Question,
    pub targets: BTreeSet<Spot>,
    /// What is listed behind it while it has no target.
    pub onward: BTreeSet<Spot>,
    pub recurses: bool,
    next: Address,
    is_call: bool,
    state: State,
}

pub struct Explorer<'a, 'g> {
    pub guest: &'a mut Guest<'g>,
    setup: Setup,
    pub symbols: Symbols,
    /// The call that opens each frame. The program's own frame is the first, and has none.
    pub frames: Vec<Option<Call>>,
    frame_ids: FxHashMap<Call, FrameId>,
    pub runs: Vec<Run>,
    run_ids: FxHashMap<Spot, RunId>,
    pub jumps: BTreeMap<RunId, Exit>,
    /// By the addresses of the calls and then of the run, so that a routine is done before what follows its call.
    pending: BTreeSet<(Vec<Address>, RunId)>,
    /// The instructions stepped so far, and those of them that did not decode.
    steps: usize,
    undecoded: BTreeSet<Address>,
}

impl FrameId {
    pub const PROGRAM: Self = Self(0);
}

impl<'a, 'g> Explorer<'a, 'g> {
    pub fn new(guest: &'a mut Guest<'g>, setup: Setup) -> Self {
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

    /// None if the program is past a limit.
    pub fn explore(&mut self) -> Option<()> {
        let state = State::at_entry(&mut self.symbols);
        self.send(None, Spot { frame: FrameId::PROGRAM, address: self.guest.entry }, state);
        while !self.pending.is_empty() {
            while let Some((_, run)) = self.pending.pop_first() {
                self.visit(run)?;
            }
            // A later edge may have added to a phi, which changes no state.
            for run in self.jumps.keys().copied().collect::<Vec<_>>() {
                self.resolve(run)?;
            }
            if self.pending.is_empty() && self.guest.is_dump {
                self.list_onward();
            }
        }
        Some(())
    }

    /// The calls that lead to a frame, the latest first.
    fn calls(&self, frame: FrameId) -> impl Iterator<Item = Call> {
        std::iter::successors(self.frames[frame.0], |call| self.frames[call.from.frame.0])
    }

    fn send(&mut self, from: Option<RunId>, to: Spot, state: State) {
        let id = *self.run_ids.entry(to).or_insert_with(|| {
            self.runs.push(Run { start: to, end: to.address, branch: None, edges: BTreeMap::new(), entry: None });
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

    fn spend(&mut self, steps: usize) -> Option<()> {
        self.steps += steps;
        (self.steps <= 2 * MOST_WORDS && self.runs.len() <= 2 * MOST_BRANCHES).then_some(())
    }

    fn visit(&mut self, id: RunId) -> Option<()> {
        self.spend(self.runs[id.0].edges.len())?;
        let run = &mut self.runs[id.0];
        let entry = State::join(id, &run.edges.values().collect::<Vec<_>>(), run.entry.as_ref(), &mut self.symbols);
        if run.entry.replace(entry.clone()).as_ref() == Some(&entry) {
            return Some(());
        }
        let (mut here, mut stepper) = (run.start, Stepper::new(entry, id, &mut self.symbols));
        while let Some(instruction) = self.guest.instruction(here.address, self.setup) {
            let distance = here.address.get().wrapping_sub(self.guest.entry.get());
            let next = Spot { address: here.address + instruction.length.into(), ..here };
            let target = match instruction.branch_target() {
                Some(bytes) => Some(Target::Relative(distance.wrapping_add_signed(bytes))),
                None if is_jump(&instruction) => {
                    Some(Target::Computed([0, 1].map(|word| stepper.read(&instruction.sources[0], word))))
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
                || !Layout::default().falls_through(&instruction)
                || self.undecoded.len() >= MOST_UNKNOWN
                || self.steps > 2 * MOST_WORDS
            {
                break;
            }
            if self.run_ids.contains_key(&next) {
                let state = stepper.state;
                self.send(Some(id), next, state);
                break;
            }
            here = next;
        }
        self.spend(0)
    }

    /// Follows the branch or the jump that ends a run.
    fn leave(
        &mut self,
        id: RunId,
        from: Spot,
        instruction: &Instruction,
        target: Target,
        condition: Option<Symbol>,
        state: State,
    ) -> Option<()> {
        let next = from.address + instruction.length.into();
        if let (Target::Relative(distance), false) = (target, is_jump(instruction)) {
            let leaving = |taken| condition.map_or_else(|| state.clone(), |condition| state.guarded(condition, taken));
            let address = self.guest.entry + distance;
            if self.guest.word(address).is_some() && address != next {
                self.runs[id.0].branch = Some(address);
                self.send(Some(id), Spot { address, ..from }, leaving(true));
            }
            if address == next {
                self.send(Some(id), Spot { address, ..from }, state);
            } else if instruction.opcode != Opcode::SBranch {
                self.send(Some(id), Spot { address: next, ..from }, leaving(false));
            }
            return Some(());
        }
        let is_call = instruction.destinations.first().is_some_and(|link| link.location != Location::Null);
        let question = Question { target, guards: state.guards.clone(), answer: Answer::Unknown };
        let (targets, onward) = self.jumps.remove(&id).map(|exit| (exit.targets, exit.onward)).unwrap_or_default();
        self.jumps.insert(id, Exit { from, question, targets, onward, recurses: false, next, is_call, state });
        self.resolve(id)
    }

    fn resolve(&mut self, id: RunId) -> Option<()> {
        let mut exit = self.jumps.remove(&id)?;
        exit.question.answer = exit.question.ask(&self.symbols, self.guest, self.setup);
        let addresses = match &exit.question.answer {
            Answer::Certain(address) if address.get().is_multiple_of(4) => vec![*address],
            Answer::Likely(addresses) => addresses.iter().copied().collect(),
            // A return address that went through scratch memory is lost to the symbols.
            Answer::Unknown if !exit.is_call => self.calls(exit.from.frame).map(|it| it.returns_to).take(1).collect(),
            _ => Vec::new(),
        };
        for address in addresses {
            match self.destination(&exit, address) {
                Some(spot) => _ = exit.targets.insert(spot),
                None => exit.recurses = true,
            }
        }
        if exit.is_call && exit.targets.is_empty() && exit.question.answer != Answer::Skipped {
            exit.onward.extend(self.guest.word(exit.next).map(|_| Spot { address: exit.next, ..exit.from }));
        }
        for &spot in exit.targets.iter().chain(&exit.onward) {
            self.send(Some(id), spot, exit.state.clone());
        }
        let steps = 1 + exit.targets.len() + exit.onward.len();
        self.jumps.insert(id, exit);
        self.spend(steps)
    }

    /// Where a jump to `address` lands: back in a caller, in a new frame, or in its own. None for recursion.
    fn destination(&mut self, exit: &Exit, address: Address) -> Option<Spot> {
        let from = exit.from;
        if let Some(call) = self.calls(from.frame).find(|call| call.returns_to == address) {
            return Some(Spot { address, ..call.from });
        }
        if !exit.is_call {
            return Some(Spot { address, ..from });
        }
        if self.calls(from.frame).any(|call| call.callee == address) {
            return None;
        }
        let call = Call { from, returns_to: exit.next, callee: address };
        let frame = *self.frame_ids.entry(call).or_insert_with(|| {
            self.frames.push(Some(call));
            FrameId(self.frames.len() - 1)
        });
        Some(Spot { frame, address })
    }

    /// Takes the first code that nothing reaches, behind a dump's first lost jump, as a place where that may go.
    fn list_onward(&mut self) {
        let is_lost = |exit: &Exit| exit.targets.is_empty() && exit.question.answer != Answer::Skipped;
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
            let (spot, state) = (Spot { address, ..exit.from }, exit.state.clone());
            exit.onward.insert(spot);
            self.send(Some(id), spot, state);
        }
    }
}
