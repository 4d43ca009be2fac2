//! Where the panels are. Each workspace has a dock of its own, so that no arrangement has to hold every panel.

use egui_dock::{DockState, NodeIndex};
use serde::{Deserialize, Serialize};

use super::panels::PanelId;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Workspace {
    #[default]
    Frame,
    Shader,
    Caches,
}

impl Workspace {
    pub const ALL: [Self; 3] = [Self::Frame, Self::Shader, Self::Caches];

    pub fn title(self) -> &'static str {
        match self {
            Self::Frame => "Frame",
            Self::Shader => "Shader",
            Self::Caches => "Caches",
        }
    }
}

/// A part of a workspace's default arrangement.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Region {
    Left,
    BelowLeft,
    Main,
    Below,
    Right,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct DockLayout {
    pub workspace: Workspace,
    docks: [DockState<PanelId>; 3],
}

impl Default for DockLayout {
    fn default() -> Self {
        Self { workspace: Workspace::default(), docks: Workspace::ALL.map(default_dock) }
    }
}

impl DockLayout {
    pub fn dock(&mut self) -> &mut DockState<PanelId> {
        &mut self.docks[self.workspace as usize]
    }

    /// Brings a panel to the front: in this workspace if it is here, or else in one that has it.
    pub fn reveal(&mut self, panel: PanelId) {
        let (home, region) = panel.places()[0];
        let holds = |workspace: &Workspace| self.docks[*workspace as usize].find_tab(&panel).is_some();
        let holder = [self.workspace, home].into_iter().chain(Workspace::ALL).find(holds);
        self.workspace = holder.unwrap_or(home);
        let dock = self.dock();
        if holder.is_none() {
            if let Some(beside) = panels_at(home, region).iter().find_map(|neighbour| dock.find_tab(neighbour)) {
                dock.set_focused_node_and_surface(beside.node_path());
            }
            dock.push_to_focused_leaf(panel);
        }
        if let Some(path) = dock.find_tab(&panel) {
            // The path was found just now, so it is valid.
            _ = dock.set_active_tab(path);
        }
    }

    /// Whether a panel is the front tab of its group in the current workspace.
    pub fn shows(&self, panel: PanelId) -> bool {
        let mut leaves = self.docks[self.workspace as usize].iter_leaves();
        leaves.any(|(_, leaf)| leaf.tabs.get(leaf.active.0) == Some(&panel))
    }
}

fn panels_at(workspace: Workspace, region: Region) -> Vec<PanelId> {
    PanelId::ALL.iter().copied().filter(|panel| panel.places().contains(&(workspace, region))).collect()
}

fn default_dock(workspace: Workspace) -> DockState<PanelId> {
    let some_at = |region| Some(panels_at(workspace, region)).filter(|panels| !panels.is_empty());
    let (left_width, main_height) = match workspace {
        Workspace::Frame => (0.26, 0.7),
        Workspace::Shader => (0.22, 0.57),
        Workspace::Caches => (0.23, 0.66),
    };
    let mut dock = DockState::new(panels_at(workspace, Region::Main));
    let tree = dock.main_surface_mut();
    let mut main = NodeIndex::root();
    if tree.num_tabs() == 0 {
        return dock;
    }
    if let Some(panels) = some_at(Region::Left) {
        let left;
        [main, left] = tree.split_left(main, left_width, panels);
        if let Some(panels) = some_at(Region::BelowLeft) {
            tree.split_below(left, if workspace == Workspace::Caches { 0.56 } else { 0.64 }, panels);
        }
    }
    if let Some(panels) = some_at(Region::Right) {
        [main, _] = tree.split_right(main, 0.63, panels);
    }
    if let Some(panels) = some_at(Region::Below) {
        tree.split_below(main, main_height, panels);
    }
    dock
}
