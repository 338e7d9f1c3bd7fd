#include "cli/chat/input.h"

#include <errno.h>
#include <histedit.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/string.h"
#include "cli/frame/output.h"
#include "os/file.h"
#include "os/interrupt.h"
#include "os/terminal.h"

enum { HISTORY_LINES = 1000 };
static const char FENCE[] = "\"\"\"";

struct chat_input {
    EditLine *editor; // NULL when the input is not a terminal
    History *history;
    const char *history_path;
    bool begun; // a line has come from the pipe
    bool fenced;
    bool abandoned; // the line, by Ctrl-C
};

static chat_input *input_of(EditLine *editor) {
    void *input;
    el_get(editor, EL_CLIENTDATA, &input);
    return input;
}

static const char *prompt(EditLine *editor) {
    return input_of(editor)->fenced ? "... " : "> ";
}

static unsigned char abandon_line(EditLine *editor, wint_t key) {
    (void)key;
    input_of(editor)->abandoned = true;
    return CC_EOF;
}

// libedit misses a signal that comes between two reads, so while it edits, Ctrl-C is a key.
static void read_ctrl_c_as_a_key(EditLine *editor) {
    el_set(editor, EL_SETTY, "-d", "intr=", "-intr", NULL); // now, and after any stty
    el_wset(editor, EL_ADDFN, L"abandon-line", L"Abandon the line", abandon_line);
    el_set(editor, EL_BIND, "^C", "abandon-line", NULL);
    el_set(editor, EL_BIND, "-a", "^C", "abandon-line", NULL); // vi's command mode
}

// libedit drops what its locale cannot spell, and a container often sets no locale at all.
static void choose_locale(void) {
    if (!setlocale(LC_CTYPE, "") || MB_CUR_MAX == 1) setlocale(LC_CTYPE, "C.UTF-8");
}

static tritium_status start_editor(chat_input *input, tritium_error *error) {
    choose_locale();
    // The prompt goes to standard error if need be, so that a redirected reply stays clean.
    input->editor = el_init("tritium", stdin, tri_is_terminal(stdout) ? stdout : stderr, stderr);
    input->history = history_init();
    if (!input->editor || !input->history) return TRI_NO_MEMORY(error, "the line editor");

    HistEvent event;
    history(input->history, &event, H_SETSIZE, HISTORY_LINES);
    history(input->history, &event, H_SETUNIQUE, 1);
    const char *path = input->history_path;
    if (path && tri_file_stat(path).kind == TRI_SPECIAL) // libedit would change its permissions
        return TRI_FAIL(error, TRITIUM_BAD_FILE,
                        "%s is a pipe or a device; give --history a file, or leave it out", path);
    if (path && tri_file_stat(path).size && history(input->history, &event, H_LOAD, path) < 0)
        return TRI_FAIL(error, TRITIUM_BAD_FILE,
                        "%s is not a history that can be read; give --history another file", path);
    el_set(input->editor, EL_CLIENTDATA, input);
    el_set(input->editor, EL_PROMPT, prompt);
    el_set(input->editor, EL_EDITOR, "emacs");
    el_set(input->editor, EL_SIGNAL, 1);
    el_set(input->editor, EL_HIST, history, input->history);
    el_set(input->editor, EL_BIND, "^R", "em-inc-search-prev", NULL);
    el_set(input->editor, EL_BIND, "^W", "ed-delete-prev-word", NULL);
    el_set(input->editor, EL_BIND, "\033[3~", "ed-delete-next-char", NULL);
    el_source(input->editor, NULL); // ~/.editrc
    read_ctrl_c_as_a_key(input->editor);
    return TRITIUM_OK;
}

tritium_status chat_input_open(const char *history_path, chat_input **input, tritium_error *error) {
    *input = tri_alloc(1, sizeof **input);
    if (!*input) return TRI_NO_MEMORY(error, "the line editor");
    (*input)->history_path = history_path;
    return tri_is_terminal(stdin) ? start_editor(*input, error) : TRITIUM_OK;
}

void chat_input_close(chat_input *input) {
    if (input && input->editor) el_end(input->editor);
    if (input && input->history) history_end(input->history);
    free(input);
}

bool chat_input_is_interactive(const chat_input *input) {
    return input->editor != NULL;
}

static void remember(chat_input *input, const char *line) {
    HistEvent event;
    history(input->history, &event, H_ENTER, line);
    if (!input->history_path || history(input->history, &event, H_SAVE, input->history_path) >= 0)
        return;
    cli_note("[Cannot save the history in %s: %s]", input->history_path, strerror(errno));
    input->history_path = NULL;
}

static tritium_status read_piped_line(chat_input *input, tri_buffer *text, tritium_error *error) {
    const size_t start = text->size;
    for (int next = 0; next != '\n' && !text->failed && (next = getchar()) != EOF;)
        tri_buffer_append(text, &(char){(char)next}, 1);
    if (ferror(stdin))
        return TRI_FAIL(error, TRITIUM_IO_ERROR, "cannot read standard input: %s", strerror(errno));
    if (text->size == start) return TRITIUM_OK;

    char *line = text->data + start;
    const size_t length = text->size - start;
    const bool first = !input->begun;
    input->begun = true;
    if (strlen(line) < length ||
        (first && (tri_starts_with(line, "\xFF\xFE") || tri_starts_with(line, "\xFE\xFF"))))
        return TRI_FAIL(error, TRITIUM_BAD_FILE,
                        "standard input looks like UTF-16, or is not text; save it as UTF-8");
    if (first && tri_starts_with(line, "\xEF\xBB\xBF")) {
        memmove(line, line + 3, length - 3);
        tri_buffer_truncate(text, text->size - 3);
    }
    return TRITIUM_OK;
}

// Appends a line without its end.
static chat_entry read_line(chat_input *input, tri_buffer *text, tritium_error *error) {
    const size_t start = text->size;
    if (input->editor) {
        input->abandoned = false;
        int length;
        const char *line = el_gets(input->editor, &length);
        if (line && length > 0) tri_buffer_append_string(text, line);
        clearerr(stdout); // a signal may have cut an echo short, which is no fault of the reply's
    } else if (read_piped_line(input, text, error) != TRITIUM_OK) {
        return CHAT_FAILED;
    }
    // A signal that did not break the read came too late to stop anything, and is forgotten.
    const bool interrupted = tri_interrupts_take() || input->abandoned;
    if (text->size == start) return interrupted ? CHAT_INTERRUPTED : CHAT_ENDED;
    while (text->size > start && strchr("\r\n", text->data[text->size - 1]))
        tri_buffer_truncate(text, text->size - 1);
    if (input->editor && text->size > start) remember(input, text->data + start);
    return CHAT_MESSAGE;
}

chat_entry chat_input_read(chat_input *input, tri_buffer *message, tritium_error *error) {
    input->fenced = false;
    chat_entry entry = read_line(input, message, error);
    if (entry != CHAT_MESSAGE || strcmp(message->data, FENCE) != 0) return entry;

    input->fenced = true;
    tri_buffer_truncate(message, 0);
    for (;;) {
        const size_t start = message->size;
        entry = read_line(input, message, error);
        if (entry == CHAT_INTERRUPTED || entry == CHAT_FAILED) return entry;
        if (entry == CHAT_ENDED || strcmp(message->data + start, FENCE) == 0) {
            tri_buffer_truncate(message, start ? start - 1 : 0);
            return CHAT_MESSAGE;
        }
        tri_buffer_append_string(message, "\n");
    }
}
