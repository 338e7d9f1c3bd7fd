#include "text/chat/thinking.h"

#include "server/request/parts.h"

#define KWARGS "chat_template_kwargs"

// A template would take "false" in quotes for true.
static bool check_kwargs(const json_t *kwargs, tri_fault *fault) {
    const json_t *enabled = tri_json_member(kwargs, "enable_thinking");
    if (kwargs && !json_is_object(kwargs))
        return TRI_REFUSE(fault, KWARGS, "`" KWARGS "` must be an object");
    if (enabled && !json_is_boolean(enabled))
        return TRI_REFUSE(fault, KWARGS, "`enable_thinking` must be true or false");
    return true;
}

// The kwargs win over `reasoning_effort`, and that over the server's --think.
static tritium_status set_variables(const tri_served_model *model, const json_t *effort,
                                    json_t *kwargs, tri_conversation *conversation,
                                    tritium_error *error) {
    TRI_TRY(tri_thinking_set(conversation, model->think, error));
    TRI_TRY(tri_thinking_set(conversation, json_string_value(effort), error));
    const char *key;
    json_t *value;
    json_object_foreach (kwargs, key, value) {
        if (json_is_null(value)) continue;
        TRI_TRY(tri_conversation_set_kwarg(conversation, key, json_incref(value), error));
    }
    return tri_thinking_check(conversation, model->tokenizer, model->template, error);
}

bool tri_read_thinking(tri_fields *fields, const tri_served_model *model, tri_request *request) {
    tri_fault *fault = fields->fault;
    json_t *kwargs = tri_fields_take(fields, KWARGS);
    const json_t *field = tri_fields_take(fields, "reasoning_effort");
    const json_t *kwarg = tri_json_member(kwargs, "reasoning_effort");
    const json_t *effort = kwarg ? kwarg : field;
    const char *param = field && !kwarg ? "reasoning_effort" : KWARGS;
    if (!check_kwargs(kwargs, fault)) return false;
    if (effort && !json_is_string(effort))
        return TRI_REFUSE(fault, param, "`reasoning_effort` must be a string, such as \"low\"");
    tritium_error error;
    if (set_variables(model, effort, kwargs, &request->conversation, &error) != TRITIUM_OK)
        return TRI_REFUSE_FOR(fault, param, &error);

    request->options =
        *tri_chat_reply_options(&model->defaults, tri_thinking_is_off(&request->conversation));
    if (tri_fields_take(fields, "think_budget") && !model->reasons)
        return TRI_REFUSE(fault, "think_budget",
                          "this model does not reason; leave out `think_budget`");
    return tri_fields_count(fields, "think_budget", 0, INT32_MAX, &request->options.think_budget);
}
