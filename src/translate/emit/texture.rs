//! Samples, gathers, loads and level queries, through the host's samplers where they can do the work.

use naga::{DerivativeControl, Expression, MathFunction, SampleLevel, SwizzleComponent};

use super::body::{Emitter, ResultWords};
use super::expr::{Expr, ScalarType};
use super::format;
use super::globals::Global;
use crate::isa::micro::{CoordinateDim, ImageAccess, ImageAction, Lod, Sampling};
use crate::pm4::MipFilter;
use crate::translate::bind::constants::TextureRecord;
use crate::translate::bind::variant::{TextureBacking, TextureVariant};
use crate::translate::interface::{HostTexture, ViewDimension};

/// Rounds a level of detail to the nearest level, a half going down.
pub const JUST_UNDER_HALF: f32 = 0.499;

/// A bound texture, as one instruction sees it.
pub struct Texture<'a> {
    pub kind: ScalarType,
    pub variant: TextureVariant,
    pub host: HostTexture,
    pub record: TextureRecord<Expr<'a>>,
    pub dimension: CoordinateDim,
}

/// Where a sample is taken.
pub struct SamplePoint<'a> {
    /// From 0 to 1 across the texture, or across the cube's face: two of them, or three in a 3D texture.
    pub axes: Vec<Expr<'a>>,
    pub layer: Option<Expr<'a>>,
    /// In a cube: the face, and the cube.
    pub face: Option<[Expr<'a>; 2]>,
}

impl<'a> SamplePoint<'a> {
    fn on_cube(&self) -> Option<Expr<'a>> {
        let [face, _] = self.face?;
        let [s, t] = [0, 1].map(|axis| self.axes[axis] * 2.0 - 1.0);
        Some(direction(face, s, t))
    }
}

impl<'a> Texture<'a> {
    pub fn axis_count(&self) -> usize {
        if self.variant.dimension == ViewDimension::D3 { 3 } else { 2 }
    }

    pub fn is_one_dimensional(&self) -> bool {
        matches!(self.dimension, CoordinateDim::D1 | CoordinateDim::D1Array)
    }

    pub fn size(&self, axis: usize, level: Expr<'a>) -> Expr<'a> {
        let size = [self.record.width, self.record.height, self.record.slices][axis];
        if level.constant() == Some(0) { size } else { (size >> level).max(1) }
    }

    fn base_size(&self, axis: usize) -> Expr<'a> {
        self.size(axis, self.record.width.code.word(0)).convert(ScalarType::Float)
    }

    /// A texel of the host's, after DST_SEL.
    pub fn swizzled(&self, texel: Expr<'a>) -> [Expr<'a>; 4] {
        let kind = self.kind;
        let part = |select| format::select(texel.code, select, kind.one(), |channel| Some(texel.at(channel as u32)));
        self.host.swizzle.map(|select| part(select).bits_as(kind))
    }
}

impl<'a> Emitter<'a> {
    fn bound(&self, texture: &Texture<'a>, index: usize) -> naga::Handle<Expression> {
        self.global(Global::Texture(index as u32, texture.variant.dimension, texture.kind)).handle
    }

    /// One texel, after DST_SEL.
    pub fn fetch(
        &self,
        texture: &Texture<'a>,
        axes: &[Expr<'a>],
        layer: Option<Expr<'a>>,
        level: Expr<'a>,
    ) -> [Expr<'a>; 4] {
        let image = match texture.variant.backing {
            TextureBacking::Bound(index) => self.bound(texture, index),
            TextureBacking::Arena(variant) => {
                let at = [axes[0], axes[1], axes.get(2).copied().or(layer).unwrap_or_else(|| self.code.word(0))];
                let texel = self.unbound_texel(&variant, texture.record.level_records, at, level);
                return texel.map(|channel| channel.bits_as(texture.kind));
            }
        };
        let load = Expression::ImageLoad {
            image,
            coordinate: self.code.vector(axes).handle,
            array_index: layer.map(|layer| layer.handle),
            sample: None,
            level: Some(level.handle),
        };
        texture.swizzled(self.code.add(load, texture.kind))
    }

    pub fn read_texture(&self, site: usize, access: &ImageAccess) -> ResultWords<'a> {
        let variant = self.variant.textures[site];
        if let Some(word) = variant.fmask {
            return vec![Some(self.code.word(word)); 4];
        }
        let Some(host) = variant.host else { return ResultWords::new() };
        let texture = Texture {
            kind: host.kind.into(),
            record: self.record(self.lifted.binder.layout.textures, site),
            dimension: access.dimension,
            variant,
            host,
        };
        let result = match access.action {
            ImageAction::Sample(sampling) => {
                let location = self.location(&texture, access, sampling.unnormalised);
                match (variant.filtering.by_texel, variant.backing) {
                    (Some(filter), _) => self.filter_texels(&texture, filter, &location, &sampling),
                    (None, TextureBacking::Bound(index)) => self.sample(&texture, index, location, &sampling),
                    (None, TextureBacking::Arena(_)) => return ResultWords::new(),
                }
            }
            ImageAction::QueryLevel { .. } => {
                let level = self.unclamped_level(&texture, &self.location(&texture, access, false), Lod::Implicit);
                [self.level_used(&texture, level), level, self.code.float(0.0), self.code.float(0.0)]
            }
            ImageAction::Load { level } => {
                self.load_texel(&texture, access, level.map_or(self.code.word(0), |level| self.word(level)))
            }
            _ => return ResultWords::new(),
        };
        result.map(Some).into()
    }

    fn load_texel(&self, texture: &Texture<'a>, access: &ImageAccess, level: Expr<'a>) -> [Expr<'a>; 4] {
        let coordinates = access.coordinates.map(|coordinate| self.word(coordinate));
        let axes = &coordinates[..texture.axis_count()];
        let layer = (texture.variant.dimension == ViewDimension::D2Array).then_some(coordinates[2]);
        let mut inside = level.below(texture.record.levels);
        let level = if level.constant() == Some(0) { level } else { level.min(texture.record.levels - 1) };
        let sizes = (0..axes.len()).map(|axis| texture.size(axis, level)).chain([texture.record.slices]);
        for (&coordinate, size) in axes.iter().chain(&layer).zip(sizes) {
            inside = inside & coordinate.below(size);
        }
        let kind = texture.kind;
        let mut outside = texture.host.swizzle.into_iter().map(|select| select.pick([0; 4], kind.one()));
        self.fetch(texture, axes, layer, level).map(|channel| inside.pick(channel, outside.next().unwrap_or(0)))
    }

    fn location(&self, texture: &Texture<'a>, access: &ImageAccess, unnormalised: bool) -> SamplePoint<'a> {
        let coordinates = access.coordinates.map(|coordinate| self.float(coordinate));
        let mut axes = coordinates[..texture.axis_count()].to_vec();
        for (axis, coordinate) in axes.iter_mut().enumerate() {
            if axis > 0 && texture.is_one_dimensional() {
                *coordinate = self.code.float(0.5);
            } else if access.dimension == CoordinateDim::Cube {
                *coordinate = *coordinate - 1.0;
            } else if unnormalised || texture.variant.filtering.unnormalised {
                *coordinate = *coordinate / texture.base_size(axis);
            }
        }
        let third = || (coordinates[2] + 0.5).max(0.0).convert(ScalarType::Unsigned);
        let face = (access.dimension == CoordinateDim::Cube).then(third).map(|index| [index & 7, index >> 3]);
        let layer = (texture.variant.dimension == ViewDimension::D2Array)
            .then(|| face.map_or_else(third, |[face, cube]| cube * 6 + face).min(texture.record.slices - 1));
        SamplePoint { axes, layer, face }
    }

    /// The level of detail before any clamp. Outside a pixel program there are no derivatives, and it is 0.
    pub fn unclamped_level(&self, texture: &Texture<'a>, location: &SamplePoint<'a>, level: Lod) -> Expr<'a> {
        let code = self.code;
        let from_steps = |steps: [Vec<Expr<'a>>; 2]| {
            let [x, y] = steps.map(|step| {
                let texels = step
                    .into_iter()
                    .enumerate()
                    .map(|(axis, step)| step * texture.base_size(if location.face.is_some() { 0 } else { axis }));
                texels.fold(code.float(0.0), |sum, texels| sum + texels * texels)
            });
            x.max(y).max(f32::MIN_POSITIVE).math(MathFunction::Log2, &[]) * 0.5
        };
        let implicit = || {
            // A point on the cube's surface moves smoothly where its face's coordinates jump.
            let axes = location.on_cube().map_or_else(
                || location.axes.clone(),
                |point| (point * code.vector(&[code.float(0.5); 3])).parts::<3>().into(),
            );
            let step =
                |vertical| axes.iter().map(|axis| axis.derivative(vertical, DerivativeControl::Coarse)).collect();
            if self.globals.needs.is_pixel {
                return from_steps([false, true].map(step));
            }
            self.note("a sample that takes its mip level from its quad, outside a pixel program, starts from level 0");
            code.float(0.0)
        };
        let level = match level {
            Lod::Implicit => implicit(),
            Lod::Bias(bias) => implicit() + self.get(bias),
            Lod::Zero => code.float(0.0),
            Lod::Explicit(level) => self.float(level),
            Lod::Gradient { x, y } => from_steps(
                [x, y].map(|step| step[..location.axes.len()].iter().map(|&part| self.float(part)).collect()),
            ),
        };
        if texture.variant.filtering.biased { level + texture.record.bias } else { level }
    }

    /// Clamps a level to the limits of the sampler and of the view.
    pub fn clamp_level(&self, texture: &Texture<'a>, level: Expr<'a>) -> Expr<'a> {
        let record = texture.record;
        level.clamp(record.least_level, record.max_level).clamp(0.0, (record.levels - 1).convert(ScalarType::Float))
    }

    /// The level that a sample would read, with its fraction only if levels are blended.
    fn level_used(&self, texture: &Texture<'a>, level: Expr<'a>) -> Expr<'a> {
        let (level, is) =
            (self.clamp_level(texture, level), |mip: MipFilter| texture.record.mip_filter.equals(mip as u32));
        is(MipFilter::Linear).pick(level, is(MipFilter::Nearest).pick((level + JUST_UNDER_HALF).floor(), 0.0))
    }

    pub fn offset(&self, sampling: &Sampling, axis: usize) -> Option<Expr<'a>> {
        sampling.offsets.map(|offsets| self.get(offsets).signed().field(8 * axis as u32, 6))
    }

    fn sample(
        &self,
        texture: &Texture<'a>,
        index: usize,
        mut location: SamplePoint<'a>,
        sampling: &Sampling,
    ) -> [Expr<'a>; 4] {
        let (code, image) = (self.code, self.bound(texture, index));
        let level = self.host_level(texture, &location, sampling);
        let offset = self.host_offset(texture, sampling);
        if offset.is_none() && sampling.offsets.is_some() {
            let level = self.clamp_level(texture, self.unclamped_level(texture, &location, sampling.level));
            let level =
                if sampling.gather.is_some() { code.word(0) } else { (level + 0.5).convert(ScalarType::Unsigned) };
            for (axis, coordinate) in location.axes.iter_mut().enumerate() {
                let texels =
                    self.offset(sampling, axis).map_or(code.float(0.0), |texels| texels.convert(ScalarType::Float));
                *coordinate = *coordinate + texels / texture.size(axis, level).convert(ScalarType::Float);
            }
        }
        let (coordinate, array_index) = match (texture.variant.dimension, location.on_cube()) {
            (ViewDimension::Cube, Some(point)) => (point, None),
            (ViewDimension::CubeArray, Some(point)) => (point, location.face.map(|[_, cube]| cube)),
            _ => (code.vector(&location.axes), location.layer),
        };
        let sample = |gather| {
            let sample = Expression::ImageSample {
                image,
                sampler: self.global(Global::Sampler(texture.variant.sampler as u32)).handle,
                gather,
                coordinate: coordinate.handle,
                array_index: array_index.map(|index| index.handle),
                offset: offset.map(|offset| offset.handle),
                level,
                depth_ref: None,
                clamp_to_edge: false,
            };
            code.add(sample, ScalarType::Float)
        };
        let Some(gathered) = sampling.gather.filter(|_| texture.axis_count() == 2) else {
            return texture.swizzled(sample(None));
        };
        let select = texture.host.swizzle[usize::from(gathered)];
        match select.channel() {
            Some(channel) => sample(Some(SwizzleComponent::XYZW[channel])).parts(),
            None => [code.word(select.pick([0; 4], ScalarType::Float.one())); 4],
        }
    }

    /// The host takes only small constant offsets.
    fn host_offset(&self, texture: &Texture<'a>, sampling: &Sampling) -> Option<Expr<'a>> {
        let word = self.graph.constant(sampling.offsets?).filter(|_| texture.dimension != CoordinateDim::Cube)?;
        let offsets = (0..texture.axis_count()).map(|axis| (word as i32) << (26 - 8 * axis) >> 26);
        let offsets: Option<Vec<_>> =
            offsets.map(|by| (-8..8).contains(&by).then(|| self.code.word(by as u32).signed())).collect();
        Some(self.code.vector(&offsets?))
    }

    fn host_level(&self, texture: &Texture<'a>, location: &SamplePoint<'a>, sampling: &Sampling) -> SampleLevel {
        let (code, biased) = (self.code, texture.variant.filtering.biased);
        let exact = || self.unclamped_level(texture, location, sampling.level);
        let bias = |bias: Expr<'a>| SampleLevel::Bias(if biased { bias + texture.record.bias } else { bias }.handle);
        if let Some(least) = sampling.least_level {
            return SampleLevel::Exact(exact().max(self.get(least)).handle);
        }
        match sampling.level {
            _ if sampling.gather.is_some() => SampleLevel::Zero,
            Lod::Zero if !biased => SampleLevel::Zero,
            Lod::Implicit if self.globals.needs.is_pixel && !biased => SampleLevel::Auto,
            Lod::Implicit if self.globals.needs.is_pixel => bias(code.float(0.0)),
            Lod::Bias(value) if self.globals.needs.is_pixel => bias(self.float(value)),
            Lod::Gradient { x, y } if !biased && location.face.is_none() => {
                let [x, y] =
                    [x, y].map(|step| code.vector(&step.map(|part| self.float(part))[..location.axes.len()]).handle);
                SampleLevel::Gradient { x, y }
            }
            _ => SampleLevel::Exact(exact().handle),
        }
    }
}

/// The inverse of the `v_cube*` instructions: the point at `s` and `t`, from -1 to 1, on a face of the unit cube.
fn direction<'a>(face: Expr<'a>, s: Expr<'a>, t: Expr<'a>) -> Expr<'a> {
    let major = face.code.float(1.0);
    let is_negative = (face & 1).differs(0);
    let signed = |value: Expr<'a>| is_negative.pick(-value, value);
    let (on_x, on_y) = (face.below(2), (face >> 1).equals(1));
    let x = on_x.pick(signed(major), on_y.pick(s, signed(s)));
    let y = on_y.pick(signed(major), -t);
    let z = on_x.pick(-signed(s), on_y.pick(signed(t), signed(major)));
    face.code.vector(&[x, y, z])
}
