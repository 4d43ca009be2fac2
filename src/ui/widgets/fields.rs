//! Fields whose value counts only once the user has finished. Each change is an undo step, and may start a replay.

use std::cell::Cell;
use std::ops::RangeInclusive;

use egui::{DragValue, Response, TextEdit, TextStyle, Ui};

use crate::ui::context::PanelContext;
use crate::units;

const MIB: f64 = (1u64 << 20) as f64;

/// A number that can be dragged or typed.
pub struct NumberField<'a> {
    /// Its name for screen readers and in messages.
    name: &'a str,
    range: RangeInclusive<u64>,
    is_size: bool,
}

impl<'a> NumberField<'a> {
    pub fn count(name: &'a str, range: RangeInclusive<u32>) -> Self {
        Self { name, range: (*range.start()).into()..=(*range.end()).into(), is_size: false }
    }

    /// It is dragged in MiB, and so is a number that is typed without a unit.
    pub fn size(name: &'a str) -> Self {
        Self { name, range: 0..=1 << 50, is_size: true }
    }

    /// Also gives the new value, once a drag has ended or the typing is confirmed.
    pub fn show(&self, ui: &mut Ui, cx: &mut PanelContext, applied: u64) -> (Response, Option<u64>) {
        let (id, unit) = (ui.make_persistent_id(self.name), if self.is_size { MIB } else { 1.0 });
        let mut value = ui.data_mut(|data| data.remove_temp(id)).unwrap_or(applied as f64 / unit);
        let typed = Cell::new(None);
        let field = DragValue::new(&mut value)
            .range(*self.range.start() as f64 / unit..=*self.range.end() as f64 / unit)
            .clamp_existing_to_range(false)
            .speed(0.5)
            .max_decimals(0)
            .update_while_editing(false)
            .custom_formatter(|value, _| self.text((value * unit).round() as u64))
            .custom_parser(|text| {
                typed.set(Some(self.parse(text)));
                None
            });
        let response = ui.add(field).accessible_name(self.name);
        if response.dragged() {
            ui.data_mut(|data| data.insert_temp(id, value));
            return (response, None);
        }
        let new = match typed.take() {
            Some(parsed) => parsed.map_err(|problem| cx.error(format!("{} is unchanged: {problem}.", self.name))).ok(),
            None => Some((value * unit).round() as u64),
        };
        (response, new.filter(|&new| new != applied))
    }

    /// The exact value, so that confirming it changes nothing.
    fn text(&self, value: u64) -> String {
        let whole = [(20, "MiB"), (10, "KiB"), (0, "B")].into_iter().find(|(bits, _)| value.trailing_zeros() >= *bits);
        whole.filter(|_| self.is_size).map_or(value.to_string(), |(bits, unit)| format!("{} {unit}", value >> bits))
    }

    fn parse(&self, text: &str) -> Result<u64, String> {
        let value = match (self.is_size, text.trim().parse::<f64>()) {
            (true, Ok(_)) => units::size(&format!("{text} MiB"))?,
            (true, Err(_)) => units::size(text)?,
            (false, _) => units::number(text)?,
        };
        let outside =
            || format!("it must be from {} to {}", self.text(*self.range.start()), self.text(*self.range.end()));
        Some(value).filter(|value| self.range.contains(value)).ok_or_else(outside)
    }
}

/// A line of monospaced text. Also gives the new text, once the field has lost the focus.
pub fn text_field(ui: &mut Ui, name: &str, applied: &str, hint: &str, width: f32) -> (Response, Option<String>) {
    let id = ui.make_persistent_id(name);
    let mut text = ui.data_mut(|data| data.remove_temp(id)).unwrap_or_else(|| applied.to_owned());
    let field = TextEdit::singleline(&mut text).id(id).font(TextStyle::Monospace).hint_text(hint.to_owned());
    let response = ui.add(field.desired_width(width).margin(3)).accessible_name(name);
    if response.has_focus() {
        ui.data_mut(|data| data.insert_temp(id, text.clone()));
    }
    let is_new = response.lost_focus() && text.trim() != applied;
    (response, is_new.then(|| text.trim().to_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_size_reads_back_as_it_is_shown_and_takes_any_unit() {
        let field = NumberField::size("Budget");
        for value in [0, 257, 1536 << 10, 256 << 20, (256 << 20) + 1] {
            assert_eq!(field.parse(&field.text(value)), Ok(value));
        }
        assert_eq!(["1 MiB", "1", " 1024kib", "0x100000"].map(|text| field.parse(text).unwrap()), [1 << 20; 4]);
        assert_eq!(NumberField::count("Limit", 1..=9).parse("0"), Err("it must be from 1 to 9".to_owned()));
    }
}
