//! What the renderer says about its work. A report's `waits` and `phases` are measurements; all else is the same
//! however the event was reached.

use std::ops::{AddAssign, Range};
use std::sync::Arc;
use std::time::Duration;

use smallvec::SmallVec;

use super::policy::{Counts, Decision, TextureId};
use crate::analysis::{Program, SlotId};
use crate::capture::{Address, EventId, FrameId, Span};
use crate::geometry::GeometryCounts;
use crate::pm4::layout::Surface;
use crate::pm4::on_chip::PassBuffer;
use crate::pm4::state::{COLOUR_TARGETS, ColourTarget, DrawState};
use crate::pm4::{BufferDescriptor, Format, ImageDescriptor, NotReplayed, SamplerDescriptor, Select};
use crate::refusal::{CodeOffset, Refusal, Stage};
use crate::translate::Usage;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Writer {
    Cpu,
    Event(EventId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LastWrite {
    pub writer: Writer,
    pub frame: FrameId,
}

/// Times that the replay stood still for the device.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Waits {
    pub count: u32,
    pub time: Duration,
}

/// Where the replay thread's time went.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Phases {
    /// Decoding, analysing and translating programs.
    pub translate: Duration,
    /// Making shader modules and device pipelines.
    pub build: Duration,
    /// Reading, hashing and uploading texels.
    pub textures: Duration,
}

impl AddAssign for Phases {
    fn add_assign(&mut self, other: Self) {
        self.translate += other.translate;
        self.build += other.build;
        self.textures += other.textures;
    }
}

/// Names one module: a program's bytes and the state that changes its translation. It is the same in every run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
#[serde(transparent)]
pub struct TranslationId(pub u64);

#[derive(Clone, Debug)]
pub struct ProgramUse {
    pub stage: Stage,
    pub address: Address,
    pub program: Arc<Program>,
    /// `None` if the event was refused before translation.
    pub translation: Option<TranslationId>,
}

/// The guest range that a slot, or an image that the program stores to, was bound to; or words that the program read
/// or wrote through the page table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BoundRange {
    pub stage: Stage,
    pub slot: Option<SlotId>,
    pub descriptor: Option<BufferDescriptor>,
    pub span: Span,
    pub usage: Usage,
    /// A paged slot or image has an empty span at its base. What was touched is listed apart, with no slot.
    pub paged: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BoundTexture {
    pub stage: Stage,
    pub first_use: CodeOffset,
    pub image: ImageDescriptor,
    pub sampler: Option<SamplerDescriptor>,
    pub texture: TextureId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TargetRole {
    Colour(u8),
    Depth,
    Stencil,
}

/// One slice of one level of a surface.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Plane {
    pub surface: Surface,
    pub level: u32,
    pub slice: u32,
    /// Which of the format's channels holds red, green, blue and alpha.
    pub select: [Select; 4],
}

impl Plane {
    /// A plane of an image's view, whose first level and layer are 0. `None` if the descriptor names no image.
    pub fn of_image(image: &ImageDescriptor, level: u32, slice: u32) -> Option<Self> {
        let (level, slice) = (image.base_level + level, image.base_layer + slice);
        Some(Self { surface: image.surface()?, level, slice, select: image.select })
    }

    pub fn of_colour(target: &ColourTarget) -> Self {
        Self { surface: target.surface, level: target.level, slice: target.first_slice, select: target.select }
    }

    /// The plane that a draw's registers name for a role.
    pub fn of_target(state: &DrawState, role: TargetRole) -> Option<Self> {
        let shown = |first: u32, last: u32| (first + state.shown_slice()).min(last);
        let (surface, target) = match role {
            TargetRole::Colour(index) => {
                let target = state.colour.get(usize::from(index))?.as_ref()?;
                return Some(Self { slice: shown(target.first_slice, target.last_slice), ..Self::of_colour(target) });
            }
            TargetRole::Depth => (state.depth?.depth?, state.depth?),
            TargetRole::Stencil => (state.depth?.stencil?, state.depth?),
        };
        let select = [Select::X, Select::X, Select::X, Select::One];
        Some(Self { surface, level: target.level, slice: shown(target.first_slice, target.last_slice), select })
    }

    /// The plane that many slices further, or the last.
    pub fn further(self, slices: u32) -> Self {
        let last = self.surface.level_extent(self.level)[2].saturating_sub(1).max(self.slice);
        Self { slice: self.slice.saturating_add(slices).min(last), ..self }
    }

    /// The draw's state, showing this plane, if it is in the view of a target.
    pub fn shown_by(&self, state: DrawState) -> Option<DrawState> {
        let is_first = |plane: &Self| (plane.surface.base, plane.level) == (self.surface.base, self.level);
        let mut firsts = TargetRole::all().filter_map(|role| Self::of_target(&state, role)).filter(is_first);
        let slice = firsts.find_map(|first| self.slice.checked_sub(first.slice))?;
        Some(state.showing(slice)).filter(|state| self.role_in(state).is_some())
    }

    /// Which of a draw's targets this is.
    pub fn role_in(&self, state: &DrawState) -> Option<TargetRole> {
        let place = |plane: &Self| (plane.surface.base, plane.level, plane.slice);
        TargetRole::all().find(|&role| Self::of_target(state, role).is_some_and(|plane| place(&plane) == place(self)))
    }
}

impl TargetRole {
    pub fn all() -> impl Iterator<Item = Self> {
        (0..COLOUR_TARGETS as u8).map(Self::Colour).chain([Self::Depth, Self::Stencil])
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BoundTarget {
    pub role: TargetRole,
    pub plane: Plane,
    pub written: bool,
}

/// What the tables decided for one pass.
#[derive(Clone, Debug)]
pub struct Bind {
    pub decision: Decision,
    /// A range of [`EventReport::textures`].
    pub textures: Range<usize>,
    /// How long the decision's drains waited.
    pub drain_wait: Duration,
    /// The tables' counts afterwards.
    pub counts: Counts,
}

/// What one draw or dispatch did. If it has refusals it was skipped, and the rest is what was found before that.
#[derive(Clone, Debug, Default)]
pub struct EventReport {
    /// What was read to find where the programs' calls and jumps go.
    pub jump_reads: Vec<Span>,
    /// The table of border colours that its samplers index.
    pub border_colours: Address,
    pub programs: SmallVec<[ProgramUse; 2]>,
    pub ranges: Vec<BoundRange>,
    pub textures: Vec<BoundTexture>,
    /// The image levels that its programs reach as memory, which include all that they store to.
    pub images_in_memory: Vec<ImageDescriptor>,
    pub targets: Vec<BoundTarget>,
    /// One for each pass that asked the tables.
    pub binds: SmallVec<[Bind; 1]>,
    /// What went through the geometry engine, if the draw needed it.
    pub geometry: Option<Box<GeometryCounts>>,
    /// The fields of its registers and descriptors whose values the replay does not honour.
    pub not_replayed: Vec<NotReplayed>,
    /// Where the replay only approximates the hardware.
    pub notes: Vec<String>,
    pub refusals: Vec<Refusal>,
    pub waits: Waits,
    pub phases: Phases,
}

impl EventReport {
    /// Forgets the programs of a plan that is made again.
    pub(super) fn forget_plan(&mut self) {
        self.programs.clear();
        self.ranges.clear();
    }

    pub(super) fn writing_stages(&self) -> impl Iterator<Item = Stage> {
        let is_written =
            |range: &&BoundRange| range.usage == Usage::Written && !PassBuffer::any_contains(range.span.start);
        self.ranges.iter().filter(is_written).map(|range| range.stage)
    }

    /// Takes in what one more pass did, without what is here already and what is not the guest's.
    pub(super) fn add_pass(&mut self, pass: &mut Self) {
        fn add_new<T: PartialEq>(all: &mut Vec<T>, more: &mut Vec<T>) {
            more.retain(|item| !all.contains(item));
            all.append(more);
        }
        let is_new = |used: &ProgramUse| self.programs.iter().all(|other| other.stage != used.stage);
        pass.programs.retain(|used| is_new(used) && !PassBuffer::any_contains(used.address));
        self.programs.append(&mut pass.programs);
        for bind in pass.binds.drain(..) {
            let is_repeat = self.binds.iter().any(|earlier| earlier.decision.pipeline == bind.decision.pipeline);
            if !is_repeat || bind.decision.build.is_some() {
                let first = self.textures.len();
                self.textures.extend_from_slice(&pass.textures[bind.textures.clone()]);
                self.binds.push(Bind { textures: first..self.textures.len(), ..bind });
            }
        }
        add_new(&mut self.ranges, &mut pass.ranges);
        add_new(&mut self.jump_reads, &mut pass.jump_reads);
        add_new(&mut self.notes, &mut pass.notes);
        self.not_replayed.append(&mut pass.not_replayed);
        self.border_colours = pass.border_colours;
        self.phases += pass.phases;
    }

    /// Gives a note to each field that is not replayed, unless it refused the event.
    pub(super) fn note_fields(&mut self) {
        for note in self.not_replayed.iter().filter(|field| field.refusal().is_none()).map(NotReplayed::to_string) {
            if !self.notes.contains(&note) {
                self.notes.push(note);
            }
        }
    }
}

/// An event's time on the device. A packet of several draws, or a very large dispatch, has several.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EventTime {
    pub event: EventId,
    /// Events with the same number ran in one pass.
    pub pass: u64,
    pub time: Duration,
}

/// The pixels that a draw's primitives cover, row by row.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Coverage {
    pub width: u32,
    pub height: u32,
    pub covered: Vec<bool>,
}

/// The texels of a [`Plane`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pixels {
    pub width: u32,
    pub height: u32,
    pub format: Format,
    pub select: [Select; 4],
    /// Tightly packed rows of elements, the top row first.
    pub elements: Vec<u8>,
}

impl Pixels {
    /// Red, green, blue and alpha as a program would read them: integers stay whole and sRGB is made linear.
    pub fn texel(&self, x: u32, y: u32) -> [f64; 4] {
        self.decode(self.format, x, y)
    }

    /// The picture as stored, so sRGB keeps its curve; values are clamped to 0..1.
    pub fn to_rgba8(&self) -> Vec<u8> {
        use crate::pm4::Numeric::{Srgb, Unorm};
        let stored =
            Format { numeric: if self.format.numeric == Srgb { Unorm } else { self.format.numeric }, ..self.format };
        if stored == Format::RGBA8 {
            let texels = self.elements.as_chunks::<4>().0.iter();
            return texels
                .flat_map(|texel| self.select.map(|select| select.pick(texel.map(u32::from), 255) as u8))
                .collect();
        }
        let scale = if stored.numeric.is_integer() { 1.0 } else { 255.0 };
        let texels = (0..self.height).flat_map(|y| (0..self.width).map(move |x| self.decode(stored, x, y)));
        texels.flat_map(|texel| texel.map(|value| (value * scale).round() as u8)).collect()
    }

    fn decode(&self, format: Format, x: u32, y: u32) -> [f64; 4] {
        let side = format.block_side();
        let index = (y / side) as usize * self.width.div_ceil(side) as usize + (x / side) as usize;
        let bytes = format.bytes() as usize;
        let element = self.elements.get(index * bytes..(index + 1) * bytes).unwrap_or_default();
        let channels = format.decode_texel(element, x, y);
        self.select.map(|select| format.number(select.pick(channels, format.one())))
    }
}

/// Lets `?` put one refusal where all of an event's are expected.
impl From<Refusal> for Vec<Refusal> {
    fn from(refusal: Refusal) -> Self {
        vec![refusal]
    }
}
