// A JSON string, read a byte at a time, whose characters must match an automaton and fit a length.
// A byte is refused as soon as no character that it could be part of would lead to a match.
#pragma once

#include "text/grammar/automaton.h"

typedef struct tri_string_rule {
    const tri_automaton *automaton;
    uint32_t longest; // in characters, or TRI_NONE
} tri_string_rule;

// Start from {0}.
typedef struct tri_string_cursor {
    uint16_t phase;
    uint16_t unknown_bits; // of `code`
    uint32_t state;
    uint32_t length; // counted only where there is a limit
    uint32_t code;   // of the character or escape in progress
    uint32_t floor;  // the lowest character that it may yet be
} tri_string_cursor;

bool tri_string_step(tri_string_rule rule, tri_string_cursor *cursor, uint8_t byte);
bool tri_string_is_between_characters(const tri_string_cursor *cursor);
bool tri_string_is_whole(const tri_string_cursor *cursor);
