// tritium help
#include "cli/commands.h"

typedef struct help_arguments {
    const char *command;
    bool manual;
} help_arguments;

static const char *misuse(const void *data) {
    const help_arguments *arguments = data;
    if (!arguments->command) return NULL;
    if (arguments->manual) return "--man covers every command, so it takes no COMMAND";
    const cli_command *command = cli_find_command(arguments->command);
    return command && command->run ? NULL : "this build has no such command";
}

static tritium_status help(const void *data, tritium_error *error) {
    (void)error;
    const help_arguments *arguments = data;
    if (arguments->manual)
        cli_print_manual(cli_commands);
    else if (arguments->command)
        cli_print_help(cli_find_command(arguments->command));
    else
        cli_print_overview(stdout, cli_commands);
    return TRITIUM_OK;
}

static const cli_option OPTIONS[] = {{"man", 0, CLI_FLAG, offsetof(help_arguments, manual),
                                      .help = "print the manual page, in roff"},
                                     {0}};

const cli_command cli_help_command = {
    .name = "help",
    .summary = "describe a command, or print the manual page",
    .description = "Describes a command, or lists them all.",
    .examples = {"tritium help run", "tritium help --man | man -l -"},
    .operand = "COMMAND",
    .operand_offset = offsetof(help_arguments, command),
    .operand_optional = true,
    .groups = {{"Options", OPTIONS, 0}},
    .arguments_size = sizeof(help_arguments),
    .misuse = misuse,
    .run = help};
