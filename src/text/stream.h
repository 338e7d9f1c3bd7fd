// Turns the bytes of tokens into text as they arrive. Each output is valid UTF-8. However the input
// is split, the outputs add up to its lossy decoding, up to the first stop string.
#pragma once

#include "base/buffer.h"

// Appends `bytes` to `out`, with U+FFFD for each maximal part that is not UTF-8.
void tri_utf8_append_lossy(tri_buffer *out, const char *bytes, size_t size);

typedef struct tri_text_stream tri_text_stream;

// The stop strings are copied. One that is empty or not UTF-8 is refused.
tritium_status tri_text_stream_create(const char *const *stops, size_t stop_count,
                                      tri_text_stream **stream, tritium_error *error);
void tri_text_stream_destroy(tri_text_stream *stream);

// Appends to `out` the text that can no longer be part of a stop string; running out of memory sets
// `out->failed`. Returns true once a stop string is complete: neither it nor anything after it is
// ever released.
bool tri_text_stream_push(tri_text_stream *stream, const char *bytes, size_t size, tri_buffer *out);

// Ends the stream, and releases what was held back. Returns as tri_text_stream_push does.
bool tri_text_stream_finish(tri_text_stream *stream, tri_buffer *out);

// The index of the stop string that ended the stream, or SIZE_MAX. Of two that end together, the
// longer counts.
size_t tri_text_stream_matched(const tri_text_stream *stream);
