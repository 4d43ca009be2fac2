//! Moves the selection by itself: playing through a capture, or keeping up with one that is still growing.

use super::stepping::{self, StepDirection, StepUnit};
use crate::capture::EventId;
use crate::replay::Journal;

const FRAMES_A_SECOND: f64 = 60.0;
/// Slow enough to see each draw arrive.
const DRAWS_A_SECOND: f64 = 12.0;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Motion {
    #[default]
    Paused,
    Playing(StepDirection, StepUnit),
    /// Shows the newest whole frame of a live capture, skipping any that the window was too slow for.
    Following,
}

impl Motion {
    /// Whether the selected draw is of interest, and not merely the last of its frame.
    pub fn shows_single_draws(self) -> bool {
        !matches!(self, Self::Following | Self::Playing(_, StepUnit::Frame))
    }
}

#[derive(Default)]
pub struct Playback {
    pub motion: Motion,
    pub unit: StepUnit,
    /// On egui's clock.
    stepped_at: f64,
}

impl Playback {
    /// The event to move to now, if one is due. Call it only once the panels have caught up with `from`.
    pub fn advance(&mut self, ctx: &egui::Context, journal: &Journal, from: EventId, grows: bool) -> Option<EventId> {
        match self.motion {
            Motion::Paused => None,
            Motion::Following => {
                self.motion = if grows { Motion::Following } else { Motion::Paused };
                stepping::newest_event(journal).filter(|&newest| newest != from)
            }
            Motion::Playing(direction, _) => {
                self.motion = Motion::Playing(direction, self.unit);
                let rate = if self.unit == StepUnit::Frame { FRAMES_A_SECOND } else { DRAWS_A_SECOND };
                // A slightly early pass still steps. Otherwise a display at the same rate would step on every other pass.
                let remaining = self.stepped_at + 0.9 / rate - ctx.time();
                if remaining > 0.0 {
                    ctx.request_repaint_after_secs(remaining as f32);
                    return None;
                }
                self.stepped_at = ctx.time();
                let next = stepping::step(&journal.outline, from, self.unit, direction);
                if next.is_none() && !(grows && direction == StepDirection::Forwards) {
                    self.motion = Motion::Paused;
                    ctx.request_repaint();
                }
                next
            }
        }
    }
}
