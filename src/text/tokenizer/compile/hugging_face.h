// Reads a Hugging Face tokenizer into a spec. One of three sources gives the vocabulary, and
// the files beside it add tokens and say which begin and end a text.
#pragma once

#include "text/tokenizer/compile/stages.h"

typedef struct tri_hf_tokenizer {
    const tri_tokenizer_files *files;
    tritium_error *error;
    tri_tokenizer_spec spec;

    json_t *config; // tokenizer_config.json, or an empty object
    json_t *vocab;  // ids by spelling, without the added tokens
    bool byte_fallback;
    tri_span unknown;  // the name of the unknown token; may be empty
    tri_buffer scores; // float, by id; only a tokenizer.model has them

    tri_buffer added;         // what added_tokens.c has gathered
    json_t *added_by_name;    // positions in `added`
    json_t *documents;        // every parsed file, since spans point into them
    tri_buffer chat_template; // when it is put together from several
} tri_hf_tokenizer;

void tri_hf_notice(const tri_hf_tokenizer *t, const char *format, ...) TRI_PRINTF(2, 3);

// Parses a file beside the vocabulary as Python would. `*root` is NULL for an absent one, and
// otherwise lasts as long as `t`.
tritium_status tri_hf_parse(tri_hf_tokenizer *t, tri_span text, const char *name, json_t **root);

// ---- slow_files.c: the sources that transformers calls slow ----

tritium_status tri_hf_read_vocab_and_merges(tri_hf_tokenizer *t);
tritium_status tri_hf_read_sentencepiece(tri_hf_tokenizer *t);

// ---- added_tokens.c ----

// A token is written as its name, or as an object with that as "content".
tri_span tri_hf_token_name(const json_t *token);

// Lists a token that the vocabulary's own file declares as added.
tritium_status tri_hf_add_described(tri_hf_tokenizer *t, const json_t *token);
tritium_status tri_hf_add_named(tri_hf_tokenizer *t, tri_span name, bool special);

// Adds those that only the other files have, and fills the spec's tokens.
tritium_status tri_hf_number_tokens(tri_hf_tokenizer *t);
