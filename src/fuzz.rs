//! What the targets in `fuzz/` run. Each takes any bytes, and panics only on a fault in Wavelens.

use std::path::Path;
use std::sync::Arc;

use crate::analysis::{Liveness, Program, ProgramSetup, SlotOptions};
use crate::capture::Capture;
use crate::import::{Additions, Contents, FORMATS, Input};
use crate::isa::{Target, WaveSize};
use crate::pm4::Action;
use crate::pm4::layout::{AddressConfig, SurfaceLayout};
use crate::pm4::state::{DispatchState, DrawState};
use crate::refusal::{RefusalKind, Stage};
use crate::replay::{Outliner, Stop};
use crate::session::Session;
use crate::shader::{Assessment, Choices, listing};

/// Loads a capture, walks its packets, and decodes each event's state.
pub fn capture(bytes: &[u8]) {
    let capture = Capture::from_bytes(bytes.to_vec()).unwrap();
    capture.wait();
    let mut outliner = Outliner::new(&capture);
    while let Some(stop) = outliner.advance() {
        let Stop::Event(step) = stop else { continue };
        let (registers, chip) = (outliner.cursor.executor.registers(), outliner.cursor.executor.chip());
        if let Action::Dispatch(call) = step.action {
            _ = DispatchState::decode(registers, call);
        } else if let Ok(state) = DrawState::decode(registers) {
            let depth = state.depth.iter().flat_map(|target| [target.depth, target.stencil]).flatten();
            for surface in state.colour.iter().flatten().map(|target| target.surface).chain(depth) {
                _ = SurfaceLayout::new(surface, AddressConfig::new(chip.chip, chip.address_config));
            }
        }
    }
}

/// Parts the files of a format that has several: the one that is opened, any JSON beside it, and any other.
pub const NEXT_FILE: &[u8] = b"\n=next=\n";

/// Has one format's reader read the bytes. Programs have words, and a stream becomes a capture that can be loaded.
pub fn import(format: &str, bytes: &[u8]) {
    fn split(bytes: &[u8]) -> (&[u8], &[u8]) {
        let end = bytes.windows(NEXT_FILE.len()).position(|mark| mark == NEXT_FILE);
        end.map_or((bytes, &[]), |end| (&bytes[..end], &bytes[end + NEXT_FILE.len()..]))
    }
    let (opened, others) = split(bytes);
    let (json, other) = split(others);
    let read_other = |path: &Path| Ok(if path.extension() == Some("json".as_ref()) { json } else { other }.to_vec());
    let (_, format) = FORMATS.into_iter().find(|(name, _)| *name == format).expect("the name of a format");
    match (format.read)(&Input::new(Path::new("a.header.bin"), opened, &read_other)) {
        Ok(Contents::Programs(dumps)) => assert!(!dumps.is_empty() && dumps.iter().all(|dump| !dump.words.is_empty())),
        Ok(Contents::Packets(stream)) => {
            if let Ok(capture) = stream.into_capture(&Additions::default()) {
                assert!(capture.wait().readable_bytes > 0);
            }
        }
        _ => {}
    }
}

/// Reads a file of any format, and analyses and lists its programs.
pub fn program(bytes: &[u8]) {
    let alone = |_: &Path| Err(std::io::ErrorKind::NotFound.into());
    let Ok(Contents::Programs(dumps)) = Input::new(Path::new("dump"), bytes, &alone).parse() else { return };
    for dump in dumps {
        let (wave, target) = dump.decoding(Choices::default());
        let program =
            Program::analyse(&dump.words, ProgramSetup::new(Stage::Compute, wave, 16, target), SlotOptions::default());
        Liveness::of(&program);
        listing::annotated(&program, &program.refusals);
        listing::markdown("dump", Some(&program), &Vec::from_iter(&program.refusals));
    }
}

/// A session that opens is the same once it has been saved and opened again.
pub fn session(bytes: &[u8]) {
    let (text, folder) = (String::from_utf8_lossy(bytes).replace("\r\n", "\n"), Path::new("/"));
    let Ok(opened) = Session::parse(&text, folder) else { return };
    let reopened = Session::parse(&opened.to_text(Some(folder)).unwrap().replace("\r\n", "\n"), folder).unwrap();
    assert_eq!((reopened.annotations, reopened.setup, reopened.view), (opened.annotations, opened.setup, opened.view));
}

/// A program is refused, or becomes a module that naga accepts and can write. The first word chooses the setup.
pub fn translator(bytes: &[u8]) {
    const S_ENDPGM: u32 = 0xbf81_0000;
    let mut words = bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes);
    let Some(choice) = words.next().map(|word| word as usize) else { return };
    let stage = [Stage::Compute, Stage::Pixel, Stage::Vertex, Stage::Compute][choice & 3];
    let wave = [WaveSize::Wave32, WaveSize::Wave64][choice >> 2 & 1];
    let target = [Target::Gfx1030, Target::Gfx1013][choice >> 3 & 1];
    let code = Vec::from_iter(words.chain([S_ENDPGM]));
    let program = Program::analyse(&code, ProgramSetup::new(stage, wave, 16, target), SlotOptions::default());
    let (assessment, translated) = Assessment::of_program(String::new(), Arc::new(program));
    assert_eq!(assessment.refusals.iter().find(|refusal| refusal.kind == RefusalKind::InvalidModule), None);
    if let Some(bare) = translated {
        bare.translation.spirv().unwrap();
    }
}

#[test]
fn what_fuzzing_found_stays_mended() {
    let finds = std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fuzzed")).unwrap();
    for path in finds.map(|entry| entry.unwrap().path()) {
        println!("{}", path.display());
        let bytes = std::fs::read(&path).unwrap();
        match path.extension().unwrap().to_str().unwrap() {
            "capture" => capture(&bytes),
            "program" => program(&bytes),
            "session" => session(&bytes),
            "translator" => translator(&bytes),
            format => import(format, &bytes),
        }
    }
}
