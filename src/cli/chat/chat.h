// The parts of `tritium chat`, and the state that they share.
#pragma once

#include <stdatomic.h>

#include "cli/frame/prompt_cache.h"
#include "cli/frame/sampling.h"
#include "os/thread.h"
#include "text/chat/conversation.h"

typedef struct chat_state {
    const tritium_tokenizer *tokenizer;
    const tritium_chat_options *template;
    const tritium_generation_options *options;
    size_t context_length;
    tritium_sequence *sequence;
    cli_prompt_cache prompt_cache;
    size_t saved_tokens;           // that this chat has saved in the prompt cache
    tri_conversation conversation; // perhaps a system message, then user and assistant in turn
    tri_conversation forgotten;    // the turns before those, which no longer fit the context
    tri_buffer attached;           // text that is to go before the next message
    char *file;                    // the one that /save may replace unasked, or NULL
    uint64_t retries;              // of the last reply
    bool quiet, no_wrap;

    tri_thread *prefiller; // while it runs, no other thread may touch the fields above
    atomic_bool prefiller_must_stop;
} chat_state;

// ---- turn.c: fitting a turn into the context, and writing its reply ----

// 1 when the conversation begins with a system message, otherwise 0.
size_t chat_first_turn(const chat_state *chat);

// How many pairs of a message and its reply there are, without the forgotten ones.
size_t chat_turns(const chat_state *chat);

// NULL or empty text leaves the conversation without one.
tritium_status chat_set_system_message(chat_state *chat, const char *text, tritium_error *error);

// Keeps only the system message.
void chat_clear(chat_state *chat);

// Answers `message` after any attached text. One that can never fit, or that the template refuses,
// is dropped with a note, not an error.
tritium_status chat_answer(chat_state *chat, const tri_buffer *message, tritium_error *error);

// Replaces the last reply, with the next seed. The old one stays if no new one is begun.
tritium_status chat_answer_again(chat_state *chat, tritium_error *error);

// While the user types, prefills the part of the next prompt that is already known.
void chat_start_background_prefill(chat_state *chat);
void chat_stop_background_prefill(chat_state *chat);

// ---- saved.c: a conversation in a file, as {"version": 1, "messages": [...]} ----

// Writes every turn, the forgotten ones too. The only file that it replaces is a saved
// conversation; in a terminal, one from another chat takes a second call.
tritium_status chat_save(chat_state *chat, const char *path, tritium_error *error);

// Replaces the conversation, or after a failure leaves it alone. Takes another program's messages
// too, with no version or as a bare list.
tritium_status chat_load(chat_state *chat, const char *path, tritium_error *error);

// ---- settings.c: the sampling flags, which /set and /think change during the chat ----

// The struct must not be moved, since `chat->options` points into it.
typedef struct chat_settings {
    const cli_session *session;
    const cli_template *template;
    cli_sampling_flags flags;
    cli_sampling sampling;
    json_t *texts; // owns the flags' values that did not come from the command line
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

// ---- commands.c: a line is a command such as /retry, or a message for the model ----

// Whether the text begins with one of the commands.
bool chat_is_command(const char *text);

// Carries out a command, or has the model answer. It may write to `line`. A command
// that cannot be done gets a note, and is no error.
tritium_status chat_handle_line(chat_state *chat, chat_settings *settings, tri_buffer *line,
                                bool *leave, tritium_error *error);

// ---- input.c: cuts what the user types, or a pipe's lines, into messages ----

typedef struct chat_input chat_input;

typedef enum chat_entry { CHAT_MESSAGE, CHAT_INTERRUPTED, CHAT_ENDED, CHAT_FAILED } chat_entry;

// `history_path` is NULL to remember lines for this run only. Close it after a failure too.
tritium_status chat_input_open(const char *history_path, chat_input **input, tritium_error *error);
void chat_input_close(chat_input *input);

bool chat_input_is_interactive(const chat_input *input);

// Appends one line, a paste, or all the lines between two of """, without the last line's end.
// `error` goes with CHAT_FAILED.
chat_entry chat_input_read(chat_input *input, tri_buffer *message, tritium_error *error);
