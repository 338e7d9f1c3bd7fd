#include "model/screen/query.h"

#include <math.h>
#include <stdlib.h>

#include "base/error.h"

enum {
    MAX_DIGITS = 2,
    ROWS_PER_TASK = 256,
    SAMPLED_ROWS = 64,
    ONE_DIGIT_FROM = 3, // with this many states a scan is compute-bound, not memory-bound
    CLIP_ROUNDS = 3
};

// The time to fetch a row of stage 1, in products of a row and a digit vector, as on a Zen 3.
enum { STREAMED_ROW_COST = 3, SCATTERED_ROW_COST = 8 };

// Up to this relative rounding error, a second digit costs a compute-bound scan more than it saves.
static const double ONE_DIGIT_ERROR = 0.0125;

static double typical_peakedness(const tri_screen *screen, const tri_screen_stage *stage) {
    double peaks = 0;
    double norms = 0;
    for (size_t row = 0; row < screen->rows; row += tri_ceil_div(screen->rows, SAMPLED_ROWS)) {
        peaks += stage->residual_peak[row];
        norms += stage->residual_norm[row];
    }
    return norms > 0 ? peaks / norms : 1;
}

void tri_screen_scanner_init(tri_screen_scanner *scanner, const tri_screen *screen,
                             const tri_kernels *kernels, tri_pool *pool, tri_layout *layout) {
    const size_t width = tri_round_up(screen->cols, TRI_SCREEN_BLOCK);
    *scanner =
        (tri_screen_scanner){.screen = screen, .kernels = kernels, .pool = pool, .width = width};
    scanner->units = tri_layout_array(layout, screen->cols, sizeof(int32_t));
    scanner->digits = tri_layout_array(layout, width, TRI_SCREEN_MAX_QUERIES * MAX_DIGITS);
    for (size_t s = 0; s < TRI_SCREEN_STAGES; s++)
        scanner->peakedness[s] = typical_peakedness(screen, &screen->stages[s]);
}

// ---- From a hidden state to a query ----

// Rounds a non-negative coefficient up far enough to absorb the margin's own arithmetic.
static float round_upward(double coefficient) {
    return (float)(coefficient * (1 + 0x1p-16) + 0x1p-100);
}

// |u . r| <= |clipped u|_2 |r|_2 + |u - clipped u|_1 |r|_inf holds for any clipping level. For a
// typical row it is least where the level is peakedness * |clipped u|_2.
static void split_outliers(const tri_screen_scanner *scanner, size_t stage, double norm,
                           double peak, tri_screen_query *query) {
    double excess = 0;
    for (size_t round = 0; round < CLIP_ROUNDS; round++) {
        const double level = scanner->peakedness[stage] * norm;
        if (level >= peak) break;
        const int64_t limit = (int64_t)level;
        int64_t squares = 0;
        int64_t clipped_off = 0;
        for (size_t col = 0; col < scanner->screen->cols; col++) {
            const int64_t size = abs(scanner->units[col]);
            const int64_t kept = size < limit ? size : limit;
            squares += kept * kept;
            clipped_off += size - kept;
        }
        norm = sqrt((double)squares);
        excess = (double)clipped_off;
    }
    query->per_residual_norm[stage] = round_upward(query->unit * norm);
    query->per_residual_peak[stage] = round_upward(query->unit * excess);
}

static void write_digits(const tri_screen_scanner *scanner, int8_t *digits) {
    const size_t cols = scanner->screen->cols;
    int8_t *low = digits + (scanner->digit_count - 1) * scanner->width;
    for (size_t col = 0; col < cols; col++) {
        const int32_t high = (scanner->units[col] + 128 + 256 * 128) / 256 - 128;
        digits[col] = (int8_t)high; // with one digit this is 0, and `low` takes its place
        low[col] = (int8_t)(scanner->units[col] - 256 * high);
    }
}

// Returns the error of the rounding, relative to the state's norm.
static double make_query(tri_screen_scanner *scanner, const float *hidden, size_t index) {
    const tri_screen *screen = scanner->screen;
    double peak = 0;
    double offset = 0;
    double offset_size = 0;
    for (size_t col = 0; col < screen->cols; col++) {
        const double size = fabs((double)hidden[col] * screen->column_scale[col]);
        const double term = (double)hidden[col] * screen->column_mean[col];
        peak = size > peak ? size : peak;
        offset += term;
        offset_size += fabs(term);
    }
    const double most_units = scanner->digit_count == 1 ? 127 : 127 * 256;
    const double unit = peak > 0 ? peak / most_units : 1;
    int64_t total = 0;
    int64_t squares = 0;
    double lost_squares = 0;
    for (size_t col = 0; col < screen->cols; col++) {
        const double scaled = (double)hidden[col] * screen->column_scale[col];
        const int32_t units = (int32_t)(scaled / unit + copysign(0.5, scaled));
        const double lost = scaled - unit * units;
        scanner->units[col] = units;
        total += units;
        squares += (int64_t)units * units;
        lost_squares += lost * lost;
    }
    const double norm = sqrt((double)squares);
    const double lost = sqrt(lost_squares);
    const double rounding = (double)(tri_ceil_div(screen->cols, 16) + 16) * 0x1p-23;

    int8_t *digits = scanner->digits + index * scanner->digit_count * scanner->width;
    write_digits(scanner, digits);
    tri_screen_query *query = &scanner->queries[index];
    *query =
        (tri_screen_query){.digits = digits,
                           .unit = unit,
                           .total = (double)total,
                           .offset = offset,
                           .per_row_norm = round_upward(lost + rounding * (unit * norm + lost)),
                           .constant = round_upward(rounding * offset_size)};
    for (size_t s = 0; s < TRI_SCREEN_STAGES; s++)
        split_outliers(scanner, s, norm, most_units, query);
    return peak > 0 ? lost / (unit * norm) : 0;
}

static void make_queries(tri_screen_scanner *scanner, const float *hidden, size_t count) {
    const size_t cols = scanner->screen->cols;
    scanner->query_count = count;
    scanner->digit_count = 1;
    bool accurate = count >= ONE_DIGIT_FROM;
    for (size_t i = 0; accurate && i < count; i++)
        accurate = make_query(scanner, hidden + i * cols, i) <= ONE_DIGIT_ERROR;
    if (accurate) return;
    scanner->digit_count = MAX_DIGITS;
    for (size_t i = 0; i < count; i++) make_query(scanner, hidden + i * cols, i);
}

// ---- Products with the codes ----

// units . (codes - centre), exactly, from the kernel's sums for each digit.
static inline double centred_product(const int32_t *sums, size_t stride, size_t digit_count,
                                     double centre_total) {
    const int64_t product = digit_count == 1 ? sums[0] : (int64_t)sums[0] * 256 + sums[stride];
    return (double)product - centre_total;
}

// One stage, for all rows and the queries from `first_query` on.
typedef struct scan {
    const tri_screen_scanner *scanner;
    size_t stage, first_query;
    float *estimates;
} scan;

static void scan_rows(void *context, size_t item, size_t worker) {
    (void)worker;
    const scan job = *(const scan *)context;
    const tri_screen_scanner *scanner = job.scanner;
    const tri_screen *screen = scanner->screen;
    const tri_screen_stage *stage = &screen->stages[job.stage];
    const unsigned bits = tri_screen_bits(job.stage);
    const size_t first = item * ROWS_PER_TASK;
    const size_t count = tri_min(ROWS_PER_TASK, screen->rows - first);
    const size_t digit_count = scanner->digit_count;
    int32_t sums[TRI_SCREEN_MAX_QUERIES * MAX_DIGITS * ROWS_PER_TASK];
    scanner->kernels->screen(
        &(tri_screen_task){.codes = stage->codes + first * tri_screen_row_bytes(screen->cols, bits),
                           .bits = bits,
                           .cols = scanner->width,
                           .row_count = count,
                           .vectors = scanner->queries[job.first_query].digits,
                           .vector_count = (scanner->query_count - job.first_query) * digit_count,
                           .sums = sums,
                           .sums_stride = ROWS_PER_TASK});

    const float *scales = stage->scale + first;
    for (size_t q = job.first_query; q < scanner->query_count; q++) {
        const tri_screen_query query = scanner->queries[q];
        const double centre_total = query.total * tri_screen_centre(job.stage);
        const int32_t *own = sums + (q - job.first_query) * digit_count * ROWS_PER_TASK;
        float *estimates = job.estimates + q * screen->rows + first;
        for (size_t i = 0; i < count; i++) {
            const double before = job.stage == 0 ? query.offset : estimates[i];
            const double product =
                centred_product(own + i, ROWS_PER_TASK, digit_count, centre_total);
            estimates[i] = (float)(before + query.unit * scales[i] * product);
        }
    }
}

static void run_scan(scan job) {
    const size_t tasks = tri_ceil_div(job.scanner->screen->rows, ROWS_PER_TASK);
    tri_pool_run(job.scanner->pool, tasks, scan_rows, &job);
}

bool tri_screen_scan(tri_screen_scanner *scanner, const float *hidden, size_t count,
                     float *estimates) {
    for (size_t i = 0; i < count * scanner->screen->cols; i++)
        if (!(fabsf(hidden[i]) <= TRI_SCREEN_MAX_VALUE)) return false;
    make_queries(scanner, hidden, count);
    run_scan((scan){scanner, 0, 0, estimates});
    return true;
}

void tri_screen_refine_all(const tri_screen_scanner *scanner, size_t first_query,
                           float *estimates) {
    run_scan((scan){scanner, 1, first_query, estimates});
}

bool tri_screen_refining_all_pays(const tri_screen_scanner *scanner, size_t first_query,
                                  size_t rows_each) {
    const size_t queries = scanner->query_count - first_query;
    const size_t scanned_row_cost = tri_max(queries * scanner->digit_count, STREAMED_ROW_COST);
    return queries * rows_each * SCATTERED_ROW_COST > scanner->screen->rows * scanned_row_cost;
}

void tri_screen_refine(const tri_screen_scanner *scanner, size_t query, const uint32_t *rows,
                       size_t count, float *estimates) {
    if (count == 0) return;
    const tri_screen_stage *stage = &scanner->screen->stages[1];
    const tri_screen_query *asked = &scanner->queries[query];
    int32_t sums[MAX_DIGITS * TRI_SCREEN_MAX_REFINED];
    scanner->kernels->screen(&(tri_screen_task){.codes = stage->codes,
                                                .bits = tri_screen_bits(1),
                                                .cols = scanner->width,
                                                .rows = rows,
                                                .row_count = count,
                                                .vectors = asked->digits,
                                                .vector_count = scanner->digit_count,
                                                .sums = sums,
                                                .sums_stride = TRI_SCREEN_MAX_REFINED});
    const double centre_total = asked->total * tri_screen_centre(1);
    for (size_t i = 0; i < count; i++) {
        const double product =
            centred_product(sums + i, TRI_SCREEN_MAX_REFINED, scanner->digit_count, centre_total);
        estimates[rows[i]] =
            (float)(estimates[rows[i]] + asked->unit * stage->scale[rows[i]] * product);
    }
}
