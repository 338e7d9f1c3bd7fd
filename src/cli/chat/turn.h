// One turn of a conversation in the terminal: making it fit the context, and writing the reply.
#pragma once

#include <stdatomic.h>

#include "cli/frame/prompt_cache.h"
#include "os/thread.h"
#include "text/chat/conversation.h"

typedef struct chat_state {
    const tritium_tokenizer *tokenizer;
    const tritium_chat_options *template;
    const tritium_generation_options *options;
    size_t context_length;
    tritium_sequence *sequence;
    cli_prompt_cache prompt_cache;
    size_t saved_tokens;           // in that, by this chat
    tri_conversation conversation; // perhaps a system message, then user and assistant in turn
    tri_conversation forgotten;    // the turns before those, which no longer fit the context
    tri_buffer attached;           // text that is to go before the next message
    char *file;                    // that /save replaces without asking, or NULL
    uint64_t retries;              // of the last reply
    bool quiet, no_wrap;

    tri_thread *reader; // while it runs, all of the above is its own
    atomic_bool reader_must_stop;
} chat_state;

// 1 when the conversation begins with a system message, otherwise 0.
size_t chat_first_turn(const chat_state *chat);

// Of a message and its reply each, without the forgotten ones.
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

// While the user types, reads the conversation so far as the next prompt will spell it.
void chat_start_reading_ahead(chat_state *chat);
void chat_stop_reading_ahead(chat_state *chat);
