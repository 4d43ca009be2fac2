//! Tests that run the `wavelens` binary.
