//! The interpreter's account of one draw at one pixel, checked against what the device did there.

use std::cmp::Ordering;

use rustc_hash::FxHashMap;

use super::cause::{Citations, CitedPlace, FateContext};
use super::history::{PixelFragment, PixelTouch};
use crate::capture::{Address, EventId};
use crate::gpu::{FragmentCounter, FragmentSet, Plane, TargetRole, Writer};
use crate::interpret::{Fate, OutputMerger, PagedMemory, PixelValues, ShadedFragment, TexelRead, is_same};
use crate::pm4::state::{ColourTarget, DrawState};
use crate::pm4::{CompareFunction, Numeric};
use crate::refusal::Refusal;
use crate::replay::journal::EventKind;
use crate::replay::{ReplayError, Replayer};

/// Filtering and interpolation differ from device to device by this much of a colour's range.
const COLOUR_TOLERANCE: f64 = 4.0 / 255.0;
const DEPTH_TOLERANCE: f32 = 1.0 / 8192.0;

/// What is gathered before the draw runs.
pub(super) struct DrawAccount {
    state: DrawState,
    role: TargetRole,
    plane: Plane,
    pixel: [u32; 2],
    start: PixelValues,
    /// Each with its place among the primitives that the debugger offers.
    fragments: Vec<(ShadedFragment, Option<usize>)>,
    /// The draw or dispatch that last wrote each texel that was read.
    writers: FxHashMap<Address, EventId>,
    device_fragments: Option<u64>,
    problem: Option<Refusal>,
}

/// Each fragment's fate, and the values that it leaves.
type Merged = Vec<(Fate, PixelValues)>;

impl DrawAccount {
    /// The replay must stand before the draw. `None` if the plane is none of its targets.
    pub fn begin(
        replayer: &mut Replayer,
        event: EventId,
        state: DrawState,
        (&plane, pixel): (&Plane, [u32; 2]),
    ) -> Result<Option<Self>, ReplayError> {
        let Some(role) = plane.role_in(&state) else { return Ok(None) };
        let counted = replayer.count(FragmentCounter::at(FragmentSet::Rasterised, pixel).in_slice(state.shown_slice()));
        let device_fragments = counted.ok().map(|counts| counts.total());
        let (start, fragments, writers, problem) = Default::default();
        let mut account = Self { state, role, plane, pixel, start, fragments, writers, device_fragments, problem };
        let (target, mut fragments) = (account.target().copied(), Vec::<(ShadedFragment, _)>::new());
        let ran = replayer.interpret_draws(event, |draw, replayer| {
            let found = draw.showing(account.state.shown_slice()).fragments(
                &mut PagedMemory::new(replayer),
                pixel,
                target.as_ref(),
            );
            // The debugger steps only the last draw of a packet.
            fragments.iter_mut().for_each(|(_, layer)| *layer = None);
            let mut layers = 0..;
            fragments.extend(found.fragments.into_iter().map(|fragment| {
                let is_offered = fragment.ended.as_ref().is_none_or(Fate::is_rasterised) && draw.pixel_stage().is_ok();
                (fragment, if is_offered { layers.next() } else { None })
            }));
            found.cut_short.map_or(Ok(()), Err)
        })?;
        for read in fragments.iter().flat_map(|(fragment, _)| &fragment.texels) {
            if let Some(Writer::Event(writer)) = replayer.renderer.last_write(read.address).map(|write| write.writer)
                && writer != event
                && replayer.journal().outline.event(writer).is_some_and(|it| it.kind != EventKind::Write)
            {
                account.writers.insert(read.address, writer);
            }
        }
        let start = account.read(replayer);
        (account.fragments, account.problem) = (fragments, ran.err().or(start.clone().err()));
        account.start = start.unwrap_or_default();
        Ok(Some(account))
    }

    fn target(&self) -> Option<&ColourTarget> {
        let TargetRole::Colour(index) = self.role else { return None };
        self.state.colour[usize::from(index)].as_ref()
    }

    /// Reads only what the draw uses or the history shows.
    fn read(&self, replayer: &mut Replayer) -> Result<PixelValues, Refusal> {
        let tests = &self.state.depth_stencil;
        let mut texel = |plane: Option<Plane>| plane.map_or(Ok(None), |it| replayer.renderer.texel(&it, self.pixel));
        let used = |role, is_used| Plane::of_target(&self.state, role).filter(|_| is_used || role == self.role);
        let uses_depth = tests.depth_write || tests.depth_compare != CompareFunction::Always || tests.bounds.is_some();
        Ok(PixelValues {
            colour: texel(self.target().map(|_| self.plane))?,
            depth: texel(used(TargetRole::Depth, uses_depth))?.map(|texel| texel[0] as f32),
            stencil: texel(used(TargetRole::Stencil, tests.stencil.is_some()))?.map(|texel| texel[0] as u8),
        })
    }

    /// The replay must stand after the draw.
    pub fn finish(self, replayer: &mut Replayer, touch: &mut PixelTouch, depth_writer: &mut Option<(EventId, f32)>) {
        let end = self.read(replayer);
        let problem = self.problem.clone().or(end.clone().err());
        let end = end.unwrap_or_default();
        // Where two depths are within rounding of each other, only the device's result tells their order.
        let mut accounts = [Ordering::Equal, Ordering::Less, Ordering::Greater].map(|tie| self.merge(tie));
        let agreed = accounts.iter().position(|merged| self.difference(merged, end).is_none());
        let mut merged = std::mem::take(&mut accounts[agreed.unwrap_or(0)]);
        let is_whole = problem.is_none() && !merged.iter().any(|(fate, _)| matches!(fate, Fate::Unknown(_)));
        if is_whole {
            touch.disagreement = self.difference(&merged, end).or_else(|| self.miscount(&merged));
        }
        if is_whole && agreed.is_some() {
            // From the last change on, the device's own values are the better ones to show.
            let last = merged.last().map(|&(_, values)| values);
            let is_last = |values: PixelValues| {
                self.shown(values).zip(last.and_then(|it| self.shown(it))).is_some_and(|(a, b)| is_same(a, b))
            };
            merged.iter_mut().rev().take_while(|(_, values)| is_last(*values)).for_each(|(_, values)| *values = end);
        }
        touch.fragments = self.listed(replayer, merged, *depth_writer);
        touch.problem = touch.problem.take().or(problem);
        if let Some(depth) = end.depth.filter(|_| end.depth != self.start.depth) {
            *depth_writer = Some((touch.event, depth));
        }
    }

    fn merge(&self, tie: Ordering) -> Merged {
        let (merger, mut values) = (OutputMerger { state: &self.state, target: self.target(), tie }, self.start);
        let mut merged = Merged::new();
        for (fragment, _) in &self.fragments {
            let before = values;
            let fate = match merger.merge(fragment, &mut values) {
                Fate::Written if self.target().is_none() && self.shown(values) == self.shown(before) => {
                    self.idle_fate()
                }
                Fate::Unchanged if self.target().is_none() => self.idle_fate(),
                fate => fate,
            };
            merged.push((fate, values));
        }
        merged
    }

    /// The fate of a fragment that passes, and leaves the depth or the stencil that is being followed as it was.
    fn idle_fate(&self) -> Fate {
        let clears = self.state.depth.is_some_and(|target| target.draw_clears_depth);
        if self.role == TargetRole::Depth && (self.state.depth_stencil.depth_write || clears) {
            Fate::Unchanged
        } else {
            Fate::Masked
        }
    }

    fn shown(&self, values: PixelValues) -> Option<[f64; 4]> {
        let grey = |value: f64| [value, value, value, 1.0];
        match self.role {
            TargetRole::Colour(_) => values.colour,
            TargetRole::Depth => values.depth.map(|depth| grey(depth.into())),
            TargetRole::Stencil => values.stencil.map(|stencil| grey(stencil.into())),
        }
    }

    /// How the values that the account ends with differ from the device's, if by more than rounding.
    fn difference(&self, merged: &Merged, device: PixelValues) -> Option<String> {
        let ours = merged.last().map_or(self.start, |&(_, values)| values);
        let says = |what: &str, ours: String, theirs: String| {
            Some(format!("The interpreter ends with the {what} {ours}, but the device left {theirs}."))
        };
        if let (Some(target), Some(ours), Some(theirs)) = (self.target(), ours.colour, device.colour) {
            let writes = merged.iter().any(|(fate, _)| matches!(fate, Fate::Written | Fate::Unchanged));
            if !(is_same(ours, theirs) || writes && is_close(target, ours, theirs)) {
                let text = |colour: [f64; 4]| format!("{:?}", colour.map(|value| value as f32));
                return says("colour", text(ours), text(theirs));
            }
        }
        // What a draw writes at another base than it reads is not seen here.
        let target = self.state.depth?;
        let stays = |base, write_base| write_base == Address::NULL || Some(write_base) == base;
        let depths =
            ours.depth.zip(device.depth).filter(|_| stays(target.depth.map(|it| it.base), target.depth_write_base));
        let stencils = ours
            .stencil
            .zip(device.stencil)
            .filter(|_| stays(target.stencil.map(|it| it.base), target.stencil_write_base));
        match (depths, stencils) {
            (Some((ours, theirs)), _) if (ours - theirs).abs() > DEPTH_TOLERANCE => {
                says("depth", ours.to_string(), theirs.to_string())
            }
            (_, Some((ours, theirs))) if ours != theirs => says("stencil value", ours.to_string(), theirs.to_string()),
            _ => None,
        }
    }

    fn miscount(&self, merged: &Merged) -> Option<String> {
        let ours = merged.iter().filter(|(fate, _)| fate.is_rasterised()).count() as u64;
        let theirs = self.device_fragments.filter(|&theirs| theirs != ours)?;
        Some(format!(
            "The interpreter rasterises {ours} of the draw's primitives at this pixel, and the device {theirs}."
        ))
    }

    fn listed(&self, replayer: &Replayer, merged: Merged, depth_writer: Option<(EventId, f32)>) -> Vec<PixelFragment> {
        let bound = replayer.executed().into_iter().flat_map(|it| &it.reports).flat_map(|report| &report.textures);
        let texel = |TexelRead { image, texel, address }| CitedPlace::Texel {
            surface: image.base,
            texel,
            texture: bound.clone().find(|bound| bound.image == image).map(|bound| bound.texture),
            writer: self.writers.get(&address).copied(),
        };
        let extent = self.plane.surface.level_extent(self.plane.level);
        let context = FateContext {
            cite: Citations(replayer.state()),
            state: &self.state,
            role: self.role,
            pixel: self.pixel,
            place: [0, 1].map(|axis| (self.pixel[axis] as f32 + 0.5) / extent[axis] as f32),
            depth_writer,
            texel: &texel,
        };
        let mut before = self.shown(self.start);
        let list = |((fragment, layer), (fate, values)): (&(ShadedFragment, Option<usize>), (Fate, PixelValues))| {
            PixelFragment {
                instance: fragment.primitive.instance,
                primitive: fragment.primitive.number,
                layer: *layer,
                output: fragment.colour,
                depth: fragment.depth,
                before: std::mem::replace(&mut before, self.shown(values)),
                after: self.shown(values),
                cause: context.cause(fragment, &fate),
                fate,
            }
        };
        self.fragments.iter().zip(merged).map(list).collect()
    }
}

/// Allows for the device's filtering, and for one step of the target's format.
fn is_close(target: &ColourTarget, ours: [f64; 4], theirs: [f64; 4]) -> bool {
    let format = target.surface.format;
    (0..4).all(|index| {
        let channel = target.select[index].channel().and_then(|channel| format.channels().nth(channel));
        let step = channel.map_or(0.0, |channel| match channel.numeric {
            Numeric::Float => 0.5f64.powi(channel.bits as i32 - 6),
            _ => 0.5f64.powi(channel.bits as i32 - 1),
        });
        let (ours, theirs) = (ours[index], theirs[index]);
        let allowed = if format.numeric.is_integer() { 0.0 } else { (COLOUR_TOLERANCE + step) * ours.abs().max(1.0) };
        ours == theirs || ours.is_nan() && theirs.is_nan() || ours.is_finite() && (ours - theirs).abs() <= allowed
    })
}
