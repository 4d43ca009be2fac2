//! Plots in the window's style.

use egui::{Color32, Shape, Ui};
use egui_plot::{GridMark, HLine, HoverPosition, Line, LineStyle, Plot, PlotPoint, PlotTransform, PlotUi};

use crate::ui::format;
use crate::ui::theme::Palette;

/// What an axis measures.
#[derive(Clone, Copy)]
pub enum AxisUnit {
    Bytes,
    /// The base-2 logarithm of a number of bytes.
    LogBytes,
    /// Whole things with this name: "event", "frame", "pipelines".
    Count(&'static str),
}

impl AxisUnit {
    fn tick(self, value: f64) -> String {
        match self {
            _ if value < 0.0 || value.fract() != 0.0 => String::new(),
            Self::Bytes => format::bytes(value as u64),
            Self::LogBytes => format::bytes(value.exp2() as u64),
            Self::Count(_) => format::count(value as u64),
        }
    }

    fn reading(self, value: f64) -> String {
        let number = self.tick(value.round().max(0.0));
        match self {
            Self::Bytes => number,
            Self::LogBytes => format!("budget {}", format::bytes(value.exp2() as u64)),
            Self::Count(name) => format!("{name} {number}"),
        }
    }

    /// Round values from 0 up, at least `spacing` apart: powers of two for bytes, and 1, 2 or 5 tens for counts.
    fn marks(self, (low, high): (f64, f64), spacing: f64) -> Vec<GridMark> {
        let spacing = spacing.max(1.0);
        let step_size = match self {
            Self::LogBytes => spacing.ceil(),
            Self::Bytes => spacing.log2().ceil().exp2(),
            Self::Count(_) => {
                let decade = 10f64.powf(spacing.log10().floor());
                [1.0, 2.0, 5.0]
                    .map(|times| times * decade)
                    .into_iter()
                    .find(|&step| step >= spacing)
                    .unwrap_or(decade * 10.0)
            }
        };
        let steps = (low.max(0.0) / step_size).ceil() as u64..=(high / step_size) as u64;
        steps.map(|step| GridMark { value: step as f64 * step_size, step_size }).collect()
    }
}

/// A plot that always shows all its data, with the y axis from zero.
pub fn chart(ui: &Ui, name: &str, x: AxisUnit, y: AxisUnit) -> Plot<'static> {
    Plot::new(name)
        .allow_zoom(false)
        .allow_drag(false)
        .allow_scroll(false)
        .allow_boxed_zoom(false)
        .allow_axis_zoom_drag(false)
        .show_background(false)
        .show_grid([false, true])
        .grid_color(Palette::of(ui).weak.gamma_multiply(0.45))
        .grid_fade(0.0)
        .set_margin_fraction(egui::vec2(0.025, 0.08))
        .include_y(0.0)
        .y_axis_min_width(54.0)
        .x_grid_spacer(move |grid| x.marks(grid.bounds, grid.base_step_size * 11.0))
        .y_grid_spacer(move |grid| y.marks(grid.bounds, grid.base_step_size * 3.8))
        .x_axis_formatter(move |mark, _| x.tick(mark.value))
        .y_axis_formatter(move |mark, _| y.tick(mark.value))
        .label_formatter(move |hover| match hover {
            HoverPosition::NearDataPoint { plot_name, position, .. } => {
                Some(format!("{plot_name}\n{}\n{}", x.reading(position.x), y.reading(position.y)))
            }
            HoverPosition::Elsewhere { position } => Some(x.reading(position.x)),
        })
}

/// The filled area under a line of steps. [`outline`] draws the line itself.
pub fn area<'a>(name: &str, corners: &'a [PlotPoint], colour: Color32) -> Line<'a> {
    Line::new(name, corners).color(colour).width(0.0).fill(0.0).fill_alpha(0.12)
}

/// Draws each step by itself: the joints of a path reach far out where its corners are less than a pixel apart.
pub fn outline(ui: &Ui, transform: &PlotTransform, corners: &[PlotPoint], colour: Color32) {
    let places: Vec<_> = corners.iter().map(|corner| transform.position_from_point(corner).round()).collect();
    // A level run is one stroke, as strokes of a single pixel vanish.
    let places = Vec::from_iter(places.chunk_by(|a, b| a.y == b.y).flat_map(|run| [run[0], run[run.len() - 1]]));
    ui.painter().extend(places.windows(2).map(|ends| Shape::line_segment([ends[0], ends[1]], (1.5, colour))));
}

/// Draws a limit as a dashed line, unless it lies so far above `peak` that it would flatten the data.
pub fn limit_line(plot: &mut PlotUi, palette: &Palette, name: &str, limit: u64, peak: u64) {
    if peak >= limit / 4 {
        plot.hline(HLine::new(name, limit as f64).color(palette.warning).style(LineStyle::dashed_loose()));
    }
}

/// The place on the x axis that is being clicked or dragged over.
pub fn pressed_x(plot: &PlotUi) -> Option<f64> {
    let response = plot.response();
    plot.pointer_coordinate().filter(|_| response.clicked() || response.dragged()).map(|point| point.x.max(0.0))
}
