// Reasoning and answers, on the tiny model with two of its tokens renamed to <think> and </think>.
#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/size.h"
#include "generate/instrument.h"
#include "support/check.h"
#include "support/checkpoint.h"

enum { OPEN = 2045, CLOSE = 2046, END_OF_TURN = 2047, BLANK_LINE = 272, MOST_TOKENS = 48 };

#define OPEN_TURN "User: Speak.<|eot_id|>Assistant: <think>\n"
#define PLAIN_TURN "User: Speak.<|eot_id|>Assistant: "

static tritium_model *model;
static tritium_engine *engine;

typedef struct reply {
    char reasoning[1024], answer[1024];
    tritium_token tokens[MOST_TOKENS];
    size_t count;
    tritium_generation_report report;
} reply;

typedef struct tokens {
    tritium_token *ids;
    size_t count;
} tokens;

static tokens tokenize(const char *text) {
    tokens made;
    assert_ok(tritium_tokenize(tritium_model_tokenizer(model), text, strlen(text), TRITIUM_SPECIAL,
                               &made.ids, &made.count, &test_error));
    return made;
}

static tritium_generation_options chat_options(void) {
    tritium_generation_options options = TRITIUM_INIT(tritium_generation_options);
    tritium_generation_chat_defaults(model, true, &options);
    options.max_tokens = MOST_TOKENS;
    options.temperature = 0;
    return options;
}

typedef struct turn {
    tritium_sequence *sequence;
    tritium_generation *generation;
} turn;

static turn start(const char *prompt, const tritium_generation_options *options) {
    turn made;
    const tokens t = tokenize(prompt);
    assert_ok(tritium_sequence_create(engine, &made.sequence, &test_error));
    assert_ok(tritium_generation_start(made.sequence, t.ids, t.count, options, &made.generation,
                                       &test_error));
    tritium_free(t.ids);
    return made;
}

static reply finish(turn t) {
    reply result = {.report = TRITIUM_INIT(tritium_generation_report)};
    for (;;) {
        const tritium_piece *piece;
        assert_ok(tritium_generation_next(t.generation, &piece, &test_error));
        if (!piece) break;
        result.tokens[result.count++] = piece->token;
        char *text = piece->in_reasoning ? result.reasoning : result.answer;
        memcpy(text + strlen(text), piece->text, piece->text_length);
    }
    tritium_generation_describe(t.generation, &result.report);
    tritium_generation_destroy(t.generation);
    tritium_sequence_destroy(t.sequence);
    return result;
}

static tritium_token from_script(void *context, size_t index, tritium_token sampled) {
    (void)sampled;
    const tokens *script = context;
    return script->ids[index];
}

// What comes of it if the model writes `text`.
static reply scripted(const char *prompt, const char *text, tritium_generation_options options) {
    tokens script = tokenize(text);
    options.max_tokens = (uint32_t)script.count;
    const turn t = start(prompt, &options);
    tri_generation_set_hooks(t.generation,
                             (tri_generation_hooks){.context = &script, .choose = from_script});
    const reply result = finish(t);
    tritium_free(script.ids);
    return result;
}

static void a_reply_is_split_at_its_tags(void **unused) {
    (void)unused;
    static const struct {
        const char *prompt, *written, *reasoning, *answer;
        bool still_thinking;
    } CASES[] = {
        {OPEN_TURN, "So.\n\nThen.\n</think>\n\nYes.\n", "So.\n\nThen.", "Yes.\n", false},
        {PLAIN_TURN, "<think>\nSo.\n</think>\n\n  Yes.", "So.", "  Yes.", false},
        {PLAIN_TURN, "\n\n<think>\n\n</think>\n\nYes.", "", "Yes.", false},
        {PLAIN_TURN, "\n\nNo <think>tags</think>", "", "\n\nNo <think>tags</think>", false},
        {PLAIN_TURN, "\n<|eot_id|>", "", "\n", false},
        {OPEN_TURN, "a <think> b</think>c</think>", "a <think> b", "c</think>", false},
        {OPEN_TURN, "Cut short\n", "Cut short", "", true},
        {OPEN_TURN, "Gave up<|eot_id|>", "Gave up", "", true},
        {OPEN_TURN, "caf\xC3</think>\xC3\xA9", "caf\xEF\xBF\xBD", "\xC3\xA9", false},
        {OPEN_TURN "\n</think>\n\n", "<think>Yes.", "", "<think>Yes.", false},
        {"User: What is <think>?<|eot_id|>Assistant: ", "A tag.", "", "A tag.", false},
    };
    for (size_t i = 0; i < TRI_COUNT(CASES); i++) {
        const reply r = scripted(CASES[i].prompt, CASES[i].written, chat_options());
        assert_string_equal(r.reasoning, CASES[i].reasoning);
        assert_string_equal(r.answer, CASES[i].answer);
        assert_int_equal(r.report.still_thinking, CASES[i].still_thinking);
    }
}

static void a_plain_completion_keeps_its_tags(void **unused) {
    (void)unused;
    tritium_generation_options options = TRITIUM_INIT(tritium_generation_options);
    tritium_generation_defaults(model, &options);
    const reply r = scripted(OPEN_TURN, "\nSo.\n</think>\n\nYes.", options);
    assert_string_equal(r.answer, "\nSo.\n</think>\n\nYes.");
    assert_int_equal(r.report.reasoning_tokens, 0);
}

static void stop_strings_bind_only_the_answer(void **unused) {
    (void)unused;
    tritium_generation_options options = chat_options();
    options.stop = (const char *const[]){"king", "\n\n"};
    options.stop_count = 2;
    const reply r = scripted(OPEN_TURN, "A king.\n\nA kin</think>\n\ng and a king too", options);
    assert_string_equal(r.reasoning, "A king.\n\nA kin");
    assert_string_equal(r.answer, "g and a ");
    assert_int_equal(r.report.finish, TRITIUM_FINISH_STOP);
}

static void the_closing_tag_is_forced_after_the_budget(void **unused) {
    (void)unused;
    tritium_generation_options options = chat_options();
    options.ignore_eos = true;
    const reply unbounded = finish(start(OPEN_TURN, &options));
    assert_true(unbounded.report.still_thinking);
    options.logprobs = true;
    for (uint32_t budget = 0; budget < 10; budget += 3) {
        options.think_budget = budget;
        const reply r = finish(start(OPEN_TURN, &options));
        assert_memory_equal(r.tokens, unbounded.tokens, budget * sizeof *r.tokens);
        assert_int_equal(r.tokens[budget], CLOSE);
        assert_int_equal(r.report.reasoning_tokens, budget);
        assert_true(r.answer[0] && !r.report.still_thinking);
    }
}

static void a_schema_binds_only_the_answer(void **unused) {
    (void)unused;
    static const tritium_token_value BIASES[] = {{OPEN, 90}, {END_OF_TURN, 60}};
    tritium_generation_options options = chat_options();
    options.json_schema = "{\"enum\": [\"yes\"]}";
    options.think_budget = 6;
    options.logit_bias = BIASES; // it opens the reasoning itself, and would like to end at once
    options.logit_bias_count = TRI_COUNT(BIASES);
    options.presence_penalty = 90;
    const reply r = finish(start(PLAIN_TURN, &options));
    assert_int_equal(r.tokens[0], OPEN);
    assert_int_equal(r.tokens[7], CLOSE);
    assert_true(strlen(r.reasoning) > 3 && !strchr(r.reasoning, '"'));
    assert_string_equal(r.answer + strspn(r.answer, " "), "\"yes\"");
    assert_int_equal(r.report.finish, TRITIUM_FINISH_STOP);
}

static void a_schema_allows_one_blank_line_after_the_tag(void **unused) {
    (void)unused;
    tritium_generation_options options = chat_options();
    options.json_schema = "{\"enum\": [\"yes\"]}";
    options.think_budget = 0;
    options.logit_bias = &(tritium_token_value){BLANK_LINE, 90};
    options.logit_bias_count = 1;
    const reply r = finish(start(OPEN_TURN, &options));
    assert_int_equal(r.tokens[1], BLANK_LINE);
    assert_int_not_equal(r.tokens[2], BLANK_LINE);
    assert_string_equal(r.answer + strspn(r.answer, " \t"), "\"yes\"");
}

static size_t draft_from_reply(void *context, size_t index, tritium_token *guesses, size_t most) {
    const reply *known = context;
    memcpy(guesses, known->tokens + index, most * sizeof *guesses);
    return most;
}

// One draft foresees the forced tag, and the other runs over it.
static void neither_drafts_nor_the_batch_change_a_reply(void **unused) {
    (void)unused;
    tritium_generation_options options = chat_options();
    options.temperature = 0.7F;
    options.presence_penalty = 1;
    options.presence_window = 8;
    options.ignore_eos = true;
    options.draft = 0;
    reply unbounded = finish(start(OPEN_TURN, &options));
    options.think_budget = 9;
    reply alone = finish(start(OPEN_TURN, &options));

    options.draft = 6;
    const turn turns[] = {start(OPEN_TURN, &options), start(OPEN_TURN, &options)};
    tritium_generation *const batch[] = {turns[0].generation, turns[1].generation};
    tri_generation_set_hooks(batch[0],
                             (tri_generation_hooks){.context = &alone, .draft = draft_from_reply});
    tri_generation_set_hooks(
        batch[1], (tri_generation_hooks){.context = &unbounded, .draft = draft_from_reply});
    for (size_t i = 0; i < MOST_TOKENS; i++) assert_ok(tritium_step(batch, 2, &test_error));
    for (size_t i = 0; i < 2; i++) {
        const reply r = finish(turns[i]);
        assert_true(r.report.accepted >= 6);
        assert_memory_equal(&r, &alone, offsetof(reply, report));
    }
}

static void a_budget_that_cannot_apply_is_refused(void **unused) {
    (void)unused;
    tritium_model *plain = open_checkpoint(TEST_DATA "/tiny/packed");
    tritium_engine *owner;
    tritium_sequence *sequence;
    tritium_generation *generation;
    assert_ok(tritium_engine_create(plain, NULL, &owner, &test_error));
    assert_ok(tritium_sequence_create(owner, &sequence, &test_error));
    const tritium_token any = 0;
    tritium_generation_options options = chat_options();
    options.think_budget = 5;
    assert_fails(tritium_generation_start(sequence, &any, 1, &options, &generation, &test_error),
                 TRITIUM_UNSUPPORTED, "does not reason");
    options.split_reasoning = false;
    assert_fails(tritium_generation_start(sequence, &any, 1, &options, &generation, &test_error),
                 TRITIUM_BAD_ARGUMENT, "needs split_reasoning");
    tritium_sequence_destroy(sequence);
    tritium_engine_destroy(owner);
    tritium_model_close(plain);
}

// Else whatever an older program left in its padding would be read as an option.
static void new_options_begin_after_the_first_releases_padding(void **unused) {
    (void)unused;
    const size_t old_end = offsetof(tritium_generation_options, top_logprobs) + sizeof(uint32_t);
    assert_true(offsetof(tritium_generation_options, presence_window) >=
                tri_round_up(old_end, _Alignof(tritium_generation_options)));
}

static void write_tokenizer(const char *path) {
    json_t *root = json_load_file(TEST_DATA "/tiny/packed/tokenizer.json", 0, NULL);
    for (size_t i = 0; i < 2; i++) {
        json_t *token = json_array_get(json_object_get(root, "added_tokens"), 2 + i);
        json_object_set_new(token, "content", json_string(i ? "</think>" : "<think>"));
        json_object_set_new(token, "special", json_false());
    }
    assert_int_equal(json_dump_file(root, path, 0), 0);
    json_decref(root);
}

static int open_model(void **unused) {
    (void)unused;
    char file[] = "/tmp/tritium-test-XXXXXX";
    char tokenizer[] = "/tmp/tritium-test-XXXXXX";
    assert_int_equal(close(mkstemp(file)) | close(mkstemp(tokenizer)), 0);
    write_tokenizer(tokenizer);
    assert_ok(tritium_convert(TEST_DATA "/tiny/packed", file, NULL, &test_error));
    const tritium_model_options options = {.size = sizeof options, .tokenizer_path = tokenizer};
    assert_ok(tritium_model_open(file, &options, &model, &test_error));
    remove(file);
    remove(tokenizer);
    const tritium_engine_options one_thread = {.size = sizeof one_thread, .threads = 1};
    assert_ok(tritium_engine_create(model, &one_thread, &engine, &test_error));
    return 0;
}

static int close_model(void **unused) {
    (void)unused;
    tritium_engine_destroy(engine);
    tritium_model_close(model);
    return 0;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_reply_is_split_at_its_tags),
        cmocka_unit_test(a_plain_completion_keeps_its_tags),
        cmocka_unit_test(stop_strings_bind_only_the_answer),
        cmocka_unit_test(the_closing_tag_is_forced_after_the_budget),
        cmocka_unit_test(a_schema_binds_only_the_answer),
        cmocka_unit_test(a_schema_allows_one_blank_line_after_the_tag),
        cmocka_unit_test(neither_drafts_nor_the_batch_change_a_reply),
        cmocka_unit_test(a_budget_that_cannot_apply_is_refused),
        cmocka_unit_test(new_options_begin_after_the_first_releases_padding),
    };
    return cmocka_run_group_tests(tests, open_model, close_model);
}
