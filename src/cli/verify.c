// tritium verify
#include <stdlib.h>

#include "base/memory.h"
#include "base/random.h"
#include "cli/commands.h"
#include "cli/frame/diagnostic.h"
#include "cli/frame/output.h"
#include "cli/frame/progress.h"
#include "cli/frame/prompt.h"
#include "model/engine.h"
#include "model/model.h"
#include "oracle/compare.h"

// Enough for the batch kernels to run, and few enough for the oracle on a large model.
enum { DEFAULT_TOKENS = 12 };

typedef struct verify_arguments {
    cli_engine_flags engine;
    cli_prompt_flags prompt;
    bool exact, json;
} verify_arguments;

// What has passed so far. Each is printed as it passes, unless JSON is wanted.
typedef struct verdicts {
    bool json;
    json_t *passed;
} verdicts;

static void pass(verdicts *v, const char *check, const char *detail) {
    v->passed = cli_json_push(v->passed, json_string(check));
    if (v->json) return;
    printf("ok  %-10s %s\n", check, detail);
    fflush(stdout);
}

static tritium_status check_file(const cli_container *container, verdicts *v,
                                 tritium_error *error) {
    const tri_trit *file = &container->file;
    pass(v, "header", "every record is in order and within the file");
    // The checks on weights and scales go first, because their errors name the exact place.
    TRI_TRY(tri_watch_confirm(container->watch, tri_trit_check_beats(file, NULL, error), error));
    pass(v, "P1", "no weight is both +1 and -1");
    pass(v, "P2", "no bit is set past the end of a row");
    pass(v, "P3", "every scale is finite");
    if (file->version == 1 && file->checksum == 0) {
        cli_note("This version 1 file carries no checksum, so other damage would go unseen.");
        return TRITIUM_OK;
    }
    cli_progress progress;
    cli_progress_begin(&progress, NULL);
    const tritium_status status = tri_trit_check_sums(file, cli_progress_report, &progress, error);
    cli_progress_end(&progress);
    TRI_TRY(tri_watch_confirm(container->watch, status, error));
    pass(v, "checksums", file->version == 1 ? "of the payload" : "of every byte");
    return TRITIUM_OK;
}

static tritium_status random_prompt(const tritium_engine *engine, cli_prompt *prompt,
                                    tritium_error *error) {
    prompt->count = tri_min(DEFAULT_TOKENS, engine->context_length);
    prompt->tokens = tri_alloc(prompt->count, sizeof *prompt->tokens);
    if (!prompt->tokens) return TRI_NO_MEMORY(error, "the prompt");
    uint64_t state = 0;
    for (size_t i = 0; i < prompt->count; i++)
        prompt->tokens[i] = (tritium_token)(tri_random_next(&state) % engine->config->vocab);
    return TRITIUM_OK;
}

static tritium_status check_exact(const cli_prompt_flags *flags, const cli_session *session,
                                  verdicts *v, tritium_error *error) {
    tritium_engine *engine = session->engine;
    cli_prompt prompt = {0};
    tri_comparison comparison;
    tritium_status status = cli_prompt_is_given(flags)
                                ? cli_prompt_read(flags, session, NULL, &prompt, error)
                                : random_prompt(engine, &prompt, error);
    if (status == TRITIUM_OK)
        status = tri_oracle_compare(engine, prompt.tokens, prompt.count, &comparison, error);
    free(prompt.tokens);
    TRI_TRY(status);
    if (!comparison.equal)
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                        "kernel %s on backend %s differs from the oracle: %s. Try --kernel scalar, "
                        "and please report this",
                        engine->kernels->name, engine->backend->name, comparison.difference);
    char detail[200];
    snprintf(detail, sizeof detail,
             "%llu sums and %llu logits of %zu tokens equal the oracle's (%s, %s, %s)",
             (unsigned long long)comparison.sums, (unsigned long long)comparison.logits,
             prompt.count, engine->kernels->name, engine->backend->name,
             tri_numerics_name(engine->numerics));
    pass(v, "exact", detail);
    return TRITIUM_OK;
}

static tritium_status check_model(const verify_arguments *arguments, cli_session *session,
                                  verdicts *v, tritium_error *error) {
    TRI_TRY(cli_session_open(session, &arguments->engine, error));
    pass(v, "model", "the tensors are those that the config calls for");
    const tri_weights *weights = &session->model->weights;
    size_t transposed;
    TRI_TRY(tri_weights_verify_transposed(weights, &session->model->config, &transposed, error));
    if (transposed > 0) pass(v, "transposes", "each holds the same weights as its layer's down");
    if (weights->screen.rows > 0) {
        TRI_TRY(tri_screen_verify(&weights->screen, &weights->head.dense, session->engine->pool,
                                  error));
        pass(v, "screen", "its bounds hold for every row of the head");
    }
    return arguments->exact ? check_exact(&arguments->prompt, session, v, error) : TRITIUM_OK;
}

static tritium_status verify(const void *data, tritium_error *error) {
    const verify_arguments *arguments = data;
    cli_container container;
    TRI_TRY(cli_container_open(&arguments->engine, &container, error));
    verdicts v = {.json = arguments->json, .passed = json_array()};
    tritium_status status = cli_advise_removal(&arguments->engine, container.file.path,
                                               check_file(&container, &v, error), error);
    const bool is_model = cli_container_is_model(&container.file);
    status = tri_watch_confirm(container.watch, status, error);
    cli_container_close(&container);

    cli_session session = {0};
    if (status == TRITIUM_OK && (is_model || arguments->exact))
        status = check_model(arguments, &session, &v, error);
    else if (status == TRITIUM_OK)
        cli_note("The file holds loose tensors, not a model that can run.");
    if (session.model) status = tri_watch_confirm(session.model->watch, status, error);
    cli_session_close(&session);
    if (status == TRITIUM_OK && v.json)
        status = cli_emit_json(json_pack("{sb sO}", "ok", true, "passed", v.passed), error);
    json_decref(v.passed);
    return status;
}

static const char *misuse(const void *data) {
    const verify_arguments *arguments = data;
    if (!cli_prompt_is_given(&arguments->prompt)) return NULL;
    return arguments->exact ? cli_prompt_misuse(&arguments->prompt) : "a prompt is for --exact";
}

#define FIELD(name) offsetof(verify_arguments, name)

static const cli_option OPTIONS[] = {
    {"exact", 0, CLI_FLAG, FIELD(exact),
     .help = "also run the naive model beside the runtime, and require the same bits"},
    {"prompt", 'p', CLI_TEXT, FIELD(prompt.text), "TEXT",
     .help = "the text for --exact (default: 12 seeded random tokens)", .exclusive = true},
    {"file", 'f', CLI_PATHS, FIELD(prompt.files), "FILE", .help = "a file that holds the text",
     .exclusive = true},
    {"ids", 0, CLI_TEXT, FIELD(prompt.ids), "\"1 2 3\"", .help = "token ids instead of a text",
     .exclusive = true},
    CLI_JSON_OPTION(FIELD(json)),
    {0}};

const cli_command cli_verify_command = {
    .name = "verify",
    .summary = "check a model's file, and this machine's arithmetic",
    .description =
        "Reads the whole file, and checks its checksums, every ternary weight and scale (P1 to "
        "P3), the "
        "tensors against the config, the transposed matrices and the head's screen. --exact "
        "compares the runtime with a naive model on this CPU, and names the first layer, "
        "projection and row that differ.\n" CLI_ABOUT_MODEL,
    .examples = {"tritium verify model.trit", "tritium verify model.trit --exact --kernel avx2"},
    .operand = "MODEL",
    .operand_offset = FIELD(engine.model),
    .groups = {{"Options", OPTIONS, 0}, {"Engine", cli_engine_options, FIELD(engine)}},
    .arguments_size = sizeof(verify_arguments),
    .hidden_options = CLI_REPLY_ENGINE_OPTIONS,
    .misuse = misuse,
    .run = verify};
