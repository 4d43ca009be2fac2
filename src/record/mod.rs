//! Captures a running program.
