//! Finds the registers behind a piece of draw state.

use super::{Cause, CitedRegister, SettingPacket};
use crate::pm4::field::*;
use crate::pm4::state::{Distance, DrawState};
use crate::pm4::{QueueState, Register};

/// The registers as a draw finds them, with the packets that set them.
#[derive(Clone, Copy)]
pub struct Citations<'a>(pub &'a QueueState);

/// Registers that can keep a pixel out, each with a value that keeps none out.
const SCISSORS: [&[(Register, u32)]; 6] = {
    const UNMOVED: u32 = 1 << 31;
    const FAR_CORNER: u32 = 0x4000_4000;
    const WIDE: u32 = 1e6f32.to_bits();
    [
        &[(Register::PA_SC_SCREEN_SCISSOR_BR, FAR_CORNER), (Register::PA_SC_SCREEN_SCISSOR_TL, 0)],
        &[(Register::PA_SC_WINDOW_SCISSOR_BR, FAR_CORNER), (Register::PA_SC_WINDOW_SCISSOR_TL, UNMOVED)],
        &[(Register::PA_SC_GENERIC_SCISSOR_BR, FAR_CORNER), (Register::PA_SC_GENERIC_SCISSOR_TL, UNMOVED)],
        &[(Register::PA_SC_VPORT_SCISSOR_0_BR, FAR_CORNER), (Register::PA_SC_VPORT_SCISSOR_0_TL, UNMOVED)],
        &[(Register::PA_SC_CLIPRECT_RULE, 0xffff)],
        &[(Register::PA_CL_GB_HORZ_CLIP_ADJ, WIDE), (Register::PA_CL_GB_VERT_CLIP_ADJ, WIDE)],
    ]
};

impl Citations<'_> {
    pub fn whole(self, register: Register) -> CitedRegister {
        let value = self.0.registers.get(register);
        let text = match register.info() {
            Some(info) if info.is_float => format!("{:?}", f32::from_bits(value)),
            _ => format!("{value:#010x}"),
        };
        let set_by =
            self.0.origin(register).map(|it| SettingPacket { event: it.packet.event, address: it.packet.address });
        CitedRegister { register, field: None, value, text, set_by }
    }

    pub fn field(self, field: RegisterField) -> CitedRegister {
        let whole = self.whole(field.register());
        match whole.register.info().and_then(|info| info.fields.iter().find(|named| named.bits == field.bits())) {
            Some(named) => CitedRegister {
                field: Some(&named.name),
                value: named.value(whole.value),
                text: named.text(whole.value),
                ..whole
            },
            None => whole,
        }
    }

    pub fn viewport(self) -> [CitedRegister; 3] {
        [Register::PA_CL_VPORT_XSCALE, Register::PA_CL_VPORT_YSCALE, Register::PA_CL_VTE_CNTL].map(|it| self.whole(it))
    }

    /// The registers that keep a pixel out, each found by opening all the others.
    pub fn scissors(self, pixel: [u32; 2]) -> Vec<CitedRegister> {
        let keeps_out = |&&&(suspect, _): &&&(Register, u32)| {
            let mut registers = self.0.registers.clone();
            let others = SCISSORS.iter().copied().flatten().filter(|(register, _)| *register != suspect);
            others.for_each(|&(register, open)| registers.set(register, open));
            // A top left corner says whether its bottom right one moves with the window.
            if let Some([_, (corner, _)]) = SCISSORS[1..4].iter().find(|pair| pair[0].0 == suspect) {
                let unmoved = PA_SC_WINDOW_SCISSOR_TL::WINDOW_OFFSET_DISABLE.bits().mask();
                registers.set(*corner, self.0.registers.get(*corner) & unmoved);
            }
            DrawState::decode(&registers).is_ok_and(|state| {
                !state.scissor.holds(pixel) || state.raster.clip_rectangles.is_some_and(|it| !it.passes(pixel))
            })
        };
        SCISSORS
            .iter()
            .copied()
            .flatten()
            .collect::<Vec<_>>()
            .iter()
            .filter(keeps_out)
            .map(|it| self.whole(it.0))
            .collect()
    }

    /// A phrase for what lies beyond a clip or cull distance, and the register that applies it.
    pub fn distance(self, distance: Distance) -> (String, CitedRegister) {
        use PA_CL_CLIP_CNTL::*;
        match distance {
            Distance::Near { zero_to_one } => {
                let plane = if zero_to_one { "0" } else { "-w" };
                (format!("before the near plane, z = {plane}"), self.field(DX_CLIP_SPACE_DEF))
            }
            Distance::Far => ("beyond the far plane, z = w".into(), self.field(ZCLIP_FAR_DISABLE)),
            Distance::DiscardBand { axis, positive } => {
                let axis = usize::from(axis);
                let band = [Register::PA_CL_GB_HORZ_DISC_ADJ, Register::PA_CL_GB_VERT_DISC_ADJ][axis];
                (
                    format!("outside the view, towards {}{}", if positive { '+' } else { '-' }, ['x', 'y'][axis]),
                    self.whole(band),
                )
            }
            Distance::UserPlane { plane, .. } => {
                (format!("behind user clip plane {plane}"), self.field(UCP_ENA_n.nth(plane.into())))
            }
            Distance::Exported { position, channel, .. } => {
                let channel = ['x', 'y', 'z', 'w'][usize::from(channel)];
                (
                    format!("where the distance in pos{position}.{channel} is negative"),
                    self.whole(Register::PA_CL_VS_OUT_CNTL),
                )
            }
        }
    }

    /// Why a colour target, or some of its channels, takes no writes.
    pub fn colour_mask(self, state: &DrawState, index: u8) -> Cause {
        const MODE_NORMAL: u32 = 1;
        const ROP_KEEP: u32 = 0xaa;
        const ALL_CHANNELS: u32 = 0xf;
        let (target, n, registers) = (state.colour[usize::from(index)], u32::from(index), &self.0.registers);
        let [enabled, exported] = [CB_TARGET_MASK::TARGETn_ENABLE.nth(n), CB_SHADER_MASK::OUTPUTn_ENABLE.nth(n)];
        let format = SPI_SHADER_COL_FORMAT::COLn_EXPORT_FORMAT.nth(target.map_or(n, |target| target.export.into()));
        let keeps = registers.field(CB_COLOR_CONTROL::ROP3) == ROP_KEEP
            && !registers.flag(CB_BLENDn_CONTROL::DISABLE_ROP3.at(n));
        let is_partial = target.is_some_and(|target| target.write_mask != 0);
        let masks = |field| if is_partial { registers.field(field) != ALL_CHANNELS } else { !registers.flag(field) };
        let surface = [CB_COLORn_INFO::FORMAT.at(n), CB_COLORn_BASE::BASE_256B.at(n)];
        let reasons = [
            (state.pixel.is_none(), "no pixel program is set", self.whole(Register::SPI_SHADER_PGM_LO_PS)),
            (target.is_none(), "it has no surface", self.field(surface[usize::from(registers.flag(surface[0]))])),
            (
                registers.field(CB_COLOR_CONTROL::MODE) != MODE_NORMAL,
                "the colour block is not in its normal mode",
                self.field(CB_COLOR_CONTROL::MODE),
            ),
            (masks(enabled), "the target mask leaves it out", self.field(enabled)),
            (masks(exported), "the shader mask leaves it out", self.field(exported)),
            (registers.flag(exported) && !registers.flag(format), "its export has no format", self.field(format)),
            (keeps, "the logic operation keeps what is there", self.field(CB_COLOR_CONTROL::ROP3)),
        ];
        let (mut phrases, cited): (Vec<_>, Vec<_>) =
            reasons.into_iter().filter(|reason| reason.0).map(|(_, phrase, cited)| (phrase, cited)).unzip();
        let sentence = match target.filter(|_| is_partial && state.pixel.is_some()) {
            Some(target) => {
                let is_off = |&(channel, _): &(usize, _)| target.write_mask >> channel & 1 == 0;
                let off: Vec<_> =
                    super::fates::CHANNELS.into_iter().enumerate().filter(is_off).map(|it| it.1).collect();
                format!("Writes of {} to colour target {index} are off.", off.join(" and "))
            }
            None if phrases.is_empty() => {
                format!("Writes to colour target {index} are off, since target 0 blends from two sources.")
            }
            None => {
                let last = phrases.pop().unwrap_or_default();
                let others: String = phrases.iter().map(|phrase| format!("{phrase}, and ")).collect();
                format!("Writes to colour target {index} are off: {others}{last}.")
            }
        };
        Cause::of(sentence).citing(cited)
    }
}
