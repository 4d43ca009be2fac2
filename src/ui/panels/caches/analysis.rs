//! Analyses the whole trace of binds on another thread, so that neither the window nor the replay waits for it.

use std::sync::Arc;

use egui::Ui;

use crate::gpu::policy::Limits;
use crate::replay::whatif::{BindTrace, BindTraceQuery};
use crate::ui::answer::{Answer, Reply};
use crate::ui::context::PanelContext;
use crate::ui::playback::Motion;

/// While events are still being drawn, the trace is taken no more often than this.
const REFRESH_SECONDS: f64 = 1.0;

pub struct ResidencyAnalysis<T> {
    trace: Answer<Arc<BindTrace>>,
    /// The generation and the number of drawn events that the trace was asked for, and when.
    taken: ((u64, u32), f64),
    result: Answer<T>,
    /// The trace is not taken again while the last one is being worked on, or a huge one would never be finished.
    is_working: bool,
}

impl<T> Default for ResidencyAnalysis<T> {
    fn default() -> Self {
        Self {
            trace: Answer::default(),
            taken: ((0, 0), f64::NEG_INFINITY),
            result: Answer::default(),
            is_working: false,
        }
    }
}

impl<T: Send + 'static> ResidencyAnalysis<T> {
    /// `work` runs again when the trace has grown or the limits have changed.
    pub fn get(&mut self, ui: &Ui, cx: &mut PanelContext, work: fn(&BindTrace, Limits) -> T) -> Reply<'_, T> {
        let limits = cx.shared.settings.limits;
        let (drawn, now) = ((cx.journal.generation(), cx.journal.drawn_events()), ui.ctx().time());
        let early = self.taken.1 + REFRESH_SECONDS - now;
        if drawn != self.taken.0 && early <= 0.0 && !self.is_working {
            self.taken = (drawn, now);
        } else if drawn != self.taken.0 {
            ui.ctx().request_repaint_after_secs(early.max(REFRESH_SECONDS / 4.0) as f32);
        }
        let trace = self.trace.get_then(cx, self.taken.0, BindTraceQuery, Arc::new);
        let wanted = (cx.revision, self.taken.0, limits.texture_budget, limits.pipeline_limit);
        let trace = if let Reply::Failed(error) = trace { return Reply::Failed(error) } else { trace.fresh().cloned() };
        self.is_working = trace
            .is_some_and(|trace| self.result.compute(ui.ctx(), wanted, move |_| work(&trace, limits)).is_pending());
        if cx.motion == Motion::Paused && (self.is_working || drawn != self.taken.0) {
            cx.still_waiting();
        }
        self.result.reply()
    }
}
