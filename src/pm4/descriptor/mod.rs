//! Buffer (V#), image (T#) and sampler (S#) descriptors. Any words decode; what is not valid shows as `None`.

mod buffer;
mod image;
mod sampler;

use std::fmt;

pub use buffer::{Bounds, BufferDescriptor};
pub use image::{ImageDescriptor, ImageKind};
pub use sampler::{BorderColour, CompareFunction, Filter, MipFilter, Reduction, SamplerDescriptor, Wrap};

/// Where one component of a result comes from: DST_SEL.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Select {
    Zero,
    One,
    X,
    Y,
    Z,
    W,
}

impl Select {
    pub const IDENTITY: [Self; 4] = [Self::X, Self::Y, Self::Z, Self::W];

    #[inline]
    fn decode(code: u32) -> Self {
        use Select::*;
        [Zero, One, Zero, Zero, X, Y, Z, W][code as usize]
    }

    /// The index of the format's channel, unless this is a constant.
    pub const fn channel(self) -> Option<usize> {
        (self as usize).checked_sub(Self::X as usize)
    }

    /// Picks from decoded `channels`; `one` is [`Format::one`](super::Format::one).
    pub const fn pick(self, channels: [u32; 4], one: u32) -> u32 {
        match (self, self.channel()) {
            (_, Some(index)) => channels[index],
            (Self::One, _) => one,
            _ => 0,
        }
    }

    /// For each of a format's channels, which component a store puts there: DST_SEL backwards.
    pub fn stored_components(selects: [Self; 4]) -> [Option<usize>; 4] {
        Self::IDENTITY.map(|channel| selects.iter().position(|&select| select == channel))
    }
}

impl fmt::Display for Select {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["0", "1", "X", "Y", "Z", "W"][*self as usize])
    }
}
