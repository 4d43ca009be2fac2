//! Texture viewer: one texture's levels, faces and slices, its key, similar keys and every event that bound it.

use egui::{ComboBox, DragValue, Grid, Label, RichText, ScrollArea, Ui};

use super::textures;
use crate::capture::EventId;
use crate::gpu::policy::{TextureContent, TextureId, TextureKey};
use crate::interpret::TexelPosition;
use crate::replay::Job;
use crate::replay::journal::TextureHistory;
use crate::replay::query::{TexelsQuery, TextureSource};
use crate::session::{Fingerprint, Replacement};
use crate::ui::answer::{self, Answer};
use crate::ui::context::PanelContext;
use crate::ui::link::Link;
use crate::ui::memo::{JournalVersion, Memo};
use crate::ui::panels::Panel;
use crate::ui::panels::resources::ResourceStrip;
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
    /// The texture that the user chose, and the event that was selected then.
    chosen: Option<(TextureId, EventId)>,
    /// The place of the texture last shown among its event's, which is kept from draw to draw.
    place: usize,
    is_pinned: bool,
    marked: Option<(TextureId, TexelPosition)>,
    hides_resources: bool,
    resources: ResourceStrip,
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
        let (chosen, place, is_pinned, marked, hides_resources, resources) = Default::default();
        Self {
            shown,
            chosen,
            place,
            is_pinned,
            marked,
            hides_resources,
            resources,
            compared_with,
            level,
            slice,
            viewer,
            picture,
            uses,
            table,
            prompt,
            loading,
        }
    }
}

impl Panel for TextureViewerPanel {
    fn show(&mut self, ui: &mut Ui, cx: &mut PanelContext) {
        self.finish_replacing(ui, cx);
        let journal = cx.journal;
        let found = self.texture_to_show(cx).and_then(|id| {
            Some((
                id,
                journal.residency.texture(id)?,
                TextureSource::of(id, cx.event(), journal, &cx.shared.settings.edits)?,
            ))
        });
        let Some((id, history, source)) = found else {
            let hint = "Select a draw that has textures, or click a texture's name, to see its levels, faces and uses.";
            return widgets::empty(ui, Icon::Image, "No texture is selected", hint);
        };
        if self.shown != Some(id) {
            (self.compared_with, self.level, self.slice) = (self.shown.replace(id), 0, 0);
            self.viewer.fit();
        }
        if let Some((_, texel)) = self.marked.filter(|&(marked, _)| marked == id)
            && cx.selection.focus == Some(Link::Texel(id, texel))
        {
            self.level = texel.level.saturating_sub(source.image.base_level);
            self.slice = texel.position[2].saturating_sub(source.image.base_layer);
            cx.select(Link::Texture(id));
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

    fn follow(&mut self, link: Link, cx: &mut PanelContext) -> bool {
        let (Link::Texture(texture) | Link::Texel(texture, _)) = link else { return false };
        self.chosen = Some((texture, cx.selection.event));
        self.marked = if let Link::Texel(_, texel) = link { Some((texture, texel)) } else { None };
        true
    }
}

impl TextureViewerPanel {
    /// The user's choice, until they select an event that binds other textures in its place.
    fn texture_to_show(&mut self, cx: &PanelContext) -> Option<TextureId> {
        let (event, catalog) = (cx.selection.event, cx.journal.residency.catalog());
        let mut is_choice = self.chosen.is_some_and(|(_, at)| at == event);
        if self.chosen.map(|(texture, _)| texture) != cx.selection.texture {
            (self.chosen, is_choice) = (cx.selection.texture.map(|texture| (texture, event)), true);
        } else if self.is_pinned && !is_choice && self.shown.is_some() {
            return self.shown;
        }
        let bound = cx.journal.binds_of(event).next().map_or(&[][..], |pipeline| &catalog[pipeline].textures);
        let chosen = cx.selection.texture.filter(|texture| is_choice || bound.contains(texture));
        self.place = bound.iter().position(|&texture| Some(texture) == chosen).unwrap_or(self.place);
        chosen.or(bound.get(self.place).or(bound.first()).copied()).or(cx.selection.texture)
    }

    fn picture(&mut self, ui: &mut Ui, cx: &mut PanelContext, id: TextureId, key: &TextureKey, source: TextureSource) {
        self.level = self.level.min(u32::from(key.levels).saturating_sub(1));
        let slices = source.slices(self.level);
        self.slice = self.slice.min(slices.saturating_sub(1));
        let (level, slice, shading) = (self.level, self.slice, self.viewer.shading);
        let longest_side = ui.input(|input| input.max_texture_side);
        let view = [source.image.base_level + level, source.image.base_layer + slice];
        let marked = self.marked.filter(|&(marked, texel)| marked == id && [texel.level, texel.position[2]] == view);
        let marked = marked.map(|(_, texel)| [texel.position[0], texel.position[1]]);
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
            let spacing = std::mem::replace(&mut ui.spacing_mut().item_spacing.x, 2.0);
            self.hides_resources ^= ResourceStrip::toggle(ui, !self.hides_resources);
            ui.spacing_mut().item_spacing.x = spacing;
            if widgets::icon_toggle(ui, Icon::Pin, "Stay on this texture when the event changes", self.is_pinned)
                .clicked()
            {
                self.is_pinned ^= true;
                cx.select(Link::Texture(id));
            }
            choose_plane(ui, key, slices, &mut self.level, &mut self.slice);
            self.viewer.controls(ui, cx, picture, &format!("texture-{}", id.0));
        });
        if !self.hides_resources {
            self.resources.show(ui, cx, Some(Link::Texture(id)));
        }
        let canvas = self.viewer.show(ui, picture);
        marked.inspect(|&place| canvas.mark(place));
        ui.horizontal(|ui| match canvas.hovered().or(marked) {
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
