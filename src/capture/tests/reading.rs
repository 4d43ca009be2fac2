use std::io::Write;
use std::time::Duration;

use super::{BASE, written};
use crate::capture::{Address, Capture, CaptureWriter, LoadState, LoadStatus, Queue, Record, Records};

const PATIENCE: Duration = Duration::from_secs(60);

fn header(kind: u32, address: u64, size: u64) -> Vec<u8> {
    [&kind.to_le_bytes()[..], &address.to_le_bytes(), &size.to_le_bytes()].concat()
}

fn load(file: Vec<u8>) -> LoadStatus {
    Capture::from_bytes(file).unwrap().wait()
}

fn message(file: Vec<u8>) -> String {
    match load(file).state {
        LoadState::Damaged(error) => error.to_string(),
        state => panic!("the capture was {state:?}"),
    }
}

fn listing(capture: &Capture) -> Vec<String> {
    let (mut records, mut lines) = (Records::new(capture.clone()), Vec::new());
    while let Some(record) = records.read().unwrap() {
        lines.push(match record {
            Record::Map(span) => format!("map {span}"),
            Record::Unmap(address) => format!("unmap {address}"),
            Record::Write { address, payload } => format!("write {} at {address}", payload.bytes()),
            Record::Submit { queue, commands } => format!("submit {queue:?} {commands}"),
            Record::Frame { presented } => format!("frame {presented:?}"),
            Record::Device(device) => format!("device {} {:#x}", device.chip, device.address_config),
            Record::Registers(values) => format!("registers {values:x?}"),
            Record::Label { address, text } => format!("label {address} {text}"),
            Record::BeginMarker { packet, text } => format!("begin {packet:?} {text}"),
            Record::EndMarker { packet } => format!("end {packet:?}"),
            Record::Producer(name) => format!("producer {name}"),
            Record::FreshSubmissions => "fresh".to_owned(),
            Record::Observed { span, is_picture } => format!("observed {span} {is_picture}"),
            Record::Tie(packet) => format!("tie {packet:?}"),
            Record::Foreign => "foreign".to_owned(),
        });
    }
    lines
}

fn every_kind() -> Vec<u8> {
    let at = Address::new(0xffff_8000_0000_1000);
    written(|capture| {
        capture.producer("tests\0")?;
        capture.device(1013, 0x44)?;
        capture.fresh_submissions()?;
        capture.registers(&[(0xb81c, 1), (0x28000, 2)])?;
        capture.map(at, 64)?;
        capture.write(at, &[1; 40])?;
        capture.label(at, "空")?;
        capture.begin_marker("sky", Some(at))?;
        capture.submit(Queue::Compute, at, 8)?;
        capture.end_marker(None)?;
        capture.end_frame(Some(at))?;
        capture.unmap(at)
    })
}

#[test]
fn what_is_written_is_read_and_foreign_records_are_skipped() {
    let file = [every_kind(), header(1 << 31, 0, 3), vec![1, 2, 3], header(6, 0, 0)].concat();
    let capture = Capture::from_bytes(file).unwrap();
    assert_eq!(capture.wait().frames, 2);
    let expected = [
        "producer tests",
        "device 1013 0x44",
        "fresh",
        "registers [(b81c, 1), (28000, 2)]",
        "map 64 bytes at 0x800000001000",
        "write 40 at 0x800000001000",
        "label 0x800000001000 空",
        "begin Some(0x800000001000) sky",
        "submit Compute 8 bytes at 0x800000001000",
        "end None",
        "frame Some(0x800000001000)",
        "unmap 0x800000001000",
        "foreign",
        "frame None",
    ];
    assert_eq!(listing(&capture), expected);
}

#[test]
fn the_hash_follows_the_content_and_not_its_compression() {
    let file = every_kind();
    let (first, second) = file.split_at(50);
    let two_frames = [zstd::encode_all(first, 1).unwrap(), zstd::encode_all(second, 19).unwrap()].concat();
    let (capture, mut saved) = (Capture::from_bytes(two_frames).unwrap(), Vec::new());
    let state = capture.wait().state;
    capture.save(&mut saved).unwrap();
    assert!(matches!(state, LoadState::Complete(_)));
    assert_eq!(load(file.clone()).state, state);
    assert_eq!(load(saved).state, state);
    assert_ne!(load([file, header(6, 0, 0)].concat()).state, state);
}

#[test]
fn damage_is_named_with_its_offset() {
    let after_map =
        |record: Vec<u8>| message([written(|capture| capture.map(Address::new(0x1000), 16)), record].concat());
    assert_eq!(message(Vec::new()), "at byte 0: the file is empty, so it is not a capture");
    assert_eq!(
        message(b"\x89PNG\r\n\x1a\n....".to_vec()),
        r#"at byte 0: this is not a capture: it starts with "\x89PNG\r\n\x1a\n", not "PM4LOG1\n""#
    );
    for (record, expected) in [
        (header(3, 0x1000, 8), "the capture is cut short: 8 more bytes of the record that starts here are needed"),
        (header(3, 0x1000, 1 << 60), "a write of 1152921504606846976 bytes is past the limit of 4294967296"),
        (header(3, 0x1008, 9), "the write of 9 bytes at 0x1008 reaches 0x1010, which is not mapped"),
        (header(1, 0x2000, 1 << 41), "a mapping of 2199023255552 bytes is past the limit of 1099511627776"),
        (header(1, 0xff8, 9), "the mapping of 9 bytes at 0xff8 overlaps the mapping of 16 bytes at 0x1000"),
        (header(2, 0x1004, 0), "no mapping starts at 0x1004, so none can end there"),
        (header(4, 0x1000, 6), "a submission cannot have 6 bytes; it needs a multiple of 4"),
        (header(9, 0, 0), "9 is not a kind of record"),
    ] {
        assert_eq!(after_map(record), format!("at byte 28: {expected}"));
    }
}

#[test]
fn a_small_file_cannot_unfold_into_endless_frames() {
    let many = zstd::encode_all(&header(6, 0, 0).repeat(1 << 18)[..], 1).unwrap();
    let file = [zstd::encode_all(&written(|_| Ok(()))[..], 1).unwrap(), many.repeat(1000)].concat();
    assert_eq!(message(file), "at byte 83886088: there are more than 4194304 frames");
}

#[test]
fn a_repeated_capture_unmaps_everything_between_its_runs() {
    let once =
        Capture::from_bytes(written(|capture| capture.map(BASE, 8).and_then(|()| capture.end_frame(None)))).unwrap();
    let twice = once.repeated(2).unwrap();
    assert!(matches!(twice.wait().state, LoadState::Complete(_)));
    let run = listing(&once);
    assert_eq!(listing(&twice), [&run[..], &[format!("unmap {BASE}")], &run].concat());
}

#[test]
fn a_capture_cut_anywhere_keeps_its_whole_records() {
    let file = every_kind();
    let whole = Capture::from_bytes(file.clone()).unwrap();
    whole.wait();
    let mut clean_ends = 0;
    for length in 8..file.len() {
        let capture = Capture::from_bytes(file[..length].to_vec()).unwrap();
        let status = capture.wait();
        match status.state {
            LoadState::Damaged(error) => assert!(error.offset == status.readable_bytes && error.offset < length as u64),
            _ => clean_ends += 1,
        }
        assert_eq!(listing(&capture), listing(&whole)[..clean_ends - 1]);
    }
    assert_eq!(clean_ends, listing(&whole).len());
}

#[test]
fn a_cut_zstd_stream_keeps_what_was_flushed() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut writer = CaptureWriter::compressed(file.reopen().unwrap()).unwrap();
    writer.end_frame(None).and_then(|()| writer.flush()).unwrap();
    let status = Capture::open(file.path()).unwrap().wait();
    let LoadState::Damaged(error) = status.state else { panic!("the missing end went unnoticed") };
    assert_eq!(error.to_string(), "at byte 28: the capture cannot be read further: its zstd stream is cut short");
    assert_eq!(status.frames, 1);
}

#[test]
fn a_followed_file_grows_past_a_half_written_record() {
    let bytes = written(|capture| capture.map(BASE, 64).and_then(|()| capture.write(BASE, &[5; 64])));
    let mut file = tempfile::NamedTempFile::new().unwrap();
    let capture = Capture::follow(file.path()).unwrap();
    file.write_all(&bytes[..60]).unwrap();
    let status = capture.wait_for_record(8, PATIENCE);
    assert_eq!((status.state, status.readable_bytes), (LoadState::Loading, 28));
    file.write_all(&bytes[60..]).unwrap();
    let status = capture.wait_for_record(28, PATIENCE);
    assert_eq!((status.state, status.readable_bytes), (LoadState::Loading, bytes.len() as u64));
    assert_eq!(listing(&capture)[1], format!("write 64 at {BASE}"));
}

/// An endless run of frame records.
struct Frames(usize);

impl std::io::Read for Frames {
    fn read(&mut self, into: &mut [u8]) -> std::io::Result<usize> {
        let record = header(6, 0, 0);
        let count = (&record[self.0 % 20..]).read(into)?;
        self.0 += count;
        Ok(count)
    }
}

#[test]
fn an_endless_stream_can_be_held_and_cancelled() {
    let (reader, mut pipe) = std::io::pipe().unwrap();
    let capture = Capture::from_stream(std::io::Read::chain(reader, Frames(0))).unwrap();
    capture.hold_at_frames(Some(3));
    pipe.write_all(&written(|_| Ok(()))).unwrap();
    drop(pipe);
    assert_eq!(capture.wait_for_record(8 + 2 * 20, PATIENCE).frames, 3);
    assert_eq!(capture.wait_for_record(8 + 3 * 20, Duration::from_millis(50)).frames, 3);
    capture.hold_at_frames(None);
    assert!(capture.wait_for_record(8 + 3 * 20, PATIENCE).frames > 3);
    capture.cancel();
    assert_eq!(capture.wait().state, LoadState::Cancelled);
}
