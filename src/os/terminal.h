// What is at the other end of the standard streams.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

bool tri_is_terminal(FILE *stream);

// 80 when the stream cannot say.
size_t tri_terminal_columns(FILE *stream);

typedef enum tri_input_state {
    TRI_INPUT_READY,  // bytes are waiting
    TRI_INPUT_SILENT, // none yet, but some may come
    TRI_INPUT_ENDED   // none will come, or the system cannot say
} tri_input_state;

// Waits at most this long for standard input to have bytes or to end, and reads none. What stdio
// has buffered does not count.
tri_input_state tri_input_wait(double seconds);
