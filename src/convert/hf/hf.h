// A Hugging Face folder as a source: config.json, safetensors, and the tokenizer's files.
#pragma once

#include "convert/checkpoint.h"

tri_source_fn tri_hf_import;
