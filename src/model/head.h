// Exact logits, from the hidden states that the forward pass leaves.
#pragma once

#include "model/engine.h"

// logits[count][vocab]. Fails if one of them is not finite.
tritium_status tri_head_logits(tritium_engine *engine, const float *hidden, size_t count,
                               float *logits, tritium_error *error);

// logits[i] is that of token rows[i], for one hidden state: the same bits as above.
tritium_status tri_head_rows(tritium_engine *engine, const float *hidden, const uint32_t *rows,
                             size_t row_count, float *logits, tritium_error *error);
