//! Constructors of pure nodes that fold as they go. Most rules serve to turn lane masks back into the bools that
//! they were made from, so that EXEC is known and a vector write needs no select.

use super::graph::{Builder, Graph, Input, Node};
use crate::isa::WaveSize;
use crate::isa::micro::{Binary, Half, Op, Ternary, Type, Unary, Value};

/// The search for one bit of a mask visits at most this many nodes.
const BIT_SEARCH: u32 = 160;
const OWN_LANES: [u8; 4] = [0, 1, 2, 3];

impl Builder<'_> {
    pub const fn truth(truth: bool) -> Value {
        if truth { Graph::TRUE } else { Graph::FALSE }
    }

    pub fn input(&mut self, input: Input) -> Value {
        self.intern(Node::Input(input), input.ty())
    }

    fn literal(&mut self, ty: Type, bits: u64) -> Value {
        if ty == Type::Bool { Self::truth(bits != 0) } else { self.word(bits as u32) }
    }

    fn pure(&self, value: Value) -> Option<&Op> {
        match self.graph.node(value) {
            Node::Pure(op) => Some(op),
            _ => None,
        }
    }

    pub fn not(&mut self, value: Value) -> Value {
        self.unary(Unary::Not, value)
    }

    pub fn unary(&mut self, op: Unary, value: Value) -> Value {
        let operand = self.graph.info(value).ty;
        let ty = op.result(operand);
        if let Some(bits) = self.graph.constant(value).filter(|_| ty != Type::Double) {
            return self.literal(ty, op.apply(operand, bits.into()));
        }
        match (op, self.pure(value)) {
            (Unary::Not, Some(&Op::Unary(Unary::Not, inner))) => inner,
            (Unary::FNeg, Some(&Op::Unary(Unary::FNeg, inner))) => inner,
            (Unary::FFlush, Some(Op::Unary(Unary::FFlush, _))) => value,
            (Unary::FFlush, Some(Op::Unary(Unary::SignedToF | Unary::UnsignedToF | Unary::HalfToF, _))) => value,
            (Unary::DLow, Some(&Op::Binary(Binary::DFromWords, low, _))) => low,
            (Unary::DHigh, Some(&Op::Binary(Binary::DFromWords, _, high))) => high,
            _ => self.intern(Node::Pure(Op::Unary(op, value)), ty),
        }
    }

    /// Builds a binary operation whose second operand is a constant.
    pub fn with(&mut self, op: Binary, value: Value, word: u32) -> Value {
        let word = self.word(word);
        self.binary(op, value, word)
    }

    pub fn binary(&mut self, op: Binary, mut a: Value, mut b: Value) -> Value {
        use Binary::*;
        let ty = op.result(self.graph.info(a).ty);
        match (self.graph.constant(a), self.graph.constant(b)) {
            (Some(a), Some(b)) if ty != Type::Double => return self.literal(ty, op.apply(a.into(), b.into())),
            (Some(_), None) if matches!(op, Add | Mul | And | Or | Xor | Equal) => (a, b) = (b, a),
            _ => {}
        }
        let folded = self.identity(op, ty, a, b).or_else(|| self.through_masks(op, a, b));
        folded.or_else(|| self.recognise(op, a, b)).unwrap_or_else(|| self.intern(Node::Pure(Op::Binary(op, a, b)), ty))
    }

    fn identity(&mut self, op: Binary, ty: Type, a: Value, b: Value) -> Option<Value> {
        use Binary::*;
        let ones = if ty == Type::Bool { 1 } else { u32::MAX };
        let inverts = |x, y| self.pure(x) == Some(&Op::Unary(Unary::Not, y));
        let contains = |x, y| matches!(self.pure(x), Some(&Op::Binary(o, p, q)) if o == op && (p == y || q == y));
        Some(match (op, self.graph.constant(b)) {
            (Add | Sub | Or | Xor | ShiftLeft | ShiftRight | ShiftRightSigned, Some(0)) | (Mul, Some(1)) => a,
            (And | Mul, Some(0)) => self.literal(ty, 0),
            (LessUnsigned, Some(0)) => Graph::FALSE,
            (And, Some(bits)) if bits == ones => a,
            (Or, Some(bits)) if bits == ones => b,
            (Xor, Some(bits)) if bits == ones => self.not(a),
            (ShiftLeft | ShiftRight, _) if a == Graph::ZERO => a,
            (And | Or, _) if a == b || contains(a, b) => a,
            (And | Or, _) if contains(b, a) => b,
            (Xor | Sub, _) if a == b => self.literal(ty, 0),
            (Equal, _) if a == b => Graph::TRUE,
            (And, _) if inverts(a, b) || inverts(b, a) => self.literal(ty, 0),
            (Or, _) if inverts(a, b) || inverts(b, a) => self.literal(ty, ones.into()),
            _ => return None,
        })
    }

    fn through_masks(&mut self, op: Binary, a: Value, b: Value) -> Option<Value> {
        let is_mask = |value| matches!(self.graph.node(value), Node::Mask(_));
        if !is_mask(a) && !is_mask(b) {
            return None;
        }
        let both = self.as_mask(a).zip(self.as_mask(b));
        match (op, both) {
            (Binary::And, _) | (Binary::Or | Binary::Xor, Some(_)) => {
                let (a, b) = (self.bit(a, 0), self.bit(b, 0));
                let bit = self.binary(op, a, b);
                Some(self.mask(bit))
            }
            (Binary::Equal, Some((a, b))) => {
                let differ = self.binary(Binary::Xor, a, b);
                Some(self.not(differ))
            }
            (Binary::LessUnsigned, Some((Graph::FALSE, b))) => Some(b),
            _ => None,
        }
    }

    /// Folds operations that undo each other, and turns differences across a quad into derivatives.
    fn recognise(&mut self, op: Binary, a: Value, b: Value) -> Option<Value> {
        match (op, self.pure(a), self.pure(b)) {
            (Binary::DFromWords, Some(&Op::Unary(Unary::DLow, low)), Some(&Op::Unary(Unary::DHigh, high))) => {
                (low == high).then_some(low)
            }
            (Binary::FSub, ..) => self.quad_difference(a, b, OWN_LANES),
            _ => None,
        }
    }

    /// Reads other pixels of the quad. ACO subtracts first, and then hands the difference round.
    pub fn quad_shuffle(&mut self, value: Value, lanes: [u8; 4]) -> Value {
        let difference = match self.pure(value) {
            Some(&Op::Binary(Binary::FSub, a, b)) => self.quad_difference(a, b, lanes),
            _ => None,
        };
        difference
            .unwrap_or_else(|| self.intern(Node::Pure(Op::QuadShuffle { value, lanes }), self.graph.info(value).ty))
    }

    /// The `a - b` of these lanes as a derivative, if both are one value as the quad's pixels have it.
    fn quad_difference(&mut self, a: Value, b: Value, lanes: [u8; 4]) -> Option<Value> {
        let [(value, to), (same, from)] = [a, b].map(|operand| match self.pure(operand) {
            Some(&Op::QuadShuffle { value, lanes: inner }) => (value, lanes.map(|lane| inner[usize::from(lane)])),
            _ => (operand, lanes),
        });
        let (vertical, fine) = match (to, from) {
            _ if value != same => return None,
            ([1, 1, 1, 1], [0, 0, 0, 0]) => (false, false),
            ([2, 2, 2, 2], [0, 0, 0, 0]) => (true, false),
            ([1, 1, 3, 3], [0, 0, 2, 2]) | (OWN_LANES, [1, 0, 3, 2]) => (false, true),
            ([2, 3, 2, 3], [0, 1, 0, 1]) | (OWN_LANES, [2, 3, 0, 1]) => (true, true),
            _ => return None,
        };
        let derivative = self.intern(Node::Derivative { value, vertical, fine }, Type::Word);
        if to != OWN_LANES {
            return Some(derivative);
        }
        // Where only the magnitude is used, ACO has each pixel subtract its neighbour. The first of the two gets the
        // derivative negated.
        let position = self.input(Input::Position(vertical.into()));
        let pixel = self.unary(Unary::FToUnsigned, position);
        let parity = self.with(Binary::And, pixel, 1);
        let is_first = self.with(Binary::Equal, parity, 0);
        let negated = self.binary(Binary::FSub, Graph::ZERO, derivative);
        Some(self.select(is_first, negated, derivative))
    }

    pub fn ternary(&mut self, op: Ternary, a: Value, b: Value, c: Value) -> Value {
        self.intern(Node::Pure(Op::Ternary(op, a, b, c)), op.result())
    }

    pub fn select(&mut self, condition: Value, mut yes: Value, mut no: Value) -> Value {
        if let Some(truth) = self.graph.constant(condition) {
            return if truth != 0 { yes } else { no };
        }
        if let Some(&Op::Unary(Unary::Not, inner)) = self.pure(condition) {
            return self.select(inner, no, yes);
        }
        (yes, no) = (self.assuming(condition, true, yes), self.assuming(condition, false, no));
        match (yes, no) {
            _ if yes == no => yes,
            (only, Graph::UNDEFINED) | (Graph::UNDEFINED, only) => only,
            (_, Graph::FALSE) => self.binary(Binary::And, condition, yes),
            (Graph::TRUE, _) => self.binary(Binary::Or, condition, no),
            (_, Graph::TRUE) => {
                let otherwise = self.not(condition);
                self.binary(Binary::Or, otherwise, yes)
            }
            _ => self.intern(Node::Pure(Op::Select(condition, yes, no)), self.graph.info(yes).ty),
        }
    }

    /// Simplifies `value`, given that `condition` equals `truth`.
    pub fn assuming(&self, condition: Value, truth: bool, value: Value) -> Value {
        match (self.pure(condition), self.pure(value)) {
            (Some(&Op::Unary(Unary::Not, inner)), _) => self.assuming(inner, !truth, value),
            (_, Some(&Op::Select(on, yes, no))) if on == condition => {
                if truth {
                    yes
                } else {
                    no
                }
            }
            (_, Some(&Op::Unary(Unary::Not, inner))) if inner == condition => Self::truth(!truth),
            _ if value == condition => Self::truth(truth),
            _ => value,
        }
    }

    pub fn extract(&mut self, result: Value, word: u8) -> Value {
        if result == Graph::UNDEFINED { result } else { self.intern(Node::Pure(Op::Extract(result, word)), Type::Word) }
    }

    /// Bits `low..low + count` of a word.
    pub fn field(&mut self, word: Value, low: u32, count: u32) -> Value {
        let shifted = self.with(Binary::ShiftRight, word, low);
        self.with(Binary::And, shifted, (1 << count) - 1)
    }

    pub fn mask(&mut self, bit: Value) -> Value {
        match self.graph.constant(bit) {
            Some(word) => self.word(word),
            None => self.intern(Node::Mask(bit), Type::Word),
        }
    }

    /// Returns the word as a bool, if it can only be 1 or 0.
    pub fn as_mask(&self, word: Value) -> Option<Value> {
        match *self.graph.node(word) {
            Node::Mask(bit) => Some(bit),
            Node::Pure(Op::Word(word @ (0 | 1))) => Some(Self::truth(word == 1)),
            _ => None,
        }
    }

    /// One bit of a word, as a bool.
    pub fn bit(&mut self, word: Value, bit: u32) -> Value {
        self.find_bit(word, bit, &mut { BIT_SEARCH })
    }

    fn find_bit(&mut self, word: Value, bit: u32, fuel: &mut u32) -> Value {
        if let Some(bits) = self.graph.constant(word) {
            return Self::truth(bits >> bit & 1 != 0);
        }
        *fuel = fuel.saturating_sub(1);
        match *self.graph.node(word) {
            Node::Mask(value) => return if bit == 0 { value } else { Graph::FALSE },
            _ if *fuel == 0 => {}
            Node::Pure(Op::Unary(Unary::Not, inner)) => {
                let inner = self.find_bit(inner, bit, fuel);
                return self.not(inner);
            }
            Node::Pure(Op::Binary(op @ (Binary::And | Binary::Or | Binary::Xor), a, b)) => {
                let (b, a) = (self.find_bit(b, bit, fuel), self.find_bit(a, bit, fuel));
                return self.binary(op, a, b);
            }
            Node::Pure(Op::Binary(Binary::ShiftLeft, inner, by)) => {
                if let Some(by) = self.graph.constant(by) {
                    return bit.checked_sub(by & 31).map_or(Graph::FALSE, |bit| self.find_bit(inner, bit, fuel));
                }
            }
            Node::Pure(Op::Select(condition, yes, no)) => {
                let (yes, no) = (self.find_bit(yes, bit, fuel), self.find_bit(no, bit, fuel));
                return self.select(condition, yes, no);
            }
            _ => {}
        }
        let wanted = self.word(1 << bit);
        let alone = self.intern(Node::Pure(Op::Binary(Binary::And, word, wanted)), Type::Word);
        self.binary(Binary::Equal, alone, wanted)
    }

    /// The invocation's own bit of a mask, where each invocation is a lane of a real wave.
    pub fn own_bit(&mut self, mask: [Value; 2], wave: WaveSize) -> Value {
        self.find_own_bit(if wave == WaveSize::Wave32 { [mask[0]; 2] } else { mask }, wave, &mut { BIT_SEARCH })
    }

    fn find_own_bit(&mut self, [low, high]: [Value; 2], wave: WaveSize, fuel: &mut u32) -> Value {
        *fuel = fuel.saturating_sub(1);
        match (self.pure(low).filter(|_| *fuel > 0), self.pure(high)) {
            (Some(&Op::Word(a)), Some(&Op::Word(b))) if a == b && (a == 0 || a == u32::MAX) => Self::truth(a != 0),
            (Some(&Op::Ballot(a, Half::Low)), Some(&Op::Ballot(b, half)))
                if a == b && (half == Half::High || wave == WaveSize::Wave32) =>
            {
                a
            }
            (Some(&Op::Unary(Unary::Not, a)), Some(&Op::Unary(Unary::Not, b))) => {
                let inner = self.find_own_bit([a, b], wave, fuel);
                self.not(inner)
            }
            (Some(&Op::Binary(op @ (Binary::And | Binary::Or | Binary::Xor), a, b)), Some(&Op::Binary(same, c, d)))
                if op == same =>
            {
                let (left, right) = (self.find_own_bit([a, c], wave, fuel), self.find_own_bit([b, d], wave, fuel));
                self.binary(op, left, right)
            }
            (Some(&Op::Select(on, a, b)), Some(&Op::Select(same, c, d))) if on == same => {
                let (yes, no) = (self.find_own_bit([a, c], wave, fuel), self.find_own_bit([b, d], wave, fuel));
                self.select(on, yes, no)
            }
            _ => self.intern(Node::Pure(Op::LaneBit(low, high)), Type::Bool),
        }
    }
}
