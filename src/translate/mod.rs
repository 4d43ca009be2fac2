//! Turns a program into a naga module. `docs/translator.md` walks through the passes; [`Lifted::new`] runs them.
//!
//! A program is lifted once. Then, for each draw or dispatch:
//! 1. [`Lifted::bind`] runs its draw-uniform code, and names the memory, textures and samplers that it needs.
//! 2. The device side places those, and gets the [`Variant`] and the [`StageInterface`], which with the program and its
//!    [`LaunchState`] are a translation's key.
//! 3. If the key is new, [`Lifted::translate`] writes the module.
//! 4. [`Bindings::write_constants`] fills the stage's uniform block.

mod alignment;
mod bare;
mod barycentrics;
mod bind;
mod check;
pub mod choices;
mod cross_lane;
mod emit;
mod flow;
mod footprint;
mod form;
mod graph;
mod inputs;
mod interface;
mod lift;
mod link;
mod listing;
mod lower;
mod modes;
mod page_table;
mod print;
mod scopes;
mod simplify;
mod structure;
mod support;
#[cfg(test)]
mod tests;
mod wave_wide;

use std::sync::{Arc, OnceLock};

use self::alignment::Alignment;
use self::bind::Binder;
use self::bind::sites::Sites;
pub use self::bind::variant::Variant;
pub use self::bind::vertex_fetch::{FetchStart, HostFetch};
pub use self::bind::{Bindings, UniformValues};
use self::flow::Flow;
pub use self::footprint::AddressWords;
pub use self::form::Form;
use self::graph::{Graph, Node, ValueSet};
pub use self::interface::*;
use self::link::Attributes;
pub use self::link::StageInterface;
pub use self::listing::validate;
use self::lower::LoweredProgram;
use self::modes::Modes;
pub use self::page_table::{AccessLog, PAGE_BYTES, PageTable};
use self::scopes::ValueScopes;
use self::structure::Structure;
use crate::analysis::Program;
use crate::isa::micro::{Export, ImageAction, Lod, Op, Value};
use crate::refusal::{Refusal, Stage};

/// A program with everything worked out that does not depend on a draw.
pub struct Lifted {
    program: Arc<Program>,
    launch: LaunchState,
    form: Form,
    reason: String,
    /// These notes on approximations apply to every module of the program.
    notes: Vec<String>,
    graph: Graph,
    /// The values that the module computes, and the draw-uniform values that it reads.
    on_device: ValueSet,
    binder: Binder,
    attributes: Attributes,
    /// Only a module that computes an offset needs it.
    alignment: OnceLock<Alignment>,
    flow: Flow,
    structure: Structure,
    scopes: ValueScopes,
    may_lose_jump: bool,
}

impl Lifted {
    pub fn new(program: Arc<Program>, launch: &LaunchState) -> Result<Self, Vec<Refusal>> {
        let (stage, mut refusals) = (program.setup.stage, program.refusals.clone());
        // What is left of a refused program goes through the passes too, so that one report has all of its problems.
        let sound = if refusals.is_empty() { Some(program) } else { program.without_problems().map(Arc::new) };
        match sound.map(|program| Self::run_passes(program, launch)) {
            Some(Ok(lifted)) if refusals.is_empty() => return Ok(lifted),
            Some(Err(more)) => refusals.extend(more.into_iter().map(|refusal| refusal.in_stage(stage))),
            _ => {}
        }
        refusals.sort_by_key(|refusal| refusal.offset);
        Err(refusals)
    }

    fn run_passes(program: Arc<Program>, launch: &LaunchState) -> Result<Self, Vec<Refusal>> {
        let modes = Modes::find(&program, launch.mode);
        let lowered = LoweredProgram::new(&program, &modes, launch.inputs).map_err(|refusal| vec![refusal])?;
        let form::ChosenForm { form, reason, note, mut graph } =
            form::choose(&lowered, launch).map_err(|refusal| vec![refusal])?;
        let live = graph.live();
        let sites = match (
            support::refusals(&graph, &live, &program, launch.inputs),
            Sites::extract(&mut graph, &live, &program),
        ) {
            (refusals, Ok(sites)) if refusals.is_empty() => sites,
            (refusals, sites) => return Err([refusals, sites.err().unwrap_or_default()].concat()),
        };
        check::after("binding", || check::graph(&graph));
        let on_device = graph.reach(graph.roots(), |value| !graph.is_draw_uniform(value));
        let flow = Flow::new(&graph.exits);
        let binder = Binder::new(&graph, &flow, &on_device, sites, launch).map_err(|refusal| vec![refusal])?;
        let attributes = Attributes::find(&graph, &on_device, program.setup.stage);
        let mut notes = modes.notes(&program, &graph, &on_device);
        notes.extend(inputs::notes(&program, &lowered, launch).into_iter().chain(note));
        let lanes = program.setup.wave.lanes();
        let is_one_wave = launch.inputs.threads() <= lanes;
        let structure = match (form, flow.irreducible) {
            (Form::Wave, irreducible) if irreducible || !is_one_wave => structure::flat(&flow, &graph.exits, true),
            (_, true) => structure::flat(&flow, &graph.exits, false),
            _ => structure::nested(&flow, &graph.exits),
        };
        check::after("structuring", || check::structure(&graph, &flow, &structure.items));
        let scopes = ValueScopes::new(&graph, &on_device, &structure.items);
        Ok(Self {
            may_lose_jump: graph.nodes.iter().any(|node| node.op() == Some(&Op::LostJump)),
            program,
            launch: *launch,
            form,
            reason,
            notes,
            graph,
            on_device,
            binder,
            attributes,
            alignment: OnceLock::new(),
            flow,
            structure,
            scopes,
        })
    }

    pub fn program(&self) -> &Arc<Program> {
        &self.program
    }

    fn is_whole_words(&self, offset: Value) -> bool {
        match self.graph.constant(offset) {
            Some(bytes) => bytes.is_multiple_of(4),
            None => self.alignment.get_or_init(|| Alignment::new(&self.graph)).is_whole_words(offset),
        }
    }

    pub fn form(&self) -> Form {
        self.form
    }

    /// Why the program has its form.
    pub fn reason(&self) -> &str {
        &self.reason
    }

    /// Whether an image or a sampler differs between loop trips, waves or lanes.
    pub fn chooses_images(&self) -> bool {
        !self.graph.choosing.is_empty()
    }

    pub fn writes_memory(&self) -> bool {
        let sites = &self.binder.sites;
        let mut usages = sites.buffers.iter().map(|buffer| buffer.usage).chain(sites.lookups);
        // A vertex module can report a lost jump only where it may write.
        let reports = self.may_lose_jump && self.program.setup.stage == Stage::Vertex;
        reports || !sites.stored.is_empty() || usages.any(|usage| usage == Usage::Written)
    }

    /// Whether a pixel's results depend on its neighbours, which may be helpers.
    fn reads_quad(&self) -> bool {
        self.on_device.iter().any(|value| match self.graph.node(value) {
            Node::Derivative { .. } | Node::Pure(Op::QuadShuffle { .. }) => true,
            Node::Ordered { op: Op::Image(access), .. } => match access.action {
                ImageAction::Sample(sampling) => matches!(sampling.level, Lod::Implicit | Lod::Bias(_)),
                action => matches!(action, ImageAction::QueryLevel { .. }),
            },
            _ => false,
        })
    }

    fn exports(&self) -> impl Iterator<Item = &Export> {
        self.graph.nodes.iter().filter_map(|node| match node {
            Node::Ordered { op: Op::Export(export), .. } => Some(export),
            _ => None,
        })
    }

    pub fn bind(&self, arguments: &ProgramArguments, memory: &mut dyn ScalarMemory) -> Result<Bindings, Refusal> {
        self.binder.bind(arguments, memory).map_err(|refusal| refusal.in_stage(self.program.setup.stage))
    }

    /// Brings the results of the draw-uniform code up to date. Returns whether they may have changed.
    pub fn run_uniform_code(
        &self,
        arguments: &ProgramArguments,
        memory: &mut dyn ScalarMemory,
        uniform_values: &mut UniformValues,
    ) -> bool {
        self.binder.run(arguments, memory, uniform_values)
    }

    /// Appends the words that decide all of the bindings but the uniform words, the buffers' places and sizes, and the
    /// textures' addresses.
    pub fn binding_key(&self, uniform_values: &UniformValues, key: &mut Vec<u32>) {
        self.binder.key(uniform_values, key);
    }

    /// Makes the `bindings` of an earlier draw with the same key serve this one. Their loads stay the earlier draw's.
    pub fn rebind(&self, uniform_values: &UniformValues, bindings: &mut Bindings) {
        self.binder.rebind(uniform_values, bindings);
    }

    /// What the loads that the CPU ran for `bindings` gave. A load whose result nothing uses is not run.
    pub fn uniform_loads(&self, bindings: &Bindings) -> Vec<UniformLoad> {
        self.binder.loads(bindings)
    }

    /// The loads that the host's vertex fetch could make, in a draw whose vertices are the guest's.
    pub fn host_fetches(&self, bindings: &Bindings) -> impl Iterator<Item = HostFetch> {
        self.binder.host_fetches(bindings)
    }

    pub fn fetch_start(&self, bindings: &Bindings, fetch: &HostFetch) -> FetchStart {
        self.binder.fetch_start(bindings, fetch)
    }

    pub fn translate(
        &self,
        variant: &Variant,
        link: &StageInterface,
        adapter: &Capabilities,
    ) -> Result<Translation, Vec<Refusal>> {
        self.translate_fetching(variant, link, &[], adapter)
    }

    /// The module takes the words of `fetches[n]` from its attribute n.
    pub fn translate_fetching(
        &self,
        variant: &Variant,
        link: &StageInterface,
        fetches: &[HostFetch],
        adapter: &Capabilities,
    ) -> Result<Translation, Vec<Refusal>> {
        let translation = emit::emit(self, variant, link, fetches, adapter);
        #[cfg(test)]
        translation.iter().for_each(|translation| tests::writers::check(&translation.module));
        translation.map_err(|refusal| vec![refusal.in_stage(self.program.setup.stage)])
    }
}

impl StageInterface {
    /// Returns the interfaces of the vertex module and the pixel module, for a draw with this pixel program.
    pub fn draw(pixel: &Lifted, state: &DrawLink) -> [Self; 2] {
        link::draw(&pixel.attributes, state)
    }
}
