// The stages that come before BPE: from a tokenizer.json, or by one of GGUF's names for them.
#pragma once

#include "text/span.h"
#include "text/tokenizer/compile/spec.h"

#define TRI_GPT2_PATTERN \
    "'s|'t|'re|'ve|'m|'ll|'d| ?\\p{L}+| ?\\p{N}+| ?[^\\s\\p{L}\\p{N}]+|\\s+(?!\\S)|\\s+"
#define TRI_PUNCTUATION_PATTERN "[\\p{P}!-/:-@\\[-`{-~]"
#define TRI_DIGIT_PATTERN "\\p{N}"

// `rule` belongs to the kind, and so does `text`, which may be empty.
tritium_status tri_text_stages_add(tri_text_stages *stages, tri_text_stage_kind kind, uint32_t rule,
                                   tri_span text, tritium_error *error);

// Reads the normalizer and the pre_tokenizer, and with them whether the spec is SentencePiece.
tritium_status tri_text_stages_from_json(tri_tokenizer_spec *spec, const json_t *root,
                                         tritium_error *error);

// Sets the stages, `pre_name` and TRI_IGNORE_MERGES.
tritium_status tri_text_stages_from_name(tri_tokenizer_spec *spec, const char *name,
                                         tritium_error *error);

// The name that would give exactly the spec's stages, or NULL.
const char *tri_text_stages_name(const tri_tokenizer_spec *spec);
