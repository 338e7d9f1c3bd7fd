// The operations that use the caches: attention, and DeltaNet's rule.
#include "backend/cuda/state.h"

_Static_assert(+TRI_CUDA_SPAN == +TRI_SPAN && +TRI_CUDA_KEY_TILE == +TRI_KEY_TILE &&
                   +TRI_CUDA_KEY_GROUP == +TRI_KEY_GROUP &&
                   +TRI_CUDA_DELTA_COLUMNS == +TRI_DELTA_COLUMNS &&
                   +TRI_CUDA_MAX_TAPS == +TRI_MAX_TAPS,
               "the kernels keep the caches as the CPU does");

// ---- Attention ----

static tri_cuda_cache cache_of(const tri_kv_shape *shape, size_t layer) {
    const tri_span_layout span = tri_span_layout_of(shape->type, shape->dim);
    return (tri_cuda_cache){.layer = layer * shape->heads * span.end,
                            .span = (uint32_t)span.end,
                            .values = (uint32_t)span.values,
                            .key_scales = (uint32_t)span.key_scales,
                            .value_scales = (uint32_t)span.value_scales,
                            .element = (uint32_t)tri_kv_element_size(shape->type),
                            .heads = (uint32_t)shape->heads,
                            .dim = (uint32_t)shape->dim,
                            .stride = (uint32_t)tri_value_stride(shape->dim)};
}

// RoPE's launch does it.
void tri_cuda_split(tri_backend *backend, tri_activations *q, tri_activations *gate,
                    tri_activations *joined) {
    (void)backend;
    q->joined = joined;
    q->gate = gate;
}

void tri_cuda_rope_and_store(tri_backend *backend, tri_heads q, tri_heads k, tri_activations *v,
                             size_t layer) {
    tri_cuda_backend *cuda = tri_cuda_of(backend);
    const tri_backend_setup *setup = &cuda->setup;
    const tri_activations *joined = q.x->joined;
    q.x->joined = NULL;
    if (cuda->tokens.count == 0) return;
    const tri_cuda_rope rope = {.cache = cache_of(&setup->kv, layer),
                                .places = cuda->tokens.places,
                                .angles = cuda->angles,
                                .joined = joined ? joined->values : NULL,
                                .q = q.x->values,
                                .gate = joined ? q.x->gate->values : NULL,
                                .k = k.x->values,
                                .v = v->values,
                                .q_gain = tri_cuda_resident(cuda, q.norm.gain),
                                .k_gain = tri_cuda_resident(cuda, k.norm.gain),
                                .site = tri_cuda_next_site(cuda),
                                .q_eps = q.norm.eps,
                                .k_eps = k.norm.eps,
                                .query_heads = (uint32_t)setup->query_heads,
                                .pairs = (uint32_t)setup->rope_pairs};
    const tri_cuda_grid grid = {setup->query_heads + 2 * setup->kv.heads, cuda->tokens.count, 1,
                                TRI_CUDA_WARP, setup->kv.dim * sizeof(float)};
    tri_cuda_add(cuda, tri_cuda_launch_of(TRI_CUDA_ROPE_AND_STORE, grid, &rope));
}

static size_t attention_shared(const tri_backend_setup *setup, bool many) {
    const size_t stride = tri_value_stride(setup->kv.dim);
    return many ? TRI_CUDA_ATTEND_SHARED(TRI_CUDA_MANY_QUERIES, TRI_CUDA_MANY_STAGE, stride)
                : TRI_CUDA_ATTEND_SHARED(TRI_CUDA_FEW_QUERIES, TRI_CUDA_FEW_STAGE, stride);
}

size_t tri_cuda_run_tokens(const tri_backend_setup *setup) {
    if (attention_shared(setup, true) > TRI_CUDA_SHARED_BYTES) return 0;
    return tri_max(TRI_CUDA_MANY_QUERIES / (setup->query_heads / setup->kv.heads), 1);
}

void tri_cuda_attend(tri_backend *backend, tri_activations *result, tri_activations *q,
                     size_t layer) {
    tri_cuda_backend *cuda = tri_cuda_of(backend);
    const tri_backend_setup *setup = &cuda->setup;
    const tri_cuda_tokens *tokens = &cuda->tokens;
    if (tokens->count == 0) return;
    const tri_cuda_attention attention = {.cache = cache_of(&setup->kv, layer),
                                          .places = tokens->places,
                                          .runs = tokens->runs,
                                          .q = q->values,
                                          .result = result->values,
                                          .mixtures = tokens->spans > 1 ? cuda->mixtures : NULL,
                                          .query_heads = (uint32_t)setup->query_heads,
                                          .spans = (uint32_t)tokens->spans};
    const bool many = tokens->many_queries;
    const size_t tiles = tri_ceil_div(setup->query_heads / setup->kv.heads,
                                      many ? TRI_CUDA_MANY_QUERIES : TRI_CUDA_FEW_QUERIES);
    const tri_cuda_grid grid = {tokens->spans, setup->kv.heads * tiles, tokens->run_count,
                                TRI_CUDA_SPAN, attention_shared(setup, many)};
    tri_cuda_add(cuda, tri_cuda_launch_of(many ? TRI_CUDA_ATTEND_MANY : TRI_CUDA_ATTEND_FEW, grid,
                                          &attention));

    const tri_cuda_grid joining = {tri_ceil_div(setup->kv.dim, TRI_CUDA_THREADS),
                                   setup->query_heads, tokens->count, TRI_CUDA_THREADS, 0};
    if (attention.mixtures)
        tri_cuda_add(cuda, tri_cuda_launch_of(TRI_CUDA_JOIN_SPANS, joining, &attention));
    setup->profile->bytes[TRI_STAGE_ATTENTION] +=
        tokens->positions * (tri_kv_position_bytes(&setup->kv) / setup->kv.layers);
}

// ---- DeltaNet ----

void tri_cuda_delta_rule(tri_backend *backend, tri_activations *result, const tri_delta_rule *rule,
                         tri_activations *qkv, tri_activations *a, tri_activations *b,
                         size_t layer) {
    tri_cuda_backend *cuda = tri_cuda_of(backend);
    const tri_delta_config *delta = &cuda->setup.delta;
    const size_t tokens = cuda->tokens.count, heads = delta->value_heads;
    if (tokens == 0) return;
    const size_t key_stride = tri_round_up(delta->key_dim, TRI_CUDA_DELTA_BATCH);
    size_t chunk = TRI_CUDA_DELTA_CHUNK;
    while (TRI_CUDA_DELTA_SHARED(key_stride, chunk) > TRI_CUDA_SHARED_BYTES) chunk--;
    const tri_layer_offsets state = tri_layer_state_offsets(delta, layer);
    const tri_cuda_delta step = {.segments = cuda->segments,
                                 .qkv = qkv->values,
                                 .a = a->values,
                                 .b = b->values,
                                 .taps = tri_cuda_resident(cuda, rule->taps),
                                 .rates = tri_cuda_resident(cuda, rule->a),
                                 .dt_bias = tri_cuda_resident(cuda, rule->dt_bias),
                                 .gain = tri_cuda_resident(cuda, rule->norm.gain),
                                 .result = result->values,
                                 .site = tri_cuda_next_site(cuda),
                                 .matrices = state.matrices,
                                 .inputs = state.inputs,
                                 .gates = state.gates,
                                 .eps = rule->norm.eps,
                                 .tokens = (uint32_t)tokens,
                                 .channels = (uint32_t)tri_delta_channels(delta),
                                 .tap_count = (uint32_t)delta->taps,
                                 .tiled = delta->tiled,
                                 .key_heads = (uint32_t)delta->key_heads,
                                 .value_heads = (uint32_t)heads,
                                 .key_dim = (uint32_t)delta->key_dim,
                                 .value_dim = (uint32_t)delta->value_dim,
                                 .key_stride = (uint32_t)key_stride,
                                 .chunk = (uint32_t)chunk,
                                 .norm_blocks = (uint32_t)tri_ceil_div(
                                     tokens * heads * TRI_CUDA_PARTIALS, TRI_CUDA_THREADS)};

    const tri_cuda_grid grid = {delta->value_dim / TRI_CUDA_WARP, heads, cuda->segment_count,
                                TRI_CUDA_DELTA_THREADS, TRI_CUDA_DELTA_SHARED(key_stride, chunk)};
    tri_cuda_add(cuda, tri_cuda_launch_of(TRI_CUDA_DELTA_RULE, grid, &step));
    const size_t keeping =
        cuda->segment_count * tri_ceil_div(step.channels + 2 * heads, TRI_CUDA_THREADS);
    const tri_cuda_grid finishing = {step.norm_blocks + keeping, 1, 1, TRI_CUDA_THREADS, 0};
    tri_cuda_add(cuda, tri_cuda_launch_of(TRI_CUDA_DELTA_FINISH, finishing, &step));
    cuda->setup.profile->bytes[TRI_STAGE_RECURRENT] +=
        cuda->segment_count * heads * delta->value_dim * delta->key_dim * sizeof(float);
}
