//! Steps one wave of a draw or dispatch, forwards and backwards.
//!
//! The whole group runs once, at the start. That leaves the order of its instructions, some snapshots, and every
//! page that it read, so any moment can be rebuilt later without the replay.

mod search;

use std::ops::ControlFlow;
use std::sync::Arc;

pub use self::search::Breakpoint;
use super::assembly::VertexBatch;
use super::memory::Pages;
use super::{
    BareLaunch, DispatchLaunch, DrawLaunch, GuestReader, Launch, PagedMemory, Quad, ScreenPrimitive, Step, Wave,
    Workgroup,
};
use crate::isa::micro::ExportTarget;
use crate::isa::{Instruction, RegisterSet};
use crate::pm4::CompareFunction;
use crate::pm4::state::ColourTarget;
use crate::refusal::{Refusal, RefusalKind, Stage};

const MAX_SNAPSHOTS: usize = 128;
/// The primitives under a pixel that are offered.
const MAX_COVERING: usize = 256;

/// What to step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DebugTarget {
    Workgroup([u32; 3]),
    /// A group of a draw's hull or geometry program, counted over all instances.
    Group {
        stage: Stage,
        number: u32,
    },
    /// `number` counts the draw's vertices or indices, or after the geometry engine, the corners of its primitives.
    Vertex {
        number: u32,
        instance: u32,
    },
    /// `layer` counts the primitives that cover the pixel, in the order of drawing. Without one, the depth test
    /// among them decides.
    Pixel {
        at: [u32; 2],
        layer: Option<usize>,
        /// Of the targets, counted from the first of their views.
        slice: u32,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Forwards,
    Backwards,
}

/// One instruction of the run.
#[derive(Clone, Copy)]
struct ExecutedStep {
    wave: u8,
    instruction: u32,
}

struct WaveHistory {
    executed: Vec<ExecutedStep>,
    /// The snapshots are in step order, starting at step 0.
    snapshots: Vec<Workgroup>,
    pages: Pages,
    last: Workgroup,
    stop: Option<Refusal>,
}

impl WaveHistory {
    fn of(mut group: Workgroup, mut memory: PagedMemory) -> Self {
        let (mut executed, mut snapshots, mut interval) = (Vec::new(), vec![group.clone()], 64);
        let outcome = group.run(&mut memory, |group, step| {
            executed.push(ExecutedStep { wave: step.wave as u8, instruction: step.instruction as u32 });
            if group.steps().is_multiple_of(interval) {
                snapshots.push(group.clone());
            }
            if snapshots.len() > MAX_SNAPSHOTS {
                interval *= 2;
                snapshots.retain(|snapshot| snapshot.steps().is_multiple_of(interval));
            }
        });
        Self { executed, snapshots, pages: memory.into_fetched(), last: group, stop: outcome.err() }
    }

    /// Rebuilds the group as it is after that many steps. It starts from `near` if that is the closest earlier state.
    fn after(&mut self, steps: usize, near: &Workgroup) -> Workgroup {
        let earlier = self.snapshots.iter().chain([near]).filter(|group| group.steps() <= steps);
        let mut group = earlier.max_by_key(|group| group.steps()).unwrap_or(&self.snapshots[0]).clone();
        let mut memory = PagedMemory::new(&mut self.pages);
        while group.steps() < steps && matches!(group.step(&mut memory), Ok(Some(_))) {}
        group
    }
}

/// The primitives that cover a stepped pixel.
pub struct Covering {
    pub primitives: Vec<Arc<ScreenPrimitive>>,
    pub chosen: usize,
}

pub struct Debugger {
    history: WaveHistory,
    /// The lane that runs the vertex or pixel; 0 in a workgroup.
    pub lane: usize,
    pub covering: Option<Covering>,
    targets: Vec<ColourTarget>,
    wave: usize,
    /// The steps of the whole run that the chosen wave made.
    own_steps: Vec<usize>,
    /// This many of `own_steps` have run.
    position: usize,
    now: Workgroup,
    /// The group before the wave's last instruction, and what that did.
    previous: Option<(Workgroup, Step)>,
}

fn out_of_range(message: String) -> Refusal {
    Refusal::new(RefusalKind::InputLimit, message, "Choose another one.")
}

impl Debugger {
    /// A refusal during the run is not an error: [`Self::stop`] returns it.
    pub fn start(launch: &Launch, target: DebugTarget, source: &mut dyn GuestReader) -> Result<Self, Refusal> {
        let mut memory = PagedMemory::new(source);
        let (group, thread, covering) = match (launch, target) {
            (Launch::Dispatch(dispatch), DebugTarget::Workgroup(id)) => (workgroup(dispatch, id)?, 0, None),
            (Launch::Draw(draw), DebugTarget::Vertex { number, instance }) => {
                vertex(draw, number, instance, &mut memory).map(|(group, lane)| (group, lane, None))?
            }
            (Launch::Draw(draw), DebugTarget::Group { stage, number }) => {
                let (mut groups, count) =
                    draw.groups_of_stage(stage, number as usize..number as usize + 1, &mut memory)?;
                let missing = || out_of_range(format!("there is no {stage} group {number}: the draw has {count}"));
                (groups.pop().ok_or_else(missing)?, 0, None)
            }
            (Launch::Draw(draw), DebugTarget::Pixel { at, layer, slice }) => {
                let draw = &draw.showing(slice);
                let covering = covering(draw, at, layer, &mut memory)?;
                let group = draw.pixel_group(&[Quad::around(&covering.primitives[covering.chosen], at)])?;
                (group, (at[0] % 2 + at[1] % 2 * 2) as usize, Some(covering))
            }
            (Launch::Dispatch(_), _) => return Err(out_of_range("a dispatch has only workgroups".into())),
            (Launch::Draw(_), _) => return Err(out_of_range("a draw has no workgroups".into())),
        };
        let targets = match launch {
            Launch::Draw(draw) => draw.state.colour.iter().flatten().copied().collect(),
            Launch::Dispatch(_) => Vec::new(),
        };
        let lanes = group.waves()[0].lanes();
        let mut debugger = Self { lane: thread % lanes, covering, targets, ..Self::run_whole(group, memory) };
        debugger.choose_wave(thread / lanes);
        Ok(debugger)
    }

    /// Starts on a program that has no draw. `group` is the id of a compute program's workgroup.
    pub fn start_bare(mut launch: &BareLaunch, group: [u32; 3]) -> Self {
        Self::run_whole(launch.group(group), PagedMemory::new(&mut launch))
    }

    fn run_whole(group: Workgroup, memory: PagedMemory) -> Self {
        let (now, history) = (group.clone(), WaveHistory::of(group, memory));
        let (lane, covering, targets, wave, own_steps, position, previous) = Default::default();
        let mut debugger = Self { history, lane, covering, targets, wave, own_steps, position, now, previous };
        debugger.choose_wave(0);
        debugger
    }

    /// Follows another wave of the group, from its start.
    pub fn choose_wave(&mut self, wave: usize) {
        self.wave = wave.min(self.now.waves().len() - 1);
        let steps = self.history.executed.iter().enumerate();
        self.own_steps = steps.filter(|(_, step)| usize::from(step.wave) == self.wave).map(|(step, _)| step).collect();
        self.seek(0);
    }

    pub fn wave_number(&self) -> usize {
        self.wave
    }

    /// How many instructions the wave has run.
    pub fn position(&self) -> usize {
        self.position
    }

    /// How many instructions the wave runs in all.
    pub fn length(&self) -> usize {
        self.own_steps.len()
    }

    /// The group as the wave's next instruction finds it: past a barrier, the other waves have caught up.
    pub fn group(&self) -> &Workgroup {
        &self.now
    }

    pub fn wave(&self) -> &Wave {
        &self.now.waves()[self.wave]
    }

    /// The group before the wave's last instruction, and that instruction's accesses.
    pub fn previous(&self) -> Option<&(Workgroup, Step)> {
        self.previous.as_ref()
    }

    /// What runs next, unless the wave has ended.
    pub fn next(&self) -> Option<&Instruction> {
        self.now.program().instructions.get(self.now.next_of(self.wave)?)
    }

    /// Why the run ended early.
    pub fn stop(&self) -> Option<&Refusal> {
        self.history.stop.as_ref()
    }

    /// The registers that the program names. A relative move does not add its whole file.
    pub fn registers(&self) -> RegisterSet {
        let mut named = RegisterSet::EMPTY;
        for instruction in self.now.program().reachable() {
            for used in [instruction.reads(), instruction.writes()].into_iter().filter(|used| used.len() < 64) {
                named |= used;
            }
        }
        named
    }

    pub fn seek(&mut self, position: usize) {
        self.position = position.min(self.length());
        self.previous = self.position.checked_sub(1).and_then(|last| {
            let before = self.history.after(self.own_steps[last], &self.now);
            self.now = before.clone();
            Some((before, self.now.step(&mut PagedMemory::new(&mut self.history.pages)).ok()??))
        });
        let steps = self.own_steps.get(self.position).copied().unwrap_or(self.history.executed.len());
        self.now = self.history.after(steps, &self.now);
    }

    pub fn step(&mut self, direction: Direction) {
        self.seek(if direction == Direction::Forwards { self.position + 1 } else { self.position.saturating_sub(1) });
    }

    /// The wave as the run leaves it.
    pub fn finished_wave(&self) -> &Wave {
        &self.history.last.waves()[self.wave]
    }

    /// A lane's export as numbers, a compressed colour unpacked as its target takes it.
    pub fn exported(&self, wave: &Wave, lane: usize, target: ExportTarget) -> Option<[Option<f64>; 4]> {
        let (_, exported) = wave.exports(lane).find(|(exported, _)| *exported == target)?;
        let colour = self.targets.iter().find(|colour| ExportTarget::Colour(colour.export) == target);
        Some(exported.numbers(colour))
    }
}

fn workgroup(dispatch: &DispatchLaunch, id: [u32; 3]) -> Result<Workgroup, Refusal> {
    let (first, counts) = (dispatch.state.first_group, dispatch.state.groups);
    if (0..3).any(|axis| id[axis].wrapping_sub(first[axis]) >= counts[axis]) {
        let [x, y, z] = counts;
        return Err(out_of_range(format!(
            "there is no workgroup {id:?}: the dispatch has {x} x {y} x {z}, from {first:?}"
        )));
    }
    Ok(dispatch.group(id))
}

/// The group that runs a vertex, and its thread there.
fn vertex(
    draw: &DrawLaunch,
    number: u32,
    instance: u32,
    memory: &mut PagedMemory,
) -> Result<(Workgroup, usize), Refusal> {
    if let Some(geometry) = &draw.state.geometry {
        let (mut found, mut count) = (None, 0);
        draw.for_each_corner(geometry, instance, memory, |_, thread, group| {
            let threads = group.waves().len() * group.waves()[0].lanes();
            (found, count) = ((count == number).then(|| (group.clone(), thread as usize % threads)), count + 1);
            if found.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
        let missing =
            || format!("there is no vertex {number} of instance {instance}: its primitives have {count} corners");
        return found.ok_or_else(|| out_of_range(missing()));
    }
    let (count, instances) = (draw.call.count, draw.call.instances);
    let indices = draw.indices(memory)?;
    let index = indices.get(number as usize).filter(|_| instance < instances).ok_or_else(|| {
        out_of_range(format!(
            "there is no vertex {number} of instance {instance}: the draw has {count}, {instances} times"
        ))
    })?;
    let primitives = draw.assemble(&indices);
    let found = VertexBatch::split(&primitives, draw.vertex.setup.wave.lanes() as usize).find_map(|batch| {
        let lane = batch.vertices.iter().position(|vertex| vertex == index)?;
        Some((draw.vertex_group(&batch, instance), lane))
    });
    found.ok_or_else(|| out_of_range(format!("vertex {number} belongs to no primitive")))
}

fn covering(
    draw: &DrawLaunch,
    at: [u32; 2],
    layer: Option<usize>,
    memory: &mut PagedMemory,
) -> Result<Covering, Refusal> {
    draw.pixel_stage()?;
    let mut primitives = Vec::new();
    draw.screen_primitives(memory, |primitive| {
        primitives.extend(primitive.covers(at).then(|| Arc::new(primitive)));
        if primitives.len() < MAX_COVERING { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    })?;
    let replaces = |new: usize, old: usize| {
        let test = draw.state.depth_stencil;
        let function = if test.depth_write { test.depth_compare } else { CompareFunction::Always };
        let order = primitives[new].depth_at(at).total_cmp(&primitives[old].depth_at(at));
        function as u8 >> (order as i8 + 1) & 1 != 0
    };
    let visible =
        (0..primitives.len()).reduce(|old, new| if replaces(new, old) { new } else { old }).ok_or_else(|| {
            let message = format!("no primitive of this draw covers the pixel {}, {}", at[0], at[1]);
            Refusal::new(RefusalKind::InputLimit, message, "Choose a draw from the pixel's history, or another pixel.")
        })?;
    Ok(Covering { chosen: layer.filter(|&layer| layer < primitives.len()).unwrap_or(visible), primitives })
}
