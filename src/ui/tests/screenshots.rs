//! Each workspace against its picture in `tests/snapshots`. `UPDATE_SNAPSHOTS=1` writes the pictures anew.

use egui_kittest::{SnapshotOptions, image_snapshot_options};

use super::window;
use crate::ui::command::Command;
use crate::ui::layout::Workspace;

/// The part of the status bar that names the adapter, and whose other contents move with the name's length.
const ADAPTER_CORNER: [u32; 2] = [400, 776];

fn compare(workspace: Workspace) {
    let mut window = window();
    window.state_mut().bench.file.shared.settings.device_timing = false;
    window.command(Command::ShowWorkspace(workspace));
    if workspace == Workspace::Shader {
        // The WGSL depends on the adapter's features, and has snapshots of its own.
        window.click("Graph");
    }
    window.remove_cursor();
    window.run_steps(40);
    let mut picture = window.render().unwrap();
    for (x, y, pixel) in picture.enumerate_pixels_mut() {
        if x >= ADAPTER_CORNER[0] && y >= ADAPTER_CORNER[1] {
            pixel.0 = [0, 0, 0, 255];
        }
    }
    // Rasterisers may round a few levels apart. A panel is ten levels from its backdrop, and a word has 100 pixels.
    let options = SnapshotOptions::new().threshold(10.0).max_failed_pixels(60);
    image_snapshot_options(&picture, format!("{}_workspace", workspace.title().to_lowercase()), &options);
}

#[test]
fn the_frame_workspace_looks_as_it_did() {
    compare(Workspace::Frame);
}

#[test]
fn the_shader_workspace_looks_as_it_did() {
    compare(Workspace::Shader);
}

#[test]
fn the_caches_workspace_looks_as_it_did() {
    compare(Workspace::Caches);
}
