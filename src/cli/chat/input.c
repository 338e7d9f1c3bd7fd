#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/sniff.h"
#include "base/string.h"
#include "cli/chat/chat.h"
#include "cli/chat/editor.h"
#include "cli/frame/input.h"
#include "os/interrupt.h"
#include "os/terminal.h"
#include "os/text.h"

#define FENCE "\"\"\""

struct chat_input {
    chat_editor *editor; // NULL when the input is not a terminal
    tri_buffer entry;    // the editor's last, which may hold several lines
    size_t taken;        // of its bytes
    chat_lines lines;
    bool begun;       // a line has come from the pipe
    tri_buffer ahead; // what has been read from the pipe and decoded, to be used first
    size_t used;      // of its bytes
};

tritium_status chat_input_open(const char *history_path, chat_input **input, tritium_error *error) {
    *input = tri_alloc(1, sizeof **input);
    if (!*input) return TRI_NO_MEMORY(error, "the line editor");
    return tri_is_terminal(stdin) ? chat_editor_open(history_path, &(*input)->editor, error)
                                  : TRITIUM_OK;
}

void chat_input_close(chat_input *input) {
    if (!input) return;
    chat_editor_close(input->editor);
    tri_buffer_free(&input->entry);
    tri_buffer_free(&input->ahead);
    free(input);
}

bool chat_input_is_interactive(const chat_input *input) {
    return input->editor != NULL;
}

static int next_piped_byte(chat_input *input) {
    return input->used < input->ahead.size ? (unsigned char)input->ahead.data[input->used++]
                                           : getchar();
}

static tritium_status append_piped_line(chat_input *input, tri_buffer *text, tritium_error *error) {
    for (int next = 0; next != '\n' && !text->failed && (next = next_piped_byte(input)) != EOF;)
        tri_buffer_append(text, &(char){(char)next}, 1);
    if (!ferror(stdin)) return TRITIUM_OK;
    return TRI_FAIL(error, TRITIUM_IO_ERROR, "cannot read standard input: %s", strerror(errno));
}

// The first line shows the encoding. UTF-16 comes from a file, and is read to its end.
static tritium_status begin_pipe(chat_input *input, tritium_error *error) {
    tri_buffer start = {0};
    tritium_status status = append_piped_line(input, &start, error);
    if (status == TRITIUM_OK && start.failed) status = TRI_NO_MEMORY(error, "standard input");
    if (status == TRITIUM_OK && tri_is_utf16(tri_encoding_of(start.data, start.size)))
        status = cli_read_into("-", &start, error);
    if (status == TRITIUM_OK) status = tri_decode_text(&start, "standard input", error);
    input->ahead = start;
    input->begun = true;
    return status;
}

static tritium_status read_piped_line(chat_input *input, tri_buffer *text, tritium_error *error) {
    const size_t start = text->size;
    if (!input->begun) TRI_TRY(begin_pipe(input, error));
    TRI_TRY(append_piped_line(input, text, error));
    if (text->size == start || strlen(text->data + start) == text->size - start) return TRITIUM_OK;
    return TRI_FAIL(error, TRITIUM_BAD_FILE,
                    "standard input looks like UTF-16, or is not text; save it as UTF-8");
}

// What is left of the editor's entry, or NULL.
static const char *next_line(const chat_input *input) {
    return input->taken < input->entry.size ? input->entry.data + input->taken : NULL;
}

// Only lines that came unmarked are taken one at a time, since commands may be among them. False
// when the user abandons the entry.
static bool read_edited_line(chat_input *input, const char *prompt, tri_buffer *text) {
    if (!next_line(input)) {
        tri_buffer_truncate(&input->entry, 0);
        input->taken = 0;
        if (!chat_editor_read(input->editor, prompt, &input->entry, &input->lines)) return false;
    }
    const char *line = next_line(input);
    if (line) {
        const char *end = input->lines == CHAT_AT_ONCE ? strchr(line, '\n') : NULL;
        const size_t length = end ? (size_t)(end + 1 - line) : strlen(line);
        tri_buffer_append(text, line, length);
        input->taken += length;
    }
    if (input->entry.failed) text->failed = true;
    return true;
}

static void trim_line_ends(tri_buffer *text, size_t start) {
    while (text->size > start && strchr("\r\n", text->data[text->size - 1]))
        tri_buffer_truncate(text, text->size - 1);
}

// Appends a line without its end.
static chat_entry read_line(chat_input *input, const char *prompt, tri_buffer *text,
                            tritium_error *error) {
    const size_t start = text->size;
    bool abandoned = false;
    if (input->editor)
        abandoned = !read_edited_line(input, prompt, text);
    else if (read_piped_line(input, text, error) != TRITIUM_OK)
        return CHAT_FAILED;
    // A Ctrl-C that did not interrupt the read came too late to stop anything, and is ignored.
    const bool interrupted = tri_interrupts_take() || abandoned;
    if (text->size == start) return interrupted ? CHAT_INTERRUPTED : CHAT_ENDED;
    trim_line_ends(text, start);
    return CHAT_MESSAGE;
}

// Up to a line that is the closing fence, or with `at_line_end`, one that ends with it.
static chat_entry read_fenced(chat_input *input, bool at_line_end, tri_buffer *message,
                              tritium_error *error) {
    for (;;) {
        const size_t start = message->size;
        const chat_entry entry = read_line(input, "... ", message, error);
        if (entry == CHAT_INTERRUPTED || entry == CHAT_FAILED) return entry;
        if (entry == CHAT_ENDED || strcmp(message->data + start, FENCE) == 0) {
            tri_buffer_truncate(message, start ? start - 1 : 0);
            return CHAT_MESSAGE;
        }
        if (at_line_end && tri_ends_with(message->data + start, FENCE)) {
            tri_buffer_truncate(message, message->size - strlen(FENCE));
            return CHAT_MESSAGE;
        }
        tri_buffer_append_string(message, "\n");
    }
}

// As in Ollama, a typed message or a command's text may begin with a """ that a later line closes.
// Removes that opening fence.
static bool opens_with_text(tri_buffer *line) {
    char *fence = strstr(line->data, FENCE);
    if (!fence || (fence != line->data && !chat_is_command(line->data)) ||
        strstr(fence + strlen(FENCE), FENCE) || strchr(line->data, '\n'))
        return false;
    memmove(fence, fence + strlen(FENCE), strlen(fence + strlen(FENCE)) + 1);
    tri_buffer_truncate(line, line->size - strlen(FENCE));
    return true;
}

chat_entry chat_input_read(chat_input *input, tri_buffer *message, tritium_error *error) {
    const chat_entry entry = read_line(input, "> ", message, error);
    if (entry != CHAT_MESSAGE) return entry;
    if (strcmp(message->data, FENCE) == 0) {
        tri_buffer_truncate(message, 0);
        return read_fenced(input, false, message, error);
    }
    if (input->editor && opens_with_text(message)) {
        tri_buffer_append_string(message, "\n");
        return read_fenced(input, true, message, error);
    }
    if (chat_is_command(message->data)) return CHAT_MESSAGE;
    while (next_line(input) && !chat_is_command(next_line(input)) && !message->failed) {
        tri_buffer_append_string(message, "\n");
        read_line(input, "", message, error);
    }
    trim_line_ends(message, 0);
    return CHAT_MESSAGE;
}
