//! Work on the whole trace of binds. It runs on a thread of its own, so it holds up neither the window nor the replay.

use std::fmt::Debug;
use std::hash::Hash;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};

use egui::{Id, Ui};

use crate::replay::whatif::Trace;
use crate::ui::answer::Answer;
use crate::ui::context::Context;
use crate::ui::playback::Motion;

/// While events are still being drawn, the trace is taken no more often than this.
const REFRESH_SECONDS: f64 = 1.0;

/// A result that another thread is working out.
pub struct Job<T>(Receiver<T>);

impl<T: Send + 'static> Job<T> {
    pub fn start(ui: &Ui, work: impl FnOnce() -> T + Send + 'static) -> Self {
        let ((sender, receiver), ctx) = (mpsc::channel(), ui.ctx().clone());
        std::thread::spawn(move || {
            if sender.send(work()).is_ok() {
                ctx.request_repaint();
            }
        });
        Self(receiver)
    }

    /// The result, or the job back if it is not done.
    pub fn finish(self) -> Result<T, Self> {
        self.0.try_recv().map_err(|_| self)
    }
}

pub struct Study<T> {
    trace: Answer<Arc<Trace>>,
    /// The generation and the number of drawn events that the trace was asked for, and when.
    taken: ((u64, u32), f64),
    running: Option<(Id, Job<T>)>,
    done: Option<(Id, T)>,
}

impl<T> Default for Study<T> {
    fn default() -> Self {
        Self { trace: Answer::default(), taken: ((0, 0), f64::NEG_INFINITY), running: None, done: None }
    }
}

impl<T: Send + 'static> Study<T> {
    /// The newest result. `work` runs again when the trace has grown or `key` has changed.
    pub fn get(
        &mut self,
        ui: &Ui,
        cx: &mut Context,
        key: impl Hash + Debug,
        work: impl FnOnce(&Trace) -> T + Send + 'static,
    ) -> Option<&T> {
        let (drawn, now) = ((cx.journal.generation(), cx.journal.drawn_events()), ui.ctx().time());
        let early = self.taken.1 + REFRESH_SECONDS - now;
        if drawn != self.taken.0 && early <= 0.0 {
            self.taken = (drawn, now);
        } else if drawn != self.taken.0 {
            ui.ctx().request_repaint_after_secs(early as f32);
        }
        if let Some((id, job)) = self.running.take() {
            match job.finish() {
                Ok(result) => self.done = Some((id, result)),
                Err(job) => self.running = Some((id, job)),
            }
        }
        let wanted = Id::unique((self.taken.0, key));
        let trace = self.trace.get(cx, self.taken.0, |engine| engine.run(|it| Ok(Arc::new(Trace::of(&it.journal())))));
        let is_due = self.running.is_none() && self.done.as_ref().is_none_or(|(id, _)| *id != wanted);
        if let Some(trace) = trace.fresh().filter(|_| is_due).cloned() {
            self.running = Some((wanted, Job::start(ui, move || work(&trace))));
        }
        if cx.motion == Motion::Paused && (self.running.is_some() || drawn != self.taken.0) {
            cx.still_waiting();
        }
        self.done.as_ref().map(|(_, result)| result)
    }
}
