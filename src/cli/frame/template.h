// The value of --template, a built-in chat template's name or a Jinja file; and that of --think.
#pragma once

#include "text/chat/conversation.h"

#define CLI_TEMPLATE_OPTION(offset)                                                          \
    {                                                                                        \
        "template", 0, CLI_TEXT, offset, "NAME|FILE",                                        \
            .help = "a built-in chat template or a Jinja file, in place of the model's own", \
            .check = cli_template_check_name                                                 \
    }

#define CLI_THINK_OPTION(offset)                                                                  \
    {                                                                                             \
        "think", 0, CLI_TEXT, offset, "on|off|EFFORT",                                            \
            .help = "whether to reason before answering, or how hard, such as low (default: the " \
                    "template's)"                                                                 \
    }

typedef struct cli_template {
    tritium_chat_options options;
    char *source; // the file's text
} cli_template;

// Refuses a value that is neither a path nor the name of a built-in template.
tritium_status cli_template_check_name(const char *given, tritium_error *error);

// `given` is NULL for the model's own, and outlives the result. Close it after a failure too.
tritium_status cli_template_open(cli_template *template, const char *given, tritium_error *error);
void cli_template_close(cli_template *template);

// Passes --think to a conversation that is still empty, unless the template cannot honour it.
tritium_status cli_think(tri_conversation *conversation, const char *think,
                         const tritium_tokenizer *tokenizer, const tritium_chat_options *template,
                         tritium_error *error);
