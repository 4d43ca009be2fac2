//! SOP1, SOP2, SOPC, SOPK and SOPP.

use super::{DecodeProblem, Decoder};
use crate::isa::table::OperandKind;
use crate::isa::{Fields, Location, Operand, Traits, ValueType};

impl Decoder<'_> {
    pub(super) fn scalar_alu(&mut self) -> Result<(), DecodeProblem> {
        self.sdst()?;
        for (n, &slot) in (0..).zip(self.opcode.row().sources) {
            self.out.sources.push(self.operand(self.field(8 * n, 8), slot)?);
        }
        Ok(())
    }

    pub(super) fn sopk(&mut self) -> Result<(), DecodeProblem> {
        self.sdst()?;
        let row = self.opcode.row();
        let immediate = self.field(0, 16);
        let literal = |bits| Operand::new(Location::Literal(bits), ValueType::Int32, 1);
        for &slot in row.sources {
            self.out.sources.push(match slot {
                OperandKind::Simm => literal(immediate as i16 as u32),
                OperandKind::Uimm => literal(immediate),
                OperandKind::K32 => literal(self.words[1]),
                _ => Operand { implicit: !row.destinations.is_empty(), ..self.operand(self.field(16, 7), slot)? },
            });
        }
        if matches!(row.sources.last(), Some(OperandKind::Simm | OperandKind::Uimm)) { Ok(()) } else { self.sopp() }
    }

    pub(super) fn sopp(&mut self) -> Result<(), DecodeProblem> {
        let immediate = self.field(0, 16) as u16;
        self.out.fields = if self.opcode.has(Traits::BRANCH) {
            Fields::Branch(immediate as i16)
        } else {
            Fields::Immediate(immediate)
        };
        Ok(())
    }

    fn sdst(&mut self) -> Result<(), DecodeProblem> {
        if let [slot] = *self.opcode.row().destinations {
            self.out.destinations.push(self.operand(self.field(16, 7), slot)?);
        }
        Ok(())
    }
}
