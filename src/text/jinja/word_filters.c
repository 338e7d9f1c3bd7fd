// The filters that find words in a string. Lines break where Python's textwrap breaks them.
#include <utf8proc.h>

#include "text/jinja/builtins.h"
#include "text/jinja/print.h"

typedef struct wrap_style {
    size_t width; // in characters; at least 1
    bool break_long_words, break_on_hyphens;
} wrap_style;

// One line of the text. Positions count characters.
typedef struct line {
    tri_str text;
    size_t length;
    size_t *offsets; // of each character, and of the end
} line;

static line index_line(tri_jinja *j, tri_str text) {
    line l = {text, tri_str_length(j, text), NULL};
    l.offsets = tri_jinja_alloc(j, l.length + 1, sizeof *l.offsets);
    for (size_t i = 0; i < l.length; i++)
        l.offsets[i + 1] = l.offsets[i] + tri_str_at(text, l.offsets[i]).size;
    tri_jinja_spend(j, l.length);
    return l;
}

// 0 outside the line, on either side: a position before the first wraps around.
static uint32_t code_at(const line *l, size_t at) {
    return at < l->length ? tri_str_at(l->text, l->offsets[at]).code : 0;
}

static tri_str part(const line *l, size_t start, size_t end) {
    return tri_str_part(l->text, l->offsets[start], l->offsets[end]);
}

// ---- Chunks: blanks, dashes, or a word up to a hyphen. Lines break between them. ----

static bool is_among(const line *l, size_t at, const char *characters) {
    const uint32_t code = code_at(l, at);
    return code && code < 0x80 && strchr(characters, (int)code);
}

static bool is_gap(const line *l, size_t at) {
    return is_among(l, at, " \t");
}

static bool is_hyphen(const line *l, size_t at) {
    return code_at(l, at) == '-';
}

static bool is_letter(const line *l, size_t at) {
    const utf8proc_category_t category = utf8proc_category((utf8proc_int32_t)code_at(l, at));
    return (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LO) ||
           category == UTF8PROC_CATEGORY_NL || category == UTF8PROC_CATEGORY_NO ||
           code_at(l, at) == '_';
}

static bool is_letter_or_digit(const line *l, size_t at) {
    return is_letter(l, at) ||
           utf8proc_category((utf8proc_int32_t)code_at(l, at)) == UTF8PROC_CATEGORY_ND;
}

// Of two or more hyphens between words; otherwise 0.
static size_t dash_length(const line *l, size_t at) {
    if (!is_letter_or_digit(l, at - 1) && !is_among(l, at - 1, "!\"'&.,?")) return 0;
    size_t count = 0;
    while (is_hyphen(l, at + count)) count++;
    return count >= 2 && is_letter_or_digit(l, at + count) ? count : 0;
}

// A hyphen needs two letters on each side, which another hyphen may separate.
static bool joins_words(const line *l, size_t at) {
    return is_hyphen(l, at) && is_letter(l, at - 1) && is_letter(l, at + 1) &&
           is_letter(l, at - 2 - is_hyphen(l, at - 2)) &&
           is_letter(l, at + 2 + is_hyphen(l, at + 2));
}

static size_t chunk_end(const line *l, size_t start, bool at_hyphens) {
    const size_t dash = at_hyphens ? dash_length(l, start) : 0;
    if (dash) return start + dash;
    const bool gap = is_gap(l, start);
    size_t end = start + 1;
    for (; end < l->length && is_gap(l, end) == gap; end++) {
        if (at_hyphens && joins_words(l, end)) return end + 1;
        if (at_hyphens && dash_length(l, end)) break;
    }
    return end;
}

// ---- Filling lines ----

static bool is_blank(tri_jinja *j, tri_str s) {
    return tri_str_strip(j, s, NULL, TRI_STR_START).size == 0;
}

// Where to cut a long word that must end by `limit`: after its last hyphen, if it has one.
static size_t cut_word(const line *l, size_t start, size_t limit, bool at_hyphens) {
    size_t first = start;
    while (first < limit && is_hyphen(l, first)) first++;
    for (size_t end = limit; at_hyphens && end > first; end--)
        if (is_hyphen(l, end - 1)) return end;
    return limit;
}

// `text` has no line breaks.
static tri_list wrap_line(tri_jinja *j, tri_str text, wrap_style style) {
    const line l = index_line(j, text);
    const bool hyphens = style.break_on_hyphens;
    tri_list lines = {0};
    size_t at = 0, end = chunk_end(&l, 0, hyphens); // the next chunk
    while (at < l.length) {
        if (lines.count > 0 && is_blank(j, part(&l, at, end))) {
            at = end;
            end = chunk_end(&l, at, hyphens);
        }
        const size_t start = at;
        size_t last = at; // where the line's last chunk begins
        while (at < l.length &&
               (end - start <= style.width || (at == start && !style.break_long_words))) {
            last = at;
            at = end;
            end = chunk_end(&l, at, hyphens);
        }
        if (at < l.length && end - at > style.width && style.break_long_words) {
            last = at;
            at = cut_word(&l, at, start + style.width, hyphens);
        }
        const size_t stop = is_blank(j, part(&l, last, at)) ? last : at;
        if (stop > start) tri_list_push(j, &lines, tri_string(part(&l, start, stop)));
    }
    return lines;
}

// ---- The filters ----

static tri_value wrap_words(tri_jinja *j, const tri_call *c) {
    const int64_t width = tri_integer_or(j, c->argument[0], 79);
    if (width < 1) tri_jinja_fail(j, "wordwrap needs a width of at least 1");
    const wrap_style style = {.width = (size_t)width,
                              .break_long_words = tri_flag_or(c->argument[1], true),
                              .break_on_hyphens = tri_flag_or(c->argument[3], true)};
    const tri_str newline = tri_is_given(c->argument[2])
                                ? tri_value_str(j, c->argument[2])
                                : tri_str_copy(j, tri_span_of("\n"), false);
    const tri_list lines =
        tri_string_call(j, tri_value_str(j, c->self), "splitlines", (tri_list){0}).list;
    tri_str out = TRI_EMPTY_STR;
    for (size_t i = 0; i < lines.count; i++) {
        if (i > 0) tri_str_append(j, &out, newline);
        const tri_list wrapped = wrap_line(j, lines.items[i].str, style);
        tri_str_append(j, &out, tri_print_joined(j, wrapped, newline));
    }
    return tri_string(out);
}

static tri_value count_words(tri_jinja *j, const tri_call *c) {
    const line l = index_line(j, tri_print(j, c->self));
    int64_t count = 0;
    for (size_t at = 0; at < l.length; at++)
        count += is_letter_or_digit(&l, at) && !is_letter_or_digit(&l, at - 1);
    return tri_int(count);
}

const tri_builtin tri_word_filters[] = {
    {"wordcount", "", count_words, 0},
    {"wordwrap", "width? break_long_words? wrapstring? break_on_hyphens?", wrap_words, 0},
    {0}};
