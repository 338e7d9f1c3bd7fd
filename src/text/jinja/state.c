#include "text/jinja/state.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"

// Sanitizers see an overrun only where an allocation has a block to itself.
#ifdef TRITIUM_SANITIZED
enum { BLOCK_BYTES = 64 };
#else
enum { BLOCK_BYTES = 1 << 16 };
#endif

typedef struct tri_arena_block {
    struct tri_arena_block *next;
    uint64_t data[];
} tri_arena_block;

static bool completes(tri_jinja *j, void (*work)(tri_jinja *, void *), void *context) {
    if (setjmp(j->escape)) return false;
    work(j, context);
    return true;
}

tritium_status tri_jinja_protect(tri_jinja *j, void (*work)(tri_jinja *, void *), void *context) {
    const bool completed = completes(j, work, context);
    while (j->blocks) {
        tri_arena_block *next = j->blocks->next;
        free(j->blocks);
        j->blocks = next;
    }
    return completed ? TRITIUM_OK : j->status;
}

void tri_jinja_fail(tri_jinja *j, const char *format, ...) {
    char cause[sizeof j->error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    tri_error_set(j->error, j->status, "line %u of the chat template: %s", j->line, cause);
    longjmp(j->escape, 1);
}

static void *add_block(tri_jinja *j, size_t size) {
    tri_arena_block *block = tri_alloc(1, sizeof *block + size);
    if (!block) {
        j->status = TRI_NO_MEMORY(j->error, "the chat template");
        longjmp(j->escape, 1);
    }
    block->next = j->blocks;
    j->blocks = block;
    return block->data;
}

void *tri_jinja_alloc(tri_jinja *j, size_t count, size_t size) {
    uint64_t wanted;
    if (!tri_checked_mul(count, size, &wanted) || wanted > j->limits.memory ||
        j->memory > j->limits.memory - wanted)
        tri_jinja_fail(j, "it needs more than the limit of %" PRIu64 " bytes of memory",
                       j->limits.memory);
    const size_t bytes = tri_round_up(tri_max((size_t)wanted, 1), sizeof(uint64_t));
    j->memory += bytes;
    if (bytes > BLOCK_BYTES / 8) return add_block(j, bytes);
    if (bytes > j->unused_size) {
        j->unused = add_block(j, BLOCK_BYTES);
        j->unused_size = BLOCK_BYTES;
    }
    j->unused += bytes;
    j->unused_size -= bytes;
    return j->unused - bytes;
}

void tri_jinja_spend(tri_jinja *j, uint64_t steps) {
    if (steps > j->limits.steps - j->steps)
        tri_jinja_fail(j, "it runs for more than the limit of %" PRIu64 " steps", j->limits.steps);
    j->steps += steps;
}

void tri_jinja_enter(tri_jinja *j) {
    tri_jinja_spend(j, 1);
    if (++j->depth > TRI_JINJA_MAX_DEPTH)
        tri_jinja_fail(j, "it nests or recurses deeper than the limit of %d levels",
                       TRI_JINJA_MAX_DEPTH);
}
