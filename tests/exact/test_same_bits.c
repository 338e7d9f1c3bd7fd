// However the work is divided, shared or resumed, the logits are the oracle's.
#include <stdlib.h>
#include <string.h>

#include "exact/made_model.h"
#include "exact/runs.h"
#include "model/engine.h"
#include "model/sequence.h"
#include "os/thread.h"

enum { TEXTS = 3 };

// The tests run on a model that attends, on one that also has recurrent state, and with a q8 cache.
static tritium_model *small;
static answer texts[TEXTS]; // of that model; each reaches into a third span or further

static int ask(const char *name, const char *kv) {
    small = make_model(recipe_named(name));
    for (size_t i = 0; i < TEXTS; i++) texts[i] = ask_oracle(small, NULL, kv, i, 400 - 60 * i);
    return 0;
}

static int ask_narrow(void **state) {
    (void)state;
    return ask("narrow", NULL);
}

static int ask_hybrid(void **state) {
    (void)state;
    return ask("hybrid", NULL);
}

static int ask_q8(void **state) {
    (void)state;
    return ask("narrow", "q8");
}

static int release(void **state) {
    (void)state;
    for (size_t i = 0; i < TEXTS; i++) free(texts[i].logits);
    free_made_model(small);
    return 0;
}

static void check_threads(const answer *expected, size_t steps) {
    tritium_engine_options options = expected->options;
    for (options.threads = 1; options.threads <= 7; options.threads++)
        check_run(expected, &options, steps);
}

// The checkpoint is wide enough for every product to be shared out, and the small model's
// context long enough for attention to be.
static void threads_1_to_7(void **state) {
    (void)state;
    const bool hybrid = small->config.delta.taps > 0;
    tritium_model *tiny =
        open_checkpoint(hybrid ? TEST_DATA "/bonsai/qwen35/Q2_0.gguf" : TEST_DATA "/tiny/packed");
    const answer expected = ask_oracle(tiny, NULL, texts[0].options.kv, 0, 40);
    check_threads(&expected, 4);
    check_threads(&texts[0], 20);
    free(expected.logits);
    tritium_model_close(tiny);
}

// More threads than query heads, so that a token's heads are shared out, at every depth.
static void many_threads(void **state) {
    (void)state;
    tritium_engine_options options = texts[0].options;
    options.threads = 24;
    tritium_sequence *sequence = open_run(small, &options);
    static const size_t counts[] = {1, 2, 120, 9, 1, 16, 150, 1, 5};
    for (size_t i = 0; i < TRI_COUNT(counts); i++)
        append_and_check(&texts[0], sequence, counts[i], counts[i]);
    close_run(sequence);
}

static void batch_sizes_1_to_130(void **state) {
    (void)state;
    tritium_engine_options options = texts[0].options;
    for (options.batch = 1; options.batch <= 130; options.batch++) {
        tritium_sequence *sequence = open_run(small, &options);
        append_and_check(&texts[0], sequence, 261, 261);
        close_run(sequence);
    }
}

// With hundreds of rows, a batch is cut by rows and by tokens, and may change its method.
static void tall_products_of_1_to_130_tokens(void **state) {
    (void)state;
    tritium_model *model =
        make_model(recipe_named(small->config.delta.taps ? "ragged groups of 64" : "ragged"));
    answer expected = ask_oracle(model, NULL, texts[0].options.kv, 0, 130);
    tritium_engine_options options = expected.options;
    for (options.batch = 1; options.batch <= 130; options.batch++) {
        options.threads = options.batch % 3 ? 1 : options.batch % 7 + 1;
        tritium_sequence *sequence = open_run(model, &options);
        append_and_check(&expected, sequence, options.batch, options.batch);
        close_run(sequence);
    }
    free(expected.logits);
    free_made_model(model);
}

// Only the last logits are asked for, which lets the runtime leave work out. The first two kernel
// sets have no tiles and are slow, so they take the shorter prompts only.
static void prompts_of_1_to_130_tokens_on_every_kernel(void **state) {
    (void)state;
    tritium_engine_options options = texts[1].options;
    options.batch = 130;
    for (size_t i = 0; (options.kernel = kernel_at(i)); i++) {
        tritium_sequence *sequence = open_run(small, &options);
        for (size_t count = 1; count <= (i < 2 ? 34 : 130); count++) {
            tritium_sequence_truncate(sequence, 0);
            append_and_check(&texts[1], sequence, count, tri_min(count, count % 3 + 1));
        }
        close_run(sequence);
    }
}

static void check_shared_pass(tritium_sequence **sequences, const size_t counts[TEXTS],
                              size_t round) {
    tri_segment segments[TEXTS];
    size_t outputs = 0;
    for (size_t i = 0; i < TEXTS; i++) {
        segments[i] = (tri_segment){sequences[i], texts[i].tokens + sequences[i]->length, counts[i],
                                    tri_min(counts[i], (round + i) % 4), round * (i + 3) % 19};
        outputs += segments[i].outputs;
    }
    tritium_engine *engine = sequences[0]->engine;
    const float *hidden = NULL;
    float *logits = new_logits(small, outputs);
    assert_ok(tri_sequences_advance(engine, segments, TEXTS, &hidden, &test_error));
    assert_ok(tri_head_logits(engine, hidden, outputs, logits, &test_error));
    for (size_t i = 0, done = 0; i < TEXTS; done += segments[i++].outputs)
        assert_answer(&texts[i], engine, logits + done * small->config.vocab,
                      sequences[i]->length - segments[i].outputs, segments[i].outputs);
    free(logits);
}

static void several_sequences_in_one_pass(void **state) {
    (void)state;
    tritium_engine_options options = texts[0].options;
    options.batch = 64;
    for (options.threads = 1; options.threads <= 5; options.threads += 2) {
        tritium_sequence *sequences[TEXTS] = {open_run(small, &options)};
        for (size_t i = 1; i < TEXTS; i++)
            assert_ok(tritium_sequence_create(sequences[0]->engine, &sequences[i], &test_error));
        append_and_check(&texts[1], sequences[1], 250, 0);
        for (size_t round = 0; round < 18; round++) {
            const size_t counts[TEXTS] = {round % 2 ? 40 : 1, 1, round % 2 ? round : 1};
            check_shared_pass(sequences, counts, round);
        }
        for (size_t i = 1; i < TEXTS; i++) tritium_sequence_destroy(sequences[i]);
        close_run(sequences[0]);
    }
}

static const size_t CUTS[] = {257, 256, 255, 129, 128, 127, 17, 16, 1, 0};

// Leaves the keys and values of another text past the sequence's end.
static void append_another_text(tritium_sequence *sequence, size_t count) {
    assert_ok(tritium_sequence_append(sequence, texts[2].tokens, count, NULL, 0, &test_error));
}

static void a_truncated_sequence_forgets(void **state) {
    (void)state;
    tritium_sequence *sequence = open_run(small, &texts[0].options);
    append_and_check(&texts[0], sequence, 300, 1);
    for (size_t i = 0; i < TRI_COUNT(CUTS); i++) {
        tritium_sequence_truncate(sequence, CUTS[i]);
        append_another_text(sequence, 140);
        tritium_sequence_truncate(sequence, CUTS[i]);
        append_and_check(&texts[0], sequence, 1, 1);
        append_and_check(&texts[0], sequence, 20, 20);
    }
    close_run(sequence);
}

static void a_copy_goes_its_own_way(void **state) {
    (void)state;
    tritium_sequence *source = open_run(small, &texts[0].options), *copy = NULL;
    assert_ok(tritium_sequence_create(source->engine, &copy, &test_error));
    append_and_check(&texts[0], source, 300, 1);
    for (size_t i = 0; i < TRI_COUNT(CUTS); i++) {
        assert_ok(tritium_sequence_copy(copy, source, CUTS[i], &test_error));
        append_and_check(&texts[0], copy, 20, 20);
        tritium_sequence_truncate(copy, i % 2 ? 0 : CUTS[i] / 2);
        append_another_text(copy, 140);
    }
    append_and_check(&texts[0], source, 20, 20);
    tritium_sequence_destroy(copy);
    close_run(source);
}

// cmocka's assertions belong to the main thread, so a reader only records.
typedef struct reader {
    const answer *text;
    tritium_sequence *sequence;
    float *logits;
    tritium_status status;
} reader;

static void read_text(void *context) {
    reader *r = context;
    for (size_t at = 0, count = 1; at < r->text->count && r->status == TRITIUM_OK; at += count) {
        count = tri_min(at % 2 ? 29 : 1, r->text->count - at);
        r->status = tritium_sequence_append(r->sequence, r->text->tokens + at, count,
                                            r->logits + at * small->config.vocab, count, NULL);
    }
}

static void engines_share_a_model_at_once(void **state) {
    (void)state;
    tritium_engine_options options = texts[0].options;
    options.threads = 3;
    reader readers[TEXTS];
    tri_thread *threads[TEXTS];
    for (size_t i = 0; i < TEXTS; i++) {
        readers[i] = (reader){&texts[i], open_run(small, &options),
                              new_logits(small, texts[i].count), TRITIUM_OK};
        assert_ok(tri_thread_start(read_text, &readers[i], &threads[i], &test_error));
    }
    for (size_t i = 0; i < TEXTS; i++) tri_thread_join(threads[i]);
    for (size_t i = 0; i < TEXTS; i++) {
        assert_int_equal(readers[i].status, TRITIUM_OK);
        assert_answer(&texts[i], readers[i].sequence->engine, readers[i].logits, 0, texts[i].count);
        free(readers[i].logits);
        close_run(readers[i].sequence);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_1_to_7),
        cmocka_unit_test(many_threads),
        cmocka_unit_test(batch_sizes_1_to_130),
        cmocka_unit_test(tall_products_of_1_to_130_tokens),
        cmocka_unit_test(prompts_of_1_to_130_tokens_on_every_kernel),
        cmocka_unit_test(several_sequences_in_one_pass),
        cmocka_unit_test(a_truncated_sequence_forgets),
        cmocka_unit_test(a_copy_goes_its_own_way),
        cmocka_unit_test(engines_share_a_model_at_once),
    };
    choose_tests(argc, argv);

    // A second argument picks one group, for an emulator, where each takes long to set up.
    static const struct {
        const char *name;
        CMFixtureFunction ask;
    } groups[] = {{"narrow", ask_narrow}, {"hybrid", ask_hybrid}, {"q8", ask_q8}};
    int failures = 0;
    for (size_t i = 0; i < TRI_COUNT(groups); i++)
        if (argc < 3 || strcmp(argv[2], groups[i].name) == 0)
            failures += cmocka_run_group_tests_name(groups[i].name, tests, groups[i].ask, release);
    return failures;
}
