//! The device side of a replay: memory, surfaces, the texture table and the pipeline cache.

pub(crate) mod policy;
