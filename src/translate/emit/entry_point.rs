//! The entry point of a compute module, and what all entry points share.

use naga::{Binding, BuiltIn, Expression, FunctionResult, Handle, Interpolation, Sampling, Span, Statement};

use super::expr::{Expr, ScalarType};
use super::function::FunctionBuilder;
use super::globals::{Global, Globals};
use crate::isa::micro::ExportTarget;
use crate::translate::bind::constants::header;
use crate::translate::graph::Input;
use crate::translate::interface::NumberKind;
use crate::translate::link::{Varying, Weighting};
use crate::translate::{Form, Lifted};

pub struct EntryPointBuilder<'a> {
    pub code: &'a FunctionBuilder<'a>,
    pub globals: &'a Globals<'a>,
    pub lifted: &'a Lifted,
    pub program: Handle<naga::Function>,
}

/// A member of an entry point's result.
pub struct ResultMember<'a> {
    pub name: String,
    pub binding: Binding,
    pub parts: Vec<Expr<'a>>,
}

impl From<NumberKind> for ScalarType {
    fn from(kind: NumberKind) -> Self {
        match kind {
            NumberKind::Float => Self::Float,
            NumberKind::Unsigned => Self::Unsigned,
            NumberKind::Signed => Self::Signed,
        }
    }
}

impl ScalarType {
    /// The bits of the number 1.
    pub const fn one(self) -> u32 {
        if matches!(self, Self::Float) { 1f32.to_bits() } else { 1 }
    }
}

pub const fn location(location: u32, interpolation: Option<Interpolation>, blend_src: Option<u32>) -> Binding {
    let sampling = match interpolation {
        Some(Interpolation::Flat) => Some(Sampling::First),
        Some(_) => Some(Sampling::Center),
        None => None,
    };
    Binding::Location { location, interpolation, sampling, blend_src, per_primitive: false }
}

pub const fn varying_binding(varying: Varying, at: u32) -> (Binding, ScalarType) {
    let (interpolation, kind) = match varying {
        _ if varying.is_flat() => (Interpolation::Flat, ScalarType::Unsigned),
        Varying::Parameter(_, Weighting::Linear) | Varying::Barycentrics(Weighting::Linear) => {
            (Interpolation::Linear, ScalarType::Float)
        }
        _ => (Interpolation::Perspective, ScalarType::Float),
    };
    (location(at, Some(interpolation), None), kind)
}

impl<'a> EntryPointBuilder<'a> {
    pub fn built_in(&self, name: &str, built_in: BuiltIn, kind: ScalarType, count: usize) -> Expr<'a> {
        self.code.argument(name, kind, count, Some(Binding::BuiltIn(built_in)))
    }

    /// Gives the program an input, if it reads it.
    pub fn supply(&self, global: Global, value: impl FnOnce() -> Expr<'a>) {
        if self.globals.is_declared(global) {
            self.globals.get(self.code, global).store(value());
        }
    }

    pub fn run(&self) {
        self.with_overflow_part(|| _ = self.code.call(self.program, &[], None));
    }

    pub fn exported(&self, target: ExportTarget, lane: u8) -> [Expr<'a>; 4] {
        self.globals.get(self.code, Global::Export(target, lane)).load().parts()
    }

    pub fn constant(&self, position: u32) -> Expr<'a> {
        self.globals.constant(self.code, position)
    }

    pub fn finish(&self, outputs: Vec<ResultMember<'a>>) -> Option<FunctionResult> {
        outputs.first()?;
        let (mut members, mut components, mut span) = (Vec::new(), Vec::new(), 0);
        for ResultMember { name, binding, parts } in outputs {
            let (kind, count) = (parts[0].kind, parts.len());
            let (ty, value) = if binding == Binding::BuiltIn(BuiltIn::ClipDistances) {
                let ty = self.code.array(self.code.numbers(kind, 1), 4, Some(count as u32));
                let components = parts.iter().map(|part| part.handle).collect();
                (ty, self.code.add(Expression::Compose { ty, components }, kind))
            } else {
                (self.code.numbers(kind, count), self.code.vector(&parts))
            };
            members.push(naga::StructMember { name: Some(name), ty, binding: Some(binding), offset: span });
            components.push(value.handle);
            span += (4 * count as u32).next_multiple_of(16);
        }
        let ty = naga::Type { name: Some("Outputs".into()), inner: naga::TypeInner::Struct { members, span } };
        let ty = self.globals.module.borrow_mut().types.insert(ty, Span::UNDEFINED);
        let value = self.code.add(Expression::Compose { ty, components }, ScalarType::Float);
        self.code.statement(Statement::Return { value: Some(value.handle) });
        Some(FunctionResult { ty, binding: None })
    }

    /// Writes a compute entry point and returns the workgroup size. In wave form that is one row of whole waves.
    pub fn compute(&self) -> [u32; 3] {
        let Some(group_size) = self.lifted.launch.inputs.group_size() else { return [1; 3] };
        let (code, size) = (self.code, group_size.map(u32::from));
        let thread = self.built_in("thread", BuiltIn::LocalInvocationIndex, ScalarType::Unsigned, 1);
        let group = self.built_in("group", BuiltIn::WorkGroupId, ScalarType::Unsigned, 3);
        let is_row = self.lifted.form == Form::Wave;
        let ids = match is_row {
            true => [thread % size[0], thread / size[0] % size[1], thread / (size[0] * size[1])],
            false => self.built_in("id", BuiltIn::LocalInvocationId, ScalarType::Unsigned, 3).parts(),
        };
        let mut in_range = thread.below(self.lifted.launch.inputs.threads());
        for (axis, id) in (0..3u8).zip(ids) {
            let group = group.at(axis.into()) + self.constant(header::FIRST_GROUP + u32::from(axis));
            self.supply(Global::Input(Input::GroupId(axis)), || group);
            self.supply(Global::Input(Input::ThreadId(axis)), || id);
            let limit = self.constant(header::THREAD_LIMIT + u32::from(axis));
            in_range = in_range & (group * size[usize::from(axis)] + id).below(limit);
        }
        self.supply(Global::ThreadIndex, || thread);
        self.supply(Global::OverflowStart, || {
            let [width, height] = self.built_in("groups", BuiltIn::NumWorkGroups, ScalarType::Unsigned, 3).parts();
            ((group.at(2) * height + group.at(1)) * width + group.at(0)) * self.globals.needs.overflow.words
        });
        self.supply(Global::Input(Input::WaveInGroup), || thread / self.lifted.program.setup.wave.lanes());
        self.supply(Global::Input(Input::InRange), || in_range);
        let all_start = is_row || self.globals.is_declared(Global::Input(Input::InRange));
        code.when(if all_start { code.truth(true) } else { in_range }, || self.run());
        if is_row { [self.globals.needs.threads, 1, 1] } else { size }
    }
}
