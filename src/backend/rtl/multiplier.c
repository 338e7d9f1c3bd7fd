// The multiplier that runs every ternary product on the simulated hardware core.
//
// A product is cut into jobs that do not depend on the number of threads, and each job starts and
// ends with an empty core. So although every thread simulates a core of its own, the cycles add up
// to exactly those of one core that runs the jobs one after another.
#include <stdlib.h>
#include <string.h>

#include "backend/multiplier.h"
#include "backend/rtl/core.h"
#include "base/error.h"
#include "base/memory.h"

// Few enough to share a matrix out, and enough that loading the activations again costs 0.2 %.
enum { JOB_ROWS = 512 };

typedef struct worker {
    tri_rtl_core *core;
    int16_t *group_sums; // [JOB_ROWS][the most groups of a row]
    uint64_t cycles;
    tri_rtl_outcome outcome;
    const tri_ternary *failed_on;
} worker;

typedef struct rtl_multiplier {
    tri_multiplier base;
    tri_pool *pool;
    size_t worker_count;
    worker workers[];
} rtl_multiplier;

typedef struct request {
    worker *workers;
    const tri_codes *input;
    const tri_product *products;
} request;

static size_t row_blocks(const tri_product *product) {
    return tri_ceil_div(product->weights->rows, JOB_ROWS);
}

// One token against one block of rows. Rows wider than the core's memory go in pieces, whose
// integer sums add up exactly.
static void run_row_block(void *context, size_t item, size_t worker_index) {
    const request *asked = context;
    worker *self = &asked->workers[worker_index];
    const size_t token = item % asked->input->tokens;
    size_t block = item / asked->input->tokens;
    const tri_product *product = asked->products;
    while (block >= row_blocks(product)) block -= row_blocks(product++);

    const tri_ternary *matrix = product->weights;
    const size_t row_beats = tri_row_beats(matrix->cols);
    const size_t first_row = block * JOB_ROWS;
    const int8_t *codes = asked->input->values + token * asked->input->stride;
    tri_rtl_job job = {.row_stride = row_beats * TRI_BEAT_BYTES,
                       .rows = tri_min(JOB_ROWS, matrix->rows - first_row),
                       .group_beats = matrix->group / TRI_BEAT_COLS,
                       .row_groups = tri_row_groups(matrix->cols, matrix->group)};
    if (!matrix->group) {
        job.sums = product->sums + token * matrix->rows + first_row;
        memset(job.sums, 0, job.rows * sizeof *job.sums);
    }

    for (size_t beat = 0; beat < row_beats && self->outcome == TRI_RTL_DONE;
         beat += job.row_beats) {
        job.weights = matrix->beats + first_row * row_beats + beat;
        job.row_beats = tri_min(TRI_RTL_MAX_ROW_BEATS, row_beats - beat);
        job.activations = codes + beat * TRI_BEAT_COLS;
        job.group_sums = self->group_sums + tri_row_groups(beat * TRI_BEAT_COLS, matrix->group);
        self->outcome = tri_rtl_core_run(self->core, &job, &self->cycles);
        self->failed_on = matrix;
    }
    if (matrix->group && self->outcome == TRI_RTL_DONE)
        tri_join_group_sums(product, asked->input, token,
                            (tri_interval){first_row, first_row + job.rows}, self->group_sums, 1);
}

static tritium_status explain(const worker *failed, tritium_error *error) {
    if (failed->outcome == TRI_RTL_NO_MEMORY) return TRI_NO_MEMORY(error, "the simulated core");
    if (failed->outcome == TRI_RTL_INVALID_CODE)
        return TRI_FAIL(error, TRITIUM_BAD_FILE,
                        "the core found a weight that is both +1 and -1 in %s; the file is "
                        "damaged, so convert it again",
                        failed->failed_on->name);
    return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                    "the simulated core did not finish %s, which is a bug; use the cpu backend",
                    failed->failed_on->name);
}

static tritium_status multiply(tri_multiplier *multiplier, const tri_codes *input,
                               const tri_product *products, size_t count, tritium_error *error) {
    rtl_multiplier *self = (rtl_multiplier *)multiplier;
    size_t blocks = 0;
    for (size_t i = 0; i < count; i++) blocks += row_blocks(&products[i]);

    request asked = {.workers = self->workers, .input = input, .products = products};
    tri_pool_run(self->pool, blocks * input->tokens, run_row_block, &asked);

    tritium_status status = TRITIUM_OK;
    for (size_t i = 0; i < self->worker_count; i++) {
        worker *each = &self->workers[i];
        multiplier->cycles += each->cycles;
        if (each->outcome != TRI_RTL_DONE) status = explain(each, error);
        *each = (worker){.core = each->core, .group_sums = each->group_sums};
    }
    return status;
}

static void destroy(tri_multiplier *multiplier) {
    rtl_multiplier *self = (rtl_multiplier *)multiplier;
    for (size_t i = 0; i < self->worker_count; i++) {
        tri_rtl_core_destroy(self->workers[i].core);
        tri_free_aligned(self->workers[i].group_sums);
    }
    free(self);
}

tritium_status tri_rtl_multiplier_create(const tri_multiplier_setup *setup,
                                         tri_multiplier **multiplier, tritium_error *error) {
    const size_t threads = setup->pool ? tri_pool_threads(setup->pool) : 1;
    rtl_multiplier *self = tri_alloc(1, sizeof *self + threads * sizeof *self->workers);
    if (!self) return TRI_NO_MEMORY(error, "the rtl backend");
    self->base = (tri_multiplier){.multiply = multiply, .destroy = destroy, .name = "rtl"};
    self->pool = setup->pool;

    while (self->worker_count < threads) {
        worker *made = &self->workers[self->worker_count++];
        made->core = tri_rtl_core_create();
        made->group_sums =
            tri_alloc_aligned(JOB_ROWS, tri_row_beats(TRI_MAX_COLS) * sizeof(int16_t));
        if (!made->core || !made->group_sums) {
            destroy(&self->base);
            return TRI_NO_MEMORY(error, "the simulated cores");
        }
    }
    *multiplier = &self->base;
    return TRITIUM_OK;
}
