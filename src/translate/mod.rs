//! Turns a program into a naga module.

mod interface;

use std::sync::Arc;

pub use interface::*;

use crate::analysis::Program;
use crate::refusal::{Refusal, RefusalKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Form { Lane, Wave, Primitive }
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Variant;
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Link { Compute }
impl Link { pub fn draw(_: &Lifted, _: &DrawLink) -> [Self; 2] { [Self::Compute, Self::Compute] } }
pub struct Bindings { pub resources: Resources }
impl Bindings { pub fn write_constants(&self, _: &Placements, _: &Frame, _: &mut Vec<u32>) {} }
pub struct Lifted(Arc<Program>);
fn missing() -> Refusal { Refusal::new(RefusalKind::UnsupportedStage, "the translator is not built in", "") }
impl Lifted {
    pub fn new(_: Arc<Program>, _: &Entry) -> Result<Self, Vec<Refusal>> { Err(vec![missing()]) }
    pub fn program(&self) -> &Arc<Program> { &self.0 }
    pub fn form(&self) -> Form { Form::Lane }
    pub fn writes_memory(&self) -> bool { false }
    pub fn bind(&self, _: &Invocation, _: &mut dyn ScalarMemory) -> Result<Bindings, Refusal> { Err(missing()) }
    pub fn variant(&self, _: &Bindings, _: &[HostTexture]) -> Variant { Variant }
    pub fn translate(&self, _: &Variant, _: &Link, _: &Capabilities) -> Result<Translation, Vec<Refusal>> { Err(vec![missing()]) }
}
