//! A picture's histogram, with a handle for the value that is shown as black and one for white.

use egui::{Color32, CursorIcon, Mesh, Rect, RichText, Role, Sense, Ui, WidgetInfo, vec2};

use crate::ui::format;
use crate::ui::picture::Histogram;
use crate::ui::theme::{Palette, RADIUS};

const SIZE: egui::Vec2 = vec2(272.0, 76.0);
const HANDLE: f32 = 12.0;

/// Keeps its room while there is no histogram yet.
pub fn show(ui: &mut Ui, histogram: Option<&Histogram>, range: &mut [f32; 2]) {
    let palette = Palette::of(ui);
    let (whole, response) = ui.allocate_exact_size(SIZE, Sense::hover());
    response.widget_info(|| WidgetInfo::labeled(Role::Image, true, "Histogram"));
    let plot = whole.shrink2(vec2(8.0, 0.0)).with_max_y(whole.bottom() - HANDLE);
    ui.painter().rect_filled(plot, RADIUS, palette.sunken);
    let Some(Histogram { span, bins, not_finite, is_sampled }) = histogram else {
        ui.label(RichText::new("Counting…").small().weak());
        return;
    };
    let [least, most] = span.map(f64::from);
    let place =
        |value: f32| plot.left() + plot.width() * ((f64::from(value) - least) / (most - least)).clamp(0.0, 1.0) as f32;
    let [black, white] = range.map(place);
    // Heights are logarithmic, since a background would flatten all else.
    let height = |count: u64| (count as f32).ln_1p();
    let (tallest, width) = (height(bins.iter().copied().max().unwrap_or(0).max(1)), plot.width() / bins.len() as f32);
    let mut mesh = Mesh::default();
    for (bin, &count) in bins.iter().enumerate().filter(|(_, count)| **count > 0) {
        let (left, top) =
            (plot.left() + bin as f32 * width, plot.bottom() - (plot.height() - 4.0) * height(count) / tallest);
        let is_within = (black.min(white) - width..=black.max(white)).contains(&left);
        let colour = if is_within { palette.accent } else { palette.weak };
        mesh.add_colored_rect(Rect::from_x_y_ranges(left..=left + width, top..=plot.bottom()), colour);
    }
    ui.painter().add(mesh);
    for ((name, fill), value) in
        [("Black handle", Color32::BLACK), ("White handle", Color32::WHITE)].into_iter().zip(range)
    {
        let x = place(*value);
        let grip = Rect::from_x_y_ranges(x - HANDLE / 2.0..=x + HANDLE / 2.0, whole.y_range());
        let response =
            ui.interact(grip, ui.make_persistent_id(name), Sense::DRAG).on_hover_cursor(CursorIcon::ResizeHorizontal);
        response.widget_info(|| WidgetInfo::labeled(Role::Slider, true, name));
        if let Some(pointer) = response.interact_pointer_pos().filter(|_| response.dragged()) {
            *value =
                (least + (most - least) * f64::from(((pointer.x - plot.left()) / plot.width()).clamp(0.0, 1.0))) as f32;
        }
        ui.painter().vline(x, plot.y_range(), (1.0, palette.text));
        let corners = vec![egui::pos2(x, plot.bottom()), grip.right_bottom(), grip.left_bottom()];
        ui.painter().add(egui::Shape::convex_polygon(corners, fill, (1.0, palette.weak)));
    }
    let others = if *not_finite > 0 { format!(" · {} not finite", format::count(*not_finite)) } else { String::new() };
    let sampled = if *is_sampled { " · from a sample of the texels" } else { "" };
    let caption = format!("{} to {}{others}{sampled}", format::real(span[0]), format::real(span[1]));
    ui.label(RichText::new(caption).small().weak());
}
