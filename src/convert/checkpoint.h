// A model on its way between formats. An importer fills one in and an exporter reads it, a few
// rows at a time, so memory stays bounded whatever the model's size.
#pragma once

#include "convert/inputs.h"
#include "convert/job.h"
#include "model/defaults.h"
#include "model/family.h"

typedef struct tri_stream tri_stream;

// Fills `rows`, which is zeroed and aligned, with `count` rows from `first` on: tri_row_bytes each,
// in Hugging Face's order, beats if ternary. Group scales follow the last row, as F16
// [count][groups]. Any range, in any order, from several threads at once.
typedef tritium_status tri_rows_fn(const tri_stream *stream, size_t first, size_t count, void *rows,
                                   tritium_error *error);

// A stream is a tensor that is decoded as its rows are asked for. A vector is one row.
struct tri_stream {
    tri_tensor tensor; // its `data` and `size` are only for `read`
    tri_rows_fn *read;
    const void *source; // for `read`, as is `argument`
    uint64_t argument;
    tri_slot slot; // set by tri_checkpoint_arrange
};

typedef struct tri_checkpoint {
    tri_buffer config_json; // Hugging Face's config.json
    tri_buffer tokenizer;   // compiled, with its chat template; empty when there is none
    tri_defaults defaults;  // sampling, and the stop tokens
    bool embeds;            // it is an embedding model
    tri_stream *streams;
    size_t stream_count;

    tri_inputs inputs;
    void *source; // whatever else the streams need, released by `close_source`
    void (*close_source)(void *source);

    tri_config config; // set by tri_checkpoint_arrange
} tri_checkpoint;

// An importer fills an empty checkpoint, which the caller frees even after a failure.
typedef tritium_status tri_import_fn(const char *path, const tri_job *job,
                                     tri_checkpoint *checkpoint, tritium_error *error);

// An exporter writes an arranged checkpoint through tri_output, and calls tri_inputs_confirm before
// closing it.
typedef tritium_status tri_export_fn(const tri_checkpoint *checkpoint, const char *path,
                                     const tri_job *job, tritium_error *error);

tri_checkpoint tri_checkpoint_empty(void);
void tri_checkpoint_free(tri_checkpoint *checkpoint);

// Copies the stream and its name.
tritium_status tri_checkpoint_add(tri_checkpoint *checkpoint, const tri_stream *stream,
                                  tritium_error *error);

// Runs between import and export. Parses the config, requires exactly the tensors that it calls for
// (a tied head's copy is compared and dropped), and puts them in the order of the forward pass.
tritium_status tri_checkpoint_arrange(tri_checkpoint *checkpoint, tritium_error *error);

// Of an arranged checkpoint; NULL when the model has none. `layer` is 0 outside the layers.
const tri_stream *tri_checkpoint_find(const tri_checkpoint *checkpoint, tri_role role,
                                      size_t layer);

// NULL when no tensor has group scales.
const tri_stream *tri_checkpoint_first_grouped(const tri_checkpoint *checkpoint);

// For an exporter whose `format` has one scale for each tensor.
tritium_status tri_checkpoint_refuse_groups(const tri_checkpoint *checkpoint, const char *format,
                                            tritium_error *error);

// ---- BitNet's embedding models
//
// No key marks one: it is a Qwen3 whose projections have norms of their own, under names that no
// other model uses.

// Adds to the config that each projection normalises its input, and that there is no head. Call it
// before reading the tensors.
tritium_status tri_embedding_declare_layers(tri_checkpoint *checkpoint, tritium_error *error);

// Adds to the config that the model embeds, and which token ends a text. Call it after reading the
// tokenizer.
tritium_status tri_embedding_declare_pooling(tri_checkpoint *checkpoint, tritium_error *error);

// ---- Reading tensors by rows

// Where the group scales begin, after `count` rows.
static inline uint16_t *tri_stream_scales(const tri_stream *stream, const void *rows,
                                          size_t count) {
    return (uint16_t *)((tri_beat *)rows + count * tri_row_beats(stream->tensor.shape.dims[1]));
}

// A tri_rows_fn for a tensor whose `data` is in a mapping, as a .trit file would hold it.
tritium_status tri_stream_copy_mapped(const tri_stream *stream, size_t first, size_t count,
                                      void *rows, tritium_error *error);

#define TRI_NOT_FINITE "it holds an infinity or a NaN; download or export the model again"

// One row, widened.
tritium_status tri_stream_read_floats(const tri_stream *stream, size_t row, float *values,
                                      tritium_error *error);

typedef tritium_status tri_chunk_fn(void *context, const tri_stream *stream, size_t first,
                                    size_t count, const void *rows, tritium_error *error);

// Hands `visit` the whole tensor in order, about a megabyte at a time, while the pool's threads do
// the reading. Each chunk but the last is a multiple of `multiple` rows. A number that is not
// finite is refused; errors name the tensor.
tritium_status tri_stream_each(const tri_stream *stream, tri_pool *pool, size_t multiple,
                               tri_chunk_fn *visit, void *context, tritium_error *error);
