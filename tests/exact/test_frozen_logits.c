// The tiny model's logits, frozen. Every compiler and architecture must reproduce these hashes,
// and so must every later release. A mismatch is a fault to find, not a number to update.
#include <inttypes.h>
#include <stdlib.h>
#include <xxhash.h>

#include "exact/runs.h"

// The last positions lie on both sides of the first span's end.
enum { TOKENS = TRI_SPAN + 4, OUTPUTS = 8, SEED = 158 };

typedef struct frozen {
    const char *name, *numerics, *kv;
    uint64_t hash; // XXH64, seed 0, of the little-endian f32 logits
} frozen;

#define FROZEN(numerics, kv, hash) \
    { numerics "_" kv, numerics, kv, hash }

static frozen HASHES[] = {
    FROZEN("reference", "f16", 0xc96067394e826f84),
    FROZEN("reference", "f32", 0x2876b319c95d3709),
    FROZEN("folded", "f16", 0x78bb797784f4e3a6),
    FROZEN("folded", "f32", 0xf3fe4a5922d43142),
    FROZEN("intmlp", "f16", 0x46953c7bfbe8b4d0),
    FROZEN("intmlp", "f32", 0x73492da98f4b5e63),
};

static tritium_model *tiny;

static int open_tiny(void **state) {
    (void)state;
    tiny = open_checkpoint(TEST_DATA "/tiny/packed");
    return 0;
}

static int close_tiny(void **state) {
    (void)state;
    tritium_model_close(tiny);
    return 0;
}

static void assert_hash(const frozen *expected, const float *logits) {
    const uint64_t hash = XXH64(logits, OUTPUTS * tiny->config.vocab * sizeof *logits, 0);
    if (hash != expected->hash)
        fail_msg("%s gives 0x%016" PRIx64 ", not 0x%016" PRIx64, expected->name, hash,
                 expected->hash);
}

static void the_runtime_gives_it(void **state) {
    const frozen *expected = *state;
    const tritium_engine_options options = {
        .size = sizeof options, .threads = 2, .numerics = expected->numerics, .kv = expected->kv};
    tritium_token tokens[TOKENS];
    draw_tokens(tiny, SEED, tokens, TOKENS);
    float *logits = new_logits(tiny, OUTPUTS);
    tritium_sequence *sequence = open_run(tiny, &options);
    assert_ok(tritium_sequence_append(sequence, tokens, TOKENS, logits, OUTPUTS, &test_error));
    assert_hash(expected, logits);
    close_run(sequence);
    free(logits);
}

static void the_oracle_gives_them_too(void **state) {
    (void)state;
    for (size_t i = 0; i < TRI_COUNT(HASHES); i++) {
        const answer a = ask_oracle(tiny, HASHES[i].numerics, HASHES[i].kv, SEED, TOKENS);
        assert_hash(&HASHES[i], a.logits + (TOKENS - OUTPUTS) * tiny->config.vocab);
        free(a.logits);
    }
}

int main(int argc, char **argv) {
    struct CMUnitTest tests[1 + TRI_COUNT(HASHES)] = {cmocka_unit_test(the_oracle_gives_them_too)};
    for (size_t i = 0; i < TRI_COUNT(HASHES); i++)
        tests[1 + i] = (struct CMUnitTest){.name = HASHES[i].name,
                                           .test_func = the_runtime_gives_it,
                                           .initial_state = &HASHES[i]};
    choose_tests(argc, argv);
    return cmocka_run_group_tests(tests, open_tiny, close_tiny);
}
