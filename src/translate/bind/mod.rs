//! The CPU's part of a program. For each draw it runs the draw-uniform code, and from the results it lists the memory,
//! textures and samplers that the module needs.

mod buffers;
pub mod constants;
mod images;
mod paging;
pub mod sites;
mod uniform_program;
pub mod variant;
pub mod vertex_fetch;

use rustc_hash::FxHashMap;

use self::constants::{BufferRecord, StoredRecord, TextureRecord, UniformLayout, UniformRecord};
use self::sites::Sites;
pub use self::uniform_program::UniformValues;
use self::uniform_program::{UniformIndex, UniformProgram};
use self::variant::{TextureBacking, Variant};
use self::vertex_fetch::RecordLoad;
use super::flow::Flow;
use super::graph::{Graph, ValueSet};
use super::interface::{
    DrawUniforms, GuestRange, HostTexture, Inputs, LaunchState, Placements, ProgramArguments, Resources, ScalarMemory,
    UniformLoad, binding,
};
use crate::isa::micro::Value;
use crate::pm4::ImageDescriptor;
use crate::refusal::{Refusal, RefusalKind};

pub struct Binder {
    pub sites: Sites,
    pub layout: UniformLayout,
    /// Where each draw-uniform value that the device uses lies in the uniform block.
    pub hoisted: FxHashMap<Value, u32>,
    hoisted_words: Vec<UniformIndex>,
    /// For each texture, whether the program itself needs it filtered texel by texel.
    pub by_texel: Vec<bool>,
    pub record_loads: Vec<RecordLoad>,
    uniform_program: UniformProgram,
    launch: LaunchState,
}

/// What a program needs for one draw.
pub struct Bindings {
    pub resources: Resources,
    variant: Variant,
    buffers: Vec<BufferRecord<u32>>,
    textures: Vec<TextureRecord<u32>>,
    stored: Vec<StoredRecord<u32>>,
    /// The levels of the textures that are read from the arena, in the order of their ranges.
    levels: Vec<StoredRecord<u32>>,
    hoisted: Vec<u32>,
    uniform_values: UniformValues,
    layout: UniformLayout,
    inputs: Inputs,
    /// A border colour came from the table in memory.
    reads_borders: bool,
}

impl Binder {
    /// `on_device` holds the values that the module computes, and the draw-uniform values that it reads.
    pub fn new(
        graph: &Graph,
        flow: &Flow,
        on_device: &ValueSet,
        sites: Sites,
        launch: &LaunchState,
    ) -> Result<Self, Refusal> {
        let is_hoisted = |&value: &Value| graph.is_draw_uniform(value) && graph.constant(value).is_none();
        let values: Vec<Value> = on_device.iter().filter(is_hoisted).collect();
        let layout = UniformLayout::new(launch.inputs, &sites, values.len());
        if layout.words * 4 > binding::CONSTANTS_BYTES {
            let (bytes, limit) = (layout.words * 4, binding::CONSTANTS_BYTES);
            let message = format!("the program needs {bytes} bytes of per-draw constants, and the limit is {limit}");
            return Err(Refusal::new(RefusalKind::InputLimit, message, "Step through it in the debugger."));
        }
        let uniform_program = UniformProgram::new(graph, flow, values.iter().copied().chain(sites.words()));
        Ok(Self {
            record_loads: match launch.inputs {
                Inputs::Vertex(_) => vertex_fetch::record_loads(graph, on_device, &sites, &values),
                _ => Vec::new(),
            },
            hoisted_words: values.iter().map(|&value| uniform_program.index_of(value)).collect(),
            hoisted: values.into_iter().zip(layout.hoisted..).collect(),
            by_texel: images::needing_texels(graph, &sites),
            sites,
            layout,
            uniform_program,
            launch: *launch,
        })
    }

    pub fn bind(&self, arguments: &ProgramArguments, memory: &mut dyn ScalarMemory) -> Result<Bindings, Refusal> {
        let mut uniform_values = UniformValues::default();
        self.uniform_program.run(arguments, memory, &mut uniform_values);
        let mut bindings = Bindings {
            resources: Resources {
                ranges: Vec::with_capacity(self.sites.buffers.len()),
                lookups: self.sites.lookups,
                missing: uniform_values.missing,
                ..Resources::default()
            },
            variant: Variant::default(),
            buffers: Vec::with_capacity(self.sites.buffers.len()),
            textures: Vec::new(),
            stored: Vec::new(),
            levels: Vec::new(),
            hoisted: self.hoisted_words.iter().map(|&word| uniform_values.word(word)).collect(),
            uniform_values: UniformValues::default(),
            layout: self.layout,
            inputs: self.launch.inputs,
            reads_borders: false,
        };
        for site in &self.sites.buffers {
            self.bind_buffer(site, &uniform_values, &mut bindings).map_err(|refusal| refusal.at(site.first_use))?;
        }
        for site in &self.sites.stored {
            self.bind_stored(site, &uniform_values, arguments, &mut bindings)
                .map_err(|refusal| refusal.at(site.first_use))?;
        }
        self.bind_textures(&uniform_values, arguments, memory, &mut bindings)?;
        Ok(Bindings { uniform_values, ..bindings })
    }

    pub fn run(&self, arguments: &ProgramArguments, memory: &mut dyn ScalarMemory, values: &mut UniformValues) -> bool {
        self.uniform_program.run(arguments, memory, values)
    }

    pub fn key(&self, uniform_values: &UniformValues, key: &mut Vec<u32>) {
        self.sites.buffers.iter().for_each(|site| self.buffer_key(site, uniform_values, key));
        for site in &self.sites.textures {
            key.extend(ImageDescriptor::without_addresses(self.words(site.descriptor, uniform_values)));
        }
        key.extend(self.sites.sampler_and_stored_words().flat_map(|value| self.words([value], uniform_values)));
    }

    pub fn rebind(&self, uniform_values: &UniformValues, bindings: &mut Bindings) {
        for (index, site) in self.sites.buffers.iter().enumerate() {
            (bindings.resources.ranges[index], bindings.buffers[index]) =
                self.buffer_range(site, bindings.variant.buffers[index].per_lane, uniform_values);
        }
        for (site, texture) in self.sites.textures.iter().zip(&mut bindings.resources.textures) {
            if let Some(image) = &mut texture.image {
                (image.base, image.metadata) = ImageDescriptor::addresses(self.words(site.descriptor, uniform_values));
            }
        }
        bindings.hoisted.clear();
        bindings.hoisted.extend(self.hoisted_words.iter().map(|&word| uniform_values.word(word)));
        bindings.resources.missing = uniform_values.missing;
    }

    pub fn loads(&self, bindings: &Bindings) -> Vec<UniformLoad> {
        self.uniform_program.loads(&bindings.uniform_values)
    }

    fn words<const N: usize>(&self, values: [Value; N], uniform_values: &UniformValues) -> [u32; N] {
        let mut words = [0; N];
        for (word, value) in words.iter_mut().zip(values) {
            *word = uniform_values.word(self.uniform_program.index_of(value));
        }
        words
    }
}

impl Bindings {
    /// Whether [`crate::translate::Lifted::rebind`] can make these serve another draw.
    pub fn can_rebind(&self) -> bool {
        let binds_all_textures = self.resources.textures.len() == self.textures.len();
        !self.reads_borders && self.resources.lookups.is_none() && binds_all_textures
    }

    /// The draw-uniform values that the module reads.
    pub fn uniform_words(&self) -> &[u32] {
        &self.hoisted
    }

    /// `textures` has one entry for each of `resources.textures`.
    pub fn variant(&self, textures: &[HostTexture]) -> Variant {
        let mut variant = self.variant.clone();
        let bound = variant.textures.iter_mut().filter(|texture| matches!(texture.backing, TextureBacking::Bound(_)));
        for (texture, &host) in bound.zip(textures) {
            texture.host = texture.host.and(Some(host));
        }
        variant
    }

    /// Appends the stage's uniform block.
    pub fn write_constants(&self, placements: &Placements, uniforms: &DrawUniforms, out: &mut Vec<u32>) {
        let start = out.len();
        out.resize(start + self.layout.buffers as usize, 0);
        constants::write_header(&mut out[start..], self.inputs, uniforms);
        let placed = |index: usize| placements.ranges.get(index).copied().unwrap_or_default();
        for (index, &record) in self.buffers.iter().enumerate() {
            match &self.resources.ranges[index] {
                range if range.paged => paging::buffer_record(range).write(out),
                _ => BufferRecord { start: placed(index).offset, bytes: placed(index).bytes, ..record }.write(out),
            }
        }
        self.textures.iter().for_each(|record| record.write(out));
        let write_levels = |records: &[StoredRecord<u32>], first_range: usize, out: &mut Vec<u32>| {
            for (&record, index) in records.iter().zip(first_range..) {
                let (start, bytes) = match self.resources.ranges[index] {
                    GuestRange { paged: true, address, .. } => (address.get() as u32, (address.get() >> 32) as u32),
                    _ => (placed(index).offset, placed(index).bytes),
                };
                StoredRecord { start, bytes, ..record }.write(out);
            }
        };
        write_levels(&self.stored, self.buffers.len(), out);
        out.extend(&self.hoisted);
        out.resize(start + self.layout.paging as usize, 0);
        if let Some((table, stage)) = placements.pages {
            table.record(stage).write(out);
        }
        if !self.levels.is_empty() {
            out.resize(start + self.layout.words as usize, 0);
            write_levels(&self.levels, self.buffers.len() + self.stored.len(), out);
        }
    }
}
