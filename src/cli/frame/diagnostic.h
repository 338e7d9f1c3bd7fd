// The two ways in which the diagnostic commands look into a model: its file, and its logits.
#pragma once

#include "cli/frame/session.h"
#include "model/integrity.h"

// ---- MODEL as a file of tensors, which need not make a model ----

typedef struct cli_container {
    tri_trit file;
    tri_watch *watch; // confirm with it whatever is read from the file
} cli_container;

// Checks the header alone. After a failure there is nothing to close.
tritium_status cli_container_open(const cli_engine_flags *flags, cli_container *container,
                                  tritium_error *error);
void cli_container_close(cli_container *container);

// False for loose tensors, whose config speaks of no architecture and no layers.
bool cli_container_is_model(const tri_trit *file);

// ---- The logits of every position of a text, a batch at a time, to bound the memory ----

// logits[count][vocab] belong to the positions from `first` on.
typedef tritium_status cli_logits_fn(void *context, size_t first, size_t count, const float *logits,
                                     tritium_error *error);

tritium_status cli_scan_logits(tritium_engine *engine, const tritium_token *tokens, size_t count,
                               cli_logits_fn *visit, void *context, tritium_error *error);
