//! Vertices: what a draw's vertex program fetches and exports on the interpreter, as a table and a wireframe.

use std::sync::Arc;

use egui::{DragValue, Mesh, Pos2, Rect, Role, Sense, Ui, Vec2, WidgetInfo, vec2};
use glam::{Quat, Vec3, Vec4};

use super::Panel;
use crate::capture::EventId;
use crate::isa::micro::ExportTarget;
use crate::refusal::{CodeOffset, Refusal, Stage};
use crate::replay::query::{ShadedMesh, VerticesQuery};
use crate::ui::answer::Answer;
use crate::ui::context::PanelContext;
use crate::ui::link::Link;
use crate::ui::memo::Memo;
use crate::ui::theme::{Palette, RADIUS, Tone};
use crate::ui::widgets::{self, Column, Icon, Table, TableCell, TableContents};
use crate::ui::{cause, format};

/// Edges are cut off just in front of the eye.
const NEAREST_W: f32 = 1e-4;

macro_rules! numbered {
    ($stem:literal: $($number:literal)*) => { [$(concat!($stem, $number)),*] };
}
const POSITIONS: [&str; 4] = numbered!("pos": 0 1 2 3);
const FETCHES: [&str; 32] =
    numbered!("fetch": 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31);
const PARAMETERS: [&str; 32] =
    numbered!("param": 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31);

#[derive(Default)]
pub struct VerticesPanel {
    instance: u32,
    hides_fetches: bool,
    shaded: Answer<Result<Option<ShadedMesh>, Refusal>>,
    selected: Option<usize>,
    wireframe: Wireframe,
    table: Table,
}

impl Panel for VerticesPanel {
    fn show(&mut self, ui: &mut Ui, cx: &mut PanelContext) {
        let is_draw = |&event: &EventId| cx.journal.outline.is_draw(event);
        let hint = "Pause on a draw to see what its vertex program exports, as a table and a wireframe.";
        let Some(event) = cx.event().filter(is_draw).filter(|_| cx.motion.shows_single_draws()) else {
            return widgets::empty(ui, Icon::Box, "No draw is selected", hint);
        };
        let reply = self.shaded.get(cx, VerticesQuery { event, instance: self.instance });
        let shaded = match reply.or_explain(ui) {
            Some(Ok(Some(shaded))) => shaded,
            Some(Err(refusal)) => {
                return widgets::empty(ui, Icon::Ban, "The vertex program cannot be run", &refusal.message);
            }
            Some(Ok(None)) | None => return,
        };
        let fetches = if self.hides_fetches { &[] } else { &shaded.fetches[..shaded.fetches.len().min(FETCHES.len())] };
        let columns = columns(shaded, fetches);
        let cell = |row: usize, column| cell(shaded, fetches, row, column);
        self.selected.take_if(|row| *row >= shaded.vertices.len());
        let rows = TableContents::new("vertices", &columns, shaded.vertices.len(), &cell)
            .version((shaded.event, shaded.instance));
        let rows = rows.selected(self.selected);
        widgets::toolbar(ui, |ui| {
            self.table.controls(ui, cx, &rows);
            if !shaded.fetches.is_empty() {
                let button = widgets::icon_button(ui, Icon::LogIn, "Fetched inputs");
                egui::Popup::menu(&button).show(|ui| fetch_menu(ui, cx, shaded, &mut self.hides_fetches));
            }
            if shaded.instances > 1 {
                ui.add(DragValue::new(&mut self.instance).range(0..=shaded.instances - 1).prefix("Instance "))
                    .accessible_name("Instance");
            }
            if shaded.count >= VerticesQuery::MAX_VERTICES {
                let [listed, all] = [VerticesQuery::MAX_VERTICES, shaded.count].map(|it| format::count(it.into()));
                ui.weak(format!("The first {listed} of {all}"));
            }
        });
        let pane =
            egui::Panel::top("wireframe").resizable(true).default_size(ui.available_height() * 0.55).min_size(60.0);
        pane.frame(egui::Frame::new())
            .show_separator_line(false)
            .show(ui, |ui| self.wireframe.show(ui, shaded, &mut self.selected));
        self.selected = self.table.body(ui, cx, &rows).or(self.selected);
    }
}

/// Says which instruction each column of inputs stands for.
fn fetch_menu(ui: &mut Ui, cx: &mut PanelContext, shaded: &ShadedMesh, hides_fetches: &mut bool) {
    ui.checkbox(hides_fetches, "Hide the inputs");
    let Some(id) = cause::program_of(cx, shaded.event, Stage::Vertex) else { return };
    for (title, &offset) in FETCHES.iter().zip(&shaded.fetches) {
        let opcode = cx.journal.program(id).and_then(|record| Some(record.program.instruction_at(offset)?.opcode));
        let text = format!("{title}: {} at {offset}", opcode.map_or("a load", |opcode| opcode.mnemonic()));
        ui.horizontal_wrapped(|ui| cx.link_as(ui, Link::Instruction(id, offset), text));
    }
    if let Some(more) = shaded.fetches.len().checked_sub(FETCHES.len()).filter(|&more| more > 0) {
        ui.weak(format!("{} not listed", format::counted(more, "more load")));
    }
}

fn columns(shaded: &ShadedMesh, fetches: &[CodeOffset]) -> Vec<Column> {
    let title = |target: &ExportTarget| match *target {
        ExportTarget::Position(index) => POSITIONS.get(usize::from(index)),
        ExportTarget::Parameter(index) => PARAMETERS.get(usize::from(index)),
        _ => None,
    };
    let exports = shaded.exports.iter().map(|target| Column::new(title(target).unwrap_or(&"other"), 290.0));
    let inputs = FETCHES.iter().zip(fetches).map(|(title, &offset)| {
        let fetch = shaded.vertices.iter().flat_map(|it| &it.fetches).find(|fetch| fetch.instruction == offset);
        Column::new(title, (74.0 * fetch.map_or(0, |fetch| fetch.words.len()) as f32).max(90.0))
    });
    [Column::new("Vertex", 80.0), Column::number("Index", 44.0)].into_iter().chain(inputs).chain(exports).collect()
}

fn cell(shaded: &ShadedMesh, fetches: &[CodeOffset], row: usize, column: usize) -> TableCell {
    let vertex = &shaded.vertices[row];
    let aligned =
        |texts: Vec<String>| TableCell::Code(Vec::from_iter(texts.iter().map(|it| format!("{it:>9}"))).join(" "));
    match column {
        0 => TableCell::Link(Link::DebugVertex(shaded.event, row as u32)),
        1 => TableCell::Count(vertex.index.into()),
        _ if column - 2 < fetches.len() => match vertex.fetches.iter().find(|it| it.instruction == fetches[column - 2])
        {
            Some(fetch) if fetch.in_range => aligned(fetch.words.iter().copied().map(format::word).collect()),
            Some(_) => TableCell::Badge(Tone::Warning, "out of range".into()),
            None => TableCell::Empty,
        },
        _ => {
            let values =
                vertex.exports.iter().find(|(target, _)| *target == shaded.exports[column - 2 - fetches.len()]);
            values.map_or(TableCell::Empty, |(_, values)| aligned(values.map(format::real).into()))
        }
    }
}

/// Without an orbit the mesh is seen as the target sees it.
#[derive(Clone, Copy, Default, PartialEq)]
struct MeshCamera {
    orbit: Option<Vec2>,
    /// As a power of two.
    zoom: f32,
}

/// The edges as thin quads, and where each vertex lands.
type Projection = (Arc<Mesh>, Vec<Option<Pos2>>);

#[derive(Default)]
struct Wireframe {
    camera: MeshCamera,
    drawn: Memo<(EventId, u32, MeshCamera, Rect, bool), Projection>,
}

impl Wireframe {
    fn show(&mut self, ui: &mut Ui, shaded: &ShadedMesh, selected: &mut Option<usize>) {
        let palette = Palette::of(ui);
        let (response, painter) = ui.allocate_painter(ui.available_size(), Sense::CLICK | Sense::DRAG);
        let name = format!("Wireframe of {}", format::counted(shaded.edges.len(), "edge"));
        response.widget_info(|| WidgetInfo::labeled(Role::Image, true, &name));
        self.steer(ui, &response);
        let (camera, rect) = (self.camera, response.rect);
        let half_height = (rect.height() / 2.0).min(rect.width() / 2.0 / shaded.aspect) * 0.9 * camera.zoom.exp2();
        let screen = Rect::from_center_size(rect.center(), vec2(shaded.aspect, 1.0) * 2.0 * half_height);
        let key = (shaded.event, shaded.instance, camera, rect, ui.visuals().dark_mode);
        let (mesh, points) = self.drawn.get(key, || project(shaded, camera, screen, palette.accent));
        painter.rect_filled(rect, RADIUS, palette.sunken);
        if camera.orbit.is_none() {
            painter.rect_stroke(screen, 0, (1.0, palette.weak), egui::StrokeKind::Middle);
        }
        painter.add(egui::Shape::Mesh(mesh.clone()));
        if let Some(point) = selected.and_then(|row| points[row]) {
            painter.circle(point, 4.0, palette.warning, (1.0, palette.panel));
        }
        let hint = match camera.orbit {
            Some(_) => "Double-click for the viewport",
            None if points.iter().flatten().any(|&point| screen.expand(1.0).contains(point)) => "Drag to orbit",
            None => "No vertex is in the viewport.\nDrag to orbit the mesh.",
        };
        let corner = rect.left_bottom() + vec2(6.0, -4.0);
        painter.text(corner, egui::Align2::LEFT_BOTTOM, hint, egui::FontId::proportional(11.0), palette.weak);
        if let Some(pointer) = response.interact_pointer_pos().filter(|_| response.clicked()) {
            let distances =
                points.iter().enumerate().filter_map(|(row, point)| Some((row, (*point)?.distance(pointer))));
            *selected = distances.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(row, _)| row);
        }
    }

    fn steer(&mut self, ui: &Ui, response: &egui::Response) {
        if response.drag_delta() != Vec2::ZERO {
            *self.camera.orbit.get_or_insert_default() += response.drag_delta() / 120.0;
        }
        if response.hovered() {
            self.camera.zoom =
                (self.camera.zoom + ui.input(|input| input.smooth_scroll_delta.y) / 150.0).clamp(-5.0, 7.0);
        }
        if response.double_clicked() {
            self.camera = MeshCamera::default();
        }
    }
}

/// `screen` is the rectangle that -1..1 maps to.
fn project(shaded: &ShadedMesh, camera: MeshCamera, screen: Rect, colour: egui::Color32) -> Projection {
    let positions = camera.orbit.map_or_else(|| shaded.positions.clone(), |orbit| orbited(shaded, orbit));
    let place = |clip: Vec4| screen.center() + vec2(clip.x, clip.y) / clip.w * screen.size() / 2.0;
    let in_front = |from: Vec4, to: Vec4| {
        if from.w >= NEAREST_W { from } else { from.lerp(to, (NEAREST_W - from.w) / (to.w - from.w)) }
    };
    let mut mesh = Mesh::default();
    let edges = shaded.edges.iter().filter_map(|&[a, b]| positions[a].zip(positions[b]));
    for (a, b) in edges.filter(|(a, b)| a.w.max(b.w) > NEAREST_W) {
        let (a, b) = (place(in_front(a, b)), place(in_front(b, a)));
        // A point is an edge of no length, and shows as a dot.
        let (along, across) =
            if a == b { (vec2(1.5, 0.0), vec2(0.0, 1.5)) } else { (Vec2::ZERO, (b - a).normalized().rot90() * 0.5) };
        let first = mesh.vertices.len() as u32;
        [a - along - across, a - along + across, b + along - across, b + along + across]
            .into_iter()
            .for_each(|corner| mesh.colored_vertex(corner, colour));
        mesh.add_triangle(first, first + 1, first + 2);
        mesh.add_triangle(first + 1, first + 2, first + 3);
    }
    (Arc::new(mesh), positions.iter().map(|clip| clip.filter(|it| it.w >= NEAREST_W).map(place)).collect())
}

/// Turns the mesh about its middle and scales it to fit. With perspective, clip x, y and w are scaled view space.
fn orbited(shaded: &ShadedMesh, orbit: Vec2) -> Vec<Option<Vec4>> {
    let has_perspective = shaded.positions.iter().flatten().any(|clip| clip.w != 1.0);
    let point =
        |clip: Vec4| Vec3::new(clip.x * shaded.aspect, clip.y, if has_perspective { clip.w * 1.7 } else { clip.z });
    let points = || shaded.positions.iter().flatten().copied().map(point);
    let (low, high) = (points().fold(Vec3::MAX, Vec3::min), points().fold(Vec3::MIN, Vec3::max));
    let radius = (low.distance(high) / 2.0).max(f32::EPSILON);
    let turn = Quat::from_rotation_x(orbit.y) * Quat::from_rotation_y(-orbit.x);
    let turned =
        |clip| (turn * (point(clip) - low.midpoint(high)) / radius / Vec3::new(shaded.aspect, 1.0, 1.0)).extend(1.0);
    shaded.positions.iter().map(|clip| clip.map(turned)).collect()
}
