// Uses what a parser has accepted, since a gap in its checks shows only in the code that trusts it.
#pragma once

#include "convert/checkpoint.h"
#include "fuzz/fuzz.h"

// Encodes, decodes and describes.
void exercise_tokenizer(const tritium_tokenizer *tokenizer);

// Generates a few tokens.
void exercise_model(const tritium_model *model);

// Whether it converts. If so, the file must open, and the exporter that `choice` picks is tried
// too.
bool exercise_checkpoint(tri_checkpoint *checkpoint, size_t choice);

// On the calling thread alone.
static const tri_job PLAIN_JOB = {
    .options = {.size = sizeof(tritium_convert_options), .threads = 1}};
