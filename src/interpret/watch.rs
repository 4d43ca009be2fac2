//! Expressions over a wave's registers, for watches and for the conditions of breakpoints. `docs/debugger.md` has the
//! syntax.

use half::f16;

use super::{Wave, Workgroup};
use crate::isa::{Sgpr, Vgpr};

/// It also bounds how deep an expression nests.
const MAX_LENGTH: usize = 200;
/// From the loosest binding to the tightest. Unlike in C, `s0 & 1 == 0` compares last.
const OPERATORS: [&[&str]; 9] = [
    &["||"],
    &["&&"],
    &["==", "!=", "<=", ">=", "<", ">"],
    &["|"],
    &["^"],
    &["&"],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];
const FUNCTIONS: [&str; 8] = ["f32", "f16", "f64", "i32", "u32", "abs", "isnan", "isinf"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum WatchValue {
    /// The bits of a register. Beside a float they are a float, and beside a negative number they are signed.
    Word(u32),
    Integer(i64),
    Float(f64),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Watch {
    Constant(WatchValue),
    Scalar(Sgpr),
    Vector(Vgpr, Box<Watch>),
    /// Two registers as one number, the low word first.
    Pair(Box<[Watch; 2]>),
    Mask(Sgpr),
    Scc,
    Lane,
    Lds(Box<Watch>),
    /// A function, or a prefix operator.
    Unary(&'static str, Box<Watch>),
    Binary(&'static str, Box<[Watch; 2]>),
}

impl WatchValue {
    pub fn is_true(self) -> bool {
        if let Self::Float(number) = self { number != 0.0 } else { self.integer() != 0 }
    }

    fn float(self) -> f64 {
        match self {
            Self::Word(bits) => f32::from_bits(bits).into(),
            Self::Integer(number) => number as f64,
            Self::Float(number) => number,
        }
    }

    fn integer(self) -> i64 {
        match self {
            Self::Word(bits) => bits.into(),
            Self::Integer(number) => number,
            Self::Float(number) => number as i64,
        }
    }

    fn integer_beside(self, other: Self) -> i64 {
        match (self, other) {
            (Self::Word(bits), Self::Integer(..0)) => bits.cast_signed().into(),
            _ => self.integer(),
        }
    }
}

impl Watch {
    pub fn parse(text: &str) -> Result<Self, String> {
        if text.len() > MAX_LENGTH {
            return Err(format!("an expression may have {MAX_LENGTH} characters"));
        }
        let text = text.to_lowercase();
        let mut parser = Parser(&text);
        let watch = parser.binary(0)?;
        if parser.0.trim().is_empty() { Ok(watch) } else { Err(parser.expected("an operator")) }
    }

    /// Whether its value can differ from lane to lane.
    pub fn is_per_lane(&self) -> bool {
        match self {
            Self::Lane => true,
            Self::Constant(_) | Self::Scalar(_) | Self::Mask(_) | Self::Scc => false,
            Self::Vector(_, inner) | Self::Lds(inner) | Self::Unary(_, inner) => inner.is_per_lane(),
            Self::Pair(parts) | Self::Binary(_, parts) => parts.iter().any(Self::is_per_lane),
        }
    }

    /// `None` after a division by zero, and for a lane or an LDS address that does not exist.
    pub fn value(&self, group: &Workgroup, wave: &Wave, lane: usize) -> Option<WatchValue> {
        use WatchValue::{Integer, Word};
        let value = |inner: &Self| inner.value(group, wave, lane);
        let below = |inner: &Self, end: usize| usize::try_from(value(inner)?.integer()).ok().filter(|&it| it < end);
        Some(match self {
            Self::Constant(value) => *value,
            Self::Scalar(register) => Word(wave.scalar(*register)),
            Self::Vector(register, lane) => Word(wave.vector(*register, below(lane, wave.lanes())?)),
            Self::Pair(words) => Integer(value(&words[1])?.integer() << 32 | value(&words[0])?.integer()),
            Self::Mask(first) => Integer(wave.mask(*first).cast_signed()),
            Self::Scc => Integer(wave.scc.into()),
            Self::Lane => Integer(lane as i64),
            Self::Lds(offset) => Word(group.lds_word(below(offset, group.lds_bytes() as usize)? as u32).unwrap_or(0)),
            Self::Unary(name, inner) => unary(name, value(inner)?),
            Self::Binary(operator, sides) => match (*operator, value(&sides[0])?) {
                ("&&", left) => Integer((left.is_true() && value(&sides[1])?.is_true()).into()),
                ("||", left) => Integer((left.is_true() || value(&sides[1])?.is_true()).into()),
                (_, left) => binary(operator, left, value(&sides[1])?)?,
            },
        })
    }
}

fn unary(name: &str, value: WatchValue) -> WatchValue {
    use WatchValue::{Float, Integer};
    match (name, value) {
        ("f32" | "f16" | "f64", Float(_)) => value,
        ("f32", _) => Float(f32::from_bits(value.integer() as u32).into()),
        ("f16", _) => Float(f16::from_bits(value.integer() as u16).into()),
        ("f64", _) => Float(f64::from_bits(value.integer().cast_unsigned())),
        ("i32", _) => Integer((value.integer() as i32).into()),
        ("u32", _) => Integer((value.integer() as u32).into()),
        ("abs", Integer(number)) => Integer(number.wrapping_abs()),
        ("abs", _) => Float(value.float().abs()),
        ("isnan", _) => Integer(value.float().is_nan().into()),
        ("isinf", _) => Integer(value.float().is_infinite().into()),
        ("-", Float(number)) => Float(-number),
        ("-", _) => Integer(value.integer().wrapping_neg()),
        ("~", _) => Integer(!value.integer()),
        _ => Integer((!value.is_true()).into()),
    }
}

fn binary(operator: &str, left: WatchValue, right: WatchValue) -> Option<WatchValue> {
    use WatchValue::{Float, Integer};
    let is_float = matches!((left, right), (Float(_), _) | (_, Float(_)));
    let ([x, y], [a, b]) =
        ([left, right].map(WatchValue::float), [left.integer_beside(right), right.integer_beside(left)]);
    let order = if is_float { x.partial_cmp(&y) } else { Some(a.cmp(&b)) };
    let holds = |test: fn(std::cmp::Ordering) -> bool| Integer(order.is_some_and(test).into());
    Some(match operator {
        "==" => holds(|order| order.is_eq()),
        "!=" => Integer(order.is_none_or(|order| order.is_ne()).into()),
        "<" => holds(|order| order.is_lt()),
        "<=" => holds(|order| order.is_le()),
        ">" => holds(|order| order.is_gt()),
        ">=" => holds(|order| order.is_ge()),
        "+" if is_float => Float(x + y),
        "-" if is_float => Float(x - y),
        "*" if is_float => Float(x * y),
        "/" if is_float => Float(x / y),
        "%" if is_float => Float(x % y),
        "+" => Integer(a.wrapping_add(b)),
        "-" => Integer(a.wrapping_sub(b)),
        "*" => Integer(a.wrapping_mul(b)),
        "/" => Integer(a.checked_div(b)?),
        "%" => Integer(a.checked_rem(b)?),
        "&" => Integer(a & b),
        "|" => Integer(a | b),
        "^" => Integer(a ^ b),
        "<<" => Integer(a.checked_shl(b.try_into().ok()?)?),
        _ => Integer(a.cast_unsigned().checked_shr(b.try_into().ok()?)?.cast_signed()),
    })
}

/// Holds the text that has yet to be read.
struct Parser<'a>(&'a str);

impl<'a> Parser<'a> {
    fn expected(&self, what: &str) -> String {
        match self.0.trim() {
            "" => format!("{what} is missing at the end"),
            rest => format!("expected {what} at `{rest}`"),
        }
    }

    fn takes(&mut self, token: &str) -> bool {
        self.0.trim_start().strip_prefix(token).map(|rest| self.0 = rest).is_some()
    }

    fn binary(&mut self, level: usize) -> Result<Watch, String> {
        let Some(operators) = OPERATORS.get(level) else { return self.operand() };
        let mut left = self.binary(level + 1)?;
        loop {
            let all = OPERATORS.iter().copied().flatten().filter(|it| self.0.trim_start().starts_with(**it));
            match all.max_by_key(|operator| operator.len()) {
                Some(operator) if operators.contains(operator) && self.takes(operator) => {
                    left = Watch::Binary(operator, Box::new([left, self.binary(level + 1)?]));
                }
                _ => return Ok(left),
            }
        }
    }

    /// An expression, and then the bracket that closes it.
    fn enclosed(&mut self, close: &str) -> Result<Box<Watch>, String> {
        let inner = self.binary(0)?;
        if self.takes(close) { Ok(Box::new(inner)) } else { Err(self.expected(&format!("`{close}`"))) }
    }

    /// A name or a number, with the sign of any exponent.
    fn word(&mut self) -> &'a str {
        let text = self.0.trim_start();
        let is_decimal = text.starts_with(|it: char| it.is_ascii_digit() || it == '.') && !text.starts_with("0x");
        let is_part = |&(at, letter): &(usize, char)| {
            letter.is_ascii_alphanumeric()
                || "_.".contains(letter)
                || "+-".contains(letter) && is_decimal && text[..at].ends_with('e')
        };
        let word;
        (word, self.0) = text.split_at(text.char_indices().take_while(is_part).count());
        word
    }

    fn operand(&mut self) -> Result<Watch, String> {
        if let Some(operator) = ["-", "~", "!"].into_iter().find(|operator| self.takes(operator)) {
            return Ok(Watch::Unary(operator, Box::new(self.operand()?)));
        } else if self.takes("(") {
            return self.enclosed(")").map(|inner| *inner);
        }
        let word = self.word();
        if let Some(name) = FUNCTIONS.into_iter().find(|&name| name == word) {
            return if self.takes("(") {
                Ok(Watch::Unary(name, self.enclosed(")")?))
            } else {
                Err(self.expected("`(`"))
            };
        }
        Ok(match word {
            "" => return Err(self.expected("a register or a number")),
            "exec" => Watch::Mask(Sgpr::EXEC_LO),
            "vcc" => Watch::Mask(Sgpr::VCC_LO),
            "scc" => Watch::Scc,
            "lane" => Watch::Lane,
            "lds" if self.takes("[") => Watch::Lds(self.enclosed("]")?),
            "s" | "v" if self.takes("[") => self.pair(word)?,
            _ => match register(word).or_else(|| number(word).map(Watch::Constant)) {
                Some(Watch::Vector(register, _)) if self.takes("[") => Watch::Vector(register, self.enclosed("]")?),
                Some(watch) => watch,
                None => return Err(format!("`{word}` is no register, number or function")),
            },
        })
    }

    /// The rest of `s[4:5]`.
    fn pair(&mut self, file: &str) -> Result<Watch, String> {
        let (first, has_colon, last) = (self.word().parse::<u16>(), self.takes(":"), self.word().parse::<u16>());
        let numbers = first.ok().zip(last.ok()).filter(|&(first, last)| last.checked_sub(first) == Some(1));
        let named = |number| register(&format!("{file}{number}"));
        let words = numbers.and_then(|(first, last)| Some([named(first)?, named(last)?]));
        let pair = words.filter(|_| has_colon && self.takes("]")).map(|words| Watch::Pair(Box::new(words)));
        pair.ok_or_else(|| format!("a range must be two registers, such as {file}[4:5]"))
    }
}

fn register(name: &str) -> Option<Watch> {
    let vector = name.strip_prefix('v').and_then(|number| number.parse().ok());
    let scalar = || (0..Sgpr::COUNT as u8).map(Sgpr).find(|register| register.to_string() == name).map(Watch::Scalar);
    vector.map(|number| Watch::Vector(Vgpr(number), Box::new(Watch::Lane))).or_else(scalar)
}

/// A float is rounded as a register would hold it, so that `v0 == 0.1` can hold.
fn number(text: &str) -> Option<WatchValue> {
    let float = || text.parse::<f32>().ok().map(|number| WatchValue::Float(number.into()));
    crate::units::number::<u64>(text).ok().map(|bits| WatchValue::Integer(bits.cast_signed())).or_else(float)
}
