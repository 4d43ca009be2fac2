//! Writes a capture of one dispatch, in which thread n stores n² to a buffer.
//!
//!     cargo run --example write_capture squares.pm4log
//!     wavelens replay squares.pm4log --dump 0x300000:128=squares.bin

use std::fs::File;
use std::io::{self, BufWriter};

use wavelens::{Address, CaptureWriter, Queue};

const COMMANDS: Address = Address::new(0x10_0000);
const PROGRAM: Address = Address::new(0x20_0000);
const SQUARES: Address = Address::new(0x30_0000);
const THREADS: u32 = 32;

#[rustfmt::skip]
const CODE: [u32; 5] = [
    0x3402_0082,              // v_lshlrev_b32 v1, 2, v0
    0x1604_0100,              // v_mul_u32_u24 v2, v0, v0
    0xe070_1000, 0x8000_0201, // buffer_store_dword v2, v1, s[0:3], 0 offen
    0xbf81_0000,              // s_endpgm
];

fn packet(opcode: u32, body: &[u32]) -> Vec<u32> {
    [&[3 << 30 | (body.len() as u32 - 1) << 16 | opcode << 8], body].concat()
}

fn set_sh_registers(first: u32, values: &[u32]) -> Vec<u32> {
    packet(0x76, &[&[(first - 0xb000) / 4], values].concat())
}

fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

fn main() -> io::Result<()> {
    let path = std::env::args_os().nth(1).unwrap_or("squares.pm4log".into());
    let raw_buffer = [SQUARES.get() as u32, 0, 4 * THREADS, 0x3101_6fac];
    let commands = [
        set_sh_registers(0xb830, &[(PROGRAM.get() >> 8) as u32, 0]), // COMPUTE_PGM_LO and _HI
        set_sh_registers(0xb84c, &[4 << 1]),                         // COMPUTE_PGM_RSRC2: four user registers
        set_sh_registers(0xb900, &raw_buffer),                       // COMPUTE_USER_DATA_0 to _3
        packet(0x15, &[1, 1, 1, 1 << 15 | 1]),                       // DISPATCH_DIRECT: one group, wave32
    ];
    let commands = bytes(&commands.concat());

    let mut capture = CaptureWriter::new(BufWriter::new(File::create(path)?))?;
    capture.producer("the write_capture example")?;
    capture.device(1030, 0)?;
    capture.registers(&[(0xb81c, THREADS), (0xb820, 1), (0xb824, 1)])?; // COMPUTE_NUM_THREAD_X, _Y and _Z
    for address in [COMMANDS, PROGRAM, SQUARES] {
        capture.map(address, 4096)?;
    }
    capture.write(PROGRAM, &bytes(&CODE))?;
    capture.label(PROGRAM, "square")?;
    capture.label(SQUARES, "squares")?;
    capture.write(COMMANDS, &commands)?;
    capture.begin_marker("fill the table", None)?;
    capture.submit(Queue::Compute, COMMANDS, commands.len() as u64)?;
    capture.end_marker(None)?;
    capture.unmap(COMMANDS)?;
    capture.end_frame(None)?;
    capture.finish().map(drop)
}
