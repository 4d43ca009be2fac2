//! The most that one submission may ask of the command processor. `docs/limits.md` lists these.

/// Indirect buffers inside one another. The hardware allows two.
pub const NESTING: usize = 8;
/// Indirect buffers entered, by call or by chain.
pub const BUFFERS: u32 = 1 << 16;
/// The words of all those buffers together.
pub const WORDS: u64 = 16 << 20;
/// Draws in one indirect packet.
pub const INDIRECT_DRAWS: u32 = 1 << 18;
/// The words of one event's packets that are kept for listing.
pub const LISTED_WORDS: usize = 1 << 18;
/// The different notes that one event's packets put on it.
pub const NOTES: usize = 64;
/// Registers that one DMA_DATA reads or writes.
pub const COPIED_REGISTERS: u32 = 1 << 14;
/// Values that shadowing keeps for later loads.
pub const SHADOWED_VALUES: usize = 1 << 16;
