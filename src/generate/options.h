// A generation's options: the model's defaults, and the limits on what a caller may ask.
#pragma once

#include "tritium.h"

// Fills `options` from `theirs`, which may be NULL, and checks them. Pointers stay the caller's.
tritium_status tri_generation_options_import(const tritium_model *model,
                                             const tritium_generation_options *theirs,
                                             tritium_generation_options *options,
                                             tritium_error *error);
