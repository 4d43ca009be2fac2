//! VOP1, VOP2 and VOPC with SDWA and DPP; VOP3, VOP3P and VINTRP.

use std::array;

use super::{DecodeProblem, Decoder, FIRST_VGPR, LITERAL};
use crate::isa::table::OperandKind;
use crate::isa::{
    Dpp, DppControl, Encoding, Fields, Interpolation, Modifiers, Opcode, Operand, OperandSelect, OutputModifier,
    SdwaUnused, Sgpr, Traits,
};

/// Codes of src0 that announce a second word.
const DPP8: u32 = 233;
const DPP8_FETCH_INACTIVE: u32 = 234;
const SDWA: u32 = 249;
const DPP16: u32 = 250;

const VCC: u32 = Sgpr::VCC_LO.0 as u32;

pub(super) fn takes_second_word(src0: u32) -> bool {
    matches!(src0, DPP8 | DPP8_FETCH_INACTIVE | SDWA | DPP16 | LITERAL)
}

fn half(high: bool) -> OperandSelect {
    if high { OperandSelect::Word1 } else { OperandSelect::Dword }
}

impl Decoder<'_> {
    pub(super) fn short_vector(&mut self) -> Result<(), DecodeProblem> {
        let row = self.opcode.row();
        let form = self.field(0, 9);
        let is_compare = self.out.encoding == Encoding::Vopc;
        let bank = |scalar_bit| if form == SDWA && self.flag(scalar_bit) { 0 } else { FIRST_VGPR };
        let src0 = match form {
            SDWA | DPP16 | DPP8 | DPP8_FETCH_INACTIVE => bank(55) + self.field(32, 8),
            _ => form,
        };
        let src1 = bank(63) + self.field(9, 8);
        if form == SDWA && (src0 == LITERAL || src1 == LITERAL && row.sources.len() > 1) {
            return Err(self.reserved("operand code"));
        }
        let mask = if is_compare && form == SDWA && self.flag(47) { self.field(40, 7) } else { VCC };
        self.vector_destinations(self.field(17, 8), mask)?;
        let mut codes = [src0, src1].into_iter();
        for &slot in row.sources {
            let code = match slot {
                OperandKind::K16 | OperandKind::K32 => LITERAL,
                _ => codes.next().unwrap_or(VCC),
            };
            self.out.sources.push(self.operand(code, slot)?);
        }
        match form {
            SDWA if !row.sources.is_empty() => self.sdwa(is_compare)?,
            DPP16 => self.dpp16()?,
            DPP8 | DPP8_FETCH_INACTIVE => self.dpp8(form == DPP8_FETCH_INACTIVE),
            _ => {}
        }
        self.implicit_sources()
    }

    /// `result` is the destination field, and `mask` the register that takes a compare's result or a carry.
    fn vector_destinations(&mut self, result: u32, mask: u32) -> Result<(), DecodeProblem> {
        for &slot in self.opcode.row().destinations {
            self.out.destinations.push(match slot {
                OperandKind::Mask if self.opcode.has(Traits::WRITES_EXEC) => {
                    Operand { implicit: true, ..self.operand(Sgpr::EXEC_LO.0.into(), slot)? }
                }
                OperandKind::Mask => self.scalar_destination(mask, slot)?,
                OperandKind::Lane => self.scalar_destination(result, slot)?,
                _ => self.operand(FIRST_VGPR + result, slot)?,
            });
        }
        Ok(())
    }

    fn implicit_sources(&mut self) -> Result<(), DecodeProblem> {
        let source = match self.opcode {
            Opcode::VDivFmasF32 | Opcode::VDivFmasF64 => self.operand(VCC, OperandKind::Mask)?,
            opcode if opcode.has(Traits::ACCUMULATES) => self.out.destinations[0],
            _ => return Ok(()),
        };
        self.out.sources.push(Operand { implicit: true, modifiers: Modifiers::default(), ..source });
        Ok(())
    }

    fn output_modifier(&self, first: u32) -> OutputModifier {
        use OutputModifier::*;
        [None, Times2, Times4, Half][self.field(first, 2) as usize]
    }

    fn select(&self, first: u32) -> Result<OperandSelect, DecodeProblem> {
        use OperandSelect::*;
        let selects = [Byte0, Byte1, Byte2, Byte3, Word0, Word1, Dword];
        selects.get(self.field(first, 3) as usize).copied().ok_or(self.reserved("SDWA select"))
    }

    fn sdwa(&mut self, is_compare: bool) -> Result<(), DecodeProblem> {
        for (n, first) in [48, 56].into_iter().enumerate().take(self.out.sources.len()) {
            self.out.sources[n].modifiers = Modifiers {
                select: self.select(first)?,
                sext: self.flag(first + 3),
                neg: self.flag(first + 4),
                abs: self.flag(first + 5),
                ..Modifiers::default()
            };
        }
        let mut unused = SdwaUnused::Pad;
        if !is_compare {
            let choices = [SdwaUnused::Pad, SdwaUnused::SignExtend, SdwaUnused::Preserve];
            unused = *choices.get(self.field(43, 2) as usize).ok_or(self.reserved("dst_unused"))?;
            self.out.destinations[0].modifiers.select = self.select(40)?;
            self.out.clamp = self.flag(45);
            self.out.omod = self.output_modifier(46);
        }
        self.out.fields = Fields::Sdwa(unused);
        Ok(())
    }

    fn dpp16(&mut self) -> Result<(), DecodeProblem> {
        let code = self.field(40, 9);
        let amount = (code & 15) as u8;
        let control = match code {
            0..=0xff => DppControl::QuadPerm(array::from_fn(|lane| (code >> (2 * lane) & 3) as u8)),
            0x101..=0x10f => DppControl::RowShiftLeft(amount),
            0x111..=0x11f => DppControl::RowShiftRight(amount),
            0x121..=0x12f => DppControl::RowRotateRight(amount),
            0x140 => DppControl::RowMirror,
            0x141 => DppControl::RowHalfMirror,
            0x150..=0x15f => DppControl::RowShare(amount),
            0x160..=0x16f => DppControl::RowXmask(amount),
            _ => return Err(self.reserved("DPP control")),
        };
        for (n, first) in [52, 54].into_iter().enumerate().take(self.out.sources.len()) {
            self.out.sources[n].modifiers =
                Modifiers { neg: self.flag(first), abs: self.flag(first + 1), ..Modifiers::default() };
        }
        self.out.fields = Fields::Dpp(Dpp {
            control,
            row_mask: self.field(60, 4) as u8,
            bank_mask: self.field(56, 4) as u8,
            bound_ctrl: self.flag(51),
            fetch_inactive: self.flag(50),
        });
        Ok(())
    }

    fn dpp8(&mut self, fetch_inactive: bool) {
        let control = DppControl::Lanes8(array::from_fn(|lane| self.field(40 + 3 * lane as u32, 3) as u8));
        self.out.fields = Fields::Dpp(Dpp { control, row_mask: 15, bank_mask: 15, bound_ctrl: false, fetch_inactive });
    }

    pub(super) fn vop3(&mut self) -> Result<(), DecodeProblem> {
        let row = self.opcode.row();
        // With a carry out, its register takes the place of `abs` and `op_sel`.
        let has_carry = row.destinations.len() == 2;
        let result = self.field(0, 8);
        self.vector_destinations(result, if has_carry { self.field(8, 7) } else { result })?;
        let is_permlane = matches!(self.opcode, Opcode::VPermlane16B32 | Opcode::VPermlanex16B32);
        let has_op_sel = !has_carry && !is_permlane && row.encoding == Encoding::Vop3;
        for (n, &slot) in (0..).zip(row.sources) {
            let mut source = self.operand(self.field(32 + 9 * n, 9), slot)?;
            if slot != OperandKind::Mask {
                source.modifiers.select = half(has_op_sel && self.flag(11 + n));
                source.modifiers.abs = !has_carry && self.flag(8 + n);
                source.modifiers.neg = self.flag(61 + n);
            }
            self.out.sources.push(source);
        }
        if has_op_sel {
            self.out.destinations[0].modifiers.select = half(self.flag(14));
        }
        if is_permlane {
            self.out.fields = Fields::Permlane { fetch_inactive: self.flag(11), bound_ctrl: self.flag(12) };
        }
        self.out.clamp = self.flag(15);
        self.out.omod = self.output_modifier(59);
        self.implicit_sources()
    }

    pub(super) fn packed(&mut self) -> Result<(), DecodeProblem> {
        self.vector_destinations(self.field(0, 8), VCC)?;
        let mixed = self.opcode.has(Traits::MIXED);
        for (n, &slot) in (0..).zip(self.opcode.row().sources) {
            let op_sel_hi = self.flag([59, 60, 14][n as usize]);
            let slot = if mixed && op_sel_hi { OperandKind::F16 } else { slot };
            let modifiers = Modifiers {
                select: half(self.flag(11 + n)),
                sext: false,
                abs: mixed && self.flag(8 + n),
                neg: self.flag(61 + n),
                op_sel_hi,
                neg_hi: !mixed && self.flag(8 + n),
            };
            self.out.sources.push(Operand { modifiers, ..self.operand(self.field(32 + 9 * n, 9), slot)? });
        }
        self.out.clamp = self.flag(15);
        Ok(())
    }

    pub(super) fn interpolation(&mut self) -> Result<(), DecodeProblem> {
        self.vector_destinations(self.field(18, 8), VCC)?;
        if self.opcode != Opcode::VInterpMovF32 {
            self.out.sources.push(self.vector_operand(0, OperandKind::F32)?);
        }
        self.attribute(self.field(10, 6), self.field(8, 2), self.field(0, 8), false)
    }

    /// In VOP3, the attribute takes the place of src0.
    pub(super) fn long_interpolation(&mut self) -> Result<(), DecodeProblem> {
        self.vector_destinations(self.field(0, 8), VCC)?;
        for (n, &slot) in (1..).zip(self.opcode.row().sources) {
            let code = self.field(32 + 9 * n, 9);
            if code == LITERAL {
                return Err(self.reserved("operand code"));
            }
            let modifiers = Modifiers { abs: self.flag(8 + n), neg: self.flag(61 + n), ..Modifiers::default() };
            self.out.sources.push(Operand { modifiers, ..self.operand(code, slot)? });
        }
        self.out.clamp = self.flag(15);
        self.out.omod = self.output_modifier(59);
        self.attribute(self.field(32, 6), self.field(38, 2), self.field(41, 9), self.flag(40))
    }

    fn attribute(&mut self, attribute: u32, channel: u32, parameter: u32, high: bool) -> Result<(), DecodeProblem> {
        let parameter = match self.opcode {
            Opcode::VInterpMovF32 if parameter > 2 => return Err(self.reserved("parameter")),
            Opcode::VInterpMovF32 => Some(parameter as u8),
            _ => None,
        };
        if self.opcode == Opcode::VInterpP2F32 {
            self.out.sources.push(Operand { implicit: true, ..self.out.destinations[0] });
        }
        self.out.fields = Fields::Interpolation(Interpolation {
            attribute: attribute as u8,
            channel: channel as u8,
            parameter,
            high,
        });
        Ok(())
    }
}
