//! The panels. Each is one file and one line of the table below, and only sends requests and shows answers.

use egui::Ui;
use serde::{Deserialize, Serialize};

use super::command::Command;
use super::context::PanelContext;
use super::layout::{Region, Workspace};
use super::link::Link;

/// A panel starts from `Default` whenever another capture is opened.
pub trait Panel {
    /// The panel does the scrolling itself, if it needs any.
    fn show(&mut self, ui: &mut Ui, cx: &mut PanelContext);

    /// Every panel gets every command, even while it is hidden.
    fn command(&mut self, _command: Command, _cx: &mut PanelContext) {}

    /// Is called after a link has moved the selection. The first panel that returns true comes to the front.
    fn follow(&mut self, _link: Link, _cx: &mut PanelContext) -> bool {
        false
    }
}

macro_rules! panels {
    ($($id:ident $title:literal: $panel:ty, $($workspace:ident $region:ident),+;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        pub enum PanelId { $($id),* }

        impl PanelId {
            pub const ALL: &[Self] = &[$(Self::$id),*];

            pub const fn title(self) -> &'static str {
                match self { $(Self::$id => $title),* }
            }

            /// Where the default layout has it. The first place is its home.
            pub const fn places(self) -> &'static [(Workspace, Region)] {
                match self { $(Self::$id => &[$((Workspace::$workspace, Region::$region)),+]),* }
            }

            pub fn create(self) -> Box<dyn Panel> {
                match self { $(Self::$id => Box::<$panel>::default()),* }
            }
        }
    };
}

mod advice;
mod caches;
mod census;
mod debugger;
mod differences;
mod events;
mod funnel;
mod memory;
mod notes;
mod output;
mod pixel_history;
mod programs;
mod refusals;
mod register_writes;
mod resources;
mod shader;
mod slots;
mod state;
mod vertices;

// Tabs in one region come in this order.
panels! {
    Events "Events": events::EventsPanel, Frame Left, Shader Left, Caches Left;
    Programs "Programs": programs::ProgramsPanel, Shader Left;
    Shader "Shader": shader::ShaderPanel, Shader Main;
    Debugger "Debugger": debugger::DebuggerPanel, Shader Main;
    Advice "Advice": advice::AdvicePanel, Shader Main;
    Refusals "Refusals": refusals::RefusalsPanel, Shader Below, Frame Below;
    Slots "Buffer slots": slots::SlotsPanel, Shader Below;
    RegisterWrites "Register writes": register_writes::RegisterWritesPanel, Shader Below;
    Census "Census": census::CensusPanel, Shader Below;
    Output "Output": output::OutputPanel, Frame Main, Caches BelowLeft;
    State "State": state::StatePanel, Frame Right;
    Funnel "Funnel": funnel::FunnelPanel, Frame Right;
    Textures "Textures": caches::TexturesPanel, Caches Main;
    Texture "Texture viewer": caches::TextureViewerPanel, Caches Main, Frame Main;
    Pipelines "Pipelines": caches::PipelinesPanel, Caches Main;
    Residency "Residency": caches::ResidencyPanel, Caches Main;
    WhatIf "What if": caches::WhatIfPanel, Caches Main;
    Vertices "Vertices": vertices::VerticesPanel, Frame Main;
    Memory "Memory": memory::MemoryPanel, Frame Main;
    PixelHistory "Pixel history": pixel_history::PixelHistoryPanel, Frame Below;
    Differences "Differences": differences::DifferencesPanel, Frame Below;
    Notes "Notes": notes::NotesPanel, Frame Below, Shader BelowLeft, Caches BelowLeft;
}
