// A prompt cache must give the bits of a fresh sequence, and spare the reading. Every run here has
// an engine of its own, as after a restart.
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "exact/made_model.h"
#include "exact/runs.h"
#include "os/file.h"

enum { LONGEST = 900, REPLY = 4, QUESTION = 64 };

static tritium_model *attending, *recurrent;
static tritium_token text[LONGEST];
static char folder[] = "/tmp/tritium-prompt-cache-XXXXXX", path[sizeof folder + 8];

static tritium_model *make_named(const char *name) {
    recipe r = *recipe_named(name);
    r.config.context = LONGEST + REPLY;
    tritium_model *model = make_model(&r);
    model->defaults = tri_defaults_standard();
    return model;
}

static int make(void **state) {
    (void)state;
    attending = make_named("narrow");
    recurrent = make_named("hybrid");
    draw_tokens(attending->config.vocab < recurrent->config.vocab ? attending : recurrent, 1, text,
                LONGEST);
    assert_non_null(mkdtemp(folder));
    snprintf(path, sizeof path, "%s/cache", folder);
    return 0;
}

static int release(void **state) {
    (void)state;
    free_made_model(attending);
    free_made_model(recurrent);
    return tri_file_remove(folder, NULL) != TRITIUM_OK;
}

typedef struct setting {
    const tritium_model *model;
    const char *kv, *numerics;
    uint32_t batch, context;
} setting;

static tritium_sequence *open_for(setting s) {
    const tritium_engine_options options = {.size = sizeof options,
                                            .threads = 1,
                                            .batch = s.batch,
                                            .context_length = s.context,
                                            .kv = s.kv,
                                            .numerics = s.numerics};
    return open_run(s.model, &options);
}

// The scores show any change in a logit, even one that leaves the tokens alone.
typedef struct reply {
    tritium_token_value scores[REPLY][TRITIUM_MAX_TOP_LOGPROBS];
    size_t cached;
} reply;

static reply generate(tritium_sequence *sequence, const tritium_token *prompt, size_t count) {
    tritium_generation_options options = TRITIUM_INIT(tritium_generation_options);
    tritium_generation_defaults(attending, &options);
    options.max_tokens = REPLY;
    options.logprobs = true;
    options.top_logprobs = TRITIUM_MAX_TOP_LOGPROBS;
    tritium_generation *generation;
    assert_ok(
        tritium_generation_start(sequence, prompt, count, &options, &generation, &test_error));
    reply r;
    for (size_t i = 0; i < REPLY; i++) {
        const tritium_piece *piece;
        assert_ok(tritium_generation_next(generation, &piece, &test_error));
        memcpy(r.scores[i], piece->top, sizeof r.scores[i]);
    }
    tritium_generation_report report = TRITIUM_INIT(tritium_generation_report);
    tritium_generation_describe(generation, &report);
    r.cached = (size_t)report.cached_tokens;
    tritium_generation_destroy(generation);
    return r;
}

// Returns how much of the prompt did not have to be read.
static size_t ask(setting s, const tritium_token *prompt, size_t count) {
    tritium_sequence *sequence = open_for(s);
    const reply fresh = generate(sequence, prompt, count);
    close_run(sequence);

    sequence = open_for(s);
    assert_ok(tritium_prompt_cache_load(sequence, path, prompt, count, &test_error));
    const reply cached = generate(sequence, prompt, count);
    assert_ok(tritium_prompt_cache_save(sequence, path, count, &test_error));
    close_run(sequence);
    assert_memory_equal(cached.scores, fresh.scores, sizeof fresh.scores);
    return cached.cached;
}

// `text` up to `shared`, and another text from there on.
static const tritium_token *parting_at(size_t shared) {
    static tritium_token prompt[LONGEST];
    for (size_t i = 0; i < LONGEST; i++) prompt[i] = i < shared ? text[i] : text[i] == 2 ? 3 : 2;
    return prompt;
}

static tri_buffer contents(void) {
    tri_buffer bytes = {0};
    assert_ok(tri_file_read(path, SIZE_MAX, &bytes, &test_error));
    return bytes;
}

static void assert_contents(const tri_buffer *expected) {
    tri_buffer found = contents();
    assert_int_equal(found.size, expected->size);
    assert_memory_equal(found.data, expected->data, found.size);
    tri_buffer_free(&found);
}

static ino_t inode(void) {
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    return status.st_ino;
}

// ---- What is read again ----

static void the_same_prompt_is_not_read_or_written_again(void **state) {
    (void)state;
    static const char *const TYPES[] = {"f16", "f32", "q8"};
    static const size_t LENGTHS[] = {1, 5, 128, 150};
    for (size_t i = 0; i < 2 * TRI_COUNT(TYPES); i++) {
        const setting s = {.model = i % 2 ? recurrent : attending, .kv = TYPES[i / 2]};
        for (size_t k = 0; k < TRI_COUNT(LENGTHS); k++) {
            remove(path);
            assert_int_equal(ask(s, text, LENGTHS[k]), 0);
            const ino_t written = inode();
            assert_int_equal(ask(s, text, LENGTHS[k]), LENGTHS[k] - 1);
            assert_int_equal(inode(), written);
        }
    }
}

static void attention_keeps_any_common_start(void **state) {
    (void)state;
    const setting s = {.model = attending};
    remove(path);
    assert_int_equal(ask(s, text, 200), 0);
    assert_int_equal(ask(s, text, 300), 200);
    assert_int_equal(ask(s, text, 100), 99);
    assert_int_equal(ask(s, parting_at(257), 280), 257);
    assert_int_equal(ask(s, parting_at(0), 20), 0);
    assert_int_equal(ask(s, parting_at(0), 20), 19);
}

static void a_state_is_kept_before_the_question(void **state) {
    (void)state;
    const setting s = {.model = recurrent};
    remove(path);
    assert_int_equal(ask(s, text, 700), 0);
    assert_int_equal(ask(s, text, 710), 700);
    assert_int_equal(ask(s, parting_at(705), 720), 705); // among the pending tokens
    assert_int_equal(ask(s, parting_at(660), 690), 700 - QUESTION);
    assert_int_equal(ask(s, parting_at(400), 450), 700 - 512);
    // Now the file knows where prompts part, and keeps that place while they grow.
    for (size_t count = 500; count <= LONGEST; count += 100)
        assert_true(ask(s, parting_at(400), count) >= 450);
    assert_int_equal(ask(s, text, 420), 400);
}

static void a_sequence_goes_on_after_a_restart(void **state) {
    (void)state;
    for (size_t i = 0; i < 2; i++) {
        answer expected = ask_oracle(i ? recurrent : attending, NULL, "q8", 3, 140);
        tritium_sequence *sequence = open_run(expected.model, &expected.options);
        remove(path);
        append_and_check(&expected, sequence, 131, 1);
        assert_fails(tritium_prompt_cache_save(sequence, path, 132, &test_error),
                     TRITIUM_BAD_ARGUMENT, "cannot save 132 tokens");
        assert_ok(tritium_prompt_cache_save(sequence, path, 131, &test_error));
        close_run(sequence);

        sequence = open_run(expected.model, &expected.options);
        assert_ok(tritium_prompt_cache_load(sequence, path, NULL, 0, &test_error));
        append_and_check(&expected, sequence, 9, 9);
        assert_ok(tritium_prompt_cache_load(sequence, path, NULL, 0, &test_error));
        size_t held;
        tritium_sequence_tokens(sequence, &held);
        assert_int_equal(held, 140); // it had more than the file
        close_run(sequence);
        free(expected.logits);
    }
}

static void a_smaller_context_gets_what_fits(void **state) {
    (void)state;
    remove(path);
    ask((setting){.model = attending}, text, 200);
    tritium_sequence *sequence = open_for((setting){.model = attending, .context = 50});
    assert_ok(tritium_prompt_cache_load(sequence, path, NULL, 0, &test_error));
    size_t held;
    assert_memory_equal(tritium_sequence_tokens(sequence, &held), text, 50 * sizeof *text);
    assert_int_equal(held, 50);
    close_run(sequence);
}

// ---- The file ----

// A block that is used again still has another prompt's numbers past the end of this one's.
static void the_file_holds_nothing_but_its_prompt(void **state) {
    (void)state;
    remove(path);
    ask((setting){.model = recurrent}, text, 10);
    tri_buffer clean = contents();
    remove(path);
    tritium_sequence *sequence = open_for((setting){.model = recurrent, .batch = 7});
    generate(sequence, parting_at(0), 100);
    generate(sequence, text, 10);
    assert_ok(tritium_prompt_cache_save(sequence, path, 10, &test_error));
    assert_contents(&clean);
    close_run(sequence);
    tri_buffer_free(&clean);
}

static void assert_rebuilt(setting s, const char *cause) {
    tritium_sequence *sequence = open_for(s);
    assert_fails(tritium_prompt_cache_load(sequence, path, text, 20, &test_error), TRITIUM_BAD_FILE,
                 cause);
    assert_true(check_error_says(path));
    assert_int_equal(generate(sequence, text, 20).cached, 0);
    assert_ok(tritium_prompt_cache_save(sequence, path, 20, &test_error));
    close_run(sequence);
    assert_int_equal(ask(s, text, 20), 19);
}

static void a_stale_file_is_named_and_replaced(void **state) {
    (void)state;
    remove(path);
    ask((setting){.model = recurrent}, text, 20);
    assert_rebuilt((setting){.model = recurrent, .kv = "q8"}, "the KV type f16, not q8");
    assert_rebuilt((setting){.model = recurrent, .kv = "q8", .numerics = "reference"},
                   "the numerics folded, not reference");
}

static void a_damaged_file_is_named_and_replaced(void **state) {
    (void)state;
    const setting s = {.model = recurrent};
    remove(path);
    ask(s, text, 20);
    tri_buffer good = contents();
    const size_t places[] = {8, 12, 20, 44, 48, 200, good.size / 2, good.size - 1};
    for (size_t i = 0; i < TRI_COUNT(places); i++) {
        good.data[places[i]] ^= 2;
        assert_ok(tri_file_write(path, good.data, good.size, &test_error));
        good.data[places[i]] ^= 2;
        assert_rebuilt(s, i ? "is damaged" : "has version 3");
        assert_contents(&good);
        assert_ok(tri_file_write(path, good.data, places[i] - 3, &test_error));
        assert_rebuilt(s, "cut off");
    }
    tri_buffer_free(&good);
}

static void another_kind_of_file_is_left_alone(void **state) {
    (void)state;
    assert_ok(tri_file_write(path, "TRIT", 4, &test_error));
    tri_buffer before = contents();
    tritium_sequence *sequence = open_for((setting){.model = attending});
    assert_fails(tritium_prompt_cache_load(sequence, path, text, 20, &test_error),
                 TRITIUM_BAD_ARGUMENT, "is not a prompt cache");
    generate(sequence, text, 20);
    assert_fails(tritium_prompt_cache_save(sequence, path, 20, &test_error), TRITIUM_BAD_ARGUMENT,
                 "is not a prompt cache");
    assert_fails(tritium_prompt_cache_save(sequence, folder, 20, &test_error), TRITIUM_BAD_ARGUMENT,
                 "ordinary file");
    assert_contents(&before);
    close_run(sequence);
    tri_buffer_free(&before);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_same_prompt_is_not_read_or_written_again),
        cmocka_unit_test(attention_keeps_any_common_start),
        cmocka_unit_test(a_state_is_kept_before_the_question),
        cmocka_unit_test(a_sequence_goes_on_after_a_restart),
        cmocka_unit_test(a_smaller_context_gets_what_fits),
        cmocka_unit_test(the_file_holds_nothing_but_its_prompt),
        cmocka_unit_test(a_stale_file_is_named_and_replaced),
        cmocka_unit_test(a_damaged_file_is_named_and_replaced),
        cmocka_unit_test(another_kind_of_file_is_left_alone),
    };
    choose_tests(argc, argv);
    return cmocka_run_group_tests(tests, make, release);
}
