//! Hands recorded commands to wgpu on other threads. wgpu validates and encodes them only when their encoder is
//! finished, which takes about as long as recording them did. So several are encoded at once, and one thread submits them.

use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread::JoinHandle;
use std::time::Instant;

use super::device::{Device, DeviceError};
use super::task::Task;
use super::uploads::Uploads;

/// How many submissions may wait for the thread.
const MAX_WAITING: usize = 2;
const MAX_WAITING_FOR_A_GPU: usize = 6;

pub type Submitted = Result<wgpu::SubmissionIndex, DeviceError>;

type Encoded = Result<wgpu::CommandBuffer, DeviceError>;

pub struct HostSubmission {
    pub uploads: Uploads,
    pub encoder: wgpu::CommandEncoder,
}

pub fn encode(device: &Device, encoder: wgpu::CommandEncoder) -> Encoded {
    let started = Instant::now();
    let commands = device.checked(|_| encoder.finish());
    tracing::trace!(time = ?started.elapsed(), "encoded");
    commands
}

pub fn send(device: &Device, uploads: Uploads, commands: impl FnOnce() -> Encoded) -> Submitted {
    let (started, count) = (Instant::now(), uploads.list.len());
    let (first, staged) = (device.checked(|_| uploads.send(device)), started.elapsed());
    let (commands, encoded) = (commands(), started.elapsed());
    let both = first??.into_iter().chain([commands?]);
    let index = device.checked(|_| device.queue.submit(both));
    tracing::trace!(uploads = count, ?staged, ?encoded, sent = ?started.elapsed(), "submitted");
    index
}

type Waiting = (Uploads, Task<wgpu::CommandBuffer>);

/// Sends submissions in the order in which it gets them.
pub struct Submitter {
    device: Device,
    thread: Option<(SyncSender<Waiting>, JoinHandle<()>)>,
    results: Receiver<Submitted>,
    unanswered: usize,
}

impl Submitter {
    pub fn new(device: Device) -> Self {
        let most = if device.is_software() { MAX_WAITING } else { MAX_WAITING_FOR_A_GPU };
        let ((sender, waiting), (answer, results), own) = (mpsc::sync_channel(most), mpsc::channel(), device.clone());
        let thread = std::thread::spawn(move || {
            waiting.into_iter().for_each(|(uploads, encoded): Waiting| {
                _ = answer.send(send(&own, uploads, || encoded.wait()));
            });
        });
        Self { device, thread: Some((sender, thread)), results, unanswered: 0 }
    }

    pub fn hand_over(&mut self, HostSubmission { uploads, encoder }: HostSubmission) {
        let encoded = Task::start(&self.device, |device| encode(device, encoder));
        self.unanswered += 1;
        // If the thread has ended, `catch_up` says so.
        _ = self.thread.as_ref().map(|(sender, _)| sender.send((uploads, encoded)));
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
