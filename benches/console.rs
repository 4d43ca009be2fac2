//! Writes a capture the size of a console game's: one mapping of 8 GiB with 2 GiB written, a picture of 3840 x 2160, and
//! in each frame 5,000 draws and 200 dispatches, with 1,000 programs and 1.5 GiB of textures.
//!
//!     cargo run --release --example console console.pm4log [FRAMES]

use std::fs::File;
use std::io::{self, BufWriter, Write};

use wavelens::{Address, CaptureWriter, Queue};

const MIB: u64 = 1 << 20;
const HEAP: u64 = 0x10_0000_0000;
const HEAP_BYTES: u64 = 8192 * MIB;
const COMMANDS: u64 = HEAP;
const PROGRAMS: u64 = HEAP + 16 * MIB;
const COLOUR: u64 = HEAP + 64 * MIB;
const DEPTH: u64 = HEAP + 128 * MIB;
const RESULTS: u64 = HEAP + 1024 * MIB;
const BUFFERS: u64 = HEAP + 2048 * MIB;
const BUFFER_BYTES: u64 = 512 * MIB;
/// Each is 512 x 512 and RGBA8, and is followed by as much memory that is never written.
const TEXTURES: u64 = HEAP + 4096 * MIB;
const TEXTURE_COUNT: u64 = 1536;
/// An emulator logs runs of dirty pages.
const WRITE_BYTES: usize = 256 << 10;

const WIDTH: u32 = 3840;
const HEIGHT: u32 = 2160;
const COLUMNS: u64 = 100;
const DRAWS: u64 = 5000;
const DISPATCHES: u64 = 200;
const VERTEX_PROGRAMS: u64 = 20;
const PIXEL_PROGRAMS: u64 = 960;
const COMPUTE_PROGRAMS: u64 = 20;
const VERTEX_BYTES: u32 = 24;
/// What one dispatch copies: 16 bytes for each thread of 64 groups of 64.
const COPY_BYTES: u32 = 64 << 10;
const UNBOUNDED: u32 = u32::MAX;
/// SW_64KB_R_X and SW_64KB_Z_X.
const COLOUR_SWIZZLE: u32 = 27;
const DEPTH_SWIZZLE: u32 = 24;
const RSRC1: u32 = 1 << 21 | 0xc0 << 12 | 31;

#[rustfmt::skip]
fn vertex_program(scale: f32) -> Vec<u32> {
    vec![
        0xe038_2000, 0x8000_0400,     // buffer_load_dwordx4 v[4:7], v0, s[0:3], 0 idxen
        0xe034_2010, 0x8000_0800,     // buffer_load_dwordx2 v[8:9], v0, s[0:3], 0 idxen offset:16
        0xbf8c_3f70,                  // s_waitcnt vmcnt(0)
        0x1010_10ff, scale.to_bits(), // v_mul_f32 v8, scale, v8
        0xf800_08cf, 0x0706_0504,     // exp pos0 v4, v5, v6, v7 done
        0xf800_0203, 0x0000_0908,     // exp param0 v8, v9, off, off
    ]
}

#[rustfmt::skip]
fn pixel_program(red: f32) -> Vec<u32> {
    vec![
        0xbefc_030c,                // s_mov_b32 m0, s12
        0xc820_0000, 0xc821_0001,   // v_interp_p1_f32 and _p2_f32 v8, attr0.x
        0xc824_0100, 0xc825_0101,   // v_interp_p1_f32 and _p2_f32 v9, attr0.y
        0xf080_0f08, 0x0040_0008,   // image_sample v[0:3], v[8:9], s[0:7], s[8:11] dmask:0xf dim:SQ_RSRC_IMG_2D
        0xbf8c_3f70,                // s_waitcnt vmcnt(0)
        0x1000_00ff, red.to_bits(), // v_mul_f32 v0, red, v0
        0xf800_180f, 0x0302_0100,   // exp mrt0 v0, v1, v2, v3 done vm
    ]
}

/// Every second one uses global addresses: the bases of its two descriptors.
#[rustfmt::skip]
fn compute_program(number: u32) -> Vec<u32> {
    let [load, store] = match number % 2 {
        0 => [[0xe038_1000, 0x8000_0401], [0xe078_1000, 0x8001_0401]],
        _ => [[0xdc38_8000, 0x0400_0001], [0xdc78_8000, 0x0004_0401]],
    };
    vec![
        0xd746_0001, 0x0401_0c08,   // v_lshl_add_u32 v1, s8, 6, v0
        0x3402_0284,                // v_lshlrev_b32 v1, 4, v1
        load[0], load[1],           // buffer_ or global_load_dwordx4 v[4:7], from s0 plus v1
        0xbf8c_3f70,                // s_waitcnt vmcnt(0)
        0x4a08_08ff, 1000 + number, // v_add_nc_u32 v4, 1000 + number, v4
        store[0], store[1],         // buffer_ or global_store_dwordx4 v[4:7], to s4 plus v1
    ]
}

fn program_address(index: u64) -> u64 {
    PROGRAMS + 256 * index
}

fn base_words(address: u64) -> [u32; 2] {
    [(address >> 8) as u32, (address >> 40) as u32]
}

fn raw_buffer(address: u64, bytes: u32) -> [u32; 4] {
    [address as u32, (address >> 32) as u32, bytes, 0x3101_6fac]
}

fn vertices_address(draw: u64) -> u64 {
    BUFFERS + draw * (BUFFER_BYTES / DRAWS / 256 * 256)
}

#[derive(Default)]
struct Commands(Vec<u32>);

impl Commands {
    fn packet(&mut self, opcode: u32, body: &[u32]) {
        self.0.push(3 << 30 | (body.len() as u32 - 1) << 16 | opcode << 8);
        self.0.extend(body);
    }

    fn set(&mut self, register: u32, values: &[u32]) {
        let (opcode, first) = match register {
            0x30000.. => (0x79, 0x30000),
            0x28000.. => (0x69, 0x28000),
            _ => (0x76, 0xb000),
        };
        self.packet(opcode, &[&[(register - first) / 4], values].concat());
    }

    /// `register` is the stage's PGM_LO, which its two RSRC registers and its user data follow.
    fn graphics_stage(&mut self, register: u32, program: u64, user_data: &[u32]) {
        let [low, high] = base_words(program_address(program));
        self.set(register, &[&[low, high, RSRC1, (user_data.len() as u32) << 1], user_data].concat());
    }

    fn start_frame(&mut self) {
        let ([colour, colour_high], [depth, depth_high]) = (base_words(COLOUR), base_words(DEPTH));
        self.packet(0x12, &[0]); // CLEAR_STATE
        self.packet(0x2f, &[1]); // NUM_INSTANCES
        for (register, value) in [
            (0x28808, 0xcc_0010),                                // CB_COLOR_CONTROL
            (0x2823c, 15),                                       // CB_SHADER_MASK
            (0x28810, 1 << 19),                                  // PA_CL_CLIP_CNTL
            (0x28818, 0x43f),                                    // PA_CL_VTE_CNTL
            (0x28be4, 0x2d),                                     // PA_SU_VTX_CNTL
            (0x28814, 0x240),                                    // PA_SU_SC_MODE_CNTL
            (0x2870c, 4),                                        // SPI_SHADER_POS_FORMAT
            (0x28714, 9),                                        // SPI_SHADER_COL_FORMAT
            (0x286cc, 2),                                        // SPI_PS_INPUT_ENA
            (0x286d0, 2),                                        // SPI_PS_INPUT_ADDR
            (0x286d8, 1 << 15 | 1),                              // SPI_PS_IN_CONTROL
            (0x30908, 6),                                        // VGT_PRIMITIVE_TYPE: a strip of triangles
            (0x28c60, colour),                                   // CB_COLOR0_BASE
            (0x28e40, colour_high),                              // CB_COLOR0_BASE_EXT
            (0x28c70, 10 << 2),                                  // CB_COLOR0_INFO
            (0x28ec0, (WIDTH - 1) << 14 | (HEIGHT - 1)),         // CB_COLOR0_ATTRIB2
            (0x28ee0, 1 << 27 | 1 << 24 | COLOUR_SWIZZLE << 14), // CB_COLOR0_ATTRIB3
            (0x28040, DEPTH_SWIZZLE << 4 | 3),                   // DB_Z_INFO
            (0x2801c, (HEIGHT - 1) << 16 | (WIDTH - 1)),         // DB_DEPTH_SIZE_XY
            (0x28048, depth),                                    // DB_Z_READ_BASE
            (0x28050, depth),                                    // DB_Z_WRITE_BASE
            (0x28068, depth_high),                               // DB_Z_READ_BASE_HI
            (0x28070, depth_high),                               // DB_Z_WRITE_BASE_HI
            (0x28800, 6 << 4 | 6),                               // DB_DEPTH_CONTROL: greater or equal, and written
        ] {
            self.set(register, &[value]);
        }
        let [x, y] = [WIDTH, HEIGHT].map(|size| size as f32 / 2.0);
        self.set(0x2843c, &[x, x, y, y, 1.0, 0.0].map(f32::to_bits)); // PA_CL_VPORT_XSCALE and on
    }

    /// Draws are sorted by material, and one in 50 fetches through a descriptor that claims everything.
    fn draw(&mut self, draw: u64, frame: u64) {
        let (at, records) = (vertices_address(draw), if draw.is_multiple_of(50) { UNBOUNDED } else { 4 });
        let vertices = [at as u32, VERTEX_BYTES << 16 | (at >> 32) as u32, records, 0x1101_6fac];
        let (program, texture) =
            (draw * PIXEL_PROGRAMS / DRAWS, (draw * TEXTURE_COUNT / DRAWS + frame) % TEXTURE_COUNT);
        let [low, high] = base_words(TEXTURES + 2 * MIB * texture);
        let image = [low, 3 << 30 | 56 << 20 | high, 1 << 31 | 511 << 14 | 127, 9 << 28 | COLOUR_SWIZZLE << 20 | 0xfac];
        self.graphics_stage(0xb120, program % VERTEX_PROGRAMS, &vertices);
        self.graphics_stage(0xb020, VERTEX_PROGRAMS + program, &[image, [0; 4], [0, 0xf00 << 12, 5 << 20, 0]].concat());
        self.packet(0x2d, &[4, 2]); // DRAW_INDEX_AUTO
    }

    /// A quarter have bounded descriptors, a quarter unbounded ones, and the rest use global addresses.
    fn dispatch(&mut self, dispatch: u64) {
        let program = program_address(VERTEX_PROGRAMS + PIXEL_PROGRAMS + dispatch % COMPUTE_PROGRAMS);
        let bytes = if dispatch.is_multiple_of(4) { COPY_BYTES } else { UNBOUNDED };
        self.set(0xb830, &base_words(program)); // COMPUTE_PGM_LO and _HI
        self.set(0xb848, &[RSRC1, 1 << 7 | 8 << 1]); // COMPUTE_PGM_RSRC1 and 2
        self.set(0xb81c, &[64, 1, 1]); // COMPUTE_NUM_THREAD_X, Y and Z
        self.set(0xb900, [BUFFERS, RESULTS].map(|base| raw_buffer(base + 2 * MIB * dispatch, bytes)).as_flattened());
        self.packet(0x15, &[64, 1, 1, 1 << 15 | 5]); // DISPATCH_DIRECT
    }
}

fn write(capture: &mut CaptureWriter<impl Write>, address: u64, words: &[u32]) -> io::Result<()> {
    let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
    let mut pieces = (address..).step_by(WRITE_BYTES).zip(bytes.chunks(WRITE_BYTES));
    pieces.try_for_each(|(address, piece)| capture.write(Address::new(address), piece))
}

/// Writes 1 MiB of one word, which differs for each `address`.
fn fill(capture: &mut CaptureWriter<impl Write>, address: u64) -> io::Result<()> {
    let piece = (((address / MIB) as u32).wrapping_mul(0x9e37_79b1) | 0xff << 24).to_le_bytes().repeat(WRITE_BYTES / 4);
    (address..address + MIB).step_by(WRITE_BYTES).try_for_each(|at| capture.write(Address::new(at), &piece))
}

/// The draws tile the picture.
fn quad(draw: u64) -> [[u32; 6]; 4] {
    [[0, 0], [1, 0], [0, 1], [1, 1]].map(|[right, down]| {
        let x = (draw % COLUMNS + right) as f32 / COLUMNS as f32;
        let y = (draw / COLUMNS + down) as f32 / (DRAWS / COLUMNS) as f32;
        [2.0 * x - 1.0, 2.0 * y - 1.0, 0.5, 1.0, right as f32, down as f32].map(f32::to_bits)
    })
}

fn main() -> io::Result<()> {
    let mut arguments = std::env::args().skip(1);
    let path = arguments.next().unwrap_or("console.pm4log".into());
    let frames: u64 = arguments.next().map_or(Ok(3), |frames| frames.parse()).map_err(io::Error::other)?;
    let mut capture = CaptureWriter::new(BufWriter::new(File::create(path)?))?;
    capture.producer("the console benchmark of Wavelens")?;
    capture.map(Address::new(HEAP), HEAP_BYTES)?;

    (0..TEXTURE_COUNT).try_for_each(|texture| fill(&mut capture, TEXTURES + 2 * MIB * texture))?;
    (0..BUFFER_BYTES / MIB).try_for_each(|piece| fill(&mut capture, BUFFERS + MIB * piece))?;
    (0..DRAWS).try_for_each(|draw| write(&mut capture, vertices_address(draw), quad(draw).as_flattened()))?;
    let programs = (0..VERTEX_PROGRAMS).map(|n| vertex_program(1.0 - n as f32 / 100.0));
    let programs = programs.chain((0..PIXEL_PROGRAMS).map(|n| pixel_program(1.0 - n as f32 / 2000.0)));
    for (index, code) in (0..).zip(programs.chain((0..COMPUTE_PROGRAMS as u32).map(compute_program))) {
        // s_endpgm and s_code_end
        write(&mut capture, program_address(index), &[code, vec![0xbf81_0000], vec![0xbf9f_0000; 5]].concat())?;
    }

    for frame in 0..frames {
        let mut commands = Commands::default();
        commands.start_frame();
        for draw in 0..DRAWS {
            commands.draw(draw, frame);
            if draw.is_multiple_of(DRAWS / DISPATCHES) {
                commands.dispatch(draw / (DRAWS / DISPATCHES));
            }
        }
        write(&mut capture, COMMANDS, &commands.0)?;
        capture.submit(Queue::Graphics, Address::new(COMMANDS), 4 * commands.0.len() as u64)?;
        capture.end_frame(Some(Address::new(COLOUR)))?;
    }
    capture.finish()?.flush()
}
