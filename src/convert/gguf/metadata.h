// Between a GGUF file's keys and a checkpoint's config, tokenizer and sampling defaults.
#pragma once

#include "convert/gguf/architecture.h"
#include "convert/gguf/header.h"
#include "convert/gguf/rotation.h"

// ---- The config: the keys under the architecture's name (settings.c, config_json.c)

// What a file says of its model, beside the config.
typedef struct tri_gguf_model {
    const tri_gguf_architecture *architecture;
    tri_gguf_rotation rotation;
    size_t vocab; // this and `tied_head` come from the tensors
    bool tied_head;
    size_t draft_layers; // after the model's own
} tri_gguf_model;

// Appends the model's config.json, and sets `draft_layers`. Refuses any setting that the forward
// pass would ignore.
tritium_status tri_gguf_read_settings(const tri_gguf *file, tri_gguf_model *model,
                                      const tri_job *job, tri_buffer *config_json,
                                      tritium_error *error);

void tri_gguf_put_settings(tri_gguf_header *header, const tri_gguf_architecture *architecture,
                           const tri_config *config, const tri_job *job);

// As both config.json and GGUF spell it.
static inline const char *tri_activation_name(tri_activation activation) {
    return activation == TRI_RELU2 ? "relu2" : "silu";
}

// Appends a config.json with the fields of `config` that a GGUF file can hold.
tritium_status tri_gguf_write_config_json(const tri_config *config, tri_buffer *text,
                                          tritium_error *error);

// ---- llama3 RoPE scaling (rope_freqs.c)
//
// GGUF does not keep its parameters but their effect: a tensor with a divisor for each frequency.

#define TRI_GGUF_ROPE_FREQS "rope_freqs.weight"

// Fills head_dim / 2 divisors.
void tri_rope_freqs_compute(const tri_rope_config *rope, size_t head_dim, float *divisors);

// Finds, for the theta in `rope`, the scaling that gives these divisors. False when none does.
bool tri_rope_freqs_fit(const float *divisors, size_t head_dim, tri_rope_config *rope);

// ---- The tokenizer, chat template, stop tokens and sampling defaults (vocabulary.c)

// Corrects the known mistakes of the official 2B4T file, with a notice for each.
tritium_status tri_gguf_read_vocabulary(const tri_gguf *file, const tri_config *config,
                                        const tri_job *job, tri_checkpoint *checkpoint,
                                        tritium_error *error);

tritium_status tri_gguf_put_vocabulary(tri_gguf_header *header, const tri_checkpoint *checkpoint,
                                       const tri_job *job, tritium_error *error);
