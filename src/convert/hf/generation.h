// A checkpoint's sampling defaults and stop tokens. transformers loads a model whatever these say,
// so a value that cannot be used gets a notice, and is left out.
#pragma once

#include "convert/checkpoint.h"

// Takes the family's published defaults, then config.json's, and then generation_config.json's.
tritium_status tri_hf_read_generation(const char *folder, const tri_job *job,
                                      tri_checkpoint *checkpoint, tritium_error *error);
