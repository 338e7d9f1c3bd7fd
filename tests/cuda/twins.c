#include "cuda/twins.h"

#include <stdio.h>
#include <stdlib.h>

#include "model/engine.h"
#include "model/sequence.h"

twins twins_open(const tritium_model *model, const char *numerics, const char *kv) {
    twins t = {.model = model};
    for (size_t side = 0; side < SIDES; side++) {
        const tritium_engine_options options = {.size = sizeof options,
                                                .threads = 1,
                                                .backend = side == ON_GPU ? "cuda" : "cpu",
                                                .numerics = numerics,
                                                .kv = kv};
        assert_ok(tritium_engine_create(model, &options, &t.engines[side], &test_error));
        for (size_t i = 0; i < TWIN_SEQUENCES; i++)
            assert_ok(tritium_sequence_create(t.engines[side], &t.sequences[side][i], &test_error));
    }
    return t;
}

void twins_close(twins *t) {
    for (size_t side = 0; side < SIDES; side++) {
        for (size_t i = 0; i < TWIN_SEQUENCES; i++) tritium_sequence_destroy(t->sequences[side][i]);
        tritium_engine_destroy(t->engines[side]);
    }
}

static tritium_status run_side(twins *t, size_t side, const turn *turns, float *logits) {
    tritium_token tokens[MAX_TEXT];
    draw_tokens(t->model, t->passes, tokens, MAX_TEXT);
    tri_segment segments[TWIN_SEQUENCES];
    size_t count = 0, used = 0, outputs = 0;
    for (size_t i = 0; i < TWIN_SEQUENCES; i++) {
        if (turns[i].count == 0) continue;
        segments[count++] = (tri_segment){t->sequences[side][i], tokens + used, turns[i].count,
                                          turns[i].outputs, turns[i].revocable};
        used += turns[i].count;
        outputs += turns[i].outputs;
    }
    const float *hidden;
    TRI_TRY(tri_sequences_advance(t->engines[side], segments, count, &hidden, &test_error));
    return tri_head_logits(t->engines[side], hidden, outputs, logits, &test_error);
}

bool twins_agree(twins *t, const turn turns[TWIN_SEQUENCES]) {
    size_t outputs = 0;
    for (size_t i = 0; i < TWIN_SEQUENCES; i++) outputs += turns[i].outputs;
    float *expected = new_logits(t->model, outputs), *logits = new_logits(t->model, outputs);
    assert_ok(run_side(t, ON_CPU, turns, expected));
    test_error = (tritium_error){0};
    const bool agree =
        run_side(t, ON_GPU, turns, logits) == TRITIUM_OK &&
        memcmp(logits, expected, outputs * t->model->config.vocab * sizeof *logits) == 0;
    t->passes++;
    free(expected);
    free(logits);
    return agree;
}

void twins_truncate(twins *t, size_t sequence, size_t count) {
    for (size_t side = 0; side < SIDES; side++)
        tritium_sequence_truncate(t->sequences[side][sequence], count);
}

void twins_copy(twins *t, size_t to, size_t from, size_t count) {
    for (size_t side = 0; side < SIDES; side++)
        assert_ok(tritium_sequence_copy(t->sequences[side][to], t->sequences[side][from], count,
                                        &test_error));
}

#define SIZES(hidden_, ffn_, heads_, kv_heads_, head_dim_)                                 \
    .family = "made", .vocab = 300, .context = 2048, .norm_eps = 1e-5F, .rope.theta = 1e6, \
    .hidden = (hidden_), .ffn = (ffn_), .heads = (heads_), .kv_heads = (kv_heads_),        \
    .head_dim = (head_dim_)

static const recipe RECIPES[] = {
    {"rows of two stretches", {SIZES(48, 4200, 2, 1, 16), .layers = 1}, TRI_F16, .sub_norms = true},
    {"many heads to a key", {SIZES(32, 32, 38, 2, 6), .layers = 2}, TRI_BF16, .sub_norms = true},
    {"the widest heads",
     {SIZES(64, 64, 2, 1, 512), .layers = 2, .activation = TRI_SILU,
      .mixers = {TRI_DELTA_NET, TRI_ATTENTION}, .delta = {1, 1, 256, 192, 8, false}},
     TRI_F32,
     .group = 64},
    {"rotations across warps",
     {SIZES(256, 768, 1, 1, 256), .layers = 2, .activation = TRI_SILU, .gated_attention = true,
      .mixers = {TRI_ATTENTION, TRI_DELTA_NET}, .delta = {1, 2, 32, 128, 2, false},
      .hadamard_block = 256, .tied_head = true},
     TRI_BF16,
     .group = 128,
     .ternary_tables = true},
};

const recipe *gpu_recipe_at(size_t index) {
    return index < TRI_COUNT(RECIPES) ? &RECIPES[index] : recipe_at(index - TRI_COUNT(RECIPES));
}

const recipe *gpu_recipe_named(const char *name) {
    size_t i = 0;
    while (strcmp(gpu_recipe_at(i)->name, name) != 0) i++;
    return gpu_recipe_at(i);
}

int open_device(tri_cuda_device **device) {
    enum { SKIPPED = 77 };
    if (tri_cuda_open(0, device, &test_error) != TRITIUM_OK) {
        puts(test_error.message);
        return check_error_says("needs NVIDIA's driver") || check_error_says("find a GPU") ? SKIPPED
                                                                                           : 1;
    }
    printf("device: %s\n", tri_cuda_name(*device));
    return 0;
}
