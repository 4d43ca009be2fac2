//! Hands an event, and memory as the event finds it, to the interpreter.

use std::sync::Arc;

use super::{EventCall, Position, ReplayError, Replayer};
use crate::analysis::Program;
use crate::capture::{Address, EventId, Span};
use crate::interpret::{DispatchLaunch, DrawLaunch, FetchedPage, GuestReader, Launch, PAGE_BYTES};
use crate::pm4::layout::AddressConfig;
use crate::pm4::on_chip::GDS;
use crate::pm4::state::{DispatchState, DrawState};
use crate::refusal::{Refusal, RefusalKind, Stage};

impl GuestReader for Replayer {
    fn page(&mut self, start: Address) -> FetchedPage {
        // GDS holds zeros until it is first used, and is only then mapped.
        let unmapped = GDS.contains(start).then_some(0);
        self.captured_bytes(Span::new(start, PAGE_BYTES)).into_iter().map(|byte| byte.or(unmapped)).collect()
    }

    fn is_cancelled(&mut self) -> bool {
        self.check_cancelled().is_err()
    }
}

impl Replayer {
    /// Moves to just before a draw or dispatch, and gives it to `interpret` with this replay as its memory. Programs
    /// have the user's no-ops. A packet of several draws gives its last.
    pub fn interpret<T>(
        &mut self,
        event: EventId,
        interpret: impl FnOnce(&Launch, &mut Self) -> Result<T, Refusal>,
    ) -> Result<Result<T, Refusal>, ReplayError> {
        if self.journal().outcome(event).is_none() {
            self.seek(event)?;
        }
        self.seek(Position::Before(event))?;
        let result = self.work(event).and_then(|work| interpret(&work, self));
        self.check_cancelled().map(|()| result)
    }

    fn work(&mut self, event: EventId) -> Result<Launch, Refusal> {
        let config = AddressConfig::new(self.chip().chip, self.chip().address_config);
        let absent = |this: &Self, message: &str| {
            let refused = this.journal().refusals.at(event).next().map(|refused| refused.refusal.clone());
            refused
                .unwrap_or_else(|| Refusal::new(RefusalKind::UnsupportedState, message, "Choose a draw or a dispatch."))
        };
        let call = self.call().ok_or_else(|| absent(self, "the event runs no program"))?;
        let program = |stage| self.edited_program(event, stage).ok_or_else(|| absent(self, "the event was left out"));
        Ok(match call {
            EventCall::Dispatch(call) => {
                let state = DispatchState::decode(self.registers(), call)?;
                Launch::Dispatch(Box::new(DispatchLaunch { state, program: program(Stage::Compute)?, config }))
            }
            EventCall::Draw(call) => {
                let (state, pixel) = (DrawState::decode(self.registers())?, program(Stage::Pixel).ok());
                let earlier =
                    [Stage::Hull, Stage::Geometry].into_iter().filter_map(|stage| program(stage).ok()).collect();
                let vertex = program(state.last_stage())?;
                Launch::Draw(Box::new(DrawLaunch { state, call, earlier, vertex, pixel, config }))
            }
        })
    }

    fn edited_program(&self, event: EventId, stage: Stage) -> Option<Arc<Program>> {
        let journal = self.journal();
        let mut records = journal.outcome(event)?.programs.into_iter().filter_map(|id| journal.program(id?));
        let program = &records.find(|record| record.stage == stage)?.program;
        let no_ops = self.settings().edits.no_ops_of(program);
        Some(if no_ops.is_empty() { program.clone() } else { Arc::new(program.with_no_ops(no_ops)) })
    }
}
