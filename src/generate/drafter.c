#include "generate/drafter.h"

#include <math.h>

enum { LONGEST_MATCH = 32 };

// Matches are classed by length, and each class starts from a cautious guess at its hit rate.
static const struct {
    size_t shortest;
    float hit_rate;
} CLASSES[TRI_MATCH_CLASSES] = {{1, 0.1F},  {2, 0.25F}, {3, 0.45F},
                                {4, 0.65F}, {6, 0.8F},  {12, 0.9F}};

static const float LEARNING_RATE = 0.125F;

// The cost of one more token in a pass, as a share of a one-token pass. It is an overestimate even
// for a compute-bound CPU, so that the time budget below is never too generous.
static const float EXTRA_TOKEN_COST = 0.5F;

// The time budget is counted in one-token passes. A drafted token takes its cost from it, an
// accepted token adds one, and each token of the reply adds a small allowance.
static const float ALLOWANCE = 0.02F;
static const float FIRST_BUDGET = 0.5F;
static const float MAX_BUDGET = 12;

static size_t class_of(size_t match) {
    size_t index = TRI_MATCH_CLASSES - 1;
    while (match < CLASSES[index].shortest) index--;
    return index;
}

// Finds the longest earlier run that equals the context's ending. A tie goes to the latest.
static void find_match(tri_drafter *drafter, const tritium_token *tokens, size_t length) {
    drafter->match = 0;
    for (size_t end = length - 1; end > 0 && drafter->match < LONGEST_MATCH; end--) {
        size_t match = 0;
        while (match < end && match < LONGEST_MATCH &&
               tokens[end - 1 - match] == tokens[length - 1 - match])
            match++;
        if (match <= drafter->match) continue;
        drafter->match = match;
        drafter->source = end;
    }
}

tri_drafter tri_drafter_start(const tritium_token *tokens, size_t length) {
    tri_drafter drafter = {.time_budget = FIRST_BUDGET};
    for (size_t i = 0; i < TRI_MATCH_CLASSES; i++) drafter.hit_rate[i] = CLASSES[i].hit_rate;
    find_match(&drafter, tokens, length);
    return drafter;
}

void tri_drafter_observe(tri_drafter *drafter, const tritium_token *tokens, size_t length,
                         bool accepted) {
    drafter->time_budget =
        fminf(drafter->time_budget + ALLOWANCE + (accepted ? 1.0F : 0.0F), MAX_BUDGET);
    const bool hit = drafter->match > 0 && tokens[drafter->source] == tokens[length - 1];
    if (drafter->match > 0) {
        float *rate = &drafter->hit_rate[class_of(drafter->match)];
        *rate += LEARNING_RATE * ((hit ? 1.0F : 0.0F) - *rate);
    }
    if (hit) { // the match has grown by one, and no other can have grown by more
        drafter->source++;
        drafter->match++;
    } else {
        find_match(drafter, tokens, length);
    }
}

// A batch of replies already shares the fixed cost of a pass, so an accepted token saves less.
static float cost_in_batch(size_t replies) {
    const float pass = 1 + EXTRA_TOKEN_COST * (float)(replies - 1);
    return EXTRA_TOKEN_COST * (float)replies / pass;
}

size_t tri_drafter_propose(tri_drafter *drafter, tritium_token *tokens, size_t length, size_t most,
                           size_t replies) {
    if (drafter->match == 0) return 0;
    const float cost = cost_in_batch(replies);
    size_t count = 0;
    float chance = 1;
    for (; count < most && drafter->time_budget >= cost; count++) {
        chance *= drafter->hit_rate[class_of(drafter->match + count)];
        if (chance < cost) break;
        // The source may run on into the draft itself, which continues a repetition.
        tokens[length + count] = tokens[drafter->source + count];
        drafter->time_budget -= cost;
    }
    return count;
}
