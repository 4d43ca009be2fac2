//! The sections that say where an emulator and the replay part.

use super::gather::picture;
use super::{ReportBlock, Section};
use crate::replay::differences::{Difference, Sides, SidesQuery, Suspect, marked_picture};
use crate::replay::{ReplayError, Replayer};
use crate::session::Session;

const MAX_SECTIONS: usize = 4;
const MAX_WORDS: usize = 16;

/// None if the capture has no observations and the session no expected files.
pub(super) fn differences(session: &Session, replayer: &mut Replayer) -> Result<Vec<Section>, ReplayError> {
    let (expectations, heading) = (&session.setup.expectations, "Compared with the emulator".to_owned());
    if expectations.files.is_empty() && !replayer.capture().status().has_observations {
        return Ok(Vec::new());
    }
    let found = match replayer.ask(expectations.clone()) {
        Err(error @ ReplayError::NoSuchEvent { .. }) => Err(error.to_string()),
        answer => answer?,
    };
    let found = match found {
        Ok(found) => found,
        Err(cause) => {
            return Ok(vec![Section {
                heading,
                blocks: vec![ReportBlock::Warning(format!("Nothing was compared: {cause}."))],
            }]);
        }
    };
    let mut facts = vec![
        ("Checks", found.checked.to_string()),
        ("Differences", found.differences.len().to_string()),
        ("Tolerance", expectations.tolerance.to_string()),
    ];
    facts.extend(
        expectations
            .files
            .iter()
            .map(|it| ("File", format!("{}, at {} after event {}", it.name, it.address, it.event))),
    );
    facts.extend(found.unchecked.iter().take(MAX_WORDS).map(|it| ("Not checked", it.to_string())));
    let mut sections = vec![Section { heading, blocks: vec![ReportBlock::Facts(facts)] }];
    for difference in found.differences.iter().filter(|difference| difference.elements.new > 0).take(MAX_SECTIONS) {
        sections.push(section(difference, replayer)?);
    }
    Ok(sections)
}

fn section(difference: &Difference, replayer: &mut Replayer) -> Result<Section, ReplayError> {
    let sides = replayer.ask(SidesQuery(difference.clone()))?;
    let journal = replayer.journal();
    let mut facts = vec![
        ("Found", difference.headline(&journal)),
        ("Theirs", difference.source.to_string()),
        ("First", difference.first_values()),
    ];
    let suspect =
        |it: &Suspect| format!("{}: {}", Suspect::title(it.event, &journal), it.evidence(difference.elements.unit));
    facts.extend(difference.suspects.iter().take(MAX_WORDS).map(|it| ("Suspect", suspect(it))));
    let lists = difference.only_suspects_use.iter().flat_map(|only| only.lists());
    facts.extend(lists.map(|(name, list)| ("Only the suspects use", format!("{name}: {list}"))));
    let mut blocks = vec![ReportBlock::Facts(facts)];
    blocks.extend(difference.cautions().into_iter().map(|caution| ReportBlock::Warning(format!("Note: {caution}."))));
    match &sides {
        Ok(Sides::Pictures { pixels: [ours, theirs], differing }) => {
            let shown =
                [(ours, "Ours"), (theirs, "Theirs"), (&marked_picture(ours, differing), "The pixels that differ")];
            blocks.extend(shown.into_iter().filter_map(|(pixels, caption)| picture(pixels, caption, None)));
        }
        Ok(Sides::Words { words, differing }) => {
            let line = |(&word, [ours, theirs]): (&u32, &[u32; 2])| {
                (false, format!("{}  ours {ours:#010x}  theirs {theirs:#010x}", difference.place.address_of(word)))
            };
            blocks.push(ReportBlock::Listing(differing.iter().zip(words).take(MAX_WORDS).map(line).collect()));
        }
        Err(cause) => blocks.push(ReportBlock::Warning(format!("There is no picture: {cause}."))),
    }
    let heading = difference
        .likeliest()
        .map_or("A difference that no event explains".into(), |event| format!("Difference at event {event}"));
    Ok(Section { heading, blocks })
}
