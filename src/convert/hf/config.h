// A folder's config.json, brought into the form that a .trit file holds.
#pragma once

#include "convert/hf/projection.h"

#define TRI_MLX_REFUSAL                                                                       \
    "it is an MLX model, which is not read; convert the same model's GGUF file. For Bonsai, " \
    "that is in the repository whose name has -gguf in place of -mlx-2bit"

// Rewrites `text` if it repeats a key or nests the language model's config, and then parses it.
// `job` may be NULL, for no notices.
tritium_status tri_hf_parse_config(tri_buffer *text, const tri_job *job, tri_config *config,
                                   tri_hf_storage *storage, tritium_error *error);
