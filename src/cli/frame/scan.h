// The logits of every position of a text, a batch at a time, so that memory does not grow with it.
#pragma once

#include "tritium.h"

// logits[count][vocab] belong to the positions from `first` on.
typedef tritium_status cli_logits_fn(void *context, size_t first, size_t count, const float *logits,
                                     tritium_error *error);

tritium_status cli_scan_logits(tritium_engine *engine, const tritium_token *tokens, size_t count,
                               cli_logits_fn *visit, void *context, tritium_error *error);
