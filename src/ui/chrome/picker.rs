//! A field over a list of matches: the command palette, Go to, and the choice of a register to run to.

use egui::text_edit::TextEditState;
use egui::{Align2, Button, Id, Key, Modal, Modifiers, RichText, TextEdit, Ui, vec2};

use crate::capture::{Address, EventId, FrameId};
use crate::pm4::Register;
use crate::replay::Condition;
use crate::replay::journal::ProgramId;
use crate::ui::command::{Command, TABLE};
use crate::ui::context::PanelContext;
use crate::ui::describe;
use crate::ui::link::Link;
use crate::ui::memo::Memo;
use crate::ui::theme;
use crate::ui::widgets::Icon;

const MATCHES_IN_VIEW: usize = 12;
/// The byte addresses that hold registers.
const REGISTER_SPACE: std::ops::Range<u32> = 0x8000..0x40000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Topic {
    Commands,
    Places,
    Registers,
}

#[derive(Clone, Copy)]
enum PickerAction {
    Run(Command),
    Go(Link),
    RunTo(Register),
}

struct Candidate {
    title: String,
    detail: String,
    choice: PickerAction,
}

pub struct Picker {
    topic: Topic,
    query: String,
    highlighted: usize,
    matches: Memo<String, Vec<Candidate>>,
}

impl Picker {
    pub fn new(topic: Topic) -> Self {
        Self { topic, query: String::new(), highlighted: 0, matches: Memo::default() }
    }

    /// Returns whether the picker stays open.
    pub fn show(&mut self, ctx: &egui::Context, cx: &mut PanelContext) -> bool {
        let id = Id::unique("picker");
        let area = Modal::default_area(id).anchor(Align2::CENTER_TOP, vec2(0.0, 90.0));
        let modal = Modal::new(id).area(area).show(ctx, |ui| self.contents(ui, cx));
        match modal.inner {
            Some(PickerAction::Run(command)) => cx.run(command),
            Some(PickerAction::Go(link)) => cx.go(link),
            Some(PickerAction::RunTo(register)) => cx.run_until(Condition::RegisterWrite(register)),
            None => return !modal.should_close(),
        }
        false
    }

    fn contents(&mut self, ui: &mut Ui, cx: &PanelContext) -> Option<PickerAction> {
        let [up, down, enter] = [Key::ArrowUp, Key::ArrowDown, Key::Enter]
            .map(|key| ui.input_mut(|input| input.consume_key(Modifiers::NONE, key)));
        let hint = match self.topic {
            Topic::Commands => "Type a command",
            Topic::Places => "An event or frame number, an address, a hash, a name or a marker",
            Topic::Registers => "Run to the next write to which register?",
        };
        ui.set_width(520.0);
        let id = Id::unique("picker field");
        if !ui.memory(|memory| memory.has_focus(id)) {
            self.take_early_typing(ui, id);
        }
        let field =
            TextEdit::singleline(&mut self.query).id(id).prefix(theme::icon(Icon::Search).weak()).hint_text(hint);
        let field = ui.add(field.desired_width(f32::INFINITY).margin(7)).accessible_name(hint);
        field.request_focus();
        let query = self.query.trim().to_lowercase();
        let matches = self.matches.get(query.clone(), || {
            self.highlighted = 0;
            find(self.topic, &query, ui.ctx(), cx)
        });
        if matches.is_empty() {
            ui.weak(if query.is_empty() { "For example: 120, frame 3, 0x8001000, sky" } else { "Nothing matches." });
            return None;
        }
        self.highlighted = (self.highlighted + matches.len() + usize::from(down) - usize::from(up)) % matches.len();
        let mut chosen = enter.then(|| matches[self.highlighted].choice);
        ui.spacing_mut().item_spacing.y = 1.0;
        let first = (self.highlighted + 1).saturating_sub(MATCHES_IN_VIEW);
        for (index, candidate) in matches.iter().enumerate().skip(first).take(MATCHES_IN_VIEW) {
            let row = Button::selectable(index == self.highlighted, &candidate.title).truncate();
            let row =
                row.right_text(RichText::new(&candidate.detail).weak()).min_size(vec2(ui.available_width(), 26.0));
            if ui.add(row).clicked() {
                chosen = Some(candidate.choice);
            }
        }
        chosen
    }

    /// The field receives no input until it has been laid out once and given the focus.
    fn take_early_typing(&mut self, ui: &Ui, field: Id) {
        let typed = |event: &egui::Event| if let egui::Event::Text(text) = event { Some(text.clone()) } else { None };
        self.query.extend(ui.input(|input| input.events.iter().filter_map(typed).collect::<Vec<_>>()));
        TextEditState::default().store(ui.ctx(), field);
    }
}

fn find(topic: Topic, query: &str, ctx: &egui::Context, cx: &PanelContext) -> Vec<Candidate> {
    let (exact, mut listed) = match topic {
        Topic::Commands => (Vec::new(), commands(ctx)),
        Topic::Places if query.is_empty() => return Vec::new(),
        Topic::Places => (numbered_places(query, cx), named_places(cx)),
        Topic::Registers => (Vec::new(), registers()),
    };
    listed.retain(|candidate| {
        let text = format!("{} {}", candidate.title, candidate.detail).to_lowercase();
        query.split_whitespace().all(|word| text.contains(word))
    });
    exact.into_iter().chain(listed).collect()
}

fn commands(ctx: &egui::Context) -> Vec<Candidate> {
    let entries = TABLE.iter().filter(|entry| entry.command != Command::Palette);
    entries
        .map(|entry| Candidate {
            title: entry.title.clone(),
            detail: entry.keys.map(|keys| ctx.format_shortcut(&keys)).unwrap_or_default(),
            choice: PickerAction::Run(entry.command),
        })
        .collect()
}

fn registers() -> Vec<Candidate> {
    let named = REGISTER_SPACE.step_by(4).map(Register).filter(|register| register.info().is_some());
    named
        .map(|it| Candidate { title: it.to_string(), detail: format!("{:#x}", it.0), choice: PickerAction::RunTo(it) })
        .collect()
}

/// What `120`, `frame 3` or `0x8001000` can mean.
fn numbered_places(query: &str, cx: &PanelContext) -> Vec<Candidate> {
    let (noun, digits) = query.split_at(query.find(|c: char| c.is_ascii_digit()).unwrap_or(0));
    let (noun, digits) = (noun.trim_matches([' ', '#']), digits.replace([',', '_'], ""));
    let outline = &cx.journal.outline;
    let links = match (digits.strip_prefix("0x").map(|hex| u64::from_str_radix(hex, 16)), digits.parse::<u32>()) {
        (Some(Ok(bits)), _) => vec![Link::Address(Address::new(bits))],
        (_, Ok(number)) => {
            let event = ("event".starts_with(noun) && number < outline.event_count()).then_some(EventId(number));
            let frame = ("frame".starts_with(noun) && (number as usize) < outline.frames().len()).then_some(number);
            event.map(Link::Event).into_iter().chain(frame.map(FrameId).map(Link::Frame)).collect()
        }
        _ => Vec::new(),
    };
    links.into_iter().map(|link| place(link, String::new(), cx)).collect()
}

fn named_places(cx: &PanelContext) -> Vec<Candidate> {
    let journal = cx.journal;
    let programs = (0..).map(ProgramId).zip(journal.programs()).map(|(id, record)| {
        place(Link::Program(id), format!("program {:016x} at {}", record.program.hash.0, record.address), cx)
    });
    let textures = journal.residency.textures().map(|(id, history)| {
        let address = history.first_use.map(|used| used.image.base).unwrap_or_default();
        place(
            Link::Texture(id),
            format!("texture {} at {address}", describe::content(journal.residency.catalog()[id].content)),
            cx,
        )
    });
    let markers = journal.outline.markers().iter().map(|marker| Candidate {
        title: marker.name.clone(),
        detail: format!("marker at event {}", marker.events.start.0),
        choice: PickerAction::Go(Link::Event(marker.events.start)),
    });
    programs.chain(textures).chain(markers).collect()
}

fn place(link: Link, detail: String, cx: &PanelContext) -> Candidate {
    Candidate { title: cx.name(&link), detail, choice: PickerAction::Go(link) }
}
