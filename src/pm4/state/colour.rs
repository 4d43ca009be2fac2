//! The colour targets, and which export feeds each.

use super::{Blend, COLOUR_TARGETS, base_address, unsupported};
use crate::capture::Address;
use crate::pm4::layout::{Dimension, Surface, SwizzleMode};
use crate::pm4::register::Bits;
use crate::pm4::{Format, Register, Registers, Select};
use crate::refusal::Refusal;

/// The registers from one target's CB_COLORn_BASE to the next one's.
const TARGET_STRIDE: u32 = 15;
const MODE_NORMAL: u32 = 1;
const MODE_RESOLVE: u32 = 3;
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
    /// The n of the `mrtn` that feeds this target.
    pub export: u8,
    pub export_format: ExportFormat,
    /// The metadata buffers whose fills are fast clears.
    pub dcc: Option<Address>,
    pub cmask: Option<Address>,
    /// The element that a fast clear to the register's colour stands for.
    pub clear_words: [u32; 2],
}

impl ColourTarget {
    pub(super) fn decode_all(registers: &Registers) -> Result<[Option<Self>; COLOUR_TARGETS], Refusal> {
        let control = registers.get(Register::CB_COLOR_CONTROL);
        let (mode, logic) = (control.bits(4, 6), control.bits(16, 23));
        if mode == MODE_RESOLVE {
            return Err(unsupported("an MSAA resolve (CB_COLOR_CONTROL.MODE)"));
        }
        // The other modes rewrite compressed data in place, which leaves the picture as it is.
        let mut writes = mode == MODE_NORMAL && logic != ROP_KEEP;
        let mut targets = [None; COLOUR_TARGETS];
        let mut export = 0;
        for (index, slot) in (0..).zip(&mut targets) {
            let nibble = |register, index: u32| registers.get(register).bits(index * 4, index * 4 + 3);
            let exported = nibble(Register::CB_SHADER_MASK, index);
            let export_format = ExportFormat::decode(nibble(Register::SPI_SHADER_COL_FORMAT, export));
            let fed = writes && export_format != ExportFormat::Nothing;
            let write_mask = if fed { exported & nibble(Register::CB_TARGET_MASK, index) } else { 0 };
            *slot = match Self::decode(registers, index, write_mask as u8, export as u8, export_format) {
                Err(_) if write_mask == 0 => None,
                decoded => decoded?,
            };
            if slot.is_some() && write_mask != 0 && logic != ROP_COPY {
                return Err(unsupported(format_args!("logic operation {logic:#04x} (CB_COLOR_CONTROL.ROP3)")));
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
        let near = |first: Register| first.plus(index * TARGET_STRIDE);
        let far = |first: Register| registers.get(first.plus(index));
        let address = |low, high| base_address([registers.get(near(low)), far(high)]);
        let [view, info, attributes] = registers.array(near(Register::CB_COLOR0_VIEW));
        let base = address(Register::CB_COLOR0_BASE, Register::CB_COLOR0_BASE_EXT);
        if info.bits(2, 6) == 0 || base == Address::NULL {
            return Ok(None);
        } else if attributes.bits(12, 14) != 0 {
            return Err(unsupported(format_args!("MSAA (CB_COLOR{index}_ATTRIB.NUM_SAMPLES)")));
        }
        let (packing, number) = (info.bits(2, 6), info.bits(8, 10));
        let format = Format::from_colour_info(packing, number).ok_or_else(|| {
            unsupported(format_args!("colour format {packing} with number type {number} (CB_COLOR{index}_INFO)"))
        })?;
        let select = swap_select(format.channel_count(), info.bits(11, 12));
        let blends = write_mask != 0 && !info.bit(16) && !format.numeric.is_integer();
        let opaque = attributes.bit(17) || select[3] == Select::One;
        let (first_slice, last_slice) = (view.bits(0, 12), view.bits(13, 25).max(view.bits(0, 12)));
        let shape = [far(Register::CB_COLOR0_ATTRIB2), far(Register::CB_COLOR0_ATTRIB3)];
        Ok(Some(Self {
            surface: surface(base, format, shape, last_slice),
            level: view.bits(26, 29),
            first_slice,
            last_slice,
            select,
            write_mask,
            blend: if blends { Blend::decode(far(Register::CB_BLEND0_CONTROL), opaque)? } else { None },
            export,
            export_format,
            dcc: info.bit(28).then(|| address(Register::CB_COLOR0_DCC_BASE, Register::CB_COLOR0_DCC_BASE_EXT)),
            cmask: info.bit(13).then(|| address(Register::CB_COLOR0_CMASK, Register::CB_COLOR0_CMASK_BASE_EXT)),
            clear_words: registers.array(near(Register::CB_COLOR0_CLEAR_WORD0)),
        }))
    }
}

/// From CB_COLORn_ATTRIB2 and ATTRIB3.
fn surface(base: Address, format: Format, [size, shape]: [u32; 2], last_slice: u32) -> Surface {
    let height = size.bits(0, 13) + 1;
    let dimension = match shape.bits(24, 25) {
        // PlayStation 5 streams leave RESOURCE_TYPE at 0 for 2D targets.
        0 if height == 1 => Dimension::D1,
        2 => Dimension::D3,
        _ => Dimension::D2,
    };
    let depth = shape.bits(0, 12) + 1;
    Surface {
        base,
        format,
        dimension,
        width: size.bits(14, 27) + 1,
        height,
        slices: if dimension == Dimension::D3 { depth } else { depth.max(last_slice + 1) },
        levels: size.bits(28, 31) + 1,
        swizzle: SwizzleMode(shape.bits(14, 18) as u8),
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
