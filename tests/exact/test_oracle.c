// The oracle against every kernel set, for every option of a model; and its report of a fault.
#include <glob.h>
#include <libgen.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "backend/cpu/cpu.h"
#include "exact/made_model.h"
#include "exact/runs.h"
#include "model/family.h"
#include "model/sequence.h"
#include "oracle/compare.h"
#include "oracle/oracle.h"

static void check_every_kernel(const tritium_model *model, const char *numerics, const char *kv,
                               size_t tokens, size_t steps) {
    answer expected = ask_oracle(model, numerics, kv, 0, tokens);
    for (size_t i = 0; (expected.options.kernel = kernel_at(i)); i++)
        check_run(&expected, &expected.options, steps);
    free(expected.logits);
}

static void check_every_mode(const tritium_model *model, size_t tokens) {
    tri_numerics highest = TRI_REFERENCE;
    assert_ok(tri_numerics_choose(NULL, &model->config, &model->weights, &highest, &test_error));
    for (tri_numerics mode = TRI_REFERENCE; mode <= highest; mode++) {
        check_every_kernel(model, tri_numerics_name(mode), "f16", tokens, 2);
        check_every_kernel(model, tri_numerics_name(mode), "f32", tokens, 2);
        check_every_kernel(model, tri_numerics_name(mode), "q8", tokens, 2);
    }
}

static void made_models_with_every_option(void **state) {
    (void)state;
    for (size_t i = 0; recipe_at(i); i++) {
        tritium_model *model = make_model(recipe_at(i));
        check_every_mode(model, 13);
        free_made_model(model);
    }
    for (size_t i = 0; kernel_at(i); i++) print_message("equal to the oracle: %s\n", kernel_at(i));
}

// The steps cross from the second span into the third.
static void made_model_over_three_spans(void **state) {
    (void)state;
    tritium_model *model = make_model(recipe_named("narrow"));
    check_every_kernel(model, NULL, "f16", 2 * TRI_SPAN + 3, 6);
    check_every_kernel(model, NULL, "f32", 2 * TRI_SPAN + 3, 6);
    check_every_kernel(model, NULL, "q8", 2 * TRI_SPAN + 3, 6);
    free_made_model(model);
}

static void checkpoints_of_every_family(void **state) {
    (void)state;
    glob_t found;
    const char *pattern =
        TEST_DATA "/{{tiny/packed,shapes/*}/config.json,bonsai/*/{Q2_0.gguf,*/*.gguf}}";
    assert_int_equal(glob(pattern, GLOB_BRACE, NULL, &found), 0);
    bool seen[8] = {0};
    for (size_t i = 0; i < found.gl_pathc; i++) {
        char *path = found.gl_pathv[i];
        tritium_model *model = open_checkpoint(strstr(path, ".gguf") ? path : dirname(path));
        check_every_mode(model, 11);
        for (size_t f = 0; tri_family_at(f); f++)
            seen[f] |= model->config.traits == tri_family_at(f);
        tritium_model_close(model);
    }
    globfree(&found);
    for (size_t f = 0; tri_family_at(f); f++)
        if (!seen[f]) fail_msg("no checkpoint of the family %s", tri_family_at(f)->name);
}

// ---- Magnitudes ----

typedef struct gated_peak {
    const tri_layer *layer;
    int32_t gate[4096];
    double peak; // of relu(gate)^2 * up, in integers
} gated_peak;

static void watch_gated(void *context, size_t layer, const tri_ternary *matrix, const void *results,
                        size_t tokens) {
    (void)layer;
    const int32_t *sums = results;
    gated_peak *watch = context;
    for (size_t i = 0; i < tokens * matrix->rows; i++) {
        if (matrix == &watch->layer->mlp.gate.ternary) watch->gate[i] = sums[i];
        if (matrix == &watch->layer->mlp.up.ternary && watch->gate[i] > 0)
            watch->peak = fmax(watch->peak, pow(watch->gate[i], 2) * abs(sums[i]));
    }
}

// The residual stream starts at the outlier. That also bounds the scale of gate and up from below,
// since the rms of 256 elements, the others under 1/20 of it, is under 1/12 of it.
static void made_model_reaches_the_magnitudes_of_2b4t(void **state) {
    (void)state;
    const recipe *r = recipe_named("2B4T's magnitudes");
    tritium_model *model = make_model(r);
    const tritium_token tokens[] = {2, 3, 4};
    gated_peak watch = {.layer = model->weights.layers};
    const tri_oracle oracle = {&model->config, &model->weights, TRI_INTMLP,
                               TRI_KV_F16,     watch_gated,     &watch};
    float *logits = new_logits(model, 3);
    assert_ok(tri_oracle_logits(&oracle, tokens, 3, logits, &test_error));
    assert_true(tri_float_at(tri_dense_row(&model->weights.embedding.dense, 2), TRI_F32, 0) >=
                138000);
    assert_true(watch.peak * pow(12.0 / 127 * r->mlp_scale, 3) >= 1.5e10);
    free(logits);
    free_made_model(model);
}

static void made_keys_too_large_for_f16_are_an_error_in_both(void **state) {
    (void)state;
    recipe r = *recipe_named("narrow");
    r.key_scale = 1e5F;
    tritium_model *model = make_model(&r);
    const tritium_token tokens[] = {5, 6, 7};
    float *logits = new_logits(model, 3);
    tritium_engine_options options = {.size = sizeof options, .threads = 1};
    for (size_t i = 0; (options.kernel = kernel_at(i)); i++) {
        tritium_sequence *sequence = open_run(model, &options);
        const tri_oracle oracle = tri_oracle_like(sequence->engine);
        assert_fails(tri_oracle_logits(&oracle, tokens, 3, logits, &test_error), TRITIUM_OVERFLOW,
                     "f32");
        assert_fails(tritium_sequence_append(sequence, tokens, 3, logits, 3, &test_error),
                     TRITIUM_OVERFLOW, "f32");
        close_run(sequence);
    }
    check_every_kernel(model, NULL, "f32", 12, 2);
    check_every_kernel(model, NULL, "q8", 12, 2);
    free(logits);
    free_made_model(model);
}

// ---- The report ----

// A multiplier that gets one sum wrong.
typedef struct faulty_multiplier {
    tri_multiplier base;
    tri_multiplier *sound;
    const tri_ternary *matrix;
    size_t token, row;
} faulty_multiplier;

static tritium_status multiply_wrongly(tri_multiplier *multiplier, const tri_codes *input,
                                       const tri_product *products, size_t count,
                                       tritium_error *error) {
    const faulty_multiplier *fault = (const faulty_multiplier *)multiplier;
    const tritium_status status =
        fault->sound->multiply(fault->sound, input, products, count, error);
    for (size_t i = 0; i < count; i++)
        if (products[i].weights == fault->matrix && fault->token < input->tokens)
            products[i].sums[fault->token * fault->matrix->rows + fault->row] += 1;
    return status;
}

static const tritium_engine_options ONE_THREAD = {.size = sizeof ONE_THREAD, .threads = 1};
static const tritium_token TEXT[] = {9, 8, 7, 6, 5, 4};

static void assert_report(tritium_engine *engine, const char *phrase) {
    tri_comparison comparison;
    assert_ok(tri_oracle_compare(engine, TEXT, TRI_COUNT(TEXT), &comparison, &test_error));
    assert_false(comparison.equal);
    if (!strstr(comparison.difference, phrase))
        fail_msg("\"%s\" lacks \"%s\"", comparison.difference, phrase);
}

static void report_names_the_first_layer_projection_and_row(void **state) {
    (void)state;
    tritium_model *model = make_model(recipe_named("narrow"));
    tritium_sequence *sequence = open_run(model, &ONE_THREAD);
    tritium_engine *engine = sequence->engine;
    tri_cpu_backend *cpu = tri_cpu_of(engine->backend);
    static const char *const names[] = {"q", "k", "v", "o", "gate", "up", "down"};
    for (size_t i = 0; i < model->config.layers * 7; i++) {
        tri_named_projection all[TRI_MAX_LAYER_PROJECTIONS];
        assert_int_equal(tri_layer_projections(&model->weights.layers[i / 7], all), 7);
        faulty_multiplier fault = {{.multiply = multiply_wrongly},
                                   cpu->multiplier,
                                   &all[i % 7].projection->ternary,
                                   3,
                                   i + 2};
        char phrase[80];
        snprintf(phrase, sizeof phrase, "layer %zu, projection %s, row %zu, at position 3:", i / 7,
                 names[i % 7], fault.row);
        cpu->multiplier = &fault.base;
        assert_report(engine, phrase);
        cpu->multiplier = fault.sound;
    }

    tri_comparison comparison;
    assert_ok(tri_oracle_compare(engine, TEXT, TRI_COUNT(TEXT), &comparison, &test_error));
    assert_true(comparison.equal);
    const uint64_t all = TRI_COUNT(TEXT) * 2 * (40 + 20 + 20 + 40 + 70 + 70 + 40);
    assert_in_range(comparison.sums, all - engine->profile.rows_skipped, all - 1);
    assert_int_equal(comparison.logits, TRI_COUNT(TEXT) * model->config.vocab);
    assert_null(engine->backend->observer);
    close_run(sequence);
    free_made_model(model);
}

// Only the last token is decoded alone, and so only it can meet a wrong transpose.
static void report_covers_the_skipping_of_zeros(void **state) {
    (void)state;
    tritium_model *model = make_model(recipe_named("ragged"));
    tritium_sequence *sequence = open_run(model, &ONE_THREAD);
    tri_ternary *transposed = &model->weights.layers[1].mlp.down.transposed;
    transposed->beats = model->weights.layers[0].mlp.down.transposed.beats;
    assert_report(sequence->engine, "layer 1, projection down, row 0, at position 5:");
    close_run(sequence);
    free_made_model(model);
}

// The last bit of each call's first logit.
static void dense_wrongly(const tri_dense_task *task) {
    tri_kernels_at(0)->dense(task);
    task->out[0] = nextafterf(task->out[0], INFINITY);
}

static void report_names_the_head(void **state) {
    (void)state;
    tritium_model *model = make_model(recipe_named("narrow"));
    tritium_sequence *sequence = open_run(model, &ONE_THREAD);
    tri_kernels faulty = *sequence->engine->kernels;
    faulty.dense = dense_wrongly;
    tri_cpu_of(sequence->engine->backend)->setup.kernels = &faulty;
    assert_report(sequence->engine, "the head, row 0, at position 0:");
    close_run(sequence);
    free_made_model(model);
}

static void report_refuses_tokens_that_the_model_cannot_read(void **state) {
    (void)state;
    tritium_model *model = make_model(recipe_named("narrow"));
    const tri_oracle oracle = {&model->config, &model->weights, .kv_type = TRI_KV_F32};
    static const tritium_token tokens[513] = {67, -1};
    assert_fails(tri_oracle_logits(&oracle, tokens, 1, NULL, &test_error), TRITIUM_BAD_ARGUMENT,
                 "token 67");
    assert_fails(tri_oracle_logits(&oracle, tokens + 1, 1, NULL, &test_error), TRITIUM_BAD_ARGUMENT,
                 "token -1");
    assert_fails(tri_oracle_logits(&oracle, tokens, 513, NULL, &test_error), TRITIUM_CONTEXT_FULL,
                 "512");
    assert_fails(tri_oracle_compare(NULL, tokens, 0, NULL, &test_error), TRITIUM_BAD_ARGUMENT,
                 "nothing to compare");
    free_made_model(model);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(made_models_with_every_option),
        cmocka_unit_test(made_model_over_three_spans),
        cmocka_unit_test(made_model_reaches_the_magnitudes_of_2b4t),
        cmocka_unit_test(made_keys_too_large_for_f16_are_an_error_in_both),
        cmocka_unit_test(checkpoints_of_every_family),
        cmocka_unit_test(report_names_the_first_layer_projection_and_row),
        cmocka_unit_test(report_covers_the_skipping_of_zeros),
        cmocka_unit_test(report_names_the_head),
        cmocka_unit_test(report_refuses_tokens_that_the_model_cannot_read),
    };
    choose_tests(argc, argv);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
