// One parse and run of a template: its memory, its limits and its failure.
//
// All memory comes from an arena that is released at the end. So nothing needs to be undone on the
// way out, and a failure jumps straight back to tri_jinja_protect. Code under it must hold no other
// resource while it calls anything that takes a tri_jinja.
#pragma once

#include <setjmp.h>

#include "text/jinja/jinja.h"

enum { TRI_JINJA_MAX_DEPTH = 400 };

typedef struct tri_jinja {
    tri_jinja_limits limits;
    uint64_t steps, memory; // used so far
    unsigned depth;
    unsigned line;         // of the source, for messages
    tritium_status status; // what a failure is reported as
    tritium_error *error;
    struct tri_arena_block *blocks;
    char *unused; // the rest of the current block
    size_t unused_size;
    jmp_buf escape;
} tri_jinja;

// Runs `work`, and then releases the arena.
tritium_status tri_jinja_protect(tri_jinja *j, void (*work)(tri_jinja *, void *), void *context);

_Noreturn void tri_jinja_fail(tri_jinja *j, const char *format, ...) TRI_PRINTF(2, 3);

// Allocates zeroed memory from the arena.
void *tri_jinja_alloc(tri_jinja *j, size_t count, size_t size);

// Counts steps against the limit. A step is about the work of one operator.
void tri_jinja_spend(tri_jinja *j, uint64_t steps);

// Counts the steps for copying or comparing this many bytes.
static inline void tri_jinja_spend_bytes(tri_jinja *j, size_t bytes) {
    tri_jinja_spend(j, 1 + bytes / 64);
}

// Every recursion goes through this pair. Entering costs a step.
void tri_jinja_enter(tri_jinja *j);

static inline void tri_jinja_leave(tri_jinja *j) {
    j->depth--;
}
