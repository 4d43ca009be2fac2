//! The section that says in what the replay differs from the capture.

use super::gather::picture;
use super::{ReportBlock, Section};
use crate::gpu::Pixels;
use crate::pm4::{Format, Select};
use crate::replay::Journal;
use crate::session::{Session, Site, Subject};

/// `None` if nothing is hidden or edited.
pub(super) fn changes(session: &Session, journal: &Journal) -> Option<Section> {
    let (setup, describe) = (&session.setup, |subject| session.annotations.describe(subject, journal));
    let hidden: Vec<_> = setup.hidden.events.iter().map(ToString::to_string).collect();
    let no_op = |&Site { program, offset }: &Site| {
        let record = journal.program_with_hash(program).and_then(|id| journal.program(id));
        let instruction =
            record.filter(|record| record.dump.is_none()).and_then(|it| it.program.instruction_at(offset));
        let text = instruction.map(|instruction| format!(": {instruction}")).unwrap_or_default();
        ("No-op", describe(Subject::Instruction { program, offset }) + &text)
    };
    let mut facts = Vec::from_iter((!hidden.is_empty()).then(|| ("Hidden events", hidden.join(", "))));
    facts.extend(setup.hidden.isolated.map(|it| ("Isolated", format!("Event {it}, without its frame's other draws"))));
    facts.extend(setup.no_ops.iter().map(no_op));
    facts.extend(setup.wgsl.keys().map(|&program| ("Edited WGSL", describe(Subject::Program(program)))));
    facts.extend(setup.textures.keys().map(|&texture| ("Replaced", describe(Subject::Texture(texture)))));
    if facts.is_empty() {
        return None;
    }
    let warning = ReportBlock::Warning("Everything in this report was worked out with these changes.".to_owned());
    let pictures = setup.textures.iter().filter_map(|(&texture, replacement)| {
        let ((width, height), elements) = (replacement.picture.dimensions(), replacement.picture.to_vec());
        let pixels = Pixels { width, height, format: Format::RGBA8, select: Select::IDENTITY, elements };
        picture(&pixels, &format!("In place of: {}", describe(Subject::Texture(texture))), None)
    });
    let blocks = [warning, ReportBlock::Facts(facts)].into_iter().chain(pictures).collect();
    Some(Section { heading: "What was hidden or edited".to_owned(), blocks })
}
