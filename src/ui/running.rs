//! The program behind a live window: holding it, and letting it go on.

use std::time::Duration;

use super::command::Command;
use crate::capture::EventId;
use crate::record::{Hold, HoldAt, HoldState};
use crate::replay::Journal;

/// The recorder does not wake the window when it holds the program.
const POLL: Duration = Duration::from_millis(250);

pub struct RunningProgram {
    hold: Hold,
    /// The last event that the program was held for and the window went to.
    shown: Option<EventId>,
}

impl RunningProgram {
    pub fn new(hold: Hold) -> Self {
        Self { hold, shown: None }
    }

    pub fn state(&self) -> HoldState {
        self.hold.state()
    }

    pub fn command(&self, command: Command) {
        self.hold.run_until(match command {
            Command::HoldAtRefusal => Some(HoldAt::Refusal),
            Command::HoldAtDrain => Some(HoldAt::Drain),
            _ => (self.state() == HoldState::Running).then_some(HoldAt::Frame),
        });
    }

    /// The event that the program is held for, once, when the replay has drawn it.
    pub fn event_to_show(&mut self, ctx: &egui::Context, journal: &Journal) -> Option<EventId> {
        match self.state() {
            HoldState::RunningUntil(_) => ctx.request_repaint_after(POLL),
            HoldState::Held(Some(event)) if self.shown != Some(event) && event.0 < journal.drawn_events() => {
                self.shown = Some(event);
                return self.shown;
            }
            _ => {}
        }
        None
    }
}

impl Drop for RunningProgram {
    /// When another file is opened, nobody is left to let the program go.
    fn drop(&mut self) {
        self.hold.run_until(None);
    }
}
