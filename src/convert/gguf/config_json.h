// The config.json of a model that came without one.
#pragma once

#include "base/buffer.h"
#include "model/config.h"

// As both config.json and GGUF spell it.
static inline const char *tri_activation_name(tri_activation activation) {
    return activation == TRI_RELU2 ? "relu2" : "silu";
}

// Appends what a GGUF file can say of `config`.
tritium_status tri_gguf_write_config_json(const tri_config *config, tri_buffer *text,
                                          tritium_error *error);
