#include "cli/frame/input.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/string.h"
#include "cli/frame/output.h"
#include "os/terminal.h"
#include "text/utf8.h"

static const double PATIENCE_SECONDS = 3, WRITER_START_SECONDS = 0.05;

static bool is_standard_input(const char *path) {
    return strcmp(path, "-") == 0 || strcmp(path, "/dev/stdin") == 0;
}

static const char *input_name(const char *path) {
    return is_standard_input(path) ? "standard input" : path;
}

static tritium_status read_stream(FILE *stream, const char *name, tri_buffer *buffer,
                                  tritium_error *error) {
    char chunk[1 << 16];
    size_t got;
    do {
        got = fread(chunk, 1, sizeof chunk, stream);
        if (ferror(stream))
            return TRI_FAIL(error, TRITIUM_IO_ERROR, "cannot read %s: %s", name, strerror(errno));
        if (buffer->size + got > CLI_MAX_INPUT)
            return TRI_FAIL(error, TRITIUM_BAD_FILE, "%s is longer than the limit of %d MiB", name,
                            CLI_MAX_INPUT >> 20);
        tri_buffer_append(buffer, chunk, got);
        if (buffer->failed) return TRI_NO_MEMORY(error, name);
    } while (got == sizeof chunk);
    return TRITIUM_OK;
}

tritium_status cli_read_bytes(const char *path, char **bytes, size_t *size, tritium_error *error) {
    FILE *stream = is_standard_input(path) ? stdin : fopen(path, "rb");
    if (!stream)
        return TRI_FAIL(error, TRITIUM_IO_ERROR, "cannot open %s: %s", path, strerror(errno));
    tri_buffer buffer = {0};
    const tritium_status status = read_stream(stream, input_name(path), &buffer, error);
    if (stream != stdin) fclose(stream);
    if (status != TRITIUM_OK) {
        tri_buffer_free(&buffer);
        return status;
    }
    *size = buffer.size;
    *bytes = tri_buffer_take(&buffer);
    return *bytes ? TRITIUM_OK : TRI_NO_MEMORY(error, input_name(path));
}

// False for half a unit, half a surrogate pair, or the NULs that UTF-32 would show.
static bool decode_utf16(const uint8_t *bytes, size_t size, tri_buffer *text) {
    const size_t high = bytes[0] == 0xFF;
    uint32_t first_half = 0;
    for (size_t i = 2; i + 1 < size; i += 2) {
        const uint32_t unit = (uint32_t)bytes[i + high] << 8 | bytes[i + 1 - high];
        if (unit == 0 || (first_half != 0) != (unit >> 10 == 0x37)) return false;
        if (unit >> 10 == 0x36) {
            first_half = unit;
            continue;
        }
        tri_utf8_append(text, first_half ? 0x10000 + ((first_half & 0x3FF) << 10) + (unit & 0x3FF)
                                         : unit);
        first_half = 0;
    }
    return size % 2 == 0 && first_half == 0;
}

// Replaces `*text`, which is NULL after a failure.
static tritium_status convert_utf16(const char *name, char **text, size_t *length,
                                    tritium_error *error) {
    tri_buffer decoded = {0};
    tri_buffer_append_string(&decoded, "");
    const bool valid = decode_utf16((const uint8_t *)*text, *length, &decoded);
    free(*text);
    *text = NULL;
    if (!valid) {
        tri_buffer_free(&decoded);
        return TRI_FAIL(error, TRITIUM_BAD_FILE,
                        "%s begins like UTF-16 but is not valid UTF-16; save it as UTF-8", name);
    }
    *length = decoded.size;
    *text = tri_buffer_take(&decoded);
    return *text ? TRITIUM_OK : TRI_NO_MEMORY(error, name);
}

// Latin letters in UTF-16: every other byte is zero.
static bool looks_like_unmarked_utf16(const char *bytes, size_t size) {
    enum { LOOKED_AT = 8 };
    if (size < LOOKED_AT || size % 2 != 0) return false;
    for (size_t i = 1; i < LOOKED_AT; i++)
        if ((bytes[i] == 0) == (bytes[i - 1] == 0)) return false;
    return true;
}

void cli_note_invalid_text(const char *name, const char *text, size_t length) {
    const size_t valid = tri_utf8_run((tri_span){text, length}, true);
    if (valid < length)
        cli_note("Note: %s is not valid UTF-8 at byte %zu; its bytes are taken as they are.", name,
                 valid);
}

static tritium_status read_text(const char *path, char **text, size_t *length,
                                tritium_error *error) {
    const char *name = input_name(path);
    TRI_TRY(cli_read_bytes(path, text, length, error));
    if (tri_starts_with(*text, "\xFF\xFE") || tri_starts_with(*text, "\xFE\xFF"))
        return convert_utf16(name, text, length, error);
    if (looks_like_unmarked_utf16(*text, *length)) {
        free(*text);
        *text = NULL;
        return TRI_FAIL(error, TRITIUM_BAD_FILE,
                        "%s looks like UTF-16 with no byte order mark; save it as UTF-8", name);
    }
    cli_note_invalid_text(name, *text, *length);
    if (tri_starts_with(*text, "\xEF\xBB\xBF")) {
        *length -= 3;
        memmove(*text, *text + 3, *length + 1);
    }
    return TRITIUM_OK;
}

tritium_status cli_read_text(const char *path, char **text, size_t *length, tritium_error *error) {
    TRI_TRY(read_text(path, text, length, error));
    if (*length == 0) cli_note("Note: %s is empty.", input_name(path));
    return TRITIUM_OK;
}

tritium_status cli_read_piped_text(char **text, size_t *length, tritium_error *error) {
    *text = NULL;
    *length = 0;
    if (tri_input_wait(PATIENCE_SECONDS) == TRI_INPUT_SILENT)
        cli_note("Waiting for the piped input; if there is none, add </dev/null.");
    // A stream that is closed, or that nohup has made unreadable, holds no text.
    const int first = getchar();
    if (first == EOF && (feof(stdin) || errno == EBADF)) return TRITIUM_OK;
    ungetc(first, stdin);
    return read_text("-", text, length, error);
}

bool cli_input_is_unread(void) {
    return !tri_is_terminal(stdin) && !feof(stdin) &&
           tri_input_wait(WRITER_START_SECONDS) == TRI_INPUT_READY;
}

void cli_join_text(tri_buffer *joined, const char *text, size_t length) {
    if (joined->size > 0 && length > 0) {
        const char *end = joined->data + joined->size;
        if (end[-1] != '\n')
            tri_buffer_append_string(joined, "\n\n");
        else if (joined->size == 1 || end[-2] != '\n')
            tri_buffer_append_string(joined, "\n");
    }
    tri_buffer_append(joined, text, length);
}
