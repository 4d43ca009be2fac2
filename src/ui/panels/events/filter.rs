//! Finds the events that match the filter's words, a slice at a time, so that a huge capture never stalls a pass.

use std::fmt::Write;
use std::time::{Duration, Instant};

use egui::Ui;

use crate::capture::EventId;
use crate::ui::context::PanelContext;
use crate::ui::digest;
use crate::ui::link::Link;

const TIME_PER_PASS: Duration = Duration::from_millis(6);

#[derive(Default)]
pub struct EventFilter {
    pub text: String,
    /// The text and the journal's generation that `matches` is for.
    searched_for: (String, u64),
    searched_events: u32,
    matches: Vec<EventId>,
}

impl EventFilter {
    /// The matches so far, in order. `None` while the filter is blank.
    pub fn matches(&mut self, ui: &Ui, cx: &mut PanelContext) -> Option<&[EventId]> {
        let wanted = (self.text.trim().to_lowercase(), cx.journal.generation());
        if wanted != self.searched_for {
            (self.searched_for, self.searched_events, self.matches) = (wanted, 0, Vec::new());
        }
        let words: Vec<&str> = self.searched_for.0.split_whitespace().collect();
        if words.is_empty() {
            return None;
        }
        let started = Instant::now();
        while self.searched_events < cx.journal.drawn_events() {
            if started.elapsed() > TIME_PER_PASS {
                cx.still_waiting();
                ui.ctx().request_repaint();
                break;
            }
            let event = EventId(self.searched_events);
            let text = searchable_text(event, cx);
            let holds = |word: &&str| match word.strip_prefix('-') {
                Some(unwanted) => unwanted.is_empty() || !text.contains(unwanted),
                None => text.contains(word),
            };
            self.matches.extend(words.iter().all(holds).then_some(event));
            self.searched_events += 1;
        }
        Some(&self.matches)
    }
}

fn searchable_text(id: EventId, cx: &PanelContext) -> String {
    let journal = cx.journal;
    let (Some(event), Some(outcome)) = (journal.outline.event(id), journal.outcome(id)) else { return String::new() };
    let mut text = format!("{} {} {} {}", id.0, digest::title(event), event.opcode, event.work);
    let textures = outcome.pipeline.iter().flat_map(|&pipeline| &journal.residency.catalog()[pipeline].textures);
    let links = (outcome.programs.into_iter().flatten().map(Link::Program))
        .chain(textures.copied().map(Link::Texture))
        .chain(outcome.target.map(Link::Address));
    let mut add = |word: &str| _ = write!(text, " {word}");
    links.for_each(|link| add(&cx.name(&link)));
    digest::mark_styles(outcome.marks).for_each(|style| add(style.word));
    journal.outline.markers_at(id).for_each(|marker| add(&marker.name));
    journal.refusals.at(id).for_each(|refused| add(refused.refusal.kind.name()));
    text.to_lowercase()
}
