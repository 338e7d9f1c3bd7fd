// Gated DeltaNet, between its projections. A task is one key head of one sequence, with the value
// heads that use it, so a head's state stays in cache while the tokens pass.
//
// A task numbers its tokens from the first that the state has not applied: the replayed ones, whose
// inputs the state kept, and then the pass's own.
#include <math.h>

#include "backend/cpu/input.h"
#include "base/elementary.h"
#include "os/clock.h"

enum { CHUNK = 64 }; // tokens whose q, k and v are made at once
_Static_assert(+TRI_MAX_PENDING <= +CHUNK, "the pending tokens make one chunk");

typedef struct job {
    tri_cpu_backend *cpu;
    const tri_delta_rule *rule;
    const tri_activations *result, *qkv, *a, *b;
    size_t layer;
} job;

typedef struct task {
    const job *job;
    const tri_delta_config *delta;
    const tri_row_kernels *row;
    size_t key_head;
    size_t first_row; // of the pass's activations
    size_t replayed;
    tri_layer_state before, after;

    // Scratch.
    float *trial;     // a state for the tokens that stay pending
    float *q, *k, *v; // [CHUNK][their dim]
    float *unwanted;  // [value_dim]: takes a replayed token's output
} task;

size_t tri_delta_scratch_floats(const tri_delta_config *delta) {
    return delta->key_dim * TRI_DELTA_COLUMNS + CHUNK * (2 * delta->key_dim + delta->value_dim) +
           delta->value_dim;
}

// ---- Where things are ----

static size_t value_head(const task *t, size_t index) {
    const tri_delta_config *delta = t->delta;
    return delta->tiled ? index * delta->key_heads + t->key_head
                        : t->key_head * (delta->value_heads / delta->key_heads) + index;
}

static size_t q_channel(const task *t) {
    return t->key_head * t->delta->key_dim;
}

static size_t k_channel(const task *t) {
    return (t->delta->key_heads + t->key_head) * t->delta->key_dim;
}

static size_t v_channel(const task *t, size_t head) {
    return 2 * t->delta->key_heads * t->delta->key_dim + head * t->delta->value_dim;
}

static float *pass_row(const task *t, const tri_activations *x, size_t token) {
    return tri_cpu_row(x, t->first_row + token - t->replayed);
}

// The filter's inputs begin taps - 1 before the first token.
static const float *filter_input(const task *t, size_t index) {
    const size_t past = t->delta->taps - 1;
    if (index < past + t->replayed) return t->before.inputs + index * tri_delta_channels(t->delta);
    return pass_row(t, t->job->qkv, index - past);
}

typedef enum gate { GATE_A, GATE_B } gate;

static size_t gate_index(const task *t, size_t token, gate which, size_t head) {
    return (2 * token + which) * t->delta->value_heads + head;
}

static float gate_input(const task *t, size_t token, gate which, size_t head) {
    if (token < t->replayed) return t->before.gates[gate_index(t, token, which, head)];
    return pass_row(t, which == GATE_A ? t->job->a : t->job->b, token)[head];
}

// ---- The mathematics ----

static void filter(const task *t, size_t token, size_t channel, size_t n, float *out) {
    const float *rows[TRI_MAX_TAPS];
    for (size_t tap = 0; tap < t->delta->taps; tap++)
        rows[tap] = filter_input(t, token + tap) + channel;
    t->row->convolve(rows, t->job->rule->taps + channel, tri_delta_channels(t->delta),
                     t->delta->taps, n, out);
}

static void to_length(const task *t, float length, float *x) {
    const size_t n = t->delta->key_dim;
    const float norm = sqrtf(t->row->measure(x, NULL, n).squares + 1e-6F);
    if (!isfinite(norm)) t->job->cpu->overflowed = true;
    t->row->normalise(x, (1 / norm) * length, NULL, n, x);
}

static float softplus(float x) {
    return x > 20 || isnan(x) ? x : (float)tri_log(1 + tri_exp(x));
}

static tri_delta_token operands(const task *t, size_t token, size_t slot, size_t head) {
    const tri_delta_config *delta = t->delta;
    const tri_delta_rule *rule = t->job->rule;
    float *v = t->v + slot * delta->value_dim;
    filter(t, token, v_channel(t, head), delta->value_dim, v);
    const float rate = softplus(gate_input(t, token, GATE_A, head) + rule->dt_bias[head]);
    return (tri_delta_token){.q = t->q + slot * delta->key_dim,
                             .k = t->k + slot * delta->key_dim,
                             .v = v,
                             .decay = tri_exp_f32(rule->a[head] * rate),
                             .beta = 1 / (1 + tri_exp_f32(-gate_input(t, token, GATE_B, head))),
                             .out = token < t->replayed ? t->unwanted
                                                        : pass_row(t, t->job->result, token) +
                                                              head * delta->value_dim};
}

// Takes one value head through `count` tokens. A NULL `to` leaves the state as it was.
static void advance_head(const task *t, size_t head, size_t first, size_t count, const float *from,
                         float *to) {
    const tri_delta_config *delta = t->delta;
    tri_delta_token tokens[CHUNK];
    for (size_t i = 0; i < count; i++) tokens[i] = operands(t, first + i, i, head);

    const size_t part = delta->key_dim * TRI_DELTA_COLUMNS;
    const size_t parts = delta->value_dim / TRI_DELTA_COLUMNS;
    for (size_t at = head * parts * part; at < (head + 1) * parts * part; at += part) {
        t->job->cpu->setup.kernels->delta(
            &(tri_delta_task){.before = from + at,
                              .after = to ? to + at : t->trial,
                              .key_dim = delta->key_dim,
                              .tokens = tokens,
                              .token_count = count,
                              .upcoming = first ? NULL : from + at + part});
        for (size_t i = 0; i < count; i++) {
            tokens[i].v += TRI_DELTA_COLUMNS;
            tokens[i].out += TRI_DELTA_COLUMNS;
        }
    }
    for (size_t token = tri_max(first, t->replayed); token < first + count; token++) {
        float *out = pass_row(t, t->job->result, token) + head * delta->value_dim;
        tri_cpu_normalise(t->job->cpu, &t->job->rule->norm, out, delta->value_dim, out);
    }
}

static void advance(const task *t, size_t first, size_t count, const float *from, float *to) {
    const size_t dim = t->delta->key_dim;
    for (size_t i = 0; i < count; i++) {
        filter(t, first + i, q_channel(t), dim, t->q + i * dim);
        filter(t, first + i, k_channel(t), dim, t->k + i * dim);
        to_length(t, 1 / sqrtf((float)dim), t->q + i * dim);
        to_length(t, 1, t->k + i * dim);
    }
    for (size_t i = 0; i < t->delta->value_heads / t->delta->key_heads; i++)
        advance_head(t, value_head(t, i), first, count, from, to);
}

// ---- What the state keeps. Rows only move towards the start, so `after` may be `before` ----

static void keep_channels(const task *t, size_t applied, size_t pending, size_t channel, size_t n) {
    for (size_t i = 0; i < t->delta->taps - 1 + pending; i++)
        memmove(t->after.inputs + i * tri_delta_channels(t->delta) + channel,
                filter_input(t, applied + i) + channel, n * sizeof(float));
}

static void keep_inputs(const task *t, size_t applied, size_t pending) {
    const tri_delta_config *delta = t->delta;
    keep_channels(t, applied, pending, q_channel(t), delta->key_dim);
    keep_channels(t, applied, pending, k_channel(t), delta->key_dim);
    for (size_t index = 0; index < delta->value_heads / delta->key_heads; index++) {
        const size_t head = value_head(t, index), size = delta->key_dim * delta->value_dim;
        keep_channels(t, applied, pending, v_channel(t, head), delta->value_dim);
        for (size_t i = 0; i < pending; i++)
            for (gate which = GATE_A; which <= GATE_B; which++)
                t->after.gates[gate_index(t, i, which, head)] =
                    gate_input(t, applied + i, which, head);
        if (applied == 0 && t->after.matrices != t->before.matrices)
            memcpy(t->after.matrices + head * size, t->before.matrices + head * size,
                   size * sizeof(float));
    }
}

// ---- The operation ----

static void run_task(void *context, size_t item, size_t worker) {
    const job *j = context;
    const tri_cpu_backend *cpu = j->cpu;
    const tri_delta_config *delta = &cpu->setup.delta;
    const tri_pass_segment *segment = &cpu->segments[item % cpu->segment_count];
    const tri_state_update *update = &segment->state;
    task t = {.job = j,
              .delta = delta,
              .row = cpu->setup.kernels->row,
              .key_head = item / cpu->segment_count,
              .replayed = update->replayed,
              .before = tri_layer_state_at(delta, update->before, j->layer),
              .after = tri_layer_state_at(delta, update->after, j->layer),
              .trial = cpu->workers[worker].delta_scratch};
    for (const tri_pass_segment *s = cpu->segments; s < segment; s++) t.first_row += s->count;
    t.q = t.trial + delta->key_dim * TRI_DELTA_COLUMNS;
    t.k = t.q + CHUNK * delta->key_dim;
    t.v = t.k + CHUNK * delta->key_dim;
    t.unwanted = t.v + CHUNK * delta->value_dim;

    const size_t applied = update->replayed + segment->count - update->pending;
    const float *state = t.before.matrices;
    for (size_t first = 0; first < applied; first += CHUNK) {
        advance(&t, first, tri_min(CHUNK, applied - first), state, t.after.matrices);
        state = t.after.matrices;
    }
    if (update->pending) advance(&t, applied, update->pending, state, NULL);
    keep_inputs(&t, applied, update->pending);
}

void tri_cpu_delta_rule(tri_backend *backend, tri_activations *result, const tri_delta_rule *rule,
                        tri_activations *qkv, tri_activations *a, tri_activations *b,
                        size_t layer) {
    tri_cpu_backend *cpu = tri_cpu_of(backend);
    if (cpu->tokens == 0) return;
    const tri_delta_config *delta = &cpu->setup.delta;
    const double start = tri_now();
    job j = {cpu, rule, result, qkv, a, b, layer};
    tri_pool_run(cpu->setup.pool, cpu->segment_count * delta->key_heads, run_task, &j);
    cpu->setup.profile->seconds[TRI_STAGE_RECURRENT] += tri_now() - start;
    cpu->setup.profile->bytes[TRI_STAGE_RECURRENT] +=
        cpu->segment_count * delta->value_heads * delta->value_dim * delta->key_dim * sizeof(float);
    tri_cpu_check(cpu);
}
