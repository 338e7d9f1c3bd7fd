// The same sequences on the CPU and on the CUDA backend, taken through the same passes.
#pragma once

#include "backend/cuda/device.h"
#include "exact/made_model.h"
#include "exact/runs.h"

enum { ON_CPU, ON_GPU, SIDES };
enum { TWIN_SEQUENCES = 3 };

typedef struct twins {
    const tritium_model *model;
    tritium_engine *engines[SIDES];
    tritium_sequence *sequences[SIDES][TWIN_SEQUENCES];
    uint64_t passes; // each draws other tokens
} twins;

// NULL picks the default.
twins twins_open(const tritium_model *model, const char *numerics, const char *kv);
void twins_close(twins *t);

// What a pass does to one sequence, which sits it out if the count is 0.
typedef struct turn {
    size_t count, outputs, revocable;
} turn;

// Whether the GPU ran it and gave the CPU's logits. If it failed, test_error says why.
bool twins_agree(twins *t, const turn turns[TWIN_SEQUENCES]);

#define assert_pass(t, ...)                                    \
    (twins_agree(t, (const turn[TWIN_SEQUENCES]){__VA_ARGS__}) \
         ? (void)0                                             \
         : check_failed(__FILE__, __LINE__, "the CPU's logits"))

void twins_truncate(twins *t, size_t sequence, size_t count);
void twins_copy(twins *t, size_t to, size_t from, size_t count);

// Models whose sizes reach the kernels' other paths. NULL past the last.
const recipe *gpu_recipe_at(size_t index);
const recipe *gpu_recipe_named(const char *name);

// Opens the first device, and prints its name. Returns 0, or the status with which to exit.
int open_device(tri_cuda_device **device);
