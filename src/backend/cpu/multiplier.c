// Ternary products on the CPU's kernels: shares the pieces of a product among the threads.
#include <stdlib.h>

#include "backend/cpu/partition.h"
#include "backend/multiplier.h"
#include "base/error.h"
#include "base/memory.h"

typedef struct cpu_multiplier {
    tri_multiplier base;
    const tri_kernels *kernels;
    tri_pool *pool;
    int8_t *arranged;
    uint8_t *scratch; // [threads][TRI_TERNARY_SCRATCH]
} cpu_multiplier;

typedef struct job {
    const cpu_multiplier *cpu;
    const tri_ternary_kernel *kernel;
    const tri_codes *input;
    const tri_product *products;
    size_t count, cols;
    tri_partition partition;
} job;

static void arrange_token(void *context, size_t token, size_t worker) {
    (void)worker;
    const job *j = context;
    j->kernel->arrange(j->input->values + token * j->input->stride, j->cols,
                       j->cpu->arranged + token * tri_arranged_bytes(j->cols));
}

static void multiply_piece(void *context, size_t index, size_t worker) {
    const job *j = context;
    const tri_piece piece = tri_partition_piece(&j->partition, index);
    size_t rows_before = 0;
    for (const tri_product *product = j->products; product < j->products + j->count; product++) {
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
        const size_t first = tri_max(piece.rows.first, rows_before);
        const size_t end = tri_min(piece.rows.end, rows_before + whole.rows);
        if (first < end) {
            const tri_ternary_task part =
                tri_ternary_part(&whole, first - rows_before, end - first, piece.tokens.first,
                                 piece.tokens.end - piece.tokens.first);
            j->kernel->multiply(&part);
        }
        rows_before += whole.rows;
    }
}

static tritium_status multiply(tri_multiplier *multiplier, const tri_codes *input,
                               const tri_product *products, size_t count, tritium_error *error) {
    (void)error;
    const cpu_multiplier *cpu = (cpu_multiplier *)multiplier;
    const tri_kernels *kernels = cpu->kernels;
    job j = {.cpu = cpu,
             .kernel = input->tokens < kernels->batch_from ? kernels->single : kernels->batch,
             .input = input,
             .products = products,
             .count = count,
             .cols = products->weights->cols};
    size_t rows = 0;
    for (size_t i = 0; i < count; i++) rows += products[i].weights->rows;
    j.partition =
        tri_partition_plan(j.kernel, rows, j.cols, input->tokens, tri_pool_threads(cpu->pool));

    tri_pool_run(cpu->pool, input->tokens, arrange_token, &j);
    tri_pool_share(cpu->pool, tri_partition_count(&j.partition), multiply_piece, &j);
    return TRITIUM_OK;
}

static void destroy(tri_multiplier *multiplier) {
    cpu_multiplier *cpu = (cpu_multiplier *)multiplier;
    tri_free_aligned(cpu->arranged);
    tri_free_aligned(cpu->scratch);
    free(cpu);
}

tritium_status tri_cpu_multiplier_create(const tri_multiplier_setup *setup,
                                         tri_multiplier **multiplier, tritium_error *error) {
    size_t widest = 0;
    for (size_t i = 0; i < setup->matrix_count; i++)
        widest = tri_max(widest, setup->matrices[i]->cols);

    cpu_multiplier *cpu = tri_alloc(1, sizeof *cpu);
    if (!cpu) return TRI_NO_MEMORY(error, "the CPU backend");
    *cpu = (cpu_multiplier){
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
    *multiplier = &cpu->base;
    return TRITIUM_OK;
}
