//! The layout as a session keeps it: splits and tabs, without the pixel sizes that change with every window.
//!
//! A dock is rebuilt by splitting, so no text can make a malformed one. Floating windows are not kept.

use egui_dock::{DockState, Node, NodeIndex, TabIndex, Tree};
use serde::{Deserialize, Serialize};

use crate::ui::layout::{DockLayout, Workspace};
use crate::ui::panels::PanelId;

/// A dock's memory doubles with each level.
const MAX_DEPTH: u32 = 12;

#[derive(Serialize, Deserialize)]
enum DockNode {
    /// The tabs, and which is in front.
    Tabs(Vec<PanelId>, usize),
    /// The first part's share in percent, and the two parts.
    Beside(u8, Box<[DockNode; 2]>),
    Above(u8, Box<[DockNode; 2]>),
}

pub fn describe(layout: &DockLayout) -> Option<String> {
    let mut copy = layout.clone();
    let parts = Workspace::ALL.map(|workspace| {
        copy.workspace = workspace;
        DockNode::of(copy.dock().main_surface(), NodeIndex::root())
    });
    ron::to_string(&(layout.workspace, parts)).ok()
}

pub fn rebuild(text: &str) -> Option<DockLayout> {
    let (shown, parts): (Workspace, [Option<DockNode>; Workspace::ALL.len()]) = ron::from_str(text).ok()?;
    let mut layout = DockLayout::default();
    for (workspace, part) in Workspace::ALL.into_iter().zip(parts) {
        let Some(part) = part else { continue };
        let mut dock = DockState::new(part.first_tabs()?);
        part.grow(dock.main_surface_mut(), NodeIndex::root(), 0)?;
        layout.workspace = workspace;
        *layout.dock() = dock;
    }
    layout.workspace = shown;
    Some(layout)
}

impl DockNode {
    fn of(tree: &Tree<PanelId>, node: NodeIndex) -> Option<Self> {
        let halves = || Some(Box::new([Self::of(tree, node.left())?, Self::of(tree, node.right())?]));
        let percent = |fraction: f32| (100.0 * fraction).round() as u8;
        Some(match tree.iter().nth(node.0)? {
            Node::Leaf(leaf) if !leaf.tabs.is_empty() => Self::Tabs(leaf.tabs.clone(), leaf.active.0),
            Node::Horizontal(split) => Self::Beside(percent(split.fraction), halves()?),
            Node::Vertical(split) => Self::Above(percent(split.fraction), halves()?),
            Node::Leaf(_) | Node::Empty => return None,
        })
    }

    fn first_tabs(&self) -> Option<Vec<PanelId>> {
        match self {
            Self::Tabs(tabs, _) => Some(tabs.clone()).filter(|tabs| (1..=PanelId::ALL.len()).contains(&tabs.len())),
            Self::Beside(_, halves) | Self::Above(_, halves) => halves[0].first_tabs(),
        }
    }

    /// `node` is a leaf that holds this part's first tabs.
    fn grow(&self, tree: &mut Tree<PanelId>, node: NodeIndex, depth: u32) -> Option<()> {
        let (percent, halves) = match self {
            Self::Tabs(_, front) => return tree.set_active_tab(node, TabIndex(*front)).ok(),
            _ if depth == MAX_DEPTH => return None,
            Self::Beside(percent, halves) | Self::Above(percent, halves) => (*percent, halves),
        };
        let (share, tabs) = (f32::from(percent.clamp(5, 95)) / 100.0, halves[1].first_tabs()?);
        let nodes = match self {
            Self::Beside(..) => tree.split_right(node, share, tabs),
            _ => tree.split_below(node, share, tabs),
        };
        halves.iter().zip(nodes).try_for_each(|(half, node)| half.grow(tree, node, depth + 1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_layout_comes_back_as_it_was() {
        let mut layout = DockLayout::default();
        layout.workspace = Workspace::Caches;
        layout.reveal(PanelId::Notes);
        let text = describe(&layout).unwrap();
        let rebuilt = rebuild(&text).unwrap();
        assert!(rebuilt.workspace == Workspace::Caches && rebuilt.shows(PanelId::Notes));
        assert_eq!(describe(&rebuilt).unwrap(), text);
    }

    #[test]
    fn an_impossible_layout_is_passed_over() {
        let leaf = "Tabs([Notes],0)";
        let deep = (0..20).fold(leaf.to_owned(), |inner, _| format!("Above(50,({leaf},{inner}))"));
        let rebuilds = |part: &str| rebuild(&format!("(Frame,(Some({part}),None,None))")).is_some();
        assert!(rebuilds(&format!("Beside(255,({leaf},{leaf}))")));
        assert!(!rebuilds("Tabs([],0)") && !rebuilds("Tabs([Notes],1)") && !rebuilds(&deep));
    }
}
