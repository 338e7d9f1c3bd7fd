// tritium embed
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "cli/commands.h"
#include "cli/frame/input.h"
#include "cli/frame/output.h"
#include "cli/frame/progress.h"
#include "cli/frame/prompt.h"
#include "model/embedder.h"

typedef struct embed_arguments {
    cli_engine_flags engine;
    cli_texts files;
    const char *prompt;
    cli_integer dimensions;
    bool truncate, json;
} embed_arguments;

// A last line needs no line end. `name` is NULL unless there are several files to tell apart.
static tritium_status add_lines(tri_embedder *embedder, const char *name, const char *text,
                                size_t length, tritium_error *error) {
    for (size_t at = 0, line = 1; at < length; line++) {
        const char *end = memchr(text + at, '\n', length - at);
        const size_t size = end ? (size_t)(end - text) - at : length - at;
        const bool crlf = end && size > 0 && end[-1] == '\r';
        const tritium_embedding_input input = {.text = text + at, .length = size - crlf};
        const tritium_status status = tri_embedder_add(embedder, &input, error);
        if (status != TRITIUM_OK) tri_error_prefix(error, "line %zu", line);
        if (status != TRITIUM_OK && name) tri_error_prefix(error, "%s", name);
        TRI_TRY(status);
        if (embedder->texts[embedder->count - 1].truncated)
            cli_note("Line %zu%s%s was truncated.", line, name ? " of " : "", name ? name : "");
        at += size + 1;
    }
    return TRITIUM_OK;
}

static tritium_status add_file(tri_embedder *embedder, const char *path, bool several,
                               tritium_error *error) {
    char *text;
    size_t length;
    TRI_TRY(cli_read_text(path, &text, &length, error));
    const tritium_status status = add_lines(embedder, several ? path : NULL, text, length, error);
    free(text);
    return status;
}

static tritium_status add_texts(tri_embedder *embedder, const cli_session *session,
                                const embed_arguments *arguments, tritium_error *error) {
    const tritium_embedding_options options = {.dimensions = (uint32_t)arguments->dimensions.value,
                                               .truncate = arguments->truncate};
    const size_t context = cli_engine_in_force(session->engine).context_length;
    // First of all, so that the wrong model is refused before anyone types for it.
    TRI_TRY(tri_embedder_start(embedder, session->model, context, &options, error));
    if (arguments->prompt) {
        const tritium_embedding_input input = {.text = arguments->prompt,
                                               .length = strlen(arguments->prompt)};
        TRI_TRY(tri_embedder_add(embedder, &input, error));
        if (embedder->texts->truncated) cli_note("The text was truncated.");
        return TRITIUM_OK;
    }
    const cli_texts *files = &arguments->files;
    if (files->count == 0) return add_file(embedder, "-", false, error);
    for (size_t i = 0; i < files->count; i++)
        TRI_TRY(add_file(embedder, files->values[i], files->count > 1, error));
    return TRITIUM_OK;
}

static tritium_status compute(tri_embedder *embedder, tritium_engine *engine,
                              tritium_error *error) {
    cli_progress progress;
    cli_progress_begin(&progress, "tokens");
    tritium_status status = TRITIUM_OK;
    while (status == TRITIUM_OK && embedder->done < embedder->count) {
        status = tri_embedder_step(embedder, engine, error);
        if (status == TRITIUM_OK)
            status = cli_progress_step(&progress, "embedding", embedder->tokens_read,
                                       embedder->tokens, error);
    }
    cli_progress_end(&progress);
    return status;
}

// Nine digits give every f32 back exactly.
static void print_vector(const tri_embedder *embedder, size_t index, const char *separator) {
    const float *vector = embedder->vectors + index * embedder->dimensions;
    for (size_t i = 0; i < embedder->dimensions; i++)
        printf("%s%.9g", i ? separator : "", (double)vector[i]);
}

// As text, since a tree of JSON would take many times the memory.
static void print_vectors(const tri_embedder *embedder, bool json) {
    if (json)
        printf("{\"dimensions\":%zu,\"tokens\":%zu,\"embeddings\":[", embedder->dimensions,
               embedder->tokens);
    for (size_t i = 0; i < embedder->count; i++) {
        if (json) fputs(i ? ",[" : "[", stdout);
        print_vector(embedder, i, json ? "," : " ");
        putchar(json ? ']' : '\n');
    }
    if (json) puts("]}");
}

static tritium_status embed(const void *data, tritium_error *error) {
    const embed_arguments *arguments = data;
    cli_session session;
    tri_embedder embedder = {0};
    tritium_status status = cli_session_open(&session, &arguments->engine, error);
    if (status == TRITIUM_OK) status = add_texts(&embedder, &session, arguments, error);
    if (status == TRITIUM_OK) {
        embedder.vectors = tri_alloc(embedder.count, embedder.dimensions * sizeof(float));
        status = embedder.vectors ? compute(&embedder, session.engine, error)
                                  : TRI_NO_MEMORY(error, "the vectors");
    }
    if (status == TRITIUM_OK) print_vectors(&embedder, arguments->json);
    free(embedder.vectors);
    tri_embedder_free(&embedder);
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
