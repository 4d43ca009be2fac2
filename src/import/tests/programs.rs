use std::fmt::Write;

use super::*;
use crate::analysis::SlotOptions;
use crate::isa::object_for;
use crate::shader::Assessment;

fn function(name: &str, code: &[u32]) -> String {
    let words: Vec<_> = code.iter().map(u32::to_string).collect();
    format!(".p2align 8; .globl {name}; .type {name},@function; {name}:; .long {}; ", words.join(","))
}

fn section(name: &str, kind: &str, bytes: &[u8]) -> String {
    let bytes: Vec<_> = bytes.iter().map(u8::to_string).collect();
    format!(".section {name},\"\",@{kind}; .p2align 2; .byte {}; ", bytes.join(","))
}

fn object(text: &str) -> Vec<u8> {
    object_for(text, WaveSize::Wave32, Target::Gfx1030)
}

fn random_setup(rng: &mut Rng) -> Choices {
    Choices {
        stage: rng.choice([Stage::Vertex, Stage::Pixel, Stage::Compute]),
        wave: rng.choice([WaveSize::Wave32, WaveSize::Wave64]),
        user_sgprs: Some(rng.u8(1..=16)),
        target: Some(Target::Gfx1013),
    }
}

fn by_stage<T>(stated: Choices, [vertex, pixel, compute]: [T; 3]) -> T {
    match stated.stage {
        Some(Stage::Vertex) => vertex,
        Some(Stage::Pixel) => pixel,
        _ => compute,
    }
}

#[test]
fn raw_words_may_be_followed_by_any_bytes() {
    assert_eq!(words([&bytes_of(&WORDS)[..], b"Or"].concat()), Ok(WORDS.to_vec()));
}

#[test]
fn an_image_of_memory_gives_each_program_and_says_what_is_left() {
    let mut rng = Rng::with_seed(3);
    for _ in 0..30 {
        let (mut image, mut expected) = (Vec::new(), Vec::new());
        for _ in 0..rng.usize(1..5) {
            let code = random_code(&mut rng);
            expected.push((
                if image.is_empty() { "a".to_owned() } else { format!("a:{:#x}", 4 * image.len()) },
                code.clone(),
            ));
            image.extend(code);
            image.resize(image.len().next_multiple_of(64), [0, 0xbf80_0000, 0xbf9f_0000][rng.usize(..3)]);
        }
        let data_at = 4 * image.len();
        image.extend([0x3f80_0000; 3]);
        let dumps = programs(bytes_of(&image)).unwrap();
        assert_eq!(dumps.len(), expected.len());
        assert!(
            dumps
                .iter()
                .zip(&expected)
                .all(|(dump, (name, code))| dump.name() == *name && dump.words.starts_with(code))
        );
        assert_eq!(dumps[0].remarks, [format!("12 bytes of the file, from {data_at:#x} on, were not read as code")]);
        let named = programs_in(&[("exec_ps_800123400.bin", &bytes_of(&image))]).unwrap();
        assert_eq!((named.len(), named[0].remarks.len()), (1, 1));
    }
}

#[test]
fn an_object_gives_each_function_and_its_target() {
    let text = function("first", &[0xbf80_0000, S_ENDPGM]) + &function("second", &[0xbf80_0001, S_ENDPGM]);
    let two = object_for(&text, WaveSize::Wave32, Target::Gfx1013);
    let found: Vec<_> = programs(&two).unwrap().iter().map(|it| (it.name(), it.words[0], it.stated.target)).collect();
    let target = Some(Target::Gfx1013);
    assert_eq!(found, [("a:first".to_owned(), 0xbf80_0000, target), ("a:second".to_owned(), 0xbf80_0001, target)]);

    let mut one = object("s_endpgm");
    assert_eq!(words(&one), Ok(vec![S_ENDPGM]));
    one[FLAGS] = 0x41;
    let message = "read as an ELF file: it is for an AMD GPU (EF_AMDGPU_MACH 0x41) that is neither gfx103x nor gfx1013";
    assert_eq!(words(&one), Err(message.to_owned()));
    survives_damage("elf", &two);
}

/// Where an ELF header has the chip.
const FLAGS: usize = 48;

/// The hardware stage's key, and its RSRC2 and the register with its wave size, by their indices.
fn registers(stated: Choices) -> (&'static str, [(u32, u32); 2]) {
    let (count, wave32) =
        (u32::from(stated.user_sgprs.unwrap()) << 1, u32::from(stated.wave == Some(WaveSize::Wave32)));
    match stated.stage.unwrap() {
        Stage::Hull => (".hs", [(0x2d0b, count), (0xa2d5, wave32 << 21)]),
        Stage::Geometry | Stage::Vertex => (".gs", [(0x2c8b, count), (0xa2d5, wave32 << 22)]),
        Stage::Pixel => (".ps", [(0x2c0b, count), (0xa1b6, wave32 << 15)]),
        _ => (".cs", [(0x2e13, count), (0x2e00, wave32 << 15)]),
    }
}

fn pal_object(key: &str, stage: &[(&str, u32)], registers: &[(u32, u32)]) -> Vec<u8> {
    use rmpv::Value;
    let map =
        |entries: Vec<(&str, Value)>| Value::Map(entries.into_iter().map(|(key, value)| (key.into(), value)).collect());
    let stage = stage.iter().map(|&(key, value)| (key, value.into())).chain([(".entry_point", "main".into())]);
    let registers = Value::Map(registers.iter().map(|&(index, value)| (index.into(), value.into())).collect());
    let pipeline = map(vec![(".hardware_stages", map(vec![(key, map(stage.collect()))])), (".registers", registers)]);
    let mut metadata = Vec::new();
    rmpv::encode::write_value(&mut metadata, &map(vec![("amdpal.pipelines", Value::Array(vec![pipeline]))])).unwrap();
    let note = [&bytes_of(&[7, metadata.len() as u32, 32])[..], b"AMDGPU\0\0", &metadata].concat();
    object(&(function("main", &WORDS) + &section(".note", "note", &note) + ".p2align 2"))
}

#[test]
fn pals_metadata_gives_the_stage_the_wave_size_and_the_user_data() {
    let mut rng = Rng::with_seed(4);
    for _ in 0..12 {
        let stated = Choices { target: Some(Target::Gfx1030), ..random_setup(&mut rng) };
        let (key, registers) = registers(stated);
        let registers = Vec::from_iter(registers.into_iter().filter(|&(_, value)| value != 0));
        assert_eq!(programs(pal_object(key, &[], &registers)).unwrap()[0].stated, stated);
    }
    // llc leaves the count at 0 whatever the function takes.
    assert_eq!(programs(pal_object(".ps", &[], &[(0x2c0b, 0)])).unwrap()[0].stated.user_sgprs, None);

    let legacy = pal_object(".vs", &[(".wavefront_size", 32), (".user_sgprs", 5)], &[]);
    let assess =
        |bytes| Assessment::of(&programs(bytes).unwrap()[0], Choices::default(), SlotOptions::default(), &[]).0;
    let setup = assess(legacy.clone()).program.setup;
    assert_eq!(
        (setup.stage, setup.wave, setup.first_user_sgpr, setup.user_sgprs),
        (Stage::Vertex, WaveSize::Wave32, 0, 5)
    );
    assert_eq!(assess(pal_object(".hs", &[], &[])).program.setup.stage, Stage::Hull);
    survives_damage("elf", &legacy);
}

/// A header whose code lies 0x100 bytes on. With an `address`, it is as it stands once the shader is created.
fn agc_header(stated: Choices, code_words: usize, address: Option<u64>) -> Vec<u8> {
    let (_, [(resources, count), (modes, wave32)]) = registers(stated);
    let mut header = b"1234\x18\0\0\0".to_vec();
    for (field, offset) in [(0x08, 0x90), (0x10, 0x100), (0x18, 0x68), (0x20, 0x60), (0x28, 0x70)] {
        header.extend(address.map_or(offset - field, |address| address + offset).to_le_bytes());
    }
    header.resize(0x40, 0);
    header.extend(bytes_of(&[0xa0, 4 * code_words as u32]));
    header.resize(0x5a, 0);
    header.extend([by_stage(stated, [2, 1, 0]), 1, 1, 0, 0, 0]);
    let only = |register| if modes == register { wave32 } else { 0 };
    header.extend(bytes_of(&[
        resources - 0x2c00,
        count,
        0x1b6,
        only(0xa1b6),
        0x25b,
        0,
        0x2d5,
        only(0xa2d5),
        only(0x2e00),
    ]));
    header.resize(0xa0, 0);
    header
}

#[test]
fn an_agc_header_is_found_with_its_code_in_a_blob_a_container_or_two_files() {
    let mut rng = Rng::with_seed(5);
    for round in 0..18 {
        let (stated, code) = (random_setup(&mut rng), random_code(&mut rng));
        let (header, text) =
            (agc_header(stated, code.len(), (round % 2 == 0).then_some(0x2_0001_c000)), bytes_of(&code));
        let blob = [&header[..], &[0; 0x60], &text].concat();
        let container =
            object(&(section(".shader_header", "progbits", &header) + &section(".shader_text", "progbits", &text)));
        let pair = [("x.header.bin", &header[..]), ("x.text.bin", &text[..])];
        for files in [&[("a", &blob[..])][..], &[("a", &container[..])], &pair, &[pair[1], pair[0]]] {
            let [dump] = &programs_in(files).unwrap()[..] else { panic!("not one program") };
            assert_eq!((&dump.words, dump.stated, dump.remarks.len()), (&code, stated, 0), "{}", files[0].0);
        }
        let alone = programs(&header).unwrap_err();
        assert!(alone.contains("only the header") && alone.contains(&format!("--stage {}", stated.stage.unwrap())));
        if round < 2 {
            survives_damage("agc", &[&blob[..], &blob].concat());
        }
    }
}

fn bundle(objects: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let mut bundle = [&b"__CLANG_OFFLOAD_BUNDLE__"[..], &(objects.len() as u64).to_le_bytes()].concat();
    let mut offset = 256;
    for (name, object) in objects {
        bundle.extend([offset, object.len(), name.len()].map(|number| (number as u64).to_le_bytes()).as_flattened());
        bundle.extend(name.bytes());
        offset += object.len();
    }
    bundle.resize(256, 0);
    objects.iter().fold(bundle, |bundle, (_, object)| [&bundle[..], object].concat())
}

#[test]
fn a_hip_bundle_gives_its_rdna2_code_and_names_the_rest() {
    let mut rng = Rng::with_seed(6);
    for round in 0..4 {
        let code = random_code(&mut rng);
        let ours = object(&function("kernel", &code));
        let mut other = ours.clone();
        other[FLAGS] = 0x3f;
        let plain = bundle(&[
            ("host-x86_64-unknown-linux--", Vec::new()),
            ("hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-", other),
            ("hipv4-amdgcn-amd-amdhsa--gfx1030", ours),
        ]);
        let compressed = [&b"CCOB\x02\0\x01\0"[..], &[0; 16], &zstd::encode_all(&plain[..], 1).unwrap()].concat();
        let both = [&compressed[..], &[0; 100], &plain].concat();
        let host = object(&section(".hip_fatbin", "progbits", &both));
        for (bytes, count) in [(&plain, 1), (&compressed, 1), (&host, 2)] {
            let dumps = programs(bytes).unwrap();
            assert_eq!(
                Vec::from_iter(dumps.iter().map(|it| (it.name(), &it.words))),
                vec![("a:gfx1030:kernel".to_owned(), &code); count]
            );
            assert_eq!(dumps[0].remarks, ["the bundle's code for gfx90a was not read"]);
        }
        if round == 0 {
            survives_damage("hip", &both);
        }
    }
}

#[test]
fn listings_give_their_programs() {
    let mut rng = Rng::with_seed(7);
    for round in 0..20 {
        let all: Vec<_> = (0..rng.usize(1..4)).map(|_| random_program(&mut rng)).collect();
        let [mut rga, mut objdump, mut aco, mut llvm_mc] = [(); 4].map(|()| "a heading; with words\n".to_owned());
        let mut address = 0x1000;
        for (index, program) in all.iter().enumerate() {
            _ = writeln!(rga, "shader{index}:");
            _ = writeln!(objdump, "\n{address:016x} <shader{index}>:");
            _ = writeln!(aco, "BB0\n\ts_endpgm\ndisasm:\nBB0:");
            _ = writeln!(llvm_mc, "shader{index}:  ; @shader{index}");
            let mut offset = 0;
            for (text, words) in program {
                let digits = Vec::from_iter(words.iter().map(|word| format!("{word:08X}"))).join(" ");
                let bytes = Vec::from_iter(bytes_of(words).iter().map(|byte| format!("{byte:#04x}"))).join(",");
                _ = writeln!(rga, "label_{offset:04X}:\n\t{text:60}// {offset:012X}: {digits}");
                _ = writeln!(
                    objdump,
                    "\t{text:60}// {address:012X}: {digits} <shader{index}+0x10>\n{address:016x} <inner>:"
                );
                _ = writeln!(llvm_mc, "\t{text:40}; encoding: [{bytes}]");
                (offset, address) = (offset + 4 * words.len(), address + 4 * words.len());
            }
            for run in program.chunk_by(|one, next| one == next) {
                let digits = String::from_iter(run[0].1.iter().map(|word| format!(" {word:08x}")));
                _ = writeln!(aco, "\t{:60} ;{digits}", run[0].0);
                aco.extend((run.len() > 1).then(|| format!("\t(then repeated {} times)\n", run.len() - 1)));
            }
        }
        for listing in [&rga, &objdump, &aco, &llvm_mc] {
            let dumps = programs(listing.replace('\n', "\r\n")).unwrap();
            assert!(dumps.into_iter().map(|dump| dump.words).eq(all.iter().map(|it| code_of(it))), "{listing}");
            if round == 0 {
                survives_damage("disassembly", &listing.as_bytes()[..listing.len().min(1200)]);
            }
        }
    }
}

#[test]
fn a_listing_with_lost_lines_or_for_another_chip_is_rejected() {
    for (text, problem) in [
        ("s_nop 0 // 0000: BF800000\ns_endpgm // 0008: BF810000", "line 2: the offset is not 0x4, so lines are lost"),
        ("s_nop 0 ; bf800000\ns_nop 1\ns_endpgm ; bf810000", "line 3: the instruction on line 2 has no words"),
        ("s_mov_b32 s0, 0x80 ; be8003ff", "line 1: s_mov_b32 lacks some of its words"),
        (
            "s_waitcnt 0 ; bf890000",
            "line 1: its words are s_cbranch_execnz in RDNA2, not s_waitcnt, so it is for another chip",
        ),
    ] {
        assert_eq!(words(text), Err(format!("read as a listing: {problem}")));
    }
    assert_eq!(programs("v_mac_f32 v0, v1, v2 ; 3e000501").unwrap()[0].stated.target, Some(Target::Gfx1013));
}

#[test]
fn sharpemus_listing_gives_its_words() {
    let mut rng = Rng::with_seed(8);
    for round in 0..20 {
        let program = random_program(&mut rng);
        let mut text =
            "stage=Pixel address=0x1F000\nuser_data_base=0 user_data_count=3\npc words opcode destinations\n"
                .to_owned();
        for (index, (_, words)) in program.iter().enumerate() {
            let digits = Vec::from_iter(words.iter().map(|word| format!("{word:08X}"))).join("_");
            _ = writeln!(text, "0x{:04X} {digits} SMovB32 s0 <- 1 ", 4 * code_of(&program[..index]).len());
        }
        let dump = programs(&text).unwrap().remove(0);
        assert_eq!(
            (dump.words, dump.stated.target, dump.stated.user_sgprs),
            (code_of(&program), Some(Target::Gfx1013), Some(3))
        );
        assert!(words(text.replace("0x0000 ", "0x0004 ")).unwrap_err().contains("line 4: the instruction at 0x0000"));
        if round == 0 {
            survives_damage("sharpemu", text.as_bytes());
        }
    }
}

#[test]
fn orbistouns_kept_translations_give_each_program_with_its_context() {
    let mut rng = Rng::with_seed(9);
    for round in 0..10 {
        let all: Vec<_> = (0..rng.usize(1..5)).map(|_| (random_code(&mut rng), random_setup(&mut rng))).collect();
        let entry = |(key, (code, stated)): (usize, &(Vec<u32>, Choices))| {
            let stage = by_stage(*stated, ["Mesh", "Fragment", "Compute"]);
            let context = serde_json::json!({
                "strategy": {"Predicated": {"fidelity": "Auto", "width": format!("Wave{}", stated.wave.unwrap().lanes())}},
                "stage": stage,
                "user_data": {"first_register": 8, "count": stated.user_sgprs},
            });
            (key.to_string(), serde_json::json!({"bytes": bytes_of(code), "context": context, "module": [1, 2]}))
        };
        let entries: serde_json::Map<_, _> = all.iter().enumerate().map(entry).collect();
        let text = serde_json::json!({"translator": "v1", "entries": entries}).to_string();
        assert_eq!(Vec::from_iter(programs(&text).unwrap().into_iter().map(|dump| (dump.words, dump.stated))), all);
        if round == 0 {
            survives_damage("orbistoun_translations", text.as_bytes());
        }
    }
}

#[test]
fn a_listed_program_keeps_its_jump_table() {
    let listing = "main:\ns_getpc_b64 s[4:5] ; be841f00\ns_endpgm ; bf810000\ntable:\n.long 0xfffffff8 ; fffffff8\n";
    assert_eq!(Vec::from_iter(programs(listing).unwrap().iter().map(|dump| dump.words.len())), [3]);
}

#[test]
fn an_emulators_file_name_implies_the_consoles_chip() {
    for (name, target) in [
        ("0003_new_shader_ps_00000000deadbeef.bin", Target::Gfx1013),
        ("exec_cs_800123400.bin", Target::Gfx1013),
        ("success_vs_1a2b_3c4d_main_5e6f.bin", Target::Gfx1013),
        ("0123456789abcdef.bin", Target::Gfx1013),
        ("water_ps.bin", Target::Gfx1030),
    ] {
        let dump = programs_in(&[(name, &bytes_of(&WORDS))]).unwrap().remove(0);
        assert_eq!(dump.decoding(Choices::default()).1, target, "{name}");
    }
}
