//! Remembers what paged events touched, so that one which must touch the same words runs once and waits for nothing.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::gpu::draw::Geometry;
use crate::gpu::memory::Touched;
use crate::gpu::plan::{EventPlan, PassWork};
use crate::translate::AddressWords;

/// The spans of all footprints together.
const MAX_SPANS: usize = 1 << 18;

/// A hash of all that decides the words which an event touches. The contents of memory are no part of that, so a
/// footprint holds across writes and seeks.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct FootprintKey(u64);

#[derive(Default)]
pub struct Footprints {
    /// Of the first stage, by the pipeline's identity.
    address_words: FxHashMap<u64, Option<AddressWords>>,
    known: FxHashMap<FootprintKey, Arc<[Touched]>>,
    spans: usize,
}

impl Footprints {
    /// `None` if only a run can tell what the plan touches.
    pub fn key(&mut self, plan: &EventPlan) -> Option<FootprintKey> {
        let ([pass], [first, others @ ..]) = (&plan.passes[..], &plan.stages[..]) else { return None };
        let identity = pass.pipeline.identity;
        let words = self.address_words.entry(identity).or_insert_with(|| {
            let is_alone = !others.iter().any(|stage| stage.is_paged());
            first.address_words().filter(|_| is_alone && !pass.pipeline.modules[0].is_edit())
        });
        let mut key = Vec::new();
        first.bindings.address_key(words.as_ref()?, &mut key);
        let indices = match &pass.work {
            PassWork::Compute { groups } => {
                key.extend([*groups, pass.uniforms.first_group, pass.uniforms.thread_limit].as_flattened());
                &[]
            }
            PassWork::Render(work) if matches!(work.geometry, Geometry::GuestIndices(..)) => return None,
            PassWork::Render(work) => {
                key.extend([work.geometry.count(), work.instances]);
                work.geometry.bytes()
            }
        };
        Some(FootprintKey(xxh3_64_with_seed(bytemuck::cast_slice(&key), identity ^ xxh3_64(indices))))
    }

    pub fn get(&self, key: FootprintKey) -> Option<Arc<[Touched]>> {
        self.known.get(&key).cloned()
    }

    pub fn insert(&mut self, key: FootprintKey, touched: &Arc<[Touched]>) {
        if self.spans >= MAX_SPANS {
            (self.known, self.spans) = Default::default();
        }
        self.spans += touched.len() + 1;
        self.known.insert(key, Arc::clone(touched));
    }
}
