// Ways to run a model, for tests that compare logits bit for bit.
#pragma once

#include "model/engine.h"
#include "model/model.h"
#include "support/check.h"
#include "support/checkpoint.h"

enum { MAX_TEXT = 512 };

// Tokens, and the oracle's logits after each of them.
typedef struct answer {
    const tritium_model *model;
    tritium_engine_options options; // one thread, and the oracle's numerics mode and KV type
    tritium_token tokens[MAX_TEXT];
    size_t count;
    float *logits;
} answer;

// Ids from the whole vocabulary. Seed 0 starts with the made models' zero and faint tokens.
void draw_tokens(const tritium_model *model, uint64_t seed, tritium_token *tokens, size_t count);

// NULL picks the default. Release the logits with free.
answer ask_oracle(const tritium_model *model, const char *numerics, const char *kv, uint64_t seed,
                  size_t count);

// A sequence with an engine of its own.
tritium_sequence *open_run(const tritium_model *model, const tritium_engine_options *options);
void close_run(tritium_sequence *sequence);

float *new_logits(const tritium_model *model, size_t positions);

// `logits` are those of `count` positions from `first` on. A failure names the engine's options,
// and the first layer, projection and row that differ.
void assert_answer(const answer *expected, tritium_engine *engine, const float *logits,
                   size_t first, size_t count);

// Appends the answer's next `count` tokens, and checks the logits of the last `outputs`.
void append_and_check(const answer *expected, tritium_sequence *sequence, size_t count,
                      size_t outputs);

// The whole answer on a new engine: a prompt, and then `steps` tokens one at a time.
void check_run(const answer *expected, const tritium_engine_options *options, size_t steps);

// The kernel sets that this CPU runs; NULL past the last.
const char *kernel_at(size_t index);

// Applies a program's optional argument, a pattern of test names.
void choose_tests(int argc, char **argv);
