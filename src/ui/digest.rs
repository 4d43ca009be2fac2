//! Summarises events: a title for one event, and totals for a range of them.

use std::ops::Range;
use std::time::Duration;

use super::format;
use super::glossary::Term;
use super::memo::JournalVersion;
use super::theme::Tone;
use super::widgets::Icon;
use crate::capture::{EventId, FrameId};
use crate::replay::journal::{Event, EventFlags, EventKind, EventSize, Journal};

/// Device times arrive when a frame has finished on the device, so the last few frames are summed again.
const UNSETTLED_FRAMES: usize = 3;

/// How one of an event's marks is shown, and the word that the filter knows it by.
pub struct MarkStyle {
    pub marks: EventFlags,
    pub word: &'static str,
    pub icon: Icon,
    pub tone: Tone,
    pub term: Term,
}

/// The most severe mark comes first.
pub const MARK_STYLES: [MarkStyle; 6] = {
    const fn style(marks: EventFlags, word: &'static str, icon: Icon, tone: Tone, term: Term) -> MarkStyle {
        MarkStyle { marks, word, icon, tone, term }
    }
    [
        style(EventFlags::REFUSED, "refused", Icon::Ban, Tone::Error, Term::Refusal),
        style(EventFlags::TEXTURE_DRAIN, "texture drain", Icon::Droplets, Tone::Warning, Term::TextureDrain),
        style(EventFlags::PIPELINE_DRAIN, "pipeline drain", Icon::Droplet, Tone::Warning, Term::PipelineDrain),
        style(EventFlags::UPLOADED, "upload", Icon::Upload, Tone::Texture, Term::Upload),
        style(EventFlags::BUILT, "build", Icon::Hammer, Tone::Pipeline, Term::Build),
        style(EventFlags::NOTED, "approximated", Icon::Info, Tone::Neutral, Term::Approximation),
    ]
};

pub fn mark_styles(marks: EventFlags) -> impl DoubleEndedIterator<Item = &'static MarkStyle> {
    MARK_STYLES.iter().filter(move |style| marks.has(style.marks))
}

/// `Draw(1,536)`, `Dispatch(8×8×1)`, `DMA_DATA 4 KiB`.
pub fn title(event: Event) -> String {
    let count = |number: u32| format::count(number.into());
    match (event.kind, event.work) {
        (_, EventSize::Vertices { count: vertices, instances: 1 }) => format!("Draw({})", count(vertices)),
        (_, EventSize::Vertices { count: vertices, instances }) => {
            format!("Draw({} × {})", count(vertices), count(instances))
        }
        (_, EventSize::Groups([x, y, z])) => format!("Dispatch({x}×{y}×{z})"),
        (_, EventSize::Bytes(bytes)) => format!("{} {}", event.opcode, format::bytes(bytes.into())),
        (_, EventSize::Flip) => "Flip".to_owned(),
        (EventKind::Draw, EventSize::Unstated) => "Draw(indirect)".to_owned(),
        (EventKind::Dispatch, EventSize::Unstated) => "Dispatch(indirect)".to_owned(),
        (_, EventSize::Unstated) => event.opcode.to_string(),
    }
}

pub fn icon(kind: EventKind) -> Icon {
    match kind {
        EventKind::Draw => Icon::Triangle,
        EventKind::Dispatch => Icon::Cpu,
        EventKind::Write => Icon::PenLine,
        EventKind::Unrunnable => Icon::CircleAlert,
    }
}

#[derive(Clone, Copy, Default)]
pub struct EventTotals {
    pub marks: EventFlags,
    pub draws: usize,
    pub dispatches: usize,
    pub device_time: Duration,
}

impl EventTotals {
    pub fn of(journal: &Journal, events: Range<EventId>) -> Self {
        let of_one = |event| {
            let outcome = journal.outcome(event).unwrap_or_default();
            let kind = journal.outline.event(event).map(|event| event.kind);
            let [draws, dispatches] = [EventKind::Draw, EventKind::Dispatch].map(|it| usize::from(kind == Some(it)));
            Self { marks: outcome.marks, draws, dispatches, device_time: outcome.device_time.unwrap_or_default() }
        };
        let end = events.end.0.min(journal.outline.event_count());
        (events.start.0..end).map(EventId).map(of_one).fold(Self::default(), Self::and)
    }

    pub fn and(mut self, other: Self) -> Self {
        self.marks.add_if(other.marks, true);
        self.draws += other.draws;
        self.dispatches += other.dispatches;
        self.device_time += other.device_time;
        self
    }

    /// `62 draws`, `1 dispatch`, `5 draws, 2 dispatches`.
    pub fn work(self) -> String {
        let draws = format::counted(self.draws, "draw");
        let plural = if self.dispatches == 1 { "" } else { "es" };
        let dispatches = format!("{} dispatch{plural}", format::count(self.dispatches as u64));
        match (self.draws, self.dispatches) {
            (_, 0) => draws,
            (0, _) => dispatches,
            _ => format!("{draws}, {dispatches}"),
        }
    }
}

/// The totals of every frame, kept up to date without reading old frames again.
#[derive(Default)]
pub struct FrameTotals {
    totals: Vec<EventTotals>,
    seen: Option<(JournalVersion, (u64, u32), FrameId)>,
}

impl FrameTotals {
    pub fn get(&mut self, journal: &Journal) -> &[EventTotals] {
        let frames = journal.outline.frames();
        let frontier = journal.outline.frame_of(EventId(journal.drawn_events()));
        let generation = (journal.generation(), journal.outline.corrections());
        let changed = match self.seen.replace((JournalVersion::of(journal), generation, frontier)) {
            Some((version, ..)) if version == JournalVersion::of(journal) => return &self.totals,
            Some((_, old_generation, old_frontier)) if old_generation == generation => {
                (old_frontier.0 as usize).saturating_sub(UNSETTLED_FRAMES)..frontier.0 as usize + 1
            }
            _ => 0..frames.len(),
        };
        // The last frame may have grown.
        self.totals.truncate(self.totals.len().min(frames.len()).saturating_sub(1));
        let summed = |frame: usize| EventTotals::of(journal, frames[frame].events.clone());
        for frame in changed.start..changed.end.min(self.totals.len()) {
            self.totals[frame] = summed(frame);
        }
        self.totals.extend((self.totals.len()..frames.len()).map(summed));
        &self.totals
    }
}
