// The formats. Each has an importer, which fills a checkpoint from a file, and most have an
// exporter, which writes one out.
#pragma once

#include "convert/checkpoint.h"

tri_import_fn tri_trit_import;
tri_export_fn tri_trit_export;

// A Hugging Face folder: config.json, safetensors, and the tokenizer's files. See docs/models.md.
tri_import_fn tri_hf_import;

// docs/gguf.md says what is accepted, corrected and refused.
tri_import_fn tri_gguf_import;
tri_export_fn tri_gguf_export;

// A whole model in the layout of BitNet's GPU code, as a safetensors file. See docs/gpu.md.
tri_import_fn tri_w2a8_import;
tri_export_fn tri_w2a8_export;

// The same importers, for a file in memory. `bytes` outlives the checkpoint.
tritium_status tri_gguf_import_bytes(const void *bytes, size_t size, const tri_job *job,
                                     tri_checkpoint *checkpoint, tritium_error *error);
tritium_status tri_w2a8_import_bytes(const void *bytes, size_t size, tri_checkpoint *checkpoint,
                                     tritium_error *error);

// The second half of a conversion: arranges the checkpoint, and writes it in the job's format.
// `name` is for messages.
tritium_status tri_convert_checkpoint(tri_checkpoint *checkpoint, const char *name,
                                      const char *destination, const tri_job *job,
                                      tritium_error *error);
