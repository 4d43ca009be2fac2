//! Fills a report from the journal, and seeks to each note's subject for its picture.

use std::collections::BTreeMap;
use std::io::Cursor;

use image::{DynamicImage, ImageFormat};
use indicatif::BinaryBytes;

use super::changes::changes;
use super::code::{code, refusal};
use super::differences::differences;
use super::history::history;
use super::plot::Plot;
use super::{Figure, ReportBlock, Section, SessionReport};
use crate::capture::{Address, EventId, FrameId};
use crate::gpu::policy::{Counts, DrainCause, TextureId};
use crate::gpu::{Edits, Pixels};
use crate::replay::query::{ColourQuery, Query, TexelsQuery, TextureSource, opaque_image};
use crate::replay::{Journal, Position, ReplayError, Replayer};
use crate::session::{Match, Note, Session, Subject};

const MAX_PICTURE_SIDE: u32 = 1024;

/// Gathers the report of a session.
pub struct ReportQuery {
    pub session: Session,
    /// The title to use if the session has none.
    pub name: String,
    /// A live capture has no end to wait for, so the report covers what has been drawn so far.
    pub is_live: bool,
}

impl Query for ReportQuery {
    type Answer = SessionReport;

    fn answer(self, replayer: &mut Replayer) -> Result<Self::Answer, ReplayError> {
        let Self { session, name, is_live } = &self;
        if !is_live {
            replayer.seek(Position::End)?;
        }
        let mut sections = vec![overview(session, &replayer.journal())];
        sections.extend(changes(session, &replayer.journal()));
        if !is_live {
            sections.extend(differences(session, replayer)?);
        }
        // Seeking forwards is far quicker than going back, so the notes are visited in the capture's order.
        let mut visits: Vec<_> = session.annotations.notes.iter().enumerate().collect();
        visits.sort_by_cached_key(|(_, note)| order_in_capture(note.on, &replayer.journal()));
        let mut noted = BTreeMap::new();
        for (index, note) in visits {
            let mut section = Section::of_note(note, session, &replayer.journal());
            section.blocks.extend(evidence(note, session, replayer)?);
            noted.insert(index, section);
        }
        sections.extend(noted.into_values());
        Ok(SessionReport::new(session, name, sections))
    }
}

/// The frame that a note's picture is taken in, and the event. A frame's end comes after all its events.
fn order_in_capture(subject: Subject, journal: &Journal) -> Option<(FrameId, EventId)> {
    let event = match subject {
        Subject::Frame(frame) => return Some((frame, EventId::ALL.end)),
        Subject::Event(event) | Subject::Pixel { event, .. } => event,
        _ => journal.residency.texture(subject.texture_in(journal)?)?.first_bound,
    };
    Some((journal.outline.frame_of(event), event))
}

fn overview(session: &Session, journal: &Journal) -> Section {
    let (setup, counts) = (&session.setup, journal.residency.counts_at(EventId::ALL.end));
    let mut facts = vec![
        ("Frames", journal.outline.frames().len().to_string()),
        ("Events", journal.outline.event_count().to_string()),
        ("Programs", journal.programs().len().to_string()),
        ("Refusals", journal.refusals.all().len().to_string()),
        ("Texture uploads", format!("{} ({})", counts.texture_uploads, BinaryBytes(counts.uploaded_bytes))),
        ("Keeping textures", if setup.keep_textures { "on" } else { "off" }.to_owned()),
        ("Texture drains", counts.texture_drains.to_string()),
        ("Pipeline builds", counts.pipeline_builds.to_string()),
        ("Pipeline drains", counts.pipeline_drains.to_string()),
        (
            "Buffer slots",
            format!("{} a stage, sharing {}", setup.slot_limit, if setup.share_slots { "on" } else { "off" }),
        ),
    ];
    facts.extend(session.capture_hash.clone().map(|hash| ("Capture hash", hash)));
    let plots = [DrainCause::TextureBudget, DrainCause::PipelineLimit].map(|table| plot(table, None, session, journal));
    Section {
        heading: "The capture".to_owned(),
        blocks: [ReportBlock::Facts(facts)].into_iter().chain(plots).collect(),
    }
}

fn plot(table: DrainCause, marked_event: Option<u32>, session: &Session, journal: &Journal) -> ReportBlock {
    let (budget, pipelines) = (session.setup.texture_budget, session.setup.pipeline_limit);
    let (caption, limit, limit_text, size): (_, _, _, fn(&Counts) -> u64) = match table {
        DrainCause::TextureBudget => {
            ("Bytes of kept textures", budget, format!("budget {}", BinaryBytes(budget)), |counts| counts.kept_bytes)
        }
        DrainCause::PipelineLimit => ("Cached pipelines", pipelines.into(), format!("limit {pipelines}"), |counts| {
            counts.cached_pipelines.into()
        }),
    };
    let steps = journal.residency.samples().iter().map(|(event, counts)| (event.0, size(counts))).collect();
    let events = journal.outline.event_count();
    ReportBlock::Figure(Plot { caption, steps, events, limit, limit_text, marked_event }.figure())
}

fn evidence(note: &Note, session: &Session, replayer: &mut Replayer) -> Result<Vec<ReportBlock>, ReplayError> {
    if note.match_in(&replayer.journal()) != Match::Found {
        return Ok(Vec::new());
    }
    let texture = note.on.texture_in(&replayer.journal());
    match note.on {
        Subject::Frame(frame) => target(replayer, Position::FrameEnd(frame), "The finished frame"),
        Subject::Event(event) => {
            let mut blocks = event_facts(event, session, &replayer.journal());
            blocks.extend(target(replayer, event.into(), "The colour target after the event")?);
            Ok(blocks)
        }
        Subject::Pixel { event, surface, x, y } => {
            let mut blocks = pixel(replayer, event, surface, [x, y])?;
            blocks.extend(history(replayer, event, surface, [x, y])?);
            Ok(blocks)
        }
        Subject::Texture(_) => texture.map_or(Ok(Vec::new()), |texture| texture_facts(replayer, texture)),
        Subject::Drain { event } => Ok(drains(event, session, &replayer.journal())),
        Subject::Memory(_) => Ok(Vec::new()),
        Subject::Program(program)
        | Subject::Block { program, .. }
        | Subject::Instruction { program, .. }
        | Subject::Slot { program, .. } => Ok(code(note.on, program, &replayer.journal(), &[])),
    }
}

fn event_facts(event: EventId, session: &Session, journal: &Journal) -> Vec<ReportBlock> {
    let mut facts = vec![("Frame", journal.outline.frame_of(event).to_string())];
    facts.extend(journal.outline.event(event).map(|it| ("Packet", format!("{} {}", it.opcode, it.work))));
    facts.extend(session.setup.hidden.events.contains(&event).then(|| ("Hidden", "it did not run".to_owned())));
    facts.extend(journal.outline.markers_at(event).map(|marker| ("Within", marker.name.to_string())));
    let programs = journal.outcome(event).into_iter().flat_map(|outcome| outcome.programs).flatten();
    for record in programs.filter_map(|program| journal.program(program)) {
        let name = session.annotations.describe(Subject::Program(record.program.hash), journal);
        facts.push(("Runs", format!("{name} ({})", record.stage)));
    }
    [ReportBlock::Facts(facts)].into_iter().chain(journal.refusals.at(event).map(|it| refusal(&it.refusal))).collect()
}

fn drains(event: EventId, session: &Session, journal: &Journal) -> Vec<ReportBlock> {
    let records = journal.residency.drains().iter().filter(|record| record.event == event);
    let blocks = records.flat_map(|record| {
        let drain = &record.drain;
        let cause = match drain.cause {
            DrainCause::TextureBudget => "the kept textures had reached the budget",
            DrainCause::PipelineLimit => "the pipeline cache was full",
        };
        let amounts =
            |pipelines, textures, bytes| format!("{pipelines} pipelines, {textures} textures ({})", BinaryBytes(bytes));
        let again =
            amounts(record.rebuilt_pipelines as usize, record.reuploaded_textures as usize, record.reuploaded_bytes);
        let facts = vec![
            ("Cause", cause.to_owned()),
            ("Released", amounts(drain.pipelines.len(), drain.textures.len(), drain.bytes)),
            ("Made again later", again),
        ];
        [ReportBlock::Facts(facts), plot(drain.cause, Some(event.0), session, journal)]
    });
    blocks.collect()
}

fn texture_facts(replayer: &mut Replayer, texture: TextureId) -> Result<Vec<ReportBlock>, ReplayError> {
    let journal = replayer.journal();
    let key = journal.residency.catalog()[texture];
    let Some(history) = journal.residency.texture(texture) else { return Ok(Vec::new()) };
    let first_bound = history.first_bound;
    let facts = ReportBlock::Facts(vec![
        ("Size", format!("{} × {}, {}", key.width, key.height, BinaryBytes(key.bytes))),
        ("Levels", key.levels.to_string()),
        ("Binds", format!("{}, from event {first_bound} to {}", history.binds, history.last_bound)),
        ("Uploads", history.uploads.to_string()),
    ]);
    let source = TextureSource::of(texture, None, &journal, &Edits::default());
    drop(journal);
    let read = source.map(|source| replayer.ask(TexelsQuery { source, level: 0, slice: 0 })).transpose()?;
    let picture = with_pixels(read, |pixels| Vec::from_iter(picture(pixels, "Its first level, without alpha", None)));
    Ok([facts].into_iter().chain(picture).collect())
}

fn colour(
    replayer: &mut Replayer,
    at: Position,
    address: Option<Address>,
) -> Result<Option<Result<Pixels, String>>, ReplayError> {
    Ok(replayer.ask(ColourQuery { at: Some(at), address })?.map(|read| read.map_err(|refusal| refusal.message)))
}

fn target(replayer: &mut Replayer, position: Position, caption: &str) -> Result<Vec<ReportBlock>, ReplayError> {
    Ok(with_pixels(colour(replayer, position, None)?, |pixels| Vec::from_iter(picture(pixels, caption, None))))
}

fn pixel(
    replayer: &mut Replayer,
    event: EventId,
    surface: Address,
    [x, y]: [u32; 2],
) -> Result<Vec<ReportBlock>, ReplayError> {
    Ok(with_pixels(colour(replayer, event.into(), Some(surface))?, |pixels| {
        if x >= pixels.width || y >= pixels.height {
            return vec![ReportBlock::Warning(format!("The target at {surface} has no such pixel."))];
        }
        let value = pixels.texel(x, y).map(|channel| format!("{channel:.4}")).join(", ");
        let picture = picture(pixels, "The target after the event, with the pixel boxed", Some([x, y]));
        [ReportBlock::Facts(vec![("RGBA", value)])].into_iter().chain(picture).collect()
    }))
}

/// Shows the pixels if there are any, or says why they cannot be read.
fn with_pixels(
    read: Option<Result<Pixels, String>>,
    show: impl FnOnce(&Pixels) -> Vec<ReportBlock>,
) -> Vec<ReportBlock> {
    match read {
        Some(Ok(pixels)) => show(&pixels),
        Some(Err(problem)) => vec![ReportBlock::Warning(format!("There is no picture: {problem}."))],
        None => Vec::new(),
    }
}

pub(super) fn picture(pixels: &Pixels, caption: &str, boxed: Option<[u32; 2]>) -> Option<ReportBlock> {
    let mut opaque = opaque_image(pixels)?;
    if let Some([at_x, at_y]) = boxed {
        for (x, y, colour) in opaque.enumerate_pixels_mut() {
            match x.abs_diff(at_x).max(y.abs_diff(at_y)) {
                5 | 8 => colour.0 = [0; 3],
                6 | 7 => colour.0 = [255, 0, 255],
                _ => {}
            }
        }
    }
    let mut picture = DynamicImage::from(opaque);
    if pixels.width.max(pixels.height) > MAX_PICTURE_SIDE {
        picture = picture.thumbnail(MAX_PICTURE_SIDE, MAX_PICTURE_SIDE);
    }
    let mut bytes = Vec::new();
    picture.write_to(&mut Cursor::new(&mut bytes), ImageFormat::Png).ok()?;
    Some(ReportBlock::Figure(Figure { caption: caption.to_owned(), media_type: "image/png", bytes }))
}
