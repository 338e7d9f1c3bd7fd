// A pre-tokeniser's regular expressions are written for Oniguruma and run here on PCRE2, so syntax
// that the two read differently is translated or refused.
#include <stdlib.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/memory.h"
#include "base/string.h"
#include "text/tokenizer/pretokenize.h"

// PCRE2's own \s also takes U+180E, and it knows \p{White_Space} only from release 10.40.
#define WHITE_SPACE "\\t-\\r\\x{85}\\p{Z}"
#define NOT_WHITE_SPACE                                                                      \
    "\\x00-\\x08\\x0E-\\x1F!-\\x{84}\\x{86}-\\x{9F}\\x{A1}-\\x{167F}\\x{1681}-\\x{1FFF}"     \
    "\\x{200B}-\\x{2027}\\x{202A}-\\x{202E}\\x{2030}-\\x{205E}\\x{2060}-\\x{2FFF}\\x{3001}-" \
    "\\x{10FFFF}"

// Steps allowed for one match. Real patterns need a few for each byte, however long the run.
enum { BASE_STEPS = 1000000, STEPS_PER_BYTE = 100 };

// For the interpreter's backtracking, which by default has no limit to speak of.
enum { HEAP_KIB = 256 * 1024 };

struct tri_pattern {
    pcre2_code *code;
};

struct tri_matcher {
    pcre2_match_data *data;
    pcre2_match_context *context;
};

static bool is_portable_group(const char *at) {
    static const char *const GROUPS[] = {"(?:", "(?i:", "(?=", "(?!", "(?<=", "(?<!", "(?>"};
    for (size_t i = 0; i < TRI_COUNT(GROUPS); i++)
        if (tri_starts_with(at, GROUPS[i])) return true;
    return at[1] != '?' && at[1] != '*';
}

// Only general categories: to PCRE2 a script's name also takes in the marks that it shares.
static bool is_category(const char *name) {
    return name[0] == '{' && name[1] && strchr("CLMNPSZ", name[1]) &&
           (name[2] == '}' || (name[2] && name[3] == '}'));
}

static bool is_portable_escape(const char *at) {
    if (at[1] == 'p' || at[1] == 'P') return is_category(at + 2);
    // From \x80 on, Oniguruma means a byte and PCRE2 a character.
    if (at[1] == 'x') return at[2] == '{' || (at[2] >= '0' && at[2] <= '7');
    const bool letter = (at[1] | 0x20) >= 'a' && (at[1] | 0x20) <= 'z';
    return letter ? strchr("dDfnrsSt", at[1]) != NULL : at[1] != '\0';
}

static bool is_portable(const char *at, bool in_class) {
    if (at[0] == '\\') return is_portable_escape(at);
    if (in_class) return at[0] != '[' && !tri_starts_with(at, "&&");
    if (at[0] == '[') return !tri_starts_with(at, "[]") && !tri_starts_with(at, "[^]");
    if (at[0] == '(') return is_portable_group(at);
    if (at[0] != '{') return true;
    // Oniguruma reads {,n} as a count, and {n,m}+ and {n}? as one repetition inside another.
    return at[1] != ',' && !tri_starts_with(at + 1 + strspn(at + 1, "0123456789,"), "}+") &&
           !tri_starts_with(at + 1 + strspn(at + 1, "0123456789"), "}?");
}

// The size of the character or the escape at `at`.
static size_t unit_size(const char *at) {
    if (at[0] != '\\') return 1;
    const char *close = strchr("pPx", at[1]) && at[2] == '{' ? strchr(at, '}') : NULL;
    return close ? (size_t)(close - at) + 1 : 2;
}

static tritium_status translate(const char *source, tri_buffer *out, tritium_error *error) {
    bool in_class = false;
    tri_buffer_append_string(out, "(*LF)"); // what ends a line is otherwise up to PCRE2's build
    for (const char *at = source; *at; at += unit_size(at)) {
        if (!is_portable(at, in_class))
            return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                            "the pre-tokeniser's pattern uses \"%.*s\", which is not supported",
                            tri_span_cut(tri_span_of(at), 8), at);
        if (tri_starts_with(at, "\\s"))
            tri_buffer_append_string(out, in_class ? WHITE_SPACE : "[" WHITE_SPACE "]");
        else if (tri_starts_with(at, "\\S"))
            tri_buffer_append_string(out, in_class ? NOT_WHITE_SPACE : "[^" WHITE_SPACE "]");
        else
            tri_buffer_append(out, at, unit_size(at));
        if (*at == '[' || *at == ']') in_class = *at == '[';
    }
    return out->failed ? TRI_NO_MEMORY(error, "a pattern") : TRITIUM_OK;
}

static tritium_status fail(int code, tritium_status status, const char *what,
                           tritium_error *error) {
    if (code == PCRE2_ERROR_NOMEMORY || code == PCRE2_ERROR_HEAP_FAILED)
        return TRI_NO_MEMORY(error, "a pattern");
    PCRE2_UCHAR cause[160] = {0};
    pcre2_get_error_message(code, cause, sizeof cause);
    return TRI_FAIL(error, status, "the pre-tokeniser's pattern %s: %s", what, (char *)cause);
}

static tritium_status compile(tri_span source, tri_pattern *pattern, tritium_error *error) {
    int code;
    PCRE2_SIZE offset;
    pattern->code = pcre2_compile((PCRE2_SPTR)source.data, source.size,
                                  PCRE2_UTF | PCRE2_UCP | PCRE2_MULTILINE | PCRE2_NEVER_BACKSLASH_C,
                                  &code, &offset, NULL);
    if (!pattern->code) return fail(code, TRITIUM_BAD_FILE, "is malformed", error);
    // Where this fails, the interpreter finds the same matches.
    pcre2_jit_compile(pattern->code, PCRE2_JIT_COMPLETE);
    return TRITIUM_OK;
}

tritium_status tri_pattern_compile(const char *source, tri_pattern **pattern,
                                   tritium_error *error) {
    *pattern = tri_alloc(1, sizeof **pattern);
    if (!*pattern) return TRI_NO_MEMORY(error, "a pattern");
    tri_buffer translated = {0};
    tritium_status status = translate(source, &translated, error);
    if (status == TRITIUM_OK) status = compile(tri_buffer_span(&translated), *pattern, error);
    tri_buffer_free(&translated);
    if (status != TRITIUM_OK) {
        free(*pattern);
        *pattern = NULL;
    }
    return status;
}

void tri_pattern_free(tri_pattern *pattern) {
    if (pattern) pcre2_code_free(pattern->code);
    free(pattern);
}

tri_matcher *tri_matcher_create(void) {
    tri_matcher *matcher = tri_alloc(1, sizeof *matcher);
    if (!matcher) return NULL;
    matcher->data = pcre2_match_data_create(1, NULL);
    matcher->context = pcre2_match_context_create(NULL);
    if (matcher->data && matcher->context) return matcher;
    tri_matcher_free(matcher);
    return NULL;
}

void tri_matcher_free(tri_matcher *matcher) {
    if (!matcher) return;
    pcre2_match_data_free(matcher->data);
    pcre2_match_context_free(matcher->context);
    free(matcher);
}

tritium_status tri_pattern_find(const tri_pattern *pattern, tri_matcher *matcher, tri_span text,
                                size_t from, tri_match *match, tritium_error *error) {
    const uint64_t steps = BASE_STEPS + (uint64_t)STEPS_PER_BYTE * (text.size - from);
    pcre2_set_heap_limit(matcher->context, HEAP_KIB);
    pcre2_set_match_limit(matcher->context, steps < UINT32_MAX ? (uint32_t)steps : UINT32_MAX);
    int code = pcre2_match(pattern->code, (PCRE2_SPTR)text.data, text.size, from,
                           PCRE2_NO_UTF_CHECK, matcher->data, matcher->context);
    if (code == PCRE2_ERROR_JIT_STACKLIMIT) // the interpreter keeps its state on the heap
        code = pcre2_match(pattern->code, (PCRE2_SPTR)text.data, text.size, from,
                           PCRE2_NO_UTF_CHECK | PCRE2_NO_JIT, matcher->data, matcher->context);
    *match = (tri_match){false, text.size, text.size};
    if (code == PCRE2_ERROR_NOMATCH) return TRITIUM_OK;
    if (code < 0) return fail(code, TRITIUM_UNSUPPORTED, "cannot split this text", error);
    const PCRE2_SIZE *ends = pcre2_get_ovector_pointer(matcher->data);
    *match = (tri_match){true, ends[0], ends[1]};
    return TRITIUM_OK;
}
