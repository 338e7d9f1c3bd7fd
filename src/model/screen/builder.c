// Makes the screen of a head. Every sum has a fixed order, and runs in lanes that compilers turn
// into vectors.
#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/memory.h"
#include "kernel/kernel.h"
#include "model/screen/screen.h"

enum {
    LANES = 8,
    BANDS = 32, // runs of rows whose column sums are kept apart, whatever the number of threads
    ROWS_PER_TASK = 32,
    MAX_TRIALS = 24
};

struct tri_screen_builder {
    tri_head_source head;
    tri_pool *pool;
    size_t width;    // the columns, rounded up to whole blocks
    float *mean;     // [width]
    float *scale;    // [width]
    float *inverse;  // [width]: 1 / scale, and 0 in the padding
    float *mask;     // [width]: 1, and 0 in the padding
    float *stats;    // [TRI_SCREEN_ROW_STATS][rows]
    float *scratch;  // [threads][width]
    double *moments; // [BANDS]{sums[width], sums of squares[width]}
};

static void read_dense_row(const void *context, size_t row, float *values) {
    const tri_dense *head = context;
    const void *stored = tri_dense_row(head, row);
    size_t col = 0;
    if (head->type == TRI_BF16) // the usual type, in a shape that becomes vector code
        for (; col + LANES <= head->cols; col += LANES) {
            uint16_t halves[LANES];
            memcpy(halves, (const uint8_t *)stored + col * sizeof *halves, sizeof halves);
            for (size_t i = 0; i < LANES; i++) values[col + i] = tri_bf16_widen(halves[i]);
        }
    for (; col < head->cols; col++) values[col] = tri_float_at(stored, head->type, col);
}

tri_head_source tri_head_source_of(const tri_dense *head) {
    return (tri_head_source){head->rows, head->cols, read_dense_row, head};
}

// The row's weights, in the worker's scratch, with zeros in the padding.
static float *read_row(const tri_screen_builder *builder, size_t row, size_t worker) {
    float *values = builder->scratch + worker * builder->width;
    builder->head.read_row(builder->head.context, row, values);
    memset(values + builder->head.cols, 0, (builder->width - builder->head.cols) * sizeof *values);
    return values;
}

// ---- Columns ----

static void add_moments(const float *restrict values, double *restrict sums,
                        double *restrict squares, size_t width) {
    for (size_t col = 0; col < width; col += LANES)
        for (size_t i = 0; i < LANES; i++) {
            const double value = values[col + i];
            sums[col + i] += value;
            squares[col + i] += value * value;
        }
}

static void sum_band(void *context, size_t band, size_t worker) {
    const tri_screen_builder *builder = context;
    const size_t band_rows = tri_ceil_div(builder->head.rows, BANDS);
    const size_t end = tri_min((band + 1) * band_rows, builder->head.rows);
    double *sums = builder->moments + band * 2 * builder->width;
    for (size_t row = band * band_rows; row < end; row++)
        add_moments(read_row(builder, row, worker), sums, sums + builder->width, builder->width);
}

static tritium_status fit_columns(tri_screen_builder *builder, tritium_error *error) {
    tri_pool_run(builder->pool, BANDS, sum_band, builder);
    for (size_t col = 0; col < builder->head.cols; col++) {
        double sum = 0;
        double squares = 0;
        for (size_t band = 0; band < BANDS; band++) {
            sum += builder->moments[band * 2 * builder->width + col];
            squares += builder->moments[(band * 2 + 1) * builder->width + col];
        }
        if (!(sqrt(squares) <= TRI_SCREEN_MAX_VALUE))
            return TRI_FAIL(error, TRITIUM_BAD_FILE,
                            "column %zu of the head holds a weight that is not finite or is "
                            "absurdly large; the source is damaged",
                            col);
        const double mean = sum / (double)builder->head.rows;
        const double mean_square = squares / (double)builder->head.rows;
        // The floor covers what the subtraction loses in a column that is nearly constant.
        const double spread = sqrt(fmax(mean_square - mean * mean, mean_square * 0x1p-24));
        builder->mean[col] = (float)mean;
        builder->scale[col] = fmaxf((float)spread, 1 / TRI_SCREEN_MAX_VALUE);
        builder->inverse[col] = 1 / builder->scale[col];
        builder->mask[col] = 1;
    }
    return TRITIUM_OK;
}

static void standardise(float *restrict x, const float *restrict mean,
                        const float *restrict inverse, size_t width) {
    for (size_t col = 0; col < width; col += LANES)
        for (size_t i = 0; i < LANES; i++)
            x[col + i] = (x[col + i] - mean[col + i]) * inverse[col + i];
}

static float *read_x(const tri_screen_builder *builder, size_t row, size_t worker) {
    float *x = read_row(builder, row, worker);
    standardise(x, builder->mean, builder->inverse, builder->width);
    return x;
}

// ---- Rows ----

// A uniform quantiser: a code stands for scale * (code - centre).
typedef struct grid {
    float scale, inverse, centre;
} grid;

static grid grid_of(float scale, size_t stage) {
    return (grid){scale, 1 / scale, tri_screen_centre(stage)};
}

static inline float nearest_code(grid g, float x) {
    const float top = 2 * g.centre;
    const float whole = (x * g.inverse + g.centre + 0x1.8p23F) - 0x1.8p23F;
    return (fabsf(whole) - fabsf(whole - top) + top) / 2; // limited to [0, top] without a branch
}

static inline float residual(grid g, float x) {
    return x - g.scale * (nearest_code(g, x) - g.centre);
}

static float sum_lanes(const float lanes[LANES]) {
    float sum = 0;
    for (size_t i = 0; i < LANES; i++) sum += lanes[i];
    return sum;
}

static tri_extent measure(const float *x, size_t width) {
    float squares[LANES] = {0};
    float peaks[LANES] = {0};
    for (size_t col = 0; col < width; col += LANES)
        for (size_t i = 0; i < LANES; i++) {
            const float size = fabsf(x[col + i]);
            squares[i] += size * size;
            peaks[i] = size > peaks[i] ? size : peaks[i];
        }
    tri_extent extent = {sum_lanes(squares), 0};
    for (size_t i = 0; i < LANES; i++) extent.peak = fmaxf(extent.peak, peaks[i]);
    return extent;
}

static float squared_error(grid g, const float *x, const float *mask, size_t width) {
    float squares[LANES] = {0};
    for (size_t col = 0; col < width; col += LANES)
        for (size_t i = 0; i < LANES; i++) {
            const float left = residual(g, x[col + i]) * mask[col + i];
            squares[i] += left * left;
        }
    return sum_lanes(squares);
}

static void keep_residual(grid g, float *restrict x, const float *restrict mask, size_t width) {
    for (size_t col = 0; col < width; col += LANES)
        for (size_t i = 0; i < LANES; i++) x[col + i] = residual(g, x[col + i]) * mask[col + i];
}

// Starts from the grid that clips nothing, and narrows it for as long as the error falls.
static grid fit_grid(const tri_screen_builder *builder, const float *x, float peak, size_t stage) {
    grid best = grid_of(fmaxf(peak / tri_screen_centre(stage), 0x1p-60F), stage);
    float least = squared_error(best, x, builder->mask, builder->width);
    for (size_t trial = 1; trial < MAX_TRIALS; trial++) {
        const grid narrower = grid_of(best.scale * 0.875F, stage);
        const float squares = squared_error(narrower, x, builder->mask, builder->width);
        if (squares >= least) break;
        best = narrower;
        least = squares;
    }
    return best;
}

// From a size computed in f32 to a bound on the true one; docs/screen.md accounts for each term.
static float with_rounding(float size, float row_norm) {
    return size * (1 + 0x1p-9F) + row_norm * 0x1p-19F + 0x1p-50F;
}

static float *stage_stats(const tri_screen_builder *builder, size_t stage, size_t row) {
    return builder->stats + (1 + TRI_SCREEN_STAGE_STATS * stage) * builder->head.rows + row;
}

static void fit_row(const tri_screen_builder *builder, size_t row, size_t worker) {
    const size_t rows = builder->head.rows;
    float *x = read_x(builder, row, worker);
    tri_extent extent = measure(x, builder->width);
    float row_norm = with_rounding(sqrtf(extent.squares), 0);
    for (size_t stage = 0; stage < TRI_SCREEN_STAGES; stage++) {
        const grid g = fit_grid(builder, x, extent.peak, stage);
        keep_residual(g, x, builder->mask, builder->width);
        extent = measure(x, builder->width);
        const float norm = sqrtf(extent.squares);
        row_norm = fmaxf(row_norm, norm);
        float *stats = stage_stats(builder, stage, row);
        stats[0] = g.scale;
        stats[rows] = with_rounding(norm, row_norm);
        stats[2 * rows] = with_rounding(extent.peak, row_norm);
        row_norm = fmaxf(row_norm, fmaxf(stats[rows], stats[2 * rows]));
    }
    builder->stats[row] = row_norm;
}

static void fit_rows(void *context, size_t item, size_t worker) {
    const tri_screen_builder *builder = context;
    const size_t end = tri_min((item + 1) * ROWS_PER_TASK, builder->head.rows);
    for (size_t row = item * ROWS_PER_TASK; row < end; row++) fit_row(builder, row, worker);
}

static tritium_status fit(tri_screen_builder *builder, tritium_error *error) {
    if (!builder->mean || !builder->scale || !builder->inverse || !builder->mask ||
        !builder->stats || !builder->scratch || !builder->moments)
        return TRI_NO_MEMORY(error, "the head's screen");
    TRI_TRY(fit_columns(builder, error));
    tri_pool_run(builder->pool, tri_ceil_div(builder->head.rows, ROWS_PER_TASK), fit_rows, builder);
    return TRITIUM_OK;
}

tritium_status tri_screen_builder_create(const tri_head_source *head, tri_pool *pool,
                                         tri_screen_builder **builder, tritium_error *error) {
    *builder = NULL;
    tri_screen_builder *made = tri_alloc(1, sizeof *made);
    if (!made) return TRI_NO_MEMORY(error, "the head's screen");
    const size_t width = tri_round_up(head->cols, TRI_SCREEN_BLOCK);
    *made = (tri_screen_builder){
        .head = *head,
        .pool = pool,
        .width = width,
        .mean = tri_alloc(width, sizeof(float)),
        .scale = tri_alloc(width, sizeof(float)),
        .inverse = tri_alloc(width, sizeof(float)),
        .mask = tri_alloc(width, sizeof(float)),
        .stats = tri_alloc(head->rows, TRI_SCREEN_ROW_STATS * sizeof(float)),
        .scratch = tri_alloc(width, (pool ? tri_pool_threads(pool) : 1) * sizeof(float)),
        .moments = tri_alloc(width, sizeof(double) * 2 * BANDS)};
    const tritium_status status = fit(made, error);
    if (status == TRITIUM_OK)
        *builder = made;
    else
        tri_screen_builder_destroy(made);
    return status;
}

void tri_screen_builder_destroy(tri_screen_builder *builder) {
    if (!builder) return;
    free(builder->mean);
    free(builder->scale);
    free(builder->inverse);
    free(builder->mask);
    free(builder->stats);
    free(builder->scratch);
    free(builder->moments);
    free(builder);
}

// ---- Codes ----

static void encode_block(grid g, const float *restrict x, unsigned bits, uint8_t *restrict block) {
    uint8_t codes[TRI_SCREEN_BLOCK];
    for (size_t col = 0; col < TRI_SCREEN_BLOCK; col++)
        codes[col] = (uint8_t)(int)nearest_code(g, x[col]);
    for (size_t line = 0; line < 4; line++)
        for (size_t j = 0; j < 64; j++)
            block[64 * line + j] =
                (uint8_t)((codes[128 * line + j] & 15) | codes[128 * line + 64 + j] << 4);
    if (bits == 4) return;
    uint8_t tops[64] = {0};
    for (size_t field = 8; field-- > 0;)
        for (size_t j = 0; j < 64; j++)
            tops[j] = (uint8_t)(2 * tops[j] + (codes[64 * field + j] >> 4));
    memcpy(block + 256, tops, sizeof tops);
}

typedef struct encoding {
    const tri_screen_builder *builder;
    size_t stage, first, count;
    uint8_t *bytes;
} encoding;

static void encode_rows(void *context, size_t item, size_t worker) {
    const encoding *job = context;
    const tri_screen_builder *builder = job->builder;
    const unsigned bits = tri_screen_bits(job->stage);
    const size_t end = tri_min((item + 1) * ROWS_PER_TASK, job->count);
    for (size_t i = item * ROWS_PER_TASK; i < end; i++) {
        const size_t row = job->first + i;
        float *x = read_x(builder, row, worker);
        for (size_t stage = 0; stage < job->stage; stage++)
            keep_residual(grid_of(*stage_stats(builder, stage, row), stage), x, builder->mask,
                          builder->width);
        const grid g = grid_of(*stage_stats(builder, job->stage, row), job->stage);
        uint8_t *codes = job->bytes + i * tri_screen_row_bytes(builder->width, bits);
        for (size_t col = 0; col < builder->width; col += TRI_SCREEN_BLOCK)
            encode_block(g, x + col, bits, codes + col / 8 * bits);
    }
}

void tri_screen_builder_emit(tri_screen_builder *builder, tri_screen_part part, size_t first,
                             size_t count, void *bytes) {
    const size_t row_bytes =
        tri_screen_describe(part, builder->head.rows, builder->head.cols).row_bytes;
    if (part == TRI_SCREEN_ROWS) {
        memcpy(bytes, builder->stats + first * builder->head.rows, count * row_bytes);
    } else if (part == TRI_SCREEN_COLUMNS) {
        for (size_t i = 0; i < count; i++)
            memcpy((uint8_t *)bytes + i * row_bytes,
                   first + i == 0 ? builder->mean : builder->scale, row_bytes);
    } else {
        encoding job = {builder, part == TRI_SCREEN_COARSE ? 0 : 1, first, count, bytes};
        tri_pool_run(builder->pool, tri_ceil_div(count, ROWS_PER_TASK), encode_rows, &job);
    }
}
