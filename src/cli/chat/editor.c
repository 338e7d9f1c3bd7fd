#include "cli/chat/editor.h"

#include <errno.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "cli/chat/paste.h"
#include "cli/frame/output.h"
#include "os/file.h"
#include "os/terminal.h"

enum { HISTORY_LINES = 1000 };

// Lines that arrive closer together than this were pasted, not typed.
static const double NEXT_LINE_SECONDS = 0.01;

// On request, a terminal puts marks around a paste.
#define MARK_PASTES "\033[?2004h"
#define STOP_MARKING "\033[?2004l"
#define PASTE_BEGINS "\033[200~"

// Enter is bound to press_enter, which pushes this key to make libedit accept the entry.
#define ACCEPT_KEY "\036"

struct chat_editor {
    EditLine *line;
    FILE *screen;
    History *history;
    const char *history_path;
    bool wants_marks, marking;
    // Of the entry being edited.
    const char *prompt;
    chat_lines lines;
    chat_pastes pastes;
    bool abandoned;
};

static chat_editor *editor_of(EditLine *line) {
    void *editor;
    el_get(line, EL_CLIENTDATA, &editor);
    return editor;
}

static const char *current_prompt(EditLine *line) {
    return editor_of(line)->prompt;
}

// ---- Keys ----

static void set_marking(chat_editor *editor, bool on) {
    if (!editor->wants_marks || editor->marking == on) return;
    editor->marking = on;
    fputs(on ? MARK_PASTES : STOP_MARKING, editor->screen);
    fflush(editor->screen);
}

static unsigned char take_paste(EditLine *line, wint_t key) {
    (void)key;
    chat_paste_read_marked(&editor_of(line)->pastes, line);
    return CC_REFRESH;
}

static unsigned char press_enter(EditLine *line, wint_t key) {
    chat_editor *editor = editor_of(line);
    bool accepted = true;
    wchar_t next_key[2] = {0};
    if (tri_input_wait(NEXT_LINE_SECONDS) == TRI_INPUT_READY) {
        const LineInfoW *info = el_wline(line);
        el_cursor(line, (int)(info->lastchar - info->cursor));
        accepted = chat_paste_read_unmarked(&editor->pastes, line, (wchar_t)key, next_key);
        editor->lines = CHAT_AT_ONCE;
    }
    if (accepted) {
        set_marking(editor, false);
        el_push(line, ACCEPT_KEY);
    }
    if (next_key[0]) el_wpush(line, next_key);
    return editor->lines == CHAT_AT_ONCE ? CC_REFRESH : CC_NORM;
}

static unsigned char break_line(EditLine *line, wint_t key) {
    (void)key;
    return el_insertstr(line, "\n") == 0 ? CC_REFRESH : CC_ERROR;
}

static unsigned char abandon_entry(EditLine *line, wint_t key) {
    (void)key;
    editor_of(line)->abandoned = true;
    return CC_EOF;
}

// These are bound after ~/.editrc is read, since choosing vi there resets every key.
static void bind_own_keys(chat_editor *editor) {
    EditLine *line = editor->line;
    // libedit misses a signal that comes between two reads, so while it edits, Ctrl-C is a key.
    el_set(line, EL_SETTY, "-d", "intr=", "-intr", NULL); // now, and after any stty
    el_wset(line, EL_ADDFN, L"abandon-entry", L"Abandon the entry", abandon_entry);
    el_set(line, EL_BIND, "^C", "abandon-entry", NULL);
    el_set(line, EL_BIND, "-a", "^C", "abandon-entry", NULL); // vi's command mode

    el_wset(line, EL_ADDFN, L"press-enter", L"Accept the entry, outside a paste", press_enter);
    el_set(line, EL_BIND, "^J", "press-enter", NULL);
    el_set(line, EL_BIND, "^M", "press-enter", NULL);
    el_set(line, EL_BIND, ACCEPT_KEY, "ed-newline", NULL);

    // In vi, Escape must stay a key by itself.
    const char *style = "";
    el_get(line, EL_EDITOR, &style);
    if (strcmp(style, "emacs") != 0) return;
    el_wset(line, EL_ADDFN, L"break-line", L"Begin another line", break_line);
    el_set(line, EL_BIND, "\033\n", "break-line", NULL);
    el_set(line, EL_BIND, "\033\r", "break-line", NULL);
    el_wset(line, EL_ADDFN, L"take-paste", L"Insert a marked paste", take_paste);
    el_set(line, EL_BIND, PASTE_BEGINS, "take-paste", NULL);
    editor->wants_marks = cli_takes_escapes(editor->screen);
}

// ---- The editor ----

// libedit drops characters that its locale cannot encode, and a container often sets no locale.
static void choose_locale(void) {
    if (!setlocale(LC_CTYPE, "") || MB_CUR_MAX == 1) setlocale(LC_CTYPE, "C.UTF-8");
}

static tritium_status load_history(chat_editor *editor, tritium_error *error) {
    HistEvent event;
    history(editor->history, &event, H_SETSIZE, HISTORY_LINES);
    history(editor->history, &event, H_SETUNIQUE, 1);
    const char *path = editor->history_path;
    if (path && tri_file_stat(path).kind == TRI_SPECIAL) // libedit would change its permissions
        return TRI_FAIL(error, TRITIUM_BAD_FILE,
                        "%s is a pipe or a device; give --history a file, or leave it out", path);
    if (path && tri_file_stat(path).size && history(editor->history, &event, H_LOAD, path) < 0)
        return TRI_FAIL(error, TRITIUM_BAD_FILE,
                        "%s is not a history that can be read; give --history another file", path);
    return TRITIUM_OK;
}

tritium_status chat_editor_open(const char *history_path, chat_editor **opened,
                                tritium_error *error) {
    chat_editor *editor = *opened = tri_alloc(1, sizeof *editor);
    if (!editor) return TRI_NO_MEMORY(error, "the line editor");
    choose_locale();
    // The prompt goes to standard error if need be, so that a redirected reply stays clean.
    editor->screen = tri_is_terminal(stdout) ? stdout : stderr;
    editor->history_path = history_path;
    editor->history = history_init();
    EditLine *line = editor->line = el_init("tritium", stdin, editor->screen, stderr);
    if (!line || !editor->history) return TRI_NO_MEMORY(error, "the line editor");
    TRI_TRY(load_history(editor, error));

    el_set(line, EL_CLIENTDATA, editor);
    el_set(line, EL_PROMPT, current_prompt);
    el_set(line, EL_EDITOR, "emacs");
    el_set(line, EL_SIGNAL, 1);
    el_set(line, EL_HIST, history, editor->history);
    el_set(line, EL_BIND, "^R", "em-inc-search-prev", NULL);
    el_set(line, EL_BIND, "^W", "ed-delete-prev-word", NULL);
    el_set(line, EL_BIND, "^I", "ed-insert", NULL);
    el_set(line, EL_BIND, "\033[3~", "ed-delete-next-char", NULL);
    el_set(line, EL_BIND, "\033[1;5C", "em-next-word", NULL);
    el_set(line, EL_BIND, "\033[1;5D", "ed-prev-word", NULL);
    el_source(line, NULL); // ~/.editrc
    bind_own_keys(editor);
    return TRITIUM_OK;
}

void chat_editor_close(chat_editor *editor) {
    if (editor && editor->line) el_end(editor->line);
    if (editor && editor->history) history_end(editor->history);
    free(editor);
}

static void remember(chat_editor *editor, const char *entry) {
    size_t length = strlen(entry);
    while (length > 0 && entry[length - 1] == '\n') length--;
    char *text = length ? tri_copy_string(entry, length) : NULL;
    if (!text) return;
    HistEvent event;
    history(editor->history, &event, H_ENTER, text);
    free(text);
    if (!editor->history_path ||
        history(editor->history, &event, H_SAVE, editor->history_path) >= 0)
        return;
    cli_note("[Cannot save the history in %s: %s]", editor->history_path, strerror(errno));
    editor->history_path = NULL;
}

bool chat_editor_read(chat_editor *editor, const char *prompt, tri_buffer *entry,
                      chat_lines *lines) {
    editor->prompt = prompt;
    editor->lines = CHAT_TYPED;
    editor->abandoned = false;
    set_marking(editor, true);
    int length;
    const char *text = el_gets(editor->line, &length);
    set_marking(editor, false);
    clearerr(stdout); // a signal may have cut an echo short, which must not fail the next reply
    if (text && length > 0) {
        chat_pastes_expand(&editor->pastes, text, entry);
        if (!entry->failed) remember(editor, entry->data);
    }
    chat_pastes_free(&editor->pastes);
    *lines = editor->lines;
    return !editor->abandoned;
}
