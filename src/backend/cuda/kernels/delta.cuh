// Gated DeltaNet, between its projections. The columns of a state are independent, so a block keeps
// 32 columns of one value head in shared memory while all of a sequence's tokens pass. The grid is
// [segments][value heads][value_dim / 32].
//
// Tokens are numbered from the first that the state has not applied: the replayed ones, whose
// inputs the state kept, and then the pass's own.
#pragma once

#include "backend/cuda/kernels/common.cuh"

enum { DELTA_BATCH = TRI_CUDA_DELTA_BATCH, ROW_QUADS = WARP / 4 };

// The filter's inputs begin taps - 1 before the first token.
DEVICE float filter_input(const tri_cuda_delta *a, const tri_cuda_segment *s, unsigned index,
                          unsigned channel) {
    const unsigned kept = a->tap_count - 1 + s->replayed;
    const float *row = index < kept ? s->before + a->inputs + index * a->channels
                                    : a->qkv + (size_t)(s->first + index - kept) * a->channels;
    return row[channel];
}

// `gate` counts the heads' a, and then their b.
DEVICE float gate_input(const tri_cuda_delta *a, const tri_cuda_segment *s, unsigned token,
                        unsigned gate) {
    if (token < s->replayed) return s->before[a->gates + token * 2 * a->value_heads + gate];
    const size_t row = (size_t)(s->first + token - s->replayed) * a->value_heads;
    return gate < a->value_heads ? a->a[row + gate] : a->b[row + gate - a->value_heads];
}

DEVICE float filter(const tri_cuda_delta *a, const tri_cuda_segment *s, unsigned token,
                    unsigned channel) {
    float taps[TRI_CUDA_MAX_TAPS], inputs[TRI_CUDA_MAX_TAPS], y = 0;
    UNROLLED (unsigned t = 0; t < TRI_CUDA_MAX_TAPS; t++) {
        taps[t] = t < a->tap_count ? a->taps[t * a->channels + channel] : 0;
        inputs[t] = t < a->tap_count ? filter_input(a, s, token + t, channel) : 0;
    }
    UNROLLED (unsigned t = 0; t < TRI_CUDA_MAX_TAPS; t++) {
        if (t < a->tap_count) y = fmaf(taps[t], inputs[t], y);
    }
    return damped(y, y);
}

DEVICE float softplus(float x) {
    return x <= 20 ? (float)tri_log(1 + tri_exp(x)) : x;
}

// A block's shared memory. Past key_dim, the state is 0 and q and k are -0, which changes no sum.
typedef struct delta_shared {
    float *state;        // [key_stride][WARP]
    float *operands;     // [chunk]{q[key_stride], k[key_stride], v[WARP]}
    float *decay, *beta; // [chunk]
} delta_shared;

DEVICE unsigned operand_count(const tri_cuda_delta *a) {
    return 2 * a->key_stride + WARP;
}

// The gates go to the last threads, which have the least of the filter to do.
DEVICE void filter_chunk(const tri_cuda_delta *a, const tri_cuda_segment *s, delta_shared shared,
                         unsigned first, unsigned count) {
    const unsigned head = blockIdx.y, gate_token = blockDim.x - 1 - threadIdx.x;
    const unsigned key_head =
        a->tiled ? head % a->key_heads : head / (a->value_heads / a->key_heads);
    const unsigned keys = a->key_heads * a->key_dim;
    if (gate_token < count) {
        const float rate = gate_input(a, s, first + gate_token, head) + a->dt_bias[head];
        const float b = gate_input(a, s, first + gate_token, a->value_heads + head);
        shared.decay[gate_token] = exp32(a->rates[head] * softplus(rate));
        shared.beta[gate_token] = damped(1, b);
    }
    UNROLLED_BY (1, unsigned at = threadIdx.x; at < count * operand_count(a); at += blockDim.x) {
        const unsigned token = first + at / operand_count(a), operand = at % operand_count(a);
        const bool is_value = operand >= 2 * a->key_stride, is_key = operand >= a->key_stride;
        const unsigned i = operand - (is_value + is_key) * a->key_stride;
        const unsigned channel = is_value ? 2 * keys + head * a->value_dim + blockIdx.x * WARP + i
                                          : is_key * keys + key_head * a->key_dim + i;
        shared.operands[at] = is_value || i < a->key_dim ? filter(a, s, token, channel) : -0.0F;
    }
}

// A warp takes a token: one half its q, and the other its k.
DEVICE void normalise_chunk(const tri_cuda_delta *a, delta_shared shared, unsigned count) {
    const bool is_key = threadIdx.x % WARP >= PARTIALS;
    for (unsigned token = threadIdx.x / WARP; token < count; token += blockDim.x / WARP) {
        float *x = shared.operands + token * operand_count(a) + is_key * a->key_stride;
        const float length = sqrtf(sum_squares(x, a->key_dim) + 1e-6F);
        if (!is_finite(length)) report(&a->site, TRI_CUDA_NOT_FINITE);
        const float factor = (1 / length) * (is_key ? 1 : 1 / sqrtf((float)a->key_dim));
        for (unsigned i = threadIdx.x % PARTIALS; i < a->key_dim; i += PARTIALS) x[i] *= factor;
    }
}

DEVICE void load_batch(const float *x, float batch[DELTA_BATCH]) {
    UNROLLED (unsigned i = 0; i < DELTA_BATCH; i += 4) {
        const quad four = *(const quad *)(x + i);
        UNROLLED (unsigned j = 0; j < 4; j++) batch[i + j] = four.v[j];
    }
}

// Takes this thread's column through one token of the chunk, and returns its output.
DEVICE float advance_column(const tri_cuda_delta *a, delta_shared shared, unsigned token) {
    const float *q = shared.operands + token * operand_count(a), *k = q + a->key_stride;
    const float v = k[a->key_stride + threadIdx.x], decay = shared.decay[token];
    float *column = shared.state + threadIdx.x;
    float key[DELTA_BATCH], query[DELTA_BATCH], state[DELTA_BATCH], recalled = 0, out = 0;
    UNROLLED_BY (2, unsigned first = 0; first < a->key_stride; first += DELTA_BATCH) {
        load_batch(k + first, key);
        UNROLLED (unsigned i = 0; i < DELTA_BATCH; i++) {
            recalled = fmaf(column[(first + i) * WARP], key[i], recalled);
        }
    }
    const float change = shared.beta[token] * (v - decay * recalled);
    UNROLLED_BY (1, unsigned first = 0; first < a->key_stride; first += DELTA_BATCH) {
        load_batch(k + first, key);
        load_batch(q + first, query);
        UNROLLED (unsigned i = 0; i < DELTA_BATCH; i++) state[i] = column[(first + i) * WARP];
        UNROLLED (unsigned i = 0; i < DELTA_BATCH; i++) {
            state[i] = fmaf(key[i], change, decay * state[i]);
            column[(first + i) * WARP] = state[i];
            out = fmaf(state[i], query[i], out);
        }
    }
    return out;
}

// Where quad `at` of the block's columns lies in a state.
DEVICE size_t state_offset(const tri_cuda_delta *a, unsigned at) {
    const unsigned wide = TRI_CUDA_DELTA_COLUMNS,
                   col = blockIdx.y * a->value_dim + blockIdx.x * WARP;
    return a->matrices + (col / wide * a->key_dim + at / ROW_QUADS) * wide + col % wide +
           at % ROW_QUADS * 4;
}

DEVICE void load_state(const tri_cuda_delta *a, const tri_cuda_segment *s, quad *state) {
    enum { BATCH = 4 };
    UNROLLED_BY (1, unsigned first = threadIdx.x; first < a->key_stride * ROW_QUADS;
                 first += BATCH * blockDim.x) {
        quad loaded[BATCH] = {{{0}}};
        UNROLLED (unsigned i = 0; i < BATCH; i++) {
            const unsigned at = first + i * blockDim.x;
            if (at < a->key_dim * ROW_QUADS)
                loaded[i] = *(const quad *)(s->before + state_offset(a, at));
        }
        UNROLLED (unsigned i = 0; i < BATCH; i++) {
            const unsigned at = first + i * blockDim.x;
            if (at < a->key_stride * ROW_QUADS) state[at] = loaded[i];
        }
    }
}

// A thread stores the quads that it loaded.
DEVICE void store_state(const tri_cuda_delta *a, const tri_cuda_segment *s, const quad *state) {
    for (unsigned at = threadIdx.x; at < a->key_dim * ROW_QUADS; at += blockDim.x)
        *(quad *)(s->after + state_offset(a, at)) = state[at];
}

// All the threads filter a chunk of tokens, and the first warp applies them. The state is stored
// before the pending ones.
DEVICE void delta_rule(const tri_cuda_delta *a) {
    const tri_cuda_segment s = a->segments[blockIdx.z];
    const unsigned all = s.replayed + s.count, applied = all - s.pending;
    delta_shared shared;
    shared.state = (float *)shared_memory();
    shared.operands = shared.state + a->key_stride * WARP;
    shared.decay = shared.operands + a->chunk * operand_count(a);
    shared.beta = shared.decay + a->chunk;

    load_state(a, &s, (quad *)shared.state);
    if (applied == 0 && s.after != s.before) store_state(a, &s, (quad *)shared.state);
    UNROLLED_BY (1, unsigned first = 0; first < all;) {
        const unsigned count = least((first < applied ? applied : all) - first, a->chunk);
        filter_chunk(a, &s, shared, first, count);
        barrier();
        normalise_chunk(a, shared, count);
        barrier();
        UNROLLED_BY (1, unsigned token = 0; token < count && threadIdx.x < WARP; token++) {
            const float out = advance_column(a, shared, token);
            if (first + token < s.replayed) continue;
            const size_t head =
                (size_t)(s.first + first + token - s.replayed) * a->value_heads + blockIdx.y;
            a->result[head * a->value_dim + blockIdx.x * WARP + threadIdx.x] = out;
        }
        barrier();
        first += count;
        if (first == applied) store_state(a, &s, (quad *)shared.state);
    }
}

// ---- What must wait for every block of the rule ----

// Half a warp takes one head of one token.
DEVICE void normalise_outputs(const tri_cuda_delta *a) {
    const size_t head = ((size_t)blockIdx.x * blockDim.x + threadIdx.x) / PARTIALS;
    const unsigned n = head < (size_t)a->tokens * a->value_heads ? a->value_dim : 0;
    float *x = a->result + (n ? head * n : 0);
    const float factor = 1 / rms(sum_squares(x, n), a->value_dim, a->eps, &a->site);
    UNROLLED_BY (1, unsigned first = threadIdx.x % PARTIALS; first < n;
                 first += TRI_CUDA_DELTA_COLUMNS) {
        float y[TRI_CUDA_DELTA_COLUMNS / PARTIALS];
        UNROLLED (unsigned i = 0; i < TRI_CUDA_DELTA_COLUMNS / PARTIALS; i++) {
            y[i] = (x[first + i * PARTIALS] * factor) * a->gain[first + i * PARTIALS];
        }
        UNROLLED (unsigned i = 0; i < TRI_CUDA_DELTA_COLUMNS / PARTIALS; i++) {
            x[first + i * PARTIALS] = y[i];
        }
    }
}

// A thread takes a channel or a gate. Rows only move towards the start, so `after` may be `before`.
DEVICE void keep_inputs(const tri_cuda_delta *a, unsigned block) {
    const unsigned gates = 2 * a->value_heads, blocks = ceil_div(a->channels + gates, blockDim.x);
    const tri_cuda_segment s = a->segments[block / blocks];
    const unsigned col = block % blocks * blockDim.x + threadIdx.x;
    const unsigned applied = s.replayed + s.count - s.pending;
    if (col < a->channels) {
        UNROLLED_BY (1, unsigned i = 0; i < a->tap_count - 1 + s.pending; i++) {
            s.after[a->inputs + i * a->channels + col] = filter_input(a, &s, applied + i, col);
        }
    } else if (col < a->channels + gates) {
        const unsigned gate = col - a->channels;
        UNROLLED_BY (1, unsigned i = 0; i < s.pending; i++) {
            s.after[a->gates + i * gates + gate] = gate_input(a, &s, applied + i, gate);
        }
    }
}

DEVICE void delta_finish(const tri_cuda_delta *a) {
    if (blockIdx.x < a->norm_blocks)
        normalise_outputs(a);
    else
        keep_inputs(a, blockIdx.x - a->norm_blocks);
}
