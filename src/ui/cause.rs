//! Shows the registers and places that a [`Cause`] cites, as links.

use egui::{RichText, Ui};

use super::context::PanelContext;
use super::link::{Link, Pixel};
use crate::capture::EventId;
use crate::refusal::Stage;
use crate::replay::journal::ProgramId;
use crate::replay::query::{Cause, CitedPlace, CitedRegister};

pub fn program_of(cx: &PanelContext, event: EventId, stage: Stage) -> Option<ProgramId> {
    let mut programs = cx.journal.outcome(event)?.programs.into_iter().flatten();
    programs.find(|&id| cx.journal.program(id).is_some_and(|record| record.stage == stage))
}

/// Adds the links to the layout at hand, be it a wrapping row or a column. `event` is the draw that is explained.
pub fn links(ui: &mut Ui, cx: &mut PanelContext, event: EventId, cause: &Cause) {
    for &cited in &cause.places {
        separate(ui);
        place(ui, cx, event, cited);
    }
    for cited in &cause.registers {
        separate(ui);
        register(ui, cx, event, cited);
    }
}

/// Keeps the links in a row from reading as one.
pub fn separate(ui: &mut Ui) {
    if ui.layout().is_horizontal() {
        ui.add(egui::Label::new(RichText::new("·").weak()).extend());
    }
}

fn register(ui: &mut Ui, cx: &mut PanelContext, event: EventId, cited: &CitedRegister) {
    let text = RichText::new(format!("{} = {}", cited.name(), cited.text)).monospace().size(11.0);
    cx.link_as(ui, Link::Register(event, cited.register), text);
    separate(ui);
    match cited.set_by {
        Some(packet) => {
            let text = RichText::new(format!("set in event {}", packet.event)).small();
            cx.link_as(ui, Link::Packet(packet.event, packet.address), text)
                .on_hover_text("Show the packet that set it");
        }
        None => _ = ui.add(egui::Label::new(RichText::new("never set").small().weak()).extend()),
    }
}

fn place(ui: &mut Ui, cx: &mut PanelContext, event: EventId, cited: CitedPlace) {
    let (link, text) = match cited {
        CitedPlace::Program { stage } => {
            let Some(link) = program_of(cx, event, stage).map(Link::Program) else { return };
            (link, format!("Program {}", cx.name(&link)))
        }
        CitedPlace::Instruction { stage, offset } => {
            let Some(id) = program_of(cx, event, stage) else { return };
            let instruction = cx.journal.program(id).and_then(|record| record.program.instruction_at(offset));
            (
                Link::Instruction(id, offset),
                format!("{} at {offset}", instruction.map_or("", |it| it.opcode.mnemonic())),
            )
        }
        CitedPlace::Memory { address } => (Link::Address(address), format!("Memory at {address}")),
        CitedPlace::Texel { surface, texel, texture, writer } => {
            let [x, y, _] = texel.position;
            match (writer, texture) {
                (Some(writer), _) => {
                    let name = cx.name(&Link::Address(surface));
                    (Link::Pixel(writer, Pixel { surface, x, y }), format!("Read from {name} at {x}, {y}"))
                }
                (None, Some(texture)) => {
                    (Link::Texel(texture, texel), format!("Texel {x}, {y} of {}", cx.name(&Link::Texture(texture))))
                }
                (None, None) => {
                    (Link::Address(surface), format!("Texel {x}, {y} of {}", cx.name(&Link::Address(surface))))
                }
            }
        }
        CitedPlace::Tested { surface, pixel: [x, y], writer } => {
            let text =
                writer.map_or_else(|| "History of the stored value".to_owned(), |it| format!("Stored by event {it}"));
            (Link::Pixel(writer.unwrap_or(event), Pixel { surface, x, y }), text)
        }
    };
    // A program is shown with the nearest event that ran it, which has to be this one.
    if cx.link_as(ui, link, text).clicked() && !matches!(link, Link::Pixel(..)) {
        cx.select(Link::Event(event));
        cx.select(link);
    }
}
