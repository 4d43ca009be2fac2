//! Where each element of a surface lies in memory.

mod surface;

pub use surface::{Dimension, Surface, SwizzleMode};
