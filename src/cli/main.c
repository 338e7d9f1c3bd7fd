// Finds the command, parses its arguments, runs it, and turns the outcome into an exit status.
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "cli/commands.h"
#include "cli/frame/input.h"
#include "cli/frame/output.h"
#include "cli/frame/parse.h"
#include "cli/frame/synonyms.h"
#include "os/process.h"

enum { EXIT_USAGE = 2 };

#ifndef TRITIUM_HAS_CHAT
const cli_command cli_chat_command = {
    .name = "chat", .summary = "talk with a model in the terminal", .build_option = "TRITIUM_CHAT"};
#endif

#ifndef TRITIUM_HAS_SERVER
const cli_command cli_serve_command = {
    .name = "serve",
    .summary = "serve OpenAI, Anthropic and Ollama APIs, and a chat page",
    .build_option = "TRITIUM_SERVER"};
const cli_command cli_batch_command = {
    .name = "batch", .summary = "answer a file of requests", .build_option = "TRITIUM_SERVER"};
#endif

const cli_command *const cli_commands[] = {
    &cli_run_command,     &cli_chat_command,       &cli_batch_command,      &cli_embed_command,
    &cli_serve_command,   &cli_pull_command,       &cli_list_command,       &cli_rm_command,
    &cli_convert_command, &cli_inspect_command,    &cli_verify_command,     &cli_tokenize_command,
    &cli_logits_command,  &cli_perplexity_command, &cli_kernels_command,    &cli_synth_command,
    &cli_bench_command,   &cli_help_command,       &cli_completion_command, NULL};

const cli_command *cli_find_command(const char *name) {
    for (size_t i = 0; cli_commands[i]; i++)
        if (strcmp(cli_commands[i]->name, name) == 0) return cli_commands[i];
    return NULL;
}

static int refuse_unknown(const char *name) {
    if (name[0] == '-') {
        cli_note(
            "tritium: a command comes first, as in `tritium run %s ...`; `tritium --help` lists "
            "them",
            name);
        return EXIT_USAGE;
    }
    for (size_t i = 0; cli_commands[i]; i++) {
        if (!cli_names_are_close(name, strlen(name), cli_commands[i]->name)) continue;
        cli_note("tritium: there is no command '%s'; did you mean '%s'?", name,
                 cli_commands[i]->name);
        return EXIT_USAGE;
    }
    cli_note("tritium: there is no command '%s'; `tritium --help` lists them", name);
    return EXIT_USAGE;
}

static int conclude(tritium_status status, tritium_error *error) {
    if (status == TRITIUM_OK) status = cli_flush(error);
    if (status == TRITIUM_OK) return EXIT_SUCCESS;
    if (cli_reader_has_left()) {
        tri_process_end_for_closed_pipe();
        return EXIT_FAILURE;
    }
    fflush(stdout);
    cli_note("tritium: %s%s", error->message, cli_flag_for(error));
    return EXIT_FAILURE;
}

static int run(const cli_command *command, const void *arguments, const tri_buffer *remarks,
               tritium_error *error) {
    cli_write_untrusted(stderr, remarks->data, remarks->size);
    const int exit_status = conclude(command->run(arguments, error), error);
    // Last of all, so that a slow program before the pipe has had time to write.
    if (exit_status == EXIT_SUCCESS && command->unread_input_advice && cli_input_is_unread())
        cli_note("Warning: the piped input was left unread. %s", command->unread_input_advice);
    return exit_status;
}

// NOLINTNEXTLINE(misc-no-recursion): a delegate never delegates again
static int execute(const cli_command *command, char *const *words, size_t count,
                   tritium_error *error) {
    if (!command->run)
        return conclude(TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                                 "`%s` was left out of this build; build again with "
                                 "`make CMAKE_FLAGS=-D%s=ON`",
                                 command->name, command->build_option),
                        error);
    void *arguments = tri_alloc(1, command->arguments_size);
    if (!arguments) return conclude(TRI_NO_MEMORY(error, "the arguments"), error);

    int exit_status = EXIT_USAGE;
    cli_parsed parsed = {0};
    if (cli_parse(command, words, count, arguments, &parsed, error) != TRITIUM_OK) {
        cli_note("tritium %s: %s\nSee `tritium %s --help`.", command->name, error->message,
                 command->name);
    } else if (parsed.wants_help) {
        cli_print_help(command);
        exit_status = conclude(TRITIUM_OK, error);
    } else if (parsed.delegate) {
        exit_status = execute(cli_find_command(parsed.delegate), words, count, error);
    } else {
        exit_status = run(command, arguments, &parsed.remarks, error);
    }
    tri_buffer_free(&parsed.remarks);
    free(arguments);
    return exit_status;
}

int main(int argc, char **argv) {
    tri_process_begin();
    if (argc < 2) {
        cli_print_overview(stderr, cli_commands);
        return EXIT_USAGE;
    }
    tritium_error error = {0};
    const char *name = cli_command_synonym(argv[1]);
    if (strcmp(name, "--version") == 0) {
        printf("tritium %s\n", tritium_version());
        return conclude(TRITIUM_OK, &error);
    }
    const cli_command *command = cli_find_command(name);
    return command ? execute(command, argv + 2, (size_t)argc - 2, &error) : refuse_unknown(name);
}
