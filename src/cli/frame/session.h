// Opening MODEL and an engine for it, with the flags that every such command shares.
#pragma once

#include <jansson.h>

#include "cli/frame/command.h"
#include "hub/cache.h"
#include "os/pool.h"

// The last paragraph of the description of a command that takes a MODEL.
#define CLI_ABOUT_MODEL                                                                            \
    "MODEL, or -m MODEL, is a .trit file, a Hugging Face folder, a GGUF file, a hub name such as " \
    "microsoft/bitnet-b1.58-2B-4T, or a short name from `tritium list --available`, such as "      \
    "bitnet. Anything but a .trit file is converted once, into the cache."

// The `hidden_options` of a command that has an engine, and writes no reply with it.
#define CLI_REPLY_ENGINE_OPTIONS "head|draft|draft-model"

#define CLI_THREADS_OPTION(offset)                                                            \
    {                                                                                         \
        "threads", 't', CLI_INTEGER, offset, "N",                                             \
            .help = "threads to use (default: the physical cores that this process may use)", \
            .min = 1, .max = TRI_MAX_THREADS, .minus_one = CLI_IS_DEFAULT                     \
    }

typedef struct cli_engine_flags {
    const char *model; // the command's operand
    const char *tokenizer, *draft_model;
    cli_integer threads, context, batch, draft, device;
    const char *kernel, *backend, *numerics, *kv, *head;
} cli_engine_flags;

extern const cli_option cli_engine_options[];

// For a command that reads a model without running it: only --tokenizer and --threads.
extern const cli_option cli_model_options[];

typedef struct cli_session {
    const cli_engine_flags *flags;
    char *path; // of the .trit file
    tritium_model *model, *draft_model;
    const tritium_tokenizer *tokenizer; // NULL when the model has none
    tritium_engine *engine;
} cli_session;

// The .trit file for MODEL, downloaded and converted if need be. Release `*path` with free.
tritium_status cli_resolve_model(const char *model, tri_freshness freshness, uint32_t threads,
                                 char **path, tritium_error *error);

// Returns `status`, the result of reading MODEL's file at `path`. The cache would offer a file with
// a damaged tensor again, so the error for a cached file also says how to remove it.
tritium_status cli_advise_removal(const cli_engine_flags *flags, const char *path,
                                  tritium_status status, tritium_error *error);

// Opens the model alone. `flags` must outlive the session. Close it after a failure too.
tritium_status cli_session_open_model(cli_session *session, const cli_engine_flags *flags,
                                      tritium_error *error);

// The same in two steps. Only the first shows progress and takes over the interrupts.
tritium_status cli_session_find_model(cli_session *session, const cli_engine_flags *flags,
                                      tritium_error *error);
tritium_status cli_session_open_found(cli_session *session, tritium_error *error);

// Adds the model of --draft-model, if that was given.
tritium_status cli_session_open_draft(cli_session *session, tritium_error *error);

// Opens the model and an engine, likewise.
tritium_status cli_session_open(cli_session *session, const cli_engine_flags *flags,
                                tritium_error *error);
void cli_session_close(cli_session *session);

// Fails, with the way out, when the model has no tokenizer.
tritium_status cli_require_tokenizer(const cli_session *session, tritium_error *error);

tritium_model_info cli_model_info(const tritium_model *model);

tritium_engine_options cli_engine_choices(const cli_engine_flags *flags);

tritium_engine_options cli_engine_in_force(const tritium_engine *engine);

// As members for a command's JSON.
json_t *cli_engine_json(const tritium_engine_options *options);
