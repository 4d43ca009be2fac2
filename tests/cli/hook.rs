//! The capture hook, in Rust and in C: both write the same bytes, and those give what the guest had.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::ops::Range;
use std::path::Path;
use std::process::Command;

use wavelens::{Address, CaptureHook, Queue};

const BASE: Address = Address::new(0x8000_0010_0000);
const BYTES: usize = 1 << 18;

/// What a submission must find: `None` where nothing is mapped, or the GPU owns the byte.
type Snapshot = Vec<Option<u8>>;

fn span(range: &Range<usize>) -> (Address, u64) {
    (BASE + range.start as u64, range.len() as u64)
}

/// Makes random calls on the Rust hook. Gives them as a script, and a snapshot for each submission that is captured.
fn exercise(seed: u64, path: &Path) -> (String, Vec<Snapshot>) {
    let (mut random, mut hook) = (fastrand::Rng::with_seed(seed), CaptureHook::new("script", 1013, 0x44));
    let (mut memory, mut mapped) = (vec![0_u8; BYTES], vec![false; BYTES]);
    let (mut script, mut snapshots, mut dirty, mut owned) = (String::new(), Vec::new(), Vec::new(), Vec::new());
    let any_range = |random: &mut fastrand::Rng| {
        let (start, scale) = (random.usize(..BYTES), random.u32(..18));
        start..BYTES.min(start + random.usize(..1 << scale))
    };
    for step in 0..200 {
        let range = any_range(&mut random);
        let (address, bytes) = span(&range);
        let call = if step == 40 { 'c' } else { char::from(random.choice(*b"mmmuwwwwrssf").unwrap()) };
        write!(script, "\n{call} {} {}", range.start, if call == 'c' { 8 } else { bytes }).unwrap();
        match call {
            'm' | 'u' => {
                mapped[range].fill(call == 'm');
                if call == 'm' { hook.map(address, bytes) } else { hook.unmap(address, bytes) }
            }
            'w' => {
                let value = random.u8(..3);
                write!(script, " {value}").unwrap();
                memory[range.clone()].fill(value);
                dirty.push(range);
            }
            'r' => hook.rewritten(address, bytes),
            'c' => hook.capture(path, 8),
            'f' => hook.flip(Some(address)),
            _ => {
                // What the GPU gives back is the CPU's again, and so dirty.
                dirty.append(&mut owned);
                owned.extend((0..random.usize(..3)).map(|_| any_range(&mut random)));
                let has_list = random.bool();
                write!(script, " {}", u8::from(has_list)).unwrap();
                for list in [&dirty, &owned] {
                    write!(script, " {}", list.len()).unwrap();
                    list.iter().for_each(|range| write!(script, " {} {}", range.start, range.len()).unwrap());
                }
                let [listed, gpu_owned] = [&dirty, &owned].map(|list| Vec::from_iter(list.iter().map(span)));
                hook.submit(Queue::Compute, address, bytes, has_list.then_some(&listed), &gpu_owned, |at, into| {
                    let range = (at.get() - BASE.get()) as usize..(at.get() - BASE.get()) as usize + into.len();
                    assert!(!mapped[range.clone()].contains(&false), "seed {seed}: unmapped memory was read");
                    into.copy_from_slice(&memory[range]);
                });
                hook.record(|capture| {
                    let mut snapshot =
                        Vec::from_iter(mapped.iter().zip(&memory).map(|(mapped, &byte)| mapped.then_some(byte)));
                    owned.iter().for_each(|range| snapshot[range.clone()].fill(None));
                    snapshots.push(snapshot);
                    capture.observe_bytes(Some(address), address, &memory[..5])?;
                    capture.observe_picture(None, address, 37, [2, 2], 8, &memory[..16])
                });
                dirty.clear();
            }
        }
    }
    assert!(hook.take_error().is_none());
    (script, snapshots)
}

/// Each record's kind, address, size and payload.
fn records(file: &[u8]) -> impl Iterator<Item = (u32, u64, usize, &[u8])> {
    let mut rest = &file[8..];
    std::iter::from_fn(move || {
        let header = rest.split_off(..20)?;
        let number = |at: usize| u64::from_le_bytes(header[at..at + 8].try_into().unwrap());
        let (kind, size) = (number(0) as u32, number(12) as usize);
        Some((kind, number(4), size, rest.split_off(..if kind == 3 || kind >= 16 { size } else { 0 }).unwrap()))
    })
}

/// Memory at each submission, as the format's rules give it.
fn replayed(file: &[u8]) -> Vec<Snapshot> {
    let (mut memory, mut mappings, mut snapshots) = (vec![None; BYTES], BTreeMap::new(), Vec::new());
    for (kind, address, size, payload) in records(file) {
        let start = address.saturating_sub(BASE.get()) as usize;
        match kind {
            1 => {
                assert!(
                    memory[start..start + size].iter_mut().all(|byte| byte.replace(0).is_none()),
                    "mappings overlap"
                );
                mappings.insert(start, size);
            }
            2 => memory[start..][..mappings.remove(&start).unwrap()].fill(None),
            3 => assert!(memory[start..].iter_mut().zip(payload).all(|(byte, &new)| byte.replace(new).is_some())),
            5 => snapshots.push(memory.clone()),
            _ => {}
        }
    }
    snapshots
}

#[test]
fn both_hooks_write_the_same_capture_and_it_holds_what_each_submission_found() {
    let folder = tempfile::tempdir().unwrap();
    let [from_rust, from_c, script_path] = ["rust.pm4log", "c.pm4log", "script"].map(|name| folder.path().join(name));
    let program = crate::compile_c("gcc", "tests/programs/hook_script.c", folder.path());
    for seed in 0..12 {
        let (script, wanted) = exercise(seed, &from_rust);
        let file = std::fs::read(&from_rust).unwrap();
        let found = replayed(&file);
        assert!(found.len() == wanted.len() && found.len() > 4, "seed {seed}");
        for (found, wanted) in found.iter().zip(&wanted) {
            assert_eq!(
                found.iter().zip(wanted).position(|(found, wanted)| wanted.is_some() && found != wanted),
                None,
                "seed {seed}"
            );
        }
        std::fs::write(&script_path, script).unwrap();
        assert!(
            Command::new(&program)
                .arg(&from_c)
                .stdin(std::fs::File::open(&script_path).unwrap())
                .status()
                .unwrap()
                .success()
        );
        assert!(std::fs::read(&from_c).unwrap() == file, "seed {seed}: the two captures differ");
    }
}

#[test]
fn only_changed_blocks_are_logged_and_what_the_gpu_owns_waits_until_it_is_given_back() {
    let folder = tempfile::tempdir().unwrap();
    let (path, mut hook, mut memory) =
        (folder.path().join("a.pm4log.zst"), CaptureHook::new("test", 1013, 0), vec![0; 4096]);
    let submit = |hook: &mut CaptureHook, memory: &[u8], owned: &[(Address, u64)]| {
        hook.submit(Queue::Graphics, BASE, 0, None, owned, |at, into| {
            assert!(owned.iter().all(|&(start, bytes)| at >= start + bytes || at + into.len() as u64 <= start));
            into.copy_from_slice(&memory[(at.get() - BASE.get()) as usize..][..into.len()]);
        });
    };
    hook.map(BASE, 4096);
    hook.capture(&path, 1);
    assert!(hook.is_starting());
    submit(&mut hook, &memory, &[]);
    (memory[300], memory[1024]) = (1, 1);
    submit(&mut hook, &memory, &[(BASE + 1024, 512)]);
    submit(&mut hook, &memory, &[]);
    hook.rewritten(BASE + 2050, 4);
    submit(&mut hook, &memory, &[]);
    hook.flip(None);
    hook.record(|_| panic!("the capture has ended"));

    let file = zstd::decode_all(&std::fs::read(path).unwrap()[..]).unwrap();
    let listed =
        records(&file).skip(3).map(|(kind, address, size, _)| (kind, address.saturating_sub(BASE.get()), size));
    let submission = (4, 0, 0);
    let expected =
        [submission, (3, 256, 256), submission, (3, 1024, 512), submission, (3, 2048, 256), submission, (6, 0, 0)];
    assert_eq!(Vec::from_iter(listed), expected);
}

#[test]
fn a_full_disk_ends_the_capture_and_the_next_one_is_whole() {
    let (folder, mut hook) = (tempfile::tempdir().unwrap(), CaptureHook::new("test", 1013, 0));
    hook.map(BASE, BYTES as u64);
    let path = folder.path().join("a.pm4log");
    for (path, error) in [(Path::new("/dev/full"), Some(std::io::ErrorKind::StorageFull)), (&path, None)] {
        hook.capture(path, 1);
        hook.submit(Queue::Compute, BASE, 0, None, &[], |_, into| into.fill(7));
        hook.flip(None);
        assert_eq!(hook.take_error().map(|error| error.kind()), error);
    }
    assert!(replayed(&std::fs::read(path).unwrap()) == [vec![Some(7); BYTES]]);
}
