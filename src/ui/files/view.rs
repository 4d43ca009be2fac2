//! Puts the selection and the layout into a session, and back.

use std::collections::VecDeque;

use super::arrangement;
use crate::capture::EventId;
use crate::session::{Subject, View};
use crate::ui::layout::Workspace;
use crate::ui::link::Link;
use crate::ui::panels::PanelId;
use crate::ui::workbench::{Workbench, journal};

fn store(bench: &mut Workbench) {
    let journal = journal(&bench.engine);
    let selection = bench.selection;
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
    bench.shared.document.set_view(View { selection, layout: arrangement::describe(&bench.layout) });
}

/// Selects a session's subjects one by one, as the replay reaches them.
#[derive(Default)]
pub struct Restoring {
    left: VecDeque<Subject>,
    /// Where this put the selection. If it is elsewhere now, the user has taken over.
    placed_at: Option<EventId>,
}

impl Restoring {
    pub fn begin(bench: &mut Workbench) -> Self {
        let document = &bench.shared.document;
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
        if bench.engine.is_none() {
            bench.layout.reveal(PanelId::Notes);
        }
        Self { left: selection.iter().copied().collect(), placed_at: None }
    }

    /// Until the session's own selection is back, that is the one to keep.
    pub fn store_view(&self, bench: &mut Workbench) {
        if bench.engine.is_some() && self.left.is_empty() {
            store(bench);
        }
    }

    pub fn advance(&mut self, bench: &mut Workbench) {
        if self.placed_at.is_some_and(|event| event != bench.selection.event) {
            self.left.clear();
        }
        while let (Some(&subject), Some(engine)) = (self.left.front(), &bench.engine) {
            let is_complete = engine.status().complete;
            // A program that is selected before its event is drawn would take the selection to an earlier event.
            let is_drawn = self.placed_at.is_none_or(|event| engine.journal().outcome(event).is_some());
            let link = Link::to(subject, &engine.journal()).filter(|_| is_drawn);
            match link {
                Some(link) => {
                    bench.select(link);
                    bench.selection.focus = None;
                    self.placed_at = Some(bench.selection.event);
                }
                None if is_complete => {}
                None => return,
            }
            self.left.pop_front();
        }
    }
}
