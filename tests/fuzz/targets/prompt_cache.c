// A prompt cache, with its checksum repaired, for a model with both kinds of layer.
#include <stdio.h>
#include <stdlib.h>
#include <xxhash.h>

#include "fuzz/fuzz.h"

enum { CONTEXT = 32 };

static void write_sealed(const char *path, const uint8_t *data, size_t size) {
    const size_t covered = size - tri_min(size, sizeof(uint64_t));
    const uint64_t checksum = XXH3_64bits(data, covered);
    FILE *file = fopen(path, "wb");
    REQUIRE(file && fwrite(data, 1, covered, file) == covered);
    REQUIRE(fwrite(&checksum, sizeof checksum, 1, file) == 1 && fclose(file) == 0);
}

static void go_on(tritium_sequence *sequence, const char *path) {
    size_t count;
    const tritium_token *tokens = tritium_sequence_tokens(sequence, &count);
    REQUIRE(count <= CONTEXT);
    const tritium_token next = 1;
    tritium_sequence_truncate(sequence, CONTEXT - 1);
    if (!ACCEPTS(tritium_sequence_append(sequence, &next, 1, NULL, 0, &fuzz_error))) return;
    tritium_sequence_tokens(sequence, &count);
    REQUIRE(ACCEPTS(tritium_prompt_cache_save(sequence, path, count, &fuzz_error)));
    REQUIRE(ACCEPTS(tritium_prompt_cache_load(sequence, path, tokens, count, &fuzz_error)));
}

bool fuzz_target(const uint8_t *data, size_t size) {
    static tritium_model *model;
    if (!model)
        REQUIRE(ACCEPTS(
            tritium_model_open(TEST_DATA "/prompt_cache/model.trit", NULL, &model, &fuzz_error)));
    const tritium_engine_options options = {
        .size = sizeof options, .threads = 1, .context_length = CONTEXT, .batch = 4, .kv = "q8"};
    tritium_engine *engine;
    tritium_sequence *sequence;
    REQUIRE(ACCEPTS(tritium_engine_create(model, &options, &engine, &fuzz_error)));
    REQUIRE(ACCEPTS(tritium_sequence_create(engine, &sequence, &fuzz_error)));
    char *path = fuzz_scratch_path("prompt-cache");
    write_sealed(path, data, size);
    const bool accepted = ACCEPTS(tritium_prompt_cache_load(sequence, path, NULL, 0, &fuzz_error));
    if (accepted) go_on(sequence, path);
    free(path);
    tritium_sequence_destroy(sequence);
    tritium_engine_destroy(engine);
    return accepted;
}
