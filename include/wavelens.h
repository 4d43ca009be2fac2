/* wavelens.h: writes Wavelens captures from an emulator. C99 or C++, for a little-endian CPU.
 * SPDX-License-Identifier: MIT OR Apache-2.0
 *
 *     wavelens_hook* hook = wavelens_create("my emulator", 1013, 0x00100044);
 *     wavelens_map(hook, address, bytes, pointer);                        whenever the guest maps memory for the GPU
 *     wavelens_submit(hook, WAVELENS_GRAPHICS, address, bytes, NULL);     before each command buffer runs
 *     wavelens_flip(hook, presented);                                     at each flip
 *     wavelens_capture(hook, "game.pm4log", 2);                           on a key: the next two frames
 *
 * Outside a capture the calls read no guest memory. A failure, such as a full disk, ends the capture and is kept for
 * wavelens_take_error; what was written before it can be opened. Calls on one hook must not overlap, so use a lock if
 * several threads make them. docs/capturing.md says more.
 */
#ifndef WAVELENS_H
#define WAVELENS_H

#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Define this first to export the calls from a library, for a language that cannot include the header. */
#ifndef WAVELENS_API
#define WAVELENS_API static inline
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef struct wavelens_hook wavelens_hook;
typedef enum wavelens_queue { WAVELENS_GRAPHICS = 4, WAVELENS_COMPUTE = 5 } wavelens_queue;

typedef struct wavelens_range {
    uint64_t address, bytes;
} wavelens_range;

/* What an emulator may know at a submission. The lists may be in any order, and their ranges may overlap. */
typedef struct wavelens_hints {
    /* Unless it is NULL, only these ranges and the command buffer are searched for changes. */
    const wavelens_range* dirty;
    size_t dirty_count;
    /* These hold the GPU's results, or stale copies of them. They are neither read nor logged while they are listed.
     * The first submission to see a mapping reads all of it, whatever the lists say. */
    const wavelens_range* gpu_owned;
    size_t gpu_owned_count;
} wavelens_hints;

/* `chip` is 1013 for a PlayStation 5, and `address_config` is GB_ADDR_CONFIG. The word KytyPS5, sharpemu or prosper in
 * `producer` has that emulator's own packets understood. Without memory it gives NULL, which every call accepts. */
WAVELENS_API wavelens_hook* wavelens_create(const char* producer, uint32_t chip, uint32_t address_config);
WAVELENS_API void wavelens_destroy(wavelens_hook* hook);

/* The guest's `bytes` bytes at `address` can be read at `host` until they are unmapped or mapped again. */
WAVELENS_API void wavelens_map(wavelens_hook* hook, uint64_t address, uint64_t bytes, const void* host);
/* Any range will do: part of a mapping, or several. */
WAVELENS_API void wavelens_unmap(wavelens_hook* hook, uint64_t address, uint64_t bytes);
/* Has the next search log a range even if it looks unchanged, as when the CPU resets a label that the GPU had set. */
WAVELENS_API void wavelens_rewritten(wavelens_hook* hook, uint64_t address, uint64_t bytes);

/* Captures the next `frames` whole frames. It does nothing while an earlier capture is waiting or under way. */
WAVELENS_API void wavelens_capture(wavelens_hook* hook, const char* path, uint32_t frames);
/* Whether the next submission is a capture's first. If so, write targets back to guest memory and give the registers. */
WAVELENS_API int wavelens_is_starting(const wavelens_hook* hook);
/* Whether records are being kept, so that a read-back is worth its cost. */
WAVELENS_API int wavelens_is_capturing(const wavelens_hook* hook);
/* Why the last capture stopped early, once; otherwise NULL. */
WAVELENS_API const char* wavelens_take_error(wavelens_hook* hook);

/* Logs what the CPU has changed, and then the submission. `hints` may be NULL. */
WAVELENS_API void wavelens_submit(wavelens_hook* hook, wavelens_queue queue, uint64_t address, uint64_t bytes,
                                  const wavelens_hints* hints);
/* Ends a frame. `presented` is the base of the surface that is shown, or 0. */
WAVELENS_API void wavelens_flip(wavelens_hook* hook, uint64_t presented);

/* Sets `count` registers. `pairs` has each one's byte address, such as 0x28C60, and then its value. */
WAVELENS_API void wavelens_registers(wavelens_hook* hook, const uint32_t* pairs, size_t count);
/* Has each later submission begin with the starting registers, as on a PlayStation 5. */
WAVELENS_API void wavelens_fresh_submissions(wavelens_hook* hook);
/* Names the program, surface or buffer at `address`. */
WAVELENS_API void wavelens_label(wavelens_hook* hook, uint64_t address, const char* name);

/* What the emulator's own GPU path has at `address`, for `wavelens compare`: just after the packet at `packet` in the
 * last submission, or with 0, after all of it. */
WAVELENS_API void wavelens_observe_bytes(wavelens_hook* hook, uint64_t packet, uint64_t address, const void* data,
                                         uint64_t bytes);
/* The same for the surface at `address`, as rows `row_bytes` apart from the top down. `format` is a VkFormat. */
WAVELENS_API void wavelens_observe_picture(wavelens_hook* hook, uint64_t packet, uint64_t address, uint32_t format,
                                           uint32_t width, uint32_t height, uint32_t row_bytes, const void* rows);

/* ---- The rest is the implementation. ---- */

enum {
    /* Memory is compared by a hash of each block. Surfaces are aligned to this size, so none shares a block. */
    WAVELENS__BLOCK = 256,
    /* Memory is copied before it is hashed, so that what is logged is what was hashed while other threads write. */
    WAVELENS__CHUNK = 64 << 10,
    /* Stands for the hash of a block that must be logged whatever it holds. A block of zeros hashes to 0. */
    WAVELENS__UNKNOWN = 1
};

typedef struct wavelens__span {
    uint64_t start, end;
    const unsigned char* host;
    /* Of each block that the span touches, as last logged. NULL until a submission has seen the span. */
    uint64_t* hashes;
} wavelens__span;

/* Spans that do not overlap, in order. */
typedef struct wavelens__spans {
    wavelens__span* at;
    size_t count, room;
} wavelens__spans;

struct wavelens_hook {
    char producer[256];
    uint32_t device[2];
    /* What the guest has mapped, what the capture has mapped, and what the GPU owns at this submission. */
    wavelens__spans mapped, logged, owned;
    FILE* file;
    uint32_t frames_left;
    int in_frame, waits_for_flip, started, remapped;
    /* A mapping was lost for want of memory, so no capture can be whole. */
    int lost_mapping;
    int error;
    unsigned char chunk[WAVELENS__CHUNK];
};

static inline uint64_t wavelens__min(uint64_t a, uint64_t b) { return a < b ? a : b; }
static inline uint64_t wavelens__max(uint64_t a, uint64_t b) { return a > b ? a : b; }

/* Addresses have 48 bits, although guests sign-extend them. */
static inline wavelens__span wavelens__span_of(uint64_t address, uint64_t bytes) {
    const uint64_t limit = UINT64_C(1) << 48, start = address % limit;
    wavelens__span span = {start, start + wavelens__min(bytes, limit - start), NULL, NULL};
    return span;
}

static inline size_t wavelens__block(const wavelens__span* span, uint64_t address) {
    return (size_t)(address / WAVELENS__BLOCK - span->start / WAVELENS__BLOCK);
}

static inline size_t wavelens__blocks(const wavelens__span* span) { return wavelens__block(span, span->end - 1) + 1; }

/* The index of the first span that ends after `address`. */
static inline size_t wavelens__find(const wavelens__spans* spans, uint64_t address) {
    size_t low = 0, high = spans->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (spans->at[middle].end > address) high = middle;
        else low = middle + 1;
    }
    return low;
}

/* Takes a span that overlaps none of the others, with its hashes. Gives 0 if memory ran out. */
static inline int wavelens__insert(wavelens__spans* spans, wavelens__span span) {
    size_t index = wavelens__find(spans, span.start);
    if (spans->count == spans->room) {
        size_t room = spans->room * 2 + 16;
        wavelens__span* grown = (wavelens__span*)realloc(spans->at, room * sizeof span);
        if (!grown) {
            free(span.hashes);
            return 0;
        }
        spans->at = grown;
        spans->room = room;
    }
    memmove(spans->at + index + 1, spans->at + index, (spans->count++ - index) * sizeof span);
    spans->at[index] = span;
    return 1;
}

static inline void wavelens__remove(wavelens__spans* spans, size_t index) {
    memmove(spans->at + index, spans->at + index + 1, (--spans->count - index) * sizeof *spans->at);
}

static inline int wavelens__insert_part(wavelens__spans* spans, const wavelens__span* whole, uint64_t start, uint64_t end) {
    wavelens__span part = {start, end, NULL, NULL};
    if (start >= end) return 1;
    if (whole->host) part.host = whole->host + (start - whole->start);
    if (whole->hashes) {
        size_t bytes = wavelens__blocks(&part) * sizeof *part.hashes;
        part.hashes = (uint64_t*)malloc(bytes);
        if (!part.hashes) return 0;
        memcpy(part.hashes, whole->hashes + wavelens__block(whole, start), bytes);
    }
    return wavelens__insert(spans, part);
}

/* Takes `hole` out of the spans. Gives 0 if memory ran out. */
static inline int wavelens__cut(wavelens__spans* spans, wavelens__span hole) {
    int whole = 1;
    while (hole.start < hole.end) {
        size_t index = wavelens__find(spans, hole.start);
        wavelens__span old;
        if (index == spans->count || spans->at[index].start >= hole.end) break;
        old = spans->at[index];
        wavelens__remove(spans, index);
        whole &= wavelens__insert_part(spans, &old, old.start, hole.start);
        whole &= wavelens__insert_part(spans, &old, hole.end, old.end);
        free(old.hashes);
    }
    return whole;
}

/* Finds the first part of `*start` to `end` that no span covers. Gives its end, or 0 if there is none. */
static inline uint64_t wavelens__gap(const wavelens__spans* spans, uint64_t* start, uint64_t end) {
    size_t index = wavelens__find(spans, *start);
    for (; index < spans->count && *start < end && spans->at[index].start <= *start; index++) *start = spans->at[index].end;
    if (*start >= end) return 0;
    return index < spans->count ? wavelens__min(end, spans->at[index].start) : end;
}

/* Each step is a bijection, so a change within one 64-bit word always changes the hash. */
static inline uint64_t wavelens__mix(uint64_t state, uint64_t word) {
    state = (state ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return (state ^ state >> 32) * UINT64_C(0xd1342543de82ef95);
}

static inline uint64_t wavelens__hash(const unsigned char* block) {
    uint64_t a = 0, b = 0, c = 0, d = 0, words[4];
    size_t offset;
    for (offset = 0; offset < WAVELENS__BLOCK; offset += sizeof words) {
        memcpy(words, block + offset, sizeof words);
        a = wavelens__mix(a, words[0]);
        b = wavelens__mix(b, words[1]);
        c = wavelens__mix(c, words[2]);
        d = wavelens__mix(d, words[3]);
    }
    return wavelens__mix(wavelens__mix(wavelens__mix(wavelens__mix(0, a), b), c), d);
}

static inline void wavelens__fail(wavelens_hook* hook, int error) {
    if (hook->file) fclose(hook->file);
    hook->file = NULL;
    hook->error = error ? error : EIO;
}

static inline void wavelens__put(wavelens_hook* hook, const void* data, uint64_t bytes) {
    if (hook->file && bytes && fwrite(data, 1, (size_t)bytes, hook->file) != bytes) wavelens__fail(hook, errno);
}

static inline void wavelens__header(wavelens_hook* hook, uint32_t kind, uint64_t address, uint64_t size) {
    unsigned char header[20];
    address = wavelens__span_of(address, 0).start;
    memcpy(header, &kind, 4);
    memcpy(header + 4, &address, 8);
    memcpy(header + 12, &size, 8);
    wavelens__put(hook, header, sizeof header);
}

static inline void wavelens__record(wavelens_hook* hook, uint32_t kind, uint64_t address, const void* data, uint64_t bytes) {
    wavelens__header(hook, kind, address, bytes);
    wavelens__put(hook, data, bytes);
}

/* After this, a crash of the emulator loses nothing. */
static inline void wavelens__flush(wavelens_hook* hook) {
    if (hook->file && fflush(hook->file) != 0) wavelens__fail(hook, errno);
}

/* Frees what only a capture needs. It runs last in a call, so that a failure frees nothing that is in use. */
static inline void wavelens__tidy(wavelens_hook* hook) {
    size_t index;
    if (hook->file || !hook->started) return;
    for (index = 0; index < hook->mapped.count; index++) {
        free(hook->mapped.at[index].hashes);
        hook->mapped.at[index].hashes = NULL;
    }
    hook->logged.count = 0;
    hook->started = 0;
}

/* Logs the parts of `start` to `end` that the GPU does not own, from the chunk that was copied from `origin`. */
static inline void wavelens__log(wavelens_hook* hook, uint64_t origin, uint64_t start, uint64_t end) {
    uint64_t stop;
    for (; (stop = wavelens__gap(&hook->owned, &start, end)) != 0; start = stop)
        wavelens__record(hook, 3, start, hook->chunk + (start - origin), stop - start);
}

/* Logs the changed blocks among those of `span` that `start` to `end` touches. */
static inline void wavelens__search(wavelens_hook* hook, const wavelens__span* span, uint64_t start, uint64_t end) {
    uint64_t origin = start - start % WAVELENS__BLOCK;
    end += (WAVELENS__BLOCK - end % WAVELENS__BLOCK) % WAVELENS__BLOCK;
    for (; origin < end && hook->file; origin += WAVELENS__CHUNK) {
        const uint64_t limit = wavelens__min(end, origin + WAVELENS__CHUNK);
        const uint64_t first = wavelens__max(origin, span->start), last = wavelens__min(limit, span->end);
        uint64_t at = first, stop, copied = origin, run = first;
        uint16_t readable[WAVELENS__CHUNK / WAVELENS__BLOCK] = {0};
        for (; (stop = wavelens__gap(&hook->owned, &at, last)) != 0; copied = stop) {
            memset(hook->chunk + (copied - origin), 0, (size_t)(at - copied));
            memcpy(hook->chunk + (at - origin), span->host + (at - span->start), (size_t)(stop - at));
            while (at < stop) {
                const uint64_t next = wavelens__min(stop, at - at % WAVELENS__BLOCK + WAVELENS__BLOCK);
                uint16_t* count = &readable[(at - origin) / WAVELENS__BLOCK];
                *count = (uint16_t)(*count + (next - at));
                at = next;
            }
        }
        if (copied > origin) memset(hook->chunk + (copied - origin), 0, (size_t)(limit - copied));
        for (at = origin; at < limit; at += WAVELENS__BLOCK) {
            const uint64_t from = wavelens__max(at, first), to = wavelens__min(at + WAVELENS__BLOCK, last);
            const uint64_t count = readable[(at - origin) / WAVELENS__BLOCK];
            uint64_t* known = &span->hashes[wavelens__block(span, at)];
            /* The count of owned bytes is added, so that they are logged once the CPU has them again. */
            uint64_t hash = WAVELENS__UNKNOWN;
            if (count) hash = wavelens__hash(hook->chunk + (at - origin)) + 2 * (to - from - count);
            if (hash != *known) {
                *known = hash;
                continue;
            }
            if (run < from) wavelens__log(hook, origin, run, from);
            run = to;
        }
        wavelens__log(hook, origin, run, last);
    }
}

static inline void wavelens__search_range(wavelens_hook* hook, wavelens__span range) {
    size_t index = wavelens__find(&hook->mapped, range.start);
    for (; range.start < range.end && index < hook->mapped.count && hook->mapped.at[index].start < range.end; index++) {
        const wavelens__span* span = &hook->mapped.at[index];
        wavelens__search(hook, span, wavelens__max(range.start, span->start), wavelens__min(range.end, span->end));
    }
}

static inline void wavelens__forget(const wavelens__span* span, wavelens__span range) {
    const uint64_t start = wavelens__max(range.start, span->start), end = wavelens__min(range.end, span->end);
    size_t block;
    if (!span->hashes || start >= end) return;
    for (block = wavelens__block(span, start); block <= wavelens__block(span, end - 1); block++)
        span->hashes[block] = WAVELENS__UNKNOWN;
}

/* A capture can only unmap a whole mapping, so it keeps one until none of it is in use. */
static inline void wavelens__log_unmaps(wavelens_hook* hook) {
    size_t index = 0;
    while (index < hook->logged.count) {
        const wavelens__span old = hook->logged.at[index];
        size_t user = wavelens__find(&hook->mapped, old.start);
        while (user < hook->mapped.count && hook->mapped.at[user].start < old.end && !hook->mapped.at[user].hashes) user++;
        if (user < hook->mapped.count && hook->mapped.at[user].start < old.end) {
            index++;
        } else {
            wavelens__header(hook, 2, old.start, 0);
            wavelens__remove(&hook->logged, index);
        }
    }
}

static inline void wavelens__log_map(wavelens_hook* hook, wavelens__span* span) {
    size_t index = wavelens__find(&hook->logged, span->start);
    uint64_t start = span->start, stop;
    span->hashes = (uint64_t*)calloc(wavelens__blocks(span), sizeof *span->hashes);
    if (!span->hashes) wavelens__fail(hook, ENOMEM);
    /* Where the capture kept a mapping, it holds old bytes and not zeros. */
    for (; index < hook->logged.count && hook->logged.at[index].start < span->end; index++)
        wavelens__forget(span, hook->logged.at[index]);
    for (; (stop = wavelens__gap(&hook->logged, &start, span->end)) != 0; start = stop) {
        wavelens__header(hook, 1, start, stop - start);
        if (!wavelens__insert(&hook->logged, wavelens__span_of(start, stop - start))) wavelens__fail(hook, ENOMEM);
    }
    wavelens__search(hook, span, span->start, span->end);
}

WAVELENS_API wavelens_hook* wavelens_create(const char* producer, uint32_t chip, uint32_t address_config) {
    wavelens_hook* hook = (wavelens_hook*)calloc(1, sizeof *hook);
    if (!hook) return NULL;
    snprintf(hook->producer, sizeof hook->producer, "%s", producer);
    hook->device[0] = chip;
    hook->device[1] = address_config;
    return hook;
}

WAVELENS_API void wavelens_destroy(wavelens_hook* hook) {
    if (!hook) return;
    if (hook->file) fclose(hook->file);
    hook->file = NULL;
    wavelens__tidy(hook);
    free(hook->mapped.at);
    free(hook->logged.at);
    free(hook->owned.at);
    free(hook);
}

WAVELENS_API void wavelens_unmap(wavelens_hook* hook, uint64_t address, uint64_t bytes) {
    if (!hook) return;
    hook->lost_mapping |= !wavelens__cut(&hook->mapped, wavelens__span_of(address, bytes));
    hook->remapped = 1;
}

WAVELENS_API void wavelens_map(wavelens_hook* hook, uint64_t address, uint64_t bytes, const void* host) {
    wavelens__span span = wavelens__span_of(address, bytes);
    if (!hook || !host || !bytes) return;
    span.host = (const unsigned char*)host;
    wavelens_unmap(hook, address, bytes);
    hook->lost_mapping |= !wavelens__insert(&hook->mapped, span);
}

WAVELENS_API void wavelens_rewritten(wavelens_hook* hook, uint64_t address, uint64_t bytes) {
    const wavelens__span range = wavelens__span_of(address, bytes);
    size_t index;
    if (!hook) return;
    index = wavelens__find(&hook->mapped, range.start);
    for (; index < hook->mapped.count && hook->mapped.at[index].start < range.end; index++)
        wavelens__forget(&hook->mapped.at[index], range);
}

WAVELENS_API void wavelens_capture(wavelens_hook* hook, const char* path, uint32_t frames) {
    if (!hook || hook->file || !frames) return;
    wavelens__tidy(hook);
    hook->error = 0;
    hook->frames_left = frames;
    hook->waits_for_flip = hook->in_frame;
    hook->remapped = 1;
#ifdef _MSC_VER
#pragma warning(suppress : 4996)
#endif
    hook->file = fopen(path, "wb");
    if (!hook->file) wavelens__fail(hook, errno);
    wavelens__put(hook, "PM4LOG1\n", 8);
    wavelens__record(hook, 21, 0, hook->producer, strlen(hook->producer));
    wavelens__record(hook, 16, 0, hook->device, sizeof hook->device);
}

WAVELENS_API int wavelens_is_capturing(const wavelens_hook* hook) { return hook && hook->file && !hook->waits_for_flip; }

WAVELENS_API int wavelens_is_starting(const wavelens_hook* hook) { return wavelens_is_capturing(hook) && !hook->started; }

WAVELENS_API const char* wavelens_take_error(wavelens_hook* hook) {
    const int error = hook ? hook->error : 0;
    if (!error) return NULL;
    hook->error = 0;
#ifdef _MSC_VER
#pragma warning(suppress : 4996)
#endif
    return strerror(error);
}

WAVELENS_API void wavelens_submit(wavelens_hook* hook, wavelens_queue queue, uint64_t address, uint64_t bytes,
                                  const wavelens_hints* hints) {
    size_t index;
    if (!hook) return;
    hook->in_frame = 1;
    if (!wavelens_is_capturing(hook)) return;
    hook->started = 1;
    hook->owned.count = 0;
    if (hook->lost_mapping) wavelens__fail(hook, ENOMEM);
    if (hook->remapped) {
        wavelens__log_unmaps(hook);
        for (index = 0; index < hook->mapped.count && hook->file; index++)
            if (!hook->mapped.at[index].hashes) wavelens__log_map(hook, &hook->mapped.at[index]);
        hook->remapped = 0;
    }
    for (index = 0; hints && index < hints->gpu_owned_count; index++) {
        const wavelens__span span = wavelens__span_of(hints->gpu_owned[index].address, hints->gpu_owned[index].bytes);
        if (span.start < span.end && !(wavelens__cut(&hook->owned, span) && wavelens__insert(&hook->owned, span)))
            wavelens__fail(hook, ENOMEM);
    }
    if (hints && hints->dirty) {
        /* This reads nothing that the GPU owns, but notes that the capture's copy is no longer the CPU's. */
        for (index = 0; index < hook->owned.count; index++) wavelens__search_range(hook, hook->owned.at[index]);
        for (index = 0; index < hints->dirty_count; index++)
            wavelens__search_range(hook, wavelens__span_of(hints->dirty[index].address, hints->dirty[index].bytes));
        wavelens__search_range(hook, wavelens__span_of(address, bytes));
    } else {
        wavelens__search_range(hook, wavelens__span_of(0, UINT64_MAX));
    }
    wavelens__header(hook, (uint32_t)queue, address, bytes);
    wavelens__flush(hook);
    wavelens__tidy(hook);
}

WAVELENS_API void wavelens_flip(wavelens_hook* hook, uint64_t presented) {
    if (!hook) return;
    if (hook->started) {
        wavelens__header(hook, 6, presented, 0);
        wavelens__flush(hook);
        if (hook->file && --hook->frames_left == 0) {
            if (fclose(hook->file) != 0) hook->error = errno ? errno : EIO;
            hook->file = NULL;
        }
    }
    hook->in_frame = hook->waits_for_flip = 0;
    wavelens__tidy(hook);
}

WAVELENS_API void wavelens_registers(wavelens_hook* hook, const uint32_t* pairs, size_t count) {
    if (wavelens_is_capturing(hook)) wavelens__record(hook, 17, 0, pairs, (uint64_t)count * 8);
}

WAVELENS_API void wavelens_fresh_submissions(wavelens_hook* hook) {
    if (wavelens_is_capturing(hook)) wavelens__header(hook, 23, 0, 0);
}

WAVELENS_API void wavelens_label(wavelens_hook* hook, uint64_t address, const char* name) {
    if (wavelens_is_capturing(hook)) wavelens__record(hook, 18, address, name, strlen(name));
}

WAVELENS_API void wavelens_observe_bytes(wavelens_hook* hook, uint64_t packet, uint64_t address, const void* data,
                                         uint64_t bytes) {
    if (!hook || !hook->started) return;
    if (packet) wavelens__header(hook, 25, packet, 0);
    wavelens__record(hook, 22, address, data, bytes);
}

WAVELENS_API void wavelens_observe_picture(wavelens_hook* hook, uint64_t packet, uint64_t address, uint32_t format,
                                           uint32_t width, uint32_t height, uint32_t row_bytes, const void* rows) {
    const uint32_t shape[4] = {format, width, height, row_bytes};
    const uint64_t bytes = (uint64_t)row_bytes * height;
    if (!hook || !hook->started) return;
    if (packet) wavelens__header(hook, 25, packet, 0);
    wavelens__header(hook, 24, address, sizeof shape + bytes);
    wavelens__put(hook, shape, sizeof shape);
    wavelens__put(hook, rows, bytes);
}

#ifdef __cplusplus
}
#endif

#endif
