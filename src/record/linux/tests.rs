//! Plays the program's part, with no driver: writes to the shared memory and sends requests.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::FileExt;

use super::memory::SharedMemory;
use super::protocol::{Request, UnsupportedRequest};
use super::recorder::Recorder;
use crate::capture::{Address, Capture, CaptureWriter, GuestMemory, LoadState, Record, Records, Span};
use crate::gpu::{Device, Renderer, Settings};
use crate::pm4::{Action, PacketOpcode as Op, Register, Walker};
use crate::record::{Destinations, Hold, HoldAt, HoldState, Options, RecordProgress};

const BASE: u64 = 0x10_0000;
const BYTES: u64 = 0x3_1000;
const DATA: u64 = 0x2_0000;
const CHECK: Request = Request::Check { address: BASE, size: BYTES };

struct Rig {
    recorder: Recorder,
    memory: File,
    capture: tempfile::NamedTempFile,
}

/// What a reader finds: memory at the end, and each draw's target and width of points.
#[derive(Default)]
struct Replayed {
    memory: GuestMemory,
    draws: Vec<(u32, u32)>,
    submissions: usize,
    frames: usize,
    writes: Vec<Span>,
}

fn packet(opcode: Op, body: &[u32]) -> Vec<u32> {
    [&[3 << 30 | (body.len() as u32 - 1) << 16 | u32::from(opcode.0) << 8], body].concat()
}

fn set(register: Register, value: u32) -> Vec<u32> {
    packet(Op::SET_CONTEXT_REG, &[(register.0 - Register::CONTEXT_BASE.0) / 4, value])
}

fn draw_to(target: u32) -> Vec<u32> {
    const RGBA8: u32 = 10 << 2;
    [set(Register::CB_COLOR0_BASE, target), set(Register::CB_COLOR0_INFO, RGBA8), packet(Op::DRAW_INDEX_AUTO, &[3, 2])]
        .concat()
}

fn fill(offset: u64, bytes: u32, word: u32) -> Vec<u32> {
    const FROM_DATA: u32 = 2 << 29;
    packet(Op::DMA_DATA, &[FROM_DATA, word, 0, (BASE + offset) as u32, 0, bytes])
}

impl Rig {
    fn new(skip: u32) -> Self {
        Self::with(&Options { skip, ..Options::default() }, None)
    }

    fn executing(hold: &Hold) -> Self {
        let renderer = Renderer::new(Device::shared(), Settings::default());
        Self::with(&Options { hold: hold.clone(), ..Options::default() }, Some(renderer))
    }

    fn with(options: &Options, renderer: Option<Renderer>) -> Self {
        let (shared, capture) = (SharedMemory::new().unwrap(), tempfile::NamedTempFile::new().unwrap());
        let (memory, output) = (shared.file().try_clone().unwrap(), capture.reopen().unwrap());
        let open = Box::new(|| CaptureWriter::new(Box::new(output) as Box<dyn Write + Send>));
        let mut recorder = Recorder::new(shared, options, Destinations { capture: Some(open), renderer });
        recorder.handle(Request::Map { address: BASE, offset: 0, size: BYTES }).unwrap();
        Self { recorder, memory, capture }
    }

    fn write(&self, offset: u64, words: &[u32]) {
        self.memory.write_all_at(bytemuck::cast_slice(words), offset).unwrap();
    }

    fn read<const N: usize>(&self, offset: u64) -> [u32; N] {
        let mut words = [0; N];
        self.memory.read_exact_at(bytemuck::cast_slice_mut(&mut words), offset).unwrap();
        words
    }

    fn frame(&mut self, commands: &[u32]) {
        self.write(0, commands);
        let run = Request::Run { compute: false, address: BASE, size: 4 * commands.len() as u64 };
        for request in [run, CHECK, Request::Submit, Request::Frame { presented: 0 }] {
            self.recorder.handle(request).unwrap();
        }
    }

    fn replay(mut self) -> Replayed {
        self.recorder.finish(&mut RecordProgress::default()).unwrap();
        let capture = Capture::open(self.capture.path()).unwrap();
        assert!(matches!(capture.wait().state, LoadState::Complete(_)));
        let (mut replayed, mut walker, mut records) = (Replayed::default(), Walker::default(), Records::new(capture));
        while let Some(record) = records.read().unwrap() {
            match record {
                Record::Map(span) => replayed.memory.map(span).unwrap(),
                Record::Write { address, payload } => {
                    replayed.writes.push(Span::new(address, payload.bytes()));
                    replayed.memory.write_payload(address, payload).unwrap();
                }
                Record::Registers(values) => values.iter().for_each(|&(at, value)| walker.preset(Register(at), value)),
                Record::Submit { queue, commands } => {
                    replayed.submissions += 1;
                    walker.submit(queue, commands);
                    while let Some(step) = walker.step(&mut replayed.memory, |_| ()) {
                        let get = |register| walker.state().registers.get(register);
                        if let Action::Draw(_) = step.action {
                            replayed.draws.push((get(Register::CB_COLOR0_BASE), get(Register::PA_SU_POINT_SIZE)));
                        }
                    }
                }
                Record::Frame { .. } => replayed.frames += 1,
                _ => {}
            }
        }
        replayed
    }
}

#[test]
fn requests_survive_the_pipe() {
    for request in [
        Request::Begin,
        Request::Map { address: u64::MAX, offset: 2, size: 3 },
        Request::Unmap { address: 4 },
        Request::Release { offset: 5, size: 6 },
        Request::Expose { address: 7 },
        Request::Fetch { address: 7 },
        Request::Check { address: 7, size: 1 },
        Request::Run { compute: true, address: 8, size: 9 },
        Request::Submit,
        Request::Frame { presented: 2 },
        Request::Report(UnsupportedRequest::SparseMemory),
    ] {
        assert_eq!(request.to_string().parse(), Ok(request));
    }
    assert!("map 1 2".parse::<Request>().is_err());
}

#[test]
fn the_capture_ends_with_the_memory_that_the_program_wrote() {
    let mut random = fastrand::Rng::with_seed(5);
    for skip in [0, 7, 29] {
        let mut rig = Rig::new(skip);
        for _ in 0..30 {
            for _ in 0..20 {
                let words: Vec<u32> = (0..random.usize(1..300)).map(|_| random.u32(..3)).collect();
                rig.write(4 * random.u64(100..BYTES / 4 - 300), &words);
            }
            rig.frame(&draw_to(1));
        }
        let mut written = vec![0; BYTES as usize];
        rig.memory.read_exact_at(&mut written, 0).unwrap();
        assert!(rig.replay().memory.read_vec(Span::new(BASE.into(), BYTES)).unwrap() == written, "skip {skip}");
    }
}

#[test]
fn fences_and_occlusion_marks_reach_the_program_and_not_the_capture() {
    const WRITE_64_BITS: u32 = 2 << 29;
    const ZPASS_DONE: u32 = 0x115;
    let (fence, query) = ((BASE + DATA) as u32, (BASE + DATA + 64) as u32);
    let mut rig = Rig::new(0);
    let release = packet(Op::RELEASE_MEM, &[0x528, WRITE_64_BITS, fence, 0, 7, 9, 0]);
    rig.frame(&[release, packet(Op::EVENT_WRITE, &[ZPASS_DONE, query, 0])].concat());
    assert_eq!(rig.read(DATA), [7, 9]);
    assert_eq!(rig.read(DATA + 64), [0, 1 << 31, 0, 0, 0, 1 << 31]);
    rig.frame(&draw_to(1));
    assert_eq!(rig.replay().memory.read_vec(Span::new(Address::new(BASE + DATA), 128)).unwrap(), [0; 128]);
}

#[test]
fn skipping_keeps_registers_and_the_draws_to_surfaces_that_are_not_redrawn() {
    let (swap_chain, texture) = ([1, 2, 3], 9);
    let mut rig = Rig::new(30);
    for frame in 0..33 {
        let extra = match frame {
            4 => draw_to(texture),
            12 => set(Register::PA_SU_POINT_SIZE, 77),
            _ => Vec::new(),
        };
        rig.frame(&[extra, draw_to(swap_chain[frame % 3])].concat());
    }
    let replayed = rig.replay();
    assert_eq!(replayed.draws, [(texture, 0), (1, 77), (2, 77), (3, 77)]);
    assert_eq!((replayed.frames, replayed.submissions), (3, 4));
}

#[test]
fn a_submission_that_the_program_did_not_finish_is_left_out() {
    let mut rig = Rig::new(0);
    rig.frame(&draw_to(1));
    rig.write(DATA, &[5]);
    for request in [Request::Run { compute: false, address: BASE, size: 36 }, CHECK] {
        rig.recorder.handle(request).unwrap();
    }
    let replayed = rig.replay();
    assert_eq!(replayed.submissions, 1);
    assert_eq!(replayed.memory.read_vec(Span::new(Address::new(BASE + DATA), 4)).unwrap(), [0; 4]);
}

#[test]
fn the_gpus_writes_reach_a_mapping_once_it_is_exposed() {
    let mut rig = Rig::executing(&Hold::default());
    rig.frame(&[fill(DATA, 4, 7), fill(DATA + 0x5000, 4, 8)].concat());
    assert_eq!(rig.read(DATA), [0]);
    rig.recorder.handle(Request::Expose { address: BASE }).unwrap();
    assert_eq!([rig.read(DATA), rig.read(DATA + 0x5000)], [[7], [8]]);
    rig.frame(&fill(DATA + 0xffc, 8, 9));
    assert_eq!(rig.read(DATA + 0xff8), [0, 9, 9, 0]);
}

#[test]
fn the_capture_gets_old_values_written_over_the_gpus_and_none_of_the_gpus_own() {
    let mut rig = Rig::executing(&Hold::default());
    rig.recorder.handle(Request::Expose { address: BASE }).unwrap();
    rig.frame(&fill(DATA, 16, 7));
    rig.write(DATA, &[0]);
    rig.write(DATA + 8, &[0]);
    rig.frame(&fill(DATA + 64, 4, 1));
    let data = Span::new(Address::new(BASE + DATA), 4096);
    let writes: Vec<_> = rig.replay().writes.into_iter().filter(|write| write.overlaps(data)).collect();
    assert_eq!(writes, [Span::new(data.start, 4), Span::new(data.start + 8, 4)]);
}

#[test]
fn what_the_cpu_writes_during_a_submission_survives_beside_the_gpus_bytes() {
    let mut memory = SharedMemory::new().unwrap();
    memory.map(Span::new(BASE.into(), BYTES), 0);
    memory.file().write_all_at(bytemuck::cast_slice(&[0x11_u32, 5]), 0).unwrap();
    memory.store(BASE.into(), &[0x2200, 0, 6]).unwrap();
    let mut changes = Vec::new();
    memory.changes(Span::new(BASE.into(), 4096), |at, words| changes.push((at.get(), words.to_vec()))).unwrap();
    assert_eq!(changes, [(BASE, vec![0x2211, 5])]);
}

#[test]
fn the_program_is_held_at_the_end_of_the_frame_that_has_a_refusal() {
    let hold = Hold::default();
    let (mut rig, unmapped) = (Rig::executing(&hold), fill(BYTES, 4, 1));
    rig.frame(&unmapped);
    hold.run_until(Some(HoldAt::Refusal));
    rig.frame(&fill(DATA, 4, 1));
    assert_eq!(hold.state(), HoldState::RunningUntil(HoldAt::Refusal));
    rig.frame(&[fill(DATA, 4, 2), unmapped].concat());
    assert_eq!(hold.state(), HoldState::Held(Some(crate::capture::EventId(3))));
    assert_eq!(rig.recorder.take_remarks().0.refusals.total, 2);
}

#[test]
fn a_lost_device_gives_the_program_no_result_and_leaves_a_whole_capture() {
    let device = Device::open(None).unwrap();
    let mut rig = Rig::with(&Options::default(), Some(Renderer::new(device.clone(), Settings::default())));
    rig.recorder.handle(Request::Expose { address: BASE }).unwrap();
    rig.frame(&fill(DATA, 4, 7));
    device.lose();
    rig.write(0, &fill(DATA, 4, 8));
    for request in [Request::Run { compute: false, address: BASE, size: 28 }, CHECK] {
        rig.recorder.handle(request).unwrap();
    }
    assert!(rig.recorder.handle(Request::Submit).unwrap_err().to_string().contains("lost"));
    assert_eq!(rig.read(DATA), [7]);
    assert_eq!(rig.replay().submissions, 2);
}
