use super::*;

fn floats(format: Format, element: &[u8]) -> [f32; 4] {
    format.decode(element).map(f32::from_bits)
}

#[test]
fn codes_have_the_names_in_the_manual() {
    for (code, name) in [
        (1, "8_UNORM"),
        (22, "32_FLOAT"),
        (36, "10_11_11_FLOAT"),
        (51, "2_10_10_10_SNORM"),
        (77, "32_32_32_32_FLOAT"),
        (130, "8_8_8_8_SRGB"),
        (141, "8_24_UNORM"),
        (174, "BC3_SRGB"),
        (180, "BC6_SFLOAT"),
    ] {
        let format = Format::from_code(code).unwrap();
        assert_eq!((format.to_string().as_str(), format.code()), (name, Some(code)));
    }
    assert_eq!([0, 78, 156, 183].map(Format::from_code), [None; 4]);
    assert_eq!(Format::from_colour_info(10, 6), Format::from_code(130));
    assert_eq!(Format::from_colour_info(4, 0), None);
}

#[test]
fn packed_channels_start_at_the_lowest_bits() {
    let word = |packing, numeric, word: u32| floats(Format::new(packing, numeric), &word.to_le_bytes());
    assert_eq!(word(Packing::P2_10_10_10, Numeric::Snorm, 1 << 30 | 511 << 10 | 512), [-1.0, 1.0, 0.0, 1.0]);
    assert_eq!(word(Packing::P10_11_11, Numeric::Float, 14 << 27 | 16 << 17 | 15 << 6 | 32), [1.5, 2.0, 0.5, 1.0]);
    assert_eq!(word(Packing::P5_9_9_9, Numeric::Float, 16 << 27 | 64 << 18 | 128 << 9 | 256), [1.0, 0.5, 0.25, 1.0]);
    assert_eq!(word(Packing::P5_6_5, Numeric::Unorm, 0x07e0), [0.0, 1.0, 0.0, 1.0]);
    let srgb = word(Packing::P8_8_8_8, Numeric::Srgb, 0xbc00_00bc);
    assert!((srgb[0] - 0.5029).abs() < 1e-4 && srgb[3] == 188.0 / 255.0, "{srgb:?}");
}

#[test]
fn every_decoded_value_survives_encoding() {
    let mut random = fastrand::Rng::with_seed(1);
    for format in (0..512).filter_map(Format::from_code).filter(|format| !format.is_compressed()) {
        for _ in 0..100 {
            let values = format.decode(&random.u128(..).to_le_bytes());
            if values.iter().all(|&word| !format.number(word).is_nan()) {
                assert_eq!(format.decode(&format.encode(values)), values, "{format}");
            }
        }
    }
}

#[test]
fn encoding_clamps() {
    let values = [2.0, -3.0, f32::NAN, 0.5].map(f32::to_bits);
    assert_eq!(Format::RGBA8.encode(values)[..4], [255, 0, 0, 128]);
    let sint = Format::new(Packing::P8_8, Numeric::Sint);
    assert_eq!(sint.encode([300, (-300i32).cast_unsigned(), 0, 0])[..2], [127, 128]);
}

#[test]
fn compressed_texels_come_row_by_row() {
    let red_with_blue_at_1_2 = [0x00, 0xf8, 0x1f, 0x00, 0, 0, 0b0100, 0];
    let texel = |x, y| Format::new(Packing::Bc1, Numeric::Unorm).decode_texel(&red_with_blue_at_1_2, x, y);
    assert_eq!(texel(1, 2).map(f32::from_bits), [0.0, 0.0, 1.0, 1.0]);
    assert_eq!(texel(2, 1).map(f32::from_bits), [1.0, 0.0, 0.0, 1.0]);
    let two_channels = [127, 0, 0, 0, 0, 0, 0, 0, 0x81, 0, 0, 0, 0, 0, 0, 0];
    assert_eq!(Format::new(Packing::Bc5, Numeric::Snorm).decode_block(&two_channels)[15], [1.0, -1.0, 0.0, 1.0]);
}
