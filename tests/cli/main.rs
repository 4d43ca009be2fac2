//! Tests that run the `wavelens` binary.

#[cfg(has_recorder)]
mod record;
