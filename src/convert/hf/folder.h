// The files of a Hugging Face folder, other than its weights.
#pragma once

#include "convert/hf/projection.h"

// ---- The folder as a whole (folder.c)

#define TRI_ADAPTER_CONFIG "adapter_config.json"
#define TRI_ADAPTER_REFUSAL                                                                        \
    "it has an adapter (" TRI_ADAPTER_CONFIG "), which cannot be added to ternary weights; merge " \
    "it into the base model's master weights with PEFT's merge_and_unload, and convert the result"

// Whether a file of that name, in a model's folder, may be a part of the model.
bool tri_hf_is_model_file(const char *name);

// Leaves `text->data` NULL when the folder has no such file.
tritium_status tri_hf_read_file(tri_inputs *inputs, const char *folder, const char *name,
                                size_t limit, tri_buffer *text, tritium_error *error);

// Refuses broken links, a rotation, and an adapter that is not merged into the weights.
tritium_status tri_hf_check_folder(const char *folder, const tri_job *job, tritium_error *error);

#define TRI_HF_MODULES "modules.json"
#define TRI_HF_POOLING "1_Pooling/config.json"

// Those two are sentence-transformers' files, which a folder need not have. Refuses any module
// after the model but last-token pooling and the L2 norm.
tritium_status tri_hf_check_pooling(tri_inputs *inputs, const char *folder, tritium_error *error);

// ---- config.json (config.c)

#define TRI_MLX_REFUSAL                                                                       \
    "it is an MLX model, which is not read; convert the same model's GGUF file. For Bonsai, " \
    "that is in the repository whose name has -gguf in place of -mlx-2bit"

// Rewrites `text` if it repeats a key or nests the language model's config, and then parses it.
// `job` may be NULL, for no notices.
tritium_status tri_hf_parse_config(tri_buffer *text, const tri_job *job, tri_config *config,
                                   tri_hf_storage *storage, tritium_error *error);

// ---- Sampling defaults and stop tokens (generation.c)

// Takes the family's published defaults, then config.json's, and then generation_config.json's.
// transformers loads a model whatever these say, so an unusable value is left out, with a notice.
tritium_status tri_hf_read_generation(const char *folder, const tri_job *job,
                                      tri_checkpoint *checkpoint, tritium_error *error);

// ---- The tokenizer, from whichever files the folder has (tokenizer.c)

// Needs the checkpoint's config and defaults. A folder may have no tokenizer.
tritium_status tri_hf_read_tokenizer(const char *folder, const tri_job *job,
                                     tri_checkpoint *checkpoint, tritium_error *error);
