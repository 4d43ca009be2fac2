//! Runs sampled waves, and counts what each instruction's accesses touch.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::cache::{Cache, CacheShape};
use super::code;
use super::sampling::Sample;
use super::sites::{Fetch, HeatMap, SiteImage, StoreSite};
use crate::analysis::Program;
use crate::interpret::{AccessKind, ImageUse, MAX_STEPS, MemoryAccess, PagedMemory, Space, Step};
use crate::isa::{Encoding, Fields, Instruction, RegisterSet, Sgpr, Traits, WaveRegister};
use crate::pm4::MipFilter;
use crate::refusal::{CodeOffset, Refusal};

/// No further group starts once the instructions and accesses so far number this many.
const MAX_WORK: usize = 16 * MAX_STEPS;
/// Accesses are cut into pieces of this many bytes. Two overlap if they have a piece at the same address.
const PIECE: u32 = 4;

/// What a run saw.
pub(super) struct ObservedAccesses<'a> {
    pub program: &'a Program,
    pub groups: u32,
    pub waves: u32,
    pub fetches: Vec<Fetch>,
    pub stores: Vec<StoreSite>,
    /// The longest chain that ends at each dependent read.
    pub chains: BTreeMap<CodeOffset, DependentReads>,
}

/// Reads, each of which takes its address from the one before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct DependentReads {
    pub depth: u32,
    /// The last read that the value comes from.
    pub source: CodeOffset,
}

#[derive(Default)]
struct LineSpread {
    runs: u64,
    lines: u64,
    least_lines: u64,
}

impl LineSpread {
    fn add(&mut self, shape: CacheShape, accesses: &[&MemoryAccess]) {
        let mut ranges: Vec<_> = accesses.iter().map(|access| (access.address, access.bytes)).collect();
        ranges.sort_unstable();
        ranges.dedup();
        self.runs += 1;
        self.least_lines += ranges.iter().map(|&(_, bytes)| u64::from(bytes)).sum::<u64>().div_ceil(shape.line_bytes());
        self.lines += shape.lines(ranges).len() as u64;
    }

    fn mean(&self, total: u64) -> f64 {
        total as f64 / self.runs as f64
    }
}

struct FetchCounts {
    image: SiteImage,
    uses_mips: bool,
    spread: LineSpread,
    quads: u64,
    lookups: u64,
    hits: u64,
    sample_lines: u64,
    /// The sum of the logarithms of the scales, and their number.
    scales: (f64, u64),
    heat: HeatMap,
}

struct StoreCounts {
    image: Option<(SiteImage, u64)>,
    spread: LineSpread,
}

/// The accesses to one piece of memory.
struct PieceUse {
    group: u32,
    bytes: u32,
    shared: bool,
    read_first: bool,
    /// The last instruction that wrote it.
    writer: Option<usize>,
}

pub(super) struct Observer<'a> {
    program: &'a Program,
    shape: CacheShape,
    cache: Cache,
    groups: u32,
    waves: u32,
    work: usize,
    /// By place in the program's instructions.
    fetches: BTreeMap<usize, FetchCounts>,
    stores: BTreeMap<usize, StoreCounts>,
    /// Kept only if the program writes.
    touched: Option<FxHashMap<u64, PieceUse>>,
    /// For each wave of the running group, the chain behind each register that has one.
    origins: Vec<FxHashMap<WaveRegister, DependentReads>>,
    chains: BTreeMap<CodeOffset, DependentReads>,
}

fn writes_memory(instruction: &Instruction) -> bool {
    matches!(instruction.fields, Fields::Buffer(_) | Fields::Flat(_) | Fields::Image(_))
        && !instruction.sources.is_empty()
}

impl<'a> Observer<'a> {
    pub fn new(program: &'a Program, shape: CacheShape) -> Self {
        Self {
            program,
            shape,
            cache: Cache::new(shape),
            groups: 0,
            waves: 0,
            work: 0,
            fetches: BTreeMap::new(),
            stores: BTreeMap::new(),
            touched: program.reachable().any(writes_memory).then(FxHashMap::default),
            origins: Vec::new(),
            chains: BTreeMap::new(),
        }
    }

    /// Returns whether every group of the event ran.
    pub fn run(&mut self, sample: Sample, memory: &mut PagedMemory) -> Result<bool, Refusal> {
        for stretch in sample.stretches {
            self.cache = Cache::new(self.shape);
            for mut group in stretch {
                if self.work > MAX_WORK {
                    return Ok(false);
                }
                self.groups += 1;
                self.waves += group.waves().len() as u32;
                self.origins = vec![FxHashMap::default(); group.waves().len()];
                group.run(memory, |_, step| self.record(&step))?;
            }
        }
        Ok(sample.exhaustive)
    }

    fn record(&mut self, step: &Step) {
        self.work += 4 + step.accesses.len();
        self.follow_values(step);
        let counts = |access: &&MemoryAccess| access.space == Space::Guest && access.in_range && access.lane.is_some();
        let accesses: Vec<&MemoryAccess> = step.accesses.iter().filter(counts).collect();
        let Some(kind) = accesses.first().map(|access| access.kind) else { return };
        if kind != AccessKind::Load {
            let texel_bytes = |used: &ImageUse| used.image.surface().map_or(0, |surface| surface.level_bytes(0));
            let image = step.image.as_ref().map(|used| (SiteImage::from(&used.image), texel_bytes(used)));
            let counts =
                self.stores.entry(step.instruction).or_insert(StoreCounts { image, spread: LineSpread::default() });
            counts.spread.add(self.shape, &accesses);
        } else if let Some(used) = &step.image {
            self.fetch(step.instruction, used, &accesses);
        }
        accesses.iter().for_each(|access| self.touch(step.instruction, access));
    }

    /// Carries chains from the registers that an instruction reads to those that it writes. Exec carries none.
    fn follow_values(&mut self, step: &Step) {
        let (instruction, origins) = (&self.program.instructions[step.instruction], &mut self.origins[step.wave]);
        let longest =
            |registers: RegisterSet| registers.iter().filter_map(|register| origins.get(&register)).max().copied();
        let chain = if code::is_vector_read(instruction) && instruction.encoding != Encoding::Scratch {
            let before = longest(instruction.address_registers());
            if let Some(before) = before {
                let chain = DependentReads { depth: before.depth + 1, ..before };
                self.chains.entry(instruction.offset).and_modify(|known| *known = chain.max(*known)).or_insert(chain);
            }
            Some(DependentReads { depth: before.map_or(1, |before| before.depth + 1), source: instruction.offset })
        } else {
            longest(instruction.reads())
        };
        let is_exec = |register| matches!(register, WaveRegister::Scalar(Sgpr::EXEC_LO | Sgpr::EXEC_HI));
        for register in instruction.writes().iter().filter(|&register| !is_exec(register)) {
            match chain {
                Some(chain) => origins.insert(register, chain),
                None => origins.remove(&register),
            };
        }
    }

    fn fetch(&mut self, instruction: usize, used: &ImageUse, accesses: &[&MemoryAccess]) {
        let (shape, image) = (self.shape, SiteImage::from(&used.image));
        let counts = self.fetches.entry(instruction).or_insert_with(|| FetchCounts {
            image,
            uses_mips: image.levels > 1
                && used.sampler.is_none_or(|it| it.mip_filter != MipFilter::BaseLevel && it.max_lod > 0),
            spread: LineSpread::default(),
            quads: 0,
            lookups: 0,
            hits: 0,
            sample_lines: 0,
            scales: (0.0, 0),
            heat: HeatMap::new(&image),
        });
        counts.spread.add(shape, accesses);
        counts.sample_lines +=
            shape.lines(used.equivalent_sample.iter().map(|&(_, address)| (address.get(), 1))).len() as u64;
        for scale in used.texels_per_pixel.iter().filter(|scale| scale.is_normal()) {
            counts.scales = (counts.scales.0 + f64::from(scale.log2()), counts.scales.1 + 1);
        }
        for quad in accesses.chunk_by(|a, b| a.lane.map(|lane| lane / 4) == b.lane.map(|lane| lane / 4)) {
            let mut lines = Vec::new();
            for access in quad {
                let line = shape.line_of(access.address);
                let is_new = !lines.contains(&line);
                let missed = is_new && !self.cache.look_up(line);
                lines.extend(is_new.then_some(line));
                counts.hits += u64::from(is_new && !missed);
                access.texel.inspect(|&texel| counts.heat.add(texel, missed));
            }
            counts.quads += 1;
            counts.lookups += lines.len() as u64;
        }
    }

    fn touch(&mut self, instruction: usize, access: &MemoryAccess) {
        let (Some(touched), group) = (&mut self.touched, self.groups) else { return };
        for start in (access.address..access.address + u64::from(access.bytes)).step_by(PIECE as usize) {
            let read_first = access.kind == AccessKind::Load;
            let touch =
                touched.entry(start).or_insert(PieceUse { group, bytes: 0, shared: false, read_first, writer: None });
            touch.shared |= touch.group != group;
            if !read_first {
                (touch.writer, touch.bytes) = (Some(instruction), access.bytes.min(PIECE));
            }
        }
    }

    pub fn finish(self) -> ObservedAccesses<'a> {
        let mut stores: BTreeMap<usize, StoreSite> =
            self.stores.iter().map(|(&at, counts)| (at, self.store(at, counts))).collect();
        let mut spans: FxHashMap<usize, (u64, u64)> = FxHashMap::default();
        for (&start, touch) in self.touched.iter().flatten() {
            let Some((at, store)) = touch.writer.and_then(|at| Some((at, stores.get_mut(&at)?))) else { continue };
            let bytes = u64::from(touch.bytes);
            store.written_bytes += bytes;
            store.shared_bytes += if touch.shared { bytes } else { 0 };
            store.read_first_bytes += if touch.read_first { bytes } else { 0 };
            let (least, most) = spans.entry(at).or_insert((start, start));
            (*least, *most) = (start.min(*least), (start + bytes).max(*most));
            store.target_bytes = if store.image.is_some() { store.target_bytes } else { *most - *least };
        }
        ObservedAccesses {
            program: self.program,
            groups: self.groups,
            waves: self.waves,
            fetches: self.fetches.iter().map(|(&at, counts)| self.fetch_figures(at, counts)).collect(),
            stores: stores.into_values().collect(),
            chains: self.chains,
        }
    }

    fn fetch_figures(&self, at: usize, counts: &FetchCounts) -> Fetch {
        let (instruction, spread) = (&self.program.instructions[at], &counts.spread);
        Fetch {
            offset: instruction.offset,
            mnemonic: instruction.opcode.mnemonic(),
            image: counts.image,
            runs: spread.runs,
            lookups: counts.lookups,
            hit_rate: counts.hits as f64 / counts.lookups as f64,
            lines_per_quad: counts.lookups as f64 / counts.quads as f64,
            lines_per_wave: spread.mean(spread.lines),
            least_lines_per_wave: spread.mean(spread.least_lines),
            sample_lines_per_wave: instruction.opcode.has(Traits::GATHER).then(|| spread.mean(counts.sample_lines)),
            texels_per_pixel: (counts.scales.1 > 0).then(|| (counts.scales.0 / counts.scales.1 as f64).exp2()),
            uses_mips: counts.uses_mips,
            independent_instructions: code::independent_instructions(self.program, at),
            chain_depth: self.chains.get(&instruction.offset).map_or(1, |chain| chain.depth),
            heat: counts.heat.clone(),
        }
    }

    /// The caller fills in the counts of bytes.
    fn store(&self, at: usize, counts: &StoreCounts) -> StoreSite {
        let (instruction, spread) = (&self.program.instructions[at], &counts.spread);
        let atomic = instruction.opcode.has(Traits::ATOMIC);
        let (typed, policy) = match &instruction.fields {
            Fields::Image(image) => (true, image.cache),
            Fields::Buffer(buffer) => (buffer.format.is_some() || instruction.opcode.has(Traits::FORMAT), buffer.cache),
            Fields::Flat(flat) => (false, flat.cache),
            _ => (false, Default::default()),
        };
        StoreSite {
            offset: instruction.offset,
            mnemonic: instruction.opcode.mnemonic(),
            image: counts.image.map(|(image, _)| image),
            typed,
            atomic,
            coherent: !atomic && (policy.glc || policy.dlc),
            runs: spread.runs,
            lines_per_wave: spread.mean(spread.lines),
            least_lines_per_wave: spread.mean(spread.least_lines),
            written_bytes: 0,
            shared_bytes: 0,
            read_first_bytes: 0,
            target_bytes: counts.image.map_or(0, |(_, bytes)| bytes),
        }
    }
}
