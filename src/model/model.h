// An open model: the mapped file, and what its bytes mean.
#pragma once

#include "format/trit.h"
#include "model/defaults.h"
#include "model/integrity.h"
#include "model/weights.h"

struct tritium_model {
    tri_trit file;
    tri_config config;
    tri_weights weights;
    tri_defaults defaults;        // sampling, and the stop tokens
    tritium_tokenizer *tokenizer; // NULL when the file has none and none was given
    tri_watch *watch;             // NULL when parsed from memory
};

// As tritium_model_open, for bytes that are aligned to TRI_TRIT_ALIGNMENT and outlive the model.
tritium_status tri_model_parse(const void *bytes, size_t size, const tritium_model_options *options,
                               tritium_model **model, tritium_error *error);

// Fails if the tokenizer, which may be NULL, or the defaults name a token that the model lacks.
tritium_status tri_check_vocabulary(const tri_config *config, const tritium_tokenizer *tokenizer,
                                    const tri_defaults *defaults, tritium_error *error);

// Finds <think> and </think>. False unless the vocabulary has both, that is, the model reasons.
bool tri_model_think_tags(const tritium_model *model, tritium_token *open, tritium_token *close);
bool tri_model_reasons(const tritium_model *model);
