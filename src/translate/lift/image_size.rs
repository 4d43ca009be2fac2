//! `image_get_resinfo` reads only the descriptor, so it is arithmetic and binds no texture.

use super::Lifter;
use crate::isa::micro::{Binary, CoordinateDim, ImageAccess, ImageAction, Value};
use crate::translate::graph::Graph;

impl Lifter<'_> {
    pub(super) fn image_size(&mut self, access: ImageAccess, channel: u8) -> Value {
        let ImageAction::QuerySize { level } = access.action else { return Graph::UNDEFINED };
        let (build, words) = (&mut self.build, access.descriptor);
        let base_level = build.field(words[3], 12, 4);
        let (last, first, shrinks) = match (channel, access.dimension) {
            (0, _) => {
                let (low, high) = (build.field(words[1], 30, 2), build.field(words[2], 0, 12));
                let high = build.with(Binary::ShiftLeft, high, 2);
                (build.binary(Binary::Or, low, high), Graph::ZERO, true)
            }
            (2, CoordinateDim::D3) => (build.field(words[4], 0, 13), Graph::ZERO, true),
            (1, CoordinateDim::D1Array) | (2, _) => {
                (build.field(words[4], 0, 13), build.field(words[4], 16, 13), false)
            }
            (1, _) => (build.field(words[2], 14, 14), Graph::ZERO, true),
            _ => (build.field(words[3], 16, 4), base_level, false),
        };
        let span = build.binary(Binary::Sub, last, first);
        let mut size = build.with(Binary::Add, span, 1);
        if shrinks {
            let level = build.binary(Binary::Add, base_level, level);
            let shrunk = build.binary(Binary::ShiftRight, size, level);
            size = build.with(Binary::MaxUnsigned, shrunk, 1);
        }
        let is_image = build.bit(words[3], 31);
        build.select(is_image, size, Graph::ZERO)
    }
}
