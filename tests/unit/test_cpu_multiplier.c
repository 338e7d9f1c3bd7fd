// The CPU multiplier: how it cuts a job for its threads, and what it promises a kernel.
#include <stdatomic.h>

#include "backend/multiplier.h"
#include "base/random.h"
#include "kernel/scalar/scalar.h"
#include "support/check.h"

enum { COLS = 1024, GROUP = 128, GROUPS = COLS / GROUP, MOST_ROWS = 1408, MOST_TOKENS = 70 };

// None of them ends on a tile.
static const size_t ROWS[TRI_MAX_PRODUCTS] = {1403, 7, 530};

static tri_beat beats[MOST_ROWS * COLS / TRI_BEAT_COLS];
static _Alignas(TRI_CACHE_LINE) uint16_t weight_scales[MOST_ROWS * GROUPS];
static int8_t codes[MOST_TOKENS * COLS];
static float code_scales[MOST_TOKENS * GROUPS];
static float values[TRI_MAX_PRODUCTS][MOST_TOKENS * MOST_ROWS];
static float expected[MOST_TOKENS][MOST_ROWS];

// The matrices are the first rows of one, whose product the scalar kernel gives in one piece.
static int make_inputs(void **state) {
    (void)state;
    uint64_t seed = 1;
    for (size_t i = 0; i < TRI_COUNT(beats); i++) {
        const uint64_t used = tri_random_next(&seed), sign = tri_random_next(&seed);
        beats[i] = (tri_beat){used & sign, used & ~sign};
    }
    for (size_t i = 0; i < TRI_COUNT(weight_scales); i++)
        weight_scales[i] = (uint16_t)(0x2000 + tri_random_next(&seed) % 0x1000);
    for (size_t i = 0; i < TRI_COUNT(codes); i++)
        codes[i] = (int8_t)((int)(tri_random_next(&seed) % 255) - 127);
    for (size_t i = 0; i < TRI_COUNT(code_scales); i++) code_scales[i] = 1 / (float)(i + 3);

    static _Alignas(TRI_CACHE_LINE) int8_t arranged[2 * COLS];
    for (size_t t = 0; t < MOST_TOKENS; t++) {
        tri_scalar_grouped.arrange(&(tri_arrange_task){codes + t * COLS, COLS, 1, COLS, GROUP,
                                                       code_scales + t * GROUPS, arranged});
        tri_scalar_grouped.multiply(&(tri_ternary_task){
            beats, MOST_ROWS, COLS, GROUP, weight_scales, arranged, 1, .values = expected[t]});
    }
    return 0;
}

// The first job sets the values, and the second adds to those of the last matrix.
static void check_two_jobs(const tri_kernels *kernels, size_t threads, size_t tokens) {
    tri_ternary matrices[TRI_MAX_PRODUCTS];
    tri_product products[TRI_MAX_PRODUCTS];
    for (size_t i = 0; i < TRI_MAX_PRODUCTS; i++) {
        matrices[i] = (tri_ternary){beats, ROWS[i], COLS, .group = GROUP, .scales = weight_scales};
        products[i] = (tri_product){&matrices[i], .values = values[i]};
    }
    memset(values, 0xFF, sizeof values);
    tri_pool *pool;
    assert_ok(tri_pool_create(threads, &pool, &test_error));
    const tri_multiplier_setup setup = {&products[0].weights, 1, tokens, kernels, pool};
    tri_multiplier *cpu;
    assert_ok(tri_cpu_multiplier_create(&setup, &cpu, &test_error));
    const tri_codes input = {codes, tokens, COLS, code_scales};
    assert_ok(cpu->multiply(cpu, &input, products, TRI_MAX_PRODUCTS, &test_error));
    products[TRI_MAX_PRODUCTS - 1].add = true;
    assert_ok(cpu->multiply(cpu, &input, products, TRI_MAX_PRODUCTS, &test_error));
    cpu->destroy(cpu);
    tri_pool_destroy(pool);

    size_t wrong = 0;
    for (size_t i = 0; i < TRI_MAX_PRODUCTS; i++)
        for (size_t t = 0; t < tokens; t++)
            for (size_t row = 0; row < ROWS[i]; row++)
                wrong +=
                    values[i][t * ROWS[i] + row] != expected[t][row] * (products[i].add ? 2.0F : 1);
    assert_int_equal(wrong, 0);
}

static void group_scales_survive_any_cut(void **state) {
    (void)state;
    static const size_t tokens[] = {1, 3, 11, MOST_TOKENS};
    for (size_t k = 0; tri_kernels_at(k); k++) {
        if (!kernel_runs(tri_kernels_at(k)->name)) continue;
        const size_t counts = tri_kernels_at(k)->cpu_features ? TRI_COUNT(tokens) : 2;
        for (size_t i = 0; i < counts; i++) check_two_jobs(tri_kernels_at(k), 2 + i, tokens[i]);
    }
}

// ---- A kernel that needs tiles of tokens, and notes what it gets ----

enum { TOKEN_TILE = 4 };

static atomic_size_t whole_tiles;

static void arrange_tile(const tri_arrange_task *tile) {
    whole_tiles += tile->tokens == TOKEN_TILE;
    memset(tile->arranged, 0, TOKEN_TILE * tri_arranged_bytes(COLS));
    for (size_t t = 0; t < tile->tokens; t++)
        tri_scalar_grouped.arrange(&(tri_arrange_task){
            tile->codes + t * tile->stride, tile->stride, 1, COLS, GROUP, tile->scales + t * GROUPS,
            tile->arranged + t * tri_arranged_bytes(COLS)});
}

static void a_kernel_gets_tiles_of_tokens(void **state) {
    (void)state;
    const tri_ternary_kernel kernel = {
        arrange_tile, tri_scalar_grouped.multiply, TRI_SCALE_ROWS, TOKEN_TILE, {256, TOKEN_TILE}};
    const tri_kernels set = {.grouped = {{1, &kernel}}};
    check_two_jobs(&set, 1, 2 * TOKEN_TILE + 1);
    assert_int_equal(whole_tiles, 4);
    check_two_jobs(&set, 3, 2 * TOKEN_TILE + 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(group_scales_survive_any_cut),
        cmocka_unit_test(a_kernel_gets_tiles_of_tokens),
    };
    return cmocka_run_group_tests(tests, make_inputs, NULL);
}
