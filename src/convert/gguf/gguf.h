// GGUF files, in and out. docs/gguf.md says what is accepted, corrected and refused.
#pragma once

#include "convert/checkpoint.h"

tri_source_fn tri_gguf_import;
tri_sink_fn tri_gguf_export;

// As tri_gguf_import. `bytes` outlives the checkpoint.
tritium_status tri_gguf_import_bytes(const void *bytes, size_t size, const tri_job *job,
                                     tri_checkpoint *checkpoint, tritium_error *error);
