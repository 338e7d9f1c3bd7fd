// Tells a reply's reasoning from its answer, token by token. The reasoning comes first, between
// <think> and </think>. Either the prompt or the reply opens it.
#pragma once

#include "text/tokenizer/tokenizer.h"

typedef enum tri_reply_phase {
    TRI_MAY_THINK, // nothing but line breaks so far
    TRI_THINKING,
    TRI_ANSWERING
} tri_reply_phase;

typedef struct tri_reasoning {
    tri_reply_phase phase;
    tritium_token open, close;
    uint64_t tokens;         // between the tags
    bool just_closed;        // by the last token
    bool after_tag;          // line breaks are dropped until other text comes
    size_t held_line_breaks; // dropped if a tag comes next
} tri_reasoning;

// Without `split`, or without tags, the whole reply is the answer.
tri_reasoning tri_reasoning_start(const tritium_model *model, bool split,
                                  const tritium_token *prompt, size_t count);

// What one token adds to the reasoning or to the answer: `line_breaks`, and then `text`.
typedef struct tri_reply_part {
    bool in_reasoning;
    size_t line_breaks;
    tri_span text;
} tri_reply_part;

// Takes the reply's next token, with its text. `last` says that no other will follow.
tri_reply_part tri_reasoning_take(tri_reasoning *reasoning, tritium_token token, tri_span text,
                                  bool last);
