#include "exact/frozen.h"

#include <inttypes.h>
#include <xxhash.h>

#define FROZEN(checkpoint, numerics, kv, hash) \
    { checkpoint " " numerics " " kv, TEST_DATA "/" checkpoint, numerics, kv, hash }

frozen frozen_hashes[] = {
    FROZEN("tiny/packed", "reference", "f16", 0xc96067394e826f84),
    FROZEN("tiny/packed", "reference", "f32", 0x2876b319c95d3709),
    FROZEN("tiny/packed", "folded", "f16", 0x78bb797784f4e3a6),
    FROZEN("tiny/packed", "folded", "f32", 0xf3fe4a5922d43142),
    FROZEN("tiny/packed", "intmlp", "f16", 0x46953c7bfbe8b4d0),
    FROZEN("tiny/packed", "intmlp", "f32", 0x73492da98f4b5e63),
    FROZEN("tiny/packed", "intmlp", "q8", 0xe4757b7c962738c0),
    FROZEN("shapes/1bitllm", "folded", "f16", 0xe7603f837ab2c45e),
    FROZEN("shapes/bitnet-odd", "intmlp", "f16", 0xd42cd1f1db445377),
    FROZEN("shapes/bitnet-own-norms", "folded", "f16", 0x93b5e8cf21b4df77),
    FROZEN("shapes/falcon-e", "folded", "f16", 0xba7d856088216b99),
    FROZEN("shapes/falcon3", "folded", "f16", 0xa941e8ac8c90b755),
    FROZEN("shapes/llama-wide", "folded", "f16", 0xd2b4ced593f29e73),
    FROZEN("shapes/llama3", "folded", "f16", 0xe192c41d3a99de5e),
    FROZEN("bonsai/qwen35/PTQ1_0.gguf", "folded", "f16", 0xb375c3e034415071),
    FROZEN("bonsai/qwen35/PTQ1_0.gguf", "reference", "f32", 0x2d0a3871017b3685),
    FROZEN("bonsai/qwen35/PTQ1_0.gguf", "folded", "q8", 0xcdcbe927731eb605),
    FROZEN("bonsai/qwen35/unrotated/Q2_0.gguf", "folded", "f16", 0x90a5e396fb91dc41),
    FROZEN("bonsai/qwen3/Q2_0.gguf", "folded", "f16", 0xe1d5a9a98c771559),
    FROZEN("bonsai/qwen3/1bit/Q1_0.gguf", "folded", "f16", 0xf472c2c849fcbbe4),
};

void assert_hash(const frozen *expected, const tritium_model *model, const float *logits) {
    const uint64_t hash = XXH64(logits, FROZEN_OUTPUTS * model->config.vocab * sizeof *logits, 0);
    if (hash != expected->hash)
        fail_msg("%s gives 0x%016" PRIx64 ", not 0x%016" PRIx64, expected->name, hash,
                 expected->hash);
}
