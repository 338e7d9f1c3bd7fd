#include "format/tensor.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"

size_t tri_shape_cols(const tri_shape *shape) {
    return shape->ndim ? shape->dims[shape->ndim - 1] : 1;
}

size_t tri_shape_rows(const tri_shape *shape) {
    size_t rows = 1;
    for (size_t i = 0; i + 1 < shape->ndim; i++) rows *= shape->dims[i];
    return rows;
}

bool tri_shape_equal(const tri_shape *a, const tri_shape *b) {
    return a->ndim == b->ndim && memcmp(a->dims, b->dims, a->ndim * sizeof a->dims[0]) == 0;
}

tri_shape_text tri_shape_describe(const tri_shape *shape) {
    tri_shape_text result = {"["};
    size_t length = 1;
    for (size_t i = 0; i < shape->ndim; i++)
        length += (size_t)snprintf(result.text + length, sizeof result.text - length, "%s%" PRIu32,
                                   i ? ", " : "", shape->dims[i]);
    result.text[length] = ']';
    return result;
}

const char *tri_dtype_name(tri_dtype dtype) {
    static const char *const NAMES[] = {"F32", "ternary", "BF16", "F16", "bytes"};
    return NAMES[dtype];
}

bool tri_dtype_is_float(tri_dtype dtype) {
    return dtype != TRI_DTYPE_TERNARY && dtype != TRI_DTYPE_BYTES;
}

tri_float_type tri_dtype_to_float(tri_dtype dtype) {
    if (dtype == TRI_DTYPE_BF16) return TRI_BF16;
    return dtype == TRI_DTYPE_F16 ? TRI_F16 : TRI_F32;
}

tri_dtype tri_dtype_from_float(tri_float_type type) {
    if (type == TRI_BF16) return TRI_DTYPE_BF16;
    return type == TRI_F16 ? TRI_DTYPE_F16 : TRI_DTYPE_F32;
}

size_t tri_row_bytes(tri_dtype dtype, size_t cols) {
    if (dtype == TRI_DTYPE_TERNARY) return tri_row_beats(cols) * TRI_BEAT_BYTES;
    return dtype == TRI_DTYPE_BYTES ? cols : cols * tri_float_size(tri_dtype_to_float(dtype));
}

static tri_ternary without_data(const tri_tensor *tensor) {
    return (tri_ternary){.rows = tri_shape_rows(&tensor->shape),
                         .cols = tri_shape_cols(&tensor->shape),
                         .scale = tensor->scale,
                         .name = tensor->name,
                         .group = tensor->group};
}

static size_t scales_offset(const tri_ternary *matrix) {
    return tri_round_up(tri_beat_bytes(matrix), TRI_CACHE_LINE);
}

bool tri_tensor_bytes(const tri_tensor *tensor, uint64_t *size) {
    const tri_shape *shape = &tensor->shape;
    *size = tri_row_bytes(tensor->dtype, tri_shape_cols(shape));
    for (size_t i = 0; i + 1 < shape->ndim; i++)
        if (!tri_checked_mul(*size, shape->dims[i], size)) return false;
    if (tensor->group == 0) return true;
    const tri_ternary matrix = without_data(tensor);
    return tri_checked_add(scales_offset(&matrix), tri_scale_bytes(&matrix), size);
}

tri_ternary tri_tensor_ternary(const tri_tensor *tensor) {
    tri_ternary matrix = without_data(tensor);
    matrix.beats = tensor->data;
    if (tensor->group && tensor->data)
        matrix.scales = (const uint16_t *)tensor->data + scales_offset(&matrix) / sizeof(uint16_t);
    return matrix;
}

tri_dense tri_tensor_dense(const tri_tensor *tensor) {
    return (tri_dense){tensor->data, tri_dtype_to_float(tensor->dtype),
                       tri_shape_rows(&tensor->shape), tri_shape_cols(&tensor->shape)};
}

static int compare_names(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

tritium_status tri_named_sort(void *items, size_t count, size_t size, tritium_error *error) {
    if (count) qsort(items, count, size, compare_names);
    for (size_t i = 1; i < count; i++) {
        const void *item = (const char *)items + i * size;
        if (compare_names((const char *)item - size, item) == 0)
            return TRI_FAIL(error, TRITIUM_BAD_FILE, "two tensors are named %s",
                            *(const char *const *)item);
    }
    return TRITIUM_OK;
}

void *tri_named_find(const void *items, size_t count, size_t size, const char *name) {
    return count ? bsearch(&name, items, count, size, compare_names) : NULL;
}
