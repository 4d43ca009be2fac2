//! A pixel module's entry point. It also does the fixed-function work that wgpu lacks: sample positions, alpha to coverage,
//! depth bounds, exported stencil, logic operations, and rounding to narrow formats.

use naga::{Binding, BuiltIn, Expression, FunctionResult, MathFunction, Statement};
use rustc_hash::FxHashMap;

use super::entry_point::{EntryPointBuilder, ResultMember, location, varying_binding};
use super::expr::{Expr, ScalarType};
use super::format;
use super::globals::Global;
use crate::isa::micro::ExportTarget;
use crate::pm4::{Channel, Numeric};
use crate::translate::bind::constants::header;
use crate::translate::graph::Input;
use crate::translate::interface::{ColourOutput, ViewDimension};
use crate::translate::link::{PixelLink, Varying, Weighting};

impl<'a> EntryPointBuilder<'a> {
    pub fn pixel(&self, link: &PixelLink) -> Option<FunctionResult> {
        let code = self.code;
        let reads = |input| self.globals.is_declared(Global::Input(input));
        let offset = |axis: u32| self.constant(header::SAMPLE_OFFSET + axis).float();
        // This is exact for a value that is linear on the screen.
        let at_centre = |value: Expr<'a>| {
            let slope = |axis| value.derivative(axis == 1, naga::DerivativeControl::Fine) * offset(axis);
            if link.sample.attributes_at_centre { value - slope(0) - slope(1) } else { value }
        };
        let reads_targets =
            link.tests.depth_bounds.is_some() || link.colour.iter().flatten().any(|it| it.logic.is_some());
        let position = ((0..4).map(Input::Position).any(reads) || link.sample.attributes_at_centre || reads_targets)
            .then(|| self.built_in("position", BuiltIn::Position { invariant: false }, ScalarType::Float, 4).parts());
        if let Some([x, y, z, inverse_w]) = position {
            let [x, y] = if link.sample.position_at_sample { [x + offset(0), y + offset(1)] } else { [x, y] };
            for (axis, value) in (0..).zip([x, y, at_centre(z), code.float(1.0) / at_centre(inverse_w)]) {
                self.supply(Global::Input(Input::Position(axis)), || value);
            }
        }
        self.supply(Global::Input(Input::FrontFacing), || {
            self.built_in("facing", BuiltIn::FrontFacing, ScalarType::Bool, 1)
        });
        self.supply(Global::Input(Input::Covered), || {
            self.built_in("samples", BuiltIn::SampleMask, ScalarType::Unsigned, 1).differs(0)
        });
        let (mut discarded, mut passed) = (code.truth(false), FxHashMap::default());
        for (&varying, at) in link.varyings.iter().zip(0..) {
            let (binding, kind) = varying_binding(varying, at);
            let value = code.argument(&format!("varying_{at}"), kind, 4, Some(binding));
            let centred = match (varying, position) {
                _ if !link.sample.attributes_at_centre || kind != ScalarType::Float => value,
                (Varying::Parameter(_, Weighting::Linear) | Varying::Barycentrics(Weighting::Linear), _)
                | (_, None) => code.vector(&value.parts::<4>().map(at_centre)),
                (_, Some([.., inverse_w])) => {
                    let divisor = at_centre(inverse_w);
                    code.vector(&value.parts::<4>().map(|part| at_centre(part * inverse_w) / divisor))
                }
            };
            self.supply(Global::Varying(varying), || centred);
            passed.insert(varying, centred);
            if varying == Varying::Depth {
                // Where the clamp does nothing, the host's z is the better one: it has the polygon offset.
                let [window, host, _, w] = value.parts();
                let z = self.globals.get(code, Global::Input(Input::Position(2)));
                z.store((host.at_least(0.0) & host.at_most(w)).pick(z.load(), window / w));
            }
            if let Varying::Distances(group) = varying {
                for (distance, index) in value.parts::<4>().into_iter().zip(4 * usize::from(group)..) {
                    // On the edge between two culled vertices, only the slope shows that the third is kept.
                    let slope = |vertical| distance.derivative(vertical, naga::DerivativeControl::Coarse).abs();
                    let most = if index < link.clip_count { distance } else { distance + slope(false) + slope(true) };
                    discarded = discarded | most.below(0.0);
                }
            }
        }
        for &(varying, word) in &link.spilled {
            word.inspect(|&word| self.supply(Global::Varying(varying), || self.spilled(varying, word, &passed)));
        }
        if let Some((binding, position)) = link.tests.depth_bounds.zip(position) {
            let [stored, ..] = self.stored_texel(binding, ScalarType::Float, position);
            let [least, most] = [0, 1].map(|end| self.constant(header::DEPTH_BOUNDS + end).float());
            discarded = discarded | stored.below(least) | stored.above(most);
        }
        // A clipped pixel must not store, but otherwise stays to serve its neighbours' derivatives.
        if self.lifted.writes_memory() {
            code.when(discarded, || code.statement(Statement::Kill));
        }
        self.run();
        self.log_faults_of_helpers();
        if self.globals.is_declared(Global::Discarded) {
            discarded = discarded | self.globals.get(code, Global::Discarded).load();
        }
        if link.mask_export && self.globals.is_declared(Global::Export(ExportTarget::Depth, 0)) {
            discarded = discarded
                | self.exported(ExportTarget::Depth, 0)[2].word().field(link.sample.number.into(), 1).equals(0);
        }
        if link.tests.stencil_bits {
            let [mask, value] = [0, 1].map(|word| self.constant(header::STENCIL_BITS + word));
            discarded = discarded | (self.exported(ExportTarget::Depth, 0)[1].word() & mask).differs(value);
        }
        if let Some(steps) = link.sample.alpha_steps {
            let least = (f32::from(link.sample.number) + 0.5) / f32::from(steps);
            discarded = discarded | self.exported(ExportTarget::Colour(0), 0)[3].below(least);
        }
        code.when(discarded, || code.statement(Statement::Kill));
        self.finish(self.pixel_outputs(link, position))
    }

    /// Reads a varying at `word` of its vertices' records, and interpolates it.
    fn spilled(&self, varying: Varying, word: u32, passed: &FxHashMap<Varying, Expr<'a>>) -> Expr<'a> {
        let arena = self.globals.get(self.code, Global::Arena);
        let part = |part: u32| {
            let at = |vertex: u8| arena.element(passed[&Varying::Records].at(vertex.into()) + (word + part)).load();
            match varying {
                Varying::AtVertex(_, vertex) => at(vertex),
                Varying::Parameter(_, weighting) if !varying.is_flat() => {
                    let [a, b, c] = [0, 1, 2].map(|vertex| at(vertex).float());
                    let [i, j] = passed[&Varying::Barycentrics(weighting)].parts();
                    a + (b - a) * i + (c - a) * j
                }
                _ => at(0),
            }
        };
        self.code.vector(&[0, 1, 2, 3].map(part))
    }

    fn pixel_outputs(&self, link: &PixelLink, position: Option<[Expr<'a>; 4]>) -> Vec<ResultMember<'a>> {
        let colour = |output: ColourOutput, at, source| {
            let (kind, mut channels) =
                (ScalarType::from(output.kind), self.exported(ExportTarget::Colour(output.export), 0));
            if output.alpha_in_green {
                channels[3] = channels[1];
            }
            let part =
                |select| format::select(self.code, select, kind.one(), |channel| Some(channels[channel])).bits_as(kind);
            let mut parts = Vec::from(output.swizzle.map(part));
            let logic = output
                .logic
                .zip(position)
                .map(|((operation, from), at)| (operation, self.stored_texel(from, kind, at)));
            for (index, channel) in output.rounds_to.iter().flat_map(|format| format.channels().enumerate()) {
                let source = stored_bits(channel, parts[index]);
                let bits = logic
                    .map_or(source, |(operation, stored)| operation.apply(source, stored_bits(channel, stored[index])));
                parts[index] = format::decode(channel, bits.field(0, channel.bits)).bits_as(kind);
            }
            ResultMember { name: format!("colour_{}", output.export), binding: location(at, None, source), parts }
        };
        let mut outputs: Vec<_> = match link.colour[0].filter(|_| link.dual_source) {
            Some(first) => {
                (0..2).map(|export| colour(ColourOutput { export, ..first }, 0, Some(export.into()))).collect()
            }
            None => link.colour.iter().zip(0..).filter_map(|(&output, at)| Some(colour(output?, at, None))).collect(),
        };
        if link.depth_export {
            let parts = vec![self.exported(ExportTarget::Depth, 0)[0]];
            outputs.push(ResultMember { name: "depth".into(), binding: Binding::BuiltIn(BuiltIn::FragDepth), parts });
        }
        outputs
    }

    /// What a target held at this pixel before the draw.
    fn stored_texel(&self, binding: u32, kind: ScalarType, [x, y, ..]: [Expr<'a>; 4]) -> [Expr<'a>; 4] {
        let load = Expression::ImageLoad {
            image: self.globals.get(self.code, Global::Texture(binding, ViewDimension::D2, kind)).handle,
            coordinate: self.code.vector(&[x, y].map(|along| along.convert(ScalarType::Unsigned))).handle,
            array_index: None,
            sample: None,
            level: Some(self.code.word(0).handle),
        };
        self.code.add(load, kind).parts()
    }
}

/// The integer that a channel stores for a value. A signed one keeps its sign.
fn stored_bits(channel: Channel, value: Expr<'_>) -> Expr<'_> {
    match channel.numeric {
        Numeric::Unorm | Numeric::Snorm => {
            let least = if channel.numeric == Numeric::Snorm { -1.0 } else { 0.0 };
            let scaled = value.clamp(least, 1.0) * ((1u64 << (channel.bits - u32::from(least < 0.0))) - 1) as f32;
            scaled.math(MathFunction::Round, &[]).convert(ScalarType::Signed).word()
        }
        _ => value.word(),
    }
}
