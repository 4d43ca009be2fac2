//! Puts the selection and the layout into a session, and back.

use super::arrangement;
use crate::session::View;
use crate::ui::layout::Workspace;
use crate::ui::link::Link;
use crate::ui::panels::PanelId;
use crate::ui::workbench::{Workbench, journal};

pub fn store(bench: &mut Workbench) {
    // Until the session's own selection has been restored, that is the one to keep.
    if bench.file.engine.is_none() || !bench.file.to_restore.is_empty() {
        return;
    }
    let journal = journal(&bench.file.engine);
    let selection = bench.file.selection;
    let in_program = |program| match selection.offset(&journal) {
        Some(offset) => Link::Instruction(program, offset),
        None => Link::Program(program),
    };
    let links = [
        Some(Link::Event(selection.event)),
        selection.program(&journal).map(in_program),
        selection.texture.map(Link::Texture),
        selection.address.map(Link::Address),
        selection.pixel.map(|pixel| Link::Pixel(selection.event, pixel)),
    ];
    let selection = links.into_iter().flatten().filter_map(|link| link.subject(&journal)).collect();
    bench.file.shared.document.set_view(View { selection, layout: arrangement::describe(&bench.layout) });
}

/// Applies the session's layout, and queues its selection for [`restore_selection`].
pub fn begin_restoring(bench: &mut Workbench) {
    let document = &bench.file.shared.document;
    let View { selection, layout } = &document.session().view;
    match layout.as_deref().and_then(arrangement::rebuild) {
        Some(layout) => bench.layout = layout,
        None if document.has_annotations() => {
            let workspace = bench.layout.workspace;
            for each in Workspace::ALL {
                bench.layout.workspace = each;
                bench.layout.reveal(PanelId::Notes);
            }
            bench.layout.workspace = workspace;
        }
        None => {}
    }
    if bench.file.engine.is_none() {
        bench.layout.reveal(PanelId::Notes);
    }
    bench.file.to_restore = selection.iter().copied().collect();
}

/// Selects the session's subjects one by one, as the replay reaches them.
pub fn restore_selection(bench: &mut Workbench) {
    if bench.file.restored_event.is_some_and(|event| event != bench.file.selection.event) {
        bench.file.to_restore.clear();
    }
    while let (Some(&subject), Some(engine)) = (bench.file.to_restore.front(), &bench.file.engine) {
        let is_complete = engine.status().complete;
        // A program that is selected before its event is drawn would take the selection to an earlier event.
        let is_drawn = bench.file.restored_event.is_none_or(|event| engine.journal().outcome(event).is_some());
        let link = Link::to(subject, &engine.journal()).filter(|_| is_drawn);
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
