use super::generate;

const PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/resources/demo.pm4log.zst");

#[test]
#[ignore = "rewrites resources/demo.pm4log.zst"]
fn write_demo() {
    let compressed = zstd::bulk::compress(&generate(), 19).unwrap();
    std::fs::write(PATH, compressed).unwrap();
}

#[test]
fn the_committed_demo_is_what_the_generator_makes() {
    let committed = zstd::decode_all(std::fs::File::open(PATH).unwrap()).unwrap();
    assert!(committed == generate(), "run `cargo test --release write_demo -- --ignored`");
}
