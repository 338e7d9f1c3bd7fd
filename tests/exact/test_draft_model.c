// A draft model changes no reply, is used while it pays, and is dropped when it does not.
#include <string.h>

#include "exact/made_model.h"
#include "exact/runs.h"
#include "model/sequence.h"

enum { PROMPT = 70, REPLY = 200 };

typedef struct reply {
    tritium_token tokens[REPLY];
    tritium_generation_report report;
} reply;

static tritium_model *make(const char *name) {
    tritium_model *model = make_model(recipe_named(name));
    model->defaults = tri_defaults_standard();
    return model;
}

static reply generate(tritium_sequence *sequence, uint64_t seed, uint32_t draft) {
    const tritium_model *model = sequence->engine->model;
    tritium_token prompt[PROMPT];
    draw_tokens(model, seed, prompt, PROMPT);
    tritium_generation_options options = TRITIUM_INIT(tritium_generation_options);
    tritium_generation_defaults(model, &options);
    options.max_tokens = REPLY;
    options.temperature = 4; // so that the context offers next to no drafts
    options.frequency_penalty = 0.1F;
    options.seed = seed;
    options.draft = draft;
    tritium_generation *generation;
    assert_ok(
        tritium_generation_start(sequence, prompt, PROMPT, &options, &generation, &test_error));
    reply r = {.report = TRITIUM_INIT(tritium_generation_report)};
    for (size_t i = 0; i < REPLY; i++) {
        const tritium_piece *piece;
        assert_ok(tritium_generation_next(generation, &piece, &test_error));
        r.tokens[i] = piece->token;
    }
    tritium_generation_describe(generation, &r.report);
    tritium_generation_destroy(generation);
    return r;
}

// Two replies on one sequence. `size` is what the draft model is taken to cost, in passes.
static tritium_generation_report drafted_by(const char *name, const char *draft_name, double size,
                                            uint32_t batch) {
    tritium_model *model = make(name), *draft = make(draft_name);
    const tritium_engine_options options = {
        .size = sizeof options, .threads = 2, .batch = batch, .draft_model = draft};
    tritium_sequence *sequence = open_run(model, &options);
    tritium_engine *engine = sequence->engine;
    assert_ptr_equal(engine->draft->pool, engine->pool);
    engine->draft->token_bytes = (uint64_t)(size * (double)engine->token_bytes);
    reply r;
    for (uint64_t seed = 1; seed <= 2; seed++) {
        const reply plain = generate(sequence, seed, 0);
        assert_int_equal(plain.report.drafted, 0);
        r = generate(sequence, seed, 15);
        assert_memory_equal(r.tokens, plain.tokens, sizeof r.tokens);
    }
    close_run(sequence);
    free_made_model(model);
    free_made_model(draft);
    return r.report;
}

static void a_model_that_agrees_foresees_sampled_tokens(void **state) {
    (void)state;
    static const char *const NAMES[] = {"narrow", "hybrid"};
    for (size_t i = 0; i < 4; i++) {
        const tritium_generation_report report =
            drafted_by(NAMES[i % 2], NAMES[i % 2], 0.1, i < 2 ? 0 : 9);
        assert_in_range(report.accepted, REPLY * 3 / 4, REPLY);
        assert_in_range(report.drafted, report.accepted, report.accepted + 5);
    }
}

static void one_that_disagrees_is_dropped(void **state) {
    (void)state;
    const tritium_generation_report report = drafted_by("silu", "hybrid", 0.4, 0);
    assert_in_range(report.drafted, report.accepted + 1, REPLY / 5);
}

static void one_that_is_too_large_is_never_asked(void **state) {
    (void)state;
    assert_in_range(drafted_by("narrow", "narrow", 0.7, 0).drafted, 0, 5);
}

// The reply needs three pages, and so do the drafts for all of it.
static void its_caches_are_within_the_budget(void **state) {
    (void)state;
    tritium_model *model = make("narrow");
    tritium_engine_options options = {.size = sizeof options, .threads = 1};
    tritium_sequence *sequence = open_run(model, &options);
    const size_t page = sequence->engine->blocks.block_bytes[TRI_KV_PAGE];
    const reply plain = generate(sequence, 1, 0);
    close_run(sequence);

    options.draft_model = model;
    options.cache_bytes = 6 * page;
    sequence = open_run(model, &options);
    tritium_engine *engine = sequence->engine;
    engine->draft->token_bytes = engine->token_bytes / 10;
    tritium_engine_describe(engine, &options);
    assert_int_equal(options.cache_bytes, 6 * page);
    assert_int_equal(engine->blocks.budget + engine->draft->blocks.budget, 6 * page);
    assert_in_range(generate(sequence, 1, 15).report.accepted, REPLY * 3 / 4, REPLY);

    // Emptying a sequence frees its draft's pages. With one page left, drafting ends at its end.
    tritium_sequence_truncate(sequence, 0);
    tritium_sequence *rival;
    assert_ok(tritium_sequence_create(engine->draft, &rival, &test_error));
    assert_ok(tritium_sequence_append(rival, plain.tokens, TRI_SPAN + 1, NULL, 0, &test_error));
    const reply tight = generate(sequence, 1, 15);
    assert_memory_equal(tight.tokens, plain.tokens, sizeof plain.tokens);
    assert_in_range(tight.report.accepted, (TRI_SPAN - PROMPT) / 2, TRI_SPAN - PROMPT + 15);
    assert_in_range(engine->blocks.used + engine->draft->blocks.used, 1, 6 * page);
    tritium_sequence_destroy(rival);
    close_run(sequence);
    free_made_model(model);
}

static void another_vocabulary_is_refused(void **state) {
    (void)state;
    tritium_model *tiny = open_checkpoint(TEST_DATA "/tiny/packed"), *made = make("narrow");
    tritium_engine *engine;
    const tritium_engine_options options = {.size = sizeof options, .draft_model = made};
    assert_fails(tritium_engine_create(tiny, &options, &engine, &test_error), TRITIUM_BAD_ARGUMENT,
                 "the draft model: it has 67 tokens");
    tritium_model_close(tiny);
    free_made_model(made);
}

static void engines_that_share_threads_end_in_either_order(void **state) {
    (void)state;
    tritium_model *model = make("narrow");
    tritium_engine_options options = {.size = sizeof options, .threads = 3};
    tritium_sequence *first = open_run(model, &options);
    const reply expected = generate(first, 1, 0);
    options.threads_from = first->engine;
    tritium_sequence *second = open_run(model, &options);
    options.threads = 2;
    tritium_engine *third;
    assert_fails(tritium_engine_create(model, &options, &third, &test_error), TRITIUM_BAD_ARGUMENT,
                 "an engine with 3");
    close_run(first);
    const reply after = generate(second, 1, 0);
    assert_memory_equal(after.tokens, expected.tokens, sizeof after.tokens);
    close_run(second);
    free_made_model(model);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_model_that_agrees_foresees_sampled_tokens),
        cmocka_unit_test(one_that_disagrees_is_dropped),
        cmocka_unit_test(one_that_is_too_large_is_never_asked),
        cmocka_unit_test(its_caches_are_within_the_budget),
        cmocka_unit_test(another_vocabulary_is_refused),
        cmocka_unit_test(engines_that_share_threads_end_in_either_order),
    };
    choose_tests(argc, argv);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
