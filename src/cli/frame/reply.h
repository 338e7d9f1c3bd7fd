// A reply as it arrives. Its answer goes to standard output, and its reasoning to standard error.
#pragma once

#include "cli/frame/progress.h"
#include "cli/frame/wrap.h"

#define CLI_NO_WRAP_OPTION(offset)                                                \
    {                                                                             \
        "no-wrap", 0, CLI_FLAG, offset,                                           \
            .help = "in a terminal, do not break a message's lines between words" \
    }

// Start from {0}, with `shown` and `wrapped` set or not.
typedef struct cli_reply {
    bool shown;   // otherwise it is only gathered
    bool wrapped; // in a terminal
    tri_buffer reasoning, answer;
    bool in_reasoning; // the text shown last was reasoning
    cli_wrap wrap;
    cli_progress prefill;
} cli_reply;

// Makes one pass and fills `report`. A terminal is shown the progress of a slow prefill.
tritium_status cli_reply_step(cli_reply *reply, tritium_generation *generation,
                              const tritium_sequence *sequence, tritium_generation_report *report,
                              tritium_error *error);

tritium_status cli_reply_add(cli_reply *reply, const tritium_piece *piece, tritium_error *error);

// Shows what was held back. Ends the reasoning's last line if no answer has, and says so if the
// model was still thinking.
void cli_reply_end(cli_reply *reply, const tritium_generation_report *report);

// Prints a note if a full context cut a reply short, or if -n cut its JSON short.
void cli_reply_note_cut(const tritium_generation_report *report,
                        const tritium_generation_options *options, size_t context_length);

void cli_reply_free(cli_reply *reply);
