// The CPU backend: cuts the matrices of one job into runs of rows, and shares them among threads.
#include <stdlib.h>

#include "backend/backend.h"
#include "base/error.h"
#include "base/memory.h"

// Long runs keep the memory streams going; several for each thread even out unequal cores.
enum { RUN_BYTES = 256 << 10, RUNS_PER_THREAD = 4 };

typedef struct cpu_backend {
    tri_backend base;
    const tri_kernels *kernels;
    tri_pool *pool;
    int8_t *arranged;
    uint8_t *scratch; // [threads][TRI_TERNARY_SCRATCH]
} cpu_backend;

typedef struct job {
    const cpu_backend *cpu;
    const tri_ternary_kernel *kernel;
    const tri_codes *input;
    const tri_product *products;
    size_t count, cols;
    size_t run_rows;               // the most in one run
    size_t token_tile, token_runs; // each run of rows is done in this many parts, of whole tiles
} job;

typedef struct span {
    size_t first, count;
} span;

// Part `index` of `total` things cut into `parts`, as evenly as whole tiles allow.
static span even_part(size_t total, size_t tile, size_t parts, size_t index) {
    const size_t tiles = tri_ceil_div(total, tile);
    const size_t first = tiles * index / parts * tile;
    return (span){first, tri_min(tiles * (index + 1) / parts * tile, total) - first};
}

static void arrange_token(void *context, size_t token, size_t worker) {
    (void)worker;
    const job *j = context;
    j->kernel->arrange(j->input->values + token * j->input->stride, j->cols,
                       j->cpu->arranged + token * tri_arranged_bytes(j->cols));
}

static size_t runs_in(const job *j, const tri_product *product) {
    return tri_ceil_div(product->weights->rows, j->run_rows);
}

static size_t count_runs(const job *j) {
    size_t runs = 0;
    for (size_t i = 0; i < j->count; i++) runs += runs_in(j, &j->products[i]);
    return runs;
}

static void multiply_run(void *context, size_t item, size_t worker) {
    const job *j = context;
    const tri_product *product = j->products;
    size_t run = item / j->token_runs;
    for (; run >= runs_in(j, product); product++) run -= runs_in(j, product);

    const tri_ternary_task whole = {
        .beats = product->weights->beats,
        .rows = product->weights->rows,
        .cols = j->cols,
        .arranged = j->cpu->arranged,
        .tokens = j->input->tokens,
        .sums = product->sums,
        .sums_stride = product->weights->rows,
        .scratch = j->cpu->scratch + worker * TRI_TERNARY_SCRATCH,
    };
    const span rows = even_part(whole.rows, j->kernel->row_tile, runs_in(j, product), run);
    const span tokens = even_part(whole.tokens, j->token_tile, j->token_runs, item % j->token_runs);
    const tri_ternary_task part =
        tri_ternary_part(&whole, rows.first, rows.count, tokens.first, tokens.count);
    j->kernel->multiply(&part);
}

// Chooses the size of the runs, and returns their count.
static size_t plan(job *j) {
    const tri_ternary_kernel *kernel = j->kernel;
    const size_t threads = tri_pool_threads(j->cpu->pool);
    const size_t wanted = threads > 1 ? RUNS_PER_THREAD * threads : 1;
    size_t rows = 0;
    for (size_t i = 0; i < j->count; i++) rows += j->products[i].weights->rows;

    size_t longest = kernel->long_run.rows;
    j->token_tile = longest ? kernel->long_run.tokens : j->input->tokens;
    if (!longest) longest = RUN_BYTES / (tri_row_beats(j->cols) * TRI_BEAT_BYTES);
    const size_t token_tiles = tri_max(j->input->tokens / j->token_tile, 1);
    const size_t share = rows * token_tiles / wanted;
    j->run_rows = tri_round_up(tri_max(tri_min(longest, share), 1), kernel->row_tile);

    const size_t row_runs = count_runs(j);
    j->token_runs = tri_min(tri_ceil_div(wanted, row_runs), token_tiles);
    return row_runs * j->token_runs;
}

static tritium_status multiply(tri_backend *backend, const tri_codes *input,
                               const tri_product *products, size_t count, tritium_error *error) {
    (void)error;
    const cpu_backend *cpu = (cpu_backend *)backend;
    const tri_kernels *kernels = cpu->kernels;
    job j = {.cpu = cpu,
             .kernel = input->tokens < kernels->batch_from ? kernels->single : kernels->batch,
             .input = input,
             .products = products,
             .count = count,
             .cols = products->weights->cols};
    const size_t runs = plan(&j);
    tri_pool_run(cpu->pool, input->tokens, arrange_token, &j);
    tri_pool_run(cpu->pool, runs, multiply_run, &j);
    return TRITIUM_OK;
}

static void destroy(tri_backend *backend) {
    cpu_backend *cpu = (cpu_backend *)backend;
    tri_free_aligned(cpu->arranged);
    tri_free_aligned(cpu->scratch);
    free(cpu);
}

tritium_status tri_cpu_backend_create(const tri_backend_setup *setup, tri_backend **backend,
                                      tritium_error *error) {
    size_t widest = 0;
    for (size_t i = 0; i < setup->matrix_count; i++)
        widest = tri_max(widest, setup->matrices[i]->cols);

    cpu_backend *cpu = tri_alloc(1, sizeof *cpu);
    if (!cpu) return TRI_NO_MEMORY(error, "the CPU backend");
    *cpu = (cpu_backend){
        .base = {.multiply = multiply, .destroy = destroy, .name = "cpu"},
        .kernels = setup->kernels,
        .pool = setup->pool,
        .arranged = tri_alloc_aligned(setup->max_tokens, tri_arranged_bytes(widest)),
        .scratch = tri_alloc_aligned(tri_pool_threads(setup->pool), TRI_TERNARY_SCRATCH),
    };
    if (!cpu->arranged || !cpu->scratch) {
        destroy(&cpu->base);
        return TRI_NO_MEMORY(error, "the CPU backend");
    }
    *backend = &cpu->base;
    return TRITIUM_OK;
}
