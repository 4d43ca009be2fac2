//! A panel's standing question to the replay thread, asked again whenever what it depends on changes.

use std::fmt::Debug;
use std::hash::Hash;
use std::time::{Duration, Instant};

use egui::{Id, Ui};

use super::context::PanelContext;
use super::playback::Motion;
use super::widgets::{self, Icon};
use crate::replay::{Engine, Pending, ReplayError, Replayer};

/// An outdated question that is younger than this may finish, so that scrubbing shows pictures along the way.
const GRACE: Duration = Duration::from_millis(250);

/// How long an earlier answer passes for the present one.
const FRESH_SECONDS: f64 = 0.6;
const STALE_OPACITY: f32 = 0.4;

pub struct Answer<T> {
    ready: Option<(Id, Result<T, ReplayError>)>,
    asked: Option<(Id, Pending<T>, Instant)>,
}

pub enum Reply<'a, T> {
    Fresh(&'a T),
    /// The answer to an earlier question. Showing it meanwhile avoids flicker.
    Stale(&'a T),
    Waiting,
    /// Nothing is asked about single events while the window follows a live capture.
    Following,
    Failed(&'a ReplayError),
}

impl<T> Default for Answer<T> {
    fn default() -> Self {
        Self { ready: None, asked: None }
    }
}

impl<T: Send + 'static> Answer<T> {
    /// Runs `question` with the replay standing after the selected event. `key` is whatever else it depends on.
    pub fn at_event(
        &mut self,
        cx: &mut PanelContext,
        key: impl Hash + Debug,
        question: impl FnOnce(&mut Replayer) -> T + Send + 'static,
    ) -> Reply<'_, T> {
        match cx.event() {
            _ if cx.motion == Motion::Following => Reply::Following,
            Some(event) => self.get(cx, (event, key), |engine| engine.ask(event, question)),
            None => Reply::Waiting,
        }
    }

    /// Calls `ask` when `key` or the replay's settings have changed.
    pub fn get(
        &mut self,
        cx: &mut PanelContext,
        key: impl Hash + Debug,
        ask: impl FnOnce(&Engine) -> Pending<T>,
    ) -> Reply<'_, T> {
        let Some(engine) = cx.engine else { return Reply::Waiting };
        let wanted = Id::unique((cx.revision, cx.journal.generation(), key));
        if let Some((asked, pending, since)) = self.asked.take() {
            match pending.poll() {
                Some(Err(ReplayError::Cancelled)) if asked != wanted => {}
                Some(answer) => self.ready = Some((asked, answer)),
                None if asked == wanted || since.elapsed() < GRACE => self.asked = Some((asked, pending, since)),
                None => {}
            }
        }
        let is_fresh = self.ready.as_ref().is_some_and(|(answered, _)| *answered == wanted);
        if is_fresh {
            self.asked = None;
        } else {
            self.asked.get_or_insert_with(|| (wanted, ask(engine), Instant::now()));
            cx.still_waiting();
        }
        match &self.ready {
            Some((_, Ok(answer))) if is_fresh => Reply::Fresh(answer),
            Some((_, Ok(answer))) => Reply::Stale(answer),
            Some((_, Err(error))) if is_fresh => Reply::Failed(error),
            _ => Reply::Waiting,
        }
    }
}

impl<'a, T> Reply<'a, T> {
    pub fn fresh(self) -> Option<&'a T> {
        if let Self::Fresh(answer) = self { Some(answer) } else { None }
    }

    /// The newest answer. Where there is none, fills the panel with the reason; where it is old, dims the panel.
    pub fn or_explain(self, ui: &mut Ui) -> Option<&'a T> {
        let stale_since = ui.make_persistent_id(std::any::type_name::<T>());
        match self {
            Self::Fresh(answer) => {
                ui.data_mut(|data| data.remove::<f64>(stale_since));
                return Some(answer);
            }
            Self::Stale(answer) => {
                let now = ui.ctx().time();
                match ui.data_mut(|data| *data.get_temp_mut_or(stale_since, now)) + FRESH_SECONDS - now {
                    ..=0.0 => ui.set_opacity(STALE_OPACITY),
                    left => ui.ctx().request_repaint_after_secs(left as f32),
                }
                return Some(answer);
            }
            Self::Waiting => widgets::waiting(ui, "Replaying…"),
            Self::Following => {
                widgets::empty(ui, Icon::Radio, "Following live", "Press Space to pause and look at one event.")
            }
            Self::Failed(ReplayError::Cancelled) => {
                widgets::empty(ui, Icon::Pause, "Cancelled", "Resume in the status bar, or select another event.");
            }
            Self::Failed(error) => widgets::empty(ui, Icon::CircleAlert, "The replay stopped", &error.to_string()),
        }
        None
    }
}
