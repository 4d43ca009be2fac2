//! What the user has set up in the debugger for one program.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::StoredBytes;
use crate::capture::Address;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Debugging {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub watches: Vec<String>,
    /// By the register's name.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub formats: BTreeMap<String, RegisterFormat>,
    /// The rest is what a dump starts from, since no draw gives it any.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub user_data: Vec<u32>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub memory: BTreeMap<Address, StoredBytes>,
    /// Without it, an access to any other memory ends the run.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub zeros_elsewhere: bool,
}

/// How a register is read. The last four also read the scalar registers after it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum RegisterFormat {
    #[default]
    Hex,
    Integer,
    Unsigned,
    Float,
    PackedHalves,
    PackedIntegers,
    Address,
    Buffer,
    Image,
    Sampler,
}
