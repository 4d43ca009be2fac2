//! Times the selected event beside another, or beside itself without the user's edits.

use egui::{DragValue, Grid, Ui};

use crate::advice::{EditUse, Timing, TimingQuery};
use crate::capture::EventId;
use crate::refusal::Refusal;
use crate::ui::answer::Answer;
use crate::ui::context::PanelContext;
use crate::ui::format;
use crate::ui::link::Link;
use crate::ui::theme::Tone;
use crate::ui::widgets::{self, Icon};

#[derive(Default)]
pub struct Timings {
    against_unedited: bool,
    other: u32,
    /// What was last asked for, under which revision, and how many times it has been asked.
    asked: Option<([TimingQuery; 2], u64)>,
    requests: u32,
    answer: Answer<Vec<Result<Timing, Refusal>>>,
}

impl Timings {
    pub fn show(&mut self, ui: &mut Ui, cx: &mut PanelContext, event: EventId) {
        widgets::toolbar(ui, |ui| self.controls(ui, cx, event));
        let Some((timed, _)) = self.asked.filter(|&(_, revision)| revision == cx.revision) else {
            let hint = "Each is drawn several times from the same memory, on this machine's adapter.";
            return widgets::empty(ui, Icon::Timer, "Nothing is timed yet", hint);
        };
        let reply = self.answer.get_then(cx, self.requests, timed.to_vec(), |timings| timings);
        reply.fresh_or_explain(ui, "Timing…").inspect(|timings| results(ui, cx, timed, timings));
    }

    fn controls(&mut self, ui: &mut Ui, cx: &PanelContext, event: EventId) {
        ui.label(format!("Event {event} against"));
        widgets::segmented(ui, &mut self.against_unedited, &[(false, "another event"), (true, "itself without edits")]);
        if !self.against_unedited {
            ui.add(DragValue::new(&mut self.other).range(0..=cx.journal.outline.event_count() - 1).prefix("event "));
        }
        if widgets::primary_button(ui, "Time both").clicked() {
            let other = if self.against_unedited {
                TimingQuery(event, EditUse::Without)
            } else {
                TimingQuery(EventId(self.other), EditUse::Applied)
            };
            self.asked = Some(([TimingQuery(event, EditUse::Applied), other], cx.revision));
            self.requests += 1;
        }
    }
}

fn results(ui: &mut Ui, cx: &mut PanelContext, timed: [TimingQuery; 2], timings: &[Result<Timing, Refusal>]) {
    ui.add_space(6.0);
    Grid::new("timings").min_col_width(90.0).striped(true).show(ui, |ui| {
        ["", "Median", "Least", "Most"].into_iter().for_each(|title| _ = ui.weak(title));
        ui.end_row();
        for (TimingQuery(event, edits), timing) in timed.into_iter().zip(timings) {
            cx.link_as(
                ui,
                Link::Event(event),
                format!("Event {event}{}", if edits == EditUse::Without { ", without edits" } else { "" }),
            );
            match timing {
                Ok(Timing { spread, .. }) => [spread.median, spread.least, spread.most]
                    .into_iter()
                    .for_each(|time| _ = ui.label(format::duration(time))),
                Err(refusal) => _ = ui.label(refusal.to_string()),
            }
            ui.end_row();
        }
    });
    if let [Ok(first), Ok(second)] = timings {
        let overlap = first.spread.least <= second.spread.most && second.spread.least <= first.spread.most;
        let caution = if overlap { " The ranges overlap, so the difference may be noise." } else { "" };
        let ratio = first.spread.median.div_duration_f64(second.spread.median);
        widgets::toolbar(ui, |ui| {
            widgets::badge(ui, Tone::Good, "measured");
            ui.label(format!(
                "The first takes {ratio:.2} times as long, over {} runs each on {}.{caution}",
                first.runs, first.adapter
            ));
        });
        ui.weak("These are the translated programs on this adapter. They say nothing about an RDNA2 chip.");
    }
}
