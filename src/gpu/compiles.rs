//! Says which program the driver is compiling, and lets the user stop waiting for it.
//!
//! A driver cannot be interrupted. So a cancelled compile runs on unattended, its device is abandoned, and the replay
//! starts again on a new one, which refuses that program.

use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rustc_hash::FxHashSet;

use super::device::DeviceError;
use crate::analysis::ProgramHash;
use crate::refusal::{Refusal, RefusalKind, Stage};

/// How often a waiting thread looks whether it should go on.
const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// A compile is shown, and can be cancelled, once it has taken this long.
const NOTICEABLE: Duration = Duration::from_secs(1);
/// Drivers recurse over a module.
const STACK_BYTES: usize = 64 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CompiledProgram {
    pub stage: Stage,
    pub hash: ProgramHash,
    pub instructions: usize,
}

impl fmt::Display for CompiledProgram {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} program {} ({} instructions)", self.stage, self.hash, self.instructions)
    }
}

#[derive(Default)]
struct CompileState {
    current: Option<(CompiledProgram, Instant)>,
    is_shown: bool,
    cancelled: FxHashSet<CompiledProgram>,
}

/// Clones share their state.
#[derive(Clone, Default)]
pub struct Compiles {
    state: Arc<Mutex<CompileState>>,
    /// Called when a compile becomes noticeable.
    wake: Option<Arc<dyn Fn() + Send + Sync>>,
    /// Belongs to one device.
    abandoned: Arc<AtomicBool>,
}

/// The replay waits for the driver's compiler until this is dropped.
pub(super) struct Compiling(Compiles);

impl Drop for Compiling {
    fn drop(&mut self) {
        let mut state = self.0.state.lock();
        (state.current, state.is_shown) = (None, false);
    }
}

impl Compiles {
    pub fn new(wake: Arc<dyn Fn() + Send + Sync>) -> Self {
        Self { wake: Some(wake), ..Self::default() }
    }

    pub(super) fn for_new_device(&self) -> Self {
        Self { abandoned: Arc::default(), ..self.clone() }
    }

    /// The program that the replay has been waiting for.
    pub fn noticeable(&self) -> Option<CompiledProgram> {
        let state = self.state.lock();
        state.current.filter(|_| state.is_shown).map(|(program, _)| program)
    }

    /// Gives up the noticeable compile, if there is one.
    pub fn cancel(&self) {
        self.noticeable().into_iter().for_each(|program| _ = self.state.lock().cancelled.insert(program));
    }

    pub fn is_abandoned(&self) -> bool {
        self.abandoned.load(Ordering::Relaxed)
    }

    pub(super) fn check_wanted(&self, program: CompiledProgram) -> Result<(), Refusal> {
        if !self.state.lock().cancelled.contains(&program) {
            return Ok(());
        }
        let message = format!("compiling the {program} was cancelled");
        let next_step = "Step through the program in the debugger, or open the capture again to compile it.";
        Err(Refusal::new(RefusalKind::AdapterLimit, message, next_step).in_stage(program.stage))
    }

    pub(super) fn begin(&self, program: CompiledProgram) -> Compiling {
        self.state.lock().current = Some((program, Instant::now()));
        Compiling(self.clone())
    }

    pub(super) fn is_under_way(&self) -> bool {
        self.state.lock().current.is_some()
    }

    /// Called between slices of a wait. It fails if the wait should end.
    pub(super) fn poll(&self) -> Result<(), DeviceError> {
        let mut state = self.state.lock();
        if let Some((program, since)) = state.current {
            self.abandoned.fetch_or(state.cancelled.contains(&program), Ordering::Relaxed);
            if since.elapsed() >= NOTICEABLE && !std::mem::replace(&mut state.is_shown, true) {
                drop(state);
                self.wake.iter().for_each(|wake| wake());
            }
        }
        if self.is_abandoned() { Err(DeviceError::Abandoned) } else { Ok(()) }
    }

    /// Runs a call into the driver on a thread of its own, so that the wait for it can end first.
    pub(super) fn run<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> Result<T, DeviceError> {
        let (sender, result) = mpsc::channel();
        let builder = std::thread::Builder::new().name("compile".into()).stack_size(STACK_BYTES);
        builder.spawn(move || sender.send(work()).ok()).map_err(|_| DeviceError::OutOfMemory)?;
        loop {
            match result.recv_timeout(POLL_INTERVAL) {
                Ok(made) => return Ok(made),
                Err(mpsc::RecvTimeoutError::Timeout) => self.poll()?,
                Err(mpsc::RecvTimeoutError::Disconnected) => {
                    return Err(DeviceError::Lost("its compiler failed".into()));
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cancelling_ends_the_wait_abandons_the_device_and_refuses_only_that_program() {
        let [slow, other] =
            [1, 2].map(|n| CompiledProgram { stage: Stage::Compute, hash: ProgramHash(n), instructions: 9 });
        let (woken, wakes) = mpsc::channel();
        let compiles = Compiles::new(Arc::new(move || _ = woken.send(())));
        let (user, (_never, driver)) = (compiles.clone(), mpsc::channel::<()>());
        let shown = std::thread::spawn(move || wakes.recv().map(|()| (user.noticeable(), user.cancel()).0));
        let compiling = compiles.begin(slow);
        compiles.cancel();
        assert_eq!(compiles.check_wanted(slow), Ok(()), "a compile that is not shown is left alone");
        assert_eq!(compiles.run(move || driver.recv()), Err(DeviceError::Abandoned));
        drop(compiling);
        assert_eq!((shown.join().unwrap(), compiles.noticeable()), (Ok(Some(slow)), None));
        let again = compiles.for_new_device();
        assert_eq!((compiles.is_abandoned(), again.is_abandoned()), (true, false));
        assert_eq!([slow, other].map(|program| again.check_wanted(program).is_ok()), [false, true]);
    }
}
