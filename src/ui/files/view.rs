//! Puts the selection and the layout into a session, and back.

use super::arrangement;
use crate::session::View;
use crate::ui::layout::{DockLayout, Workspace};
use crate::ui::link::Link;
use crate::ui::panels::PanelId;
use crate::ui::workbench::Workbench;

pub fn store(bench: &mut Workbench) {
    // Until the session's own selection has been restored, that is the one to keep.
    if !bench.file.has_contents() || !bench.file.to_restore.is_empty() {
        return;
    }
    let journal = bench.file.journal();
    let selection = bench.file.selection;
    let in_program = |program| match selection.offset(&journal) {
        Some(offset) => Link::Instruction(program, offset),
        None => Link::Program(program),
    };
    let links = [
        bench.file.engine.as_ref().map(|_| Link::Event(selection.event)),
        selection.program(&journal).map(in_program),
        selection.texture.map(Link::Texture),
        selection.address.map(Link::Address),
        selection.pixel.map(|pixel| Link::Pixel(selection.event, pixel)),
    ];
    let selection = links.into_iter().flatten().filter_map(|link| link.subject(&journal)).collect();
    drop(journal);
    bench.file.shared.document.set_view(View { selection, layout: arrangement::describe(&bench.layout) });
}

/// Applies the session's layout, and queues its selection for [`restore_selection`].
pub fn begin_restoring(bench: &mut Workbench) {
    let document = &bench.file.shared.document;
    let View { selection, layout } = &document.session().view;
    match layout.as_deref().and_then(arrangement::rebuild) {
        Some(layout) => bench.layout = layout,
        None => arrange(&mut bench.layout, document.has_annotations(), bench.file.shared.dumps.dumps().len()),
    }
    if !bench.file.has_contents() {
        bench.layout.reveal(PanelId::Notes);
    }
    bench.file.to_restore = selection.iter().copied().collect();
}

/// Brings forward the panels to start with, for a session that has no layout of its own.
fn arrange(layout: &mut DockLayout, has_notes: bool, dumps: usize) {
    if has_notes {
        // The Frame workspace comes last, and stays.
        for workspace in Workspace::ALL.into_iter().rev() {
            layout.workspace = workspace;
            layout.reveal(PanelId::Notes);
        }
        layout.reveal(PanelId::Output);
    }
    if dumps > 0 {
        layout.workspace = Workspace::Shader;
        let summary = if dumps > 1 { PanelId::Census } else { PanelId::Refusals };
        [PanelId::Programs, summary, PanelId::Shader].into_iter().for_each(|panel| layout.reveal(panel));
    }
}

/// Selects the session's subjects one by one, as the replay reaches them.
pub fn restore_selection(bench: &mut Workbench) {
    if bench.file.restored_event.is_some_and(|event| event != bench.file.selection.event) {
        bench.file.to_restore.clear();
    }
    while let Some(&subject) = bench.file.to_restore.front().filter(|_| bench.file.has_contents()) {
        let (engine, journal) = (bench.file.engine.as_ref(), bench.file.journal());
        let is_complete = engine.map_or(journal.is_of_dumps(), |engine| engine.status().complete);
        // A program that is selected before its event is drawn would take the selection to an earlier event.
        let is_drawn = engine.and(bench.file.restored_event).is_none_or(|event| journal.outcome(event).is_some());
        let link = Link::to(subject, &journal).filter(|_| is_drawn);
        drop(journal);
        match link {
            Some(link) => {
                bench.select(link);
                bench.file.selection.focus = None;
                bench.file.restored_event = Some(bench.file.selection.event);
            }
            None if is_complete => {}
            None => return,
        }
        bench.file.to_restore.pop_front();
    }
}
