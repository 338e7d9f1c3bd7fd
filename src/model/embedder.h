// Turns texts into vectors, several texts in a pass. docs/numerics.md defines the vector.
#pragma once

#include "model/engine.h"

// A text as the model reads it, with the token that ends it.
typedef struct tri_embedding_text {
    tritium_token *tokens;
    size_t count;
    bool truncated;
} tri_embedding_text;

// Each text of a pass takes a KV page, however short it is.
enum { TRI_TEXTS_PER_PASS = 16 };

// Start it, add the texts, give it `vectors`, and step until `done` reaches `count`.
typedef struct tri_embedder {
    const tritium_model *model;
    size_t context_length, dimensions;
    bool truncate;
    tri_embedding_text *texts;
    size_t count, tokens; // how many texts, and their tokens in all
    float *vectors;       // [count][dimensions]; the caller's

    size_t done, tokens_read;
    size_t width; // the most texts in a pass: fewer once memory has been short
    tritium_sequence *sequences[TRI_TEXTS_PER_PASS]; // the first may hold a part of text `done`
} tri_embedder;

// Free `embedder` even after a failure.
tritium_status tri_embedder_start(tri_embedder *embedder, const tritium_model *model,
                                  size_t context_length, const tritium_embedding_options *options,
                                  tritium_error *error);

// Needs no engine. The error does not say which text it is.
tritium_status tri_embedder_add(tri_embedder *embedder, const tritium_embedding_input *input,
                                tritium_error *error);

// Makes one pass. Between passes it may hold sequences of `engine`; after the last, or a failure,
// it holds none.
tritium_status tri_embedder_step(tri_embedder *embedder, tritium_engine *engine,
                                 tritium_error *error);

// Releases the sequences early, on the engine's thread.
void tri_embedder_stop(tri_embedder *embedder);
void tri_embedder_free(tri_embedder *embedder);
