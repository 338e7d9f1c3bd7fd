// The program's commands. Each is defined in the file of its name.
#pragma once

#include "cli/frame/command.h"

extern const cli_command cli_run_command, cli_chat_command, cli_embed_command, cli_serve_command;
extern const cli_command cli_batch_command;
extern const cli_command cli_pull_command, cli_list_command, cli_rm_command;
extern const cli_command cli_convert_command, cli_inspect_command, cli_verify_command;
extern const cli_command cli_tokenize_command, cli_logits_command, cli_perplexity_command;
extern const cli_command cli_kernels_command, cli_synth_command, cli_bench_command;
extern const cli_command cli_help_command, cli_completion_command;

// In the order of the help, and ended by NULL.
extern const cli_command *const cli_commands[];

// NULL when there is none of that name.
const cli_command *cli_find_command(const char *name);
