// Reading a checkpoint's tensors by rows.
#include "base/memory.h"
#include "convert/checkpoint.h"

enum { CHUNK_BYTES = 1 << 20 };

static size_t row_bytes_of(const tri_stream *stream) {
    return tri_row_bytes(stream->tensor.dtype, tri_shape_cols(&stream->tensor.shape));
}

tritium_status tri_stream_copy_mapped(const tri_stream *stream, size_t first, size_t count,
                                      void *rows, tritium_error *error) {
    (void)error;
    const size_t row_bytes = row_bytes_of(stream);
    memcpy(rows, (const uint8_t *)stream->tensor.data + first * row_bytes, count * row_bytes);
    return TRITIUM_OK;
}

// Adding one to an exponent of all ones carries into the sign bit, for a whole word of numbers.
static bool all_finite(const uint8_t *bytes, size_t size, tri_float_type type) {
    static const uint64_t EXPONENTS[] = {[TRI_F32] = 0x7F8000007F800000U,
                                         [TRI_BF16] = 0x7F807F807F807F80U,
                                         [TRI_F16] = 0x7C007C007C007C00U};
    const uint64_t exponents = EXPONENTS[type];
    const uint64_t ones = exponents & ~(exponents << 1), signs = exponents << 1 & ~exponents;
    uint64_t carries = 0, word;
    size_t at = 0;
    for (; at + sizeof word <= size; at += sizeof word) {
        memcpy(&word, bytes + at, sizeof word);
        carries |= (word & exponents) + ones;
    }
    word = 0;
    memcpy(&word, bytes + at, size - at);
    carries |= (word & exponents) + ones;
    return (carries & signs) == 0;
}

// Zeroes `rows`, reads, and refuses a number that is not finite. Errors name the tensor.
static tritium_status read_checked(const tri_stream *stream, size_t first, size_t count, void *rows,
                                   tritium_error *error) {
    const tri_tensor *tensor = &stream->tensor;
    const size_t size = count * row_bytes_of(stream);
    memset(rows, 0, size);
    tritium_status status = stream->read(stream, first, count, rows, error);
    if (status == TRITIUM_OK && tri_dtype_is_float(tensor->dtype) &&
        !all_finite(rows, size, tri_dtype_to_float(tensor->dtype)))
        status = TRI_FAIL(error, TRITIUM_BAD_FILE, TRI_NOT_FINITE);
    if (status != TRITIUM_OK) tri_error_prefix(error, "%s", tensor->name);
    return status;
}

tritium_status tri_stream_read_floats(const tri_stream *stream, size_t row, float *values,
                                      tritium_error *error) {
    TRI_TRY(read_checked(stream, row, 1, values, error));
    // Backwards, so that no value is overwritten before it is widened.
    const size_t cols = tri_shape_cols(&stream->tensor.shape);
    if (stream->tensor.dtype == TRI_DTYPE_BF16)
        for (size_t i = cols; i-- > 0;) values[i] = tri_float_at(values, TRI_BF16, i);
    if (stream->tensor.dtype == TRI_DTYPE_F16)
        for (size_t i = cols; i-- > 0;) values[i] = tri_float_at(values, TRI_F16, i);
    return TRITIUM_OK;
}

tritium_status tri_stream_each(const tri_stream *stream, size_t multiple, tri_chunk_fn *visit,
                               void *context, tritium_error *error) {
    const size_t total = tri_shape_rows(&stream->tensor.shape), row_bytes = row_bytes_of(stream);
    const size_t step = tri_round_up(tri_ceil_div(CHUNK_BYTES, row_bytes), multiple);
    void *rows = tri_alloc_aligned(tri_min(step, total), row_bytes);
    if (!rows) return TRI_NO_MEMORY(error, stream->tensor.name);
    tritium_status status = TRITIUM_OK;
    for (size_t first = 0; first < total && status == TRITIUM_OK; first += step) {
        const size_t count = tri_min(step, total - first);
        status = read_checked(stream, first, count, rows, error);
        if (status == TRITIUM_OK) status = visit(context, stream, first, count, rows, error);
    }
    tri_free_aligned(rows);
    return status;
}
