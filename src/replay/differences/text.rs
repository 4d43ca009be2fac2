//! Differences in words, for the command line, the window and reports.

use std::fmt;

use serde::{Serialize, Serializer};

use super::{Difference, Distinctions, Source, Suspect, Tolerance, Unchecked};
use crate::capture::EventId;
use crate::replay::Journal;

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Record(record) if record.is_picture => f.write_str("an observed picture"),
            Self::Record(_) => f.write_str("observed bytes"),
            Self::File(expected) => f.write_str(&expected.name),
        }
    }
}

impl Serialize for Source {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl fmt::Display for Unchecked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at {}: {}", self.source, self.address, self.message)
    }
}

impl fmt::Display for Tolerance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let floats = self.float.map_or("by their format".to_owned(), |share| format!("{share:e}"));
        write!(f, "{} steps for colours, and floats {floats}", self.steps)
    }
}

fn listed<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    Vec::from_iter(items.into_iter().map(|item| item.to_string())).join(", ")
}

impl Difference {
    /// Such as "5760 of 57600 pixels differ in screen (0x200010000) after event 5".
    pub fn headline(&self, journal: &Journal) -> String {
        let (base, elements) = (self.place.base(), &self.elements);
        let label = journal.outline.label(base, self.after.unwrap_or_default());
        let place = label.map_or(base.to_string(), |label| format!("{label} ({base})"));
        let when = self.after.map_or("before the first event".into(), |event| format!("after event {event}"));
        let new =
            if elements.new < elements.differing { format!(", {} of them new", elements.new) } else { String::new() };
        format!("{} of {} {} differ in {place} {when}{new}", elements.differing, elements.compared, elements.unit)
    }

    /// The first element's values on both sides.
    pub fn first_values(&self) -> String {
        let sides = [&self.elements.ours, &self.elements.theirs];
        if let Some([x, y]) = self.elements.pixel {
            let [ours, theirs] = sides.map(|values| listed(values.iter().map(|value| (value * 1e4).round() / 1e4)));
            return format!("pixel {x}, {y} is {ours} in ours, and {theirs} in theirs");
        }
        let [ours, theirs] = sides.map(|values| values[0] as u32);
        format!("the word with byte {} is {ours:#010x} in ours, and {theirs:#010x} in theirs", self.address)
    }

    /// What else to know before blaming the emulator.
    pub fn cautions(&self) -> Vec<String> {
        let mut lines = Vec::new();
        if !self.refused.is_empty() {
            lines.push(format!(
                "Wavelens refused events before this ({}), so ours may be the wrong side",
                listed(&self.refused)
            ));
        }
        if let Some(first) = self.suspects.first() {
            lines.extend(
                first.notes.iter().map(|note| format!("Wavelens only approximates event {}: {note}", first.event)),
            );
        }
        if let Some(error) = self.elements.float_error {
            lines
                .push(format!("as floats, all these words are within {error:.1e}; a float tolerance would allow that"));
        }
        if self.likeliest().is_none() {
            lines.push("no event wrote there: the capture may lack a write, or the emulator's GPU path strayed".into());
        }
        if self.unranked > 0 {
            lines.push(format!("{} earlier events that wrote there were not ranked", self.unranked));
        }
        lines
    }
}

impl Suspect {
    /// The event's packet, marker and named programs.
    pub fn title(event: EventId, journal: &Journal) -> String {
        let packet = journal.outline.event(event).map(|it| it.opcode.to_string());
        let marker = journal.outline.markers_at(event).next().map(|marker| format!("in {}", marker.name));
        let programs = journal.outcome(event).into_iter().flat_map(|outcome| outcome.programs).filter_map(|id| {
            let program = journal.program(id?)?;
            let label = journal.outline.label(program.address, event);
            Some(format!("{} {}", program.stage, label.map_or(program.address.to_string(), str::to_owned)))
        });
        format!("event {event} ({})", listed(packet.into_iter().chain(marker).chain(programs)))
    }

    pub fn evidence(&self, unit: &str) -> String {
        format!("{} of its {} {unit} differ, score {:.2}", self.differing, self.written, self.score)
    }
}

impl Distinctions {
    /// Each list that is not empty, with its name.
    pub fn lists(&self) -> impl Iterator<Item = (&'static str, String)> {
        let all = [("opcodes", &self.opcodes), ("formats", &self.formats), ("state", &self.state)];
        all.into_iter().filter(|(_, list)| !list.is_empty()).map(|(name, list)| (name, list.join("; ")))
    }
}
