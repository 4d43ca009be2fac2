//! The control-flow graph. Blocks stand in program order and step right inside loops; branches forward run down the
//! right side and branches back up the left, the shorter inside the longer.

use egui::{Align2, Color32, FontId, Pos2, Rect, Role, Sense, Shape, Stroke, StrokeKind, Ui, WidgetInfo, pos2, vec2};

use super::{AutoScroll, ProgramFacts};
use crate::analysis::{BlockId, Program, is_jump};
use crate::ui::context::PanelContext;
use crate::ui::format;
use crate::ui::memo::Memo;
use crate::ui::program::{ByPointer, ViewedProgram};
use crate::ui::theme::{self, Palette, RADIUS, Tone};

const NODE: egui::Vec2 = vec2(176.0, 36.0);
const PITCH: f32 = 54.0;
const INDENT: f32 = 10.0;
const MAX_INDENT: u32 = 5;
/// The space between edges that run side by side. It shrinks so that a side never exceeds `WIDEST_SIDE`.
const TRACK: f32 = 10.0;
const WIDEST_SIDE: f32 = 110.0;

/// A branch to any block but the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Edge {
    from: BlockId,
    to: BlockId,
    /// Counted outwards from 1.
    track: u32,
}

#[derive(Default)]
pub struct FlowView {
    /// The forward edges, and the backward ones.
    edges: Memo<ByPointer, [Vec<Edge>; 2]>,
    scroll: AutoScroll<(ByPointer, Option<BlockId>)>,
}

fn route(program: &Program) -> [Vec<Edge>; 2] {
    let all = program
        .block_ids()
        .flat_map(|from| program.block(from).terminator.successors().map(move |to| Edge { from, to, track: 0 }));
    let (forward, backward) = all.filter(|edge| edge.to.0 != edge.from.0 + 1).partition(|edge| edge.to > edge.from);
    [forward, backward].map(assign_tracks)
}

/// Puts each edge one track further out than every edge that it overlaps.
fn assign_tracks(mut edges: Vec<Edge>) -> Vec<Edge> {
    let span = |edge: &Edge| (edge.from.min(edge.to), edge.from.max(edge.to));
    edges.sort_by_key(|edge| (span(edge).1, std::cmp::Reverse(span(edge).0)));
    // This holds the end and track of each edge that no later edge covers. Later entries end lower and lie further in.
    let mut uncovered: Vec<(BlockId, u32)> = Vec::new();
    for edge in &mut edges {
        let (top, bottom) = span(edge);
        let covered = uncovered.partition_point(|&(end, _)| end <= top && end < bottom);
        edge.track = 1 + uncovered.get(covered).map_or(0, |&(_, track)| track);
        uncovered.truncate(uncovered.partition_point(|&(_, track)| track > edge.track));
        uncovered.push((bottom, edge.track));
    }
    edges
}

impl FlowView {
    pub fn show(&mut self, ui: &mut Ui, cx: &mut PanelContext, viewed: &ViewedProgram, facts: &ProgramFacts) {
        let (program, palette) = (&viewed.program, Palette::of(ui));
        let edges = &*self.edges.get(viewed.key(), || route(program));
        let selected = viewed.index().map(|index| program.block_of(index));
        let tracks = edges.each_ref().map(|side| side.iter().map(|edge| edge.track).max().unwrap_or(0) as f32);
        let [right, left] = tracks.map(|tracks| (tracks * TRACK).min(WIDEST_SIDE));
        let indent = |block| facts.loops.depth(block).min(MAX_INDENT) as f32 * INDENT;
        let column = NODE.x + if facts.loops.count() > 0 { MAX_INDENT as f32 * INDENT } else { 0.0 };
        let area = self.scroll.area(ui, (viewed.key(), selected), PITCH, || selected.map(BlockId::index));
        area.id_salt(viewed.id).show_viewport(ui, |ui, viewport| {
            let width = left + column + right + 16.0;
            let size = vec2(width.max(ui.available_width()), program.blocks.len() as f32 * PITCH);
            let (canvas, _) = ui.allocate_exact_size(size, Sense::hover());
            let x = canvas.center().x - width / 2.0 + 8.0 + left;
            let node = |block: BlockId| {
                Rect::from_min_size(pos2(x + indent(block), canvas.top() + 4.0 + block.0 as f32 * PITCH), NODE)
            };
            let in_view = (viewport.top() / PITCH) as u32
                ..((viewport.bottom() / PITCH) as u32 + 1).min(program.blocks.len() as u32);
            self.scroll.in_view = in_view.start as usize..in_view.end as usize + 1;
            let stroke = |from, to, usual: Color32| match selected.is_some_and(|block| block == from || block == to) {
                true => Stroke::new(2.0, palette.accent),
                false => Stroke::new(1.0, usual),
            };
            let crosses_view =
                |edge: &&Edge| edge.from.min(edge.to).0 < in_view.end && edge.from.max(edge.to).0 >= in_view.start;
            let rise = vec2(0.0, 7.0);
            for edge in edges[0].iter().filter(crosses_view) {
                let (from, to) = (node(edge.from).right_center() + rise, node(edge.to).right_center() - rise);
                let track = x + column + 4.0 + right * edge.track as f32 / tracks[0];
                detour(ui, from, track, to, stroke(edge.from, edge.to, palette.weak));
            }
            for edge in edges[1].iter().filter(crosses_view) {
                let (from, to) = (node(edge.from).left_center() + rise, node(edge.to).left_center() - rise);
                let track = x - 4.0 - left * edge.track as f32 / tracks[1];
                detour(ui, from, track, to, stroke(edge.from, edge.to, palette.pipeline));
            }
            for block in in_view.clone().map(BlockId) {
                if let Some(next) = program.block(block).terminator.successors().find(|next| next.0 == block.0 + 1) {
                    let middle = node(block).center().x.min(node(next).center().x);
                    let ends = vec![pos2(middle, node(block).bottom()), pos2(middle, node(next).top())];
                    arrow(ui, ends, stroke(block, next, palette.weak));
                }
                show_node(ui, cx, viewed, facts, block, node(block));
            }
        });
    }
}

fn detour(ui: &Ui, from: Pos2, track: f32, to: Pos2, stroke: Stroke) {
    arrow(ui, vec![from, pos2(track, from.y), pos2(track, to.y), to], stroke);
}

fn arrow(ui: &Ui, points: Vec<Pos2>, stroke: Stroke) {
    if let [.., before, tip] = points[..] {
        let along = (tip - before).normalized();
        let (base, across) = (tip - 6.0 * along, 3.5 * along.rot90());
        ui.painter().add(Shape::convex_polygon(vec![tip, base - across, base + across], stroke.color, Stroke::NONE));
    }
    ui.painter().line(points, stroke);
}

fn show_node(
    ui: &mut Ui,
    cx: &mut PanelContext,
    viewed: &ViewedProgram,
    facts: &ProgramFacts,
    id: BlockId,
    rect: Rect,
) {
    let (palette, instructions) = (Palette::of(ui), viewed.program.instructions_of(id));
    let (layout, start) = (&viewed.program.layout, instructions[0].offset);
    let (mark, tone) = match () {
        () if !viewed.program.block(id).reachable => ("unreachable".to_owned(), Tone::Warning),
        () if facts.loops.is_header(id) => ("loop header".to_owned(), Tone::Pipeline),
        () if layout.heading(start).is_some() => (layout.address(start).to_string(), Tone::Pipeline),
        () => (start.to_string(), if facts.loops.depth(id) > 0 { Tone::Pipeline } else { Tone::Neutral }),
    };
    let response = ui.interact(rect, ui.scope_id().with(id), Sense::click());
    response.widget_info(|| WidgetInfo::labeled(Role::Button, true, format!("Node {id}, {mark}")));
    let is_selected = viewed.index().is_some_and(|index| viewed.program.block_of(index) == id);
    let outline = if is_selected || response.hovered() { palette.accent } else { palette.border };
    let (painter, inner) = (ui.painter(), rect.shrink2(vec2(8.0, 3.0)));
    let fill = if is_selected { palette.selected } else { palette.tint(tone) };
    painter.rect(rect, RADIUS, fill, Stroke::new(1.0, outline), StrokeKind::Inside);
    painter.text(inner.left_top(), Align2::LEFT_TOP, id, theme::bold_font(12.0), palette.strong);
    painter.text(inner.right_top(), Align2::RIGHT_TOP, mark, FontId::proportional(11.0), palette.tone(tone));
    let last = &instructions[instructions.len() - 1];
    let name =
        last.opcode.mnemonic().trim_start_matches("s_cbranch_").trim_start_matches("s_").trim_end_matches("_b64");
    let ending = if last.branch_target().is_some() || is_jump(last) { name } else { "" };
    let length = format::counted(instructions.len(), "instruction");
    painter.text(inner.left_bottom(), Align2::LEFT_BOTTOM, length, FontId::proportional(11.0), palette.weak);
    painter.text(inner.right_bottom(), Align2::RIGHT_BOTTOM, ending, FontId::monospace(10.5), palette.text);
    if response.clicked() {
        cx.select(viewed.block_link(id));
    }
    response.context_menu(|ui| cx.link_menu(ui, viewed.block_link(id)));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn edges_that_overlap_never_share_a_track() {
        let mut rng = fastrand::Rng::with_seed(1);
        let edge = |from: u32, length: u32| Edge { from: BlockId(from), to: BlockId(from + length), track: 0 };
        let edges = assign_tracks((0..200).map(|_| edge(rng.u32(..300), rng.u32(2..20))).collect());
        for (n, first) in edges.iter().enumerate() {
            let overlaps = |second: &&Edge| first.from < second.to && second.from < first.to;
            assert!(edges[..n].iter().filter(overlaps).all(|second| second.track != first.track));
        }
    }
}
