//! Hands recorded commands to wgpu on another thread. wgpu validates and encodes them only when their encoder is
//! finished, which takes about a third of a draw's time on the CPU.

use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread::JoinHandle;
use std::time::Instant;

use super::device::{Device, DeviceError};
use super::uploads::Uploads;

/// How many submissions may wait for the thread.
const MAX_WAITING: usize = 2;

pub type Submitted = Result<wgpu::SubmissionIndex, DeviceError>;

pub struct HostSubmission {
    pub uploads: Uploads,
    pub encoder: wgpu::CommandEncoder,
}

impl HostSubmission {
    pub fn send(self, device: &Device) -> Submitted {
        device.checked(|_| {
            let started = Instant::now();
            let (uploads, staged) = (self.uploads.send(device)?, started.elapsed());
            let (commands, encoded) = (self.encoder.finish(), started.elapsed());
            let index = device.queue.submit(uploads.into_iter().chain([commands]));
            tracing::trace!(uploads = self.uploads.list.len(), ?staged, ?encoded, sent = ?started.elapsed(), "submitted");
            Ok(index)
        })?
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
