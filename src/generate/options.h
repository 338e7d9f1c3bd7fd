// A generation's options: the model's defaults, and the limits on what a caller may ask.
#pragma once

#include "tritium.h"

// Fills `options` from `theirs`, which may be NULL, and checks them. Pointers stay the caller's.
tritium_status tri_generation_options_import(const tritium_model *model,
                                             const tritium_generation_options *theirs,
                                             tritium_generation_options *options,
                                             tritium_error *error);

// The options that a program starts from, for each kind of reply.
typedef struct tri_reply_defaults {
    tritium_generation_options completion;
    tritium_generation_options thinking, not_thinking; // turns of a chat
} tri_reply_defaults;

tri_reply_defaults tri_reply_defaults_of(const tritium_model *model);

static inline const tritium_generation_options *
tri_chat_reply_options(const tri_reply_defaults *defaults, bool thinking_off) {
    return thinking_off ? &defaults->not_thinking : &defaults->thinking;
}
