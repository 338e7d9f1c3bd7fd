// BitNet's embedding models. No key marks one: it is a Qwen3 whose projections have norms of their
// own, under names that no other model uses.
#pragma once

#include "convert/checkpoint.h"

// Says in the config that each projection normalises its input, and that there is no head. Call it
// before reading the tensors.
tritium_status tri_embedding_declare_layers(tri_checkpoint *checkpoint, tritium_error *error);

// Says in the config that the model embeds, and which token ends a text. Call it after reading the
// tokenizer.
tritium_status tri_embedding_declare_pooling(tri_checkpoint *checkpoint, tritium_error *error);
