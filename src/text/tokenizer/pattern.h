// A pre-tokeniser's regular expression. They are written for Oniguruma and run here on PCRE2, so
// what the two read differently is translated or refused.
#pragma once

#include "text/span.h"

typedef struct tri_pattern tri_pattern; // immutable
typedef struct tri_matcher tri_matcher; // scratch for one thread

tritium_status tri_pattern_compile(const char *source, tri_pattern **pattern, tritium_error *error);
void tri_pattern_free(tri_pattern *pattern);

// NULL when memory runs out.
tri_matcher *tri_matcher_create(void);
void tri_matcher_free(tri_matcher *matcher);

typedef struct tri_match {
    bool found;
    size_t start, end;
} tri_match;

// The first match at or after the character at `from`. The text must be valid UTF-8.
tritium_status tri_pattern_find(const tri_pattern *pattern, tri_matcher *matcher, tri_span text,
                                size_t from, tri_match *match, tritium_error *error);
