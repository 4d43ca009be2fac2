//! Tests of the tables, on traces of binds.

use super::tables::TextureUpload;
use super::*;
use crate::capture::Address;

const MIB: u64 = 1 << 20;

struct Bench {
    catalog: Catalog,
    tables: Tables,
}

fn key(content: TextureContent, bytes: u64) -> TextureKey {
    TextureKey { content, width: 4, height: 4, slices: 1, faces: 1, levels: 1, format: 56, sampler: None, bytes }
}

impl Bench {
    fn new(policy: Policy, texture_budget: u64, pipeline_limit: u32) -> Self {
        Self { catalog: Catalog::default(), tables: Tables::new(policy, Limits { texture_budget, pipeline_limit }) }
    }

    fn bind(&mut self, program: u64, state: u64, textures: &[TextureKey]) -> Decision {
        let textures = textures.iter().map(|&key| self.catalog.texture_id(key)).collect();
        let pipeline =
            self.catalog.pipeline_id(&PipelineKey { programs: smallvec::smallvec![program], state, textures });
        self.tables.bind(&self.catalog, pipeline)
    }

    /// Draws with one texture of 64 MiB each, and gives builds, uploads, texture drains and kept MiB.
    fn draw_each(&mut self, hashes: &[u64]) -> [u64; 4] {
        for &hash in hashes {
            self.bind(1, 0, &[key(TextureContent::Hashed(hash), 64 * MIB)]);
        }
        let counts = self.tables.counts();
        [counts.pipeline_builds, counts.texture_uploads, counts.texture_drains, counts.kept_bytes / MIB]
    }
}

#[test]
fn a_full_table_drains_on_a_miss_and_not_on_a_hit() {
    let mut bench = Bench::new(Policy::Keep, 256 * MIB, 512);
    assert_eq!(bench.draw_each(&[0, 1, 2, 3, 0]), [4, 4, 0, 256]);
    assert_eq!(bench.draw_each(&[4, 0]), [6, 6, 1, 128]);
}

#[test]
fn the_incoming_texture_plays_no_part_in_a_drain() {
    let mut bench = Bench::new(Policy::Keep, MIB, 512);
    assert_eq!(bench.draw_each(&[0, 0]), [1, 1, 0, 64]);
    assert_eq!(bench.bind(2, 0, &[]).drains[0].bytes, 64 * MIB);
}

#[test]
fn a_texture_drain_spares_pipelines_that_point_at_no_kept_texture() {
    let mut bench = Bench::new(Policy::Keep, 64 * MIB, 512);
    let target = key(TextureContent::Target(Address::new(0x1000)), 64 * MIB);
    let (plain, sampling) = (bench.bind(2, 0, &[]), bench.bind(3, 0, &[target]));
    assert_eq!(sampling.uploads, []);
    assert_eq!(bench.draw_each(&[0, 1]), [4, 2, 1, 64]);
    assert!(bench.tables.is_cached(plain.pipeline) && bench.tables.is_cached(sampling.pipeline));
}

#[test]
fn a_pipeline_drain_keeps_the_textures() {
    let mut bench = Bench::new(Policy::Keep, u64::MAX, 2);
    assert_eq!(bench.draw_each(&[0, 1, 2, 0]), [4, 3, 0, 192]);
    assert_eq!((bench.tables.counts().pipeline_drains, bench.tables.counts().cached_pipelines), (1, 2));
}

#[test]
fn a_miss_names_the_part_of_its_key_that_was_new() {
    let mut bench = Bench::new(Policy::Keep, u64::MAX, 4);
    let [a, b] = [1, 2].map(|hash| key(TextureContent::Hashed(hash), 64));
    assert_eq!(bench.bind(1, 0, &[a, a]).uploads.len(), 1);
    assert_eq!(bench.bind(1, 0, &[a, a]).build, None);
    assert_eq!(bench.bind(1, 0, &[a, b]).build, Some(MissReason::Texture { slot: 1 }));
    assert_eq!(bench.bind(1, 0, &[b, a]).build, Some(MissReason::Combination));
    assert_eq!(bench.bind(1, 9, &[a, b]).build, Some(MissReason::State));
    assert_eq!(bench.bind(2, 0, &[a, b]).build, Some(MissReason::Programs));
    assert_eq!(bench.bind(1, 0, &[a, a]).build, Some(MissReason::Released));
}

#[test]
fn a_replacement_is_made_for_each_pipeline_outside_the_budget() {
    let mut bench = Bench::new(Policy::Keep, 1, 512);
    for program in [1, 2] {
        let decision = bench.bind(program, 0, &[key(TextureContent::Replacement(7), MIB)]);
        assert_eq!(
            (decision.uploads, decision.drains),
            (vec![TextureUpload { texture: TextureId(0), kept: false }], vec![])
        );
    }
}

#[test]
fn each_policy_gives_its_known_counts_on_a_hot_texture_among_cold_ones() {
    let run = |policy| Bench::new(policy, 192 * MIB, 512).draw_each(&[0, 1, 0, 2, 0, 3, 0, 4, 0, 1]);
    assert_eq!(run(Policy::Keep), [7, 7, 2, 64]);
    assert_eq!(run(Policy::PerPipeline), [5, 5, 0, 0]);
    assert_eq!(run(Policy::LeastRecentlyUsed), [6, 6, 3, 192]);
    assert_eq!(run(Policy::TexturesOutOfKey), [1, 7, 2, 64]);
    assert_eq!(run(Policy::UploadOnce), [5, 5, 0, 320]);
}

#[test]
fn a_snapshot_decides_as_the_original_did_and_no_policy_beats_the_bound() {
    let mut random = fastrand::Rng::with_seed(2);
    let texture = |hash: u64| key(TextureContent::Hashed(hash), 100 + 37 * hash);
    let binds: Vec<_> =
        (0..600).map(|_| (random.u64(..3), [texture(random.u64(..12)), texture(random.u64(..4))])).collect();
    let uploaded = Policy::ALL.map(|policy| {
        let mut bench = Bench::new(policy, 2000, 20);
        let run = |bench: &mut Bench, binds: &[(u64, [TextureKey; 2])]| -> Vec<_> {
            binds.iter().map(|(program, textures)| bench.bind(*program, 0, textures)).collect()
        };
        run(&mut bench, &binds[..50]);
        let snapshot = bench.tables.clone();
        let first = run(&mut bench, &binds[50..]);
        bench.tables = snapshot;
        assert_eq!(run(&mut bench, &binds[50..]), first, "{policy:?}");
        bench.tables.counts().uploaded_bytes
    });
    let [others @ .., bound] = uploaded;
    assert_eq!(bound, (0..12).map(|hash| texture(hash).bytes).sum::<u64>());
    assert!(others.iter().all(|&bytes| bytes > bound));
}
