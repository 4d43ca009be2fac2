//! A translation as text and as SPIR-V, for people and other tools.

use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use naga::{Expression, Module, Span, Statement};

use super::interface::{Listing, Translation};
use crate::refusal::{CodeOffset, Refusal, RefusalKind};

/// Each value's name in a listing is this prefix and then its instruction's offset.
const PREFIX: &str = "at_";

fn invalid(error: impl std::error::Error + Send + Sync + 'static) -> Refusal {
    let message = format!("naga rejects the translated module: {:#}", anyhow::Error::new(error));
    Refusal::new(RefusalKind::InvalidModule, message, "This is a fault in Wavelens. Report it with the exported draw.")
}

pub fn validate(module: &Module) -> Result<ModuleInfo, Refusal> {
    Validator::new(ValidationFlags::all(), Capabilities::all())
        .validate(module)
        .map_err(|error| invalid(error.into_inner()))
}

impl Translation {
    pub fn spirv(&self) -> Result<Vec<u32>, Refusal> {
        naga::back::spv::write_vec(&self.module, &validate(&self.module)?, &Default::default(), None).map_err(invalid)
    }

    pub fn listing(&self) -> Result<Listing, Refusal> {
        let mut module = self.module.clone();
        naga::compact::compact(&mut module, naga::compact::KeepUnused::No);
        module.functions.iter_mut().for_each(|(_, function)| name_values(function));
        let flags = naga::back::wgsl::WriterFlags::empty();
        let wgsl = naga::back::wgsl::write_string(&module, &validate(&module)?, flags).map_err(invalid)?;
        let mut lines: Vec<(CodeOffset, std::ops::Range<usize>)> = Vec::new();
        // naga writes one line for each store, in the order of the module.
        let mut stores = Vec::new();
        module.functions.iter().for_each(|(_, function)| collect_stores(&function.body, &mut stores));
        let mut stores = stores.into_iter().map(|span| Some(CodeOffset(span.to_range()?.start as u32)));
        let mut origin = |line: &str| if is_store(line) { stores.next()? } else { origin_of(line) };
        for (number, offset) in wgsl.lines().enumerate().filter_map(|(number, line)| Some((number, origin(line)?))) {
            match lines.last_mut() {
                Some((last, range)) if *last == offset => range.end = number + 1,
                _ => lines.push((offset, number..number + 1)),
            }
        }
        Ok(Listing { text: wgsl, lines })
    }
}

/// Names also keep the WGSL flat: naga writes an unnamed value into its user, however deep that nests.
fn name_values(function: &mut naga::Function) {
    function.named_expressions.clear();
    for (handle, expression) in function.expressions.iter() {
        let is_trivial = expression.needs_pre_emit()
            || matches!(expression, Expression::Access { .. } | Expression::AccessIndex { .. })
            || matches!(expression, Expression::As { convert: None, .. } | Expression::Compose { .. })
            || matches!(expression, Expression::CallResult(_) | Expression::AtomicResult { .. });
        if let Some(span) = function.expressions.get_span(handle).to_range().filter(|_| !is_trivial) {
            function.named_expressions.insert(handle, format!("{PREFIX}{:04x}_v", span.start));
        }
    }
}

/// The instruction of the value that a line defines.
fn origin_of(line: &str) -> Option<CodeOffset> {
    let name = line.trim_start().strip_prefix("let ")?.strip_prefix(PREFIX)?;
    u32::from_str_radix(name.split('_').next()?, 16).ok().map(CodeOffset)
}

fn collect_stores(block: &naga::Block, spans: &mut Vec<Span>) {
    for (statement, &span) in block.span_iter() {
        match statement {
            Statement::Store { .. } => spans.push(span),
            Statement::Block(inner) | Statement::Loop { body: inner, .. } => collect_stores(inner, spans),
            Statement::If { accept, reject, .. } => [accept, reject].iter().for_each(|arm| collect_stores(arm, spans)),
            Statement::Switch { cases, .. } => cases.iter().for_each(|case| collect_stores(&case.body, spans)),
            _ => {}
        }
    }
}

fn is_store(line: &str) -> bool {
    let line = line.trim_start();
    let declares = ["let ", "var ", "var<", "const "].iter().any(|keyword| line.starts_with(keyword));
    line.starts_with("atomicStore(") || line.contains(" = ") && !declares
}
