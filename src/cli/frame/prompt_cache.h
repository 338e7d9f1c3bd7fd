// --prompt-cache. The cache only saves time, so a problem with it is just a note, unless the
// path can never be a prompt cache.
#pragma once

#include "cli/frame/command.h"

typedef struct cli_prompt_cache {
    const char *path; // NULL for none
    bool read_only;
} cli_prompt_cache;

#define CLI_PROMPT_CACHE_OPTIONS(offset)                                                         \
    {"prompt-cache",                                                                             \
     0,                                                                                          \
     CLI_PATH,                                                                                   \
     (offset) + offsetof(cli_prompt_cache, path),                                                \
     "FILE",                                                                                     \
     .help =                                                                                     \
         "keep the prompt's keys, values and states here, so that later runs prefill only what " \
         "differs; it never changes a reply"},                                                   \
    {                                                                                            \
        "prompt-cache-ro", 0, CLI_FLAG, (offset) + offsetof(cli_prompt_cache, read_only),        \
            .help = "use that file, but do not write it"                                         \
    }

const char *cli_prompt_cache_misuse(const cli_prompt_cache *cache);

// As tritium_prompt_cache_load and tritium_prompt_cache_save. Without the flag they do nothing.
tritium_status cli_prompt_cache_load(const cli_prompt_cache *cache, tritium_sequence *sequence,
                                     const tritium_token *prompt, size_t count,
                                     tritium_error *error);
void cli_prompt_cache_save(const cli_prompt_cache *cache, const tritium_sequence *sequence,
                           size_t count);
