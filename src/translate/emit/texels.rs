//! A sampler written out in the module, for what the host's cannot do: integer textures, comparisons, border
//! colours, mirror-once wraps, least and greatest filters, and gathers at another level.

use super::body::Emitter;
use super::expr::{Expr, ScalarType};
use super::texture::{JUST_UNDER_HALF, SamplePoint, Texture};
use crate::isa::micro::Sampling;
use crate::pm4::{Filter, MipFilter, Reduction, Wrap};
use crate::translate::bind::variant::TexelFilter;

type TexelValue<'a> = [Expr<'a>; 4];

/// The texels of a gather, by column and row, in the order of its results.
const GATHERED: [[usize; 2]; 4] = [[0, 1], [1, 1], [1, 0], [0, 0]];

/// The two texels on one axis that a filter lies between.
struct TexelPair<'a> {
    index: [Expr<'a>; 2],
    on_border: [Expr<'a>; 2],
    /// The filter weight of the second texel.
    weight: Expr<'a>,
}

struct Sampler<'s, 'a> {
    emitter: &'s Emitter<'a>,
    texture: &'s Texture<'a>,
    filter: TexelFilter,
    location: &'s SamplePoint<'a>,
    sampling: &'s Sampling,
}

impl<'a> Emitter<'a> {
    pub fn filter_texels(
        &self,
        texture: &Texture<'a>,
        filter: TexelFilter,
        location: &SamplePoint<'a>,
        sampling: &Sampling,
    ) -> TexelValue<'a> {
        if location.face.is_some() && filter.seamless_cube {
            self.note("a seamless cube that the host's sampler cannot read is filtered within one face");
        }
        let sampler = Sampler { emitter: self, texture, filter, location, sampling };
        let mut detail = self.unclamped_level(texture, location, sampling.level);
        if let Some(least) = sampling.least_level {
            detail = detail.max(self.get(least));
        }
        let level = self.clamp_level(texture, detail);
        let nearest = match filter.mip {
            MipFilter::BaseLevel => self.code.word(0),
            _ => (level + JUST_UNDER_HALF).convert(ScalarType::Unsigned),
        };
        if let Some(channel) = sampling.gather {
            let pairs = sampler.pairs(nearest, self.code.truth(true));
            let channel = usize::from(channel);
            return GATHERED.map(|[column, row]| sampler.texel(&pairs, [column, row, 0], nearest)[channel]);
        }
        let blends = |filter| texture.kind == ScalarType::Float && filter == Filter::Linear;
        let linear = match (blends(filter.magnify), blends(filter.minify)) {
            (magnify, minify) if magnify == minify => self.code.truth(magnify),
            (magnify, _) => {
                let minifies = detail.clamp(texture.record.least_level, texture.record.max_level).above(0.0);
                if magnify { !minifies } else { minifies }
            }
        };
        if filter.mip != MipFilter::Linear || texture.kind != ScalarType::Float {
            return sampler.at_level(nearest, linear);
        }
        let upper = level.convert(ScalarType::Unsigned);
        let lower = (upper + 1).min(texture.record.levels - 1);
        sampler.blend(sampler.at_level(upper, linear), sampler.at_level(lower, linear), level - level.floor())
    }
}

impl<'a> Sampler<'_, 'a> {
    fn at_level(&self, level: Expr<'a>, linear: Expr<'a>) -> TexelValue<'a> {
        let pairs = self.pairs(level, linear);
        let axes = match linear.constant() {
            Some(0) => 0,
            _ if self.texture.is_one_dimensional() => 1,
            _ => pairs.len(),
        };
        let corners =
            (0..1usize << axes).map(|corner| self.texel(&pairs, [0, 1, 2].map(|axis| corner >> axis & 1), level));
        let halve = |texels: Vec<TexelValue<'a>>, pair: &TexelPair<'a>| {
            texels.chunks(2).map(|two| self.blend(two[0], two[1], pair.weight)).collect()
        };
        pairs[..axes].iter().fold(corners.collect(), halve)[0]
    }

    fn blend(&self, first: TexelValue<'a>, second: TexelValue<'a>, weight: Expr<'a>) -> TexelValue<'a> {
        [0, 1, 2, 3].map(|channel| {
            let (a, b) = (first[channel], second[channel]);
            match self.filter.reduction {
                Reduction::Blend => a + (b - a) * weight,
                Reduction::Min => weight.above(0.0).pick(a.min(b), a),
                Reduction::Max => weight.above(0.0).pick(a.max(b), a),
            }
        })
    }

    fn pairs(&self, level: Expr<'a>, linear: Expr<'a>) -> Vec<TexelPair<'a>> {
        let pair = |(axis, &coordinate): (usize, &Expr<'a>)| {
            let has_no_edge = (self.location.face.is_some() && self.filter.seamless_cube)
                || (axis > 0 && self.texture.is_one_dimensional());
            let wrap = if has_no_edge { Wrap::ClampToEdge } else { self.filter.wrap[axis] };
            let size = self.texture.size(axis, level).convert(ScalarType::Float);
            let mut place = coordinate * size;
            if let Some(offset) = self.emitter.offset(self.sampling, axis) {
                place = place + offset.convert(ScalarType::Float);
            }
            if matches!(wrap, Wrap::MirrorOnceToEdge | Wrap::MirrorOnceHalfBorder | Wrap::MirrorOnceToBorder) {
                place = place.abs();
            }
            if matches!(wrap, Wrap::ClampHalfBorder | Wrap::MirrorOnceHalfBorder) {
                place = place.clamp(0.0, linear.pick(size, size - 0.5));
            }
            let place = linear.pick(place - 0.5, place);
            let first = place.floor();
            let [(a, a_on_border), (b, b_on_border)] = [first, first + 1.0].map(|index| wrapped(wrap, index, size));
            TexelPair { index: [a, b], on_border: [a_on_border, b_on_border], weight: linear.pick(place - first, 0.0) }
        };
        self.location.axes.iter().enumerate().map(pair).collect()
    }

    /// Returns a texel after DST_SEL and any depth comparison.
    fn texel(&self, pairs: &[TexelPair<'a>], corner: [usize; 3], level: Expr<'a>) -> TexelValue<'a> {
        let (code, record) = (self.emitter.code, self.texture.record);
        let indices: Vec<_> = pairs.iter().zip(corner).map(|(pair, side)| pair.index[side]).collect();
        let on_border =
            pairs.iter().zip(corner).fold(code.truth(false), |any, (pair, side)| any | pair.on_border[side]);
        let (inside, border) = (
            self.emitter.fetch(self.texture, &indices, self.location.layer, level),
            [record.red, record.green, record.blue, record.alpha],
        );
        let texel =
            [0, 1, 2, 3].map(|channel| on_border.pick(border[channel].bits_as(inside[channel].kind), inside[channel]));
        let Some(reference) = self.sampling.compare.map(|reference| self.emitter.float(reference)) else {
            return texel;
        };
        let reference = if self.filter.clamps_reference { reference.clamp(0.0, 1.0) } else { reference };
        // The comparison comes before DST_SEL, so constant channels stay as they are.
        let is_depth = self.texture.host.swizzle.map(|select| select.channel().is_some());
        let depth = texel[is_depth.iter().position(|&is_depth| is_depth).unwrap_or(0)];
        let outcomes = [reference.below(depth), reference.equals(depth), reference.above(depth)];
        let passing = outcomes.into_iter().enumerate().filter(|(bit, _)| self.filter.compare as u8 >> bit & 1 != 0);
        let result =
            passing.fold(code.truth(false), |any, (_, outcome)| any | outcome).pick(1.0, 0.0).bits_as(depth.kind);
        [0, 1, 2, 3].map(|channel| if is_depth[channel] { result } else { texel[channel] })
    }
}

/// A texel's index in the image, and whether it is the border instead. Both arguments are whole floats.
fn wrapped<'a>(wrap: Wrap, index: Expr<'a>, size: Expr<'a>) -> (Expr<'a>, Expr<'a>) {
    // Adding a half keeps the quotient away from whole numbers, which a host's division may round either way.
    let modulo = |period: Expr<'a>| index - ((index + 0.5) / period).floor() * period;
    let (inside, on_border) = match wrap {
        Wrap::Repeat => (modulo(size), None),
        Wrap::Mirror => {
            let folded = modulo(size * 2.0);
            (folded.min(size * 2.0 - 1.0 - folded), None)
        }
        Wrap::ClampToEdge | Wrap::MirrorOnceToEdge => (index, None),
        Wrap::MirrorOnceHalfBorder | Wrap::MirrorOnceToBorder => (index, Some(index.at_least(size))),
        Wrap::ClampHalfBorder | Wrap::ClampToBorder => (index, Some(index.below(0.0) | index.at_least(size))),
    };
    (inside.clamp(0.0, size - 1.0).convert(ScalarType::Unsigned), on_border.unwrap_or_else(|| index.code.truth(false)))
}
