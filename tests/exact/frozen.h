// The logits of the tiny model and of each family, frozen. Every compiler, architecture and backend
// must reproduce these hashes, and so must every later release. A mismatch is a fault to find, not
// a number to update.
#pragma once

#include "exact/runs.h"

// The last positions lie on both sides of the first span's end.
enum { FROZEN_TOKENS = TRI_SPAN + 4, FROZEN_OUTPUTS = 8, FROZEN_SEED = 158, FROZEN_COUNT = 20 };

typedef struct frozen {
    const char *name, *checkpoint, *numerics, *kv;
    uint64_t hash; // XXH64, seed 0, of the little-endian f32 logits
} frozen;

extern frozen frozen_hashes[FROZEN_COUNT];

// `logits` are those of the last FROZEN_OUTPUTS tokens.
void assert_hash(const frozen *expected, const tritium_model *model, const float *logits);
