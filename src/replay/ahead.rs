//! Translates programs and builds pipelines ahead of the playhead, on another thread. It changes no count.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::JoinHandle;

use rustc_hash::FxHashSet;

use super::cursor::Stop;
use super::outliner::Outliner;
use crate::capture::Capture;
use crate::gpu;
use crate::pm4::{Action, Register};

/// The registers that most often lead to another pipeline. An event that repeats an earlier one's is not planned again.
const PIPELINE_REGISTERS: [Register; 10] = [
    Register::SPI_SHADER_PGM_LO_ES,
    Register::SPI_SHADER_PGM_LO_VS,
    Register::SPI_SHADER_PGM_LO_PS,
    Register::VGT_PRIMITIVE_TYPE,
    Register::PA_SU_SC_MODE_CNTL,
    Register::PA_CL_CLIP_CNTL,
    Register::DB_DEPTH_CONTROL,
    Register::CB_TARGET_MASK,
    Register::CB_COLOR0_INFO,
    Register::CB_BLEND0_CONTROL,
];

/// The thread stops when this is dropped.
pub struct BuildAhead {
    stop: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

impl BuildAhead {
    pub fn start(capture: &Capture, builder: gpu::Prebuilder) -> Self {
        let stop = Arc::new(AtomicBool::new(false));
        let (outliner, stopped) = (Outliner::new(capture), stop.clone());
        let spawner = std::thread::Builder::new().name("build ahead".into()).stack_size(super::STACK_BYTES);
        // Without the thread, the replay builds each pipeline when it gets there.
        Self { stop, thread: spawner.spawn(move || build(outliner, builder, &stopped)).ok() }
    }
}

impl Drop for BuildAhead {
    fn drop(&mut self) {
        self.stop.store(true, Ordering::Relaxed);
        self.thread.take().map(JoinHandle::join);
    }
}

fn build(mut outliner: Outliner, mut builder: gpu::Prebuilder, stop: &AtomicBool) {
    let (mut draws, mut dispatches) = (FxHashSet::default(), FxHashSet::default());
    while let Some(reached) = outliner.advance().filter(|_| !stop.load(Ordering::Relaxed)) {
        outliner.cursor.take_outline_items().for_each(drop);
        let Stop::Event(step) = reached else { continue };
        let registers = outliner.cursor.executor.registers();
        builder.set_chip(outliner.cursor.executor.chip());
        match step.action {
            Action::Draw(_) | Action::IndirectDraws(_)
                if draws.insert(PIPELINE_REGISTERS.map(|name| registers.get(name))) =>
            {
                builder.draw(&mut outliner.memory, registers);
            }
            Action::Dispatch(call) if dispatches.insert(registers.get(Register::COMPUTE_PGM_LO)) => {
                builder.dispatch(&mut outliner.memory, registers, &call);
            }
            _ => {}
        }
    }
}
