// The state of one reply in progress. generation.c starts and ends it, step.c batches it with
// others, and reply.c turns each prediction into a piece.
#pragma once

#include "generate/draft_model.h"
#include "generate/drafter.h"
#include "generate/pieces.h"
#include "generate/reasoning.h"
#include "model/sequence.h"
#include "text/grammar/grammar.h"
#include "text/stream.h"
#include "text/tools/calls.h"

// A snapshot inside a prompt splits a prefill pass in two, so it must save this many tokens.
enum { TRI_LEAST_SNAPSHOT_SAVING = 64 };

struct tritium_generation {
    tritium_sequence *sequence;
    tritium_generation_options options; // of its pointers only logit_bias is kept, as `biases`
    tritium_token_value *biases;

    // The prompt, then the reply; during a pass, a draft may follow.
    tritium_token *tokens;
    size_t length, prompt_length;
    size_t limit;    // the length at which the reply ends
    size_t computed; // how many of the tokens the sequence holds
    // Positions in the prompt where later prompts are likely to branch off; or 0.
    size_t snapshot_at[4];
    bool skips_end_snapshot; // for a prompt that no later one will extend
    bool for_throughput;     // latency does not matter; the same for all that share a step

    tri_reasoning reasoning;
    tri_text_stream *reasoning_stream; // NULL when there can be no reasoning
    tri_text_stream *answer_stream;
    tri_buffer answer_bytes;   // of the latest token, for `calls`
    tri_buffer text;           // what the latest token released
    tritium_token end_of_turn; // of the caller's chat template, or TRI_NO_TOKEN
    // At most one of these constrains the answer. With tools, `calls` covers any schema too.
    tri_grammar *grammar;
    tri_calls *calls;
    double grammar_seconds;   // spent on its masks, a cost that batching does not share
    tri_buffer stop_tokens;   // as tritium_token; gathered only for a grammar's masks
    tritium_token blank_line; // likewise: two line breaks, or TRI_NO_TOKEN
    tri_drafter drafter;
    tri_draft_model draft_model;
    // Recent bytes read by the screen beyond a full head's, in units of one full head.
    double screen_excess;
    tri_pieces pieces;

    tri_generation_hooks hooks;

    tritium_finish finish;
    tritium_error error;
    bool failure_unreported; // by tritium_step
    uint64_t cached, drafted, accepted;
    tri_head_counts head;
};

static inline bool tri_generation_is_constrained(const tritium_generation *generation) {
    return generation->grammar || generation->calls;
}

static inline tritium_engine *tri_generation_engine(const tritium_generation *generation) {
    return generation->sequence->engine;
}

// Fills `options` from `theirs`, which may be NULL, and checks them. Pointers stay the caller's.
tritium_status tri_generation_options_import(const tritium_model *model,
                                             const tritium_generation_options *theirs,
                                             tritium_generation_options *options,
                                             tritium_error *error);

// ---- From a prediction to a piece: a score for the prompt, or the reply's next token ----

bool tri_is_stop_token(const tritium_generation *generation, tritium_token token);

// Whether a prediction's logits are still needed, and whether they are needed in full.
bool tri_prediction_is_wanted(const tri_prediction *prediction);
bool tri_prediction_needs_full_head(const tri_prediction *prediction);

// Scores a token of the prompt, or chooses one of the reply, from position `slot` of the chooser's
// logits. If the token differs from the draft, the rest of the draft is discarded.
tritium_status tri_prediction_use(const tri_prediction *prediction, size_t slot,
                                  tritium_error *error);
