#include "cli/frame/session.h"

#include <stdlib.h>
#include <string.h>

#include "cli/frame/progress.h"
#include "hub/settings.h"

#define FIELD(name) offsetof(cli_engine_flags, name)

#define TOKENIZER_OPTION                                                 \
    {                                                                    \
        "tokenizer", 0, CLI_PATH, FIELD(tokenizer), "FILE",              \
            .help = "a tokenizer.json to use instead of the model's own" \
    }

// A kernel that this CPU cannot run is a failure; one that the build lacks is wrong usage.
static tritium_status check_kernel(const char *name, tritium_error *error) {
    for (size_t i = 0; tritium_kernel_name(i, NULL); i++)
        if (strcmp(name, tritium_kernel_name(i, NULL)) == 0) return TRITIUM_OK;
    const char *found;
    return tritium_kernel_find(name, &found, error);
}

const cli_option cli_model_options[] = {CLI_THREADS_OPTION(FIELD(threads)), TOKENIZER_OPTION, {0}};

const cli_option cli_engine_options[] = {
    CLI_THREADS_OPTION(FIELD(threads)),
    {"ctx", 'c', CLI_INTEGER, FIELD(context), "N",
     .help = "tokens of context (default, or 0: the model's)"},
    {"batch", 'b', CLI_INTEGER, FIELD(batch), "N",
     .help = "most tokens in one forward pass (default: 256)", .min = 1, .max = TRITIUM_MAX_BATCH},
    {"kernel", 0, CLI_TEXT, FIELD(kernel), "NAME",
     .help = "one of `tritium kernels` (default: the one that it marks)", .check = check_kernel},
    {"backend", 0, CLI_CHOICE, FIELD(backend), "cpu|rtl|fpga|cuda",
     .help = "where the model, or its ternary products, run (default: cpu)"},
    {"device", 0, CLI_INTEGER, FIELD(device), "N",
     .help = "which GPU the cuda backend runs on (default: 0)"},
    {"numerics", 0, CLI_CHOICE, FIELD(numerics), "reference|folded|intmlp",
     .help = "the numerics mode (default: the last that the model allows)"},
    {"kv", 0, CLI_CHOICE, FIELD(kv), "q8|f16|f32",
     .help = "the type of the KV cache (default: f16)"},
    {"head", 0, CLI_CHOICE, FIELD(head), "screen|full",
     .help = "how the next token is found; both give the same one (default: screen, if the "
             "file has one and the backend is not cuda)"},
    {"draft", 0, CLI_INTEGER, FIELD(draft), "N",
     .help = "most tokens guessed ahead from the context, which never changes a token; 0 is "
             "off (default: 15)"},
    {"draft-model", 0, CLI_PATH, FIELD(draft_model), "MODEL",
     .help = "a smaller model with the same vocabulary, which also guesses tokens ahead"},
    TOKENIZER_OPTION,
    {0}};

tritium_status cli_resolve_model(const char *model, tri_freshness freshness, uint32_t threads,
                                 char **path, tritium_error *error) {
    cli_progress progress;
    cli_progress_begin(&progress, NULL);
    const tritium_convert_options options = cli_progress_conversion(&progress, threads);
    const tritium_status status = tri_cache_resolve(model, freshness, &options, path, error);
    cli_progress_end(&progress);
    return status;
}

tritium_status cli_advise_removal(const cli_engine_flags *flags, const char *path,
                                  tritium_status status, tritium_error *error) {
    const bool is_cached = strcmp(flags->model, path) != 0;
    if (status != TRITIUM_BAD_FILE || !is_cached || flags->tokenizer) return status;
    const tritium_error cause = *error;
    return TRI_FAIL(error, status, "%s: `tritium rm %s` drops the cache's copy", cause.message,
                    flags->model);
}

tritium_engine_options cli_engine_choices(const cli_engine_flags *flags) {
    return (tritium_engine_options){.size = sizeof(tritium_engine_options),
                                    .threads = (uint32_t)flags->threads.value,
                                    .context_length = (uint32_t)flags->context.value,
                                    .batch = (uint32_t)flags->batch.value,
                                    .kernel = flags->kernel,
                                    .backend = flags->backend,
                                    .numerics = flags->numerics,
                                    .kv = flags->kv,
                                    .head = flags->head,
                                    .device = (size_t)flags->device.value};
}

tritium_status cli_session_find_model(cli_session *session, const cli_engine_flags *flags,
                                      tritium_error *error) {
    *session = (cli_session){.flags = flags};
    return cli_resolve_model(flags->model, TRI_KEEP_CACHED, (uint32_t)flags->threads.value,
                             &session->path, error);
}

tritium_status cli_session_open_found(cli_session *session, tritium_error *error) {
    const cli_engine_flags *flags = session->flags;
    tritium_model_options options = TRITIUM_INIT(tritium_model_options);
    options.tokenizer_path = flags->tokenizer;
    options.threads = (uint32_t)flags->threads.value;
    options.checked_folder = tri_checked_folder();
    options.check_all = options.catch_sigbus = true;
    const tritium_status status =
        tritium_model_open(session->path, &options, &session->model, error);
    TRI_TRY(cli_advise_removal(flags, session->path, status, error));
    session->tokenizer = tritium_model_tokenizer(session->model);
    return TRITIUM_OK;
}

tritium_status cli_session_open_model(cli_session *session, const cli_engine_flags *flags,
                                      tritium_error *error) {
    TRI_TRY(cli_session_find_model(session, flags, error));
    return cli_session_open_found(session, error);
}

tritium_status cli_session_open_draft(cli_session *session, tritium_error *error) {
    if (!session->flags->draft_model) return TRITIUM_OK;
    const cli_engine_flags flags = {.model = session->flags->draft_model,
                                    .threads = session->flags->threads};
    cli_session draft;
    const tritium_status status = cli_session_open_model(&draft, &flags, error);
    session->draft_model = draft.model;
    free(draft.path);
    return status;
}

tritium_status cli_session_open(cli_session *session, const cli_engine_flags *flags,
                                tritium_error *error) {
    TRI_TRY(cli_session_open_model(session, flags, error));
    TRI_TRY(cli_session_open_draft(session, error));
    tritium_engine_options options = cli_engine_choices(flags);
    options.draft_model = session->draft_model;
    return tritium_engine_create(session->model, &options, &session->engine, error);
}

void cli_session_close(cli_session *session) {
    tritium_engine_destroy(session->engine);
    tritium_model_close(session->draft_model);
    tritium_model_close(session->model);
    free(session->path);
    *session = (cli_session){0};
}

tritium_status cli_require_tokenizer(const cli_session *session, tritium_error *error) {
    if (session->tokenizer) return TRITIUM_OK;
    return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                    "%s holds no tokenizer; name a tokenizer.json with --tokenizer",
                    session->flags->model);
}

tritium_model_info cli_model_info(const tritium_model *model) {
    tritium_model_info info = TRITIUM_INIT(tritium_model_info);
    tritium_model_describe(model, &info);
    return info;
}

tritium_engine_options cli_engine_in_force(const tritium_engine *engine) {
    tritium_engine_options options = TRITIUM_INIT(tritium_engine_options);
    tritium_engine_describe(engine, &options);
    return options;
}

json_t *cli_engine_json(const tritium_engine_options *options) {
    return json_pack("{ss ss ss ss ss si}", "kernel", options->kernel, "backend", options->backend,
                     "numerics", options->numerics, "kv", options->kv, "head", options->head,
                     "threads", (int)options->threads);
}
