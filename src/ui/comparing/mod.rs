//! The comparison with an emulator, which the banner, the timeline, Output and the Differences panel all show.

mod sides;
mod words;

use std::path::Path;
use std::sync::Arc;

use egui::{Button, RichText, Ui};

pub use self::sides::SidesView;
use super::answer::{Answer, Reply};
use super::command::Command;
use super::context::PanelContext;
use super::format;
use super::link::{Link, Pixel};
use super::panels::PanelId;
use super::playback::Motion;
use super::theme::{Palette, Tone};
use super::widgets::{self, FilePrompt};
use crate::capture::{Address, EventId};
use crate::replay::differences::{Difference, Differences, Place, Source};

/// A suspect that explains this much of a difference is marked even if nothing in the difference is new.
const MARKED_SCORE: f64 = 0.5;

#[derive(Clone, Default)]
pub enum Progress {
    /// The capture has no observations, and the session no files.
    #[default]
    NothingToCompare,
    Running,
    Failed(String),
    Done(Arc<Differences>),
}

#[derive(Default)]
pub struct Comparing {
    pub progress: Progress,
    /// The surface that Output last showed, at which event, and whether upside down.
    pub in_output: Option<(EventId, Address, bool)>,
    answer: Answer<Result<Arc<Differences>, String>>,
    /// The difference that Output shows.
    chosen: Option<usize>,
    /// The selected event as of the last pass.
    event: EventId,
    /// The place of a file that was just added, whose difference is to be shown.
    awaited: Option<(Address, EventId)>,
    is_dismissed: bool,
    prompt: Option<(FilePrompt, ())>,
}

/// The event that the timeline marks for a difference.
fn mark(difference: &Difference) -> Option<EventId> {
    let is_telling =
        difference.elements.new > 0 || difference.suspects.first().is_some_and(|it| it.score >= MARKED_SCORE);
    difference.likeliest().or(difference.after).filter(|_| is_telling)
}

fn concerns(difference: &Difference, event: EventId) -> bool {
    let own = [difference.event, Some(difference.after.unwrap_or_default())];
    own.contains(&Some(event)) || difference.suspects.iter().any(|suspect| suspect.event == event)
}

impl Comparing {
    pub fn found(&self) -> Option<Arc<Differences>> {
        if let Progress::Done(found) = &self.progress { Some(found.clone()) } else { None }
    }

    pub fn chosen(&self) -> Option<usize> {
        self.chosen
    }

    /// The events that differ: each difference's likeliest, and its other leading suspects.
    pub fn marks(&self) -> impl Iterator<Item = EventId> {
        let all = if let Progress::Done(found) = &self.progress { &found.differences[..] } else { &[] };
        let leading = all.iter().filter(|it| mark(it).is_some()).flat_map(|it| &it.suspects).filter(|it| it.leading);
        all.iter().filter_map(mark).chain(leading.map(|suspect| suspect.event))
    }
}

/// Keeps the comparison up to date, and shows its banner. It runs on every pass, before the panels.
pub fn update(ui: &mut Ui, cx: &mut PanelContext) {
    follow_replay(cx);
    let (event, comparing) = (cx.selection.event, &mut cx.shared.comparing);
    if let Some(found) = comparing.found().filter(|_| std::mem::replace(&mut comparing.event, event) != event) {
        let stays = comparing.chosen.filter(|&index| concerns(&found.differences[index], event));
        let marked = || found.differences.iter().position(|it| mark(it) == Some(event));
        comparing.chosen = stays.or_else(marked).filter(|_| cx.motion == Motion::Paused);
    }
    if let Some(((), path)) = FilePrompt::chosen(&mut cx.shared.comparing.prompt, ui.ctx()) {
        add_file(cx, &path);
    }
    if !cx.shared.comparing.is_dismissed {
        banner(ui, cx);
    }
}

fn follow_replay(cx: &mut PanelContext) {
    let status = cx.engine.map(|engine| engine.capture().status());
    let expectations = cx.setup().expectations.clone();
    let is_wanted = status
        .is_some_and(|status| !status.is_loading() && (status.has_observations || !expectations.files.is_empty()));
    let mut answer = std::mem::take(&mut cx.shared.comparing.answer);
    let progress = if is_wanted && cx.event().is_some() {
        match answer.get_then(cx, egui::Id::unique(&expectations), expectations, |found| found.map(Arc::new)) {
            Reply::Fresh(Ok(found)) => Progress::Done(found.clone()),
            Reply::Fresh(Err(cause)) => Progress::Failed(cause.clone()),
            Reply::Failed(error) => Progress::Failed(error.to_string()),
            _ => Progress::Running,
        }
    } else {
        Progress::NothingToCompare
    };
    let comparing = &mut cx.shared.comparing;
    let is_same =
        matches!((&progress, &comparing.progress), (Progress::Done(new), Progress::Done(old)) if Arc::ptr_eq(new, old));
    if !is_same {
        (comparing.chosen, comparing.event) = (None, cx.selection.event);
    }
    (comparing.answer, comparing.progress) = (answer, progress);
    let Some(found) = comparing.found() else { return };
    if let Some((address, event)) = comparing.awaited.take() {
        let is_awaited = |it: &Difference| matches!(&it.source, Source::File(file) if file.address == address && file.at == event.into());
        match found.differences.iter().position(is_awaited) {
            Some(index) => show(cx, index),
            None => cx.run(Command::ShowPanel(PanelId::Differences)),
        }
    }
}

fn banner(ui: &mut Ui, cx: &mut PanelContext) {
    let (tone, text) = match &cx.shared.comparing.progress {
        Progress::NothingToCompare => return,
        Progress::Running => (Tone::Neutral, "Comparing with the emulator…".to_owned()),
        Progress::Failed(cause) => (Tone::Error, format!("Nothing was compared: {cause}.")),
        Progress::Done(found) => match (found.differences.first(), found.unchecked.first()) {
            (Some(first), _) => {
                let at = first.likeliest().map(|event| format!(" at event {event}")).unwrap_or_default();
                (Tone::Warning, format!("The emulator and the replay part{at}: {}.", first.headline(cx.journal)))
            }
            (None, Some(first)) => (Tone::Warning, format!("Not checked: {first}.")),
            (None, None) => (
                Tone::Good,
                format!("The emulator and the replay agree in {}.", format::counted(found.checked as usize, "check")),
            ),
        },
    };
    widgets::notice(ui, tone, |ui| {
        ui.label(RichText::new(text).color(Palette::of(ui).strong));
        let differs = cx.shared.comparing.found().is_some_and(|found| !found.differences.is_empty());
        if differs && ui.add(Button::new("Show the difference").small()).clicked() {
            show(cx, 0);
        }
        cx.shared.comparing.is_dismissed = ui.add(Button::new("Dismiss").small()).clicked();
    });
}

/// Selects a difference's likeliest event, with a pixel that it got wrong, and has Output show both sides.
pub fn show(cx: &mut PanelContext, index: usize) {
    let Some(found) = cx.shared.comparing.found() else { return };
    let difference = &found.differences[index];
    cx.shared.comparing.chosen = Some(index);
    let event = difference.likeliest().or(difference.after).unwrap_or_default();
    cx.go(link_to(difference, event));
    cx.run(Command::ShowPanel(PanelId::Output));
    cx.run(Command::ShowPanel(PanelId::Differences));
}

/// Leads to an event, and to the first differing pixel that it reached.
pub fn link_to(difference: &Difference, event: EventId) -> Link {
    let Place::Surface(placed) = &difference.place else { return Link::Event(event) };
    let ([width, _], suspect) = (placed.extent(), difference.suspects.iter().find(|suspect| suspect.event == event));
    let reached = suspect.and_then(|suspect| suspect.first).map(|element| [element % width, element / width]);
    let [x, y] = reached.or(difference.elements.pixel).unwrap_or_default();
    Link::Pixel(event, Pixel { surface: difference.place.base(), x, y })
}

pub fn command(command: Command, cx: &mut PanelContext) {
    match command {
        Command::CompareWithFile => {
            cx.shared.comparing.prompt = Some((FilePrompt::open("Compare with an emulator's PNG or dump"), ()));
        }
        Command::NextDifference | Command::PreviousDifference => {
            let Some(found) = cx.shared.comparing.found() else { return };
            let marked = found.differences.iter().enumerate().filter_map(|(index, it)| Some((mark(it)?, index)));
            let marked = std::collections::BTreeSet::from_iter(marked);
            let (event, chosen) = (cx.selection.event, cx.shared.comparing.chosen);
            // Both wrap around, so a first press finds a difference wherever the selection is.
            let next = if command == Command::NextDifference {
                marked.iter().find(|&&it| it > (event, chosen.unwrap_or(usize::MAX))).or(marked.first())
            } else {
                marked.iter().rfind(|&&it| it < (event, chosen.unwrap_or(0))).or(marked.last())
            };
            match next {
                Some(&(_, index)) => show(cx, index),
                None => cx.inform("The emulator and the replay differ at no event"),
            }
        }
        _ => {}
    }
}

pub fn is_picture(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("png"))
}

/// Compares, after the selected event, a PNG with the surface in Output, or a dump with the selected address.
pub fn add_file(cx: &mut PanelContext, path: &Path) {
    let cannot = |cause: &str| format!("{} cannot be compared: {cause}.", path.display());
    let Some(event) = cx.event() else { return cx.error(cannot("open a capture first")) };
    let in_output =
        cx.shared.comparing.in_output.filter(|&(shown, ..)| shown == event).map(|(_, base, flip)| (base, flip));
    let place = if is_picture(path) {
        let target = || cx.journal.outcome(event)?.target.filter(|_| cx.journal.outline.is_draw(event));
        in_output
            .or_else(|| Some((target()?, false)))
            .ok_or("first have Output show the surface that it is a picture of")
    } else {
        cx.selection.address.map(|address| (address, false)).ok_or("first go to its address in the Memory panel")
    };
    let mut expectations = cx.setup().expectations.clone();
    let added = place
        .map_err(str::to_owned)
        .and_then(|(address, flip)| expectations.add(path, address, event, flip).map(|()| address));
    match added {
        Ok(address) => {
            cx.change_setup(|setup| setup.expectations = expectations);
            (cx.shared.comparing.awaited, cx.shared.comparing.is_dismissed) = (Some((address, event)), false);
            cx.run(Command::ShowPanel(PanelId::Differences));
        }
        Err(cause) => cx.error(cannot(&cause)),
    }
}
