// How a model asks to be sampled and stopped, read from its generation_config.json.
#pragma once

#include "text/tokenizer/tokenizer.h"

enum { TRI_MAX_STOP_TOKENS = 16 };

typedef struct tri_defaults {
    float temperature; // 0 when the model says not to sample
    uint32_t top_k;
    float top_p, min_p;
    float repeat_penalty;
    tritium_token bos, eos; // or TRI_NO_TOKEN; the tokenizer's own come first
    tritium_token stop_tokens[TRI_MAX_STOP_TOKENS];
    size_t stop_count;
} tri_defaults;

// transformers' own: temperature 1, top-k 50, top-p 1, and no tokens.
tri_defaults tri_defaults_standard(void);

// Overlays what a generation_config.json or config.json says. Stop tokens add up.
tritium_status tri_defaults_read(tri_defaults *defaults, const char *json, size_t size,
                                 const char *what, tritium_error *error);

// Appends a generation_config.json that reads back as the same.
void tri_defaults_write(const tri_defaults *defaults, tri_buffer *json);

tritium_status tri_defaults_add_stop(tri_defaults *defaults, tritium_token token,
                                     tritium_error *error);
bool tri_defaults_is_stop(const tri_defaults *defaults, tritium_token token);
