//! naga expressions with Rust's operators. A binary operation takes its right operand's bits as the left one's kind.

use std::ops;

use naga::{BinaryOperator, Expression, Handle, Literal, MathFunction, Statement, UnaryOperator};

use super::function::FunctionBuilder;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ScalarType {
    Bool,
    Unsigned,
    Signed,
    Float,
    Double,
    /// A double's bits.
    Long,
}

impl ScalarType {
    pub const fn scalar(self) -> naga::Scalar {
        match self {
            Self::Bool => naga::Scalar::BOOL,
            Self::Unsigned => naga::Scalar::U32,
            Self::Signed => naga::Scalar::I32,
            Self::Float => naga::Scalar::F32,
            Self::Double => naga::Scalar::F64,
            Self::Long => naga::Scalar::U64,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Expr<'a> {
    pub code: &'a FunctionBuilder<'a>,
    pub handle: Handle<Expression>,
    pub kind: ScalarType,
}

/// An expression, or a number to make one from.
pub trait IntoExpr<'a> {
    fn expr(self, code: &'a FunctionBuilder<'a>) -> Expr<'a>;
}

impl<'a> IntoExpr<'a> for Expr<'a> {
    fn expr(self, _: &'a FunctionBuilder<'a>) -> Self {
        self
    }
}

impl<'a> IntoExpr<'a> for u32 {
    fn expr(self, code: &'a FunctionBuilder<'a>) -> Expr<'a> {
        code.word(self)
    }
}

impl<'a> IntoExpr<'a> for f32 {
    fn expr(self, code: &'a FunctionBuilder<'a>) -> Expr<'a> {
        code.float(self)
    }
}

impl<'a> Expr<'a> {
    pub const fn new(code: &'a FunctionBuilder<'a>, handle: Handle<Expression>, kind: ScalarType) -> Self {
        Self { code, handle, kind }
    }

    pub fn constant(self) -> Option<u32> {
        self.code.inspect(self.handle, |expression| match *expression {
            Expression::Literal(Literal::U32(word)) => Some(word),
            Expression::Literal(Literal::I32(word)) => Some(word as u32),
            Expression::Literal(Literal::F32(value)) => Some(value.to_bits()),
            Expression::Literal(Literal::Bool(truth)) => Some(truth.into()),
            _ => None,
        })
    }

    /// Bitcasts to another scalar type.
    pub fn bits_as(self, kind: ScalarType) -> Self {
        if kind == self.kind {
            return self;
        }
        // naga has no literal for a NaN or an infinity, and WGSL's text may lose a subnormal or the sign of zero.
        let is_literal = |bits: &u32| kind != ScalarType::Float || *bits == 0 || f32::from_bits(*bits).is_normal();
        match self.constant().filter(is_literal) {
            Some(bits) => self.code.literal(kind, bits.into()),
            None => self.code.add(Expression::As { expr: self.handle, kind: kind.scalar().kind, convert: None }, kind),
        }
    }

    pub fn word(self) -> Self {
        self.bits_as(ScalarType::Unsigned)
    }

    pub fn signed(self) -> Self {
        self.bits_as(ScalarType::Signed)
    }

    pub fn float(self) -> Self {
        self.bits_as(ScalarType::Float)
    }

    /// Converts the value to another scalar type.
    pub fn convert(self, kind: ScalarType) -> Self {
        let naga::Scalar { kind: scalar, width } = kind.scalar();
        self.code.add(Expression::As { expr: self.handle, kind: scalar, convert: Some(width) }, kind)
    }

    fn same(self, other: impl IntoExpr<'a>) -> Self {
        other.expr(self.code).bits_as(self.kind)
    }

    fn binary(self, op: BinaryOperator, right: Self, kind: ScalarType) -> Self {
        self.code.add(Expression::Binary { op, left: self.handle, right: right.handle }, kind)
    }

    fn arithmetic(self, op: BinaryOperator, other: impl IntoExpr<'a>) -> Self {
        use BinaryOperator::*;
        let other = other.expr(self.code);
        let other = if matches!(op, ShiftLeft | ShiftRight) { other.word() } else { self.same(other) };
        let op = match (op, self.kind) {
            (And, ScalarType::Bool) => LogicalAnd,
            (InclusiveOr, ScalarType::Bool) => LogicalOr,
            (ExclusiveOr, ScalarType::Bool) => NotEqual,
            _ => op,
        };
        let is_integer = matches!(self.kind, ScalarType::Unsigned | ScalarType::Signed);
        match (op, self.constant(), other.constant()) {
            (Add | Subtract | InclusiveOr | ExclusiveOr | ShiftLeft | ShiftRight, _, Some(0)) if is_integer => self,
            (Add | InclusiveOr | ExclusiveOr, Some(0), _) if is_integer => other,
            (LogicalAnd, _, Some(1)) | (LogicalOr, _, Some(0)) => self,
            (LogicalAnd, Some(1), _) | (LogicalOr, Some(0), _) => other,
            _ => self.binary(op, other, self.kind),
        }
    }

    pub fn equals(self, other: impl IntoExpr<'a>) -> Self {
        self.binary(BinaryOperator::Equal, self.same(other), ScalarType::Bool)
    }

    pub fn differs(self, other: impl IntoExpr<'a>) -> Self {
        self.binary(BinaryOperator::NotEqual, self.same(other), ScalarType::Bool)
    }

    pub fn below(self, other: impl IntoExpr<'a>) -> Self {
        self.binary(BinaryOperator::Less, self.same(other), ScalarType::Bool)
    }

    pub fn at_most(self, other: impl IntoExpr<'a>) -> Self {
        self.binary(BinaryOperator::LessEqual, self.same(other), ScalarType::Bool)
    }

    pub fn above(self, other: impl IntoExpr<'a>) -> Self {
        self.binary(BinaryOperator::Greater, self.same(other), ScalarType::Bool)
    }

    pub fn at_least(self, other: impl IntoExpr<'a>) -> Self {
        self.binary(BinaryOperator::GreaterEqual, self.same(other), ScalarType::Bool)
    }

    /// Builds a select with this bool as its condition.
    pub fn pick(self, yes: impl IntoExpr<'a>, no: impl IntoExpr<'a>) -> Self {
        let (yes, no) = (yes.expr(self.code), no.expr(self.code));
        let kind = if yes.constant().is_some() && no.constant().is_none() { no.kind } else { yes.kind };
        let (accept, reject) = (yes.bits_as(kind), no.bits_as(kind));
        match self.constant() {
            Some(0) => reject,
            Some(_) => accept,
            None => self
                .code
                .add(Expression::Select { condition: self.handle, accept: accept.handle, reject: reject.handle }, kind),
        }
    }

    pub fn math(self, fun: MathFunction, others: &[Self]) -> Self {
        let mut others = others.iter().map(|other| other.handle);
        let (arg1, arg2) = (others.next(), others.next());
        self.code.add(Expression::Math { fun, arg: self.handle, arg1, arg2, arg3: None }, self.kind)
    }

    pub fn with_kind(self, kind: ScalarType) -> Self {
        Self { kind, ..self }
    }

    pub fn min(self, other: impl IntoExpr<'a>) -> Self {
        self.math(MathFunction::Min, &[self.same(other)])
    }

    pub fn max(self, other: impl IntoExpr<'a>) -> Self {
        self.math(MathFunction::Max, &[self.same(other)])
    }

    pub fn clamp(self, least: impl IntoExpr<'a>, most: impl IntoExpr<'a>) -> Self {
        self.max(least).min(most)
    }

    pub fn floor(self) -> Self {
        self.math(MathFunction::Floor, &[])
    }

    pub fn abs(self) -> Self {
        self.math(MathFunction::Abs, &[])
    }

    /// Bits `low..low + count`, sign-extended if this is signed.
    pub fn field(self, low: u32, count: u32) -> Self {
        match self.kind {
            ScalarType::Signed => (self << (32 - low - count)) >> (32 - count),
            _ if low + count == 32 => self.word() >> low,
            _ => (self.word() >> low) & ((1 << count) - 1),
        }
    }

    pub fn derivative(self, vertical: bool, ctrl: naga::DerivativeControl) -> Self {
        let axis = if vertical { naga::DerivativeAxis::Y } else { naga::DerivativeAxis::X };
        self.code.add(Expression::Derivative { axis, ctrl, expr: self.float().handle }, ScalarType::Float)
    }

    /// A component, a member or an element.
    pub fn at(self, index: u32) -> Self {
        self.code.add(Expression::AccessIndex { base: self.handle, index }, self.kind)
    }

    pub fn parts<const N: usize>(self) -> [Self; N] {
        std::array::from_fn(|index| self.at(index as u32))
    }

    pub fn element(self, index: Self) -> Self {
        self.code.add(Expression::Access { base: self.handle, index: index.handle }, self.kind)
    }

    pub fn load(self) -> Self {
        self.code.add(Expression::Load { pointer: self.handle }, self.kind)
    }

    pub fn store(self, value: impl IntoExpr<'a>) {
        self.code.statement(Statement::Store { pointer: self.handle, value: self.same(value).handle });
    }

    /// Gives the old value.
    pub fn atomic(self, fun: naga::AtomicFunction, value: impl IntoExpr<'a>) -> Self {
        let comparison = matches!(fun, naga::AtomicFunction::Exchange { compare: Some(_) });
        let ty =
            if comparison { self.code.compare_exchange_result() } else { self.code.numbers(ScalarType::Unsigned, 1) };
        let value = self.same(value).handle;
        let result = self.code.add(Expression::AtomicResult { ty, comparison }, ScalarType::Unsigned);
        self.code.statement(Statement::Atomic { pointer: self.handle, fun, value, result: Some(result.handle) });
        result
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $op:ident),*) => {$(
        impl<'a, T: IntoExpr<'a>> ops::$trait<T> for Expr<'a> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.arithmetic(BinaryOperator::$op, other)
            }
        }
    )*};
}

operators!(
    Add add Add, Sub sub Subtract, Mul mul Multiply, Div div Divide, Rem rem Modulo, BitAnd bitand And,
    BitOr bitor InclusiveOr, BitXor bitxor ExclusiveOr, Shl shl ShiftLeft, Shr shr ShiftRight
);

impl ops::Not for Expr<'_> {
    type Output = Self;

    fn not(self) -> Self {
        let op = if self.kind == ScalarType::Bool { UnaryOperator::LogicalNot } else { UnaryOperator::BitwiseNot };
        self.code.add(Expression::Unary { op, expr: self.handle }, self.kind)
    }
}

impl ops::Neg for Expr<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.code.add(Expression::Unary { op: UnaryOperator::Negate, expr: self.handle }, self.kind)
    }
}
