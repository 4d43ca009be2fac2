//! What each event of a frame did to one pixel.

use super::account::DrawAccount;
use super::cause::Cause;
use super::pictures::is_depth;
use super::{Query, SurfaceChoice};
use crate::capture::{Address, EventId};
use crate::gpu::{FragmentCounter, FragmentSet, LastWrite, Plane, Writer};
use crate::interpret::{Fate, is_same};
use crate::pm4::Format;
use crate::pm4::state::DrawState;
use crate::refusal::Refusal;
use crate::replay::{Position, ReplayError, Replayer};

/// Lists the events of `last`'s frame, up to `last`, that reach one pixel or may reach it.
#[derive(Clone, Copy, Debug, Hash)]
pub struct PixelHistoryQuery {
    /// `surface` is a target of this event, or else a colour surface that was drawn to by `last`.
    pub selected: EventId,
    pub last: EventId,
    pub surface: Address,
    pub pixel: [u32; 2],
    /// Counted from the first of the view.
    pub slice: u32,
}

pub struct PixelHistory {
    pub format: Format,
    pub is_depth: bool,
    pub touches: Vec<PixelTouch>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TouchKind {
    Draw,
    /// A fast clear, which takes effect when this event finds it.
    FastClear,
    /// A program's store, a copy or a fill.
    Store,
}

/// One event, with the values that the device had before and after it.
#[derive(Clone, Debug, PartialEq)]
pub struct PixelTouch {
    pub event: EventId,
    pub kind: TouchKind,
    pub before: Option<[f64; 4]>,
    pub after: Option<[f64; 4]>,
    /// The interpreter's account of a draw.
    pub fragments: Vec<PixelFragment>,
    /// How that account differs from what the device did.
    pub disagreement: Option<String>,
    /// Why the draw did not run, why its fragments are not all listed, or why a value is missing.
    pub problem: Option<Refusal>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct PixelFragment {
    pub instance: u32,
    pub primitive: u32,
    /// Its place among the primitives that the debugger offers under the pixel, if it is one of them.
    pub layer: Option<usize>,
    /// What the pixel program exported for the target.
    pub output: Option<[f64; 4]>,
    pub depth: f32,
    pub before: Option<[f64; 4]>,
    pub after: Option<[f64; 4]>,
    pub fate: Fate,
    pub cause: Cause,
}

impl PixelTouch {
    fn new(event: EventId, kind: TouchKind, [before, after]: [Result<Option<[f64; 4]>, Refusal>; 2]) -> Self {
        let problem = before.clone().and(after.clone()).err();
        let (before, after) = (before.unwrap_or(None), after.unwrap_or(None));
        Self { event, kind, before, after, fragments: Vec::new(), disagreement: None, problem }
    }

    /// Whether the device's value changed.
    pub fn changes(&self) -> bool {
        self.before.zip(self.after).is_some_and(|(before, after)| !is_same(before, after))
    }

    /// Whether its fragments explain all that the device did.
    pub fn is_told_by_fragments(&self) -> bool {
        let is_known = self.fragments.iter().all(|fragment| !matches!(fragment.fate, Fate::Unknown(_)));
        !self.fragments.is_empty() && is_known && self.disagreement.is_none() && self.problem.is_none()
    }

    /// What there is to say besides the fragments.
    pub fn sentence(&self, is_refused: bool) -> String {
        match (&self.problem, &self.disagreement) {
            (Some(problem), _) if is_refused => format!("The draw was refused: {}.", problem.message),
            (Some(problem), _) => format!("The account is not whole: {}.", problem.message),
            (None, Some(disagreement)) => disagreement.clone(),
            (None, None) => match self.kind {
                TouchKind::Draw => "These are the device's values around the whole draw.",
                TouchKind::FastClear => {
                    "A fast clear of the surface takes effect, as this event is the first to use it."
                }
                TouchKind::Store if self.changes() => "The event writes the pixel's memory.",
                TouchKind::Store => "The event writes to memory around the pixel, and leaves it as it was.",
            }
            .to_owned(),
        }
    }
}

impl PixelHistory {
    /// The event that last wrote the pixel, with its fragment if it is a draw. If nothing wrote, the last fragment that
    /// was shaded.
    pub fn last_writer(&self) -> Option<(EventId, Option<&PixelFragment>)> {
        let last = |wanted: fn(&Fate) -> bool, takes_any_change: bool| {
            self.touches.iter().rev().find_map(|touch| {
                let fragment = touch.fragments.iter().rfind(|fragment| wanted(&fragment.fate));
                (fragment.is_some() || takes_any_change && touch.changes()).then_some((touch.event, fragment))
            })
        };
        last(|fate| matches!(fate, Fate::Written | Fate::Unchanged), true).or_else(|| last(Fate::is_rasterised, false))
    }
}

impl Query for PixelHistoryQuery {
    type Answer = Option<PixelHistory>;

    fn answer(self, replayer: &mut Replayer) -> Result<Self::Answer, ReplayError> {
        replayer.seek(self.selected)?;
        let choice = SurfaceChoice::At(self.surface);
        let (bound, plane) = (replayer.bound_target(choice), replayer.chosen_plane(choice));
        replayer.seek(self.last)?;
        let Some(plane) = plane.or_else(|| replayer.colour_plane(Some(self.surface))) else { return Ok(None) };
        let first = {
            let outline = &replayer.journal().outline;
            outline.frames().get(outline.frame_of(self.last).index()).map_or(self.last, |frame| frame.events.start)
        };
        let mut walk = PixelWalk::new(replayer, plane.further(self.slice), self.pixel);
        (first.0..=self.last.0).try_for_each(|event| walk.visit(EventId(event)))?;
        let is_depth = bound.is_some_and(is_depth);
        Ok(Some(PixelHistory { format: plane.surface.format, is_depth, touches: walk.touches }))
    }
}

/// Goes forwards through events, and keeps those that touch a pixel.
pub(super) struct PixelWalk<'a> {
    replayer: &'a mut Replayer,
    plane: Plane,
    pixel: [u32; 2],
    pub touches: Vec<PixelTouch>,
    /// The pixel as an event left it. Reading it again would wait for the device.
    known: Option<(LastWrite, [f64; 4])>,
    depth_writer: Option<(EventId, f32)>,
}

impl<'a> PixelWalk<'a> {
    pub fn new(replayer: &'a mut Replayer, plane: Plane, pixel: [u32; 2]) -> Self {
        Self { replayer, plane, pixel, touches: Vec::new(), known: None, depth_writer: None }
    }

    pub fn visit(&mut self, event: EventId) -> Result<(), ReplayError> {
        self.replayer.seek(Position::Before(event))?;
        let is_draw = self.replayer.journal().outline.is_draw(event);
        match is_draw.then(|| DrawState::decode(self.replayer.registers())) {
            Some(Ok(state)) if let Some(state) = self.plane.shown_by(state.clone()) => self.draw(event, Some(state)),
            Some(Err(_)) => self.draw(event, None),
            _ => self.other_event(event),
        }
    }

    fn writer(&mut self) -> Option<LastWrite> {
        self.replayer.renderer.texel_writer(&self.plane, self.pixel)
    }

    fn read(&mut self) -> Result<Option<[f64; 4]>, Refusal> {
        self.replayer.renderer.texel(&self.plane, self.pixel)
    }

    fn other_event(&mut self, event: EventId) -> Result<(), ReplayError> {
        let writer = self.writer().filter(|write| write.writer != Writer::Cpu);
        let before = match self.known {
            Some((write, value)) if Some(write) == writer => Ok(Some(value)),
            _ => self.read(),
        };
        self.known = writer.zip(before.clone().unwrap_or(None));
        self.replayer.seek(event)?;
        if self.writer().is_some_and(|write| write.writer == Writer::Event(event)) {
            let after = self.read();
            self.touches.push(PixelTouch::new(event, TouchKind::Store, [before, after]));
        }
        Ok(())
    }

    /// A refused draw is left out only if it is known to miss the pixel.
    fn draw(&mut self, event: EventId, state: Option<DrawState>) -> Result<(), ReplayError> {
        let writer = self.writer();
        self.replayer.seek_before(event)?;
        if self.writer() != writer {
            let after = self.read();
            self.touches.push(PixelTouch::new(event, TouchKind::FastClear, [Ok(None), after]));
        }
        let slice = state.as_ref().map_or(0, DrawState::shown_slice);
        let counter = FragmentCounter::at(FragmentSet::Unculled, self.pixel).in_slice(slice);
        let reach = self.replayer.count(counter);
        if reach.as_ref().is_ok_and(|counts| counts.total() == 0) {
            return Ok(());
        }
        let before = self.read();
        let account = match state.filter(|_| self.replayer.has_run(event)) {
            Some(state) => DrawAccount::begin(self.replayer, event, state, (&self.plane, self.pixel))?,
            None => None,
        };
        self.replayer.seek(event)?;
        if self.replayer.executed().is_some_and(|executed| executed.skipped) {
            return Ok(());
        }
        let after = self.read();
        let mut touch = PixelTouch::new(event, TouchKind::Draw, [before, after]);
        if let Some(account) = account {
            account.finish(self.replayer, &mut touch, &mut self.depth_writer);
        }
        let refusal = self.replayer.journal().refusals.at(event).next().map(|refused| refused.refusal.clone());
        touch.problem = refusal.or(touch.problem);
        if !touch.fragments.is_empty() || touch.disagreement.is_some() || touch.problem.is_some() {
            self.touches.push(touch);
        }
        Ok(())
    }
}
