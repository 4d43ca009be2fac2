//! A copy of one of amdgpu's rings, as umr reads it from debugfs: the read pointer, the write pointer and the driver's
//! copy of that, and then the ring. The pointers count words.

use anyhow::Context;

use super::{Contents, Format, Input, packets, words_of};
use crate::capture::Queue;
use crate::pm4::PacketHeader;

pub const FORMAT: Format = Format { name: "a copy of a ring", recognises, read };

const POINTER_BYTES: usize = 12;
const MIN_RING_BYTES: usize = 256;

fn recognises(input: &Input) -> bool {
    let is_named = input.path.extension().is_some_and(|extension| extension == "ring");
    input.text.is_empty() && (is_named || pointers(input.bytes).is_some_and(|_| holds_packets(input.bytes)))
}

fn holds_packets(bytes: &[u8]) -> bool {
    words_of(bytes).into_iter().any(|word| packets::length(word).is_some_and(|length| length > 1))
}

/// The read pointer and the driver's write pointer, if the file has a ring's shape.
fn pointers(bytes: &[u8]) -> Option<[usize; 2]> {
    let (pointers, ring) = bytes.split_at_checked(POINTER_BYTES)?;
    let pointers: Vec<_> = words_of(pointers).into_iter().map(|pointer| pointer as usize).collect();
    let is_ring = ring.len() >= MIN_RING_BYTES && ring.len().is_power_of_two();
    (is_ring && pointers.iter().all(|&pointer| pointer < ring.len() / 4)).then(|| [pointers[0], pointers[2]])
}

/// Gives all the packets that the ring still holds, since the one that hung has usually been read already.
fn read(input: &Input) -> anyhow::Result<Contents> {
    let [read, write] = pointers(input.bytes)
        .context("it must be three pointers into the ring and then the ring, whose size is a power of two")?;
    let mut words = words_of(&input.bytes[POINTER_BYTES..]);
    words.rotate_left(write);
    let pending = (write + words.len() - read) % words.len();

    // The oldest packet may be half overwritten, so find the words from which packets lead exactly to the end.
    let mut leads_to_end = vec![false; words.len() + 1];
    leads_to_end[words.len()] = true;
    for (at, &header) in words.iter().enumerate().rev() {
        let parsed = PacketHeader(header).parse().filter(|(opcode, _)| opcode.name().is_some());
        let is_header = header >> 30 == 3 || packets::is_padding(header);
        leads_to_end[at] = is_header && parsed.is_some_and(|(_, body)| leads_to_end.get(at + 1 + body) == Some(&true));
    }
    let start = (0..words.len()).find(|&at| leads_to_end[at] && !packets::is_padding(words[at]));
    let start = start.context("no PM4 packets lead up to its write pointer; SDMA and video rings are not read")?;
    let unread = words[..start].iter().filter(|&&word| word != 0 && !packets::is_padding(word)).count();

    let mut stream = packets::stream(input, words[start..].to_vec());
    if input.file_name().contains("comp_") {
        stream.queue = Queue::Compute;
    }
    let mut boundaries =
        std::iter::successors(Some(0), |&at: &usize| Some(at + 1 + PacketHeader(*stream.words.get(at)?).parse()?.1));
    let end = stream.words.len();
    let first_pending = boundaries.find(|&at| at >= end.saturating_sub(pending)).filter(|&at| at < end);
    stream.markers.extend(first_pending.map(|at| (at..end, "past the read pointer".to_owned())));
    if unread > 0 {
        stream.remark(format!("{unread} of the ring's oldest words are no whole packets, and were not read"));
    }
    Ok(Contents::Packets(stream))
}
