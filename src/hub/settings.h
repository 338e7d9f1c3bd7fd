// Where things are, according to the environment. The HF_* variables mean what they do to
// huggingface_hub.
#pragma once

#include "tritium.h"

// Tritium's own cache. Release `*folder` with free.
tritium_status tri_cache_folder(char **folder, tritium_error *error);

// Its folder for tritium_model_options.checked_folder, or NULL. It lasts as long as the process.
// The first call must not race with another.
const char *tri_checked_folder(void);

// The Hugging Face cache, which is only ever read; NULL when there is none. Release with free.
char *tri_hf_cache_folder(void);

// May end with slashes, which `*length` does not count.
const char *tri_hub_endpoint(size_t *length);

// `*token` is NULL when there is none. `*source` is the variable or the file that it was looked for
// in, or NULL. Release both with free, after a failure too.
tritium_status tri_hub_token(char **token, char **source, tritium_error *error);

bool tri_hub_is_offline(void);

// The first of two variables that is set and not empty, or NULL. `fallback` may be NULL.
const char *tri_setting(const char *name, const char *fallback);

// A quoted or typed "~/..." reaches us with the tilde still in it. Expands that, and appends
// `below`. NULL when memory runs out. Release with free.
char *tri_expand_home(const char *path, const char *below);
