//! Keeps the window within a small screen when it opens.

use egui::{Vec2, ViewportCommand, vec2};

/// Room for a title bar and the desktop's own bar, whose sizes a program cannot ask for.
const DESKTOP_BARS: Vec2 = vec2(0.0, 80.0);

/// Shrinks the window if it does not fit. Returns false while the screen's size is not known yet.
pub fn fit(ctx: &egui::Context) -> bool {
    let (viewport, size) = ctx.input(|input| (input.viewport().clone(), input.viewport_rect().size()));
    let Some(screen) = viewport.monitor_size else { return false };
    let fitted = size.min(screen - DESKTOP_BARS);
    if fitted != size && viewport.maximized != Some(true) && viewport.fullscreen != Some(true) {
        ctx.send_viewport_cmd(ViewportCommand::InnerSize(fitted));
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_window_as_tall_as_the_screen_leaves_room_for_the_bars_around_it() {
        let resized_on = |screen| {
            let screen_rect = Some(egui::Rect::from_min_size(egui::Pos2::ZERO, vec2(1280.0, 768.0)));
            let mut input = egui::RawInput { screen_rect, ..Default::default() };
            input.viewports.entry(egui::ViewportId::ROOT).or_default().monitor_size = Some(screen);
            let mut output = egui::Context::default().run_ui(input, |ui| assert!(fit(ui.ctx())));
            output.textures_delta.clear();
            output.viewport_output[&egui::ViewportId::ROOT].commands.iter().find_map(|command| match command {
                ViewportCommand::InnerSize(size) => Some(*size),
                _ => None,
            })
        };
        assert_eq!([vec2(1366.0, 768.0), vec2(1920.0, 1080.0)].map(resized_on), [Some(vec2(1280.0, 688.0)), None]);
    }
}
