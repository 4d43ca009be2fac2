//! A vertex module's entry point. It also does the fixed-function work that wgpu lacks: wide points, rectangles,
//! clip and cull distances, and viewports of any size.

use naga::{Binding, BuiltIn, FunctionResult};

use super::entry::{Entry, Output, carriage, location};
use super::expr::{Expr, Kind};
use super::globals::Global;
use crate::isa::micro::ExportTarget;
use crate::translate::Form;
use crate::translate::bind::constants::header;
use crate::translate::graph::Input;
use crate::translate::interface::Expansion;
use crate::translate::link::{Distance, Varying, VertexLink, Weighting};

/// In a primitive export: the primitive is not drawn.
const NULL_PRIMITIVE: u32 = 1 << 31;
/// What a cull distance becomes at a vertex that it keeps, and at one that it does not. Interpolated, the result
/// is negative only where all of a primitive's vertices are culled.
const KEPT: f32 = 1.0;
const CULLED: f32 = -1e-20;

impl<'a> Entry<'a> {
    pub fn vertex(&self, link: &VertexLink) -> Option<FunctionResult> {
        let index = self.built_in("vertex", BuiltIn::VertexIndex, Kind::Unsigned, 1);
        self.supply(Global::Input(Input::Instance), || {
            self.built_in("instance_index", BuiltIn::InstanceIndex, Kind::Unsigned, 1)
        });
        match link.expansion {
            _ if self.lifted.form == Form::Primitive => self.corner_of_triangle(index % 3, link),
            Expansion::Points => self.run_on(index >> 2),
            Expansion::Rectangles => self.corner_of_rectangle(index, link),
            Expansion::None | Expansion::Triangles => self.run_on(index),
        }
        let position = self.exported(ExportTarget::Position(0), 0);
        let corner = [0, 1].map(|bit| index.field(bit, 1).convert(Kind::Float));
        let mut outputs = vec![Output {
            name: "position".into(),
            binding: Binding::BuiltIn(BuiltIn::Position { invariant: true }),
            parts: self.host_position(position, corner, link).into(),
        }];
        for (&varying, at) in link.varyings.iter().zip(0..) {
            let parts = match varying {
                Varying::Parameter(index, _) => self.exported(ExportTarget::Parameter(index), 0),
                Varying::Sprite => [corner[0], corner[1], self.code.float(0.0), self.code.float(1.0)],
                Varying::Distances(group) => [0, 1, 2, 3].map(|part| {
                    let distance = link.distances.get(4 * usize::from(group) + part);
                    distance.map_or(self.code.float(KEPT), |&distance| self.distance(distance, position))
                }),
            };
            let (binding, kind) = carriage(varying, at);
            outputs.push(Output {
                name: format!("varying_{at}"),
                binding,
                parts: parts.map(|part| part.bits_as(kind)).into(),
            });
        }
        if !link.clips.is_empty() {
            let parts = link.clips.iter().map(|&distance| self.distance(distance, position)).collect();
            outputs.push(Output { name: "clips".into(), binding: Binding::BuiltIn(BuiltIn::ClipDistances), parts });
        }
        self.finish(outputs)
    }

    fn run_on(&self, index: Expr<'a>) {
        self.supply(Global::Input(Input::VertexIndex(0)), || index);
        self.run();
    }

    /// The exports that the link uses.
    fn targets(&self, link: &VertexLink, lane: u8) -> Vec<ExportTarget> {
        let parameters = link.varyings.iter().filter_map(|varying| match *varying {
            Varying::Parameter(index, _) => Some(ExportTarget::Parameter(index)),
            _ => None,
        });
        let mut targets: Vec<_> = (0..4).map(ExportTarget::Position).chain(parameters).collect();
        targets.retain(|&target| self.globals.is_declared(Global::Export(target, lane)));
        targets.dedup();
        targets
    }

    fn export(&self, target: ExportTarget, lane: u8) -> Expr<'a> {
        self.globals.get(self.code, Global::Export(target, lane))
    }

    /// The fourth corner is the second plus the third, less the first.
    fn corner_of_rectangle(&self, index: Expr<'a>, link: &VertexLink) {
        let (first, corner) = (index >> 2, index & 3);
        let is_fourth = corner.equals(3);
        self.run_on(is_fourth.pick(first, first + corner));
        self.code.when(is_fourth, || {
            let targets = self.targets(link, 0);
            let values = || targets.iter().map(|&target| self.export(target, 0).load()).collect::<Vec<_>>();
            let at_first = values();
            self.run_on(first + 1);
            let at_second = values();
            self.run_on(first + 2);
            for (index, (at_third, &target)) in values().into_iter().zip(&targets).enumerate() {
                let is_flat = matches!(target, ExportTarget::Parameter(index)
                    if link.varyings.contains(&Varying::Parameter(index, Weighting::Flat)));
                if !is_flat {
                    self.export(target, 0).store(at_third + (at_second[index] - at_first[index]));
                }
            }
        });
    }

    /// Runs the triangle's group, and takes the exports of the lane that its primitive names for this corner.
    fn corner_of_triangle(&self, corner: Expr<'a>, link: &VertexLink) {
        let indices = self.code.argument("indices", Kind::Unsigned, 3, Some(location(0, None, None)));
        for lane in 0..3 {
            self.supply(Global::Input(Input::VertexIndex(lane)), || indices.at(lane.into()));
        }
        let primitive = self.export(ExportTarget::Primitive, 0).at(0);
        primitive.store(NULL_PRIMITIVE);
        self.run();
        let primitive = primitive.load();
        let named = (primitive >> (corner * 10)) & 0x1ff;
        for lane in 1..3 {
            self.code.when(named.equals(u32::from(lane)), || {
                self.targets(link, lane)
                    .into_iter()
                    .for_each(|target| self.export(target, 0).store(self.export(target, lane).load()));
            });
        }
        self.code.when(primitive.at_least(NULL_PRIMITIVE), || {
            self.export(ExportTarget::Position(0), 0)
                .store(self.code.vector(&[0.0, 0.0, 0.0, 1.0].map(|part| self.code.float(part))));
        });
    }

    fn host_position(&self, [x, y, z, w]: [Expr<'a>; 4], corner: [Expr<'a>; 2], link: &VertexLink) -> [Expr<'a>; 4] {
        let float = |position| self.constant(position).float();
        let w = if link.undivided { self.code.float(1.0) } else { w };
        let mut parts = [x, y, z, w];
        for (part, axis) in parts.iter_mut().zip(0..3) {
            *part = *part * float(header::POSITION_SCALE + axis) + w * float(header::POSITION_OFFSET + axis);
        }
        if link.expansion == Expansion::Points {
            let size = link.point_size.map_or_else(
                || float(header::POINT_SIZE),
                |export| {
                    self.exported(ExportTarget::Position(export), 0)[0]
                        .clamp(float(header::POINT_SIZE + 1), float(header::POINT_SIZE + 2))
                },
            );
            for ((part, corner), axis) in parts.iter_mut().zip(corner).zip(0..) {
                *part = *part + (corner - 0.5) * size * float(header::PIXEL_STEP + axis) * w;
            }
        }
        parts
    }

    fn distance(&self, distance: Distance, position: [Expr<'a>; 4]) -> Expr<'a> {
        match distance {
            Distance::UserPlane(plane) => {
                let terms = position.into_iter().zip(header::USER_PLANES + 4 * u32::from(plane)..);
                terms.fold(self.code.float(0.0), |sum, (part, at)| sum + part * self.constant(at))
            }
            Distance::Exported { position, channel, culls } => {
                let value = self.exported(ExportTarget::Position(position), 0)[usize::from(channel)];
                if culls { value.below(0.0).pick(CULLED, KEPT) } else { value }
            }
        }
    }
}
