// The runtime runs first and its sums are kept. The oracle then compares them in the order of the
// forward pass, so the first difference that it finds is the cause of the others.
#include "oracle/compare.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/memory.h"
#include "oracle/oracle.h"

enum { PROJECTIONS = TRI_MAX_LAYER_PROJECTIONS };

// What the runtime computed for one projection of one layer.
typedef struct record {
    const char *name;
    const tri_ternary *matrix;
    int32_t *sums;        // [tokens][matrix->rows]; with group scales, the bits of the f32 results
    size_t tokens;        // seen so far
    const int32_t *gates; // for a squared ReLU's `up` with one scale: the gate's sums
} record;

typedef struct trial {
    const tri_config *config;
    size_t tokens;
    record *records; // [layers][PROJECTIONS]
    float *runtime_logits, *oracle_logits;
    tri_comparison *result;
} trial;

// True for the first difference only, which the caller then describes.
static bool first_difference(tri_comparison *result) {
    const bool first = result->equal;
    result->equal = false;
    return first;
}

static size_t projection_of(const trial *t, size_t layer, const tri_ternary *matrix) {
    size_t which = 0;
    while (which + 1 < PROJECTIONS && t->records[layer * PROJECTIONS + which].matrix != matrix)
        which++;
    return which;
}

static void keep_sums(void *context, size_t layer, const tri_ternary *matrix, const void *sums,
                      size_t tokens) {
    const trial *t = context;
    record *kept = &t->records[layer * PROJECTIONS + projection_of(t, layer, matrix)];
    if (kept->matrix == matrix && kept->tokens + tokens <= t->tokens)
        memcpy(kept->sums + kept->tokens * matrix->rows, sums,
               tokens * matrix->rows * sizeof *kept->sums);
    kept->tokens += tokens;
}

static void describe_difference(tri_comparison *result, size_t layer, const record *kept, size_t at,
                                int32_t oracle) {
    const int32_t runtime = kept->sums[at];
    const size_t rows = kept->matrix->rows;
    const bool grouped = kept->matrix->group > 0;
    snprintf(result->difference, sizeof result->difference,
             "layer %zu, projection %s, row %zu, at position %zu: the runtime's %s is %.9g and the "
             "oracle's %.9g",
             layer, kept->name, at % rows, at / rows, grouped ? "result" : "sum",
             grouped ? (double)tri_f32_from_bits((uint32_t)runtime) : runtime,
             grouped ? (double)tri_f32_from_bits((uint32_t)oracle) : oracle);
}

// The gates have been compared by now.
static bool was_skipped(const record *kept, size_t at) {
    return kept->gates && kept->gates[at] <= 0 && kept->sums[at] == 0;
}

static void compare_sums(void *context, size_t layer, const tri_ternary *matrix, const void *sums,
                         size_t tokens) {
    const trial *t = context;
    tri_comparison *result = t->result;
    const record *kept = &t->records[layer * PROJECTIONS + projection_of(t, layer, matrix)];
    if (kept->tokens != tokens && first_difference(result))
        snprintf(result->difference, sizeof result->difference,
                 "layer %zu, projection %s: the runtime computed it for %zu tokens, not %zu", layer,
                 kept->name, kept->tokens, tokens);
    for (size_t i = 0; i < tokens * matrix->rows; i++) {
        int32_t sum;
        memcpy(&sum, (const char *)sums + i * sizeof sum, sizeof sum);
        if (kept->sums[i] != sum && was_skipped(kept, i)) continue;
        if (kept->sums[i] != sum && first_difference(result))
            describe_difference(result, layer, kept, i, sum);
        result->sums++;
    }
}

static void compare_logits(const trial *t) {
    tri_comparison *result = t->result;
    const size_t vocab = t->config->vocab;
    for (size_t i = 0; i < t->tokens * vocab; i++) {
        const float runtime = t->runtime_logits[i], oracle = t->oracle_logits[i];
        if (tri_f32_bits(runtime) != tri_f32_bits(oracle) && first_difference(result))
            snprintf(result->difference, sizeof result->difference,
                     "the head, row %zu, at position %zu: the runtime's logit is %.9g and the "
                     "oracle's %.9g, though every projection's sums agree",
                     i % vocab, i / vocab, (double)runtime, (double)oracle);
    }
    result->logits = t->tokens * vocab;
}

static bool allocate(trial *t, const tri_weights *weights) {
    t->runtime_logits = tri_alloc(t->tokens, t->config->vocab * sizeof(float));
    t->oracle_logits = tri_alloc(t->tokens, t->config->vocab * sizeof(float));
    t->records = tri_alloc(t->config->layers, PROJECTIONS * sizeof(record));
    if (!t->runtime_logits || !t->oracle_logits || !t->records) return false;
    for (size_t layer = 0; layer < t->config->layers; layer++) {
        tri_named_projection all[PROJECTIONS];
        const size_t count = tri_layer_projections(&weights->layers[layer], all);
        for (size_t which = 0; which < count; which++) {
            record *kept = &t->records[layer * PROJECTIONS + which];
            kept->name = all[which].name;
            kept->matrix = &all[which].projection->ternary;
            kept->sums = tri_alloc(t->tokens, kept->matrix->rows * sizeof(int32_t));
            if (!kept->sums) return false;
            if (all[which].projection == &weights->layers[layer].mlp.up &&
                t->config->activation == TRI_RELU2 && !kept->matrix->group &&
                !kept[-1].matrix->group)
                kept->gates = kept[-1].sums;
        }
    }
    return true;
}

static void release(const trial *t) {
    for (size_t i = 0; t->records && i < t->config->layers * PROJECTIONS; i++)
        free(t->records[i].sums);
    free(t->records);
    free(t->oracle_logits);
    free(t->runtime_logits);
}

static tritium_status run_engine(trial *t, tritium_engine *engine, const tritium_token *tokens,
                                 tritium_error *error) {
    tritium_sequence *sequence = NULL;
    TRI_TRY(tritium_sequence_create(engine, &sequence, error));
    tri_observer_fn *const observer = engine->backend->observer;
    void *const observer_context = engine->backend->observer_context;
    engine->backend->observer = keep_sums;
    engine->backend->observer_context = t;

    const size_t last = t->tokens - 1;
    tritium_status status = TRITIUM_OK;
    if (last > 0)
        status = tritium_sequence_append(sequence, tokens, last, t->runtime_logits, last, error);
    if (status == TRITIUM_OK)
        status = tritium_sequence_append(sequence, tokens + last, 1,
                                         t->runtime_logits + last * t->config->vocab, 1, error);

    engine->backend->observer = observer;
    engine->backend->observer_context = observer_context;
    tritium_sequence_destroy(sequence);
    return status;
}

static tritium_status run_both(trial *t, tritium_engine *engine, const tritium_token *tokens,
                               tritium_error *error) {
    if (!allocate(t, engine->weights)) return TRI_NO_MEMORY(error, "the sums to compare");
    TRI_TRY(run_engine(t, engine, tokens, error));

    tri_oracle oracle = tri_oracle_like(engine);
    oracle.observer = compare_sums;
    oracle.observer_context = t;
    TRI_TRY(tri_oracle_logits(&oracle, tokens, t->tokens, t->oracle_logits, error));
    compare_logits(t);
    return TRITIUM_OK;
}

tritium_status tri_oracle_compare(tritium_engine *engine, const tritium_token *tokens, size_t count,
                                  tri_comparison *comparison, tritium_error *error) {
    if (count == 0)
        return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT, "there is nothing to compare; give a token");
    *comparison = (tri_comparison){.equal = true};
    trial t = {.config = engine->config, .tokens = count, .result = comparison};
    const tritium_status status = run_both(&t, engine, tokens, error);
    release(&t);
    return status;
}
