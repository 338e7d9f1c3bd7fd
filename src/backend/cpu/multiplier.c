// Ternary products on the CPU's kernels: shares the pieces of a product among the threads.
#include <stdlib.h>

#include "backend/cpu/partition.h"
#include "backend/multiplier.h"
#include "base/error.h"
#include "base/memory.h"

typedef struct worker_state {
    _Alignas(TRI_CACHE_LINE) uint8_t scratch[TRI_TERNARY_SCRATCH];
    uint64_t prepared_job;  // the last job for which this worker prepared its input
    const int8_t *arranged; // its input; NULL when there is none to multiply
} worker_state;

typedef struct cpu_multiplier {
    tri_multiplier base;
    const tri_kernels *kernels;
    tri_pool *pool;
    int8_t *arranged; // shared by the threads
    int8_t *own;      // [threads][own_bytes]: one token's, which each arranges for itself
    size_t own_bytes;
    worker_state *workers;
    uint64_t jobs; // so far, the present one included
} cpu_multiplier;

typedef struct job {
    const cpu_multiplier *cpu;
    const tri_ternary_kernel *kernel;
    const tri_codes *input;
    const tri_product *products;
    size_t count, cols, group;
    const tri_fusion *fusion;
    tri_partition partition;
} job;

static void arrange(const job *j, const tri_codes *input, size_t first, int8_t *arranged) {
    j->kernel->arrange(&(tri_arrange_task){
        .codes = input->values + first * input->stride,
        .stride = input->stride,
        .tokens = tri_min(input->tokens - first, j->kernel->token_tile),
        .cols = j->cols,
        .group = j->group,
        .scales = j->group ? input->scales + first * tri_row_groups(j->cols, j->group) : NULL,
        .arranged = arranged + first * tri_arranged_bytes(j->cols),
    });
}

static void arrange_tile(void *context, size_t tile, size_t worker) {
    (void)worker;
    const job *j = context;
    arrange(j, j->input, tile * j->kernel->token_tile, j->cpu->arranged);
}

static void get_ready(const job *j, size_t worker) {
    const cpu_multiplier *cpu = j->cpu;
    worker_state *state = &cpu->workers[worker];
    if (state->prepared_job == cpu->jobs) return;
    state->prepared_job = cpu->jobs;
    state->arranged = cpu->arranged;
    if (!j->fusion->make_codes) return;
    const tri_codes *codes = j->fusion->make_codes(j->fusion->context, worker);
    int8_t *own = cpu->own + worker * cpu->own_bytes;
    if (codes) arrange(j, codes, 0, own);
    state->arranged = codes ? own : NULL;
}

// A job's matrices are stacked, each starting on a tile, so no piece starts inside a tile.
static size_t padded_rows(const tri_product *product) {
    return tri_round_up(product->weights->rows, TRI_PARTITION_ROWS);
}

static void multiply_piece(const job *j, tri_piece piece, size_t worker) {
    worker_state *state = &j->cpu->workers[worker];
    size_t rows_before = 0;
    for (size_t i = 0; i < j->count; rows_before += padded_rows(&j->products[i++])) {
        const tri_product *product = &j->products[i];
        const size_t first = tri_max(piece.rows.first, rows_before);
        const size_t end = tri_min(piece.rows.end, rows_before + product->weights->rows);
        if (first >= end) continue;
        const tri_ternary_task whole = {
            .beats = product->weights->beats,
            .rows = product->weights->rows,
            .cols = j->cols,
            .group = j->group,
            .scales = product->weights->scales,
            .arranged = state->arranged,
            .tokens = j->input->tokens,
            .sums = product->sums,
            .values = product->values,
            .out_stride = product->weights->rows,
            .add = product->add,
            .scratch = state->scratch,
        };
        const tri_piece own = {{first - rows_before, end - rows_before}, piece.tokens};
        const tri_ternary_task part =
            tri_ternary_part(&whole, own.rows.first, end - first, own.tokens.first,
                             own.tokens.end - own.tokens.first);
        j->kernel->multiply(&part);
        if (j->fusion->deliver) j->fusion->deliver(j->fusion->context, i, own, worker);
    }
}

static void multiply_items(void *context, size_t first, size_t end, size_t worker) {
    const job *j = context;
    get_ready(j, worker);
    while (first < end && j->cpu->workers[worker].arranged)
        multiply_piece(j, tri_partition_take(&j->partition, &first, end), worker);
}

static void multiply_fused(tri_multiplier *multiplier, const tri_codes *input,
                           const tri_product *products, size_t count, const tri_fusion *fusion) {
    cpu_multiplier *cpu = (cpu_multiplier *)multiplier;
    const size_t group = products->weights->group;
    job j = {.cpu = cpu,
             .kernel = tri_ternary_kernel_for(cpu->kernels, group, input->tokens),
             .input = input,
             .products = products,
             .count = count,
             .cols = products->weights->cols,
             .group = group,
             .fusion = fusion};
    size_t rows = 0;
    for (size_t i = 0; i < count; i++) rows += padded_rows(&products[i]);
    j.partition = tri_partition_plan(j.kernel, rows, j.cols, input->tokens,
                                     tri_pool_threads(cpu->pool), tri_pool_teams(cpu->pool));

    cpu->jobs++;
    if (!fusion->make_codes)
        tri_pool_run(cpu->pool, tri_ceil_div(input->tokens, j.kernel->token_tile), arrange_tile,
                     &j);
    tri_pool_split(cpu->pool, tri_partition_count(&j.partition), j.partition.grain, multiply_items,
                   &j);
}

static tritium_status multiply(tri_multiplier *multiplier, const tri_codes *input,
                               const tri_product *products, size_t count, tritium_error *error) {
    (void)error;
    multiply_fused(multiplier, input, products, count, &(tri_fusion){0});
    return TRITIUM_OK;
}

static void destroy(tri_multiplier *multiplier) {
    cpu_multiplier *cpu = (cpu_multiplier *)multiplier;
    tri_free_aligned(cpu->arranged);
    tri_free_aligned(cpu->own);
    tri_free_aligned(cpu->workers);
    free(cpu);
}

tritium_status tri_cpu_multiplier_create(const tri_multiplier_setup *setup,
                                         tri_multiplier **multiplier, tritium_error *error) {
    size_t widest = 0;
    for (size_t i = 0; i < setup->matrix_count; i++)
        widest = tri_max(widest, setup->matrices[i]->cols);

    const size_t threads = tri_pool_threads(setup->pool);
    const size_t own_bytes = TRI_MAX_TOKEN_TILE * tri_arranged_bytes(widest);
    cpu_multiplier *cpu = tri_alloc(1, sizeof *cpu);
    if (!cpu) return TRI_NO_MEMORY(error, "the CPU backend");
    *cpu = (cpu_multiplier){
        .base = {.multiply = multiply,
                 .multiply_fused = multiply_fused,
                 .destroy = destroy,
                 .name = "cpu"},
        .kernels = setup->kernels,
        .pool = setup->pool,
        .arranged = tri_alloc_aligned(setup->max_tokens + TRI_MAX_TOKEN_TILE - 1,
                                      tri_arranged_bytes(widest)),
        .own = tri_alloc_aligned(threads, own_bytes),
        .own_bytes = own_bytes,
        .workers = tri_alloc_aligned(threads, sizeof *cpu->workers),
    };
    if (!cpu->arranged || !cpu->own || !cpu->workers) {
        destroy(&cpu->base);
        return TRI_NO_MEMORY(error, "the CPU backend");
    }
    for (size_t i = 0; i < threads; i++) cpu->workers[i].prepared_job = 0;
    *multiplier = &cpu->base;
    return TRITIUM_OK;
}
