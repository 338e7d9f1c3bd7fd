// The flags that shape a chat's replies, which /set and /think change as it goes.
#pragma once

#include "cli/chat/turn.h"
#include "cli/frame/sampling.h"

// It must not move, since the options point into it.
typedef struct chat_settings {
    const cli_session *session;
    const cli_template *template;
    cli_sampling_flags flags;
    cli_sampling sampling;
    json_t *texts; // those of the flags that did not come from the command line
} chat_settings;

// Each of these points `chat->options` at the result. After a failure, the two that change a
// setting have changed nothing.

// `think` is the value of --think, or NULL. Free the settings after a failure too.
tritium_status chat_settings_start(chat_settings *settings, chat_state *chat,
                                   const cli_session *session, const cli_template *template,
                                   const cli_sampling_flags *flags, const char *think,
                                   tritium_error *error);

// `name` is a sampling flag's, in any spelling; the value "default" takes the flag away.
tritium_status chat_settings_set(chat_settings *settings, chat_state *chat, const char *name,
                                 const char *value, tritium_error *error);
tritium_status chat_settings_think(chat_settings *settings, chat_state *chat, const char *think,
                                   tritium_error *error);

void chat_settings_show(const chat_settings *settings, const chat_state *chat);
void chat_settings_free(chat_settings *settings);
