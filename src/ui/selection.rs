//! The one selection that drives every panel, and the history of earlier ones for Back and Forward.

use super::layout::Workspace;
use super::link::{Link, Pixel};
use super::panels::PanelId;
use super::stepping;
use crate::capture::{Address, EventId};
use crate::gpu::policy::{PipelineId, TextureId};
use crate::refusal::{CodeOffset, Stage};
use crate::replay::Journal;
use crate::replay::journal::ProgramId;

const MAX_HISTORY: usize = 200;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Selection {
    pub event: EventId,
    /// One of the event's packets. The replay stands after the event all the same.
    pub packet: Option<Address>,
    /// Which of the event's programs is shown. It carries over from draw to draw.
    pub stage: Option<Stage>,
    /// Which of the open dumps is shown, if not the first.
    pub dump: Option<ProgramId>,
    pub instruction: Option<(ProgramId, CodeOffset)>,
    pub texture: Option<TextureId>,
    pub pipeline: Option<PipelineId>,
    pub address: Option<Address>,
    pub pixel: Option<Pixel>,
    /// What was pointed at last, if not just the event. A new note attaches to it.
    pub focus: Option<Link>,
}

impl Selection {
    /// The selected event's program in the selected stage, or else the one that is refused, or else its last.
    pub fn program(&self, journal: &Journal) -> Option<ProgramId> {
        if journal.is_of_dumps() {
            return Some(self.dump.unwrap_or(ProgramId(0)));
        }
        let programs = journal.outcome(self.event)?.programs.into_iter().flatten();
        let in_stage = |&program: &ProgramId| journal.program(program).map(|record| record.stage) == self.stage;
        let refused = journal.refusals.at(self.event).find_map(|refused| refused.program);
        programs.clone().find(in_stage).or(refused).or(programs.last())
    }

    /// The selected instruction, while its program is the one shown.
    pub fn offset(&self, journal: &Journal) -> Option<CodeOffset> {
        self.instruction.filter(|&(program, _)| Some(program) == self.program(journal)).map(|(_, offset)| offset)
    }

    pub fn follow(&mut self, link: Link, journal: &Journal) {
        match link {
            Link::Frame(frame) => {
                self.move_to(stepping::end_of_frame(&journal.outline, frame).unwrap_or(self.event));
            }
            Link::Event(event) | Link::Drain(event) | Link::DebugVertex(event, _) => self.move_to(event),
            Link::Register(event, _) | Link::Target(event, _) | Link::DebugWorkgroup(event, _) => self.move_to(event),
            Link::Packet(event, address) => (self.event, self.packet) = (event, Some(address)),
            Link::Refusal(event) => {
                self.move_to(event);
                if let Some((program, refusal)) =
                    journal.refusals.at(event).find_map(|it| Some((it.program?, &it.refusal)))
                {
                    self.show_program(program, refusal.offset, journal);
                }
            }
            Link::Program(program) => self.show_program(program, None, journal),
            Link::Block(program, offset) | Link::Instruction(program, offset) | Link::Slot(program, offset) => {
                self.show_program(program, Some(offset), journal);
            }
            Link::Texture(texture) | Link::Texel(texture, _) => self.texture = Some(texture),
            Link::Pipeline(pipeline) => self.pipeline = Some(pipeline),
            Link::Address(address) => self.address = Some(address),
            Link::Pixel(event, pixel) | Link::DebugFragment(event, pixel, _) => {
                self.move_to(event);
                self.pixel = Some(pixel);
            }
        }
        self.focus = Some(link);
    }

    pub fn move_to(&mut self, event: EventId) {
        (self.event, self.packet, self.focus) = (event, None, None);
    }

    /// A program is always shown with an event that ran it: this one, the nearest before it, or its first.
    fn show_program(&mut self, program: ProgramId, offset: Option<CodeOffset>, journal: &Journal) {
        if journal.outline.event_count() == 0 {
            return (self.dump, self.instruction) = (Some(program), offset.map(|offset| (program, offset)));
        }
        let Some(record) = journal.program(program) else { return };
        let ran_it = |event: &EventId| journal.outcome(*event).is_some_and(|it| it.programs.contains(&Some(program)));
        if !ran_it(&self.event) {
            let earlier = (record.first_event.0..self.event.0).map(EventId).rfind(ran_it);
            self.move_to(earlier.unwrap_or(record.first_event));
        }
        self.stage = Some(record.stage);
        self.instruction = offset.map(|offset| (program, offset));
    }
}

/// Where the user was when they followed a link.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct VisitedPlace {
    pub selection: Selection,
    pub workspace: Workspace,
    pub panel: Option<PanelId>,
}

#[derive(Default)]
pub struct NavigationHistory {
    behind: Vec<VisitedPlace>,
    ahead: Vec<VisitedPlace>,
}

impl NavigationHistory {
    pub fn leave(&mut self, place: VisitedPlace) {
        self.ahead.clear();
        if self.behind.len() == MAX_HISTORY {
            self.behind.remove(0);
        }
        self.behind.push(place);
    }

    pub fn can_go_back(&self) -> bool {
        !self.behind.is_empty()
    }

    pub fn can_go_forward(&self) -> bool {
        !self.ahead.is_empty()
    }

    pub fn back(&mut self, from: VisitedPlace) -> Option<VisitedPlace> {
        self.behind.pop().inspect(|_| self.ahead.push(from))
    }

    pub fn forward(&mut self, from: VisitedPlace) -> Option<VisitedPlace> {
        self.ahead.pop().inspect(|_| self.behind.push(from))
    }
}
