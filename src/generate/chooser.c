#include "generate/chooser.h"

#include "base/elementary.h"
#include "base/error.h"
#include "base/memory.h"

enum {
    GREEDY_TOP_COUNT = 8,
    SUM_RUN = 1024 // tokens whose share of a softmax is summed as one part
};

// Terms below e^-40 of the largest cannot move an f32 log-probability.
static const double NEGLIGIBLE = -40;

static void lay_out(tri_chooser *chooser, tritium_engine *engine, tri_layout *layout) {
    const size_t vocab = engine->config->vocab;
    tri_layout_array(layout, 1, sizeof *chooser); // the chooser itself comes first
    chooser->occurrences = tri_layout_array(layout, vocab, sizeof *chooser->occurrences);
    chooser->mask = tri_layout_array(layout, tri_ceil_div(vocab, 64), sizeof *chooser->mask);
    chooser->partial_sums =
        tri_layout_array(layout, tri_ceil_div(vocab, SUM_RUN), sizeof *chooser->partial_sums);
    chooser->segments = tri_layout_array(layout, engine->batch, sizeof *chooser->segments);
    chooser->owners = tri_layout_array(layout, engine->batch, sizeof(tritium_generation *));
    chooser->predictions = tri_layout_array(layout, engine->batch, sizeof *chooser->predictions);
    tri_logits_init(&chooser->logits, engine, layout);
}

tritium_status tri_chooser_ensure(tritium_engine *engine, tritium_error *error) {
    if (engine->chooser) return TRITIUM_OK;
    tri_layout measured = {0};
    lay_out(&(tri_chooser){0}, engine, &measured);
    engine->chooser = tri_alloc_aligned(measured.size, 1);
    if (!engine->chooser) return TRI_NO_MEMORY(error, "sampling");
    lay_out(tri_chooser_of(engine), engine, &(tri_layout){.block = engine->chooser});
    return TRITIUM_OK;
}

tritium_status tri_choose(tri_chooser *chooser, size_t slot,
                          const tritium_generation_options *options, const tri_history *history,
                          const uint64_t *mask, tritium_token *token, tritium_error *error) {
    tri_logits *logits = &chooser->logits;
    const bool plain = options->temperature == 0 && !tri_penalties_in_use(options);
    tri_logits_open(logits, slot, mask, plain ? GREEDY_TOP_COUNT : TRI_MAX_TOP_LIST);
    tri_penalties_request(logits, options, history);
    TRI_TRY(tri_logits_fetch(logits, error));
    tri_penalties_apply(logits->ceilings, options, history, chooser->occurrences);
    tri_logits_list_top(logits);
    return tri_sample(logits, options, history->length, token, error);
}

typedef struct softmax {
    const float *logits;
    size_t vocab;
    double peak;
    double *partial_sums;
} softmax;

static void sum_run(void *context, size_t run, size_t worker) {
    (void)worker;
    const softmax *job = context;
    double sum = 0;
    for (size_t i = run * SUM_RUN; i < tri_min((run + 1) * SUM_RUN, job->vocab); i++) {
        const double exponent = job->logits[i] - job->peak;
        if (exponent >= NEGLIGIBLE) sum += tri_exp(exponent);
    }
    job->partial_sums[run] = sum;
}

tri_logprobs tri_score(tri_chooser *chooser, size_t slot, tritium_token token, size_t top_count) {
    tri_logits *logits = &chooser->logits;
    tri_logits_open(logits, slot, NULL, tri_max(top_count, 1));
    tri_logits_list_top(logits);

    softmax job = {logits->values + slot * logits->vocab, logits->vocab, logits->listed[0].value,
                   chooser->partial_sums};
    const size_t runs = tri_ceil_div(logits->vocab, SUM_RUN);
    tri_pool_run(logits->engine->pool, runs, sum_run, &job);
    double sum = 0;
    for (size_t run = 0; run < runs; run++) sum += job.partial_sums[run];
    const double log_sum = tri_log(sum);

    tri_logprobs scores = {.logprob = (float)((job.logits[token] - job.peak) - log_sum),
                           .top_count = tri_min(top_count, logits->listed_count)};
    for (size_t i = 0; i < scores.top_count; i++)
        scores.top[i] = (tritium_token_value){
            logits->listed[i].token, (float)((logits->listed[i].value - job.peak) - log_sum)};
    return scores;
}
