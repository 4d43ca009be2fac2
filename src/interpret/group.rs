//! Waves that share LDS and meet at barriers, and the order in which they run.

use std::sync::Arc;

use super::execute::Execution;
use super::memory::Pages;
use super::wave::WaveState;
use super::{PagedMemory, Step, Wave};
use crate::analysis::{Program, is_jump};
use crate::capture::Address;
use crate::isa::micro::Body;
use crate::isa::{Instruction, Opcode, semantics};
use crate::pm4::layout::AddressConfig;
use crate::refusal::{CodeOffset, Refusal, RefusalKind};

/// The instructions that the waves of one group may run in all.
pub const MAX_STEPS: usize = 1 << 20;

/// What does not change while a group runs.
#[derive(Debug)]
pub(super) struct Environment {
    pub program: Arc<Program>,
    pub code: Address,
    pub lds_bytes: u32,
    /// The size of one lane's scratch memory.
    pub scratch_bytes: u32,
    pub config: AddressConfig,
    pub border_colours: Address,
}

impl Environment {
    pub fn address(&self, offset: CodeOffset) -> Address {
        self.code + self.program.layout.distance(offset)
    }

    /// The place in `Program::instructions` that a call or a jump leads `wave` to.
    fn jump_target(&self, jump: &Instruction, wave: &Wave) -> Result<usize, Refusal> {
        let program = &self.program;
        if let Some(refusal) = program.refusals.iter().find(|refusal| refusal.offset == Some(jump.offset)) {
            return Err(refusal.clone());
        }
        let address = jump.sources.first().map(|source| match source.sgpr() {
            Some(low) => Address::from_words(wave.scalar(low), wave.scalar(low.plus(1))),
            None => Address::new(source.constant().unwrap_or(0)),
        });
        let mut targets = program.layout.jumps.get(&jump.offset).into_iter().flat_map(|jump| &jump.targets);
        let target = targets.find(|&&target| address.is_none_or(|address| address == self.address(target)));
        target.and_then(|&target| program.index_at(target)).ok_or_else(|| {
            let (cited, address) = (program.cite(jump), address.unwrap_or_default());
            let message = format!("{cited} goes to {address}, which is none of the targets that were found for it");
            Refusal::new(RefusalKind::BadBranch, message, "Step back to see how the address was made.")
        })
    }
}

/// A workgroup, or a lone vertex or pixel wave. A clone is a cheap snapshot.
#[derive(Clone, Debug)]
pub struct Workgroup {
    environment: Arc<Environment>,
    waves: Vec<Arc<Wave>>,
    lds: Pages,
    /// The pages of guest memory that the group has changed.
    pub(super) written: Pages,
    steps: usize,
}

impl Workgroup {
    pub(super) fn new(environment: Environment, waves: impl IntoIterator<Item = Wave>) -> Self {
        Self {
            environment: Arc::new(environment),
            waves: waves.into_iter().map(Arc::new).collect(),
            lds: Pages::default(),
            written: Pages::default(),
            steps: 0,
        }
    }

    pub fn program(&self) -> &Arc<Program> {
        &self.environment.program
    }

    pub fn waves(&self) -> &[Arc<Wave>] {
        &self.waves
    }

    /// How many instructions have run.
    pub fn steps(&self) -> usize {
        self.steps
    }

    pub fn lds_bytes(&self) -> u32 {
        self.environment.lds_bytes
    }

    /// `None` if none of its bytes has been written.
    pub fn lds_word(&self, offset: u32) -> Option<u32> {
        let bytes = [0, 1, 2, 3].map(|byte| self.lds.byte(u64::from(offset) + byte));
        bytes.iter().any(Option::is_some).then(|| u32::from_le_bytes(bytes.map(|byte| byte.unwrap_or(0))))
    }

    /// The place in `Program::instructions` of what a wave runs next, unless it has ended.
    pub fn next_of(&self, wave: usize) -> Option<usize> {
        self.waves.get(wave).filter(|wave| wave.state != WaveState::Ended).map(|wave| wave.next)
    }

    /// Runs to the end, showing each step to `observe`.
    pub fn run(&mut self, memory: &mut PagedMemory, mut observe: impl FnMut(&Self, Step)) -> Result<(), Refusal> {
        while let Some(step) = self.step(memory)? {
            observe(self, step);
        }
        Ok(())
    }

    /// Runs one instruction of the wave whose turn it is, or gives `None` if all have ended.
    pub fn step(&mut self, memory: &mut PagedMemory) -> Result<Option<Step>, Refusal> {
        let Some(turn) = self.turn() else { return Ok(None) };
        let program = self.program().clone();
        let stage = program.setup.stage;
        let instruction = program.instructions.get(self.waves[turn].next).ok_or_else(|| {
            let next_step = "Check that the program's address is right and that all of it was captured.";
            Refusal::new(RefusalKind::BadBranch, "the wave ran past the end of the code", next_step).in_stage(stage)
        })?;
        let step = self.execute(turn, instruction, memory);
        step.map(Some).map_err(|refusal| refusal.in_stage(stage).at(instruction.offset))
    }

    /// The first wave that can run. When all that are left wait at a barrier, it opens.
    fn turn(&mut self) -> Option<usize> {
        if self.waves.iter().all(|wave| wave.state != WaveState::Running) {
            for wave in self.waves.iter_mut().filter(|wave| wave.state == WaveState::AtBarrier) {
                Arc::make_mut(wave).state = WaveState::Running;
            }
        }
        self.waves.iter().position(|wave| wave.state == WaveState::Running)
    }

    fn execute(&mut self, turn: usize, instruction: &Instruction, memory: &mut PagedMemory) -> Result<Step, Refusal> {
        self.check_bounds(memory)?;
        let program = &self.environment.program;
        let mut body = Body::default();
        semantics::lower(instruction, program.setup.wave, self.waves[turn].mode, &mut body).map_err(|why| {
            let known = program.refusals.iter().find(|refusal| refusal.offset == Some(instruction.offset));
            known.cloned().unwrap_or_else(|| {
                let message = format!("{}: {why}", instruction.opcode);
                Refusal::new(RefusalKind::UnsupportedInstruction, message, "Turn the instruction into a no-op.")
            })
        })?;
        let wave = Arc::make_mut(&mut self.waves[turn]);
        // A call may write its return address over its target.
        let jumps_to = is_jump(instruction).then(|| self.environment.jump_target(instruction, wave)).transpose()?;
        let step = Step { wave: turn, instruction: wave.next, ..Step::default() };
        let mut execution = Execution::new(&self.environment, wave, [&mut self.lds, &mut self.written], memory, step);
        execution.run(&body)?;
        let (step, taken) = execution.finish();
        match instruction.opcode {
            Opcode::SEndpgm | Opcode::SEndpgmSaved | Opcode::SEndpgmOrderedPsDone => wave.state = WaveState::Ended,
            opcode if taken || opcode == Opcode::SBranch => wave.next = branch_target(program, instruction)?,
            _ => wave.next = jumps_to.unwrap_or(wave.next + 1),
        }
        self.steps += 1;
        Ok(step)
    }

    fn check_bounds(&self, memory: &mut PagedMemory) -> Result<(), Refusal> {
        if self.steps >= MAX_STEPS {
            let message = format!("the group has run {MAX_STEPS} instructions without ending");
            let next_step = "Step back from the end to see which loop does not finish.";
            return Err(Refusal::new(RefusalKind::LoopBound, message, next_step));
        }
        if self.steps.is_multiple_of(1024) { memory.check_cancelled() } else { Ok(()) }
    }
}

fn branch_target(program: &Program, branch: &Instruction) -> Result<usize, Refusal> {
    let target = branch.branch_target().and_then(|target| u32::try_from(target).ok()).map(CodeOffset);
    let found =
        target.and_then(|target| program.index_at(target).filter(|&at| program.instructions[at].offset == target));
    found.ok_or_else(|| {
        let next_step = "Check the program's wave size and target.";
        Refusal::new(RefusalKind::BadBranch, "the branch does not lead to the start of an instruction", next_step)
    })
}
