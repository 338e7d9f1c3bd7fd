// A whole model in the layout of BitNet's GPU code, as a safetensors file. See docs/gpu.md.
#pragma once

#include "convert/checkpoint.h"

tri_source_fn tri_w2a8_import;
tri_sink_fn tri_w2a8_export;

// As tri_w2a8_import. `bytes` outlives the checkpoint.
tritium_status tri_w2a8_import_bytes(const void *bytes, size_t size, tri_checkpoint *checkpoint,
                                     tritium_error *error);
