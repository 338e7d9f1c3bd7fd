#include "text/grammar/grammar.h"

#include "base/error.h"

static tritium_status unsupported(tritium_error *error) {
    return TRI_FAIL(error, TRITIUM_UNSUPPORTED, "this build cannot hold a reply to a JSON schema");
}

tritium_status tri_grammar_create(const char *schema, size_t size,
                                  const tritium_tokenizer *tokenizer, tri_grammar **grammar,
                                  tritium_error *error) {
    (void)schema, (void)size, (void)tokenizer;
    *grammar = NULL;
    return unsupported(error);
}

void tri_grammar_destroy(tri_grammar *grammar) { (void)grammar; }

tritium_status tri_grammar_mask(tri_grammar *grammar, uint64_t *mask, size_t vocab_size,
                                tritium_error *error) {
    (void)grammar, (void)mask, (void)vocab_size;
    return unsupported(error);
}

tritium_status tri_grammar_advance(tri_grammar *grammar, tritium_token token,
                                   tritium_error *error) {
    (void)grammar, (void)token;
    return unsupported(error);
}

bool tri_grammar_may_end(const tri_grammar *grammar) { return grammar == NULL; }

bool tri_grammar_is_complete(const tri_grammar *grammar) { return grammar == NULL; }
