//! The wave's registers, with what the last instruction changed marked.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::Arc;

use egui::{Align2, Color32, Rect, Response, Role, ScrollArea, Sense, TextStyle, Ui, WidgetInfo, pos2, vec2};

use super::{LINE, formats};
use crate::interpret::{Debugger, Wave};
use crate::isa::{RegisterSet, Sgpr, Vgpr, WaveRegister};
use crate::refusal::Stage;
use crate::session::RegisterFormat;
use crate::ui::context::PanelContext;
use crate::ui::link::Link;
use crate::ui::memo::Memo;
use crate::ui::program::ByPointer;
use crate::ui::theme::{Palette, Tone};

const NAME_WIDTH: f32 = 36.0;

/// What the user chose in a register's menu.
#[derive(Clone, Copy)]
pub enum RegisterAction {
    /// `None` gives it the toolbar's format again.
    SetFormat(WaveRegister, Option<RegisterFormat>),
    Watch(WaveRegister),
    /// The number is a VGPR's lane.
    GoToLastWrite(WaveRegister, usize),
}

/// One word of a register or of LDS.
pub struct ShownWord {
    pub name: String,
    pub now: u32,
    pub before: u32,
    /// It is in an inactive lane, or was never written.
    pub is_dim: bool,
}

impl ShownWord {
    pub fn show(&self, ui: &mut Ui, rect: Rect, format: RegisterFormat) -> Response {
        let (palette, text, changed) = (Palette::of(ui), formats::text(format, self.now), self.now != self.before);
        let response = ui.interact(rect, ui.scope_id().with(&self.name), Sense::CLICK);
        let label = || format!("{} = {text}{}", self.name, if changed { ", changed" } else { "" });
        response.widget_info(|| WidgetInfo::labeled(Role::Label, true, label()));
        if changed {
            ui.painter().rect_filled(rect.shrink(1.0), 2, palette.tint(Tone::Warning));
        }
        let colour = if changed {
            palette.warning
        } else if self.is_dim {
            palette.weak.gamma_multiply(0.6)
        } else {
            palette.text
        };
        paint(ui, rect.right_center() - vec2(4.0, 0.0), Align2::RIGHT_CENTER, text, colour);
        response.on_hover_ui(|ui| {
            let all_ways = |word: u32| format!("{word:#010x}  {}  {:?}", word.cast_signed(), f32::from_bits(word));
            ui.monospace(format!("{}\n{}", self.name, all_ways(self.now)));
            changed.then(|| ui.monospace(format!("was\n{}", all_ways(self.before))));
        })
    }
}

pub fn paint(ui: &Ui, at: egui::Pos2, anchor: Align2, text: impl ToString, colour: Color32) {
    ui.painter().text(at, anchor, text, TextStyle::Monospace.resolve(ui.style()), colour);
}

#[derive(Default)]
pub struct RegisterView {
    /// The registers that the program uses.
    named: Memo<ByPointer, (Vec<Sgpr>, Vec<Vgpr>)>,
    /// The step at which the changed registers were last brought into view.
    followed: Option<usize>,
}

impl RegisterView {
    /// `usual` is the format of the registers that have none of their own.
    pub fn show(
        &mut self,
        ui: &mut Ui,
        cx: &mut PanelContext,
        debugger: &Debugger,
        (own, usual): (&BTreeMap<String, RegisterFormat>, RegisterFormat),
    ) -> Option<RegisterAction> {
        let (scalars, vectors) = &*self.named.get(ByPointer(Arc::clone(debugger.group().program())), || {
            let named = debugger.registers();
            let vectors = named
                .iter()
                .filter_map(|it| if let WaveRegister::Vector(register) = it { Some(register) } else { None });
            let is_listed = |it: &Sgpr| it.index() < Sgpr::M0.index() && ![Sgpr::VCC_LO, Sgpr::VCC_HI].contains(it);
            (named.sgprs().filter(is_listed).collect(), vectors.collect())
        });
        let now = debugger.wave();
        let before = debugger.previous().map_or(now, |(group, step)| &group.waves()[step.wave]);
        let follows = self.followed.replace(debugger.position()) != Some(debugger.position());
        let view = WaveSnapshot { now, before, own, usual, follows, action: Cell::new(None) };
        view.flags(ui);
        ui.spacing_mut().item_spacing.y = 0.0;
        let area = ScrollArea::vertical().id_salt("scalars").auto_shrink([false, true]).min_scrolled_height(LINE);
        area.max_height(0.38 * ui.available_height()).show(ui, |ui| {
            view.descriptors(ui, cx, scalars);
            view.scalars(ui, scalars);
        });
        ui.separator();
        // A stepped pixel's wave holds only its quad.
        let stage = debugger.group().program().setup.stage;
        let lanes = if stage == Stage::Pixel { 4 } else { now.lanes() };
        view.vectors(ui, vectors, lanes, (stage != Stage::Compute).then_some(debugger.lane));
        view.action.get()
    }
}

struct WaveSnapshot<'a> {
    now: &'a Wave,
    before: &'a Wave,
    own: &'a BTreeMap<String, RegisterFormat>,
    usual: RegisterFormat,
    /// Whether to scroll to what changed.
    follows: bool,
    action: Cell<Option<RegisterAction>>,
}

impl WaveSnapshot<'_> {
    fn format(&self, register: impl ToString) -> RegisterFormat {
        self.own.get(&register.to_string()).copied().unwrap_or(self.usual)
    }

    /// The columns are as wide as the widest format among `registers` needs.
    fn width<R: ToString + Copy>(&self, registers: &[R]) -> f32 {
        registers.iter().map(|&it| formats::width(self.format(it))).fold(formats::width(self.usual), f32::max)
    }

    fn menu(&self, response: &Response, register: WaveRegister, lane: usize, has_format: bool) {
        response.context_menu(|ui| {
            let choose = |clicked: bool, action| self.action.set(self.action.get().or(clicked.then_some(action)));
            choose(ui.button("Go to its last write").clicked(), RegisterAction::GoToLastWrite(register, lane));
            choose(ui.button("Watch").clicked(), RegisterAction::Watch(register));
            if !has_format {
                return;
            }
            ui.separator();
            let own = self.own.get(&register.to_string()).copied();
            for (format, name) in formats::ALL.into_iter().filter(|&(format, _)| fits(format, register)) {
                let action = RegisterAction::SetFormat(register, Some(format).filter(|_| own != Some(format)));
                choose(
                    ui.selectable_label(own == Some(format), format!("As {}", name.to_lowercase())).clicked(),
                    action,
                );
            }
        });
    }

    /// Decodes the scalar registers that are read as an address or a descriptor.
    fn descriptors(&self, ui: &mut Ui, cx: &mut PanelContext, registers: &[Sgpr]) {
        for &first in registers {
            let format = self.format(first);
            if formats::words(format) == 1 || !fits(format, WaveRegister::Scalar(first)) {
                continue;
            }
            let (address, fields) = formats::decoded(format, |word| self.now.scalar(first.plus(word as u8)));
            let fields: Vec<_> = fields.into_iter().map(|(name, value)| format!("{name} {value}")).collect();
            ui.horizontal_wrapped(|ui| {
                ui.label(
                    egui::RichText::new(RegisterSet::scalars(first, formats::words(format)).to_string())
                        .monospace()
                        .weak(),
                );
                match address {
                    Some(address) if cx.engine.is_some() => _ = cx.link(ui, Link::Address(address)),
                    _ => _ = address.map(|address| ui.monospace(address.to_string())),
                }
                ui.label(fields.join(" · "));
            });
        }
    }

    fn flags(&self, ui: &mut Ui) {
        let (digits, palette) = (self.now.lanes() / 4, Palette::of(ui));
        let values =
            |wave: &Wave| [wave.exec(), wave.mask(Sgpr::VCC_LO), wave.scc.into(), wave.scalar(Sgpr::M0).into()];
        let [exec, vcc, m0] = [Sgpr::EXEC_LO, Sgpr::VCC_LO, Sgpr::M0].map(WaveRegister::Scalar);
        let names = [("exec", digits, exec), ("vcc", digits, vcc), ("scc", 1, WaveRegister::Scc), ("m0", 8, m0)];
        ui.horizontal_wrapped(|ui| {
            for (((name, digits, register), now), before) in
                names.into_iter().zip(values(self.now)).zip(values(self.before))
            {
                let text = egui::RichText::new(format!("{name} {now:0digits$x}")).monospace();
                let marked = text.clone().color(palette.warning).background_color(palette.tint(Tone::Warning));
                let label = egui::Label::new(if now == before { text } else { marked }).extend().sense(Sense::CLICK);
                self.menu(&ui.add(label), register, 0, false);
                ui.add_space(4.0);
            }
        });
    }

    fn scalars(&self, ui: &mut Ui, registers: &[Sgpr]) {
        let width = NAME_WIDTH + self.width(registers);
        for row in registers.chunks(((ui.available_width() / width) as usize).max(1)) {
            let (line, _) = ui.allocate_exact_size(vec2(ui.available_width(), LINE), Sense::hover());
            for (column, &register) in row.iter().enumerate() {
                let value = line.min + vec2(column as f32 * width + NAME_WIDTH, 0.0);
                paint(ui, value + vec2(0.0, LINE / 2.0), Align2::RIGHT_CENTER, register, Palette::of(ui).weak);
                let word = ShownWord {
                    name: register.to_string(),
                    now: self.now.scalar(register),
                    before: self.before.scalar(register),
                    is_dim: false,
                };
                let cell =
                    word.show(ui, Rect::from_min_size(value, vec2(width - NAME_WIDTH, LINE)), self.format(register));
                self.menu(&cell, WaveRegister::Scalar(register), 0, true);
                if self.follows && word.now != word.before {
                    ui.scroll_to_rect(line, None);
                }
            }
        }
    }

    /// Draws a row for each register and a column for each lane. The headings do not scroll.
    fn vectors(&self, ui: &mut Ui, registers: &[Vgpr], lanes: usize, own_lane: Option<usize>) {
        let (width, palette) = (self.width(registers), Palette::of(ui));
        ScrollArea::both().id_salt("vectors").auto_shrink(false).show_viewport(ui, |ui, viewport| {
            let size = vec2(NAME_WIDTH + width * lanes as f32, LINE * (registers.len() + 1) as f32);
            let origin = ui.allocate_exact_size(size, Sense::hover()).0.min + vec2(NAME_WIDTH, LINE);
            let cell = |row: usize, lane: usize| {
                Rect::from_min_size(origin + vec2(lane as f32 * width, row as f32 * LINE), vec2(width, LINE))
            };
            let rows = (viewport.top() / LINE) as usize..registers.len().min((viewport.bottom() / LINE) as usize);
            let columns = (viewport.left() / width) as usize..lanes.min((viewport.right() / width) as usize + 1);
            for (row, lane) in rows.clone().flat_map(|row| columns.clone().map(move |lane| (row, lane))) {
                let [now, before] = [self.now, self.before].map(|wave| wave.vector(registers[row], lane));
                let name = format!("{} lane {lane}", registers[row]);
                let word = ShownWord { name, now, before, is_dim: self.now.exec() >> lane & 1 == 0 };
                let shown = word.show(ui, cell(row, lane), self.format(registers[row]));
                self.menu(&shown, WaveRegister::Vector(registers[row]), lane, true);
            }
            let corner =
                Rect::from_min_size(origin - vec2(NAME_WIDTH, LINE) + viewport.min.to_vec2(), vec2(NAME_WIDTH, LINE));
            ui.painter().rect_filled(corner.with_max_y(corner.top() + viewport.height()), 0, palette.panel);
            for row in rows {
                let at = pos2(corner.right(), cell(row, 0).center().y);
                paint(ui, at, Align2::RIGHT_CENTER, registers[row], palette.weak);
            }
            ui.painter().rect_filled(corner.with_max_x(corner.left() + viewport.width()), 0, palette.panel);
            for lane in columns {
                let colour = if own_lane == Some(lane) { palette.accent } else { palette.weak };
                let at = pos2(cell(0, lane).right() - 4.0, corner.center().y);
                paint(ui, at, Align2::RIGHT_CENTER, format!("lane {lane}"), colour);
            }
            ui.painter().rect_filled(corner, 0, palette.panel);
            let has_changed = |&register: &Vgpr| {
                (0..lanes).any(|lane| self.now.vector(register, lane) != self.before.vector(register, lane))
            };
            if let Some(row) = self.follows.then(|| registers.iter().position(has_changed)).flatten() {
                let target = cell(row, own_lane.unwrap_or((viewport.center().x / width) as usize).min(lanes - 1));
                ui.scroll_to_rect(target.expand2(vec2(NAME_WIDTH, LINE)), None);
            }
        });
    }
}

/// An address or a descriptor needs that many general scalar registers.
fn fits(format: RegisterFormat, register: WaveRegister) -> bool {
    let words = usize::from(formats::words(format));
    words == 1 || matches!(register, WaveRegister::Scalar(first) if first.index() + words <= Sgpr::GENERAL_COUNT)
}
