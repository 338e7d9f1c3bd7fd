// Recurrent state cannot be cut back, yet drafts, later turns and copies all go back. They must
// give the replies of a fresh sequence, and must not read everything again to do so.
#include <math.h>
#include <stdlib.h>

#include "exact/made_model.h"
#include "exact/runs.h"
#include "generate/instrument.h"
#include "model/sequence.h"

enum { REPLY = 24, END_OF_TURN = 66, CLIENTS = 3 };

static tritium_model *model;
static tritium_token text[MAX_TEXT], other[MAX_TEXT]; // neither has an end of turn

static int make(void **state) {
    (void)state;
    model = make_model(recipe_named("hybrid"));
    model->defaults = tri_defaults_standard();
    assert_ok(tri_defaults_add_stop(&model->defaults, END_OF_TURN, &test_error));
    draw_tokens(model, 1, text, MAX_TEXT);
    draw_tokens(model, 2, other, MAX_TEXT);
    for (size_t i = 0; i < MAX_TEXT; i++) {
        text[i] %= END_OF_TURN;
        other[i] = (text[i] + 1 + other[i] % 7) % END_OF_TURN;
    }
    return 0;
}

static int release(void **state) {
    (void)state;
    free_made_model(model);
    return 0;
}

static tritium_sequence *open_with(uint32_t batch, uint64_t cache_bytes) {
    const tritium_engine_options options = {
        .size = sizeof options, .threads = 2, .batch = batch, .cache_bytes = cache_bytes};
    return open_run(model, &options);
}

// The scores show any change in a logit, even one that leaves the tokens alone.
typedef struct reply {
    tritium_token tokens[REPLY];
    float logprobs[REPLY];
    size_t count;
    tritium_generation_report report;
} reply;

static tritium_generation *start(tritium_sequence *sequence, const tritium_token *prompt,
                                 size_t count, uint32_t draft) {
    tritium_generation_options options = TRITIUM_INIT(tritium_generation_options);
    tritium_generation_defaults(model, &options);
    options.max_tokens = REPLY;
    options.ignore_eos = options.logprobs = true;
    options.draft = draft;
    tritium_generation *generation;
    assert_ok(
        tritium_generation_start(sequence, prompt, count, &options, &generation, &test_error));
    return generation;
}

static reply finish(tritium_generation *generation) {
    reply r = {.report = TRITIUM_INIT(tritium_generation_report)};
    for (const tritium_piece *piece;; r.count++) {
        assert_ok(tritium_generation_next(generation, &piece, &test_error));
        if (!piece) break;
        r.tokens[r.count] = piece->token;
        r.logprobs[r.count] = piece->logprob;
    }
    tritium_generation_describe(generation, &r.report);
    tritium_generation_destroy(generation);
    return r;
}

static reply afresh(const tritium_token *prompt, size_t count) {
    tritium_sequence *sequence = open_with(0, 0);
    const reply r = finish(start(sequence, prompt, count, 0));
    close_run(sequence);
    return r;
}

static void assert_fresh(const reply *r, const tritium_token *prompt, size_t count) {
    const reply fresh = afresh(prompt, count);
    assert_int_equal(r->count, REPLY);
    assert_memory_equal(r->tokens, fresh.tokens, sizeof r->tokens);
    assert_memory_equal(r->logprobs, fresh.logprobs, sizeof r->logprobs);
}

// Returns how much of the prompt did not have to be read.
static size_t ask(tritium_sequence *sequence, const tritium_token *prompt, size_t count) {
    const reply r = finish(start(sequence, prompt, count, 0));
    assert_fresh(&r, prompt, count);
    return (size_t)r.report.cached_tokens;
}

// `text` up to `shared`, and another text from there on.
static const tritium_token *parting_at(size_t shared) {
    static tritium_token prompt[MAX_TEXT];
    for (size_t i = 0; i < MAX_TEXT; i++) prompt[i] = i < shared ? text[i] : other[i];
    return prompt;
}

// ---- Drafts and shared passes ----

// Each draft is right for a few tokens, and then wrong.
static size_t guess(void *context, size_t index, tritium_token *guesses, size_t most) {
    const reply *truth = context;
    for (size_t i = 0; i < most; i++)
        guesses[i] = (truth->tokens[index + i] + (i >= index % 5)) % END_OF_TURN;
    return most;
}

static void rejected_drafts_leave_no_trace(void **state) {
    (void)state;
    reply truth = afresh(text, 120);
    for (uint32_t draft = 1; draft <= 15; draft += 2) {
        tritium_sequence *sequence = open_with(0, 0);
        tritium_generation *generation = start(sequence, text, 120, draft);
        tri_generation_set_hooks(generation,
                                 (tri_generation_hooks){.context = &truth, .draft = guess});
        const reply r = finish(generation);
        assert_fresh(&r, text, 120);
        assert_in_range(r.report.accepted, 1, r.report.drafted - 1);

        // One snapshot, the state itself, and two pages: no draft took a copy.
        const tri_block_pool *pool = &sequence->engine->blocks;
        assert_int_equal(pool->used, 2 * pool->block_bytes[TRI_RECURRENT_STATE] +
                                         2 * pool->block_bytes[TRI_KV_PAGE]);
        close_run(sequence);
    }
}

static void replies_that_share_passes_are_their_own(void **state) {
    (void)state;
    tritium_sequence *sequences[CLIENTS] = {open_with(40, 0)};
    tritium_generation *generations[CLIENTS];
    reply truths[CLIENTS];
    for (size_t i = 0; i < CLIENTS; i++) {
        if (i) assert_ok(tritium_sequence_create(sequences[0]->engine, &sequences[i], &test_error));
        truths[i] = afresh(text + i, 5 + 70 * i);
        generations[i] = start(sequences[i], text + i, 5 + 70 * i, 3);
        tri_generation_set_hooks(generations[i],
                                 (tri_generation_hooks){.context = &truths[i], .draft = guess});
    }
    for (size_t pass = 0; pass < 2 * REPLY; pass++)
        assert_ok(tritium_step(generations, CLIENTS, &test_error));
    for (size_t i = CLIENTS; i-- > 0;) {
        const reply r = finish(generations[i]);
        assert_fresh(&r, text + i, 5 + 70 * i);
        if (i) tritium_sequence_destroy(sequences[i]);
    }
    close_run(sequences[0]);
}

// ---- Later prompts ----

// A template that drops the reasoning parts from the last prompt a few tokens before its end.
static void a_second_turn_goes_on_from_the_first_prompt(void **state) {
    (void)state;
    for (uint32_t batch = 7; batch < 1000; batch *= 6)
        for (size_t back = 0; back <= TRI_MAX_PENDING; back += 4) {
            tritium_sequence *sequence = open_with(batch, 0);
            assert_int_equal(ask(sequence, text, 256), 0);
            assert_in_range(ask(sequence, parting_at(256 - back), 300), 256 - back, 256 - back + 1);
            close_run(sequence);
        }
}

static void a_turn_that_keeps_the_reply_reads_only_what_is_new(void **state) {
    (void)state;
    tritium_sequence *sequence = open_with(0, 0);
    tritium_token prompt[MAX_TEXT];
    memcpy(prompt, text, sizeof prompt);
    const reply r = finish(start(sequence, prompt, 100, 0));
    memcpy(prompt + 100, r.tokens, sizeof r.tokens);
    assert_int_equal(ask(sequence, prompt, 150), 100 + REPLY - 1);
    close_run(sequence);
}

static void another_question_goes_on_from_the_last_turn(void **state) {
    (void)state;
    tritium_token first[MAX_TEXT], second[MAX_TEXT];
    memcpy(first, text, sizeof first);
    memcpy(second, parting_at(103), sizeof second);
    first[99] = first[195] = second[99] = second[195] = END_OF_TURN;
    tritium_sequence *sequence = open_with(0, 0);
    assert_int_equal(ask(sequence, first, 200), 0);
    assert_int_equal(ask(sequence, second, 200), 100);
    close_run(sequence);
}

// The second prompt shows where prompts part, and the third gains by it.
static void a_shared_beginning_is_read_twice_at_most(void **state) {
    (void)state;
    tritium_sequence *sequence = open_with(0, 0), *neighbour;
    assert_ok(tritium_sequence_create(sequence->engine, &neighbour, &test_error));
    assert_int_equal(ask(sequence, text, 250), 0);
    assert_int_equal(ask(sequence, parting_at(150), 250), 0);
    assert_ok(tritium_sequence_copy(neighbour, sequence, 150, &test_error));
    assert_int_equal(ask(neighbour, text, 200), 150);
    tritium_sequence_destroy(neighbour);
    close_run(sequence);
}

// ---- Memory ----

static void snapshots_are_few_and_go_with_the_last_sequence(void **state) {
    (void)state;
    tritium_sequence *sequence = open_with(0, 0);
    tritium_engine *engine = sequence->engine;
    for (size_t count = 20; count < 400; count += 30) (void)finish(start(sequence, text, count, 0));
    assert_int_equal(engine->snapshots.count, 6);
    tritium_sequence_destroy(sequence);
    assert_int_equal(engine->snapshots.count, 0);
    tri_block_pool_free(&engine->blocks);
    assert_int_equal(engine->blocks.used, 0);
    tritium_engine_destroy(engine);
}

static void a_copy_takes_memory_only_where_it_differs(void **state) {
    (void)state;
    tritium_sequence *source = open_with(0, 0), *copy;
    const tri_block_pool *pool = &source->engine->blocks;
    assert_ok(tritium_sequence_create(source->engine, &copy, &test_error));
    assert_ok(tritium_sequence_append(source, text, 3 * TRI_SPAN + 5, NULL, 0, &test_error));
    const uint64_t before = pool->used;
    assert_ok(tritium_sequence_copy(copy, source, 3 * TRI_SPAN + 5, &test_error));
    assert_int_equal(pool->used, before);
    assert_ok(tritium_sequence_append(copy, text, 1, NULL, 0, &test_error));
    assert_int_equal(pool->used - before,
                     pool->block_bytes[TRI_KV_PAGE] + pool->block_bytes[TRI_RECURRENT_STATE]);

    tritium_sequence_destroy(copy);
    tritium_sequence_truncate(source, 1);
    assert_int_equal(source->kv.page_count, 1);
    close_run(source);
}

static void the_budget_takes_snapshots_first_and_then_refuses(void **state) {
    (void)state;
    tritium_sequence *sequence = open_with(0, 0);
    const size_t *bytes = sequence->engine->blocks.block_bytes;
    const uint64_t budget = bytes[TRI_RECURRENT_STATE] + 2 * bytes[TRI_KV_PAGE];
    close_run(sequence);

    sequence = open_with(0, budget);
    for (size_t i = 0; i < 2; i++) // the first one's snapshot shares the only state that fits
        assert_ok(tritium_sequence_append(sequence, text + 40, 40, NULL, 0, &test_error));
    assert_int_equal(ask(sequence, text, 150), 0);
    assert_int_equal(ask(sequence, parting_at(148), 200), 0);
    const size_t length = sequence->length;
    assert_fails(tritium_sequence_append(sequence, text, 100, NULL, 0, &test_error),
                 TRITIUM_OUT_OF_MEMORY, "budget");
    assert_int_equal(sequence->length, length);
    assert_in_range(sequence->engine->blocks.used, 1, budget);
    close_run(sequence);
}

// The first layer's state has moved on by the time that the second layer fails.
static void a_failed_pass_leaves_the_sequence_as_it_was(void **state) {
    (void)state;
    answer expected = ask_oracle(model, NULL, NULL, 3, 60);
    tritium_sequence *sequence = open_run(model, &expected.options);
    append_and_check(&expected, sequence, 30, 1);
    for (size_t i = 0; i < 10; i++) append_and_check(&expected, sequence, 1, 1);

    float *gain = (float *)model->weights.layers[1].mixer_norm.gain;
    *gain = INFINITY;
    assert_fails(tritium_sequence_append(sequence, text, 1, NULL, 0, &test_error), TRITIUM_OVERFLOW,
                 "layer 1");
    *gain = 1;
    append_and_check(&expected, sequence, 20, 20);
    close_run(sequence);
    free(expected.logits);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rejected_drafts_leave_no_trace),
        cmocka_unit_test(replies_that_share_passes_are_their_own),
        cmocka_unit_test(a_second_turn_goes_on_from_the_first_prompt),
        cmocka_unit_test(a_turn_that_keeps_the_reply_reads_only_what_is_new),
        cmocka_unit_test(another_question_goes_on_from_the_last_turn),
        cmocka_unit_test(a_shared_beginning_is_read_twice_at_most),
        cmocka_unit_test(snapshots_are_few_and_go_with_the_last_sequence),
        cmocka_unit_test(a_copy_takes_memory_only_where_it_differs),
        cmocka_unit_test(the_budget_takes_snapshots_first_and_then_refuses),
        cmocka_unit_test(a_failed_pass_leaves_the_sequence_as_it_was),
    };
    choose_tests(argc, argv);
    return cmocka_run_group_tests(tests, make, release);
}
