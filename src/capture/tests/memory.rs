use super::{BASE, written};
use crate::capture::{Capture, GuestMemory, MemoryError, Record, Records, Span};

fn mapped(bytes: u64) -> GuestMemory {
    let mut memory = GuestMemory::default();
    memory.map(Span::new(BASE, bytes)).unwrap();
    memory
}

#[test]
fn unmapped_memory_is_not_zeros() {
    let mut memory = mapped(16);
    assert_eq!(memory.read_vec(Span::new(BASE, 16)), Ok(vec![0; 16]));
    assert_eq!(memory.read_vec(Span::new(BASE + 8, 16)), Err(MemoryError::Unmapped(BASE + 16)));
    assert_eq!(memory.write(BASE + 12, &[1; 8]), Err(MemoryError::Unmapped(BASE + 16)));
    assert_eq!(memory.read_vec(Span::new(BASE, 16)), Ok(vec![0; 16]), "a failed write changes nothing");
}

#[test]
fn neighbouring_mappings_read_as_one_and_end_apart() {
    let mut memory = mapped(10);
    memory.map(Span::new(BASE + 10, 10)).unwrap();
    assert_eq!(memory.map(Span::new(BASE + 19, 4)), Err(Span::new(BASE + 10, 10)));
    memory.write(BASE, &[7; 20]).unwrap();
    assert_eq!(memory.unmap(BASE), Some(Span::new(BASE, 10)));
    memory.map(Span::new(BASE, 10)).unwrap();
    assert_eq!(memory.read_vec(Span::new(BASE, 20)).unwrap(), [[0; 10], [7; 10]].concat());
}

#[test]
fn a_snapshot_shares_all_pages_but_those_written_since() {
    let mut memory = mapped(1 << 40);
    memory.write(BASE, &vec![1; 1 << 20]).unwrap();
    memory.write(BASE + (1 << 30), &vec![0; 1 << 20]).unwrap();
    assert_eq!(memory.bytes_apart_from(&GuestMemory::default()), 1 << 20, "zeros take no room");
    let snapshot = memory.clone();
    memory.write(BASE + 4095, &[2, 2]).unwrap();
    assert_eq!(snapshot.bytes_apart_from(&memory), 2 * 4096);
    assert_eq!(snapshot.read_vec(Span::new(BASE + 4095, 2)), Ok(vec![1, 1]));
}

#[test]
fn writes_of_every_size_match_a_flat_array_in_every_snapshot() {
    const BYTES: usize = 3 << 20;
    let mut random = fastrand::Rng::with_seed(1);
    let writes: Vec<(usize, Vec<u8>)> = (0..60)
        .map(|index| {
            let length = random.usize(..[100, 10_000, BYTES][index % 3]);
            let pattern: Vec<u8> = (0..251).map(|_| if index % 7 == 0 { 0 } else { random.u8(..) }).collect();
            (random.usize(..BYTES - length), pattern.repeat(length / 251 + 1)[..length].to_vec())
        })
        .collect();
    let file = written(|capture| {
        capture.map(BASE, BYTES as u64)?;
        writes.iter().try_for_each(|(at, bytes)| capture.write(BASE + *at as u64, bytes))
    });
    let capture = Capture::from_bytes(file).unwrap();
    capture.wait();

    let (mut records, mut memory, mut snapshots) = (Records::new(capture), mapped(BYTES as u64), Vec::new());
    records.store_writes_from(4096);
    while let Some(record) = records.read().unwrap() {
        if let Record::Write { address, payload } = record {
            memory.write_payload(address, payload).unwrap();
            snapshots.push(memory.clone());
        }
    }
    assert_eq!(snapshots.len(), writes.len());
    memory.unmap(BASE);
    assert_eq!(memory.held_bytes(), 0);
    let mut flat = vec![0; BYTES];
    for ((at, bytes), snapshot) in writes.iter().zip(&snapshots) {
        flat[*at..][..bytes.len()].copy_from_slice(bytes);
        assert!(snapshot.read_vec(Span::new(BASE, BYTES as u64)).unwrap() == flat);
        assert_eq!(snapshot.held_bytes(), snapshot.bytes_apart_from(&GuestMemory::default()));
    }
}

#[test]
fn a_large_write_stays_on_disk() {
    let file = written(|capture| capture.write(BASE + 5, &vec![9; 32 << 20]));
    let file = [written(|capture| capture.map(BASE, 64 << 20)), file[8..].to_vec()].concat();
    let capture = Capture::from_bytes(zstd::encode_all(&file[..], 1).unwrap()).unwrap();
    capture.wait();
    let (mut records, mut memory) = (Records::new(capture), mapped(64 << 20));
    records.read().unwrap();
    let Some(Record::Write { address, payload }) = records.read().unwrap() else { panic!("no write") };
    memory.write_payload(address, payload).unwrap();
    assert!(memory.bytes_apart_from(&GuestMemory::default()) < 1 << 20);
    assert_eq!(memory.read_vec(Span::new(BASE + (16 << 20), 2)), Ok(vec![9, 9]));
}

#[test]
fn spilled_pages_leave_ram_and_keep_their_bytes() {
    let (mut memory, mut random) = (GuestMemory::default(), fastrand::Rng::with_seed(3));
    let whole = Span::new(crate::Address::new(0x3_f000), 600 << 10);
    let mut bytes = Vec::from_iter((0..whole.bytes).map(|_| random.u8(1..)));
    memory.map(whole).unwrap();
    memory.write(whole.start, &bytes).unwrap();
    let snapshot = (memory.clone(), bytes.clone());
    memory.spill(Span::new(whole.start + 1, whole.bytes - 2), &mut crate::capture::SpillFiles::default());
    assert_eq!(memory.held_bytes(), 2 * GuestMemory::PAGE_BYTES);
    let spilled = memory.clone();
    memory.write(whole.start + 8190, &[0; 4]).unwrap();
    let apart = [&memory, &GuestMemory::default()].map(|other| spilled.bytes_apart_from(other));
    assert_eq!(apart, [2 * GuestMemory::PAGE_BYTES, whole.bytes]);
    bytes[8190..8194].fill(0);
    assert_eq!(memory.held_bytes(), 4 * GuestMemory::PAGE_BYTES);
    assert!(memory.read_vec(whole) == Ok(bytes) && snapshot.0.read_vec(whole) == Ok(snapshot.1));
}
