//! Whatever decodes can be lowered and run on any registers, without a panic.

use std::sync::Arc;

use fastrand::Rng;

use crate::analysis::{Program, ProgramSetup, SlotOptions};
use crate::capture::Address;
use crate::interpret::group::Environment;
use crate::interpret::{FetchedPage, GuestReader, PAGE_BYTES, PagedMemory, Wave, Workgroup};
use crate::isa::{Sgpr, Target, Vgpr, WaveSize, decode};
use crate::pm4::Mode;
use crate::pm4::layout::AddressConfig;
use crate::refusal::{CodeOffset, Stage};

const S_ENDPGM: u32 = 0xbf81_0000;
/// The first six bits of each encoding. VOP3 and the image instructions come up more often.
const ENCODINGS: [u32; 20] = [0, 8, 16, 31, 31, 32, 44, 47, 50, 51, 53, 53, 54, 55, 56, 58, 60, 60, 60, 61];

/// The same page at every address.
struct Everywhere(FetchedPage);

impl GuestReader for Everywhere {
    fn page(&mut self, _: Address) -> FetchedPage {
        self.0.clone()
    }
}

/// Its words are often valid descriptors: they name an image type and a format that exists.
fn random_wave(random: &mut Rng, size: WaveSize) -> Wave {
    let mut wave = Wave::new(size, Mode(random.u32(..)), None);
    for register in 0..Sgpr::COUNT as u8 {
        let word = match register % 4 {
            1 => random.u32(..) & !(0x1ff << 20) | random.u32(..183) << 20,
            3 => random.u32(..) & !(31 << 20) | 1 << 31 | random.choice([0, 0, 5, 9, 24, 27]).unwrap() << 20,
            _ => random.u32(..) >> random.u32(..32),
        };
        wave.set_scalar(Sgpr(register), word);
    }
    let edges = [f32::NAN, f32::INFINITY, f32::MIN, 0.5, 1.5].map(f32::to_bits);
    for (register, lane) in (0..=255).flat_map(|register| (0..4).map(move |lane| (register, lane))) {
        let word = if random.bool() { random.choice(edges).unwrap() } else { random.u32(..) >> random.u32(..32) };
        wave.set_vector(Vgpr(register), lane, word);
    }
    wave.set_exec(15);
    wave
}

#[test]
fn random_instructions_run_or_are_refused() {
    let mut random = Rng::with_seed(1);
    let waves = Vec::from_iter(
        [WaveSize::Wave32, WaveSize::Wave64].repeat(16).into_iter().map(|size| random_wave(&mut random, size)),
    );
    let mut source = Everywhere((0..PAGE_BYTES).map(|_| Some(random.u8(..))).collect());
    let (mut ran, mut refused) = (0, 0);
    for _ in 0..40_000 {
        let mut words = [0; 5].map(|_| random.u32(..));
        words[0] = words[0] >> 6 | random.choice(ENCODINGS).unwrap() << 26;
        let (wave, target) =
            (random.choice(&waves).unwrap(), random.choice([Target::Gfx1030, Target::Gfx1013]).unwrap());
        let Ok(instruction) = decode(&words, CodeOffset(0), wave.size, target) else { continue };
        let code = [&words[..instruction.length as usize / 4], &[S_ENDPGM]].concat();
        let program =
            Program::analyse(&code, ProgramSetup::new(Stage::Compute, wave.size, 0, target), SlotOptions::default());
        let environment = Environment {
            program: Arc::new(program),
            code: Address::NULL,
            lds_bytes: 1 << 16,
            scratch_bytes: 1 << 10,
            config: AddressConfig::default(),
            border_colours: Address::NULL,
        };
        match Workgroup::new(environment, [wave.clone()]).step(&mut PagedMemory::new(&mut source)) {
            Ok(_) => ran += 1,
            Err(_) => refused += 1,
        }
    }
    assert!(ran > 10_000 && refused > 100, "{ran} ran and {refused} were refused");
}
