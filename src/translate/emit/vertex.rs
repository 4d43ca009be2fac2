//! A vertex module's entry point. It also does the fixed-function work that wgpu lacks: wide points, rectangles,
//! clip and cull distances, and viewports of any size.

use naga::{Binding, BuiltIn, FunctionResult};

use super::entry_point::{EntryPointBuilder, ResultMember, location, varying_binding};
use super::expr::{Expr, ScalarType};
use super::globals::Global;
use super::rectangle;
use crate::isa::micro::ExportTarget;
use crate::pm4::state::Distance;
use crate::translate::Form;
use crate::translate::bind::constants::header;
use crate::translate::graph::Input;
use crate::translate::interface::Expansion;
use crate::translate::link::{Varying, VertexLink};

/// In a primitive export: the primitive is not drawn.
const NULL_PRIMITIVE: u32 = 1 << 31;
/// What a cull distance becomes at a vertex that it keeps, and at one that it does not. Interpolated, the result
/// is negative only where all of a primitive's vertices are culled.
const KEPT: f32 = 1.0;
const CULLED: f32 = -1e-20;

/// Gives what one vertex exported to a target.
type VertexExports<'f, 'a> = &'f dyn Fn(ExportTarget) -> [Expr<'a>; 4];

/// What the host's rasteriser takes from a vertex.
pub struct HostVertex<'a> {
    pub position: [Expr<'a>; 4],
    /// The varyings, without the last ones, which hold distances.
    pub varyings: Vec<[Expr<'a>; 4]>,
    /// In the order of [`VertexLink::all_distances`].
    pub distances: Vec<Expr<'a>>,
}

impl<'a> EntryPointBuilder<'a> {
    pub fn vertex(&self, link: &VertexLink) -> Option<FunctionResult> {
        let index = self.built_in("vertex", BuiltIn::VertexIndex, ScalarType::Unsigned, 1);
        self.supply(Global::Input(Input::Instance), || {
            self.built_in("instance_index", BuiltIn::InstanceIndex, ScalarType::Unsigned, 1)
        });
        let HostVertex { position, mut varyings, distances } = match link.expansion {
            Expansion::Rectangles => self.corner_of_rectangle(index, link),
            _ if self.lifted.form == Form::Primitive => {
                self.run_group(self.indices());
                self.named_vertex(index % 3, link)
            }
            Expansion::Points => self.shaded(index >> 2, Some(index), link),
            Expansion::None | Expansion::Triangles => self.shaded(index, None, link),
        };
        let (culls, distances) = distances.split_at(link.culls.len());
        let position =
            self.dropped(position, culls.iter().fold(self.code.truth(false), |any, cull| any | cull.below(0.0)));
        let (clips, distances) = distances.split_at(link.clips.len());
        let padded = |four: &[Expr<'a>]| [0, 1, 2, 3].map(|part| *four.get(part).unwrap_or(&self.code.float(KEPT)));
        varyings.extend(distances.chunks(4).map(padded));

        let binding = Binding::BuiltIn(BuiltIn::Position { invariant: true });
        let mut outputs = vec![ResultMember { name: "position".into(), binding, parts: position.into() }];
        for ((&varying, parts), at) in link.varyings.iter().zip(varyings).zip(0..) {
            let (binding, kind) = varying_binding(varying, at);
            outputs.push(ResultMember {
                name: format!("varying_{at}"),
                binding,
                parts: parts.map(|part| part.bits_as(kind)).into(),
            });
        }
        if !clips.is_empty() {
            let binding = Binding::BuiltIn(BuiltIn::ClipDistances);
            outputs.push(ResultMember { name: "clips".into(), binding, parts: clips.into() });
        }
        self.finish(outputs)
    }

    /// The guest indices of this host vertex's triangle or rectangle.
    fn indices(&self) -> [Expr<'a>; 3] {
        self.code.argument("indices", ScalarType::Unsigned, 3, Some(location(0, None, None))).parts()
    }

    fn shaded(&self, index: Expr<'a>, point_corner: Option<Expr<'a>>, link: &VertexLink) -> HostVertex<'a> {
        self.supply(Global::Input(Input::VertexIndex(0)), || index);
        self.run();
        self.gather(&|target| self.exported(target, 0), point_corner, link)
    }

    fn corner_of_rectangle(&self, index: Expr<'a>, link: &VertexLink) -> HostVertex<'a> {
        let indices = self.indices();
        let vertices = if self.lifted.form == Form::Primitive {
            self.run_group(indices);
            [0, 1, 2].map(|corner| self.named_vertex(self.code.word(corner), link))
        } else {
            indices.map(|index| self.shaded(index, None, link))
        };
        let table = Expansion::CORNERS.iter().rev().fold(0, |table, corner| table << 2 | corner);
        let corner = self.code.word(table) >> ((index % Expansion::CORNERS.len() as u32) << 1);
        rectangle::corner(vertices, [0, 1].map(|bit| corner.field(bit, 1).differs(0)), link)
    }

    /// Runs the NGG group of a program in primitive form.
    fn run_group(&self, indices: [Expr<'a>; 3]) {
        for (lane, index) in (0..).zip(indices) {
            self.supply(Global::Input(Input::VertexIndex(lane)), || index);
        }
        self.exported_primitive().store(NULL_PRIMITIVE);
        self.run();
    }

    fn exported_primitive(&self) -> Expr<'a> {
        self.globals.get(self.code, Global::Export(ExportTarget::Primitive, 0)).at(0)
    }

    /// The vertex in the lane that the group's primitive names for this corner.
    fn named_vertex(&self, corner: Expr<'a>, link: &VertexLink) -> HostVertex<'a> {
        let primitive = self.exported_primitive().load();
        let named = (primitive >> (corner * 10)) & 0x1ff;
        let exported = |target| {
            let lanes = (1..3).filter(|&lane| self.globals.is_declared(Global::Export(target, lane)));
            lanes.fold(self.exported(target, 0), |others, lane| {
                let (own, is_named) = (self.exported(target, lane), named.equals(u32::from(lane)));
                [0, 1, 2, 3].map(|part| is_named.pick(own[part], others[part]))
            })
        };
        let vertex = self.gather(&exported, None, link);
        HostVertex { position: self.dropped(vertex.position, primitive.at_least(NULL_PRIMITIVE)), ..vertex }
    }

    /// A primitive is dropped by putting all of its vertices in one place.
    fn dropped(&self, position: [Expr<'a>; 4], is_dropped: Expr<'a>) -> [Expr<'a>; 4] {
        [0, 1, 2, 3].map(|part| is_dropped.pick(f32::from(part == 3), position[part]))
    }

    /// Bit 0 of `point_corner` is right, and bit 1 is down.
    fn gather(
        &self,
        exported: VertexExports<'_, 'a>,
        point_corner: Option<Expr<'a>>,
        link: &VertexLink,
    ) -> HostVertex<'a> {
        let [zero, one] = [0.0, 1.0].map(|number| self.code.float(number));
        let corner = point_corner.map(|corner| [0, 1].map(|bit| corner.field(bit, 1).convert(ScalarType::Float)));
        let clip @ [_, _, z, w] = self.clip_position(exported(ExportTarget::Position(0)), link);
        let position = self.host_position(clip, corner, exported, link);
        let varyings = link.varyings.iter().filter_map(|&varying| match varying {
            Varying::Parameter(index, _) => Some(exported(ExportTarget::Parameter(index))),
            Varying::Sprite => corner.map(|[s, t]| [s, t, zero, one]),
            Varying::Depth => {
                let [scale, offset] = [0, 1].map(|word| self.constant(header::WINDOW_DEPTH + word).float());
                Some([z * scale + w * offset, position[2], zero, w])
            }
            Varying::Distances(_) => None,
        });
        let distances = link.all_distances().map(|kind| self.distance(kind, clip, exported));
        HostVertex { position, varyings: varyings.collect(), distances: distances.collect() }
    }

    fn clip_position(&self, [x, y, z, w]: [Expr<'a>; 4], link: &VertexLink) -> [Expr<'a>; 4] {
        let format = link.position_format;
        // A program that gives window coordinates may leave w out.
        let w = if format.xy_divided { w.above(0.0).pick(w, 1.0) } else { w };
        let w = if format.w_is_reciprocal { w.equals(1.0).pick(w, self.code.float(1.0) / w) } else { w };
        let undivided = |part: Expr<'a>, is_divided| if is_divided { part * w } else { part };
        [undivided(x, format.xy_divided), undivided(y, format.xy_divided), undivided(z, format.z_divided), w]
    }

    fn host_position(
        &self,
        clip: [Expr<'a>; 4],
        point_corner: Option<[Expr<'a>; 2]>,
        exported: VertexExports<'_, 'a>,
        link: &VertexLink,
    ) -> [Expr<'a>; 4] {
        let float = |position| self.constant(position).float();
        let (mut parts, w) = (clip, clip[3]);
        for (part, axis) in parts.iter_mut().zip(0..3) {
            *part = *part * float(header::POSITION_SCALE + axis) + w * float(header::POSITION_OFFSET + axis);
        }
        if let Some(corner) = point_corner {
            let size = match link.point_size {
                Some(export) => {
                    let size = exported(ExportTarget::Position(export))[0];
                    [size.clamp(float(header::POINT_SIZE + 1), float(header::POINT_SIZE + 2)); 2]
                }
                None => [header::POINT_SIZE, header::POINT_HEIGHT].map(float),
            };
            for axis in 0..2 {
                let step = size[axis] * float(header::PIXEL_STEP + axis as u32);
                parts[axis] = parts[axis] + (corner[axis] - 0.5) * step * w;
            }
        }
        parts
    }

    fn distance(
        &self,
        distance: Distance,
        clip @ [_, _, z, w]: [Expr<'a>; 4],
        exported: VertexExports<'_, 'a>,
    ) -> Expr<'a> {
        let value = match distance {
            Distance::Near { zero_to_one: true } => z,
            Distance::Near { zero_to_one: false } => w + z,
            Distance::Far => w - z,
            Distance::DiscardBand { axis, positive } => {
                let (edge, part) = (w * self.constant(header::DISCARD_BAND + u32::from(axis)), clip[usize::from(axis)]);
                if positive { edge - part } else { edge + part }
            }
            Distance::UserPlane { plane, .. } => {
                let terms = clip.into_iter().zip(header::USER_PLANES + 4 * u32::from(plane)..);
                terms.fold(self.code.float(0.0), |sum, (part, at)| sum + part * self.constant(at))
            }
            Distance::Exported { position, channel, .. } => {
                exported(ExportTarget::Position(position))[usize::from(channel)]
            }
        };
        if distance.culls() { value.below(0.0).pick(CULLED, KEPT) } else { value }
    }
}
