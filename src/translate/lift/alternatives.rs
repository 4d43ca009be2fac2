//! An access that only the device can place becomes one access for each place, and its result is selected among theirs.

use super::Lifter;
use crate::isa::micro::{Aperture, Binary, Op, Type, Value};
use crate::translate::graph::{Graph, Node};

/// The accesses that stand for one, each with the condition under which it is the right one.
#[derive(Default)]
pub struct Alternatives {
    pub accesses: Vec<(Value, Value)>,
    /// The result if none is. It is not a constant, so what depends on it is never taken to be draw-uniform.
    pub otherwise: Option<Value>,
}

impl Lifter<'_> {
    /// Returns the value that stands for the whole access.
    pub(super) fn name_alternatives(&mut self, found: Alternatives) -> Value {
        if let ([(Graph::TRUE, only)], None) = (&found.accesses[..], found.otherwise) {
            return *only;
        }
        // Any of the new nodes can name it, since only its words are used.
        let name = found.otherwise.or(found.accesses.last().map(|it| it.1)).unwrap_or(Graph::UNDEFINED);
        self.alternatives.insert(name, found);
        name
    }

    /// A word of an access's result, if it had alternatives.
    pub(super) fn chosen_word(&mut self, result: Value, word: u8) -> Option<Value> {
        let found = self.alternatives.get(&result)?;
        let otherwise = found.otherwise.map_or(Graph::ZERO, |load| self.build.extract(load, 0));
        Some(found.accesses.iter().fold(otherwise, |others, &(is_right, access)| {
            let own = self.build.extract(access, word);
            self.build.select(is_right, own, others)
        }))
    }

    /// A global access whose address may lie in an aperture.
    pub(super) fn by_aperture(&mut self, op: &Op, [low, high]: [Value; 2], guard: Value, lane: usize) -> Value {
        let (mut places, mut is_global) = (Vec::new(), Graph::TRUE);
        for aperture in Aperture::ALL {
            let is_right = self.build.with(Binary::Equal, high, aperture.high_word());
            let is_wrong = self.build.not(is_right);
            is_global = self.build.binary(Binary::And, is_global, is_wrong);
            let exists = match aperture {
                Aperture::Shared => self.launch.inputs.lds_bytes() > 0,
                // The hardware has no atomics on scratch memory.
                Aperture::Private => self.launch.scratch_bytes > 0 && !matches!(op, Op::Atomic { .. }),
            };
            places.extend(exists.then_some((is_right, Some(aperture))));
        }
        let mut found = Alternatives::default();
        for (is_right, aperture) in places.into_iter().chain([(is_global, None)]) {
            let (mut op, guard) = (op.clone(), self.build.binary(Binary::And, guard, is_right));
            if let (Some(aperture), Op::Load { place, .. } | Op::Store { place, .. } | Op::Atomic { place, .. }) =
                (aperture, &mut op)
            {
                *place = aperture.operand(low);
            }
            if guard != Graph::FALSE {
                found
                    .accesses
                    .push((is_right, self.build.append(Node::Ordered { op, guard, lane: lane as u8 }, Type::Word)));
            }
        }
        if found.accesses.is_empty() { Graph::UNDEFINED } else { self.name_alternatives(found) }
    }
}
