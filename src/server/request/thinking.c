#include "text/chat/conversation.h"

#include "base/size.h"
#include "server/request/request.h"

#define KWARGS "chat_template_kwargs"

// A template would take "false" in quotes for true.
static bool check_kwargs(const json_t *kwargs, tri_fault *fault) {
    const json_t *enabled = tri_json_member(kwargs, "enable_thinking");
    if (kwargs && !json_is_object(kwargs))
        return TRI_REFUSE(fault, KWARGS, "`" KWARGS "` must be an object");
    if (enabled && !json_is_boolean(enabled))
        return TRI_REFUSE(fault, KWARGS, "`enable_thinking` must be true or false");
    const json_t *effort = tri_json_member(kwargs, "reasoning_effort");
    if (effort && !json_is_string(effort))
        return TRI_REFUSE(fault, KWARGS, "`reasoning_effort` must be a string, such as \"low\"");
    return true;
}

// ---- Efforts. Clients and templates each know only some of these. ----

static const char *const EFFORTS[] = {"minimal", "low", "medium", "high", "xhigh", "max"};

// Renders a trial chat to learn whether the template accepts `effort`. Fails only for memory.
static tritium_status try_effort(const tri_served_model *model, const char *effort, bool *accepted,
                                 tritium_error *error) {
    tri_conversation trial = {0};
    tri_buffer greeting = {0};
    tri_buffer_append_string(&greeting, "Hi");
    tritium_token *tokens = NULL;
    size_t count;
    tritium_status status = tri_conversation_add(&trial, "user", &greeting, error);
    if (status == TRITIUM_OK) status = tri_thinking_set(&trial, effort, error);
    if (status == TRITIUM_OK)
        status = tri_conversation_encode(&trial, model->tokenizer, model->template, &tokens, &count,
                                         error);
    tritium_free(tokens);
    tri_conversation_free(&trial);
    *accepted = status == TRITIUM_OK;
    return status == TRITIUM_OUT_OF_MEMORY ? status : TRITIUM_OK;
}

// Changes `*effort` to the nearest that the template takes, the higher of two that are as near.
// Where thinking is only on or off, every effort is on.
static tritium_status fit_effort(const tri_served_model *model, const char **effort,
                                 tritium_error *error) {
    const size_t count = TRI_COUNT(EFFORTS);
    size_t asked = 0;
    while (*effort && asked < count && strcmp(EFFORTS[asked], *effort) != 0) asked++;
    if (!*effort || asked == count || !model->reasons) return TRITIUM_OK;
    bool has_effort;
    TRI_TRY(tri_chat_template_mentions(model->tokenizer, model->template, "reasoning_effort",
                                       &has_effort, error));
    if (!has_effort) *effort = "on";
    bool accepted = !has_effort;
    for (size_t i = 0; !accepted && i < 2 * count; i++) {
        const size_t level = i % 2 ? asked + (i + 1) / 2 : asked - i / 2; // 0, +1, -1, +2, ...
        if (level >= count) continue;
        TRI_TRY(try_effort(model, EFFORTS[level], &accepted, error));
        if (accepted) *effort = EFFORTS[level];
    }
    return TRITIUM_OK;
}

// ---- The template's variables ----

static tritium_status set_variables(const tri_served_model *model, const char *effort,
                                    json_t *kwargs, tri_conversation *conversation,
                                    tritium_error *error) {
    TRI_TRY(tri_thinking_set(conversation, model->think, error));
    TRI_TRY(tri_thinking_set(conversation, effort, error));
    const char *key;
    json_t *value;
    json_object_foreach (kwargs, key, value) {
        if (json_is_null(value)) continue;
        TRI_TRY(tri_conversation_set_kwarg(conversation, key, json_incref(value), error));
    }
    return tri_thinking_check(conversation, model->tokenizer, model->template, error);
}

bool tri_request_begin_chat(tri_request *request, tri_thinking thinking, tri_fault *fault) {
    const tri_served_model *model = request->model;
    request->is_chat = true;
    request->chat = json_object();
    request->template_input = json_object();
    if (!request->chat || !request->template_input) return TRI_DENY_NO_MEMORY(fault);
    if (!check_kwargs(thinking.kwargs, fault)) return false;

    const json_t *kwarg = tri_json_member(thinking.kwargs, "reasoning_effort");
    const char *effort = kwarg ? json_string_value(kwarg) : thinking.effort;
    tri_conversation variables = {0};
    tritium_error error;
    tritium_status status = kwarg ? TRITIUM_OK : fit_effort(model, &effort, &error);
    if (status == TRITIUM_OK)
        status = set_variables(model, effort, thinking.kwargs, &variables, &error);
    if (status == TRITIUM_OK && variables.kwargs &&
        json_object_set(request->template_input, KWARGS, variables.kwargs))
        status = TRI_NO_MEMORY(&error, "the template's variables");
    request->options =
        tri_thinking_is_off(&variables) ? model->defaults.not_thinking : model->defaults.thinking;
    tri_conversation_free(&variables);
    return status == TRITIUM_OK || TRI_REFUSE_FOR(fault, thinking.param, &error);
}
