//! The cause of each fate that a primitive or a fragment can have.

use super::{Cause, Citations, CitedPlace};
use crate::capture::EventId;
use crate::gpu::TargetRole;
use crate::interpret::{
    Fate, Origin, Rejection, ScreenPrimitive, ShadedFragment, Suspect, TexelRead, ValueSource, stencil_face,
};
use crate::pm4::field::*;
use crate::pm4::state::{DrawState, Primitive, Scissor};
use crate::pm4::{CompareFunction, Register};
use crate::refusal::{CodeOffset, Stage};

pub(super) const CHANNELS: [&str; 4] = ["red", "green", "blue", "alpha"];
/// How many of the targets that a fragment read are cited.
const MAX_INPUTS: usize = 4;

/// What is known around the fragments of one draw at one pixel.
pub struct FateContext<'a> {
    pub cite: Citations<'a>,
    pub state: &'a DrawState,
    pub role: TargetRole,
    pub pixel: [u32; 2],
    /// The pixel's place in its target, from 0 to 1.
    pub place: [f32; 2],
    /// The draw that last changed the depth here, and what it left.
    pub depth_writer: Option<(EventId, f32)>,
    pub texel: &'a dyn Fn(TexelRead) -> CitedPlace,
}

fn name(primitive: &ScreenPrimitive) -> String {
    match primitive.instance {
        0 => format!("Primitive {}", primitive.number),
        instance => format!("Primitive {} of instance {instance}", primitive.number),
    }
}

fn relation(function: CompareFunction) -> &'static str {
    ["never", "<", "==", "<=", ">", "!=", ">=", "always"][function as usize]
}

fn in_pixel_program(offset: CodeOffset) -> CitedPlace {
    CitedPlace::Instruction { stage: Stage::Pixel, offset }
}

impl Citations<'_> {
    pub fn rejection(self, state: &DrawState, primitive: &ScreenPrimitive, rejection: Rejection) -> Cause {
        let (name, positions) = (name(primitive), primitive.positions);
        let program = [CitedPlace::Program { stage: Stage::Vertex }];
        let format = self.whole(Register::PA_CL_VTE_CNTL);
        match rejection {
            Rejection::NotFinite => match positions.iter().find(|it| it.iter().any(|value| !value.is_finite())) {
                Some(position) => Cause::of(format!("{name} has a vertex at {position:?}.")).at(program),
                None => Cause::of(format!("{name} has a vertex at {:?}, whose w is read as 1/w.", positions[0]))
                    .citing([self.field(PA_CL_VTE_CNTL::VTX_W0_FMT)])
                    .at(program),
            },
            Rejection::Outside(distance) => {
                let (phrase, cited) = self.distance(distance);
                let sentence = format!("{name} lies wholly {phrase}. Its first vertex is at {:?}.", positions[0]);
                Cause::of(sentence).citing([cited]).at(program)
            }
            Rejection::BehindEye => {
                Cause::of(format!("{name} has no vertex with a positive w. Its first is at {:?}.", positions[0]))
                    .citing([format])
                    .at(program)
            }
            Rejection::Degenerate => self.no_area(state, primitive).at(program),
            Rejection::Culled => {
                use PA_SU_SC_MODE_CNTL::*;
                let (face, field) = if primitive.is_front { ("front", CULL_FRONT) } else { ("back", CULL_BACK) };
                let turn =
                    if primitive.is_front == state.raster.front_is_clockwise { "clockwise" } else { "anticlockwise" };
                Cause::of(format!("{name} runs {turn}, which makes it a {face} face, and {face} faces are culled."))
                    .citing([self.field(field), self.field(FACE)])
            }
            Rejection::Killed => Cause::of(format!("{name} is dropped, because rasterisation is off."))
                .citing([self.field(PA_CL_CLIP_CNTL::DX_RASTERIZATION_KILL)]),
        }
    }

    fn no_area(self, state: &DrawState, primitive: &ScreenPrimitive) -> Cause {
        let (name, [a, b, c]) = (name(primitive), primitive.positions);
        let [x, y, _] = state.viewport.scale.map(|scale| scale.get());
        if !(x * y).is_normal() {
            Cause::of(format!("{name} has no area, because the viewport scales x by {x} and y by {y}."))
                .citing(self.viewport())
        } else if state.primitive == Primitive::Points {
            let sizes = [Register::PA_SU_POINT_SIZE, Register::PA_SU_POINT_MINMAX];
            Cause::of(format!("{name} is a point of no size.")).citing(sizes.map(|register| self.whole(register)))
        } else if state.primitive.is_lines() && state.raster.line_width.get() == 0.0 {
            Cause::of(format!("{name} is a line of no width.")).citing([self.field(PA_SU_LINE_CNTL::WIDTH)])
        } else if a == b && b == c {
            Cause::of(format!("{name} has no area: all its vertices are at {a:?}."))
        } else {
            Cause::of(format!("{name} has no area: its vertices are at {a:?}, {b:?} and {c:?}."))
        }
    }

    /// Why primitives that are not dropped still make no fragment.
    pub fn no_pixel(self, state: &DrawState) -> Cause {
        let [[x, y, _], [left, top, _]] = [state.viewport.scale, state.viewport.offset].map(|it| it.map(|it| it.get()));
        let sentence = format!(
            "No primitive covers the centre of a pixel of the target. The viewport is {} x {} at {}, {}.",
            2.0 * x.abs(),
            2.0 * y.abs(),
            left - x.abs(),
            top - y.abs()
        );
        Cause::of(sentence).citing(self.viewport()).at([CitedPlace::Program { stage: Stage::Vertex }])
    }

    pub fn no_primitive(self, state: &DrawState, vertices: u64) -> Cause {
        Cause::of(format!("The draw's {vertices} vertices complete no primitive of the type {:?}.", state.primitive))
            .citing([self.field(VGT_PRIMITIVE_TYPE::PRIM_TYPE)])
    }

    pub fn no_instance(self) -> Cause {
        Cause::of("The draw has no instances.").citing([self.whole(Register::VGT_NUM_INSTANCES)])
    }

    pub fn dropped_by_program(self) -> Cause {
        Cause::of("The vertex program exports null primitives, or none.")
            .at([CitedPlace::Program { stage: Stage::Vertex }])
    }
}

impl FateContext<'_> {
    pub fn cause(&self, fragment: &ShadedFragment, fate: &Fate) -> Cause {
        let (Self { cite, state, pixel, .. }, name) = (self, name(&fragment.primitive));
        match *fate {
            Fate::Rejected(rejection) => cite.rejection(state, &fragment.primitive, rejection),
            Fate::Clipped(distance) => {
                let (phrase, cited) = cite.distance(distance);
                Cause::of(format!("{name} is clipped: here it lies {phrase}.")).citing([cited])
            }
            Fate::Scissored => {
                let Scissor { start: [left, top], end: [right, bottom] } = state.scissor;
                Cause::of(match state.scissor.holds(*pixel) {
                    true => format!("{name} is kept out by the clip rectangles."),
                    false => {
                        format!("{name} is outside the scissor, which runs from {left}, {top} to {right}, {bottom}.")
                    }
                })
                .citing(cite.scissors(*pixel))
            }
            Fate::Discarded(offset) => Cause::of(format!("{name} is discarded by the pixel program at {offset}."))
                .at([in_pixel_program(offset)]),
            Fate::OutOfBounds { stored } => {
                let [least, most] = state.depth_stencil.bounds.unwrap_or_default().map(|bound| bound.get());
                let bounds = [Register::DB_DEPTH_BOUNDS_MIN, Register::DB_DEPTH_BOUNDS_MAX].map(|it| cite.whole(it));
                Cause::of(format!("{name} fails the depth bounds test: {stored} is stored, outside {least} to {most}."))
                    .citing(bounds)
            }
            Fate::FailedStencil { stored } => self.failed_stencil(fragment, stored),
            Fate::FailedDepth { stored } => {
                let (depth, test) = (fragment.depth, relation(state.depth_stencil.depth_compare));
                let writer = self.depth_writer.filter(|&(_, left)| left == stored).map(|(event, _)| event);
                let surface = state.depth.and_then(|target| target.depth);
                Cause::of(format!(
                    "{name} fails the depth test ({test}): its depth is {depth}, and {stored} is stored."
                ))
                .citing([cite.field(DB_DEPTH_CONTROL::ZFUNC)])
                .at(surface.map(|surface| CitedPlace::Tested {
                    surface: surface.base,
                    pixel: *pixel,
                    writer,
                }))
            }
            Fate::Masked => self.masked().after(&format!("{name} passes the tests.")),
            Fate::Unchanged => self.with_origin(self.unchanged(&name), fragment),
            Fate::Written => self.with_origin(self.written(&name), fragment),
            Fate::Unknown(ref refusal) => {
                Cause::of(format!("{name} cannot be shaded on the interpreter: {}.", refusal.message))
                    .at(refusal.offset.map(in_pixel_program))
            }
        }
    }

    fn failed_stencil(&self, fragment: &ShadedFragment, stored: u8) -> Cause {
        use {DB_DEPTH_CONTROL::*, DB_STENCILREFMASK::*, DB_STENCILREFMASK_BF::*};
        let Some(face) = stencil_face(self.state, fragment) else { return Cause::default() };
        let is_back = !fragment.primitive.is_front && self.cite.0.registers.flag(BACKFACE_ENABLE);
        let fields = if is_back { [STENCILFUNC_BF, STENCILTESTVAL_BF] } else { [STENCILFUNC, STENCILTESTVAL] };
        let mask = if face.read_mask == u8::MAX { String::new() } else { format!(", mask {:#04x}", face.read_mask) };
        let sentence = format!(
            "{} fails the stencil test ({}{mask}): the reference is {}, and {stored} is stored.",
            name(&fragment.primitive),
            relation(face.compare),
            self.cite.0.registers.field(fields[1])
        );
        let tested = |surface| CitedPlace::Tested { surface, pixel: self.pixel, writer: None };
        Cause::of(sentence).citing(fields.map(|field| self.cite.field(field))).at(self
            .state
            .depth
            .and_then(|target| target.stencil)
            .map(|surface| tested(surface.base)))
    }

    fn masked(&self) -> Cause {
        match self.role {
            TargetRole::Colour(index) => self.cite.colour_mask(self.state, index),
            TargetRole::Depth => Cause::of("Depth writes are off.")
                .citing([DB_DEPTH_CONTROL::Z_WRITE_ENABLE, DB_DEPTH_CONTROL::Z_ENABLE].map(|it| self.cite.field(it))),
            TargetRole::Stencil => Cause::of("The stencil operation keeps what is there.")
                .citing([Register::DB_STENCIL_CONTROL, Register::DB_STENCILREFMASK].map(|it| self.cite.whole(it))),
        }
    }

    fn unchanged(&self, name: &str) -> Cause {
        use CB_BLENDn_CONTROL::*;
        match self.role {
            TargetRole::Colour(index) if self.state.colour[usize::from(index)].is_some_and(|it| it.blend.is_some()) => {
                Cause::of(format!("{name} is blended to no change."))
                    .citing([COLOR_SRCBLEND, COLOR_DESTBLEND].map(|field| self.cite.field(field.at(index.into()))))
            }
            _ => Cause::of(format!("{name} writes the value that is there already.")),
        }
    }

    fn written(&self, name: &str) -> Cause {
        let TargetRole::Colour(index) = self.role else { return Cause::of(format!("{name} is written.")) };
        let target = self.state.colour[usize::from(index)];
        let is_blended = target.is_some_and(|target| target.blend.is_some());
        let lead = format!("{name} is {}.", if is_blended { "blended in" } else { "written" });
        let leaves_out = |channel: usize| {
            target.is_some_and(|it| it.write_mask >> channel & 1 == 0 && it.select[channel].channel().is_some())
        };
        if (0..4).any(leaves_out) { self.masked().after(&lead) } else { Cause::of(lead) }
    }

    /// Adds where a suspect value came from, and which pixels of other targets the program read.
    fn with_origin(&self, mut cause: Cause, fragment: &ShadedFragment) -> Cause {
        let mut cited = Vec::new();
        if let Some(Origin { suspect, channel, instruction, source }) = &fragment.origin {
            let (phrase, place) = match *source {
                ValueSource::Texel(read) => {
                    cited.push(read.image.base);
                    ("reads from a texel".to_owned(), Some((self.texel)(read)))
                }
                ValueSource::Image(image) => {
                    let phrase = "gets from an image, though no texel that it reads has it";
                    (phrase.to_owned(), Some(CitedPlace::Memory { address: image.base }))
                }
                ValueSource::Memory(address) => ("loads from memory".to_owned(), Some(CitedPlace::Memory { address })),
                ValueSource::OutOfRange => ("gets from a load that is out of range".to_owned(), None),
                ValueSource::Attribute { index, channel } => {
                    let phrase = format!("takes from attr{index}.{}", ['x', 'y', 'z', 'w'][usize::from(channel & 3)]);
                    cause.registers.push(self.cite.whole(Register::SPI_PS_INPUT_CNTL_0.plus(index.into())));
                    (phrase, Some(CitedPlace::Program { stage: Stage::Vertex }))
                }
                ValueSource::UserData(word) => {
                    cause.registers.insert(0, self.cite.whole(Register::SPI_SHADER_USER_DATA_PS_0.plus(word.into())));
                    (format!("takes from user data word {word}"), None)
                }
                ValueSource::Computed => ("makes".to_owned(), None),
            };
            let value = match suspect {
                Suspect::NaN => "NaN",
                Suspect::Infinity => "infinite",
                Suspect::Zero => "0",
            };
            let channel = CHANNELS[*channel];
            cause.sentence += &format!(" Its {channel} is {value}, which the instruction at {instruction} {phrase}.");
            cause.places.extend(place.into_iter().chain([in_pixel_program(*instruction)]));
        }
        for read in &fragment.texels {
            if cited.len() < MAX_INPUTS && !cited.contains(&read.image.base) {
                let same_image = fragment.texels.iter().filter(|other| other.image.base == read.image.base);
                let nearest = same_image.min_by(|a, b| self.distance_to(a).total_cmp(&self.distance_to(b)));
                let place = (self.texel)(*nearest.unwrap_or(read));
                if matches!(place, CitedPlace::Texel { writer: Some(_), .. }) {
                    cited.push(read.image.base);
                    cause.places.push(place);
                }
            }
        }
        cause
    }

    /// How far a texel is from lying under the pixel, if its image were stretched over the target.
    fn distance_to(&self, read: &TexelRead) -> f32 {
        let extent = [read.image.width, read.image.height].map(|side| (side >> read.texel.level.min(31)).max(1) as f32);
        (0..2).map(|axis| ((read.texel.position[axis] as f32 + 0.5) / extent[axis] - self.place[axis]).abs()).sum()
    }
}
