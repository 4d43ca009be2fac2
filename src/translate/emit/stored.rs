//! An image that a program stores to is plain memory: the module finds each texel's address, tiling included. So it
//! needs no storage format of the host's, and any other view of the same bytes sees the result.

use super::access::AccessRange;
use super::body::{Emitter, ResultWords, UsedWords};
use super::expr::Expr;
use super::globals::Global;
use super::lookup::{Access, GuestAccess};
use crate::isa::micro::{ImageAccess, ImageAction};
use crate::translate::Usage;
use crate::translate::bind::constants::{StoredRecord, UniformRecord};
use crate::translate::bind::variant::StoredImageVariant;

impl<'a> Emitter<'a> {
    pub fn stored_image(
        &self,
        site: usize,
        access: &ImageAccess,
        guard: &dyn Fn() -> Expr<'a>,
        wanted: UsedWords,
    ) -> ResultWords<'a> {
        let Some(variant) = &self.variant.stored[site] else { return ResultWords::new() };
        let record: StoredRecord<_> = self.record(self.lifted.binder.layout.stored, site);
        let (at, bytes) = (access.coordinates.map(|coordinate| self.word(coordinate)), variant.format.bytes());
        let range = if variant.paged {
            let (inside, offset) = self.texel_offset(record, variant, at);
            let at = GuestAccess::unbounded([record.start, record.bytes], true).plus(offset, bytes >= 4);
            let access = match access.action {
                ImageAction::Store { .. } => Access::whole(bytes, Usage::Written, guard),
                ImageAction::Atomic { .. } => Access::atomic(bytes, guard),
                _ => Access::whole(bytes, Usage::Read, guard),
            };
            self.look_up(GuestAccess { bytes_left: inside.pick(bytes, 0), ..at }, access)
        } else {
            self.texel(record, variant, at)
        };
        match access.action {
            ImageAction::Store { data, .. } => {
                let data = self.all(&data);
                self.code.when(guard(), || range.store_element(variant.format, variant.select, &data));
                ResultWords::new()
            }
            ImageAction::Atomic { op, data, compare } => {
                self.atomic(range, guard(), op, &[self.get(data)], &self.all(compare.as_slice()))
            }
            _ => range.load_element(variant.format, variant.select, wanted, Default::default()),
        }
    }

    /// A texel of a texture that is read from the arena, after DST_SEL.
    pub fn unbound_texel(
        &self,
        variant: &StoredImageVariant,
        records: Expr<'a>,
        at: [Expr<'a>; 3],
        level: Expr<'a>,
    ) -> [Expr<'a>; 4] {
        let mut position = records + level * StoredRecord::<u32>::WORDS;
        let record = StoredRecord::read(|| {
            let word = self.global(Global::Constants).element(position >> 2).element(position & 3).load();
            position = position + 1;
            word
        });
        let words = self.texel(record, variant, at).load_element(
            variant.format,
            variant.select,
            UsedWords::ALL,
            Default::default(),
        );
        std::array::from_fn(|channel| words[channel].unwrap_or_else(|| self.code.word(0)))
    }

    fn texel(
        &self,
        record: StoredRecord<Expr<'a>>,
        variant: &StoredImageVariant,
        at: [Expr<'a>; 3],
    ) -> AccessRange<'a> {
        let (inside, offset) = self.texel_offset(record, variant, at);
        self.arena(record.start, record.bytes, true).only_if(inside).skip(offset, variant.format.bytes() >= 4)
    }

    /// Whether the image has the texel, and its byte offset.
    fn texel_offset(
        &self,
        record: StoredRecord<Expr<'a>>,
        variant: &StoredImageVariant,
        [x, y, slice]: [Expr<'a>; 3],
    ) -> (Expr<'a>, Expr<'a>) {
        let slice = if variant.layered { slice } else { self.code.word(0) };
        let inside = x.below(record.width) & y.below(record.height) & slice.below(record.slices);
        let z = record.first_slice + slice;
        let [block_width, block_height, block_depth] = variant.block_log2;
        let block = (y >> block_height) * record.pitch + (x >> block_width);
        let layer = (z >> block_depth) - (record.first_slice >> block_depth);
        let mut within = record.xor;
        for (coordinate, toggles) in [x, y, z].into_iter().zip(variant.toggles) {
            for (toggled, bit) in toggles.into_iter().zip(0..).filter(|&(toggled, _)| toggled != 0) {
                within = within ^ (coordinate.field(bit, 1) * u32::from(toggled));
            }
        }
        (inside, layer * record.slice_bytes + block * variant.block_bytes + within)
    }
}
