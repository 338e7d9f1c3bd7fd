// Constrained decoding of one reply with a JSON schema. Every text that it allows can be completed
// to a document that fits. docs/structured-output.md lists the keywords and the limits.
#pragma once

#include "tritium.h"

typedef struct tri_grammar tri_grammar; // belongs to one thread at a time

// A schema that is malformed or that nothing fits is TRITIUM_BAD_ARGUMENT; a keyword that cannot be
// enforced is TRITIUM_UNSUPPORTED, unless `lenient`. The tokenizer must outlive the grammar.
tritium_status tri_grammar_create(const char *schema, size_t size, bool lenient,
                                  const tritium_tokenizer *tokenizer, tri_grammar **grammar,
                                  tritium_error *error);
void tri_grammar_destroy(tri_grammar *grammar);

// The keywords that leniency left out, as in "not, pattern", or NULL. The text holds only our own
// names for them, so it is safe in an HTTP header.
const char *tri_grammar_unenforced(const tri_grammar *grammar);

// Fills ceil(vocab_size / 64) words: bit t % 64 of word t / 64 says whether token t may come next.
// Tokens without text, stop tokens among them, are never set: see tri_grammar_may_end. At least one
// bit is set unless the document is complete; otherwise this fails.
tritium_status tri_grammar_mask(tri_grammar *grammar, uint64_t *mask, size_t vocab_size,
                                tritium_error *error);

// Writes at most `max_count` tokens that spell the text which the schema forces next, and returns
// how many. They are a draft: the model may spell that text in other tokens.
size_t tri_grammar_draft(tri_grammar *grammar, tritium_token *tokens, size_t max_count);

// Reads the next token. One that is not allowed is an error, and leaves the state as it was.
tritium_status tri_grammar_advance(tri_grammar *grammar, tritium_token token, tritium_error *error);

// The text so far is a whole document, so a stop token may come next. More might too: "12", "123".
bool tri_grammar_may_end(const tri_grammar *grammar);

// The text so far is a whole document, and nothing can follow it.
bool tri_grammar_is_complete(const tri_grammar *grammar);
