#include "cli/frame/input.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/frame/output.h"
#include "os/terminal.h"
#include "os/text.h"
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

tritium_status cli_read_into(const char *path, tri_buffer *buffer, tritium_error *error) {
    FILE *stream = is_standard_input(path) ? stdin : fopen(path, "rb");
    if (!stream)
        return TRI_FAIL(error, TRITIUM_IO_ERROR, "cannot open %s: %s", path, strerror(errno));
    const tritium_status status = read_stream(stream, input_name(path), buffer, error);
    if (stream != stdin) fclose(stream);
    return status;
}

static tritium_status hand_over(tri_buffer *buffer, tritium_status status, char **bytes,
                                size_t *size) {
    if (status != TRITIUM_OK) {
        tri_buffer_free(buffer);
        return status;
    }
    *size = buffer->size;
    *bytes = tri_buffer_take(buffer);
    return TRITIUM_OK;
}

tritium_status cli_read_bytes(const char *path, char **bytes, size_t *size, tritium_error *error) {
    tri_buffer buffer = {0};
    return hand_over(&buffer, cli_read_into(path, &buffer, error), bytes, size);
}

void cli_note_invalid_text(const char *name, const char *text, size_t length) {
    const size_t valid = tri_utf8_run((tri_span){text, length}, true);
    if (valid < length)
        cli_note("Note: %s is not valid UTF-8 at byte %zu; its bytes are taken as they are.", name,
                 valid);
}

static tritium_status read_text(const char *path, char **text, size_t *length,
                                tritium_error *error) {
    tri_buffer buffer = {0};
    tritium_status status = cli_read_into(path, &buffer, error);
    if (status == TRITIUM_OK) status = tri_decode_text(&buffer, input_name(path), error);
    if (status == TRITIUM_OK) cli_note_invalid_text(input_name(path), buffer.data, buffer.size);
    return hand_over(&buffer, status, text, length);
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
