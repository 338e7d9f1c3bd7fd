// How a model asks to be sampled and stopped, read from its generation_config.json.
#pragma once

#include "text/tokenizer/tokenizer.h"

enum { TRI_MAX_STOP_TOKENS = 16 };

typedef struct tri_defaults {
    float temperature; // 0 when the model says not to sample
    uint32_t top_k;
    float top_p, min_p;
    float repeat_penalty, presence_penalty;
    uint32_t presence_window; // 0 for the whole reply

    // The values above are then those for thinking.
    bool has_two_modes;
    struct {
        float temperature, top_p, presence_penalty;
    } without_thinking;

    tritium_token bos, eos; // or TRI_NO_TOKEN; the tokenizer's own take precedence
    tritium_token stop_tokens[TRI_MAX_STOP_TOKENS];
    size_t stop_count;
} tri_defaults;

// transformers' own: temperature 1, top-k 50, top-p 1, and no tokens.
tri_defaults tri_defaults_standard(void);

// Sets the sampling that the makers of a family publish outside its files, if they do. Call it
// before reading what the checkpoint says. `name` is the model's, and may be empty.
void tri_defaults_use_published(tri_defaults *defaults, const char *family, bool rotated,
                                tri_span name);

// Call it after reading a checkpoint's values over `before`. Checkpoints repeat the published
// values for thinking; any other value is the checkpoint's own choice, and holds in both modes.
void tri_defaults_share_changes(tri_defaults *defaults, const tri_defaults *before);

// Overlays what a generation_config.json or config.json says. Stop tokens add up.
tritium_status tri_defaults_read(tri_defaults *defaults, const char *json, size_t size,
                                 const char *what, tritium_error *error);

// Appends a generation_config.json that reads back as the same.
void tri_defaults_write(const tri_defaults *defaults, tri_buffer *json);

tritium_status tri_defaults_add_stop(tri_defaults *defaults, tritium_token token,
                                     tritium_error *error);
bool tri_defaults_is_stop(const tri_defaults *defaults, tritium_token token);
