// A Hugging Face folder as a source: config.json, safetensors, and the tokenizer's files.
#pragma once

#include "convert/checkpoint.h"

tri_source_fn tri_hf_import;

// Whether a file of that name, in a model's folder, may be a part of the model.
bool tri_hf_is_model_file(const char *name);
