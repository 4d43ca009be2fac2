//! Works out where a jump may go, from its symbols and one draw's user data and memory.
//!
//! A draw-uniform target has one value. Otherwise the search tries each value of what it depends on: a table's
//! index, a condition, or the edge by which a run was entered. That is a guess, so such a jump is checked when it runs.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::Guest;
use super::symbols::{RunId, Symbol, SymbolNode, Symbols};
use crate::analysis::ProgramSetup;
use crate::capture::Address;
use crate::isa::micro::{Binary, Half};
use crate::pm4::BufferDescriptor;

/// The most entries that are read from one table.
const MAX_ENTRIES: u32 = 256;
/// These bound one jump's search: its total guesses, its nested guesses, and the depth of an expression.
const MAX_GUESSES: u32 = 4 * MAX_ENTRIES;
const MAX_NESTED_GUESSES: usize = 8;
const MAX_DEPTH: u32 = 96;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Resolution {
    Certain(Address),
    /// A draw-uniform branch leads past the jump.
    Skipped,
    Likely(BTreeSet<Address>),
    NotCaptured(Address),
    #[default]
    Unknown,
}

/// The unknown whose values are tried next. If there are two, the later variant is tried first.
#[derive(Clone, Copy)]
enum Guess {
    Nothing,
    Condition(Symbol),
    Edge { run: RunId, edges: usize },
    Index { symbol: Symbol, step: u32 },
}

impl Guess {
    const fn rank(self) -> u8 {
        match self {
            Self::Nothing => 0,
            Self::Condition(_) => 1,
            Self::Edge { .. } => 2,
            Self::Index { .. } => 3,
        }
    }
}

type Evaluation = Result<u32, Guess>;

pub fn find(
    symbols: &Symbols,
    guest: &mut Guest,
    setup: ProgramSetup,
    target: [Symbol; 2],
    guards: &[(Symbol, bool)],
) -> Resolution {
    let (values, edges, memo, found) = Default::default();
    let mut search =
        TargetSearch { symbols, guest, setup, target, guards, values, edges, memo, found, missing: None, guesses: 0 };
    let (address, missing) = (search.address(), search.missing);
    match address {
        Ok(address) if search.guest.is_code(address, setup) => Resolution::Certain(address),
        _ if search.is_ruled_out() => Resolution::Skipped,
        Ok(address) if search.guest.word(address).is_some() => Resolution::Certain(address),
        Ok(address) => Resolution::NotCaptured(address),
        Err(guess) => {
            search.try_each(guess);
            match missing {
                Some(address) => Resolution::NotCaptured(address),
                None if search.found.is_empty() => Resolution::Unknown,
                None => Resolution::Likely(search.found),
            }
        }
    }
}

struct TargetSearch<'a, 'g> {
    symbols: &'a Symbols,
    guest: &'a mut Guest<'g>,
    setup: ProgramSetup,
    target: [Symbol; 2],
    guards: &'a [(Symbol, bool)],
    /// The current guesses.
    values: FxHashMap<Symbol, u32>,
    edges: FxHashMap<RunId, usize>,
    /// The values that have been computed under those guesses.
    memo: FxHashMap<Symbol, Evaluation>,
    found: BTreeSet<Address>,
    /// The first load that failed.
    missing: Option<Address>,
    guesses: u32,
}

impl TargetSearch<'_, '_> {
    fn address(&mut self) -> Result<Address, Guess> {
        Ok(Address::from_words(self.value(self.target[0], 0)?, self.value(self.target[1], 0)?))
    }

    fn is_ruled_out(&mut self) -> bool {
        self.guards.iter().any(|&(condition, truth)| self.value(condition, 0).is_ok_and(|bits| (bits != 0) != truth))
    }

    /// Tries each value of the unknown, and returns whether any of them leads to code.
    fn try_each(&mut self, guess: Guess) -> bool {
        if self.values.len() + self.edges.len() >= MAX_NESTED_GUESSES {
            return false;
        }
        let mut any = false;
        match guess {
            Guess::Nothing => {}
            Guess::Condition(symbol) => (0..2).for_each(|truth| any |= self.try_value(symbol, truth) == Some(true)),
            Guess::Edge { run, edges } => {
                for edge in 0..edges {
                    self.edges.insert(run, edge);
                    any |= self.follow() == Some(true);
                }
                self.edges.remove(&run);
            }
            Guess::Index { symbol, step } => {
                let largest = self.largest(symbol).filter(|largest| largest / step < MAX_ENTRIES);
                for entry in 0..largest.map_or(MAX_ENTRIES, |largest| largest / step + 1) {
                    match self.try_value(symbol, entry * step) {
                        // With no bound on its index, a table ends at the first word that is no entry.
                        Some(false) if largest.is_none() && any => break,
                        is_code => any |= is_code == Some(true),
                    }
                }
            }
        }
        any
    }

    fn try_value(&mut self, symbol: Symbol, value: u32) -> Option<bool> {
        self.values.insert(symbol, value);
        let is_code = self.follow();
        self.values.remove(&symbol);
        is_code
    }

    /// Returns whether the current guesses lead to code, or None if a branch rules them out.
    fn follow(&mut self) -> Option<bool> {
        self.memo.clear();
        self.guesses += 1;
        if self.guesses > MAX_GUESSES || self.is_ruled_out() {
            return None;
        }
        Some(match self.address() {
            Ok(address) => {
                let is_code = self.found.contains(&address) || self.guest.is_code(address, self.setup);
                self.found.extend(is_code.then_some(address));
                is_code
            }
            Err(guess) => self.try_each(guess),
        })
    }

    /// The largest value of an index that is clamped or masked.
    fn largest(&mut self, index: Symbol) -> Option<u32> {
        match *self.symbols.node(index) {
            SymbolNode::Binary(Binary::MinUnsigned | Binary::MinSigned | Binary::And, a, b) => {
                self.value(b, 0).or_else(|_| self.value(a, 0)).ok()
            }
            SymbolNode::Binary(Binary::ShiftRight, _, count) => Some(u32::MAX.wrapping_shr(self.value(count, 0).ok()?)),
            _ => None,
        }
    }

    fn value(&mut self, symbol: Symbol, depth: u32) -> Evaluation {
        if let Some(outcome) = self.values.get(&symbol).map(|&value| Ok(value)).or(self.memo.get(&symbol).copied()) {
            return outcome;
        }
        if depth > MAX_DEPTH {
            return Err(Guess::Nothing);
        }
        // This entry ends the recursion if a loop computes the value from itself.
        self.memo.insert(symbol, Err(Guess::Nothing));
        let outcome = self.compute(symbol, depth + 1);
        self.memo.insert(symbol, outcome);
        outcome
    }

    fn compute(&mut self, symbol: Symbol, depth: u32) -> Evaluation {
        let symbols = self.symbols;
        match *symbols.node(symbol) {
            SymbolNode::Word(word) => Ok(word),
            SymbolNode::Initial(register) => (self.guest.scalar)(register).ok_or(Guess::Nothing),
            SymbolNode::Code(distance, half) => {
                Ok(((self.guest.entry + distance).get() >> if half == Half::High { 32 } else { 0 }) as u32)
            }
            SymbolNode::Opaque(..) => Err(Guess::Nothing),
            SymbolNode::Unary(op, ty, a) => Ok(op.apply(ty, self.value(a, depth)?.into()) as u32),
            SymbolNode::Binary(op, a, b) => match (op, self.value(a, depth), self.value(b, depth)) {
                (_, Ok(a), Ok(b)) => Ok(op.apply(a.into(), b.into()) as u32),
                (Binary::ShiftLeft | Binary::Mul, Err(_), Ok(_)) => Err(Guess::Index { symbol: a, step: 1 }),
                (Binary::Mul, Ok(_), Err(_)) => Err(Guess::Index { symbol: b, step: 1 }),
                (_, Err(a), Err(b)) => Err(if b.rank() > a.rank() { b } else { a }),
                (_, Err(guess), _) | (_, _, Err(guess)) => Err(guess),
            },
            SymbolNode::Select(condition, yes, no) => {
                let truth = self.value(condition, depth).map_err(|_| Guess::Condition(condition))?;
                self.value(if truth != 0 { yes } else { no }, depth)
            }
            SymbolNode::Load { ref pointer, offset, word } => self.load(pointer, offset, word, depth),
            SymbolNode::Phi(run, _) => {
                let incoming = &symbols.incoming[&symbol];
                if let Some(&edge) = self.edges.get(&run) {
                    return self.value(*incoming.get(edge).ok_or(Guess::Nothing)?, depth);
                }
                let mut values = incoming.iter().filter(|&&it| it != symbol).map(|&it| self.value(it, depth).ok());
                let first = values.next().flatten();
                let agreed = first.filter(|_| values.all(|value| value == first));
                agreed.ok_or(Guess::Edge { run, edges: incoming.len() })
            }
        }
    }

    fn load(&mut self, pointer: &[Symbol], offset: Symbol, word: u8, depth: u32) -> Evaluation {
        let mut words = [0; 4];
        for (word, &symbol) in words.iter_mut().zip(pointer) {
            *word = self.value(symbol, depth)?;
        }
        let offset = self.value(offset, depth).map_err(|guess| match (guess, self.symbols.node(offset)) {
            (Guess::Index { .. }, _) => guess,
            // The index counts bytes. The instruction's own offset is added to it.
            (_, &SymbolNode::Binary(Binary::Add, register, _)) => Guess::Index { symbol: register, step: 4 },
            _ => Guess::Index { symbol: offset, step: 4 },
        })?;
        let within = 4 * u64::from(word);
        let address = if pointer.len() == 2 {
            Address::from_words(words[0], words[1]) + offset as i32 as u64
        } else {
            let (buffer, offset) = (BufferDescriptor::decode(words), u64::from(offset & !3));
            if offset + within + 4 > buffer.bytes() {
                return Ok(0);
            }
            buffer.base + offset
        };
        let address = Address::new(address.get() & !3) + within;
        let word = self.guest.word(address);
        self.missing = self.missing.or(word.is_none().then_some(address));
        word.ok_or(Guess::Nothing)
    }
}
