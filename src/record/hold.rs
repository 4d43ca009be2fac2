//! Holds a running program at the end of a frame, at the user's wish.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::capture::EventId;

/// The frame at whose end the program is to be held: the next one, or the next that has such an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HoldAt {
    Frame,
    Refusal,
    Drain,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum HoldState {
    #[default]
    Running,
    RunningUntil(HoldAt),
    /// With the refusal or the drain, if it was one and the capture numbers its events as the program's GPU does.
    Held(Option<EventId>),
}

/// Shared between the recorder and whoever controls the program.
#[derive(Clone, Debug, Default)]
pub struct Hold(Arc<Mutex<HoldState>>);

impl Hold {
    pub fn state(&self) -> HoldState {
        *self.0.lock()
    }

    /// Lets the program run, for good or until it is to be held.
    pub fn run_until(&self, at: Option<HoldAt>) {
        *self.0.lock() = at.map_or(HoldState::Running, HoldState::RunningUntil);
    }

    /// A frame has ended, with these events in it.
    #[cfg_attr(not(has_recorder), expect(dead_code, reason = "only the recorder ends frames"))]
    pub(super) fn end_frame(&self, stops: &[(HoldAt, EventId)], numbers_agree: bool) {
        let mut state = self.0.lock();
        let HoldState::RunningUntil(wanted) = *state else { return };
        let event = stops.iter().find(|&&(at, _)| at == wanted).map(|&(_, event)| event);
        if wanted == HoldAt::Frame || event.is_some() {
            *state = HoldState::Held(event.filter(|_| numbers_agree));
        }
    }
}
