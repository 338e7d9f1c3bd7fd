// The screen as a file holds it: its tensors, and the checks on them.
#include "model/screen/screen.h"

#include <math.h>
#include <stdatomic.h>

#include "base/error.h"
#include "kernel/kernel.h"

enum { ROWS_PER_TASK = 256 };

tri_screen_tensor tri_screen_describe(tri_screen_part part, size_t head_rows, size_t head_cols) {
    if (part == TRI_SCREEN_COLUMNS)
        return (tri_screen_tensor){"screen.columns", true, 2, head_cols, head_cols * sizeof(float)};
    if (part == TRI_SCREEN_ROWS)
        return (tri_screen_tensor){"screen.rows", true, TRI_SCREEN_ROW_STATS, head_rows,
                                   head_rows * sizeof(float)};
    const bool coarse = part == TRI_SCREEN_COARSE;
    const size_t bytes = tri_screen_row_bytes(head_cols, tri_screen_bits(coarse ? 0 : 1));
    return (tri_screen_tensor){coarse ? "screen.coarse" : "screen.fine", false, head_rows, bytes,
                               bytes};
}

static bool within(float value, float low, float high) {
    return value >= low && value <= high;
}

// The proof of the bound takes these ranges for granted: within them nothing overflows.
static bool row_in_range(const tri_screen *screen, size_t row) {
    const float norm = screen->row_norm[row];
    bool good = within(norm, 0, TRI_SCREEN_MAX_NORM);
    for (size_t s = 0; s < TRI_SCREEN_STAGES; s++) {
        const tri_screen_stage *stage = &screen->stages[s];
        good &= within(stage->scale[row], 0, TRI_SCREEN_MAX_NORM) &&
                within(stage->residual_norm[row], 0, norm) &&
                within(stage->residual_peak[row], 0, norm);
    }
    return good;
}

static bool column_in_range(const tri_screen *screen, size_t col) {
    return within(screen->column_mean[col], -TRI_SCREEN_MAX_VALUE, TRI_SCREEN_MAX_VALUE) &&
           within(screen->column_scale[col], 1 / TRI_SCREEN_MAX_VALUE, TRI_SCREEN_MAX_VALUE);
}

tritium_status tri_screen_damaged(const char *where, size_t index, tritium_error *error) {
    return TRI_FAIL(error, TRITIUM_BAD_FILE,
                    "the head's screen is damaged: it does not hold for %s %zu of the head; "
                    "convert the model again",
                    where, index);
}

tritium_status tri_screen_bind(const void *const parts[TRI_SCREEN_PARTS], size_t head_rows,
                               size_t head_cols, tri_screen *screen, tritium_error *error) {
    const float *columns = parts[TRI_SCREEN_COLUMNS];
    const float *stats = parts[TRI_SCREEN_ROWS];
    tri_screen bound = {.rows = head_rows,
                        .cols = head_cols,
                        .column_mean = columns,
                        .column_scale = columns + head_cols,
                        .row_norm = stats};
    for (size_t s = 0; s < TRI_SCREEN_STAGES; s++) {
        const float *own = stats + (1 + TRI_SCREEN_STAGE_STATS * s) * head_rows;
        bound.stages[s] = (tri_screen_stage){parts[s == 0 ? TRI_SCREEN_COARSE : TRI_SCREEN_FINE],
                                             own, own + head_rows, own + 2 * head_rows};
    }
    for (size_t col = 0; col < head_cols; col++)
        if (!column_in_range(&bound, col)) return tri_screen_damaged("column", col, error);
    for (size_t row = 0; row < head_rows; row++)
        if (!row_in_range(&bound, row)) return tri_screen_damaged("row", row, error);
    *screen = bound;
    return TRITIUM_OK;
}

// ---- Verification: in f64 and from the stored codes, so it shares nothing with the builder ----

static unsigned code_at(const uint8_t *row, unsigned bits, size_t col) {
    const uint8_t *block = row + col / TRI_SCREEN_BLOCK * (TRI_SCREEN_BLOCK / 8 * bits);
    const size_t field = col % TRI_SCREEN_BLOCK / 64;
    const unsigned low = (unsigned)block[field / 2 * 64 + col % 64] >> (field % 2 * 4) & 15U;
    return bits == 4 ? low : low | ((unsigned)block[256 + col % 64] >> field & 1U) << 4;
}

static bool norm_covers(float norm, double squares) {
    return squares <= (double)norm * norm;
}

static bool row_holds(const tri_screen *screen, const tri_dense *head, size_t row) {
    const void *weights = tri_dense_row(head, row);
    const uint8_t *codes[TRI_SCREEN_STAGES];
    for (size_t s = 0; s < TRI_SCREEN_STAGES; s++)
        codes[s] =
            screen->stages[s].codes + row * tri_screen_row_bytes(head->cols, tri_screen_bits(s));

    double squares = 0;
    double left_squares[TRI_SCREEN_STAGES] = {0};
    bool holds = true;
    for (size_t col = 0; col < head->cols; col++) {
        double x = ((double)tri_float_at(weights, head->type, col) - screen->column_mean[col]) /
                   screen->column_scale[col];
        squares += x * x;
#pragma GCC unroll 2
        for (size_t s = 0; s < TRI_SCREEN_STAGES; s++) {
            const double code = code_at(codes[s], tri_screen_bits(s), col);
            x -= screen->stages[s].scale[row] * (code - tri_screen_centre(s));
            left_squares[s] += x * x;
            holds &= fabs(x) <= screen->stages[s].residual_peak[row];
        }
    }
    for (size_t s = 0; s < TRI_SCREEN_STAGES; s++)
        holds &= norm_covers(screen->stages[s].residual_norm[row], left_squares[s]);
    return holds && norm_covers(screen->row_norm[row], squares);
}

typedef struct verification {
    const tri_screen *screen;
    const tri_dense *head;
    atomic_size_t first_false; // only ever lowered
} verification;

static void verify_rows(void *context, size_t item, size_t worker) {
    (void)worker;
    verification *job = context;
    const size_t end = tri_min((item + 1) * ROWS_PER_TASK, job->head->rows);
    size_t row = item * ROWS_PER_TASK;
    while (row < end && row_holds(job->screen, job->head, row)) row++;
    if (row == end) return;
    size_t seen = atomic_load(&job->first_false);
    while (row < seen && !atomic_compare_exchange_weak(&job->first_false, &seen, row)) {
    }
}

tritium_status tri_screen_verify(const tri_screen *screen, const tri_dense *head, tri_pool *pool,
                                 tritium_error *error) {
    verification job = {screen, head, SIZE_MAX};
    tri_pool_run(pool, tri_ceil_div(head->rows, ROWS_PER_TASK), verify_rows, &job);
    const size_t row = atomic_load(&job.first_false);
    return row == SIZE_MAX ? TRITIUM_OK : tri_screen_damaged("row", row, error);
}
