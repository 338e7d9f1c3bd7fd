#include "text/chat/conversation.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

static bool make_room(tri_conversation *conversation) {
    if (conversation->count < conversation->capacity) return true;
    const size_t capacity = 2 * conversation->capacity + 8;
    tri_message *messages = tri_resize(conversation->messages, capacity, sizeof *messages);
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
    tri_message *at = conversation->messages + index;
    memmove(at + 1, at, (conversation->count++ - index) * sizeof *at);
    *at = (tri_message){.role = role, .content = text, .content_length = length};
    return TRITIUM_OK;
}

tritium_status tri_conversation_add(tri_conversation *conversation, const char *role,
                                    tri_buffer *content, tritium_error *error) {
    return tri_conversation_insert(conversation, conversation->count, role, content, error);
}

tritium_status tri_conversation_add_reasoning(tri_conversation *conversation, tri_buffer *reasoning,
                                              tritium_error *error) {
    const size_t length = reasoning->size;
    if (length == 0 && !reasoning->failed) {
        tri_buffer_free(reasoning);
        return TRITIUM_OK;
    }
    char *text = tri_buffer_take(reasoning);
    if (!text) return TRI_NO_MEMORY(error, "a message");
    tri_message *last = &conversation->messages[conversation->count - 1];
    free(last->reasoning);
    last->reasoning = text;
    last->reasoning_length = length;
    return TRITIUM_OK;
}

tritium_status tri_conversation_add_reply(tri_conversation *conversation, tri_buffer *reasoning,
                                          tri_buffer *answer, tritium_error *error) {
    TRI_TRY(tri_conversation_add(conversation, "assistant", answer, error));
    return tri_conversation_add_reasoning(conversation, reasoning, error);
}

tritium_status tri_conversation_set_kwarg(tri_conversation *conversation, const char *name,
                                          json_t *value, tritium_error *error) {
    if (!conversation->kwargs) conversation->kwargs = json_object();
    return json_object_set_new(conversation->kwargs, name, value)
               ? TRI_NO_MEMORY(error, "the template's variables")
               : TRITIUM_OK;
}

void tri_conversation_remove(tri_conversation *conversation, size_t index, size_t count) {
    if (!count) return;
    tri_message *at = conversation->messages + index;
    for (size_t i = 0; i < count; i++) {
        free(at[i].content);
        free(at[i].reasoning);
    }
    conversation->count -= count;
    memmove(at, at + count, (conversation->count - index) * sizeof *at);
}

void tri_conversation_free(tri_conversation *conversation) {
    tri_conversation_remove(conversation, 0, conversation->count);
    free(conversation->messages);
    json_decref(conversation->kwargs);
    *conversation = (tri_conversation){0};
}

static bool write_request(const tri_conversation *conversation, json_t *request) {
    json_t *list = json_array();
    if (json_object_set_new(request, "messages", list)) return false;
    for (size_t i = 0; i < conversation->count; i++) {
        const tri_message *m = &conversation->messages[i];
        json_t *added =
            tri_chat_add_message(list, m->role, (tri_span){m->content, m->content_length});
        if (!added) return false;
        if (m->reasoning &&
            json_object_set_new(added, "reasoning_content",
                                json_stringn_nocheck(m->reasoning, m->reasoning_length)))
            return false;
    }
    return !conversation->kwargs ||
           !json_object_set(request, "chat_template_kwargs", conversation->kwargs);
}

tritium_status tri_conversation_encode(const tri_conversation *conversation,
                                       const tritium_tokenizer *tokenizer,
                                       const tritium_chat_options *options, tritium_token **tokens,
                                       size_t *count, tritium_error *error) {
    *tokens = NULL;
    *count = 0;
    json_t *request = json_object();
    const tritium_status status =
        write_request(conversation, request)
            ? tri_chat_encode(tokenizer, options, request, NULL, tokens, count, error)
            : TRI_NO_MEMORY(error, "the conversation");
    json_decref(request);
    return status;
}

tritium_status tri_conversation_anticipate(tri_conversation *conversation,
                                           const tritium_tokenizer *tokenizer,
                                           const tritium_chat_options *options,
                                           tritium_token **tokens, size_t *count,
                                           tritium_error *error) {
    if (!make_room(conversation)) return TRI_NO_MEMORY(error, "a message");
    tri_conversation longer = *conversation;
    longer.messages[longer.count++] = (tri_message){.role = "user"};
    return tri_conversation_encode(&longer, tokenizer, options, tokens, count, error);
}

// ---- Thinking ----

#define SWITCH "enable_thinking"
#define EFFORT "reasoning_effort"

bool tri_think_means_off(const char *think) {
    return think && (strcmp(think, "off") == 0 || strcmp(think, "none") == 0);
}

tritium_status tri_thinking_set(tri_conversation *conversation, const char *think,
                                tritium_error *error) {
    if (!think) return TRITIUM_OK;
    const bool off = tri_think_means_off(think);
    TRI_TRY(tri_conversation_set_kwarg(conversation, SWITCH, json_boolean(!off), error));
    if (off || strcmp(think, "on") == 0) return TRITIUM_OK;
    return tri_conversation_set_kwarg(conversation, EFFORT, json_string_nocheck(think), error);
}

bool tri_thinking_is_off(const tri_conversation *conversation) {
    return json_is_false(json_object_get(conversation->kwargs, SWITCH));
}

tritium_status tri_thinking_check(const tri_conversation *conversation,
                                  const tritium_tokenizer *tokenizer,
                                  const tritium_chat_options *options, tritium_error *error) {
    const bool wants_effort = tri_json_member(conversation->kwargs, EFFORT) != NULL;
    const bool wants_thinking = json_is_true(json_object_get(conversation->kwargs, SWITCH));
    if (tri_thinking_is_off(conversation) || !(wants_effort || wants_thinking)) return TRITIUM_OK;
    bool has_switch, has_effort;
    TRI_TRY(tri_chat_template_mentions(tokenizer, options, SWITCH, &has_switch, error));
    TRI_TRY(tri_chat_template_mentions(tokenizer, options, EFFORT, &has_effort, error));
    if (wants_effort ? has_effort : has_switch) return TRITIUM_OK;
    if (has_switch)
        return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT,
                        "the chat template has no " EFFORT ", so thinking can only be on or off; "
                        "a thinking budget can shorten it");
    return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT,
                    "the chat template has no %s, so it cannot be asked to think; leave that out, "
                    "or use a model that reasons",
                    wants_effort ? EFFORT : SWITCH);
}
