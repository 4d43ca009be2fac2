//! A result that a panel keeps up to date. It is worked out again, on another thread, whenever its key changes.

use std::fmt::Debug;
use std::hash::Hash;
use std::time::{Duration, Instant};

use egui::{Id, Ui};

use super::context::PanelContext;
use super::playback::Motion;
use super::widgets::{self, Icon};
use crate::capture::EventId;
use crate::replay::query::Query;
use crate::replay::{Cancellation, Job, ReplayError};

/// An outdated query that is younger than this may finish, so that scrubbing shows pictures along the way.
const GRACE: Duration = Duration::from_millis(250);

/// An old answer is dimmed after this long.
const FRESH_SECONDS: f64 = 0.6;
pub const STALE_OPACITY: f32 = 0.4;

pub struct Answer<T> {
    ready: Option<(Id, Result<T, ReplayError>)>,
    asked: Option<(Id, Job<T>, Instant)>,
}

pub enum Reply<'a, T> {
    Fresh(&'a T),
    /// The answer to an earlier query. Showing it meanwhile avoids flicker.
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

/// Starts work that needs no replay. The window repaints when it ends.
pub fn spawn<T: Send + 'static>(ctx: &egui::Context, work: impl FnOnce(&Cancellation) -> T + Send + 'static) -> Job<T> {
    let ctx = ctx.clone();
    Job::spawn(move || ctx.request_repaint(), work)
}

impl<T: Send + 'static> Answer<T> {
    /// Asks again when the query or the replay's settings have changed.
    pub fn get(&mut self, cx: &mut PanelContext, query: impl Query<Answer = T> + Hash + Debug) -> Reply<'_, T> {
        self.get_then(cx, Id::unique(&query), query, |answer| answer)
    }

    /// `finish` prepares the answer for showing, off the window's thread. `key` holds all that the result depends on.
    pub fn get_then<Q: Query>(
        &mut self,
        cx: &mut PanelContext,
        key: impl Hash + Debug,
        query: Q,
        finish: impl FnOnce(Q::Answer) -> T + Send + 'static,
    ) -> Reply<'_, T> {
        let Some(engine) = cx.engine else { return Reply::Waiting };
        let wanted = Id::unique((cx.revision, cx.journal.generation(), key));
        self.update(wanted, GRACE, || engine.ask_then(query, finish)).awaited(cx)
    }

    /// Asks about the selected event.
    pub fn at_event<Q: Query<Answer = T> + Hash + Debug>(
        &mut self,
        cx: &mut PanelContext,
        query: fn(EventId) -> Q,
    ) -> Reply<'_, T> {
        self.at_event_then(cx, (), query, |answer| answer)
    }

    /// `key` holds what `finish` depends on.
    pub fn at_event_then<Q: Query + Hash + Debug>(
        &mut self,
        cx: &mut PanelContext,
        key: impl Hash + Debug,
        query: impl FnOnce(EventId) -> Q,
        finish: impl FnOnce(Q::Answer) -> T + Send + 'static,
    ) -> Reply<'_, T> {
        match cx.event().map(query) {
            _ if cx.motion == Motion::Following => Reply::Following,
            Some(query) => self.get_then(cx, (Id::unique(&query), key), query, finish),
            None => Reply::Waiting,
        }
    }

    /// Runs `work`, which needs no replay, on a thread of its own whenever `key` changes.
    pub fn compute(
        &mut self,
        ctx: &egui::Context,
        key: impl Hash + Debug,
        work: impl FnOnce(&Cancellation) -> T + Send + 'static,
    ) -> Reply<'_, T> {
        self.update(Id::unique(key), Duration::ZERO, || spawn(ctx, work))
    }

    /// What the last call gave.
    pub fn reply(&self) -> Reply<'_, T> {
        match (&self.ready, &self.asked) {
            (Some((_, Ok(answer))), None) => Reply::Fresh(answer),
            (Some((_, Ok(answer))), Some(_)) => Reply::Stale(answer),
            (Some((_, Err(error))), None) => Reply::Failed(error),
            _ => Reply::Waiting,
        }
    }

    fn update(&mut self, wanted: Id, grace: Duration, start: impl FnOnce() -> Job<T>) -> Reply<'_, T> {
        if let Some((asked, job, since)) = self.asked.take() {
            match job.poll() {
                Some(Err(ReplayError::Cancelled)) if asked != wanted => {}
                Some(answer) => self.ready = Some((asked, answer)),
                None if asked == wanted || since.elapsed() < grace => self.asked = Some((asked, job, since)),
                None => {}
            }
        }
        match &self.ready {
            Some((answered, _)) if *answered == wanted => self.asked = None,
            _ => _ = self.asked.get_or_insert_with(|| (wanted, start(), Instant::now())),
        }
        self.reply()
    }
}

impl<'a, T> Reply<'a, T> {
    pub fn fresh(&self) -> Option<&'a T> {
        if let Self::Fresh(answer) = *self { Some(answer) } else { None }
    }

    pub fn newest(&self) -> Option<&'a T> {
        if let Self::Fresh(answer) | Self::Stale(answer) = *self { Some(answer) } else { None }
    }

    pub fn is_pending(&self) -> bool {
        matches!(self, Self::Stale(_) | Self::Waiting)
    }

    /// Tells the window if the answer is still on its way.
    pub fn awaited(self, cx: &mut PanelContext) -> Self {
        cx.outbox.is_waiting |= self.is_pending();
        self
    }

    /// Like [`Self::or_explain`], but shows `doing` in place of an old answer.
    pub fn fresh_or_explain(self, ui: &mut Ui, doing: &str) -> Option<&'a T> {
        if self.is_pending() {
            widgets::waiting(ui, doing);
            return None;
        }
        self.or_explain(ui)
    }

    /// Gives the newest answer, and dims the panel if it is old. If there is none, it fills the panel with the reason.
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
                widgets::empty(
                    ui,
                    Icon::Pause,
                    "Cancelled",
                    "Press Resume in the status bar, or select another event.",
                );
            }
            Self::Failed(error) => widgets::empty(ui, Icon::CircleAlert, "This cannot be shown", &error.to_string()),
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use egui_kittest::Harness;
    use egui_kittest::kittest::Queryable;

    use super::*;

    #[test]
    fn work_that_panics_ends_the_wait_and_shows_its_message() {
        let show = |ui: &mut Ui, answer: &mut Answer<()>| {
            answer.compute(&ui.ctx().clone(), (), |_| panic!("on purpose")).fresh_or_explain(ui, "Working…");
        };
        let mut panel = Harness::builder()
            .with_context_setup(crate::ui::theme::install)
            .with_max_steps(1000)
            .build_ui_state(show, Answer::default());
        let started = Instant::now();
        while panel.state().reply().is_pending() {
            assert!(started.elapsed() < Duration::from_secs(90), "the panel waits for ever");
            panel.step();
        }
        assert!(panel.query_by_label_contains("on purpose").is_some() && panel.query_by_label("Working…").is_none());
    }
}
