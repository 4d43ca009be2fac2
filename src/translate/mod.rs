//! Turns a program into a naga module.
