#include "convert/gguf/container.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/size.h"

#define CUT_OFF(error, where) \
    TRI_FAIL(error, TRITIUM_BAD_FILE, "the file is cut off in %s; download it again", where)

static const uint8_t ITEM_BYTES[] = {
    [TRI_GGUF_U8] = 1,     [TRI_GGUF_I8] = 1,  [TRI_GGUF_U16] = 2, [TRI_GGUF_I16] = 2,
    [TRI_GGUF_U32] = 4,    [TRI_GGUF_I32] = 4, [TRI_GGUF_F32] = 4, [TRI_GGUF_BOOL] = 1,
    [TRI_GGUF_U64] = 8,    [TRI_GGUF_I64] = 8, [TRI_GGUF_F64] = 8,
    [TRI_GGUF_STRING] = 8, // at least: its length
    [TRI_GGUF_ARRAY] = 12, // at least: its kind and count
};

tri_span tri_gguf_read_text(tri_reader *items) {
    const uint64_t size = tri_read_u64(items);
    const char *data = (const char *)tri_read_bytes(items, size);
    return data ? (tri_span){data, (size_t)size} : (tri_span){"", 0};
}

double tri_gguf_read_number(tri_reader *items, tri_gguf_kind kind) {
    switch (kind) {
    case TRI_GGUF_U8:
    case TRI_GGUF_BOOL: return tri_read_u8(items);
    case TRI_GGUF_I8: return (int8_t)tri_read_u8(items);
    case TRI_GGUF_U16: return tri_read_u16(items);
    case TRI_GGUF_I16: return (int16_t)tri_read_u16(items);
    case TRI_GGUF_U32: return tri_read_u32(items);
    case TRI_GGUF_I32: return (int32_t)tri_read_u32(items);
    case TRI_GGUF_U64: return (double)tri_read_u64(items);
    case TRI_GGUF_I64: return (double)(int64_t)tri_read_u64(items);
    case TRI_GGUF_F32: return tri_read_f32(items);
    case TRI_GGUF_F64: return tri_read_f64(items);
    default: return NAN;
    }
}

// An entry begins with its key, so this also compares a bare key with an entry.
static int by_key(const void *a, const void *b) {
    return tri_span_compare(*(const tri_span *)a, *(const tri_span *)b);
}

const tri_gguf_entry *tri_gguf_find_span(const tri_gguf *file, tri_span key) {
    if (file->entry_count == 0) return NULL;
    return bsearch(&key, file->entries, file->entry_count, sizeof *file->entries, by_key);
}

const tri_gguf_entry *tri_gguf_find(const tri_gguf *file, const char *key) {
    return tri_gguf_find_span(file, tri_span_of(key));
}

tritium_status tri_gguf_get_text(const tri_gguf *file, const char *key, tri_span *value,
                                 tritium_error *error) {
    const tri_gguf_entry *entry = tri_gguf_find(file, key);
    if (!entry) return TRITIUM_OK;
    if (entry->is_array || entry->kind != TRI_GGUF_STRING)
        return TRI_FAIL(error, TRITIUM_BAD_FILE, "%s is not a string", key);
    tri_reader items = entry->items;
    *value = tri_gguf_read_text(&items);
    return TRITIUM_OK;
}

tritium_status tri_gguf_get_number(const tri_gguf *file, const char *key, double *value,
                                   tritium_error *error) {
    const tri_gguf_entry *entry = tri_gguf_find(file, key);
    if (!entry) return TRITIUM_OK;
    tri_reader items = entry->items;
    const double number = tri_gguf_read_number(&items, entry->kind);
    if (entry->is_array || !isfinite(number))
        return TRI_FAIL(error, TRITIUM_BAD_FILE, "%s is not one finite number", key);
    *value = number;
    return TRITIUM_OK;
}

tritium_status tri_gguf_get_integer(const tri_gguf *file, const char *key, int64_t *value,
                                    tritium_error *error) {
    if (!tri_gguf_find(file, key)) return TRITIUM_OK;
    double number = 0;
    TRI_TRY(tri_gguf_get_number(file, key, &number, error));
    if (number < 0 || number > UINT32_MAX || number != floor(number))
        return TRI_FAIL(error, TRITIUM_BAD_FILE, "%s is %g, not a whole number below 2^32", key,
                        number);
    *value = (int64_t)number;
    return TRITIUM_OK;
}

// NOLINTNEXTLINE(misc-no-recursion): at most TRI_GGUF_MAX_NESTING deep
static tritium_status skip_items(tri_reader *reader, tri_span key, uint32_t kind, uint64_t count,
                                 int depth, tritium_error *error) {
    if (kind >= TRI_COUNT(ITEM_BYTES))
        return TRI_FAIL(error, TRITIUM_BAD_FILE, "%.*s has the unknown value type %" PRIu32,
                        TRI_SPAN_SHOWN(key), kind);
    if (depth > TRI_GGUF_MAX_NESTING)
        return TRI_FAIL(error, TRITIUM_BAD_FILE, "%.*s nests arrays more than %d deep",
                        TRI_SPAN_SHOWN(key), TRI_GGUF_MAX_NESTING);
    if (count > (reader->size - reader->offset) / ITEM_BYTES[kind])
        return CUT_OFF(error, "its metadata");

    if (kind == TRI_GGUF_STRING) {
        for (uint64_t i = 0; i < count && !reader->overrun; i++) tri_gguf_read_text(reader);
    } else if (kind == TRI_GGUF_ARRAY) {
        for (uint64_t i = 0; i < count; i++) {
            const uint32_t inner = tri_read_u32(reader);
            TRI_TRY(skip_items(reader, key, inner, tri_read_u64(reader), depth + 1, error));
        }
    } else {
        tri_read_bytes(reader, count * ITEM_BYTES[kind]);
    }
    return reader->overrun ? CUT_OFF(error, "its metadata") : TRITIUM_OK;
}

static tritium_status parse_entry(tri_reader *reader, tri_gguf_entry *entry, tritium_error *error) {
    entry->key = tri_gguf_read_text(reader);
    uint32_t kind = tri_read_u32(reader);
    uint64_t count = 1;
    entry->is_array = kind == TRI_GGUF_ARRAY;
    if (entry->is_array) {
        kind = tri_read_u32(reader);
        count = tri_read_u64(reader);
    }
    const size_t start = reader->offset;
    TRI_TRY(skip_items(reader, entry->key, kind, count, 1, error));
    entry->kind = (tri_gguf_kind)kind;
    entry->count = (size_t)count;
    entry->items = (tri_reader){.data = reader->data + start, .size = reader->offset - start};
    return TRITIUM_OK;
}

static tritium_status sort_entries(tri_gguf *file, tritium_error *error) {
    qsort(file->entries, file->entry_count, sizeof *file->entries, by_key);
    for (size_t i = 1; i < file->entry_count; i++)
        if (by_key(&file->entries[i - 1], &file->entries[i]) == 0)
            return TRI_FAIL(error, TRITIUM_BAD_FILE, "key %.*s appears twice",
                            TRI_SPAN_SHOWN(file->entries[i].key));
    return TRITIUM_OK;
}

static tritium_status parse_tensor(tri_reader *reader, tri_gguf_tensor *tensor,
                                   tritium_error *error) {
    const tri_span name = tri_gguf_read_text(reader);
    tensor->dim_count = tri_read_u32(reader);
    if (reader->overrun) return CUT_OFF(error, "its table of tensors");
    if (name.size > TRI_GGUF_MAX_NAME || memchr(name.data, 0, name.size))
        return TRI_FAIL(error, TRITIUM_BAD_FILE,
                        "the name of tensor %.*s holds a NUL or is over %d bytes long",
                        TRI_SPAN_SHOWN(name), TRI_GGUF_MAX_NAME);
    memcpy(tensor->name, name.data, name.size);
    if (tensor->dim_count < 1 || tensor->dim_count > TRI_GGUF_MAX_DIMS)
        return TRI_FAIL(error, TRITIUM_BAD_FILE,
                        "tensor %s has %" PRIu32 " dimensions, not 1 to %d", tensor->name,
                        tensor->dim_count, TRI_GGUF_MAX_DIMS);

    tensor->cols = tri_read_u64(reader);
    tensor->rows = 1;
    bool fits = true;
    for (uint32_t i = 1; i < tensor->dim_count; i++)
        fits &= tri_checked_mul(tensor->rows, tri_read_u64(reader), &tensor->rows);
    tensor->type = tri_read_u32(reader);
    tensor->offset = tri_read_u64(reader);
    if (reader->overrun) return CUT_OFF(error, "its table of tensors");
    if (!fits || tensor->rows > INT32_MAX || tensor->cols > INT32_MAX)
        return TRI_FAIL(error, TRITIUM_BAD_FILE, "tensor %s has 2^31 or more rows or columns",
                        tensor->name);
    return TRITIUM_OK;
}

static int by_offset(const void *a, const void *b) {
    const uint64_t x = ((const tri_gguf_tensor *)a)->offset;
    const uint64_t y = ((const tri_gguf_tensor *)b)->offset;
    return (x > y) - (x < y);
}

// A tensor begins with its name, so this also compares a bare name with a tensor.
static int by_name(const void *a, const void *b) {
    return strcmp(a, b);
}

const tri_gguf_tensor *tri_gguf_find_tensor(const tri_gguf *file, const char *name) {
    return bsearch(name, file->tensors, file->tensor_count, sizeof *file->tensors, by_name);
}

tritium_status tri_gguf_sort_tensors(tri_gguf *file, tritium_error *error) {
    qsort(file->tensors, file->tensor_count, sizeof *file->tensors, by_name);
    for (size_t i = 1; i < file->tensor_count; i++) {
        const tri_gguf_tensor *a = &file->tensors[i - 1], *b = &file->tensors[i];
        if (by_name(a, b) != 0) continue;
        if (a->part == 0)
            return TRI_FAIL(error, TRITIUM_BAD_FILE, "tensor %s appears twice", a->name);
        return TRI_FAIL(error, TRITIUM_BAD_FILE,
                        "tensor %s appears twice, in parts %zu and %zu; download them again",
                        a->name, tri_min(a->part, b->part), tri_max(a->part, b->part));
    }
    return TRITIUM_OK;
}

// The table gives no lengths, so each tensor may extend up to the next one.
static tritium_status place_tensors(const tri_reader *reader, tri_gguf *file,
                                    tritium_error *error) {
    int64_t alignment = TRI_GGUF_ALIGNMENT;
    TRI_TRY(tri_gguf_get_integer(file, "general.alignment", &alignment, error));
    // The specification asks for a multiple of 8, and llama.cpp for a power of two.
    if (alignment == 0 || (alignment % 8 != 0 && (alignment & (alignment - 1)) != 0))
        return TRI_FAIL(error, TRITIUM_BAD_FILE,
                        "general.alignment is %" PRId64 ", not a multiple of 8", alignment);
    const size_t start = tri_min(tri_round_up(reader->offset, (size_t)alignment), reader->size);

    qsort(file->tensors, file->tensor_count, sizeof *file->tensors, by_offset);
    size_t end = reader->size - start;
    for (size_t i = file->tensor_count; i-- > 0;) {
        tri_gguf_tensor *tensor = &file->tensors[i];
        if (tensor->offset % (uint64_t)alignment != 0)
            return TRI_FAIL(error, TRITIUM_BAD_FILE,
                            "tensor %s is not aligned to %" PRId64
                            " bytes: the file is damaged; download it again",
                            tensor->name, alignment);
        if (tensor->offset > end) return CUT_OFF(error, "its tensors");
        tensor->data = reader->data + start + tensor->offset;
        tensor->room = end - (size_t)tensor->offset;
        end = (size_t)tensor->offset;
    }
    return tri_gguf_sort_tensors(file, error);
}

tritium_status tri_gguf_parse(const void *bytes, size_t size, tri_gguf *file,
                              tritium_error *error) {
    *file = (tri_gguf){0};
    tri_reader reader = {.data = bytes, .size = size};
    const uint8_t *magic = tri_read_bytes(&reader, 4);
    const uint32_t version = tri_read_u32(&reader);
    const uint64_t tensors = tri_read_u64(&reader);
    const uint64_t entries = tri_read_u64(&reader);
    if (!magic || memcmp(magic, "GGUF", 4) != 0)
        return TRI_FAIL(error, TRITIUM_BAD_FILE, "not a GGUF file");
    if (reader.overrun) return CUT_OFF(error, "its header");
    if (version != 2 && version != 3)
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                        "GGUF version %" PRIu32 " is not read, only little-endian versions 2 and 3",
                        version);
    if (tensors > TRI_GGUF_MAX_TENSORS || entries > TRI_GGUF_MAX_KEYS)
        return TRI_FAIL(error, TRITIUM_BAD_FILE,
                        "the header counts %" PRIu64 " tensors and %" PRIu64
                        " keys; the limits are %d and %d",
                        tensors, entries, TRI_GGUF_MAX_TENSORS, TRI_GGUF_MAX_KEYS);

    file->entries = tri_alloc((size_t)entries, sizeof *file->entries);
    file->tensors = tri_alloc((size_t)tensors, sizeof *file->tensors);
    if (!file->entries || !file->tensors) return TRI_NO_MEMORY(error, "the GGUF header");
    for (; file->entry_count < entries; file->entry_count++)
        TRI_TRY(parse_entry(&reader, &file->entries[file->entry_count], error));
    TRI_TRY(sort_entries(file, error));
    for (; file->tensor_count < tensors; file->tensor_count++)
        TRI_TRY(parse_tensor(&reader, &file->tensors[file->tensor_count], error));
    return place_tensors(&reader, file, error);
}

tritium_status tri_gguf_join(tri_gguf *whole, tri_gguf *part, size_t number, tritium_error *error) {
    for (size_t i = 0; i < part->tensor_count; i++) part->tensors[i].part = number;
    if (number == 1) {
        *whole = *part;
        *part = (tri_gguf){0};
    }
    if (part->tensor_count == 0) return TRITIUM_OK;
    const size_t count = whole->tensor_count + part->tensor_count;
    if (count > TRI_GGUF_MAX_TENSORS)
        return TRI_FAIL(error, TRITIUM_BAD_FILE, "the parts hold over %d tensors",
                        TRI_GGUF_MAX_TENSORS);
    tri_gguf_tensor *tensors = tri_resize(whole->tensors, count, sizeof *tensors);
    if (!tensors) return TRI_NO_MEMORY(error, "the GGUF header");
    memcpy(tensors + whole->tensor_count, part->tensors, part->tensor_count * sizeof *tensors);
    whole->tensors = tensors;
    whole->tensor_count = count;
    return TRITIUM_OK;
}

void tri_gguf_free(tri_gguf *file) {
    free(file->entries);
    free(file->tensors);
    *file = (tri_gguf){0};
}
