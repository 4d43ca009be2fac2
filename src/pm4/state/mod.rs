//! What the registers mean for one draw or dispatch, as plain values that can be compared and hashed.
//!
//! State that a draw cannot depend on is left out or given a fixed value, so stale registers do not change a key.
//! State that cannot be replayed is noted or refused by name, mostly as the register table says.

mod assembly;
mod blend;
mod call;
mod colour;
mod compute;
mod depth;
mod geometry;
mod multisample;
mod program;
mod raster;
mod scopes;
mod stages;
#[cfg(test)]
mod tests;

use std::fmt;

pub use assembly::{Assembled, AttributeSource, Distance};
pub use blend::{Blend, BlendEquation, BlendFactor, BlendOperation};
pub use call::{DispatchCall, DrawCall, IndexBuffer, IndexFormat};
pub use colour::{ColourTarget, ExportFormat, LogicOperation};
pub use compute::DispatchState;
pub use depth::{DepthStencil, DepthTarget, StencilFace, StencilOperation};
pub use geometry::{
    Domain, GeometryStage, GeometryState, HullStage, LegacyGeometry, Partitioning, Streamout, Tessellation,
};
pub use multisample::Multisample;
pub use program::{
    ImageChoices, PixelStage, ShadedLayout, SpriteSelect, StageProgram, VertexMode, VertexStage, ZOrder,
};
pub use raster::{
    Clip, ClipRectangles, PolygonMode, PolygonOffset, PositionFormat, Primitive, Raster, Scissor, Viewport,
};
pub use stages::DrawPrograms;

use super::field::VGT_SHADER_STAGES_EN::{GS_EN, HS_EN};
use super::field::{DB_COUNT_CONTROL, GE_INDX_OFFSET, GE_MULTI_PRIM_IB_RESET_EN, VGT_MULTI_PRIM_IB_RESET_EN};
use super::not_replayed::{self, NotReplayed};
use super::register::Bits;
use super::scope::Scopes;
use super::verdict::refuse_state;
use super::{Register, Registers};
use crate::capture::Address;
use crate::refusal::{Refusal, RefusalKind, Stage};

pub const COLOUR_TARGETS: usize = 8;

/// A float that compares and hashes by its bits.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Float(u32);

impl Float {
    pub const fn new(value: f32) -> Self {
        Self(value.to_bits())
    }

    pub const fn get(self) -> f32 {
        f32::from_bits(self.0)
    }
}

impl fmt::Debug for Float {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.get().fmt(f)
    }
}

/// Everything about a draw that its packet does not say.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct DrawState {
    /// The last program before the rasteriser: a vertex, domain, NGG geometry or copy program.
    pub vertex: VertexStage,
    /// `None` if that program can run vertex by vertex, and nothing comes before it.
    pub geometry: Option<Box<GeometryState>>,
    /// `None` if no pixel program was ever set.
    pub pixel: Option<PixelStage>,
    /// What the rasteriser gets.
    pub primitive: Primitive,
    /// The index that ends a strip, fan or loop; see [`Self::restart_index`].
    restart: Option<Restart>,
    /// Added to every index before the vertex program sees it: GE_INDX_OFFSET.
    pub index_offset: u32,
    pub viewport: Viewport,
    pub scissor: Scissor,
    pub clip: Clip,
    pub raster: Raster,
    pub multisample: Multisample,
    /// The layer that this state rasterises to, counted from each view's first.
    pub layer: u32,
    /// Whether occlusion queries count the samples that pass.
    pub counts_samples: bool,
    /// Every target that has a surface, even one that this draw does not write.
    pub colour: [Option<ColourTarget>; COLOUR_TARGETS],
    pub blend_constant: [Float; 4],
    pub depth: Option<DepthTarget>,
    pub depth_stencil: DepthStencil,
    /// The table of border colours, 16 bytes each.
    pub border_colours: Address,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Restart {
    index: u32,
    all_bits: bool,
}

impl DrawState {
    pub fn decode(registers: &Registers) -> Result<Self, Refusal> {
        Self::decode_noting(registers, &mut Vec::new())
    }

    /// `found` gets the fields that matter to the draw and are not replayed.
    pub fn decode_noting(registers: &Registers, found: &mut Vec<NotReplayed>) -> Result<Self, Refusal> {
        let state = Self::decode_replayed(registers);
        // A stage that is not replayed explains any other fault, such as a list of patches.
        let (scopes, numbered) =
            state.as_ref().map_or((Scopes::DRAW, Default::default()), |state| state.scopes(registers));
        *found = not_replayed::in_registers(registers, scopes, &numbered, |register| registers.get(register));
        refuse_any(found).and(state)
    }

    /// Decodes a draw to be looked at, even if it is refused. An unknown kind of primitive is taken as triangles.
    pub fn decode_despite_refusals(registers: &Registers) -> Option<Self> {
        const TRIANGLE_LIST: u32 = 4;
        Self::decode_replayed(registers).ok().or_else(|| {
            let (mut registers, stages) = (registers.clone(), registers.get(Register::VGT_SHADER_STAGES_EN));
            registers.set(Register::VGT_SHADER_STAGES_EN, stages & !(HS_EN.bits().mask() | GS_EN.bits().mask()));
            if Primitive::decode(&registers).is_err() {
                registers.set(Register::VGT_PRIMITIVE_TYPE, TRIANGLE_LIST);
            }
            Self::decode_replayed(&registers).ok()
        })
    }

    pub fn has_known_primitive(registers: &Registers) -> bool {
        Primitive::decode(registers).is_ok() || Self::decode_replayed(registers).is_ok()
    }

    fn decode_replayed(registers: &Registers) -> Result<Self, Refusal> {
        let depth = DepthTarget::decode(registers);
        let either = |new, old| registers.flag(new) || registers.flag(old);
        let (primitive, viewport, clip) =
            (geometry::rasterised(registers)?, Viewport::decode(registers, 0), Clip::decode(registers));
        let mut state = Self {
            geometry: None,
            multisample: Multisample::default(),
            layer: 0,
            counts_samples: registers.flag(DB_COUNT_CONTROL::ZPASS_ENABLE)
                && !registers.flag(DB_COUNT_CONTROL::ZPASS_INCREMENT_DISABLE),
            vertex: VertexStage::decode(registers),
            pixel: PixelStage::decode(registers),
            primitive,
            restart: either(GE_MULTI_PRIM_IB_RESET_EN::RESET_EN, VGT_MULTI_PRIM_IB_RESET_EN::RESET_EN).then(|| {
                Restart {
                    index: registers.get(Register::VGT_MULTI_PRIM_IB_RESET_INDX),
                    all_bits: either(
                        GE_MULTI_PRIM_IB_RESET_EN::MATCH_ALL_BITS,
                        VGT_MULTI_PRIM_IB_RESET_EN::MATCH_ALL_BITS,
                    ),
                }
            }),
            index_offset: registers.field(GE_INDX_OFFSET::INDX_OFFSET),
            scissor: Scissor::decode(registers, 0, clip.guards(primitive, &viewport)),
            viewport,
            clip,
            raster: Raster::decode(registers, primitive),
            colour: ColourTarget::decode_all(registers)?,
            blend_constant: registers.array(Register::CB_BLEND_RED).map(Float),
            depth_stencil: DepthStencil::decode(registers, depth.as_ref())?,
            depth,
            border_colours: base_address(registers.array(Register::TA_BC_BASE_ADDR)),
        };
        state.multisample = Multisample::decode(registers, &state)?;
        if GeometryState::is_needed(registers, &state) {
            state.geometry = Some(Box::new(GeometryState::decode(registers, &state)?));
        }
        Ok(state)
    }

    /// Makes a state without [`Self::geometry`] that of other registers with the same [`Registers::digest`].
    pub fn read_user_data(&mut self, registers: &Registers) {
        let read = |program: &mut StageProgram, first: Register| {
            program.user_data.iter_mut().zip(0..).for_each(|(word, index)| *word = registers.get(first.plus(index)));
        };
        let first = match self.vertex.mode {
            VertexMode::Legacy => Register::SPI_SHADER_USER_DATA_VS_0,
            _ => Register::SPI_SHADER_USER_DATA_GS_0,
        };
        read(&mut self.vertex.program, first);
        self.pixel.iter_mut().for_each(|pixel| read(&mut pixel.program, Register::SPI_SHADER_USER_DATA_PS_0));
        debug_assert_eq!(Self::decode(registers).as_ref(), Ok(&*self));
    }

    /// The stage of [`Self::vertex`].
    pub fn last_stage(&self) -> Stage {
        let geometry = self.geometry.as_ref().and_then(|state| state.geometry.as_ref());
        if geometry.is_some_and(|stage| stage.legacy.is_none()) { Stage::Geometry } else { Stage::Vertex }
    }

    /// The most layers that a target's view has.
    pub fn layers(&self) -> u32 {
        let colour = self.colour.iter().flatten().map(|it| (it.last_slice - it.first_slice) / it.surface.samples);
        colour.chain(self.depth.map(|it| (it.last_slice - it.first_slice) / it.samples())).max().unwrap_or(0) + 1
    }

    /// The state whose layer and sample are those of a slice, counted from each view's first.
    pub fn showing(mut self, slice: u32) -> Self {
        let samples = self.multisample.count;
        (self.layer, self.multisample.current) = (slice / samples, slice % samples);
        self
    }

    pub fn shown_slice(&self) -> u32 {
        self.layer * self.multisample.count + self.multisample.current
    }

    /// Gives each target the first and last slice that `narrow` makes of those, and of its samples.
    fn narrow_views(&mut self, narrow: impl Fn(u32, u32, u32) -> [u32; 2]) {
        for target in self.colour.iter_mut().flatten() {
            [target.first_slice, target.last_slice] =
                narrow(target.first_slice, target.last_slice, target.surface.samples);
        }
        if let Some(target) = &mut self.depth {
            [target.first_slice, target.last_slice] = narrow(target.first_slice, target.last_slice, target.samples());
        }
    }

    /// The state in which shaded primitives are rasterised, as a list, to one layer and through one viewport.
    pub fn routed(&self, layer: u32, viewport: u8) -> Self {
        let mut state = Self {
            geometry: None,
            primitive: self.primitive.list(),
            restart: None,
            index_offset: 0,
            layer,
            ..self.clone()
        };
        if let Some(&chosen) = self.geometry.as_ref().and_then(|it| it.viewports.get(usize::from(viewport))) {
            (state.viewport, state.scissor) = chosen;
        }
        // A layer past the view's last is clamped to it.
        state.narrow_views(|first, last, samples| {
            let last = (first + layer * samples + samples - 1).min(last);
            [last + 1 - samples, last]
        });
        if let Some(pixel) = &mut state.pixel {
            pixel.program.system_sgprs[usize::from(StageProgram::ANCILLARY)] |= layer << 16;
        }
        state
    }

    /// The index of this format that restarts the primitive, if one does.
    pub fn restart_index(&self, format: IndexFormat) -> Option<u32> {
        let Restart { index, all_bits } = self.restart?;
        let narrowed = index.bits(0, format.bytes() * 8 - 1);
        (!all_bits || narrowed == index).then_some(narrowed)
    }

    /// Whether the second export is a blend source of the first target.
    pub fn is_dual_source(&self) -> bool {
        self.colour[0].and_then(|target| target.blend).is_some_and(|blend| blend.is_dual_source())
    }
}

/// Fails if any of the fields calls for a refusal. A stage comes before other state.
fn refuse_any(fields: &[NotReplayed]) -> Result<(), Refusal> {
    match fields.iter().filter_map(NotReplayed::refusal).min_by_key(|refusal| refusal.kind) {
        Some(refusal) if refusal.kind == RefusalKind::UnsupportedStage => Err(refusal.in_stage(Stage::Vertex)),
        Some(refusal) => Err(refusal),
        None => Ok(()),
    }
}

fn unsupported(feature: impl fmt::Display) -> Refusal {
    refuse_state(RefusalKind::UnsupportedState, format!("the draw uses {feature}, which is not replayed"))
}

/// The first and last slice of a view's first and last layer.
fn slices_of([first, last]: [u32; 2], samples: u32) -> [u32; 2] {
    [first * samples, (last.max(first) + 1) * samples - 1]
}

/// A base that is given in units of 256 bytes, and the register with its bits 40 to 47.
fn base_address([low, high]: [u32; 2]) -> Address {
    Address::new(u64::from(high) << 40 | u64::from(low) << 8)
}
