use super::*;

#[test]
fn repeated_registers_are_numbered_and_their_values_named() {
    let info = Register::CB_COLOR0_INFO.plus(3 * 15).info().unwrap();
    assert_eq!(info.name, "CB_COLOR3_INFO");
    let format = info.fields.iter().find(|field| field.name == "FORMAT").unwrap();
    assert_eq!(format.text(10 << 2), "8_8_8_8");
    assert_eq!(format.text(31 << 2), "31");
    assert_eq!(Register(0x1234).to_string(), "0x1234");
    assert_eq!(Register(0x285b8).to_string(), "PA_CL_VPORT_ZOFFSET_15");
    let last = Register::CB_TARGET_MASK.info().unwrap().fields.last().unwrap();
    assert_eq!((last.name.as_str(), last.bits), ("TARGET7_ENABLE", BitRange::new(28, 31)));
}

#[test]
fn a_field_without_a_whole_verdict_is_an_error() {
    for text in [
        "28000 R",
        "28000 R A:0",
        "28000 R A:0 B:1",
        "28000 R\n  replayed A:0\n  B:1 C:2",
        "28000 R inert A:0",
        "28000 R inert:unlisted A:0",
        "28000 R note:draw A:0",
        "28000 R note:nowhere A:0 | a feature",
        "28000 R note:draw A:0=B | a feature",
    ] {
        assert!(RegisterTable::parse(text).is_err(), "{text}");
    }
    assert!(RegisterTable::parse("! why Because.\n28000 R\n  inert:why B:1\n  note:draw A:0=B | a feature").is_ok());
}

#[test]
fn every_bit_has_at_most_one_verdict() {
    let descriptors = [&TABLE.buffer, &TABLE.image, &TABLE.sampler];
    assert_eq!(descriptors.map(Vec::len), [4, 8, 4]);
    for info in TABLE.registers.values().chain(descriptors.into_iter().flatten()) {
        assert!(info.named_fields().is_sorted_by(|lower, upper| lower.bits.high < upper.bits.low), "{}", info.name);
    }
}
