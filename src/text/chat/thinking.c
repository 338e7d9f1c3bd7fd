#include "text/chat/thinking.h"

#include "base/json.h"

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
