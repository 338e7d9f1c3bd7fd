// Temperature, top-k, top-p, min-p and the draw, as docs/sampling.md defines them.
#pragma once

#include "generate/logits.h"

// Chooses the token at `position` of the context, from open logits whose leaders are listed. It
// asks for more of them only until the choice is certain.
tritium_status tri_sample(tri_logits *logits, const tritium_generation_options *options,
                          size_t position, tritium_token *token, tritium_error *error);
