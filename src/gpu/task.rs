//! Work for the device that runs on another thread.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc;

use super::device::{Device, DeviceError};

pub struct Task<T>(mpsc::Receiver<Result<T, DeviceError>>);

impl<T: Send + 'static> Task<T> {
    pub fn start(device: &Device, work: impl FnOnce(&Device) -> Result<T, DeviceError> + Send + 'static) -> Self {
        let ((sender, result), device) = (mpsc::channel(), device.clone());
        let work = move || work(&device);
        // A panic would end the process there. Caught, it drops the sender, which fails the task.
        rayon_core::spawn(move || _ = catch_unwind(AssertUnwindSafe(|| sender.send(work()))));
        Self(result)
    }

    pub fn wait(self) -> Result<T, DeviceError> {
        self.0.recv().unwrap_or_else(|_| Err(DeviceError::Lost("a thread that worked for it failed".into())))
    }
}

impl<T> Drop for Task<T> {
    /// A thread that is still in the driver when the process ends can crash it.
    fn drop(&mut self) {
        while self.0.recv().is_ok() {}
    }
}
