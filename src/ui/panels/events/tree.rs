//! Which rows the event list has. Only open frames are expanded, so the cost does not grow with the capture's events.

use std::collections::BTreeSet;

use crate::capture::{EventId, FrameId};
use crate::replay::journal::Outline;
use crate::ui::memo::Memo;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TreeRow {
    Frame {
        frame: FrameId,
        is_open: bool,
    },
    /// An index into the outline's submissions.
    Submission(usize),
    /// `index` is among the outline's markers.
    Marker {
        index: usize,
        is_open: bool,
    },
    Event(EventId),
}

/// A row and its depth.
type Indented = (TreeRow, u8);

#[derive(Default)]
pub struct Tree {
    /// Frames that the user opened.
    opened: BTreeSet<FrameId>,
    /// The frame that is open because the selection is in it.
    revealed: Option<FrameId>,
    closed_markers: BTreeSet<usize>,
    changes: u64,
    rows: Memo<(u64, u32, u32, usize), Vec<Indented>>,
}

impl Tree {
    pub fn reveal(&mut self, outline: &Outline, event: EventId) {
        let closed = self.closed_markers.len();
        self.closed_markers.retain(|&index| outline.markers().get(index).is_some_and(|it| !it.events.contains(&event)));
        let frame = outline.frame_of(event);
        self.changes += u64::from(self.revealed.replace(frame) != Some(frame) || closed != self.closed_markers.len());
    }

    pub fn toggle(&mut self, row: TreeRow) {
        match row {
            TreeRow::Frame { frame, is_open: true } => {
                self.opened.remove(&frame);
                self.revealed.take_if(|revealed| *revealed == frame);
            }
            TreeRow::Frame { frame, is_open: false } => _ = self.opened.insert(frame),
            TreeRow::Marker { index, is_open: true } => _ = self.closed_markers.insert(index),
            TreeRow::Marker { index, is_open: false } => _ = self.closed_markers.remove(&index),
            TreeRow::Submission(_) | TreeRow::Event(_) => return,
        }
        self.changes += 1;
    }

    pub fn rows(&mut self, outline: &Outline) -> &[Indented] {
        self.rows.get((self.changes, outline.corrections(), outline.event_count(), outline.frames().len()), || {
            let mut rows = Vec::new();
            for frame in (0..outline.frames().len() as u32).map(FrameId) {
                let is_open = self.revealed == Some(frame) || self.opened.contains(&frame);
                rows.push((TreeRow::Frame { frame, is_open }, 0));
                if is_open {
                    expand(outline, frame, &self.closed_markers, &mut rows);
                }
            }
            rows
        })
    }
}

fn expand(outline: &Outline, frame: FrameId, closed_markers: &BTreeSet<usize>, rows: &mut Vec<Indented>) {
    const MAX_INDENT: usize = 6;
    let (events, markers) = (&outline.frames()[frame.0 as usize].events, outline.markers());
    let mut submissions = outline.submissions_of(frame).peekable();
    let mut unlisted = (markers.partition_point(|marker| marker.events.start < events.start)..markers.len()).peekable();
    let mut within: Vec<usize> = Vec::new();
    let depth = |within: &[usize]| {
        (!within.iter().any(|index| closed_markers.contains(index))).then_some(within.len().min(MAX_INDENT) as u8)
    };
    for event in (events.start.0..events.end.0).map(EventId) {
        within.retain(|&index| markers[index].events.contains(&event));
        while let Some(index) = submissions.next_if(|&index| outline.submissions()[index].events.start <= event) {
            rows.extend(depth(&within).map(|depth| (TreeRow::Submission(index), depth)));
        }
        while let Some(index) = unlisted.next_if(|&index| markers[index].events.start <= event) {
            if markers[index].events.contains(&event) {
                let row = TreeRow::Marker { index, is_open: !closed_markers.contains(&index) };
                rows.extend(depth(&within).map(|depth| (row, depth)));
                within.push(index);
            }
        }
        rows.extend(depth(&within).map(|depth| (TreeRow::Event(event), depth)));
    }
    rows.extend(submissions.map(|index| (TreeRow::Submission(index), 0)));
}
