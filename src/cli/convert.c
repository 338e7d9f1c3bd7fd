// tritium convert
#include <stdlib.h>
#include <string.h>

#include "base/string.h"
#include "cli/commands.h"
#include "cli/frame/output.h"
#include "cli/frame/progress.h"
#include "cli/frame/session.h"
#include "hub/cache.h"
#include "os/file.h"

typedef struct convert_arguments {
    const char *source, *output, *format, *ternary_type;
    bool no_screen;
    cli_integer threads;
} convert_arguments;

static const char *format_of(const convert_arguments *arguments) {
    if (arguments->format) return arguments->format;
    return tri_ends_with(arguments->output, ".gguf") ? "gguf" : "trit";
}

static tritium_status convert(const void *data, tritium_error *error) {
    const convert_arguments *arguments = data;
    cli_progress progress;
    cli_progress_begin(&progress, NULL);
    tritium_convert_options options =
        cli_progress_conversion(&progress, (uint32_t)arguments->threads.value);
    // A hub model comes through the cache; a local one goes straight to the output.
    char *cached = NULL;
    tritium_status status = TRITIUM_OK;
    if (tri_file_stat(arguments->source).kind == TRI_MISSING)
        status = tri_cache_resolve(arguments->source, TRI_KEEP_CACHED, &options, &cached, error);
    options.format = format_of(arguments);
    options.ternary_type = arguments->ternary_type;
    options.no_screen = arguments->no_screen;
    if (status == TRITIUM_OK)
        status = tritium_convert(cached ? cached : arguments->source, arguments->output, &options,
                                 error);
    free(cached);
    cli_progress_end(&progress);
    TRI_TRY(status);
    cli_note("Wrote %s (%s)", arguments->output,
             cli_size(tri_file_stat(arguments->output).size).text);
    return TRITIUM_OK;
}

static const char *misuse(const void *data) {
    const convert_arguments *arguments = data;
    const char *format = format_of(arguments);
    if (arguments->ternary_type && strcmp(format, "gguf") != 0) return "--type is for --to gguf";
    if (arguments->no_screen && strcmp(format, "trit") != 0) return "--no-screen is for --to trit";
    if (!arguments->format && tri_ends_with(arguments->output, ".safetensors"))
        return "the only safetensors layout that can be written is --to w2a8; ask for it by name";
    return NULL;
}

#define FIELD(name) offsetof(convert_arguments, name)

static const cli_option OPTIONS[] = {
    {"output", 'o', CLI_OUTPUT, FIELD(output), "FILE", .help = "the file to write",
     .required = true},
    {"to", 0, CLI_CHOICE, FIELD(format), "trit|gguf|w2a8",
     .help = "its format (default: gguf for a name that ends in .gguf, else trit)"},
    {"type", 0, CLI_CHOICE, FIELD(ternary_type), "i2_s|tq2_0|q2_0",
     .help = "GGUF's ternary type: i2_s for bitnet.cpp; tq2_0 or q2_0 for llama.cpp, which runs "
             "every family but 2B4T's (default: q2_0 for a model with group scales, else i2_s)"},
    {"no-screen", 0, CLI_FLAG, FIELD(no_screen),
     .help = "leave out the tensors that only add speed: a smaller file that decodes more slowly"},
    CLI_THREADS_OPTION(FIELD(threads)),
    {0}};

const cli_command cli_convert_command = {
    .name = "convert",
    .summary = "convert a model between formats",
    .description = "Converts SOURCE, which is a Hugging Face folder, a GGUF, W2A8 or .trit file, "
                   "or a hub name. The output appears whole or not at all, and the same source "
                   "always gives the same bytes. A model that is not ternary is refused.",
    .examples = {"tritium convert bitnet-b1.58-2B-4T/ -o model.trit",
                 "tritium convert ggml-model-i2_s.gguf -o model.trit",
                 "tritium convert model.trit --to gguf -o model.gguf"},
    .operand = "SOURCE",
    .operand_offset = FIELD(source),
    .groups = {{"Options", OPTIONS, 0}},
    .arguments_size = sizeof(convert_arguments),
    .misuse = misuse,
    .run = convert};
