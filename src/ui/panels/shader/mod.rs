//! The Shader panel: machine code by block, beside its WGSL, its IR or its control-flow graph.

mod code;
mod colours;
mod compare;
mod editor;
mod find;
mod graph;
mod listing;
mod remarks;
mod toolbar;
mod translation;

use std::ops::Range;
use std::sync::Arc;

use egui::{Rect, ScrollArea, Ui};

use self::compare::Compare;
use self::graph::FlowView;
pub use self::listing::Listing;
use self::translation::TranslationView;
use super::Panel;
use crate::analysis::{Liveness, Loops};
use crate::replay::query::TranslationQuery;
use crate::ui::answer::{Answer, Reply};
use crate::ui::context::PanelContext;
use crate::ui::link::Link;
use crate::ui::playback::Motion;
use crate::ui::program::{TranslatedText, ViewedProgram};
use crate::ui::widgets;

/// The height of a line of code.
const LINE: f32 = 18.0;

/// None if the program was refused before it was translated.
type ShownTranslation = Option<Arc<Result<TranslatedText, String>>>;

/// What is shown beside the machine code.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Side {
    #[default]
    Wgsl,
    Ir,
    Graph,
    Nothing,
}

struct ProgramFacts {
    loops: Loops,
    liveness: Liveness,
}

#[derive(Default)]
pub struct ShaderPanel {
    translated: Answer<ShownTranslation>,
    side: Side,
    listing: Listing,
    translation: TranslationView,
    sets_all_dumps: bool,
    graph: FlowView,
    compare: Compare,
}

impl Panel for ShaderPanel {
    fn show(&mut self, ui: &mut Ui, cx: &mut PanelContext) {
        let Some(viewed) = ViewedProgram::or_explain(ui, cx, "its machine code and its translation") else { return };
        let translated = self.translated(cx, &viewed);
        let source = translated.as_ref().and_then(|it| it.as_deref()?.as_ref().ok());
        let facts = &self.listing.facts(&viewed);
        widgets::toolbar(ui, |ui| {
            toolbar::identity(ui, cx, &viewed, facts);
            ui.separator();
            self.listing.controls(ui, cx, &viewed);
            toolbar::exports(ui, cx, &viewed, source);
            let choices =
                [(Side::Wgsl, "WGSL"), (Side::Ir, "IR"), (Side::Graph, "Graph"), (Side::Nothing, "Code only")];
            widgets::segmented(ui, &mut self.side, &choices);
        });
        self.translation.shows_ir = self.side == Side::Ir;
        toolbar::setup(ui, cx, &viewed, &mut self.sets_all_dumps);
        toolbar::edits(ui, cx, &viewed, &mut self.compare);
        if self.side != Side::Nothing {
            let side = egui::Panel::right("beside").frame(widgets::side_frame()).resizable(true);
            side.default_size(0.46 * ui.available_width()).show(ui, |ui| {
                ui.take_available_space();
                match self.side {
                    Side::Graph => self.graph.show(ui, cx, &viewed, facts),
                    _ => self.translation.show(ui, cx, &viewed, translated.as_ref()),
                }
            });
        }
        self.listing.show(ui, cx, &viewed, None);
        self.compare.show(ui, cx);
    }

    fn follow(&mut self, link: Link, _: &mut PanelContext) -> bool {
        matches!(link, Link::Program(_) | Link::Block(..) | Link::Instruction(..))
    }
}

impl ShaderPanel {
    /// Gives `None` until the answer arrives. Draws with the same pipeline have the same translation.
    fn translated(&mut self, cx: &mut PanelContext, viewed: &ViewedProgram) -> Option<ShownTranslation> {
        if viewed.assessment.is_some() {
            return Some(cx.shared.dumps.source());
        }
        if cx.motion != Motion::Paused {
            return None;
        }
        let (event, stage) = (cx.event()?, viewed.program.setup.stage);
        let draw = cx.journal.outcome(event)?.pipeline.ok_or(event);
        let reply = self.translated.get_then(cx, (viewed.id, draw), TranslationQuery(event, stage), |translated| {
            let translated = translated?;
            Some(Arc::new(TranslatedText::new(&translated.lifted, translated.translation.ok()?)))
        });
        match reply {
            Reply::Failed(error) => Some(Some(Arc::new(Err(error.to_string())))),
            reply => reply.fresh().cloned(),
        }
    }
}

/// Brings a list's selected line into view when the selection changes, and otherwise leaves the scrolling alone.
struct AutoScroll<K> {
    followed: Option<K>,
    in_view: Range<usize>,
}

impl<K> Default for AutoScroll<K> {
    fn default() -> Self {
        Self { followed: None, in_view: 0..0 }
    }
}

impl<K: PartialEq> AutoScroll<K> {
    fn is_new(&self, selection: &K) -> bool {
        self.followed.as_ref() != Some(selection)
    }

    /// `line` finds the selection, in a list whose lines have that height.
    fn area(&mut self, ui: &Ui, selection: K, height: f32, line: impl FnOnce() -> Option<usize>) -> ScrollArea {
        let area = ScrollArea::both().auto_shrink(false);
        if !self.is_new(&selection) {
            return area;
        }
        self.followed = Some(selection);
        let whole = self.in_view.start + 1..self.in_view.end.saturating_sub(2);
        match line().filter(|line| !whole.contains(line)) {
            Some(line) => area.vertical_scroll_offset((line as f32 * height - ui.available_height() / 3.0).max(0.0)),
            None => area,
        }
    }
}

fn monospace_width(ui: &Ui) -> f32 {
    let font = egui::TextStyle::Monospace.resolve(ui.style());
    ui.painter().fonts_mut(|fonts| fonts.glyph_width(&font, '0'))
}

/// A row may be wider than the panel, and a screen reader or a test points at its middle.
fn in_view(ui: &Ui, row: Rect) -> Rect {
    row.with_max_x(row.right().min(ui.clip_rect().right()))
}
