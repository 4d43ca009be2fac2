//! What the selected event leaves behind with the user's fixes, beside what it leaves without them.

use std::sync::Arc;

use egui::{Color32, ColorImage, TextureHandle, TextureOptions, Ui, vec2};

use crate::capture::{Address, EventId, Span};
use crate::gpu::Edits;
use crate::replay::journal::EventKind;
use crate::replay::{ReplayError, Replayer};
use crate::translate::Usage;
use crate::ui::answer::Answer;
use crate::ui::context::PanelContext;
use crate::ui::format;
use crate::ui::link::Link;
use crate::ui::memo::Memo;
use crate::ui::program::code;
use crate::ui::widgets;

/// Of each range that a dispatch writes, no more than this is compared.
const MAX_BYTES: u64 = 4 << 20;
const LISTED_WORDS: usize = 12;
const PICTURE_SIDE: f32 = 300.0;

enum Comparison {
    /// Before, after, and where they differ.
    Pictures {
        images: [Arc<ColorImage>; 3],
        differing: usize,
    },
    Memory {
        words: usize,
        differing: usize,
        first: Vec<(Address, u32, u32)>,
    },
}

#[derive(Default)]
pub struct Compare {
    is_open: bool,
    answer: Answer<Result<Comparison, ReplayError>>,
    /// By the address of the first image, which is held here.
    textures: Memo<usize, [(Arc<ColorImage>, TextureHandle); 3]>,
}

impl Compare {
    pub fn open(&mut self) {
        self.is_open = true;
    }

    pub fn show(&mut self, ui: &mut Ui, cx: &mut PanelContext) {
        let Some(event) = cx.event().filter(|_| self.is_open) else { return };
        let is_draw = cx.journal.outline.event(event).is_some_and(|it| it.kind == EventKind::Draw);
        let window = egui::Window::new("Before and after").open(&mut self.is_open).collapsible(false).resizable(false);
        window.pivot(egui::Align2::CENTER_CENTER).default_pos(ui.ctx().content_rect().center()).show(ui.ctx(), |ui| {
            ui.set_max_height(PICTURE_SIDE + 80.0);
            match self.answer.at_event(cx, (), move |replayer| compare(replayer, event, is_draw)).or_explain(ui) {
                None => {}
                Some(Err(error)) => _ = ui.label(error.to_string()),
                Some(Ok(Comparison::Memory { words, differing, first })) => {
                    show_memory(ui, cx, *words, *differing, first)
                }
                Some(Ok(Comparison::Pictures { images, differing })) => {
                    ui.label(format!(
                        "{} of {} pixels differ after event {event}.",
                        format::count(*differing as u64),
                        format::count(images[2].pixels.len() as u64)
                    ));
                    let upload = |image: Arc<ColorImage>| {
                        (image.clone(), ui.ctx().load_texture("comparison", image, TextureOptions::NEAREST))
                    };
                    let textures = self.textures.get(Arc::as_ptr(&images[0]).addr(), || images.clone().map(upload));
                    ui.horizontal_top(|ui| {
                        for (title, (_, texture)) in ["Before", "After", "Difference"].into_iter().zip(textures.iter())
                        {
                            ui.vertical(|ui| {
                                widgets::section(ui, title);
                                ui.add(
                                    egui::Image::new(texture)
                                        .fit_to_exact_size(vec2(PICTURE_SIDE, PICTURE_SIDE))
                                        .alt_text(title),
                                );
                            });
                        }
                    });
                }
            }
        });
    }
}

fn show_memory(ui: &mut Ui, cx: &mut PanelContext, words: usize, differing: usize, first: &[(Address, u32, u32)]) {
    ui.label(format!(
        "{} of the {} that the dispatch may write differ.",
        format::count(differing as u64),
        format::counted(words, "word")
    ));
    for &(address, before, after) in first {
        ui.horizontal(|ui| {
            cx.link(ui, Link::Address(address));
            ui.label(code(format!("{before:08x} → {after:08x}")));
        });
    }
}

/// Replays up to the event again with no program edited, since an edit also changes every earlier use.
fn compare(edited: &mut Replayer, event: EventId, is_draw: bool) -> Result<Comparison, ReplayError> {
    let mut settings = edited.settings().clone().without_checkpoints();
    settings.edits = Arc::new(Edits { textures: settings.edits.textures.clone(), ..Edits::default() });
    let (mut spans, after_picture) = (written_spans(edited), is_draw.then(|| picture(edited)).flatten());
    let (before_picture, before) = edited.with_twin(|original| {
        original.set_settings(settings);
        original.seek(event)?;
        // A no-op may remove the only store to a range, or let a refused program run.
        spans.extend(written_spans(original));
        spans.sort_by_key(|span| span.start);
        spans.dedup_by_key(|span| span.start);
        Ok::<_, ReplayError>((is_draw.then(|| picture(original)).flatten(), words(original, &spans)))
    })?;
    if is_draw {
        return Ok(pictures(before_picture, after_picture));
    }
    let after = words(edited, &spans);
    let changed = before.iter().zip(&after).filter(|(before, after)| before != after);
    let first = changed.clone().take(LISTED_WORDS).map(|(&(address, before), &(_, after))| (address, before, after));
    Ok(Comparison::Memory { words: after.len(), differing: changed.count(), first: first.collect() })
}

fn picture(replayer: &mut Replayer) -> Option<ColorImage> {
    let plane = replayer.colour_plane(None)?;
    let pixels = replayer.renderer().pixels(&plane).ok()?;
    let opaque: Vec<u8> = pixels.to_rgba8().chunks(4).flat_map(|texel| &texel[..3]).copied().collect();
    Some(ColorImage::from_rgb([pixels.width as usize, pixels.height as usize], &opaque))
}

/// A picture that is missing, or of another size, counts as black.
fn pictures(before: Option<ColorImage>, after: Option<ColorImage>) -> Comparison {
    let size = after.as_ref().or(before.as_ref()).map_or([1, 1], |image| image.size);
    let [before, after] = [before, after]
        .map(|image| image.filter(|it| it.size == size).unwrap_or_else(|| ColorImage::filled(size, Color32::BLACK)));
    let differs = before.pixels.iter().zip(&after.pixels).map(|(before, after)| before != after);
    let marks = differs.clone().map(|differs| if differs { Color32::WHITE } else { Color32::BLACK }).collect();
    let differing = differs.filter(|&differs| differs).count();
    Comparison::Pictures { images: [before, after, ColorImage::new(size, marks)].map(Arc::new), differing }
}

fn written_spans(replayer: &Replayer) -> Vec<Span> {
    let ranges = replayer.report().into_iter().flat_map(|report| &report.ranges);
    ranges.filter(|range| range.usage == Usage::Written).map(|range| range.span).collect()
}

/// The captured words of the spans, each with its address.
fn words(replayer: &mut Replayer, spans: &[Span]) -> Vec<(Address, u32)> {
    let mut words = Vec::new();
    for span in spans {
        let bytes = replayer.captured_bytes(Span::new(span.start, span.bytes.min(MAX_BYTES)));
        let word = |(offset, &[a, b, c, d]): (u64, &[Option<u8>; 4])| {
            Some((span.start + offset, u32::from_le_bytes([a?, b?, c?, d?])))
        };
        words.extend((0..).step_by(4).zip(bytes.as_chunks().0).filter_map(word));
    }
    words
}
