#include "convert/gguf/matrix.h"

#include <math.h>

#include "convert/gguf/ternary.h"
#include "os/mapping.h"

enum { COMPARE_BYTES = 1 << 20 };

static void release(const tri_gguf_matrix *matrix, size_t begin, size_t end) {
    if (matrix->mapped) tri_mapping_release(matrix->data + begin, end - begin);
}

static size_t row_offset(const tri_gguf_matrix *matrix, size_t row) {
    return tri_gguf_block_offset(matrix->type, row * matrix->cols);
}

static tritium_status decode_row(const tri_gguf_matrix *matrix, size_t row, tri_beat *beats,
                                 float *scales, tritium_error *error) {
    const tri_gguf_type *type = matrix->type;
    if (type->class == TRI_GGUF_TERNARY)
        return tri_gguf_decode_row(type, matrix->data, matrix->rows, matrix->cols, row, beats,
                                   scales, error);
    const tri_dense dense = {matrix->data, tri_dtype_to_float(type->dtype), matrix->rows,
                             matrix->cols};
    return tri_scaled_row_of_floats(&dense, row, beats, scales, error);
}

// Puts the value heads' columns back into our order. The heads are whole groups, so their scales
// move with them.
static tritium_status decode_untiled(const tri_gguf_matrix *matrix, size_t row, tri_beat *beats,
                                     float *scales, tritium_error *error) {
    const tri_tiling *tiling = &matrix->order.cols;
    const size_t row_beats = tri_row_beats(matrix->cols), head = tiling->width / TRI_BEAT_COLS;
    tri_beat tiled[TRI_MAX_ROW_BEATS];
    float tiled_scales[TRI_MAX_ROW_BEATS];
    memset(tiled, 0, row_beats * sizeof *tiled);
    TRI_TRY(decode_row(matrix, row, tiled, tiled_scales, error));
    for (size_t i = 0; i < row_beats; i += head) {
        const size_t place = tri_tiled(tiling, i * TRI_BEAT_COLS) / TRI_BEAT_COLS;
        memcpy(beats + i, tiled + place, head * sizeof *beats);
        memcpy(scales + i, tiled_scales + place, head * sizeof *scales);
    }
    return TRITIUM_OK;
}

static tritium_status read_scaled_row(const void *source, size_t row, tri_beat *beats,
                                      float *scales, tritium_error *error) {
    const tri_gguf_matrix *matrix = source;
    const size_t place = tri_gguf_row_of(&matrix->order, row);
    TRI_TRY(matrix->order.cols.width ? decode_untiled(matrix, place, beats, scales, error)
                                     : decode_row(matrix, place, beats, scales, error));
    if (matrix->factor != 1)
        for (size_t i = 0; i < tri_row_beats(matrix->cols); i++) scales[i] *= matrix->factor;
    return TRITIUM_OK;
}

static tri_scaled scaled(const tri_gguf_matrix *matrix) {
    return (tri_scaled){read_scaled_row, matrix, matrix->rows, matrix->cols};
}

tritium_status tri_gguf_read_ternary(const tri_stream *stream, size_t first, size_t count,
                                     void *rows, tritium_error *error) {
    const tri_gguf_matrix *matrix = stream->source;
    const tri_scaled weights = scaled(matrix);
    TRI_TRY(tri_scaled_read(&weights, stream->tensor.group, first, count, rows, error));
    release(matrix, row_offset(matrix, first), row_offset(matrix, first + count));
    return TRITIUM_OK;
}

tritium_status tri_gguf_read_dense(const tri_stream *stream, size_t first, size_t count, void *rows,
                                   tritium_error *error) {
    (void)error;
    const tri_gguf_matrix *matrix = stream->source;
    const tri_gguf_type *type = matrix->type;
    const size_t stored_bytes = row_offset(matrix, 1);
    for (size_t i = 0; i < count; i++) {
        const uint8_t *row =
            matrix->data + tri_gguf_row_of(&matrix->order, first + i) * stored_bytes;
        if (type->class == TRI_GGUF_FLOAT) {
            memcpy((uint8_t *)rows + i * stored_bytes, row, stored_bytes);
            continue;
        }
        float *values = (float *)rows + i * matrix->cols;
        for (size_t at = 0; at < stored_bytes;
             at += type->block_bytes, values += type->block_weights)
            type->widen(row + at, values);
    }
    release(matrix, row_offset(matrix, first), row_offset(matrix, first + count));
    return TRITIUM_OK;
}

tritium_status tri_gguf_read_by_channel(const tri_stream *stream, size_t first, size_t count,
                                        void *rows, tritium_error *error) {
    (void)error;
    const tri_gguf_matrix *matrix = stream->source;
    const tri_shape *shape = &stream->tensor.shape;
    const tri_float_type type = tri_dtype_to_float(matrix->type->dtype);
    float *value = rows;
    for (size_t row = first; row < first + count; row++)
        for (size_t col = 0; col < tri_shape_cols(shape); col++)
            *value++ =
                tri_float_at(matrix->data, type,
                             tri_tiled(&matrix->order.cols, col) * tri_shape_rows(shape) + row);
    return TRITIUM_OK;
}

tritium_status tri_gguf_survey(const tri_gguf_matrix *matrix, bool groups_only, tri_pool *pool,
                               tri_scale_survey *survey, tritium_error *error) {
    const tri_gguf_type *type = matrix->type;
    *survey = (tri_scale_survey){0};
    if (type->id == TRI_GGML_I2_S) {
        const float scale = tri_gguf_i2_s_scale(matrix->data, matrix->rows * matrix->cols);
        survey->first.scale = fabsf(scale) * matrix->factor;
        if (isfinite(survey->first.scale)) return TRITIUM_OK;
        return TRI_FAIL(error, TRITIUM_BAD_FILE, "it has a scale that is not finite");
    }
    if (groups_only && type->block_weights >= TRI_MAX_GROUP && matrix->factor == 1)
        return TRITIUM_OK;
    const tri_scaled weights = scaled(matrix);
    const tritium_status status = tri_scaled_survey(&weights, pool, survey, error);
    release(matrix, 0, matrix->bytes);
    return status;
}

bool tri_gguf_same_matrix(const tri_gguf_matrix *a, const tri_gguf_matrix *b) {
    bool same = a->type == b->type && a->rows == b->rows && a->cols == b->cols;
    for (size_t at = 0; same && at < a->bytes; at += COMPARE_BYTES) {
        const size_t end = tri_min(a->bytes, at + COMPARE_BYTES);
        same = memcmp(a->data + at, b->data + at, end - at) == 0;
        release(a, at, end);
        release(b, at, end);
    }
    return same;
}
