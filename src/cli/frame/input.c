#include "cli/frame/input.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"

static const char *input_name(const char *path) {
    return strcmp(path, "-") == 0 ? "standard input" : path;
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
    FILE *stream = strcmp(path, "-") == 0 ? stdin : fopen(path, "rb");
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

static void append_character(tri_buffer *text, uint32_t code) {
    static const uint8_t LEADS[] = {0, 0xC0, 0xE0, 0xF0};
    const size_t tails = (size_t)(code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    uint8_t bytes[4];
    for (size_t i = tails; i > 0; i--, code >>= 6) bytes[i] = (uint8_t)(0x80 | (code & 0x3F));
    bytes[0] = (uint8_t)(LEADS[tails] | code);
    tri_buffer_append(text, bytes, tails + 1);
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
        append_character(text, first_half ? 0x10000 + ((first_half & 0x3FF) << 10) + (unit & 0x3FF)
                                          : unit);
        first_half = 0;
    }
    return size % 2 == 0 && first_half == 0;
}

tritium_status cli_read_text(const char *path, char **text, size_t *length, tritium_error *error) {
    TRI_TRY(cli_read_bytes(path, text, length, error));
    if (strncmp(*text, "\xEF\xBB\xBF", 3) == 0) {
        *length -= 3;
        memmove(*text, *text + 3, *length + 1);
        return TRITIUM_OK;
    }
    if (strncmp(*text, "\xFF\xFE", 2) != 0 && strncmp(*text, "\xFE\xFF", 2) != 0) return TRITIUM_OK;

    tri_buffer decoded = {0};
    tri_buffer_append_string(&decoded, "");
    const bool valid = decode_utf16((const uint8_t *)*text, *length, &decoded);
    free(*text);
    *text = NULL;
    if (!valid) {
        tri_buffer_free(&decoded);
        return TRI_FAIL(error, TRITIUM_BAD_FILE,
                        "%s begins like UTF-16 but is not valid UTF-16; save it as UTF-8",
                        input_name(path));
    }
    *length = decoded.size;
    *text = tri_buffer_take(&decoded);
    return *text ? TRITIUM_OK : TRI_NO_MEMORY(error, input_name(path));
}
