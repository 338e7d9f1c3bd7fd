// A prompt, from -p, -f, --ids, a question or standard input, as tokens.
#pragma once

#include "cli/frame/sampling.h"

typedef struct cli_prompt_flags {
    const char *text, *ids;
    cli_texts files;
    cli_texts question; // its words, which follow the files and any piped text
    bool no_bos, special, escape;
} cli_prompt_flags;

extern const cli_option cli_prompt_options[];

// For a command's `unread_input_advice`.
#define CLI_ONE_SOURCE_ADVICE "It is the text only when no flag gives one, or with -f -."

// Whether the prompt comes from anywhere but standard input.
bool cli_prompt_is_given(const cli_prompt_flags *flags);

// For a command's `misuse`.
const char *cli_prompt_misuse(const cli_prompt_flags *flags);

// Release `tokens` with free, after a failure too.
typedef struct cli_prompt {
    tritium_token *tokens;
    size_t count;
} cli_prompt;

typedef struct cli_prompt_chat {
    const cli_template_flags *flags;
    const tritium_chat_options *template; // what the flags name
} cli_prompt_chat;

// At least one token for the session's model. With `chat`, the text is a user's message.
tritium_status cli_prompt_read(const cli_prompt_flags *flags, const cli_session *session,
                               const cli_prompt_chat *chat, cli_prompt *prompt,
                               tritium_error *error);

// The tokens of the exact bytes, a byte order mark included. There may be none.
tritium_status cli_prompt_read_exactly(const cli_prompt_flags *flags,
                                       const tritium_tokenizer *tokenizer, cli_prompt *prompt,
                                       tritium_error *error);
