// What is done to text before BPE: Unicode normalisation, splitting, and the spelling of bytes.
#pragma once

#include "text/span.h"

// ---- Normal forms (normalise.c) ----

typedef enum tri_normal_form {
    TRI_NFC,
    TRI_NFD,
    TRI_NFKC,
    TRI_NFKD,
    TRI_NORMAL_FORMS
} tri_normal_form;

// Appends the text in that form. Bytes that are not UTF-8 are kept, and nothing combines across
// them.
void tri_append_normal_form(tri_buffer *out, tri_span text, tri_normal_form form);

// ---- Split patterns (pattern.c) ----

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

// ---- Spelling (spelling.c) ----

// A vocabulary writes its tokens as printable text, their *spelling*. A byte-level one has a
// character for each byte; SentencePiece writes a space as U+2581.

#define TRI_SPACE_MARK "\xE2\x96\x81"

void tri_spell(tri_buffer *out, tri_span bytes, bool sentencepiece);

// False, with the text appended as it is, when nothing is spelled that way.
bool tri_unspell(tri_buffer *out, tri_span spelling, bool sentencepiece);

// The byte that a token such as <0x0A> stands for, or -1.
int tri_fallback_byte(tri_span spelling);

// In the byte-level spelling.
bool tri_spells_one_byte(tri_span spelling);
