// Ternary products on the CPU's kernels: shares the pieces of a product among the threads.
#include <stdlib.h>

#include "backend/cpu/partition.h"
#include "backend/multiplier.h"
#include "base/error.h"
#include "base/memory.h"

typedef struct worker_state {
    _Alignas(TRI_CACHE_LINE) uint8_t scratch[TRI_TERNARY_SCRATCH];
    uint64_t prepared_job; // the last one for which this worker called `prepare_thread`
} worker_state;

typedef struct cpu_multiplier {
    tri_multiplier base;
    const tri_kernels *kernels;
    tri_pool *pool;
    int8_t *arranged;
    worker_state *workers;
    uint64_t jobs; // so far, the present one included
} cpu_multiplier;

typedef struct job {
    const cpu_multiplier *cpu;
    const tri_ternary_kernel *kernel;
    const tri_codes *input;
    const tri_product *products;
    size_t count, cols, group;
    tri_partition partition;
} job;

static void arrange_tile(void *context, size_t tile, size_t worker) {
    (void)worker;
    const job *j = context;
    const tri_codes *input = j->input;
    const size_t first = tile * j->kernel->token_tile;
    j->kernel->arrange(&(tri_arrange_task){
        .codes = input->values + first * input->stride,
        .stride = input->stride,
        .tokens = tri_min(input->tokens - first, j->kernel->token_tile),
        .cols = j->cols,
        .group = j->group,
        .scales = j->group ? input->scales + first * tri_row_groups(j->cols, j->group) : NULL,
        .arranged = j->cpu->arranged + first * tri_arranged_bytes(j->cols),
    });
}

// In the job's one tall matrix each product starts on a tile, so no piece starts inside one.
static size_t padded_rows(const job *j, const tri_product *product) {
    return tri_round_up(product->weights->rows, j->kernel->row_tile);
}

static void multiply_piece(void *context, size_t index, size_t worker) {
    const job *j = context;
    worker_state *state = &j->cpu->workers[worker];
    if (j->kernel->prepare_thread && state->prepared_job != j->cpu->jobs) {
        j->kernel->prepare_thread();
        state->prepared_job = j->cpu->jobs;
    }

    const tri_piece piece = tri_partition_piece(&j->partition, index);
    size_t rows_before = 0;
    for (const tri_product *product = j->products; product < j->products + j->count; product++) {
        const tri_ternary_task whole = {
            .beats = product->weights->beats,
            .rows = product->weights->rows,
            .cols = j->cols,
            .group = j->group,
            .scales = product->weights->scales,
            .arranged = j->cpu->arranged,
            .tokens = j->input->tokens,
            .sums = product->sums,
            .values = product->values,
            .out_stride = product->weights->rows,
            .add = product->add,
            .scratch = state->scratch,
        };
        const size_t first = tri_max(piece.rows.first, rows_before);
        const size_t end = tri_min(piece.rows.end, rows_before + whole.rows);
        if (first < end) {
            const tri_ternary_task part =
                tri_ternary_part(&whole, first - rows_before, end - first, piece.tokens.first,
                                 piece.tokens.end - piece.tokens.first);
            j->kernel->multiply(&part);
        }
        rows_before += padded_rows(j, product);
    }
}

static tritium_status multiply(tri_multiplier *multiplier, const tri_codes *input,
                               const tri_product *products, size_t count, tritium_error *error) {
    (void)error;
    cpu_multiplier *cpu = (cpu_multiplier *)multiplier;
    const size_t group = products->weights->group;
    job j = {.cpu = cpu,
             .kernel = tri_ternary_kernel_for(cpu->kernels, group, input->tokens),
             .input = input,
             .products = products,
             .count = count,
             .cols = products->weights->cols,
             .group = group};
    size_t rows = 0;
    for (size_t i = 0; i < count; i++) rows += padded_rows(&j, &products[i]);
    j.partition =
        tri_partition_plan(j.kernel, rows, j.cols, input->tokens, tri_pool_threads(cpu->pool));

    cpu->jobs++;
    tri_pool_run(cpu->pool, tri_ceil_div(input->tokens, j.kernel->token_tile), arrange_tile, &j);
    tri_pool_share(cpu->pool, tri_partition_count(&j.partition), multiply_piece, &j);
    return TRITIUM_OK;
}

static void destroy(tri_multiplier *multiplier) {
    cpu_multiplier *cpu = (cpu_multiplier *)multiplier;
    tri_free_aligned(cpu->arranged);
    tri_free_aligned(cpu->workers);
    free(cpu);
}

tritium_status tri_cpu_multiplier_create(const tri_multiplier_setup *setup,
                                         tri_multiplier **multiplier, tritium_error *error) {
    size_t widest = 0;
    for (size_t i = 0; i < setup->matrix_count; i++)
        widest = tri_max(widest, setup->matrices[i]->cols);

    const size_t threads = tri_pool_threads(setup->pool);
    cpu_multiplier *cpu = tri_alloc(1, sizeof *cpu);
    if (!cpu) return TRI_NO_MEMORY(error, "the CPU backend");
    *cpu = (cpu_multiplier){
        .base = {.multiply = multiply, .destroy = destroy, .name = "cpu"},
        .kernels = setup->kernels,
        .pool = setup->pool,
        .arranged = tri_alloc_aligned(setup->max_tokens + TRI_MAX_TOKEN_TILE - 1,
                                      tri_arranged_bytes(widest)),
        .workers = tri_alloc_aligned(threads, sizeof *cpu->workers),
    };
    if (!cpu->arranged || !cpu->workers) {
        destroy(&cpu->base);
        return TRI_NO_MEMORY(error, "the CPU backend");
    }
    for (size_t i = 0; i < threads; i++) cpu->workers[i].prepared_job = 0;
    *multiplier = &cpu->base;
    return TRITIUM_OK;
}
