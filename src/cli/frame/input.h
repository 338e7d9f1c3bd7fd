// Reads what the user names: a file, a pipe, or "-" for standard input.
#pragma once

#include "base/buffer.h"

enum { CLI_MAX_INPUT = 1 << 30 };

// Appends all that is left to read.
tritium_status cli_read_into(const char *path, tri_buffer *buffer, tritium_error *error);

// The bytes exactly, followed by a NUL. Release `*bytes` with free.
tritium_status cli_read_bytes(const char *path, char **bytes, size_t *size, tritium_error *error);

// Prints a note if the text is not UTF-8.
void cli_note_invalid_text(const char *name, const char *text, size_t length);

// As cli_read_bytes, for a text as an editor saved it (see tri_decode_text), with that note.
tritium_status cli_read_text(const char *path, char **text, size_t *length, tritium_error *error);

// The same for whatever is piped in, and NULL for nothing. It says so if it has to wait.
tritium_status cli_read_piped_text(char **text, size_t *length, tritium_error *error);

// Whether standard input is a pipe or a file with bytes that nothing has read.
bool cli_input_is_unread(void);

// Appends a text, with a blank line between it and any that is there.
void cli_join_text(tri_buffer *joined, const char *text, size_t length);
