//! Sampling: the choice of mip level, the filter's footprint, wrapping, borders, comparison and gathers.
//!
//! Weights are exact floats, where hardware has 8 bits, and an anisotropic filter is taken as an isotropic one.

use std::array;

use smallvec::SmallVec;

use super::access::LaneBytes;
use super::execute::Execution;
use super::image::ImageLayout;
use crate::capture::Address;
use crate::isa::micro::{CoordinateDim, ImageAccess, Lod, Sampling, Value};
use crate::pm4::{BorderColour, Filter, MipFilter, Reduction, SamplerDescriptor, Wrap};
use crate::refusal::Refusal;

const FACES: u32 = 6;

/// A texel under the filter.
struct Tap {
    level: u32,
    /// `None` for the border colour.
    position: Option<[u32; 3]>,
    weight: f32,
}

type Taps = SmallVec<[Tap; 8]>;

/// The sampler, coordinates and offsets of one lane's sample.
struct SampleRequest<'a> {
    view: &'a ImageLayout,
    sampler: SamplerDescriptor,
    is_cube: bool,
    unnormalised: bool,
    /// From 0 to 1 over the image or the cube's face.
    at: [f32; 3],
    /// The layer, with a cube's face added in.
    layer: u32,
    offsets: [i32; 3],
}

/// The direction through a point of a cube's face.
fn direction(face: u32, [s, t]: [f32; 2]) -> [f32; 3] {
    let (s, t) = (2.0 * s - 1.0, 2.0 * t - 1.0);
    [[1.0, -t, -s], [-1.0, -t, s], [s, 1.0, t], [s, -1.0, -t], [s, -t, 1.0], [-s, -t, -1.0]][(face % FACES) as usize]
}

/// Where a direction meets the plane of a face.
fn on_face(face: u32, [x, y, z]: [f32; 3]) -> [f32; 2] {
    let [s, t, major] =
        [[-z, -y, x], [z, -y, -x], [x, z, y], [x, -z, -y], [x, -y, z], [-x, -y, -z]][(face % FACES) as usize];
    [s, t].map(|along| (along / major + 1.0) / 2.0)
}

fn facing(direction: [f32; 3]) -> u32 {
    let axis = (0..3).max_by(|&a, &b| direction[a].abs().total_cmp(&direction[b].abs())).unwrap_or(0);
    2 * axis as u32 + u32::from(direction[axis] < 0.0)
}

fn wrapped(wrap: Wrap, texel: i32, size: i32) -> Option<u32> {
    let mirrored = |texel: i32| if texel < 0 { !texel } else { texel };
    let texel = match wrap {
        Wrap::Repeat => texel.rem_euclid(size),
        Wrap::Mirror => size - 1 - mirrored(texel.rem_euclid(2 * size) - size),
        Wrap::ClampToEdge => texel.clamp(0, size - 1),
        Wrap::MirrorOnceToEdge => mirrored(texel).min(size - 1),
        Wrap::ClampHalfBorder | Wrap::ClampToBorder => texel,
        Wrap::MirrorOnceHalfBorder | Wrap::MirrorOnceToBorder => mirrored(texel),
    };
    (0..size).contains(&texel).then_some(texel as u32)
}

impl SampleRequest<'_> {
    /// The texels of one level, x fastest.
    fn footprint(&self, level: u32, filter: Filter, share: f32, taps: &mut Taps) {
        let extent = self.view.extent(level);
        let axes = if self.view.is_3d() { 3 } else { 2 };
        let starts: [(i32, f32); 3] = array::from_fn(|axis| self.start(axis, extent[axis] as f32, filter));
        for corner in 0..if filter == Filter::Linear { 1 << axes } else { 1 } {
            let far = |axis: usize| corner >> axis & 1;
            let texel = array::from_fn(|axis| starts[axis].0.saturating_add(far(axis) + self.offsets[axis]));
            let weight: f32 =
                (0..axes).map(|axis| if far(axis) == 1 { starts[axis].1 } else { 1.0 - starts[axis].1 }).product();
            taps.push(Tap { level, position: self.resolve(texel, extent), weight: weight * share });
        }
    }

    /// The first texel along an axis, and the weight of the one after it.
    fn start(&self, axis: usize, size: f32, filter: Filter) -> (i32, f32) {
        let at = self.at[axis] * if self.unnormalised { 1.0 } else { size };
        let at = match self.sampler.wrap[axis] {
            Wrap::ClampHalfBorder => at.clamp(0.0, size.next_down()),
            Wrap::MirrorOnceHalfBorder => at.abs().min(size.next_down()),
            _ => at,
        };
        match filter {
            Filter::Nearest => (at.floor() as i32, 0.0),
            Filter::Linear => ((at - 0.5).floor() as i32, ((at - 0.5) - (at - 0.5).floor()).max(0.0)),
        }
    }

    fn resolve(&self, texel: [i32; 3], extent: [u32; 3]) -> Option<[u32; 3]> {
        let along = |axis: usize| wrapped(self.sampler.wrap[axis], texel[axis], extent[axis] as i32);
        if self.is_cube && self.sampler.seamless_cube {
            return Some(self.across_edge(texel, extent[0]));
        }
        Some([along(0)?, along(1)?, if self.view.is_3d() { along(2)? } else { self.layer }])
    }

    /// A texel past the edge of a face is one of the next face.
    fn across_edge(&self, [x, y, _]: [i32; 3], size: u32) -> [u32; 3] {
        let toward = direction(self.layer, [x, y].map(|texel| (texel as f32 + 0.5) / size as f32));
        let face = facing(toward);
        let [x, y] = on_face(face, toward).map(|along| ((along * size as f32) as u32).min(size - 1));
        [x, y, self.layer - self.layer % FACES + face]
    }

    /// `level` is clamped already.
    fn taps(&self, level: f32, gathers: bool) -> Taps {
        let mut taps = Taps::new();
        let filter = match () {
            () if gathers => Filter::Linear,
            () if self.view.format.numeric.is_integer() => Filter::Nearest,
            () if level > 0.0 => self.sampler.min_filter,
            () => self.sampler.mag_filter,
        };
        let level = self.within_view(level);
        if self.sampler.mip_filter == MipFilter::Linear && level.fract() > 0.0 && !gathers {
            self.footprint(level as u32, filter, 1.0 - level.fract(), &mut taps);
            self.footprint(level as u32 + 1, filter, level.fract(), &mut taps);
        } else {
            self.footprint((level - 0.5).ceil() as u32, filter, 1.0, &mut taps);
        }
        taps
    }

    fn within_sampler(&self, level: f32) -> f32 {
        level.max(SamplerDescriptor::levels(self.sampler.min_lod)).min(SamplerDescriptor::levels(self.sampler.max_lod))
    }

    fn within_view(&self, level: f32) -> f32 {
        let least = SamplerDescriptor::levels(self.view.image.min_lod) - self.view.image.base_level as f32;
        let most = if self.sampler.mip_filter == MipFilter::BaseLevel { 0 } else { self.view.last_level() };
        level.max(least).max(0.0).min(most as f32)
    }

    /// The longer of two steps, in texels of the base level.
    fn texels_per_pixel(&self, steps: [[f32; 3]; 2]) -> f32 {
        let extent = self.view.extent(0).map(|size| if self.unnormalised { 1.0 } else { size as f32 });
        let axes = if self.view.is_3d() { 3 } else { 2 };
        let [x, y] = steps.map(|step| (0..axes).map(|axis| (step[axis] * extent[axis]).powi(2)).sum::<f32>());
        x.max(y).sqrt()
    }

    fn location(&self, lane: usize, tap: &Tap) -> Option<LaneBytes> {
        tap.position.map(|position| self.view.location(lane, tap.level, position))
    }
}

impl Execution<'_, '_> {
    fn request<'v>(
        &self,
        view: &'v ImageLayout,
        access: &ImageAccess,
        sampler: [Value; 4],
        lane: usize,
    ) -> SampleRequest<'v> {
        let sampler = SamplerDescriptor::decode(self.uniform(sampler));
        let mut at = access.coordinates.map(|value| self.float(value, lane));
        let (is_cube, layers) = (access.dimension == CoordinateDim::Cube, view.extent(0)[2]);
        let mut layer = at[2].round_ties_even() as u32;
        match access.dimension {
            CoordinateDim::Cube => {
                at = at.map(|along| along - 1.0);
                layer = (layer / 8).min((layers / FACES).saturating_sub(1)) * FACES + (layer % 8).min(FACES - 1);
            }
            CoordinateDim::D1 | CoordinateDim::D1Array => at[1] = 0.5,
            _ => {}
        }
        SampleRequest {
            view,
            sampler,
            is_cube,
            unnormalised: sampler.unnormalized,
            at,
            layer: layer.min(layers - 1),
            offsets: [0; 3],
        }
    }

    /// How the coordinates change to the right and downwards in the lane's quad, whichever of its lanes are active.
    fn derivatives(&self, request: &SampleRequest, access: &ImageAccess, lane: usize) -> [[f32; 3]; 2] {
        let [origin, right, below] = [0, 1, 2].map(|corner| {
            let [s, t, r] = access.coordinates.map(|value| self.float(value, lane & !3 | corner));
            if !request.is_cube {
                return [s, t, r];
            }
            let [s, t] = on_face(request.layer, direction(r as u32 % 8, [s - 1.0, t - 1.0]));
            [s, t, 0.0]
        });
        [right, below].map(|other| array::from_fn(|axis| other[axis] - origin[axis]))
    }

    pub fn query_level(&self, view: &ImageLayout, access: &ImageAccess, sampler: [Value; 4], lane: usize) -> [u32; 4] {
        let request = self.request(view, access, sampler, lane);
        let scale = request.texels_per_pixel(self.derivatives(&request, access, lane));
        let level = scale.log2() + SamplerDescriptor::levels(request.sampler.lod_bias);
        let used = request.within_view(request.within_sampler(level));
        let used = if request.sampler.mip_filter == MipFilter::Nearest { (used - 0.5).ceil().abs() } else { used };
        [used.to_bits(), level.to_bits(), 0, 0]
    }

    /// The level of detail within the sampler's limits, and the scale that it came from, if any.
    fn level(
        &self,
        request: &SampleRequest,
        access: &ImageAccess,
        sampling: &Sampling,
        lane: usize,
    ) -> (f32, Option<f32>) {
        let float = |value| self.float(value, lane);
        let scale = match sampling.level {
            Lod::Zero | Lod::Explicit(_) => None,
            Lod::Gradient { x, y } => Some(request.texels_per_pixel([x.map(float), y.map(float)])),
            Lod::Implicit | Lod::Bias(_) => Some(request.texels_per_pixel(self.derivatives(request, access, lane))),
        };
        let added = match sampling.level {
            Lod::Explicit(value) | Lod::Bias(value) => float(value),
            _ => 0.0,
        };
        let level = scale.map_or(0.0, f32::log2) + added + SamplerDescriptor::levels(request.sampler.lod_bias);
        (request.within_sampler(sampling.least_level.map_or(level, |least| level.max(float(least)))), scale)
    }

    pub fn sample(
        &mut self,
        view: &ImageLayout,
        access: &ImageAccess,
        sampling: &Sampling,
        lane: usize,
    ) -> Result<[u32; 4], Refusal> {
        let mut request = self.request(view, access, sampling.sampler, lane);
        request.unnormalised |= sampling.unnormalised;
        let offsets = sampling.offsets.map_or(0, |value| self.word(value, lane));
        request.offsets = [0, 8, 16].map(|first| (offsets << (26 - first)) as i32 >> 26);
        if matches!(access.dimension, CoordinateDim::D1 | CoordinateDim::D1Array) {
            request.offsets[1] = 0;
        }
        let (level, scale) = self.level(&request, access, sampling, lane);
        if let Some(image) = &mut self.step.image {
            image.sampler = Some(request.sampler);
            image.texels_per_pixel.extend(scale);
            if sampling.gather.is_some() {
                let cells = request.taps(level, false).into_iter().filter_map(|tap| request.location(lane, &tap));
                image.equivalent_sample.extend(cells.map(|location| (lane as u8, Address::new(location.address))));
            }
        }
        let reference = sampling.compare.map(|value| self.float(value, lane));
        let taps = request.taps(level, sampling.gather.is_some());
        let texels: SmallVec<[[u32; 4]; 8]> =
            taps.iter().map(|tap| self.tap(&request, tap, reference, lane)).collect::<Result<_, _>>()?;
        Ok(match sampling.gather {
            // Anticlockwise from the lower left.
            Some(channel) => [2, 3, 1, 0].map(|corner| view.selected(texels[corner])[usize::from(channel)]),
            None if texels.len() == 1 => view.selected(texels[0]),
            None => view.selected(array::from_fn(|channel| {
                let weighted =
                    taps.iter().zip(&texels).map(|(tap, texel)| (tap.weight, f32::from_bits(texel[channel])));
                reduced(request.sampler.reduction, weighted.filter(|&(weight, _)| weight > 0.0)).to_bits()
            })),
        })
    }

    /// A tap's channels; with a `reference`, 1 or 0 in each.
    fn tap(
        &mut self,
        request: &SampleRequest,
        tap: &Tap,
        reference: Option<f32>,
        lane: usize,
    ) -> Result<[u32; 4], Refusal> {
        let format = request.sampler.reads_as(request.view.format);
        let channels = match request.location(lane, tap) {
            Some(location) => self.texel(format, &location)?,
            None => self.border(request)?,
        };
        let Some(reference) = reference else { return Ok(channels) };
        let reference = if request.view.image.clamps_reference() { reference.clamp(0.0, 1.0) } else { reference };
        // The function is a set of bits: less, equal, greater.
        let order = reference.partial_cmp(&f32::from_bits(channels[0]));
        let passes = order.is_some_and(|order| request.sampler.compare as u8 >> (order as i8 + 1) & 1 != 0);
        Ok([f32::from(passes).to_bits(); 4])
    }

    fn border(&mut self, request: &SampleRequest) -> Result<[u32; 4], Refusal> {
        let one = request.view.format.one();
        let colour = match request.sampler.border {
            BorderColour::TransparentBlack => [0; 4],
            BorderColour::OpaqueBlack => [0, 0, 0, one],
            BorderColour::OpaqueWhite => [one; 4],
            BorderColour::Table(entry) => {
                let mut colour = [0; 4];
                let address = self.environment.border_colours + 16 * u64::from(entry);
                self.memory.read(self.written, address, bytemuck::cast_slice_mut(&mut colour))?;
                colour
            }
        };
        Ok(request.view.image.border_select.map(|select| select.pick(colour, one)))
    }
}

fn reduced(reduction: Reduction, weighted: impl Iterator<Item = (f32, f32)>) -> f32 {
    match reduction {
        Reduction::Blend => weighted.map(|(weight, value)| weight * value).sum(),
        Reduction::Min => weighted.map(|(_, value)| value).fold(f32::INFINITY, f32::min),
        Reduction::Max => weighted.map(|(_, value)| value).fold(f32::NEG_INFINITY, f32::max),
    }
}
