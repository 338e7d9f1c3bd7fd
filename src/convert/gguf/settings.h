// Between a model's config and the keys under its GGUF architecture's name.
#pragma once

#include "convert/gguf/architecture.h"
#include "convert/gguf/header.h"
#include "convert/job.h"

// Appends the config.json of the model in `file`, whose vocabulary size and head come from its
// tensors. Refuses any setting that the forward pass would not honour.
tritium_status tri_gguf_read_settings(const tri_gguf *file,
                                      const tri_gguf_architecture *architecture, size_t vocab,
                                      bool tied_head, const tri_job *job, tri_buffer *config_json,
                                      tritium_error *error);

void tri_gguf_put_settings(tri_gguf_header *header, const tri_gguf_architecture *architecture,
                           const tri_config *config, const tri_job *job);
