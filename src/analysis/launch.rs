//! What the hardware puts in a wave's registers before its first instruction.
//!
//! [`Inputs::fields`] is the only place that knows the layout. The translator and the interpreter each supply the
//! values, one as SSA nodes and the other as numbers.

use super::{Program, ProgramSetup};
use crate::isa::{ExportTarget, Fields, Sgpr, Vgpr, WaveRegister};
use crate::pm4::Mode;
use crate::pm4::state::{DispatchState, ImageChoices, PixelStage, StageProgram, VertexMode};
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
    pub images: ImageChoices,
}

/// The part of a [`LaunchState`] that differs by stage. [`PixelStage`] and [`DispatchState`] explain the fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Inputs {
    Vertex(VertexMode),
    Pixel { layout: u16, integer_facing: bool, position_at_corner: bool, lds_bytes: u32 },
    Group(GroupInputs),
    Compute { group_size: [u16; 3], group_id: [bool; 3], group_info: bool, lds_bytes: u32 },
}

/// A hull, geometry or vertex program that runs in whole groups, whose threads each start from a [`ThreadLaunch`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct GroupInputs {
    pub stage: Stage,
    /// The program has eight SGPRs before its user data, and starts with all lanes active. Only the VS stage does not.
    pub is_merged: bool,
    /// A whole number of waves.
    pub threads: u16,
    pub lds_bytes: u32,
    /// The geometry messages of one thread that are kept.
    pub messages: u16,
}

/// The registers that one thread of a group starts with.
#[derive(Clone, Copy, Debug, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct ThreadLaunch {
    /// s2 to s4 of a merged program, or the SGPRs after another's user data. Those of a wave's first thread count.
    pub scalars: [u32; 7],
    /// The thread's bit of EXEC.
    pub active: u32,
    pub vectors: [u32; 9],
}

/// What one thread of a group leaves: four words for each target, then a count of geometry messages and the messages.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ThreadOutputs {
    /// In rising order.
    pub targets: Vec<ExportTarget>,
    pub messages: u32,
}

impl ThreadOutputs {
    /// A primitive export is stored with this bit flipped, so that a thread which exports none leaves a null primitive.
    pub const NULL_PRIMITIVE: u32 = 1 << 31;

    pub fn new(program: &Program, inputs: GroupInputs) -> Self {
        let exports = program.reachable().filter_map(|instruction| match instruction.fields {
            Fields::Export(export) => Some(export.target),
            _ => None,
        });
        let is_kept = |target: &_| {
            matches!(target, ExportTarget::Position(_) | ExportTarget::Parameter(_) | ExportTarget::Primitive)
        };
        let mut targets: Vec<_> = exports.filter(is_kept).collect();
        targets.sort_unstable();
        targets.dedup();
        Self { targets, messages: inputs.messages.into() }
    }

    pub fn word_of(&self, target: ExportTarget) -> Option<u32> {
        self.targets.binary_search(&target).ok().map(|index| 4 * index as u32)
    }

    pub fn message_count_word(&self) -> u32 {
        4 * self.targets.len() as u32
    }

    pub fn words(&self) -> u32 {
        self.message_count_word() + 1 + self.messages
    }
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
    /// The bit of the sample that is being rasterised, or 0 in a helper pixel.
    SampleMask,
    GroupId(u8),
    ThreadId(u8),
    WaveInGroup,
    IsFirstWave,
    /// A word of [`ThreadLaunch::scalars`], and of its `vectors`.
    GroupScalar(u8),
    GroupVector(u8),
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
            Stage::Vertex => Inputs::Vertex(VertexMode::Passthrough),
            stage @ (Stage::Hull | Stage::Geometry) => {
                let threads = setup.wave.lanes() as u16;
                Inputs::Group(GroupInputs { stage, is_merged: true, threads, lds_bytes: 16 << 10, messages: 64 })
            }
            Stage::Pixel => Inputs::Pixel {
                layout: PIXEL_LAYOUT,
                integer_facing: true,
                position_at_corner: false,
                lds_bytes: 4 << 10,
            },
            Stage::Compute => {
                Inputs::Compute { group_size: [64, 1, 1], group_id: [true; 3], group_info: true, lds_bytes: 16 << 10 }
            }
        };
        Self {
            inputs,
            scratch_bytes: 1 << 10,
            first_shared_vgpr: None,
            mode: Mode::USUAL,
            images: ImageChoices::default(),
        }
    }
}

impl Inputs {
    /// A draw without a pixel program has no pixel inputs.
    pub fn pixel(stage: Option<&PixelStage>) -> Self {
        Self::Pixel {
            layout: stage.map_or(0, |stage| stage.input_layout),
            integer_facing: stage.is_some_and(|stage| !stage.front_face_is_float),
            position_at_corner: stage.is_some_and(|stage| stage.position_at_corner),
            lds_bytes: stage.map_or(0, |stage| stage.lds_bytes),
        }
    }

    pub fn compute(&DispatchState { group_size, group_id, group_info, lds_bytes, .. }: &DispatchState) -> Self {
        Self::Compute { group_size, group_id, group_info, lds_bytes }
    }

    pub fn stage(self) -> Stage {
        match self {
            Self::Vertex(_) => Stage::Vertex,
            Self::Pixel { .. } => Stage::Pixel,
            Self::Group(group) => group.stage,
            Self::Compute { .. } => Stage::Compute,
        }
    }

    /// The size of a workgroup, if the host runs the program as compute.
    pub fn group_size(self) -> Option<[u16; 3]> {
        match self {
            Self::Compute { group_size, .. } => Some(group_size),
            Self::Group(group) => Some([group.threads, 1, 1]),
            Self::Vertex(_) | Self::Pixel { .. } => None,
        }
    }

    pub fn lds_bytes(self) -> u32 {
        match self {
            Self::Compute { lds_bytes, .. } | Self::Pixel { lds_bytes, .. } => lds_bytes,
            Self::Group(group) => group.lds_bytes,
            Self::Vertex(_) => 0,
        }
    }

    /// The number of threads in a workgroup; 1 without one.
    pub fn threads(self) -> u32 {
        let Some(group_size) = self.group_size() else { return 1 };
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
            Self::Group(group) => {
                let (first, count) = if group.is_merged { (2, 3) } else { (setup.user_sgprs, 7) };
                let system = StageProgram::SYSTEM_SGPRS.map(|number| (s(number), 0, System(number)));
                fields.extend(system.into_iter().filter(|_| group.is_merged));
                fields.extend((0..count).map(|word| (s(first + word), 0, GroupScalar(word))));
                fields.extend((0..9).map(|word| (v(word), 0, GroupVector(word))));
            }
            Self::Pixel { layout, integer_facing, position_at_corner, .. } => {
                let [front, back] = if integer_facing { [1, 0] } else { [1.0, -1.0].map(f32::to_bits) };
                // One sample is rasterised at a time, so its barycentrics, the centre's and the centroid's are equal.
                let values = (0..16u8).filter(|bit| layout >> bit & 1 != 0).flat_map(|bit| match bit {
                    0..=2 | 4..=6 => [0, 1].map(|axis| Barycentric { perspective: bit < 4, axis }).into(),
                    3 => [0, 1, 2].map(PullModel).into(),
                    8 | 9 if position_at_corner => vec![PixelFloat(bit - 8)],
                    8..=11 => vec![Position(bit - 8)],
                    12 => vec![Facing { front, back }],
                    13 => vec![System(StageProgram::ANCILLARY)],
                    14 => vec![SampleMask],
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
