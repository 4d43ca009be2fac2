//! The programs of a capture, with the verdicts of its replay.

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
use crate::shader::{self, Assessment, Verdict};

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
    for (id, record) in (0..).map(ProgramId).zip(journal.programs()) {
        let label = journal.outline.label(record.address, record.first_event);
        let name = label.map_or_else(|| format!("{} {}", record.stage, record.program.hash), str::to_owned);
        let is_wanted = |query| shader::matches(query, &name, record.program.hash, Some(record.address));
        if arguments.program.as_deref().is_none_or(is_wanted) {
            let refused = journal.refusals.groups().filter(|(refused, _)| refused.program == Some(id));
            programs.push(Captured {
                file: path.to_owned(),
                name,
                program: record.program.clone(),
                refusals: refused.map(|(refused, _)| refused.refusal.clone()).collect(),
                placement: ProgramLocation { address: record.address, uses: record.uses },
            });
        }
    }
    Ok(programs)
}

impl Captured {
    /// With `translate`, the program is translated again by itself, apart from any one draw's state.
    pub(super) fn assess(self, translate: bool) -> (AssessedProgram, Option<Bare>) {
        let Self { file, name, program, refusals, placement } = self;
        let verdict = if refusals.is_empty() { Verdict::Translates } else { Verdict::Refused };
        let (assessment, translated) = if translate {
            Assessment::of_program(name, program)
        } else {
            (Assessment { name, program, assumptions: Vec::new(), refusals, verdict }, None)
        };
        (AssessedProgram { file, assessment, remarks: Vec::new(), placement: Some(placement) }, translated)
    }
}
