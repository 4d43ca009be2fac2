/* Makes the calls of wavelens.h that standard input lists, a letter and numbers each. tests/cli/hook.rs writes them. */
#include "wavelens.h"

static unsigned char memory[1 << 18];
static const uint64_t base = UINT64_C(0xffff800000100000);

static uint64_t number(void) {
    unsigned long long value;
    if (scanf("%llu", &value) != 1) abort();
    return value;
}

static size_t ranges(wavelens_range* list) {
    const size_t count = (size_t)number();
    for (size_t index = 0; index < count; index++) {
        list[index].address = base + number();
        list[index].bytes = number();
    }
    return count;
}

int main(int count, char** arguments) {
    wavelens_hook* hook = wavelens_create("script", 1013, 0x44);
    char call;
    while (count == 2 && scanf(" %c", &call) == 1) {
        const uint64_t offset = number(), bytes = number(), address = base + offset;
        if (call == 'm') wavelens_map(hook, address, bytes, memory + offset);
        if (call == 'u') wavelens_unmap(hook, address, bytes);
        if (call == 'w') memset(memory + offset, (int)number(), bytes);
        if (call == 'r') wavelens_rewritten(hook, address, bytes);
        if (call == 'c') wavelens_capture(hook, arguments[1], (uint32_t)bytes);
        if (call == 'f') wavelens_flip(hook, address);
        if (call == 's') {
            wavelens_range dirty[64], owned[64];
            wavelens_hints hints = {dirty, 0, owned, 0};
            if (!number()) hints.dirty = NULL;
            hints.dirty_count = ranges(dirty);
            hints.gpu_owned_count = ranges(owned);
            wavelens_submit(hook, WAVELENS_COMPUTE, address, bytes, &hints);
            wavelens_observe_bytes(hook, address, address, memory, 5);
            wavelens_observe_picture(hook, 0, address, 37, 2, 2, 8, memory);
        }
    }
    wavelens_destroy(hook);
    return 0;
}
