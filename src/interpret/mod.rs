//! Runs a program on the CPU, a whole wave at a time.
