/* What wavelens_submit costs with 4 GiB mapped and 16 MiB changed, in 4 KiB pages all over it.
 *
 *     cc -O2 -I include benches/hook_cost.c -o hook_cost && ./hook_cost scratch.pm4log
 */
#define _POSIX_C_SOURCE 199309L
#include <time.h>

#include "wavelens.h"

enum { PAGE = 4096, CHANGED_PAGES = 4096, ROUNDS = 5 };
static const uint64_t base = UINT64_C(1) << 33, bytes = UINT64_C(4) << 30;

static double seconds(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static void measure(const char* name, wavelens_hook* hook, const wavelens_hints* hints) {
    const double wall = seconds(CLOCK_MONOTONIC), cpu = seconds(CLOCK_PROCESS_CPUTIME_ID);
    wavelens_submit(hook, WAVELENS_GRAPHICS, base, 0, hints);
    printf("%-12s %10.4f ms, %10.4f ms of CPU\n", name, 1e3 * (seconds(CLOCK_MONOTONIC) - wall),
           1e3 * (seconds(CLOCK_PROCESS_CPUTIME_ID) - cpu));
}

int main(int count, char** arguments) {
    static wavelens_range dirty[CHANGED_PAGES];
    const wavelens_hints hints = {dirty, CHANGED_PAGES, NULL, 0};
    unsigned char* memory = (unsigned char*)malloc(bytes);
    wavelens_hook* hook = wavelens_create("hook_cost", 1013, 0);
    if (count != 2 || !memory) return 2;
    /* Every page is resident. They hold zeros, so that the first submission does not write 4 GiB. */
    memset(memory, 1, bytes);
    wavelens_map(hook, base, bytes, memory);
    measure("idle", hook, NULL);
    memset(memory, 0, bytes);
    wavelens_flip(hook, 0);
    wavelens_capture(hook, arguments[1], 1);
    measure("first", hook, NULL);
    for (int round = 0; round < 2 * ROUNDS; round++) {
        for (size_t page = 0; page < CHANGED_PAGES; page++) {
            dirty[page].address = base + page * (bytes / CHANGED_PAGES);
            dirty[page].bytes = PAGE;
            memset(memory + (dirty[page].address - base), round + 1, PAGE);
        }
        measure(round < ROUNDS ? "whole search" : "dirty list", hook, round < ROUNDS ? NULL : &hints);
    }
    wavelens_flip(hook, 0);
    const char* error = wavelens_take_error(hook);
    if (error) puts(error);
    wavelens_destroy(hook);
    free(memory);
    return error != NULL;
}
