//! The programs, user data, descriptors and targets of one event.

use egui::collapsing_header::CollapsingState;
use egui::{Label, RichText, Ui};

use super::fixed_function::fixed_function;
use crate::capture::Span;
use crate::gpu::{BoundRange, BoundTarget, BoundTexture, EventReport, ProgramUse, StageInspection, TargetRole};
use crate::pm4::SamplerDescriptor;
use crate::replay::query::BoundState;
use crate::translate::Usage;
use crate::ui::context::PanelContext;
use crate::ui::describe::{self, NamedValue};
use crate::ui::glossary::Term;
use crate::ui::link::Link;
use crate::ui::theme::{self, Palette, Tone};
use crate::ui::widgets::{self, Explained};
use crate::ui::{digest, format};

const NAME_WIDTH: f32 = 86.0;

pub fn show(bound: &BoundState, ui: &mut Ui, cx: &mut PanelContext) {
    ui.spacing_mut().item_spacing.y = 2.0;
    ui.spacing_mut().interact_size.y = 18.0;
    summary(bound, ui, cx);
    let Some(report) = bound.executed.reports.last() else {
        ui.add_space(8.0);
        let reason = match bound.executed.skipped {
            true => "This event was left out: it is hidden, or its predicate failed.",
            false => "This event runs no program. Select a draw or a dispatch to see what it binds.",
        };
        ui.add(Label::new(RichText::new(reason).weak()).wrap());
        return;
    };
    for used in &report.programs {
        ui.push_id(used.stage, |ui| stage(bound, ui, cx, used, report));
    }
    if !report.targets.is_empty() {
        heading(ui, "Targets");
        report.targets.iter().for_each(|target| target_row(ui, cx, target));
    }
    if let Some((_, state)) = &bound.draw {
        heading(ui, "Fixed function");
        fields(ui, &fixed_function(state));
    }
}

fn summary(bound: &BoundState, ui: &mut Ui, cx: &mut PanelContext) {
    let Some(event) = cx.journal.outline.event(bound.event) else { return };
    let outcome = cx.journal.outcome(bound.event).unwrap_or_default();
    widgets::toolbar(ui, |ui| {
        ui.label(theme::bold(digest::title(event)).color(Palette::of(ui).strong));
        for style in digest::mark_styles(outcome.marks) {
            widgets::badge(ui, style.tone, style.word).explained(style.term);
        }
    });
    row(ui, "packet", |ui| cx.link_as(ui, Link::Packet(bound.event, event.packet), event.opcode.to_string()));
    let regions: Vec<&str> = cx.journal.outline.markers_at(bound.event).map(|marker| marker.name.as_str()).collect();
    if !regions.is_empty() {
        fields(ui, &[("marker", regions.into_iter().rev().collect::<Vec<_>>().join(" › "))]);
    }
    if let Some(refused) = cx.journal.refusals.at(bound.event).next() {
        row(ui, "refused", |ui| cx.link_as(ui, Link::Refusal(bound.event), refused.refusal.kind.name()));
    }
    if let Some(pipeline) = outcome.pipeline {
        row(ui, "pipeline", |ui| cx.link(ui, Link::Pipeline(pipeline)));
    }
    if let Some(span) = bound.executed.written {
        row(ui, "writes to", |ui| cx.link(ui, Link::Address(span.start)));
    }
    if let Some((call, state)) = &bound.draw {
        if bound.has_known_primitive {
            fields(ui, &[("primitive", format!("{:?}", state.primitive))]);
        }
        if let Some(indices) = call.indices {
            row(ui, "indices", |ui| {
                cx.link(ui, Link::Address(indices.address));
                ui.weak(format!("{}-bit", indices.format.bytes() * 8));
            });
        }
    }
    if let Some([x, y, z]) = bound.group_size {
        fields(ui, &[("group size", format!("{x}×{y}×{z}"))]);
    }
    if let Some(time) = outcome.device_time {
        row(ui, "device time", |ui| {
            ui.label(format::duration(time)).explained(Term::DeviceTime);
            cx.journal.pass_time(bound.event).map(|pass| ui.weak(format!("of {} in its pass", format::duration(pass))))
        });
    }
}

fn stage(bound: &BoundState, ui: &mut Ui, cx: &mut PanelContext, used: &ProgramUse, report: &EventReport) {
    let journal = cx.journal;
    let programs = journal.outcome(bound.event).unwrap_or_default().programs;
    let id = programs.into_iter().flatten().find(|&id| journal.program(id).is_some_and(|it| it.stage == used.stage));
    let program = bound.stages.iter().find(|(stage, _)| *stage == used.stage).map(|(_, program)| program);
    heading(ui, &format!("{:?} stage", used.stage));
    row(ui, "program", |ui| {
        id.map(|id| cx.link(ui, Link::Program(id)));
        program.map(|program| ui.weak(if program.wave32 { "wave32" } else { "wave64" }));
    });
    if let Some(words) = program.map(|program| &program.user_data).filter(|words| !words.is_empty()) {
        let summary = |ui: &mut Ui| _ = ui.label(format::counted(words.len(), "word")).explained(Term::UserData);
        folded(ui, "user data", summary, |ui| {
            for (index, word) in words.iter().enumerate() {
                row(ui, &format!("    {index}"), |ui| ui.monospace(format!("{word:#010x}")));
            }
        });
    }
    let ranges = || report.ranges.iter().filter(|range| range.stage == used.stage);
    let is_touched = |range: &&BoundRange| range.paged && range.span.bytes > 0;
    for (index, range) in ranges().filter(|range| !is_touched(range)).enumerate() {
        ui.push_id(index, |ui| range_rows(ui, cx, range));
    }
    for (name, usage) in [("paged reads", Usage::Read), ("paged writes", Usage::Written)] {
        let spans = ranges().filter(is_touched).filter(|range| range.usage == usage).map(|range| range.span);
        touched_rows(ui, cx, name, &Vec::from_iter(spans));
    }
    for (index, texture) in report.textures.iter().filter(|texture| texture.stage == used.stage).enumerate() {
        texture_rows(ui, cx, index, texture);
    }
    let is_unbound = report.textures.iter().all(|texture| texture.stage != used.stage);
    match bound.refused.iter().find(|found| found.stage == used.stage) {
        Some(found) if is_unbound => unbound_rows(ui, cx, found),
        None if !report.refusals.is_empty() => fields(ui, &[("descriptors", "unknown, as the code is refused".into())]),
        _ => {}
    }
}

/// The images of a refused event, which never became textures.
fn unbound_rows(ui: &mut Ui, cx: &mut PanelContext, found: &StageInspection) {
    for (index, (image, sampler)) in found.images.iter().enumerate() {
        let summary = |ui: &mut Ui| _ = cx.link(ui, Link::Address(image.base));
        folded(ui, &format!("image {index}"), summary, |ui| nested_fields(ui, &describe::image_fields(image)));
        sampler.inspect(|sampler| sampler_rows(ui, index, sampler));
    }
    if !found.left_out.is_empty() {
        fields(ui, &[("found without", format::counted(found.left_out.len(), "refused instruction"))]);
    }
}

fn sampler_rows(ui: &mut Ui, index: usize, sampler: &SamplerDescriptor) {
    let summary = |ui: &mut Ui| _ = ui.add(Label::new(describe::sampler(Some(*sampler))).truncate());
    folded(ui, &format!("sampler {index}"), summary, |ui| nested_fields(ui, &describe::sampler_fields(sampler)));
}

/// What a program read, or wrote, through the page table.
fn touched_rows(ui: &mut Ui, cx: &mut PanelContext, name: &str, spans: &[Span]) {
    const MAX_ROWS: usize = 100;
    if spans.is_empty() {
        return;
    }
    let bytes = format::bytes(spans.iter().map(|span| span.bytes).sum());
    let summary = |ui: &mut Ui| _ = ui.label(format!("{bytes} in {}", format::counted(spans.len(), "range")));
    folded(ui, name, summary, |ui| {
        for span in spans.iter().take(MAX_ROWS) {
            row(ui, &format!("    {}", format::bytes(span.bytes)), |ui| cx.link(ui, Link::Address(span.start)));
        }
        if spans.len() > MAX_ROWS {
            row(ui, "", |ui| ui.weak(format!("and {} more", spans.len() - MAX_ROWS)));
        }
    });
}

fn range_rows(ui: &mut Ui, cx: &mut PanelContext, range: &BoundRange) {
    let name = match (range.slot, range.descriptor, range.usage) {
        (Some(slot), ..) => format!("slot {}", slot.0),
        // It stands in for a descriptor that is null, or that differs between lanes.
        _ if range.span.bytes == 0 && !range.paged => return,
        (None, Some(_), _) => "buffer".to_owned(),
        (None, None, Usage::Written) => "image store".to_owned(),
        (None, None, _) => "image read".to_owned(),
    };
    let summary = |ui: &mut Ui| {
        cx.link(ui, Link::Address(range.span.start));
        ui.weak(if range.paged { "paged".to_owned() } else { format::bytes(range.span.bytes) });
        if range.usage == Usage::Written {
            widgets::badge(ui, Tone::Warning, "writable");
        }
    };
    match &range.descriptor {
        Some(descriptor) => folded(ui, &name, summary, |ui| nested_fields(ui, &describe::buffer_fields(descriptor))),
        None => row(ui, &name, summary),
    }
}

fn texture_rows(ui: &mut Ui, cx: &mut PanelContext, index: usize, texture: &BoundTexture) {
    let image = &texture.image;
    let shared = std::cell::RefCell::new(cx);
    let summary = |ui: &mut Ui| {
        shared.borrow_mut().link(ui, Link::Texture(texture.texture));
        ui.add(Label::new(RichText::new(format!("{}×{}", image.width, image.height)).weak()).truncate());
    };
    folded(ui, &format!("image {index}"), summary, |ui| {
        row(ui, "    address", |ui| shared.borrow_mut().link(ui, Link::Address(image.base)));
        nested_fields(ui, &describe::image_fields(image));
    });
    texture.sampler.inspect(|sampler| sampler_rows(ui, index, sampler));
}

fn target_row(ui: &mut Ui, cx: &mut PanelContext, target: &BoundTarget) {
    let name = match target.role {
        TargetRole::Colour(index) => format!("colour {index}"),
        role => format!("{role:?}").to_lowercase(),
    };
    let surface = target.plane.surface;
    let [width, height, _] = surface.level_extent(target.plane.level);
    let summary = |ui: &mut Ui| {
        cx.link(ui, Link::Address(surface.base));
        ui.add(Label::new(RichText::new(format!("{width}×{height}")).weak()).truncate());
    };
    let details = [
        ("format", surface.format.to_string()),
        ("tiling", surface.swizzle.to_string()),
        ("level", format!("{} of {}", target.plane.level, surface.levels)),
        ("slice", format!("{} of {}", target.plane.slice, surface.slices)),
        ("written", target.written.to_string()),
    ];
    folded(ui, &name, summary, |ui| nested_fields(ui, &details));
}

fn heading(ui: &mut Ui, title: &str) {
    ui.add_space(3.0);
    ui.separator();
    ui.label(theme::bold(title).color(Palette::of(ui).strong));
}

fn name_cell(ui: &mut Ui, name: &str, sense: egui::Sense) -> egui::Response {
    let (rect, response) = ui.allocate_exact_size(egui::vec2(NAME_WIDTH + 12.0, 18.0), sense);
    response.widget_info(|| egui::WidgetInfo::labeled(egui::Role::Label, true, name));
    let font = egui::TextStyle::Body.resolve(ui.style());
    ui.painter().text(rect.left_center(), egui::Align2::LEFT_CENTER, name, font, Palette::of(ui).weak);
    response
}

fn row<R>(ui: &mut Ui, name: &str, value: impl FnOnce(&mut Ui) -> R) {
    ui.horizontal(|ui| {
        name_cell(ui, name, egui::Sense::hover());
        value(ui);
    });
}

fn fields(ui: &mut Ui, fields: &[NamedValue]) {
    for (name, value) in fields {
        row(ui, name, |ui| ui.add(Label::new(value).truncate()));
    }
}

fn nested_fields(ui: &mut Ui, fields: &[NamedValue]) {
    for (name, value) in fields {
        row(ui, &format!("    {name}"), |ui| ui.add(Label::new(value).truncate()));
    }
}

/// A row whose name opens more rows. It stays open from event to event.
fn folded(ui: &mut Ui, name: &str, summary: impl FnOnce(&mut Ui), details: impl FnOnce(&mut Ui)) {
    let mut state = CollapsingState::load_with_default_open(ui.ctx(), ui.make_persistent_id(name), false);
    ui.horizontal(|ui| {
        let cell = name_cell(ui, name, egui::Sense::click()).on_hover_cursor(egui::CursorIcon::PointingHand);
        let icon = if state.is_open() { widgets::Icon::ChevronDown } else { widgets::Icon::ChevronRight };
        let palette = Palette::of(ui);
        let colour = if cell.hovered() { palette.strong } else { palette.weak };
        widgets::paint_icon(ui, cell.rect.right_center() - egui::vec2(5.0, 0.0), icon, 12.0, colour);
        if cell.clicked() {
            state.toggle(ui);
        }
        summary(ui);
    });
    state.store(ui.ctx());
    if state.is_open() {
        details(ui);
    }
}
