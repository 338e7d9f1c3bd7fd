// The models of `tritium serve` and `tritium batch`: naming them and opening them.
#pragma once

#include "cli/frame/prompt_cache.h"
#include "cli/frame/sampling.h"
#include "server/models.h"

#define CLI_CACHE_BYTES_OPTION(offset)                                                            \
    {                                                                                             \
        "cache-bytes", 0, CLI_INTEGER, offset, "BYTES",                                           \
            .help = "memory for a model's keys, values and states (default: 4 GiB, or one whole " \
                    "context if that is more)",                                                   \
            .min = 1, .max = 0x1p62                                                               \
    }

// The flags that apply to every model. All of this outlives the models.
typedef struct cli_served_choices {
    const cli_engine_flags *engine;
    const cli_sampling_flags *sampling;
    const cli_template *template;
    const char *think;
    cli_prompt_cache prompt_cache;
    uint64_t cache_bytes;
    bool several; // then --ctx and --think apply only as far as each model allows
} cli_served_choices;

typedef struct cli_served {
    const cli_served_choices *choices;
    char name[256];
    cli_engine_flags flags;
    cli_sampling_flags sampling_flags;
    cli_session session;
    cli_sampling sampling;
} cli_served;

// Downloads and converts MODEL if need be, but leaves opening it to the server. `alias` may be
// NULL. `served` starts as zeros; close it after a failure too.
tritium_status cli_served_find(cli_served *served, const cli_served_choices *choices,
                               const char *model, const char *alias, tri_model_source *source,
                               tritium_error *error);
void cli_served_close(cli_served *served);
