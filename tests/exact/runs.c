#include "exact/runs.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/random.h"
#include "model/sequence.h"
#include "oracle/compare.h"
#include "oracle/oracle.h"

void draw_tokens(const tritium_model *model, uint64_t seed, tritium_token *tokens, size_t count) {
    const size_t plain = seed == 0 ? 2 : 0;
    for (size_t i = 0; i < count; i++)
        tokens[i] = (tritium_token)(i < plain ? i : tri_random_next(&seed) % model->config.vocab);
}

float *new_logits(const tritium_model *model, size_t positions) {
    float *logits = tri_alloc(positions * model->config.vocab, sizeof *logits);
    assert_non_null(logits);
    return logits;
}

tritium_sequence *open_run(const tritium_model *model, const tritium_engine_options *options) {
    tritium_engine *engine = NULL;
    tritium_sequence *sequence = NULL;
    assert_ok(tritium_engine_create(model, options, &engine, &test_error));
    assert_ok(tritium_sequence_create(engine, &sequence, &test_error));
    return sequence;
}

void close_run(tritium_sequence *sequence) {
    tritium_engine *engine = sequence->engine;
    tritium_sequence_destroy(sequence);
    tritium_engine_destroy(engine);
}

answer ask_oracle(const tritium_model *model, const char *numerics, const char *kv, uint64_t seed,
                  size_t count) {
    answer a = {.model = model,
                .options = {.size = sizeof a.options, .threads = 1, .numerics = numerics, .kv = kv},
                .count = count,
                .logits = new_logits(model, count)};
    draw_tokens(model, seed, a.tokens, count);
    tritium_sequence *sequence = open_run(model, &a.options);
    const tri_oracle oracle = tri_oracle_like(sequence->engine);
    assert_ok(tri_oracle_logits(&oracle, a.tokens, count, a.logits, &test_error));
    close_run(sequence);
    return a;
}

void assert_answer(const answer *expected, tritium_engine *engine, const float *logits,
                   size_t first, size_t count) {
    const size_t vocab = expected->model->config.vocab;
    if (memcmp(logits, expected->logits + first * vocab, count * vocab * sizeof *logits) == 0)
        return;
    tritium_engine_options o = TRITIUM_INIT(tritium_engine_options);
    tritium_engine_describe(engine, &o);
    tri_comparison comparison;
    assert_ok(
        tri_oracle_compare(engine, expected->tokens, first + count, &comparison, &test_error));
    fail_msg("logits differ from the oracle's in positions %zu to %zu (hidden size %zu, kernel %s, "
             "%s, KV %s, %u threads, batch %u): %s",
             first, first + count - 1, expected->model->config.hidden, o.kernel, o.numerics, o.kv,
             o.threads, o.batch,
             comparison.equal ? "only under this schedule" : comparison.difference);
}

void append_and_check(const answer *expected, tritium_sequence *sequence, size_t count,
                      size_t outputs) {
    const size_t first = sequence->length;
    assert_true(first + count <= expected->count);
    float *logits = new_logits(expected->model, outputs);
    assert_ok(tritium_sequence_append(sequence, expected->tokens + first, count, logits, outputs,
                                      &test_error));
    assert_answer(expected, sequence->engine, logits, first + count - outputs, outputs);
    free(logits);
}

void check_run(const answer *expected, const tritium_engine_options *options, size_t steps) {
    tritium_sequence *sequence = open_run(expected->model, options);
    const size_t prompt = expected->count - steps;
    if (prompt > 0) append_and_check(expected, sequence, prompt, prompt);
    for (size_t i = 0; i < steps; i++) append_and_check(expected, sequence, 1, 1);
    close_run(sequence);
}

const char *kernel_at(size_t index) {
    const char *name;
    for (size_t i = 0; (name = tritium_kernel_name(i, NULL)); i++)
        if (kernel_runs(name) && index-- == 0) return name;
    return NULL;
}

void choose_tests(int argc, char **argv) {
    if (argc > 1) cmocka_set_test_filter(argv[1]);
}
