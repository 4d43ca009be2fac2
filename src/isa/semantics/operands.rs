//! Reads sources and writes results, with their modifiers: selects, `op_sel`, `abs`, `neg`, `omod` and `clamp`.

use smallvec::SmallVec;

use super::emit::Sign;
use super::wide::WordPair;
use super::{LowerFn, Lowering, always};
use crate::isa::micro::{Aperture, Binary, Half, Op, Unary, Value};
use crate::isa::{
    Encoding, Fields, Location, Modifiers, Opcode, Operand, OperandSelect, SdwaUnused, Sgpr, Special, ValueType, Vgpr,
};

pub(super) type OperandWords = SmallVec<[Value; 4]>;

const SIGN_BIT: u32 = 1 << 31;

/// The first bit and the width of a select.
fn extent(select: OperandSelect) -> (u32, u32) {
    match select {
        OperandSelect::Byte0 => (0, 8),
        OperandSelect::Byte1 => (8, 8),
        OperandSelect::Byte2 => (16, 8),
        OperandSelect::Byte3 => (24, 8),
        OperandSelect::Word0 => (0, 16),
        OperandSelect::Word1 => (16, 16),
        OperandSelect::Dword => (0, 32),
    }
}

fn is_packed(operand: &Operand) -> bool {
    matches!(operand.value_type, ValueType::PackedInt16 | ValueType::PackedFloat16)
}

/// A vector operation with one result. One with packed sources and a packed result runs on each half.
pub(super) fn vector(compute: impl Fn(&Lowering, &[Value]) -> Value + Send + Sync + 'static) -> LowerFn {
    always(move |l| {
        let sources = &l.instruction.sources;
        if is_packed(&sources[0]) && is_packed(l.destination()) {
            let [low, high] = [Half::Low, Half::High].map(|half| {
                let inputs: OperandWords = (0..sources.len()).map(|n| l.packed_source(n, half)).collect();
                l.finish(compute(l, &inputs))
            });
            l.write_word(l.pack(low, high));
        } else {
            let mut inputs = [Value(0); 4];
            (0..sources.len()).for_each(|n| inputs[n] = l.source(n));
            l.write_result(compute(l, &inputs[..sources.len()]));
        }
    })
}

pub(super) fn vector1(compute: fn(&Lowering, Value) -> Value) -> LowerFn {
    vector(move |l, x| compute(l, x[0]))
}

pub(super) fn vector2(compute: fn(&Lowering, Value, Value) -> Value) -> LowerFn {
    vector(move |l, x| compute(l, x[0], x[1]))
}

pub(super) fn vector3(compute: fn(&Lowering, Value, Value, Value) -> Value) -> LowerFn {
    vector(move |l, x| compute(l, x[0], x[1], x[2]))
}

/// A vector operation that is one primitive. With three sources it is applied twice.
pub(super) fn primitive(op: Binary) -> LowerFn {
    vector(move |l, x| x[1..].iter().fold(x[0], |a, &b| l.binary(op, a, b)))
}

pub(super) fn unary_primitive(op: Unary) -> LowerFn {
    vector(move |l, x| l.unary(op, x[0]))
}

/// Registers and raw words.
impl Lowering<'_> {
    pub fn sgpr(&self, register: Sgpr) -> Value {
        self.push(if register == Sgpr::NULL { Op::Word(0) } else { Op::ReadScalar(register) })
    }

    pub fn sgprs<const N: usize>(&self, first: Sgpr) -> [Value; N] {
        std::array::from_fn(|n| self.sgpr(first.plus(n as u8)))
    }

    pub fn vgpr(&self, register: Vgpr) -> Value {
        self.push(Op::ReadVector(register))
    }

    pub fn scc(&self) -> Value {
        self.push(Op::ReadScc)
    }

    pub fn set_scc(&self, condition: Value) {
        self.push(Op::WriteScc(condition));
    }

    pub fn all_zero(&self, words: &[Value]) -> Value {
        self.equal(words[1..].iter().fold(words[0], |a, &b| self.or(a, b)), 0)
    }

    /// Whether vcc or exec, named by its low register, has no lane set.
    pub fn mask_is_zero(&self, first: Sgpr) -> Value {
        self.all_zero(&(0..self.wave.mask_words()).map(|n| self.sgpr(first.plus(n))).collect::<OperandWords>())
    }

    /// One word of an operand, with no modifier.
    pub fn word(&self, operand: &Operand, n: u8) -> Value {
        match operand.location {
            Location::Scalar(first) => self.sgpr(first.plus(n)),
            Location::Vector(first) => self.vgpr(first.plus(n)),
            Location::Special(Special::Scc) if n == 0 => self.count(self.scc()),
            Location::Special(Special::Vccz) if n == 0 => self.count(self.mask_is_zero(Sgpr::VCC_LO)),
            Location::Special(Special::Execz) if n == 0 => self.count(self.mask_is_zero(Sgpr::EXEC_LO)),
            Location::Special(Special::SharedBase | Special::SharedLimit) if n == 1 => {
                self.constant(Aperture::Shared.high_word())
            }
            Location::Special(Special::PrivateBase | Special::PrivateLimit) if n == 1 => {
                self.constant(Aperture::Private.high_word())
            }
            Location::Special(Special::SharedLimit | Special::PrivateLimit) => self.constant(u32::MAX),
            _ => self
                .constant(operand.constant().and_then(|bits| bits.checked_shr(32 * u32::from(n))).unwrap_or(0) as u32),
        }
    }

    pub fn words(&self, operand: &Operand) -> OperandWords {
        (0..operand.words).map(|n| self.word(operand, n)).collect()
    }

    pub fn source_words(&self, n: usize) -> OperandWords {
        self.words(&self.instruction.sources[n])
    }

    pub fn source_pair(&self, n: usize) -> WordPair {
        [0, 1].map(|word| self.word(&self.instruction.sources[n], word))
    }

    pub fn destination(&self) -> &Operand {
        &self.instruction.destinations[0]
    }

    /// Writes as many of `words` as the operand has room for, with no modifier.
    pub fn write_to(&self, operand: &Operand, words: &[Value]) {
        for (n, &value) in (0..operand.words).zip(words) {
            match operand.location {
                Location::Scalar(first) if first.plus(n) != Sgpr::NULL => {
                    self.push(Op::WriteScalar(first.plus(n), value));
                }
                Location::Vector(first) => {
                    self.push(Op::WriteVector { register: first.plus(n), value, only: self.enabled.get() });
                }
                _ => {}
            }
        }
    }

    pub fn write(&self, words: &[Value]) {
        self.write_to(self.destination(), words);
    }
}

/// Lane masks.
impl Lowering<'_> {
    pub fn lane_bit(&self, mask: &[Value]) -> Value {
        self.push(Op::LaneBit(mask[0], mask.get(1).copied().unwrap_or_else(|| self.constant(0))))
    }

    pub fn ballot(&self, condition: Value) -> OperandWords {
        let halves = [Half::Low, Half::High].into_iter().take(self.wave.mask_words().into());
        halves.map(|half| self.push(Op::Ballot(condition, half))).collect()
    }

    /// Writes a compare's result or a carry, which is 0 in inactive lanes.
    pub fn write_mask(&self, operand: &Operand, condition: Value) {
        if operand.location != Location::Null {
            let condition = self.enabled.get().map_or(condition, |enabled| self.and(condition, enabled));
            self.write_to(operand, &self.ballot(self.and(condition, self.push(Op::Active))));
        }
    }
}

/// Sources and results with their modifiers.
impl Lowering<'_> {
    /// How the instruction reads and saturates its 16-bit integers.
    pub fn short_sign(&self) -> Sign {
        let opcode = self.instruction.opcode;
        if opcode.mnemonic().contains("i16") || opcode == Opcode::VLdexpF16 { Sign::Signed } else { Sign::Unsigned }
    }

    /// The first word of a source, after DPP.
    fn fetch(&self, n: usize) -> Value {
        let word = self.word(&self.instruction.sources[n], 0);
        match self.instruction.fields {
            Fields::Dpp(dpp) if n == 0 => self.dpp(word, &dpp),
            _ => word,
        }
    }

    /// The first word of a source, with the selected part moved to the low end.
    pub fn selected(&self, n: usize) -> Value {
        let Modifiers { select, sext, .. } = self.instruction.sources[n].modifiers;
        let (first, width) = extent(select);
        self.field(if sext { Sign::Signed } else { Sign::Unsigned }, self.fetch(n), first, width)
    }

    fn with_sign(&self, value: Value, abs: bool, neg: bool) -> Value {
        let value = if abs { self.unary(Unary::FAbs, value) } else { value };
        if neg { self.unary(Unary::FNeg, value) } else { value }
    }

    /// Applies `abs` and `neg` to a word whose sign is `bit`.
    pub fn with_sign_bit(&self, word: Value, bit: u32, modifiers: Modifiers) -> Value {
        let word = if modifiers.abs { self.and(word, !bit) } else { word };
        if modifiers.neg { self.xor(word, bit) } else { word }
    }

    /// A source as rules see it: a word, a float (also for a half), a double, or the lane's bit of a mask.
    pub fn source(&self, n: usize) -> Value {
        let operand = &self.instruction.sources[n];
        let Modifiers { abs, neg, .. } = operand.modifiers;
        let floats = self.floats(operand.value_type);
        match operand.value_type {
            ValueType::Mask => self.lane_bit(&self.words(operand)),
            ValueType::Float64 => {
                let [low, high] = self.source_pair(n);
                let high = self.with_sign_bit(high, SIGN_BIT, operand.modifiers);
                floats.flush_source(self.binary(Binary::DFromWords, low, high))
            }
            ValueType::Float32 => self.with_sign(floats.flush_source(self.selected(n)), abs, neg),
            ValueType::Float16 => {
                self.with_sign(self.unary(Unary::HalfToF, floats.flush_source(self.selected(n))), abs, neg)
            }
            ValueType::Int16 => self.field(self.short_sign(), self.selected(n), 0, 16),
            _ if matches!(self.instruction.opcode, Opcode::VCndmaskB32 | Opcode::VMovB32) => {
                self.with_sign(self.selected(n), abs, neg)
            }
            _ => self.selected(n),
        }
    }

    /// What a packed source gives to one half of the result.
    pub fn packed_source(&self, n: usize, half: Half) -> Value {
        let operand = &self.instruction.sources[n];
        let modifiers = operand.modifiers;
        let (high, neg) = match half {
            _ if self.instruction.encoding != Encoding::Vop3p => (half == Half::High, modifiers.neg),
            Half::Low => (modifiers.select == OperandSelect::Word1, modifiers.neg),
            Half::High => (modifiers.op_sel_hi, modifiers.neg_hi),
        };
        let word = self.fetch(n);
        if operand.value_type == ValueType::PackedInt16 {
            return self.field(self.short_sign(), word, 16 * u32::from(high), 16);
        }
        let bits = self.floats(ValueType::Float16).flush_source(if high { self.shr(word, 16) } else { word });
        self.with_sign(self.unary(Unary::HalfToF, bits), modifiers.abs, neg)
    }

    /// Applies `omod` and `clamp`, and rounds a 16-bit result. Rules saturate wider integers themselves.
    pub fn finish(&self, value: Value) -> Value {
        let (value_type, clamp) = (self.destination().value_type, self.instruction.clamp);
        match value_type {
            ValueType::Float32 | ValueType::Float64 | ValueType::Float16 | ValueType::PackedFloat16 => {
                self.floats(value_type).apply_output_modifiers(value)
            }
            ValueType::Int16 | ValueType::PackedInt16 if clamp => self.saturate_to(self.short_sign(), 16, value),
            _ => value,
        }
    }

    pub fn write_result(&self, value: Value) {
        let value = self.finish(value);
        let destination = self.destination();
        match destination.value_type {
            ValueType::Float64 => self.write(&[Unary::DLow, Unary::DHigh].map(|part| self.unary(part, value))),
            ValueType::Float16 | ValueType::Int16 if matches!(self.instruction.fields, Fields::Sdwa(_)) => {
                self.write_word(self.and(value, 0xffff));
            }
            ValueType::Float16 | ValueType::Int16 => {
                let high = destination.modifiers.select == OperandSelect::Word1;
                self.write_half(value, high || self.instruction.opcode == Opcode::VFmaMixhiF16);
            }
            _ => self.write_word(value),
        }
    }

    /// Writes 16 bits and keeps the register's other half, as every 16-bit instruction of this generation does.
    pub fn write_half(&self, value: Value, high: bool) {
        self.write(&[self.insert(self.word(self.destination(), 0), value, 16 * u32::from(high), 16)]);
    }

    /// Writes a one-word result through SDWA's destination select.
    pub fn write_word(&self, value: Value) {
        let (first, width) = extent(self.destination().modifiers.select);
        self.write(&[match self.instruction.fields {
            Fields::Sdwa(unused) if width < 32 => match unused {
                SdwaUnused::Pad => self.place(value, first, width),
                SdwaUnused::SignExtend => self.shl(self.field(Sign::Signed, value, 0, width), first),
                SdwaUnused::Preserve => self.insert(self.word(self.destination(), 0), value, first, width),
            },
            _ => value,
        }]);
    }
}
