// The models of `tritium serve`: naming them, opening them, and guarding their files.
#pragma once

#include <stdatomic.h>

#include "cli/frame/sampling.h"
#include "os/lease.h"
#include "server/models.h"

// What the flags say of every model. All of it outlives them.
typedef struct cli_served_choices {
    const cli_engine_flags *engine;
    const cli_sampling_flags *sampling;
    const cli_template *template;
    const char *think;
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
    tri_lease *lease;
    atomic_bool open; // a connection's thread opens it, and the main one watches it
} cli_served;

// Downloads and converts MODEL if need be, but leaves opening it to the server. `alias` may be
// NULL. `served` starts as zeros; close it after a failure too.
tritium_status cli_served_find(cli_served *served, const cli_served_choices *choices,
                               const char *model, const char *alias, tri_model_source *source,
                               tritium_error *error);
void cli_served_close(cli_served *served);

// Should the model's file be about to change, moves the model out of it.
tritium_status cli_served_watch(cli_served *served, tritium_error *error);
