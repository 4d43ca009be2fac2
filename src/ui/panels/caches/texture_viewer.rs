//! Texture viewer: one texture's levels, faces and slices, its key, similar keys and every event that bound it.

use egui::{ComboBox, DragValue, Grid, Label, RichText, ScrollArea, Ui};

use super::textures;
use crate::capture::EventId;
use crate::gpu::policy::{TextureContent, TextureId, TextureKey};
use crate::replay::Job;
use crate::replay::journal::TextureHistory;
use crate::replay::query::{TexelsQuery, TextureSource};
use crate::session::{Fingerprint, Replacement};
use crate::ui::answer::{self, Answer};
use crate::ui::context::PanelContext;
use crate::ui::link::Link;
use crate::ui::memo::{JournalVersion, Memo};
use crate::ui::panels::Panel;
use crate::ui::picture::{Picture, Shading};
use crate::ui::theme::{self, Palette};
use crate::ui::widgets::viewer::{self, Viewer};
use crate::ui::widgets::{self, Column, Explained, FilePrompt, Icon, Table, TableCell, TableContents};
use crate::ui::{describe, format};

const FACES: [&str; 6] = ["+X", "−X", "+Y", "−Y", "+Z", "−Z"];
const SIDEBAR_WIDTH: f32 = 226.0;

type Loaded = Result<Replacement, String>;

pub struct TextureViewerPanel {
    shown: Option<TextureId>,
    compared_with: Option<TextureId>,
    level: u32,
    slice: u32,
    viewer: Viewer,
    picture: Answer<Result<Picture, String>>,
    uses: Memo<(JournalVersion, TextureId), Vec<EventId>>,
    table: Table,
    /// The prompt, and the hash of the texels that the chosen file will replace.
    prompt: Option<(FilePrompt, u64)>,
    loading: Option<(u64, Job<Loaded>)>,
}

impl Default for TextureViewerPanel {
    fn default() -> Self {
        let (shown, compared_with, level, slice, picture, uses, table, prompt, loading) = Default::default();
        let viewer = Viewer::with_shading(Shading::WITH_ALPHA);
        Self { shown, compared_with, level, slice, viewer, picture, uses, table, prompt, loading }
    }
}

impl Panel for TextureViewerPanel {
    fn show(&mut self, ui: &mut Ui, cx: &mut PanelContext) {
        self.finish_replacing(ui, cx);
        let journal = cx.journal;
        let found = cx.selection.texture.and_then(|id| {
            Some((
                id,
                journal.residency.texture(id)?,
                TextureSource::of(id, cx.event(), journal, &cx.shared.settings.edits)?,
            ))
        });
        let Some((id, history, source)) = found else {
            let hint = "Click a texture's name, in State or in Textures, to see its levels, faces and uses.";
            return widgets::empty(ui, Icon::Image, "No texture is selected", hint);
        };
        if self.shown != Some(id) {
            (self.compared_with, self.level, self.slice) = (self.shown.replace(id), 0, 0);
            self.viewer.fit();
        }
        let key = &journal.residency.catalog()[id];
        let sidebar = egui::Panel::right("texture facts").default_size(SIDEBAR_WIDTH).size_range(160.0..=480.0);
        sidebar.frame(egui::Frame::new().inner_margin(egui::Margin { left: 10, ..Default::default() })).show(
            ui,
            |ui| {
                ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
                    self.facts(ui, cx, id, key, history);
                    self.differences(ui, cx, id, key);
                    self.uses(ui, cx, id);
                });
            },
        );
        let frame = egui::Frame::new().inner_margin(egui::Margin { right: 8, ..Default::default() });
        frame.show(ui, |ui| self.picture(ui, cx, id, key, source));
    }

    fn follow(&mut self, link: Link, _: &mut PanelContext) -> bool {
        matches!(link, Link::Texture(_))
    }
}

impl TextureViewerPanel {
    fn picture(&mut self, ui: &mut Ui, cx: &mut PanelContext, id: TextureId, key: &TextureKey, source: TextureSource) {
        self.level = self.level.min(u32::from(key.levels).saturating_sub(1));
        let slices = source.slices(self.level);
        self.slice = self.slice.min(slices.saturating_sub(1));
        let (level, slice, shading) = (self.level, self.slice, self.viewer.shading);
        let longest_side = ui.input(|input| input.max_texture_side);
        let wanted = (id, source.event, level, slice, shading);
        let reply = self.picture.get_then(cx, wanted, TexelsQuery { source, level, slice }, move |read| {
            read.map(|pixels| Picture::new(pixels, shading, false, longest_side))
        });
        let picture = match reply.or_explain(ui) {
            Some(Ok(picture)) => picture,
            Some(Err(problem)) => return widgets::empty(ui, Icon::EyeOff, "These texels cannot be read", problem),
            None => return,
        };
        widgets::toolbar(ui, |ui| {
            choose_plane(ui, key, slices, &mut self.level, &mut self.slice);
            self.viewer.controls(ui, cx, picture, &format!("texture-{}", id.0));
        });
        let canvas = self.viewer.show(ui, picture);
        ui.horizontal(|ui| match canvas.hovered() {
            Some(place) => viewer::texel_reading(ui, picture, place),
            None => {
                _ = ui.weak(format!("{}×{} · {}", picture.pixels.width, picture.pixels.height, picture.pixels.format))
            }
        });
    }

    fn facts(&mut self, ui: &mut Ui, cx: &mut PanelContext, id: TextureId, key: &TextureKey, history: &TextureHistory) {
        widgets::toolbar(ui, |ui| {
            let name = RichText::new(cx.name(&Link::Texture(id))).heading().color(Palette::of(ui).strong);
            ui.add(Label::new(name).sense(egui::Sense::click())).context_menu(|ui| cx.link_menu(ui, Link::Texture(id)));
            cx.note_mark(ui, Link::Texture(id));
            let (tone, word, term) = textures::state(key.content, history, cx.selection.event);
            widgets::badge(ui, tone, word).explained(term);
        });
        let facts = [
            ("Texels", describe::content(key.content)),
            ("Extent", format!("{}, {}", describe::extent(key), format::counted(key.levels.into(), "level"))),
            ("Format", describe::format_code(key.format.into())),
            ("Sampler", describe::sampler(key.sampler)),
            ("Size", format::bytes(key.bytes)),
            ("Uploads", format::count(history.uploads)),
        ];
        Grid::new("facts").num_columns(2).min_row_height(17.0).spacing([10.0, 2.0]).show(ui, |ui| {
            for (name, value) in facts {
                ui.weak(name);
                ui.add(Label::new(value).truncate());
                ui.end_row();
            }
            ui.weak("Address");
            history.first_use.map(|used| cx.link(ui, Link::Address(used.image.base)));
            ui.end_row();
            ui.weak("Pipelines");
            let pipelines: Vec<Link> = history.pipelines.iter().copied().map(Link::Pipeline).collect();
            ui.horizontal(|ui| cx.links(ui, &pipelines, 1));
        });
        match key.content {
            TextureContent::Hashed(hash) if ui.button("Replace with a PNG…").clicked() => {
                self.prompt = Some((FilePrompt::open("Replace the texture with a PNG"), hash));
            }
            TextureContent::Replacement(hash) if ui.button("Restore the original").clicked() => {
                cx.change_setup(|setup| _ = setup.textures.remove(&Fingerprint(hash)))
            }
            _ => {}
        }
    }

    /// Shows the fields in which this key differs from another.
    fn differences(&mut self, ui: &mut Ui, cx: &mut PanelContext, id: TextureId, key: &TextureKey) {
        const MAX_OFFERED: usize = 40;
        let residency = &cx.journal.residency;
        ui.separator();
        let other =
            self.compared_with.and_then(|other| Some((other, residency.catalog().textures().get(other.0 as usize)?)));
        let title = other.map_or_else(|| "another texture".to_owned(), |(other, _)| cx.name(&Link::Texture(other)));
        ui.horizontal(|ui| {
            ui.label(theme::bold("Compare with"));
            let menu = ComboBox::from_id_salt("other").truncate().selected_text(title).show_ui(ui, |ui| {
                let distance = |other: TextureId| {
                    (
                        residency.catalog()[other].content != key.content,
                        residency.catalog()[other].differences(key).len(),
                    )
                };
                let mut others: Vec<_> =
                    residency.textures().map(|(other, _)| other).filter(|&other| other != id).collect();
                others.sort_by_cached_key(|&other| distance(other));
                for other in others.into_iter().take(MAX_OFFERED) {
                    let text = format!(
                        "{}: {}",
                        cx.name(&Link::Texture(other)),
                        residency.catalog()[other].differences(key).join(", ")
                    );
                    ui.selectable_value(&mut self.compared_with, Some(other), text);
                }
            });
            menu.response.accessible_name("Compare the key with").on_hover_text("The nearest keys come first");
        });
        for (name, here, there) in other.map(|(_, other)| describe::key_differences(key, other)).unwrap_or_default() {
            ui.horizontal(|ui| {
                ui.colored_label(Palette::of(ui).warning, name);
                ui.add(Label::new(format!("{here} against {there}")).truncate());
            });
        }
    }

    fn uses(&mut self, ui: &mut Ui, cx: &mut PanelContext, id: TextureId) {
        const COLUMNS: [Column; 2] = [Column::new("Event", 84.0), Column::new("Frame", 60.0)];
        let journal = cx.journal;
        let uses = &*self.uses.get((JournalVersion::of(journal), id), || journal.events_with_texture(id));
        ui.separator();
        ui.label(theme::bold(format!("Bound by {}", format::counted(uses.len(), "event"))));
        let cell = |row: usize, column| {
            TableCell::Link([Link::Event(uses[row]), Link::Frame(journal.outline.frame_of(uses[row]))][column])
        };
        let rows = TableContents::new("uses", &COLUMNS, uses.len(), &cell)
            .version(id)
            .selected(uses.binary_search(&cx.selection.event).ok());
        let room = egui::vec2(ui.available_width(), ui.available_height().max(160.0));
        if let Some(row) = ui.allocate_ui(room, |ui| self.table.body(ui, cx, &rows)).inner {
            cx.select(Link::Event(uses[row]));
        }
    }

    fn finish_replacing(&mut self, ui: &Ui, cx: &mut PanelContext) {
        if let Some((hash, path)) = FilePrompt::chosen(&mut self.prompt, ui.ctx()) {
            self.loading = Some((hash, answer::spawn(ui.ctx(), move |_| Replacement::read(&path))));
        }
        let Some((hash, job)) = self.loading.take() else { return };
        match job.poll().map(|result| result.map_err(|error| error.to_string()).flatten()) {
            Some(Ok(picture)) => cx.change_setup(|setup| _ = setup.textures.insert(Fingerprint(hash), picture)),
            Some(Err(problem)) => cx.error(problem),
            None => self.loading = Some((hash, job)),
        }
        cx.still_waiting();
    }
}

fn choose_plane(ui: &mut Ui, key: &TextureKey, slices: u32, level: &mut u32, slice: &mut u32) {
    if key.levels > 1 {
        let menu = ComboBox::from_id_salt("level").width(72.0).selected_text(format!("Level {level}"));
        let name =
            |level: usize| format!("Level {level}: {}×{}", (key.width >> level).max(1), (key.height >> level).max(1));
        let mut chosen = *level as usize;
        menu.show_index(ui, &mut chosen, key.levels.into(), name).accessible_name("Level");
        *level = chosen as u32;
    }
    let faces = u32::from(key.faces).max(1);
    let (mut layer, mut face) = (*slice / faces, (*slice % faces) as usize);
    if faces > 1 {
        ComboBox::from_id_salt("face")
            .width(44.0)
            .show_index(ui, &mut face, FACES.len(), |face| FACES[face])
            .accessible_name("Face");
    }
    if slices > faces {
        ui.add(DragValue::new(&mut layer).range(0..=slices / faces - 1).speed(0.1).prefix("Slice "))
            .accessible_name("Slice");
    }
    *slice = layer * faces + face as u32;
}
