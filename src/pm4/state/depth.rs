//! The depth and stencil surfaces and their tests.

use super::{Float, base_address, slices_of, unsupported};
use crate::capture::Address;
use crate::pm4::field::*;
use crate::pm4::layout::{Surface, SurfaceDimension, SwizzleMode};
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
    /// The draw is a decompress pass, which turns fast clears into texels.
    pub expands_depth: bool,
    pub expands_stencil: bool,
    /// The surfaces above lie at the read bases.
    pub depth_write_base: Address,
    pub stencil_write_base: Address,
    /// DB_RENDER_OVERRIDE makes this draw read every tile that it covers, and write it at the write base.
    pub copies_depth: bool,
    pub copies_stencil: bool,
}

impl DepthTarget {
    pub fn samples(&self) -> u32 {
        self.depth.or(self.stencil).map_or(1, |surface| surface.samples)
    }

    pub(super) fn decode(registers: &Registers) -> Option<Self> {
        use {DB_DEPTH_VIEW::*, DB_RENDER_OVERRIDE::*};
        let slice = |low, high| registers.field(high) << 11 | registers.field(low);
        let samples = 1 << registers.field(DB_Z_INFO::NUM_SAMPLES);
        let [first_slice, last_slice] =
            slices_of([slice(SLICE_START, SLICE_START_HI), slice(SLICE_MAX, SLICE_MAX_HI)], samples);
        let address = |low, high| base_address([registers.get(low), registers.get(high)]);
        let surface = |format, swizzle, low, high| Surface {
            base: address(low, high),
            format,
            dimension: SurfaceDimension::D2,
            width: registers.field(DB_DEPTH_SIZE_XY::X_MAX) + 1,
            height: registers.field(DB_DEPTH_SIZE_XY::Y_MAX) + 1,
            slices: last_slice + 1,
            levels: registers.field(DB_Z_INFO::MAXMIP) + 1,
            swizzle: SwizzleMode(registers.field(swizzle) as u8),
            samples,
            pitch: None,
        };
        let depth = Format::from_depth_info(registers.field(DB_Z_INFO::FORMAT))
            .map(|format| surface(format, DB_Z_INFO::SW_MODE, Register::DB_Z_READ_BASE, Register::DB_Z_READ_BASE_HI));
        let stencil = registers.flag(DB_STENCIL_INFO::FORMAT).then(|| {
            surface(
                Format::STENCIL,
                DB_STENCIL_INFO::SW_MODE,
                Register::DB_STENCIL_READ_BASE,
                Register::DB_STENCIL_READ_BASE_HI,
            )
        });
        let has_htile = registers.flag(DB_Z_INFO::TILE_SURFACE_ENABLE);
        let expands = |flag| registers.flag(flag) || registers.flag(DB_RENDER_CONTROL::DECOMPRESS_ENABLE);
        let copies =
            |valid, dirty, read_only| registers.flag(valid) && registers.flag(dirty) && !registers.flag(read_only);
        depth.or(stencil).map(|_| Self {
            depth,
            stencil,
            level: registers.field(MIPID),
            first_slice,
            last_slice,
            htile: has_htile.then(|| address(Register::DB_HTILE_DATA_BASE, Register::DB_HTILE_DATA_BASE_HI)),
            htile_has_stencil: stencil.is_some() && !registers.flag(DB_STENCIL_INFO::TILE_STENCIL_DISABLE),
            clear_depth: Float(registers.get(Register::DB_DEPTH_CLEAR)),
            clear_stencil: registers.field(DB_STENCIL_CLEAR::CLEAR) as u8,
            draw_clears_depth: depth.is_some() && registers.flag(DB_RENDER_CONTROL::DEPTH_CLEAR_ENABLE),
            draw_clears_stencil: stencil.is_some() && registers.flag(DB_RENDER_CONTROL::STENCIL_CLEAR_ENABLE),
            expands_depth: expands(DB_RENDER_CONTROL::DEPTH_COMPRESS_DISABLE),
            expands_stencil: expands(DB_RENDER_CONTROL::STENCIL_COMPRESS_DISABLE),
            depth_write_base: address(Register::DB_Z_WRITE_BASE, Register::DB_Z_WRITE_BASE_HI),
            stencil_write_base: address(Register::DB_STENCIL_WRITE_BASE, Register::DB_STENCIL_WRITE_BASE_HI),
            copies_depth: depth.is_some() && copies(FORCE_Z_VALID, FORCE_Z_DIRTY, Z_READ_ONLY),
            copies_stencil: stencil.is_some() && copies(FORCE_STENCIL_VALID, FORCE_STENCIL_DIRTY, STENCIL_READ_ONLY),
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
    fn decode(registers: &Registers, back: bool) -> Result<Self, Refusal> {
        use StencilOperation::*;
        use {DB_DEPTH_CONTROL::*, DB_STENCIL_CONTROL::*, DB_STENCILREFMASK::*, DB_STENCILREFMASK_BF::*};
        let (compare, operations, values) = match back {
            false => (
                STENCILFUNC,
                [STENCILFAIL, STENCILZPASS, STENCILZFAIL],
                [STENCILTESTVAL, STENCILMASK, STENCILWRITEMASK, STENCILOPVAL],
            ),
            true => (
                STENCILFUNC_BF,
                [STENCILFAIL_BF, STENCILZPASS_BF, STENCILZFAIL_BF],
                [STENCILTESTVAL_BF, STENCILMASK_BF, STENCILWRITEMASK_BF, STENCILOPVAL_BF],
            ),
        };
        let compare = CompareFunction::decode(registers.field(compare));
        let [test_value, read_mask, write_mask, operand] = values.map(|field| registers.field(field) as u8);
        let write_mask = if registers.flag(DB_DEPTH_VIEW::STENCIL_READ_ONLY) { 0 } else { write_mask };
        let codes = operations.map(|field| if write_mask == 0 { 0 } else { registers.field(field) });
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
            (2 | 4, _) if registers.flag(DB_SHADER_CONTROL::STENCIL_TEST_VAL_EXPORT_ENABLE) => Err(unsupported(
                format_args!("stencil operation {code} beside an exported reference (DB_STENCIL_CONTROL)"),
            )),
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
    /// Front and back.
    pub stencil: Option<[StencilFace; 2]>,
    /// A fragment is dropped unless the stored depth lies between these.
    pub bounds: Option<[Float; 2]>,
    /// A mask and a value. A fragment is dropped unless its exported stencil has those bits. Only the replay sets this.
    pub exported_bits: Option<[u8; 2]>,
}

impl DepthStencil {
    pub(super) fn decode(registers: &Registers, target: Option<&DepthTarget>) -> Result<Self, Refusal> {
        use DB_DEPTH_CONTROL::*;
        let tests_depth = registers.flag(Z_ENABLE) && target.is_some_and(|target| target.depth.is_some());
        let tests_stencil = registers.flag(STENCIL_ENABLE) && target.is_some_and(|target| target.stencil.is_some());
        let face = |back| StencilFace::decode(registers, back);
        Ok(Self {
            depth_compare: if tests_depth {
                CompareFunction::decode(registers.field(ZFUNC))
            } else {
                CompareFunction::Always
            },
            depth_write: tests_depth && registers.flag(Z_WRITE_ENABLE) && !registers.flag(DB_DEPTH_VIEW::Z_READ_ONLY),
            stencil: if tests_stencil { Some([face(false)?, face(registers.flag(BACKFACE_ENABLE))?]) } else { None },
            bounds: (registers.flag(DEPTH_BOUNDS_ENABLE) && target.is_some_and(|target| target.depth.is_some()))
                .then(|| registers.array(Register::DB_DEPTH_BOUNDS_MIN).map(Float)),
            exported_bits: None,
        })
    }
}
