//! Finds the buffers and images that a program uses, and takes their draw-uniform descriptors out of its graph.

use rustc_hash::FxHashMap;

use crate::analysis::{Program, SlotId};
use crate::isa::Fields;
use crate::isa::micro::{BufferAddress, CoordinateDim, ImageAccess, ImageAction, Lod, MemoryOperand, Op, Value};
use crate::pm4::state::ImageChoices;
use crate::refusal::{CodeOffset, Refusal, RefusalKind};
use crate::translate::graph::{Graph, Node, ValueSet, has_side_effect};
use crate::translate::interface::Usage;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BufferOrigin {
    Descriptor([Value; 4]),
    /// The base of scalar loads.
    Table([Value; 2]),
    /// The fourth word of a descriptor whose range the device looks up.
    FormatOnly(Value),
}

pub struct BufferSite {
    pub origin: BufferOrigin,
    pub slot: Option<SlotId>,
    pub reach: Option<u32>,
    /// For loads on the CPU, this is the first load's offset, and the part of it that `reach` already includes.
    pub first_offset: (Value, u32),
    pub usage: Usage,
    /// Some access takes its format from the descriptor.
    pub formatted: bool,
    pub first_use: CodeOffset,
}

pub struct TextureSite {
    pub descriptor: [Value; 8],
    pub sampler: Option<usize>,
    pub dimension: CoordinateDim,
    /// Some access is a gather, which reads four texels whatever the filter.
    pub gathered: bool,
    pub first_use: CodeOffset,
}

/// One level of an image that the program stores to, which it reaches as plain memory.
pub struct StoredSite {
    pub descriptor: [Value; 8],
    pub level: Value,
    pub first_use: CodeOffset,
}

/// The binding that a node accesses. A node without one looks its address up on the device, or uses LDS or scratch.
#[derive(Clone, Copy, Debug)]
pub enum Resource {
    Buffer(usize),
    Texture(usize),
    Stored(usize),
}

#[derive(Default)]
pub struct Sites {
    pub buffers: Vec<BufferSite>,
    pub textures: Vec<TextureSite>,
    pub samplers: Vec<[Value; 4]>,
    pub stored: Vec<StoredSite>,
    pub lookups: Option<Usage>,
    pub of: FxHashMap<Value, Resource>,
    buffer_index: FxHashMap<(BufferOrigin, Option<SlotId>), usize>,
}

impl Sites {
    pub fn extract(graph: &mut Graph, live: &ValueSet, program: &Program) -> Result<Self, Vec<Refusal>> {
        let stored_to: Vec<[Value; 8]> = (live.iter())
            .filter_map(|value| match graph.node(value).op() {
                Some(op @ Op::Image(access)) if has_side_effect(op) => Some(access.descriptor),
                _ => None,
            })
            .collect();
        let (mut sites, mut refusals) = (Self::default(), Vec::new());
        for value in live.iter() {
            let Some(op) = graph.node(value).op().filter(|op| reaches_memory(op)) else { continue };
            let (mut op, offset) = (op.clone(), graph.info(value).origin);
            let usage = match has_side_effect(&op) {
                true => Usage::Written,
                false if graph.is_draw_uniform(value) => Usage::Preloaded,
                false => Usage::Read,
            };
            let first_offset =
                scalar_offset(&op, program, offset).filter(|_| usage == Usage::Preloaded).unwrap_or((Graph::ZERO, 0));
            let mut finder = SiteFinder { sites: &mut sites, graph, program, offset, usage, first_offset };
            match finder.site(&mut op, &stored_to) {
                Ok(site) => sites.of.extend(site.map(|site| (value, site))),
                Err(refusal) => refusals.push(refusal.at(offset)),
            }
            if let Node::Ordered { op: place, .. } = &mut graph.nodes[value.index()] {
                *place = op;
            }
        }
        refusals.dedup();
        if refusals.is_empty() { Ok(sites) } else { Err(refusals) }
    }

    /// Lists the values that the CPU must compute for each draw.
    pub fn words(&self) -> impl Iterator<Item = Value> {
        let buffers = self.buffers.iter().flat_map(|site| match &site.origin {
            BufferOrigin::Descriptor(words) => words.as_slice(),
            BufferOrigin::Table(words) => words.as_slice(),
            BufferOrigin::FormatOnly(word) => std::slice::from_ref(word),
        });
        let textures = self.textures.iter().flat_map(|site| &site.descriptor);
        let offsets = self.buffers.iter().map(|site| &site.first_offset.0);
        buffers.chain(offsets).chain(textures).copied().chain(self.sampler_and_stored_words())
    }

    pub fn sampler_and_stored_words(&self) -> impl Iterator<Item = Value> {
        let stored = self.stored.iter().flat_map(|site| site.descriptor.iter().chain([&site.level]));
        self.samplers.as_flattened().iter().chain(stored).copied()
    }
}

/// A scalar load's whole offset, and its instruction's immediate.
fn scalar_offset(load: &Op, program: &Program, at: CodeOffset) -> Option<(Value, u32)> {
    match (load, &program.instruction_at(at)?.fields) {
        (
            Op::Load {
                place: MemoryOperand::Scalar { offset, .. } | MemoryOperand::ScalarBuffer { offset, .. }, ..
            },
            Fields::ScalarMemory(fields),
        ) => Some((*offset, fields.offset as u32)),
        _ => None,
    }
}

pub fn reaches_memory(op: &Op) -> bool {
    matches!(op, Op::Load { .. } | Op::Store { .. } | Op::Atomic { .. } | Op::Image(_))
        || matches!(op, Op::LoadFormatted { .. } | Op::StoreFormatted { .. })
}

fn position_or_push<T>(list: &mut Vec<T>, is_same: impl Fn(&T) -> bool, new: T) -> usize {
    list.iter().position(is_same).unwrap_or_else(|| {
        list.push(new);
        list.len() - 1
    })
}

struct SiteFinder<'a> {
    sites: &'a mut Sites,
    graph: &'a Graph,
    program: &'a Program,
    offset: CodeOffset,
    usage: Usage,
    first_offset: (Value, u32),
}

impl SiteFinder<'_> {
    fn site(&mut self, op: &mut Op, stored_to: &[[Value; 8]]) -> Result<Option<Resource>, Refusal> {
        match op {
            Op::Load { place, .. } | Op::Store { place, .. } | Op::Atomic { place, .. } => Ok(match place {
                MemoryOperand::Scalar { base, .. } => self.take(base).map(BufferOrigin::Table),
                MemoryOperand::ScalarBuffer { descriptor, .. }
                | MemoryOperand::Buffer(BufferAddress { descriptor, .. }) => {
                    self.take(descriptor).map(BufferOrigin::Descriptor)
                }
                MemoryOperand::Global(_) => None,
                MemoryOperand::Scratch(_) | MemoryOperand::Lds(_) => return Ok(None),
            })
            .map(|origin| self.buffer(origin, false)),
            Op::LoadFormatted { address, format } | Op::StoreFormatted { address, format, .. } => {
                self.formatted(address, format.is_none())
            }
            Op::Image(access) => self.image(access, stored_to).map(Some),
            _ => Ok(None),
        }
    }

    /// Removes the words from the operation and returns them, if they are all draw-uniform.
    fn take<const N: usize>(&self, words: &mut [Value; N]) -> Option<[Value; N]> {
        let on_cpu = words.iter().all(|&word| self.graph.is_draw_uniform(word));
        on_cpu.then(|| std::mem::replace(words, [Graph::UNDEFINED; N]))
    }

    fn formatted(&mut self, address: &mut BufferAddress, needs_format: bool) -> Result<Option<Resource>, Refusal> {
        let origin = match self.take(&mut address.descriptor) {
            None if needs_format && self.graph.is_draw_uniform(address.descriptor[3]) => {
                Some(BufferOrigin::FormatOnly(address.descriptor[3]))
            }
            None if needs_format => return Err(self.varying("the format of the buffer descriptor")),
            words => words.map(BufferOrigin::Descriptor),
        };
        Ok(self.buffer(origin, needs_format))
    }

    fn buffer(&mut self, origin: Option<BufferOrigin>, formatted: bool) -> Option<Resource> {
        if matches!(origin, None | Some(BufferOrigin::FormatOnly(_))) {
            self.sites.lookups = self.sites.lookups.max(Some(self.usage));
        }
        let (origin, slot, buffers) = (origin?, self.program.slot_of(self.offset), &mut self.sites.buffers);
        let index = *self.sites.buffer_index.entry((origin, slot)).or_insert_with(|| {
            let reach = slot.and_then(|slot| self.program.slots.get(slot)?.reach);
            buffers.push(BufferSite {
                origin,
                slot,
                reach,
                first_offset: self.first_offset,
                usage: self.usage,
                formatted,
                first_use: self.offset,
            });
            buffers.len() - 1
        });
        buffers[index].usage = buffers[index].usage.max(self.usage);
        buffers[index].formatted |= formatted;
        Some(Resource::Buffer(index))
    }

    fn image(&mut self, access: &mut ImageAccess, stored_to: &[[Value; 8]]) -> Result<Resource, Refusal> {
        let descriptor = self.take(&mut access.descriptor).ok_or_else(|| self.too_many_choices())?;
        let (first_use, mut dimension) = (self.offset, access.dimension);
        let sampler = match &mut access.action {
            ImageAction::Sample(sampling) => {
                // A cube texture in wgpu cannot be read by texel, which comparisons and gathers at another level need.
                let by_texel = sampling.compare.is_some() || (sampling.gather.is_some() && sampling.level != Lod::Zero);
                dimension = if by_texel { as_layers(dimension) } else { dimension };
                Some(&mut sampling.sampler)
            }
            ImageAction::QueryLevel { sampler } => Some(sampler),
            ImageAction::Load { level } | ImageAction::Store { level, .. } if stored_to.contains(&descriptor) => {
                let [level] =
                    self.take(&mut [level.unwrap_or(Graph::ZERO)]).ok_or_else(|| self.varying("the mip level"))?;
                return Ok(self.stored(descriptor, level));
            }
            ImageAction::Atomic { .. } => return Ok(self.stored(descriptor, Graph::ZERO)),
            _ => {
                dimension = as_layers(dimension);
                None
            }
        };
        let sampler = sampler.map(|words| self.take(words).ok_or_else(|| self.too_many_choices())).transpose()?;
        let sampler = sampler.map(|words| position_or_push(&mut self.sites.samplers, |other| *other == words, words));
        let is_same = |other: &TextureSite| {
            (other.descriptor, other.sampler, other.dimension) == (descriptor, sampler, dimension)
        };
        let site = TextureSite { descriptor, sampler, dimension, gathered: false, first_use };
        let index = position_or_push(&mut self.sites.textures, is_same, site);
        self.sites.textures[index].gathered |=
            matches!(access.action, ImageAction::Sample(sampling) if sampling.gather.is_some());
        Ok(Resource::Texture(index))
    }

    fn stored(&mut self, descriptor: [Value; 8], level: Value) -> Resource {
        let is_same = |other: &StoredSite| (other.descriptor, other.level) == (descriptor, level);
        let site = StoredSite { descriptor, level, first_use: self.offset };
        Resource::Stored(position_or_push(&mut self.sites.stored, is_same, site))
    }

    fn too_many_choices(&self) -> Refusal {
        let mut refusal = self.varying("the image or sampler");
        refusal.message +=
            &format!(", and only {} instructions of a program may choose theirs", ImageChoices::MAX_SITES);
        refusal
    }

    fn varying(&self, what: &str) -> Refusal {
        let text = self.program.instruction_at(self.offset).map(ToString::to_string).unwrap_or_default();
        Refusal::new(
            RefusalKind::VaryingImageDescriptor,
            format!("{what} of `{text}` at {} may differ between loop trips, waves or lanes", self.offset),
            "Follow the descriptor's definitions to the value that varies. The debugger can still step this program.",
        )
    }
}

fn as_layers(dimension: CoordinateDim) -> CoordinateDim {
    if dimension == CoordinateDim::Cube { CoordinateDim::D2Array } else { dimension }
}
