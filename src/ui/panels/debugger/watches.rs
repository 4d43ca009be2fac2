//! The watches of the stepped program, and its breakpoints with their conditions.

use egui::{Label, ScrollArea, Ui};

use super::formats;
use crate::interpret::{Debugger, Watch, WatchValue};
use crate::refusal::CodeOffset;
use crate::session::{Debugging, RegisterFormat};
use crate::ui::context::PanelContext;
use crate::ui::program::{ViewedProgram, code};
use crate::ui::theme::Palette;
use crate::ui::widgets::{self, Icon};

const FIELD_WIDTH: f32 = 190.0;
const SYNTAX: &str = "Registers: s4, v1, v1[3] in one lane, s[4:5], exec, vcc, scc, m0, lane, lds[16].\n\
                      Functions: f32, f16, f64, i32, u32, abs, isnan, isinf.\n\
                      Operators are C's. Beside a float, a register is read as a float.";

#[derive(Default)]
pub struct WatchView {
    /// The breakpoint whose condition is to get the keyboard's focus.
    pub to_edit: Option<CodeOffset>,
}

impl WatchView {
    /// Gives a watch that the user wants to run until it is true.
    pub fn show(
        &mut self,
        ui: &mut Ui,
        cx: &mut PanelContext,
        (viewed, debugger): (&ViewedProgram, &Debugger),
        (debugging, usual): (&Debugging, RegisterFormat),
    ) -> Option<Watch> {
        let mut run_to = None;
        ScrollArea::vertical().id_salt("watches").auto_shrink(false).show(ui, |ui| {
            for (index, text) in debugging.watches.iter().enumerate() {
                let format = debugging.formats.get(text).copied().unwrap_or(usual);
                ui.horizontal(|ui| {
                    let mut edited = widgets::text_field(ui, &format!("Watch {}", index + 1), text, "", FIELD_WIDTH).1;
                    if widgets::icon_button(ui, Icon::X, "Remove the watch").clicked() {
                        edited = Some(String::new());
                    }
                    edited.inspect(|text| set_watch(cx, viewed, index, text));
                    let watch = match Watch::parse(text) {
                        Ok(watch) => watch,
                        Err(problem) => return error(ui, &problem),
                    };
                    let runs = widgets::icon_button(ui, Icon::ChevronsRight, "Run until it is true").clicked();
                    ui.add(Label::new(code(values(&watch, debugger, format))).truncate());
                    run_to = run_to.take().or(runs.then_some(watch));
                });
            }
            let (field, added) = widgets::text_field(ui, "New watch", "", "Watch, such as v1 * 0.5", FIELD_WIDTH);
            field.on_hover_text(SYNTAX);
            added.inspect(|text| set_watch(cx, viewed, usize::MAX, text));
            self.breakpoints(ui, cx, viewed);
        });
        run_to
    }

    fn breakpoints(&mut self, ui: &mut Ui, cx: &mut PanelContext, viewed: &ViewedProgram) {
        let sites = cx.setup().breakpoints.iter().copied().filter(|&site| site == viewed.site(site.offset));
        let sites: Vec<_> = sites.collect();
        widgets::section(ui, "Breakpoints");
        if sites.is_empty() {
            ui.weak("Press F9 on an instruction, or click in its margin.");
        }
        for site in sites {
            let condition = cx.setup().conditions.get(&site).cloned().unwrap_or_default();
            ui.horizontal(|ui| {
                let name = format!("Condition at {}", site.offset);
                let (field, edited) = widgets::text_field(ui, &name, &condition, "Always, or v1 > 0.5", FIELD_WIDTH);
                if self.to_edit.take_if(|offset| *offset == site.offset).is_some() {
                    field.request_focus();
                    field.scroll_to_me(None);
                }
                field.on_hover_text(SYNTAX);
                match edited {
                    Some(text) if text.is_empty() => cx.change_setup(|setup| _ = setup.conditions.remove(&site)),
                    Some(text) => cx.change_setup(|setup| _ = setup.conditions.insert(site, text)),
                    None => {}
                }
                if widgets::icon_button(ui, Icon::X, "Clear the breakpoint").clicked() {
                    cx.change_setup(|setup| setup.toggle_breakpoint(site));
                }
                viewed.offset_link(ui, cx, site.offset);
                match (Watch::parse(&condition), viewed.program.instruction_at(site.offset)) {
                    (Err(problem), _) if !condition.is_empty() => error(ui, &format!("{problem}; it always stops")),
                    (_, instruction) => _ = instruction.map(|it| ui.add(Label::new(code(it).weak()).truncate())),
                }
            });
        }
    }
}

/// An empty text removes the watch, and an index past the end adds one.
pub fn set_watch(cx: &mut PanelContext, viewed: &ViewedProgram, index: usize, text: &str) {
    let change = |Debugging { watches, .. }: &mut Debugging| {
        match watches.get_mut(index) {
            Some(watch) => text.clone_into(watch),
            None => watches.push(text.to_owned()),
        }
        watches.retain(|watch| !watch.is_empty());
    };
    cx.change_setup(|setup| setup.change_debugging(viewed.program.hash, change));
}

fn error(ui: &mut Ui, problem: &str) {
    ui.add(Label::new(egui::RichText::new(problem).color(Palette::of(ui).error)).truncate());
}

/// One value if the watched lanes agree, and otherwise each run of lanes with its value.
fn values(watch: &Watch, debugger: &Debugger, format: RegisterFormat) -> String {
    let text = |lane| match watch.value(debugger.group(), debugger.wave(), lane) {
        Some(WatchValue::Word(word)) => formats::text(format, word),
        Some(WatchValue::Integer(number @ 0..10)) => number.to_string(),
        Some(WatchValue::Integer(number)) => format!("{number} ({number:#x})"),
        Some(WatchValue::Float(number)) if f64::from(number as f32) == number => format!("{:?}", number as f32),
        Some(WatchValue::Float(number)) => format!("{number:?}"),
        None => "undefined".to_owned(),
    };
    if !watch.is_per_lane() {
        return text(0);
    }
    let lanes: Vec<_> = debugger.watched_lanes(debugger.wave()).map(|lane| (lane, text(lane))).collect();
    let run_text = |run: &[(usize, String)]| match run {
        [(first, value), .., (last, _)] => format!("{first}–{last}: {value}"),
        _ => format!("{}: {}", run[0].0, run[0].1),
    };
    match &lanes[..] {
        [] => format!("{} in lane {}, which is inactive", text(debugger.lane), debugger.lane),
        [(_, value), rest @ ..] if rest.iter().all(|(_, other)| other == value) => value.clone(),
        _ => Vec::from_iter(lanes.chunk_by(|a, b| a.0 + 1 == b.0 && a.1 == b.1).map(run_text)).join("  "),
    }
}
