//! The user's changes to what a capture draws.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::analysis::ProgramHash;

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
