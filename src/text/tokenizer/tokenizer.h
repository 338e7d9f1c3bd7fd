// Tokenizers are compiled once, into a self-contained blob that a .trit file stores, and are then
// used in place. The same input always compiles to the same bytes.
#pragma once

#include "text/span.h"

enum { TRI_NO_TOKEN = -1, TRI_MAX_TOKENS = 1 << 22 };

// Numbered as in GGUF.
typedef enum tri_token_type {
    TRI_TOKEN_NORMAL = 1,
    TRI_TOKEN_UNKNOWN = 2,
    TRI_TOKEN_SPECIAL = 3, // recognised and shown only with TRITIUM_SPECIAL
    TRI_TOKEN_ADDED = 4,   // plain text that is always cut out before the merges
    TRI_TOKEN_UNUSED = 5,
    TRI_TOKEN_BYTE = 6 // <0xHH>
} tri_token_type;

// ---- Compiling. Each function appends to `blob`, which the caller frees in any case. ----

// The files of a Hugging Face folder. An absent one has no `data`.
typedef struct tri_tokenizer_files {
    // The vocabulary is the first of these three that is there.
    tri_span tokenizer_json;
    tri_span tokenizer_model; // SentencePiece's own file
    tri_span vocab_json, merges_txt;

    tri_span config_json; // tokenizer_config.json: added tokens, BOS and EOS, and the template
    tri_span added_tokens, special_tokens_map; // its older forms
    tri_span chat_template;                    // chat_template.jinja, which wins over the config's
    tri_span tool_template;                    // additional_chat_templates/tool_use.jinja
    tri_span chat_template_json;               // counts only when there is no other

    tritium_token bos, eos; // used where the files name none; TRI_NO_TOKEN when unknown
    bool embeds;            // an embedding model, which appends EOS itself: no notice about that
    void (*notice)(void *context,
                   const char *message); // reports settings that are ignored; or NULL
    void *context;
} tri_tokenizer_files;

tritium_status tri_tokenizer_compile_json(const tri_tokenizer_files *files, tri_buffer *blob,
                                          tritium_error *error);

// A tokenizer as GGUF describes it, with tokens and merges spelled as they are there.
typedef struct tri_vocabulary {
    bool sentencepiece; // GGUF's model "llama"; otherwise byte-level, its "gpt2"
    size_t token_count;
    const tri_span *tokens;
    const int32_t *types; // tri_token_type; NULL when all are normal
    const float *scores;  // SentencePiece only
    size_t merge_count;
    const tri_span *merges;    // byte-level only: "left right", best first
    const char *pre_tokenizer; // byte-level only: "llama-bpe", "falcon3", "falcon_e", "gpt-2", ...
    bool add_space_prefix;     // SentencePiece only
    bool add_bos;
    tritium_token bos, eos, pad, unknown; // or TRI_NO_TOKEN
    tri_span chat_template;               // Jinja; may be empty
} tri_vocabulary;

tritium_status tri_tokenizer_compile(const tri_vocabulary *vocabulary, tri_buffer *blob,
                                     tritium_error *error);

typedef enum tri_synthetic_style {
    TRI_LIKE_BITNET, // the last three tokens are BOS, EOS and the end of a turn
    TRI_LIKE_QWEN    // no BOS; they are the start of a turn, EOS and the end of a turn, in ChatML
} tri_synthetic_style;

// A made-up byte-level tokenizer of exactly `token_count` tokens, at least 259.
tritium_status tri_tokenizer_synthesise(size_t token_count, tri_synthetic_style style,
                                        tri_buffer *blob, tritium_error *error);

// ---- Opening. Release with tritium_tokenizer_close. ----

// Uses untrusted bytes in place. They are aligned to 4 and outlive the tokenizer.
tritium_status tri_tokenizer_view(const void *blob, size_t size, tritium_tokenizer **tokenizer,
                                  tritium_error *error);

// The same, but takes the bytes out of `blob`, even when it fails.
tritium_status tri_tokenizer_adopt(tri_buffer *blob, tritium_tokenizer **tokenizer,
                                   tritium_error *error);

// ---- Reading ----

tri_span tri_tokenizer_blob(const tritium_tokenizer *tokenizer);
size_t tri_tokenizer_size(const tritium_tokenizer *tokenizer); // a model may have more rows

// The size without the added tokens at the end of the vocabulary.
size_t tri_tokenizer_trained_size(const tritium_tokenizer *tokenizer);

tritium_token tri_tokenizer_bos(const tritium_tokenizer *tokenizer);
tritium_token tri_tokenizer_eos(const tritium_tokenizer *tokenizer);
tritium_token tri_tokenizer_pad(const tritium_tokenizer *tokenizer);
tritium_token tri_tokenizer_unknown(const tritium_tokenizer *tokenizer);
bool tri_tokenizer_adds_bos(const tritium_tokenizer *tokenizer);
tri_span tri_tokenizer_template(const tritium_tokenizer *tokenizer); // Jinja; may be empty

// TRI_TOKEN_UNUSED for an id outside the vocabulary.
tri_token_type tri_token_type_of(const tritium_tokenizer *tokenizer, tritium_token token);

// What the token adds to a reply: nothing when it is special, unused or outside the vocabulary.
tri_span tri_token_text(const tritium_tokenizer *tokenizer, tritium_token token);

// The special or added token of that name, or TRI_NO_TOKEN.
tritium_token tri_token_named(const tritium_tokenizer *tokenizer, const char *name);

// True for EOS, and for the special token that ends a turn in the tokenizer's own chat template or
// in a built-in one, so that a reply stops whichever was picked. A model's own stop tokens come on
// top of these.
bool tri_token_ends_reply(const tritium_tokenizer *tokenizer, tritium_token token);

// The inverse of tri_tokenizer_compile; fails for a tokenizer that GGUF cannot describe. The result
// is one block, released with free, and is valid as long as the tokenizer.
tritium_status tri_tokenizer_describe(const tritium_tokenizer *tokenizer,
                                      tri_vocabulary **vocabulary, tritium_error *error);
