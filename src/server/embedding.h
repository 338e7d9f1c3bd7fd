// What the routes that embed have in common: the texts, the job, and the vectors as JSON.
#pragma once

#include "model/embedder.h"
#include "server/service.h"

typedef struct tri_embedding {
    const tri_served_model *model;
    tri_metrics *metrics;
    tri_embedder embedder;
    bool base64; // little-endian f32, instead of arrays of numbers
} tri_embedding;

// For a route's tri_body_reader. Takes `dimensions`, and reads `input`, which is the field `param`:
// a string, an array of ids, an array of either, or NULL for no text.
bool tri_embedding_read(tri_embedding *embedding, const tri_served_model *model, tri_fields *fields,
                        const json_t *input, const char *param, bool truncate);

typedef void tri_embedding_writer(const tri_embedding *embedding, tri_buffer *out);

// A whole route. The context of `read` is the tri_embedding.
bool tri_embedding_serve(tri_body_reader *read, tri_embedding_writer *write, tri_service *service,
                         tri_exchange *exchange, tri_fault *fault);

void tri_embedding_write_vector(const tri_embedding *embedding, size_t index, tri_buffer *out);
