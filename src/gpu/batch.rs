//! The commands recorded since the last submission.
//!
//! A pass stays open for as long as its attachments stay the same. Uniform words and index lists are gathered on the
//! CPU and uploaded once per submission. Every wait for a result goes through here and is counted. An error is
//! kept until [`CommandBatch::check`] reports it, since it surfaces long after the command that caused it.

use std::cell::OnceCell;
use std::time::Instant;

use smallvec::SmallVec;
use wgpu::BufferUsages;

use super::device::{Device, DeviceError};
use super::occlusion::Occlusion;
use super::report::Waits;
use super::submitter::{self, HostSubmission, Submitted, Submitter};
use super::texture_upload::TextureUpload;
use super::timer::Timer;
use super::uploads::{BufferUpload, Uploads};
use crate::capture::{EventId, MemoryError};

/// The uniform words of one submission.
const UNIFORM_BYTES: u64 = 4 << 20;
const FIRST_INDEX_BYTES: u64 = 4 << 20;
const LIST_USAGE: BufferUsages = BufferUsages::INDEX.union(BufferUsages::VERTEX);
/// Uploads are staged until the next submission has run; past this much, it is made.
const MAX_STAGED_BYTES: u64 = 32 << 20;

/// A recorded pass holds tens of kilobytes in wgpu and the driver until it has run.
const MAX_PASSES: u64 = 256;
/// A GPU would be left idle by so many waits.
const MAX_PASSES_FOR_A_GPU: u64 = 1024;
/// The events of one submission.
pub const MAX_EVENTS: u32 = 2048;
/// A GPU gets a frame in smaller parts, so that it and wgpu work on one while the next is recorded. A software adapter
/// has no core to spare for that, and its threads idle at the end of each part.
pub const EVENTS_FOR_A_GPU: u32 = 20;
/// wgpu takes about as long to encode a pass as this many events.
const EVENTS_IN_PASS: u32 = 3;
/// Each submission has a fixed cost, so a long frame's parts grow by one event for each of these, up to this many more.
const EVENTS_FOR_GROWTH: u32 = 32;
const MAX_GROWTH: u32 = 140;

/// A view, with its slice if it is of a volume.
pub type ColourAttachment = (wgpu::TextureView, Option<u32>);

/// What a render pass draws to.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Attachments {
    pub colour: SmallVec<[Option<ColourAttachment>; 4]>,
    pub depth: Option<wgpu::TextureView>,
}

impl Attachments {
    pub fn one_colour(target: ColourAttachment) -> Self {
        Self { colour: smallvec::smallvec![Some(target)], depth: None }
    }

    pub fn only_depth(view: wgpu::TextureView) -> Self {
        Self { colour: SmallVec::new(), depth: Some(view) }
    }
}

/// A buffer that is filled from the start by each submission.
struct StreamBuffer {
    buffer: wgpu::Buffer,
    bytes: Vec<u8>,
}

impl StreamBuffer {
    fn new(device: &Device, size: u64, usage: BufferUsages) -> Self {
        Self { buffer: device.buffer("stream", size, usage | BufferUsages::COPY_DST), bytes: Vec::new() }
    }

    fn room(&self) -> u64 {
        self.buffer.size().saturating_sub(self.bytes.len() as u64)
    }

    fn push(&mut self, bytes: &[u8], alignment: u32) -> u32 {
        let offset = self.bytes.len();
        self.bytes.extend_from_slice(bytes);
        self.bytes.resize(self.bytes.len().next_multiple_of(alignment as usize), 0);
        offset as u32
    }

    fn take(&mut self) -> Option<BufferUpload> {
        (!self.bytes.is_empty()).then(|| {
            let next = Vec::with_capacity(self.bytes.capacity().min(4 * self.bytes.len()));
            BufferUpload { buffer: self.buffer.clone(), offset: 0, bytes: std::mem::replace(&mut self.bytes, next) }
        })
    }
}

pub struct OpenPass {
    pub pass: wgpu::RenderPass<'static>,
    /// Holds the lists of indices.
    pub lists: wgpu::Buffer,
    attachments: Attachments,
    /// Whether the pass binds the arena for writing; wgpu allows one use of a buffer in a pass.
    writes_arena: bool,
    /// What has been set already.
    pub dynamic: DynamicState,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub struct DynamicState {
    pub scissor: Option<[u32; 4]>,
    pub viewport: Option<[f32; 6]>,
    pub blend_constant: Option<[f32; 4]>,
    pub stencil_reference: Option<u32>,
    /// With whether the indices lie in the arena.
    pub index_buffer: Option<(wgpu::IndexFormat, bool)>,
}

pub struct CommandBatch {
    pub device: Device,
    open: Option<OpenPass>,
    encoder: Option<wgpu::CommandEncoder>,
    uniforms: StreamBuffer,
    indices: StreamBuffer,
    uploads: Uploads,
    submitter: Submitter,
    staged_bytes: u64,
    /// Those recorded since the last submission.
    events: u32,
    events_in_frame: u32,
    pub least_events_per_submission: u32,
    /// The attachments of a pass that was ended only to submit it, and how many passes have carried such a one on.
    interrupted: Option<Attachments>,
    resumed_passes: u64,
    submissions: u64,
    passes: u64,
    /// The passes before the last submission, and before the last wait.
    submitted_passes: u64,
    paced_passes: u64,
    latest: Option<wgpu::SubmissionIndex>,
    previous: Option<wgpu::SubmissionIndex>,
    failure: OnceCell<DeviceError>,
    pub timer: Timer,
    pub occlusion: Occlusion,
    pub waits: Waits,
}

impl CommandBatch {
    pub fn new(device: Device) -> Self {
        Self {
            uniforms: StreamBuffer::new(&device, UNIFORM_BYTES, BufferUsages::UNIFORM),
            indices: StreamBuffer::new(&device, FIRST_INDEX_BYTES, LIST_USAGE),
            timer: Timer::default(),
            occlusion: Occlusion::default(),
            submitter: Submitter::new(device.clone()),
            events_in_frame: 0,
            least_events_per_submission: if device.is_software() { MAX_EVENTS } else { EVENTS_FOR_A_GPU },
            device,
            uploads: Uploads::default(),
            events: 0,
            interrupted: None,
            resumed_passes: 0,
            open: None,
            encoder: None,
            staged_bytes: 0,
            submissions: 0,
            passes: 0,
            submitted_passes: 0,
            paced_passes: 0,
            latest: None,
            previous: None,
            failure: OnceCell::new(),
            waits: Waits::default(),
        }
    }

    /// Names the submission being recorded.
    pub fn serial(&self) -> u64 {
        self.submissions + 1
    }

    /// Names the render pass that is open, if another draw could join it.
    pub fn open_pass(&self) -> Option<u64> {
        self.open.as_ref().filter(|open| !open.writes_arena).map(|_| self.passes)
    }

    pub fn check(&mut self) -> Result<(), DeviceError> {
        self.device.failure().cloned().or_else(|| self.failure.take()).map_or(Ok(()), Err)
    }

    /// The encoder, outside any pass.
    pub fn encoder(&mut self) -> &mut wgpu::CommandEncoder {
        self.open = None;
        self.encoder.get_or_insert_with(|| self.device.wgpu.create_command_encoder(&Default::default()))
    }

    pub fn compute_pass(&mut self) -> wgpu::ComputePass<'static> {
        self.passes += 1;
        self.encoder().begin_compute_pass(&Default::default()).forget_lifetime()
    }

    /// A pass on `attachments`: the open one if it will do. With timing on, also the first query for `event`.
    pub fn render_pass(
        &mut self,
        attachments: &Attachments,
        writes_arena: bool,
        event: Option<EventId>,
    ) -> (&mut OpenPass, Option<(wgpu::QuerySet, u32)>) {
        // A draw that writes memory has a pass to itself, as only the end of a pass makes its writes visible.
        self.open.take_if(|open| open.attachments != *attachments || open.writes_arena || writes_arena);
        self.resumed_passes += u64::from(self.interrupted.take().is_some_and(|earlier| earlier == *attachments));
        if self.open.is_none() {
            let (pass, lists) = (self.begin(attachments, Clear::default()), self.indices.buffer.clone());
            let dynamic = DynamicState::default();
            self.open = Some(OpenPass { pass, lists, attachments: attachments.clone(), writes_arena, dynamic });
        }
        let timing = event.and_then(|event| self.start_timing(event));
        (self.open.as_mut().expect("a pass was just begun"), timing)
    }

    /// With timing on, the first query for `event`, which is in the latest pass.
    pub fn start_timing(&mut self, event: EventId) -> Option<(wgpu::QuerySet, u32)> {
        self.timer.start(event, self.passes - self.resumed_passes)
    }

    /// Begins a pass that the caller ends by dropping it.
    pub fn begin(&mut self, attachments: &Attachments, clear: Clear) -> wgpu::RenderPass<'static> {
        fn operations<T>(clear: Option<T>) -> wgpu::Operations<T> {
            wgpu::Operations {
                load: clear.map_or(wgpu::LoadOp::Load, wgpu::LoadOp::Clear),
                store: wgpu::StoreOp::Store,
            }
        }
        let colour = attachments.colour.iter().map(|attachment| {
            attachment.as_ref().map(|(view, depth_slice)| wgpu::RenderPassColorAttachment {
                view,
                depth_slice: *depth_slice,
                resolve_target: None,
                ops: operations(clear.colour),
            })
        });
        let depth = attachments.depth.as_ref().map(|view| wgpu::RenderPassDepthStencilAttachment {
            view,
            depth_ops: Some(operations(clear.depth)),
            stencil_ops: view.texture().format().has_stencil_aspect().then(|| operations(clear.stencil)),
        });
        let queries = self.occlusion.queries();
        let descriptor = wgpu::RenderPassDescriptor {
            occlusion_query_set: queries.as_ref(),
            color_attachments: &colour.collect::<Vec<_>>(),
            depth_stencil_attachment: depth,
            ..Default::default()
        };
        self.passes += 1;
        self.encoder().begin_render_pass(&descriptor).forget_lifetime()
    }

    pub fn uniform_buffer(&self) -> &wgpu::Buffer {
        &self.uniforms.buffer
    }

    /// Makes room for one event's pushes, which must all land in one submission.
    pub fn reserve(&mut self, uniform_bytes: u64, index_bytes: u64) {
        let is_software = self.device.is_software();
        if self.passes - self.paced_passes >= if is_software { MAX_PASSES } else { MAX_PASSES_FOR_A_GPU } {
            self.pace();
        }
        let lacks_room = self.uniforms.room() < uniform_bytes || self.indices.room() < index_bytes;
        let passes = (self.passes - self.submitted_passes) as u32;
        let weight = self.events + if is_software { 0 } else { EVENTS_IN_PASS * passes.saturating_sub(1) };
        if lacks_room || weight >= self.events_per_submission() {
            self.interrupted = self.open.take().map(|open| open.attachments);
            self.encoder();
            self.submit();
        }
        (self.events, self.events_in_frame) = (self.events + 1, self.events_in_frame.saturating_add(1));
        if self.indices.room() < index_bytes {
            self.indices = StreamBuffer::new(&self.device, index_bytes.next_power_of_two(), LIST_USAGE);
        }
    }

    fn events_per_submission(&self) -> u32 {
        (self.least_events_per_submission + (self.events_in_frame / EVENTS_FOR_GROWTH).min(MAX_GROWTH)).min(MAX_EVENTS)
    }

    /// Returns the words' offset in the uniform buffer.
    pub fn push_uniforms(&mut self, words: &[u32]) -> u32 {
        self.uniforms.push(bytemuck::cast_slice(words), self.device.limits().min_uniform_buffer_offset_alignment)
    }

    /// Returns the list's byte offset in [`OpenPass::lists`].
    pub fn push_indices(&mut self, list: &[u8]) -> u32 {
        self.indices.push(list, 4)
    }

    /// Writes to `buffer` before any command of this batch runs.
    pub fn write_buffer(&mut self, buffer: &wgpu::Buffer, offset: u64, bytes: Vec<u8>) {
        self.stage(bytes.len() as u64);
        self.uploads.list.push(BufferUpload { buffer: buffer.clone(), offset, bytes });
    }

    /// Writes to a texture before any command of this batch runs. `levels` runs on another thread, and gives tightly
    /// packed rows.
    pub fn write_texture(
        &mut self,
        upload: TextureUpload,
        levels: impl FnOnce() -> Result<Vec<Vec<u8>>, MemoryError> + Send + 'static,
    ) {
        self.stage(upload.bytes());
        self.uploads.start(&self.device, upload, levels);
    }

    /// Writes tightly packed rows to one slice of a texture's level, after the commands recorded so far.
    pub fn copy_to_texture(&mut self, to: wgpu::TexelCopyTextureInfo<'_>, size: wgpu::Extent3d, bytes: Vec<u8>) {
        self.submit();
        self.write_texture(TextureUpload::of_part(to, size), || Ok(vec![bytes]));
    }

    fn stage(&mut self, bytes: u64) {
        if self.staged_bytes > MAX_STAGED_BYTES {
            self.pace();
        }
        self.staged_bytes += bytes;
        self.encoder.get_or_insert_with(|| self.device.wgpu.create_command_encoder(&Default::default()));
    }

    /// Ends the submission. An error in it is known only after the next wait or end of a frame.
    pub fn submit(&mut self) {
        if let Some(submission) = self.take_submission() {
            self.submitter.hand_over(submission);
        }
    }

    fn submit_now(&mut self) {
        let taken = self.take_submission().map(|it| (it.uploads, submitter::encode(&self.device, it.encoder)));
        self.catch_up();
        if let Some((uploads, commands)) = taken {
            self.note(submitter::send(&self.device, uploads, || commands));
        }
    }

    fn take_submission(&mut self) -> Option<HostSubmission> {
        self.open = None;
        let mut encoder = self.encoder.take()?;
        self.timer.make_room(&self.device, &mut encoder, self.least_events_per_submission + MAX_GROWTH);
        self.occlusion.resolve(&self.device, &mut encoder);
        self.uploads.list.extend([self.uniforms.take(), self.indices.take()].into_iter().flatten());
        (self.submissions, self.submitted_passes, self.events) = (self.submissions + 1, self.passes, 0);
        Some(HostSubmission { uploads: self.uploads.take(), encoder })
    }

    fn catch_up(&mut self) {
        self.submitter.catch_up().into_iter().for_each(|submitted| self.note(submitted));
    }

    fn note(&mut self, submitted: Submitted) {
        self.latest = self.keep_failure(submitted);
    }

    /// Lets everything recorded so far run.
    pub fn wait(&mut self) {
        self.submit_now();
        (self.staged_bytes, self.paced_passes) = (0, self.passes);
        if let Some(latest) = self.latest.take() {
            let started = Instant::now();
            self.keep_failure(self.device.wait(Some(latest)));
            self.waits.count += 1;
            self.waits.time += started.elapsed();
            tracing::debug!(time = ?started.elapsed(), "waited for the device");
        }
    }

    /// As [`Self::wait`], but for the driver's compiler, so it is not counted.
    pub fn wait_uncounted(&mut self) {
        let counted = self.waits;
        self.wait();
        self.waits = counted;
    }

    pub fn end_frame(&mut self) {
        self.events_in_frame = 0;
        self.pace();
    }

    /// Submits, and waits for what the call before submitted. The device is never left idle, nor far behind.
    fn pace(&mut self) {
        self.submit_now();
        (self.staged_bytes, self.paced_passes) = (0, self.passes);
        if let Some(previous) = std::mem::replace(&mut self.previous, self.latest.clone()) {
            self.keep_failure(self.device.wait(Some(previous)));
        }
    }

    /// A buffer to copy into and then [`read`](Self::read).
    pub fn readable_buffer(&self, size: u64) -> wgpu::Buffer {
        self.device.buffer("read-back", size, BufferUsages::MAP_READ | BufferUsages::COPY_DST)
    }

    /// Waits for the copies into `buffer`. If the device failed, this gives zeros and [`check`](Self::check) says why.
    pub fn read(&mut self, buffer: &wgpu::Buffer) -> Vec<u8> {
        match &self.encoder {
            // The one wait then serves the mapping too.
            Some(_) => self.encoder().map_buffer_on_submit(buffer, wgpu::MapMode::Read, .., |_| {}),
            None => {
                self.catch_up();
                buffer.map_async(wgpu::MapMode::Read, .., |_| {});
            }
        }
        self.wait();
        self.keep_failure(self.device.wait(None));
        let mapped = buffer.get_mapped_range(..).map_err(|error| DeviceError::Rejected(error.to_string()));
        self.keep_failure(mapped).map_or_else(|| vec![0; buffer.size() as usize], |view| view.to_vec())
    }

    /// Starts a copy of one slice of a texture's level; [`Download::finish`] gives its rows.
    pub fn download(&mut self, from: wgpu::TexelCopyTextureInfo<'_>, width: u32, height: u32) -> Download {
        let row_bytes = width * from.texture.format().block_copy_size(Some(from.aspect)).unwrap_or(4);
        let pitch = row_bytes.next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT);
        let buffer = self.readable_buffer(u64::from(pitch) * u64::from(height));
        let layout = wgpu::TexelCopyBufferLayout { offset: 0, bytes_per_row: Some(pitch), rows_per_image: None };
        let size = wgpu::Extent3d { width, height, depth_or_array_layers: 1 };
        self.encoder().copy_texture_to_buffer(from, wgpu::TexelCopyBufferInfo { buffer: &buffer, layout }, size);
        Download { buffer, pitch: pitch as usize, row_bytes: row_bytes as usize }
    }

    /// Keeps an error from moving bytes that are known to be mapped, which only the capture's file can cause.
    pub fn keep_memory_failure<T>(&self, result: Result<T, MemoryError>) -> Option<T> {
        self.keep_failure(result.map_err(DeviceError::Memory))
    }

    pub fn keep_failure<T>(&self, result: Result<T, DeviceError>) -> Option<T> {
        result.map_err(|error| self.failure.set(error)).ok()
    }
}

/// The values that a pass starts with, in place of its attachments' contents.
#[derive(Clone, Copy, Default)]
pub struct Clear {
    pub colour: Option<wgpu::Color>,
    pub depth: Option<f32>,
    pub stencil: Option<u32>,
}

impl Clear {
    pub fn zeros(aspect: wgpu::TextureAspect) -> Self {
        match aspect {
            wgpu::TextureAspect::DepthOnly => Self { depth: Some(0.0), ..Self::default() },
            wgpu::TextureAspect::StencilOnly => Self { stencil: Some(0), ..Self::default() },
            _ => Self { colour: Some(wgpu::Color::TRANSPARENT), ..Self::default() },
        }
    }
}

pub struct Download {
    buffer: wgpu::Buffer,
    pitch: usize,
    row_bytes: usize,
}

impl Download {
    /// The tightly packed rows.
    pub fn finish(self, batch: &mut CommandBatch) -> Vec<u8> {
        let padded = batch.read(&self.buffer);
        padded.chunks(self.pitch).map(|row| &row[..self.row_bytes]).collect::<Vec<_>>().concat()
    }
}
