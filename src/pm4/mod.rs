//! Packets, registers, descriptors, formats and surface layout.

mod defaults;
mod descriptor;
mod format;
pub mod layout;
mod packet;
mod register;
mod register_table;
mod registers;
pub mod state;
mod walk;

pub use descriptor::{
    BorderColour, Bounds, BufferDescriptor, CompareFunction, Filter, ImageDescriptor, ImageKind, MipFilter, Reduction,
    SamplerDescriptor, Select, Wrap,
};
pub use format::{Channel, Format, Numeric, Packing, linear_to_srgb};
pub use packet::{Header, Packet, PacketField, PacketOpcode};
pub use register::Register;
pub use register_table::FieldInfo;
pub use registers::Registers;
pub use walk::{Action, CommandMemory, QueueState, Step, Walker};
