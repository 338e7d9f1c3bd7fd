// The gated delta rule. A case's results are the state after it, then each token's output.
#include <math.h>

#include "kernels/harness.h"

enum { COLUMNS = TRI_DELTA_COLUMNS };

typedef struct delta_case {
    size_t key_dim, token_count;
    bool in_place, with_upcoming;
    float *before, *q, *k, *v;
    tri_delta_token *tokens;
} delta_case;

static float *guarded_floats(size_t count, float limit) {
    float *values = guarded(count, sizeof *values);
    draw_floats(values, TRI_F32, count, limit);
    return values;
}

static delta_case draw_case(size_t key_dim, size_t token_count, bool in_place, float limit) {
    begin_case("keys of %zu, %zu tokens, values up to %g, %s", key_dim, token_count, (double)limit,
               in_place ? "in place" : "into another state");
    delta_case c = {key_dim, token_count, in_place, .with_upcoming = draw_bits() % 2};
    c.before = guarded_floats(key_dim * COLUMNS, limit);
    c.q = guarded_floats(token_count * key_dim, 1);
    c.k = guarded_floats(token_count * key_dim, 1 / sqrtf((float)key_dim));
    c.v = guarded_floats(token_count * COLUMNS, limit);
    c.tokens = guarded(token_count, sizeof *c.tokens);
    for (size_t t = 0; t < token_count; t++) {
        c.tokens[t] = (tri_delta_token){
            .q = c.q + t * key_dim, .k = c.k + t * key_dim, .v = c.v + t * COLUMNS};
        c.tokens[t].decay = (float)draw_between(0, 999) / 999;
        c.tokens[t].beta = (float)draw_between(0, 999) / 999;
    }
    return c;
}

static void run_delta(const tri_kernels *set, const void *inputs, void *out) {
    const delta_case *c = inputs;
    const size_t count = c->key_dim * COLUMNS, bytes = count * sizeof(float);
    float *before = memcpy(guarded(1, bytes), c->before, bytes);
    float *after = c->in_place ? before : guarded(1, bytes);
    for (size_t t = 0; t < c->token_count; t++)
        c->tokens[t].out = (float *)out + count + t * COLUMNS;
    set->delta(&(tri_delta_task){before, after, c->key_dim, c->tokens, c->token_count,
                                 c->with_upcoming ? c->before : NULL});
    if (!c->in_place) assert_memory_equal(before, c->before, bytes);
    memcpy(out, after, bytes);
}

// Returns the tokens' outputs.
static const float *check_delta(const delta_case *c) {
    const size_t count = (c->key_dim + c->token_count) * COLUMNS;
    return (const float *)check_all_sets(run_delta, c, FLOAT32, count) + c->key_dim * COLUMNS;
}

static void check_random(size_t key_dim, size_t token_count, bool in_place, float limit) {
    const delta_case c = draw_case(key_dim, token_count, in_place, limit);
    check_delta(&c);
}

void delta_shapes_in_place_and_not(void **state) {
    (void)state;
    for (size_t in_place = 0; in_place < 2; in_place++) {
        for (size_t key_dim = 1; key_dim <= TRI_DELTA_MAX_KEY_DIM; key_dim += 1 + key_dim / 20)
            if (in_sample()) check_random(key_dim, draw_between(1, 5), in_place, 3);
        for (size_t tokens = 1; tokens <= 4; tokens++) check_random(128, tokens, in_place, 3);
        check_random(TRI_DELTA_MAX_KEY_DIM, 2, in_place, 3);
        check_random(16, 256, in_place, 3);
    }
    end_of_cases();
}

void delta_with_zeros_and_what_is_not_finite(void **state) {
    (void)state;
    static const float limits[] = {0, 1e-39F, 3e38F}, poisons[] = {NAN, INFINITY, -INFINITY};
    for (size_t i = 0; i < 2 * TRI_COUNT(limits); i++) check_random(24, 3, i % 2, limits[i / 2]);
    for (size_t column = 0; column < COLUMNS; column++) {
        const delta_case c = draw_case(24, 3, draw_bits() % 2, 3);
        (column % 2 ? c.before : c.v)[column] = poisons[column % TRI_COUNT(poisons)];
        const float *out = check_delta(&c);
        for (size_t i = 0; i < c.token_count * COLUMNS; i++)
            assert_int_equal(!isfinite(out[i]), i % COLUMNS == column);
    }
    end_of_cases();
}

// With unit keys and no decay the state is a table: each token stores its value under its own key,
// and asks for the value of the token before it.
void delta_recalls_what_it_stored(void **state) {
    (void)state;
    enum { N = 20 };
    const delta_case c = draw_case(N, N, true, 3);
    memset(c.before, 0, N * COLUMNS * sizeof *c.before);
    for (size_t t = 0; t < N; t++) {
        c.tokens[t].decay = c.tokens[t].beta = 1;
        for (size_t i = 0; i < N; i++) {
            c.k[t * N + i] = i == t ? 1 : 0;
            c.q[t * N + i] = i + 1 == t ? 1 : 0;
        }
    }
    assert_memory_equal(check_delta(&c) + COLUMNS, c.v, (N - 1) * COLUMNS * sizeof *c.v);
    end_of_cases();
}
