//! Reads a draw's buffer descriptors.

use super::constants::BufferRecord;
use super::paging::MAX_UNBOUNDED_BYTES;
use super::sites::{BufferOrigin, BufferSite};
use super::uniform_program::UniformValues;
use super::variant::BufferVariant;
use super::{Binder, Bindings};
use crate::capture::Address;
use crate::pm4::{Bounds, BufferDescriptor};
use crate::refusal::{Refusal, RefusalKind, Stage};
use crate::translate::interface::{GuestRange, LaunchState, Usage};

/// An indexed read may add an immediate of 12 bits to its record's start, and take 16 bytes there.
const RECORD_REACH: u64 = 4096 + 16;

impl Binder {
    pub(super) fn bind_buffer(
        &self,
        site: &BufferSite,
        uniform_values: &UniformValues,
        bindings: &mut Bindings,
    ) -> Result<(), Refusal> {
        let variant = match site.origin {
            BufferOrigin::FormatOnly(word) => {
                let buffer = BufferDescriptor::decode([0, 0, 0, self.words([word], uniform_values)[0]]);
                let format = buffer.format.map(|format| (format, buffer.select));
                BufferVariant { format, unaligned: true, ..BufferVariant::default() }
            }
            BufferOrigin::Descriptor(words) if site.usage != Usage::Preloaded => {
                let words = self.words(words, uniform_values);
                bindings.resources.notes.extend(BufferDescriptor::notes(words));
                buffer_variant(&BufferDescriptor::decode(words), site.formatted, &self.launch)?
            }
            _ => BufferVariant::default(),
        };
        let (range, record) = self.buffer_range(site, variant.per_lane, uniform_values);
        bindings.resources.ranges.push(range);
        bindings.buffers.push(record);
        bindings.variant.buffers.push(variant);
        Ok(())
    }

    /// Appends the bits that decide the buffer's variant and notes, which leave out its place and size.
    pub(super) fn buffer_key(&self, site: &BufferSite, uniform_values: &UniformValues, key: &mut Vec<u32>) {
        match site.origin {
            BufferOrigin::FormatOnly(word) => key.extend(self.words([word], uniform_values)),
            BufferOrigin::Descriptor(words) if site.usage != Usage::Preloaded => {
                let [low, high, records, flags] = self.words(words, uniform_values);
                // A paged draw is not kept, and should not displace the plan of those that are. A record has a
                // byte or more.
                let may_be_paged = u64::from(records) > MAX_UNBOUNDED_BYTES;
                key.extend([low & 3 | u32::from(records != 0) << 2 | u32::from(may_be_paged) << 3, high, flags]);
            }
            _ => {}
        }
    }

    pub(super) fn buffer_range(
        &self,
        site: &BufferSite,
        is_scratch: bool,
        uniform_values: &UniformValues,
    ) -> (GuestRange, BufferRecord<u32>) {
        let (mut range, mut record) = (GuestRange::NONE, BufferRecord::default());
        let &BufferSite { slot, usage, .. } = site;
        match site.origin {
            BufferOrigin::Table(base) => {
                let [low, high] = self.words(base, uniform_values);
                let bytes = site.reach.filter(|_| usage == Usage::Preloaded).unwrap_or(u32::MAX).into();
                range = GuestRange { slot, address: Address::from_words(low & !3, high), bytes, usage, ..range };
            }
            BufferOrigin::FormatOnly(_) => {}
            BufferOrigin::Descriptor(words) => {
                let buffer = BufferDescriptor::decode(self.words(words, uniform_values));
                if !is_scratch {
                    let bytes = reachable_bytes(&buffer, usage);
                    range = GuestRange { descriptor: Some(buffer), slot, address: buffer.base, bytes, usage, ..range };
                }
                let counts_records = matches!(buffer.bounds, Bounds::Index | Bounds::IndexAndOffset);
                (record.stride, record.records) =
                    (buffer.stride, if counts_records { buffer.records } else { u32::MAX });
            }
        }
        let (offset, immediate) = site.first_offset;
        let in_register = u64::from(self.words([offset], uniform_values)[0].wrapping_sub(immediate));
        if in_register != 0 && usage == Usage::Preloaded {
            let rest = if range.descriptor.is_some() { range.bytes.saturating_sub(in_register) } else { range.bytes };
            (range.address, range.bytes) =
                (range.address + in_register, site.reach.map_or(rest, |reach| rest.min(reach.into())));
        }
        (range, record)
    }
}

fn buffer_variant(buffer: &BufferDescriptor, formatted: bool, launch: &LaunchState) -> Result<BufferVariant, Refusal> {
    let refuse = |what: &str| {
        let message = format!("the buffer at {} {what}", buffer.base);
        Err(Refusal::new(RefusalKind::UnsupportedState, message, "Step through the program in the debugger."))
    };
    // A geometry program's ring has a stride, and scratch memory need not.
    let is_ring = buffer.stride != 0 && launch.inputs.stage() == Stage::Geometry;
    let per_lane = buffer.swizzled && buffer.add_lane && launch.scratch_bytes != 0 && !is_ring;
    let is_swizzled = !per_lane && buffer.swizzled && (buffer.add_lane || buffer.stride != 0);
    if is_swizzled && formatted {
        return refuse("is swizzled (SWIZZLE_ENABLE), and is accessed with a format");
    } else if !per_lane && buffer.add_lane && launch.inputs.group_size().is_none() {
        return refuse("is indexed by lane (ADD_TID_ENABLE), and wgpu gives a draw's lanes no numbers");
    }
    Ok(BufferVariant {
        format: buffer.format.filter(|_| formatted).map(|format| (format, buffer.select)),
        unaligned: !(buffer.base.get() | u64::from(buffer.stride)).is_multiple_of(4),
        bounds_offset: buffer.bounds == Bounds::IndexAndOffset && buffer.records != 0,
        per_lane,
        add_lane: buffer.add_lane && !per_lane,
        index_stride: is_swizzled.then_some(buffer.index_stride),
        paged: false,
    })
}

fn reachable_bytes(buffer: &BufferDescriptor, usage: Usage) -> u64 {
    match buffer.bounds {
        _ if buffer.records == 0 => 0,
        Bounds::Unchecked => u32::MAX.into(),
        // Vertex attributes may be wider than their stride.
        Bounds::Index if usage == Usage::Read => {
            buffer.bytes().max(u64::from(buffer.records - 1) * u64::from(buffer.stride) + RECORD_REACH)
        }
        _ => buffer.bytes(),
    }
}
