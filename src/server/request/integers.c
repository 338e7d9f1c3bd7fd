// JSON sets no limit on an integer, and Jansson refuses those beyond 63 bits.
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/size.h"
#include "server/request/fields.h"

enum { SEED_DEPTH = 2 }; // Ollama has it in `options`

static bool may_have_huge_integers(tri_span text) {
    enum { HUGE_DIGITS = 19 };
    size_t digits = 0;
    for (size_t i = 0; i < text.size && digits < HUGE_DIGITS; i++)
        digits = text.data[i] >= '0' && text.data[i] <= '9' ? digits + 1 : 0;
    return digits == HUGE_DIGITS;
}

static bool is_in_number(char c) {
    return c && strchr("0123456789+-.eE", c);
}

// The size of the string or number that `text` begins with; otherwise 1.
static size_t token_size(tri_span text) {
    size_t size = 1;
    if (text.data[0] == '"') {
        while (size < text.size && text.data[size] != '"') size += text.data[size] == '\\' ? 2 : 1;
        return tri_min(size + 1, text.size);
    }
    while (is_in_number(text.data[0]) && size < text.size && is_in_number(text.data[size])) size++;
    return size;
}

static bool is_integer(tri_span token) {
    for (size_t i = token.data[0] == '-'; i < token.size; i++)
        if (token.data[i] < '0' || token.data[i] > '9') return false;
    return true;
}

static void append_integer(tri_span token, bool is_seed, tri_buffer *out) {
    char digits[32]; // a longer integer is still out of range once truncated
    snprintf(digits, sizeof digits, "%.*s", (int)tri_min(token.size, sizeof digits), token.data);
    errno = 0;
    (void)strtoll(digits, NULL, 10);
    const bool huge = errno == ERANGE;
    errno = 0;
    const unsigned long long bits = strtoull(digits, NULL, 10);
    if (huge && is_seed && digits[0] != '-' && errno != ERANGE) {
        tri_buffer_printf(out, "%lld", (long long)bits);
        return;
    }
    tri_buffer_append(out, token.data, token.size);
    if (huge) tri_buffer_append_string(out, ".0");
}

// Appends the JSON text with each huge integer spelled as a real. A request's seed, of which every
// bit counts, instead becomes the negative integer that has the same 64 bits.
static void respell_huge_integers(tri_span text, tri_buffer *out) {
    size_t depth = 0;
    bool after_seed = false;
    while (text.size) {
        const tri_span token = {text.data, token_size(text)};
        const char first = token.data[0];
        if (first == '{' || first == '[') depth++;
        if (first == '}' || first == ']') depth--;
        if (is_integer(token))
            append_integer(token, after_seed && depth <= SEED_DEPTH, out);
        else
            tri_buffer_append(out, token.data, token.size);
        if (first != ':' && first > ' ') after_seed = tri_span_is(token, "\"seed\"");
        text = tri_span_from(text, token.size);
    }
}

tritium_status tri_parse_body(tri_span body, const char *what, json_t **root,
                              tritium_error *error) {
    *root = NULL;
    if (!may_have_huge_integers(body))
        return tri_json_parse(body.data, body.size, what, root, error);
    tri_buffer respelled = {0};
    respell_huge_integers(body, &respelled);
    const tritium_status status =
        respelled.failed ? TRI_NO_MEMORY(error, what)
                         : tri_json_parse(respelled.data, respelled.size, what, root, error);
    tri_buffer_free(&respelled);
    return status;
}
