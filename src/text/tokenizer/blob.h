// The layout of a compiled tokenizer, which docs/tokenizer.md describes, and the handle on one.
// For src/text only.
#pragma once

#include "text/tokenizer/pretokenize.h"
#include "text/tokenizer/tokenizer.h"

#define TRI_BLOB_MAGIC "TOKN"

enum {
    TRI_BLOB_VERSION = 1,
    TRI_BLOB_ALIGNMENT = 4,
    TRI_MAX_TOKEN_BYTES = 1024,
    TRI_MAX_STAGES = 16,
    TRI_MAX_STAGE_TEXT = 1012
};

typedef enum tri_blob_section {
    TRI_BLOB_TEXT_STARTS,  // u32 [tokens + 1]
    TRI_BLOB_TEXT,         // what each token decodes to
    TRI_BLOB_TYPES,        // u8 [tokens]: a tri_token_type, perhaps with TRI_VERBATIM
    TRI_BLOB_ORDER,        // u32 [tokens]: ids by their text; among equals, mergeable ones first
    TRI_BLOB_MERGE_STARTS, // u32 [tokens + 1], by the left token
    TRI_BLOB_MERGES,       // tri_merge
    TRI_BLOB_SCORES,       // f32 [tokens] for SentencePiece, otherwise empty
    TRI_BLOB_ADDED,        // tri_added_token, by name
    TRI_BLOB_NORMALISED, // the same for those sought after the normaliser, under their names there
    TRI_BLOB_NAMES,
    TRI_BLOB_STAGES,   // tri_text_stage
    TRI_BLOB_PRE_NAME, // GGUF's name for the stages, terminated; empty when it has none
    TRI_BLOB_TEMPLATE,
    TRI_BLOB_SECTIONS
} tri_blob_section;

enum {
    TRI_SENTENCEPIECE = 1,
    TRI_IGNORE_MERGES = 2,
    TRI_ADDS_BOS = 4,
    TRI_NORMALISES = 8, // makes a release that lacks that stage ask for an upgrade
    TRI_KNOWN_FLAGS = 15
};

typedef struct tri_blob_header {
    char magic[4];
    uint32_t version;
    uint32_t flags;
    tritium_token bos, eos;
    uint32_t section_sizes[TRI_BLOB_SECTIONS]; // the sections follow, each padded to the alignment
    tritium_token byte_tokens[256];            // or TRI_NO_TOKEN
} tri_blob_header;

// The token's text is stored as its source wrote it, without tri_unspell.
enum { TRI_VERBATIM = 0x80 };

// The merges of one left token ascend by `right`.
typedef struct tri_merge {
    uint32_t right;
    uint32_t rank; // the lowest goes first
    uint32_t result;
} tri_merge;

enum { TRI_LSTRIP = 1, TRI_RSTRIP = 2, TRI_NORMALISED = 4, TRI_SINGLE_WORD = 8 };
enum { TRI_IS_PAD = 16, TRI_IS_UNKNOWN = 32 }; // roles, which only chat templates ask for

typedef struct tri_added_token {
    uint32_t name_start, name_size;
    uint32_t token;
    uint32_t flags;
} tri_added_token;

typedef enum tri_text_stage_kind {
    TRI_TEXT_STAGE_PREPEND,   // `text`, under a tri_prepend_rule
    TRI_TEXT_STAGE_SPELL,     // later stages see the vocabulary's spelling
    TRI_TEXT_STAGE_CUT,       // the normaliser ends here: cut out the normalised added tokens
    TRI_TEXT_STAGE_SPLIT,     // at matches of the pattern `text`, under a tri_split_rule
    TRI_TEXT_STAGE_NORMALISE, // to the tri_normal_form in `rule`
    TRI_TEXT_STAGE_KINDS
} tri_text_stage_kind;

typedef enum tri_prepend_rule {
    TRI_PREPEND_ALWAYS,
    TRI_PREPEND_IF_ABSENT,
    TRI_PREPEND_FIRST_IF_ABSENT
} tri_prepend_rule;

typedef enum tri_split_rule {
    TRI_SPLIT_ISOLATED,
    TRI_SPLIT_CONTIGUOUS,
    TRI_SPLIT_WITH_PREVIOUS,
    TRI_SPLIT_WITH_NEXT,
    TRI_SPLIT_REMOVED,
    TRI_SPLIT_RULES
} tri_split_rule;

typedef struct tri_text_stage {
    uint32_t kind;
    uint32_t rule;
    uint32_t invert;               // split at what does not match
    char text[TRI_MAX_STAGE_TEXT]; // padded with at least one NUL
} tri_text_stage;

enum { TRI_MAX_REPLY_ENDS = 9 };

struct tritium_tokenizer {
    tri_span blob;
    void *owned; // the blob, when it was adopted
    const tri_blob_header *header;
    tri_span sections[TRI_BLOB_SECTIONS];
    size_t token_count;
    tri_pattern *patterns[TRI_MAX_STAGES]; // by stage
    tritium_token reply_ends[TRI_MAX_REPLY_ENDS];
    _Atomic(void *) token_index; // one block, made on first use by text/grammar/trie.c
};

#define TRI_SECTION(tokenizer, section, type) \
    ((const type *)(const void *)(tokenizer)->sections[section].data)
#define TRI_SECTION_COUNT(tokenizer, section, type) \
    ((tokenizer)->sections[section].size / sizeof(type))

static inline bool tri_is_sentencepiece(const tritium_tokenizer *tokenizer) {
    return tokenizer->header->flags & TRI_SENTENCEPIECE;
}

// The text of any token in the vocabulary, special or not.
static inline tri_span tri_stored_text(const tritium_tokenizer *tokenizer, size_t token) {
    const uint32_t *starts = TRI_SECTION(tokenizer, TRI_BLOB_TEXT_STARTS, uint32_t);
    return (tri_span){tokenizer->sections[TRI_BLOB_TEXT].data + starts[token],
                      starts[token + 1] - starts[token]};
}

static inline uint8_t tri_stored_type(const tritium_tokenizer *tokenizer, size_t token) {
    return TRI_SECTION(tokenizer, TRI_BLOB_TYPES, uint8_t)[token];
}

// Whether plain text may become a token of this stored type by merging.
static inline bool tri_is_mergeable(uint8_t type) {
    return type == TRI_TOKEN_NORMAL || (type & ~TRI_VERBATIM) == TRI_TOKEN_ADDED;
}

// Whether a token of this stored type adds its text to a reply.
static inline bool tri_is_shown(uint8_t type) {
    const int kind = type & ~TRI_VERBATIM;
    return kind == TRI_TOKEN_NORMAL || kind == TRI_TOKEN_ADDED || kind == TRI_TOKEN_BYTE;
}

// The first token in order with this text, or TRI_NO_TOKEN. Needs only the first four sections.
tritium_token tri_find_token(const tritium_tokenizer *tokenizer, tri_span text);
tritium_token tri_find_mergeable(const tritium_tokenizer *tokenizer, tri_span text);

bool tri_has_stage(const tritium_tokenizer *tokenizer, tri_text_stage_kind kind);

// Refuses unknown flags, so that a later release's flag is never silently ignored.
static inline tritium_status tri_check_text_flags(unsigned flags, tritium_error *error) {
    if (flags <= (TRITIUM_ADD_BOS | TRITIUM_SPECIAL)) return TRITIUM_OK;
    return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT,
                    "the flags 0x%X have bits other than TRITIUM_ADD_BOS and TRITIUM_SPECIAL",
                    flags);
}

static inline tritium_status tri_blob_corrupt(const char *part, tritium_error *error) {
    return TRI_FAIL(error, TRITIUM_BAD_FILE,
                    "the tokenizer is corrupt (%s); convert the model again", part);
}
