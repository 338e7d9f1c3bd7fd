// One turn of a conversation in the terminal: making it fit the context, and writing the reply.
#pragma once

#include <stdatomic.h>

#include "os/thread.h"
#include "text/chat/conversation.h"

typedef struct chat_state {
    const tritium_tokenizer *tokenizer;
    const tritium_chat_options *template;
    const tritium_generation_options *options;
    size_t context_length;
    tritium_sequence *sequence;
    tri_conversation conversation; // perhaps a system message, then user and assistant in turn

    tri_thread *reader; // while it runs, all of the above is its own
    atomic_bool reader_must_stop;
} chat_state;

// 1 when the conversation begins with a system message, otherwise 0.
size_t chat_first_turn(const chat_state *chat);

// Answers `message`, which it empties. One that can never fit, or that the template refuses, is
// dropped with a note, not an error.
tritium_status chat_answer(chat_state *chat, tri_buffer *message, tritium_error *error);

// While the user types, reads the conversation so far as the next prompt will spell it.
void chat_start_reading_ahead(chat_state *chat);
void chat_stop_reading_ahead(chat_state *chat);
