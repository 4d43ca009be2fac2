//! The immediates of SOPK and SOPP.

use super::Printer;
use crate::isa::{Fields, Location, Opcode, Target, Traits};

/// A counter in an immediate: its name, its value, and the value that waits for nothing.
type Counter = (&'static str, u16, u16);

impl Printer<'_> {
    fn immediate(&self) -> u16 {
        match self.instruction.fields {
            Fields::Immediate(bits) => bits,
            Fields::Branch(words) => words as u16,
            _ => 0,
        }
    }

    pub(super) fn sopk(&mut self) {
        let instruction = self.instruction;
        let immediate = self.immediate();
        match instruction.opcode {
            Opcode::SVersion => self.version(immediate),
            Opcode::SSetregB32 | Opcode::SSetregImm32B32 => {
                self.hardware_register(immediate);
                self.explicit_operands();
            }
            Opcode::SGetregB32 => {
                self.explicit_operands();
                self.hardware_register(immediate);
            }
            opcode if opcode.has(Traits::BRANCH) => {
                self.explicit_operands();
                self.next().format(format_args!("{immediate}"));
            }
            _ => {
                let immediate = match instruction.sources.last().map(|source| source.location) {
                    Some(Location::Literal(bits)) => bits as u16,
                    _ => immediate,
                };
                let register = instruction.destinations.first().unwrap_or(&instruction.sources[0]);
                self.next().location(register).next().format(format_args!("{immediate:#x}"));
            }
        }
    }

    pub(super) fn sopp(&mut self) {
        use Opcode::*;
        let immediate = self.immediate();
        match self.instruction.opcode {
            opcode if opcode.has(Traits::NO_IMMEDIATE) => {}
            SEndpgm if immediate == 0 => {}
            SWaitcnt => self.counters(&[
                ("vmcnt", immediate & 15 | immediate >> 14 << 4, 63),
                ("expcnt", immediate >> 4 & 7, 7),
                ("lgkmcnt", immediate >> 8 & 63, 63),
            ]),
            SWaitcntDepctr => self.dependency_counters(immediate),
            SSendmsg | SSendmsghalt => self.message(immediate),
            SInstPrefetch | SClause | SRoundMode | STtracedataImm => _ = self.format(format_args!(" {immediate:#x}")),
            opcode if opcode == SEndpgm || opcode.has(Traits::BRANCH) => _ = self.format(format_args!(" {immediate}")),
            _ => self.small_or_hex(immediate),
        }
    }

    fn small_or_hex(&mut self, value: u16) {
        if value <= 64 {
            self.format(format_args!(" {value}"));
        } else {
            self.format(format_args!(" {value:#x}"));
        }
    }

    /// Prints the counters that wait, or all of them if none does.
    fn counters(&mut self, counters: &[Counter]) {
        let none_waits = counters.iter().all(|(_, value, idle)| value == idle);
        for (name, value, _) in counters.iter().filter(|(_, value, idle)| none_waits || value != idle) {
            self.format(format_args!(" {name}({value})"));
        }
    }

    fn dependency_counters(&mut self, bits: u16) {
        let counters = [
            ("depctr_hold_cnt", bits >> 7 & 1, 1),
            ("depctr_sa_sdst", bits & 1, 1),
            ("depctr_va_vdst", bits >> 12, 15),
            ("depctr_va_sdst", bits >> 9 & 7, 7),
            ("depctr_va_ssrc", bits >> 8 & 1, 1),
            ("depctr_va_vcc", bits >> 1 & 1, 1),
            ("depctr_vm_vsrc", bits >> 2 & 7, 7),
        ];
        let (counters, unnamed) = match self.instruction.target {
            Target::Gfx1030 => (&counters[..], 0x60),
            Target::Gfx1013 => (&counters[1..], 0xe0),
        };
        if bits & unnamed == 0 {
            self.counters(counters);
        } else {
            self.format(format_args!(" {bits:#x}"));
        }
    }

    fn message(&mut self, bits: u16) {
        const PLAIN: [&str; 12] = [
            "",
            "INTERRUPT",
            "GS",
            "GS_DONE",
            "SAVEWAVE",
            "STALL_WAVE_GEN",
            "HALT_WAVES",
            "ORDERED_PS_DONE",
            "EARLY_PRIM_DEALLOC",
            "GS_ALLOC_REQ",
            "GET_DOORBELL",
            "GET_DDID",
        ];
        const GEOMETRY: [&str; 4] = ["NOP", "CUT", "EMIT", "EMIT_CUT"];
        const SYSTEM: [&str; 5] = ["", "ECC_ERR_INTERRUPT", "REG_RD", "", "TTRACE_PC"];
        let (id, operation, stream) = (usize::from(bits & 15), usize::from(bits >> 4 & 7), bits >> 8 & 3);
        match (id, operation, stream) {
            (2 | 3, 1..=3, _) => {
                self.format(format_args!(" sendmsg(MSG_{}, GS_OP_{}, {stream})", PLAIN[id], GEOMETRY[operation]))
            }
            (3, 0, 0) => self.text(" sendmsg(MSG_GS_DONE, GS_OP_NOP)"),
            (1 | 4..=11, 0, 0) => self.format(format_args!(" sendmsg(MSG_{})", PLAIN[id])),
            (15, 1 | 2 | 4, 0) => self.format(format_args!(" sendmsg(MSG_SYSMSG, SYSMSG_OP_{})", SYSTEM[operation])),
            _ if bits & !0x37f == 0 => self.format(format_args!(" sendmsg({id}, {operation}, {stream})")),
            _ => self.format(format_args!(" {bits}")),
        };
    }

    fn hardware_register(&mut self, bits: u16) {
        let (id, first, width) = (bits & 63, bits >> 6 & 31, (bits >> 11) + 1);
        self.next().text("hwreg(");
        match hardware_register_name(id, self.instruction.target) {
            Some(name) => self.text("HW_REG_").text(name),
            None => self.format(format_args!("{id}")),
        };
        if (first, width) != (0, 32) {
            self.format(format_args!(", {first}, {width}"));
        }
        self.text(")");
    }

    fn version(&mut self, bits: u16) {
        if bits & 0x1f00 != 0 {
            return self.small_or_hex(bits);
        }
        match bits & 0xff {
            0 => self.text(" UC_VERSION_GFX7"),
            4 => self.text(" UC_VERSION_GFX10"),
            6 => self.text(" UC_VERSION_GFX11"),
            9 => self.text(" UC_VERSION_GFX12"),
            number => self.format(format_args!(" {number}")),
        };
        let flags = [(13, "W64"), (14, "W32"), (15, "MDP")].into_iter().filter(|(bit, _)| bits >> bit & 1 != 0);
        let nested = (bits >> 13).count_ones().saturating_sub(1) as usize;
        let start = self.out.rfind(' ').map_or(0, |space| space + 1);
        self.out.insert_str(start, &"(".repeat(nested));
        for (n, (_, name)) in flags.enumerate() {
            self.format(format_args!("|UC_VERSION_{name}_BIT")).text(if n < nested { ")" } else { "" });
        }
    }
}

fn hardware_register_name(id: u16, target: Target) -> Option<&'static str> {
    Some(match (id, target) {
        (1, _) => "MODE",
        (2, _) => "STATUS",
        (3, _) => "TRAPSTS",
        (5, _) => "GPR_ALLOC",
        (6, _) => "LDS_ALLOC",
        (7, _) => "IB_STS",
        (15, _) => "SH_MEM_BASES",
        (16, _) => "TBA_LO",
        (17, _) => "TBA_HI",
        (18, _) => "TMA_LO",
        (19, _) => "TMA_HI",
        (20, _) => "FLAT_SCR_LO",
        (21, _) => "FLAT_SCR_HI",
        (22, Target::Gfx1013) => "XNACK_MASK",
        (23, _) => "HW_ID1",
        (24, _) => "HW_ID2",
        (25, _) => "POPS_PACKER",
        (29, Target::Gfx1030) => "SHADER_CYCLES",
        _ => return None,
    })
}
