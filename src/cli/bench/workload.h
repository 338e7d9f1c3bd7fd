// The tokens that a benchmark reads and writes. They are the same in every invocation.
#pragma once

#include "cli/bench/plan.h"

// Tokens drawn evenly from the vocabulary; each `stream` gives others.
void bench_varied_tokens(const tritium_model *model, uint64_t stream, tritium_token *tokens,
                         size_t count);

// One of the suite's texts; varied tokens past the suite's end, or without a tokenizer.
tritium_status bench_short_prompt(const tritium_model *model, size_t index,
                                  tritium_token tokens[BENCH_SHORT_PROMPT], tritium_error *error);
