#include "server/request/request.h"

#include <stdlib.h>

#include "base/json.h"
#include "base/memory.h"
#include "base/size.h"
#include "os/entropy.h"
#include "text/chat/chat.h"
#include "text/chat/messages.h"

tri_request tri_request_start(const tri_served_model *model) {
    return (tri_request){
        .model = model, .options = model->defaults.completion, .n = 1, .seeded = model->seeded};
}

static bool make_prompts(tri_request *request, size_t count, tri_fault *fault) {
    request->prompts = tri_alloc(count, sizeof *request->prompts);
    if (!request->prompts) return TRI_DENY_NO_MEMORY(fault);
    request->prompt_count = count;
    return true;
}

static bool check_choices(size_t prompts, uint32_t n, tri_fault *fault) {
    return prompts <= TRI_MAX_CHOICES / n ||
           TRI_REFUSE(fault, "prompt", "%zu prompts times `n` = %u is over the limit of %d",
                      prompts, n, TRI_MAX_CHOICES);
}

// ---- Completions ----

static bool read_prompt(const json_t *source, const tri_served_model *model, unsigned flags,
                        tri_prompt *prompt, tri_fault *fault) {
    if (json_is_array(source))
        return tri_read_tokens(source, "prompt", model->vocab_size, &prompt->tokens, &prompt->count,
                               fault);
    if (!json_is_string(source))
        return TRI_REFUSE(fault, "prompt",
                          "`prompt` must be a string, an array of token ids, or an array of those");
    tritium_error error;
    return tritium_tokenize(model->tokenizer, json_string_value(source), json_string_length(source),
                            flags, &prompt->tokens, &prompt->count, &error) == TRITIUM_OK ||
           TRI_REFUSE_FOR(fault, "prompt", &error);
}

bool tri_request_begin_completion(tri_request *request, const json_t *prompts, unsigned flags,
                                  tri_fault *fault) {
    const json_t *first = json_array_get(prompts, 0);
    const bool batch = first && !json_is_number(first);
    const size_t count = batch ? json_array_size(prompts) : 1;
    if (!check_choices(count, request->n, fault) || !make_prompts(request, count, fault))
        return false;
    for (size_t i = 0; i < count; i++)
        if (!read_prompt(batch ? json_array_get(prompts, i) : prompts, request->model, flags,
                         &request->prompts[i], fault))
            return false;
    return true;
}

// ---- Chats ----

bool tri_request_set_chat(tri_request *request, const char *key, json_t *value, tri_fault *fault) {
    return !value || json_object_set(request->chat, key, value) == 0 || TRI_DENY_NO_MEMORY(fault);
}

static tritium_status encode_chat(const tri_request *request, tri_prompt *prompt,
                                  tritium_error *error) {
    tritium_chat_options options = TRITIUM_INIT(tritium_chat_options);
    if (request->model->template) options = *request->model->template;
    options.offer_tools = true;
    return tri_messages_encode(request->model->tokenizer, &options, request->template_input,
                               &prompt->tokens, &prompt->count, error);
}

// These go to the template as they are.
static bool pass_flags(tri_request *request, tri_fault *fault) {
    static const char *const FLAGS[] = {"continue_final_message", "add_generation_prompt"};
    for (size_t i = 0; i < TRI_COUNT(FLAGS); i++) {
        json_t *flag = json_object_get(request->chat, FLAGS[i]);
        if (!flag) continue;
        if (!json_is_boolean(flag))
            return TRI_REFUSE(fault, FLAGS[i], "`%s` must be true or false", FLAGS[i]);
        if (json_object_set(request->template_input, FLAGS[i], flag))
            return TRI_DENY_NO_MEMORY(fault);
    }
    return true;
}

static bool prepare_messages(tri_request *request, tri_fault *fault) {
    const json_t *messages = json_object_get(request->chat, "messages");
    const size_t count = json_array_size(messages);
    if (!count || count > TRI_MAX_MESSAGES)
        return TRI_REFUSE(fault, "messages", "`messages` must be an array of 1 to %d messages",
                          TRI_MAX_MESSAGES);
    for (size_t i = 0; i < count; i++)
        if (json_array_size(json_object_get(json_array_get(messages, i), "tool_calls")) >
            TRI_MAX_TOOLS)
            return TRI_REFUSE(fault, "messages", "a turn may hold at most %d calls", TRI_MAX_TOOLS);
    json_t *turns = json_array();
    if (json_object_set_new(request->template_input, "messages", turns))
        return TRI_DENY_NO_MEMORY(fault);
    tritium_error error;
    return tri_messages_flatten(messages, TRI_REFUSE_OTHER_SHAPES, turns, &error) == TRITIUM_OK ||
           TRI_REFUSE_FOR(fault, "messages", &error);
}

// The library prompts for tools and parses the calls, so the template and the generation get the
// same fields. False when memory runs out.
static bool pass_tool_fields(tri_request *request) {
    static const char *const KEYS[] = {"tools", "tool_choice", "parallel_tool_calls"};
    json_t *fields = json_object();
    bool good = fields != NULL;
    for (size_t i = 0; good && i < TRI_COUNT(KEYS); i++) {
        json_t *value = json_object_get(request->chat, KEYS[i]);
        good = !value || !json_object_set(fields, KEYS[i], value);
    }
    tri_buffer text = {0};
    good = good && !json_object_update(request->template_input, fields) &&
           tri_json_append(fields, JSON_COMPACT, &text);
    json_decref(fields);
    request->options.tools = request->tools = tri_buffer_take(&text);
    return good && request->tools;
}

static bool prepare_tools(tri_request *request, tri_fault *fault) {
    tri_tool_set set;
    tritium_error error;
    if (tri_tool_set_read(&set, request->chat, &error) != TRITIUM_OK)
        return TRI_REFUSE_FOR(fault, set.fault, &error);
    if (set.count == 0) return true;
    request->calls_tool = set.forced;
    request->options.chat = request->model->template;
    request->schema_param = request->schema ? NULL : "tools"; // of two, the message says which
    return pass_tool_fields(request) || TRI_DENY_NO_MEMORY(fault);
}

bool tri_request_encode_chat(tri_request *request, tri_fault *fault) {
    if (!prepare_messages(request, fault) || !prepare_tools(request, fault) ||
        !pass_flags(request, fault) || !make_prompts(request, 1, fault))
        return false;
    json_decref(request->chat); // the request may have long to wait
    request->chat = NULL;
    tritium_error error;
    return encode_chat(request, request->prompts, &error) == TRITIUM_OK ||
           TRI_REFUSE_FOR(fault, "messages", &error);
}

// Renders the chat with the reply and an empty user message. Whatever the user then says, only the
// last few tokens differ.
bool tri_request_next_turn(tri_request *request, tri_span reasoning, tri_span answer,
                           tri_prompt *next) {
    if (json_is_true(json_object_get(request->template_input, "continue_final_message")))
        return false;
    json_t *messages = json_object_get(request->template_input, "messages");
    json_t *reply = tri_chat_add_message(messages, "assistant", answer);
    if (!reply ||
        (reasoning.size && json_object_set_new(reply, "reasoning_content",
                                               json_stringn(reasoning.data, reasoning.size))) ||
        !tri_chat_add_message(messages, "user", (tri_span){"", 0}) ||
        encode_chat(request, next, NULL) != TRITIUM_OK)
        return false;
    if (next->count < request->model->context_length) return true;
    free(next->tokens);
    return false;
}

// ---- Both ----

bool tri_request_set_schema(tri_request *request, const json_t *schema, bool strict,
                            const char *param, tri_fault *fault) {
    tri_buffer text = {0};
    if (!schema)
        tri_buffer_append_string(&text, "{\"type\":\"object\"}");
    else if (!tri_json_append(schema, JSON_COMPACT | JSON_ENCODE_ANY, &text))
        text.failed = true;
    free(request->schema);
    request->options.json_schema = request->schema = tri_buffer_take(&text);
    request->options.lenient_schema = !strict;
    request->schema_param = param;
    return request->schema || TRI_DENY_NO_MEMORY(fault);
}

static bool check_sizes(const tri_request *request, tri_fault *fault) {
    const tri_served_model *model = request->model;
    const tritium_generation_options *options = &request->options;
    const char *param = request->is_chat ? "messages" : "prompt";
    if (!check_choices(request->prompt_count, request->n, fault)) return false;
    uint64_t scored = 0;
    for (size_t i = 0; i < request->prompt_count; i++) {
        const size_t count = request->prompts[i].count;
        if (!count) return TRI_REFUSE(fault, param, "a prompt needs at least one token");
        if (count + (options->max_tokens > 0) > model->context_length) {
            tri_fault_set(fault, 400, "context_length_exceeded", param,
                          "the prompt has %zu tokens, but the context holds %u, reply included; "
                          "shorten it",
                          count, model->context_length);
            return false;
        }
        scored += tri_min(options->max_tokens, model->context_length - count);
        if (options->prompt_logprobs) scored += count;
    }
    const uint64_t scores = scored * request->n * (options->top_logprobs + 1);
    if (options->logprobs && scores > TRI_MAX_SCORES)
        return TRI_REFUSE(fault, "logprobs",
                          "the reply could hold %llu log probabilities; the limit is %d, so split "
                          "the request or lower `max_tokens`",
                          (unsigned long long)scores, TRI_MAX_SCORES);
    return true;
}

bool tri_request_prepare(tri_request *request, tri_fault *fault) {
    request->fresh_seed = !request->seeded && request->options.temperature > 0;
    // Short enough to come back unchanged from a client that holds numbers as doubles.
    if (request->fresh_seed) request->options.seed = tri_entropy() >> 16;
    return (!request->is_chat || tri_request_encode_chat(request, fault)) &&
           check_sizes(request, fault);
}

void tri_request_free(tri_request *request) {
    for (size_t i = 0; i < request->prompt_count; i++) free(request->prompts[i].tokens);
    for (size_t i = 0; i < TRI_MAX_STOPS; i++) free(request->stops[i]);
    free(request->prompts);
    free(request->biases);
    free(request->schema);
    free(request->tools);
    json_decref(request->chat);
    json_decref(request->template_input);
    *request = (tri_request){0};
}
