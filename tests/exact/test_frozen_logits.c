// The runtime and the oracle give the frozen hashes.
#include <stdlib.h>

#include "exact/frozen.h"

static void the_runtime_gives_it(void **state) {
    const frozen *expected = *state;
    tritium_model *model = open_checkpoint(expected->checkpoint);
    const tritium_engine_options options = {
        .size = sizeof options, .threads = 2, .numerics = expected->numerics, .kv = expected->kv};
    tritium_token tokens[FROZEN_TOKENS];
    draw_tokens(model, FROZEN_SEED, tokens, FROZEN_TOKENS);
    float *logits = new_logits(model, FROZEN_OUTPUTS);
    tritium_sequence *sequence = open_run(model, &options);
    assert_ok(tritium_sequence_append(sequence, tokens, FROZEN_TOKENS, logits, FROZEN_OUTPUTS,
                                      &test_error));
    assert_hash(expected, model, logits);
    close_run(sequence);
    free(logits);
    tritium_model_close(model);
}

static void the_oracle_gives_them_too(void **state) {
    (void)state;
    for (const frozen *expected = frozen_hashes; expected < frozen_hashes + FROZEN_COUNT;
         expected++) {
        tritium_model *model = open_checkpoint(expected->checkpoint);
        const answer a =
            ask_oracle(model, expected->numerics, expected->kv, FROZEN_SEED, FROZEN_TOKENS);
        assert_hash(expected, model,
                    a.logits + (FROZEN_TOKENS - FROZEN_OUTPUTS) * model->config.vocab);
        free(a.logits);
        tritium_model_close(model);
    }
}

int main(int argc, char **argv) {
    struct CMUnitTest tests[1 + FROZEN_COUNT] = {cmocka_unit_test(the_oracle_gives_them_too)};
    for (size_t i = 0; i < FROZEN_COUNT; i++)
        tests[1 + i] = (struct CMUnitTest){.name = frozen_hashes[i].name,
                                           .test_func = the_runtime_gives_it,
                                           .initial_state = &frozen_hashes[i]};
    choose_tests(argc, argv);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
