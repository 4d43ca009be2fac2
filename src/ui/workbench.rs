//! The open capture and the user's place in it. Everything that panels and commands change is changed here.

use std::sync::{Arc, LazyLock};

use parking_lot::{RwLock, RwLockReadGuard};

use super::command::Command;
use super::context::{ActionQueue, PanelContext, PanelState};
use super::layout::DockLayout;
use super::link::Link;
use super::playback::{Motion, Playback};
use super::selection::Selection;
use super::stepping::{self, StepDirection, StepUnit};
use crate::capture::{Capture, EventId};
use crate::gpu::{Device, DeviceError};
use crate::replay::journal::EventFlags;
use crate::replay::{Condition, Engine, Journal, Pending, ReplayError, Settings};

pub type OpenDevice = Arc<dyn Fn() -> Result<Device, DeviceError> + Send + Sync>;

static NO_JOURNAL: LazyLock<RwLock<Journal>> = LazyLock::new(RwLock::default);

/// An empty journal stands in when no capture is open.
pub fn journal(engine: &Option<Engine>) -> RwLockReadGuard<'_, Journal> {
    engine.as_ref().map_or_else(|| NO_JOURNAL.read(), Engine::journal)
}

pub struct Workbench {
    pub engine: Option<Engine>,
    /// What is open, for the title bar.
    pub title: String,
    pub selection: Selection,
    pub layout: DockLayout,
    pub shared: PanelState,
    pub playback: Playback,
    pub outbox: ActionQueue,
    /// Counts what has been opened. The panels start afresh when it changes.
    pub openings: u64,
    is_live: bool,
    /// The selection has been put somewhere on purpose, by the user or at the first finished picture.
    is_placed: bool,
    revision: u64,
    search: Option<Pending<Option<EventId>>>,
    open_device: OpenDevice,
    ctx: egui::Context,
}

impl Workbench {
    pub fn new(ctx: egui::Context, layout: DockLayout, open_device: OpenDevice) -> Self {
        Self {
            engine: None,
            title: String::new(),
            selection: Selection::default(),
            layout,
            shared: PanelState::default(),
            playback: Playback::default(),
            outbox: ActionQueue::default(),
            openings: 0,
            is_live: false,
            is_placed: false,
            revision: 0,
            search: None,
            open_device,
            ctx,
        }
    }

    /// Closes the capture and forgets everything about it but the session's document.
    pub fn close(&mut self) {
        let fresh = Self::new(self.ctx.clone(), std::mem::take(&mut self.layout), self.open_device.clone());
        let old = std::mem::replace(self, fresh);
        (self.openings, self.shared.document, self.outbox) = (old.openings + 1, old.shared.document, old.outbox);
        if let Some(engine) = old.engine {
            // Stopping an engine waits for the draw that it is in.
            std::thread::spawn(move || drop(engine));
        }
    }

    /// Replays `capture` under the setup of `shared.document`, so set that first.
    pub fn open_capture(&mut self, capture: Capture, title: String) {
        self.close();
        let capture = self.shared.document.agree_on_dialect(capture);
        let (open_device, ctx) = (self.open_device.clone(), self.ctx.clone());
        self.engine =
            Some(Engine::start(capture, self.settings(), move || open_device(), move || ctx.request_repaint()));
        self.title = title;
    }

    /// Opens a capture that is still growing, and keeps up with it.
    pub fn open_live(&mut self, capture: Capture, title: String) {
        self.open_capture(capture, title);
        (self.is_live, self.is_placed, self.playback.motion) = (true, true, Motion::Following);
    }

    /// Whether frames may still arrive from a running program.
    pub fn is_live(&self) -> bool {
        self.is_live && self.engine.as_ref().is_some_and(|engine| engine.capture().status().is_loading())
    }

    pub fn with_context<R>(&mut self, work: impl FnOnce(&mut PanelContext, &mut DockLayout, &mut Playback) -> R) -> R {
        let mut cx = PanelContext {
            journal: &journal(&self.engine),
            engine: self.engine.as_ref(),
            selection: self.selection,
            shared: &mut self.shared,
            motion: self.playback.motion,
            revision: self.revision,
            outbox: &mut self.outbox,
        };
        work(&mut cx, &mut self.layout, &mut self.playback)
    }

    /// Moving to another event by hand stops playing.
    pub fn select(&mut self, link: Link) {
        let before = self.selection.event;
        self.selection.follow(link, &journal(&self.engine));
        self.is_placed |= matches!(link, Link::Event(_)) || self.selection.event != before;
        if self.selection.event != before {
            (self.playback.motion, self.search) = (Motion::Paused, None);
        }
    }

    pub fn run_until(&mut self, condition: Condition) {
        self.playback.motion = Motion::Paused;
        self.search = self.engine.as_ref().map(|engine| engine.run_until(self.selection.event.next(), condition));
    }

    pub fn is_searching(&self) -> bool {
        self.search.is_some()
    }

    /// Takes up the work that Cancel stopped. After an error, it starts again on a new device.
    pub fn resume(&mut self) {
        self.revision += 1;
        match &mut self.engine {
            Some(engine) if engine.status().error.is_some() => engine.set_settings(engine.settings().clone()),
            Some(engine) => engine.set_paused(false),
            None => {}
        }
    }

    /// Whether a command that moves through the capture has anything to work on.
    pub fn allows(&self, command: Command) -> bool {
        use Command::*;
        let journal = journal(&self.engine);
        match command {
            CatchUp => self.is_live(),
            SaveCapture => self.engine.is_some(),
            RunToProgram => self.selection.program(&journal).is_some(),
            RunToTexture => self.selection.texture.is_some(),
            ShowAllDraws => !self.shared.hidden_draws.is_empty() || self.shared.isolated_draw.is_some(),
            HideDraw | IsolateDraw => stepping::draw(&journal.outline, self.selection.event.0).is_some(),
            GoTo | FilterEvents | PreviousDraw | NextDraw | PreviousEvent | NextEvent | PreviousPacket | NextPacket
            | PreviousFrame | NextFrame | FirstEvent | LastEvent | Play | PlayBackwards | RunToRefusal | RunToDrain
            | RunToUpload | RunToRegister | CompareState | Bookmark => journal.outline.event_count() > 0,
            _ => true,
        }
    }

    /// Carries out the commands that move through the capture or change what is drawn.
    pub fn command(&mut self, command: Command) {
        use StepDirection::{Backwards, Forwards};
        let event = self.selection.event;
        let program = self.selection.program(&journal(&self.engine));
        let last = EventId(journal(&self.engine).outline.event_count().saturating_sub(1));
        match command {
            Command::PreviousEvent => self.step(StepUnit::Event, Backwards),
            Command::NextEvent => self.step(StepUnit::Event, Forwards),
            Command::PreviousDraw => self.step(StepUnit::Draw, Backwards),
            Command::NextDraw => self.step(StepUnit::Draw, Forwards),
            Command::PreviousFrame => self.step(StepUnit::Frame, Backwards),
            Command::NextFrame => self.step(StepUnit::Frame, Forwards),
            Command::FirstEvent => self.select(Link::Event(EventId(0))),
            Command::LastEvent => self.select(Link::Event(last)),
            Command::Play | Command::PlayBackwards if self.playback.motion != Motion::Paused => {
                self.playback.motion = Motion::Paused;
            }
            Command::Play => self.play(Forwards, EventId(0)),
            Command::PlayBackwards => self.play(Backwards, last),
            Command::CatchUp => self.playback.motion = Motion::Following,
            Command::RunToRefusal => self.run_until(Condition::Marked(EventFlags::REFUSED)),
            Command::RunToDrain => self.run_until(Condition::Marked(EventFlags::DRAINED)),
            Command::RunToUpload => self.run_until(Condition::Marked(EventFlags::UPLOADED)),
            Command::RunToProgram => program.into_iter().for_each(|it| self.run_until(Condition::Program(it))),
            Command::RunToTexture => {
                self.selection.texture.into_iter().for_each(|it| self.run_until(Condition::Texture(it)))
            }
            Command::HideDraw if self.shared.hidden_draws.contains(&event) => {
                _ = self.shared.hidden_draws.remove(&event)
            }
            Command::HideDraw => _ = self.shared.hidden_draws.insert(event),
            Command::IsolateDraw => {
                self.shared.isolated_draw = Some(event).filter(|_| self.shared.isolated_draw != Some(event))
            }
            Command::ShowAllDraws => (self.shared.hidden_draws, self.shared.isolated_draw) = Default::default(),
            _ => {}
        }
    }

    /// Does what happens without the user: applies settings, places the selection, plays, and finishes searches.
    pub fn tick(&mut self, panels_are_waiting: bool) {
        let settings = self.settings();
        let Some(engine) = &mut self.engine else { return };
        if *engine.settings() != settings {
            engine.set_settings(settings);
            self.revision += 1;
            self.ctx.request_repaint();
        }
        let status = engine.status();
        let journal = engine.journal();
        let next = if !self.is_placed {
            stepping::opening_event(&journal.outline, status.complete)
        } else if panels_are_waiting {
            None
        } else {
            self.playback.advance(
                &self.ctx,
                &journal,
                self.selection.event,
                !status.complete && status.load.is_loading(),
            )
        };
        drop(journal);
        if let Some(event) = next {
            self.selection.move_to(event);
            self.is_placed = true;
            self.ctx.request_repaint();
        }
        self.finish_search();
    }

    fn finish_search(&mut self) {
        let Some(found) = self.search.as_ref().and_then(Pending::poll) else { return };
        self.search = None;
        self.with_context(|cx, _, _| match found {
            Ok(Some(event)) => cx.go(Link::Event(event)),
            Ok(None) => cx.inform("There is none between here and the end of the capture"),
            Err(ReplayError::Cancelled) => {}
            Err(error) => cx.error(error),
        });
    }

    fn step(&mut self, stride: StepUnit, direction: StepDirection) {
        let next = stepping::step(&journal(&self.engine).outline, self.selection.event, stride, direction);
        self.playback.motion = Motion::Paused;
        if let Some(event) = next {
            self.select(Link::Event(event));
        }
    }

    /// From the very end, playing starts over at `start`.
    fn play(&mut self, direction: StepDirection, start: EventId) {
        let next =
            stepping::step(&journal(&self.engine).outline, self.selection.event, self.playback.stride, direction);
        if next.is_none() && !self.is_live() {
            self.select(Link::Event(start));
        }
        (self.is_placed, self.playback.motion) = (true, Motion::Playing(direction, self.playback.stride));
    }

    fn settings(&self) -> Settings {
        let mut settings = self.shared.document.session().setup.settings();
        Arc::make_mut(&mut settings.edits).textures.clone_from(&self.shared.replacements);
        Settings { hidden: self.shared.hidden_draws.clone(), isolated: self.shared.isolated_draw, ..settings }
    }
}
