#include <string.h>

#include "cli/frame/command.h"

enum { WIDTH = 80, HELP_COLUMN = 26, LABEL_CAPACITY = 96 };

static const char TAGLINE[] = "run ternary language models";

static const struct {
    const char *name, *help;
} ENVIRONMENT[] = {
    {"TRITIUM_CACHE", "the folder of converted models (default: $XDG_CACHE_HOME/tritium, else "
                      "~/.cache/tritium)"},
    {"HF_TOKEN", "the access token for gated and private models (default: the one that "
                 "HF_TOKEN_PATH or $HF_HOME/token holds)"},
    {"HF_ENDPOINT", "the hub (default: https://huggingface.co)"},
    {"HF_HOME, HF_HUB_CACHE", "where the Hugging Face cache is; what it holds is not downloaded "
                              "again"},
    {"HF_HUB_OFFLINE", "1 forbids the network"}};

// Such as "-t, --threads N".
static void label_option(const cli_option *option, char label[LABEL_CAPACITY]) {
    const char letter[] = {'-', option->letter, ',', ' ', '\0'};
    snprintf(label, LABEL_CAPACITY, "%s--%s%s%s", option->letter ? letter : "", option->name,
             option->value ? " " : "", option->value ? option->value : "");
}

static void print_synopsis(const cli_command *command) {
    cli_entry entries[CLI_MAX_OPTIONS];
    const size_t count = cli_list_options(command, entries);
    printf("tritium %s", command->name);
    if (command->operand) printf(command->operand_optional ? " [%s]" : " %s", command->operand);
    if (command->more_operands)
        printf(" [%s]", command->more_operands);
    else if (command->more_operands_offset)
        printf("...");
    for (size_t i = 0; i < count; i++) {
        const cli_option *option = entries[i].option;
        if (option->required && option->letter)
            printf(" -%c %s", option->letter, option->value);
        else if (option->required)
            printf(" --%s %s", option->name, option->value);
    }
    puts(count ? " [OPTIONS]" : "");
}

// ---- For the terminal ----

// Goes on from column `indent`, and begins each further line there.
static void print_wrapped(const char *text, int indent) {
    size_t column = (size_t)indent;
    while (*text) {
        const size_t length = strcspn(text, " \n");
        if (column > (size_t)indent && column + 1 + length > WIDTH) {
            printf("\n%*s", indent, "");
            column = (size_t)indent;
        }
        column += (size_t)printf("%s%.*s", column > (size_t)indent ? " " : "", (int)length, text);
        text += length;
        if (*text == '\n') {
            printf("\n\n%*s", indent, "");
            column = (size_t)indent;
        }
        if (*text) text++;
    }
    putchar('\n');
}

void cli_print_overview(FILE *stream, const cli_command *const *commands) {
    fprintf(stream, "tritium: %s\n\nUsage: tritium COMMAND [OPTIONS]\n\nCommands:\n", TAGLINE);
    for (; *commands; commands++)
        fprintf(stream, "  %-12s%s%s\n", (*commands)->name, (*commands)->summary,
                (*commands)->run ? "" : " (not in this build)");
    fputs("\n`tritium COMMAND --help` describes a command, and `tritium --version` the program.\n"
          "\nTo begin:\n"
          "  tritium run bitnet \"Why is the sky blue?\"\n"
          "  tritium chat bonsai-2b\n"
          "  tritium list --available\n",
          stream);
}

void cli_print_help(const cli_command *command) {
    fputs("Usage: ", stdout);
    print_synopsis(command);
    putchar('\n');
    print_wrapped(command->description, 0);

    cli_entry entries[CLI_MAX_OPTIONS];
    const size_t count = cli_list_options(command, entries);
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || entries[i].group != entries[i - 1].group)
            printf("\n%s:\n", entries[i].group->title);
        char label[LABEL_CAPACITY];
        label_option(entries[i].option, label);
        const int used = printf("%s%s", entries[i].option->letter ? "  " : "      ", label);
        if (used + 2 > HELP_COLUMN) putchar('\n');
        printf("%*s", used + 2 > HELP_COLUMN ? HELP_COLUMN : HELP_COLUMN - used, "");
        print_wrapped(entries[i].option->help, HELP_COLUMN);
    }
    for (size_t i = 0; i < CLI_MAX_EXAMPLES && command->examples[i]; i++)
        printf("%s  %s\n", i == 0 ? "\nExamples:\n" : "", command->examples[i]);
}

// ---- For man ----

static void print_roff_line(const char *text) {
    fputs("\\&", stdout); // or a leading dot would begin a request
    for (; *text; text++) {
        switch (*text) {
        case '\n': fputs("\n.PP\n\\&", stdout); break;
        case '\\': fputs("\\e", stdout); break;
        case '-': fputs("\\-", stdout); break;
        case '\'': fputs("\\(aq", stdout); break;
        case '`': fputs("\\(ga", stdout); break;
        case '~': fputs("\\(ti", stdout); break;
        default: putchar(*text);
        }
    }
    putchar('\n');
}

static void print_roff_item(const char *label, const char *help) {
    puts(".TP\n.B");
    print_roff_line(label);
    print_roff_line(help);
}

static void print_roff_command(const cli_command *command) {
    fputs(".SS ", stdout);
    print_synopsis(command);
    print_roff_line(command->description);
    cli_entry entries[CLI_MAX_OPTIONS];
    const size_t count = cli_list_options(command, entries);
    for (size_t i = 0; i < count; i++) {
        char label[LABEL_CAPACITY];
        label_option(entries[i].option, label);
        print_roff_item(label, entries[i].option->help);
    }
    puts(".PP\n.EX");
    for (size_t i = 0; i < CLI_MAX_EXAMPLES && command->examples[i]; i++)
        print_roff_line(command->examples[i]);
    puts(".EE");
}

void cli_print_manual(const cli_command *const *commands) {
    printf(".TH TRITIUM 1 \"\" \"Tritium %s\" \"User Commands\"\n"
           ".SH NAME\ntritium \\- %s\n"
           ".SH SYNOPSIS\n.B tritium\n.I COMMAND\n.RI [ OPTIONS ]\n"
           ".SH DESCRIPTION\n"
           "Results go to standard output; progress, timings and errors to standard error.\n"
           ".SH COMMANDS\n",
           TRITIUM_VERSION, TAGLINE);
    for (; *commands; commands++)
        if ((*commands)->run) print_roff_command(*commands);
    puts(".SH ENVIRONMENT");
    for (size_t i = 0; i < TRI_COUNT(ENVIRONMENT); i++)
        print_roff_item(ENVIRONMENT[i].name, ENVIRONMENT[i].help);
    puts(".SH EXIT STATUS\n0 on success, 1 for a failure or bad input, 2 for wrong usage.");
}
