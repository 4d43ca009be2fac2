//! Pipelines: the cache against its limit, why each miss missed, and what each drain cost.

use egui::Ui;

use super::history::{HistoryPlot, Measure};
use super::limits;
use crate::analysis::ProgramHash;
use crate::capture::EventId;
use crate::gpu::policy::{DrainCause, MissReason, PipelineId};
use crate::replay::Journal;
use crate::replay::journal::{Build, DrainRecord};
use crate::ui::context::PanelContext;
use crate::ui::format;
use crate::ui::glossary::Term;
use crate::ui::link::Link;
use crate::ui::memo::{JournalVersion, Memo};
use crate::ui::panels::Panel;
use crate::ui::theme::Tone;
use crate::ui::widgets::chart::AxisUnit;
use crate::ui::widgets::{self, Column, Explained, Icon, Table, TableCell, TableContents};

const CACHED: Measure = Measure {
    name: "Cached pipelines",
    unit: AxisUnit::Count("pipelines"),
    tone: Tone::Pipeline,
    of: |counts| counts.cached_pipelines.into(),
};

const BUILD_COLUMNS: [Column; 8] = [
    Column::new("Pipeline", 86.0).explained(Term::CachedPipeline),
    Column::new("Built at", 80.0).explained(Term::Build),
    Column::new("What was new", 206.0),
    Column::new("Programs", 178.0),
    Column::new("State hash", 66.0),
    Column::number("Binds", 40.0),
    Column::new("Released by", 92.0),
    Column::new("Textures", 120.0),
];

const DRAIN_COLUMNS: [Column; 9] = [
    Column::new("Drain", 100.0),
    Column::new("Cause", 96.0),
    Column::new("Trigger", 90.0),
    Column::number("Textures", 60.0).explained(Term::TextureDrain),
    Column::number("Bytes", 70.0),
    Column::number("Pipelines", 62.0).explained(Term::PipelineDrain),
    Column::number("Waited", 66.0).explained(Term::DeviceWait),
    Column::number("Built again", 80.0),
    Column::number("Uploaded again", 104.0),
];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
enum PipelinesTab {
    #[default]
    Cached,
    Misses,
    Drains,
}

type Builds = Vec<(PipelineId, Build)>;

#[derive(Default)]
pub struct PipelinesPanel {
    tab: PipelinesTab,
    history: HistoryPlot,
    /// The builds that are cached at the event in the key. With no event, it holds every build.
    builds: Memo<(JournalVersion, Option<EventId>), Builds>,
    build_table: Table,
    drain_table: Table,
}

impl Panel for PipelinesPanel {
    fn show(&mut self, ui: &mut Ui, cx: &mut PanelContext) {
        cx.dim_until_drawn(ui);
        let Some(event) = cx.event().filter(|_| !cx.journal.residency.samples().is_empty()) else {
            let hint = "Each draw or dispatch that runs looks its pipeline up in the cache. Misses and drains are listed here.";
            return widgets::empty(ui, Icon::Workflow, "No pipelines have been built", hint);
        };
        widgets::toolbar(ui, |ui| totals(ui, cx, event));
        self.history.show(ui, cx, &CACHED, cx.setup().pipeline_limit.into());
        match self.tab {
            PipelinesTab::Cached | PipelinesTab::Misses => self.builds(ui, cx, event),
            PipelinesTab::Drains => self.drains(ui, cx, event),
        }
    }

    fn follow(&mut self, link: Link, cx: &mut PanelContext) -> bool {
        let is_cached = |id| cx.journal.residency.pipeline(id).and_then(|it| it.build_at(cx.selection.event)).is_some();
        self.tab = match link {
            Link::Pipeline(id) if is_cached(id) => PipelinesTab::Cached,
            Link::Pipeline(_) => PipelinesTab::Misses,
            Link::Drain(_) => PipelinesTab::Drains,
            _ => return false,
        };
        true
    }
}

impl PipelinesPanel {
    fn builds(&mut self, ui: &mut Ui, cx: &mut PanelContext, event: EventId) {
        let journal = cx.journal;
        let version = (JournalVersion::of(journal), Some(event).filter(|_| self.tab == PipelinesTab::Cached));
        let builds = &*self.builds.get(version, || {
            let all =
                journal.residency.pipelines().flat_map(|(id, history)| history.builds.iter().map(move |&it| (id, it)));
            let mut builds: Vec<_> =
                all.filter(|(_, build)| version.1.is_none_or(|now| build.stay.holds_at(now))).collect();
            builds.sort_by_key(|(_, build)| build.stay.from);
            builds
        });
        let cell = |row: usize, column| build_cell(journal, builds[row].0, builds[row].1, column);
        let pipeline = cx.selection.pipeline.or_else(|| journal.outcome(event)?.pipeline);
        let is_selected = |&(id, _): &(PipelineId, Build)| Some(id) == pipeline;
        let begun = builds.partition_point(|(_, build)| build.stay.from <= event);
        let selected = builds[..begun].iter().rposition(is_selected).or_else(|| builds.iter().position(is_selected));
        let rows =
            TableContents::new("pipelines", &BUILD_COLUMNS, builds.len(), &cell).version(version).selected(selected);
        widgets::toolbar(ui, |ui| {
            choose_tab(ui, &mut self.tab, journal);
            self.build_table.controls(ui, cx, &rows);
        });
        if builds.is_empty() {
            let hint = "Select a later event, or look under Misses for every build in the capture.";
            return widgets::empty(ui, Icon::Workflow, &format!("The cache is empty as of event {}", event.0), hint);
        }
        if let Some(row) = self.build_table.body(ui, cx, &rows) {
            if self.tab == PipelinesTab::Misses {
                cx.select(Link::Event(builds[row].1.stay.from));
            }
            cx.select(Link::Pipeline(builds[row].0));
        }
    }

    fn drains(&mut self, ui: &mut Ui, cx: &mut PanelContext, event: EventId) {
        let journal = cx.journal;
        let drains = journal.residency.drains();
        let cell = |row: usize, column| drain_cell(&drains[row], column);
        let here =
            drains.partition_point(|drain| drain.event < event)..drains.partition_point(|drain| drain.event <= event);
        let rows =
            TableContents::new("drains", &DRAIN_COLUMNS, drains.len(), &cell).version(JournalVersion::of(journal));
        let rows = rows.selected(here.clone().next());
        widgets::toolbar(ui, |ui| {
            choose_tab(ui, &mut self.tab, journal);
            self.drain_table.controls(ui, cx, &rows);
        });
        if drains.is_empty() {
            let hint = "A drain happens when a miss finds the texture budget or the pipeline limit reached. Lower one to see it.";
            return widgets::empty(ui, Icon::Droplets, "No drains", hint);
        }
        for drain in &drains[here] {
            widgets::notice(ui, Tone::Warning, |ui| explain_drain(ui, cx, drain));
        }
        if let Some(row) = self.drain_table.body(ui, cx, &rows) {
            cx.select(Link::Drain(drains[row].event));
        }
    }
}

fn choose_tab(ui: &mut Ui, tab: &mut PipelinesTab, journal: &Journal) {
    let misses = format!("Misses ({})", format::count(journal.residency.samples().len() as u64));
    let drains = format!("Drains ({})", format::count(journal.residency.drains().len() as u64));
    let choices =
        [(PipelinesTab::Cached, "Cached now"), (PipelinesTab::Misses, &misses), (PipelinesTab::Drains, &drains)];
    widgets::segmented(ui, tab, &choices);
}

fn totals(ui: &mut Ui, cx: &mut PanelContext, event: EventId) {
    let (counts, limit) = (cx.journal.residency.counts_at(event), cx.setup().pipeline_limit);
    let text = format!("{} of {limit}", counts.cached_pipelines);
    widgets::gauge(ui, Tone::Pipeline, counts.cached_pipelines.into(), limit.into(), &text)
        .explained(Term::CachedPipeline);
    widgets::figure(ui, "Builds", format::count(counts.pipeline_builds)).explained(Term::Build);
    widgets::figure(ui, "Pipeline drains", format::count(counts.pipeline_drains)).explained(Term::PipelineDrain);
    widgets::figure(ui, "Texture drains", format::count(counts.texture_drains)).explained(Term::TextureDrain);
    ui.add_space(12.0);
    limits::pipeline_limit_field(ui, cx);
}

fn build_cell(journal: &Journal, id: PipelineId, build: Build, column: usize) -> TableCell {
    let key = &journal.residency.catalog()[id];
    let programs = key.programs.iter().filter_map(|&hash| journal.program_with_hash(ProgramHash(hash)));
    let tone = match build.novelty {
        MissReason::Released => Tone::Warning,
        MissReason::Texture { .. } | MissReason::Combination => Tone::Texture,
        MissReason::Programs | MissReason::State => Tone::Pipeline,
    };
    match column {
        0 => TableCell::Link(Link::Pipeline(id)),
        1 => TableCell::Link(Link::Event(build.stay.from)),
        2 => TableCell::Badge(tone, build.novelty.to_string()),
        3 => TableCell::Links(programs.map(Link::Program).collect()),
        4 => TableCell::Code(format!("{:08x}", key.state >> 32)),
        5 => TableCell::Count(journal.residency.pipeline(id).map_or(0, |history| history.binds)),
        6 => build.stay.released.map_or(TableCell::Empty, |event| TableCell::Link(Link::Drain(event))),
        _ => TableCell::Links(key.textures.iter().copied().map(Link::Texture).collect()),
    }
}

fn drain_cell(record: &DrainRecord, column: usize) -> TableCell {
    match (column, record.drain.cause) {
        (0, _) => TableCell::Link(Link::Drain(record.event)),
        (1, DrainCause::TextureBudget) => TableCell::Badge(Tone::Texture, "texture budget".into()),
        (1, DrainCause::PipelineLimit) => TableCell::Badge(Tone::Pipeline, "pipeline limit".into()),
        (2, _) => TableCell::Link(Link::Pipeline(record.trigger)),
        (3, _) => TableCell::Count(record.drain.textures.len() as u64),
        (4, _) => TableCell::Bytes(record.drain.bytes),
        (5, _) => TableCell::Count(record.drain.pipelines.len() as u64),
        (6, _) => TableCell::Time(record.waited),
        (7, _) => TableCell::Count(record.rebuilt_pipelines.into()),
        _ => TableCell::Bytes(record.reuploaded_bytes),
    }
}

fn explain_drain(ui: &mut Ui, cx: &mut PanelContext, record: &DrainRecord) {
    let drain = &record.drain;
    let found = match drain.cause {
        DrainCause::TextureBudget => format!(
            "{} kept, against a budget of {}",
            format::bytes(drain.bytes),
            format::bytes(cx.setup().texture_budget)
        ),
        DrainCause::PipelineLimit => {
            format!("the cache full at {}", format::counted(drain.pipelines.len(), "pipeline"))
        }
    };
    ui.spacing_mut().item_spacing.x = 4.0;
    cx.link(ui, Link::Pipeline(record.trigger));
    let wait = match record.waited.is_zero() {
        true => "With no wait of its own".to_owned(),
        false => format!("After waiting {} for the device", format::duration(record.waited)),
    };
    ui.label(format!("missed and found {found}. {wait}, the drain released"));
    if !drain.textures.is_empty() {
        cx.links(ui, &drain.textures.iter().copied().map(Link::Texture).collect::<Vec<_>>(), 2);
        ui.label("with");
    }
    cx.links(ui, &drain.pipelines.iter().copied().map(Link::Pipeline).collect::<Vec<_>>(), 2);
    ui.label(format!(
        "– of which {} and {} ({}) had to be made again.",
        format::counted(record.rebuilt_pipelines as usize, "pipeline"),
        format::counted(record.reuploaded_textures as usize, "texture"),
        format::bytes(record.reuploaded_bytes),
    ));
}
