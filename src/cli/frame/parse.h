// Turns a command's words into its struct of arguments.
#pragma once

#include "cli/frame/command.h"

// Takes `--name value`, `--name=value`, `-x value`, `-xvalue`, and `--` before an operand that
// begins with a dash. `arguments` starts as zeros and ends up pointing into `words`. At -h or
// --help it sets `*wants_help` and reads no further. Every error is wrong usage.
tritium_status cli_parse(const cli_command *command, char *const *words, size_t count,
                         void *arguments, bool *wants_help, tritium_error *error);

// Exactly `length` decimal digits, with no sign or space, that fit 64 bits.
bool cli_parse_digits(const char *text, size_t length, uint64_t *value);

// Whether one name could be a slip of the fingers for the other.
bool cli_names_are_close(const char *typed, size_t length, const char *name);
