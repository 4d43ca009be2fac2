//! Work that needs no replay and is too slow for the window's thread.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, TryRecvError};

/// The result of the latest piece of work, which is started anew when its key changes.
pub struct Task<K, T> {
    done: Option<(K, Arc<T>)>,
    running: Option<(K, Receiver<T>, Cancellation)>,
}

/// Tells the work, by being dropped, that nobody waits for it any more.
struct Cancellation(Arc<AtomicBool>);

impl Drop for Cancellation {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

impl<K, T> Default for Task<K, T> {
    fn default() -> Self {
        Self { done: None, running: None }
    }
}

impl<K: PartialEq, T: Send + 'static> Task<K, T> {
    /// The result for `key`, once it is there. `prepare` is called only to start the work, which is given a way to
    /// ask whether it is still wanted.
    pub fn get<W>(&mut self, ctx: &egui::Context, key: K, prepare: impl FnOnce() -> W) -> Option<Arc<T>>
    where
        W: FnOnce(Arc<dyn Fn() -> bool + Send + Sync>) -> T + Send + 'static,
    {
        self.running.take_if(|(started, ..)| *started != key);
        if let Some((started, results, withdrawal)) = self.running.take() {
            match results.try_recv() {
                Ok(result) => self.done = Some((started, Arc::new(result))),
                Err(TryRecvError::Empty | TryRecvError::Disconnected) => {
                    self.running = Some((started, results, withdrawal))
                }
            }
        }
        match &self.done {
            Some((finished, result)) if *finished == key => return Some(result.clone()),
            _ if self.running.is_some() => return None,
            _ => {}
        }
        let (work, ctx, withdrawn) = (prepare(), ctx.clone(), Arc::new(AtomicBool::new(false)));
        let (sender, results) = mpsc::channel();
        self.running = Some((key, results, Cancellation(withdrawn.clone())));
        std::thread::spawn(move || {
            if sender.send(work(Arc::new(move || !withdrawn.load(Ordering::Relaxed)))).is_ok() {
                ctx.request_repaint();
            }
        });
        None
    }

    /// The newest result, whatever its key. Showing it meanwhile avoids flicker.
    pub fn latest(&self) -> Option<(&K, &Arc<T>)> {
        self.done.as_ref().map(|(key, result)| (key, result))
    }
}
