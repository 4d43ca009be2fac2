//! Tests that run the `wavelens` binary.

#[cfg(has_recorder)]
mod record;
mod advise;
mod install;
mod report;
mod shader;
mod replay;
