// Puts the vocabulary through the parser. Tokens are tried in the order of their text, so that a
// shared beginning is read once, and a refused one rules out all that have it.
#include "text/grammar/grammar.h"

#include <stdlib.h>

#include "base/memory.h"
#include "text/grammar/parser.h"
#include "text/tokenizer/blob.h"

enum { CACHED_STATES = 128, CACHED_MASKS = 64, SPARE_STATE_BYTES = 4 << 20 };

typedef struct transition {
    uint32_t from; // plus one, so that zeros are an empty entry
    uint32_t to;
} transition;

// Both caches are direct-mapped by the number of the state.
struct tri_grammar {
    const tritium_tokenizer *tokenizer;
    tri_schema schema;
    tri_parser parser;
    uint32_t state;
    bool may_end, complete;
    tri_buffer text;   // the reply so far
    size_t restart_at; // bytes of states
    transition transitions[CACHED_STATES][256];
    uint32_t mask_states[CACHED_MASKS]; // plus one
    uint64_t *masks;
    size_t mask_words;
};

static inline uint32_t step(tri_grammar *grammar, uint32_t state, uint8_t byte) {
    transition *known = &grammar->transitions[state % CACHED_STATES][byte];
    if (known->from != state + 1)
        *known = (transition){state + 1, tri_parser_step(&grammar->parser, state, byte)};
    return known->to;
}

static uint32_t read_text(tri_grammar *grammar, uint32_t state, tri_span text) {
    for (size_t i = 0; i < text.size && state != TRI_NONE; i++) {
        grammar->parser.work = 0;
        state = step(grammar, state, (uint8_t)text.data[i]);
    }
    return state;
}

static tritium_status check_parser(const tri_grammar *grammar, tritium_error *error) {
    if (grammar->parser.failure == TRITIUM_OK) return TRITIUM_OK;
    if (grammar->parser.failure == TRITIUM_OUT_OF_MEMORY)
        return TRI_NO_MEMORY(error, "the grammar");
    return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                    "the schema keeps too many alternatives open at once; make those of `anyOf` "
                    "differ sooner");
}

// Masks leave behind states that the reply never reaches. When there are many, or after a failure,
// all are dropped and the reply is read again.
static tritium_status prepare(tri_grammar *grammar, tritium_error *error) {
    tri_parser *parser = &grammar->parser;
    if (grammar->text.failed) return TRI_NO_MEMORY(error, "the grammar");
    if (parser->failure || parser->states.bytes.size >= grammar->restart_at) {
        memset(grammar->transitions, 0, sizeof grammar->transitions);
        memset(grammar->mask_states, 0, sizeof grammar->mask_states);
        grammar->state =
            read_text(grammar, tri_parser_restart(parser), tri_buffer_span(&grammar->text));
        grammar->restart_at = parser->states.bytes.size + SPARE_STATE_BYTES;
    }
    parser->work = 0;
    return check_parser(grammar, error);
}

tritium_status tri_grammar_create(const char *schema, size_t size, bool lenient,
                                  const tritium_tokenizer *tokenizer, tri_grammar **grammar,
                                  tritium_error *error) {
    *grammar = NULL;
    if (!tokenizer) return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT, "a JSON schema needs a tokenizer");
    tri_grammar *made = tri_alloc(1, sizeof *made);
    if (!made) return TRI_NO_MEMORY(error, "the grammar");
    made->tokenizer = tokenizer;
    made->schema.lenient = lenient;
    made->parser.schema = &made->schema;
    made->mask_words = tri_ceil_div(tokenizer->token_count, 64);
    made->masks = tri_alloc(CACHED_MASKS * made->mask_words, sizeof(uint64_t));
    tritium_status status = tri_schema_compile(&made->schema, (tri_span){schema, size}, error);
    if (status == TRITIUM_OK && !made->masks) status = TRI_NO_MEMORY(error, "the grammar");
    if (status == TRITIUM_OK)
        *grammar = made;
    else
        tri_grammar_destroy(made);
    return status;
}

void tri_grammar_destroy(tri_grammar *grammar) {
    if (!grammar) return;
    tri_parser_free(&grammar->parser);
    tri_schema_free(&grammar->schema);
    tri_buffer_free(&grammar->text);
    free(grammar->masks);
    free(grammar);
}

const char *tri_grammar_unenforced(const tri_grammar *grammar) {
    return grammar->schema.unenforced.data;
}

// ---- Masks ----

static bool has_prefix(const tritium_tokenizer *tokenizer, size_t rank, tri_span prefix) {
    const uint32_t *order = TRI_SECTION(tokenizer, TRI_BLOB_ORDER, uint32_t);
    return rank < tokenizer->token_count &&
           tri_span_starts_with(tri_stored_text(tokenizer, order[rank]), prefix);
}

// The last rank whose text begins with `prefix`, as that of `rank` does. It is usually near.
static size_t last_with_prefix(const tritium_tokenizer *tokenizer, size_t rank, tri_span prefix) {
    size_t stride = 1;
    for (; has_prefix(tokenizer, rank + stride, prefix); stride *= 2) rank += stride;
    for (stride /= 2; stride > 0; stride /= 2)
        if (has_prefix(tokenizer, rank + stride, prefix)) rank += stride;
    return rank;
}

static void compute_mask(tri_grammar *grammar, uint64_t *mask) {
    const tritium_tokenizer *tokenizer = grammar->tokenizer;
    const uint32_t *order = TRI_SECTION(tokenizer, TRI_BLOB_ORDER, uint32_t);
    memset(mask, 0, grammar->mask_words * sizeof *mask);
    tri_span read = {"", 0};
    uint32_t states[TRI_MAX_TOKEN_BYTES + 1] = {grammar->state}; // after each prefix of `read`
    for (size_t rank = 0; rank < tokenizer->token_count; rank++) {
        const uint32_t token = order[rank];
        const tri_span text = tri_stored_text(tokenizer, token);
        size_t depth = 0;
        while (depth < read.size && depth < text.size && text.data[depth] == read.data[depth])
            depth++;
        for (; depth < text.size; depth++) {
            states[depth + 1] = step(grammar, states[depth], (uint8_t)text.data[depth]);
            if (states[depth + 1] == TRI_NONE) break;
        }
        read = (tri_span){text.data, depth};
        if (depth < text.size)
            rank = last_with_prefix(tokenizer, rank, (tri_span){text.data, depth + 1});
        else if (text.size > 0 && tri_is_shown(tri_stored_type(tokenizer, token)))
            mask[token / 64] |= (uint64_t)1 << token % 64;
    }
}

tritium_status tri_grammar_mask(tri_grammar *grammar, uint64_t *mask, size_t vocab_size,
                                tritium_error *error) {
    TRI_TRY(prepare(grammar, error));
    const size_t slot = grammar->state % CACHED_MASKS;
    uint64_t *cached = grammar->masks + slot * grammar->mask_words;
    if (grammar->mask_states[slot] != grammar->state + 1) {
        compute_mask(grammar, cached);
        TRI_TRY(check_parser(grammar, error));
        grammar->mask_states[slot] = grammar->state + 1;
    }
    uint64_t any = 0;
    for (size_t i = 0; i < tri_ceil_div(vocab_size, 64); i++) {
        mask[i] = i < grammar->mask_words ? cached[i] : 0;
        if (i == vocab_size / 64) mask[i] &= ((uint64_t)1 << vocab_size % 64) - 1;
        any |= mask[i];
    }
    if (any || grammar->may_end) return TRITIUM_OK;
    return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                    "the model's vocabulary has no token for what the schema needs next");
}

// ---- Reading ----

tritium_status tri_grammar_advance(tri_grammar *grammar, tritium_token token,
                                   tritium_error *error) {
    TRI_TRY(prepare(grammar, error));
    const tri_span text = tri_token_text(grammar->tokenizer, token);
    const uint32_t next = text.size ? read_text(grammar, grammar->state, text) : TRI_NONE;
    const bool may_end = next != TRI_NONE && tri_parser_is_whole(&grammar->parser, next);
    bool complete = may_end;
    for (unsigned byte = 0; complete && byte <= UINT8_MAX; byte++)
        complete = step(grammar, next, (uint8_t)byte) == TRI_NONE;
    TRI_TRY(check_parser(grammar, error));
    if (next == TRI_NONE)
        return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT, "token %d does not fit the schema here",
                        token);

    tri_buffer_append(&grammar->text, text.data, text.size);
    if (grammar->text.failed) return TRI_NO_MEMORY(error, "the grammar");
    grammar->state = next;
    grammar->may_end = may_end;
    grammar->complete = complete;
    return TRITIUM_OK;
}

bool tri_grammar_may_end(const tri_grammar *grammar) {
    return grammar->may_end;
}

bool tri_grammar_is_complete(const tri_grammar *grammar) {
    return grammar->complete;
}
