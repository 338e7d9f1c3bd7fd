// Parses a .trit header. Afterwards every tensor lies inside the file, and overlaps no other.
#include <inttypes.h>
#include <stdlib.h>
#include <xxhash.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/reader.h"
#include "base/sniff.h"
#include "format/rules.h"

// A record as it is in the file, before any check.
typedef struct record {
    const uint8_t *name;
    size_t name_length;
    uint8_t dtype, ndim, scaling, reserved;
    uint32_t dims[TRI_MAX_DIMS];
    float scale;
    uint32_t flags;
    uint64_t offset, size, checksum;
} record;

static record read_record(tri_reader *reader, uint32_t version) {
    record raw = {.name_length = tri_read_u16(reader)};
    raw.name = tri_read_bytes(reader, raw.name_length);
    raw.dtype = tri_read_u8(reader);
    raw.ndim = tri_read_u8(reader);
    raw.scaling = tri_read_u8(reader);
    raw.reserved = tri_read_u8(reader);
    for (size_t i = 0; i < tri_min(raw.ndim, TRI_MAX_DIMS); i++) raw.dims[i] = tri_read_u32(reader);
    raw.scale = tri_read_f32(reader);
    raw.flags = tri_read_u32(reader);
    raw.offset = tri_read_u64(reader);
    raw.size = tri_read_u64(reader);
    if (version >= 2) raw.checksum = tri_read_u64(reader);
    return raw;
}

static tritium_status header_cut_off(const tri_trit *file, tritium_error *error) {
    return TRI_FAIL(error, TRITIUM_BAD_FILE, "cut off in its header, after %zu bytes", file->size);
}

static tritium_status read_preamble(tri_trit *file, tri_reader *reader, tritium_error *error) {
    tri_read_bytes(reader, sizeof TRI_TRIT_MAGIC - 1);
    file->version = tri_read_u32(reader);
    const uint32_t flags = tri_read_u32(reader);
    if (reader->overrun) return header_cut_off(file, error);
    if (file->version < 1 || file->version > TRI_TRIT_VERSION)
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                        "this is version %" PRIu32 " of the format, and only 1 and 2 can be read",
                        file->version);
    if (flags) return TRI_FAIL(error, TRITIUM_UNSUPPORTED, "unknown flags 0x%" PRIx32, flags);

    file->checksum = tri_read_u64(reader);
    file->config_size = tri_read_u32(reader);
    if (file->config_size > TRI_MAX_CONFIG)
        return TRI_FAIL(error, TRITIUM_BAD_FILE, "its config has %zu bytes, and the limit is %d",
                        file->config_size, TRI_MAX_CONFIG);
    file->config = (const char *)tri_read_bytes(reader, file->config_size);
    file->tensor_count = tri_read_u32(reader);
    if (file->tensor_count > TRI_MAX_TENSORS)
        return TRI_FAIL(error, TRITIUM_BAD_FILE, "it has %zu tensors, and the limit is %d",
                        file->tensor_count, TRI_MAX_TENSORS);
    return TRITIUM_OK;
}

// Finds the payload and checks the header's checksum, before any record is trusted.
static tritium_status measure_header(tri_trit *file, tri_reader reader, size_t *name_bytes,
                                     tritium_error *error) {
    for (size_t i = 0; i < file->tensor_count && !reader.overrun; i++)
        *name_bytes += read_record(&reader, file->version).name_length + 1;
    file->payload_offset = tri_round_up(reader.offset, TRI_TRIT_ALIGNMENT);
    if (reader.overrun || file->payload_offset > file->size) return header_cut_off(file, error);
    if (file->version >= 2 &&
        file->checksum !=
            XXH3_64bits(file->data + TRI_CHECKSUM_END, file->payload_offset - TRI_CHECKSUM_END))
        return TRI_FAIL(error, TRITIUM_BAD_FILE, "corrupt: its header fails its checksum");
    return TRITIUM_OK;
}

static tritium_status parse_record(const tri_trit *file, const record *raw, const char *name,
                                   tri_tensor *tensor, tritium_error *error) {
    if (strlen(name) != raw->name_length)
        return TRI_FAIL(error, TRITIUM_BAD_FILE, "a tensor's name holds a NUL");
    if (raw->dtype > (file->version == 1 ? TRI_DTYPE_BF16 : TRI_DTYPE_BYTES))
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED, "%s has the unknown type %d", name, raw->dtype);
    if (raw->scaling > (file->version == 1 ? 0 : TRI_MAX_GROUP / TRI_BEAT_COLS))
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED, "%s has the unknown scaling %d", name,
                        raw->scaling);
    if (raw->reserved || raw->flags)
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED, "%s has unknown flags", name);
    if (raw->ndim > TRI_MAX_DIMS)
        return TRI_FAIL(error, TRITIUM_BAD_FILE, "%s cannot have %d dimensions", name, raw->ndim);

    *tensor = (tri_tensor){.name = name,
                           .dtype = (tri_dtype)raw->dtype,
                           .shape.ndim = raw->ndim,
                           .scale = raw->scale,
                           .group = (size_t)raw->scaling * TRI_BEAT_COLS,
                           .size = (size_t)raw->size,
                           .checksum = raw->checksum};
    memcpy(tensor->shape.dims, raw->dims, sizeof raw->dims);
    TRI_TRY(tri_record_check(tensor, error));

    const size_t payload_size = file->size - file->payload_offset;
    if (raw->offset % TRI_TRIT_ALIGNMENT)
        return TRI_FAIL(error, TRITIUM_BAD_FILE, "%s does not start at a multiple of %d", name,
                        TRI_TRIT_ALIGNMENT);
    if (raw->offset > payload_size || raw->size > payload_size - raw->offset)
        return TRI_FAIL(error, TRITIUM_BAD_FILE, "cut off after %zu bytes, before the end of %s",
                        file->size, name);
    tensor->data = file->data + file->payload_offset + raw->offset;
    return TRITIUM_OK;
}

static int compare_offsets(const void *a, const void *b) {
    const uint8_t *first = ((const tri_tensor *)a)->data, *second = ((const tri_tensor *)b)->data;
    return (first > second) - (first < second);
}

// In version 2 the padded tensors tile the payload, so that a checksum covers every byte.
static tritium_status check_layout(const tri_trit *file, tritium_error *error) {
    const bool tiled = file->version >= 2;
    size_t end = file->payload_offset;
    for (size_t i = 0; i < file->tensor_count; i++) {
        const tri_tensor *tensor = &file->tensors[i];
        const size_t start = (size_t)((const uint8_t *)tensor->data - file->data);
        if (start < end || (tiled && start > end))
            return TRI_FAIL(error, TRITIUM_BAD_FILE, "%s %s", tensor->name,
                            start < end ? "overlaps another tensor" : "follows a gap");
        end = start + tri_round_up(tensor->size, TRI_TRIT_ALIGNMENT);
    }
    if (tiled && end != file->size)
        return TRI_FAIL(error, TRITIUM_BAD_FILE, "%s: it has %zu bytes and should have %zu",
                        end > file->size ? "cut off" : "corrupt", file->size, end);
    return TRITIUM_OK;
}

static tritium_status read_header(tri_trit *file, tritium_error *error) {
    tri_reader reader = {.data = file->data, .size = file->size};
    size_t name_bytes = 0;
    TRI_TRY(read_preamble(file, &reader, error));
    TRI_TRY(measure_header(file, reader, &name_bytes, error));

    file->tensors = tri_alloc(file->tensor_count, sizeof *file->tensors);
    file->names = tri_alloc(name_bytes, 1);
    if (!file->tensors || !file->names) return TRI_NO_MEMORY(error, "the list of tensors");
    char *name = file->names;
    for (size_t i = 0; i < file->tensor_count; i++) {
        const record raw = read_record(&reader, file->version);
        // The first pass measured the names, but the file may have been overwritten since.
        if (raw.name_length >= name_bytes - (size_t)(name - file->names))
            return header_cut_off(file, error);
        if (raw.name) memcpy(name, raw.name, raw.name_length);
        TRI_TRY(parse_record(file, &raw, name, &file->tensors[i], error));
        name += raw.name_length + 1;
    }

    qsort(file->tensors, file->tensor_count, sizeof *file->tensors, compare_offsets);
    TRI_TRY(check_layout(file, error));
    return tri_named_sort(file->tensors, file->tensor_count, sizeof *file->tensors, error);
}

tritium_status tri_trit_parse(const void *bytes, size_t size, const char *name, tri_trit *file,
                              tritium_error *error) {
    *file = (tri_trit){0};
    if (size == 0 || memcmp(bytes, TRI_TRIT_MAGIC, tri_min(size, sizeof TRI_TRIT_MAGIC - 1)) != 0) {
        const char *wrong_file = tri_describe_wrong_file(bytes, size);
        return TRI_FAIL(error, TRITIUM_BAD_FILE, "%s is %s", name,
                        wrong_file ? wrong_file : "not a .trit file; `tritium convert` makes one");
    }
    *file = (tri_trit){.path = tri_copy_string(name, strlen(name)), .data = bytes, .size = size};
    if (!file->path) return TRI_NO_MEMORY(error, "a path");
    const tritium_status status = tri_trit_explain(file, read_header(file, error), error);
    if (status != TRITIUM_OK) tri_trit_close(file);
    return status;
}

tritium_status tri_trit_open(const char *path, bool catch_sigbus, tri_trit *file,
                             tritium_error *error) {
    *file = (tri_trit){0};
    const tri_mapping_options options = {.watched = true, .catch_sigbus = catch_sigbus};
    tri_mapping mapping;
    TRI_TRY(tri_mapping_open_with(path, options, &mapping, error));
    tritium_status status = tri_trit_parse(mapping.data, mapping.size, path, file, error);
    if (status == TRITIUM_OK) {
        file->mapping = mapping;
        return TRITIUM_OK;
    }
    if (!tri_file_info_equal(mapping.opened, tri_mapping_stat(&mapping)))
        status = tri_file_changed(path, error);
    tri_mapping_close(&mapping);
    return status;
}

void tri_trit_close(tri_trit *file) {
    tri_mapping_close(&file->mapping);
    free(file->names);
    free(file->tensors);
    free(file->path);
    *file = (tri_trit){0};
}

const tri_tensor *tri_trit_find(const tri_trit *file, const char *name) {
    return tri_named_find(file->tensors, file->tensor_count, sizeof *file->tensors, name);
}

tritium_status tri_trit_explain(const tri_trit *file, tritium_status status, tritium_error *error) {
    if (status == TRITIUM_OK || !error) return status;
    const tritium_error cause = *error;
    const char *way_out = "";
    if (status == TRITIUM_BAD_FILE) way_out = "; download or convert it again";
    if (status == TRITIUM_UNSUPPORTED) way_out = "; a newer Tritium may read it";
    return TRI_FAIL(error, status, "%s: %s%s", file->path, cause.message, way_out);
}
