//! A journal for shader dumps. It has programs and no events, so links and notes find them as they do in a capture.

use std::sync::Arc;

use super::{EventId, Journal, ProgramId, ProgramRecord};
use crate::analysis::Program;
use crate::capture::Address;

impl Journal {
    /// Takes each dump's name and program. A program's id is its position.
    pub fn of_dumps(dumps: impl IntoIterator<Item = (String, Arc<Program>)>) -> Self {
        let mut journal = Self::default();
        for (id, (name, program)) in (0..).map(ProgramId).zip(dumps) {
            journal.program_hashes.entry((program.hash, program.setup.stage)).or_insert(id);
            journal.programs.push(ProgramRecord {
                stage: program.setup.stage,
                program,
                address: Address::NULL,
                first_event: EventId(0),
                uses: 0,
                first_translated: None,
                dump: Some(name),
            });
        }
        journal
    }

    pub fn is_of_dumps(&self) -> bool {
        self.programs.first().is_some_and(|record| record.dump.is_some())
    }
}
