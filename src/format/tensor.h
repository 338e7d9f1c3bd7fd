// A named tensor, as a record of a .trit file describes it.
#pragma once

#include "base/float.h"
#include "format/beat.h"
#include "tritium.h"

// The values are those in the file. Version 1 has only the first three.
typedef enum tri_dtype {
    TRI_DTYPE_F32 = 0,
    TRI_DTYPE_TERNARY = 1,
    TRI_DTYPE_BF16 = 2,
    TRI_DTYPE_F16 = 3,
    TRI_DTYPE_BYTES = 4
} tri_dtype;

enum { TRI_MAX_DIMS = 4, TRI_MAX_NAME = 1024, TRI_MAX_TENSORS = 1 << 20 };

typedef struct tri_shape {
    size_t ndim;
    uint32_t dims[TRI_MAX_DIMS]; // outermost first
} tri_shape;

typedef struct tri_tensor {
    const char *name;
    tri_dtype dtype;
    tri_shape shape;
    float scale;  // multiplies; 1 unless it is ternary with no group scales
    size_t group; // as in tri_ternary; the scales follow the beats, at a multiple of 64 bytes
    const void *data;
    size_t size;
    uint64_t checksum; // version 2
} tri_tensor;

static inline tri_shape tri_vector_shape(size_t length) {
    return (tri_shape){1, {(uint32_t)length}};
}

static inline tri_shape tri_matrix_shape(size_t rows, size_t cols) {
    return (tri_shape){2, {(uint32_t)rows, (uint32_t)cols}};
}

// The last dimension, and the product of the others: a vector is one row.
size_t tri_shape_cols(const tri_shape *shape);
size_t tri_shape_rows(const tri_shape *shape);
bool tri_shape_equal(const tri_shape *a, const tri_shape *b);

// Such as "[640, 2560]", for messages.
typedef struct tri_shape_text {
    char text[TRI_MAX_DIMS * 12 + 1];
} tri_shape_text;
tri_shape_text tri_shape_describe(const tri_shape *shape);

const char *tri_dtype_name(tri_dtype dtype);
bool tri_dtype_is_float(tri_dtype dtype);
tri_float_type tri_dtype_to_float(tri_dtype dtype);
tri_dtype tri_dtype_from_float(tri_float_type type);

size_t tri_row_bytes(tri_dtype dtype, size_t cols);

// The size that its type, shape and group imply. False when that overflows.
bool tri_tensor_bytes(const tri_tensor *tensor, uint64_t *size);

tri_ternary tri_tensor_ternary(const tri_tensor *tensor);
tri_dense tri_tensor_dense(const tri_tensor *tensor);

// For arrays of `size`-byte items that begin with a name, as a tri_tensor does. Sorting refuses a
// repeated name; finding needs a sorted array, and gives NULL when the name is not there.
tritium_status tri_named_sort(void *items, size_t count, size_t size, tritium_error *error);
void *tri_named_find(const void *items, size_t count, size_t size, const char *name);
