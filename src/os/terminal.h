// Whether a person is at the other end of a stream.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

bool tri_is_terminal(FILE *stream);

// 80 when the stream cannot say.
size_t tri_terminal_columns(FILE *stream);
