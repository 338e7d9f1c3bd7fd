#include "convert/safetensors.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/reader.h"
#include "base/sniff.h"

// 0 for a type that is unknown, or narrower than a byte.
static size_t element_size(const char *dtype) {
    static const struct {
        const char *name;
        size_t size;
    } TYPES[] = {{"BOOL", 1}, {"U8", 1},  {"I8", 1},  {"F8_E4M3", 1}, {"F8_E5M2", 1},
                 {"U16", 2},  {"I16", 2}, {"F16", 2}, {"BF16", 2},    {"U32", 4},
                 {"I32", 4},  {"F32", 4}, {"U64", 8}, {"I64", 8},     {"F64", 8}};
    for (size_t i = 0; i < TRI_COUNT(TYPES); i++)
        if (strcmp(dtype, TYPES[i].name) == 0) return TYPES[i].size;
    return 0;
}

bool tri_safetensor_float_type(const tri_safetensor *tensor, tri_float_type *type) {
    for (*type = TRI_F32; *type <= TRI_F16; ++*type)
        if (strcmp(tensor->dtype, tri_dtype_name(tri_dtype_from_float(*type))) == 0) return true;
    *type = TRI_F32;
    return false;
}

static bool read_size(const json_t *array, size_t index, uint64_t *size) {
    const json_t *value = json_array_get(array, index);
    *size = (uint64_t)json_integer_value(value);
    return json_is_integer(value) && json_integer_value(value) >= 0;
}

// Multiplies `*bytes` by each dimension.
static bool read_shape(const json_t *dims, tri_shape *shape, uint64_t *bytes) {
    if (!json_is_array(dims) || json_array_size(dims) > TRI_MAX_DIMS) return false;
    shape->ndim = json_array_size(dims);
    for (size_t i = 0; i < shape->ndim; i++) {
        uint64_t dim;
        if (!read_size(dims, i, &dim) || dim > UINT32_MAX || !tri_checked_mul(*bytes, dim, bytes))
            return false;
        shape->dims[i] = (uint32_t)dim;
    }
    return true;
}

static tritium_status read_entry(const json_t *entry, const uint8_t *data, size_t data_size,
                                 tri_safetensor *tensor, tritium_error *error) {
    const json_t *offsets = json_object_get(entry, "data_offsets");
    uint64_t begin, end;
    tensor->dtype = json_string_value(json_object_get(entry, "dtype"));
    if (!tensor->dtype || json_array_size(offsets) != 2 || !read_size(offsets, 0, &begin) ||
        !read_size(offsets, 1, &end) || begin > end)
        return TRI_FAIL(error, TRITIUM_BAD_FILE, "%s needs a dtype and two ascending data_offsets",
                        tensor->name);
    uint64_t bytes = element_size(tensor->dtype);
    if (!bytes)
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED, "%s has the type %s, which is not supported",
                        tensor->name, tensor->dtype);
    if (!read_shape(json_object_get(entry, "shape"), &tensor->shape, &bytes) ||
        bytes != end - begin)
        return TRI_FAIL(error, TRITIUM_BAD_FILE,
                        "%s needs a shape of at most %d dimensions that fills its %" PRIu64
                        " bytes",
                        tensor->name, TRI_MAX_DIMS, end - begin);
    if (end > data_size)
        return TRI_FAIL(error, TRITIUM_BAD_FILE, "cut off before the end of %s; download it again",
                        tensor->name);
    tensor->data = data + begin;
    tensor->size = (size_t)bytes;
    return TRITIUM_OK;
}

static int compare_offsets(const void *a, const void *b) {
    const tri_safetensor *first = a, *second = b;
    if (first->data != second->data) return first->data < second->data ? -1 : 1;
    return (first->size > second->size) - (first->size < second->size);
}

static tritium_status check_tiling(tri_safetensors *file, const uint8_t *data, size_t data_size,
                                   tritium_error *error) {
    qsort(file->tensors, file->count, sizeof *file->tensors, compare_offsets);
    size_t end = 0;
    for (size_t i = 0; i < file->count; end += file->tensors[i++].size)
        if (file->tensors[i].data != data + end)
            return TRI_FAIL(error, TRITIUM_BAD_FILE, "%s overlaps another tensor or follows a gap",
                            file->tensors[i].name);
    if (end == data_size) return TRITIUM_OK;
    return TRI_FAIL(error, TRITIUM_BAD_FILE, "%zu bytes follow its last tensor; download it again",
                    data_size - end);
}

static tritium_status read_file(tri_reader *reader, tri_safetensors *file, tritium_error *error) {
    const uint64_t header_size = tri_read_u64(reader);
    if (header_size > TRI_MAX_SAFETENSORS_HEADER || (header_size < 2 && !reader->overrun))
        return TRI_FAIL(error, TRITIUM_BAD_FILE,
                        "not a safetensors file: its header would have %" PRIu64
                        " bytes, where the limit is %d; download it again",
                        header_size, TRI_MAX_SAFETENSORS_HEADER);
    const uint8_t *header = tri_read_bytes(reader, header_size);
    if (!header)
        return TRI_FAIL(error, TRITIUM_BAD_FILE, "cut off in its header; download it again");
    TRI_TRY(tri_json_parse(header, (size_t)header_size, "its header", &file->header, error));
    if (!json_is_object(file->header) || json_object_size(file->header) > TRI_MAX_TENSORS)
        return TRI_FAIL(error, TRITIUM_BAD_FILE, "its header must list at most %d tensors by name",
                        TRI_MAX_TENSORS);

    file->tensors = tri_alloc(json_object_size(file->header), sizeof *file->tensors);
    if (!file->tensors) return TRI_NO_MEMORY(error, "the list of tensors");
    const uint8_t *data = reader->data + reader->offset;
    const size_t data_size = reader->size - reader->offset;
    const char *name;
    json_t *entry;
    json_object_foreach (file->header, name, entry) {
        if (strcmp(name, "__metadata__") == 0) {
            file->metadata = json_is_object(entry) ? entry : NULL;
            continue;
        }
        tri_safetensor *tensor = &file->tensors[file->count++];
        tensor->name = name;
        TRI_TRY(read_entry(entry, data, data_size, tensor, error));
    }
    TRI_TRY(check_tiling(file, data, data_size, error));
    return tri_named_sort(file->tensors, file->count, sizeof *file->tensors, error);
}

tritium_status tri_safetensors_parse(const void *bytes, size_t size, const char *name,
                                     tri_safetensors *file, tritium_error *error) {
    *file = (tri_safetensors){0};
    tri_reader reader = {.data = bytes, .size = size};
    const tritium_status status = read_file(&reader, file, error);
    if (status == TRITIUM_OK) return status;
    // Only after parsing has failed, since a valid header's length can begin like a byte order
    // mark.
    const char *wrong_file = reader.offset <= 8 ? tri_describe_wrong_file(bytes, size) : NULL;
    if (wrong_file) return TRI_FAIL(error, TRITIUM_BAD_FILE, "%s is %s", name, wrong_file);
    tri_error_prefix(error, "%s", name);
    return status;
}

void tri_safetensors_free(tri_safetensors *file) {
    free(file->tensors);
    json_decref(file->header);
    *file = (tri_safetensors){0};
}

const tri_safetensor *tri_safetensors_find(const tri_safetensors *file, const char *name) {
    return tri_named_find(file->tensors, file->count, sizeof *file->tensors, name);
}
