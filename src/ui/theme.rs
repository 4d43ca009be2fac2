//! Colours, type and spacing. Panels take every colour from a [`Palette`], so that both themes stay legible.

use egui::epaint::text::VariationCoords;
use egui::style::ScrollStyle;
use egui::{
    Color32, CornerRadius, FontData, FontDefinitions, FontFamily, FontId, FontTweak, Margin, RichText, Shadow, Stroke,
    TextStyle, Theme, Ui, Visuals, vec2,
};
use lucide_icons::Icon;

/// The height of a row in a list or a table.
pub const ROW_HEIGHT: f32 = 22.0;
pub const RADIUS: CornerRadius = CornerRadius::same(4);

const BODY_SIZE: f32 = 12.5;
const TEXT_FONT: &str = "text";
const BOLD_FONT: &str = "bold";
const ICON_FONT: &str = "icons";

/// What a colour means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tone {
    Neutral,
    Accent,
    Good,
    Warning,
    Error,
    Texture,
    Pipeline,
}

pub struct Palette {
    /// Behind and between the panels.
    pub backdrop: Color32,
    pub panel: Color32,
    /// Buttons, cards and hovered rows.
    pub raised: Color32,
    /// Fields, plots and pictures.
    pub sunken: Color32,
    pub border: Color32,
    pub selected: Color32,
    pub strong: Color32,
    pub text: Color32,
    pub weak: Color32,
    pub accent: Color32,
    pub good: Color32,
    pub warning: Color32,
    pub error: Color32,
    pub texture: Color32,
    pub pipeline: Color32,
}

const fn rgb(bits: u32) -> Color32 {
    Color32::from_rgb((bits >> 16) as u8, (bits >> 8) as u8, bits as u8)
}

const DARK: Palette = Palette {
    backdrop: rgb(0x0d0f13),
    panel: rgb(0x171a21),
    raised: rgb(0x232833),
    sunken: rgb(0x101218),
    border: rgb(0x2c323f),
    selected: rgb(0x1d3659),
    strong: rgb(0xf5f7fb),
    text: rgb(0xd3d8e2),
    weak: rgb(0x8d96a8),
    accent: rgb(0x6aabff),
    good: rgb(0x56cc93),
    warning: rgb(0xf2b556),
    error: rgb(0xff7b7b),
    texture: rgb(0x45ccc6),
    pipeline: rgb(0xb898ff),
};

const LIGHT: Palette = Palette {
    backdrop: rgb(0xe8ebf0),
    panel: rgb(0xffffff),
    raised: rgb(0xedf0f4),
    sunken: rgb(0xf5f6f9),
    border: rgb(0xd3d8e0),
    selected: rgb(0xd8e7fd),
    strong: rgb(0x0c0f16),
    text: rgb(0x252b37),
    weak: rgb(0x5f6878),
    accent: rgb(0x155fcb),
    good: rgb(0x13764a),
    warning: rgb(0x995a00),
    error: rgb(0xbb2430),
    texture: rgb(0x06757a),
    pipeline: rgb(0x7140d1),
};

impl Palette {
    pub fn of(ui: &Ui) -> &'static Self {
        if ui.visuals().dark_mode { &DARK } else { &LIGHT }
    }

    pub fn tone(&self, tone: Tone) -> Color32 {
        match tone {
            Tone::Neutral => self.weak,
            Tone::Accent => self.accent,
            Tone::Good => self.good,
            Tone::Warning => self.warning,
            Tone::Error => self.error,
            Tone::Texture => self.texture,
            Tone::Pipeline => self.pipeline,
        }
    }

    /// A background on which text of the same tone can be read.
    pub fn tint(&self, tone: Tone) -> Color32 {
        self.panel.lerp_to_gamma(self.tone(tone), 0.14)
    }
}

pub fn icon_font(size: f32) -> FontId {
    FontId::new(size, FontFamily::Name(ICON_FONT.into()))
}

pub fn bold_font(size: f32) -> FontId {
    FontId::new(size, FontFamily::Name(BOLD_FONT.into()))
}

/// An icon as text, for labels and buttons: `ui.button((icon(Icon::Save), "Save"))`.
pub fn icon(icon: Icon) -> RichText {
    RichText::new(icon.unicode()).font(icon_font(14.0))
}

pub fn bold(text: impl Into<String>) -> RichText {
    RichText::new(text).font(bold_font(BODY_SIZE))
}

/// A wave seen through a lens.
pub fn window_icon() -> egui::IconData {
    const SIDE: u32 = 64;
    let picture = image::RgbaImage::from_fn(SIDE, SIDE, |x, y| {
        let at = vec2(x as f32 + 0.5, y as f32 + 0.5) - egui::Vec2::splat(SIDE as f32 / 2.0);
        let (phase, height) = (at.x / 6.5, 11.0);
        let from_wave = (at.y - height * phase.sin()).abs() / (height / 6.5 * phase.cos()).hypot(1.0);
        let cover = |distance: f32, reach: f32| (reach - distance).clamp(0.0, 1.0);
        let colour = DARK.panel.lerp_to_gamma(DARK.texture, cover(from_wave, 3.5));
        let colour = DARK.accent.lerp_to_gamma(colour, cover(at.length(), 26.0));
        image::Rgba([colour.r(), colour.g(), colour.b(), (cover(at.length(), 31.0) * 255.0) as u8])
    });
    egui::IconData { rgba: picture.into_raw(), width: SIDE, height: SIDE }
}

/// Takes effect from the next pass.
pub fn install(ctx: &egui::Context) {
    ctx.set_fonts(fonts());
    ctx.set_visuals_of(Theme::Dark, visuals(Visuals::dark(), &DARK));
    ctx.set_visuals_of(Theme::Light, visuals(Visuals::light(), &LIGHT));
    ctx.all_styles_mut(|style| {
        style.text_styles = [
            (TextStyle::Small, FontId::proportional(11.0)),
            (TextStyle::Body, FontId::proportional(BODY_SIZE)),
            (TextStyle::Button, FontId::proportional(BODY_SIZE)),
            (TextStyle::Heading, bold_font(15.0)),
            (TextStyle::Monospace, FontId::monospace(12.0)),
        ]
        .into();
        style.spacing.item_spacing = vec2(6.0, 5.0);
        style.spacing.button_padding = vec2(7.0, 3.0);
        style.spacing.interact_size = vec2(28.0, ROW_HEIGHT);
        style.spacing.window_margin = Margin::same(14);
        style.spacing.menu_margin = Margin::same(6);
        style.spacing.indent = 14.0;
        style.spacing.tooltip_width = 380.0;
        style.spacing.combo_height = 360.0;
        style.spacing.scroll = ScrollStyle {
            foreground_color: true,
            dormant_handle_opacity: 0.22,
            active_handle_opacity: 0.35,
            interact_handle_opacity: 0.55,
            bar_width: 8.0,
            floating_width: 4.0,
            floating_allocated_width: 8.0,
            ..ScrollStyle::thin()
        };
        // egui treats a list that grows and scrolls in one pass as overscrolled, and would bounce it past its row.
        style.spacing.scroll.kinetic.rubber_band = false;
        style.interaction.selectable_labels = false;
        style.interaction.tooltip_delay = 0.35;
    });
}

fn fonts() -> FontDefinitions {
    let inter = |weight: f32| {
        let tweak = FontTweak { coords: VariationCoords::new([(b"wght", weight)]), ..Default::default() };
        FontData::from_static(include_bytes!("../../resources/InterVariable.ttf")).tweak(tweak)
    };
    let mut fonts = FontDefinitions::default();
    let fallbacks = fonts.families[&FontFamily::Monospace].clone();
    // The icons have a family of their own because Inter uses the same private code points.
    for (name, family, data) in [
        (TEXT_FONT, FontFamily::Proportional, inter(420.0)),
        (BOLD_FONT, FontFamily::Name(BOLD_FONT.into()), inter(620.0)),
        (ICON_FONT, FontFamily::Name(ICON_FONT.into()), FontData::from_static(lucide_icons::LUCIDE_FONT_BYTES)),
    ] {
        fonts.font_data.insert(name.to_owned(), data.into());
        fonts.families.insert(family, [vec![name.to_owned()], fallbacks.clone()].concat());
    }
    fonts.families.entry(FontFamily::Monospace).or_default().push(TEXT_FONT.to_owned());
    fonts
}

fn visuals(mut visuals: Visuals, palette: &Palette) -> Visuals {
    let border = Stroke::new(1.0, palette.border);
    let hovered = palette.raised.lerp_to_gamma(palette.weak, 0.16);
    let widgets = &mut visuals.widgets;
    for (widget, fill, outline, text) in [
        (&mut widgets.noninteractive, palette.panel, border, palette.text),
        (&mut widgets.inactive, palette.raised, Stroke::new(1.0, palette.border), palette.text),
        (&mut widgets.hovered, hovered, border, palette.strong),
        (&mut widgets.active, palette.selected, Stroke::new(1.0, palette.accent), palette.strong),
        (&mut widgets.open, hovered, border, palette.strong),
    ] {
        widget.bg_fill = fill;
        widget.weak_bg_fill = fill;
        widget.bg_stroke = outline;
        widget.fg_stroke = Stroke::new(1.0, text);
        widget.corner_radius = RADIUS;
        widget.expansion = 0.0;
    }
    let shadow = Color32::from_black_alpha(if visuals.dark_mode { 120 } else { 36 });
    visuals.selection.bg_fill = palette.selected;
    visuals.selection.stroke = Stroke::new(1.0, palette.strong);
    Visuals {
        weak_text_color: Some(palette.weak),
        hyperlink_color: palette.accent,
        faint_bg_color: palette.panel.lerp_to_gamma(palette.raised, 0.35),
        extreme_bg_color: palette.sunken,
        code_bg_color: palette.raised,
        warn_fg_color: palette.warning,
        error_fg_color: palette.error,
        window_fill: palette.panel,
        window_stroke: border,
        window_corner_radius: CornerRadius::same(8),
        window_shadow: Shadow { offset: [0, 10], blur: 32, spread: 0, color: shadow },
        popup_shadow: Shadow { offset: [0, 4], blur: 14, spread: 0, color: shadow },
        menu_corner_radius: CornerRadius::same(6),
        panel_fill: palette.panel,
        slider_trailing_fill: true,
        indent_has_left_vline: false,
        ..visuals
    }
}

pub fn dock_style(ui: &Ui) -> egui_dock::Style {
    let palette = Palette::of(ui);
    let top = CornerRadius { nw: 6, ne: 6, sw: 0, se: 0 };
    let mut style = egui_dock::Style::from_egui(ui.style());
    style.dock_area_padding = Some(Margin::symmetric(5, 0));
    style.main_surface_border_stroke = Stroke::NONE;
    style.separator.width = 5.0;
    style.separator.extra = 110.0;
    style.separator.color_idle = palette.backdrop;
    style.separator.color_hovered = palette.border;
    style.separator.color_dragged = palette.accent;
    style.tab_bar.bg_fill = palette.backdrop;
    style.tab_bar.hline_color = palette.panel;
    style.tab_bar.height = 27.0;
    style.tab.tab_body.bg_fill = palette.panel;
    style.tab.tab_body.stroke = Stroke::NONE;
    style.tab.tab_body.inner_margin = Margin::same(8);
    style.tab.tab_body.corner_radius = CornerRadius { nw: 0, ..CornerRadius::same(6) };
    style.overlay.selection_color = palette.accent.gamma_multiply(0.3);
    let tab = &mut style.tab;
    for (state, fill, text) in [
        (&mut tab.active, palette.panel, palette.strong),
        (&mut tab.focused, palette.panel, palette.strong),
        (&mut tab.active_with_kb_focus, palette.panel, palette.accent),
        (&mut tab.focused_with_kb_focus, palette.panel, palette.accent),
        (&mut tab.hovered, palette.panel, palette.text),
        (&mut tab.inactive, palette.backdrop, palette.weak),
        (&mut tab.inactive_with_kb_focus, palette.backdrop, palette.accent),
    ] {
        *state =
            egui_dock::TabInteractionStyle { outline_color: fill, corner_radius: top, bg_fill: fill, text_color: text };
    }
    style
}

#[cfg(test)]
mod tests {
    use super::*;

    fn contrast(a: Color32, b: Color32) -> f32 {
        let luminance = |colour| {
            let linear = egui::Rgba::from(colour);
            0.2126 * linear.r() + 0.7152 * linear.g() + 0.0722 * linear.b() + 0.05
        };
        luminance(a).max(luminance(b)) / luminance(a).min(luminance(b))
    }

    #[test]
    fn every_text_colour_has_wcag_aa_contrast_on_panels_and_on_its_tint() {
        use Tone::*;
        for palette in [&DARK, &LIGHT] {
            for tone in [Neutral, Accent, Good, Warning, Error, Texture, Pipeline] {
                for background in [palette.panel, palette.sunken, palette.tint(tone)] {
                    let ratio = contrast(palette.tone(tone), background);
                    assert!(ratio >= 4.5, "{tone:?} on {background:?}: {ratio}");
                }
            }
        }
    }
}
