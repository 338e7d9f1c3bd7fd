// tritium synth
#include "convert/synth.h"
#include "cli/commands.h"
#include "cli/frame/output.h"
#include "cli/frame/progress.h"
#include "cli/frame/session.h"
#include "os/file.h"

typedef struct synth_arguments {
    const char *shape, *output;
    bool no_screen;
    cli_integer seed, threads;
} synth_arguments;

static tritium_status synth(const void *data, tritium_error *error) {
    const synth_arguments *arguments = data;
    const char *shape = arguments->shape ? arguments->shape : tri_synth_shape_name(0);
    cli_progress progress;
    cli_progress_begin(&progress, NULL);
    tritium_convert_options options =
        cli_progress_conversion(&progress, (uint32_t)arguments->threads.value);
    options.no_screen = arguments->no_screen;
    const tritium_status status =
        tri_synth(shape, arguments->seed.value, arguments->output, &options, error);
    cli_progress_end(&progress);
    TRI_TRY(status);
    cli_note("Wrote %s (%s): random weights in the shape %s", arguments->output,
             cli_size(tri_file_stat(arguments->output).size).text, shape);
    return TRITIUM_OK;
}

#define FIELD(name) offsetof(synth_arguments, name)

static const cli_option OPTIONS[] = {
    {"output", 'o', CLI_OUTPUT, FIELD(output), "FILE", .help = "the .trit file to write",
     .required = true},
    {"shape", 0, CLI_CHOICE, FIELD(shape),
     "2b4t|small|bonsai-2-2b|bonsai-2-9b|bonsai-2-27b|bonsai-small",
     .help = "the model to imitate (default: 2b4t)"},
    {"seed", 's', CLI_INTEGER, FIELD(seed), "N",
     .help = "the same seed gives the same bytes (default: 0)", .max = 0x1p64},
    {"no-screen", 0, CLI_FLAG, FIELD(no_screen),
     .help = "leave out the tensors that only add speed"},
    CLI_THREADS_OPTION(FIELD(threads)),
    {0}};

const cli_command cli_synth_command = {
    .name = "synth",
    .summary = "write a random model, for timing",
    .description = "Writes a model of random weights with the shape of a real one: 42 % zeros, and "
                   "logits with a spread of about 3. It costs what the real one costs to run, and "
                   "says nothing that makes sense.",
    .examples = {"tritium synth --shape 2b4t -o random.trit",
                 "tritium synth --shape bonsai-2-2b -o bonsai.trit"},
    .groups = {{"Options", OPTIONS, 0}},
    .arguments_size = sizeof(synth_arguments),
    .run = synth};
