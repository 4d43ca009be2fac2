//! RDNA2 instructions: their encoding, their text and their meaning.

mod access;
#[cfg(test)]
mod assemble;
mod decode;
mod instruction;
pub mod meaning;
pub mod micro;
mod operand;
mod print;
mod register;
mod table;
#[cfg(test)]
mod tests;

pub use access::{Register, RegisterSet};
#[cfg(test)]
pub use assemble::{assemble, assemble_for, object_for};
pub use decode::{Problem, decode, decode_all, decode_or_unknown};
pub use instruction::*;
pub use meaning::describe;
pub use operand::{Location, Modifiers, Operand, Select, Special, ValueType};
pub use print::Printed;
pub use register::{Sgpr, Target, Vgpr, WaveSize};
pub use table::{Opcode, Traits};
