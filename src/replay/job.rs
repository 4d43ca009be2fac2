//! Work that runs on another thread: a query on the replay thread, or anything else on a thread of its own.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};

use super::ReplayError;

/// Tells running work that nobody wants its result any more.
#[derive(Clone, Default)]
pub struct Cancellation(Arc<AtomicBool>);

impl Cancellation {
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

/// A result that is on its way. Work that panics gives [`ReplayError::Crashed`]. Dropping the job cancels it.
pub struct Job<T> {
    pub(super) result: mpsc::Receiver<Result<T, ReplayError>>,
    pub(super) cancellation: Cancellation,
}

impl<T: Send + 'static> Job<T> {
    /// Runs `work` on a new thread, and calls `wake` when the result is ready.
    pub fn spawn(wake: impl FnOnce() + Send + 'static, work: impl FnOnce(&Cancellation) -> T + Send + 'static) -> Self {
        let ((sender, result), cancellation) = (mpsc::channel(), Cancellation::default());
        let job = Self { result, cancellation: cancellation.clone() };
        std::thread::spawn(move || sender.send(catch_panic(|| Ok(work(&cancellation)))).ok().map(|()| wake()));
        job
    }

    /// Gives the result once. Drop the job after that.
    pub fn poll(&self) -> Option<Result<T, ReplayError>> {
        match self.result.try_recv() {
            Err(mpsc::TryRecvError::Empty) => None,
            received => Some(received.unwrap_or(Err(ReplayError::Cancelled))),
        }
    }

    pub fn wait(self) -> Result<T, ReplayError> {
        self.result.recv().unwrap_or(Err(ReplayError::Cancelled))
    }
}

impl<T> Drop for Job<T> {
    fn drop(&mut self) {
        self.cancellation.cancel();
    }
}

pub fn catch_panic<T>(work: impl FnOnce() -> Result<T, ReplayError>) -> Result<T, ReplayError> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(ReplayError::Crashed(text.unwrap_or("no message").to_owned()))
    })
}
