// The tokenizer of a Hugging Face folder, from whichever files it has.
#pragma once

#include "convert/checkpoint.h"

// Needs the checkpoint's config and defaults. A folder may have no tokenizer.
tritium_status tri_hf_read_tokenizer(const char *folder, const tri_job *job,
                                     tri_checkpoint *checkpoint, tritium_error *error);
