#include "text/stream.h"

#include <stdlib.h>

#include "base/memory.h"
#include "text/utf8.h"

// A stop string, searched for as Knuth, Morris and Pratt do, so that each byte is read once.
typedef struct stop_string {
    char *text;
    size_t size;
    size_t *border; // [size]: the longest proper prefix that also ends text[0..i]
    size_t matched; // how much of it the text so far ends with
} stop_string;

struct tri_text_stream {
    tri_buffer undecoded; // the start of a character
    tri_buffer held;      // valid text that may turn out to begin a stop string
    bool stopped;
    size_t stop_count;
    stop_string *stops;
};

// Returns the bytes used: all of them, unless `more` may complete the last character.
static size_t append_decoded(tri_buffer *out, tri_span bytes, bool more) {
    tri_span rest = bytes;
    while (rest.size > 0) {
        const size_t valid = tri_utf8_run(rest, true);
        tri_buffer_append(out, rest.data, valid);
        rest = tri_span_from(rest, valid);
        if (rest.size == 0) break;
        const tri_character broken = tri_utf8_read(rest);
        if (more && broken.form == TRI_UTF8_CUT_OFF) break;
        tri_utf8_append(out, 0xFFFD);
        rest = tri_span_from(rest, broken.size);
    }
    return bytes.size - rest.size;
}

void tri_utf8_append_lossy(tri_buffer *out, const char *bytes, size_t size) {
    append_decoded(out, (tri_span){bytes, size}, false);
}

static size_t extend_match(const stop_string *stop, size_t matched, char byte) {
    while (matched > 0 && stop->text[matched] != byte) matched = stop->border[matched - 1];
    return matched + (stop->text[matched] == byte);
}

static tritium_status prepare_stop(stop_string *stop, const char *text, tritium_error *error) {
    const size_t size = text ? strlen(text) : 0;
    if (size == 0) return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT, "a stop string is empty");
    if (tri_utf8_run((tri_span){text, size}, true) != size)
        return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT, "a stop string is not valid UTF-8");
    *stop = (stop_string){tri_copy_string(text, size), size, tri_alloc(size, sizeof(size_t)), 0};
    if (!stop->text || !stop->border) return TRI_NO_MEMORY(error, "a stop string");
    for (size_t i = 1; i < size; i++)
        stop->border[i] = extend_match(stop, stop->border[i - 1], text[i]);
    return TRITIUM_OK;
}

tritium_status tri_text_stream_create(const char *const *stops, size_t stop_count,
                                      tri_text_stream **stream, tritium_error *error) {
    *stream = NULL;
    tri_text_stream *made = tri_alloc(1, sizeof *made);
    if (!made) return TRI_NO_MEMORY(error, "a text stream");
    made->stops = tri_alloc(stop_count, sizeof *made->stops);
    tritium_status status = made->stops ? TRITIUM_OK : TRI_NO_MEMORY(error, "the stop strings");
    for (size_t i = 0; status == TRITIUM_OK && i < stop_count; i++)
        status = prepare_stop(&made->stops[made->stop_count++], stops[i], error);
    if (status == TRITIUM_OK)
        *stream = made;
    else
        tri_text_stream_destroy(made);
    return status;
}

void tri_text_stream_destroy(tri_text_stream *stream) {
    if (!stream) return;
    for (size_t i = 0; stream->stops && i < stream->stop_count; i++) {
        free(stream->stops[i].text);
        free(stream->stops[i].border);
    }
    free(stream->stops);
    tri_buffer_free(&stream->undecoded);
    tri_buffer_free(&stream->held);
    free(stream);
}

static void drop_front(tri_buffer *buffer, size_t size) {
    if (size == 0) return;
    memmove(buffer->data, buffer->data + size, buffer->size - size);
    tri_buffer_truncate(buffer, buffer->size - size);
}

// Searches the held text from `start`. Returns how much of it cannot be part of a stop string.
static size_t search(tri_text_stream *stream, size_t start) {
    size_t decided = 0;
    for (size_t at = start; at < stream->held.size; at++) {
        size_t partial = 0, whole = 0;
        for (size_t i = 0; i < stream->stop_count; i++) {
            stop_string *stop = &stream->stops[i];
            stop->matched = extend_match(stop, stop->matched, stream->held.data[at]);
            partial = tri_max(partial, stop->matched);
            if (stop->matched == stop->size) whole = tri_max(whole, stop->size);
        }
        stream->stopped = whole > 0;
        if (stream->stopped) return at + 1 - whole;
        decided = at + 1 - partial;
    }
    return decided;
}

static bool release(tri_text_stream *stream, bool more, tri_buffer *out) {
    const size_t searched = stream->held.size;
    const tri_span undecoded = tri_buffer_span(&stream->undecoded);
    drop_front(&stream->undecoded, append_decoded(&stream->held, undecoded, more));
    if (stream->undecoded.failed || stream->held.failed) {
        out->failed = true;
        return false;
    }
    size_t decided = search(stream, searched);
    if (!more && !stream->stopped) decided = stream->held.size;
    tri_buffer_append(out, stream->held.data, decided);
    drop_front(&stream->held, decided);
    return stream->stopped;
}

bool tri_text_stream_push(tri_text_stream *stream, const char *bytes, size_t size,
                          tri_buffer *out) {
    if (stream->stopped) return true;
    tri_buffer_append(&stream->undecoded, bytes, size);
    return release(stream, true, out);
}

bool tri_text_stream_finish(tri_text_stream *stream, tri_buffer *out) {
    return stream->stopped || release(stream, false, out);
}

size_t tri_text_stream_matched(const tri_text_stream *stream) {
    size_t found = SIZE_MAX;
    for (size_t i = 0; i < stream->stop_count; i++) {
        const stop_string *stop = &stream->stops[i];
        if (stop->matched == stop->size &&
            (found == SIZE_MAX || stop->size > stream->stops[found].size))
            found = i;
    }
    return found;
}
