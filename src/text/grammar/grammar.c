// Joins a schema, its parser and a masker.
#include "text/grammar/grammar.h"

#include <stdlib.h>

#include "base/memory.h"
#include "text/grammar/masker.h"
#include "text/grammar/parser.h"
#include "text/tokenizer/tokenizer.h"

enum { SPARE_STATE_BYTES = 4 << 20 };

struct tri_grammar {
    const tritium_tokenizer *tokenizer;
    tri_schema schema;
    tri_parser parser;
    tri_masker *masker;
    uint32_t state;
    bool may_end, complete;
    size_t compact_at; // unused states are dropped at this many bytes
};

static uint32_t step(void *parser, uint32_t state, uint8_t byte) {
    return tri_parser_step(parser, state, byte);
}

static bool is_in_free_text(void *parser, uint32_t state, uint32_t *room) {
    return tri_parser_is_in_free_text(parser, state, room);
}

static tritium_status check_parser(const tri_grammar *grammar, tritium_error *error) {
    if (grammar->parser.failure == TRITIUM_OK) return TRITIUM_OK;
    if (grammar->parser.failure == TRITIUM_OUT_OF_MEMORY)
        return TRI_NO_MEMORY(error, "the grammar");
    return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                    "the schema keeps too many alternatives open at once; make those of `anyOf` "
                    "differ sooner");
}

// Computing masks creates states that the reply never reaches. When there are many, or after a
// failure, drops them.
static tritium_status prepare(tri_grammar *grammar, tritium_error *error) {
    tri_parser *parser = &grammar->parser;
    if (parser->failure || parser->states.bytes.size >= grammar->compact_at) {
        tri_masker_forget(grammar->masker);
        grammar->state = tri_parser_keep_only(parser, grammar->state);
        grammar->compact_at = parser->states.bytes.size + SPARE_STATE_BYTES;
    }
    parser->work = 0;
    return check_parser(grammar, error);
}

static tritium_status start(tri_grammar *grammar, tri_span schema, tritium_error *error) {
    TRI_TRY(tri_schema_compile(&grammar->schema, schema, error));
    grammar->parser.schema = &grammar->schema;
    grammar->masker = tri_masker_create(
        grammar->tokenizer, (tri_byte_machine){&grammar->parser, step, is_in_free_text});
    if (!grammar->masker) return TRI_NO_MEMORY(error, "the grammar");
    grammar->state = tri_parser_start(&grammar->parser, 0);
    return check_parser(grammar, error);
}

tritium_status tri_grammar_create(const char *schema, size_t size, bool lenient,
                                  const tritium_tokenizer *tokenizer, tri_grammar **grammar,
                                  tritium_error *error) {
    *grammar = NULL;
    if (!tokenizer) return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT, "a JSON schema needs a tokenizer");
    tri_grammar *made = tri_alloc(1, sizeof *made);
    if (!made) return TRI_NO_MEMORY(error, "the grammar");
    *made = (tri_grammar){tokenizer, {.lenient = lenient}, .compact_at = SPARE_STATE_BYTES};
    const tritium_status status = start(made, (tri_span){schema, size}, error);
    if (status == TRITIUM_OK)
        *grammar = made;
    else
        tri_grammar_destroy(made);
    return status;
}

void tri_grammar_destroy(tri_grammar *grammar) {
    if (!grammar) return;
    tri_masker_destroy(grammar->masker);
    tri_parser_free(&grammar->parser);
    tri_schema_free(&grammar->schema);
    free(grammar);
}

const char *tri_grammar_unenforced(const tri_grammar *grammar) {
    return grammar->schema.unenforced.data;
}

tritium_status tri_grammar_mask(tri_grammar *grammar, uint64_t *mask, size_t vocab_size,
                                tritium_error *error) {
    TRI_TRY(prepare(grammar, error));
    const bool any = tri_masker_mask(grammar->masker, grammar->state, mask, vocab_size);
    TRI_TRY(check_parser(grammar, error));
    if (any || grammar->may_end) return TRITIUM_OK;
    return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                    "the model's vocabulary has no token for what the schema needs next");
}

size_t tri_grammar_draft(tri_grammar *grammar, tritium_token *tokens, size_t max_count) {
    if (grammar->may_end || prepare(grammar, NULL) != TRITIUM_OK) return 0;
    return tri_masker_forced_tokens(grammar->masker, grammar->state, tokens, max_count);
}

tritium_status tri_grammar_advance(tri_grammar *grammar, tritium_token token,
                                   tritium_error *error) {
    TRI_TRY(prepare(grammar, error));
    const tri_span text = tri_token_text(grammar->tokenizer, token);
    const uint32_t next =
        text.size ? tri_masker_read(grammar->masker, grammar->state, text) : TRI_NONE;
    const bool may_end = next != TRI_NONE && tri_parser_is_whole(&grammar->parser, next);
    const bool complete = may_end && tri_masker_is_stuck(grammar->masker, next);
    TRI_TRY(check_parser(grammar, error));
    if (next == TRI_NONE)
        return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT, "token %d does not fit the schema here",
                        token);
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
