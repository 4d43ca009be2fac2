//! What the registers mean for one draw or dispatch, as plain values that can be compared and hashed.
//!
//! State that a draw cannot depend on is left out or given a fixed value, so stale registers do not change a key.
//! State that cannot be replayed is refused by name.

mod blend;
mod call;
mod colour;
mod compute;
mod depth;
mod program;
mod raster;
#[cfg(test)]
mod tests;

use std::fmt;

pub use blend::{Blend, BlendEquation, BlendFactor, BlendOperation};
pub use call::{DispatchCall, DrawCall, IndexBuffer, IndexFormat};
pub use colour::{ColourTarget, ExportFormat};
pub use compute::DispatchState;
pub use depth::{DepthStencil, DepthTarget, StencilFace, StencilOperation};
pub use program::{PixelStage, SpriteSelect, StageProgram, VertexMode, VertexStage};
pub use raster::{Clip, PolygonMode, Primitive, Raster, Scissor, Viewport};

use super::register::Bits;
use super::{Register, Registers};
use crate::capture::Address;
use crate::refusal::{Refusal, RefusalKind};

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
        let vertex = VertexStage::decode(registers)?;
        refuse_unsupported_features(registers, vertex.mode)?;
        let depth = DepthTarget::decode(registers);
        let restart =
            registers.get(Register::GE_MULTI_PRIM_IB_RESET_EN) | registers.get(Register::VGT_MULTI_PRIM_IB_RESET_EN);
        Ok(Self {
            vertex,
            pixel: PixelStage::decode(registers),
            primitive: Primitive::decode(registers)?,
            restart: restart.bit(0).then(|| Restart {
                index: registers.get(Register::VGT_MULTI_PRIM_IB_RESET_INDX),
                all_bits: restart.bit(1),
            }),
            index_offset: registers.get(Register::GE_INDX_OFFSET),
            viewport: Viewport::decode(registers),
            scissor: Scissor::decode(registers),
            clip: Clip::decode(registers),
            raster: Raster::decode(registers),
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

fn refuse_unsupported_features(registers: &Registers, mode: VertexMode) -> Result<(), Refusal> {
    // An NGG program can pass the id on only if no two primitives share a provoking vertex. Mesa also sets the first
    // bit alone, for programs that do not use the id.
    let ids = registers.get(Register::VGT_PRIMITIVEID_EN);
    let passes_primitive_ids = ids.bit(0) && (ids.bit(2) || mode == VertexMode::Legacy);
    let feature = if registers.get(Register::VGT_STRMOUT_CONFIG).bits(0, 3) != 0 {
        "transform feedback (VGT_STRMOUT_CONFIG)"
    } else if passes_primitive_ids {
        "primitive ids (VGT_PRIMITIVEID_EN)"
    } else if registers.get(Register::DB_Z_INFO).bits(0, 1) != 0 && registers.get(Register::DB_Z_INFO).bits(2, 3) != 0 {
        "MSAA (DB_Z_INFO.NUM_SAMPLES)"
    } else if registers.get(Register::DB_RENDER_CONTROL).bits(2, 3) != 0 {
        "copying depth or stencil to a colour target (DB_RENDER_CONTROL)"
    } else {
        return Ok(());
    };
    Err(unsupported(feature))
}

fn unsupported(feature: impl fmt::Display) -> Refusal {
    Refusal::new(
        RefusalKind::UnsupportedState,
        format!("the draw uses {feature}, which is not replayed"),
        "The State panel shows the register and the packet that set it. To replay the draw, capture it without this.",
    )
}

/// A base that is given in units of 256 bytes, and the register with its bits 40 to 47.
fn base_address([low, high]: [u32; 2]) -> Address {
    Address::new(u64::from(high) << 40 | u64::from(low) << 8)
}
