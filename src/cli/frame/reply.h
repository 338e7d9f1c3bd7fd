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

// Says so if the context ended a reply, or if -n ended one that had to be whole to be of use.
void cli_reply_note_cut(const tritium_generation_report *report,
                        const tritium_generation_options *options, size_t context_length);

void cli_reply_free(cli_reply *reply);
