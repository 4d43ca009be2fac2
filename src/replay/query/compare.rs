//! Compares what an event leaves with the user's program edits against what it leaves without them.

use std::sync::Arc;

use super::{Query, SurfaceChoice};
use crate::capture::{Address, EventId, Span};
use crate::gpu::{Edits, Pixels};
use crate::refusal::{Refusal, RefusalKind};
use crate::replay::{ReplayError, Replayer, Settings};

/// Replays up to the event a second time, because an edit also changes every earlier use of its program.
#[derive(Clone, Copy, Debug, Hash)]
pub struct ComparisonQuery(pub EventId);

impl ComparisonQuery {
    /// At most this many bytes are compared of each range that a dispatch may write.
    pub const MAX_BYTES: u64 = 4 << 20;
}

pub enum Comparison {
    /// A draw's target before and after the edits. A pixel differs if any stored bit does.
    Pictures { pixels: [Pixels; 2], differs: Vec<bool> },
    /// How many words were compared, and each that differs, before and after the edits.
    Memory { words: usize, differing: Vec<(Address, u32, u32)> },
}

impl Query for ComparisonQuery {
    type Answer = Result<Comparison, Refusal>;

    fn answer(self, replayer: &mut Replayer) -> Result<Self::Answer, ReplayError> {
        replayer.seek(self.0)?;
        let is_draw = replayer.journal().outline.is_draw(self.0);
        let edits = Arc::new(Edits { textures: replayer.settings().edits.textures.clone(), ..Edits::default() });
        let (mut plane, mut spans) =
            (replayer.chosen_plane(SurfaceChoice::Current), Vec::from_iter(replayer.writable_spans()));
        let (picture_before, words_before) = replayer.with_twin(|original| {
            original.set_settings(Settings { edits, ..original.settings().clone() });
            original.seek(self.0)?;
            // An edit may remove the only store to a range, or get a draw refused, so both replays say where to look.
            plane = plane.or_else(|| original.chosen_plane(SurfaceChoice::Current)).filter(|_| is_draw);
            spans.extend(original.writable_spans());
            spans.sort_by_key(|span| (span.start, std::cmp::Reverse(span.bytes)));
            spans.dedup_by_key(|span| span.start);
            Ok::<_, ReplayError>((plane.map(|plane| original.renderer.pixels(&plane)), words(original, &spans)))
        })?;
        Ok(match plane.zip(picture_before) {
            Some((plane, before)) => before.and_then(|before| Ok(pictures(before, replayer.renderer.pixels(&plane)?))),
            None if is_draw => Err(Refusal::new(
                RefusalKind::UnsupportedState,
                "the draw has no target that can be read, with the edits or without them",
                "Look for the cause in the Refusals panel.",
            )),
            None => {
                let pairs = words_before.iter().zip(words(replayer, &spans)).filter(|(before, after)| *before != after);
                let differing = pairs.map(|(&(address, before), (_, after))| (address, before, after)).collect();
                Ok(Comparison::Memory { words: words_before.len(), differing })
            }
        })
    }
}

fn pictures(before: Pixels, after: Pixels) -> Comparison {
    let [old, new] = [&before, &after].map(|pixels| pixels.elements.chunks(pixels.format.bytes() as usize));
    let differs = old.zip(new).map(|(old, new)| old != new).collect();
    Comparison::Pictures { pixels: [before, after], differs }
}

/// The captured words of the spans, each with its address.
fn words(replayer: &mut Replayer, spans: &[Span]) -> Vec<(Address, u32)> {
    let mut words = Vec::new();
    for span in spans {
        let bytes = replayer.captured_bytes(Span::new(span.start, span.bytes.min(ComparisonQuery::MAX_BYTES)));
        let word = |(offset, &[a, b, c, d]): (u64, &[Option<u8>; 4])| {
            Some((span.start + offset, u32::from_le_bytes([a?, b?, c?, d?])))
        };
        words.extend((0..).step_by(4).zip(bytes.as_chunks().0).filter_map(word));
    }
    words
}
