//! Translates a program that comes with no draw, by assuming the plainest state.

use std::sync::Arc;

use super::Lifted;
use super::bind::variant::{
    BufferVariant, Filtering, StoredImageVariant, TexelFilter, TextureBacking, TextureVariant, Variant,
};
use super::interface::*;
use super::link::{StageInterface, Varying, Weighting};
use crate::analysis::Program;
use crate::isa::micro::{CoordinateDim, ExportTarget};
use crate::pm4::{Format, Numeric, SamplerDescriptor, Select};
use crate::refusal::{Refusal, Stage};

const ASSUMED: &str = "with no draw state, this assumes float textures, buffers of four floats, linear RGBA8 images to \
                       store to, pixel inputs as Mesa lays them out, and workgroups of 64";
const ANY_ADAPTER: Capabilities =
    Capabilities { doubles: true, workgroup_bytes: u32::MAX, loop_trips: 1 << 22, is_software: false };

impl Lifted {
    pub fn bare(program: Arc<Program>) -> Result<Self, Vec<Refusal>> {
        let launch = LaunchState::assumed(program.setup);
        Self::new(program, &launch)
    }

    /// Whether the module depends on descriptors, which only a draw has.
    pub fn needs_draw_state(&self) -> bool {
        let sites = &self.binder.sites;
        self.chooses_images()
            || !sites.textures.is_empty()
            || !sites.stored.is_empty()
            || sites.buffers.iter().any(|buffer| buffer.formatted)
    }

    pub fn translate_bare(&self) -> Result<Translation, Vec<Refusal>> {
        let mut translation = self.translate(&self.plain_variant(), &self.plain_link(), &ANY_ADAPTER)?;
        translation.notes.insert(0, ASSUMED.into());
        Ok(translation)
    }

    fn plain_variant(&self) -> Variant {
        let sites = &self.binder.sites;
        let format = Some((Format::new(crate::pm4::Packing::P32_32_32_32, Numeric::Float), Select::IDENTITY));
        let textures =
            sites.textures.iter().zip(&self.binder.by_texel).enumerate().map(|(index, (site, &by_texel))| {
                TextureVariant {
                    backing: TextureBacking::Bound(index),
                    dimension: match site.dimension {
                        CoordinateDim::D1 | CoordinateDim::D2 => ViewDimension::D2,
                        CoordinateDim::D3 => ViewDimension::D3,
                        CoordinateDim::Cube if !by_texel => ViewDimension::Cube,
                        _ => ViewDimension::D2Array,
                    },
                    host: Some(HostTexture { kind: NumberKind::Float, swizzle: Select::IDENTITY }),
                    fmask: None,
                    sampler: site.sampler.unwrap_or(0),
                    filtering: Filtering {
                        biased: false,
                        unnormalised: false,
                        by_texel: by_texel
                            .then(|| TexelFilter::new(&SamplerDescriptor::decode([3 << 12, 0, 0, 0]), false)),
                    },
                }
            });
        let stored = StoredImageVariant {
            format: Format::RGBA8,
            select: Select::IDENTITY,
            layered: true,
            block_log2: [0; 3],
            block_bytes: 4,
            toggles: Default::default(),
            paged: false,
        };
        Variant {
            buffers: vec![BufferVariant { format, ..BufferVariant::default() }; sites.buffers.len()],
            textures: textures.collect(),
            stored: vec![Some(stored); sites.stored.len()],
        }
    }

    fn plain_link(&self) -> StageInterface {
        let mut targets: Vec<_> = self.exports().map(|export| export.target).collect();
        targets.sort_unstable();
        targets.dedup();
        let colour = |export| ColourOutput {
            rounds_to: None,
            logic: None,
            export,
            packing: Numeric::Float,
            alpha_in_green: false,
            kind: NumberKind::Float,
            swizzle: Select::IDENTITY,
        };
        let [mut vertex, pixel] = StageInterface::draw(
            self,
            &DrawLink {
                expansion: Expansion::None,
                position_format: Default::default(),
                point_size: false,
                host_clips: false,
                host_clamps: false,
                distances: Default::default(),
                attributes: (0..32).map(|index| AttributeSource::Parameter { index, flat: false }).collect(),
                spill: None,
                colour: std::array::from_fn(|index| {
                    targets.contains(&ExportTarget::Colour(index as u8)).then(|| colour(index as u8))
                }),
                dual_source: false,
                depth_export: targets.contains(&ExportTarget::Depth),
                mask_export: false,
                sample: Default::default(),
                tests: Default::default(),
                early_tests: false,
                writes_memory: false,
            },
        );
        if let StageInterface::Vertex(link) = &mut vertex {
            link.varyings.extend(targets.iter().filter_map(|target| match *target {
                ExportTarget::Parameter(index) => Some(Varying::Parameter(index, Weighting::Perspective)),
                _ => None,
            }));
        }
        match self.program.setup.stage {
            Stage::Vertex => vertex,
            Stage::Pixel => pixel,
            Stage::Hull | Stage::Geometry | Stage::Compute => StageInterface::Compute,
        }
    }
}
