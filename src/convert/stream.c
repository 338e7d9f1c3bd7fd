// Reading a checkpoint's tensors by rows.
#include "base/memory.h"
#include "convert/scales.h"

enum { CHUNK_BYTES = 1 << 20, MAX_CHUNKS = 8 };

static size_t groups_of(const tri_stream *stream) {
    return tri_row_groups(tri_shape_cols(&stream->tensor.shape), stream->tensor.group);
}

// With its scales.
static size_t row_bytes_of(const tri_stream *stream) {
    return tri_row_bytes(stream->tensor.dtype, tri_shape_cols(&stream->tensor.shape)) +
           groups_of(stream) * sizeof(uint16_t);
}

tritium_status tri_stream_copy_mapped(const tri_stream *stream, size_t first, size_t count,
                                      void *rows, tritium_error *error) {
    (void)error;
    const tri_tensor *tensor = &stream->tensor;
    const size_t row_bytes = tri_row_bytes(tensor->dtype, tri_shape_cols(&tensor->shape));
    memcpy(rows, (const uint8_t *)tensor->data + first * row_bytes, count * row_bytes);
    if (tensor->group == 0) return TRITIUM_OK;

    const uint16_t *stored = tri_tensor_ternary(tensor).scales;
    const size_t groups = groups_of(stream);
    uint16_t *scales = tri_stream_scales(stream, rows, count);
    for (size_t row = first; row < first + count; row++)
        for (size_t group = 0; group < groups; group++)
            *scales++ = stored[tri_scale_index(groups, row, group)];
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

static tritium_status widen_trits(const tri_stream *stream, size_t row, float *values,
                                  tritium_error *error) {
    const tri_tensor *tensor = &stream->tensor;
    tri_grouped_row one;
    TRI_TRY(read_checked(stream, row, 1, &one, error));
    const uint16_t *scales = tri_stream_scales(stream, &one, 1);
    for (size_t col = 0; col < tri_shape_cols(&tensor->shape); col++) {
        const float scale =
            tensor->group ? tri_float_at(scales, TRI_F16, col / tensor->group) : tensor->scale;
        values[col] = (float)tri_trit_at(one.beats, col) * scale;
    }
    return TRITIUM_OK;
}

tritium_status tri_stream_read_floats(const tri_stream *stream, size_t row, float *values,
                                      tritium_error *error) {
    if (stream->tensor.dtype == TRI_DTYPE_TERNARY) return widen_trits(stream, row, values, error);
    TRI_TRY(read_checked(stream, row, 1, values, error));
    // Backwards, so that no value is overwritten before it is widened.
    const size_t cols = tri_shape_cols(&stream->tensor.shape);
    if (stream->tensor.dtype == TRI_DTYPE_BF16)
        for (size_t i = cols; i-- > 0;) values[i] = tri_float_at(values, TRI_BF16, i);
    if (stream->tensor.dtype == TRI_DTYPE_F16)
        for (size_t i = cols; i-- > 0;) values[i] = tri_float_at(values, TRI_F16, i);
    return TRITIUM_OK;
}

typedef struct chunk {
    const tri_stream *stream;
    size_t first, count;
    void *rows;
    tritium_status status;
    tritium_error error;
} chunk;

static void read_chunk(void *chunks, size_t index, size_t worker) {
    (void)worker;
    chunk *c = (chunk *)chunks + index;
    c->status = read_checked(c->stream, c->first, c->count, c->rows, &c->error);
}

tritium_status tri_stream_each(const tri_stream *stream, tri_pool *pool, size_t multiple,
                               tri_chunk_fn *visit, void *context, tritium_error *error) {
    const size_t total = tri_shape_rows(&stream->tensor.shape), row_bytes = row_bytes_of(stream);
    const size_t chunk_rows = tri_round_up(tri_ceil_div(CHUNK_BYTES, row_bytes), multiple);
    const size_t stride = tri_round_up(tri_min(chunk_rows, total) * row_bytes, TRI_CACHE_LINE);
    const size_t at_once = tri_min(tri_ceil_div(total, chunk_rows), MAX_CHUNKS);
    uint8_t *rows = tri_alloc_aligned(at_once, stride);
    if (!rows) return TRI_NO_MEMORY(error, stream->tensor.name);

    chunk chunks[MAX_CHUNKS];
    tritium_status status = TRITIUM_OK;
    for (size_t first = 0; first < total && status == TRITIUM_OK;) {
        size_t count = 0;
        for (; count < at_once && first < total; count++, first += chunk_rows)
            chunks[count] = (chunk){.stream = stream,
                                    .first = first,
                                    .count = tri_min(chunk_rows, total - first),
                                    .rows = rows + count * stride};
        tri_pool_run(pool, count, read_chunk, chunks);
        for (const chunk *c = chunks; c < chunks + count && status == TRITIUM_OK; c++) {
            status = c->status;
            if (status == TRITIUM_OK)
                status = visit(context, stream, c->first, c->count, c->rows, error);
            else if (error)
                *error = c->error;
        }
    }
    tri_free_aligned(rows);
    return status;
}
