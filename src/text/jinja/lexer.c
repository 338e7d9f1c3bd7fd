#include "text/jinja/lexer.h"

#include "text/jinja/number.h"

typedef struct lexer {
    tri_jinja *j;
    tri_str source;
    size_t at;
    tri_lexeme *last;
} lexer;

static tri_span rest_from(const lexer *l, size_t at) {
    return tri_span_from(tri_str_span(l->source), tri_min(at, l->source.size));
}

static char byte_at(const lexer *l, size_t at) {
    return (char)(at < l->source.size ? l->source.data[at] : 0);
}

static bool has_at(const lexer *l, size_t at, const char *text) {
    return tri_span_starts_with(rest_from(l, at), tri_span_of(text));
}

static size_t after_space(const lexer *l, size_t at) {
    return at + tri_utf8_leading(rest_from(l, at), tri_str_is_space);
}

static void move_to(lexer *l, size_t end) {
    for (; l->at < end; l->at++) l->j->line += l->source.data[l->at] == '\n';
}

// Adds the lexeme that reaches from here to `end`.
static tri_lexeme *add(lexer *l, tri_lexeme_kind kind, size_t end) {
    tri_lexeme *lexeme = tri_jinja_alloc(l->j, 1, sizeof *lexeme);
    const tri_str text = tri_str_part(l->source, l->at, end);
    *lexeme = (tri_lexeme){kind, l->j->line, tri_str_span(text), tri_string(text), lexeme};
    l->last->next = lexeme;
    l->last = lexeme;
    move_to(l, end);
    return lexeme;
}

// ---- Inside a tag ----

static uint32_t read_code(lexer *l, size_t *at, int base, int min_digits, int max_digits) {
    uint32_t code = 0;
    int digits = 0;
    for (; digits < max_digits; digits++, ++*at) {
        const int digit = tri_hex_value((uint32_t)byte_at(l, *at));
        if (digit < 0 || digit >= base) break;
        code = code * (uint32_t)base + (uint32_t)digit;
    }
    if (digits < min_digits || code > TRI_MAX_CODE_POINT || tri_is_surrogate(code))
        tri_jinja_fail(l->j, "a string has an escape that names no character");
    return code;
}

// `at` follows a backslash. Returns where the escape ends.
static size_t read_escape(lexer *l, size_t at, tri_str *out) {
    static const char LETTERS[] = "abfnrtv\\'\"", MEANINGS[] = "\a\b\f\n\r\t\v\\'\"";
    const char letter = byte_at(l, at);
    const char *simple = letter ? strchr(LETTERS, letter) : NULL;
    const int digits = letter == 'x' ? 2 : letter == 'u' ? 4 : letter == 'U' ? 8 : 0;
    if (letter == '\n') return at + 1;
    if (letter == 'N') tri_jinja_fail(l->j, "\\N{...} is not supported; write the character");
    at += simple || digits;
    uint32_t code = '\\'; // an unknown escape stands for itself
    if (simple) code = (uint32_t)MEANINGS[simple - LETTERS];
    if (digits) code = read_code(l, &at, 16, digits, digits);
    if (letter >= '0' && letter <= '7') code = read_code(l, &at, 8, 1, 3);
    tri_str_append_code(l->j, out, code, false);
    return at;
}

static void lex_string(lexer *l) {
    tri_str text = TRI_EMPTY_STR;
    size_t at = l->at + 1, kept = at;
    while (byte_at(l, at) != byte_at(l, l->at)) {
        if (at >= l->source.size) tri_jinja_fail(l->j, "a string is never closed");
        if (byte_at(l, at++) != '\\') continue;
        tri_str_append(l->j, &text, tri_str_part(l->source, kept, at - 1));
        at = kept = read_escape(l, at, &text);
    }
    tri_str_append(l->j, &text, tri_str_part(l->source, kept, at));
    add(l, TRI_LEXEME_LITERAL, at + 1)->value = tri_string(text);
}

static bool is_in_name(uint32_t code) {
    return code == '_' || (code >= '0' && code <= '9') ||
           ((code | 0x20) >= 'a' && (code | 0x20) <= 'z') ||
           (code >= 0xC0 && !tri_str_is_space(code));
}

// Returns how the depth of brackets changes.
static int lex_symbol(lexer *l) {
    static const char *const PAIRS[] = {"//", "**", "==", "!=", "<=", ">="};
    const char first = byte_at(l, l->at);
    size_t size = 1;
    for (size_t i = 0; i < TRI_COUNT(PAIRS); i++) size += has_at(l, l->at, PAIRS[i]);
    if (size == 1 && (!first || !strchr("+-*/%~[](){}<>=.:|,", first)))
        tri_jinja_fail(l->j, "unexpected character '%.*s'", (int)tri_str_at(l->source, l->at).size,
                       l->source.data + l->at);
    add(l, TRI_LEXEME_SYMBOL, l->at + size);
    return strchr("([{", first) ? 1 : strchr(")]}", first) ? -1 : 0;
}

// If a tag closes at `at`, where the text after it begins; otherwise 0. `-` strips all white space
// after the tag. A statement or comment strips one line break (trim_blocks), unless it ends with
// `+`.
static size_t after_close(const lexer *l, size_t at, const char *close) {
    const bool is_output = *close == '}';
    if (byte_at(l, at) == '-' && has_at(l, at + 1, close)) return after_space(l, at + 3);
    if (byte_at(l, at) == '+' && has_at(l, at + 1, close) && !is_output) return at + 3;
    return has_at(l, at, close) ? at + 2 + (!is_output && byte_at(l, at + 2) == '\n') : 0;
}

static void lex_tag(lexer *l, const char *close) {
    const unsigned opened = l->j->line;
    for (int64_t brackets = 0;;) {
        move_to(l, after_space(l, l->at));
        if (l->at == l->source.size)
            tri_jinja_fail(l->j, "the tag on line %u, or a bracket in it, is never closed", opened);
        const size_t end = brackets <= 0 ? after_close(l, l->at, close) : 0;
        if (end) {
            add(l, TRI_LEXEME_SYMBOL, end)->spelling = tri_span_of(close);
            return;
        }
        const tri_span rest = rest_from(l, l->at);
        size_t size;
        const tri_value number = tri_number_read(l->j, rest, byte_at(l, l->at - 1) == '.', &size);
        if (number.kind != TRI_VALUE_ABSENT)
            add(l, TRI_LEXEME_LITERAL, l->at + size)->value = number;
        else if (tri_utf8_leading(rest, is_in_name))
            add(l, TRI_LEXEME_NAME, l->at + tri_utf8_leading(rest, is_in_name));
        else if (*rest.data == '"' || *rest.data == '\'')
            lex_string(l);
        else
            brackets += lex_symbol(l);
    }
}

// ---- Between tags ----

static size_t after_open(const lexer *l, size_t tag) {
    return tag + 2 + (byte_at(l, tag + 2) == '-' || byte_at(l, tag + 2) == '+');
}

// Adds the text up to a tag. `-` strips all white space before the tag. A statement or comment at
// the start of a line strips its indent (lstrip_blocks), unless it begins with `+`.
static void lex_text(lexer *l, size_t tag) {
    const tri_span text = {l->source.data + l->at, tag - l->at};
    const size_t blank = tag - tri_utf8_trailing(text, tri_str_is_space);
    size_t end = tag;
    if (byte_at(l, tag + 2) == '-') {
        end = blank;
    } else if (tag < l->source.size && byte_at(l, tag + 2) != '+' && byte_at(l, tag + 1) != '{') {
        size_t line = tag;
        while (line > blank && byte_at(l, line - 1) != '\n') line--;
        if (line == 0 || byte_at(l, line - 1) == '\n') end = line;
    }
    if (end > l->at) add(l, TRI_LEXEME_TEXT, end);
    move_to(l, tag);
}

// If the tag is a statement of this one word, where the text after it begins; otherwise 0.
static size_t after_bare_statement(const lexer *l, size_t tag, const char *word) {
    if (!has_at(l, tag, "{%")) return 0;
    const size_t at = after_space(l, after_open(l, tag));
    return has_at(l, at, word) ? after_close(l, after_space(l, at + strlen(word)), "%}") : 0;
}

static void lex_raw(lexer *l, size_t start) {
    // Jinja does not apply trim_blocks to {% raw %}.
    move_to(l, start - (has_at(l, start - 3, "%}\n") && byte_at(l, start - 4) != '-'));
    size_t tag = l->at, end;
    while (!(end = after_bare_statement(l, tag, "endraw")))
        if (++tag >= l->source.size) tri_jinja_fail(l->j, "{%% raw %%} is never closed");
    lex_text(l, tag);
    move_to(l, end);
}

static void skip_comment(lexer *l) {
    size_t at = after_open(l, l->at), end;
    while (!(end = after_close(l, at, "#}")))
        if (++at >= l->source.size) tri_jinja_fail(l->j, "a comment is never closed");
    move_to(l, end);
}

// Every kind of line break becomes LF, and one at the very end is dropped.
static tri_str normalise(tri_jinja *j, tri_span source) {
    const tri_str breaks = tri_str_copy(j, tri_span_of("\r\n"), false);
    const tri_str lf = tri_str_part(breaks, 1, 2);
    tri_str s = tri_str_replace(j, tri_str_copy(j, source, false), breaks, lf, -1);
    s = tri_str_replace(j, s, tri_str_part(breaks, 0, 1), lf, -1);
    s.size -= s.size > 0 && s.data[s.size - 1] == '\n';
    return s;
}

const tri_lexeme *tri_jinja_lex(tri_jinja *j, tri_span source) {
    j->line = 1;
    tri_lexeme head = {0};
    lexer l = {j, normalise(j, source), 0, &head};
    for (;;) {
        size_t tag = l.at;
        while (tag < l.source.size && !has_at(&l, tag, "{{") && !has_at(&l, tag, "{%") &&
               !has_at(&l, tag, "{#"))
            tag++;
        lex_text(&l, tag);
        if (tag == l.source.size) break;
        const size_t raw = after_bare_statement(&l, tag, "raw");
        if (raw) {
            lex_raw(&l, raw);
        } else if (has_at(&l, tag, "{#")) {
            skip_comment(&l);
        } else {
            add(&l, TRI_LEXEME_SYMBOL, after_open(&l, tag))->spelling.size = 2;
            lex_tag(&l, has_at(&l, tag, "{{") ? "}}" : "%}");
        }
    }
    add(&l, TRI_LEXEME_END, l.at);
    return head.next;
}
