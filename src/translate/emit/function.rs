//! Builds one naga function. It knows nothing of RDNA2.

use std::cell::{Cell, RefCell};
use std::num::NonZeroU32;

use naga::{Block, Expression, Handle, Literal, Span, Statement};
use rustc_hash::FxHashMap;

use super::expr::{Expr, ScalarType};

pub struct FunctionBuilder<'m> {
    module: &'m RefCell<naga::Module>,
    function: RefCell<naga::Function>,
    block: RefCell<Block>,
    /// The first and last expression that no `Emit` statement covers yet.
    unemitted: Cell<Option<[Handle<Expression>; 2]>>,
    literals: RefCell<FxHashMap<(ScalarType, u64), Handle<Expression>>>,
    globals: RefCell<FxHashMap<Handle<naga::GlobalVariable>, Handle<Expression>>>,
    /// Given to each new expression and statement.
    pub span: Cell<Span>,
}

impl<'m> FunctionBuilder<'m> {
    pub fn new(module: &'m RefCell<naga::Module>, name: &str) -> Self {
        Self {
            module,
            function: RefCell::new(naga::Function { name: Some(name.into()), ..Default::default() }),
            block: RefCell::default(),
            unemitted: Cell::new(None),
            literals: RefCell::default(),
            globals: RefCell::default(),
            span: Cell::default(),
        }
    }

    pub fn finish(&self, result: Option<naga::FunctionResult>) -> naga::Function {
        self.flush();
        naga::Function { body: self.block.take(), result, ..self.function.take() }
    }

    pub fn ty(&self, inner: naga::TypeInner) -> Handle<naga::Type> {
        self.module.borrow_mut().types.insert(naga::Type { name: None, inner }, Span::UNDEFINED)
    }

    /// A scalar type if `count` is 1, else a vector.
    pub fn numbers(&self, kind: ScalarType, count: usize) -> Handle<naga::Type> {
        let scalar = kind.scalar();
        self.ty(match count {
            1 => naga::TypeInner::Scalar(scalar),
            2 => naga::TypeInner::Vector { size: naga::VectorSize::Bi, scalar },
            3 => naga::TypeInner::Vector { size: naga::VectorSize::Tri, scalar },
            _ => naga::TypeInner::Vector { size: naga::VectorSize::Quad, scalar },
        })
    }

    /// Without a `count`, the array is runtime-sized. naga has no empty array, so a count of 0 gives one element.
    pub fn array(&self, base: Handle<naga::Type>, stride: u32, count: Option<u32>) -> Handle<naga::Type> {
        let size = count.map(|count| naga::ArraySize::Constant(NonZeroU32::new(count).unwrap_or(NonZeroU32::MIN)));
        self.ty(naga::TypeInner::Array { base, size: size.unwrap_or(naga::ArraySize::Dynamic), stride })
    }

    pub fn compare_exchange_result(&self) -> Handle<naga::Type> {
        let result = naga::PredeclaredType::AtomicCompareExchangeWeakResult(naga::Scalar::U32);
        self.module.borrow_mut().generate_predeclared_type(result)
    }

    fn flush(&self) {
        if let Some([first, last]) = self.unemitted.take() {
            self.block.borrow_mut().push(Statement::Emit(naga::Range::new_from_bounds(first, last)), Span::UNDEFINED);
        }
    }

    /// `kind` is that of the result's components, or of what it points to.
    pub fn add(&self, expression: Expression, kind: ScalarType) -> Expr<'_> {
        let stands_alone = expression.needs_pre_emit()
            || matches!(expression, Expression::CallResult(_) | Expression::AtomicResult { .. });
        let handle = self.function.borrow_mut().expressions.append(expression, self.span.get());
        if stands_alone {
            self.flush();
        } else {
            self.unemitted.set(Some([self.unemitted.get().map_or(handle, |[first, _]| first), handle]));
        }
        Expr::new(self, handle, kind)
    }

    /// Makes text back ends keep the value in a temporary.
    pub fn name(&self, expr: Expr) {
        self.function.borrow_mut().named_expressions.insert(expr.handle, "temporary".into());
    }

    /// Looks at an expression that is already there.
    pub fn inspect<T>(&self, handle: Handle<Expression>, look: impl FnOnce(&Expression) -> T) -> T {
        look(&self.function.borrow().expressions[handle])
    }

    pub fn literal(&self, kind: ScalarType, bits: u64) -> Expr<'_> {
        if let Some(&handle) = self.literals.borrow().get(&(kind, bits)) {
            return Expr::new(self, handle, kind);
        }
        let literal = match kind {
            ScalarType::Bool => Literal::Bool(bits != 0),
            ScalarType::Unsigned => Literal::U32(bits as u32),
            ScalarType::Signed => Literal::I32(bits as i32),
            ScalarType::Float => Literal::F32(f32::from_bits(bits as u32)),
            ScalarType::Double => Literal::F64(f64::from_bits(bits)),
            ScalarType::Long => Literal::U64(bits),
        };
        let expr = self.add(Expression::Literal(literal), kind);
        self.literals.borrow_mut().insert((kind, bits), expr.handle);
        expr
    }

    pub fn word(&self, word: u32) -> Expr<'_> {
        self.literal(ScalarType::Unsigned, word.into())
    }

    pub fn float(&self, value: f32) -> Expr<'_> {
        self.word(value.to_bits()).float()
    }

    pub fn truth(&self, truth: bool) -> Expr<'_> {
        self.literal(ScalarType::Bool, truth.into())
    }

    /// Composes a vector. A single part stays a scalar.
    pub fn vector<'a>(&'a self, parts: &[Expr<'a>]) -> Expr<'a> {
        let kind = parts[0].kind;
        if let [only] = parts {
            return *only;
        }
        let components = parts.iter().map(|part| part.bits_as(kind).handle).collect();
        self.add(Expression::Compose { ty: self.numbers(kind, parts.len()), components }, kind)
    }

    pub fn global(&self, variable: Handle<naga::GlobalVariable>, kind: ScalarType) -> Expr<'_> {
        let known = self.globals.borrow().get(&variable).copied();
        let handle = known.unwrap_or_else(|| self.add(Expression::GlobalVariable(variable), kind).handle);
        self.globals.borrow_mut().insert(variable, handle);
        Expr::new(self, handle, kind)
    }

    /// Declares a local variable, which starts as zero.
    pub fn variable(&self, name: &str, kind: ScalarType) -> Expr<'_> {
        let variable = naga::LocalVariable { name: Some(name.into()), ty: self.numbers(kind, 1), init: None };
        let handle = self.function.borrow_mut().local_variables.append(variable, Span::UNDEFINED);
        self.add(Expression::LocalVariable(handle), kind)
    }

    pub fn argument(&self, name: &str, kind: ScalarType, count: usize, binding: Option<naga::Binding>) -> Expr<'_> {
        let argument = naga::FunctionArgument { name: Some(name.into()), ty: self.numbers(kind, count), binding };
        let index = self.function.borrow().arguments.len() as u32;
        self.function.borrow_mut().arguments.push(argument);
        self.add(Expression::FunctionArgument(index), kind)
    }

    pub fn statement(&self, statement: Statement) {
        self.flush();
        self.block.borrow_mut().push(statement, self.span.get());
    }

    pub fn call(
        &self,
        function: Handle<naga::Function>,
        arguments: &[Expr],
        returns: Option<ScalarType>,
    ) -> Option<Expr<'_>> {
        let result = returns.map(|kind| self.add(Expression::CallResult(function), kind));
        let arguments = arguments.iter().map(|argument| argument.handle).collect();
        self.statement(Statement::Call { function, arguments, result: result.map(|result| result.handle) });
        result
    }

    /// Returns the statements that `fill` writes, as a separate block.
    pub fn nested(&self, fill: impl FnOnce()) -> Block {
        self.flush();
        let outer = self.block.take();
        fill();
        self.flush();
        self.block.replace(outer)
    }

    pub fn when(&self, condition: Expr, fill: impl FnOnce()) {
        match condition.constant() {
            Some(0) => {}
            Some(_) => fill(),
            None => self.choose(condition, self.nested(fill), Block::new()),
        }
    }

    pub fn choose(&self, condition: Expr, accept: Block, reject: Block) {
        match (accept.is_empty(), reject.is_empty()) {
            (true, true) => {}
            (true, false) => self.choose(!condition, reject, accept),
            _ => self.statement(Statement::If { condition: condition.handle, accept, reject }),
        }
    }

    pub fn repeat(&self, fill: impl FnOnce()) {
        let body = self.nested(fill);
        self.statement(Statement::Loop { body, continuing: Block::new(), break_if: None });
    }

    pub fn break_when(&self, condition: Expr) {
        self.when(condition, || self.statement(Statement::Break));
    }
}
