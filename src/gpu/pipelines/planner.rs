//! Finds an event's programs, runs their draw-uniform code, and gets its device pipeline.
//!
//! It only reads memory and records nothing, so a clone can do the same for later events on another thread.

use std::sync::Arc;
use std::time::Instant;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Edits;
use super::fixed_state::FixedState;
use super::layouts::{SharedLayout, TextureLayout};
use super::library::{
    Built, DevicePipeline, Executable, HostFetches, ModuleKey, PipelineDesc, PipelineLibrary, stable_hash,
};
use crate::analysis::{self, GroupInputs, Guest, LinkAssumptions, Program, ProgramHash, ProgramSetup};
use crate::capture::{self, Address, GuestMemory, LazyMemory, Span};
use crate::gpu::compiles::CompiledProgram;
use crate::gpu::formats::number_kind;
use crate::gpu::memory::arena_limit;
use crate::gpu::report::{BoundRange, EventReport, Plane, ProgramUse, TranslationId};
use crate::isa::{Sgpr, Target, WaveSize};
use crate::pm4::Select;
use crate::pm4::state::{StageProgram, VertexMode};
use crate::refusal::{CodeOffset, Refusal, RefusalKind, Stage};
use crate::translate::{
    AddressWords, Bindings, DrawLink, Expansion, HostTexture, Inputs, LaunchState, Lifted, NumberKind,
    ProgramArguments, ScalarMemory, StageInterface, TextureUse, UniformValues, Variant, ViewDimension,
};

/// Nearly every program ends within this many words, so more are read only if it does not.
const USUAL_WORDS: usize = 4096;
const MAX_REMEMBERED_ADDRESSES: usize = 1 << 16;
/// The programs kept for one address, which may call other routines in each draw.
const MAX_LINKED: usize = 16;
const S_ENDPGM: u32 = 0xbf81_0000;

/// Where programs and the tables that they read are found.
pub trait ProgramMemory: ScalarMemory {
    fn mappings(&self) -> &GuestMemory;
}

impl ScalarMemory for LazyMemory {
    fn read_words(&mut self, address: Address, words: &mut [u32]) -> bool {
        self.read(address, bytemuck::cast_slice_mut(words)).is_ok()
    }
}

impl ProgramMemory for LazyMemory {
    fn mappings(&self) -> &GuestMemory {
        self.loaded()
    }
}

/// One stage of one event, bound to its user data.
pub struct PlannedStage {
    pub stage: Stage,
    pub hash: ProgramHash,
    pub lifted: Arc<Lifted>,
    pub bindings: Bindings,
    /// The targets that a pixel module reads. Their bindings follow those of its textures.
    pub target_reads: Vec<Plane>,
    entry: LaunchState,
    variant: Variant,
    /// Its index in [`EventReport::programs`]. A stage without a program has none.
    reported: Option<usize>,
}

impl PlannedStage {
    /// Returns the binding of the texture that will hold the plane.
    pub fn read_target(&mut self, plane: Plane) -> u32 {
        self.target_reads.push(plane);
        (self.bindings.resources.textures.len() + self.target_reads.len() - 1) as u32
    }

    pub fn ranges(&self) -> impl Iterator<Item = BoundRange> {
        bound_ranges(self.stage, &self.bindings)
    }

    pub fn address_words(&self) -> Option<AddressWords> {
        self.lifted.address_words(&self.variant)
    }

    /// Whether it uses the page table.
    pub fn is_paged(&self) -> bool {
        self.bindings.resources.lookups.is_some()
    }
}

/// What decides a device pipeline, in the form that is quickest to look up.
#[derive(Clone, PartialEq, Eq, Hash)]
struct PipelineRequest {
    /// The library keeps each lifted program for ever, so its address names it.
    stages: SmallVec<[(usize, Variant); 2]>,
    draw: Option<(DrawLink, FixedState)>,
    fetches: HostFetches,
}

/// A device pipeline, and the way to run it that suits the buffers.
pub type PlannedPipeline = (Arc<DevicePipeline>, Arc<Executable>);
type Planned = Result<PlannedPipeline, Vec<Refusal>>;

#[derive(Clone)]
struct Linked {
    program: Arc<Program>,
    premises: Arc<LinkAssumptions>,
}

#[derive(Clone)]
pub struct Planner {
    pub library: Arc<PipelineLibrary>,
    pub chip: capture::GuestChip,
    /// It builds for later events, so nobody waits for it.
    pub is_ahead: bool,
    /// Draws leave what loads they can to the host's vertex fetch.
    pub uses_host_fetch: bool,
    settings: analysis::SlotOptions,
    edits: Arc<Edits>,
    /// The programs last seen at each address, the latest first. Their words and targets are compared at each use.
    programs: FxHashMap<(Address, ProgramSetup), Vec<Linked>>,
    lifted: FxHashMap<(ProgramHash, ProgramSetup, LaunchState), Built<Lifted>>,
    pipelines: FxHashMap<PipelineRequest, (SmallVec<[TranslationId; 2]>, Planned)>,
    words: Vec<u32>,
}

impl Planner {
    pub fn new(library: Arc<PipelineLibrary>, settings: analysis::SlotOptions, edits: Arc<Edits>) -> Self {
        let (programs, lifted, pipelines, words) = Default::default();
        Self {
            library,
            chip: capture::GuestChip::default(),
            is_ahead: false,
            uses_host_fetch: false,
            settings,
            edits,
            programs,
            lifted,
            pipelines,
            words,
        }
    }

    pub fn edits(&self) -> &Arc<Edits> {
        &self.edits
    }

    /// Without a `program`, the stage does nothing.
    pub fn stage(
        &mut self,
        memory: &mut impl ProgramMemory,
        program: Option<&StageProgram>,
        inputs: Inputs,
        border_colours: Address,
        report: &mut EventReport,
    ) -> Result<PlannedStage, Vec<Refusal>> {
        let absent = StageProgram::plain(Address::NULL, &[]);
        let guest = program.unwrap_or(&absent);
        let setup = self.setup(guest, inputs);
        let in_stage = |refusal: Refusal| vec![refusal.in_stage(setup.stage)];
        let entry = LaunchState {
            inputs,
            scratch_bytes: guest.scratch_bytes,
            first_shared_vgpr: guest.first_shared_vgpr,
            mode: guest.mode,
            images: guest.images,
        };
        let analysed = match program {
            Some(_) => self.program(memory, guest, setup, report).map_err(in_stage)?,
            None => self.library.intern(Program::analyse(&[S_ENDPGM], setup, self.settings)),
        };
        let reported = program.map(|_| report.programs.len());
        report.border_colours = border_colours;
        if program.is_some() {
            let (stage, address, program) = (setup.stage, guest.address, Arc::clone(&analysed));
            report.programs.push(ProgramUse { stage, address, program, translation: None });
        }

        let invocation = self.arguments(guest, &analysed, border_colours);
        let lifted = self.lift(&analysed, entry, report).inspect_err(|refusals| {
            if refusals.iter().all(|refusal| refusal.kind == RefusalKind::BufferSlots) {
                report
                    .ranges
                    .extend(self.ranges_without_limit(memory, &analysed, entry, &invocation).unwrap_or_default());
            }
        })?;
        let mut bindings = lifted.bind(&invocation, memory).map_err(in_stage)?;
        self.choose_paged(&mut bindings, inputs, memory);
        report.ranges.extend(bound_ranges(setup.stage, &bindings));
        report.images_in_memory.extend(&bindings.resources.levels_in_memory);
        let textures: SmallVec<[_; 8]> = bindings.resources.textures.iter().map(host_texture).collect();
        let variant = bindings.variant(&textures);
        Ok(PlannedStage {
            stage: setup.stage,
            hash: analysed.linked_hash(),
            lifted,
            bindings,
            target_reads: Vec::new(),
            entry,
            variant,
            reported,
        })
    }

    pub fn arguments<'a>(
        &self,
        guest: &'a StageProgram,
        program: &'a Program,
        border_colours: Address,
    ) -> ProgramArguments<'a> {
        ProgramArguments {
            user_data: &guest.user_data,
            system_sgprs: guest.system_sgprs,
            code: guest.address,
            layout: &program.layout,
            address_config: crate::pm4::layout::AddressConfig::new(self.chip.chip, self.chip.address_config),
            border_colours,
            max_textures: self.library.device.limits().max_sampled_textures_per_shader_stage as usize,
        }
    }

    /// Binds a stage of an earlier draw with the same key. Returns false, and spoils it, if it now needs pages.
    pub fn rebind(&self, memory: &impl ProgramMemory, stage: &mut PlannedStage, values: &UniformValues) -> bool {
        stage.lifted.rebind(values, &mut stage.bindings);
        self.choose_paged(&mut stage.bindings, stage.entry.inputs, memory);
        !stage.is_paged()
    }

    fn choose_paged(&self, bindings: &mut Bindings, inputs: Inputs, memory: &impl ProgramMemory) {
        // A draw's stages share the arena.
        let sixteenths = if inputs.group_size().is_some() { 15 } else { 7 };
        bindings.choose_paged(memory.mappings(), arena_limit(&self.library.device) / 16 * sixteenths);
    }

    /// Adds a program to the report without translating it. One that was not captured is left out.
    pub fn list(
        &mut self,
        memory: &mut impl ProgramMemory,
        (guest, inputs): (&StageProgram, Inputs),
        report: &mut EventReport,
    ) {
        let (stage, setup) = (inputs.stage(), self.setup(guest, inputs));
        if let Ok(program) = self.program(memory, guest, setup, report) {
            report.programs.push(ProgramUse { stage, address: guest.address, program, translation: None });
        }
    }

    /// A planner with no slot limit, which runs `no_ops` as no-ops beside the user's.
    pub fn lenient(&self, no_ops: &[(ProgramHash, CodeOffset)]) -> Self {
        let mut edits = Edits::clone(&self.edits);
        no_ops.iter().for_each(|&(hash, offset)| _ = edits.no_ops.entry(hash).or_default().insert(offset));
        let settings = analysis::SlotOptions { slot_limit: u32::MAX, ..self.settings };
        Self { chip: self.chip, ..Self::new(Arc::clone(&self.library), settings, Arc::new(edits)) }
    }

    /// The pipeline of one pass: a render pipeline of a vertex and a pixel stage with `draw`, else a compute pipeline.
    pub fn pipeline(
        &mut self,
        stages: &[PlannedStage],
        draw: Option<(DrawLink, FixedState)>,
        report: &mut EventReport,
    ) -> Planned {
        let (limits, vertex) = (self.library.device.limits(), &stages[0]);
        let can_fetch =
            self.uses_host_fetch && draw.as_ref().is_some_and(|(link, _)| link.expansion == Expansion::None);
        let fetches = (vertex.lifted.host_fetches(&vertex.bindings))
            .filter(|fetch| fetch.stride <= limits.max_vertex_buffer_array_stride)
            .take(if can_fetch { limits.max_vertex_buffers as usize } else { 0 });
        let named = stages.iter().map(|stage| (Arc::as_ptr(&stage.lifted).addr(), stage.variant.clone()));
        let request = PipelineRequest { stages: named.collect(), draw, fetches: fetches.collect() };
        let (translations, pipeline) = match self.pipelines.get(&request) {
            Some(known) => known.clone(),
            None => {
                let built = self.build(stages, request.clone(), report);
                self.pipelines.entry(request).or_insert(built).clone()
            }
        };
        for (stage, translation) in stages.iter().zip(translations) {
            stage.reported.into_iter().for_each(|index| report.programs[index].translation = Some(translation));
        }
        let pipeline = pipeline?;
        report.notes.extend(pipeline.0.modules.iter().flat_map(|module| &module.notes).cloned());
        Ok(pipeline)
    }

    fn build(
        &self,
        stages: &[PlannedStage],
        PipelineRequest { mut draw, fetches, .. }: PipelineRequest,
        report: &mut EventReport,
    ) -> (SmallVec<[TranslationId; 2]>, Planned) {
        let (compiles, largest) = (self.library.device.compiles(), largest_program(stages));
        if let Some(Err(refusal)) = largest.map(|program| compiles.check_wanted(program)) {
            return (SmallVec::new(), Err(vec![refusal]));
        }
        let _compiling = largest.filter(|_| !self.is_ahead).map(|program| compiles.begin(program));
        let writes_side_buffers =
            |it: &PlannedStage| it.is_paged() || it.lifted.overflows_in_draw(&it.variant, self.library.capabilities());
        draw.iter_mut().for_each(|(link, _)| link.writes_memory |= stages.iter().any(writes_side_buffers));
        let (links, shared) = match &draw {
            Some((link, _)) => {
                let shared = if link.writes_memory { SharedLayout::WritingDraw } else { SharedLayout::Draw };
                (StageInterface::draw(&stages[1].lifted, link).into(), shared)
            }
            None => (vec![StageInterface::Compute], SharedLayout::Dispatch),
        };
        let (mut translations, mut modules, mut refusals) = (SmallVec::new(), Vec::new(), Vec::new());
        for (stage, link) in stages.iter().zip(links) {
            let program = stage.lifted.program();
            let id = TranslationId(stable_hash(&(
                program.content,
                program.setup,
                program.settings.sharing,
                stage.entry,
                &stage.variant,
                &link,
            )));
            let key = ModuleKey { id, lifted: Arc::clone(&stage.lifted), variant: stage.variant.clone(), link };
            translations.push(id);
            match self.library.module(key, self.edits.wgsl.get(&stage.hash).map(String::as_str), &mut report.phases) {
                Ok(module) => modules.push(module),
                Err(more) => refusals.extend(more),
            }
        }
        if !refusals.is_empty() {
            return (translations, Err(refusals));
        }
        let desc = PipelineDesc {
            shared,
            textures: stages.iter().map(texture_layout).collect(),
            triangle_buffer: draw.as_ref().is_some_and(|(link, _)| link.expansion.has_triangle_buffer()),
            fixed: draw.map(|(_, fixed)| fixed),
        };
        let with_executable = |pipeline| {
            self.library.executable(&pipeline, fetches, &mut report.phases).map(|executable| (pipeline, executable))
        };
        (translations, self.library.pipeline(modules, desc).and_then(with_executable))
    }

    /// What a program with too many slots would bind, which shows the slots that could have shared.
    fn ranges_without_limit(
        &self,
        memory: &mut impl ProgramMemory,
        program: &Program,
        entry: LaunchState,
        invocation: &ProgramArguments,
    ) -> Option<Vec<BoundRange>> {
        let unlimited = self.library.without_slot_limit(program)?;
        let bindings = self.library.lifted(&unlimited, entry).ok()?.bind(invocation, memory).ok()?;
        Some(bound_ranges(program.setup.stage, &bindings).collect())
    }

    fn setup(&self, program: &StageProgram, inputs: Inputs) -> ProgramSetup {
        let wave = if program.wave32 { WaveSize::Wave32 } else { WaveSize::Wave64 };
        let target = if (1010..1030).contains(&self.chip.chip) { Target::Gfx1013 } else { Target::Gfx1030 };
        let setup = ProgramSetup::new(inputs.stage(), wave, program.user_data.len() as u8, target);
        if matches!(inputs, Inputs::Vertex(VertexMode::Legacy) | Inputs::Group(GroupInputs { is_merged: false, .. })) {
            ProgramSetup { first_user_sgpr: 0, ..setup }
        } else {
            setup
        }
    }

    fn program(
        &mut self,
        memory: &mut impl ProgramMemory,
        stage: &StageProgram,
        setup: ProgramSetup,
        report: &mut EventReport,
    ) -> Result<Arc<Program>, Refusal> {
        let address = stage.address;
        let scalar = |register: Sgpr| match setup.user_word(register) {
            Some(word) => stage.user_data.get(usize::from(word)).copied(),
            None => (register.0 < setup.first_user_sgpr && StageProgram::SYSTEM_SGPRS.contains(&register.0))
                .then(|| stage.system_sgprs[register.index()]),
        };
        let known = self.programs.get_mut(&(address, setup)).map_or(&mut [][..], |known| known);
        for index in 0..known.len() {
            let mut read = |address, words: &mut [u32]| memory.read_words(address, words);
            let mut guest = Guest::new(address, &scalar, &mut read);
            if known[index].premises.hold(&known[index].program, &mut guest, &mut self.words) {
                known[..=index].rotate_right(1);
                report.jump_reads.append(&mut guest.reads);
                return Ok(Arc::clone(&known[0].program));
            }
        }
        let started = Instant::now();
        let mapped =
            (memory.mappings().mapped_bytes(Span::new(address, 4 * (analysis::MAX_WORDS as u64 + 1))) / 4) as usize;
        let mut analyse = |words: usize| {
            self.words.resize(words, 0);
            (words > 0 && memory.read_words(address, &mut self.words)).then(|| {
                let mut read = |address, words: &mut [u32]| memory.read_words(address, words);
                let mut guest = Guest::new(address, &scalar, &mut read);
                let (program, premises) = Program::link(&self.words, &mut guest, setup, self.settings);
                // This reads what a later draw would, and none of the code that was only tried.
                guest.reads.clear();
                premises.hold(&program, &mut guest, &mut Vec::new());
                (program, premises, guest.reads)
            })
        };
        let short = analyse(mapped.min(USUAL_WORDS)).filter(|(program, ..)| program.refusals.is_empty());
        let (program, premises, mut reads) = short.or_else(|| analyse(mapped)).ok_or_else(|| {
            let message = format!("the {} program at {address} was not captured", setup.stage);
            Refusal::new(RefusalKind::MissingMemory, message, "Have the capture's writer include the program's code.")
        })?;
        report.jump_reads.append(&mut reads);
        let program = self.library.intern(program);
        if self.programs.len() >= MAX_REMEMBERED_ADDRESSES {
            self.programs.clear();
        }
        let known = self.programs.entry((address, setup)).or_default();
        known.truncate(if program.layout.jumps.is_empty() { 0 } else { MAX_LINKED - 1 });
        known.insert(0, Linked { program: Arc::clone(&program), premises: Arc::new(premises) });
        report.phases.translate += started.elapsed();
        Ok(program)
    }

    fn lift(&mut self, program: &Arc<Program>, entry: LaunchState, report: &mut EventReport) -> Built<Lifted> {
        let no_ops = self.edits.no_ops_of(program);
        if !no_ops.is_empty() {
            let (stage, count) = (program.setup.stage, no_ops.len());
            report.notes.push(format!("instructions of the {stage} program that run as no-ops: {count}"));
        }
        let lifted = self.lifted.entry((program.content, program.setup, entry)).or_insert_with(|| {
            let started = Instant::now();
            let edited = (!no_ops.is_empty()).then(|| self.library.intern(program.with_no_ops(no_ops)));
            let lifted = self.library.lifted(edited.as_ref().unwrap_or(program), entry);
            report.phases.translate += started.elapsed();
            lifted
        });
        lifted.clone()
    }
}

/// The program that a pipeline's compile is named after.
pub fn largest_program(stages: &[PlannedStage]) -> Option<CompiledProgram> {
    let named = stages.iter().map(|stage| (stage.stage, stage.lifted.program()));
    let (stage, program) = named.max_by_key(|(_, program)| program.instructions.len())?;
    Some(CompiledProgram { stage, hash: program.hash, instructions: program.instructions.len() })
}

fn bound_ranges(stage: Stage, bindings: &Bindings) -> impl Iterator<Item = BoundRange> {
    bindings.resources.ranges.iter().map(move |range| BoundRange {
        stage,
        slot: range.slot,
        descriptor: range.descriptor,
        span: Span::new(range.address, if range.paged { 0 } else { range.bytes }),
        usage: range.usage,
        paged: range.paged,
    })
}

/// Host textures keep the guest's channel order, so DST_SEL is the whole swizzle.
fn host_texture(texture: &TextureUse) -> HostTexture {
    HostTexture {
        kind: texture.image.and_then(|image| image.format).map_or(NumberKind::Float, number_kind),
        swizzle: texture.image.map_or(Select::IDENTITY, |image| image.select),
    }
}

fn texture_layout(stage: &PlannedStage) -> TextureLayout {
    let resources = &stage.bindings.resources;
    let textures = resources.textures.iter().map(|texture| (texture.dimension, host_texture(texture).kind));
    let targets = stage.target_reads.iter().map(|plane| (ViewDimension::D2, number_kind(plane.surface.format)));
    TextureLayout {
        stage: stage.stage,
        textures: textures.chain(targets).collect(),
        samplers: resources.samplers.len(),
    }
}
