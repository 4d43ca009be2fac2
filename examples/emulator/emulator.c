/* A very small emulator with a planted fault, which writes a capture through wavelens.h.
 *
 *     cc -I include examples/emulator/emulator.c -o emulator -lm
 *     ./emulator game.pm4log [--each-draw] [--mended]
 *     wavelens compare game.pm4log
 *
 * It logs its picture at each flip, and with --each-draw after every draw too. --mended takes the fault out.
 */
#include <math.h>
#include <stdio.h>

#include "game.h"
#include "wavelens.h"

enum { VK_FORMAT_R8G8B8A8_UNORM = 37, REGISTERS = 0x31000 / 4 };

static wavelens_hook* hook;
static int each_draw, mended;
static uint32_t registers[REGISTERS];
static unsigned char is_set[REGISTERS];
/* As in a real emulator, the target lives on the "host GPU" and guest memory has only a stale copy. */
static unsigned char screen[HEIGHT][WIDTH][4];

static float float_of(uint32_t bits) {
    float value;
    memcpy(&value, &bits, 4);
    return value;
}

static uint32_t source(uint32_t operand, const uint32_t* s, const uint32_t* v) {
    if (operand >= 256) return v[operand - 256];
    if (operand >= 240) return bits_of(operand == 240 ? 0.5f : 1.0f);
    return operand >= 128 ? operand - 128 : s[operand];
}

static uint32_t vop1(uint32_t opcode, uint32_t a) {
    const float x = float_of(a);
    switch (opcode) {
    case 0x06: return bits_of((float)a); /* v_cvt_f32_u32 */
    /* v_fract_f32. The fault: rounding towards zero is wrong for negative numbers. */
    case 0x20: return bits_of(x - (mended ? floorf(x) : truncf(x)));
    default: return a; /* v_mov_b32 */
    }
}

static uint32_t vop2(uint32_t opcode, uint32_t a, uint32_t b) {
    switch (opcode) {
    case 0x03: return bits_of(float_of(a) + float_of(b)); /* v_add_f32 */
    case 0x08: return bits_of(float_of(a) * float_of(b)); /* v_mul_f32 */
    case 0x16: return b >> (a & 31);                      /* v_lshrrev_b32 */
    default: return a & b;                                /* v_and_b32 */
    }
}

/* Runs one lane of a stage's program up to its export. */
static void run(uint32_t pgm_lo, uint32_t user_data, uint32_t* v, float exported[4]) {
    const uint32_t* code = &guest[(((uint64_t)registers[pgm_lo / 4] << 8) - GUEST_BASE) / 4];
    for (; *code >> 26 != 0x3e; code++) {
        const uint32_t a = source(*code & 511, &registers[user_data / 4], v), field = *code >> 9 & 255;
        v[*code >> 17 & 255] = *code >> 25 == 0x3f ? vop1(field, a) : vop2(*code >> 25, a, v[field]);
    }
    for (int channel = 0; channel < 4; channel++) exported[channel] = float_of(v[code[1] >> 8 * channel & 255]);
}

static void draw_rectangle(void) {
    float corners[3][4], colour[4];
    for (uint32_t index = 0; index < 3; index++) {
        uint32_t v[8] = {index};
        run(PGM_LO_VS, USER_DATA_VS, v, corners[index]);
    }
    for (long y = lroundf((corners[0][1] + 1) * HEIGHT / 2); y < lroundf((corners[2][1] + 1) * HEIGHT / 2); y++) {
        for (long x = lroundf((corners[0][0] + 1) * WIDTH / 2); x < lroundf((corners[1][0] + 1) * WIDTH / 2); x++) {
            uint32_t v[8] = {0, 0, bits_of((float)x + 0.5f), bits_of((float)y + 0.5f)};
            run(PGM_LO_PS, USER_DATA_PS, v, colour);
            for (int channel = 0; channel < 4; channel++)
                screen[y][x][channel] = (unsigned char)lroundf(255 * fminf(fmaxf(colour[channel], 0), 1));
        }
    }
}

static void observe_screen(uint64_t packet_address) {
    wavelens_observe_picture(hook, packet_address, GUEST_BASE + SCREEN, VK_FORMAT_R8G8B8A8_UNORM, WIDTH, HEIGHT,
                             sizeof screen[0], screen);
}

/* A capture that begins in mid-run needs the state that earlier frames left. */
static void begin_capture(void) {
    memcpy(&guest[SCREEN / 4], screen, sizeof screen);
    for (uint32_t index = 0; index < REGISTERS; index++) {
        const uint32_t pair[2] = {index * 4, registers[index]};
        if (is_set[index]) wavelens_registers(hook, pair, 1);
    }
    for (int program = 0; program < PROGRAM_COUNT; program++)
        wavelens_label(hook, program_address(program), program_names[program]);
    wavelens_label(hook, GUEST_BASE + SCREEN, "screen");
}

static void submit(uint64_t address, uint32_t bytes) {
    if (wavelens_is_starting(hook)) begin_capture();
    wavelens_submit(hook, WAVELENS_GRAPHICS, address, bytes, NULL);

    for (uint64_t at = address; at < address + bytes; at += 12) {
        const uint32_t* words = &guest[(at - GUEST_BASE) / 4];
        const uint32_t opcode = words[0] >> 8 & 255;
        if (opcode == DRAW_INDEX_AUTO) {
            draw_rectangle();
            if (each_draw) observe_screen(at);
        } else {
            const uint32_t bank = opcode == SET_SH_REG ? 0xb000 : opcode == SET_CONTEXT_REG ? 0x28000 : 0x30000;
            registers[bank / 4 + words[1]] = words[2];
            is_set[bank / 4 + words[1]] = 1;
        }
    }
}

int main(int count, char** arguments) {
    for (int index = 2; index < count; index++) {
        each_draw |= strcmp(arguments[index], "--each-draw") == 0;
        mended |= strcmp(arguments[index], "--mended") == 0;
    }
    hook = wavelens_create("the example emulator", 1013, 0x00100044);
    wavelens_map(hook, GUEST_BASE, sizeof guest, guest);

    for (int frame = 0; frame < 6; frame++) {
        submit(GUEST_BASE + COMMANDS, game_frame(frame));
        /* Here the user presses the capture key. */
        if (frame == 2) wavelens_capture(hook, count > 1 ? arguments[1] : "game.pm4log", 2);
        observe_screen(0);
        wavelens_flip(hook, GUEST_BASE + SCREEN);

        const char* error = wavelens_take_error(hook);
        if (error) fprintf(stderr, "the capture stopped: %s\n", error);
    }
    wavelens_destroy(hook);
    puts("ran 6 frames");
    return 0;
}
