// Whole models, on whichever driver is found: a GPU's, or the stand-in. The argument, if any, is a
// pattern of the tests to run.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "cuda/twins.h"
#include "exact/frozen.h"
#include "model/sequence.h"
#include "oracle/compare.h"

static tritium_engine_options on_gpu(void) {
    return (tritium_engine_options){
        .size = sizeof(tritium_engine_options), .threads = 1, .backend = "cuda"};
}

// `path` begins with TEST_DATA, which is elsewhere on a machine that did not build this program.
static tritium_model *open_data(const char *path) {
    const char *folder = getenv("TRITIUM_TEST_DATA");
    char moved[4096];
    snprintf(moved, sizeof moved, "%s%s", folder ? folder : TEST_DATA, path + strlen(TEST_DATA));
    return open_checkpoint(moved);
}

// ---- The frozen hashes ----

// Passes on either side of every tile's edge: 1, 4, 8, 16, 32 and 64 tokens. Each list ends at 0.
static const size_t SCHEDULES[][8] = {
    {65, 33, 17, 9, 7, 1}, {63, 32, 16, 15, 4, 1, 1}, {64, 31, 8, 21, 5, 2, 1}};

static void check_schedule(const frozen *expected, const tritium_model *model,
                           const size_t *sizes) {
    tritium_engine_options options = on_gpu();
    options.numerics = expected->numerics;
    options.kv = expected->kv;
    tritium_token tokens[FROZEN_TOKENS];
    draw_tokens(model, FROZEN_SEED, tokens, FROZEN_TOKENS);
    float *logits = new_logits(model, FROZEN_OUTPUTS), *next = logits;
    tritium_sequence *sequence = open_run(model, &options);
    for (; *sizes; sizes++) {
        const size_t end = sequence->length + *sizes, unwanted = FROZEN_TOKENS - FROZEN_OUTPUTS;
        const size_t outputs = end > unwanted ? tri_min(end - unwanted, *sizes) : 0;
        assert_ok(tritium_sequence_append(sequence, tokens + sequence->length, *sizes, next,
                                          outputs, &test_error));
        next += outputs * model->config.vocab;
    }
    assert_hash(expected, model, logits);
    close_run(sequence);
    free(logits);
}

// The hashes take turns at the schedules, unless there is time for all.
static void gives_the_frozen_hash(void **state) {
    const frozen *expected = *state;
    tritium_model *model = open_data(expected->checkpoint);
    for (size_t i = 0; i < TRI_COUNT(SCHEDULES); i++)
        if (getenv("TRITIUM_EVERY_SCHEDULE") ||
            i == (size_t)(expected - frozen_hashes) % TRI_COUNT(SCHEDULES))
            check_schedule(expected, model, SCHEDULES[i]);
    tritium_model_close(model);
}

// ---- Against the CPU ----

static void check_recipe(const recipe *r, const char *numerics, const char *kv) {
    tritium_model *model = make_model(r);
    twins t = twins_open(model, numerics, kv);
    const turn passes[][TWIN_SEQUENCES] = {{{2, 2, 1}},
                                           {{34, 3, 5}, {1, 1, 0}, {3, 0, 2}},
                                           {{1, 1, 0}},
                                           {{1, 1, 0}, {1, 1, 0}, {1, 1, 0}}};
    for (size_t i = 0; i < TRI_COUNT(passes); i++)
        if (!twins_agree(&t, passes[i]))
            fail_msg("pass %zu of \"%s\", %s, KV %s, is not the CPU's. %s", i, r->name,
                     numerics ? numerics : "default", kv, test_error.message);
    twins_close(&t);
    free_made_model(model);
}

static void every_shape_mode_and_cache(void **state) {
    (void)state;
    static const char *const TYPES[] = {"f16", "q8", "f32"};
    const recipe *r;
    for (size_t i = 0; (r = gpu_recipe_at(i)); i++) {
        check_recipe(r, NULL, TYPES[i % 3]);
        check_recipe(r, "reference", TYPES[(i + 1) % 3]);
    }
    check_recipe(gpu_recipe_named("rows of two stretches"), "folded", "f16");
}

// The only test with blocks of 1024 threads, and with Bonsai-2-9B's rotation.
static void the_longest_rotation(void **state) {
    (void)state;
    recipe r = *gpu_recipe_named("rotations across warps");
    r.config.layers = 1;
    r.config.gated_attention = false;
    r.config.hidden = r.config.ffn = r.config.hadamard_block = 4096;
    r.config.heads = 16;
    tritium_model *model = make_model(&r);
    twins t = twins_open(model, NULL, NULL);
    assert_pass(&t, {1, 1, 0});
    twins_close(&t);

    tritium_engine *engine;
    const tritium_engine_options options = on_gpu();
    model->config.hadamard_block *= 2;
    assert_fails(tritium_engine_create(model, &options, &engine, &test_error), TRITIUM_UNSUPPORTED,
                 "at most 4096 values, and this model's have 8192");
    free_made_model(model);
}

static void long_contexts(void **state) {
    (void)state;
    recipe r = *recipe_named("narrow");
    r.config.context = 2048;
    tritium_model *model = make_model(&r);
    for (size_t i = 0; i < 2; i++) {
        twins t = twins_open(model, NULL, i ? "q8" : "f16");
        for (size_t pass = 0; pass < 5; pass++) assert_pass(&t, {255, 20, 0}, {1, 1, 0});
        assert_pass(&t, {9, 9, 0}, {1, 1, 0}); // across the end of the tenth span
        assert_pass(&t, {1, 1, 0});
        assert_pass(&t, {1, 1, 0}, {1, 1, 0}, {1, 1, 0});
        twins_close(&t);
    }
    free_made_model(model);
}

// One page stands for all of them, which saves reading a prompt.
static void the_last_of_262144_positions(void **state) {
    (void)state;
    enum { POSITIONS = 262144, PAGES = POSITIONS / TRI_SPAN };
    recipe r = *recipe_named("narrow");
    r.config.layers = 1;
    r.config.context = POSITIONS;
    tritium_model *model = make_model(&r);
    twins t = twins_open(model, NULL, NULL);
    assert_pass(&t, {TRI_SPAN, 1, 0});
    const float *hidden[SIDES];
    for (size_t side = 0; side < SIDES; side++) {
        tri_kv_cache kv = t.sequences[side][0]->kv;
        tri_block *pages[PAGES];
        for (size_t i = 0; i < PAGES; i++) pages[i] = kv.pages[0];
        kv.pages = pages;
        kv.page_count = PAGES;
        const tri_pass_segment last = {&(tritium_token){7}, 1, 1, POSITIONS - 1, .kv = &kv};
        assert_ok(tri_forward(&t.engines[side]->network, &last, 1, &hidden[side], &test_error));
    }
    assert_memory_equal(hidden[ON_GPU], hidden[ON_CPU], r.config.hidden * sizeof(float));
    twins_close(&t);
    free_made_model(model);
}

static void wide_heads_in_a_second_span(void **state) {
    (void)state;
    tritium_model *model = make_model(gpu_recipe_named("the widest heads"));
    twins t = twins_open(model, NULL, "f32");
    assert_pass(&t, {130, 17, 0});
    assert_pass(&t, {1, 1, 0});
    twins_close(&t);
    free_made_model(model);
}

// Rejected drafts, a state that is read again from a snapshot, and copies that part.
static void going_back(void **state) {
    (void)state;
    tritium_model *model = make_model(recipe_named("hybrid"));
    twins t = twins_open(model, NULL, NULL);
    assert_pass(&t, {120, 1, 16});
    for (size_t side = 0; side < SIDES; side++) tri_sequence_snapshot(t.sequences[side][0]);
    for (size_t kept = 1, length = 120; kept <= 7; kept += 2) {
        assert_pass(&t, {7, 7, 6});
        twins_truncate(&t, 0, length += kept);
    }
    twins_copy(&t, 1, 0, 136);
    twins_copy(&t, 2, 0, 110);
    assert_pass(&t, {2, 2, 16}, {3, 1, 0}, {1, 1, 16});
    twins_truncate(&t, 1, 125);
    assert_pass(&t, {1, 1, 0}, {1, 1, 0}, {20, 2, 0});
    twins_close(&t);
    free_made_model(model);
}

static void assert_same_block(const twins *t, const tri_block *expected, const tri_block *block) {
    const tri_block_pool *pool = &t->engines[ON_GPU]->blocks;
    const size_t size = pool->block_bytes[block->kind];
    void *bytes = malloc(size);
    assert_ok(tri_block_copy(pool, TRI_COPY_OUT, bytes, block->data, size, &test_error));
    assert_true(memcmp(bytes, expected->data, size) == 0);
    free(bytes);
}

// So a cache that one backend saves, another can load.
static void the_caches_hold_the_cpus_bytes(void **state) {
    (void)state;
    static const char *const TYPES[] = {"f16", "q8", "f32"};
    tritium_model *model = make_model(recipe_named("hybrid with tiled heads and one scale"));
    for (size_t i = 0; i < TRI_COUNT(TYPES); i++) {
        twins t = twins_open(model, NULL, TYPES[i]);
        assert_pass(&t, {18, 1, 3});
        const tritium_sequence *cpu = t.sequences[ON_CPU][0], *gpu = t.sequences[ON_GPU][0];
        assert_same_block(&t, cpu->kv.pages[0], gpu->kv.pages[0]);
        assert_same_block(&t, cpu->state.block, gpu->state.block);
        twins_close(&t);
    }
    free_made_model(model);
}

// ---- Replies, and `verify` ----

enum { REPLY = 12 };

static size_t reply(const tritium_model *model, const tritium_engine_options *options,
                    tritium_token tokens[REPLY]) {
    static const tritium_token PROMPT[] = {9, 17, 30, 9, 17};
    tritium_sequence *sequence = open_run(model, options);
    const tritium_engine *engine = sequence->engine;
    if (engine->draft) engine->draft->token_bytes = 0; // so that a twin's guesses pay
    tritium_generation_options sampling = TRITIUM_INIT(tritium_generation_options);
    tritium_generation_defaults(model, &sampling);
    sampling.max_tokens = REPLY;
    sampling.ignore_eos = true;
    sampling.temperature = 0;
    tritium_generation *generation;
    assert_ok(tritium_generation_start(sequence, PROMPT, TRI_COUNT(PROMPT), &sampling, &generation,
                                       &test_error));
    for (size_t i = 0; i < REPLY; i++) {
        const tritium_piece *piece;
        assert_ok(tritium_generation_next(generation, &piece, &test_error));
        tokens[i] = piece->token;
    }
    tritium_generation_report report = TRITIUM_INIT(tritium_generation_report);
    tritium_generation_describe(generation, &report);
    if (engine->draft) assert_string_equal(engine->draft->backend->name, "cuda");
    assert_int_equal(engine->use_screen, options->head || !options->backend);
    tritium_generation_destroy(generation);
    close_run(sequence);
    return (size_t)report.accepted;
}

static void replies_with_a_draft_model_or_the_screen(void **state) {
    (void)state;
    tritium_model *model = open_data(TEST_DATA "/shapes/llama3");
    tritium_token expected[REPLY], tokens[REPLY];
    tritium_engine_options options = {.size = sizeof options, .threads = 1};
    reply(model, &options, expected);

    options = on_gpu();
    options.draft_model = model;
    assert_true(reply(model, &options, tokens) > 0);
    assert_memory_equal(tokens, expected, sizeof tokens);

    options = on_gpu();
    options.head = "screen";
    reply(model, &options, tokens);
    assert_memory_equal(tokens, expected, sizeof tokens);
    tritium_model_close(model);
}

static void every_sum_is_the_oracles(void **state) {
    (void)state;
    static const char *const NAMES[] = {"ragged", "hybrid"};
    static const tritium_token TOKENS[] = {3, 17, 0, 25, 9, 60};
    for (size_t i = 0; i < TRI_COUNT(NAMES); i++) {
        tritium_model *model = make_model(recipe_named(NAMES[i]));
        tritium_engine_options options = on_gpu();
        options.batch = 3;
        tritium_sequence *sequence = open_run(model, &options);
        tri_comparison comparison;
        assert_ok(tri_oracle_compare(sequence->engine, TOKENS, TRI_COUNT(TOKENS), &comparison,
                                     &test_error));
        if (!comparison.equal) fail_msg("%s", comparison.difference);
        assert_true(comparison.sums > 0);
        close_run(sequence);
        free_made_model(model);
    }
}

// ---- Damaged models ----

static void assert_same_failure(const tritium_model *model, const char *phrase) {
    static const tritium_token TOKENS[] = {5, 6, 7};
    twins t = twins_open(model, NULL, NULL);
    float *logits = new_logits(model, 1);
    tritium_error expected;
    assert_int_equal(
        tritium_sequence_append(t.sequences[ON_CPU][0], TOKENS, 3, logits, 1, &expected),
        TRITIUM_OVERFLOW);
    assert_fails(tritium_sequence_append(t.sequences[ON_GPU][0], TOKENS, 3, logits, 1, &test_error),
                 TRITIUM_OVERFLOW, phrase);
    assert_string_equal(test_error.message, expected.message);
    free(logits);
    twins_close(&t);
}

static void fail_with_gain(const tritium_model *model, tri_norm norm, const char *phrase) {
    float *gain = (float *)norm.gain;
    *gain = INFINITY;
    assert_same_failure(model, phrase);
    *gain = 1;
}

static void numbers_that_are_not_finite_fail_as_on_the_cpu(void **state) {
    (void)state;
    static const char *const NAMES[] = {"narrow", "hybrid"};
    for (size_t i = 0; i < TRI_COUNT(NAMES); i++) {
        tritium_model *model = make_model(recipe_named(NAMES[i]));
        const tri_layer *layers = model->weights.layers;
        fail_with_gain(model, layers[1].mixer_norm, "not finite in layer 1");
        fail_with_gain(model, i ? layers[0].delta_net.rule.norm : layers[0].mlp.sub_norm,
                       "layer 0");
        fail_with_gain(model, model->weights.final_norm, "a logit is not finite");
        free_made_model(model);
    }
    recipe r = *recipe_named("narrow");
    r.key_scale = 1e6F;
    tritium_model *model = make_model(&r);
    assert_same_failure(model, "does not fit f16");
    free_made_model(model);
}

int main(int argc, char **argv) {
    // It stays open, or the driver would build its context anew for each of a hundred engines.
    tri_cuda_device *device;
    const int status = open_device(&device);
    if (status != 0) return status;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_shape_mode_and_cache),
        cmocka_unit_test(the_longest_rotation),
        cmocka_unit_test(long_contexts),
        cmocka_unit_test(the_last_of_262144_positions),
        cmocka_unit_test(wide_heads_in_a_second_span),
        cmocka_unit_test(going_back),
        cmocka_unit_test(the_caches_hold_the_cpus_bytes),
        cmocka_unit_test(replies_with_a_draft_model_or_the_screen),
        cmocka_unit_test(every_sum_is_the_oracles),
        cmocka_unit_test(numbers_that_are_not_finite_fail_as_on_the_cpu),
    };
    struct CMUnitTest hashes[FROZEN_COUNT];
    for (size_t i = 0; i < FROZEN_COUNT; i++)
        hashes[i] = (struct CMUnitTest){.name = frozen_hashes[i].name,
                                        .test_func = gives_the_frozen_hash,
                                        .initial_state = &frozen_hashes[i]};
    choose_tests(argc, argv);
    const int failures =
        cmocka_run_group_tests(tests, NULL, NULL) + cmocka_run_group_tests(hashes, NULL, NULL);
    tri_cuda_close(device);
    return failures;
}
