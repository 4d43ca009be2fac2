//! The CPU's part of a program. For each draw it runs the draw-uniform code, and from the results it lists the memory,
//! textures and samplers that the module needs.

pub mod constants;
mod images;
mod paging;
pub mod sites;
mod uniform_program;
pub mod variant;

use rustc_hash::FxHashMap;

use self::constants::{BufferRecord, StoredRecord, TextureRecord, UniformLayout, UniformRecord};
use self::sites::{BufferOrigin, BufferSite, Sites};
use self::uniform_program::{UniformIndex, UniformProgram, UniformValues};
use self::variant::{BufferVariant, TextureBacking, Variant};
use super::flow::Flow;
use super::graph::{Graph, ValueSet};
use super::interface::{
    DrawUniforms, GuestRange, HostTexture, Inputs, LaunchState, Placements, ProgramArguments, Resources, ScalarMemory,
    UniformLoad, Usage, binding,
};
use crate::capture::Address;
use crate::isa::micro::Value;
use crate::pm4::{Bounds, BufferDescriptor};
use crate::refusal::{Refusal, RefusalKind, Stage};

/// An indexed read may add an immediate of 12 bits to its record's start, and take 16 bytes there.
const RECORD_REACH: u64 = 4096 + 16;

pub struct Binder {
    pub sites: Sites,
    pub layout: UniformLayout,
    /// Where each draw-uniform value that the device uses lies in the uniform block.
    pub hoisted: FxHashMap<Value, u32>,
    hoisted_words: Vec<UniformIndex>,
    /// For each texture, whether the program itself needs it filtered texel by texel.
    pub by_texel: Vec<bool>,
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
        let uniform_values = self.uniform_program.run(arguments, memory);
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

    fn bind_buffer(
        &self,
        site: &BufferSite,
        uniform_values: &UniformValues,
        bindings: &mut Bindings,
    ) -> Result<(), Refusal> {
        let mut range = GuestRange::NONE;
        let (mut record, mut variant) = (BufferRecord::default(), BufferVariant::default());
        match site.origin {
            BufferOrigin::Table(base) => {
                let [low, high] = self.words(base, uniform_values);
                let bytes = site.reach.filter(|_| site.usage == Usage::Preloaded).unwrap_or(u32::MAX).into();
                range = GuestRange {
                    descriptor: None,
                    slot: site.slot,
                    address: Address::from_words(low & !3, high),
                    bytes,
                    usage: site.usage,
                    paged: false,
                };
            }
            BufferOrigin::FormatOnly(word) => {
                let buffer = BufferDescriptor::decode([0, 0, 0, self.words([word], uniform_values)[0]]);
                (variant.format, variant.unaligned) = (buffer.format.map(|format| (format, buffer.select)), true);
            }
            BufferOrigin::Descriptor(words) => {
                let words = self.words(words, uniform_values);
                let buffer = BufferDescriptor::decode(words);
                if site.usage != Usage::Preloaded {
                    bindings.resources.notes.extend(BufferDescriptor::notes(words));
                    variant = buffer_variant(&buffer, site.formatted, &self.launch)?;
                }
                if !variant.per_lane {
                    let bytes = reachable_bytes(&buffer, site.usage);
                    range = GuestRange {
                        descriptor: Some(buffer),
                        slot: site.slot,
                        address: buffer.base,
                        bytes,
                        usage: site.usage,
                        paged: false,
                    };
                }
                let counts_records = matches!(buffer.bounds, Bounds::Index | Bounds::IndexAndOffset);
                (record.stride, record.records) =
                    (buffer.stride, if counts_records { buffer.records } else { u32::MAX });
            }
        }
        let (offset, immediate) = site.first_offset;
        let in_register = u64::from(self.words([offset], uniform_values)[0].wrapping_sub(immediate));
        if in_register != 0 && site.usage == Usage::Preloaded {
            let rest = if range.descriptor.is_some() { range.bytes.saturating_sub(in_register) } else { range.bytes };
            (range.address, range.bytes) =
                (range.address + in_register, site.reach.map_or(rest, |reach| rest.min(reach.into())));
        }
        bindings.resources.ranges.push(range);
        bindings.buffers.push(record);
        bindings.variant.buffers.push(variant);
        Ok(())
    }
}

fn buffer_variant(buffer: &BufferDescriptor, formatted: bool, launch: &LaunchState) -> Result<BufferVariant, Refusal> {
    let refuse = |what: &str| {
        let message = format!("the buffer at {} {what}", buffer.base);
        Err(Refusal::new(RefusalKind::UnsupportedState, message, "Step through the program in the debugger."))
    };
    // A geometry program's ring has a stride, and scratch memory need not.
    let is_ring = buffer.stride != 0 && launch.inputs.stage() == Stage::Geometry;
    let per_lane = buffer.swizzled && buffer.add_lane && launch.scratch_bytes != 0 && !is_ring;
    let is_swizzled = !per_lane && buffer.swizzled && (buffer.add_lane || buffer.stride != 0);
    if is_swizzled && formatted {
        return refuse("is swizzled (SWIZZLE_ENABLE), and is accessed with a format");
    } else if !per_lane && buffer.add_lane && launch.inputs.group_size().is_none() {
        return refuse("is indexed by lane (ADD_TID_ENABLE), and wgpu gives a draw's lanes no numbers");
    }
    Ok(BufferVariant {
        format: buffer.format.filter(|_| formatted).map(|format| (format, buffer.select)),
        unaligned: !(buffer.base.get() | u64::from(buffer.stride)).is_multiple_of(4),
        bounds_offset: buffer.bounds == Bounds::IndexAndOffset && buffer.records != 0,
        per_lane,
        add_lane: buffer.add_lane && !per_lane,
        index_stride: is_swizzled.then_some(buffer.index_stride),
        paged: false,
    })
}

fn reachable_bytes(buffer: &BufferDescriptor, usage: Usage) -> u64 {
    match buffer.bounds {
        _ if buffer.records == 0 => 0,
        Bounds::Unchecked => u32::MAX.into(),
        // Vertex attributes may be wider than their stride.
        Bounds::Index if usage == Usage::Read => {
            buffer.bytes().max(u64::from(buffer.records - 1) * u64::from(buffer.stride) + RECORD_REACH)
        }
        _ => buffer.bytes(),
    }
}

impl Bindings {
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
