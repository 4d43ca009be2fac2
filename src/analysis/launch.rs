//! What the hardware puts in a wave's registers before its first instruction.
//!
//! [`Inputs::fields`] is the only place that knows the layout. The translator and the interpreter each supply the
//! values, one as SSA nodes and the other as numbers.

use super::ProgramSetup;
use crate::isa::{Sgpr, Vgpr, WaveRegister};
use crate::pm4::Mode;
use crate::pm4::state::{DispatchState, PixelStage, StageProgram, VertexMode};
use crate::refusal::Stage;

/// The state that decides what a program finds in its registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LaunchState {
    pub inputs: Inputs,
    /// The size of one lane's scratch memory.
    pub scratch_bytes: u32,
    /// The first shared VGPR, if the program is wave64 and has any.
    pub first_shared_vgpr: Option<u16>,
    pub mode: Mode,
}

/// The part of a [`LaunchState`] that differs by stage. [`PixelStage`] and [`DispatchState`] explain the fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Inputs {
    Vertex(VertexMode),
    Pixel { layout: u16, integer_facing: bool, position_at_corner: bool },
    Compute { group_size: [u16; 3], group_id: [bool; 3], group_info: bool, lds_bytes: u32 },
}

/// A value that the hardware supplies. An axis counts x, y, z, w, or i, j.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LaunchValue {
    Constant(u32),
    UserData(u8),
    /// A word of [`StageProgram::system_sgprs`].
    System(u8),
    VertexIndex,
    Instance,
    /// The number of vertices, and of primitives, in an NGG group.
    VertexCount,
    PrimitiveCount,
    /// The lane that holds this corner of the lane's primitive.
    Corner(u8),
    Barycentric {
        perspective: bool,
        axis: u8,
    },
    /// The pull model's i/w, j/w or 1/w.
    PullModel(u8),
    /// The position at the pixel's centre.
    Position(u8),
    /// The pixel's column or row, as a float or as an integer.
    PixelFloat(u8),
    PixelInteger(u8),
    Facing {
        front: u32,
        back: u32,
    },
    /// The sample mask, which is 0 in a helper pixel.
    Coverage,
    GroupId(u8),
    ThreadId(u8),
    WaveInGroup,
    IsFirstWave,
}

/// A register starts as the OR of its fields, each a value shifted left by so many bits.
pub type LaunchField = (WaveRegister, u32, LaunchValue);

impl LaunchState {
    /// The plainest state, for a program that comes with no draw.
    pub fn assumed(setup: ProgramSetup) -> Self {
        /// The barycentrics, the position, the facing and the rest, as radeonsi enables them.
        const PIXEL_LAYOUT: u16 = 0xff77;
        let inputs = match setup.stage {
            Stage::Vertex if setup.first_user_sgpr == 0 => Inputs::Vertex(VertexMode::Legacy),
            Stage::Hull | Stage::Geometry | Stage::Vertex => Inputs::Vertex(VertexMode::Passthrough),
            Stage::Pixel => Inputs::Pixel { layout: PIXEL_LAYOUT, integer_facing: true, position_at_corner: false },
            Stage::Compute => {
                Inputs::Compute { group_size: [64, 1, 1], group_id: [true; 3], group_info: true, lds_bytes: 16 << 10 }
            }
        };
        Self { inputs, scratch_bytes: 1 << 10, first_shared_vgpr: None, mode: Mode::USUAL }
    }
}

impl Inputs {
    /// A draw without a pixel program has no pixel inputs.
    pub fn pixel(stage: Option<&PixelStage>) -> Self {
        Self::Pixel {
            layout: stage.map_or(0, |stage| stage.input_layout),
            integer_facing: stage.is_some_and(|stage| !stage.front_face_is_float),
            position_at_corner: stage.is_some_and(|stage| stage.position_at_corner),
        }
    }

    pub fn compute(&DispatchState { group_size, group_id, group_info, lds_bytes, .. }: &DispatchState) -> Self {
        Self::Compute { group_size, group_id, group_info, lds_bytes }
    }

    /// The number of threads in a workgroup; 1 outside a dispatch.
    pub fn threads(self) -> u32 {
        let Self::Compute { group_size, .. } = self else { return 1 };
        group_size.into_iter().fold(1u32, |threads, side| threads.saturating_mul(side.into()))
    }

    /// Lists every register that the hardware sets, except EXEC.
    pub fn fields(self, setup: ProgramSetup) -> Vec<LaunchField> {
        use LaunchValue::*;
        let (s, v) = (|number| WaveRegister::Scalar(Sgpr(number)), |number| WaveRegister::Vector(Vgpr(number)));
        let user_data = (0..setup.user_sgprs).map(|word| (s(setup.first_user_sgpr + word), 0, UserData(word)));
        let mut fields: Vec<_> = user_data.collect();
        match self {
            Self::Vertex(VertexMode::Legacy) => fields.extend([(v(0), 0, VertexIndex), (v(3), 0, Instance)]),
            Self::Vertex(mode) => {
                fields.extend(StageProgram::SYSTEM_SGPRS.map(|number| (s(number), 0, System(number))));
                // These are Mesa's gs_tg_info and merged_wave_info, for a group of one wave.
                fields.extend([(s(2), 12, VertexCount), (s(2), 22, PrimitiveCount)]);
                fields.extend([(s(3), 0, VertexCount), (s(3), 8, PrimitiveCount), (s(3), 28, Constant(1))]);
                fields.extend(match mode {
                    VertexMode::Passthrough => [(v(0), 0, Corner(0)), (v(0), 10, Corner(1)), (v(0), 20, Corner(2))],
                    _ => [(v(0), 0, Corner(0)), (v(0), 16, Corner(1)), (v(1), 0, Corner(2))],
                });
                fields.extend([1, 2, 3].map(|number| (v(number), 0, Constant(0))));
                fields.extend([(v(5), 0, VertexIndex), (v(8), 0, Instance)]);
            }
            Self::Pixel { layout, integer_facing, position_at_corner } => {
                let [front, back] = if integer_facing { [1, 0] } else { [1.0, -1.0].map(f32::to_bits) };
                // There is one sample, so its barycentrics, the centre's and the centroid's are equal.
                let values = (0..16u8).filter(|bit| layout >> bit & 1 != 0).flat_map(|bit| match bit {
                    0..=2 | 4..=6 => [0, 1].map(|axis| Barycentric { perspective: bit < 4, axis }).into(),
                    3 => [0, 1, 2].map(PullModel).into(),
                    8 | 9 if position_at_corner => vec![PixelFloat(bit - 8)],
                    8..=11 => vec![Position(bit - 8)],
                    12 => vec![Facing { front, back }],
                    14 => vec![Coverage],
                    15 => vec![PixelInteger(0)],
                    _ => vec![Constant(0)],
                });
                for (value, number) in values.zip(0..) {
                    fields.push((v(number), 0, value));
                    fields.extend((value == PixelInteger(0)).then_some((v(number), 16, PixelInteger(1))));
                }
            }
            Self::Compute { group_size, group_id, group_info, .. } => {
                let mut next = setup.user_sgprs;
                for (axis, (size, has_id)) in (0..).zip(group_size.into_iter().zip(group_id)) {
                    fields.push((v(axis), 0, if size > 1 { ThreadId(axis) } else { Constant(0) }));
                    fields.extend(has_id.then_some((s(next), 0, GroupId(axis))));
                    next += u8::from(has_id);
                }
                // The wave's number appears twice: as its ordered-append term, and as itself.
                let waves = Constant(self.threads().div_ceil(setup.wave.lanes()));
                let info = [(0, waves), (6, WaveInGroup), (20, WaveInGroup), (31, IsFirstWave)];
                fields.extend(info.into_iter().filter(|_| group_info).map(|(shift, value)| (s(next), shift, value)));
            }
        }
        fields
    }
}
