#include "convert/gguf/header.h"

static void append_u32(tri_buffer *buffer, uint32_t value) {
    tri_buffer_append(buffer, &value, sizeof value);
}

static void append_u64(tri_buffer *buffer, uint64_t value) {
    tri_buffer_append(buffer, &value, sizeof value);
}

static void append_text(tri_buffer *buffer, const char *text, size_t size) {
    append_u64(buffer, size);
    tri_buffer_append(buffer, text, size);
}

// Returns the buffer that the value goes to.
static tri_buffer *begin_entry(tri_gguf_header *header, const char *key, tri_gguf_kind kind) {
    header->entry_count++;
    append_text(&header->entries, key, strlen(key));
    append_u32(&header->entries, kind);
    return &header->entries;
}

void tri_gguf_put_text(tri_gguf_header *header, const char *key, const char *text, size_t size) {
    append_text(begin_entry(header, key, TRI_GGUF_STRING), text, size);
}

void tri_gguf_put_string(tri_gguf_header *header, const char *key, const char *string) {
    tri_gguf_put_text(header, key, string, strlen(string));
}

void tri_gguf_put_u32(tri_gguf_header *header, const char *key, size_t value) {
    append_u32(begin_entry(header, key, TRI_GGUF_U32), (uint32_t)value);
}

void tri_gguf_put_i32(tri_gguf_header *header, const char *key, int32_t value) {
    append_u32(begin_entry(header, key, TRI_GGUF_I32), (uint32_t)value);
}

void tri_gguf_put_f32(tri_gguf_header *header, const char *key, float value) {
    append_u32(begin_entry(header, key, TRI_GGUF_F32), tri_f32_bits(value));
}

void tri_gguf_put_bool(tri_gguf_header *header, const char *key, bool value) {
    begin_entry(header, key, TRI_GGUF_BOOL);
    tri_gguf_put_bool_item(header, value);
}

void tri_gguf_put_array(tri_gguf_header *header, const char *key, tri_gguf_kind kind,
                        size_t count) {
    append_u32(begin_entry(header, key, TRI_GGUF_ARRAY), kind);
    append_u64(&header->entries, count);
}

void tri_gguf_put_text_item(tri_gguf_header *header, const char *text, size_t size) {
    append_text(&header->entries, text, size);
}

void tri_gguf_put_bool_item(tri_gguf_header *header, bool value) {
    const uint8_t byte = value;
    tri_buffer_append(&header->entries, &byte, 1);
}

void tri_gguf_put_word_item(tri_gguf_header *header, uint32_t bits) {
    append_u32(&header->entries, bits);
}

void tri_gguf_put_tensor(tri_gguf_header *header, const char *name, uint32_t type,
                         const tri_shape *shape, uint64_t bytes) {
    header->tensor_count++;
    append_text(&header->tensors, name, strlen(name));
    append_u32(&header->tensors, (uint32_t)shape->ndim);
    for (size_t i = shape->ndim; i-- > 0;) append_u64(&header->tensors, shape->dims[i]);
    append_u32(&header->tensors, type);
    append_u64(&header->tensors, header->data_bytes);
    header->data_bytes += bytes + -bytes % TRI_GGUF_ALIGNMENT;
}

tritium_status tri_gguf_header_write(const tri_gguf_header *header, tri_output *output,
                                     tritium_error *error) {
    if (header->entries.failed || header->tensors.failed)
        return TRI_NO_MEMORY(error, "the GGUF header");
    const struct {
        char magic[4];
        uint32_t version;
        uint64_t tensors, entries;
    } start = {{'G', 'G', 'U', 'F'}, 3, header->tensor_count, header->entry_count};
    TRI_TRY(tri_output_write(output, &start, sizeof start, error));
    TRI_TRY(tri_output_write(output, header->entries.data, header->entries.size, error));
    TRI_TRY(tri_output_write(output, header->tensors.data, header->tensors.size, error));
    return tri_gguf_align(output, error);
}

void tri_gguf_header_free(tri_gguf_header *header) {
    tri_buffer_free(&header->entries);
    tri_buffer_free(&header->tensors);
}

tritium_status tri_gguf_align(tri_output *output, tritium_error *error) {
    return tri_output_zeros(output, (size_t)(-tri_output_size(output) % TRI_GGUF_ALIGNMENT), error);
}
