//! The wgpu device that a replay draws on.
//!
//! wgpu panics on an error that nobody catches. Here every error becomes a [`DeviceError`]: calls that may fail run
//! inside [`Device::checked`], and whatever is left over, a lost device included, is kept for [`Device::failure`].

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use wgpu::Features;

use super::compiles::Compiles;
use crate::capture::MemoryError;
use crate::pm4::layout::{Surface, SurfaceDimension};
use crate::refusal::{Refusal, RefusalKind};

/// How long submitted work may run before the device counts as hung.
const MAX_WAIT: Duration = Duration::from_secs(600);

/// Features that are used where the adapter has them.
const WANTED: [Features; 18] = [
    Features::CLIP_DISTANCES,
    Features::DEPTH32FLOAT_STENCIL8,
    Features::DEPTH_CLIP_CONTROL,
    Features::DUAL_SOURCE_BLENDING,
    Features::FLOAT32_BLENDABLE,
    Features::FLOAT32_FILTERABLE,
    Features::POLYGON_MODE_LINE,
    Features::POLYGON_MODE_POINT,
    Features::RG11B10UFLOAT_RENDERABLE,
    Features::SHADER_EARLY_DEPTH_TEST,
    Features::SHADER_F64,
    Features::SHADER_INT64,
    Features::TEXTURE_ADAPTER_SPECIFIC_FORMAT_FEATURES,
    Features::TEXTURE_COMPRESSION_BC,
    Features::TEXTURE_FORMAT_16BIT_NORM,
    Features::TIMESTAMP_QUERY,
    Features::TIMESTAMP_QUERY_INSIDE_PASSES,
    Features::VERTEX_WRITABLE_STORAGE,
];

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DeviceError {
    #[error("no graphics adapter was found; without a GPU, install Mesa's lavapipe (mesa-vulkan-drivers)")]
    NoAdapter,
    #[error("no adapter's name contains \"{wanted}\"; the adapters are: {}", .found.join(", "))]
    NoSuchAdapter { wanted: String, found: Vec<String> },
    #[error("{adapter} could not be opened: {cause}")]
    Unusable { adapter: String, cause: String },
    #[error("the device ran out of memory")]
    OutOfMemory,
    #[error("the device was lost: {0}")]
    Lost(String),
    #[error("the device rejected the work: {0}")]
    Rejected(String),
    #[error("the device was left to finish a compile that was cancelled")]
    Abandoned,
    #[error(transparent)]
    Memory(MemoryError),
}

impl From<wgpu::Error> for DeviceError {
    fn from(error: wgpu::Error) -> Self {
        match error {
            wgpu::Error::OutOfMemory { .. } => Self::OutOfMemory,
            wgpu::Error::Validation { description, .. } | wgpu::Error::Internal { description, .. } => {
                Self::Rejected(description.split_whitespace().collect::<Vec<_>>().join(" "))
            }
        }
    }
}

impl From<DeviceError> for Refusal {
    fn from(error: DeviceError) -> Self {
        Self::new(RefusalKind::AdapterLimit, error.to_string(), "Try another adapter; `wavelens doctor` lists them.")
    }
}

/// An open device. Clones share it.
#[derive(Clone)]
pub struct Device {
    pub(super) wgpu: wgpu::Device,
    pub(super) queue: wgpu::Queue,
    adapter: wgpu::Adapter,
    features: Features,
    kind: wgpu::DeviceType,
    limits: Arc<wgpu::Limits>,
    /// Asking the driver each time would cost more than the rest of a draw.
    formats: Arc<Mutex<FxHashMap<wgpu::TextureFormat, wgpu::TextureFormatFeatures>>>,
    failure: Arc<OnceLock<DeviceError>>,
    compiles: Compiles,
}

impl Device {
    /// Opens the best adapter, or the best whose name contains `wanted` in either case.
    pub fn open(wanted: Option<&str>) -> Result<Self, DeviceError> {
        let adapters = adapters();
        let names: Vec<_> = adapters.iter().map(|adapter| describe(&adapter.get_info())).collect();
        let Some(wanted) = wanted.filter(|_| !adapters.is_empty()) else {
            return Self::on(adapters.first().ok_or(DeviceError::NoAdapter)?);
        };
        match names.iter().position(|name| name.to_lowercase().contains(&wanted.to_lowercase())) {
            Some(index) => Self::on(&adapters[index]),
            None => Err(DeviceError::NoSuchAdapter { wanted: wanted.to_owned(), found: names }),
        }
    }

    /// The device that all tests share.
    #[cfg(test)]
    pub fn shared() -> Self {
        static SHARED: OnceLock<Device> = OnceLock::new();
        SHARED.get_or_init(|| Self::open(None).expect("the tests need an adapter")).clone()
    }

    #[cfg(test)]
    pub fn lose(&self) {
        self.wgpu.destroy();
        _ = self.wait(None);
    }

    /// The names of all adapters, best first.
    pub fn adapter_names() -> Vec<String> {
        adapters().iter().map(|adapter| describe(&adapter.get_info())).collect()
    }

    fn on(adapter: &wgpu::Adapter) -> Result<Self, DeviceError> {
        let features = adapter.features() & WANTED.into_iter().fold(Features::empty(), Features::union);
        let descriptor = wgpu::DeviceDescriptor {
            label: Some("replay"),
            required_features: features,
            required_limits: adapter.limits(),
            memory_hints: wgpu::MemoryHints::MemoryUsage,
            ..Default::default()
        };
        let (wgpu, queue) = pollster::block_on(adapter.request_device(&descriptor)).map_err(|cause| {
            DeviceError::Unusable { adapter: describe(&adapter.get_info()), cause: cause.to_string() }
        })?;
        tracing::info!(adapter = describe(&adapter.get_info()), "opened the device");
        let failure = Arc::new(OnceLock::new());
        let (uncaught, lost) = (Arc::clone(&failure), Arc::clone(&failure));
        wgpu.on_uncaptured_error(Arc::new(move |error: wgpu::Error| _ = uncaught.set(error.into())));
        wgpu.set_device_lost_callback(move |_, message| _ = lost.set(DeviceError::Lost(message)));
        Ok(Self {
            limits: Arc::new(wgpu.limits()),
            wgpu,
            queue,
            adapter: adapter.clone(),
            features,
            kind: adapter.get_info().device_type,
            formats: Arc::default(),
            failure,
            compiles: Compiles::default(),
        })
    }

    /// Has `compiles` show, and cancel, this device's compiles.
    pub fn reporting_to(self, compiles: &Compiles) -> Self {
        Self { compiles: compiles.for_new_device(), ..self }
    }

    pub fn compiles(&self) -> &Compiles {
        &self.compiles
    }

    /// The adapter's name, with its API and driver.
    pub fn name(&self) -> String {
        describe(&self.adapter.get_info())
    }

    /// Whether the adapter runs on the CPU.
    pub fn is_software(&self) -> bool {
        self.kind == wgpu::DeviceType::Cpu
    }

    pub fn is_discrete(&self) -> bool {
        self.kind == wgpu::DeviceType::DiscreteGpu
    }

    pub fn features(&self) -> Features {
        self.features
    }

    pub fn limits(&self) -> &wgpu::Limits {
        &self.limits
    }

    /// What the adapter can do with `format`, or `None` if it lacks the format.
    pub(super) fn format_features(&self, format: wgpu::TextureFormat) -> Option<wgpu::TextureFormatFeatures> {
        self.features.contains(format.required_features()).then(|| {
            if self.features.contains(Features::TEXTURE_ADAPTER_SPECIFIC_FORMAT_FEATURES) {
                *self.formats.lock().entry(format).or_insert_with(|| self.adapter.get_texture_format_features(format))
            } else {
                format.guaranteed_format_features(self.features)
            }
        })
    }

    /// The first error that no caller caught. After one, results cannot be trusted.
    pub(super) fn failure(&self) -> Option<&DeviceError> {
        self.failure.get()
    }

    /// Runs `work`, and returns the first error that it caused on this thread.
    pub(super) fn checked<T>(&self, work: impl FnOnce(&wgpu::Device) -> T) -> Result<T, DeviceError> {
        use wgpu::ErrorFilter::{Internal, OutOfMemory, Validation};
        let scopes = [Validation, Internal, OutOfMemory].map(|filter| self.wgpu.push_error_scope(filter));
        let result = work(&self.wgpu);
        let errors: Vec<_> = scopes.into_iter().rev().filter_map(|scope| pollster::block_on(scope.pop())).collect();
        errors.into_iter().next().map_or(Ok(result), |error| Err(error.into()))
    }

    /// Blocks until `submission`, or else everything submitted, has run.
    pub(super) fn wait(&self, submission: Option<wgpu::SubmissionIndex>) -> Result<(), DeviceError> {
        self.compiles.poll()?;
        if !self.compiles.is_under_way() {
            return self.wait_here(submission);
        }
        // Short timeouts will not do: wgpu panics if one ends while another thread sees the same work finish.
        let device = self.clone();
        self.compiles.run(move || device.wait_here(submission))?
    }

    fn wait_here(&self, submission: Option<wgpu::SubmissionIndex>) -> Result<(), DeviceError> {
        let wait = wgpu::PollType::Wait { submission_index: submission, timeout: Some(MAX_WAIT) };
        // `poll` reports a lost device by panicking, even inside an error scope.
        match catch_unwind(AssertUnwindSafe(|| self.wgpu.poll(wait))) {
            Ok(Ok(_)) => Ok(()),
            Ok(Err(error)) => Err(DeviceError::Lost(error.to_string())),
            Err(_) => Err(self.failure().cloned().unwrap_or(DeviceError::Lost("it stopped answering".into()))),
        }
    }

    /// Refuses a surface that no texture of this adapter can hold.
    pub(super) fn check_extent(&self, surface: &Surface) -> Result<(), Refusal> {
        let (limits, is_volume) = (self.limits(), surface.dimension == SurfaceDimension::D3);
        let side = if is_volume { limits.max_texture_dimension_3d } else { limits.max_texture_dimension_2d };
        let sizes = [
            (surface.width, side, "columns"),
            (surface.height, side, "rows"),
            (surface.slices, if is_volume { side } else { limits.max_texture_array_layers }, "slices"),
        ];
        let Some((size, most, what)) = sizes.into_iter().find(|&(size, most, _)| size > most) else { return Ok(()) };
        let (dimension, base) = (surface.dimension, surface.base);
        let message = format!("the {dimension} surface at {base} has {size} {what}, and the adapter holds {most}");
        let next_step = "Check the surface's extent in the State panel. If it is meant, try another adapter.";
        Err(Refusal::new(RefusalKind::AdapterLimit, message, next_step))
    }

    /// wgpu does not tell how much memory is free, but survives a buffer that does not fit.
    pub(super) fn can_allocate(&self, bytes: u64) -> bool {
        let size = self.limits.max_buffer_size.min(1 << 30);
        let piece = |_| self.checked(|_| self.buffer("probe", size, wgpu::BufferUsages::COPY_DST)).ok();
        let pieces = Vec::from_iter((0..bytes.div_ceil(size)).map_while(piece));
        pieces.iter().for_each(wgpu::Buffer::destroy);
        pieces.len() as u64 * size >= bytes
    }

    /// A two-dimensional texture of one level.
    pub(super) fn plain_texture(
        &self,
        size: wgpu::Extent3d,
        format: wgpu::TextureFormat,
        usage: wgpu::TextureUsages,
    ) -> wgpu::Texture {
        self.wgpu.create_texture(&wgpu::TextureDescriptor {
            label: None,
            size,
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format,
            usage,
            view_formats: &[],
        })
    }

    pub(super) fn buffer(&self, label: &str, size: u64, usage: wgpu::BufferUsages) -> wgpu::Buffer {
        self.wgpu.create_buffer(&wgpu::BufferDescriptor { label: Some(label), size, usage, mapped_at_creation: false })
    }
}

/// Vulkan, Metal and Direct3D 12 adapters, best first. OpenGL lacks too much of what translated programs need.
fn adapters() -> Vec<wgpu::Adapter> {
    let backends = wgpu::Backends::PRIMARY;
    let descriptor = wgpu::InstanceDescriptor {
        backends,
        flags: wgpu::InstanceFlags::DISCARD_HAL_LABELS.with_env(),
        ..wgpu::InstanceDescriptor::new_without_display_handle()
    };
    let mut adapters = pollster::block_on(wgpu::Instance::new(descriptor).enumerate_adapters(backends));
    adapters.sort_by_key(|adapter| match adapter.get_info().device_type {
        wgpu::DeviceType::DiscreteGpu => 0,
        wgpu::DeviceType::IntegratedGpu => 1,
        wgpu::DeviceType::VirtualGpu | wgpu::DeviceType::Other => 2,
        wgpu::DeviceType::Cpu => 3,
    });
    adapters
}

fn describe(info: &wgpu::AdapterInfo) -> String {
    format!("{} ({:?}, {})", info.name, info.backend, info.driver_info)
}
