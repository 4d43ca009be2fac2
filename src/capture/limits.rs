//! The most that a capture file may ask for. `docs/limits.md` lists these.

/// The size of one mapping. Mappings are sparse, so a large one costs nothing until it is written.
pub const MAPPING_BYTES: u64 = 1 << 40;
/// Mappings alive at one time.
pub const MAPPINGS: u64 = 1 << 20;
/// The payload of one record.
pub const RECORD_BYTES: u64 = 4 << 30;
/// The command buffer of one submit record.
pub const SUBMISSION_BYTES: u64 = 64 << 20;
/// The payload of one registers record.
pub const REGISTERS_BYTES: u64 = 1 << 20;
/// The part of a label, marker or producer text that is kept.
pub const TEXT_BYTES: u64 = 1024;
/// A capture's size once decompressed.
pub const CAPTURE_BYTES: u64 = 256 << 30;
/// Frame records: 19 hours at 60 a second.
pub const FRAMES: u64 = 1 << 22;
/// Submit records.
pub const SUBMISSIONS: u64 = 1 << 24;
/// Label and marker records together, each counted as its kept text and [`ANNOTATION_OVERHEAD`].
pub const ANNOTATION_BYTES: u64 = 1 << 30;
pub const ANNOTATION_OVERHEAD: u64 = 128;
/// Observation records that are compared. A capture with more can still be replayed.
pub const OBSERVATIONS: u64 = 1 << 20;
/// The size of one observation or expected file that is compared.
pub const OBSERVED_BYTES: u64 = 1 << 30;
/// Guest memory that has to be held in RAM: pages that are not zero and not left in the file.
pub const HELD_BYTES: u64 = 8 << 30;
/// Once this much is held, the whole pages of any write are read from the file when they are needed, and surfaces
/// that the device wrote go to temporary files.
pub const PLENTY_HELD_BYTES: u64 = 32 << 20;
/// The base-2 logarithm of the largest zstd window.
pub const ZSTD_WINDOW_LOG: u32 = 27;
