//! RDNA2 instructions: their encoding, their text and their meaning.

mod instruction;
mod operand;
mod register;
mod table;

pub use instruction::*;
pub use operand::{Location, Modifiers, Operand, Select, Special, ValueType};
pub use register::{Sgpr, Target, Vgpr, WaveSize};
pub use table::Opcode;
pub mod micro;
