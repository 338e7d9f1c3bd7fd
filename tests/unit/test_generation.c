// Engines, sequences and generations through the public API alone, on the tiny trained model.
#include <fenv.h>
#include <math.h>
#include <string.h>

#include "base/size.h"
#include "support/check.h"
#include "support/checkpoint.h"

enum { VOCAB = 2048, CONTEXT = 160, REPLY = 32, END_OF_TURN = 2047 };

static tritium_model *model;
static tritium_engine *engine; // with the screen
static tritium_engine *full;

// "ROMEO:\nWhat" and "First Citizen:\nWe are"; the second leads the model into a loop.
static const tritium_token ROMEO[] = {2043, 864, 267, 474};
static const tritium_token CITIZEN[] = {2043, 676, 1198, 267, 678, 426};

typedef struct prompt {
    const tritium_token *tokens;
    size_t count;
} prompt;

#define PROMPT(tokens) ((prompt){tokens, TRI_COUNT(tokens)})

// All that a generation's pieces said, in a form that memcmp can compare.
typedef struct transcript {
    size_t count;
    tritium_token tokens[CONTEXT];
    float logprobs[CONTEXT];
    tritium_token_value likeliest[CONTEXT];
    char text[CONTEXT * 16];
} transcript;

typedef struct reply {
    transcript said;
    tritium_generation_report report;
} reply;

static tritium_engine *new_engine(tritium_engine_options options) {
    options.size = sizeof options;
    options.context_length = CONTEXT;
    options.threads = options.threads ? options.threads : 1;
    tritium_engine *made;
    assert_ok(tritium_engine_create(model, &options, &made, &test_error));
    return made;
}

static tritium_sequence *new_sequence(tritium_engine *owner) {
    tritium_sequence *sequence;
    assert_ok(tritium_sequence_create(owner, &sequence, &test_error));
    return sequence;
}

static tritium_generation_options greedy(void) {
    tritium_generation_options options = TRITIUM_INIT(tritium_generation_options);
    tritium_generation_defaults(model, &options);
    options.max_tokens = REPLY;
    options.temperature = 0;
    return options;
}

static tritium_generation *start(tritium_sequence *sequence, prompt p,
                                 const tritium_generation_options *options) {
    tritium_generation *generation;
    assert_ok(
        tritium_generation_start(sequence, p.tokens, p.count, options, &generation, &test_error));
    return generation;
}

static tritium_generation_report report_of(const tritium_generation *generation) {
    tritium_generation_report report = TRITIUM_INIT(tritium_generation_report);
    tritium_generation_describe(generation, &report);
    return report;
}

// Reads a generation to its end, and destroys it.
static reply finish(tritium_generation *generation) {
    reply result = {0};
    transcript *said = &result.said;
    for (size_t length = 0;; said->count++) {
        const tritium_piece *piece;
        assert_ok(tritium_generation_next(generation, &piece, &test_error));
        if (!piece) break;
        said->tokens[said->count] = piece->token;
        said->logprobs[said->count] = piece->logprob;
        if (piece->top_count > 0) said->likeliest[said->count] = piece->top[0];
        assert_int_equal(strlen(piece->text), piece->text_length);
        memcpy(said->text + length, piece->text, piece->text_length);
        length += piece->text_length;
    }
    result.report = report_of(generation);
    tritium_generation_destroy(generation);
    return result;
}

static reply generate(tritium_engine *owner, prompt p, const tritium_generation_options *options) {
    tritium_sequence *sequence = new_sequence(owner);
    const reply result = finish(start(sequence, p, options));
    tritium_sequence_destroy(sequence);
    return result;
}

static void assert_same(reply a, reply b) {
    assert_string_equal(a.said.text, b.said.text);
    assert_memory_equal(&a.said, &b.said, sizeof a.said);
    assert_int_equal(a.report.finish, b.report.finish);
}

enum { VARIETIES = 8 };

static tritium_generation_options variety(size_t index) {
    static const tritium_token_value biases[] = {{258, -INFINITY}, {268, 1.5F}};
    static const char *const stops[] = {"cropes"};
    tritium_generation_options options = greedy();
    options.seed = index;
    switch (index) {
    case 1: // 2B4T's defaults
        options.temperature = 0.6F;
        options.top_p = 0.9F;
        break;
    case 2:
        options.temperature = 0.3F;
        options.top_k = 0;
        options.top_p = 0.8F;
        options.min_p = 0.02F;
        break;
    case 3:
        options.repeat_penalty = 1.1F;
        options.frequency_penalty = -0.3F;
        options.presence_penalty = 0.1F;
        break;
    case 4:
        options.logit_bias = biases;
        options.logit_bias_count = TRI_COUNT(biases);
        break;
    case 5:
        options.logprobs = options.prompt_logprobs = true;
        options.top_logprobs = 3;
        break;
    case 6:
        options.stop = stops;
        options.stop_count = 1;
        break;
    case 7: options.json_schema = "{\"type\":\"string\"}"; break;
    default: break;
    }
    return options;
}

// ---- Replies ----

static void greedy_takes_the_best_logit_and_scores_it(void **unused) {
    (void)unused;
    tritium_generation_options options = greedy();
    options.logprobs = options.prompt_logprobs = true;
    options.top_logprobs = 2;
    const transcript said = generate(engine, PROMPT(ROMEO), &options).said;
    assert_int_equal(said.count, TRI_COUNT(ROMEO) + REPLY);
    assert_memory_equal(said.tokens, ROMEO, sizeof ROMEO);
    assert_true(isnan(said.logprobs[0]));

    tritium_sequence *sequence = new_sequence(engine);
    for (size_t i = 1; i < said.count; i++) {
        float logits[VOCAB];
        assert_ok(
            tritium_sequence_append(sequence, &said.tokens[i - 1], 1, logits, 1, &test_error));
        tritium_token best = 0;
        double sum = 0;
        for (tritium_token token = 0; token < VOCAB; token++) {
            if (logits[token] > logits[best]) best = token;
            sum += exp((double)logits[token]);
        }
        if (i >= TRI_COUNT(ROMEO)) assert_int_equal(said.tokens[i], best);
        assert_int_equal(said.likeliest[i].token, best);
        assert_true(fabs(said.likeliest[i].value - (logits[best] - log(sum))) < 1e-5);
        assert_true(fabs(said.logprobs[i] - (logits[said.tokens[i]] - log(sum))) < 1e-5);
    }
    tritium_sequence_destroy(sequence);
}

static void neither_the_screen_nor_drafts_change_a_reply(void **unused) {
    (void)unused;
    uint64_t drafted = 0;
    uint64_t accepted = 0;
    for (size_t i = 0; i < VARIETIES; i++) {
        tritium_generation_options options = variety(i);
        options.max_tokens = 3 * REPLY;
        const reply fast = generate(engine, PROMPT(CITIZEN), &options);
        options.draft = 0;
        const reply plain = generate(full, PROMPT(CITIZEN), &options);
        assert_same(fast, plain);
        assert_int_equal(plain.report.drafted, 0);
        if (!options.logprobs)
            assert_true(fast.report.head_rows_exact * 10 < plain.report.head_rows_exact);
        drafted += fast.report.drafted;
        accepted += fast.report.accepted;
    }
    assert_in_range(accepted, REPLY, drafted - 1); // many drafts were right, and some wrong
}

static void text_that_a_schema_forces_is_drafted(void **unused) {
    (void)unused;
    tritium_generation_options options = greedy();
    options.json_schema = "{\"const\":{\"0123456789\":\"#%&*+<=>@^_|~\"}}"; // no text repeats
    const reply fast = generate(engine, PROMPT(ROMEO), &options);
    options.draft = 0;
    assert_same(fast, generate(engine, PROMPT(ROMEO), &options));
    assert_true(2 * fast.report.accepted > fast.report.reply_tokens);
}

static void leniency_is_reported_from_the_start(void **unused) {
    (void)unused;
    tritium_generation_options options = greedy();
    options.json_schema = "{\"uniqueItems\":true,\"contains\":{}}";
    tritium_sequence *sequence = new_sequence(engine);
    tritium_generation *generation;
    assert_fails(tritium_generation_start(sequence, ROMEO, TRI_COUNT(ROMEO), &options, &generation,
                                          &test_error),
                 TRITIUM_UNSUPPORTED, "`contains` cannot be enforced");
    options.lenient_schema = true;
    assert_ok(tritium_generation_start(sequence, ROMEO, TRI_COUNT(ROMEO), &options, &generation,
                                       &test_error));
    tritium_generation_report report = {.size = sizeof report};
    tritium_generation_describe(generation, &report);
    assert_string_equal(report.unenforced, "uniqueItems, contains");
    tritium_generation_destroy(generation);
    tritium_sequence_destroy(sequence);
}

static void a_reply_is_the_same_in_any_batch(void **unused) {
    (void)unused;
    tritium_generation_options options = greedy();
    options.max_tokens = 90;
    const transcript long_text = generate(engine, PROMPT(CITIZEN), &options).said;
    const prompt prompts[] = {PROMPT(CITIZEN), {long_text.tokens, 90}, PROMPT(ROMEO)};
    static reply alone[VARIETIES];
    for (size_t i = 0; i < VARIETIES; i++) {
        options = variety(i);
        alone[i] = generate(engine, prompts[i % 3], &options);
    }

    static const uint32_t batches[] = {3, 128}; // the first makes them take turns
    for (size_t b = 0; b < TRI_COUNT(batches); b++) {
        tritium_engine *shared = new_engine((tritium_engine_options){.batch = batches[b]});
        tritium_sequence *sequences[VARIETIES];
        tritium_generation *generations[VARIETIES];
        for (size_t i = 0; i < VARIETIES; i++) { // each joins a step after the last
            options = variety(i);
            sequences[i] = new_sequence(shared);
            generations[i] = start(sequences[i], prompts[i % 3], &options);
            assert_ok(tritium_step(generations, i + 1, &test_error));
        }
        for (size_t i = 0; i < VARIETIES; i++)
            while (report_of(generations[i]).finish == TRITIUM_RUNNING)
                assert_ok(tritium_step(generations, VARIETIES, &test_error));
        for (size_t i = 0; i < VARIETIES; i++) {
            assert_same(finish(generations[i]), alone[i]);
            tritium_sequence_destroy(sequences[i]);
        }
        tritium_engine_destroy(shared);
    }
}

static void a_long_prompt_does_not_stall_a_reply(void **unused) {
    (void)unused;
    static const tritium_token long_prompt[CONTEXT - 10];
    const tritium_generation_options options = greedy();
    tritium_sequence *sequences[] = {new_sequence(engine), new_sequence(engine)};
    tritium_generation *both[] = {start(sequences[0], PROMPT(long_prompt), &options),
                                  start(sequences[1], PROMPT(ROMEO), &options)};
    for (uint64_t steps = 1; steps <= 2; steps++) {
        assert_ok(tritium_step(both, 2, &test_error));
        assert_int_equal(report_of(both[1]).reply_tokens, steps);
    }
    for (size_t i = 0; i < 2; i++) {
        tritium_generation_destroy(both[i]);
        tritium_sequence_destroy(sequences[i]);
    }
}

static void the_seed_alone_decides_a_sample(void **unused) {
    (void)unused;
    tritium_generation_options options = variety(1);
    options.logprobs = true;
    const reply first = generate(engine, PROMPT(ROMEO), &options);

    tritium_engine *other = new_engine((tritium_engine_options){.threads = 2, .batch = 1});
    fesetround(FE_UPWARD);
    const reply again = generate(other, PROMPT(ROMEO), &options);
    const int rounding = fegetround();
    fesetround(FE_TONEAREST);
    tritium_engine_destroy(other);
    assert_int_equal(rounding, FE_UPWARD);
    assert_same(again, first);

    options.seed++;
    assert_string_not_equal(generate(engine, PROMPT(ROMEO), &options).said.text, first.said.text);
}

static void the_hosts_rounding_does_not_reach_a_model_or_an_engine(void **unused) {
    (void)unused;
    tritium_generation_options options = greedy();
    options.logprobs = true;
    const reply expected = generate(engine, PROMPT(ROMEO), &options);

    fesetround(FE_UPWARD);
    tritium_model *other_model = open_checkpoint(TEST_DATA "/tiny/packed");
    tritium_engine *other;
    assert_ok(tritium_engine_create(other_model, NULL, &other, &test_error));
    const int rounding = fegetround();
    fesetround(FE_TONEAREST);
    assert_int_equal(rounding, FE_UPWARD);
    assert_same(generate(other, PROMPT(ROMEO), &options), expected);
    tritium_engine_destroy(other);
    tritium_model_close(other_model);
}

static void a_second_turn_reads_only_what_is_new(void **unused) {
    (void)unused;
    const tritium_generation_options options = variety(1);
    tritium_sequence *sequence = new_sequence(engine);
    const reply first = finish(start(sequence, PROMPT(ROMEO), &options));
    assert_int_equal(first.report.cached_tokens, 0);

    tritium_token turn[TRI_COUNT(ROMEO) + REPLY + 2] = {0};
    memcpy(turn, ROMEO, sizeof ROMEO);
    memcpy(turn + TRI_COUNT(ROMEO), first.said.tokens, REPLY * sizeof *turn);
    const reply second = finish(start(sequence, PROMPT(turn), &options));
    assert_int_equal(second.report.cached_tokens, TRI_COUNT(ROMEO) + REPLY - 1);
    assert_same(second, generate(engine, PROMPT(turn), &options));

    const reply back = finish(start(sequence, PROMPT(ROMEO), &options));
    assert_int_equal(back.report.cached_tokens, TRI_COUNT(ROMEO) - 1);
    assert_same(back, first);
    tritium_sequence_destroy(sequence);
}

static void a_reply_ends_at_a_stop_string(void **unused) {
    (void)unused;
    tritium_generation_options options = greedy();
    reply whole = generate(engine, PROMPT(CITIZEN), &options);
    assert_int_equal(whole.report.finish, TRITIUM_FINISH_LENGTH);
    options.stop = (const char *[]){"never said", "e\nthe"}; // it spans three tokens
    options.stop_count = 2;
    const reply cut = generate(engine, PROMPT(CITIZEN), &options);
    assert_int_equal(cut.report.finish, TRITIUM_FINISH_STOP);
    assert_string_equal(cut.said.text, " a man of th");

    options.stop = (const char *[]){" the end"}; // held back when the reply ends, then released
    options.stop_count = 1;
    options.max_tokens = 4;
    assert_string_equal(generate(engine, PROMPT(CITIZEN), &options).said.text, " a man of the");
}

static void a_reply_ends_at_a_stop_token_unless_told_not_to(void **unused) {
    (void)unused;
    tritium_generation_options options = greedy();
    options.logit_bias = &(tritium_token_value){END_OF_TURN, 100};
    options.logit_bias_count = 1;
    const reply stopped = generate(engine, PROMPT(ROMEO), &options);
    assert_int_equal(stopped.report.finish, TRITIUM_FINISH_STOP);
    assert_int_equal(stopped.said.count, 1);
    assert_int_equal(stopped.said.tokens[0], END_OF_TURN);
    assert_string_equal(stopped.said.text, "");
    options.ignore_eos = true;
    assert_int_equal(generate(engine, PROMPT(ROMEO), &options).said.count, REPLY);
}

static void a_reply_ends_with_the_context(void **unused) {
    (void)unused;
    static const tritium_token same[CONTEXT]; // so drafts reach for the end too
    tritium_generation_options options = greedy();
    options.max_tokens = TRITIUM_UNLIMITED;
    options.logit_bias = &(tritium_token_value){0, 100};
    options.logit_bias_count = 1;
    for (size_t room = 0; room < 20; room += 1 + room) {
        const reply result = generate(engine, (prompt){same, CONTEXT - room}, &options);
        assert_int_equal(result.said.count, room);
        assert_int_equal(result.report.finish, TRITIUM_FINISH_LENGTH);
    }
    options.max_tokens = 0;
    assert_int_equal(generate(engine, PROMPT(ROMEO), &options).said.count, 0);
}

// ---- Errors ----

#define assert_refused(call, phrase) assert_fails(call, TRITIUM_BAD_ARGUMENT, phrase)

static tritium_status try_engine(tritium_engine_options options) {
    options.size = options.size ? options.size : sizeof options;
    tritium_engine *made = engine;
    const tritium_status status = tritium_engine_create(model, &options, &made, &test_error);
    if (status != TRITIUM_OK) assert_null(made);
    tritium_engine_destroy(made);
    return status;
}

static void an_engine_refuses_what_it_cannot_do(void **unused) {
    (void)unused;
    typedef tritium_engine_options options;
    assert_fails(try_engine((options){.kernel = "mmx"}), TRITIUM_UNSUPPORTED, "mmx");
    assert_refused(try_engine((options){.numerics = "fast"}), "fast");
    assert_refused(try_engine((options){.backend = "tpu"}), "tpu");
    assert_refused(try_engine((options){.kv = "q4"}), "q8, f16 or f32");
    assert_refused(try_engine((options){.head = "half"}), "screen or full");
    assert_refused(try_engine((options){.context_length = 513}), "at most 512");
    assert_refused(try_engine((options){.batch = UINT32_MAX}), "batch");
    assert_refused(try_engine((options){.threads = UINT32_MAX}), "threads");
    bool available;
    for (size_t i = 0; tritium_kernel_name(i, &available); i++) {
        const options named = {.threads = 1, .kernel = tritium_kernel_name(i, NULL)};
        const bool runs = available && kernel_runs(named.kernel);
        assert_int_equal(try_engine(named), runs ? TRITIUM_OK : TRITIUM_UNSUPPORTED);
    }
}

static void structs_of_other_releases_are_understood_or_refused(void **unused) {
    (void)unused;
    typedef tritium_engine_options options;
    const size_t older = offsetof(options, kernel);
    assert_ok(try_engine((options){.size = older, .threads = 1, .kernel = "never read"}));
    assert_refused(try_engine((options){.size = older + 3}), "TRITIUM_INIT");
    assert_fails(try_engine((options){.size = sizeof(options) + 8}), TRITIUM_UNSUPPORTED, "newer");
    tritium_engine *made;
    assert_refused(tritium_engine_create(model, &(options){0}, &made, &test_error), "TRITIUM_INIT");

    options described = {.size = older};
    tritium_engine_describe(engine, &described);
    assert_int_equal(described.size, older);
    assert_int_equal(described.context_length, CONTEXT);
    assert_null(described.kernel);
}

static tritium_status try_start(prompt p, const tritium_generation_options *options) {
    tritium_sequence *sequence = new_sequence(engine);
    assert_ok(tritium_sequence_append(sequence, CITIZEN, 3, NULL, 0, &test_error));
    tritium_generation *made;
    const tritium_status status =
        tritium_generation_start(sequence, p.tokens, p.count, options, &made, &test_error);
    assert_null(made);
    size_t held;
    tritium_sequence_tokens(sequence, &held);
    assert_int_equal(held, 3);
    tritium_sequence_destroy(sequence);
    return status;
}

static void a_bad_prompt_is_refused_and_costs_the_sequence_nothing(void **unused) {
    (void)unused;
    static const tritium_token too_long[CONTEXT + 1];
    assert_fails(try_start(PROMPT(too_long), NULL), TRITIUM_CONTEXT_FULL, "161 tokens");
    assert_refused(try_start((prompt){NULL, 0}, NULL), "empty");
    assert_refused(try_start((prompt){&(tritium_token){VOCAB}, 1}, NULL), "0 to 2047");
    assert_refused(try_start((prompt){&(tritium_token){-1}, 1}, NULL), "-1");

    tritium_sequence *sequence = new_sequence(engine);
    assert_ok(tritium_sequence_append(sequence, ROMEO, 2, NULL, 0, &test_error));
    assert_fails(tritium_sequence_append(sequence, too_long, CONTEXT - 1, NULL, 0, &test_error),
                 TRITIUM_CONTEXT_FULL, "context of 160");
    assert_refused(tritium_sequence_append(sequence, ROMEO, 1, NULL, 1, &test_error), "buffer");
    assert_refused(tritium_sequence_append(sequence, ROMEO, 1, &(float){0}, 2, &test_error),
                   "2 rows");
    size_t held;
    assert_memory_equal(tritium_sequence_tokens(sequence, &held), ROMEO, 2 * sizeof *ROMEO);
    assert_int_equal(held, 2);
    tritium_sequence_destroy(sequence);
}

#define assert_option_refused(field, value, phrase)                 \
    do {                                                            \
        tritium_generation_options options = variety(4);            \
        options.stop_count = 1;                                     \
        options.stop = (const char *[]){"end"};                     \
        options.field = (value);                                    \
        assert_refused(try_start(PROMPT(ROMEO), &options), phrase); \
    } while (0)

static void bad_options_are_refused_by_name(void **unused) {
    (void)unused;
    assert_option_refused(size, 0, "TRITIUM_INIT");
    assert_option_refused(temperature, -1, "temperature");
    assert_option_refused(temperature, NAN, "temperature");
    assert_option_refused(top_p, 1.5F, "top_p");
    assert_option_refused(min_p, -0.1F, "min_p");
    assert_option_refused(repeat_penalty, 0, "repeat_penalty");
    assert_option_refused(frequency_penalty, INFINITY, "frequency_penalty");
    assert_option_refused(presence_penalty, NAN, "presence_penalty");
    assert_option_refused(top_logprobs, 21, "at most 20");
    assert_option_refused(top_logprobs, 1, "needs logprobs");
    assert_option_refused(logit_bias, NULL, "logit_bias");
    assert_option_refused(logit_bias, ((tritium_token_value[2]){{VOCAB, 1}}), "token 2048");
    assert_option_refused(logit_bias, ((tritium_token_value[2]){{1, INFINITY}}), "logit_bias");
    assert_option_refused(stop, NULL, "stop");
    assert_option_refused(stop, (const char *[]){NULL}, "stop");
    assert_option_refused(stop, (const char *[]){""}, "stop");
}

static void null_is_refused_or_ignored(void **unused) {
    (void)unused;
    tritium_error *error = &test_error;
    tritium_sequence *sequence = new_sequence(engine);
    tritium_generation *generation = start(sequence, PROMPT(ROMEO), NULL);
    tritium_engine *no_engine;
    tritium_sequence *no_sequence;
    tritium_generation *none;
    const tritium_piece *piece;
    assert_refused(tritium_engine_create(NULL, NULL, &no_engine, error), "NULL");
    assert_refused(tritium_engine_create(model, NULL, NULL, error), "NULL");
    assert_refused(tritium_sequence_create(NULL, &no_sequence, error), "NULL");
    assert_refused(tritium_sequence_create(engine, NULL, error), "NULL");
    assert_refused(tritium_sequence_append(NULL, ROMEO, 1, NULL, 0, error), "NULL");
    assert_refused(tritium_sequence_append(sequence, NULL, 1, NULL, 0, error), "NULL");
    assert_refused(tritium_sequence_copy(sequence, NULL, 0, error), "NULL");
    assert_refused(tritium_sequence_copy(NULL, sequence, 0, error), "NULL");
    assert_refused(tritium_generation_start(NULL, ROMEO, 1, NULL, &none, error), "NULL");
    assert_refused(tritium_generation_start(sequence, NULL, 1, NULL, &none, error), "NULL");
    assert_refused(tritium_generation_start(sequence, ROMEO, 1, NULL, NULL, error), "NULL");
    assert_refused(tritium_generation_next(NULL, &piece, error), "NULL");
    assert_refused(tritium_generation_next(generation, NULL, error), "NULL");
    assert_refused(tritium_step(NULL, 1, error), "NULL");
    assert_refused(tritium_step((tritium_generation *[]){generation, NULL}, 2, error), "NULL");
    assert_int_equal(tritium_step(NULL, 1, NULL), TRITIUM_BAD_ARGUMENT);
    assert_ok(tritium_step(NULL, 0, error));
    tritium_generation_destroy(generation);
    tritium_sequence_destroy(sequence);

    tritium_generation_destroy(NULL);
    tritium_sequence_destroy(NULL);
    tritium_engine_destroy(NULL);
    tritium_model_close(NULL);
    tritium_tokenizer_close(NULL);
    tritium_free(NULL);
}

static void a_step_refuses_a_bad_batch(void **unused) {
    (void)unused;
    tritium_sequence *ours = new_sequence(engine);
    tritium_sequence *theirs = new_sequence(full);
    tritium_generation *three[] = {start(theirs, PROMPT(ROMEO), NULL),
                                   start(ours, PROMPT(ROMEO), NULL),
                                   start(ours, PROMPT(ROMEO), NULL)};
    assert_refused(tritium_step(three, 2, &test_error), "one engine");
    assert_refused(tritium_step(three + 1, 2, &test_error), "own sequence");
    assert_refused(tritium_sequence_copy(ours, theirs, 0, &test_error), "different engines");
    for (size_t i = 0; i < TRI_COUNT(three); i++) tritium_generation_destroy(three[i]);
    tritium_sequence_destroy(ours);
    tritium_sequence_destroy(theirs);
}

static void one_failure_leaves_the_others_running(void **unused) {
    (void)unused;
    const tritium_generation_options options = greedy();
    tritium_sequence *sequences[] = {new_sequence(engine), new_sequence(engine)};
    tritium_generation *both[] = {start(sequences[0], PROMPT(ROMEO), &options),
                                  start(sequences[1], PROMPT(CITIZEN), &options)};
    assert_ok(tritium_step(both, 2, &test_error));
    tritium_sequence_truncate(sequences[0], 1);
    assert_refused(tritium_step(both, 2, &test_error), "sequence was changed");
    assert_ok(tritium_step(both, 2, &test_error));
    assert_int_equal(report_of(both[0]).finish, TRITIUM_FINISH_ERROR);
    assert_int_equal(report_of(both[0]).error->status, TRITIUM_BAD_ARGUMENT);

    const tritium_piece *piece; // what it made before the failure comes first
    assert_ok(tritium_generation_next(both[0], &piece, &test_error));
    assert_non_null(piece);
    assert_refused(tritium_generation_next(both[0], &piece, &test_error), "sequence was changed");
    tritium_generation_destroy(both[0]);
    assert_same(finish(both[1]), generate(engine, PROMPT(CITIZEN), &options));
    for (size_t i = 0; i < 2; i++) tritium_sequence_destroy(sequences[i]);
}

static int open_model(void **unused) {
    (void)unused;
    model = open_checkpoint(TEST_DATA "/tiny/packed");
    engine = new_engine((tritium_engine_options){.head = "screen"});
    full = new_engine((tritium_engine_options){.head = "full"});
    return 0;
}

static int close_model(void **unused) {
    (void)unused;
    tritium_engine_destroy(full);
    tritium_engine_destroy(engine);
    tritium_model_close(model);
    return 0;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(greedy_takes_the_best_logit_and_scores_it),
        cmocka_unit_test(neither_the_screen_nor_drafts_change_a_reply),
        cmocka_unit_test(text_that_a_schema_forces_is_drafted),
        cmocka_unit_test(leniency_is_reported_from_the_start),
        cmocka_unit_test(a_reply_is_the_same_in_any_batch),
        cmocka_unit_test(a_long_prompt_does_not_stall_a_reply),
        cmocka_unit_test(the_seed_alone_decides_a_sample),
        cmocka_unit_test(the_hosts_rounding_does_not_reach_a_model_or_an_engine),
        cmocka_unit_test(a_second_turn_reads_only_what_is_new),
        cmocka_unit_test(a_reply_ends_at_a_stop_string),
        cmocka_unit_test(a_reply_ends_at_a_stop_token_unless_told_not_to),
        cmocka_unit_test(a_reply_ends_with_the_context),
        cmocka_unit_test(an_engine_refuses_what_it_cannot_do),
        cmocka_unit_test(structs_of_other_releases_are_understood_or_refused),
        cmocka_unit_test(a_bad_prompt_is_refused_and_costs_the_sequence_nothing),
        cmocka_unit_test(bad_options_are_refused_by_name),
        cmocka_unit_test(null_is_refused_or_ignored),
        cmocka_unit_test(a_step_refuses_a_bad_batch),
        cmocka_unit_test(one_failure_leaves_the_others_running),
    };
    return cmocka_run_group_tests(tests, open_model, close_model);
}
