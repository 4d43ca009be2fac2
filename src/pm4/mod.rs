//! Packets, registers, descriptors, formats and surface layout.

mod defaults;
mod descriptor;
mod dialect;
pub mod field;
mod format;
pub mod layout;
mod mode;
mod not_replayed;
pub mod on_chip;
mod packet;
mod register;
mod registers;
mod scope;
pub mod state;
mod table;
mod verdict;
mod walk;

pub use descriptor::{
    BorderColour, Bounds, BufferDescriptor, CompareFunction, Filter, ImageDescriptor, ImageKind, MipFilter, Reduction,
    SamplerDescriptor, Select, Wrap,
};
pub use format::{Channel, Format, Numeric, Packing, linear_to_srgb};
pub use mode::{Mode, Precision, Rounding};
pub use not_replayed::NotReplayed;
pub use packet::{Packet, PacketField, PacketHeader, PacketOpcode};
pub use register::Register;
pub use registers::Registers;
pub use table::FieldInfo;
pub use verdict::FieldVerdict;
pub use walk::{Action, CommandMemory, Counter, EventPacket, MarkerPacket, QueueState, Walker};
