//! The report of a session on shader dumps: their census, and each note with its code.

use super::changes::changes;
use super::code::code;
use super::{ReportBlock, Section, SessionReport};
use crate::replay::Journal;
use crate::session::{DumpOptions, DumpSet, Session};
use crate::shader::{Assessment, Census, Member};

impl SessionReport {
    /// `name` is the title to use if the session has none.
    pub fn of_dumps(session: &Session, name: &str, dumps: &DumpSet) -> Self {
        let options = DumpOptions::of(&session.setup);
        let survey: Vec<_> = dumps.distinct.iter().map(|dump| options.assess(dump).0).collect();
        let journal = Journal::of_dumps(survey.iter().map(|it| (it.name.clone(), it.program.clone())));
        let mut sections = vec![overview(session, dumps, &survey)];
        sections.extend(changes(session, &journal));
        for note in &session.annotations.notes {
            let mut section = Section::of_note(note, session, &journal);
            if let Some((hash, id)) = note.on.program().and_then(|hash| Some((hash, journal.program_with_hash(hash)?)))
            {
                let Assessment { verdict, refusals, .. } = &survey[id.0 as usize];
                section.blocks.push(ReportBlock::Facts(vec![("Verdict", verdict.name().to_owned())]));
                section.blocks.extend(code(note.on, hash, &journal, refusals));
            }
            sections.push(section);
        }
        Self::new(session, name, sections)
    }
}

fn overview(session: &Session, dumps: &DumpSet, survey: &[Assessment]) -> Section {
    let members = survey.iter();
    let members =
        members.map(|it| Member { program: &it.program, refusals: it.refusals.iter().collect(), uses: vec![] });
    let (census, chosen) = (Census::take(&members.collect::<Vec<_>>(), None), session.setup.dumps.all);
    let mut facts = vec![
        ("Programs", format!("{}, in {} dumps", census.programs, dumps.all().count())),
        ("Clear", census.clear.to_string()),
    ];
    facts.extend(chosen.target.map(|target| ("Target", target.to_string())));
    facts.extend(chosen.stage.map(|stage| ("Stage", stage.to_string())));
    facts.extend(chosen.wave.map(|wave| ("Wave size", wave.to_string())));
    facts.extend(census.blockers.iter().map(|blocker| {
        ("Blocked", format!("{} by {}, such as {}", blocker.programs, blocker.cause, survey[blocker.example].name))
    }));
    Section { heading: "The dumps".to_owned(), blocks: vec![ReportBlock::Facts(facts)] }
}
