// The drafter's policy, on texts alone: what it would cost and save if they were a model's replies.
#include "base/random.h"
#include "base/size.h"
#include "generate/drafter.h"
#include "support/check.h"

enum { PROMPT = 400, LONGEST = PROMPT + 2000, DRAFT = 15 };

static tritium_token text[LONGEST];

typedef struct outcome {
    double passes, drafted, accepted;
} outcome;

// With `hostile`, the text changes so that every draft is wrong.
static outcome replay(size_t reply, size_t replies, bool hostile) {
    static tritium_token tokens[LONGEST];
    for (size_t i = 0; i < PROMPT; i++) tokens[i] = text[i];
    tri_drafter drafter = tri_drafter_start(tokens, PROMPT);
    outcome result = {0};
    for (size_t length = PROMPT; length < PROMPT + reply; result.passes++) {
        const size_t most = tri_min(DRAFT, PROMPT + reply - length - 1);
        const size_t end = length + tri_drafter_propose(&drafter, tokens, length, most, replies);
        result.drafted += (double)(end - length);
        if (hostile && end > length) text[length] = tokens[length] + 1;
        for (bool accepted = true; accepted; result.accepted += accepted) {
            accepted = length < end && tokens[length] == text[length];
            tokens[length] = text[length];
            tri_drafter_observe(&drafter, tokens, ++length, accepted);
        }
    }
    return result;
}

// Against no drafting, where a token more in a pass costs `extra` of a pass.
static double speed(outcome result, double extra) {
    return (result.passes + result.accepted) / (result.passes + extra * result.drafted);
}

// The reply copies runs of the prompt, each from a new place; runs of 1 make a random text.
static void write_text(size_t run, uint64_t vocab) {
    uint64_t random = run;
    for (size_t i = 0; i < PROMPT; i++) text[i] = (tritium_token)(tri_random_next(&random) % vocab);
    size_t source = 0;
    for (size_t i = PROMPT; i < LONGEST; i++) {
        if ((i - PROMPT) % run == 0) source = tri_random_next(&random) % (PROMPT - run);
        text[i] = text[source++];
    }
}

static void a_copy_is_twice_as_fast_though_tokens_are_not_free(void **unused) {
    (void)unused;
    write_text(300, 1000);
    assert_true(speed(replay(128, 1, false), 0.33) >= 2);
    assert_true(speed(replay(128, 1, false), 0) >= 5);
}

static void a_text_without_repeats_is_not_drafted(void **unused) {
    (void)unused;
    write_text(1, 1000);
    assert_true(replay(2000, 1, false).drafted == 0);
}

static void no_text_loses_more_than_the_allowance(void **unused) {
    (void)unused;
    for (size_t run = 1; run < 40; run++)
        for (uint64_t vocab = 2; vocab < 2000; vocab *= 8)
            for (size_t reply = 50; reply <= 450; reply *= 3)
                for (int hostile = 0; hostile < 2; hostile++) {
                    write_text(run, vocab);
                    assert_true(speed(replay(reply, 1, hostile), 0.5) >= 1 / 1.03);
                }
}

static void it_starts_again_after_a_loss(void **unused) {
    (void)unused;
    write_text(300, 1000);
    assert_true(replay(20, 1, true).drafted > 0); // and leaves a flaw in the copy
    assert_true(speed(replay(300, 1, false), 0.33) >= 2);
}

static void a_larger_batch_makes_it_draft_less(void **unused) {
    (void)unused;
    write_text(12, 1000);
    assert_true(replay(2000, 8, false).drafted < replay(2000, 1, false).drafted / 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_copy_is_twice_as_fast_though_tokens_are_not_free),
        cmocka_unit_test(a_text_without_repeats_is_not_drafted),
        cmocka_unit_test(no_text_loses_more_than_the_allowance),
        cmocka_unit_test(it_starts_again_after_a_loss),
        cmocka_unit_test(a_larger_batch_makes_it_draft_less),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
