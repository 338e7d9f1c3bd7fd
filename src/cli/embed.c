// tritium embed
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "cli/commands.h"
#include "cli/frame/input.h"
#include "cli/frame/output.h"
#include "cli/frame/progress.h"
#include "cli/frame/prompt.h"

typedef struct embed_arguments {
    cli_engine_flags engine;
    cli_texts files;
    const char *prompt;
    cli_integer dimensions;
    bool truncate, json;
} embed_arguments;

typedef struct embed_job {
    tritium_engine *engine;
    tritium_embedding_options options;
    tri_buffer inputs;    // of tritium_embedding_input, each with token ids that the job owns
    size_t count, tokens; // how many inputs, and their tokens in all
    float *vectors;       // [count][options.dimensions]
} embed_job;

static const tritium_embedding_input *inputs_of(const embed_job *job) {
    return (const void *)job->inputs.data;
}

static tritium_status add_text(embed_job *job, const char *text, size_t length, bool *truncated,
                               tritium_error *error) {
    tritium_embedding_input input = {.text = text, .length = length};
    tritium_token *tokens;
    size_t count;
    TRI_TRY(tritium_tokenize_for_embedding(job->engine, &input, &job->options, &tokens, &count,
                                           truncated, error));
    input = (tritium_embedding_input){.tokens = tokens, .length = count};
    tri_buffer_append(&job->inputs, &input, sizeof input);
    if (job->inputs.failed) {
        tritium_free(tokens);
        return TRI_NO_MEMORY(error, "the texts");
    }
    job->count++;
    job->tokens += count;
    return TRITIUM_OK;
}

// Lines end with LF or CRLF, or with CR in a text that has no LF. The last needs no line end.
// `name` is NULL unless there are several files to tell apart.
static tritium_status add_lines(embed_job *job, const char *name, const char *text, size_t length,
                                tritium_error *error) {
    const char line_end = memchr(text, '\n', length) ? '\n' : '\r';
    for (size_t at = 0, line = 1; at < length; line++) {
        const char *end = memchr(text + at, line_end, length - at);
        const size_t size = end ? (size_t)(end - text) - at : length - at;
        const bool crlf = end && size > 0 && end[-1] == '\r';
        bool truncated;
        const tritium_status status = add_text(job, text + at, size - crlf, &truncated, error);
        if (status != TRITIUM_OK) tri_error_prefix(error, "line %zu", line);
        if (status != TRITIUM_OK && name) tri_error_prefix(error, "%s", name);
        TRI_TRY(status);
        if (truncated)
            cli_note("Line %zu%s%s was truncated.", line, name ? " of " : "", name ? name : "");
        at += size + 1;
    }
    return TRITIUM_OK;
}

static tritium_status add_file(embed_job *job, const char *path, bool several,
                               tritium_error *error) {
    char *text;
    size_t length;
    TRI_TRY(cli_read_text(path, &text, &length, error));
    const tritium_status status = add_lines(job, several ? path : NULL, text, length, error);
    free(text);
    return status;
}

static tritium_status add_texts(embed_job *job, const embed_arguments *arguments,
                                tritium_error *error) {
    if (arguments->prompt) {
        bool truncated;
        TRI_TRY(add_text(job, arguments->prompt, strlen(arguments->prompt), &truncated, error));
        if (truncated) cli_note("The text was truncated.");
        return TRITIUM_OK;
    }
    const cli_texts *files = &arguments->files;
    if (files->count == 0) return add_file(job, "-", false, error);
    for (size_t i = 0; i < files->count; i++)
        TRI_TRY(add_file(job, files->values[i], files->count > 1, error));
    return TRITIUM_OK;
}

static tritium_status start_job(embed_job *job, const cli_session *session,
                                const embed_arguments *arguments, tritium_error *error) {
    const uint64_t all = cli_model_info(session->model).embedding_size;
    job->engine = session->engine;
    job->options = (tritium_embedding_options){
        .size = sizeof job->options,
        .dimensions = (uint32_t)cli_integer_or(arguments->dimensions, all),
        .truncate = arguments->truncate};
    // With no inputs, this checks the model and the options before the user has typed anything.
    return tritium_embed(job->engine, NULL, 0, &job->options, NULL, error);
}

static void free_job(embed_job *job) {
    for (size_t i = 0; i < job->count; i++) tritium_free((void *)inputs_of(job)[i].tokens);
    tri_buffer_free(&job->inputs);
    free(job->vectors);
}

static tritium_status compute(embed_job *job, tritium_error *error) {
    job->vectors = tri_alloc(job->count, job->options.dimensions * sizeof *job->vectors);
    if (!job->vectors) return TRI_NO_MEMORY(error, "the vectors");
    cli_progress progress;
    tritium_embedding_options options = job->options;
    options.progress = cli_progress_report;
    options.context = &progress;
    cli_progress_begin(&progress, "tokens");
    const tritium_status status =
        tritium_embed(job->engine, inputs_of(job), job->count, &options, job->vectors, error);
    cli_progress_end(&progress);
    return status;
}

// Nine digits give every f32 back exactly.
static void print_vector(const float *vector, size_t dimensions, const char *separator) {
    for (size_t i = 0; i < dimensions; i++) printf("%s%.9g", i ? separator : "", (double)vector[i]);
}

// As text, since a tree of JSON would take many times the memory.
static void print_vectors(const embed_job *job, bool json) {
    const size_t dimensions = job->options.dimensions;
    if (json)
        printf("{\"dimensions\":%zu,\"tokens\":%zu,\"embeddings\":[", dimensions, job->tokens);
    for (size_t i = 0; i < job->count; i++) {
        if (json) fputs(i ? ",[" : "[", stdout);
        print_vector(job->vectors + i * dimensions, dimensions, json ? "," : " ");
        putchar(json ? ']' : '\n');
    }
    if (json) puts("]}");
}

static tritium_status embed(const void *data, tritium_error *error) {
    const embed_arguments *arguments = data;
    cli_session session;
    embed_job job = {0};
    tritium_status status = cli_session_open(&session, &arguments->engine, error);
    if (status == TRITIUM_OK) status = start_job(&job, &session, arguments, error);
    if (status == TRITIUM_OK) status = add_texts(&job, arguments, error);
    if (status == TRITIUM_OK) status = compute(&job, error);
    if (status == TRITIUM_OK) print_vectors(&job, arguments->json);
    free_job(&job);
    cli_session_close(&session);
    return status;
}

#define FIELD(name) offsetof(embed_arguments, name)

static const cli_option OPTIONS[] = {
    {"file", 'f', CLI_PATHS, FIELD(files), "FILE",
     .help = "a text on each line; may be repeated (default: standard input)", .exclusive = true},
    {"prompt", 'p', CLI_TEXT, FIELD(prompt), "TEXT", .help = "one text, which may have line breaks",
     .exclusive = true},
    {"dimensions", 0, CLI_INTEGER, FIELD(dimensions), "N",
     .help = "keep the first N values, and normalise those (default: all)", .min = 1},
    {"truncate", 0, CLI_FLAG, FIELD(truncate),
     .help = "cut the end off a text that is longer than the context, instead of failing"},
    CLI_JSON_OPTION(FIELD(json)),
    {0}};

const cli_command cli_embed_command = {
    .name = "embed",
    .summary = "turn each line of a text into a vector",
    .description = "Prints a line of numbers for each line of the input, an empty one too. Each "
                   "vector has length 1, so the dot product of two is their cosine. MODEL must be "
                   "an embedding model, such as microsoft/bitnet-embedding-0.6b.\n" CLI_ABOUT_MODEL,
    .examples = {"tritium embed embedder.trit -f passages.txt",
                 "tritium embed embedder.trit -p \"query: What is a trit?\" --json"},
    .operand = "MODEL",
    .operand_offset = FIELD(engine.model),
    .groups = {{"Options", OPTIONS, 0}, {"Engine", cli_engine_options, FIELD(engine)}},
    .arguments_size = sizeof(embed_arguments),
    .hidden_options = CLI_REPLY_ENGINE_OPTIONS,
    .run = embed,
    .unread_input_advice = CLI_ONE_SOURCE_ADVICE};
