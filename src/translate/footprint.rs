//! Finds what decides the words that a program reaches through the page table.

use super::Lifted;
use super::bind::sites::{BufferOrigin, Resource, reaches_memory};
use super::bind::variant::Variant;
use super::graph::Node;
use super::interface::Inputs;
use crate::isa::micro::{MemoryOperand, Op, Value};

/// Those of a program's draw-uniform words that its paged addresses, their guards and its branches depend on.
pub struct AddressWords(pub(super) Vec<usize>);

impl Lifted {
    /// `None` if they also depend on anything but the ids of vertices or threads, such as a word that the device loads.
    pub fn address_words(&self, variant: &Variant) -> Option<AddressWords> {
        let (graph, binder) = (&self.graph, &self.binder);
        matches!(self.launch.inputs, Inputs::Vertex(_) | Inputs::Compute { .. }).then_some(())?;
        let access = |value| graph.node(value).op().filter(|op| reaches_memory(op) && !graph.is_draw_uniform(value));
        let mut roots = graph.conditions.0.clone();
        for value in self.on_device.iter() {
            if let Some(op) = access(value).filter(|op| self.is_paged(value, op, variant)) {
                without_data(op.clone()).for_each_operand(|operand| roots.push(operand));
                roots.extend(if let Node::Ordered { guard, .. } = *graph.node(value) { Some(guard) } else { None });
            }
        }
        let reached = graph.reach(roots.into_iter(), |value| !graph.is_draw_uniform(value));
        reached.iter().all(|value| access(value).is_none()).then(|| {
            let positions = reached.iter().filter_map(|value| binder.hoisted.get(&value));
            AddressWords(positions.map(|position| (position - binder.layout.hoisted) as usize).collect())
        })
    }

    fn is_paged(&self, value: Value, op: &Op, variant: &Variant) -> bool {
        let sites = &self.binder.sites;
        match (sites.of.get(&value), op) {
            (Some(&Resource::Buffer(site)), _) => {
                variant.buffers[site].paged || matches!(sites.buffers[site].origin, BufferOrigin::FormatOnly(_))
            }
            (Some(&Resource::Stored(site)), _) => variant.stored[site].is_some_and(|image| image.paged),
            (Some(Resource::Texture(_)), _) => false,
            (None, Op::Load { place, .. } | Op::Store { place, .. } | Op::Atomic { place, .. }) => {
                !matches!(place, MemoryOperand::Lds(_) | MemoryOperand::Scratch(_))
            }
            (None, _) => true,
        }
    }
}

fn without_data(mut op: Op) -> Op {
    match &mut op {
        Op::Store { data, .. } | Op::StoreFormatted { data, .. } => data.clear(),
        Op::Atomic { data, compare, .. } => [data, compare].into_iter().for_each(Vec::clear),
        _ => {}
    }
    op
}
