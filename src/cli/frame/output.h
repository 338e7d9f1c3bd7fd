// Results on standard output, notes on standard error.
//
// Text from a model or a file may hold control characters. A terminal is shown a visible stand-in
// for each, so that the text cannot control it; a pipe or a file gets the exact bytes.
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "base/error.h"

void cli_write_untrusted(FILE *stream, const char *text, size_t length);

// Whether the stream is a terminal that understands escape sequences.
bool cli_takes_escapes(FILE *stream);

// Fails if anything written to standard output so far was lost, as to a closed pipe.
tritium_status cli_flush(tritium_error *error);

// Whether that failure was a closed pipe, as after `head`, which needs no error message.
bool cli_reader_has_left(void);

// Writes untrusted text to standard output at once.
tritium_status cli_emit(const char *text, size_t length, tritium_error *error);

// Prints one line of JSON and releases `root`. NULL stands for having run out of memory.
tritium_status cli_emit_json(json_t *root, tritium_error *error);

// Writes a newline to standard error. In a terminal that ends an unfinished line of standard
// output, whose bytes stay exact.
void cli_end_line(void);

// One line on standard error.
void cli_note(const char *format, ...) TRI_PRINTF(1, 2);

// A JSON string of any bytes, with U+FFFD for those that are not UTF-8.
json_t *cli_json_bytes(const char *bytes, size_t size);
json_t *cli_json_text(const char *text);

// JSON's null for a number that is not finite.
json_t *cli_json_number(double value);

// Appends `item` and returns `array`. If either is NULL or memory runs out, releases both and
// returns NULL.
json_t *cli_json_push(json_t *array, json_t *item);

// The same for adding the members of one object to another.
json_t *cli_json_merge(json_t *object, json_t *more);

json_t *cli_json_tokens(const tritium_token *tokens, size_t count);

// Such as "1.18 GB", in powers of 1000. `cli_size(n).text` lasts until the end of the statement.
typedef struct cli_size_text {
    char text[24];
} cli_size_text;

cli_size_text cli_size(uint64_t bytes);

// The flag for the option that an error advises changing, as a suffix for its message, such as
// " (--ctx)"; or "".
const char *cli_flag_for(const tritium_error *error);
