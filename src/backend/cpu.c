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
    size_t cols, run_rows;
} job;

static void arrange_token(void *context, size_t token, size_t worker) {
    (void)worker;
    const job *j = context;
    j->kernel->arrange(j->input->values + token * j->input->stride, j->cols,
                       j->cpu->arranged + token * tri_arranged_bytes(j->cols));
}

static size_t runs_in(const job *j, const tri_product *product) {
    return tri_ceil_div(product->weights->rows, j->run_rows);
}

static void multiply_run(void *context, size_t run, size_t worker) {
    const job *j = context;
    const tri_product *product = j->products;
    for (; run >= runs_in(j, product); product++) run -= runs_in(j, product);

    const tri_ternary *weights = product->weights;
    const size_t first = run * j->run_rows;
    j->kernel->multiply(&(tri_ternary_task){
        .beats = weights->beats + first * tri_row_beats(j->cols),
        .rows = tri_min(j->run_rows, weights->rows - first),
        .cols = j->cols,
        .arranged = j->cpu->arranged,
        .tokens = j->input->tokens,
        .sums = product->sums + first,
        .sums_stride = weights->rows,
        .scratch = j->cpu->scratch + worker * TRI_TERNARY_SCRATCH,
    });
}

static size_t rows_per_run(const job *j, size_t count) {
    size_t rows = 0;
    for (size_t i = 0; i < count; i++) rows += j->products[i].weights->rows;
    const size_t by_size = RUN_BYTES / (tri_row_beats(j->cols) * TRI_BEAT_BYTES);
    const size_t by_share = rows / (RUNS_PER_THREAD * tri_pool_threads(j->cpu->pool));
    return tri_round_up(tri_max(tri_min(by_size, by_share), 1), j->kernel->row_tile);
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
             .cols = products->weights->cols};
    j.run_rows = rows_per_run(&j, count);

    size_t runs = 0;
    for (size_t i = 0; i < count; i++) runs += runs_in(&j, &products[i]);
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
