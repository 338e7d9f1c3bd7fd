// Builds the header of a GGUF file. Start from {0}; running out of memory is reported on writing.
#pragma once

#include "convert/gguf/container.h"
#include "format/tensor.h"
#include "os/file.h"

typedef struct tri_gguf_header {
    tri_buffer entries, tensors;
    uint64_t entry_count, tensor_count;
    uint64_t data_bytes; // of the tensors so far, each padded to the alignment
} tri_gguf_header;

void tri_gguf_put_text(tri_gguf_header *header, const char *key, const char *text, size_t size);
void tri_gguf_put_string(tri_gguf_header *header, const char *key, const char *string);
void tri_gguf_put_u32(tri_gguf_header *header, const char *key, size_t value);
void tri_gguf_put_i32(tri_gguf_header *header, const char *key, int32_t value);
void tri_gguf_put_f32(tri_gguf_header *header, const char *key, float value);
void tri_gguf_put_bool(tri_gguf_header *header, const char *key, bool value);

// Follow it with `count` items: strings, flags, or numbers of four bytes.
void tri_gguf_put_array(tri_gguf_header *header, const char *key, tri_gguf_kind kind, size_t count);
void tri_gguf_put_text_item(tri_gguf_header *header, const char *text, size_t size);
void tri_gguf_put_bool_item(tri_gguf_header *header, bool value);
void tri_gguf_put_word_item(tri_gguf_header *header, uint32_t bits);

// Tensors' data must follow in the order in which they were put.
void tri_gguf_put_tensor(tri_gguf_header *header, const char *name, uint32_t type,
                         const tri_shape *shape, uint64_t bytes);

tritium_status tri_gguf_header_write(const tri_gguf_header *header, tri_output *output,
                                     tritium_error *error);
void tri_gguf_header_free(tri_gguf_header *header);

// Ends a tensor's data.
tritium_status tri_gguf_align(tri_output *output, tritium_error *error);
