//! Opens files, and carries out what panels and commands ask of the open one.

use std::sync::Arc;

use super::command::Command;
use super::context::{ActionQueue, PanelContext, PanelState, UiAction};
use super::layout::DockLayout;
use super::link::Link;
use super::open_file::{OpenFile, Views, journal};
use super::playback::Motion;
use super::program::OpenDumps;
use super::running::RunningProgram;
use super::searches;
use super::stepping::{self, StepDirection, StepUnit};
use crate::capture::{Capture, EventId};
use crate::gpu::{Device, DeviceError};
use crate::record::HoldState;
use crate::replay::journal::EventFlags;
use crate::replay::query::SearchQuery;
use crate::replay::{Condition, Engine, Job, ReplayError, Settings};
use crate::session::{Document, DumpSet, HiddenDraws, Overrides};

pub type OpenDevice = Arc<dyn Fn() -> Result<Device, DeviceError> + Send + Sync>;

pub struct Workbench {
    pub file: OpenFile,
    pub layout: DockLayout,
    pub outbox: ActionQueue,
    pub ctx: egui::Context,
    /// The command line's flags, until the first file takes them.
    pub overrides: Option<Overrides>,
    open_device: OpenDevice,
}

impl Workbench {
    pub fn new(ctx: egui::Context, layout: DockLayout, open_device: OpenDevice) -> Self {
        Self { file: OpenFile::default(), layout, outbox: ActionQueue::default(), ctx, overrides: None, open_device }
    }

    /// Drops the open file, and opens `document` with no capture.
    pub fn open_document(&mut self, mut document: Document, title: String) {
        self.overrides.take().inspect(|overrides| document.apply(overrides));
        // egui remembers how far each list is scrolled.
        self.ctx.data_mut(|data| data.remove_by_type::<egui::scroll_area::State>());
        let settings = document.session().setup.applied_to(&Settings::default());
        let shared = PanelState { document, settings, ..PanelState::default() };
        if let Some(engine) =
            std::mem::replace(&mut self.file, OpenFile { title, shared, ..OpenFile::default() }).engine
        {
            // Stopping an engine waits for the draw that it is in.
            std::thread::spawn(move || drop(engine));
        }
        self.outbox.actions.retain(|it| !matches!(it, UiAction::Go(_) | UiAction::Select(_) | UiAction::RunUntil(_)));
        self.ctx.request_repaint();
    }

    /// Drops the open file, and replays `capture` under the setup of `document`.
    pub fn open_capture(&mut self, mut document: Document, capture: Capture, title: String) {
        let capture = document.agree_on_dialect(capture);
        self.open_document(document, title);
        let (settings, open_device, ctx) =
            (self.file.shared.settings.clone(), self.open_device.clone(), self.ctx.clone());
        self.file.engine = Some(Engine::start(capture, settings, move || open_device(), move || ctx.request_repaint()));
    }

    /// Drops the open file, and shows `dumps` under the setup of `document`.
    pub fn open_dumps(&mut self, document: Document, dumps: DumpSet, title: String) {
        self.open_document(document, title);
        self.file.shared.dumps = OpenDumps::new(dumps);
    }

    /// Opens a capture that is still growing, and keeps up with it.
    pub fn open_live(&mut self, document: Document, capture: Capture, title: String) {
        self.open_capture(document, capture, title);
        (self.file.is_live, self.file.is_placed, self.file.views.playback.motion) = (true, true, Motion::Following);
    }

    /// Whether frames may still arrive from a running program.
    pub fn is_live(&self) -> bool {
        self.file.is_live && self.file.engine.as_ref().is_some_and(|engine| engine.capture().status().is_loading())
    }

    /// `None` unless the window has a program that still runs.
    pub fn hold_state(&self) -> Option<HoldState> {
        self.file.program.as_ref().filter(|_| self.is_live()).map(RunningProgram::state)
    }

    pub fn with_context<R>(&mut self, work: impl FnOnce(&mut PanelContext, &mut DockLayout, &mut Views) -> R) -> R {
        let mut cx = PanelContext {
            journal: &journal(&self.file.engine, &self.file.dump_journal),
            engine: self.file.engine.as_ref(),
            selection: self.file.selection,
            shared: &mut self.file.shared,
            motion: self.file.views.playback.motion,
            revision: self.file.revision,
            outbox: &mut self.outbox,
        };
        work(&mut cx, &mut self.layout, &mut self.file.views)
    }

    /// Moving to another event by hand stops playing.
    pub fn select(&mut self, link: Link) {
        let before = self.file.selection.event;
        self.file.selection.follow(link, &journal(&self.file.engine, &self.file.dump_journal));
        self.file.is_placed |= matches!(link, Link::Event(_)) || self.file.selection.event != before;
        if self.file.selection.event != before {
            (self.file.views.playback.motion, self.file.search) = (Motion::Paused, None);
        }
    }

    pub fn run_until(&mut self, condition: Condition) {
        let from = self.file.selection.event.next();
        self.search(|engine| searches::next(engine, SearchQuery { from, condition }));
    }

    fn search(&mut self, start: impl FnOnce(&Engine) -> Job<Vec<UiAction>>) {
        self.file.views.playback.motion = Motion::Paused;
        self.file.search = self.file.engine.as_ref().map(start);
    }

    /// Whether it waits for a search, or for the dumps' programs.
    pub fn is_busy(&self) -> bool {
        self.file.search.is_some() || self.file.shared.dumps.is_being_analysed()
    }

    /// Takes up the work that Cancel stopped. After an error, it starts again on a new device.
    pub fn resume(&mut self) {
        self.file.revision += 1;
        match &mut self.file.engine {
            Some(engine) if engine.status().error.is_some() => engine.set_settings(engine.settings().clone()),
            Some(engine) => engine.set_paused(false),
            None => {}
        }
    }

    /// Whether a command that moves through the capture has anything to work on.
    pub fn allows(&self, command: Command) -> bool {
        use Command::*;
        let journal = self.file.journal();
        match command {
            CatchUp => self.is_live(),
            HoldProgram | HoldAtRefusal | HoldAtDrain => self.hold_state().is_some(),
            SaveCapture => self.file.engine.is_some(),
            RunToProgram => self.file.engine.is_some() && self.file.selection.program(&journal).is_some(),
            DebugLastWriter => self.file.selection.pixel.is_some(),
            FindFirstNan => journal.outline.event_count() > 0,
            NextDifference | PreviousDifference => self.file.shared.comparing.found().is_some(),
            CompareWithFile => journal.outline.event_count() > 0,
            RunToTexture => self.file.selection.texture.is_some(),
            ShowAllDraws => self.file.shared.document.session().setup.hidden != HiddenDraws::default(),
            HideDraw | IsolateDraw | ExportEvent => {
                stepping::draw(&journal.outline, self.file.selection.event.0).is_some()
            }
            GoTo | FilterEvents | PreviousDraw | NextDraw | PreviousEvent | NextEvent | PreviousPacket | NextPacket
            | PreviousFrame | NextFrame | FirstEvent | LastEvent | Play | PlayBackwards | RunToRefusal | RunToDrain
            | RunToUpload | RunToRegister | CompareState | Bookmark => journal.outline.event_count() > 0,
            _ => true,
        }
    }

    /// Carries out the commands that move through the capture or change what is drawn.
    pub fn command(&mut self, command: Command) {
        use StepDirection::{Backwards, Forwards};
        let event = self.file.selection.event;
        let program = self.file.selection.program(&self.file.journal());
        let last = EventId(self.file.journal().outline.event_count().saturating_sub(1));
        match command {
            Command::PreviousEvent => self.step(StepUnit::Event, Backwards),
            Command::NextEvent => self.step(StepUnit::Event, Forwards),
            Command::PreviousDraw => self.step(StepUnit::Draw, Backwards),
            Command::NextDraw => self.step(StepUnit::Draw, Forwards),
            Command::PreviousFrame => self.step(StepUnit::Frame, Backwards),
            Command::NextFrame => self.step(StepUnit::Frame, Forwards),
            Command::FirstEvent => self.select(Link::Event(EventId(0))),
            Command::LastEvent => self.select(Link::Event(last)),
            Command::Play | Command::PlayBackwards if self.file.views.playback.motion != Motion::Paused => {
                self.file.views.playback.motion = Motion::Paused;
            }
            Command::Play => self.play(Forwards, EventId(0)),
            Command::PlayBackwards => self.play(Backwards, last),
            Command::CatchUp => self.file.views.playback.motion = Motion::Following,
            Command::HoldProgram | Command::HoldAtRefusal | Command::HoldAtDrain => {
                self.file.program.iter().for_each(|program| program.command(command));
            }
            Command::RunToRefusal => self.run_until(Condition::Marked(EventFlags::REFUSED)),
            Command::RunToDrain => self.run_until(Condition::Marked(EventFlags::DRAINED)),
            Command::RunToUpload => self.run_until(Condition::Marked(EventFlags::UPLOADED)),
            Command::RunToProgram => program.into_iter().for_each(|it| self.run_until(Condition::Program(it))),
            Command::RunToTexture => {
                self.file.selection.texture.into_iter().for_each(|it| self.run_until(Condition::Texture(it)))
            }
            Command::HideDraw => self.hide(|hidden| _ = hidden.events.remove(&event) || hidden.events.insert(event)),
            Command::IsolateDraw => {
                self.hide(|hidden| hidden.isolated = Some(event).filter(|_| hidden.isolated != Some(event)))
            }
            Command::ShowAllDraws => self.hide(|hidden| *hidden = HiddenDraws::default()),
            Command::FindFirstNan => self.search(searches::first_nan),
            Command::DebugLastWriter => {
                if let Some(pixel) = self.file.selection.pixel {
                    let slice = self.file.shared.slice;
                    self.search(|engine| searches::last_writer(engine, event, pixel, slice));
                }
            }
            _ => {}
        }
    }

    fn hide(&mut self, change: impl FnOnce(&mut HiddenDraws)) {
        self.file.shared.document.edit_setup(|setup| change(&mut setup.hidden));
    }

    /// Does what happens without the user: applies settings, places the selection, plays, and finishes searches.
    pub fn tick(&mut self, panels_are_waiting: bool) {
        let shared = &mut self.file.shared;
        shared.settings = shared.document.session().setup.applied_to(&shared.settings);
        if let Some(journal) = shared.dumps.journal(&self.ctx, &shared.document.session().setup.dumps) {
            self.file.dump_journal = journal;
        }
        let Some(engine) = &mut self.file.engine else { return };
        if *engine.settings() != shared.settings {
            engine.set_settings(shared.settings.clone());
            self.file.revision += 1;
            self.ctx.request_repaint();
        }
        engine.set_following(self.file.views.playback.motion == Motion::Following);
        let status = engine.status();
        let journal = engine.journal();
        let held_for = self.file.program.as_mut().and_then(|program| program.event_to_show(&self.ctx, &journal));
        let next = if !self.file.is_placed {
            stepping::opening_event(&journal.outline, status.complete)
        } else if panels_are_waiting {
            None
        } else {
            let grows = !status.complete && status.load.is_loading();
            self.file.views.playback.advance(&self.ctx, &journal, self.file.selection.event, grows)
        };
        drop(journal);
        if let Some(event) = next {
            self.file.selection.move_to(event);
            self.file.is_placed = true;
            self.ctx.request_repaint();
        }
        if let Some(event) = held_for {
            self.select(Link::Event(event));
            self.ctx.request_repaint();
        }
        self.finish_search();
    }

    fn finish_search(&mut self) {
        let Some(found) = self.file.search.as_ref().and_then(Job::poll) else { return };
        self.file.search = None;
        match found {
            Ok(actions) => self.outbox.actions.extend(actions),
            Err(ReplayError::Cancelled) => {}
            Err(error) => self.with_context(|cx, _, _| cx.error(error)),
        }
    }

    fn step(&mut self, unit: StepUnit, direction: StepDirection) {
        let next = stepping::step(&self.file.journal().outline, self.file.selection.event, unit, direction);
        self.file.views.playback.motion = Motion::Paused;
        if let Some(event) = next {
            self.select(Link::Event(event));
        }
    }

    /// From the very end, playing starts over at `start`.
    fn play(&mut self, direction: StepDirection, start: EventId) {
        let next = stepping::step(
            &self.file.journal().outline,
            self.file.selection.event,
            self.file.views.playback.unit,
            direction,
        );
        if next.is_none() && !self.is_live() {
            self.select(Link::Event(start));
        }
        (self.file.is_placed, self.file.views.playback.motion) =
            (true, Motion::Playing(direction, self.file.views.playback.unit));
    }
}
