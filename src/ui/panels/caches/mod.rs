//! The panels about the texture table and the pipeline cache. All of them show the tables as of the selected event.

mod history;
mod lanes;
mod limits;
mod pipelines;
mod residency;
mod study;
mod texels;
mod texture_viewer;
mod textures;
mod what_if;

pub use pipelines::PipelinesPanel;
pub use residency::ResidencyPanel;
pub use texture_viewer::TextureViewerPanel;
pub use textures::TexturesPanel;
pub use what_if::WhatIfPanel;
