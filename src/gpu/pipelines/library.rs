//! Lifted programs, modules and device pipelines, each made once however many threads ask for it.

use std::borrow::Cow;
use std::hash::{Hash, Hasher};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::fixed_state::{FixedState, VertexBuffer};
use super::layouts::{SharedLayout, TextureLayout};
use crate::analysis::{Program, ProgramHash, ProgramSetup, SlotOptions};
use crate::gpu::device::{Device, DeviceError};
use crate::gpu::report::{Phases, TranslationId};
use crate::refusal::{Refusal, RefusalKind};
use crate::translate::{
    Capabilities, ENTRY_POINT, HostFetch, LaunchState, Lifted, OverflowUse, StageInterface, Translation, Variant,
};

/// lavapipe leaves a shader's loops after 65,535 trips in all, without a word; ours must end first.
const SOFTWARE_LOOP_TRIPS: u32 = 65_000;
const LOOP_TRIPS: u32 = 1 << 22;

const EDITED: &str = "edited WGSL runs in place of the translation";

pub type Built<T> = Result<Arc<T>, Vec<Refusal>>;

/// A map whose values are made outside its lock.
struct OnceMap<K, V>(Mutex<FxHashMap<K, Arc<OnceLock<V>>>>);

impl<K, V> Default for OnceMap<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Hash + Eq, V: Clone> OnceMap<K, V> {
    fn get_or_make(&self, key: K, make: impl FnOnce() -> V) -> V {
        let cell = Arc::clone(self.0.lock().entry(key).or_default());
        cell.get_or_init(make).clone()
    }

    fn get(&self, key: &K) -> Option<V> {
        self.0.lock().get(key)?.get().cloned()
    }
}

/// Everything that decides a translation.
pub struct ModuleKey {
    pub id: TranslationId,
    pub lifted: Arc<Lifted>,
    pub variant: Variant,
    pub link: StageInterface,
}

/// What the translator made of a program, whether or not an edit runs in its place.
#[derive(Clone)]
pub struct Translated {
    pub lifted: Arc<Lifted>,
    pub translation: Built<Translation>,
}

pub struct Module {
    pub wgpu: wgpu::ShaderModule,
    /// Differs between a translation and each edit of it.
    identity: u64,
    /// `None` for an edit.
    source: Option<ModuleKey>,
    pub notes: Vec<String>,
    pub loops: bool,
    pub overflow: OverflowUse,
}

impl Module {
    pub fn is_edit(&self) -> bool {
        self.source.is_none()
    }
}

pub enum HostPipeline {
    Render(wgpu::RenderPipeline),
    Compute(wgpu::ComputePipeline),
}

pub type HostFetches = SmallVec<[HostFetch; 8]>;

/// One way to run a [`DevicePipeline`]. All give the same results.
pub struct Executable {
    pub wgpu: HostPipeline,
    /// The loads that are left to the host's vertex fetch.
    pub fetches: HostFetches,
}

pub struct DevicePipeline {
    pub desc: PipelineDesc,
    /// The vertex and pixel modules, or the compute module.
    pub modules: Vec<Arc<Module>>,
    /// For each module that has textures or samplers.
    pub texture_layouts: Vec<Option<wgpu::BindGroupLayout>>,
    /// A hash of the modules and the description.
    pub identity: u64,
    pub has_run: AtomicBool,
    layout: wgpu::PipelineLayout,
    executables: OnceMap<HostFetches, Built<Executable>>,
}

/// What a pipeline has besides its modules.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct PipelineDesc {
    pub shared: SharedLayout,
    pub textures: Vec<TextureLayout>,
    /// `None` for a dispatch.
    pub fixed: Option<FixedState>,
    /// Whether the vertex module reads its triangle's indices from a vertex buffer.
    pub triangle_buffer: bool,
}

pub struct PipelineLibrary {
    pub device: Device,
    capabilities: Capabilities,
    shared_layouts: OnceMap<SharedLayout, wgpu::BindGroupLayout>,
    /// With whether it is for a dispatch.
    texture_layouts: OnceMap<(TextureLayout, bool), wgpu::BindGroupLayout>,
    programs: OnceMap<([ProgramHash; 2], u64, ProgramSetup, SlotOptions), Arc<Program>>,
    lifted: OnceMap<(ProgramHash, ProgramSetup, SlotOptions, LaunchState), Built<Lifted>>,
    unlimited: OnceMap<(ProgramHash, ProgramSetup, SlotOptions), Option<Arc<Program>>>,
    translations: OnceMap<TranslationId, Translated>,
    modules: OnceMap<u64, Built<Module>>,
    pipelines: OnceMap<u64, Built<DevicePipeline>>,
}

impl PipelineLibrary {
    pub fn new(device: Device) -> Self {
        Self {
            capabilities: capabilities(&device),
            device,
            shared_layouts: OnceMap::default(),
            texture_layouts: OnceMap::default(),
            programs: OnceMap::default(),
            lifted: OnceMap::default(),
            unlimited: OnceMap::default(),
            translations: OnceMap::default(),
            modules: OnceMap::default(),
            pipelines: OnceMap::default(),
        }
    }

    pub fn capabilities(&self) -> &Capabilities {
        &self.capabilities
    }

    pub fn shared_layout(&self, kind: SharedLayout) -> wgpu::BindGroupLayout {
        self.shared_layouts.get_or_make(kind, || kind.create(&self.device))
    }

    /// The one copy of a program, which drivers upload again at other addresses.
    pub fn intern(&self, program: Program) -> Arc<Program> {
        let key = ([program.hash, program.content], program.placement, program.setup, program.settings);
        self.programs.get_or_make(key, || Arc::new(program))
    }

    pub fn lifted(&self, program: &Arc<Program>, launch: LaunchState) -> Built<Lifted> {
        self.lifted.get_or_make((program.content, program.setup, program.settings, launch), || {
            Lifted::new(Arc::clone(program), &launch).map(Arc::new)
        })
    }

    /// A program that was refused for its slots, analysed again without the limit.
    pub fn without_slot_limit(&self, program: &Program) -> Option<Arc<Program>> {
        let key = (program.content, program.setup, program.settings);
        self.unlimited.get_or_make(key, || program.without_problems().map(Arc::new))
    }

    pub fn translation(&self, id: TranslationId) -> Option<Translated> {
        self.translations.get(&id)
    }

    /// The module of a key, or of the `wgsl` that stands in for it.
    pub fn module(&self, key: ModuleKey, wgsl: Option<&str>, phases: &mut Phases) -> Built<Module> {
        let (identity, stage) = (stable_hash(&(key.id, wgsl)), key.lifted.program().setup.stage);
        self.modules.get_or_make(identity, || {
            let started = Instant::now();
            let Translated { translation, .. } = self.translations.get_or_make(key.id, || Translated {
                translation: key.lifted.translate(&key.variant, &key.link, &self.capabilities).map(Arc::new),
                lifted: Arc::clone(&key.lifted),
            });
            phases.translate += started.elapsed();
            tracing::debug!(%stage, id = key.id.0, time = ?started.elapsed(), "translated a program");
            let overflow = translation.as_ref().map(|made| made.overflow).unwrap_or_default();
            let (module, notes, loops) = match wgsl {
                Some(source) => {
                    (parse_edit(source).map_err(|refusal| refusal.in_stage(stage))?, vec![EDITED.to_owned()], true)
                }
                None => translation.map(|made| (made.module.clone(), made.notes.clone(), made.loops))?,
            };
            let started = Instant::now();
            let made = self.device.checked(|device| shader_module(device, module));
            phases.build += started.elapsed();
            let wgpu = made.map_err(|error| vec![invalid_module(error).in_stage(stage)])?;
            Ok(Arc::new(Module { wgpu, identity, source: wgsl.is_none().then_some(key), notes, loops, overflow }))
        })
    }

    pub fn pipeline(&self, modules: Vec<Arc<Module>>, desc: PipelineDesc) -> Built<DevicePipeline> {
        let identity = stable_hash(&(modules.iter().map(|module| module.identity).collect::<Vec<_>>(), &desc));
        self.pipelines.get_or_make(identity, || {
            desc.textures.iter().try_for_each(|stage| stage.check_limits(&self.device))?;
            let layouts = self.device.checked(|device| self.layouts(device, &desc));
            let (layout, texture_layouts) = layouts.map_err(|error| vec![error.into()])?;
            let (has_run, executables) = Default::default();
            Ok(Arc::new(DevicePipeline { desc, modules, texture_layouts, identity, has_run, layout, executables }))
        })
    }

    /// `fetches` are left out if the vertex module is an edit, or the draw writes the arena.
    pub fn executable(
        &self,
        pipeline: &Arc<DevicePipeline>,
        mut fetches: HostFetches,
        phases: &mut Phases,
    ) -> Built<Executable> {
        let source = pipeline.modules[0].source.as_ref().filter(|_| pipeline.desc.shared == SharedLayout::Draw);
        fetches.retain(|_| source.is_some());
        pipeline.executables.get_or_make(fetches.clone(), || {
            let started = Instant::now();
            let fetching = source
                .filter(|_| !fetches.is_empty())
                .map(|key| key.lifted.translate_fetching(&key.variant, &key.link, &fetches, &self.capabilities));
            let vertex = fetching.transpose()?.map(|made| made.module);
            let buffers = match pipeline.desc.triangle_buffer {
                true => vec![VertexBuffer::TRIANGLES],
                false => fetches.iter().map(VertexBuffer::from).collect(),
            };
            let (device, shared) = (self.device.clone(), Arc::clone(pipeline));
            let made = self.device.compiles().run(move || device.checked(|it| shared.compile(it, vertex, &buffers)));
            phases.build += started.elapsed();
            tracing::debug!(pipeline.identity, time = ?started.elapsed(), "made a device pipeline");
            Ok(Arc::new(Executable { wgpu: made.flatten().map_err(|error| vec![invalid_module(error)])?, fetches }))
        })
    }

    fn layouts(
        &self,
        device: &wgpu::Device,
        desc: &PipelineDesc,
    ) -> (wgpu::PipelineLayout, Vec<Option<wgpu::BindGroupLayout>>) {
        let shared = self.shared_layout(desc.shared);
        let layout = |stage: &TextureLayout| {
            self.texture_layouts.get_or_make((stage.clone(), desc.shared == SharedLayout::Dispatch), || {
                stage.create(device, desc.shared)
            })
        };
        let textures: Vec<_> = desc.textures.iter().map(|stage| (!stage.is_empty()).then(|| layout(stage))).collect();
        let groups: Vec<_> = [Some(&shared)].into_iter().chain(textures.iter().map(Option::as_ref)).collect();
        let descriptor = wgpu::PipelineLayoutDescriptor { label: None, bind_group_layouts: &groups, immediate_size: 0 };
        (device.create_pipeline_layout(&descriptor), textures)
    }
}

impl DevicePipeline {
    /// `vertex` stands in for the first module.
    fn compile(&self, device: &wgpu::Device, vertex: Option<naga::Module>, buffers: &[VertexBuffer]) -> HostPipeline {
        let first = vertex.map_or_else(|| self.modules[0].wgpu.clone(), |module| shader_module(device, module));
        match &self.desc.fixed {
            Some(fixed) => HostPipeline::Render(fixed.create_pipeline(
                device,
                &self.layout,
                [&first, &self.modules[1].wgpu],
                buffers,
            )),
            None => HostPipeline::Compute(compute_pipeline(device, &self.layout, &first)),
        }
    }
}

fn shader_module(device: &wgpu::Device, module: naga::Module) -> wgpu::ShaderModule {
    let source = wgpu::ShaderSource::Naga(Cow::Owned(module));
    device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source })
}

pub fn capabilities(device: &Device) -> Capabilities {
    Capabilities {
        doubles: device.features().contains(wgpu::Features::SHADER_F64 | wgpu::Features::SHADER_INT64),
        workgroup_bytes: device.limits().max_compute_workgroup_storage_size,
        loop_trips: if device.is_software() { SOFTWARE_LOOP_TRIPS } else { LOOP_TRIPS },
        is_software: device.is_software(),
    }
}

/// A hash that is the same in every run, and good enough to stand for the value.
pub fn stable_hash(value: &impl Hash) -> u64 {
    let mut hasher = xxhash_rust::xxh3::Xxh3Default::new();
    value.hash(&mut hasher);
    hasher.finish()
}

fn parse_edit(source: &str) -> Result<naga::Module, Refusal> {
    naga::front::wgsl::parse_str(source).map_err(|error| {
        Refusal::new(RefusalKind::InvalidModule, error.emit_to_string(source), "Mend the edited WGSL, or revert it.")
    })
}

fn invalid_module(error: DeviceError) -> Refusal {
    let DeviceError::Rejected(cause) = error else { return error.into() };
    let next_step = "If the WGSL was edited, mend or revert it. If not, report this with the exported draw.";
    Refusal::new(RefusalKind::InvalidModule, format!("wgpu rejected the module: {cause}"), next_step)
}

fn compute_pipeline(
    device: &wgpu::Device,
    layout: &wgpu::PipelineLayout,
    module: &wgpu::ShaderModule,
) -> wgpu::ComputePipeline {
    device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: Some(layout),
        module,
        entry_point: Some(ENTRY_POINT),
        compilation_options: Default::default(),
        cache: None,
    })
}
