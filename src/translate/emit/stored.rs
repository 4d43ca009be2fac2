//! An image that a program stores to is plain memory: the module finds each texel's address, tiling included. So it
//! needs no storage format of the host's, and any other view of the same bytes sees the result.

use super::body::{Emitter, Wanted, Words};
use super::expr::Expr;
use super::window::Window;
use crate::isa::micro::{ImageAccess, ImageAction};
use crate::translate::bind::constants::StoredRecord;
use crate::translate::bind::variant::StoredShape;

impl<'a> Emitter<'a> {
    pub fn stored_image(
        &self,
        site: usize,
        access: &ImageAccess,
        guard: impl FnOnce() -> Expr<'a>,
        wanted: Wanted,
    ) -> Words<'a> {
        let Some(shape) = &self.variant.stored[site] else { return Words::new() };
        let window = self.texel(site, shape, access.coordinates.map(|coordinate| self.word(coordinate)));
        match access.action {
            ImageAction::Store { data, .. } => {
                let data = self.all(&data);
                self.code.when(guard(), || window.store_element(shape.format, shape.select, &data));
                Words::new()
            }
            ImageAction::Atomic { op, data, compare } => {
                self.atomic(window, guard(), op, &[self.get(data)], &self.all(compare.as_slice()))
            }
            _ => window.load_element(shape.format, shape.select, wanted),
        }
    }

    fn texel(&self, site: usize, shape: &StoredShape, [x, y, slice]: [Expr<'a>; 3]) -> Window<'a> {
        let record: StoredRecord<Expr> = self.record(self.lifted.binder.layout.stored, site);
        let slice = if shape.layered { slice } else { self.code.word(0) };
        let inside = x.below(record.width) & y.below(record.height) & slice.below(record.slices);
        let z = record.first_slice + slice;
        let [block_width, block_height, block_depth] = shape.block_log2;
        let block = (y >> block_height) * record.pitch + (x >> block_width);
        let layer = (z >> block_depth) - (record.first_slice >> block_depth);
        let mut within = record.xor;
        for (coordinate, toggles) in [x, y, z].into_iter().zip(shape.toggles) {
            for (toggled, bit) in toggles.into_iter().zip(0..).filter(|&(toggled, _)| toggled != 0) {
                within = within ^ (coordinate.field(bit, 1) * u32::from(toggled));
            }
        }
        let offset = layer * record.slice_bytes + block * shape.block_bytes + within;
        self.arena(record.start, record.bytes, true).only_if(inside).skip(offset, shape.format.bytes() >= 4)
    }
}
