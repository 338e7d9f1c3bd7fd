#include "convert/scales.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"

// ---- Floats

// How floats of `size` bytes lie in a 64-bit word, so that several are examined at once.
typedef struct lanes {
    size_t size;
    uint64_t lows;   // the lowest bit of each
    uint64_t gather; // multiplying by it brings those bits together at GATHERED
} lanes;

enum { GATHERED = 48 };
static const lanes HALVES = {2, 0x0001000100010001, 0x0001000200040008};
static const lanes SINGLES = {4, 0x0000000100000001, 0x0001000000020000};

// Packs 64 floats into a beat. False when they have two magnitudes: one of them then differs from
// the OR of them all.
static inline __attribute__((always_inline)) bool beat_of_floats(const uint8_t *values, lanes in,
                                                                 tri_beat *beat) {
    const size_t bits = 8 * in.size, per_word = sizeof(uint64_t) / in.size;
    const uint64_t magnitudes = ~(in.lows << (bits - 1));
    uint64_t word, any = 0, wrong = 0, nonzero = 0, negative = 0;
    for (size_t k = 0; k < TRI_BEAT_COLS; k += per_word) {
        memcpy(&word, values + k * in.size, sizeof word);
        any |= word;
    }
    for (size_t shift = 32; shift >= bits; shift /= 2) any |= any >> shift;
    const uint64_t common = any & magnitudes >> (64 - bits);
    for (size_t k = 0; k < TRI_BEAT_COLS; k += per_word) {
        memcpy(&word, values + k * in.size, sizeof word);
        const uint64_t present = ((word & magnitudes) + magnitudes) >> (bits - 1) & in.lows;
        wrong |= (word & magnitudes) ^ present * common;
        nonzero |= present * in.gather >> GATHERED << k;
        negative |= (present & word >> (bits - 1)) * in.gather >> GATHERED << k;
    }
    *beat = (tri_beat){.pos = nonzero ^ negative, .neg = negative};
    return wrong == 0;
}

static tritium_status refuse_floats(const tri_dense *matrix, size_t row, size_t col, float scale,
                                    tritium_error *error) {
    const void *values = tri_dense_row(matrix, row);
    float value = 0;
    for (; col < matrix->cols; col++) {
        value = tri_float_at(values, matrix->type, col);
        if (value != 0 && fabsf(value) != scale) break;
    }
    if (!isfinite(value) || !isfinite(scale))
        return TRI_FAIL(error, TRITIUM_BAD_FILE, "row %zu holds a number that is not finite", row);
    return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                    "its weights are not ternary with a scale for each %d columns or more: row "
                    "%zu, column %zu is %g, where an earlier one has magnitude %g; rounding them "
                    "would change the model",
                    TRI_BEAT_COLS, row, col, (double)value, (double)scale);
}

tritium_status tri_scaled_row_of_floats(const void *source, size_t row, tri_beat *beats,
                                        float *scales, tritium_error *error) {
    const tri_dense *matrix = source;
    const size_t size = tri_float_size(matrix->type);
    uint8_t padded[TRI_BEAT_COLS * sizeof(float)] = {0};
    for (size_t col = 0; col < matrix->cols; col += TRI_BEAT_COLS, beats++, scales++) {
        const uint8_t *values = (const uint8_t *)tri_dense_row(matrix, row) + col * size;
        if (matrix->cols - col < TRI_BEAT_COLS)
            values = memcpy(padded, values, (matrix->cols - col) * size);
        const bool ternary = size == HALVES.size ? beat_of_floats(values, HALVES, beats)
                                                 : beat_of_floats(values, SINGLES, beats);
        const uint64_t nonzero = beats->pos | beats->neg;
        const size_t lead = nonzero ? (size_t)__builtin_ctzll(nonzero) : 0;
        *scales = fabsf(tri_float_at(values, matrix->type, lead));
        if (!ternary) return refuse_floats(matrix, row, col, *scales, error);
    }
    return TRITIUM_OK;
}

// ---- Rows

static tritium_status read_normalised(const tri_scaled *matrix, size_t row, tri_beat *beats,
                                      float *scales, tritium_error *error) {
    TRI_TRY(matrix->read_row(matrix->source, row, beats, scales, error));
    for (size_t i = 0; i < tri_row_beats(matrix->cols); i++) {
        if (!isfinite(scales[i]))
            return TRI_FAIL(error, TRITIUM_BAD_FILE, "row %zu has a scale that is not finite", row);
        if (scales[i] < 0) beats[i] = (tri_beat){.pos = beats[i].neg, .neg = beats[i].pos};
        if (scales[i] == 0) beats[i] = (tri_beat){0};
        scales[i] = beats[i].pos | beats[i].neg ? fabsf(scales[i]) : 0;
    }
    return TRITIUM_OK;
}

tritium_status tri_scaled_read(const tri_scaled *matrix, size_t group, size_t first, size_t count,
                               void *rows, tritium_error *error) {
    const size_t row_beats = tri_row_beats(matrix->cols), group_beats = group / TRI_BEAT_COLS;
    tri_beat *beats = rows;
    uint16_t *halves = (uint16_t *)(beats + count * row_beats);
    float scales[TRI_MAX_ROW_BEATS];
    for (size_t row = 0; row < count; row++) {
        TRI_TRY(read_normalised(matrix, first + row, beats + row * row_beats, scales, error));
        for (size_t i = 0; group && i < row_beats; i += group_beats)
            *halves++ = tri_f16_narrow(scales[i] != 0 ? scales[i] : scales[i + group_beats - 1]);
    }
    return TRITIUM_OK;
}

// ---- The survey

enum { SURVEY_PARTS = 32 };

typedef struct survey_part {
    const tri_scaled *matrix;
    tri_scale_survey found;
    tritium_status status;
    tritium_error error;
} survey_part;

static void record(tri_scale_survey *survey, tri_scale_in_row seen) {
    if (survey->first.scale == 0)
        survey->first = seen;
    else if (survey->other.scale == 0 && seen.scale != survey->first.scale)
        survey->other = seen;
}

static void survey_row(tri_scale_survey *survey, size_t row, const float *scales, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const float scale = scales[i];
        if (scale == 0 || (i > 0 && scale == scales[i - 1])) continue;
        record(survey, (tri_scale_in_row){scale, row});
        survey->unpaired |= i % 2 && scales[i - 1] != 0;
        const float stored = tri_f16_widen(tri_f16_narrow(scale));
        if (stored != scale) survey->rounding = fmaxf(survey->rounding, fabsf(stored / scale - 1));
    }
}

static void survey_rows(void *parts, size_t index, size_t worker) {
    (void)worker;
    survey_part *part = (survey_part *)parts + index;
    const tri_scaled *matrix = part->matrix;
    const size_t row_beats = tri_row_beats(matrix->cols);
    const size_t share = tri_ceil_div(matrix->rows, SURVEY_PARTS);
    tri_beat beats[TRI_MAX_ROW_BEATS];
    float scales[TRI_MAX_ROW_BEATS];
    for (size_t row = index * share; row < tri_min((index + 1) * share, matrix->rows); row++) {
        memset(beats, 0, row_beats * sizeof *beats);
        part->status = read_normalised(matrix, row, beats, scales, &part->error);
        if (part->status != TRITIUM_OK) return;
        survey_row(&part->found, row, scales, row_beats);
    }
}

tritium_status tri_scaled_survey(const tri_scaled *matrix, tri_pool *pool, tri_scale_survey *survey,
                                 tritium_error *error) {
    survey_part *parts = tri_alloc(SURVEY_PARTS, sizeof *parts);
    if (!parts) return TRI_NO_MEMORY(error, "a matrix's scales");
    for (size_t i = 0; i < SURVEY_PARTS; i++) parts[i].matrix = matrix;
    tri_pool_run(pool, SURVEY_PARTS, survey_rows, parts);

    *survey = (tri_scale_survey){0};
    tritium_status status = TRITIUM_OK;
    for (size_t i = 0; i < SURVEY_PARTS && status == TRITIUM_OK; i++) {
        record(survey, parts[i].found.first);
        record(survey, parts[i].found.other);
        survey->unpaired |= parts[i].found.unpaired;
        survey->rounding = fmaxf(survey->rounding, parts[i].found.rounding);
        status = parts[i].status;
        if (status != TRITIUM_OK && error) *error = parts[i].error;
    }
    free(parts);
    return status;
}

tritium_status tri_survey_use_one_scale(const tri_scale_survey *survey, tri_tensor *tensor,
                                        tritium_error *error) {
    if (survey->other.scale != 0)
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                        "it has row or group scales (%g at row %zu; %g before), but a model that "
                        "takes int8 activations has one scale for each tensor",
                        (double)survey->other.scale, survey->other.row,
                        (double)survey->first.scale);
    tensor->dtype = TRI_DTYPE_TERNARY;
    tensor->scale = survey->first.scale == 0 ? 1 : survey->first.scale;
    return TRITIUM_OK;
}

tritium_status tri_survey_use_groups(const tri_scale_survey *survey, tri_tensor *tensor,
                                     tritium_error *error) {
    if (!isfinite(survey->rounding))
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                        "it has a scale above 65504, which is more than a group's F16 holds");
    const bool wide =
        !survey->unpaired && tri_group_fits(TRI_MAX_GROUP, tri_shape_cols(&tensor->shape));
    tensor->dtype = TRI_DTYPE_TERNARY;
    tensor->group = wide ? TRI_MAX_GROUP : TRI_BEAT_COLS;
    return TRITIUM_OK;
}

void tri_rounding_add(tri_rounding *rounding, const tri_scale_survey *survey, const char *name) {
    rounding->tensors += survey->rounding > 0;
    if (survey->rounding <= rounding->worst) return;
    rounding->worst = survey->rounding;
    rounding->worst_name = name;
}

void tri_rounding_report(const tri_rounding *rounding, const tri_job *job) {
    if (rounding->tensors == 0) return;
    tri_job_notice(job,
                   "the group scales of %zu tensors were rounded to F16, by at most %.3g %% (%s)",
                   rounding->tensors, 100 * (double)rounding->worst, rounding->worst_name);
}
