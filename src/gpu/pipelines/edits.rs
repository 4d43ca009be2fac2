//! The user's changes to what a capture draws.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::analysis::{Program, ProgramHash};
use crate::refusal::CodeOffset;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Edits {
    /// Instructions that are run as no-ops.
    pub no_ops: BTreeMap<ProgramHash, BTreeSet<CodeOffset>>,
    /// Source that is used in place of a program's translations. It must keep the module's entry point and bindings.
    pub wgsl: BTreeMap<ProgramHash, String>,
    /// Pictures that are sampled in place of the texels with each hash.
    pub textures: BTreeMap<u64, Arc<image::RgbaImage>>,
}

impl Edits {
    /// The instructions of `program` and of its routines that are run as no-ops.
    pub fn no_ops_of(&self, program: &Program) -> BTreeSet<CodeOffset> {
        let known_by =
            |hash| self.no_ops.get(&hash).into_iter().flatten().filter(move |&&at| program.hash_at(at) == hash);
        known_by(program.hash).chain(known_by(program.linked_hash())).copied().collect()
    }
}
