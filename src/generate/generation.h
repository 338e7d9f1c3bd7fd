// One reply in progress. generation.c starts and ends it, step.c fits it into shared passes, and
// reply.c turns each of its outputs into a piece.
#pragma once

#include "generate/drafter.h"
#include "generate/pieces.h"
#include "model/sequence.h"
#include "text/grammar/grammar.h"
#include "text/stream.h"

struct tritium_generation {
    tritium_sequence *sequence;
    tritium_generation_options options; // of its pointers only logit_bias is kept, as `biases`
    tritium_token_value *biases;

    // The prompt, then the reply; during a pass, a draft may follow.
    tritium_token *tokens;
    size_t length, prompt_length;
    size_t limit; // the length at which the reply ends
    size_t read;  // how many of them the sequence holds

    tri_text_stream *stream;
    tri_buffer text; // what the latest token released
    tri_grammar *grammar;
    tri_buffer stop_tokens; // as tritium_token; gathered only for a grammar's masks
    tri_drafter drafter;
    double screen_debt; // in full heads: what the screen has lately cost beyond one a token
    tri_pieces pieces;

    const tritium_token *forced; // see bench.h
    const tritium_token *forced_drafts;

    tritium_finish finish;
    tritium_error error;
    bool failure_unreported; // by tritium_step
    uint64_t cached, drafted, accepted;
    tri_head_counts head;
};

static inline tritium_engine *tri_generation_engine(const tritium_generation *generation) {
    return generation->sequence->engine;
}

bool tri_is_stop_token(const tritium_model *model, tritium_token token);

// Ends it with the failure that `generation->error` describes.
void tri_generation_fail(tritium_generation *generation);

// Whether an output's logits are still of use, and whether they are needed in full.
bool tri_output_is_wanted(const tri_output *output);
bool tri_output_needs_full_head(const tri_output *output);

// Scores a token of the prompt, or chooses one of the reply, from position `slot` of the chooser's
// logits. What the sequence has read of a draft that turns out wrong is forgotten.
tritium_status tri_output_use(const tri_output *output, size_t slot, tritium_error *error);
