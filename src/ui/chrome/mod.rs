//! What surrounds the panels: menus, transport, timeline, status bar and the dialogs that the shell owns.

pub mod export;
pub mod help;
pub mod picker;
pub mod status_bar;
pub mod timeline;
pub mod top_bar;
mod uses;
