use std::fmt::Write;

use serde_json::json;

use super::*;
use crate::capture::{Address, GuestMemory, LoadState, Queue, Record, Records, Span};
use crate::fuzz::NEXT_FILE;
use crate::gpu::Device;
use crate::isa::assemble;
use crate::pm4::{Format as PixelFormat, PacketHeader, PacketOpcode};
use crate::replay::{Position, Replayer, Settings};
use crate::scene::{Scene, descriptors, programs as scene_programs};

/// What a capture of one submission holds.
#[derive(Default)]
struct Loaded {
    memory: GuestMemory,
    chip: Option<u32>,
    submission: Option<(Queue, Span)>,
    markers: Vec<(String, Address)>,
    remarks: Vec<String>,
    hash: String,
}

impl Loaded {
    fn of(capture: &Capture) -> Self {
        let LoadState::Complete(hash) = capture.wait().state else { panic!("{:?}", capture.status()) };
        let mut loaded = Self { remarks: capture.remarks().to_vec(), hash: hash.to_string(), ..Self::default() };
        let mut records = Records::new(capture.clone());
        while let Some(record) = records.read().unwrap() {
            match record {
                Record::Map(span) => loaded.memory.map(span).unwrap(),
                Record::Write { address, payload } => loaded.memory.write_payload(address, payload).unwrap(),
                Record::Device(chip) => loaded.chip = Some(chip.chip),
                Record::Submit { queue, commands } => loaded.submission = Some((queue, commands)),
                Record::BeginMarker { packet, text } => loaded.markers.push((text, packet.unwrap())),
                _ => {}
            }
        }
        loaded
    }

    fn words(&self, start: u64, count: usize) -> Vec<u32> {
        words_of(&self.memory.read_vec(Span::new(Address::new(start), 4 * count as u64)).unwrap())
    }

    fn commands(&self) -> Vec<u32> {
        words_of(&self.memory.read_vec(self.submission.unwrap().1).unwrap())
    }
}

fn capture_of(files: &[(&str, &[u8])], additions: &Additions) -> Result<Capture, String> {
    let Contents::Packets(stream) = parse(files)? else { panic!("not taken for a stream") };
    stream.into_capture(additions).map_err(|error| format!("{error:#}"))
}

fn load(files: &[(&str, &[u8])]) -> Loaded {
    Loaded::of(&capture_of(files, &Additions::default()).unwrap())
}

fn replayed(capture: Capture) -> Replayer {
    let mut replayer = Replayer::new(capture, Device::shared(), Settings::default());
    replayer.seek(Position::End).unwrap();
    replayer.finish().unwrap();
    assert_eq!(Vec::from_iter(replayer.journal().refusals.all().map(|(_, it)| it.refusal.clone())), []);
    replayer
}

/// NOPs whose bodies look like no header.
fn random_packets(rng: &mut Rng, count: usize) -> Vec<Vec<u32>> {
    let packet = |_| {
        let body: Vec<_> = (0..rng.usize(1..9)).map(|_| rng.u32(1..0x4000_0000)).collect();
        [vec![PacketHeader::new(PacketOpcode::NOP, body.len()).0], body].concat()
    };
    (0..count).map(packet).collect()
}

#[test]
fn a_bare_stream_keeps_the_hash_that_sessions_store() {
    let stream = b"c0016900 00000000 00000001  c0012d00 00000003 00000002";
    let (mut writer, address) = (crate::CaptureWriter::new(Vec::new()).unwrap(), Address::new(0xffff_0000_0000));
    writer.map(address, 24).unwrap();
    writer.write(address, &bytes_of(&[0xc001_6900, 0, 1, 0xc001_2d00, 3, 2])).unwrap();
    writer.submit(Queue::Graphics, address, 24).unwrap();
    writer.end_frame(None).unwrap();
    assert_eq!(load(&[("a", stream)]).hash, Loaded::of(&Capture::from_bytes(writer.finish().unwrap()).unwrap()).hash);
}

#[test]
fn a_gcn_stream_is_named_unless_the_target_is_given() {
    for stream in ["c0011000 68750001 00000000", "c0055800 80000000 ffffffff 00000000 00000000 00000000 0000000a"] {
        let files = [("a", stream.as_bytes())];
        assert!(capture_of(&files, &Additions::default()).err().unwrap().starts_with("this is a PS4"));
        assert!(capture_of(&files, &Additions { target: Some(Target::Gfx1030), ..Additions::default() }).is_ok());
    }
}

#[test]
fn a_bare_stream_draws_with_its_memory_and_a_target_that_is_not_given_starts_as_zeros() {
    let mut scene = Scene::new();
    let target = scene.target(PixelFormat::RGBA8, 16, 16);
    scene.pixel_program(scene_programs::USER_COLOUR, &[1.0, 0.0, 1.0, 1.0].map(f32::to_bits));
    scene.draw_quad();
    let whole = Loaded::of(&Capture::from_bytes(scene.finish()).unwrap());

    let folder = tempfile::tempdir().unwrap();
    let given =
        whole.memory.mappings().filter(|span| !span.contains(target.base) && span.bytes <= 1 << 20).map(|span| {
            let path = folder.path().join(format!("{}.bin", span.start));
            fs::write(&path, whole.memory.read_vec(span).unwrap()).unwrap();
            GivenMemory::File(span.start, path)
        });
    let additions = Additions { memory: given.collect(), ..Additions::default() };
    let capture = capture_of(&[("a", &bytes_of(&whole.commands()))], &additions).unwrap();
    assert_eq!(
        capture.remarks(),
        [format!("render targets start as zeros, since their memory is not given: {}", target.base)]
    );
    assert_eq!(capture.files().len(), 1 + additions.memory.len());
    let mut pixel = [0; 4];
    replayed(capture).renderer().read(target.base, &mut pixel).unwrap();
    assert_eq!(pixel, [255, 0, 255, 255]);
}

#[test]
fn a_ring_gives_its_whole_packets_from_oldest_to_newest() {
    const SIZE: usize = 256;
    let mut rng = Rng::with_seed(10);
    for round in 0..60 {
        let count = rng.usize(2..120);
        let packets = random_packets(&mut rng, count);
        let (all, mut ring) = (packets.concat(), [0xffff_1000; SIZE]);
        all.iter().enumerate().for_each(|(at, &word)| ring[at % SIZE] = word);
        let pending = packets[count - 1].len();
        let pointers = [all.len() - pending, all.len(), all.len()].map(|at| (at % SIZE) as u32);
        let file = bytes_of(&[&pointers[..], &ring].concat());
        let loaded = load(&[("amdgpu_ring_comp_1.0.0", &file)]);
        let kept = (0..count).map(|first| packets[first..].concat()).find(|words| words.len() <= SIZE).unwrap();
        let (queue, commands) = loaded.submission.unwrap();
        assert_eq!((queue, loaded.commands()), (Queue::Compute, kept.clone()));
        assert_eq!(
            loaded.markers,
            [("past the read pointer".to_owned(), commands.start + 4 * (kept.len() - pending) as u64)]
        );
        if round == 0 {
            survives_damage("ring", &file);
        }
    }
}

fn kyty_log(packets: &[Vec<u32>], list: &[u32]) -> String {
    let (count, mut index) = (packets.concat().len(), 0);
    let mut log = format!("----- Buffer --- dwords: 0x{count:05x}, offset : 0, addr: 0000000200024000 ----- \n");
    for packet in packets {
        _ = writeln!(log, "{index:05x} | {:#010x} | IT_NOP R_ZERO(OP:0x10) SH:GX CNT:{}", packet[0], packet.len() - 1);
        packet[1..].iter().for_each(|word| _ = writeln!(log, "      | {word:#010x} | "));
        for pair in list.chunks(2).filter(|_| packet[0] == 0xc003_9f00) {
            _ = writeln!(log, "      |            | offset = {:#010x}, value = {:#010x}", pair[0], pair[1]);
        }
        index += packet.len();
    }
    log
}

#[test]
fn kytys_log_gives_the_stream_and_its_register_lists() {
    let mut rng = Rng::with_seed(11);
    for round in 0..20 {
        let list: Vec<_> = (0..2 * rng.usize(1..6)).map(|_| rng.u32(..)).collect();
        let mut packets = random_packets(&mut rng, 4);
        packets.insert(rng.usize(..=4), vec![0xc003_9f00, 0x2_3000, 2, 0x8000_0000, list.len() as u32 / 2]);
        let log = kyty_log(&packets, &list);
        let loaded = load(&[("0001_0000_buffer_a.log", log.as_bytes())]);
        assert_eq!(
            (loaded.chip, loaded.commands(), loaded.words(0x2_0002_3000, list.len())),
            (Some(1013), packets.concat(), list)
        );
        assert_eq!(
            loaded.submission.map(|(queue, at)| (queue, at.start)),
            Some((Queue::Compute, Address::new(0x2_0002_4000)))
        );

        let without_third: Vec<_> =
            log.lines().enumerate().filter(|&(index, _)| index != 2).map(|(_, line)| line).collect();
        assert!(parse(&[("a", without_third.join("\n").as_bytes())]).err().unwrap().ends_with("so lines are lost"));
        let cut = load(&[("a", &log.as_bytes()[..log.rfind("IT_NOP").unwrap() - 6])]);
        assert!(cut.remarks[0].starts_with("the log ends after"), "{:?}", cut.remarks);
        if round == 0 {
            survives_damage("kyty", log.as_bytes());
        }
    }
}

fn hex_words(words: &[u32]) -> Vec<String> {
    words.iter().map(|word| format!("{word:#010x}")).collect()
}

fn chunks(offset: usize, words: &[u32]) -> serde_json::Value {
    json!({ format!("{offset:#06x}"): String::from_iter(words.iter().map(|word| format!("{word:08x}"))) })
}

#[test]
fn a_frame_of_ps5_vulkan_gives_its_stream_its_memory_and_its_calls() {
    let mut rng = Rng::with_seed(12);
    for round in 0..10 {
        let (packets, code, offset) = (random_packets(&mut rng, 2), random_code(&mut rng), 256 * rng.usize(..4));
        let text = json!({
            "schema": 1,
            "regions": {"stage": {"address": "0x20001c000", "bytes": 4096}, "framebuffer": {"address": "0x200200000", "bytes": 64}},
            "command": {"offset": "0x800", "words": hex_words(&packets.concat())},
            "calls": [{"name": "sceAgcDcbDrawIndexAuto", "words": [packets[0].len(), packets.concat().len()], "args": []}],
            "workspace": {"fnv1a64": "0x1", "chunk_words": 64, "chunks": chunks(offset, &code)},
        })
        .to_string();
        let loaded = load(&[("a", text.as_bytes())]);
        assert_eq!((loaded.chip, loaded.commands()), (Some(1013), packets.concat()));
        assert_eq!(
            (loaded.words(0x2_0001_c000 + offset as u64, code.len()), loaded.words(0x2_0020_0000, 16)),
            (code, vec![0; 16])
        );
        let call = Address::new(0x2_0001_c800 + 4 * packets[0].len() as u64);
        assert_eq!(loaded.markers, [("sceAgcDcbDrawIndexAuto".to_owned(), call)]);
        let remarks = [
            "these regions start as zeros, since they were not recorded: framebuffer",
            "the memory at 0x20001c000 does not have its recorded hash",
        ];
        assert_eq!(loaded.remarks, remarks);
        if round == 0 {
            survives_damage("ps5_vulkan", text.as_bytes());
        }
    }
}

#[test]
fn a_drivers_submission_takes_its_own_tests_programs_from_the_run() {
    let (source, stream) = (json!({"klog": "a.log", "pid": 7}), [0xc000_1000, 0]);
    // The hash is FNV-1a's published value for four zero bytes.
    let tables = json!({"address": "0x40000", "bytes": "0x4", "fnv1a64": "0x4d25767f9dce13f5", "chunks": {}});
    let submission = json!({
        "schema": 1, "kind": "driver-submission", "source": source, "test": "ours", "words": hex_words(&stream), "regions": [tables],
    });
    let stage =
        |test, word| json!({"address": "0x30000", "bytes": "0x100", "chunks": chunks(0, &[word]), "test": test});
    let run = json!({"schema": 1, "kind": "driver-run", "source": source, "stages": [stage("ours", 1), stage("other", 2)], "regions": {}});
    let (submission, run) = (submission.to_string(), run.to_string());
    let loaded = load(&[("ours-1.json", submission.as_bytes()), ("run-1.json", run.as_bytes())]);
    assert_eq!((loaded.commands(), loaded.words(0x3_0000, 1), loaded.remarks), (stream.to_vec(), vec![1], Vec::new()));
    assert!(load(&[("ours-1.json", submission.as_bytes())]).remarks[0].starts_with("the programs are missing"));
    assert!(parse(&[("run-1.json", run.as_bytes())]).err().unwrap().ends_with("open one of those"));
    survives_damage("ps5_vulkan", &[submission.as_bytes(), NEXT_FILE, run.as_bytes()].concat());
}

#[test]
fn orbistouns_dispatch_runs_again_with_its_user_data_its_groups_and_a_partial_last_one() {
    const BUFFER: Address = Address::new(0x2_0002_a000);
    // Adds s4 to the word of each thread. The group's id is in s5.
    let code = "s_mul_i32 s5, s5, 8; v_add_nc_u32 v0, s5, v0; v_lshlrev_b32 v0, 2, v0; \
        buffer_load_dword v1, v0, s[0:3], 0 offen; s_waitcnt vmcnt(0); v_add_nc_u32 v1, s4, v1; \
        buffer_store_dword v1, v0, s[0:3], 0 offen; s_endpgm";
    let (code, mut rng) = (bytes_of(&assemble(code, WaveSize::Wave32)), Rng::with_seed(13));
    for round in 0..4 {
        let (groups, last, addend) = (rng.u32(1..=4), rng.u32(1..=8), rng.u32(..1000));
        let mut push = [&descriptors::raw(BUFFER, 128)[..], &[addend]].concat();
        push.resize(32, 0);
        push.extend([groups - 1, 0, 0, last, 1, 1]);
        let manifest = format!(
            "# a guest compute dispatch: replay it\nprogram 0x200028000\nreason asked\ngroups {groups} 1 1\npush {}\n\
             module module.spv\nmemory memory.bin\nbuffer words buffer-0.bin at {BUFFER} bytes 0x80\n\
             source 0x200028000 program.bin translation.json\n",
            hex_words(&push).join(" ")
        );
        let compute = json!({
            "workgroup_ids": [true, false, false], "thread_id_components": 1, "threads": [8, 1, 1],
            "partial": {"last": [0, 0, 0], "threads": [1, 1, 1]},
        });
        let context = json!({
            "strategy": {"Predicated": {"fidelity": "Auto", "width": (["Wave32", "Wave64"][round % 2])}},
            "stage": "Compute",
            "window": {"base": 0, "words": 256, "high": 0},
            "user_data": {"first_register": 0, "count": 5, "block_offset": 0, "dx10_clamp": true, "compute": compute},
        })
        .to_string();
        let before = bytes_of(&Vec::from_iter(0..32));
        let mut files = vec![
            ("dispatch.txt", manifest.as_bytes()),
            ("program.bin", &code),
            ("buffer-0.bin", &before),
            ("translation.json", context.as_bytes()),
        ];
        let mut after = [0; 128];
        replayed(capture_of(&files, &Additions::default()).unwrap()).renderer().read(BUFFER, &mut after).unwrap();
        let threads = 8 * (groups - 1) + last;
        assert_eq!(
            words_of(&after),
            Vec::from_iter((0..32).map(|word| if word < threads { word + addend } else { word }))
        );

        let elsewhere = manifest.replace("buffer-0.bin", "../secret");
        let refused = parse(&[&[("dispatch.txt", elsewhere.as_bytes())], &files[1..]].concat()).err().unwrap();
        assert!(refused.ends_with("`../secret` is not a file of this folder"), "{refused}");
        files.pop();
        assert!(programs_in(&files).unwrap()[0].remarks[0].contains("translation.json cannot be read"));
        if round == 0 {
            survives_damage(
                "orbistoun_dispatch",
                &[manifest.as_bytes(), NEXT_FILE, context.as_bytes(), NEXT_FILE, &code].concat(),
            );
        }
    }
}

#[test]
fn each_format_keeps_the_hash_that_sessions_store() {
    let samples = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/samples/imported");
    let hash = |name| Loaded::of(&open_capture(&samples.join(name), &Additions::default()).unwrap()).hash;
    assert_eq!(
        ["kyty.log", "frame.json", "gfx.ring", "dispatch"].map(hash),
        [
            "b1b4abd4e8346236b491a7edd46cb19f",
            "8505f480b6d58ea68c13afe4e883785f",
            "7e47639a75d2aedaf61d111ed05b29b7",
            "eb815111f5d23a8f774a9a8d58966cad"
        ]
    );
}
