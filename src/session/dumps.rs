//! Shader dumps as the subject of a session, in place of a capture.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::{Fingerprint, Setup, Site, bundle};
use crate::analysis::SlotOptions;
use crate::import::{self, Contents, DumpError, Folder};
use crate::shader::{self, Assessment, Bare, Choices, Dump};

/// The dumps of a file, a folder or a bundle.
#[derive(Default)]
pub struct DumpSet {
    /// The first of each group of identical dumps.
    pub distinct: Vec<Dump>,
    /// The others, under the position of the first.
    pub copies: BTreeMap<usize, Vec<Dump>>,
    /// The files of a folder that hold no program, each with the reason.
    pub skipped: Vec<String>,
}

impl DumpSet {
    pub fn new(Folder { dumps, skipped, .. }: Folder) -> Self {
        let name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let skipped = skipped.iter().map(|(path, error)| format!("{}: {error}", name(path))).collect();
        let (mut set, mut positions) = (Self { skipped, ..Self::default() }, BTreeMap::new());
        let firsts = shader::first_identical(&dumps, Choices::default());
        for (dump, first) in dumps.into_iter().zip(firsts) {
            match *positions.entry(first).or_insert(set.distinct.len()) {
                position if position == set.distinct.len() => set.distinct.push(dump),
                position => set.copies.entry(position).or_default().push(dump),
            }
        }
        set
    }

    /// Hands back whatever is not dumps.
    pub fn of(contents: Contents) -> Result<Self, Box<Contents>> {
        match contents {
            Contents::Programs(dumps) => Ok(Self::new(Folder { dumps, ..Folder::default() })),
            Contents::Folder(folder) => Ok(Self::new(folder)),
            other => Err(other.into()),
        }
    }

    /// Reads the dumps that a session names.
    pub fn read(path: &Path) -> Result<Self, DumpError> {
        // A session may name any path, and opening a pipe or a device could wait for ever.
        if !path.is_dir() && !path.metadata()?.is_file() {
            return Err(std::io::Error::other("it is not a regular file").into());
        }
        let contents =
            if bundle::is_bundle(path) { Contents::Programs(bundle::read_dumps(path)?) } else { import::read(path)? };
        Self::of(contents).map_err(|_| std::io::Error::other("it is a capture or a command stream").into())
    }

    pub fn all(&self) -> impl Iterator<Item = &Dump> {
        self.distinct.iter().chain(self.copies.values().flatten())
    }

    /// No export may replace these.
    pub fn files(&self) -> impl Iterator<Item = PathBuf> {
        self.all().flat_map(Dump::files)
    }

    pub fn copies_of(&self, position: usize) -> &[Dump] {
        self.copies.get(&position).map_or(&[], Vec::as_slice)
    }
}

/// How the user wants dumps to be read.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DumpChoices {
    pub all: Choices,
    /// By [`Self::key`]. These win over `all`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub each: BTreeMap<Fingerprint, Choices>,
}

impl DumpChoices {
    /// The hash of all of a dump's words. The hash of its program can depend on how it is read.
    pub fn key(dump: &Dump) -> Fingerprint {
        Fingerprint(crate::analysis::ProgramHash::of(&dump.words).0)
    }

    pub fn of(&self, dump: &Dump) -> Choices {
        self.each.get(&Self::key(dump)).map_or(self.all, |own| own.or(self.all))
    }

    /// Adds to the choices of `dump`, or of all dumps. `None` clears them.
    pub fn set(&mut self, dump: &Dump, for_all: bool, picked: Option<Choices>) {
        let own = self.each.remove(&Self::key(dump)).unwrap_or_default();
        if for_all {
            self.all = picked.map(|picked| picked.or(self.all)).unwrap_or_default();
        }
        // A choice for all must show in the dump that it was made on.
        let own = picked.map(|picked| picked.or(own)).filter(|_| !for_all || own != Choices::default());
        self.each.extend(own.map(|own| (Self::key(dump), own)));
    }
}

/// All that an assessment depends on besides its dump.
#[derive(Clone, Debug, Hash)]
pub struct DumpOptions {
    choices: DumpChoices,
    slots: SlotOptions,
    no_ops: BTreeSet<Site>,
}

impl DumpOptions {
    pub fn of(setup: &Setup) -> Self {
        let slots = SlotOptions { slot_limit: setup.slot_limit, sharing: setup.share_slots };
        Self { choices: setup.dumps.clone(), slots, no_ops: setup.no_ops.clone() }
    }

    pub fn assess(&self, dump: &Dump) -> (Assessment, Option<Bare>) {
        let chosen = self.choices.of(dump);
        let hash = (!self.no_ops.is_empty()).then(|| dump.hash(chosen));
        let no_ops: Vec<_> =
            self.no_ops.iter().filter(|site| Some(site.program) == hash).map(|site| site.offset).collect();
        Assessment::of(dump, chosen, self.slots, &no_ops)
    }
}
