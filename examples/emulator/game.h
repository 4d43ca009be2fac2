/* The guest: a "game" that puts its programs and a command buffer in memory, and draws six rectangles a frame. */
#include <stdint.h>
#include <string.h>

#define GUEST_BASE UINT64_C(0x200000000)
#define WIDTH 320
#define HEIGHT 180
enum { COMMANDS = 0, PROGRAMS = 0x1000, SCREEN = 0x10000 };
enum { GUEST_BYTES = SCREEN + WIDTH * HEIGHT * 4 };

enum { DRAW_INDEX_AUTO = 0x2d, SET_CONTEXT_REG = 0x69, SET_SH_REG = 0x76, SET_UCONFIG_REG = 0x79 };
enum { PGM_LO_PS = 0xb020, USER_DATA_PS = 0xb030, PGM_LO_VS = 0xb120, USER_DATA_VS = 0xb130, CB_COLOR0_BASE = 0x28c60 };
enum { CORNERS, SKY, FLAT, STRIPES, PROGRAM_COUNT };

static uint32_t guest[GUEST_BYTES / 4];
static uint32_t command_words;

static const char* const program_names[PROGRAM_COUNT] = {"corners", "sky", "flat", "stripes"};

/* A vertex has its index in v0. A pixel has its x and y in v2 and v3. User data is in s0 to s3. */
static const uint32_t programs[PROGRAM_COUNT][16] = {
    {
        0x36020081,             /* v_and_b32 v1, 1, v0 */
        0x2c040081,             /* v_lshrrev_b32 v2, 1, v0 */
        0x7e020d01,             /* v_cvt_f32_u32 v1, v1 */
        0x7e040d02,             /* v_cvt_f32_u32 v2, v2 */
        0x10020202,             /* v_mul_f32 v1, s2, v1 */
        0x10040403,             /* v_mul_f32 v2, s3, v2 */
        0x06020200,             /* v_add_f32 v1, s0, v1 */
        0x06040401,             /* v_add_f32 v2, s1, v2 */
        0x7e060280,             /* v_mov_b32 v3, 0 */
        0x7e0802f2,             /* v_mov_b32 v4, 1.0 */
        0xf80008cf, 0x04030201, /* exp pos0 v1, v2, v3, v4 done */
        0xbf810000,             /* s_endpgm */
    },
    {
        0x10020601,             /* v_mul_f32 v1, s1, v3 */
        0x06000200,             /* v_add_f32 v0, s0, v1 */
        0x060202f0,             /* v_add_f32 v1, 0.5, v1 */
        0x7e040202,             /* v_mov_b32 v2, s2 */
        0x7e060203,             /* v_mov_b32 v3, s3 */
        0xf800180f, 0x03020100, /* exp mrt0 v0, v1, v2, v3 done vm */
        0xbf810000,             /* s_endpgm */
    },
    {
        0x7e000200,             /* v_mov_b32 v0, s0 */
        0x7e020201,             /* v_mov_b32 v1, s1 */
        0x7e040202,             /* v_mov_b32 v2, s2 */
        0x7e060203,             /* v_mov_b32 v3, s3 */
        0xf800180f, 0x03020100, /* exp mrt0 v0, v1, v2, v3 done vm */
        0xbf810000,             /* s_endpgm */
    },
    {
        0x06000401,             /* v_add_f32 v0, s1, v2 */
        0x10000000,             /* v_mul_f32 v0, s0, v0 */
        0x7e004100,             /* v_fract_f32 v0, v0 */
        0x7e020202,             /* v_mov_b32 v1, s2 */
        0x7e060203,             /* v_mov_b32 v3, s3 */
        0xf800180f, 0x03010100, /* exp mrt0 v0, v1, v1, v3 done vm */
        0xbf810000,             /* s_endpgm */
    },
};

static uint32_t bits_of(float value) {
    uint32_t bits;
    memcpy(&bits, &value, 4);
    return bits;
}

static void packet(uint32_t opcode, uint32_t first, uint32_t second) {
    uint32_t* words = &guest[COMMANDS / 4 + command_words];
    words[0] = 3u << 30 | 1u << 16 | opcode << 8;
    words[1] = first;
    words[2] = second;
    command_words += 3;
}

static void set(uint32_t address, uint32_t value) {
    if (address >= 0x30000) packet(SET_UCONFIG_REG, (address - 0x30000) / 4, value);
    else if (address >= 0x28000) packet(SET_CONTEXT_REG, (address - 0x28000) / 4, value);
    else packet(SET_SH_REG, (address - 0xb000) / 4, value);
}

static void set_floats(uint32_t first, float a, float b, float c, float d) {
    set(first, bits_of(a));
    set(first + 4, bits_of(b));
    set(first + 8, bits_of(c));
    set(first + 12, bits_of(d));
}

static uint64_t program_address(int program) { return GUEST_BASE + PROGRAMS + 256 * (uint64_t)program; }

/* Only the first frame sets these, so a capture that begins later needs them from the emulator. */
static void set_lasting_state(void) {
    for (int program = 0; program < PROGRAM_COUNT; program++)
        memcpy(&guest[PROGRAMS / 4 + 64 * program], programs[program], sizeof programs[program]);
    set(CB_COLOR0_BASE, (uint32_t)((GUEST_BASE + SCREEN) >> 8));
    set(0x28c70, 10 << 2);                          /* CB_COLOR0_INFO: 8_8_8_8 UNORM */
    set(0x28ec0, (WIDTH - 1) << 14 | (HEIGHT - 1)); /* CB_COLOR0_ATTRIB2 */
    set(0x28ee0, 1 << 27 | 1 << 24);                /* CB_COLOR0_ATTRIB3: linear, 2D */
    set(0x28238, 0xf);                              /* CB_TARGET_MASK */
    set(0x2823c, 0xf);                              /* CB_SHADER_MASK */
    set(0x28714, 9);                                /* SPI_SHADER_COL_FORMAT: four floats */
    set(0x2870c, 4);                                /* SPI_SHADER_POS_FORMAT */
    set(0x286cc, 0x302);                            /* SPI_PS_INPUT_ENA: barycentrics, x and y */
    set(0x286d0, 0x302);                            /* SPI_PS_INPUT_ADDR */
    set(0x28810, 1 << 19);                          /* PA_CL_CLIP_CNTL: z runs from 0 to w */
    set(0x28b54, 0);                                /* VGT_SHADER_STAGES_EN: the plain vertex stage */
    set(0x30908, 7);                                /* VGT_PRIMITIVE_TYPE: rectangles */
    set_floats(0x2843c, WIDTH / 2, WIDTH / 2, HEIGHT / 2, HEIGHT / 2); /* PA_CL_VPORT_XSCALE to _YOFFSET */
    set(0x2844c, bits_of(1));                                          /* PA_CL_VPORT_ZSCALE */
    set(PGM_LO_VS, (uint32_t)(program_address(CORNERS) >> 8));
    set(PGM_LO_VS + 12, 4 << 1); /* RSRC2: four user registers */
    set(PGM_LO_PS + 12, 4 << 1);
}

static void rectangle(int program, float x, float y, float width, float height, float a, float b, float c) {
    set(PGM_LO_PS, (uint32_t)(program_address(program) >> 8));
    set_floats(USER_DATA_VS, 2 * x / WIDTH - 1, 2 * y / HEIGHT - 1, 2 * width / WIDTH, 2 * height / HEIGHT);
    set_floats(USER_DATA_PS, a, b, c, 1);
    packet(DRAW_INDEX_AUTO, 3, 2);
}

/* Builds a frame's command buffer, and gives its size in bytes. */
static uint32_t game_frame(int frame) {
    const float step = (float)(8 * frame);
    command_words = 0;
    if (frame == 0) set_lasting_state();
    rectangle(SKY, 0, 0, WIDTH, HEIGHT, 0.2f, 0.003f, 0.8f);
    rectangle(FLAT, 0, 140, WIDTH, 40, 0.2f, 0.5f, 0.25f);
    rectangle(FLAT, 24, 16, 32, 32, 1, 0.85f, 0.3f);
    rectangle(STRIPES, 96, 48, 160, 64, 1.0f / 32, -192, 0.2f);
    rectangle(FLAT, 90, 40, 6, 120, 0.3f, 0.2f, 0.1f);
    rectangle(FLAT, 120 + step, 96, 24, 56, 0.7f, 0.2f, 0.6f);
    return command_words * 4;
}
