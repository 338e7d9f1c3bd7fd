// Constrained decoding for an answer that may call tools: a call must name an offered function and
// fit its schema. Also parses the answer into content and calls. The functions that share a name
// with those of grammar.h work in the same way.
#pragma once

#include "text/tools/tool_set.h"

typedef struct tri_calls tri_calls; // belongs to one thread at a time

// `set` has at least one tool, and is not kept. An answer without calls must fit `schema`, unless
// that is NULL. The tokenizer must outlive the result.
tritium_status tri_calls_create(const tri_tool_set *set, tri_call_form form, const char *schema,
                                bool lenient_schema, const tritium_tokenizer *tokenizer,
                                tri_calls **calls, tritium_error *error);
void tri_calls_destroy(tri_calls *calls);

const char *tri_calls_unenforced(const tri_calls *calls);
tritium_status tri_calls_mask(tri_calls *calls, uint64_t *mask, size_t vocab_size,
                              tritium_error *error);
size_t tri_calls_draft(tri_calls *calls, tritium_token *tokens, size_t max_count);
bool tri_calls_may_end(const tri_calls *calls);

// What some text adds to the answer, in this order. It is valid until the next is read.
typedef struct tri_call_delta {
    tri_span content;   // may end inside a character
    const char *name;   // of a call that begins, or NULL
    tri_span arguments; // more of the latest call's: JSON text, in whole characters
    bool complete;      // nothing can follow
} tri_call_delta;

// Reads the answer's next bytes, which hold at most one call's name or arguments. `last` says that
// no others will follow. After a failure, `calls` is good only for destroying.
tritium_status tri_calls_read(tri_calls *calls, tri_span text, bool last, tri_call_delta *delta,
                              tritium_error *error);

// How many calls have been read to their end.
size_t tri_calls_completed(const tri_calls *calls);
