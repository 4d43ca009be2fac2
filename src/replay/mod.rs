//! Walks a capture's events, seeks among them, and writes the journal.
//!
//! A [`Replayer`] does the work, on the caller's thread. An [`Engine`] runs one on a thread of its own and answers
//! each [`query::Query`]. Event N is the same whether it is reached by stepping, by jumping or by going back.

mod ahead;
mod changes;
mod checkpoints;
mod cursor;
pub mod differences;
mod draws;
mod engine;
mod error;
pub mod executor;
mod export;
mod inspect;
mod interpreted;
mod job;
pub mod journal;
pub mod measure;
mod outliner;
pub mod query;
mod replayer;
#[cfg(test)]
mod tests;
pub mod whatif;
mod worker;

pub use engine::{Activity, Engine, EngineStatus};
pub use error::ReplayError;
pub use executor::{EventCall, Executed};
pub use job::{Cancellation, Job, catch_panic};
pub use journal::Journal;
pub use query::Condition;
pub use replayer::{Position, Progress, ReplayTimes, Replayer};
#[cfg(any(test, fuzzing))]
pub use {cursor::Stop, outliner::Outliner};

pub use crate::gpu::Settings;

/// The stack of a thread that builds pipelines. Drivers compile shaders on their caller's.
pub const STACK_BYTES: usize = 64 << 20;
