use std::io::Write;
use std::sync::mpsc;
use std::time::Duration;

use super::*;
use crate::capture::{CaptureWriter, EventId};
use crate::gpu::DeviceError;
use crate::replay::query::{AtNewestFrame, Query};
use crate::replay::{Activity, Engine, EngineStatus, Job, ReplayError};

/// An engine, and a way to wait on its wake calls as the window does.
struct Watched {
    engine: Engine,
    wakes: mpsc::Receiver<()>,
}

struct FrameCount;

impl Query for FrameCount {
    type Answer = u32;

    fn answer(self, replayer: &mut Replayer) -> Result<u32, ReplayError> {
        Ok(replayer.totals().frames)
    }
}

impl Watched {
    fn start(capture: Capture, device: Result<Device, DeviceError>) -> Self {
        let (wake, wakes) = mpsc::channel();
        let engine = Engine::start(capture, Settings::default(), move || device.clone(), move || _ = wake.send(()));
        Self { engine, wakes }
    }

    fn of(capture: &[u8]) -> Self {
        Self::start(Capture::from_bytes(capture.to_vec()).unwrap(), Ok(Device::shared()))
    }

    fn at<T: Send + 'static>(&self, event: EventId, read: impl FnOnce(&mut Replayer) -> T + Send + 'static) -> Job<T> {
        self.engine.run(move |replayer| replayer.seek(event).map(|()| read(replayer)))
    }

    fn until(&self, done: impl Fn(&EngineStatus) -> bool) -> EngineStatus {
        while !done(&self.engine.status()) {
            self.wakes.recv_timeout(Duration::from_secs(120)).expect("the engine stopped waking its window");
        }
        self.engine.status()
    }
}

#[test]
fn the_engine_fills_the_journal_answers_questions_and_recomputes() {
    let busy = Busy::new(4);
    let mut watched = Watched::of(&busy.capture);
    let early = watched.at(EventId(12), picture).wait().unwrap();
    watched.until(|status| status.complete && status.activity == Activity::Idle);
    assert_eq!((watched.engine.journal().drawn_events(), watched.engine.journal().residency.drains().len()), (36, 0));
    let mut direct = replayer(&busy.capture, Settings::default());
    direct.seek(EventId(12)).unwrap();
    assert_eq!(early, picture(&mut direct));

    watched.engine.set_settings(Busy::tight());
    watched.until(|status| status.complete);
    let counts = watched.engine.journal().residency.counts_at(EventId(35));
    assert_eq!(counts, replayed(&busy.capture, Busy::tight()).totals().tables);
}

#[test]
fn long_work_can_be_cancelled_and_a_withdrawn_question_is_never_run() {
    let watched = Watched::of(&Busy::new(1).capture);
    let (started, starts) = mpsc::channel();
    let also_started = started.clone();
    let endless = watched.engine.run::<()>(move |replayer| {
        started.send("endless").unwrap();
        loop {
            replayer.check_cancelled()?;
        }
    });
    assert_eq!(starts.recv(), Ok("endless"));
    drop(watched.at(EventId(0), move |_| also_started.send("withdrawn")));
    watched.engine.cancel();
    assert_eq!(endless.wait(), Err(ReplayError::Cancelled));
    assert_eq!(watched.at(EventId(2), |replayer| replayer.event()).wait(), Ok(Some(EventId(2))));
    assert!(starts.try_recv().is_err());
}

#[test]
fn without_a_device_the_events_can_still_be_browsed() {
    let watched = Watched::start(Capture::from_bytes(Busy::new(2).capture).unwrap(), Err(DeviceError::NoAdapter));
    let status = watched.until(|status| status.error.is_some() && watched.engine.journal().outline.event_count() == 18);
    assert_eq!(watched.at(EventId(0), |_| ()).wait().err(), status.error);
    assert_eq!(status.error, Some(DeviceError::NoAdapter.into()));
}

#[test]
fn a_fault_on_the_replay_thread_is_an_error_that_new_settings_recover_from() {
    let mut watched = Watched::of(&Busy::new(1).capture);
    assert_eq!(
        watched.engine.run::<()>(|_| panic!("on purpose")).wait(),
        Err(ReplayError::Crashed("on purpose".into()))
    );
    assert_eq!(watched.until(|status| status.error.is_some()).error, Some(ReplayError::Crashed("on purpose".into())));
    watched.engine.set_settings(Settings::default());
    assert_eq!(watched.until(|status| status.complete).error, None);
    assert_eq!(watched.engine.journal().drawn_events(), 9);
}

#[test]
fn a_live_program_is_held_back_while_the_replay_is_the_slower_side() {
    const FRAMES: u32 = 40;
    let (reader, pipe) = std::io::pipe().unwrap();
    let watched = Watched::start(Capture::from_stream(reader).unwrap(), Ok(Device::shared()));
    let (release, released) = mpsc::channel::<()>();
    let (stall, stalled) = mpsc::channel();
    let stall = watched.engine.run(move |_| Ok(stall.send(()).is_ok() && released.recv().is_err()));
    stalled.recv().unwrap();

    let (address, bytes) = (Address::new(0x1000), vec![1; 300 << 10]);
    let program = std::thread::spawn(move || {
        let mut capture = CaptureWriter::new(pipe)?;
        capture.map(address, 1 << 20)?;
        (0..FRAMES).try_for_each(|_| capture.write(address, &bytes).and_then(|()| capture.end_frame(None)))?;
        capture.finish()?.flush()
    });
    let held = watched.engine.capture().wait_for_record(u64::MAX, Duration::from_millis(500));
    assert!(held.frames <= 5 && !program.is_finished(), "{} frames were read", held.frames);

    drop(release);
    assert_eq!(stall.wait(), Ok(true));
    program.join().unwrap().unwrap();
    watched.until(|status| status.complete);
    assert_eq!(watched.engine.ask(AtNewestFrame(FrameCount)).wait(), Ok(FRAMES));
}
