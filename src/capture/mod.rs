//! The capture file, and guest memory as the CPU wrote it.

mod address;

pub use address::Address;
