#include "cli/chat/paste.h"

#include <limits.h>
#include <string.h>
#include <wchar.h>

#include "base/string.h"
#include "cli/frame/output.h"
#include "os/terminal.h"

#define END_MARK "\033[201~"

enum { MAX_SHOWN_LINES = 10, MAX_SHOWN_BYTES = 800 };
static const double PAUSE_SECONDS = 0.05; // the longest within a paste that has no marks

// Start from {0}.
typedef struct paste {
    tri_buffer text;
    wchar_t line_end; // the CR or LF that has just ended a line, so that CRLF counts once
} paste;

static void add(paste *p, wchar_t c) {
    const bool is_end = c == L'\r' || c == L'\n';
    const bool is_partner = is_end && p->line_end && p->line_end != c;
    p->line_end = is_end && !is_partner ? c : 0;
    if (!c || is_partner) return;
    char bytes[MB_LEN_MAX];
    mbstate_t state = {0};
    const size_t size = wcrtomb(bytes, is_end ? L'\n' : c, &state);
    if (size <= sizeof bytes) tri_buffer_append(&p->text, bytes, size);
}

// Removes `ending` if the paste ends with it.
static bool strip(paste *p, const char *ending) {
    const size_t size = strlen(ending);
    if (p->text.size < size || strcmp(p->text.data + p->text.size - size, ending) != 0)
        return false;
    tri_buffer_truncate(&p->text, p->text.size - size);
    return true;
}

static size_t count_lines(const tri_buffer *text) {
    size_t lines = 1;
    for (size_t i = 1; i + 1 < text->size; i++) lines += text->data[i] == '\n';
    return lines;
}

static void insert(chat_pastes *pastes, paste *p, EditLine *line) {
    const size_t lines = count_lines(&p->text);
    const char *shown = p->text.data;
    char label[64];
    if (lines > MAX_SHOWN_LINES || p->text.size > MAX_SHOWN_BYTES) {
        snprintf(label, sizeof label, "[Paste %u: %zu line%s]", ++pastes->count, lines,
                 lines == 1 ? "" : "s");
        tri_buffer_append(&pastes->held, label, strlen(label) + 1);
        tri_buffer_append(&pastes->held, p->text.data, p->text.size + 1);
        shown = label;
    }
    if (p->text.failed || (p->text.size > 0 && el_insertstr(line, shown) != 0))
        pastes->held.failed = true;
    tri_buffer_free(&p->text);
}

void chat_paste_read_marked(chat_pastes *pastes, EditLine *line) {
    paste p = {0};
    for (wchar_t c; !p.text.failed && !strip(&p, END_MARK) && el_wgetc(line, &c) == 1;) add(&p, c);
    insert(pastes, &p, line);
}

static bool is_text(wchar_t c) {
    return c == L'\t' || c == L'\n' || c == L'\r' || (c >= L' ' && c != 0x7F);
}

bool chat_paste_read_unmarked(chat_pastes *pastes, EditLine *line, wchar_t enter, wchar_t *key) {
    paste p = {0};
    add(&p, enter);
    wchar_t c = 0;
    while (tri_input_wait(PAUSE_SECONDS) == TRI_INPUT_READY && el_wgetc(line, &c) == 1 &&
           is_text(c))
        add(&p, c);
    *key = is_text(c) ? 0 : c;
    const bool ended = strip(&p, "\n");
    insert(pastes, &p, line);
    return ended;
}

static const char *after(const char *text) {
    return text + strlen(text) + 1;
}

// The label that `text` begins with, or NULL.
static const char *label_at(const chat_pastes *pastes, const char *text) {
    const char *label = pastes->held.data;
    for (unsigned i = 0; i < pastes->count; i++, label = after(after(label)))
        if (tri_starts_with(text, label)) return label;
    return NULL;
}

void chat_pastes_expand(const chat_pastes *pastes, const char *edited, tri_buffer *entry) {
    if (pastes->held.failed) {
        entry->failed = true;
        return;
    }
    const char *label = pastes->held.data;
    for (unsigned i = 0; i < pastes->count; i++, label = after(after(label)))
        if (!strstr(edited, label))
            cli_note("%s was changed or removed, so it is left out.", label);
    while (*edited) {
        label = label_at(pastes, edited);
        if (label)
            tri_buffer_append_string(entry, after(label));
        else
            tri_buffer_append(entry, edited, 1);
        edited += label ? strlen(label) : 1;
    }
}

void chat_pastes_free(chat_pastes *pastes) {
    tri_buffer_free(&pastes->held);
    pastes->count = 0;
}
