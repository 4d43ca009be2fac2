//! Work on the whole trace of binds. It runs on a thread of its own, so it holds up neither the window nor the replay.

use std::fmt::Debug;
use std::hash::Hash;
use std::sync::Arc;

use egui::{Id, Ui};

use crate::replay::whatif::BindTrace;
use crate::ui::answer::Answer;
use crate::ui::context::PanelContext;
use crate::ui::playback::Motion;
use crate::ui::program::Task;

/// While events are still being drawn, the trace is taken no more often than this.
const REFRESH_SECONDS: f64 = 1.0;

pub struct ResidencyAnalysis<T> {
    trace: Answer<Arc<BindTrace>>,
    /// The generation and the number of drawn events that the trace was asked for, and when.
    taken: ((u64, u32), f64),
    task: Task<Id, T>,
    /// The trace is not taken again while the last one is being worked on, or a huge one would never be finished.
    is_working: bool,
}

impl<T> Default for ResidencyAnalysis<T> {
    fn default() -> Self {
        Self { trace: Answer::default(), taken: ((0, 0), f64::NEG_INFINITY), task: Task::default(), is_working: false }
    }
}

impl<T: Send + 'static> ResidencyAnalysis<T> {
    /// The newest result. `work` runs again when the trace has grown or `key` has changed.
    pub fn get(
        &mut self,
        ui: &Ui,
        cx: &mut PanelContext,
        key: impl Hash + Debug,
        work: impl FnOnce(&BindTrace) -> T + Send + 'static,
    ) -> Option<&T> {
        let (drawn, now) = ((cx.journal.generation(), cx.journal.drawn_events()), ui.ctx().time());
        let early = self.taken.1 + REFRESH_SECONDS - now;
        if drawn != self.taken.0 && early <= 0.0 && !self.is_working {
            self.taken = (drawn, now);
        } else if drawn != self.taken.0 {
            ui.ctx().request_repaint_after_secs(early.max(REFRESH_SECONDS / 4.0) as f32);
        }
        let trace =
            self.trace.get(cx, self.taken.0, |engine| engine.run(|it| Ok(Arc::new(BindTrace::of(&it.journal())))));
        let wanted = Id::unique((cx.revision, self.taken.0, key));
        self.is_working = trace
            .fresh()
            .cloned()
            .is_some_and(|trace| self.task.get(ui.ctx(), wanted, || move |_| work(&trace)).is_none());
        if cx.motion == Motion::Paused && (self.is_working || drawn != self.taken.0) {
            cx.still_waiting();
        }
        self.task.latest().map(|(_, result)| &**result)
    }
}
