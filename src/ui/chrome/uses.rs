//! Which events of the selected frame use the resource that was pointed at last.

use std::ops::Range;

use crate::capture::EventId;
use crate::gpu::policy::{PipelineId, TextureContent};
use crate::replay::Journal;
use crate::replay::query::{ResourceUse, UsesQuery};
use crate::ui::answer::Answer;
use crate::ui::context::PanelContext;
use crate::ui::link::Link;
use crate::ui::memo::{JournalVersion, Memo};
use crate::ui::playback::Motion;

type Uses = Vec<(EventId, ResourceUse)>;

#[derive(Default)]
pub struct ResourceUses {
    /// With the generation of the journal whose ids it holds.
    resource: Option<(Link, u64)>,
    journalled: Memo<(JournalVersion, Link, Range<EventId>), Uses>,
    replayed: Answer<Uses>,
}

impl ResourceUses {
    /// The resource's name and its uses, once they are known.
    pub fn in_events(
        &mut self,
        cx: &mut PanelContext,
        events: Range<EventId>,
    ) -> Option<(String, &[(EventId, ResourceUse)])> {
        let journal = cx.journal;
        let pointed_at = match cx.selection.focus {
            Some(Link::Target(_, address)) => Some(Link::Address(address)),
            Some(Link::Texel(texture, _)) => Some(Link::Texture(texture)),
            Some(link @ (Link::Address(_) | Link::Texture(_) | Link::Program(_) | Link::Pipeline(_))) => Some(link),
            _ => None,
        };
        self.resource = pointed_at.map(|link| (link, journal.generation())).or(self.resource);
        let (resource, _) = self.resource.filter(|&(_, generation)| generation == journal.generation())?;
        // The journal has no buffers, and only a draw's first target.
        let address = match resource {
            Link::Address(address) => Some(address),
            Link::Texture(texture) => match journal.residency.catalog().textures().get(texture.0 as usize)?.content {
                TextureContent::Target(address) => Some(address),
                _ => None,
            },
            _ => None,
        };
        let uses = match address {
            Some(_) if cx.motion != Motion::Paused => return None,
            Some(address) => self.replayed.get(cx, UsesQuery { events, address }).fresh()?,
            None => {
                let key = (JournalVersion::of(journal), resource, events.clone());
                &*self.journalled.get(key, || journalled(journal, resource, events))
            }
        };
        Some((cx.name(&resource), uses))
    }
}

fn journalled(journal: &Journal, resource: Link, events: Range<EventId>) -> Uses {
    let binds = |pipeline: PipelineId| match resource {
        Link::Texture(texture) => journal.residency.catalog()[pipeline].textures.contains(&texture),
        _ => resource == Link::Pipeline(pipeline),
    };
    let used = journal.outcomes(events).filter(|&(event, outcome)| match resource {
        Link::Program(program) => outcome.programs.contains(&Some(program)),
        _ => journal.binds_of(event).any(binds),
    });
    used.map(|(event, _)| (event, ResourceUse::Read)).collect()
}
