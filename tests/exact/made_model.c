#include "exact/made_model.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/random.h"
#include "support/check.h"

#define SIZES(hidden_, ffn_, heads_, kv_heads_, head_dim_)                                   \
    .family = "made", .vocab = 67, .context = 512, .norm_eps = 1e-5F, .own_norm_eps = 1e-6F, \
    .hidden = (hidden_), .ffn = (ffn_), .heads = (heads_), .kv_heads = (kv_heads_),          \
    .head_dim = (head_dim_)
#define SHAPE(...) SIZES(__VA_ARGS__), .layers = 2
#define HYBRID(...)                                                                   \
    SIZES(__VA_ARGS__), .layers = 3, .activation = TRI_SILU, .gated_attention = true, \
                        .rope = {.dim = 8, .theta = 1e7}

static const recipe RECIPES[] = {
    {"narrow",
     {SHAPE(40, 70, 4, 2, 10), .rope = {.theta = 10000}, .tied_head = true},
     TRI_BF16,
     .sub_norms = true},
    {"ragged",
     {SHAPE(131, 577, 5, 1, 34),
      .rope = {.theta = 500000, .scaling = TRI_ROPE_LINEAR, .factor = 3}},
     TRI_F16,
     .sub_norms = true,
     .transposed = true},
    {"silu",
     {SHAPE(96, 200, 3, 3, 32), .activation = TRI_SILU,
      .rope = {.theta = 500000,
               .scaling = TRI_ROPE_LLAMA3,
               .factor = 8,
               .low_freq_factor = 1,
               .high_freq_factor = 4,
               .original_context = 256}},
     TRI_F32,
     .sub_norms = false},
    {"relu2 without sub-norms",
     {SHAPE(65, 63, 1, 1, 144), .rope = {.theta = 1e6}},
     TRI_BF16,
     .sub_norms = false,
     .transposed = true},
    {"own norms",
     {SHAPE(72, 130, 2, 1, 36), .activation = TRI_SILU, .rope = {.theta = 10000},
      .own_norms = true},
     TRI_BF16,
     .sub_norms = false},
    {"own norms and sub-norms",
     {SHAPE(72, 130, 2, 2, 16), .rope = {.theta = 10000}, .own_norms = true},
     TRI_F16,
     .sub_norms = true},
    {"own norms alone",
     {SHAPE(48, 80, 2, 1, 24), .activation = TRI_SILU, .rope = {.theta = 10000}, .own_norms = true},
     TRI_F32,
     .no_layer_norms = true},
    {"2B4T's magnitudes",
     {SHAPE(256, 96, 2, 1, 32), .rope = {.theta = 500000}},
     TRI_F32,
     .sub_norms = true,
     .transposed = true,
     .outlier = 138000,
     .mlp_scale = 170},
    {"ragged groups of 64",
     {SHAPE(131, 200, 3, 1, 34), .activation = TRI_SILU, .rope = {.theta = 10000}},
     .group = 64,
     .ternary_tables = true},
    {"groups of 128 and norms",
     {SHAPE(250, 128, 2, 1, 64), .own_norms = true,
      .rope = {.theta = 1e6,
               .scaling = TRI_ROPE_YARN,
               .factor = 4,
               .original_context = 64,
               .beta_fast = 32,
               .beta_slow = 1,
               .truncate = true,
               .attention_factor = 1.1}},
     TRI_F16,
     .group = 128,
     .sub_norms = true,
     .head_norms = true},
    {"hybrid",
     {HYBRID(64, 64, 2, 1, 32), .mixers = {TRI_DELTA_NET, TRI_ATTENTION, TRI_DELTA_NET},
      .delta = {2, 4, 8, 64, 4, false}, .hadamard_block = 64, .tied_head = true},
     TRI_BF16,
     .group = 64,
     .ternary_tables = true,
     .head_norms = true},
    {"hybrid with tiled heads and one scale",
     {HYBRID(128, 256, 2, 2, 64), .mixers = {TRI_DELTA_NET, TRI_DELTA_NET, TRI_ATTENTION},
      .delta = {2, 6, 21, 128, 3, true}, .hadamard_block = 128},
     TRI_F32,
     .ternary_tables = true},
};

const recipe *recipe_at(size_t index) {
    return index < TRI_COUNT(RECIPES) ? &RECIPES[index] : NULL;
}

const recipe *recipe_named(const char *name) {
    size_t i = 0;
    while (strcmp(RECIPES[i].name, name) != 0) i++;
    return &RECIPES[i];
}

typedef struct made {
    tritium_model model;
    const recipe *recipe;
    uint64_t random;
    const float *signs; // as many as the widest input needs
    void *blocks[128];
    size_t block_count;
} made;

static void *take(made *m, size_t count, size_t size) {
    assert_true(m->block_count < TRI_COUNT(m->blocks));
    void *block = m->blocks[m->block_count++] = tri_alloc_aligned(count, size);
    assert_non_null(block);
    return block;
}

// From -1 to 1.
static float draw(made *m) {
    return (float)(int32_t)(tri_random_next(&m->random) >> 32) * 0x1p-31F;
}

// The first gain is 1, and none is larger.
static tri_norm make_norm(made *m, bool present, size_t n, float eps) {
    if (!present) return (tri_norm){0};
    float *gain = take(m, n, sizeof *gain);
    for (size_t i = 0; i < n; i++) gain[i] = i == 0 ? 1 : 0.4F + 0.6F * draw(m);
    return (tri_norm){gain, eps};
}

static float *make_numbers(made *m, size_t n, float middle, float spread) {
    float *numbers = take(m, n, sizeof *numbers);
    for (size_t i = 0; i < n; i++) numbers[i] = middle + spread * draw(m);
    return numbers;
}

// Around `scale`, and now and then zero or negative.
static const uint16_t *make_scales(made *m, const tri_ternary *matrix, float scale) {
    const size_t groups = tri_row_groups(matrix->cols, matrix->group);
    uint16_t *scales = take(m, tri_scale_bytes(matrix), 1);
    for (size_t row = 0; row < matrix->rows; row++)
        for (size_t g = 0; g < groups; g++) {
            const float factor = 0.8F + draw(m);
            scales[tri_scale_index(groups, row, g)] =
                tri_f16_narrow(factor > 1.75F ? 0 : scale * factor);
        }
    return scales;
}

static tri_projection make_projection(made *m, size_t rows, size_t cols, float scale) {
    const size_t row_beats = tri_row_beats(cols);
    tri_beat *beats = take(m, rows * row_beats, sizeof *beats);
    for (size_t i = 0; i < rows * row_beats; i++) {
        const size_t padding = (i + 1) % row_beats ? 0 : row_beats * TRI_BEAT_COLS - cols;
        const uint64_t used = tri_random_next(&m->random) >> padding;
        const uint64_t sign = tri_random_next(&m->random);
        beats[i] = (tri_beat){.pos = used & sign, .neg = used & ~sign};
    }
    if (scale == 0) scale = (3 + draw(m)) / sqrtf((float)cols);
    const tri_config *config = &m->model.config;
    tri_ternary matrix = {.beats = beats,
                          .rows = rows,
                          .cols = cols,
                          .scale = scale,
                          .name = "made",
                          .group = m->recipe->group};
    if (matrix.group) matrix.scales = make_scales(m, &matrix, scale);
    return (tri_projection){.ternary = matrix,
                            .own_norm = make_norm(m, config->own_norms, cols, config->own_norm_eps),
                            .rotation = {m->signs, config->hadamard_block}};
}

// Weight by weight, and so in another way than the converter.
static tri_ternary make_transposed(made *m, const tri_ternary *matrix) {
    const size_t pitch = tri_row_beats(matrix->rows);
    tri_beat *beats = take(m, matrix->cols * pitch, sizeof *beats);
    for (size_t row = 0; row < matrix->rows; row++)
        for (size_t col = 0; col < matrix->cols; col++)
            tri_trit_set(beats + col * pitch, row,
                         tri_trit_at(matrix->beats + row * tri_row_beats(matrix->cols), col));
    return (tri_ternary){beats, matrix->cols, matrix->rows, .scale = 1, .name = "made"};
}

static void make_attention(made *m, tri_attention_weights *w) {
    const recipe *r = m->recipe;
    const size_t hidden = r->config.hidden, dim = r->config.head_dim;
    const size_t queries = r->config.heads * dim, keys = r->config.kv_heads * dim;
    w->q = make_projection(m, queries << r->config.gated_attention, hidden, 0);
    w->k = make_projection(m, keys, hidden, r->key_scale);
    w->v = make_projection(m, keys, hidden, 0);
    w->q_norm = make_norm(m, r->head_norms, dim, r->config.norm_eps);
    w->k_norm = make_norm(m, r->head_norms, dim, r->config.norm_eps);
    w->sub_norm = make_norm(m, r->sub_norms, queries, r->config.norm_eps);
    w->o = make_projection(m, hidden, queries, 0);
}

// With one scale, one of the two gates is ternary too.
static void make_delta_net(made *m, tri_delta_net_weights *w) {
    const tri_config *config = &m->recipe->config;
    const tri_delta_config *delta = &config->delta;
    const size_t hidden = config->hidden, heads = delta->value_heads;
    w->qkv = make_projection(m, tri_delta_channels(delta), hidden, 0);
    w->gate = make_projection(m, heads * delta->value_dim, hidden, 0);
    w->a.dense = (tri_dense){make_numbers(m, heads * hidden, 0, 0.3F), TRI_F32, heads, hidden};
    w->b.dense = (tri_dense){make_numbers(m, heads * hidden, 0, 0.3F), TRI_F32, heads, hidden};
    if (!m->recipe->group) w->b = make_projection(m, heads, hidden, 0);
    w->rule.taps = make_numbers(m, delta->taps * tri_delta_channels(delta), 0, 1);
    w->rule.a = make_numbers(m, heads, -0.02F, 0.02F); // slow, so that an early token still counts
    w->rule.dt_bias = make_numbers(m, heads, 0, 1);
    w->rule.norm = make_norm(m, true, delta->value_dim, config->norm_eps);
    w->out = make_projection(m, hidden, heads * delta->value_dim, 0);
}

static void make_layer(made *m, tri_layer *layer) {
    const recipe *r = m->recipe;
    const size_t hidden = r->config.hidden, ffn = r->config.ffn;
    const float eps = r->config.norm_eps;
    layer->mixer_norm = make_norm(m, !r->no_layer_norms, hidden, eps);
    if (layer->mixer == TRI_ATTENTION)
        make_attention(m, &layer->attention);
    else
        make_delta_net(m, &layer->delta_net);
    layer->mlp_norm = make_norm(m, !r->no_layer_norms, hidden, eps);
    layer->mlp.gate = make_projection(m, ffn, hidden, r->mlp_scale);
    layer->mlp.up = make_projection(m, ffn, hidden, r->mlp_scale);
    layer->mlp.sub_norm = make_norm(m, r->sub_norms, ffn, eps);
    layer->mlp.down = make_projection(m, hidden, ffn, 0);
    if (r->transposed) layer->mlp.down.transposed = make_transposed(m, &layer->mlp.down.ternary);
}

static tri_projection make_table(made *m, float outlier) {
    const tri_float_type type = m->recipe->table_type;
    const size_t rows = m->model.config.vocab, cols = m->model.config.hidden;
    if (m->recipe->ternary_tables) return make_projection(m, rows, cols, 0);
    void *values = take(m, rows * cols, tri_float_size(type));
    for (size_t i = 0; i < rows * cols; i++) {
        float value = draw(m);
        if (i / cols <= FAINT_TOKEN)
            value *= i / cols == ZERO_TOKEN ? 0 : 2e-8F;
        else if (outlier != 0)
            value = i % cols == 0 ? outlier : value * outlier / 20;
        if (type == TRI_F32)
            ((float *)values)[i] = value;
        else
            ((uint16_t *)values)[i] =
                type == TRI_F16 ? tri_f16_narrow(value) : tri_bf16_narrow(value);
    }
    return (tri_projection){.dense = {values, type, rows, cols}};
}

static const float *make_signs(made *m) {
    const size_t widest = tri_max(1024, m->recipe->config.ffn);
    float *signs = take(m, widest, sizeof *signs);
    for (size_t i = 0; i < widest; i++) signs[i] = draw(m) < 0 ? -1 : 1;
    return signs;
}

tritium_model *make_model(const recipe *r) {
    made *m = tri_alloc(1, sizeof *m);
    assert_non_null(m);
    *m = (made){.model.config = r->config, .recipe = r, .random = r->config.hidden};
    if (r->config.rope.dim == 0) m->model.config.rope.dim = r->config.head_dim;
    tri_weights *weights = &m->model.weights;
    if (r->config.hadamard_block) m->signs = make_signs(m);
    weights->embedding = make_table(m, r->outlier);
    weights->head = r->config.tied_head ? weights->embedding : make_table(m, 0);
    weights->final_norm = make_norm(m, true, r->config.hidden, r->config.norm_eps);
    weights->layers = take(m, r->config.layers, sizeof *weights->layers);
    size_t seen[2] = {0};
    for (size_t i = 0; i < r->config.layers; i++) {
        weights->layers[i].mixer = r->config.mixers[i];
        weights->layers[i].cache_layer = seen[r->config.mixers[i]]++;
        make_layer(m, &weights->layers[i]);
    }
    return &m->model;
}

void free_made_model(tritium_model *model) {
    made *m = (made *)model;
    for (size_t i = 0; i < m->block_count; i++) tri_free_aligned(m->blocks[i]);
    free(m);
}
