#include "text/chat/conversation.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

static bool make_room(tri_conversation *conversation) {
    if (conversation->count < conversation->capacity) return true;
    const size_t capacity = 2 * conversation->capacity + 8;
    tritium_message *messages = tri_resize(conversation->messages, capacity, sizeof *messages);
    if (!messages) return false;
    conversation->messages = messages;
    conversation->capacity = capacity;
    return true;
}

tritium_status tri_conversation_insert(tri_conversation *conversation, size_t index,
                                       const char *role, tri_buffer *content,
                                       tritium_error *error) {
    const size_t length = content->size;
    char *text = tri_buffer_take(content);
    if (!text || !make_room(conversation)) {
        free(text);
        return TRI_NO_MEMORY(error, "a message");
    }
    tritium_message *at = conversation->messages + index;
    memmove(at + 1, at, (conversation->count++ - index) * sizeof *at);
    *at = (tritium_message){.role = role, .content = text, .content_length = length};
    return TRITIUM_OK;
}

tritium_status tri_conversation_add(tri_conversation *conversation, const char *role,
                                    tri_buffer *content, tritium_error *error) {
    return tri_conversation_insert(conversation, conversation->count, role, content, error);
}

void tri_conversation_remove(tri_conversation *conversation, size_t index, size_t count) {
    if (!count) return;
    tritium_message *at = conversation->messages + index;
    for (size_t i = 0; i < count; i++) free((char *)at[i].content);
    conversation->count -= count;
    memmove(at, at + count, (conversation->count - index) * sizeof *at);
}

void tri_conversation_free(tri_conversation *conversation) {
    tri_conversation_remove(conversation, 0, conversation->count);
    free(conversation->messages);
    *conversation = (tri_conversation){0};
}

tritium_status tri_conversation_anticipate(tri_conversation *conversation,
                                           const tritium_tokenizer *tokenizer,
                                           const char *template_name, tritium_token **tokens,
                                           size_t *count, tritium_error *error) {
    if (!make_room(conversation)) return TRI_NO_MEMORY(error, "a message");
    conversation->messages[conversation->count] = (tritium_message){.role = "user", .content = ""};
    return tritium_tokenize_chat(tokenizer, template_name, conversation->messages,
                                 conversation->count + 1, tokens, count, error);
}
