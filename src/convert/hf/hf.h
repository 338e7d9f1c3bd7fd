// A Hugging Face folder as a source: config.json, safetensors, and the tokenizer's files.
#pragma once

#include "convert/checkpoint.h"

#define TRI_ADAPTER_CONFIG "adapter_config.json"
#define TRI_ADAPTER_REFUSAL                                                                        \
    "it has an adapter (" TRI_ADAPTER_CONFIG "), which cannot be added to ternary weights; merge " \
    "it into the base model's master weights with PEFT's merge_and_unload, and convert the result"

tri_source_fn tri_hf_import;

// Whether a file of that name, in a model's folder, may be a part of the model.
bool tri_hf_is_model_file(const char *name);
