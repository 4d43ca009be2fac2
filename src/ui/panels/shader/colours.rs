//! Colours WGSL and the translator's IR.

use std::ops::Range;

use egui::text::{LayoutJob, TextFormat};
use egui::{Stroke, TextStyle, Ui};

use crate::ui::theme::Palette;

const KEYWORDS: &str =
    "let var const fn struct if else loop break continue continuing return switch case default discard";

/// Keywords, numbers and calls get colours of their own. The words that overlap the bytes `wrong` are marked.
pub fn coloured(ui: &Ui, text: &str, wrong: Range<usize>) -> LayoutJob {
    let (palette, font) = (Palette::of(ui), TextStyle::Monospace.resolve(ui.style()));
    let in_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    let (mut job, mut rest) = (LayoutJob::default(), text);
    while let Some(first) = rest.chars().next() {
        let start = text.len() - rest.len();
        let token;
        (token, rest) = rest.split_at(rest.find(|letter| in_word(letter) != in_word(first)).unwrap_or(rest.len()));
        let colour = match () {
            () if !in_word(first) => palette.weak,
            () if first.is_ascii_digit() => palette.good,
            () if KEYWORDS.split(' ').any(|keyword| keyword == token) => palette.pipeline,
            () if rest.starts_with(['(', '<']) => palette.texture,
            () => palette.text,
        };
        let mut format = TextFormat::simple(font.clone(), colour);
        if start < wrong.end && wrong.start < start + token.len() {
            (format.background, format.underline) =
                (palette.error.gamma_multiply(0.3), Stroke::new(1.5, palette.error));
        }
        job.append(token, 0.0, format);
    }
    job
}
