// Between a model's config and the keys under its GGUF architecture's name.
#pragma once

#include "convert/gguf/architecture.h"
#include "convert/gguf/header.h"
#include "convert/gguf/rotation.h"

// What a file says of its model, beside the config.
typedef struct tri_gguf_model {
    const tri_gguf_architecture *architecture;
    tri_gguf_rotation rotation;
    size_t vocab; // this and `tied_head` come from the tensors
    bool tied_head;
    size_t draft_layers; // after the model's own
} tri_gguf_model;

// Appends the model's config.json, and sets `draft_layers`. Refuses any setting that the forward
// pass would not honour.
tritium_status tri_gguf_read_settings(const tri_gguf *file, tri_gguf_model *model,
                                      const tri_job *job, tri_buffer *config_json,
                                      tritium_error *error);

void tri_gguf_put_settings(tri_gguf_header *header, const tri_gguf_architecture *architecture,
                           const tri_config *config, const tri_job *job);
