// The logits of a position, computed only as far as a choice needs them.
//
// Every token has a ceiling, an upper bound on its logit. It comes from the screen at first (see
// model/screen/screen.h), and is the logit itself once that row of the head has been read. The
// sampler says which tokens could matter, and those are listed: computed exactly, and sorted. With
// the full head every ceiling is exact from the start, and all else is the same.
#pragma once

#include "generate/instrument.h"
#include "generate/ranking.h"
#include "model/engine.h"
#include "model/screen/query.h"

enum { TRI_MAX_POSITIONS = TRI_SCREEN_MAX_QUERIES }; // that share one reading of the head

// The tokens that could matter: those whose logit is at least `level`, and those whose logit is at
// least `floor` while logit / temperature + noise is at least `score`. Infinity asks for none.
typedef struct tri_need {
    float level, floor;
    double score, temperature;
    uint64_t noise_key;
} tri_need;

typedef struct tri_logits {
    tritium_engine *engine;
    size_t vocab;
    tri_screen_scanner scanner;

    // The positions loaded.
    const float *hidden;
    bool screened;
    float *values; // [TRI_MAX_POSITIONS][vocab]: estimates when screened, else the plain logits
    size_t sharing_stage_1; // how many of the last positions shared one scan of stage 1

    // The position that is open.
    size_t position;
    float *ceilings;    // [vocab]; -infinity for a token that is ruled out or already listed
    uint8_t *precision; // [vocab]
    tritium_token_value *listed; // [vocab]: exact, and in rank order
    size_t listed_count;
    tri_head_counts counts;

    // Scratch.
    tri_top_list *top_lists; // [threads]; the first ends up with the best of all
    uint32_t *found;         // [vocab]
    struct tri_chunk_counts *chunk_counts;
    uint32_t *requested; // [vocab]
    size_t requested_count;
    float *fetched; // [vocab]
} tri_logits;

// Takes its arrays from `layout`.
void tri_logits_init(tri_logits *logits, tritium_engine *engine, tri_layout *layout);

// Reads the screen, or with `in_full` the whole head, once for up to TRI_MAX_POSITIONS states.
tritium_status tri_logits_load(tri_logits *logits, const float *hidden, size_t count, bool in_full,
                               tritium_error *error);

// Opens a loaded position, later than the last one opened. `mask` has a bit for each token that is
// allowed, or is NULL. The `top_count` best estimates are requested.
void tri_logits_open(tri_logits *logits, size_t position, const uint64_t *mask, size_t top_count);

// After tri_logits_fetch, the ceiling of each token requested is its logit, or -infinity if it is
// masked. Until tri_logits_list_top, the caller may change it to any value below infinity.
void tri_logits_request(tri_logits *logits, tritium_token token);
tritium_status tri_logits_fetch(tri_logits *logits, tritium_error *error);
void tri_logits_list_top(tri_logits *logits);

// Lists at least the tokens that `need` names. Its levels are above -infinity.
tritium_status tri_logits_list(tri_logits *logits, const tri_need *need, tritium_error *error);

// What the open position has cost so far, as a share of the bytes of the full head.
double tri_logits_cost(const tri_logits *logits);
