// The descriptions of commands, shown as --help and as a manual page.
#pragma once

#include <stdio.h>

#include "cli/frame/command.h"

// `commands` ends with NULL.
void cli_print_overview(FILE *stream, const cli_command *const *commands);
void cli_print_help(const cli_command *command);

// tritium(1), in roff.
void cli_print_manual(const cli_command *const *commands);
