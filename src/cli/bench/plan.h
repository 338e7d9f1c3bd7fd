// What a benchmark is asked to time. A count of 0 leaves its part out.
#pragma once

#include "cli/frame/sampling.h"

enum {
    BENCH_SUITE = 4,         // the short prompts that are built in
    BENCH_SHORT_PROMPT = 16, // tokens in each of them
    BENCH_MAX_SAMPLES = 100,
    BENCH_MAX_CLIENTS = 64
};

typedef struct bench_plan {
    size_t depth;         // tokens in the context before anything that is timed
    size_t prompt_tokens; // of the long prompt
    size_t reply_tokens;  // decoded after each short prompt
    size_t prompts;       // of the suite
    size_t runs, starts, roofline_passes;
    size_t draft, clients;
    bool own_tokens; // replies are the model's choice, not varied tokens
    tritium_generation_options sampling;
} bench_plan;

// ---- The tokens that it reads and writes. They are the same in every invocation ----

// Tokens drawn evenly from the vocabulary; each `stream` gives others.
void bench_varied_tokens(const tritium_model *model, uint64_t stream, tritium_token *tokens,
                         size_t count);

// One of the suite's texts; varied tokens past the suite's end, or without a tokenizer.
tritium_status bench_short_prompt(const tritium_model *model, size_t index,
                                  tritium_token tokens[BENCH_SHORT_PROMPT], tritium_error *error);
