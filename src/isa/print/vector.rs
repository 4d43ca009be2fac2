//! Vector ALU instructions and their modifiers.

use super::Printer;
use crate::isa::table::OperandKind;
use crate::isa::{
    Dpp, DppControl, Encoding, Fields, Interpolation, Location, Modifiers, Opcode, Operand, OperandSelect,
    OutputModifier, SdwaUnused, Traits, ValueType,
};

impl Printer<'_> {
    pub(super) fn vector(&mut self) {
        let instruction = self.instruction;
        self.text(self.suffix());
        for destination in instruction.destinations.iter().filter(|operand| !operand.implicit) {
            self.next().location(destination);
        }
        if let Fields::Interpolation(interpolation) = instruction.fields {
            self.interpolation(interpolation);
        } else {
            for (source, slot) in instruction.sources.iter().zip(instruction.opcode.row().sources) {
                match (slot, source.location) {
                    (OperandKind::K16 | OperandKind::K32, Location::Literal(bits)) => {
                        _ = self.next().format(format_args!("{bits:#x}"))
                    }
                    (OperandKind::I16, _) if instruction.opcode == Opcode::VLdexpF16 => {
                        self.source(&Operand { value_type: ValueType::Int32, ..*source });
                    }
                    _ => self.source(source),
                }
            }
        }
        match (instruction.encoding, &instruction.fields) {
            (_, &Fields::Permlane { fetch_inactive, bound_ctrl }) => {
                self.bits("op_sel", [fetch_inactive, bound_ctrl].into_iter(), false);
            }
            (Encoding::Vop3, _) => {
                let operands = instruction.sources.iter().filter(|source| !source.implicit);
                let operands = operands.chain(instruction.destinations.first());
                self.bits("op_sel", operands.map(|operand| operand.modifiers.select == OperandSelect::Word1), false);
            }
            (Encoding::Vop3p, _) => self.packed_modifiers(),
            _ => {}
        }
        self.flag(instruction.clamp, "clamp").text(match instruction.omod {
            OutputModifier::None => "",
            OutputModifier::Times2 => " mul:2",
            OutputModifier::Times4 => " mul:4",
            OutputModifier::Half => " div:2",
        });
        match instruction.fields {
            Fields::Sdwa(unused) => self.sdwa(unused),
            Fields::Dpp(dpp) => self.dpp(dpp),
            _ => {}
        }
    }

    fn suffix(&self) -> &'static str {
        let opcode = self.instruction.opcode;
        match self.instruction.fields {
            _ if opcode.row().destinations.is_empty() => "",
            Fields::Sdwa(_) => "_sdwa",
            Fields::Dpp(_) => "_dpp",
            _ if opcode.has(Traits::NO_SUFFIX) || matches!(opcode.encoding(), Encoding::Vop3 | Encoding::Vop3p) => "",
            _ if self.instruction.encoding == Encoding::Vop3 => "_e64",
            _ => "_e32",
        }
    }

    fn source(&mut self, source: &Operand) {
        let instruction = self.instruction;
        let Modifiers { mut sext, abs, mut neg, .. } = source.modifiers;
        if instruction.encoding == Encoding::Vop3p && !instruction.opcode.has(Traits::MIXED) {
            neg = false;
        }
        // Beside a float operand, LLVM calls an integer operand's negation bit `sext`.
        let is_float = |operand: &Operand| {
            matches!(operand.value_type, ValueType::Float16 | ValueType::Float32 | ValueType::Float64)
        };
        if neg && !is_float(source) && is_float(&instruction.sources[0]) {
            (neg, sext) = (false, true);
        }
        // A minus sign would change a constant itself, so there it is spelled out.
        let spelled = neg && !abs && !matches!(source.location, Location::Null) && source.constant().is_some();
        let bar = if abs { "|" } else { "" };
        self.next().text(if spelled {
            "neg("
        } else if neg {
            "-"
        } else {
            ""
        });
        self.text(bar).text(if sext { "sext(" } else { "" }).location(source);
        self.text(if sext { ")" } else { "" }).text(bar).text(if spelled { ")" } else { "" });
    }

    fn interpolation(&mut self, interpolation: Interpolation) {
        let Interpolation { attribute, channel, parameter, high } = interpolation;
        let mut sources = self.instruction.sources.iter().filter(|source| !source.implicit);
        if let Some(parameter) = parameter {
            self.next().text(["p10", "p20", "p0"][usize::from(parameter)]);
        }
        sources.next().inspect(|source| self.source(source));
        self.next().format(format_args!("attr{attribute}.{}", ['x', 'y', 'z', 'w'][usize::from(channel)]));
        sources.for_each(|source| self.source(source));
        self.flag(high, "high");
    }

    /// Prints a list of bits, unless all are `usual`.
    fn bits(&mut self, name: &str, bits: impl Iterator<Item = bool> + Clone, usual: bool) {
        if bits.clone().any(|bit| bit != usual) {
            self.list(name, bits.map(u8::from));
        }
    }

    fn list(&mut self, name: &str, values: impl Iterator<Item = u8>) {
        self.text(" ").text(name).text(":");
        for (n, value) in values.enumerate() {
            self.text(if n == 0 { "[" } else { "," }).format(format_args!("{value}"));
        }
        self.text("]");
    }

    fn packed_modifiers(&mut self) {
        let mixed = self.instruction.opcode.has(Traits::MIXED);
        let modifiers = self.instruction.sources.iter().map(|source| source.modifiers);
        self.bits("op_sel", modifiers.clone().map(|source| source.select == OperandSelect::Word1), false);
        self.bits("op_sel_hi", modifiers.clone().map(|source| source.op_sel_hi), !mixed);
        if !mixed {
            self.bits("neg_lo", modifiers.clone().map(|source| source.neg), false);
            self.bits("neg_hi", modifiers.map(|source| source.neg_hi), false);
        }
    }

    fn select(&mut self, name: &str, operand: &Operand) {
        let parts = ["BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3", "WORD_0", "WORD_1", "DWORD"];
        self.text(name).text(parts[operand.modifiers.select as usize]);
    }

    fn sdwa(&mut self, unused: SdwaUnused) {
        let instruction = self.instruction;
        if instruction.encoding != Encoding::Vopc {
            self.select(" dst_sel:", &instruction.destinations[0]);
            self.text(" dst_unused:UNUSED_").text(["PAD", "SEXT", "PRESERVE"][unused as usize]);
        }
        for (name, source) in [" src0_sel:", " src1_sel:"].into_iter().zip(&instruction.sources) {
            self.select(name, source);
        }
    }

    fn dpp(&mut self, dpp: Dpp) {
        match dpp.control {
            DppControl::Lanes8(lanes) => {
                self.list("dpp8", lanes.into_iter());
                self.flag(dpp.fetch_inactive, "fi:1");
                return;
            }
            DppControl::QuadPerm(lanes) => self.list("quad_perm", lanes.into_iter()),
            DppControl::RowShiftLeft(lanes) => _ = self.format(format_args!(" row_shl:{lanes}")),
            DppControl::RowShiftRight(lanes) => _ = self.format(format_args!(" row_shr:{lanes}")),
            DppControl::RowRotateRight(lanes) => _ = self.format(format_args!(" row_ror:{lanes}")),
            DppControl::RowMirror => _ = self.text(" row_mirror"),
            DppControl::RowHalfMirror => _ = self.text(" row_half_mirror"),
            DppControl::RowShare(lane) => _ = self.format(format_args!(" row_share:{lane}")),
            DppControl::RowXmask(mask) => _ = self.format(format_args!(" row_xmask:{mask}")),
        }
        self.format(format_args!(" row_mask:{:#x} bank_mask:{:#x}", dpp.row_mask, dpp.bank_mask));
        self.flag(dpp.bound_ctrl, "bound_ctrl:1").flag(dpp.fetch_inactive, "fi:1");
    }
}
