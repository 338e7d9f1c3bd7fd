// tritium completion
#include <stdio.h>
#include <string.h>

#include "cli/commands.h"

typedef struct completion_arguments {
    const char *shell;
} completion_arguments;

// What may follow an option. With no words, bash falls back on file names, unless told not to.
static void print_value_case(const cli_option *option) {
    if (option->kind == CLI_FLAG) return;
    printf("        --%s", option->name);
    if (option->letter) printf("|-%c", option->letter);
    if (option->kind == CLI_PATH || option->kind == CLI_PATHS || option->kind == CLI_OUTPUT) {
        puts(") return ;;");
    } else if (option->kind == CLI_CHOICE) {
        fputs(") words='", stdout);
        for (const char *c = option->value; *c; c++) putchar(*c == '|' ? ' ' : *c);
        puts("' ;;");
    } else if (strcmp(option->name, "kernel") == 0) {
        puts(") words=$(\"$1\" kernels | awk '$2 == \"available\" { print $1 }') ;;");
    } else {
        puts(") compopt +o default 2>/dev/null; return ;;");
    }
}

static const char *operand_words(const cli_command *command) {
    if (!command->operand) return "''";
    if (strcmp(command->operand, "COMMAND") == 0) return "$commands";
    if (strcmp(command->operand, "SHELL") == 0) return "bash";
    return "$(\"$1\" list --names 2>/dev/null; \"$1\" list --names --available)";
}

static void print_command_case(const cli_command *command) {
    cli_entry entries[CLI_MAX_OPTIONS];
    const size_t count = cli_list_options(command, entries);
    printf("    %s)\n        case $3 in\n", command->name);
    for (size_t i = 0; i < count; i++) print_value_case(entries[i].option);
    fputs("        *) if [[ $2 == -* ]]; then words='--help", stdout);
    for (size_t i = 0; i < count; i++) printf(" --%s", entries[i].option->name);
    printf("'; else words=%s; fi ;;\n        esac ;;\n", operand_words(command));
}

static tritium_status completion(const void *data, tritium_error *error) {
    (void)data;
    (void)error;
    fputs("# Bash completion for tritium, printed by `tritium completion bash`.\n"
          "_tritium() {\n"
          "    local word words='' commands='",
          stdout);
    for (size_t i = 0; cli_commands[i]; i++) printf("%s%s", i ? " " : "", cli_commands[i]->name);
    puts("'\n"
         "    COMPREPLY=()\n"
         "    if ((COMP_CWORD == 1)); then words=$commands; else case ${COMP_WORDS[1]} in");
    for (size_t i = 0; cli_commands[i]; i++) print_command_case(cli_commands[i]);
    // Not `compgen -W`, which would run any $(...) in the name of a cached model.
    puts("    esac; fi\n"
         "    local -a list\n"
         "    read -r -d '' -a list <<<\"$words\"\n"
         "    for word in \"${list[@]}\"; do [[ $word == \"$2\"* ]] && COMPREPLY+=(\"$word\"); "
         "done\n"
         "    return 0\n"
         "}\n"
         "complete -o default -F _tritium tritium");
    return TRITIUM_OK;
}

static const char *misuse(const void *data) {
    const completion_arguments *arguments = data;
    return strcmp(arguments->shell, "bash") == 0 ? NULL : "the only SHELL so far is bash";
}

const cli_command cli_completion_command = {
    .name = "completion",
    .summary = "print a script that completes commands in bash",
    .description = "Prints a script that completes commands, options and the names of cached "
                   "models. SHELL is bash; zsh reads the same script after `bashcompinit`.",
    .examples = {"source <(tritium completion bash)"},
    .operand = "SHELL",
    .operand_offset = offsetof(completion_arguments, shell),
    .arguments_size = sizeof(completion_arguments),
    .misuse = misuse,
    .run = completion};
