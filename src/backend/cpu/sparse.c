#include "backend/cpu/sparse.h"

#include "backend/cpu/partition.h"
#include "base/memory.h"
#include "kernel/sparse.h"

// One thread's scratch, and its progress in the job that it last worked on.
typedef struct worker_state {
    _Alignas(TRI_CACHE_LINE) uint64_t job;
    const tri_codes *input; // NULL when it is not finite
    size_t skipped;

    int8_t *arranged;
    uint32_t *list;
    int8_t *listed_codes;
    int32_t *partial_sums, *scratch;
} worker_state;

struct tri_sparse {
    const tri_kernels *kernels;
    tri_pool *pool;
    uint64_t jobs; // so far, the present one included
    worker_state *workers;
};

typedef struct job {
    const tri_sparse *sparse;
    const tri_product *products;
    const tri_ternary *transposed; // of down; NULL for gate and up
    const tri_fusion *fusion;
    tri_partition partition; // of the MLP's width
    size_t parts;            // into which down's rows are cut, to be added up
} job;

static const tri_ternary_kernel *kernel_of(const tri_sparse *sparse) {
    return tri_ternary_kernel_for(sparse->kernels, 0, 1);
}

static bool has_joined(const tri_sparse *sparse, size_t worker) {
    return sparse->workers[worker].job == sparse->jobs && sparse->workers[worker].input;
}

// False when there is nothing to multiply.
static bool join(const job *j, size_t worker) {
    worker_state *self = &j->sparse->workers[worker];
    if (self->job == j->sparse->jobs) return self->input != NULL;
    self->job = j->sparse->jobs;
    self->skipped = 0;
    self->input = j->fusion->make_codes(j->fusion->context, worker);
    if (!self->input) return false;
    if (j->transposed)
        memset(self->partial_sums, 0, tri_transposed_sums(j->transposed->cols) * sizeof(int32_t));
    else
        kernel_of(j->sparse)->arrange(&(tri_arrange_task){.codes = self->input->values,
                                                          .stride = self->input->stride,
                                                          .tokens = 1,
                                                          .cols = j->products->weights->cols,
                                                          .arranged = self->arranged});
    return true;
}

// Shares out the rows of `matrix`, and returns how many the threads skipped.
static size_t run(tri_sparse *sparse, job *j, const tri_ternary *matrix, tri_range_fn *task) {
    const size_t threads = tri_pool_threads(sparse->pool);
    j->partition = tri_partition_plan(kernel_of(sparse), matrix->rows, matrix->cols, 1, threads,
                                      tri_pool_teams(sparse->pool));
    sparse->jobs++;
    // About half of a piece's rows are read, so it takes twice as many to be worth starting.
    tri_pool_split(sparse->pool, tri_partition_count(&j->partition), 2 * j->partition.grain, task,
                   j);
    size_t skipped = 0;
    for (size_t i = 0; i < threads; i++)
        if (has_joined(sparse, i)) skipped += sparse->workers[i].skipped;
    return skipped;
}

// ---- Gate and up. A thread does the same rows of both, so that it needs no other's sums ----

static void multiply_all(const job *j, const tri_product *product, tri_interval rows,
                         const worker_state *self) {
    const tri_ternary *matrix = product->weights;
    const tri_ternary_task whole = {.beats = matrix->beats,
                                    .cols = matrix->cols,
                                    .arranged = self->arranged,
                                    .sums = product->sums,
                                    .out_stride = matrix->rows};
    const tri_ternary_task part = tri_ternary_part(&whole, rows.first, rows.end - rows.first, 0, 1);
    kernel_of(j->sparse)->multiply(&part);
}

static void multiply_up(const job *j, tri_interval rows, worker_state *self) {
    const int32_t *gate = j->products[0].sums;
    const tri_product *up = &j->products[1];
    const size_t total = rows.end - rows.first;
    uint32_t *list = self->list;
    size_t count = 0;
    for (size_t row = rows.first; row < rows.end; row++) {
        list[count] = (uint32_t)row;
        count += gate[row] > 0;
    }
    if (!tri_sparse_pays(total - count, total)) {
        multiply_all(j, up, rows, self);
        return;
    }
    memset(up->sums + rows.first, 0, total * sizeof *up->sums);
    j->sparse->kernels->sparse->listed(&(tri_listed_task){up->weights->beats, up->weights->cols,
                                                          list, count, self->arranged, up->sums});
    self->skipped += total - count;
}

static void multiply_gate_and_up(void *context, size_t first, size_t end, size_t worker) {
    const job *j = context;
    worker_state *self = &j->sparse->workers[worker];
    while (first < end && join(j, worker)) {
        const tri_piece piece = tri_partition_take(&j->partition, &first, end);
        if (piece.rows.first == piece.rows.end) continue;
        multiply_all(j, j->products, piece.rows, self);
        multiply_up(j, piece.rows, self);
        for (size_t i = 0; i < 2; i++) j->fusion->deliver(j->fusion->context, i, piece, worker);
    }
}

size_t tri_sparse_gate_and_up(tri_sparse *sparse, const tri_product products[2],
                              const tri_fusion *fusion) {
    job j = {.sparse = sparse, .products = products, .fusion = fusion};
    return run(sparse, &j, products->weights, multiply_gate_and_up);
}

// ---- Down. Each thread sums some columns for every row; a second loop adds the threads' sums ----

static void multiply_columns(void *context, size_t first, size_t end, size_t worker) {
    const job *j = context;
    worker_state *self = &j->sparse->workers[worker];
    while (first < end && join(j, worker)) {
        const tri_interval columns = tri_partition_take(&j->partition, &first, end).rows;
        const int8_t *codes = self->input->values;
        uint32_t *list = self->list;
        int8_t *listed_codes = self->listed_codes;
        size_t count = 0;
        for (size_t column = columns.first; column < columns.end; column++) {
            const int8_t code = codes[column];
            list[count] = (uint32_t)column;
            listed_codes[count] = code;
            count += code != 0;
        }
        j->sparse->kernels->sparse->transposed(
            &(tri_transposed_task){j->transposed->beats, j->transposed->cols, list, count,
                                   listed_codes, self->partial_sums, self->scratch});
        self->skipped += columns.end - columns.first - count;
    }
}

// A tile's fixed length lets the compiler use vectors. The partial sums are whole tiles.
enum { TILE_ROWS = TRI_PARTITION_ROWS };

static void add_tile(const job *j, size_t first_row) {
    const tri_sparse *sparse = j->sparse;
    int32_t total[TILE_ROWS] = {0};
    for (size_t i = 0, threads = tri_pool_threads(sparse->pool); i < threads; i++) {
        if (!has_joined(sparse, i)) continue;
        const int32_t *partial = sparse->workers[i].partial_sums + first_row;
        for (size_t row = 0; row < TILE_ROWS; row++) total[row] += partial[row];
    }
    memcpy(j->products->sums + first_row, total,
           tri_min(j->transposed->cols - first_row, TILE_ROWS) * sizeof *total);
}

static void add_and_deliver(void *context, size_t part, size_t worker) {
    const job *j = context;
    const size_t threads = tri_pool_threads(j->sparse->pool);
    const size_t rows = j->transposed->cols, tiles = tri_ceil_div(rows, TILE_ROWS);
    const tri_interval own = {tiles * part / j->parts * TILE_ROWS,
                              tri_min(tiles * (part + 1) / j->parts * TILE_ROWS, rows)};
    for (size_t row = own.first; row < own.end; row += TILE_ROWS) add_tile(j, row);
    for (size_t i = 0; i < threads; i++) {
        const size_t maker = (worker + i) % threads;
        if (!has_joined(j->sparse, maker)) continue;
        j->fusion->deliver(j->fusion->context, 0, (tri_piece){own, {0, 1}}, maker);
        return;
    }
}

size_t tri_sparse_down(tri_sparse *sparse, const tri_product *product,
                       const tri_ternary *transposed, const tri_fusion *fusion) {
    const size_t tiles = tri_ceil_div(transposed->cols, TILE_ROWS);
    job j = {.sparse = sparse,
             .products = product,
             .transposed = transposed,
             .fusion = fusion,
             .parts = tri_min(tri_pool_threads(sparse->pool), tiles)};
    const size_t skipped = run(sparse, &j, transposed, multiply_columns);
    tri_pool_share(sparse->pool, j.parts, add_and_deliver, &j);
    return skipped;
}

// ---- Memory ----

static tri_sparse *lay_out(tri_layout *layout, size_t threads, size_t widest) {
    tri_sparse *sparse = tri_layout_array(layout, 1, sizeof *sparse);
    worker_state *workers = tri_layout_array(layout, threads, sizeof *workers);
    for (size_t i = 0; i < threads; i++) {
        worker_state worker = {0};
        worker.arranged = tri_layout_array(layout, 1, tri_arranged_bytes(widest));
        worker.list = tri_layout_array(layout, widest, sizeof *worker.list);
        worker.listed_codes = tri_layout_array(layout, widest, 1);
        worker.partial_sums =
            tri_layout_array(layout, tri_transposed_sums(widest), sizeof(int32_t));
        worker.scratch = tri_layout_array(layout, tri_transposed_sums(widest), sizeof(int32_t));
        if (workers) workers[i] = worker;
    }
    if (sparse) *sparse = (tri_sparse){.workers = workers};
    return sparse;
}

tri_sparse *tri_sparse_create(const tri_kernels *kernels, tri_pool *pool, size_t widest) {
    tri_layout measured = {0};
    lay_out(&measured, tri_pool_threads(pool), widest);
    void *block = tri_alloc_aligned(1, measured.size);
    if (!block) return NULL;
    tri_sparse *sparse = lay_out(&(tri_layout){.block = block}, tri_pool_threads(pool), widest);
    sparse->kernels = kernels;
    sparse->pool = pool;
    return sparse;
}

void tri_sparse_destroy(tri_sparse *sparse) {
    tri_free_aligned(sparse);
}
