//! A pixel program's attributes, its reads of its quad, and the unpacking of what it exports.

use naga::DerivativeControl;

use super::body::Emitter;
use super::expr::{Expr, ScalarType};
use super::format;
use super::globals::Global;
use crate::isa::micro::{AttributeChannel, Export, ExportTarget, Parameter, Value};
use crate::pm4::state::{AttributeSource, SpriteSelect};
use crate::pm4::{Channel, Numeric};
use crate::translate::graph::{Input, Node};
use crate::translate::link::{StageInterface, Varying, Weighting};

impl<'a> Emitter<'a> {
    fn pixel_position(&self) -> [Expr<'a>; 2] {
        [0, 1].map(|axis| self.global(Global::Input(Input::Position(axis))).load())
    }

    fn source(&self, attribute: AttributeChannel) -> Option<AttributeSource> {
        let StageInterface::Pixel(link) = self.link else { return None };
        link.attributes.iter().find(|&&(index, _)| index == attribute.index).map(|&(_, source)| source)
    }

    /// Returns the attribute at the pixel's centre, interpolated as the node `read` asks.
    pub fn attribute(&self, read: Value, attribute: AttributeChannel) -> Expr<'a> {
        let (code, channel) = (self.code, usize::from(attribute.channel));
        let weighting = self.lifted.attributes.weighting.get(&read).copied().unwrap_or(Weighting::Flat);
        let Some(source) = self.source(attribute) else { return code.float(0.0) };
        let part = |part| {
            source
                .varying(weighting)
                .map_or(code.float(0.0), |varying| self.global(Global::Varying(varying)).at(part).load())
        };
        match source {
            AttributeSource::Parameter { .. } | AttributeSource::Vertices(_) => part(attribute.channel.into()),
            AttributeSource::Constant(ones) => code.float(f32::from(u8::from(ones[channel]))),
            AttributeSource::Sprite(channels) => match channels[channel] {
                SpriteSelect::Zero => code.float(0.0),
                SpriteSelect::One => code.float(1.0),
                SpriteSelect::S => part(0),
                SpriteSelect::T => part(1),
                SpriteSelect::OneMinusT => code.float(1.0) - part(1),
            },
        }
    }

    /// P0, P10 and P20.
    fn plane(&self, read: Value, attribute: AttributeChannel) -> [Expr<'a>; 3] {
        let source = self.source(attribute);
        let Some(varyings) = source.and_then(AttributeSource::at_vertices) else {
            return [self.attribute(read, attribute), self.code.float(0.0), self.code.float(0.0)];
        };
        let [a, b, c] = varyings.map(|it| self.global(Global::Varying(it)).at(attribute.channel.into()).load().float());
        if matches!(source, Some(AttributeSource::Vertices(_))) { [a, b, c] } else { [a, b - a, c - a] }
    }

    pub fn parameter(&self, read: Value, attribute: AttributeChannel, which: Parameter) -> Expr<'a> {
        if which == Parameter::P0 {
            self.attribute(read, attribute)
        } else {
            self.plane(read, attribute)[which as usize]
        }
    }

    pub fn barycentric(&self, perspective: bool, axis: u8) -> Expr<'a> {
        if !self.lifted.attributes.has_barycentrics {
            return self.global(Global::Input(Input::Position(axis))).load();
        }
        self.global(Global::Varying(Varying::Barycentrics(Weighting::new(perspective)))).at(axis.into()).load()
    }

    /// Without true barycentrics, the weights stand for a position on the screen. A program moves them along their derivatives to interpolate
    /// at an offset, and the attribute, which is linear in them, moves along its own.
    pub fn interpolate(&self, read: Value, attribute: AttributeChannel, weights: [Value; 2]) -> Expr<'a> {
        if self.lifted.attributes.with_own_weights.contains(&attribute.index) {
            let [p0, p10, p20] = self.plane(read, attribute);
            return p0.float() + p10 * self.float(weights[0]) + p20 * self.float(weights[1]);
        }
        let mut value = self.attribute(read, attribute);
        let is_flat = matches!(self.source(attribute), Some(AttributeSource::Parameter { flat: true, .. }));
        if is_flat || value.constant().is_some() {
            return value;
        }
        let centre = value;
        for (weight, axis) in weights.into_iter().zip(0..) {
            if !matches!(self.graph.node(weight), Node::Input(Input::Barycentric { .. })) {
                let moved = self.float(weight) - self.pixel_position()[axis];
                value = value + centre.derivative(axis == 1, DerivativeControl::Coarse) * moved;
            }
        }
        value
    }

    /// Rebuilds the quad's four values from derivatives, which is exact only up to rounding.
    pub fn quad_shuffle(&self, value: Expr<'a>, lanes: [u8; 4]) -> Expr<'a> {
        self.note("a read of another pixel of the quad is rebuilt from float derivatives");
        let [x, y] = self.pixel_position().map(|position| position.floor().convert(ScalarType::Unsigned) & 1);
        let table = lanes.iter().rev().fold(0, |table, &from| table << 2 | u32::from(from));
        let from = self.code.word(table) >> ((x + y + y) << 1);
        let steps = |to: Expr<'a>, own: Expr<'a>| ((to & 1) - own).signed().convert(ScalarType::Float);
        let (across, down) = (steps(from, x), steps(from >> 1, y));
        let [along_x, along_y] = [false, true].map(|vertical| value.derivative(vertical, DerivativeControl::Fine));
        let twist = along_x.derivative(true, DerivativeControl::Fine);
        value + along_x * across + along_y * down + twist * across * down
    }

    pub fn exported_channels(&self, export: &Export) -> [Option<Expr<'a>>; 4] {
        let words = export.channels.map(|channel| channel.map(|value| self.get(value)));
        if !export.compressed {
            return words;
        }
        let packing = match (self.link, export.target) {
            (StageInterface::Pixel(link), ExportTarget::Colour(index)) => {
                let index = if link.dual_source { 0 } else { index };
                link.colour.iter().flatten().find(|output| output.export == index).map(|output| output.packing)
            }
            // Without depth, the stencil values and the sample mask are 16-bit integers.
            (_, ExportTarget::Depth) => Some(Numeric::Uint),
            _ => None,
        };
        let numeric = packing.unwrap_or(Numeric::Float);
        [0, 1, 2, 3].map(|channel| {
            let bits = words[channel / 2]?.word().field(16 * (channel as u32 % 2), 16);
            Some(format::decode(Channel { offset: 0, bits: 16, numeric }, bits))
        })
    }
}
