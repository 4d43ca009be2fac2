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
pub use colour::{ColourTarget, ExportFormat};
pub use compute::DispatchState;
pub use depth::{DepthStencil, DepthTarget, StencilFace, StencilOperation};
pub use program::{PixelStage, SpriteSelect, StageProgram, VertexMode, VertexStage, ZOrder};
pub use raster::{
    Clip, ClipRectangles, PolygonMode, PolygonOffset, PositionFormat, Primitive, Raster, Scissor, Viewport,
};
pub use stages::DrawPrograms;

use super::field::{GE_INDX_OFFSET, GE_MULTI_PRIM_IB_RESET_EN, VGT_MULTI_PRIM_IB_RESET_EN};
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
    pub vertex: VertexStage,
    /// `None` if no pixel program was ever set.
    pub pixel: Option<PixelStage>,
    pub primitive: Primitive,
    /// The index that ends a strip, fan or loop; see [`Self::restart_index`].
    restart: Option<Restart>,
    /// Added to every index before the vertex program sees it: GE_INDX_OFFSET.
    pub index_offset: u32,
    pub viewport: Viewport,
    pub scissor: Scissor,
    pub clip: Clip,
    pub raster: Raster,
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
        let mut registers = registers.clone();
        if !Self::has_known_primitive(&registers) {
            registers.set(Register::VGT_PRIMITIVE_TYPE, TRIANGLE_LIST);
        }
        Self::decode_replayed(&registers).ok()
    }

    pub fn has_known_primitive(registers: &Registers) -> bool {
        Primitive::decode(registers).is_ok()
    }

    fn decode_replayed(registers: &Registers) -> Result<Self, Refusal> {
        let depth = DepthTarget::decode(registers);
        let either = |new, old| registers.flag(new) || registers.flag(old);
        let (primitive, viewport, clip) =
            (Primitive::decode(registers)?, Viewport::decode(registers), Clip::decode(registers));
        let guarded = (clip.enabled && primitive.is_polygons() && !viewport.format.xy_divided).then_some(&viewport);
        Ok(Self {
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
            scissor: Scissor::decode(registers, guarded),
            viewport,
            clip,
            raster: Raster::decode(registers, primitive),
            colour: ColourTarget::decode_all(registers)?,
            blend_constant: registers.array(Register::CB_BLEND_RED).map(Float),
            depth_stencil: DepthStencil::decode(registers, depth.as_ref())?,
            depth,
            border_colours: base_address(registers.array(Register::TA_BC_BASE_ADDR)),
        })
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

/// A base that is given in units of 256 bytes, and the register with its bits 40 to 47.
fn base_address([low, high]: [u32; 2]) -> Address {
    Address::new(u64::from(high) << 40 | u64::from(low) << 8)
}
