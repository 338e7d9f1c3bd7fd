// Streams the payload of a version 2 file, then goes back for the header, which has its checksums.
#include <stdlib.h>
#include <xxhash.h>

#include "base/memory.h"
#include "format/rules.h"
#include "os/file.h"

typedef struct entry {
    tri_tensor tensor;
    uint64_t offset;
} entry;

struct tri_trit_writer {
    tri_output *output;
    const char *config;
    size_t config_size;
    entry *entries; // in the order of the payload, until it is complete
    size_t count;
    size_t current, written; // the first unfinished entry, and how much it has
    XXH3_state_t *hash;      // of those bytes
    uint16_t *scales;        // of that entry, held back until its beats are written
};

static void put(tri_buffer *header, uint64_t value, size_t size) {
    tri_buffer_append(header, &value, size);
}

static void put_record(tri_buffer *header, const entry *record) {
    const tri_tensor *tensor = &record->tensor;
    put(header, strlen(tensor->name), 2);
    tri_buffer_append_string(header, tensor->name);
    put(header, tensor->dtype, 1);
    put(header, tensor->shape.ndim, 1);
    put(header, tensor->group / TRI_BEAT_COLS, 1);
    put(header, 0, 1); // reserved
    for (size_t i = 0; i < tensor->shape.ndim; i++) put(header, tensor->shape.dims[i], 4);
    put(header, tri_f32_bits(tensor->scale), 4);
    put(header, 0, 4); // flags
    put(header, record->offset, 8);
    put(header, tensor->size, 8);
    put(header, tensor->checksum, 8);
}

static size_t padding_after(size_t size) {
    return tri_round_up(size, TRI_TRIT_ALIGNMENT) - size;
}

static tritium_status build_header(const tri_trit_writer *writer, tri_buffer *header,
                                   tritium_error *error) {
    tri_buffer_append_string(header, TRI_TRIT_MAGIC);
    put(header, TRI_TRIT_VERSION, 4);
    put(header, 0, 4); // flags
    put(header, 0, 8); // the checksum, below
    put(header, writer->config_size, 4);
    tri_buffer_append(header, writer->config, writer->config_size);
    put(header, writer->count, 4);
    for (size_t i = 0; i < writer->count; i++) put_record(header, &writer->entries[i]);
    tri_buffer_extend(header, padding_after(header->size));
    if (header->failed) return TRI_NO_MEMORY(error, "the header");

    const uint64_t checksum =
        XXH3_64bits(header->data + TRI_CHECKSUM_END, header->size - TRI_CHECKSUM_END);
    memcpy(header->data + TRI_CHECKSUM_OFFSET, &checksum, sizeof checksum);
    return TRITIUM_OK;
}

static tritium_status lay_out(tri_trit_writer *writer, const tri_tensor *tensors,
                              tritium_error *error) {
    uint64_t offset = 0;
    for (size_t i = 0; i < writer->count; i++) {
        entry *record = &writer->entries[i];
        *record = (entry){tensors[i], offset};
        uint64_t size;
        if (!tri_tensor_bytes(&tensors[i], &size)) size = 0;
        record->tensor.size = (size_t)size;
        record->tensor.data = NULL;
        TRI_TRY(tri_record_check(&record->tensor, error));
        offset += tri_round_up(record->tensor.size, TRI_TRIT_ALIGNMENT);
    }
    return TRITIUM_OK;
}

static tritium_status begin(tri_trit_writer *writer, const char *path, const tri_tensor *tensors,
                            tritium_error *error) {
    writer->entries = tri_alloc(writer->count, sizeof *writer->entries);
    writer->hash = XXH3_createState();
    if (!writer->entries || !writer->hash) return TRI_NO_MEMORY(error, "the list of tensors");
    XXH3_64bits_reset(writer->hash);
    TRI_TRY(lay_out(writer, tensors, error));
    TRI_TRY(tri_output_open(path, &writer->output, error));

    tri_buffer header = {0};
    tritium_status status = build_header(writer, &header, error);
    if (status == TRITIUM_OK) status = tri_output_zeros(writer->output, header.size, error);
    tri_buffer_free(&header);
    return status;
}

tritium_status tri_trit_writer_open(const char *path, const char *config, size_t config_size,
                                    const tri_tensor *tensors, size_t count,
                                    tri_trit_writer **writer, tritium_error *error) {
    *writer = NULL;
    if (config_size > TRI_MAX_CONFIG || count > TRI_MAX_TENSORS)
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                        "a .trit file holds at most %d bytes of config and %d tensors",
                        TRI_MAX_CONFIG, TRI_MAX_TENSORS);
    tri_trit_writer *fresh = tri_alloc(1, sizeof *fresh);
    if (!fresh) return TRI_NO_MEMORY(error, "a writer");
    *fresh = (tri_trit_writer){.config = config, .config_size = config_size, .count = count};
    const tritium_status status = begin(fresh, path, tensors, error);
    if (status != TRITIUM_OK) return tri_trit_writer_close(fresh, status, error);
    *writer = fresh;
    return TRITIUM_OK;
}

static tritium_status check_rows(const tri_tensor *tensor, size_t written, const void *bytes,
                                 size_t size, tritium_error *error) {
    tri_ternary rows = tri_tensor_ternary(tensor);
    const size_t row_bytes = tri_row_bytes(TRI_DTYPE_TERNARY, rows.cols);
    if (size % row_bytes)
        return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT, "%s takes whole rows", tensor->name);
    rows.beats = bytes;
    rows.rows = size / row_bytes;
    return tri_beats_check(&rows, written / row_bytes, error);
}

static tritium_status emit(tri_trit_writer *writer, const void *bytes, size_t size,
                           tritium_error *error) {
    XXH3_64bits_update(writer->hash, bytes, size);
    return tri_output_write(writer->output, bytes, size, error);
}

// Zeros up to the next multiple of the alignment.
static tritium_status pad(tri_trit_writer *writer, size_t size, tritium_error *error) {
    static const uint8_t ZEROS[TRI_TRIT_ALIGNMENT];
    return emit(writer, ZEROS, padding_after(size), error);
}

static tritium_status end_tensor(tri_trit_writer *writer, tritium_error *error) {
    tri_tensor *tensor = &writer->entries[writer->current].tensor;
    TRI_TRY(pad(writer, tensor->size, error));
    tensor->checksum = XXH3_64bits_digest(writer->hash);
    XXH3_64bits_reset(writer->hash);
    writer->current++;
    writer->written = 0;
    return TRITIUM_OK;
}

static tritium_status find_current(const tri_trit_writer *writer, bool grouped,
                                   const tri_tensor **tensor, tritium_error *error) {
    if (writer->current == writer->count)
        return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT, "every tensor is already written");
    *tensor = &writer->entries[writer->current].tensor;
    if (grouped == ((*tensor)->group != 0)) return TRITIUM_OK;
    return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT, "%s has %s group scales", (*tensor)->name,
                    grouped ? "no" : "its own");
}

// Adds to the first `limit` bytes of the current tensor.
static tritium_status extend(tri_trit_writer *writer, const tri_tensor *tensor, size_t limit,
                             const void *bytes, size_t size, tritium_error *error) {
    if (size > limit - writer->written)
        return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT, "too many bytes for %s", tensor->name);
    if (tensor->dtype == TRI_DTYPE_TERNARY)
        TRI_TRY(check_rows(tensor, writer->written, bytes, size, error));
    writer->written += size;
    return emit(writer, bytes, size, error);
}

tritium_status tri_trit_write(tri_trit_writer *writer, const void *bytes, size_t size,
                              tritium_error *error) {
    const tri_tensor *tensor;
    TRI_TRY(find_current(writer, false, &tensor, error));
    TRI_TRY(extend(writer, tensor, tensor->size, bytes, size, error));
    return writer->written < tensor->size ? TRITIUM_OK : end_tensor(writer, error);
}

tritium_status tri_trit_write_grouped(tri_trit_writer *writer, const tri_beat *beats,
                                      const uint16_t *scales, size_t count, tritium_error *error) {
    const tri_tensor *tensor;
    TRI_TRY(find_current(writer, true, &tensor, error));
    tri_ternary matrix = tri_tensor_ternary(tensor);
    if (!writer->scales) writer->scales = tri_alloc(tri_scale_bytes(&matrix), 1);
    if (!writer->scales) return TRI_NO_MEMORY(error, "a matrix's scales");

    const size_t row_bytes = tri_row_bytes(TRI_DTYPE_TERNARY, matrix.cols);
    const size_t first = writer->written / row_bytes;
    const size_t groups = tri_row_groups(matrix.cols, matrix.group);
    TRI_TRY(extend(writer, tensor, tri_beat_bytes(&matrix), beats, count * row_bytes, error));
    for (size_t row = first; row < first + count; row++)
        for (size_t group = 0; group < groups; group++)
            writer->scales[tri_scale_index(groups, row, group)] = *scales++;
    if (first + count < matrix.rows) return TRITIUM_OK;

    matrix.scales = writer->scales;
    TRI_TRY(tri_scales_check(&matrix, error));
    TRI_TRY(pad(writer, writer->written, error));
    TRI_TRY(emit(writer, writer->scales, tri_scale_bytes(&matrix), error));
    free(writer->scales);
    writer->scales = NULL;
    return end_tensor(writer, error);
}

static tritium_status finish(tri_trit_writer *writer, tritium_error *error) {
    entry *entries = writer->entries;
    if (writer->current < writer->count)
        return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT, "%s is not complete",
                        entries[writer->current].tensor.name);
    TRI_TRY(tri_named_sort(entries, writer->count, sizeof *entries, error));

    tri_buffer header = {0};
    tritium_status status = build_header(writer, &header, error);
    if (status == TRITIUM_OK)
        status = tri_output_patch(writer->output, 0, header.data, header.size, error);
    tri_buffer_free(&header);
    return status;
}

tritium_status tri_trit_writer_close(tri_trit_writer *writer, tritium_status status,
                                     tritium_error *error) {
    if (!writer) return status;
    if (status == TRITIUM_OK) status = finish(writer, error);
    status = tri_output_close(writer->output, status, error);
    XXH3_freeState(writer->hash);
    free(writer->scales);
    free(writer->entries);
    free(writer);
    return status;
}
