//! Kernels that RADV compiled. Their GLSL lies beside their captures.

use super::{advice_on, kinds};
use crate::advice::FindingKind::*;
use crate::advice::{Advice, Basis};
use crate::capture::Capture;

fn kernel(name: &str, waves: u32) -> Advice {
    let path = format!("{}/tests/captures/{name}_w32.pm4log.zst", env!("CARGO_MANIFEST_DIR"));
    advice_on(Capture::open(path.as_ref()).unwrap(), waves)
}

/// The mean hit rate and lines a wave, in the 256 by 256 picture that all the filters read.
fn in_the_picture(advice: &Advice) -> (f64, f64) {
    let fetches: Vec<_> = advice.fetches.iter().filter(|fetch| fetch.image.width == 256).collect();
    assert_eq!(fetches.len(), 16);
    fetches
        .iter()
        .fold((0.0, 0.0), |(hits, lines), fetch| (hits + fetch.hit_rate / 16.0, lines + fetch.lines_per_wave / 16.0))
}

#[test]
fn the_filters_rank_as_their_addresses_dictate() {
    let [coherent, noise, gather] = ["filter_coherent", "filter_noise", "filter_gather"].map(|name| kernel(name, 16));
    let [near, scattered, gathered] = [&coherent, &noise, &gather].map(in_the_picture);
    // The taps are up to 128 texels away in 256 KiB, of which the cache holds a sixteenth.
    assert!(near.0 > 0.85 && scattered.0 < 0.15 && gathered.0 < 0.15, "{near:?} {scattered:?} {gathered:?}");
    assert!(near.1 < 20.0 && scattered.1 > 32.0, "{near:?} {scattered:?}");
    // A gather reads the same four texels as a bilinear sample.
    assert!((gathered.1 / scattered.1 - 1.0).abs() < 0.05, "{scattered:?} {gathered:?}");

    assert_eq!(kinds(&coherent), []);
    assert!(
        kinds(&noise).starts_with(&[IncoherentFetch, DependentRead]) && !kinds(&noise).contains(&FetchBeforeBarrier)
    );
    assert!(kinds(&gather).starts_with(&[IncoherentFetch, DependentRead]));
    assert!(
        kinds(&gather).ends_with(&[GatherFootprint, FetchBeforeBarrier])
            && !kinds(&gather).contains(&UnusedGatherTexels)
    );
    assert!(noise.fetches.iter().all(|fetch| fetch.chain_depth == if fetch.image.width == 256 { 2 } else { 1 }));
}

#[test]
fn only_the_image_scatter_gets_the_typed_store_finding() {
    let [image, buffer] = ["scatter_image", "scatter_buffer"].map(|name| kernel(name, 512));
    assert!(kinds(&image).ends_with(&[TypedStore, ScatteredStore, InPlaceUpdate]), "{:?}", kinds(&image));
    assert_eq!(kinds(&buffer), [ScatteredStore, InPlaceUpdate]);
    for advice in [&image, &buffer] {
        let store = &advice.stores[0];
        assert_eq!(
            (advice.exhaustive, store.written_bytes, store.shared_bytes, store.target_bytes),
            (true, 65536, 0, 65536)
        );
    }
    let typed = image.findings.iter().find(|finding| finding.kind == TypedStore).unwrap();
    assert_eq!(Vec::from_iter(typed.evidence.iter().map(|evidence| evidence.basis)), [Basis::Code, Basis::Measured]);
    assert_eq!(typed.evidence[1].text, "No two touch the same texel or word, among all 256 groups that ran.");
}
