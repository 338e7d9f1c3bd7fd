// A command, described as data. The parser, --help, the manual page and the shell completion all
// read this one description.
//
// Each command has a struct of arguments, which starts as zeros and is filled in through offsets.
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "base/size.h"

// What an option takes, and the type of the field that it fills.
typedef enum cli_kind {
    CLI_FLAG,     // bool
    CLI_TEXT,     // const char *
    CLI_PATH,     // const char *; the shell completes file names
    CLI_OUTPUT,   // the same, for a file that the command writes
    CLI_CHOICE,   // const char *; one of the words in `value`, which reads "this|that"
    CLI_TEXTS,    // cli_texts; may be repeated, and none is empty
    CLI_PATHS,    // the same, for files
    CLI_INTEGER,  // cli_integer
    CLI_INTEGERS, // cli_integers; separated by commas
    CLI_REAL      // cli_real
} cli_kind;

// What -1 means to an integer option, as it does in llama.cpp.
typedef enum cli_minus_one { CLI_IS_REFUSED, CLI_IS_DEFAULT, CLI_IS_MAX } cli_minus_one;

enum { CLI_MAX_LIST = 64, CLI_MAX_OPTIONS = 64, CLI_MAX_GROUPS = 6, CLI_MAX_EXAMPLES = 6 };

typedef struct cli_texts {
    const char *values[CLI_MAX_LIST];
    size_t count;
} cli_texts;

typedef struct cli_integer {
    uint64_t value;
    bool given;
} cli_integer;

typedef struct cli_integers {
    uint64_t values[CLI_MAX_LIST];
    size_t count;
} cli_integers;

typedef struct cli_real {
    float value;
    bool given;
} cli_real;

static inline uint64_t cli_integer_or(cli_integer number, uint64_t otherwise) {
    return number.given ? number.value : otherwise;
}

static inline float cli_real_or(cli_real number, float otherwise) {
    return number.given ? number.value : otherwise;
}

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): in the order that tables read best
typedef struct cli_option {
    const char *name; // without its dashes; NULL ends a table
    char letter;      // 0 for none
    cli_kind kind;
    size_t offset;     // within the group's struct
    const char *value; // the value's name in the help, such as "N"
    const char *help;  // a phrase in lower case, with the default in brackets
    double min, max;   // inclusive; for integers, a `max` of 0 is the largest of 32 bits
    cli_minus_one minus_one;
    tritium_status (*check)(const char *text, tritium_error *error); // of a CLI_TEXT; may be NULL
    bool required;
    bool exclusive; // at most one of a group's exclusive options may be given
} cli_option;

#define CLI_JSON_OPTION(offset) \
    { "json", 0, CLI_FLAG, offset, .help = "print the result as one line of JSON" }

// Options that fill one struct, at `offset` within the command's arguments. An option whose name
// an earlier group already has is left out, so a command can redefine a shared one.
typedef struct cli_group {
    const char *title;
    const cli_option *options;
    size_t offset;
} cli_group;

typedef struct cli_command {
    const char *name;
    const char *summary;     // one short line
    const char *description; // paragraphs, separated by '\n'; they are wrapped when shown
    const char *examples[CLI_MAX_EXAMPLES]; // whole command lines

    const char *operand;   // the name of the one positional argument, or NULL
    size_t operand_offset; // of a const char *
    bool operand_optional;
    size_t more_operands_offset; // of a cli_texts for those after the first; 0 allows none
    const char *more_operands;   // their name, if they are not more of the first
    cli_group groups[CLI_MAX_GROUPS];
    size_t arguments_size;
    // Shared options that do nothing for this command, separated by '|'. They are parsed, for the
    // scripts that give every command the same flags, and are not shown.
    const char *hidden_options;

    // May be NULL. Names a command that is to take the same words instead, or returns NULL.
    const char *(*delegate)(const void *arguments);

    // May be NULL. Says what is wrong with a combination of arguments (status 2), or returns NULL.
    const char *(*misuse)(const void *arguments);

    // The program prints the error and exits with status 1.
    tritium_status (*run)(const void *arguments, tritium_error *error);

    // For a command whose text may come from a pipe: what to say if it has left one unread.
    const char *unread_input_advice;

    const char *build_option; // when `run` is NULL: the CMake option that left the command out
} cli_command;

// An option as one command has it.
typedef struct cli_entry {
    const cli_option *option;
    const cli_group *group;
} cli_entry;

// Lists a command's options in order, and returns how many there are. The first leaves out the
// hidden ones.
size_t cli_list_options(const cli_command *command, cli_entry entries[CLI_MAX_OPTIONS]);
size_t cli_list_all_options(const cli_command *command, cli_entry entries[CLI_MAX_OPTIONS]);

// Whether `word` is in a list such as "this|that", which may be NULL.
bool cli_is_one_of(const char *word, const char *list);

// ---- help.c: the descriptions, as --help and as a manual page ----

// `commands` ends with NULL.
void cli_print_overview(FILE *stream, const cli_command *const *commands);
void cli_print_help(const cli_command *command);

// tritium(1), in roff.
void cli_print_manual(const cli_command *const *commands);
