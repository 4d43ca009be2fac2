//! Finds the opcodes, formats and state that the leading suspects use, and no other draw or dispatch of their frame.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::Difference;
use crate::capture::{EventId, FrameId};
use crate::gpu::{EventReport, TargetRole};
use crate::isa::Traits;
use crate::pm4::{FieldVerdict, Register, Registers, SamplerDescriptor};
use crate::replay::{ReplayError, Replayer};

const MAX_LISTED: usize = 24;
const CONTEXT_REGISTERS: u32 = 1024;

/// Each list starts with what the most suspects share.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Distinctions {
    /// How many other draws and dispatches the suspects were set against.
    pub others: usize,
    pub opcodes: Vec<String>,
    pub formats: Vec<String>,
    pub state: Vec<String>,
}

/// What some events use.
#[derive(Default)]
struct Uses {
    opcodes: BTreeSet<&'static str>,
    formats: BTreeSet<String>,
    state: BTreeSet<String>,
    /// Whole words, which are only taken apart at the end, because most events repeat them.
    registers: BTreeSet<(Register, u32)>,
}

impl Uses {
    fn add(&mut self, report: &EventReport, registers: &Registers, is_draw: bool) {
        for used in &report.programs {
            self.opcodes.extend(used.program.reachable().map(|instruction| instruction.opcode.mnemonic()));
            self.state.insert(format!("{} in {}", used.stage, used.program.setup.wave));
            // Only these instructions read a buffer descriptor's format.
            if used.program.reachable().any(|instruction| instruction.opcode.has(Traits::FORMAT)) {
                let own = report.ranges.iter().filter(|range| range.stage == used.stage);
                self.formats
                    .extend(own.filter_map(|range| range.descriptor?.format).map(|format| format!("buffer {format}")));
            }
        }
        for target in &report.targets {
            let (surface, role) = (
                target.plane.surface,
                match target.role {
                    TargetRole::Colour(_) => "target",
                    TargetRole::Depth => "depth",
                    TargetRole::Stencil => "stencil",
                },
            );
            self.formats.extend([format!("{role} {}", surface.format), format!("{role} {}", surface.swizzle)]);
        }
        for image in report.textures.iter().map(|texture| &texture.image).chain(&report.images_in_memory) {
            self.formats.extend(image.format.map(|format| format!("image {format}")));
            self.formats.extend(image.kind.map(|kind| format!("image {kind:?}")));
            self.formats.extend([format!("image {}", image.swizzle), format!("image DST_SEL {:?}", image.select)]);
        }
        self.state.extend(report.textures.iter().filter_map(|texture| texture.sampler).flat_map(sampler_state));
        let read = |register| (register, registers.get(register));
        if is_draw {
            let stages = [Register::SPI_SHADER_PGM_RSRC1_PS, Register::VGT_PRIMITIVE_TYPE, Register::VGT_INDEX_TYPE];
            self.registers
                .extend((0..CONTEXT_REGISTERS).map(|word| Register::CONTEXT_BASE.plus(word)).chain(stages).map(read));
        } else {
            self.registers.insert(read(Register::COMPUTE_PGM_RSRC1));
        }
    }

    fn lists(&self) -> [BTreeSet<String>; 3] {
        let fields = self.registers.iter().flat_map(|&(register, word)| register_state(register, word));
        [
            self.opcodes.iter().map(|&opcode| opcode.to_owned()).collect(),
            self.formats.clone(),
            self.state.iter().cloned().chain(fields).collect(),
        ]
    }
}

fn sampler_state(sampler: SamplerDescriptor) -> Vec<String> {
    let SamplerDescriptor { mag_filter, min_filter, mip_filter, anisotropy, reduction, compare, border, .. } = sampler;
    let fields = [
        format!("filters {mag_filter:?} and {min_filter:?}"),
        format!("mip filter {mip_filter:?}"),
        format!("anisotropy {anisotropy}"),
        format!("reduction {reduction:?}"),
        format!("comparison {compare:?}"),
        format!("border {border:?}"),
        format!("LOD bias {}", SamplerDescriptor::levels(sampler.lod_bias)),
        format!("with {} coordinates", if sampler.unnormalized { "unnormalised" } else { "normalised" }),
    ];
    fields
        .into_iter()
        .chain(sampler.wrap.map(|wrap| format!("wrap {wrap:?}")))
        .map(|field| format!("sampler {field}"))
        .collect()
}

/// The fields that can change a result. Addresses differ between any two events, so they say nothing.
fn register_state(register: Register, word: u32) -> Vec<String> {
    let Some(info) = register.info().filter(|info| !info.name.contains("_BASE")) else { return Vec::new() };
    let fields = info.fields.iter().filter(|field| !matches!(field.verdict, FieldVerdict::Inert(_)));
    fields
        .map(|field| match &field.name[..] {
            _ if info.is_float => format!("{register} = {}", f32::from_bits(word)),
            "" => format!("{register} = {word:#x}"),
            name => format!("{register}.{name} = {}", field.text(word)),
        })
        .collect()
}

pub(super) fn distinguish(replayer: &mut Replayer, differences: &mut [Difference]) -> Result<(), ReplayError> {
    let leading = |difference: &Difference| {
        let is_new = difference.elements.new > 0;
        Vec::from_iter(difference.suspects.iter().filter(|it| it.leading && is_new).map(|suspect| suspect.event))
    };
    let frame_of = |replayer: &Replayer, event| replayer.journal().outline.frame_of(event);
    let suspects = BTreeSet::from_iter(differences.iter().flat_map(leading));
    let frames = BTreeSet::from_iter(suspects.iter().map(|&event| frame_of(replayer, event)));
    let (mut own, mut others) = (BTreeMap::<EventId, Uses>::new(), BTreeMap::<FrameId, (usize, Uses)>::new());
    for frame in frames {
        let Some(events) = replayer.journal().outline.frames().get(frame.index()).map(|it| it.events.clone()) else {
            continue;
        };
        let drawn = replayer.journal().drawn_events();
        for event in (events.start.0..events.end.0.min(drawn)).map(EventId) {
            replayer.seek(event)?;
            let is_draw = replayer.journal().outline.is_draw(event);
            let Some(report) = replayer.report().filter(|report| report.refusals.is_empty()) else { continue };
            let uses = if suspects.contains(&event) {
                own.entry(event).or_default()
            } else {
                let (count, uses) = others.entry(frame).or_default();
                *count += 1;
                uses
            };
            uses.add(report, replayer.registers(), is_draw);
        }
    }
    let others = BTreeMap::from_iter(others.into_iter().map(|(frame, (count, uses))| (frame, (count, uses.lists()))));
    for difference in differences {
        let suspects = leading(difference);
        let Some((count, common)) = suspects.first().and_then(|&first| others.get(&frame_of(replayer, first))) else {
            continue;
        };
        let lists = Vec::from_iter(suspects.iter().filter_map(|event| own.get(event)).map(Uses::lists));
        let [opcodes, formats, state] = std::array::from_fn(|kind| {
            let mut users = BTreeMap::<&String, usize>::new();
            lists
                .iter()
                .flat_map(|lists| lists[kind].difference(&common[kind]))
                .for_each(|it| *users.entry(it).or_default() += 1);
            let mut listed = Vec::from_iter(users);
            listed.sort_by_key(|&(_, users)| std::cmp::Reverse(users));
            listed.into_iter().take(MAX_LISTED).map(|(name, _)| name.clone()).collect()
        });
        difference.only_suspects_use =
            (!lists.is_empty()).then_some(Distinctions { others: *count, opcodes, formats, state });
    }
    Ok(())
}
