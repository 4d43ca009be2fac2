//! RDNA2 instructions: their encoding, their text and their meaning.

mod access;
#[cfg(test)]
mod assemble;
mod decode;
mod instruction;
pub mod micro;
mod operand;
mod print;
mod register;
pub mod semantics;
mod table;
#[cfg(test)]
mod tests;

pub use access::{RegisterSet, WaveRegister};
#[cfg(test)]
pub use assemble::{assemble, assemble_for, object_for};
pub use decode::{DecodeProblem, decode, decode_all, decode_or_unknown};
pub use instruction::*;
pub use operand::{Location, Modifiers, Operand, OperandSelect, Special, ValueType};
pub use print::Printed;
pub use register::{Sgpr, Target, Vgpr, WaveSize};
pub use semantics::describe;
pub use table::{Opcode, Traits};
