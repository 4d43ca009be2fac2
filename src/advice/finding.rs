//! A finding, and the evidence for it.

use std::fmt;

use serde::Serialize;

use crate::refusal::CodeOffset;

/// Scripts rely on the names, which `docs/advice.md` explains. Findings are listed in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum FindingKind {
    IncoherentFetch,
    MinificationWithoutMips,
    DependentRead,
    ExposedWait,
    UnusedGatherTexels,
    GatherFootprint,
    FetchBeforeBarrier,
    TypedStore,
    ScatteredStore,
    RacingGroups,
    NeedlessOrdering,
    InPlaceUpdate,
}

impl FindingKind {
    const fn facts(self) -> (&'static str, &'static str) {
        match self {
            Self::IncoherentFetch => ("incoherent_fetch", "Texture fetches are not coherent"),
            Self::MinificationWithoutMips => ("minification_without_mips", "A texture is minified without mips"),
            Self::DependentRead => ("dependent_read", "A read's address comes from another read"),
            Self::ExposedWait => ("exposed_wait", "The wave waits for a fetch that misses"),
            Self::UnusedGatherTexels => ("unused_gather_texels", "A gather's texels go unused"),
            Self::GatherFootprint => ("gather_footprint", "A gather is compared with the equivalent sample"),
            Self::FetchBeforeBarrier => ("fetch_before_barrier", "A barrier makes the group wait for fetches"),
            Self::TypedStore => ("typed_store", "A store converts to a format"),
            Self::ScatteredStore => ("scattered_store", "A wave's stores are scattered"),
            Self::RacingGroups => ("racing_groups", "Several groups race on memory that a plain store writes"),
            Self::NeedlessOrdering => {
                ("needless_ordering", "A store is atomic or coherent, but no other group touches its memory")
            }
            Self::InPlaceUpdate => ("in_place_update", "Memory is updated in place"),
        }
    }

    pub const fn name(self) -> &'static str {
        self.facts().0
    }

    pub const fn title(self) -> &'static str {
        self.facts().1
    }
}

impl Serialize for FindingKind {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

/// How a fact was obtained.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    /// Counted from the event's real addresses, as the interpreter ran it.
    Measured,
    /// The answer of the cache model.
    Modelled,
    /// Read from the code and its descriptors.
    Code,
}

impl fmt::Display for Basis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Measured => "measured",
            Self::Modelled => "modelled",
            Self::Code => "from the code",
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Evidence {
    pub basis: Basis,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Finding {
    pub kind: FindingKind,
    /// The instructions that it is about.
    pub offsets: Vec<CodeOffset>,
    pub evidence: Vec<Evidence>,
    pub suggestion: String,
}

impl Finding {
    pub(super) fn new(
        kind: FindingKind,
        offsets: impl IntoIterator<Item = CodeOffset>,
        suggestion: impl Into<String>,
    ) -> Self {
        Self { kind, offsets: offsets.into_iter().collect(), evidence: Vec::new(), suggestion: suggestion.into() }
    }

    pub(super) fn because(mut self, basis: Basis, text: impl Into<String>) -> Self {
        self.evidence.push(Evidence { basis, text: text.into() });
        self
    }
}
