use super::MetadataKind::{Cmask, Htile};
use super::SurfaceDimension::{D2, D3};
use super::*;
use crate::pm4::{Format, Numeric, Packing};

fn surface(
    mode: u8,
    dimension: SurfaceDimension,
    bytes: u32,
    [width, height, slices, levels]: [u32; 4],
    xor: u64,
) -> Surface {
    let packings = [Packing::P8, Packing::P16, Packing::P32, Packing::P32_32, Packing::P32_32_32_32];
    let format = Format::new(packings[bytes.ilog2() as usize], Numeric::Uint);
    let base = Address::new(0x10_0000 | xor << 8);
    Surface {
        base,
        format,
        dimension,
        width,
        height,
        slices,
        levels,
        swizzle: SwizzleMode(mode),
        samples: 1,
        pitch: None,
    }
}

/// Chip, GB_ADDR_CONFIG, SW_MODE, dimension, element bytes, size and levels, xor, place and level; then the surface's
/// bytes and the element's offset.
type Answer = (u32, u32, u8, SurfaceDimension, u32, [u32; 4], u64, [u32; 4], u64, u64);

/// What AMD's address library gives.
const ANSWERS: &[Answer] = &[
    (1030, 0x444, 0, D2, 16, [32, 1704, 32, 2], 0, [3, 767, 3, 1], 34897920, 3468080),
    (1030, 0x444, 0, D3, 16, [1024, 32, 27, 6], 0, [255, 3, 5, 2], 18869760, 3521520),
    (1030, 0x444, 1, D2, 1, [32, 1943, 16, 7], 0, [7, 560, 3, 1], 1499136, 305671),
    (1030, 0x142, 2, D2, 1, [1024, 718, 2, 7], 0, [13, 3, 1, 6], 1982976, 991581),
    (1030, 0x142, 5, D2, 1, [19, 64, 8, 5], 0, [7, 1, 4, 1], 32768, 17943),
    (1030, 0x444, 5, D3, 4, [512, 64, 16, 5], 0, [44, 1, 1, 3], 2850816, 37400),
    (1030, 0x444, 6, D2, 16, [512, 1024, 23, 11], 0, [15, 32, 14, 4], 257282048, 156637776),
    (1030, 0x142, 9, D2, 8, [32, 482, 32, 9], 0, [0, 1, 23, 7], 31457280, 22611984),
    (1030, 0x142, 9, D3, 1, [512, 32, 8, 2], 0, [76, 9, 2, 1], 786432, 68184),
    (1030, 0x142, 10, D2, 2, [19, 791, 4, 5], 0, [1, 42, 2, 3], 3670016, 1872162),
    (1030, 0x444, 17, D2, 1, [256, 1736, 4, 8], 8, [35, 233, 3, 2], 3670016, 2842259),
    (1030, 0x444, 17, D3, 2, [111, 64, 26, 6], 10, [12, 4, 1, 3], 786432, 38148),
    (1030, 0x142, 18, D2, 1, [128, 1024, 26, 11], 2, [0, 3, 14, 8], 11927552, 6423832),
    (1030, 0x142, 21, D2, 16, [64, 512, 6, 8], 3, [3, 63, 5, 3], 4300800, 3610352),
    (1030, 0x142, 21, D3, 1, [145, 128, 16, 7], 0, [8, 12, 1, 3], 446464, 6404),
    (1030, 0x444, 22, D2, 16, [512, 256, 32, 6], 3, [15, 1, 6, 5], 89522176, 16789360),
    (1030, 0x444, 22, D2, 2, [256, 16, 16, 9], 15, [12, 0, 8, 3], 524288, 263816),
    (1013, 0x44, 24, D2, 4, [83, 735, 4, 9], 15, [0, 1, 1, 7], 3145728, 795912),
    (1013, 0x44, 24, D2, 8, [261, 128, 4, 3], 5, [9, 14, 2, 2], 2359296, 1192264),
    (1013, 0x44, 24, D3, 4, [128, 123, 21, 4], 2, [27, 16, 2, 2], 2752512, 290580),
    (1030, 0x142, 24, D2, 4, [193, 16, 9, 8], 1, [0, 0, 3, 7], 2359296, 787456),
    (1030, 0x142, 24, D3, 2, [512, 141, 11, 2], 2, [240, 52, 3, 1], 3604480, 1014080),
    (1030, 0x444, 24, D2, 8, [204, 115, 4, 6], 11, [7, 3, 1, 1], 1572864, 494584),
    (1013, 0x44, 25, D2, 8, [128, 50, 8, 3], 6, [30, 19, 7, 1], 1048576, 957424),
    (1013, 0x44, 25, D3, 16, [344, 17, 8, 2], 10, [62, 3, 1, 1], 3604480, 234544),
    (1030, 0x142, 25, D3, 2, [214, 792, 32, 9], 3, [35, 152, 2, 2], 16252928, 1067346),
    (1030, 0x444, 25, D2, 4, [1195, 267, 2, 2], 14, [382, 104, 1, 1], 5242880, 2814600),
    (1013, 0x44, 26, D2, 8, [32, 418, 4, 6], 2, [1, 14, 3, 3], 3670016, 2787976),
    (1013, 0x44, 26, D3, 8, [16, 512, 18, 10], 12, [0, 2, 2, 2], 8257536, 459904),
    (1030, 0x142, 26, D2, 8, [32, 1024, 4, 9], 1, [0, 4, 3, 7], 8126464, 6099456),
    (1030, 0x444, 26, D3, 1, [128, 821, 8, 3], 1, [28, 71, 1, 2], 4718592, 173916),
    (1013, 0x44, 27, D2, 4, [10, 32, 4, 4], 9, [0, 4, 2, 1], 262144, 148800),
    (1013, 0x44, 27, D2, 4, [251, 337, 4, 8], 13, [0, 1, 3, 7], 2359296, 1770000),
    (1013, 0x44, 27, D3, 8, [514, 16, 22, 7], 7, [25, 2, 2, 2], 17301504, 1712264),
    (1030, 0x142, 27, D3, 4, [32, 32, 26, 3], 1, [0, 0, 3, 2], 1703936, 201216),
    (1030, 0x444, 27, D2, 2, [50, 256, 31, 9], 13, [0, 0, 14, 8], 6094848, 2752512),
    (1030, 0x444, 27, D2, 8, [512, 202, 5, 4], 8, [2, 8, 4, 3], 7208960, 5819424),
];

#[test]
fn sizes_and_addresses_agree_with_amds_library() {
    for answer @ &(chip, config, mode, dimension, bytes, size, xor, [x, y, z, level], total, offset) in ANSWERS {
        let layout = SurfaceLayout::new(surface(mode, dimension, bytes, size, xor), AddressConfig::new(chip, config));
        let layout = layout.unwrap();
        let found = (layout.start(), layout.bytes(), layout.level_addressing(level).element_offset([x, y, z]));
        assert_eq!(found, (Address::new(0x10_0000), total, offset), "{answer:?}");
    }
}

#[test]
fn every_mode_holds_all_levels_without_overlap() {
    let mut random = fastrand::Rng::with_seed(3);
    let mut checked = 0;
    for (mode, dimension) in (0..32).flat_map(|mode| [(mode, D2), (mode, D3)]) {
        let size = [random.u32(60..300), random.u32(20..100), random.u32(1..6), 6];
        let surface = surface(mode, dimension, 1 << random.u32(..4), size, u64::from(mode >= 16));
        let Ok(layout) = SurfaceLayout::new(surface, AddressConfig::default()) else { continue };
        let mut memory = vec![0; layout.bytes() as usize];
        let mut written = Vec::new();
        for level in 0..surface.levels {
            let addressing = layout.level_addressing(level);
            let mut packed = vec![0; surface.level_bytes(level) as usize];
            random.fill(&mut packed);
            let slices = 0..addressing.extent[2];
            addressing.tile(slices.clone(), &packed, &mut memory[addressing.range(slices).start as usize..]);
            written.push(packed);
        }
        for (level, packed) in (0..).zip(written) {
            let addressing = layout.level_addressing(level);
            let slices = 0..addressing.extent[2];
            let range = addressing.range(slices.clone());
            let read = addressing.detile(slices, &memory[range.start as usize..range.end as usize]);
            assert!(read == packed, "level {level} of {surface:?}");
            let last = addressing.element_offset(addressing.extent.map(|size| size - 1)) as usize;
            assert!(packed.ends_with(&memory[last..][..addressing.element_bytes as usize]), "{surface:?}");
        }
        checked += 1;
    }
    assert_eq!(checked, 15 + 9, "2D and 3D modes that gfx10.3 has");
}

#[test]
fn a_mode_that_the_hardware_lacks_is_refused() {
    let refusal = SurfaceLayout::new(surface(2, D3, 4, [8, 8, 8, 1], 0), AddressConfig::default()).unwrap_err();
    assert_eq!(
        refusal.message,
        "the 3D 32_UINT surface at 0x100000 has swizzle mode 256B_D, which a chip with 4 pipes and 2 packers lacks for it"
    );
}

/// Chip, GB_ADDR_CONFIG, kind, SW_MODE, element bytes, size and levels, level; then the offset and the bytes of that
/// level's metadata in slice 2.
type MetadataAnswer = (u32, u32, MetadataKind, u8, u32, [u32; 3], u32, u64, u64);

const DCC: MetadataKind = MetadataKind::Dcc { pipe_aligned: true };
const UNALIGNED_DCC: MetadataKind = MetadataKind::Dcc { pipe_aligned: false };

/// What AMD's address library gives.
const METADATA_ANSWERS: &[MetadataAnswer] = &[
    (1013, 0x44, UNALIGNED_DCC, 27, 4, [866, 5633, 6], 0, 356352, 98304),
    (1030, 0x142, UNALIGNED_DCC, 27, 2, [1523, 855, 4], 2, 61440, 4096),
    (1030, 0x444, UNALIGNED_DCC, 27, 16, [649, 335, 6], 3, 106496, 4096),
    (1030, 0x545, UNALIGNED_DCC, 27, 16, [348, 6536, 9], 3, 684032, 16384),
    (1013, 0x44, DCC, 27, 2, [819, 604, 10], 0, 53248, 8192),
    (1030, 0x142, DCC, 27, 4, [2456, 415, 7], 6, 114688, 4096),
    (1030, 0x444, DCC, 27, 16, [753, 323, 4], 1, 131072, 8192),
    (1013, 0x44, Cmask, 27, 16, [4019, 2889, 8], 5, 311296, 4096),
    (1030, 0x142, Cmask, 27, 8, [1862, 679, 2], 1, 40960, 4096),
    (1030, 0x444, Cmask, 27, 16, [6188, 1488, 9], 1, 491520, 32768),
    (1030, 0x545, Cmask, 27, 16, [929, 3932, 12], 0, 475136, 65536),
    (1013, 0x44, Htile, 24, 1, [1389, 1203, 2], 0, 589824, 196608),
    (1030, 0x142, Htile, 24, 1, [944, 3097, 5], 4, 655360, 8192),
    (1030, 0x444, Htile, 24, 4, [2815, 1701, 2], 0, 1179648, 393216),
    (1030, 0x545, Htile, 24, 1, [4031, 832, 6], 3, 2097152, 131072),
    (1030, 0x142, Cmask, 27, 16, [51, 7, 3], 2, 0, 0),
    (1013, 0x45, DCC, 25, 8, [36, 31, 2], 0, 16384, 8192),
];

#[test]
fn metadata_lies_where_the_address_library_puts_it() {
    for answer @ &(chip, config, kind, mode, bytes, [width, height, levels], level, offset, size) in METADATA_ANSWERS {
        let config = AddressConfig::new(chip, config);
        let layout = SurfaceLayout::new(surface(mode, D2, bytes, [width, height, 3, levels], 0), config).unwrap();
        let span =
            MetadataLayout::new(&layout, kind, Address::NULL, config).unwrap().span(level, 2).unwrap_or_default();
        assert_eq!((span.start.get(), span.bytes), (offset, size), "{answer:?}");
    }
}
