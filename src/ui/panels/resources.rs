//! Thumbnails of the selected event's inputs and outputs, in a column beside a picture.

use std::sync::Arc;

use egui::{
    Color32, ColorImage, Label, Rect, RichText, Role, ScrollArea, Sense, StrokeKind, Ui, WidgetInfo, pos2, vec2,
};

use super::caches::thumbnail;
use crate::gpu::{Pixels, TargetRole};
use crate::replay::query::{EventResources, Resource, ResourcesQuery};
use crate::ui::answer::{Answer, Reply};
use crate::ui::context::PanelContext;
use crate::ui::link::Link;
use crate::ui::picture::{Picture, Shading};
use crate::ui::theme::{self, Palette, RADIUS};
use crate::ui::widgets::viewer::Uploaded;
use crate::ui::widgets::{self, Icon};

const WIDTH: f32 = 88.0;
const TILE: egui::Vec2 = vec2(76.0, 46.0);

type Thumbnail = (Resource, Result<Arc<ColorImage>, String>);

#[derive(Default)]
pub struct ResourceStrip {
    resources: Answer<EventResources<Arc<ColorImage>>>,
    uploaded: Vec<Uploaded>,
}

impl ResourceStrip {
    /// Returns whether it was clicked.
    pub fn toggle(ui: &mut Ui, is_on: bool) -> bool {
        widgets::icon_toggle(ui, Icon::Images, "Inputs and outputs", is_on).clicked()
    }

    /// Takes its room from the left. `shown` is what the picture beside it shows.
    pub fn show(&mut self, ui: &mut Ui, cx: &mut PanelContext, shown: Option<Link>) {
        let panel = egui::Panel::left(ui.make_persistent_id("resources")).resizable(false).exact_size(WIDTH);
        panel.frame(egui::Frame::new()).show_separator_line(false).show(ui, |ui| {
            if !cx.motion.shows_single_draws() {
                ui.weak("Pause to see them");
                return;
            }
            let reply = self.resources.at_event_then(cx, (), ResourcesQuery, thumbnails);
            let (Reply::Fresh(_) | Reply::Stale(_)) = reply else { return };
            let Some(resources) = reply.or_explain(ui) else { return };
            self.uploaded.resize_with(resources.inputs.len() + resources.outputs.len(), Uploaded::default);
            let mut uploaded = self.uploaded.iter_mut();
            ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
                ui.spacing_mut().item_spacing.y = 2.0;
                ui.spacing_mut().interact_size.y = 12.0;
                for (title, list) in [("Outputs", &resources.outputs), ("Inputs", &resources.inputs)] {
                    ui.label(
                        theme::bold(if list.is_empty() {
                            format!("No {}", title.to_lowercase())
                        } else {
                            title.into()
                        })
                        .small(),
                    );
                    list.iter()
                        .zip(&mut uploaded)
                        .for_each(|(thumbnail, uploaded)| tile(ui, cx, thumbnail, uploaded, shown));
                    ui.add_space(4.0);
                }
                if resources.more_inputs > 0 {
                    ui.label(RichText::new(format!("{} more in State", resources.more_inputs)).small().weak());
                }
            });
        });
    }
}

fn thumbnails(
    EventResources { inputs, more_inputs, outputs }: EventResources<Pixels>,
) -> EventResources<Arc<ColorImage>> {
    let shrink = |(resource, pixels): (Resource, Result<Pixels, String>)| {
        let is_depth = matches!(resource, Resource::Target { role: TargetRole::Depth | TargetRole::Stencil, .. });
        let image = pixels.map(|pixels| match resource {
            Resource::Texture { .. } => thumbnail(pixels),
            _ => Picture::new(pixels, Shading::default(), is_depth, usize::MAX).image,
        });
        (resource, image)
    };
    EventResources {
        inputs: inputs.into_iter().map(shrink).collect(),
        more_inputs,
        outputs: outputs.into_iter().map(shrink).collect(),
    }
}

fn tile(
    ui: &mut Ui,
    cx: &mut PanelContext,
    (resource, image): &Thumbnail,
    uploaded: &mut Uploaded,
    shown: Option<Link>,
) {
    let (event, palette) = (cx.selection.event, Palette::of(ui));
    let (link, role) = match *resource {
        Resource::Texture { stage, index, texture } => (Link::Texture(texture), format!("{stage} image {index}")),
        Resource::Target { role: TargetRole::Colour(index), surface } => {
            (Link::Target(event, surface), format!("colour {index}"))
        }
        Resource::Target { role, surface } => (Link::Target(event, surface), format!("{role:?}").to_lowercase()),
        Resource::StoredImage(surface) => (Link::Target(event, surface), "stored image".to_owned()),
    };
    let name = cx.name(&link);
    let (rect, response) = ui.allocate_exact_size(TILE, Sense::click());
    let title = format!("{name}, {role}");
    response.widget_info(|| WidgetInfo::labeled(Role::Button, true, &title));
    ui.painter().rect_filled(rect, RADIUS, palette.sunken);
    match image {
        Ok(image) => {
            let size = vec2(image.width() as f32, image.height() as f32);
            let fitted = Rect::from_center_size(rect.center(), size * ((TILE - vec2(4.0, 4.0)) / size).min_elem());
            let whole = Rect::from_min_max(pos2(0.0, 0.0), pos2(1.0, 1.0));
            ui.painter().image(uploaded.get(ui, image), fitted, whole, Color32::WHITE);
        }
        Err(_) => widgets::paint_icon(ui, rect.center(), Icon::EyeOff, 16.0, palette.weak),
    }
    let edge = if shown == Some(link) { (1.5, palette.accent) } else { (1.0, palette.border) };
    ui.painter().rect_stroke(rect, RADIUS, edge, StrokeKind::Inside);
    let hint = image.as_ref().err().map_or_else(|| title.clone(), |problem| format!("{title}: {problem}"));
    if response.on_hover_cursor(egui::CursorIcon::PointingHand).on_hover_text(hint).clicked() {
        cx.go(link);
    }
    let caption = if name.starts_with("0x") { role } else { name };
    ui.add(Label::new(RichText::new(caption).size(10.0).weak()).truncate());
}
