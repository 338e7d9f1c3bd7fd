// The sampler, with the screen and without, against a plain reading of docs/sampling.md.
#include <math.h>
#include <stdlib.h>

#include "generate/noise.h"
#include "model/engine.h"
#include "support/check.h"
#include "support/head_rig.h"
#include "support/made_up_head.h"

enum { VOCAB = 2100, COLS = 96, HISTORY = 90, PROMPT = 50, BIASES = 6, TRIALS = 600 };

typedef struct trial {
    tritium_generation_options options;
    tritium_token_value biases[BIASES];
    tritium_token history[HISTORY];
    uint64_t mask[VOCAB / 64 + 1];
    bool masked;
} trial;

static float adjusted_by_the_book(const trial *t, tritium_token token, float logit) {
    const tritium_generation_options *o = &t->options;
    for (size_t i = 0; i < o->logit_bias_count; i++)
        if (o->logit_bias[i].token == token) logit += o->logit_bias[i].value;
    bool recent = false;
    float uses = 0;
    for (size_t i = 0; i < HISTORY; i++) {
        if (t->history[i] != token) continue;
        recent |= i + o->repeat_window >= HISTORY;
        if (o->presence_window ? i + o->presence_window >= HISTORY : i >= PROMPT) uses++;
    }
    if (recent) logit = logit > 0 ? logit / o->repeat_penalty : logit * o->repeat_penalty;
    if (uses > 0) logit -= uses * o->frequency_penalty + o->presence_penalty;
    return t->masked && !(t->mask[token / 64] >> token % 64 & 1) ? -INFINITY : logit;
}

// Sorts the whole vocabulary, and applies one filter after another.
static tritium_token choose_by_the_book(const trial *t, const float *logits) {
    const tritium_generation_options *o = &t->options;
    static tritium_token_value ranked[VOCAB];
    static uint64_t masses[VOCAB];
    size_t kept = 0;
    for (tritium_token token = 0; token < VOCAB; token++) {
        ranked[kept] = (tritium_token_value){token, adjusted_by_the_book(t, token, logits[token])};
        kept += ranked[kept].value > -INFINITY;
    }
    tri_rank(ranked, kept);
    if (o->temperature == 0) return ranked[0].token;
    if (o->top_k > 0) kept = tri_min(kept, o->top_k);

    uint64_t total = 0;
    for (size_t i = 0; i < kept; i++) {
        const double x = ((double)ranked[i].value - ranked[0].value) / o->temperature;
        total += masses[i] = (uint64_t)(tri_exp(x) * 0x1p40);
    }
    tritium_token winner = -1;
    double best = -INFINITY;
    uint64_t before = 0;
    for (size_t i = 0; i < kept; before += masses[i++]) {
        const double x = ((double)ranked[i].value - ranked[0].value) / o->temperature;
        if (i > 0 && o->top_p < 1 && (double)before >= o->top_p * (double)total) break;
        if (o->min_p > 0 && x < tri_log(o->min_p)) break;
        const double score = (double)ranked[i].value / o->temperature +
                             tri_noise(tri_noise_key(o->seed, HISTORY), (uint32_t)ranked[i].token);
        if (score > best) winner = ranked[i].token;
        best = fmax(best, score);
    }
    return winner;
}

#define PICK(random, ...) \
    ((const float[]){     \
        __VA_ARGS__})[tri_random_next(random) % TRI_COUNT(((const float[]){__VA_ARGS__}))]

// Biases and history name the likeliest tokens, where they make a difference.
static void make_up_trial(trial *t, uint64_t *random, const float *logits) {
    tritium_generation_options *o = &t->options;
    *o = plain_sampling();
    o->seed = tri_random_next(random);
    o->temperature = PICK(random, 0, 1e-30F, 0.05F, 0.6F, 0.6F, 1, 1, 1.5F, 4, 1e30F);
    o->top_k = (uint32_t)PICK(random, 0, 0, 0, 1, 2, 50, 50, 64, 65, 500, VOCAB, 1e6F);
    o->top_p = PICK(random, 1, 1, 0, 1e-6F, 0.3F, 0.5F, 0.9F, 0.9F, 0.999999F);
    o->min_p = PICK(random, 0, 0, 0, 1e-4F, 0.1F, 1);
    o->repeat_penalty = PICK(random, 1, 1, 1, 1.3F, 0.7F);
    o->repeat_window = (uint32_t)PICK(random, 64, 0, 3, 1000);
    o->frequency_penalty = PICK(random, 0, 0, 0, 0.8F, -0.5F);
    o->presence_penalty = PICK(random, 0, 0, 0, 2, -1);
    o->presence_window = (uint32_t)PICK(random, 0, 0, 3, 64, 1000);
    o->logit_bias = t->biases;
    o->logit_bias_count = (size_t)PICK(random, 0, 0, BIASES);

    tri_top_list likeliest;
    tri_top_list_reset(&likeliest, TRI_MAX_TOP_LIST);
    for (tritium_token token = 0; token < VOCAB; token++)
        tri_top_list_offer(&likeliest, (tritium_token_value){token, logits[token]});
    for (size_t i = 0; i < HISTORY; i++) {
        const uint64_t bits = tri_random_next(random);
        t->history[i] = i % 4 ? likeliest.entries[bits % 64].token : (tritium_token)(bits % VOCAB);
    }
    for (size_t i = 0; i < BIASES; i++)
        t->biases[i] = (tritium_token_value){t->history[i], PICK(random, -INFINITY, -3, 1, 9)};

    t->masked = tri_random_next(random) % 4 == 0;
    const size_t thinning = tri_random_next(random) % 7;
    for (size_t word = 0; word < TRI_COUNT(t->mask); word++) {
        t->mask[word] = tri_random_next(random);
        for (size_t i = 0; i < thinning; i++) t->mask[word] &= tri_random_next(random);
    }
    t->mask[0] |= 0xFF; // more than the biases can ban
}

static tritium_token choose(head_rig *rig, size_t slot, const trial *t) {
    const tri_history history = {t->history, HISTORY, PROMPT};
    tritium_token token;
    assert_ok(tri_choose(rig->chooser, slot, &t->options, &history, t->masked ? t->mask : NULL,
                         &token, &test_error));
    return token;
}

static void agrees_with_the_book(head_kind kind, tri_float_type type, size_t threads) {
    const tri_dense head = make_up_head(kind, type, VOCAB, COLS);
    head_rig rig;
    head_rig_open(&rig, head, threads);
    uint64_t random = kind;
    for (size_t i = 0; i < TRIALS; i++) {
        enum { BATCH_STATES = 3 };
        float states[BATCH_STATES * COLS];
        const state_kind state = i % 2 ? STATE_GAUSSIAN : (state_kind)(i / 2 % STATE_KINDS);
        for (size_t s = 0; s < BATCH_STATES; s++)
            make_up_state(state, &random, COLS, states + s * COLS);
        const size_t slot = i % BATCH_STATES;
        static float logits[VOCAB];
        assert_ok(tri_head_logits(&rig.engine, states + slot * COLS, 1, logits, &test_error));
        trial t;
        make_up_trial(&t, &random, logits);
        const tritium_token expected = choose_by_the_book(&t, logits);
        for (int in_full = 0; in_full < 2; in_full++) {
            tri_logits *loaded = &rig.chooser->logits;
            assert_ok(tri_logits_load(loaded, states, slot + 1, in_full, &test_error));
            assert_int_equal(loaded->screened, !in_full);
            assert_int_equal(choose(&rig, slot, &t), expected);
        }
    }
    head_rig_close(&rig);
    free_head(head);
}

static void on_a_gaussian_head(void **unused) {
    (void)unused;
    agrees_with_the_book(HEAD_GAUSSIAN, TRI_BF16, 1);
}

static void on_near_ties(void **unused) {
    (void)unused;
    agrees_with_the_book(HEAD_NEAR_TIES, TRI_F32, 3);
}

static void on_outlier_rows(void **unused) {
    (void)unused;
    agrees_with_the_book(HEAD_OUTLIERS, TRI_F16, 1);
}

static void the_screen_spares_most_rows(void **unused) {
    (void)unused;
    enum { STATES = 50 };
    const tri_dense head = make_up_head(HEAD_GAUSSIAN, TRI_BF16, VOCAB, COLS);
    head_rig rig;
    head_rig_open(&rig, head, 1);
    tri_logits *logits = &rig.chooser->logits;
    trial t = {.options = plain_sampling()};
    t.options.temperature = 0.6F;
    t.options.top_k = 50;
    t.options.top_p = 0.9F;
    uint64_t rows = 0;
    for (uint64_t random = 0; t.options.seed < STATES; t.options.seed++) {
        float state[COLS];
        make_up_state(STATE_GAUSSIAN, &random, COLS, state);
        assert_ok(tri_logits_load(logits, state, 1, false, &test_error));
        choose(&rig, 0, &t);
        rows += logits->counts.rows_refined + logits->counts.rows_exact;
    }
    assert_in_range(rows / STATES, 1, VOCAB / 20);
    head_rig_close(&rig);
    free_head(head);
}

// Chooses at every position of one scan, and returns how many of them shared stage 1.
static size_t choose_in_batch(head_rig *rig, trial *t, uint64_t *random) {
    static float states[TRI_MAX_POSITIONS * COLS], logits[TRI_MAX_POSITIONS * VOCAB];
    for (size_t i = 0; i < TRI_MAX_POSITIONS; i++)
        make_up_state(STATE_GAUSSIAN, random, COLS, states + i * COLS);
    assert_ok(tri_head_logits(&rig->engine, states, TRI_MAX_POSITIONS, logits, &test_error));
    tri_logits *loaded = &rig->chooser->logits;
    assert_ok(tri_logits_load(loaded, states, TRI_MAX_POSITIONS, false, &test_error));
    for (size_t i = 0; i < TRI_MAX_POSITIONS; i++, t->options.seed++)
        assert_int_equal(choose(rig, i, t), choose_by_the_book(t, logits + i * VOCAB));
    return loaded->sharing_stage_1;
}

static void positions_share_stage_1_only_when_many_rows_survive(void **unused) {
    (void)unused;
    const tri_dense head = make_up_head(HEAD_GAUSSIAN, TRI_BF16, VOCAB, COLS);
    head_rig rig;
    head_rig_open(&rig, head, 2);
    uint64_t random = 3;
    trial t = {.options = plain_sampling()};
    t.options.top_p = 0.9F;
    for (size_t round = 0; round < 20; round++) {
        t.options.temperature = 5; // the nucleus holds most tokens
        assert_in_range(choose_in_batch(&rig, &t, &random), 8, TRI_MAX_POSITIONS - 1);
        t.options.temperature = 0;
        assert_int_equal(choose_in_batch(&rig, &t, &random), 0);
    }
    head_rig_close(&rig);
    free_head(head);
}

// A head of one column, so that the logits are these numbers.
static const float FIVE[] = {1, 3, 0, 2, 3};
static const float ONE = 1;

static void expect_shares(trial *t, const double weights[TRI_COUNT(FIVE)]) {
    enum { DRAWS = 8000 };
    head_rig rig;
    head_rig_open(&rig, (tri_dense){FIVE, TRI_F32, TRI_COUNT(FIVE), 1}, 1);
    double counts[TRI_COUNT(FIVE)] = {0};
    for (t->options.seed = 0; t->options.seed < DRAWS; t->options.seed++) {
        assert_ok(tri_logits_load(&rig.chooser->logits, &ONE, 1, false, &test_error));
        counts[choose(&rig, 0, t)]++;
    }
    double total = 0;
    for (size_t i = 0; i < TRI_COUNT(FIVE); i++) total += weights[i];
    for (size_t i = 0; i < TRI_COUNT(FIVE); i++) {
        const double share = weights[i] / total;
        assert_true(fabs(counts[i] - DRAWS * share) <= 4 * sqrt(DRAWS * share * (1 - share)));
    }
    head_rig_close(&rig);
}

static void draws_follow_the_filtered_softmax(void **unused) {
    (void)unused;
    trial t = {.options = plain_sampling()};
    t.options.temperature = 2;
    expect_shares(&t, (double[]){exp(0.5), exp(1.5), 1, exp(1), exp(1.5)});
    t.options.temperature = 1;
    t.options.top_k = 4;
    expect_shares(&t, (double[]){exp(1), exp(3), 0, exp(2), exp(3)});
    t.options.top_p = 0.9F; // the best two have 0.80 of the top four's mass, and three have 0.95
    expect_shares(&t, (double[]){0, exp(3), 0, exp(2), exp(3)});
    t.options.min_p = 0.4F;
    expect_shares(&t, (double[]){0, 1, 0, 0, 1});
    t.options.top_k = 1; // of equals, the lower id
    expect_shares(&t, (double[]){0, 1, 0, 0, 0});
}

static void banning_every_token_is_an_error(void **unused) {
    (void)unused;
    head_rig rig;
    head_rig_open(&rig, (tri_dense){FIVE, TRI_F32, TRI_COUNT(FIVE), 1}, 1);
    tritium_generation_options options = plain_sampling();
    options.logit_bias = &(tritium_token_value){2, -INFINITY};
    options.logit_bias_count = 1;
    const uint64_t mask = 1 << 2;
    tritium_token token;
    assert_ok(tri_logits_load(&rig.chooser->logits, &ONE, 1, false, &test_error));
    assert_fails(
        tri_choose(rig.chooser, 0, &options, &(tri_history){0}, &mask, &token, &test_error),
        TRITIUM_BAD_ARGUMENT, "bans all");
    head_rig_close(&rig);
}

static void the_noise_is_fixed_and_stays_under_its_ceiling(void **unused) {
    (void)unused;
    const double expected = 0.4183935961083751; // worked out from the documented formula, in Python
    assert_true(fabs(tri_noise(tri_noise_key(42, 7), 1000) - expected) < 1e-12);
    for (uint32_t token = 0; token < 200000; token++)
        assert_true(tri_noise(5, token) <= tri_noise_ceiling(5, token));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(on_a_gaussian_head),
        cmocka_unit_test(on_near_ties),
        cmocka_unit_test(on_outlier_rows),
        cmocka_unit_test(the_screen_spares_most_rows),
        cmocka_unit_test(positions_share_stage_1_only_when_many_rows_survive),
        cmocka_unit_test(draws_follow_the_filtered_softmax),
        cmocka_unit_test(banning_every_token_is_an_error),
        cmocka_unit_test(the_noise_is_fixed_and_stays_under_its_ceiling),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
