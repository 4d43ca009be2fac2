//! Finds the first event that puts a NaN into a target.

use std::ops::Range;

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::Query;
use crate::capture::{Address, EventId};
use crate::gpu::{Pixels, Plane};
use crate::pm4::{Format, Numeric, Packing};
use crate::replay::{Position, ReplayError, Replayer};

/// Looks at each floating-point target and stored image after every event that writes to it, so a NaN that a later
/// draw paints over is found too. A NaN that was there before the event does not count.
pub struct FirstNanQuery(pub Range<EventId>);

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct NanSearch {
    pub found: Option<FirstNan>,
    /// The events before that whose targets could not be read.
    pub unread: Vec<EventId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct FirstNan {
    pub event: EventId,
    pub surface: Address,
    pub level: u32,
    pub slice: u32,
    /// The first of the pixels, in the order of rows.
    pub x: u32,
    pub y: u32,
    /// How many pixels became NaN.
    pub pixels: u64,
}

impl Query for FirstNanQuery {
    type Answer = NanSearch;

    fn answer(self, replayer: &mut Replayer) -> Result<Self::Answer, ReplayError> {
        // Planes that had NaNs which no event made. They are read before each event too, to save going back.
        let mut earlier = FxHashMap::<Plane, Vec<u32>>::default();
        let mut search = NanSearch::default();
        let read = |replayer: &mut Replayer, plane: &Plane| replayer.renderer.peek_pixels(plane).map(|it| nans(&it));
        for event in (self.0.start.0..self.0.end.0).map(EventId) {
            match replayer.seek(Position::Before(event)) {
                Err(ReplayError::NoSuchEvent { .. } | ReplayError::Capture(_)) => break,
                other => other?,
            }
            earlier.retain(|plane, found| {
                *found = read(replayer, plane).unwrap_or_default();
                !found.is_empty()
            });
            replayer.seek(event)?;
            for plane in replayer.written_planes().into_iter().filter(|plane| can_hold_nan(plane.surface.format)) {
                let Ok(after) = read(replayer, &plane) else {
                    search.unread.push(event);
                    continue;
                };
                if !after.is_empty() && !earlier.contains_key(&plane) {
                    replayer.seek(Position::Before(event))?;
                    earlier.insert(plane, read(replayer, &plane).unwrap_or_default());
                    replayer.seek(event)?;
                }
                let mut new = after.iter().filter(|index| earlier[&plane].binary_search(index).is_err());
                if let Some(index) = new.next() {
                    let Plane { surface, level, slice, .. } = plane;
                    let (width, pixels) = (surface.level_extent(level)[0], 1 + new.count() as u64);
                    let (x, y) = (index % width, index / width);
                    search.found = Some(FirstNan { event, surface: surface.base, level, slice, x, y, pixels });
                    return Ok(search);
                }
            }
        }
        Ok(search)
    }
}

fn can_hold_nan(format: Format) -> bool {
    format.numeric == Numeric::Float && !format.is_compressed() && format.packing != Packing::P5_9_9_9
}

/// The pixels that have a NaN, counted along the rows.
fn nans(pixels: &Pixels) -> Vec<u32> {
    // A float is a NaN if its bits, without any sign, are above those of infinity.
    let tests = pixels.format.channels().filter(|channel| channel.numeric == Numeric::Float).map(|channel| {
        let (magnitude, exponent_bits) =
            (channel.bits - u32::from(channel.bits >= 16), if channel.bits == 32 { 8 } else { 5 });
        let mask = (1u128 << magnitude) - 1;
        (mask << channel.offset, (mask ^ mask >> exponent_bits) << channel.offset)
    });
    let tests: Vec<_> = tests.collect();
    let has_nan = |element: &[u8]| {
        let mut bytes = [0; 16];
        bytes[..element.len()].copy_from_slice(element);
        tests.iter().any(|&(mask, infinity)| u128::from_le_bytes(bytes) & mask > infinity)
    };
    let elements = (0..).zip(pixels.elements.chunks_exact(pixels.format.bytes() as usize));
    elements.filter(|(_, element)| has_nan(element)).map(|(index, _)| index).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pm4::Select;

    #[test]
    fn a_nan_is_found_in_any_channel_of_any_width_and_infinity_is_none() {
        for packing in [Packing::P32_32_32_32, Packing::P16_16_16_16, Packing::P10_11_11] {
            let format = Format::new(packing, Numeric::Float);
            let texels =
                [[f32::INFINITY; 4], [0.0, 0.0, f32::NAN, 0.0], [-1.0, f32::NEG_INFINITY, 6e4, 1.0], [-f32::NAN; 4]];
            let encode =
                |texel: [f32; 4]| format.encode(texel.map(f32::to_bits)).into_iter().take(format.bytes() as usize);
            let elements = texels.into_iter().flat_map(encode).collect();
            assert_eq!(
                nans(&Pixels { width: 4, height: 1, format, select: Select::IDENTITY, elements }),
                [1, 3],
                "{format}"
            );
        }
    }
}
