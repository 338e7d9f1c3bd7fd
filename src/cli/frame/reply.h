// A reply as it arrives. Its answer goes to standard output, and its reasoning to standard error.
#pragma once

#include "base/buffer.h"

// Start from {0}, with `shown` set or not.
typedef struct cli_reply {
    bool shown; // otherwise it is only gathered
    tri_buffer reasoning, answer;
    bool in_reasoning; // the text shown last was reasoning
} cli_reply;

tritium_status cli_reply_add(cli_reply *reply, const tritium_piece *piece, tritium_error *error);

// Ends the reasoning's last line if no answer has, and says so if the model was still thinking.
void cli_reply_end(const cli_reply *reply, const tritium_generation_report *report);

void cli_reply_free(cli_reply *reply);
