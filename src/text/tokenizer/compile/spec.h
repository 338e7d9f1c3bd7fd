// A tokenizer as read from any source, before it is compiled to a blob. Spans point into the
// source.
#pragma once

#include "text/tokenizer/blob.h"

typedef struct tri_spec_token {
    tri_span spelling;
    uint8_t type; // a tri_token_type, perhaps with TRI_VERBATIM
} tri_spec_token;

typedef struct tri_spec_merge {
    tri_span left, right;
} tri_spec_merge;

typedef struct tri_spec_added {
    tri_span name;
    uint32_t token;
    uint32_t flags;
} tri_spec_added;

typedef struct tri_text_stages {
    size_t count;
    tri_text_stage list[TRI_MAX_STAGES];
} tri_text_stages;

typedef struct tri_tokenizer_spec {
    uint32_t flags;
    tritium_token bos, eos;
    size_t token_count;
    tri_spec_token *tokens;
    const float *scores; // SentencePiece has these, or merges
    tri_buffer merges;   // tri_spec_merge, best first
    tri_buffer added;    // tri_spec_added
    tri_text_stages stages;
    const char *pre_name; // NULL when GGUF has none for the stages
    tri_span chat_template;
} tri_tokenizer_spec;

// Makes room for `count` tokens, all unused.
tritium_status tri_spec_reserve(tri_tokenizer_spec *spec, size_t count, tritium_error *error);

// Adds a merge that is written "left right".
tritium_status tri_spec_add_merge(tri_tokenizer_spec *spec, tri_span merge, tritium_error *error);

// Either may be TRI_NO_TOKEN. Only an added token can have these roles.
void tri_spec_give_roles(tri_tokenizer_spec *spec, tritium_token pad, tritium_token unknown);

tritium_status tri_spec_compile(const tri_tokenizer_spec *spec, tri_buffer *blob,
                                tritium_error *error);
void tri_spec_free(tri_tokenizer_spec *spec);

// Fills the sections of merges and scores. `tokens` has the sections before them.
tritium_status tri_compile_merges(const tri_tokenizer_spec *spec, const tritium_tokenizer *tokens,
                                  tri_buffer sections[TRI_BLOB_SECTIONS], tritium_error *error);
