//! How many of a draw's vertices, primitives and fragments get through each step of the pipeline, and why none do.
//!
//! The interpreter sorts the primitives, within its limit. The device counts the fragments, so those counts cost the
//! same for any program and are never sampled.

use std::ops::ControlFlow;

use serde::Serialize;

use super::Query;
use super::cause::{Cause, Citations};
use super::history::PixelWalk;
use crate::capture::{Address, EventId};
use crate::gpu::{FragmentCounter, FragmentCounts, FragmentSet, Pixels, Plane, TargetRole};
use crate::interpret::{Fate, PagedMemory, Rejection, ScreenPrimitive};
use crate::pm4::layout::Surface;
use crate::pm4::state::{DrawState, StencilFace};
use crate::pm4::{CompareFunction, Register};
use crate::refusal::Refusal;
use crate::replay::{ReplayError, Replayer};

/// The answer is `None` for an event that is no draw.
#[derive(Clone, Copy, Debug, Hash)]
pub struct FunnelQuery(pub EventId);

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Funnel {
    pub event: EventId,
    /// In pipeline order. It ends early at a step that cannot be counted.
    pub steps: Vec<FunnelStep>,
    /// The first step that leaves nothing.
    pub ends_at: Option<StepKind>,
    /// Why the draw changes nothing, if it does not.
    pub cause: Option<Cause>,
    /// The pixel that the cause was found at.
    pub pixel: Option<ExaminedPixel>,
    /// Why a count is missing or not exact.
    pub caveats: Vec<String>,
    /// Where the interpreter's account differs from what the device did.
    pub disagreements: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct ExaminedPixel {
    pub surface: Address,
    pub x: u32,
    pub y: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct FunnelStep {
    pub step: StepKind,
    /// `None` for a step that starts a count.
    pub lost: Option<u64>,
    pub left: u64,
    pub exact: bool,
    pub counted_by: Counter,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Counter {
    Packet,
    Interpreter,
    Device,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum StepKind {
    Vertices,
    Primitives,
    Dropped,
    NotFinite,
    Outside,
    Degenerate,
    Culled,
    Fragments,
    Scissored,
    PixelsCovered,
    Discarded,
    FailedStencil,
    FailedDepth,
    /// Both tests, where the draw's own stencil writes keep them from being counted apart.
    FailedTests,
    Masked,
    Written,
    PixelsChanged,
}

impl StepKind {
    pub const fn title(self) -> &'static str {
        match self {
            Self::Vertices => "Vertices",
            Self::Primitives => "Primitives",
            Self::Dropped => "dropped by the program",
            Self::NotFinite => "NaN or infinite",
            Self::Outside => "outside",
            Self::Degenerate => "degenerate",
            Self::Culled => "culled",
            Self::Fragments => "Fragments",
            Self::Scissored => "scissored",
            Self::PixelsCovered => "Pixels covered",
            Self::Discarded => "discarded",
            Self::FailedStencil => "failed stencil",
            Self::FailedDepth => "failed depth",
            Self::FailedTests => "failed stencil or depth",
            Self::Masked => "masked",
            Self::Written => "Fragments written",
            Self::PixelsChanged => "Pixels changed",
        }
    }

    const OF_PRIMITIVES: [Self; 5] = [Self::Dropped, Self::NotFinite, Self::Outside, Self::Degenerate, Self::Culled];

    fn of(rejection: Rejection) -> Self {
        match rejection {
            Rejection::NotFinite => Self::NotFinite,
            Rejection::Outside(_) | Rejection::BehindEye => Self::Outside,
            Rejection::Degenerate => Self::Degenerate,
            Rejection::Culled | Rejection::Killed => Self::Culled,
        }
    }

    fn explains(self, fate: &Fate) -> bool {
        matches!(
            (self, fate),
            (Self::Scissored, Fate::Scissored)
                | (Self::Discarded, Fate::Discarded(_))
                | (Self::FailedStencil | Self::FailedTests, Fate::FailedStencil { .. })
                | (Self::FailedDepth | Self::FailedTests, Fate::FailedDepth { .. } | Fate::OutOfBounds { .. })
                | (Self::PixelsChanged, Fate::Unchanged | Fate::Masked | Fate::Written)
        )
    }
}

impl Query for FunnelQuery {
    type Answer = Option<Funnel>;

    fn answer(self, replayer: &mut Replayer) -> Result<Self::Answer, ReplayError> {
        let event = self.0;
        replayer.seek_before(event)?;
        if !replayer.journal().outline.is_draw(event) {
            return Ok(None);
        }
        let funnel = Funnel { event, ..Funnel::default() };
        let mut tally = FunnelTally { replayer, funnel, must_cover: None, witness: None };
        tally.count()?;
        Ok(Some(tally.funnel))
    }
}

struct FunnelTally<'a> {
    replayer: &'a mut Replayer,
    funnel: Funnel,
    /// A pixel that the interpreter finds well within a primitive.
    must_cover: Option<[u32; 2]>,
    /// A pixel of the last set of fragments that was not empty.
    witness: Option<[u32; 2]>,
}

impl FunnelTally<'_> {
    fn count(&mut self) -> Result<(), ReplayError> {
        let event = self.funnel.event;
        let (mut vertices, mut per_instance) = (0, 0);
        let read = self.replayer.each_draw(|_, _, call| {
            vertices += u64::from(call.count) * u64::from(call.instances);
            per_instance += u64::from(call.count);
            Ok(())
        });
        if read.is_ok() {
            self.start(StepKind::Vertices, vertices, Counter::Packet);
        }
        let state = DrawState::decode(self.replayer.registers()).ok();
        let Some(state) = state.filter(|_| self.replayer.has_run(event)) else {
            let refused = self.replayer.journal().refusals.at(event).next().map(|it| it.refusal.message.clone());
            self.funnel.cause = Some(Cause::of(refused.map_or_else(
                || "The draw was left out: it is hidden, or its predicate failed.".to_owned(),
                |message| format!("The draw was refused: {message}."),
            )));
            return Ok(());
        };
        if vertices == 0 {
            let cite = Citations(self.replayer.state());
            let cause = if per_instance > 0 { cite.no_instance() } else { Cause::of("The draw has no vertices.") };
            (self.funnel.ends_at, self.funnel.cause) = (Some(StepKind::Vertices), Some(cause));
            return Ok(());
        }
        if state.multisample.count > 1
            || state.geometry.as_ref().is_some_and(|it| it.exports_layer && state.layers() > 1)
        {
            self.funnel
                .caveats
                .push("Only the fragments of the first sample and the first layer are counted.".to_owned());
        }
        self.primitives(&state, vertices)?;
        let passing =
            self.fragments(&state).map_err(|refusal| self.caveat("The count of fragments ends early", &refusal));
        self.replayer.check_cancelled()?;
        self.writes(&state, passing.ok())?;
        self.explain(&state)
    }

    fn start(&mut self, step: StepKind, left: u64, counted_by: Counter) {
        self.funnel.steps.push(FunnelStep { step, lost: None, left, exact: true, counted_by });
    }

    fn caveat(&mut self, lead: &str, refusal: &Refusal) {
        self.funnel.caveats.push(format!("{lead}: {}.", refusal.message));
    }

    fn primitives(&mut self, state: &DrawState, vertices: u64) -> Result<(), ReplayError> {
        let (mut total, mut judged, mut stop) = (0, 0, None);
        let mut lost: [(u64, Option<ScreenPrimitive>); 5] = Default::default();
        let must_cover = &mut self.must_cover;
        let ran = self.replayer.interpret_draws(self.funnel.event, |draw, replayer| {
            let memory = &mut PagedMemory::new(replayer);
            total += draw.primitive_count(memory)?;
            let mut judge = |primitive: Option<ScreenPrimitive>| {
                judged += 1;
                *must_cover = must_cover.or_else(|| primitive.as_ref().filter(|it| it.layer == 0)?.middle_pixel());
                let step = primitive.as_ref().map_or(Some(StepKind::Dropped), |it| it.rejection.map(StepKind::of));
                if let Some(index) = StepKind::OF_PRIMITIVES.iter().position(|&kind| Some(kind) == step) {
                    lost[index] = (lost[index].0 + 1, lost[index].1.take().or(primitive));
                }
                ControlFlow::Continue(())
            };
            stop = stop.take().or_else(|| draw.all_primitives(memory, &mut judge).err());
            Ok(())
        })?;
        if let Err(refusal) = ran {
            self.caveat("The primitives cannot be counted", &refusal);
            return Ok(());
        }
        self.start(
            StepKind::Primitives,
            total,
            if state.geometry.is_some() { Counter::Interpreter } else { Counter::Packet },
        );
        if let Some(refusal) = &stop {
            self.caveat(&format!("Only the first {judged} of {total} primitives were examined"), refusal);
        }
        let (cite, mut left) = (Citations(self.replayer.state()), total);
        let mut end = (total == 0).then(|| (StepKind::Primitives, cite.no_primitive(state, vertices)));
        for (step, (lost, first)) in StepKind::OF_PRIMITIVES.into_iter().zip(lost) {
            left -= lost;
            let counted_by = Counter::Interpreter;
            self.funnel.steps.push(FunnelStep { step, lost: Some(lost), left, exact: stop.is_none(), counted_by });
            if left == 0 && end.is_none() {
                let rejected = first.and_then(|it| Some(cite.rejection(state, &it, it.rejection?)));
                end =
                    Some((step, rejected.unwrap_or_else(|| cite.dropped_by_program()).after("No primitive is left.")));
            }
        }
        (self.funnel.ends_at, self.funnel.cause) = end.unzip();
        Ok(())
    }

    /// Returns how many fragments pass the tests.
    fn fragments(&mut self, state: &DrawState) -> Result<u64, Refusal> {
        let unscissored = self.replayer.count(FragmentCounter::new(FragmentSet::Unscissored))?;
        let exact = unscissored.most() < FragmentCounts::MAX;
        if !exact {
            let most = FragmentCounts::MAX;
            self.funnel.caveats.push(format!("A pixel has {most} fragments or more, and only that many are counted."));
        }
        let total = unscissored.total();
        self.funnel.steps.push(FunnelStep {
            step: StepKind::Fragments,
            lost: None,
            left: total,
            exact,
            counted_by: Counter::Device,
        });
        self.check_primitives(&unscissored);
        let rasterised = self.narrow(StepKind::Scissored, Some(FragmentSet::Rasterised), unscissored, exact)?;
        self.start(StepKind::PixelsCovered, rasterised.pixels(), Counter::Device);
        let tests = &state.depth_stencil;
        let tests_depth = tests.depth_compare != CompareFunction::Always || tests.bounds.is_some();
        // Without the depth test, a fragment that fails it would take the other stencil operation.
        let depends = |face: &StencilFace| face.pass != face.depth_fail && face.compare != CompareFunction::Always;
        let is_tangled = tests_depth && rasterised.most() > 1 && tests.stencil.iter().flatten().any(depends);
        let kept =
            self.narrow(StepKind::Discarded, state.pixel.as_ref().and(Some(FragmentSet::Kept)), rasterised, exact)?;
        let passing = if is_tangled {
            self.narrow(StepKind::FailedTests, Some(FragmentSet::Passing), kept, exact)?
        } else {
            let set = tests.stencil.and(Some(FragmentSet::PassingStencil));
            let stencilled = self.narrow(StepKind::FailedStencil, set, kept, exact)?;
            self.narrow(StepKind::FailedDepth, tests_depth.then_some(FragmentSet::Passing), stencilled, exact)?
        };
        self.witness = passing.typical_pixel().or(self.witness);
        Ok(passing.total())
    }

    /// Adds the step from `before` to `set`. Without a set, the step is switched off and loses nothing.
    fn narrow(
        &mut self,
        step: StepKind,
        set: Option<FragmentSet>,
        before: FragmentCounts,
        exact: bool,
    ) -> Result<FragmentCounts, Refusal> {
        let earlier = before.total();
        let after = match set.filter(|_| earlier > 0) {
            Some(set) => {
                self.witness = before.typical_pixel();
                self.replayer.count(FragmentCounter::new(set))?
            }
            None => before,
        };
        let (left, counted_by) = (after.total(), Counter::Device);
        self.funnel.steps.push(FunnelStep { step, lost: Some(earlier.saturating_sub(left)), left, exact, counted_by });
        Ok(after)
    }

    /// The device's count stands where the two differ.
    fn check_primitives(&mut self, counts: &FragmentCounts) {
        let total = counts.total();
        let is_within = |&[x, y]: &[u32; 2]| x < counts.width && y < counts.height;
        if total > 0 && self.funnel.ends_at.take().is_some() {
            self.funnel.cause = None;
            let sentence =
                format!("The interpreter is left with no primitive, but the device rasterises {total} fragments.");
            self.funnel.disagreements.push(sentence);
        } else if let Some([x, y]) = self.must_cover.filter(is_within).filter(|_| total == 0) {
            let sentence =
                format!("The interpreter finds a primitive at pixel {x}, {y}, but the device rasterises nothing.");
            self.funnel.disagreements.push(sentence);
        }
    }

    /// Runs the draw, and compares the targets that it is meant to write.
    fn writes(&mut self, state: &DrawState, passing: Option<u64>) -> Result<(), ReplayError> {
        let is_masked = self.masked_target(state).is_some();
        if let Some((passing, exact)) = passing.zip(self.funnel.steps.last().map(|step| step.exact)) {
            let (left, counted_by) = (if is_masked { 0 } else { passing }, Counter::Device);
            let masked = FunnelStep { step: StepKind::Masked, lost: Some(passing - left), left, exact, counted_by };
            self.funnel.steps.extend([masked, FunnelStep { step: StepKind::Written, lost: None, ..masked }]);
        }
        let mut planes = if is_masked { Vec::new() } else { written_planes(state) };
        planes.extend(planes_at_write_bases(state));
        let read = |replayer: &mut Replayer| -> Result<Vec<Pixels>, Refusal> {
            planes.iter().map(|plane| replayer.renderer.peek_pixels(plane)).collect()
        };
        let before = read(self.replayer);
        self.replayer.seek(self.funnel.event)?;
        match before.and_then(|before| Ok(changed_pixels(&before, &read(self.replayer)?))) {
            Ok(changed) => self.start(StepKind::PixelsChanged, changed, Counter::Device),
            Err(refusal) => self.caveat("The targets cannot be compared", &refusal),
        }
        Ok(())
    }

    /// The colour target that the draw names or exports to, if it writes no colour at all.
    fn masked_target(&self, state: &DrawState) -> Option<u8> {
        let registers = self.replayer.registers();
        if state.pixel.is_some() && state.colour.iter().flatten().any(|target| target.write_mask != 0) {
            return None;
        }
        let exported = registers.get(Register::CB_SHADER_MASK) & registers.get(Register::CB_TARGET_MASK);
        let named = state.colour.iter().position(Option::is_some).map(|index| index as u8);
        let fed = (exported != 0 && state.pixel.is_some()).then(|| (exported.trailing_zeros() / 4) as u8);
        named.or(fed).or(state.depth.is_none().then_some(0))
    }

    fn explain(&mut self, state: &DrawState) -> Result<(), ReplayError> {
        let changes = self.funnel.steps.last().is_some_and(|it| it.step == StepKind::PixelsChanged && it.left > 0);
        let is_empty = |step: &&FunnelStep| step.counted_by == Counter::Device && step.left == 0;
        let empty = self.funnel.steps.iter().find(is_empty).map(|step| step.step);
        // A fragment that fails a test can still change stencil, and a depth copy needs none.
        let Some(step) = empty.filter(|_| self.funnel.ends_at.is_none()) else { return Ok(()) };
        if changes && state.colour.iter().flatten().any(|target| target.write_mask != 0) {
            self.funnel.disagreements.push("No fragment is counted as written, but the target changes.".to_owned());
        }
        let cite = Citations(self.replayer.state());
        let cause = match (step, self.masked_target(state)) {
            (StepKind::Fragments, _) => cite.no_pixel(state),
            (StepKind::Masked | StepKind::PixelsChanged, Some(index)) if state.depth_stencil.depth_write => {
                cite.colour_mask(state, index).after("The draw writes only depth.")
            }
            (StepKind::Masked | StepKind::PixelsChanged, Some(index)) => cite.colour_mask(state, index),
            _ => self.examine_witness(state, step)?,
        };
        (self.funnel.ends_at, self.funnel.cause) = (Some(step), Some(cause));
        Ok(())
    }

    /// Explains a step by one of the fragments that it lost.
    fn examine_witness(&mut self, state: &DrawState, step: StepKind) -> Result<Cause, ReplayError> {
        let lead = if step == StepKind::PixelsChanged { "No pixel changes." } else { "No fragment is left." };
        let named = state.colour.iter().flatten().next().map(Plane::of_colour);
        let Some((plane, pixel @ [x, y])) = written_planes(state).first().copied().or(named).zip(self.witness) else {
            return Ok(Cause::of(lead));
        };
        self.funnel.pixel = Some(ExaminedPixel { surface: plane.surface.base, x, y });
        let mut walk = PixelWalk::new(self.replayer, plane, pixel);
        walk.visit(self.funnel.event)?;
        let Some(touch) = walk.touches.pop() else { return Ok(Cause::of(lead)) };
        self.funnel.disagreements.extend(touch.disagreement.map(|text| format!("At pixel {x}, {y}: {text}")));
        let is_unknown = |fate: &Fate| matches!(fate, Fate::Unknown(_));
        let mut fragments = touch.fragments.into_iter();
        Ok(match (fragments.find(|it| step.explains(&it.fate) || is_unknown(&it.fate)), touch.problem) {
            (Some(fragment), _) => fragment.cause.after(&format!("{lead} Take pixel {x}, {y}.")),
            (None, Some(problem)) => {
                Cause::of(format!("{lead} Pixel {x}, {y} cannot be examined: {}.", problem.message))
            }
            (None, None) => {
                let sentence =
                    format!("At pixel {x}, {y} the interpreter gives no fragment the fate that the device does.");
                self.funnel.disagreements.push(sentence);
                Cause::of(lead)
            }
        })
    }
}

/// The colour targets that a draw writes, or without any, its depth and stencil.
fn written_planes(state: &DrawState) -> Vec<Plane> {
    let written = state.colour.iter().flatten().filter(|target| target.write_mask != 0 && state.pixel.is_some());
    match Vec::from_iter(written.map(Plane::of_colour)) {
        none if none.is_empty() => [TargetRole::Depth, TargetRole::Stencil]
            .into_iter()
            .filter_map(|role| Plane::of_target(state, role))
            .collect(),
        planes => planes,
    }
}

/// Where a draw puts depth and stencil, if that is not where it reads them.
fn planes_at_write_bases(state: &DrawState) -> impl Iterator<Item = Plane> {
    let bases = state
        .depth
        .iter()
        .flat_map(|it| [(TargetRole::Depth, it.depth_write_base), (TargetRole::Stencil, it.stencil_write_base)]);
    bases.filter_map(|(role, base)| {
        let plane =
            Plane::of_target(state, role).filter(|plane| ![Address::NULL, plane.surface.base].contains(&base))?;
        Some(Plane { surface: Surface { base, ..plane.surface }, ..plane })
    })
}

/// How many pixels differ in any plane.
fn changed_pixels(before: &[Pixels], after: &[Pixels]) -> u64 {
    let (width, height) = (after.iter().map(|it| it.width).max(), after.iter().map(|it| it.height).max());
    let width = width.unwrap_or(0) as usize;
    let mut changed = vec![false; width * height.unwrap_or(0) as usize];
    for (before, after) in before.iter().zip(after) {
        let bytes = after.format.bytes() as usize;
        let [old, new] = [before, after].map(|pixels| pixels.elements.chunks(after.width as usize * bytes));
        for ((old, new), row) in old.zip(new).zip(changed.chunks_mut(width)).filter(|((old, new), _)| old != new) {
            old.chunks(bytes).zip(new.chunks(bytes)).zip(row).for_each(|((old, new), changed)| *changed |= old != new);
        }
    }
    changed.into_iter().filter(|&changed| changed).count() as u64
}
