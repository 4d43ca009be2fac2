//! Memory: a page of guest memory as of the selected event, typed by the descriptor that covers it, with its writers.

use egui::{ComboBox, Key, TextEdit, Ui};

use super::Panel;
use crate::capture::Address;
use crate::gpu::{LastWrite, Writer};
use crate::pm4::{BufferDescriptor, Format, ImageDescriptor, Numeric, Packing, SamplerDescriptor};
use crate::replay::query::{MemoryPage, MemoryQuery, MemoryRow};
use crate::ui::answer::Answer;
use crate::ui::context::PanelContext;
use crate::ui::link::Link;
use crate::ui::theme::Tone;
use crate::ui::widgets::{self, Column, Icon, Table, TableCell, TableContents};
use crate::ui::{describe, format};

const ROWS_IN_PAGE: u64 = 256;
const ROW_BYTES: u64 = 16;
const NOT_CAPTURED: &str = "not captured";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
enum Reading {
    /// As the event's descriptor for this address says, and otherwise as words.
    #[default]
    Described,
    Bytes,
    Words,
    Numbers(Format),
    Buffers,
    Images,
    Samplers,
}

const READINGS: [(Reading, &str); 11] = [
    (Reading::Described, "By descriptor"),
    (Reading::Bytes, "Bytes"),
    (Reading::Words, "Words"),
    (Reading::Numbers(Format::new(Packing::P32_32_32_32, Numeric::Float)), "f32"),
    (Reading::Numbers(Format::new(Packing::P32_32_32_32, Numeric::Uint)), "u32"),
    (Reading::Numbers(Format::new(Packing::P32_32_32_32, Numeric::Sint)), "i32"),
    (Reading::Numbers(Format::new(Packing::P16_16_16_16, Numeric::Float)), "f16"),
    (Reading::Numbers(Format::new(Packing::P16_16_16_16, Numeric::Uint)), "u16"),
    (Reading::Buffers, "Buffer descriptors"),
    (Reading::Images, "Image descriptors"),
    (Reading::Samplers, "Sampler descriptors"),
];

struct MemoryView {
    /// [`Reading::Described`] here means that no descriptor covers the page, so it is shown as words.
    reading: Reading,
    page: MemoryPage,
}

#[derive(Default)]
pub struct MemoryPanel {
    typed: String,
    /// The address that `typed` was last set from.
    typed_for: Option<Address>,
    reading: Reading,
    page: Answer<MemoryView>,
    table: Table,
}

impl Panel for MemoryPanel {
    fn show(&mut self, ui: &mut Ui, cx: &mut PanelContext) {
        ui.add_enabled_ui(cx.event().is_some(), |ui| widgets::toolbar(ui, |ui| self.address_bar(ui, cx)));
        let (Some(event), Some(address)) = (cx.event(), cx.selection.address) else {
            let hint = "Click any address, or type one above, to see what it holds and who wrote it last.";
            return widgets::empty(ui, Icon::MemoryStick, "No address", hint);
        };
        let reading = self.reading;
        let by_descriptor = reading == Reading::Described;
        let query = |event| MemoryQuery {
            event,
            start: address,
            rows: ROWS_IN_PAGE,
            row_bytes: reading.bytes(),
            by_descriptor,
        };
        let reply = self.page.at_event_then(cx, reading, query, move |page: MemoryPage| MemoryView {
            reading: page.described.as_ref().map_or(reading, |&(format, _)| Reading::Numbers(format)),
            page,
        });
        let Some(view @ MemoryView { page, reading }) = reply.or_explain(ui) else { return };
        let columns = view.columns();
        let cell = |row: usize, column| view.cell(&page.rows[row], column, columns.len());
        let rows = TableContents::new("memory", &columns, page.rows.len(), &cell).part_of(page.total_rows);
        let rows = rows.version((event, page.rows[0].address, reading));
        widgets::toolbar(ui, |ui| {
            view.caption(ui, cx, address);
            self.table.controls(ui, cx, &rows);
        });
        ui.push_id((page.rows[0].address, reading), |ui| self.table.body(ui, cx, &rows));
    }

    fn follow(&mut self, link: Link, _: &mut PanelContext) -> bool {
        matches!(link, Link::Address(_))
    }
}

impl MemoryPanel {
    fn address_bar(&mut self, ui: &mut Ui, cx: &mut PanelContext) {
        if std::mem::replace(&mut self.typed_for, cx.selection.address) != cx.selection.address {
            self.typed = cx.selection.address.map(|address| address.to_string()).unwrap_or_default();
        }
        let field = TextEdit::singleline(&mut self.typed).font(egui::TextStyle::Monospace).hint_text("0x…");
        let field = ui.add(field.desired_width(150.0).margin(4)).accessible_name("Address");
        if field.lost_focus() && ui.input(|input| input.key_pressed(Key::Enter)) {
            match parse_address(&self.typed) {
                Some(address) => cx.go(Link::Address(address)),
                None => cx.error(format!(
                    "{:?} is not an address. Write it in decimal, or in hexadecimal after 0x.",
                    self.typed
                )),
            }
        }
        let name = READINGS.iter().find(|(reading, _)| *reading == self.reading).map_or("", |(_, name)| name);
        let menu = ComboBox::from_id_salt("reading").selected_text(name).show_ui(ui, |ui| {
            READINGS.into_iter().for_each(|(reading, name)| _ = ui.selectable_value(&mut self.reading, reading, name));
        });
        menu.response.accessible_name("Read as");
    }
}

fn parse_address(text: &str) -> Option<Address> {
    let text = text.trim().to_lowercase().replace(['_', '`'], "");
    text.strip_prefix("0x").map_or_else(|| text.parse(), |hex| u64::from_str_radix(hex, 16)).ok().map(Address::new)
}

impl MemoryView {
    fn caption(&self, ui: &mut Ui, cx: &mut PanelContext, address: Address) {
        let (shown, total) = (self.page.rows.len() as u64, self.page.total_rows);
        let step = shown.max(ROWS_IN_PAGE) * self.page.stride;
        if widgets::icon_button(ui, Icon::ChevronUp, "Previous page").clicked() {
            cx.select(Link::Address(Address::new(address.get().saturating_sub(step))));
        }
        if widgets::icon_button(ui, Icon::ChevronDown, "Next page").clicked() {
            cx.select(Link::Address(address + shown * self.page.stride));
        }
        match shown < total {
            true => ui.label(format!("{} of {} rows", format::count(shown), format::count(total))),
            false => ui.label(format::counted(shown as usize, "row")),
        };
        if let Some(mapping) = self.page.mapping {
            ui.weak(format!("In {} mapped at", format::bytes(mapping.bytes)));
            cx.link(ui, Link::Address(mapping.start));
        } else {
            ui.weak("Nothing is mapped here as of this event.");
        }
        if let Some((_, source)) = &self.page.described {
            widgets::badge(ui, Tone::Accent, source);
        }
    }

    fn columns(&self) -> Vec<Column> {
        let values = match self.reading {
            Reading::Numbers(format) => {
                ["x", "y", "z", "w"][..format.channel_count()].iter().map(|it| Column::new(it, 76.0)).collect()
            }
            Reading::Described | Reading::Words => {
                ["+0", "+4", "+8", "+12"].map(|title| Column::new(title, 66.0)).into()
            }
            Reading::Bytes => vec![Column::new("Bytes", 348.0)],
            Reading::Buffers | Reading::Images => vec![Column::new("Base", 110.0), Column::new("Fields", 420.0)],
            Reading::Samplers => vec![Column::new("Fields", 520.0)],
        };
        [vec![Column::new("Address", 108.0)], values, vec![Column::new("Last written by", 100.0)]].concat()
    }

    fn cell(&self, row: &MemoryRow, column: usize, columns: usize) -> TableCell {
        match (column, &row.bytes, row.writer) {
            (0, ..) => TableCell::code(row.address),
            (_, None, _) if column + 1 == columns => TableCell::text(NOT_CAPTURED),
            (_, None, _) => TableCell::code("··"),
            (_, Some(bytes), _) if column + 1 < columns => self.reading.cell(bytes, column - 1),
            (.., Some(LastWrite { writer: Writer::Event(event), .. })) => TableCell::Link(Link::Event(event)),
            (.., Some(LastWrite { writer: Writer::Cpu, frame })) => TableCell::Text(format!("CPU, frame {frame}")),
            (.., None) => TableCell::text("never written"),
        }
    }
}

impl Reading {
    fn bytes(self) -> u64 {
        match self {
            Self::Numbers(format) => format.bytes().into(),
            Self::Images => 32,
            _ => ROW_BYTES,
        }
    }

    fn cell(self, bytes: &[u8], index: usize) -> TableCell {
        fn words<const N: usize>(bytes: &[u8]) -> [u32; N] {
            std::array::from_fn(|word| u32::from_le_bytes(bytes.as_chunks().0[word]))
        }
        let listed = |fields: Vec<describe::NamedValue>| {
            TableCell::Text(
                fields.into_iter().map(|(name, value)| format!("{name} {value}")).collect::<Vec<_>>().join(" · "),
            )
        };
        match (self, index) {
            (Self::Described | Self::Words, _) => TableCell::Code(format!("{:08x}", words::<4>(bytes)[index])),
            (Self::Bytes, _) => {
                TableCell::Code(bytes.iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().join(" "))
            }
            (Self::Numbers(format), _) => match format.number(format.decode(bytes)[index]) {
                number if format.numeric.is_integer() => TableCell::code(number),
                number => TableCell::Code(format::real(number as f32)),
            },
            (Self::Buffers, 0) => TableCell::Link(Link::Address(BufferDescriptor::decode(words(bytes)).base)),
            (Self::Buffers, _) => listed(describe::buffer_fields(&BufferDescriptor::decode(words(bytes)))),
            (Self::Images, 0) => TableCell::Link(Link::Address(ImageDescriptor::decode(words(bytes)).base)),
            (Self::Images, _) => listed(describe::image_fields(&ImageDescriptor::decode(words(bytes)))),
            (Self::Samplers, _) => listed(describe::sampler_fields(&SamplerDescriptor::decode(words(bytes)))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_are_read_as_debuggers_print_them() {
        let expected = Some(Address::new(0x8000_1000_0000));
        for text in ["0x800010000000", " 0XFFFF8000`10000000 ", "0x8000_1000_0000", "140737756790784"] {
            assert_eq!(parse_address(text), expected, "{text}");
        }
        assert_eq!(parse_address("80001000a"), None);
    }
}
