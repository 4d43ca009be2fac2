//! The programs of a capture, with the verdicts of its replay.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;

use super::{Arguments, AssessedProgram};
use crate::analysis::Program;
use crate::capture::{Address, Capture};
use crate::cli::input;
use crate::gpu::Device;
use crate::refusal::Refusal;
use crate::replay::journal::ProgramId;
use crate::replay::{Position, Replayer, Settings};
use crate::shader::Bare;
use crate::shader::{self, Assessment, EventSet, Verdict};

#[derive(Clone, Copy, Serialize)]
pub struct ProgramLocation {
    pub address: Address,
    pub uses: u64,
}

pub struct Captured {
    file: PathBuf,
    pub name: String,
    pub program: Arc<Program>,
    refusals: Vec<Refusal>,
    placement: ProgramLocation,
    uses: Vec<EventSet>,
    was_translated: bool,
    /// Whether a draw or dispatch that uses it was refused for its state.
    pub has_refused_state: bool,
}

/// Replays the capture, since a dispatch may write the code or the descriptors of a later one.
pub fn programs(path: &Path, capture: Capture, arguments: &Arguments) -> anyhow::Result<Vec<Captured>> {
    let settings = Settings { slots: arguments.settings(), ..Settings::default() };
    let device = Device::open(arguments.adapter.as_deref())?;
    let mut replayer = Replayer::new(capture, device, settings.without_checkpoints());
    input::show_progress(&mut replayer);
    replayer.seek(Position::End)?;
    replayer.finish()?;
    input::hide_progress(&mut replayer);

    let journal = replayer.journal();
    let mut programs = Vec::new();
    let for_state = journal.refusals.all().filter(|(_, refused)| refused.program.is_none());
    let with_refused_state: BTreeSet<ProgramId> =
        for_state.filter_map(|(event, _)| journal.outcome(event)).flat_map(|it| it.programs).flatten().collect();
    let uses = journal.event_sets(xxhash_rust::xxh3::xxh3_64(path.as_os_str().as_encoded_bytes()));
    for ((id, record), uses) in (0..).map(ProgramId).zip(journal.programs()).zip(uses) {
        let name = journal
            .program_label(id)
            .map_or_else(|| format!("{} {}", record.stage, record.program.hash), str::to_owned);
        let is_wanted = |query| shader::matches(query, &name, record.program.hash, Some(record.address));
        if arguments.program.as_deref().is_none_or(is_wanted) {
            let refused = journal.refusals.groups().filter(|(refused, _)| refused.program == Some(id));
            programs.push(Captured {
                file: path.to_owned(),
                name,
                program: record.program.clone(),
                refusals: refused.map(|(refused, _)| refused.refusal.clone()).collect(),
                placement: ProgramLocation { address: record.address, uses: record.uses },
                uses,
                was_translated: record.first_translated.is_some(),
                has_refused_state: with_refused_state.contains(&id),
            });
        }
    }
    if programs.iter().any(|program| program.has_refused_state) {
        input::list_refusals(&replayer);
    }
    Ok(programs)
}

impl Captured {
    /// With `translate`, the program is translated again by itself, apart from any one draw's state. So is one that the
    /// replay neither translated nor refused.
    pub(super) fn assess(self, translate: bool) -> (AssessedProgram, Option<Bare>) {
        let Self { file, name, program, refusals, placement, uses, was_translated, .. } = self;
        let verdict = if refusals.is_empty() { Verdict::Translates } else { Verdict::Refused };
        let (assessment, translated) = if translate || !was_translated && refusals.is_empty() {
            Assessment::of_program(name, program)
        } else {
            (Assessment { name, program, assumptions: Vec::new(), refusals, verdict }, None)
        };
        (AssessedProgram { file, assessment, remarks: Vec::new(), placement: Some(placement), uses }, translated)
    }
}
