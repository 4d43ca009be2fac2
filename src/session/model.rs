//! Everything that a session keeps. These types are the file format: a change must still read every older file.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Debugging, DumpChoices, Expectations, Fingerprint, Replacement, Subject};
use crate::analysis::{Program, ProgramHash, SlotOptions};
use crate::capture::{Dialect, EventId};
use crate::gpu::Edits;
use crate::gpu::policy::Limits;
use crate::refusal::CodeOffset;
use crate::replay::{Journal, Settings};
use crate::shader::Choices;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Session {
    pub capture: CaptureSource,
    /// The capture's content hash. Without one, any capture is taken as the right one.
    pub capture_hash: Option<String>,
    pub annotations: Annotations,
    pub setup: Setup,
    pub view: View,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum CaptureSource {
    /// The capture inside the binary.
    #[default]
    Demo,
    /// A capture, or a bundle that holds one. The path is absolute in memory, and relative to the session on disk.
    File(PathBuf),
    /// In no file of its own: live, or in the same bundle as the session.
    Enclosed,
    /// No capture, but a shader, a folder of shaders, or a bundle that holds some. The path is kept as a file's is.
    Dumps(PathBuf),
}

/// What the user wrote.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Annotations {
    pub title: String,
    /// In reading order.
    pub notes: Vec<Note>,
    pub names: BTreeMap<Subject, String>,
}

/// A remark, a bookmark, or both.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Note {
    pub on: Subject,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub bookmark: bool,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub text: String,
    /// The hash of the capture whose frame, event or address this names, if that is not the session's capture.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub other_capture: Option<String>,
}

impl Note {
    pub fn new(on: Subject, text: impl Into<String>) -> Self {
        Self { on, bookmark: false, text: text.into(), other_capture: None }
    }

    pub fn is_blank(&self) -> bool {
        !self.bookmark && self.text.trim().is_empty()
    }

    fn is_on(&self, subject: Subject) -> bool {
        self.on == subject && self.other_capture.is_none()
    }
}

impl Annotations {
    pub fn name(&self, subject: Subject) -> Option<&str> {
        self.names.get(&subject).map(String::as_str)
    }

    /// A blank name removes the name.
    pub fn set_name(&mut self, subject: Subject, name: &str) {
        match name.trim() {
            "" => self.names.remove(&subject),
            name => self.names.insert(subject, name.to_owned()),
        };
    }

    /// The notes and bookmarks on `subject`.
    pub fn notes_on(&self, subject: Subject) -> impl Iterator<Item = &Note> {
        self.notes.iter().filter(move |note| note.is_on(subject))
    }

    pub fn bookmarks(&self) -> impl Iterator<Item = Subject> {
        self.notes.iter().filter(|note| note.bookmark && note.other_capture.is_none()).map(|note| note.on)
    }

    pub fn toggle_bookmark(&mut self, subject: Subject) {
        let on_subject = || self.notes.iter().enumerate().filter(|(_, note)| note.is_on(subject));
        match on_subject().find(|(_, note)| note.bookmark).or_else(|| on_subject().next()) {
            Some((index, note)) if note.bookmark && note.text.is_empty() => drop(self.notes.remove(index)),
            Some((index, _)) => self.notes[index].bookmark ^= true,
            None => self.notes.push(Note { bookmark: true, ..Note::new(subject, "") }),
        }
    }

    /// Says what `subject` is. A resource goes by the user's name for it, else the capture's, else its number.
    pub fn describe(&self, subject: Subject, journal: &Journal) -> String {
        let named = |resource, kind: &str, otherwise: String| match self
            .name(resource)
            .or_else(|| resource.label_in(journal))
        {
            Some(name) => format!("{kind} {name}"),
            None => format!("{kind} {otherwise}"),
        };
        let hashed = |resource, kind, hash: u64| named(resource, kind, format!("{:08x}", hash >> 32));
        let within = |program: ProgramHash| hashed(Subject::Program(program), "program", program.0);
        match subject {
            Subject::Frame(frame) => format!("Frame {frame}"),
            Subject::Event(event) => format!("Event {event}"),
            Subject::Program(hash) => hashed(subject, "Program", hash.0),
            Subject::Block { program, start } => format!("Block at {start} of {}", within(program)),
            Subject::Instruction { program, offset } => format!("Instruction at {offset} of {}", within(program)),
            Subject::Slot { program, access } => format!("Slot first used at {access} of {}", within(program)),
            Subject::Texture(hash) => hashed(subject, "Texture", hash.0),
            Subject::Drain { event } => format!("Drain at event {event}"),
            Subject::Pixel { event, x, y, .. } => format!("Pixel {x}, {y} after event {event}"),
            Subject::Memory(address) => named(subject, "Memory", address.to_string()),
        }
    }

    /// Moves the notes to another capture. Notes on programs and textures still apply. The others are marked with
    /// their own capture, and apply again when it is opened.
    pub(super) fn carry(&mut self, from: &str, to: &str) {
        for note in self.notes.iter_mut().filter(|note| !note.on.is_content()) {
            let home = note.other_capture.take().unwrap_or_else(|| from.to_owned());
            note.other_capture = Some(home).filter(|home| home != to);
        }
    }
}

/// One instruction of one program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Site {
    pub program: ProgramHash,
    pub offset: CodeOffset,
}

impl Site {
    pub fn of(program: &Program, offset: CodeOffset) -> Self {
        Self { program: program.hash_at(offset), offset }
    }
}

/// The draws and dispatches that the user has left out of one capture.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HiddenDraws {
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub events: BTreeSet<EventId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub isolated: Option<EventId>,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// The stored form of the replay's [`Settings`], with how the input is read and what the debugger watches.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Setup {
    pub texture_budget: u64,
    pub pipeline_limit: u32,
    pub keep_textures: bool,
    pub slot_limit: u32,
    pub share_slots: bool,
    /// The dialect that the user chose for the capture.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dialect: Option<Dialect>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub breakpoints: BTreeSet<Site>,
    /// The breakpoints that stop only if an expression holds.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub conditions: BTreeMap<Site, String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub debugging: BTreeMap<ProgramHash, Debugging>,
    #[serde(skip_serializing_if = "is_default")]
    pub dumps: DumpChoices,
    #[serde(skip_serializing_if = "is_default")]
    pub hidden: HiddenDraws,
    /// By the hash of the capture. They apply again when that is opened.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub hidden_in_other_captures: BTreeMap<String, HiddenDraws>,
    /// By the hash of the texels that each replaces.
    #[serde(skip_serializing_if = "BTreeMap::is_empty", deserialize_with = "Replacement::deserialize_all")]
    pub textures: BTreeMap<Fingerprint, Replacement>,
    /// Instructions turned into no-ops.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub no_ops: BTreeSet<Site>,
    /// WGSL that replaces a program's translation.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub wgsl: BTreeMap<ProgramHash, String>,
    #[serde(skip_serializing_if = "is_default")]
    pub expectations: Expectations,
}

impl Setup {
    /// Overwrites the parts of `settings` that a session stores, and keeps the rest.
    pub fn applied_to(&self, settings: &Settings) -> Settings {
        let textures = self.textures.iter().map(|(hash, with)| (hash.0, with.picture.clone())).collect();
        let mut edits = Edits { no_ops: BTreeMap::new(), wgsl: self.wgsl.clone(), textures };
        self.no_ops.iter().for_each(|site| _ = edits.no_ops.entry(site.program).or_default().insert(site.offset));
        Settings {
            limits: Limits { texture_budget: self.texture_budget, pipeline_limit: self.pipeline_limit },
            keep_textures: self.keep_textures,
            slots: SlotOptions { slot_limit: self.slot_limit, sharing: self.share_slots },
            hidden: self.hidden.events.clone(),
            isolated: self.hidden.isolated,
            edits: edits.into(),
            ..settings.clone()
        }
    }

    /// Clears a breakpoint, with its condition, or sets one.
    pub fn toggle_breakpoint(&mut self, site: Site) {
        self.conditions.remove(&site);
        _ = self.breakpoints.remove(&site) || self.breakpoints.insert(site);
    }

    pub fn change_debugging(&mut self, program: ProgramHash, change: impl FnOnce(&mut Debugging)) {
        change(self.debugging.entry(program).or_default());
        self.debugging.retain(|_, debugging| !is_default(debugging));
    }

    /// Event numbers mean nothing in another capture, so the hidden draws wait for their own.
    pub(super) fn carry(&mut self, from: &str, to: &str) {
        let left = std::mem::replace(&mut self.hidden, self.hidden_in_other_captures.remove(to).unwrap_or_default());
        self.hidden_in_other_captures.extend((!is_default(&left)).then(|| (from.to_owned(), left)));
    }
}

/// The parts of a [`Setup`] that were given on the command line.
#[derive(Clone, Copy, Debug, Default)]
pub struct Overrides {
    pub texture_budget: Option<u64>,
    pub pipeline_limit: Option<u32>,
    pub slot_limit: Option<u32>,
    pub no_sharing: bool,
    pub no_keeping: bool,
    pub dumps: Choices,
}

impl Overrides {
    pub fn apply(&self, setup: &mut Setup) {
        setup.texture_budget = self.texture_budget.unwrap_or(setup.texture_budget);
        setup.pipeline_limit = self.pipeline_limit.unwrap_or(setup.pipeline_limit);
        setup.slot_limit = self.slot_limit.unwrap_or(setup.slot_limit);
        setup.share_slots &= !self.no_sharing;
        setup.keep_textures &= !self.no_keeping;
        setup.dumps.all = self.dumps.or(setup.dumps.all);
    }
}

impl Default for Setup {
    fn default() -> Self {
        let Settings { limits, keep_textures, slots, .. } = Settings::default();
        Self {
            texture_budget: limits.texture_budget,
            pipeline_limit: limits.pipeline_limit,
            keep_textures,
            slot_limit: slots.slot_limit,
            share_slots: slots.sharing,
            dialect: None,
            breakpoints: BTreeSet::new(),
            conditions: BTreeMap::new(),
            debugging: BTreeMap::new(),
            dumps: DumpChoices::default(),
            hidden: HiddenDraws::default(),
            hidden_in_other_captures: BTreeMap::new(),
            textures: BTreeMap::new(),
            no_ops: BTreeSet::new(),
            wgsl: BTreeMap::new(),
            expectations: Expectations::default(),
        }
    }
}

/// Where the user was. It is saved along with the rest, but moving around is not unsaved work.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct View {
    /// The selected event first, then what was selected within it.
    pub selection: Vec<Subject>,
    /// The window's own record of its panels. One that it cannot read leaves the panels as they are.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub layout: Option<String>,
}
