//! The panels about the texture table and the pipeline cache. All of them show the tables as of the selected event.

mod analysis;
mod budget_map;
mod history;
mod lifetimes;
mod limits;
mod pipelines;
mod residency;
mod texture_viewer;
mod textures;
mod thumbnails;
mod what_if;

pub use pipelines::PipelinesPanel;
pub use residency::ResidencyPanel;
pub use texture_viewer::TextureViewerPanel;
pub use textures::TexturesPanel;
pub use thumbnails::thumbnail;
pub use what_if::WhatIfPanel;
