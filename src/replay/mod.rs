//! Walks a capture's events, seeks among them, and writes the journal.
//!
//! A [`Replayer`] does the work, on the caller's thread. An [`Engine`] runs one on a thread of its own and answers
//! questions about any event. Event N is the same whether it is reached by stepping, by jumping or by going back.

mod ahead;
mod checkpoints;
mod cursor;
mod engine;
mod error;
pub mod executor;
mod export;
mod history;
mod inspect;
mod interpreted;
pub mod journal;
pub mod measure;
mod outliner;
mod replayer;
mod search;
mod settings;
#[cfg(test)]
mod tests;
pub mod whatif;
mod worker;

pub use engine::{Activity, Engine, EngineStatus, Pending};
pub use error::ReplayError;
pub use executor::{EventCall, Executed};
pub use history::PixelTouch;
pub use journal::Journal;
pub use replayer::{Position, Progress, ReplayTimes, Replayer};
pub use search::Condition;
pub use settings::Settings;
#[cfg(any(test, fuzzing))]
pub use {cursor::Stop, outliner::Outliner};

/// The stack of a thread that builds pipelines. Drivers compile shaders on their caller's.
const STACK_BYTES: usize = 64 << 20;
