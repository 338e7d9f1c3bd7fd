// A template's strings: UTF-8 in which each byte carries a mark that says whether it came from the
// input. Every operation carries the marks along. A byte that is not UTF-8 counts as a character.
#pragma once

#include "text/jinja/state.h"
#include "text/utf8.h"

// The unused capacity of an allocation that several strings or lists share. The one that ends at
// `start` may append in place, which does not change the shorter ones. So `a = a + b` in a loop
// takes linear time and memory.
typedef struct tri_spare {
    const void *start;
    size_t count;
} tri_spare;

// Start from TRI_EMPTY_STR.
typedef struct tri_str {
    char *data;
    char *marks;
    size_t size;
    tri_spare *spare;
} tri_str;

#define TRI_EMPTY_STR ((tri_str){"", "", 0, NULL})

enum { TRI_STR_START = 1, TRI_STR_END = 2 };

static inline tri_span tri_str_span(tri_str s) {
    return (tri_span){s.data, s.size};
}

// Offsets are in bytes.
static inline tri_str tri_str_part(tri_str s, size_t start, size_t end) {
    return (tri_str){s.data + start, s.marks + start, end - start, s.spare};
}

static inline tri_character tri_str_at(tri_str s, size_t at) {
    return tri_utf8_read((tri_span){s.data + at, s.size - at});
}

tri_str tri_str_copy(tri_jinja *j, tri_span bytes, bool marked);

void tri_str_append(tri_jinja *j, tri_str *s, tri_str more);
void tri_str_append_bytes(tri_jinja *j, tri_str *s, tri_span bytes, bool marked);
void tri_str_append_code(tri_jinja *j, tri_str *s, uint32_t code, bool marked);
void tri_str_repeat(tri_jinja *j, tri_str *s, tri_str more, int64_t times);

// Appends unmarked text.
void tri_str_write(tri_jinja *j, tri_str *s, const char *text);

// The number of characters.
size_t tri_str_length(tri_jinja *j, tri_str s);

// Where character `index` begins, or the size.
size_t tri_str_offset(tri_jinja *j, tri_str s, size_t index);

// The offset of the first match at or after `from`, or of the last match; SIZE_MAX without one.
size_t tri_str_find(tri_jinja *j, tri_str s, tri_span sought, size_t from);
size_t tri_str_find_last(tri_jinja *j, tri_str s, tri_span sought);

// White space as Python sees it.
bool tri_str_is_space(uint32_t code);

// Takes `characters`, or white space if that is NULL, off TRI_STR_START, TRI_STR_END or both.
tri_str tri_str_strip(tri_jinja *j, tri_str s, const tri_str *characters, int sides);

// At most `count` times, unless that is negative.
tri_str tri_str_replace(tri_jinja *j, tri_str s, tri_str old, tri_str new, int64_t count);

typedef enum tri_case {
    TRI_CASE_LOWER,
    TRI_CASE_UPPER,
    TRI_CASE_SWAPPED,
    TRI_CASE_CAPITAL, // the first character alone
    TRI_CASE_TITLE,   // Python's: a word begins after any character without case
    TRI_CASE_WORDS    // Jinja's: a word begins after space, a hyphen or an opening bracket
} tri_case;

tri_str tri_str_change_case(tri_jinja *j, tri_str s, tri_case wanted);

// Escapes for HTML.
tri_str tri_str_escape(tri_jinja *j, tri_str s);
