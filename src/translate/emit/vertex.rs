//! A vertex module's entry point. It also does the fixed-function work that wgpu lacks: wide points and lines, rectangles,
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
use crate::translate::link::{Varying, VertexLink, Weighting};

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

impl<'a> HostVertex<'a> {
    fn chosen([a, b, c]: [Self; 3], number: Expr<'a>) -> Self {
        let (is_first, is_second) = (number.equals(0), number.equals(1));
        let pick = |a: Expr<'a>, b: Expr<'a>, c: Expr<'a>| is_first.pick(a, is_second.pick(b, c));
        let four = |a: [Expr<'a>; 4], b: [Expr<'a>; 4], c: [Expr<'a>; 4]| [0, 1, 2, 3].map(|n| pick(a[n], b[n], c[n]));
        Self {
            position: four(a.position, b.position, c.position),
            varyings: (0..a.varyings.len()).map(|n| four(a.varyings[n], b.varyings[n], c.varyings[n])).collect(),
            distances: (0..a.distances.len()).map(|n| pick(a.distances[n], b.distances[n], c.distances[n])).collect(),
        }
    }
}

fn needs_vertices(link: &VertexLink) -> bool {
    link.varyings.iter().any(|varying| matches!(varying, Varying::AtVertex(..) | Varying::Barycentrics(_)))
}

impl<'a> EntryPointBuilder<'a> {
    pub fn vertex(&self, link: &VertexLink, attributes: usize) -> Option<FunctionResult> {
        for at in 0..attributes as u32 {
            self.supply(Global::Fetched(at), || {
                self.code.argument(&format!("attribute_{at}"), ScalarType::Unsigned, 4, Some(location(at, None, None)))
            });
        }
        let index = self.built_in("vertex", BuiltIn::VertexIndex, ScalarType::Unsigned, 1);
        self.supply(Global::Input(Input::Instance), || {
            self.built_in("instance_index", BuiltIn::InstanceIndex, ScalarType::Unsigned, 1)
        });
        let HostVertex { position, mut varyings, distances } = match link.expansion {
            Expansion::Rectangles => self.corner_of_rectangle(index, link),
            Expansion::Triangles if self.lifted.form == Form::Primitive && !needs_vertices(link) => {
                self.run_group(self.indices());
                self.named_vertex(index % 3, link)
            }
            Expansion::Triangles => HostVertex::chosen(self.whole_primitive(link), index % 3),
            Expansion::Lines => HostVertex::chosen(self.whole_primitive(link), index % 2),
            Expansion::WideLines => self.corner_of_line(index, link),
            Expansion::Points => self.shaded(index >> 2, Some(index), link),
            Expansion::None => self.shaded(index, None, link),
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
        let mut vertex = self.gather(&|target| self.exported(target, 0), point_corner, link);
        if let Some(at) = link.varyings.iter().position(|&varying| varying == Varying::Records) {
            // The first word of a buffer's record is its start.
            let records = self.constant(self.lifted.binder.layout.buffers) >> 2;
            vertex.varyings[at] = [records + index * link.record_words; 4];
        }
        vertex
    }

    /// The primitive's three vertices, each with the varyings that need all of them.
    fn whole_primitive(&self, link: &VertexLink) -> [HostVertex<'a>; 3] {
        let indices = self.indices();
        let mut vertices = if self.lifted.form == Form::Primitive {
            self.run_group(indices);
            [0, 1, 2].map(|corner| self.named_vertex(self.code.word(corner), link))
        } else {
            indices.map(|index| self.shaded(index, None, link))
        };
        let is_line = matches!(link.expansion, Expansion::Lines | Expansion::WideLines);
        for (at, &varying) in link.varyings.iter().enumerate() {
            if varying == Varying::Records {
                let records = [0, 1, if is_line { 0 } else { 2 }, 0].map(|own| vertices[own].varyings[at][0]);
                vertices.iter_mut().for_each(|vertex| vertex.varyings[at] = records);
            }
            for own in 0..3 {
                vertices[own].varyings[at] = match varying {
                    // A line's P20 is 0.
                    Varying::AtVertex(_, 2) if is_line => vertices[0].varyings[at],
                    Varying::AtVertex(_, vertex) => vertices[usize::from(vertex)].varyings[at],
                    Varying::Parameter(_, Weighting::Flat) => vertices[0].varyings[at],
                    Varying::Barycentrics(_) => [1, 2, 3, 3].map(|vertex| self.code.float(f32::from(own == vertex))),
                    _ => continue,
                };
            }
        }
        vertices
    }

    /// The two bits of [`Expansion::CORNERS`] for this host vertex.
    fn corner_bits(&self, index: Expr<'a>) -> [Expr<'a>; 2] {
        let table = Expansion::CORNERS.iter().rev().fold(0, |table, corner| table << 2 | corner);
        let corner = self.code.word(table) >> ((index % Expansion::CORNERS.len() as u32) << 1);
        [0, 1].map(|bit| corner.field(bit, 1))
    }

    fn corner_of_rectangle(&self, index: Expr<'a>, link: &VertexLink) -> HostVertex<'a> {
        rectangle::corner(self.whole_primitive(link), self.corner_bits(index).map(|bit| bit.differs(0)), link)
    }

    /// A wide line is a parallelogram, which reaches out along the axis that the line moves less on.
    fn corner_of_line(&self, index: Expr<'a>, link: &VertexLink) -> HostVertex<'a> {
        let (vertices, [end, side]) = (self.whole_primitive(link), self.corner_bits(index));
        let ([a, b], float) = ([0, 1].map(|end| vertices[end].position), |at| self.constant(at).float());
        let steps = [0, 1].map(|axis| float(header::PIXEL_STEP + axis));
        let [right, down] = [0, 1].map(|axis| (b[axis] * a[3] - a[axis] * b[3]) / steps[axis]);
        let (is_level, reach) =
            (right.abs().at_least(down.abs()), (side.convert(ScalarType::Float) - 0.5) * float(header::POINT_HEIGHT));
        // The signs keep the triangles clockwise, and so facing the front.
        let moved = [
            is_level.pick(0.0, down.below(0.0).pick(reach, -reach)),
            is_level.pick(right.below(0.0).pick(-reach, reach), 0.0),
        ];
        let mut vertex = HostVertex::chosen(vertices, end);
        for axis in 0..2 {
            vertex.position[axis] = vertex.position[axis] + moved[axis] * steps[axis] * vertex.position[3];
        }
        vertex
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
            Varying::Parameter(index, _) | Varying::AtVertex(index, _) => {
                Some(exported(ExportTarget::Parameter(index)))
            }
            Varying::Barycentrics(_) | Varying::Records => Some([zero; 4]),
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
