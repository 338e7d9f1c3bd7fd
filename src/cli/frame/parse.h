// Turns a command's words into its struct of arguments.
#pragma once

#include "base/buffer.h"
#include "cli/frame/command.h"

// Start from {0}, and free `remarks`.
typedef struct cli_parsed {
    bool wants_help;      // -h or --help was met, and nothing after it was read
    const char *delegate; // the command that is to take these words instead, or NULL
    tri_buffer remarks;   // lines about words that have no effect
} cli_parsed;

// Takes `--name value`, `--name=value`, `-x value`, `-xvalue`, and `--` before an operand that
// begins with a dash. `arguments` starts as zeros and ends up pointing into `words`. Every error is
// wrong usage.
tritium_status cli_parse(const cli_command *command, char *const *words, size_t count,
                         void *arguments, cli_parsed *parsed, tritium_error *error);

// The one of `options` that `--name` stands for, or NULL.
const cli_option *cli_find_option(const cli_option *options, const char *name);

// Stores the value of `--name` in its group's struct, which may end up pointing to `value`.
tritium_status cli_set_option(const cli_option *option, const char *name, const char *value,
                              void *group, tritium_error *error);

// Makes it as if the option had not been given.
void cli_unset_option(const cli_option *option, void *group);

// Exactly `length` decimal digits, with no sign or space, that fit 64 bits.
bool cli_parse_digits(const char *text, size_t length, uint64_t *value);

// Whether one name could be a typo for the other.
bool cli_names_are_close(const char *typed, size_t length, const char *name);
