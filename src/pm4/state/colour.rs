//! The colour targets, and which export feeds each.

use std::ops::{BitAnd, BitOr, Not};

use super::{Blend, COLOUR_TARGETS, base_address, slices_of, unsupported};
use crate::capture::Address;
use crate::pm4::field::*;
use crate::pm4::layout::{Surface, SurfaceDimension, SwizzleMode};
use crate::pm4::{Format, Numeric, Register, Registers, Select};
use crate::refusal::Refusal;

const MODE_NORMAL: u32 = 1;
pub(super) const MODE_RESOLVE: u32 = 3;
const SWAP_STD_REV: u32 = 2;
const SWAP_ALT_REV: u32 = 3;
const ROP_COPY: u32 = 0xcc;
const ROP_KEEP: u32 = 0xaa;

/// What a colour export holds: a field of SPI_SHADER_COL_FORMAT.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ExportFormat {
    Nothing,
    Red32,
    RedGreen32,
    /// Alpha is in the export's second channel.
    RedAlpha32,
    Half,
    Unorm16,
    Snorm16,
    Uint16,
    Sint16,
    All32,
}

impl ExportFormat {
    fn decode(code: u32) -> Self {
        use ExportFormat::*;
        let all = [Nothing, Red32, RedGreen32, RedAlpha32, Half, Unorm16, Snorm16, Uint16, Sint16, All32];
        all.get(code as usize).copied().unwrap_or(Nothing)
    }
}

/// A truth table, in which bit 2s + d is the result for the source's bit s and the destination's bit d.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LogicOperation(u8);

impl LogicOperation {
    /// As Vulkan names it.
    pub fn name(self) -> &'static str {
        const NAMES: [&str; 16] = [
            "clear",
            "nor",
            "and inverted",
            "copy inverted",
            "and reverse",
            "invert",
            "xor",
            "nand",
            "and",
            "equivalent",
            "no-op",
            "or inverted",
            "copy",
            "or reverse",
            "or",
            "set",
        ];
        NAMES[usize::from(self.0)]
    }

    pub fn apply<T>(self, source: T, destination: T) -> T
    where
        T: Copy + Not<Output = T> + BitAnd<Output = T> + BitOr<Output = T>,
    {
        let terms = [!source & !destination, !source & destination, source & !destination, source & destination];
        (0..4).filter(|bit| self.0 >> bit & 1 != 0).fold(source & !source, |result, bit| result | terms[bit])
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ColourTarget {
    pub surface: Surface,
    pub level: u32,
    /// Both included.
    pub first_slice: u32,
    pub last_slice: u32,
    /// COMP_SWAP as a DST_SEL: which of the format's channels holds red, green, blue and alpha.
    pub select: [Select; 4],
    /// Bit 0 is red and bit 3 alpha. 0 if this draw leaves the target alone.
    pub write_mask: u8,
    pub blend: Option<Blend>,
    pub logic: Option<LogicOperation>,
    /// The n of the `mrtn` that feeds this target.
    pub export: u8,
    pub export_format: ExportFormat,
    /// The metadata buffers whose fills are fast clears.
    pub dcc: Option<Address>,
    pub cmask: Option<Address>,
    /// The element that a fast clear to the register's colour stands for.
    pub clear_words: [u32; 2],
    pub dcc_pipe_aligned: bool,
    /// Whether DCC takes the last channel for alpha, and not the first.
    pub alpha_is_on_msb: bool,
    /// The draw is an eliminate or decompress pass, which turns fast clears into texels.
    pub expands: bool,
}

impl ColourTarget {
    pub(super) fn decode_all(registers: &Registers) -> Result<[Option<Self>; COLOUR_TARGETS], Refusal> {
        let mode = registers.field(CB_COLOR_CONTROL::MODE);
        // The other modes rewrite compressed data in place, which leaves the picture as it is.
        let mut writes = mode == MODE_NORMAL;
        let mut targets = [None; COLOUR_TARGETS];
        let mut export = 0;
        for (index, slot) in (0..).zip(&mut targets) {
            let has_logic = !registers.flag(CB_BLENDn_CONTROL::DISABLE_ROP3.at(index));
            let logic = if has_logic { registers.field(CB_COLOR_CONTROL::ROP3) } else { ROP_COPY };
            let exported = registers.field(CB_SHADER_MASK::OUTPUTn_ENABLE.nth(index));
            let export_format =
                ExportFormat::decode(registers.field(SPI_SHADER_COL_FORMAT::COLn_EXPORT_FORMAT.nth(export)));
            let fed = writes && logic != ROP_KEEP && export_format != ExportFormat::Nothing;
            let write_mask =
                if fed { exported & registers.field(CB_TARGET_MASK::TARGETn_ENABLE.nth(index)) } else { 0 };
            *slot = match Self::decode(registers, index, write_mask as u8, export as u8, export_format) {
                Err(_) if write_mask == 0 => None,
                decoded => decoded?,
            };
            if let Some(target) = slot.as_mut().filter(|_| write_mask != 0 && logic != ROP_COPY) {
                let format = target.surface.format;
                let has_bits = format.numeric.is_integer() || matches!(format.numeric, Numeric::Unorm | Numeric::Snorm);
                if !has_bits || logic >> 4 != logic & 15 || target.blend.is_some() {
                    return Err(unsupported(format_args!(
                        "logic operation {logic:#04x} with a pattern, with blending or on {format} (CB_COLOR_CONTROL.ROP3)"
                    )));
                }
                target.logic = Some(LogicOperation(logic as u8 & 15));
            }
            writes &= !slot.and_then(|target| target.blend).is_some_and(|blend| blend.is_dual_source());
            // Exports are numbered without holes.
            export += u32::from(exported != 0);
        }
        Ok(targets)
    }

    fn decode(
        registers: &Registers,
        index: u32,
        write_mask: u8,
        export: u8,
        export_format: ExportFormat,
    ) -> Result<Option<Self>, Refusal> {
        let field = |field: RegisterField| registers.field(field.at(index));
        let flag = |flag| field(flag) != 0;
        let address = |low, high| base_address([field(low), field(high)]);
        let base = address(CB_COLORn_BASE::BASE_256B, CB_COLORn_BASE_EXT::BASE_256B);
        let (packing, number) = (field(CB_COLORn_INFO::FORMAT), field(CB_COLORn_INFO::NUMBER_TYPE));
        if packing == 0 || base == Address::NULL {
            return Ok(None);
        }
        let format = Format::from_colour_info(packing, number).ok_or_else(|| {
            unsupported(format_args!("colour format {packing} with number type {number} (CB_COLOR{index}_INFO)"))
        })?;
        let swap = field(CB_COLORn_INFO::COMP_SWAP);
        let select = swap_select(format.channel_count(), swap);
        let blends = write_mask != 0 && !flag(CB_COLORn_INFO::BLEND_BYPASS) && !format.numeric.is_integer();
        let opaque = flag(CB_COLORn_ATTRIB::FORCE_DST_ALPHA_1) || select[3] == Select::One;
        let layers = [CB_COLORn_VIEW::SLICE_START, CB_COLORn_VIEW::SLICE_MAX].map(field);
        let [first_slice, last_slice] = slices_of(layers, 1 << field(CB_COLORn_ATTRIB::NUM_FRAGMENTS));
        let blend_control = registers.get(Register::CB_BLEND0_CONTROL.plus(index));
        Ok(Some(Self {
            surface: surface(base, format, field, last_slice),
            level: field(CB_COLORn_VIEW::MIP_LEVEL),
            first_slice,
            last_slice,
            select,
            write_mask,
            blend: if blends { Blend::decode(blend_control, opaque)? } else { None },
            logic: None,
            export,
            export_format,
            dcc: flag(CB_COLORn_INFO::DCC_ENABLE)
                .then(|| address(CB_COLORn_DCC_BASE::BASE_256B, CB_COLORn_DCC_BASE_EXT::BASE_256B)),
            cmask: flag(CB_COLORn_INFO::FAST_CLEAR)
                .then(|| address(CB_COLORn_CMASK::BASE_256B, CB_COLORn_CMASK_BASE_EXT::BASE_256B)),
            clear_words: [CB_COLORn_CLEAR_WORD0::CLEAR_WORD0, CB_COLORn_CLEAR_WORD1::CLEAR_WORD1].map(field),
            dcc_pipe_aligned: flag(CB_COLORn_ATTRIB3::DCC_PIPE_ALIGNED),
            alpha_is_on_msb: if format.channel_count() == 1 { swap == SWAP_ALT_REV } else { swap < SWAP_STD_REV },
            expands: registers.field(CB_COLOR_CONTROL::MODE) > MODE_NORMAL,
        }))
    }
}

/// `field` reads the target's own registers.
fn surface(base: Address, format: Format, field: impl Fn(RegisterField) -> u32, last_slice: u32) -> Surface {
    let height = field(CB_COLORn_ATTRIB2::MIP0_HEIGHT) + 1;
    let dimension = match field(CB_COLORn_ATTRIB3::RESOURCE_TYPE) {
        // PlayStation 5 streams leave RESOURCE_TYPE at 0 for 2D targets.
        0 if height == 1 => SurfaceDimension::D1,
        2 => SurfaceDimension::D3,
        _ => SurfaceDimension::D2,
    };
    let (depth, samples) = (field(CB_COLORn_ATTRIB3::MIP0_DEPTH) + 1, 1 << field(CB_COLORn_ATTRIB::NUM_FRAGMENTS));
    Surface {
        base,
        format,
        dimension,
        width: field(CB_COLORn_ATTRIB2::MIP0_WIDTH) + 1,
        height,
        slices: if dimension == SurfaceDimension::D3 { depth } else { (depth * samples).max(last_slice + 1) },
        levels: field(CB_COLORn_ATTRIB2::MAX_MIP) + 1,
        swizzle: SwizzleMode(field(CB_COLORn_ATTRIB3::COLOR_SW_MODE) as u8),
        samples,
        pitch: None,
    }
}

fn swap_select(channels: usize, swap: u32) -> [Select; 4] {
    use Select::{One, W, X, Y, Z, Zero};
    let by_swap = match channels {
        1 => [[X, Zero, Zero, One], [Zero, X, Zero, One], [Zero, Zero, X, One], [Zero, Zero, Zero, X]],
        2 => [[X, Y, Zero, One], [X, Zero, Zero, Y], [Y, X, Zero, One], [Y, Zero, Zero, X]],
        3 => [[X, Y, Z, One], [X, Y, Zero, Z], [Z, Y, X, One], [Z, Y, Zero, X]],
        _ => [[X, Y, Z, W], [Z, Y, X, W], [W, Z, Y, X], [Y, Z, W, X]],
    };
    by_swap[swap as usize]
}
