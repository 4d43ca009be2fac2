//! Hands recorded commands to wgpu on another thread. wgpu validates and encodes them only when their encoder is
//! finished, which takes about a third of a draw's time on the CPU.

use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread::JoinHandle;

use wgpu::util::{BufferInitDescriptor, DeviceExt};

use super::device::{Device, DeviceError};

/// How many submissions may wait for the thread.
const MAX_WAITING: usize = 2;
const MAX_SEPARATE_UPLOADS: usize = 64;

pub type Submitted = Result<wgpu::SubmissionIndex, DeviceError>;

pub struct BufferUpload {
    pub buffer: wgpu::Buffer,
    pub offset: u64,
    pub bytes: Vec<u8>,
}

pub struct HostSubmission {
    /// They run before the commands.
    pub uploads: Vec<BufferUpload>,
    pub encoder: wgpu::CommandEncoder,
}

impl HostSubmission {
    pub fn send(self, device: &Device) -> Submitted {
        device.checked(|_| {
            let together = self.upload(device);
            device.queue.submit(together.into_iter().chain([self.encoder.finish()]))
        })
    }

    /// wgpu makes a staging buffer for each write, so many uploads share one here. Returns their copies.
    fn upload(&self, device: &Device) -> Option<wgpu::CommandBuffer> {
        if self.uploads.len() <= MAX_SEPARATE_UPLOADS {
            self.uploads
                .iter()
                .for_each(|upload| device.queue.write_buffer(&upload.buffer, upload.offset, &upload.bytes));
            return None;
        }
        let contents = &Vec::from_iter(self.uploads.iter().map(|upload| upload.bytes.as_slice())).concat();
        let usage = wgpu::BufferUsages::COPY_SRC | wgpu::BufferUsages::MAP_WRITE;
        let staging = device.wgpu.create_buffer_init(&BufferInitDescriptor { label: None, contents, usage });
        let (mut encoder, mut at) = (device.wgpu.create_command_encoder(&Default::default()), 0);
        for BufferUpload { buffer, offset, bytes } in &self.uploads {
            encoder.copy_buffer_to_buffer(&staging, at, buffer, *offset, bytes.len() as u64);
            at += bytes.len() as u64;
        }
        Some(encoder.finish())
    }
}

/// Sends submissions in the order in which it gets them.
pub struct Submitter {
    thread: Option<(SyncSender<HostSubmission>, JoinHandle<()>)>,
    results: Receiver<Submitted>,
    unanswered: usize,
}

impl Submitter {
    pub fn new(device: Device) -> Self {
        let ((sender, submissions), (answer, results)) = (mpsc::sync_channel(MAX_WAITING), mpsc::channel());
        let serve = move || submissions.into_iter().for_each(|it: HostSubmission| _ = answer.send(it.send(&device)));
        Self { thread: Some((sender, std::thread::spawn(serve))), results, unanswered: 0 }
    }

    pub fn hand_over(&mut self, submission: HostSubmission) {
        self.unanswered += 1;
        // If the thread has ended, `catch_up` says so.
        _ = self.thread.as_ref().map(|(sender, _)| sender.send(submission));
    }

    /// Waits until wgpu has all that was handed over, and gives what became of each submission.
    pub fn catch_up(&mut self) -> Vec<Submitted> {
        let ended = || Err(DeviceError::Lost("it failed while commands were submitted".into()));
        (0..std::mem::take(&mut self.unanswered)).map(|_| self.results.recv().unwrap_or_else(|_| ended())).collect()
    }
}

impl Drop for Submitter {
    /// A thread that is still in the driver when the process ends can crash it.
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.thread.take() {
            drop(sender);
            _ = thread.join();
        }
    }
}
