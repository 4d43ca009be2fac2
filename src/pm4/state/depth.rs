//! The depth and stencil surfaces and their tests.

use super::{Float, base_address, unsupported};
use crate::capture::Address;
use crate::pm4::layout::{Dimension, Surface, SwizzleMode};
use crate::pm4::register::Bits;
use crate::pm4::{CompareFunction, Format, Register, Registers};
use crate::refusal::Refusal;

/// At least one of the two surfaces is there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DepthTarget {
    pub depth: Option<Surface>,
    pub stencil: Option<Surface>,
    pub level: u32,
    /// Both included.
    pub first_slice: u32,
    pub last_slice: u32,
    /// The metadata buffer whose fills are fast clears, and whether it covers stencil too.
    pub htile: Option<Address>,
    pub htile_has_stencil: bool,
    /// What a fast clear stands for.
    pub clear_depth: Float,
    pub clear_stencil: u8,
    /// DB_RENDER_CONTROL makes this draw a fast clear: what it covers takes the value above.
    pub draw_clears_depth: bool,
    pub draw_clears_stencil: bool,
}

impl DepthTarget {
    pub(super) fn decode(registers: &Registers) -> Option<Self> {
        let [depth_info, stencil_info] = registers.array(Register::DB_Z_INFO);
        let (view, size) = (registers.get(Register::DB_DEPTH_VIEW), registers.get(Register::DB_DEPTH_SIZE_XY));
        let first_slice = view.bits(0, 12);
        let last_slice = (view.bits(30, 31) << 11 | view.bits(13, 23)).max(first_slice);
        let address = |low, high| base_address([registers.get(low), registers.get(high)]);
        let surface = |format, info: u32, low, high| Surface {
            base: address(low, high),
            format,
            dimension: Dimension::D2,
            width: size.bits(0, 13) + 1,
            height: size.bits(16, 29) + 1,
            slices: last_slice + 1,
            levels: depth_info.bits(16, 19) + 1,
            swizzle: SwizzleMode(info.bits(4, 8) as u8),
            pitch: None,
        };
        let depth = Format::from_depth_info(depth_info.bits(0, 1))
            .map(|format| surface(format, depth_info, Register::DB_Z_READ_BASE, Register::DB_Z_READ_BASE_HI));
        let stencil = stencil_info.bit(0).then(|| {
            surface(Format::STENCIL, stencil_info, Register::DB_STENCIL_READ_BASE, Register::DB_STENCIL_READ_BASE_HI)
        });
        let control = registers.get(Register::DB_RENDER_CONTROL);
        depth.or(stencil).map(|_| Self {
            depth,
            stencil,
            level: view.bits(26, 29),
            first_slice,
            last_slice,
            htile: depth_info.bit(29).then(|| address(Register::DB_HTILE_DATA_BASE, Register::DB_HTILE_DATA_BASE_HI)),
            htile_has_stencil: stencil.is_some() && !stencil_info.bit(29),
            clear_depth: Float(registers.get(Register::DB_DEPTH_CLEAR)),
            clear_stencil: registers.get(Register::DB_STENCIL_CLEAR) as u8,
            draw_clears_depth: depth.is_some() && control.bit(0),
            draw_clears_stencil: stencil.is_some() && control.bit(1),
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum StencilOperation {
    Keep,
    Zero,
    /// Writes the face's `reference`.
    Replace,
    IncrementClamp,
    DecrementClamp,
    Invert,
    IncrementWrap,
    DecrementWrap,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StencilFace {
    pub compare: CompareFunction,
    pub fail: StencilOperation,
    pub depth_fail: StencilOperation,
    pub pass: StencilOperation,
    pub reference: u8,
    pub read_mask: u8,
    pub write_mask: u8,
}

impl StencilFace {
    /// `operations` has the face's three fields of DB_STENCIL_CONTROL in its low bits.
    fn decode(compare: CompareFunction, operations: u32, values: u32) -> Result<Self, Refusal> {
        use StencilOperation::*;
        let [test_value, read_mask, write_mask, operand] = values.to_le_bytes();
        let codes = [0, 4, 8].map(|low| if write_mask == 0 { 0 } else { operations.bits(low, low + 3) });
        let replacement =
            |code| [None, None, Some(u8::MAX), Some(test_value), Some(operand)].get(code as usize).copied();
        // The hardware can write another value than it tests. One reference serves where the masks keep them apart.
        let written = codes.into_iter().find_map(|code| replacement(code).flatten()).unwrap_or(test_value);
        let tested = if matches!(compare, CompareFunction::Always | CompareFunction::Never) { 0 } else { read_mask };
        let reference = test_value & tested | written & !tested;
        let operation = |code| match (code, replacement(code).flatten()) {
            (0, _) => Ok(Keep),
            (1, _) => Ok(Zero),
            (7, _) => Ok(Invert),
            (_, Some(value)) if (value ^ reference) & write_mask == 0 => Ok(Replace),
            (5, _) if operand == 1 => Ok(IncrementClamp),
            (6, _) if operand == 1 => Ok(DecrementClamp),
            (8, _) if operand == 1 => Ok(IncrementWrap),
            (9, _) if operand == 1 => Ok(DecrementWrap),
            _ => Err(unsupported(format_args!("stencil operation {code} with operand {operand} (DB_STENCIL_CONTROL)"))),
        };
        let [fail, pass, depth_fail] = codes.map(operation);
        Ok(Self { compare, fail: fail?, depth_fail: depth_fail?, pass: pass?, reference, read_mask, write_mask })
    }
}

/// The tests that really happen: none without the surface.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DepthStencil {
    pub depth_compare: CompareFunction,
    pub depth_write: bool,
    /// The stored depth must lie between these.
    pub depth_bounds: Option<[Float; 2]>,
    /// Front and back.
    pub stencil: Option<[StencilFace; 2]>,
}

impl DepthStencil {
    pub(super) fn decode(registers: &Registers, target: Option<&DepthTarget>) -> Result<Self, Refusal> {
        let (control, view) = (registers.get(Register::DB_DEPTH_CONTROL), registers.get(Register::DB_DEPTH_VIEW));
        let has_depth = target.is_some_and(|target| target.depth.is_some());
        let tests_depth = has_depth && control.bit(1);
        let face = |back: bool| {
            let (compare, operations, values) = match back {
                false => (8, 0, Register::DB_STENCILREFMASK),
                true => (20, 12, Register::DB_STENCILREFMASK_BF),
            };
            let read_only = if view.bit(25) { 0xff << 16 } else { 0 };
            StencilFace::decode(
                CompareFunction::decode(control >> compare),
                registers.get(Register::DB_STENCIL_CONTROL) >> operations,
                registers.get(values) & !read_only,
            )
        };
        let tests_stencil = control.bit(0) && target.is_some_and(|target| target.stencil.is_some());
        Ok(Self {
            depth_compare: if tests_depth { CompareFunction::decode(control >> 4) } else { CompareFunction::Always },
            depth_write: tests_depth && control.bit(2) && !view.bit(24),
            depth_bounds: (has_depth && control.bit(3))
                .then(|| registers.array(Register::DB_DEPTH_BOUNDS_MIN).map(Float)),
            stencil: if tests_stencil { Some([face(false)?, face(control.bit(7))?]) } else { None },
        })
    }

    /// Whether the draw reads or writes either surface.
    pub fn is_used(&self) -> bool {
        self.depth_write || self.depth_compare != CompareFunction::Always || self.stencil.is_some()
    }
}
