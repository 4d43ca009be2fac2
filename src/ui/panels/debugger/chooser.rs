//! Chooses the workgroup, vertex or pixel to step.

use egui::{ComboBox, DragValue, Ui};

use crate::capture::EventId;
use crate::interpret::{Covering, DebugTarget};
use crate::refusal::Stage;
use crate::replay::journal::{EventKind, EventSize};
use crate::ui::context::PanelContext;
use crate::ui::link::{Link, Pixel};
use crate::ui::widgets;

#[derive(Default)]
pub struct Chooser {
    is_dispatch: bool,
    /// In a draw: what is stepped. Without one, a vertex.
    stage: Option<Stage>,
    /// Of the hull or the geometry program.
    stage_group: u32,
    pub group: [u32; 3],
    vertex: u32,
    instance: u32,
    pixel: [u32; 2],
    layer: Option<usize>,
    /// The selection as it was last seen.
    event: EventId,
    picked: Option<Pixel>,
}

impl Chooser {
    pub fn follow(&mut self, link: Link) -> bool {
        match link {
            Link::DebugFragment(event, pixel, layer) => {
                self.pick(pixel);
                (self.event, self.layer) = (event, Some(layer));
            }
            Link::DebugVertex(event, vertex) => (self.event, self.stage, self.vertex) = (event, None, vertex),
            Link::DebugWorkgroup(event, group) => (self.event, self.group) = (event, group),
            _ => return false,
        }
        true
    }

    fn pick(&mut self, pixel: Pixel) {
        (self.picked, self.stage, self.pixel, self.layer) = (Some(pixel), Some(Stage::Pixel), [pixel.x, pixel.y], None);
    }

    /// Takes in any change of the selection first.
    pub fn target(&mut self, cx: &PanelContext, event: EventId) -> DebugTarget {
        if std::mem::replace(&mut self.event, event) != event {
            (self.group, self.vertex, self.instance, self.layer) = ([0; 3], 0, 0, None);
            (self.stage, self.stage_group) = (self.stage.filter(|&stage| stage == Stage::Pixel), 0);
        }
        match cx.selection.pixel {
            Some(pixel) if self.picked != Some(pixel) && !matches!(cx.selection.focus, Some(Link::DebugVertex(..))) => {
                self.pick(pixel)
            }
            picked => self.picked = picked,
        }
        self.is_dispatch = cx.journal.outline.event(event).is_some_and(|event| event.kind == EventKind::Dispatch);
        match self.stage {
            _ if self.is_dispatch => DebugTarget::Workgroup(self.group),
            Some(Stage::Pixel) => DebugTarget::Pixel { at: self.pixel, layer: self.layer, slice: cx.shared.slice },
            Some(stage) => DebugTarget::Group { stage, number: self.stage_group },
            None => DebugTarget::Vertex { number: self.vertex, instance: self.instance },
        }
    }

    pub fn show(&mut self, ui: &mut Ui, cx: &PanelContext, covering: Option<&Covering>) {
        if self.is_dispatch {
            return self.show_group(ui);
        }
        let runs = |stage: Stage| cx.journal.outcome(self.event).is_some_and(|it| it.programs[stage.index()].is_some());
        let groups =
            [(Stage::Hull, "Hull"), (Stage::Geometry, "Geometry")].into_iter().filter(|&(stage, _)| runs(stage));
        let choices =
            groups.map(|(stage, name)| (Some(stage), name)).chain([(None, "Vertex"), (Some(Stage::Pixel), "Pixel")]);
        let choices = Vec::from_iter(choices);
        widgets::segmented(ui, &mut self.stage, &choices);
        if let Some(Stage::Hull | Stage::Geometry) = self.stage {
            number(ui, &mut self.stage_group, "group ");
        } else if self.stage.is_some() {
            if number(ui, &mut self.pixel[0], "x ") | number(ui, &mut self.pixel[1], "y ") {
                self.layer = None;
            }
            covering.filter(|covering| covering.primitives.len() > 1).inspect(|covering| self.primitives(ui, covering));
        } else {
            number(ui, &mut self.vertex, "number ");
            if !matches!(
                cx.journal.outline.event(self.event).map(|event| event.work),
                Some(EventSize::Vertices { instances: 1, .. })
            ) {
                number(ui, &mut self.instance, "instance ");
            }
        }
    }

    pub fn show_group(&mut self, ui: &mut Ui) {
        ui.label("Workgroup");
        self.group.iter_mut().zip(["x ", "y ", "z "]).for_each(|(id, axis)| _ = number(ui, id, axis));
    }

    fn primitives(&mut self, ui: &mut Ui, covering: &Covering) {
        let chosen = format!("primitive {} of {}", covering.chosen + 1, covering.primitives.len());
        let choice = ComboBox::from_id_salt("primitive").selected_text(chosen).show_ui(ui, |ui| {
            for (layer, shape) in covering.primitives.iter().enumerate() {
                let name = format!(
                    "number {}, instance {}, depth {:.6}",
                    shape.number,
                    shape.instance,
                    shape.depth_at(self.pixel)
                );
                if ui.selectable_label(layer == covering.chosen, name).clicked() {
                    self.layer = Some(layer);
                }
            }
        });
        choice.response.on_hover_text("Several of this draw's primitives cover the pixel.");
    }
}

/// Whether it changed.
fn number(ui: &mut Ui, value: &mut u32, name: &str) -> bool {
    ui.add(DragValue::new(value).speed(0.1).prefix(name).update_while_editing(false)).changed()
}
