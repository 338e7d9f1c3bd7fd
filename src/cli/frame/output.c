#include "cli/frame/output.h"

#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"
#include "base/size.h"
#include "os/terminal.h"
#include "text/stream.h"
#include "text/utf8.h"

static bool reader_has_left;

static void write_for_terminal(FILE *stream, tri_span text) {
    while (text.size > 0) {
        const tri_character c = tri_utf8_read(text);
        if (c.form != TRI_UTF8_VALID || (c.code >= 0x80 && c.code < 0xA0))
            fputs("\xEF\xBF\xBD", stream);
        else if ((c.code < 0x20 && c.code != '\n' && c.code != '\t') || c.code == 0x7F)
            fprintf(stream, "^%c", (int)(c.code ^ 0x40));
        else
            fwrite(text.data, 1, c.size, stream);
        text = tri_span_from(text, c.size);
    }
}

void cli_write_untrusted(FILE *stream, const char *text, size_t length) {
    if (length == 0) return;
    if (tri_is_terminal(stream))
        write_for_terminal(stream, (tri_span){text, length});
    else
        fwrite(text, 1, length, stream);
}

bool cli_takes_escapes(FILE *stream) {
    const char *terminal = getenv("TERM");
    return tri_is_terminal(stream) && !(terminal && strcmp(terminal, "dumb") == 0);
}

tritium_status cli_flush(tritium_error *error) {
    if (fflush(stdout) == 0 && !ferror(stdout)) return TRITIUM_OK;
    if (errno == EPIPE) reader_has_left = true;
    return TRI_FAIL(error, TRITIUM_IO_ERROR, "cannot write to standard output: %s",
                    strerror(errno));
}

bool cli_reader_has_left(void) {
    return reader_has_left;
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
    if (!reader_has_left) fputc('\n', stderr);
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
    tri_utf8_append_lossy(&valid, bytes, size);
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

const char *cli_flag_for(const tritium_error *error) {
    switch (tri_error_option(error)) {
    case TRI_OPTION_CONTEXT_LENGTH: return " (--ctx)";
    case TRI_OPTION_F32_KV: return " (--kv f32)";
    case TRI_OPTION_TEMPLATE: return " (--template)";
    case TRI_OPTION_MAX_CONNECTIONS: return " (--max-connections)";
    case TRI_NO_OPTION: break;
    }
    return "";
}
