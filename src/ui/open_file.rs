//! Everything in the window that belongs to the open capture or dumps. Opening another file drops all of it.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::{RwLock, RwLockReadGuard};

use super::chrome::picker::Picker;
use super::chrome::status_bar::StatusBar;
use super::chrome::timeline::Timeline;
use super::context::{PanelState, UiAction};
use super::panels::{Panel, PanelId};
use super::playback::Playback;
use super::running::RunningProgram;
use super::selection::{NavigationHistory, Selection};
use crate::capture::EventId;
use crate::replay::{Engine, Job, Journal};
use crate::session::Subject;

#[derive(Default)]
pub struct OpenFile {
    pub engine: Option<Engine>,
    /// Stands in for the engine's journal. It has the programs of the open dumps, once they have been analysed.
    pub dump_journal: Arc<RwLock<Journal>>,
    /// What the title bar calls the file.
    pub title: String,
    pub selection: Selection,
    pub shared: PanelState,
    pub views: Views,
    /// The parts of the session's stored selection that the replay has not reached yet.
    pub to_restore: VecDeque<Subject>,
    /// Where restoring put the selection. If it is elsewhere now, the user has taken over.
    pub restored_event: Option<EventId>,
    /// Whether the capture has been compared with the one that the session was made on.
    pub has_checked_capture: bool,
    pub is_live: bool,
    pub program: Option<RunningProgram>,
    /// Whether the user, or the first finished picture, has chosen the selected event.
    pub is_placed: bool,
    pub revision: u64,
    /// A search of the capture, which ends in what to do about its result.
    pub search: Option<Job<Vec<UiAction>>>,
}

impl OpenFile {
    pub fn journal(&self) -> RwLockReadGuard<'_, Journal> {
        journal(&self.engine, &self.dump_journal)
    }

    /// Whether a capture or dumps are open, and not just a session's notes.
    pub fn has_contents(&self) -> bool {
        self.engine.is_some() || !self.shared.dumps.is_empty()
    }
}

/// [`OpenFile::journal`], for a caller that changes the file's other fields meanwhile.
pub fn journal<'a>(engine: &'a Option<Engine>, of_dumps: &'a RwLock<Journal>) -> RwLockReadGuard<'a, Journal> {
    engine.as_ref().map_or_else(|| of_dumps.read_recursive(), Engine::journal)
}

/// The state of the panels and bars.
#[derive(Default)]
pub struct Views {
    pub panels: Panels,
    pub timeline: Timeline,
    pub status_bar: StatusBar,
    pub picker: Option<Picker>,
    pub playback: Playback,
    pub history: NavigationHistory,
    /// The panel that the user last clicked in, which Back returns to.
    pub last_used: Option<PanelId>,
}

/// One of each panel, in the order of [`PanelId::ALL`].
pub struct Panels(pub Vec<Box<dyn Panel>>);

impl Default for Panels {
    fn default() -> Self {
        Self(PanelId::ALL.iter().map(|panel| panel.create()).collect())
    }
}
