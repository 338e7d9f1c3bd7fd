// The file of a prompt cache: tokens, their keys and values, and a few recurrent states.
// docs/prompt-cache.md has the layout, and prompt_cache.c decides what goes in.
#pragma once

#include "model/sequence.h"
#include "os/mapping.h"

enum { TRI_PROMPT_FILE_STATES = 4 };

// A state that is in a block of the engine, or else packed in a file. It owns neither.
typedef struct tri_saved_state {
    tri_state state;
    const uint8_t *packed;
} tri_saved_state;

// A missing or empty file is all zeros.
typedef struct tri_prompt_file {
    tri_mapping mapping;
    const tritium_token *tokens;
    size_t count;
    const uint8_t *pages;
    tri_saved_state states[TRI_PROMPT_FILE_STATES]; // the earliest first
    size_t state_count;
} tri_prompt_file;

// Checks all of it. One that is damaged or does not suit the engine is TRITIUM_BAD_FILE, and a file
// of another kind TRITIUM_BAD_ARGUMENT. After a failure `file` is zeroed.
tritium_status tri_prompt_file_open(const tritium_engine *engine, const char *path,
                                    tri_prompt_file *file, tritium_error *error);
void tri_prompt_file_close(tri_prompt_file *file);

// Puts the file's first `count` tokens into an empty sequence, and the states among them into the
// engine's snapshots.
tritium_status tri_prompt_file_read(const tri_prompt_file *file, size_t count,
                                    tritium_sequence *sequence, tritium_error *error);

// Replaces `path` with the sequence's first `count` tokens and these states. Some may lie in `old`,
// which is closed once they have been copied.
tritium_status tri_prompt_file_write(const char *path, const tritium_sequence *sequence,
                                     size_t count, const tri_saved_state *states,
                                     size_t state_count, tri_prompt_file *old,
                                     tritium_error *error);
