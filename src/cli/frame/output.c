#include "cli/frame/output.h"

#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <string.h>

#include "base/buffer.h"
#include "base/size.h"
#include "os/terminal.h"

static const char REPLACEMENT[] = "\xEF\xBF\xBD";

// The length of the UTF-8 character at `bytes`, or 0 when there is none.
static size_t character_length(const unsigned char *bytes, size_t size) {
    const unsigned lead = bytes[0];
    if (lead < 0x80) return 1;
    const size_t length = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
    if (lead < 0xC2 || lead > 0xF4 || length > size) return 0;
    if (bytes[1] < (lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80)) return 0;
    if (bytes[1] > (lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF)) return 0;
    for (size_t i = 2; i < length; i++)
        if ((bytes[i] & 0xC0) != 0x80) return 0;
    return length;
}

static void write_for_terminal(FILE *stream, const unsigned char *bytes, size_t size) {
    for (size_t i = 0; i < size;) {
        const size_t length = character_length(bytes + i, size - i);
        const unsigned lead = bytes[i];
        const bool c0 = (lead < 0x20 && lead != '\n' && lead != '\t') || lead == 0x7F;
        const bool c1 = length == 2 && lead == 0xC2 && bytes[i + 1] < 0xA0;
        if (c0)
            fprintf(stream, "^%c", lead ^ 0x40);
        else if (c1 || length == 0)
            fputs(REPLACEMENT, stream);
        else
            fwrite(bytes + i, 1, length, stream);
        i += tri_max(length, 1);
    }
}

void cli_write_untrusted(FILE *stream, const char *text, size_t length) {
    if (length == 0) return;
    if (tri_is_terminal(stream))
        write_for_terminal(stream, (const unsigned char *)text, length);
    else
        fwrite(text, 1, length, stream);
}

tritium_status cli_flush(tritium_error *error) {
    if (fflush(stdout) == 0 && !ferror(stdout)) return TRITIUM_OK;
    return TRI_FAIL(error, TRITIUM_IO_ERROR, "cannot write to standard output: %s",
                    errno == EPIPE ? "the pipe was closed by its reader" : strerror(errno));
}

tritium_status cli_emit(const char *text, size_t length, tritium_error *error) {
    cli_write_untrusted(stdout, text, length);
    return cli_flush(error);
}

tritium_status cli_emit_json(json_t *root, tritium_error *error) {
    // JSON escapes the C0 controls by itself, but not the C1 ones.
    const size_t flags =
        JSON_REAL_PRECISION(10) | (tri_is_terminal(stdout) ? JSON_ENSURE_ASCII : 0);
    const bool written = root && json_dumpf(root, stdout, flags) == 0;
    json_decref(root);
    if (written) putchar('\n');
    TRI_TRY(cli_flush(error));
    return written ? TRITIUM_OK : TRI_NO_MEMORY(error, "the JSON output");
}

void cli_end_line(void) {
    fputc('\n', stderr);
}

void cli_note(const char *format, ...) {
    char line[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    cli_write_untrusted(stderr, line, strlen(line));
    fputc('\n', stderr);
}

json_t *cli_json_bytes(const char *bytes, size_t size) {
    tri_buffer valid = {0};
    for (size_t i = 0; i < size;) {
        const size_t length = character_length((const unsigned char *)bytes + i, size - i);
        tri_buffer_append(&valid, length ? bytes + i : REPLACEMENT,
                          length ? length : sizeof REPLACEMENT - 1);
        i += tri_max(length, 1);
    }
    json_t *string = valid.failed ? NULL : json_stringn(valid.data ? valid.data : "", valid.size);
    tri_buffer_free(&valid);
    return string;
}

json_t *cli_json_text(const char *text) {
    return cli_json_bytes(text, strlen(text));
}

json_t *cli_json_number(double value) {
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *cli_json_push(json_t *array, json_t *item) {
    if (json_array_append_new(array, item) == 0) return array;
    json_decref(array);
    return NULL;
}

json_t *cli_json_merge(json_t *object, json_t *more) {
    if (json_object_update_new(object, more) == 0) return object;
    json_decref(object);
    return NULL;
}

json_t *cli_json_tokens(const tritium_token *tokens, size_t count) {
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++) array = cli_json_push(array, json_integer(tokens[i]));
    return array;
}

cli_size_text cli_size(uint64_t bytes) {
    static const char *const UNITS[] = {"B", "kB", "MB", "GB", "TB"};
    double value = (double)bytes;
    size_t unit = 0;
    for (; value >= 999.5 && unit + 1 < TRI_COUNT(UNITS); unit++) value /= 1000;
    const int decimals = unit == 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
    cli_size_text size;
    snprintf(size.text, sizeof size.text, "%.*f %s", decimals, value, UNITS[unit]);
    return size;
}
