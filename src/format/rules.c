#include "format/rules.h"

#include <math.h>

#include "base/error.h"
#include "os/cpu.h"

static bool is_valid_name(const char *name) {
    const size_t length = strlen(name);
    for (size_t i = 0; i < length; i++)
        if ((unsigned char)name[i] < ' ') return false;
    return length > 0 && length <= TRI_MAX_NAME;
}

tritium_status tri_record_check(const tri_tensor *tensor, tritium_error *error) {
    const char *name = tensor->name;
    const tri_shape *shape = &tensor->shape;
    const bool ternary = tensor->dtype == TRI_DTYPE_TERNARY;
    if (!is_valid_name(name))
        return TRI_FAIL(error, TRITIUM_BAD_FILE,
                        "a tensor's name must be 1 to %d bytes of printable text", TRI_MAX_NAME);
    if (shape->ndim == 0 || (ternary && shape->ndim != 2))
        return TRI_FAIL(error, TRITIUM_BAD_FILE, "%s is %s and cannot have %zu dimensions", name,
                        tri_dtype_name(tensor->dtype), shape->ndim);
    if (ternary && tri_shape_cols(shape) > TRI_MAX_COLS)
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED, "%s has %zu columns, and the limit is %d", name,
                        tri_shape_cols(shape), TRI_MAX_COLS);
    if (tensor->group && !(ternary && tri_group_fits(tensor->group, tri_shape_cols(shape))))
        return TRI_FAIL(error, TRITIUM_BAD_FILE, "%s is %s %s and cannot have groups of %zu", name,
                        tri_dtype_name(tensor->dtype), tri_shape_describe(shape).text,
                        tensor->group);
    const bool scaled = ternary && !tensor->group;
    if (scaled ? !isfinite(tensor->scale) || tensor->scale <= 0 : tensor->scale != 1)
        return TRI_FAIL(error, TRITIUM_BAD_FILE, "%s has the scale %g, which must be %s", name,
                        (double)tensor->scale, scaled ? "finite and positive" : "1");
    uint64_t size;
    if (!tri_tensor_bytes(tensor, &size) || size == 0 || size != tensor->size)
        return TRI_FAIL(error, TRITIUM_BAD_FILE, "%s cannot be %s %s in %zu bytes", name,
                        tri_dtype_name(tensor->dtype), tri_shape_describe(shape).text,
                        tensor->size);
    return TRITIUM_OK;
}

// The bits of a row's last beat that lie past its last column.
static uint64_t padding_mask(size_t cols) {
    return cols % TRI_BEAT_COLS ? UINT64_MAX << cols % TRI_BEAT_COLS : 0;
}

// This reads all of a model's weights, so it takes a cache line at a time and has no branch. It
// reads `bands` ranges side by side, and prefetches `ahead` beats further in each.
static inline uint64_t bits_in_both_planes(const tri_beat *beats, size_t count, size_t bands,
                                           size_t ahead) {
    enum { LINE_BEATS = 4 };
    const size_t band = count > ahead ? (count - ahead) / bands / LINE_BEATS * LINE_BEATS : 0;
    uint64_t both = 0;
    for (size_t i = 0; i < band; i += LINE_BEATS) {
#pragma GCC unroll 4
        for (size_t b = 0; b < bands; b++) {
            const tri_beat *line = beats + b * band + i;
            __builtin_prefetch(line + ahead);
            both |= (line[0].pos & line[0].neg) | (line[1].pos & line[1].neg) |
                    (line[2].pos & line[2].neg) | (line[3].pos & line[3].neg);
        }
    }
    for (size_t i = bands * band; i < count; i++) both |= beats[i].pos & beats[i].neg;
    return both;
}

static bool is_clean(const tri_ternary *matrix) {
    const size_t row_beats = tri_row_beats(matrix->cols), count = matrix->rows * row_beats;
    const tri_beat *beats = matrix->beats;
    uint64_t bad = tri_cpu_prefers_one_stream() ? bits_in_both_planes(beats, count, 1, 640)
                                                : bits_in_both_planes(beats, count, 4, 32);
    const uint64_t padding = padding_mask(matrix->cols);
    if (padding)
        for (size_t i = row_beats - 1; i < count; i += row_beats)
            bad |= (beats[i].pos | beats[i].neg) & padding;
    return bad == 0;
}

tritium_status tri_beats_check(const tri_ternary *matrix, size_t first_row, tritium_error *error) {
    if (is_clean(matrix)) return TRITIUM_OK;
    const size_t row_beats = tri_row_beats(matrix->cols);
    for (size_t i = 0; i < matrix->rows * row_beats; i++) {
        const tri_beat beat = matrix->beats[i];
        const uint64_t padding = i % row_beats == row_beats - 1 ? padding_mask(matrix->cols) : 0;
        const uint64_t bad = (beat.pos & beat.neg) | ((beat.pos | beat.neg) & padding);
        if (!bad) continue;
        const size_t col = i % row_beats * TRI_BEAT_COLS + (size_t)__builtin_ctzll(bad);
        return TRI_FAIL(error, TRITIUM_BAD_FILE, "%s, row %zu, column %zu: %s", matrix->name,
                        first_row + i / row_beats, col,
                        col < matrix->cols ? "the weight is both +1 and -1 (P1)"
                                           : "a bit is set past the last column (P2)");
    }
    return TRITIUM_OK;
}

// Adding one to an exponent of all ones carries into the sign bit, for four numbers at once.
static bool all_finite(const uint16_t *scales, size_t count) {
    uint64_t carries = 0;
    for (size_t i = 0; i < count; i += 4) {
        uint64_t four;
        memcpy(&four, scales + i, sizeof four);
        carries |= (four & 0x7C007C007C007C00U) + 0x0400040004000400U;
    }
    return (carries & 0x8000800080008000U) == 0;
}

tritium_status tri_scales_check(const tri_ternary *matrix, tritium_error *error) {
    const size_t groups = tri_row_groups(matrix->cols, matrix->group);
    const size_t count = tri_scale_bytes(matrix) / sizeof *matrix->scales;
    if (groups == 0 || all_finite(matrix->scales, count)) return TRITIUM_OK;
    size_t i = 0;
    while (i + 1 < count && isfinite(tri_f16_widen(matrix->scales[i]))) i++;
    return TRI_FAIL(error, TRITIUM_BAD_FILE, "%s, row %zu, group %zu: the scale is not finite (P3)",
                    matrix->name, i / TRI_SCALE_ROWS / groups * TRI_SCALE_ROWS + i % TRI_SCALE_ROWS,
                    i / TRI_SCALE_ROWS % groups);
}
