//! The findings about stores and atomics.

use indicatif::BinaryBytes;

use super::Basis::{Code, Measured};
use super::observe::ObservedAccesses;
use super::{Finding, FindingKind, StoreSite};

/// A store is scattered if it touches this many times the lines that its data fills.
const SCATTERED: f64 = 4.0;

pub(super) fn findings(observed: &ObservedAccesses, exhaustive: bool) -> Vec<Finding> {
    let among = format!("among {} {} groups that ran", if exhaustive { "all" } else { "the sampled" }, observed.groups);
    let of_store = |store| {
        let sharing = sharing(store, &among);
        let ordering = (observed.groups > 1).then(|| ordering(store, &sharing)).flatten();
        [typed(store, &sharing), scattered(store), ordering, in_place(store, &sharing)]
    };
    observed.stores.iter().flat_map(of_store).flatten().collect()
}

fn sharing(store: &StoreSite, among: &str) -> String {
    match store.shared_bytes {
        0 => format!("No two touch the same texel or word, {among}."),
        shared => format!(
            "{shared} of the {} bytes that it writes are touched by more than one, {among}.",
            store.written_bytes
        ),
    }
}

fn typed(store: &StoreSite, sharing: &str) -> Option<Finding> {
    if !store.typed || store.atomic {
        return None;
    }
    let target = store.image.map_or("a typed buffer".to_owned(), |image| format!("the {image} image"));
    let change = match store.image {
        Some(_) => format!(
            "A raw buffer, packed by the program, would do if nothing has to filter the result. It takes {}: in \
            place of the image, or on top of it if the result is copied back to be sampled.",
            BinaryBytes(store.target_bytes),
        ),
        None => "A raw store to the same memory, packed by the program, would do and takes no more memory.".to_owned(),
    };
    let suggestion = format!(
        "{change} The split into a fast and a complete store path belongs to older Radeons; whether this costs \
        anything on RDNA2 was not measured, so time both.",
    );
    let text = format!("{} writes {target}, converting each value; it is {}.", store.mnemonic, store.manner());
    Some(
        Finding::new(FindingKind::TypedStore, [store.offset], suggestion)
            .because(Code, text)
            .because(Measured, sharing),
    )
}

fn scattered(store: &StoreSite) -> Option<Finding> {
    let (lines, least) = (store.lines_per_wave, store.least_lines_per_wave);
    let suggestion = "Let neighbouring lanes write neighbouring addresses: turn the scatter into a gather, or sort \
        the values through LDS first.";
    let text = format!("A wave touches {lines:.1} lines; its data would fit in {least:.1}.");
    (lines > SCATTERED * least)
        .then(|| Finding::new(FindingKind::ScatteredStore, [store.offset], suggestion).because(Measured, text))
}

fn ordering(store: &StoreSite, sharing: &str) -> Option<Finding> {
    // ACO also sets glc on stores to write-only buffers, where it asks for no ordering.
    let is_ordered = store.atomic || store.coherent && store.read_first_bytes > 0;
    let (kind, suggestion) = match (is_ordered, store.shared_bytes) {
        _ if store.written_bytes == 0 => return None,
        (true, 0) => (
            FindingKind::NeedlessOrdering,
            "With this input, a plain store would do, after combining a group's values in LDS if they meet.",
        ),
        (false, 1..) => (
            FindingKind::RacingGroups,
            "The result depends on the order of the groups, unless they write equal values. Use an atomic, or a \
            separate target.",
        ),
        _ => return None,
    };
    let text = format!("{} is {}.", store.mnemonic, store.manner());
    Some(Finding::new(kind, [store.offset], suggestion).because(Code, text).because(Measured, sharing))
}

fn in_place(store: &StoreSite, sharing: &str) -> Option<Finding> {
    let suggestion = format!(
        "A read-only source with a separate target would do, and lets reads be cached and moved freely. The second \
        copy takes {}, and whatever the program does not write has to be copied across.",
        BinaryBytes(store.target_bytes),
    );
    let text =
        format!("{} of the {} bytes that it writes were read first.", store.read_first_bytes, store.written_bytes);
    let finding = Finding::new(FindingKind::InPlaceUpdate, [store.offset], suggestion).because(Measured, text);
    (!store.atomic && store.read_first_bytes > 0).then(|| finding.because(Measured, sharing))
}
