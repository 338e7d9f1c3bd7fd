// The GGUF container: typed metadata, then a table of tensors. Knows nothing about models.
#pragma once

#include "base/reader.h"
#include "text/span.h"
#include "tritium.h"

enum {
    TRI_GGUF_ALIGNMENT = 32, // of tensor data, unless general.alignment says otherwise
    TRI_GGUF_MAX_KEYS = 1 << 12,
    TRI_GGUF_MAX_TENSORS = 1 << 16,
    TRI_GGUF_MAX_NAME = 127,
    TRI_GGUF_MAX_DIMS = 4,
    TRI_GGUF_MAX_NESTING = 8, // of arrays
};

typedef enum tri_gguf_kind {
    TRI_GGUF_U8,
    TRI_GGUF_I8,
    TRI_GGUF_U16,
    TRI_GGUF_I16,
    TRI_GGUF_U32,
    TRI_GGUF_I32,
    TRI_GGUF_F32,
    TRI_GGUF_BOOL,
    TRI_GGUF_STRING,
    TRI_GGUF_ARRAY,
    TRI_GGUF_U64,
    TRI_GGUF_I64,
    TRI_GGUF_F64,
} tri_gguf_kind;

// `count` items, which are known to lie within `items`. A scalar is one item.
typedef struct tri_gguf_entry {
    tri_span key;
    tri_gguf_kind kind;
    bool is_array;
    size_t count;
    tri_reader items;
} tri_gguf_entry;

typedef struct tri_gguf_tensor {
    char name[TRI_GGUF_MAX_NAME + 1];
    uint32_t type;
    uint32_t dim_count;
    uint64_t rows, cols; // every dimension but the innermost counts as rows
    uint64_t offset;
    const uint8_t *data;
    size_t room; // bytes up to the next tensor, or to the end of the file
    size_t part; // of a split file, from 1; else 0
} tri_gguf_tensor;

// Points into the bytes that it was parsed from.
typedef struct tri_gguf {
    tri_gguf_entry *entries; // sorted by key
    size_t entry_count;
    tri_gguf_tensor *tensors; // sorted by name
    size_t tensor_count;
} tri_gguf;

// Release `*file` with tri_gguf_free, also after a failure.
tritium_status tri_gguf_parse(const void *bytes, size_t size, tri_gguf *file, tritium_error *error);
void tri_gguf_free(tri_gguf *file);

// Appends the tensors of part `number` to `whole`, and moves the first part's keys there. Sort the
// tensors after the last part; sorting refuses a repeated name.
tritium_status tri_gguf_join(tri_gguf *whole, tri_gguf *part, size_t number, tritium_error *error);
tritium_status tri_gguf_sort_tensors(tri_gguf *file, tritium_error *error);

// NULL when the file has none of that name.
const tri_gguf_entry *tri_gguf_find(const tri_gguf *file, const char *key);
const tri_gguf_entry *tri_gguf_find_span(const tri_gguf *file, tri_span key);
const tri_gguf_tensor *tri_gguf_find_tensor(const tri_gguf *file, const char *name);

// The next item of an entry, through a copy of its `items`.
tri_span tri_gguf_read_text(tri_reader *items);
double tri_gguf_read_number(tri_reader *items, tri_gguf_kind kind);

// These leave `*value` alone when the key is absent, and fail when it holds another kind of value.
tritium_status tri_gguf_get_text(const tri_gguf *file, const char *key, tri_span *value,
                                 tritium_error *error);
tritium_status tri_gguf_get_number(const tri_gguf *file, const char *key, double *value,
                                   tritium_error *error);
tritium_status tri_gguf_get_integer(const tri_gguf *file, const char *key, int64_t *value,
                                    tritium_error *error); // from 0 to 2^32 - 1
