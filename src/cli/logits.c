// tritium logits
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "cli/commands.h"
#include "cli/frame/diagnostic.h"
#include "cli/frame/output.h"
#include "cli/frame/progress.h"
#include "cli/frame/prompt.h"
#include "model/model.h"
#include "model/sequence.h"
#include "oracle/oracle.h"
#include "os/file.h"

typedef struct logits_arguments {
    cli_engine_flags engine;
    cli_prompt_flags prompt;
    const char *output;
    bool oracle;
} logits_arguments;

typedef struct npy_file {
    tri_output *output;
    size_t rows, cols;
    cli_progress progress;
} npy_file;

// NumPy's format 1.0: a magic string, a 16-bit length, and a Python literal padded with spaces.
static tritium_status write_header(const npy_file *file, tritium_error *error) {
    enum { SIZE = 128, PREFIX = 10 };
    char header[SIZE] = {'\x93', 'N', 'U', 'M', 'P', 'Y', 1, 0, SIZE - PREFIX, 0};
    const int length = snprintf(header + PREFIX, SIZE - PREFIX,
                                "{'descr': '<f4', 'fortran_order': False, 'shape': (%zu, %zu), }",
                                file->rows, file->cols);
    memset(header + PREFIX + length, ' ', (size_t)(SIZE - PREFIX - length));
    header[SIZE - 1] = '\n';
    return tri_output_write(file->output, header, SIZE, error);
}

static tritium_status write_rows(void *context, size_t first, size_t count, const float *logits,
                                 tritium_error *error) {
    npy_file *file = context;
    TRI_TRY(tri_output_write(file->output, logits, count * file->cols * sizeof *logits, error));
    return cli_progress_step(&file->progress, "reading", first + count, file->rows, error);
}

// `known` holds every row already, or is NULL to have the engine compute them.
static tritium_status write_file(const char *path, tritium_engine *engine, const cli_prompt *prompt,
                                 const float *known, tritium_error *error) {
    npy_file file = {.rows = prompt->count, .cols = engine->config->vocab};
    cli_progress_begin(&file.progress, "tokens");
    tritium_status status = tri_output_open(path, &file.output, error);
    if (status == TRITIUM_OK) status = write_header(&file, error);
    if (status == TRITIUM_OK)
        status = known
                     ? write_rows(&file, 0, file.rows, known, error)
                     : cli_scan_logits(engine, prompt->tokens, file.rows, write_rows, &file, error);
    status = tri_output_close(file.output, status, error);
    cli_progress_end(&file.progress);
    if (status == TRITIUM_OK) cli_note("Wrote %s: f32 [%zu, %zu]", path, file.rows, file.cols);
    return status;
}

static tritium_status ask_oracle(tritium_engine *engine, const cli_prompt *prompt, float **logits,
                                 tritium_error *error) {
    // The oracle has no limit on the context, so the engine's is applied.
    const tritium_sequence empty = {.engine = engine};
    TRI_TRY(tri_sequence_check_tokens(&empty, 0, prompt->tokens, prompt->count, error));
    *logits = tri_alloc(prompt->count, engine->config->vocab * sizeof **logits);
    if (!*logits) return TRI_NO_MEMORY(error, "the oracle's logits");
    const tri_oracle oracle = tri_oracle_like(engine);
    const tritium_status status =
        tri_oracle_logits(&oracle, prompt->tokens, prompt->count, *logits, error);
    return tri_watch_confirm(engine->model->watch, status, error);
}

static tritium_status check_output(const logits_arguments *arguments, const char *converted,
                                   tritium_error *error) {
    const char *output = arguments->output;
    const cli_texts *files = &arguments->prompt.files;
    bool is_prompt = false;
    for (size_t i = 0; i < files->count; i++)
        is_prompt = is_prompt || tri_file_same(output, files->values[i]);
    const bool is_model =
        tri_file_same(output, converted) || tri_file_same(output, arguments->engine.model);
    if (!is_model && !is_prompt) return TRITIUM_OK;
    return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT, "%s is the %s itself; name another output", output,
                    is_model ? "model" : "prompt");
}

static tritium_status logits(const void *data, tritium_error *error) {
    const logits_arguments *arguments = data;
    cli_session session;
    cli_prompt prompt = {0};
    float *known = NULL;
    tritium_status status = cli_session_open(&session, &arguments->engine, error);
    if (status == TRITIUM_OK) status = check_output(arguments, session.path, error);
    if (status == TRITIUM_OK)
        status = cli_prompt_read(&arguments->prompt, &session, NULL, &prompt, error);
    if (status == TRITIUM_OK && arguments->oracle)
        status = ask_oracle(session.engine, &prompt, &known, error);
    if (status == TRITIUM_OK)
        status = write_file(arguments->output, session.engine, &prompt, known, error);
    free(known);
    free(prompt.tokens);
    cli_session_close(&session);
    return status;
}

static const char *misuse(const void *data) {
    return cli_prompt_misuse(&((const logits_arguments *)data)->prompt);
}

#define FIELD(name) offsetof(logits_arguments, name)

static const cli_option OPTIONS[] = {
    {"output", 'o', CLI_OUTPUT, FIELD(output), "OUT.npy", .help = "the file to write",
     .required = true},
    {"oracle", 0, CLI_FLAG, FIELD(oracle),
     .help = "take them from the naive model, which gives the same bits far more slowly"},
    {0}};

const cli_command cli_logits_command = {
    .name = "logits",
    .summary = "write the logits of every position of a prompt",
    .description = "Writes a NumPy array of f32 with one row for each token of the prompt, BOS "
                   "included: the logits of the token that follows it.\n" CLI_ABOUT_MODEL,
    .examples = {"tritium logits model.trit -f prompt.txt -o logits.npy",
                 "tritium logits model.trit --ids \"1 2 3\" --oracle -o oracle.npy"},
    .operand = "MODEL",
    .operand_offset = FIELD(engine.model),
    .groups = {{"Options", OPTIONS, 0},
               {"Prompt", cli_prompt_options, FIELD(prompt)},
               {"Engine", cli_engine_options, FIELD(engine)}},
    .arguments_size = sizeof(logits_arguments),
    .hidden_options = CLI_REPLY_ENGINE_OPTIONS,
    .misuse = misuse,
    .run = logits,
    .unread_input_advice = CLI_ONE_SOURCE_ADVICE};
