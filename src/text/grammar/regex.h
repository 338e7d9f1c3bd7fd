// A schema's regular expressions (ECMA-262, over code points) as NFA programs. A matching library
// would not do, because a mask must know whether a prefix can still be completed to a match.
#pragma once

#include "text/span.h"

typedef struct tri_code_range {
    uint32_t first, last;
} tri_code_range;

typedef enum tri_operation {
    TRI_OP_IN,     // reads a character that is in one of the ranges
    TRI_OP_NOT_IN, // or in none
    TRI_OP_JUMP,
    TRI_OP_FORK, // both jumps and goes on
    TRI_OP_AT_START,
    TRI_OP_AT_END,
    TRI_OP_MATCHED, // reads anything, and stays
    TRI_OP_REJECTED // an expression that must not match has matched
} tri_operation;

typedef struct tri_instruction {
    tri_operation operation;
    int32_t jump; // relative, so that a run of instructions can be copied
    uint32_t first_range, range_count;
} tri_instruction;

// Start from {0}.
typedef struct tri_program {
    tri_buffer instructions;
    tri_buffer ranges;
    tri_buffer entries; // u32: where each expression begins
    uint32_t wanted;    // how many of them must match; the others must not
} tri_program;

// Adds an expression, which may match anywhere in a text. `source` is valid UTF-8.
tritium_status tri_program_add(tri_program *program, tri_span source, bool avoided,
                               tritium_error *error);

// Rules out exactly this text.
tritium_status tri_program_avoid_text(tri_program *program, tri_span text, tritium_error *error);

void tri_program_free(tri_program *program);
