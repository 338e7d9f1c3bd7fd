// Causal attention for all the tokens of a pass.
#pragma once

#include "model/workspace.h"

typedef struct tri_attention tri_attention; // its scratch memory

tri_attention *tri_attention_create(const tritium_engine *engine); // NULL when memory runs out
void tri_attention_destroy(tri_attention *attention);

// From the workspace's `queries` and each token's cache, to its `attended`.
void tri_attend(tritium_engine *engine);
