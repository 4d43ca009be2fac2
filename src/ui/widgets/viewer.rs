//! Shows a picture with zoom, pan, channels and range, and says which texel is pointed at.

use std::sync::Arc;

use egui::{
    Color32, ColorImage, DragValue, Pos2, Rect, Response, RichText, Role, Sense, StrokeKind, TextureFilter,
    TextureHandle, TextureOptions, Ui, Vec2, WidgetInfo, pos2, vec2,
};

use super::{Icon, icon_button, icon_toggle};
use crate::pm4::Format;
use crate::pm4::state::Float;
use crate::ui::context::PanelContext;
use crate::ui::picture::{self, Picture, Shading};
use crate::ui::theme::{self, Palette, RADIUS, ROW_HEIGHT};

const ZOOM_RANGE: std::ops::RangeInclusive<f32> = 1.0 / 64.0..=128.0;
const CHECKER_SIDE: f32 = 8.0;

/// An image on the window's device, uploaded again only when it is another image.
#[derive(Default)]
pub struct Uploaded(Option<(Arc<ColorImage>, TextureHandle)>);

impl Uploaded {
    pub fn get(&mut self, ui: &Ui, image: &Arc<ColorImage>) -> egui::TextureId {
        let options = TextureOptions { magnification: TextureFilter::Nearest, ..TextureOptions::LINEAR };
        self.0.take_if(|(uploaded, _)| !Arc::ptr_eq(uploaded, image));
        self.0.get_or_insert_with(|| (image.clone(), ui.ctx().load_texture("picture", image.clone(), options))).1.id()
    }
}

#[derive(Clone, Copy)]
struct PanZoom {
    /// Points for each texel.
    zoom: f32,
    /// The point of the picture, as shown and in texels, that lies in the middle of the view.
    centre: Vec2,
}

#[derive(Default)]
pub struct Viewer {
    pub shading: Shading,
    pub flip: bool,
    /// Without one, the picture is fitted to the view.
    camera: Option<PanZoom>,
    shown_zoom: f32,
    shown_size: Vec2,
    uploaded: Uploaded,
}

/// The picture as it was drawn on this pass.
pub struct Canvas {
    pub response: Response,
    painter: egui::Painter,
    rect: Rect,
    size: Vec2,
    flip: bool,
}

impl Viewer {
    pub fn with_shading(shading: Shading) -> Self {
        Self { shading, ..Self::default() }
    }

    pub fn fit(&mut self) {
        self.camera = None;
    }

    pub fn controls(&mut self, ui: &mut Ui, cx: &mut PanelContext, picture: &Picture, file_stem: &str) {
        let spacing = std::mem::replace(&mut ui.spacing_mut().item_spacing.x, 2.0);
        self.channel_toggles(ui);
        ui.add_space(4.0);
        let range = icon_toggle(ui, Icon::Contrast, "Histogram and range", self.shading.range.is_some());
        let popup = egui::Popup::menu(&range).close_behavior(egui::PopupCloseBehavior::CloseOnClickOutside);
        self.shading.with_histogram = popup.show(|ui| self.range_controls(ui, picture)).is_some();
        self.flip ^= icon_toggle(ui, Icon::ArrowUpDown, "Turn upside down", self.flip).clicked();
        if icon_toggle(ui, Icon::Maximize, "Fit (or double-click)", self.camera.is_none()).clicked() {
            self.fit();
        }
        let zoom = egui::Button::new(format!("{:.0}%", self.shown_zoom * 100.0)).frame_when_inactive(false);
        if ui.add(zoom).on_hover_text("Scroll to zoom and drag to pan. Click here for actual size.").clicked() {
            let centre = self.camera.map_or(self.shown_size / 2.0, |camera| camera.centre);
            self.camera = Some(PanZoom { zoom: 1.0, centre });
        }
        ui.spacing_mut().item_spacing.x = spacing;
        if icon_button(ui, Icon::Download, "Export as PNG, as shown").clicked() {
            let (pixels, shading, flip) = (picture.pixels.clone(), self.shading, self.flip);
            let shading = Shading { range: Some(picture.range.map(Float::new)), ..shading };
            let whole = move || Picture::new(pixels, shading, false, usize::MAX).image;
            cx.export_with(format!("{file_stem}.png"), Box::new(move |file| Picture::write_png(&whole(), flip, file)));
        }
    }

    fn channel_toggles(&mut self, ui: &mut Ui) {
        let palette = Palette::of(ui);
        let names = [("R", palette.error), ("G", palette.good), ("B", palette.accent), ("A", palette.strong)];
        for (index, (name, colour)) in names.into_iter().enumerate() {
            let on = self.shading.channels[index];
            let text = theme::bold(name).color(if on { colour } else { palette.weak });
            let button = egui::Button::new(text).frame_when_inactive(on).min_size(vec2(23.0, ROW_HEIGHT));
            let response = ui.add(button).on_hover_text("Show or hide this channel. Right-click to show it alone.");
            if response.secondary_clicked() {
                self.shading.channels = std::array::from_fn(|channel| channel == index);
            }
            self.shading.channels[index] ^= response.clicked();
        }
    }

    fn range_controls(&mut self, ui: &mut Ui, picture: &Picture) {
        let before = self.shading.range.map_or(picture.range, |range| range.map(Float::get));
        let mut range = before;
        let speed = ((range[1] - range[0]).abs() / 200.0).max(1e-6);
        super::histogram::show(ui, picture.histogram.as_ref(), &mut range);
        ui.horizontal(|ui| {
            for (name, value) in ["Black", "White"].into_iter().zip(&mut range) {
                let label = ui.label(name);
                ui.add(DragValue::new(value).speed(speed).max_decimals(6)).labelled_by(label.id);
            }
        });
        if ui.button("Fit to the values shown").clicked() {
            range = picture.extremes;
        }
        if range != before {
            self.shading.range = Some(range.map(Float::new));
        }
        if picture::is_light(&picture.pixels) {
            ui.checkbox(&mut self.shading.curves_floats, "Apply the sRGB curve");
        }
        if ui.add_enabled(self.shading.range.is_some(), egui::Button::new("Reset")).clicked() {
            self.shading.range = None;
        }
    }

    /// Takes all the space that is left, but for one row below.
    pub fn show(&mut self, ui: &mut Ui, picture: &Picture) -> Canvas {
        let room = (ui.available_size() - vec2(0.0, ROW_HEIGHT + ui.spacing().item_spacing.y)).max(Vec2::splat(24.0));
        let (response, painter) = ui.allocate_painter(room, Sense::CLICK | Sense::DRAG);
        response.widget_info(|| WidgetInfo::labeled(Role::Image, true, "Picture"));
        let size = vec2(picture.pixels.width as f32, picture.pixels.height as f32);
        if std::mem::replace(&mut self.shown_size, size) != size || response.double_clicked() {
            self.fit();
        }
        let fitted = PanZoom { zoom: ((room - Vec2::splat(8.0)) / size).min_elem(), centre: size / 2.0 };
        self.camera = steer(ui, &response, self.camera.unwrap_or(fitted), size).or(self.camera);
        let PanZoom { zoom, centre } = self.camera.unwrap_or(fitted);
        if std::mem::replace(&mut self.shown_zoom, zoom) != zoom {
            ui.ctx().request_repaint();
        }
        let rect = Rect::from_min_size((response.rect.center() - centre * zoom).round(), size * zoom);
        painter.rect_filled(response.rect, RADIUS, Palette::of(ui).sunken);
        if self.shading.channels[3] {
            paint_checkers(ui, &painter.with_clip_rect(rect));
        }
        let canvas = Canvas { response, painter, rect, size, flip: self.flip };
        canvas.overlay(self.uploaded.get(ui, &picture.image), Color32::WHITE);
        canvas.painter.rect_stroke(rect, 0, (1.0, Palette::of(ui).border), StrokeKind::Outside);
        canvas
    }
}

/// The camera after the user's dragging and scrolling, if there was any.
fn steer(ui: &Ui, response: &Response, camera: PanZoom, size: Vec2) -> Option<PanZoom> {
    let wheel = ui.input(|input| input.zoom_delta() * (input.smooth_scroll_delta.y / 220.0).exp());
    let pointer = response.hover_pos().filter(|_| wheel != 1.0).map(|pointer| pointer - response.rect.center());
    if pointer.is_none() && response.drag_delta() == Vec2::ZERO {
        return None;
    }
    let zoom = pointer.map_or(camera.zoom, |_| (camera.zoom * wheel).clamp(*ZOOM_RANGE.start(), *ZOOM_RANGE.end()));
    let pivot = pointer.unwrap_or_default();
    let centre = camera.centre + pivot / camera.zoom - (pivot + response.drag_delta()) / zoom;
    Some(PanZoom { zoom, centre: centre.clamp(Vec2::ZERO, size) })
}

fn paint_checkers(ui: &Ui, painter: &egui::Painter) {
    let colours = [0x66, 0x99, 0x99, 0x66].map(Color32::from_gray);
    let id = egui::Id::unique("checkers");
    let texture = ui.data(|data| data.get_temp::<TextureHandle>(id)).unwrap_or_else(|| {
        let texture =
            ui.ctx().load_texture("checkers", ColorImage::new([2, 2], colours.into()), TextureOptions::NEAREST_REPEAT);
        ui.data_mut(|data| data.insert_temp(id, texture.clone()));
        texture
    });
    let rect = painter.clip_rect();
    let uv = Rect::from_min_size(Pos2::ZERO, rect.size() / (2.0 * CHECKER_SIDE));
    painter.image(texture.id(), rect, uv, Color32::WHITE);
}

impl Canvas {
    /// Lays an image of any size over the whole picture.
    pub fn overlay(&self, texture: egui::TextureId, tint: Color32) {
        let (top, bottom) = if self.flip { (1.0, 0.0) } else { (0.0, 1.0) };
        self.painter.image(texture, self.rect, Rect::from_min_max(pos2(0.0, top), pos2(1.0, bottom)), tint);
    }

    /// Lays an image over the part of the picture that lies right of `share` of its width, with a line at the edge.
    pub fn wipe(&self, texture: egui::TextureId, share: f32) {
        let (_, right) = self.rect.split_left_right_at_fraction(share);
        let clipped = Self { painter: self.painter.with_clip_rect(right), response: self.response.clone(), ..*self };
        clipped.overlay(texture, Color32::WHITE);
        self.painter.vline(right.left(), self.rect.y_range(), (1.0, Color32::WHITE));
    }

    /// The texel under the pointer, with row 0 the first in memory.
    pub fn hovered(&self) -> Option<[u32; 2]> {
        let at = (self.response.hover_pos()? - self.rect.min) / self.rect.size() * self.size;
        let is_inside = at.min_elem() >= 0.0 && at.x < self.size.x && at.y < self.size.y;
        is_inside.then(|| [at.x as u32, if self.flip { self.size.y as u32 - 1 - at.y as u32 } else { at.y as u32 }])
    }

    /// Outlines the rectangle with this left, top, right and bottom, in texels. It is dashed to let another show through.
    pub fn outline(&self, [left, top, right, bottom]: [f32; 4], colour: Color32, is_dashed: bool) {
        let place = |x: f32, y: f32| {
            let at =
                self.rect.min + vec2(x, if self.flip { self.size.y - y } else { y }) * self.rect.size() / self.size;
            // A side far out of view would have very many dashes.
            self.response.rect.expand(4.0).clamp(at)
        };
        if [left, top, right, bottom].iter().all(|side| side.is_finite()) {
            let path =
                [(left, top), (right, top), (right, bottom), (left, bottom), (left, top)].map(|(x, y)| place(x, y));
            match is_dashed {
                true => self.painter.extend(egui::Shape::dashed_line(&path, (2.0, colour), 6.0, 6.0)),
                false => _ = self.painter.line(path.into(), (2.0, colour)),
            }
        }
    }

    /// Draws a frame around one texel, in black and white so that it shows on anything.
    pub fn mark(&self, [x, y]: [u32; 2]) {
        let row = if self.flip { self.size.y - 1.0 - y as f32 } else { y as f32 };
        let texel = self.rect.size() / self.size;
        let centre = self.rect.min + vec2(x as f32 + 0.5, row + 0.5) * texel;
        let frame = Rect::from_center_size(centre, texel.max(Vec2::splat(7.0)));
        self.painter.rect_stroke(frame, 0, (3.0, Color32::BLACK), StrokeKind::Outside);
        self.painter.rect_stroke(frame.expand(1.0), 0, (1.0, Color32::WHITE), StrokeKind::Outside);
    }
}

/// A texel's place, its colour, and the values that a program would read.
pub fn texel_reading(ui: &mut Ui, picture: &Picture, [x, y]: [u32; 2]) {
    let pixels = &picture.pixels;
    if x < pixels.width && y < pixels.height {
        let [width, height] = picture.image.size;
        let shown = (x as usize * width / pixels.width as usize, y as usize * height / pixels.height as usize);
        swatch(ui, picture.image[shown]);
        let reading = format!("{x}, {y}: {}", texel_text(pixels.format, pixels.texel(x, y)));
        ui.add(egui::Label::new(RichText::new(reading).monospace().size(11.0)).truncate());
    }
}

pub fn texel_text(format: Format, values: [f64; 4]) -> String {
    match format.channel_count() {
        _ if format.numeric.is_integer() => {
            values[..format.channel_count()].iter().map(|it| format!("{it} ")).collect()
        }
        1 if values[..3] == [values[0]; 3] && values[3] == 1.0 => format!("{:.7}", values[0]),
        _ => values.map(|value| format!("{value:.3}")).join(" "),
    }
}

pub fn swatch(ui: &mut Ui, colour: Color32) {
    let (_, rect) = ui.allocate_space(Vec2::splat(14.0));
    ui.painter().rect(rect, 3, colour, (1.0, Palette::of(ui).border), StrokeKind::Inside);
}
