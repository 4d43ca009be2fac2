//! The texture table and the pipeline cache, as plain logic over a trace of binds. Nothing here knows the device.
//!
//! A [`Catalog`] numbers every distinct key once and only grows, so a trace is a list of [`PipelineId`]s. [`Tables`]
//! turns each bind into a [`Decision`], which the renderer obeys and the journal records; a clone of it is a snapshot.
//! What-if runs feed the same code the same trace under another [`Policy`].

mod catalog;
mod keys;
mod tables;
#[cfg(test)]
mod tests;

pub use catalog::{Catalog, MissReason, PipelineId, TextureId};
pub use keys::{PipelineKey, TextureContent, TextureKey};
pub use tables::{Counts, Decision, Drain, DrainCause, Limits, Policy, Tables};
