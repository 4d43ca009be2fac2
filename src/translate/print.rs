//! Prints the SSA graph, in the form that `docs/translator.md` explains. Dead nodes are left out.

use super::Lifted;
use super::bind::sites::{BufferOrigin, Resource};
use super::flow::BlockExit;
use super::graph::{Graph, Node, has_side_effect};
use super::interface::Listing;
use crate::isa::micro::{BufferAddress, ImageAction, Lod, MemoryOperand, Op, Value};
use crate::refusal::CodeOffset;

/// The column at which a line's comment starts.
const COMMENT_COLUMN: usize = 60;

impl Lifted {
    pub fn ir(&self) -> Listing {
        let (graph, sites, mut listing) = (&self.graph, &self.binder.sites, Listing::default());
        let (printer, setup, mut count) = (Printer(self), self.program.setup, 0);
        let mut line = |text: String, origin: Option<CodeOffset>| {
            listing.text += &origin.map_or(format!("{text}\n"), |at| format!("{text:COMMENT_COLUMN$} ; {at}\n"));
            listing.lines.extend(origin.map(|offset| (offset, count..count + 1)));
            count += 1;
        };
        line(format!("; {} {}, {}: {}", setup.stage, setup.wave, self.form, self.reason), None);
        line("uniform:".into(), None);
        let needed = graph.reach(self.on_device.iter().chain(sites.words()), |_| true);
        for value in needed.iter().filter(|&value| graph.is_draw_uniform(value) && graph.constant(value).is_none()) {
            line(printer.definition(value), printer.origin(value));
        }
        for (index, site) in sites.buffers.iter().enumerate() {
            let words = match &site.origin {
                BufferOrigin::Descriptor(words) => format!("descriptor {}", printer.list(words)),
                BufferOrigin::Table(words) => format!("base {}", printer.list(words)),
                BufferOrigin::FormatOnly(word) => format!("format {}", printer.operand(*word)),
            };
            line(format!("  buffer{index} = {words}, {:?}", site.usage), Some(site.first_use));
        }
        for (index, words) in sites.samplers.iter().enumerate() {
            line(format!("  sampler{index} = descriptor {}", printer.list(words)), None);
        }
        for (index, site) in sites.textures.iter().enumerate() {
            let sampler = site.sampler.map(|index| format!(", sampler{index}")).unwrap_or_default();
            line(
                format!("  texture{index} = descriptor {}{sampler}", printer.list(&site.descriptor)),
                Some(site.first_use),
            );
        }
        for (index, site) in sites.stored.iter().enumerate() {
            let (words, level) = (printer.list(&site.descriptor), printer.operand(site.level));
            line(format!("  image{index} = descriptor {words}, level {level}"), Some(site.first_use));
        }
        for &block in &self.flow.order {
            line(format!("{block}:{}", if self.flow.is_header(block) { " ; loop header" } else { "" }), None);
            let is_shown = |&value: &Value| self.on_device.contains(value) && !graph.is_draw_uniform(value);
            for value in graph.blocks[block].clone().map(Value).filter(is_shown) {
                line(printer.definition(value), printer.origin(value));
            }
            let exit = match graph.exits[block] {
                BlockExit::End => "  End".into(),
                BlockExit::Jump(target) => format!("  Jump {target}"),
                BlockExit::Branch { taken, not_taken } => {
                    format!("  Branch {}, {taken}, {not_taken}", printer.operand(graph.conditions[block]))
                }
            };
            line(exit, None);
        }
        listing
    }
}

struct Printer<'a>(&'a Lifted);

impl Printer<'_> {
    /// The values that the launch supplies come from no instruction.
    fn origin(&self, value: Value) -> Option<CodeOffset> {
        let info = self.0.graph.info(value);
        (info.block != super::flow::FlowBlock::ENTRY).then_some(info.origin)
    }

    fn operand(&self, value: Value) -> String {
        match *self.0.graph.node(value) {
            Node::Undefined => "undef".into(),
            Node::Pure(Op::Bool(truth)) => truth.to_string(),
            Node::Pure(Op::Word(word @ ..=64)) => word.to_string(),
            Node::Pure(Op::Word(word)) => format!("{word:#x}"),
            _ => format!("%{}", value.0),
        }
    }

    fn joined(&self, values: &[Value]) -> String {
        Vec::from_iter(values.iter().map(|&value| self.operand(value))).join(", ")
    }

    fn list(&self, values: &[Value]) -> String {
        format!("[{}]", self.joined(values))
    }

    fn optional(&self, name: &str, value: Option<Value>) -> String {
        value.map(|value| format!(", {name} {}", self.operand(value))).unwrap_or_default()
    }

    fn definition(&self, value: Value) -> String {
        let (node, mut operands) = (self.0.graph.node(value), Vec::new());
        node.for_each_operand(|operand| operands.push(operand));
        let operands = self.joined(&operands);
        let text = match node {
            Node::Pure(op) => self.op(value, op, &operands),
            Node::Ordered { op, guard, lane } => {
                let guard = Some(*guard).filter(|&guard| guard != Graph::TRUE && has_side_effect(op));
                let lane = if *lane == 0 { String::new() } else { format!(", lane {lane}") };
                let text = format!("{}{lane}{}", self.op(value, op, ""), self.optional("if", guard));
                if matches!(
                    op,
                    Op::Store { .. } | Op::StoreFormatted { .. } | Op::Export(_) | Op::Barrier | Op::LostJump
                ) {
                    return format!("  {}", text.trim_end());
                }
                text
            }
            Node::Mask(_) => format!("Mask {operands}"),
            Node::FirstLane { value, exec } => format!("FirstLane {}, exec {}", self.operand(*value), self.list(exec)),
            Node::Derivative { vertical, fine, .. } => {
                format!(
                    "Derivative {} {} {operands}",
                    if *vertical { 'y' } else { 'x' },
                    if *fine { "fine" } else { "coarse" }
                )
            }
            Node::Input(input) => format!("{input:?}"),
            Node::Phi(incoming) => {
                let edges = incoming.iter().map(|&(from, value)| format!("[{from}: {}]", self.operand(value)));
                format!("Phi {}", Vec::from_iter(edges).join(", "))
            }
            Node::Undefined | Node::OtherLane => format!("{node:?}"),
        };
        format!("  %{}: {} = {}", value.0, format!("{:?}", self.0.graph.info(value).ty).to_lowercase(), text.trim_end())
    }

    fn op(&self, value: Value, op: &Op, operands: &str) -> String {
        let format_code = |code: &Option<u8>| code.map(|code| format!(", format {code}")).unwrap_or_default();
        match op {
            Op::Unary(op, _) => format!("{op:?} {operands}"),
            Op::Binary(op, ..) => format!("{op:?} {operands}"),
            Op::Ternary(op, ..) => format!("{op:?} {operands}"),
            Op::Extract(_, word) => format!("Extract {operands}, word {word}"),
            Op::CodeAddress { offset, half } => format!("CodeAddress {half:?} {}", CodeOffset(*offset)),
            Op::Ballot(_, half) => format!("Ballot {half:?} {operands}"),
            Op::QuadShuffle { lanes, .. } => format!("QuadShuffle {operands}, lanes {lanes:?}"),
            Op::Interpolate { attribute, .. } => format!("Interpolate {attribute}, {operands}"),
            Op::Parameter { attribute, which } => format!("Parameter {which:?} {attribute}"),
            Op::Load { place, unit } => format!("Load b{} {}", 8 * unit.bytes(), self.memory(value, place)),
            Op::Store { place, unit, data } => {
                format!("Store b{} {}, data {}", 8 * unit.bytes(), self.memory(value, place), self.list(data))
            }
            Op::LoadFormatted { address, format } => {
                format!("LoadFormatted {}{}", self.buffer(value, address), format_code(format))
            }
            Op::StoreFormatted { address, format, data } => {
                format!(
                    "StoreFormatted {}{}, data {}",
                    self.buffer(value, address),
                    format_code(format),
                    self.list(data)
                )
            }
            Op::Atomic { place, op, data, compare } => {
                let compare =
                    if compare.is_empty() { String::new() } else { format!(", compare {}", self.list(compare)) };
                format!("Atomic {op:?} {}, data {}{compare}", self.memory(value, place), self.list(data))
            }
            Op::Image(access) => {
                let ((name, rest), image) = (self.image(&access.action), self.resource(value, &access.descriptor));
                format!("Image{name} {image}, {:?} {}{rest}", access.dimension, self.list(&access.coordinates))
            }
            Op::Export(export) => {
                let channels = export.channels.map(|channel| channel.map_or("off".into(), |value| self.operand(value)));
                let flags = [(export.compressed, " compr"), (export.valid_mask, " vm")];
                let flags: String = flags.into_iter().filter_map(|(is_set, name)| is_set.then_some(name)).collect();
                format!("Export {} {}{flags}", export.target, channels.join(", "))
            }
            _ => format!("{} {operands}", format!("{op:?}").split(['(', ' ']).next().unwrap_or_default()),
        }
    }

    /// Names the binding that an access goes through, or else lists the words of its descriptor.
    fn resource(&self, access: Value, words: &[Value]) -> String {
        let is_bound = words.iter().all(|&word| word == Graph::UNDEFINED);
        match self.0.binder.sites.of.get(&access).filter(|_| is_bound) {
            Some(Resource::Buffer(index)) => format!("buffer{index}"),
            Some(Resource::Texture(index)) => format!("texture{index}"),
            Some(Resource::Stored(index)) => format!("image{index}"),
            None => self.list(words),
        }
    }

    fn buffer(&self, access: Value, address: &BufferAddress) -> String {
        let scalar_offset = Some(address.scalar_offset).filter(|&offset| offset != Graph::ZERO);
        let parts = [("index", address.index), ("offset", Some(address.offset)), ("soffset", scalar_offset)];
        self.resource(access, &address.descriptor) + &parts.map(|(name, value)| self.optional(name, value)).concat()
    }

    fn memory(&self, access: Value, place: &MemoryOperand) -> String {
        let scalar = |words: &[Value], offset| {
            format!("scalar {}, offset {}", self.resource(access, words), self.operand(offset))
        };
        match *place {
            MemoryOperand::Scalar { base, offset } => scalar(&base, offset),
            MemoryOperand::ScalarBuffer { descriptor, offset } => scalar(&descriptor, offset),
            MemoryOperand::Buffer(ref address) => self.buffer(access, address),
            MemoryOperand::Global(address) => format!("global {}", self.list(&address)),
            MemoryOperand::Scratch(offset) => format!("scratch {}", self.operand(offset)),
            MemoryOperand::Lds(offset) => format!("lds {}", self.operand(offset)),
        }
    }

    /// Returns the action's name, and its operands other than the image and the coordinates.
    fn image(&self, action: &ImageAction) -> (String, String) {
        match *action {
            ImageAction::Sample(sampling) => {
                let level = match sampling.level {
                    Lod::Implicit => String::new(),
                    Lod::Zero => ", level 0".into(),
                    Lod::Bias(bias) => self.optional("bias", Some(bias)),
                    Lod::Explicit(level) => self.optional("level", Some(level)),
                    Lod::Gradient { x, y } => format!(", gradients {} {}", self.list(&x), self.list(&y)),
                };
                let rest =
                    [("min level", sampling.least_level), ("offsets", sampling.offsets), ("compare", sampling.compare)];
                let rest = rest.map(|(name, value)| self.optional(name, value)).concat();
                let name = sampling.gather.map_or("Sample".into(), |channel| format!("Gather {channel}"));
                (name, format!("{level}{rest}{}", if sampling.unnormalised { ", unorm" } else { "" }))
            }
            ImageAction::QueryLevel { .. } => ("QueryLevel".into(), String::new()),
            ImageAction::QuerySize { level } => ("QuerySize".into(), self.optional("level", Some(level))),
            ImageAction::Load { level } => ("Load".into(), self.optional("level", level)),
            ImageAction::Store { data, .. } => ("Store".into(), format!(", data {}", self.list(&data))),
            ImageAction::Atomic { op, data, compare } => {
                (format!("Atomic {op:?}"), self.optional("data", Some(data)) + &self.optional("compare", compare))
            }
        }
    }
}
