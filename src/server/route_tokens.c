// The tokenizer's routes. OpenAI has none, so they take both vLLM's fields and llama.cpp's.
#include <stdlib.h>

#include "server/openai/openai.h"
#include "server/quote.h"
#include "server/request/fields.h"
#include "server/routes.h"
#include "text/tokenizer/tokenizer.h"

static void write_tokens(const tritium_token *tokens, size_t count, tri_buffer *out) {
    tri_buffer_printf(out, "{\"count\":%zu,\"tokens\":[", count);
    for (size_t i = 0; i < count; i++) tri_buffer_printf(out, i ? ",%d" : "%d", tokens[i]);
    tri_buffer_append_string(out, "]}\n");
}

// The prompt that the same body would have as a chat completion.
static bool tokenize_chat(const tri_served_model *model, tri_fields *fields, tri_buffer *out) {
    tri_openai_state state = {0};
    tri_request request = tri_request_start(model);
    request.state = &state;
    const bool good = tri_openai_chat_api.read(fields, &request) &&
                      tri_request_encode_chat(&request, fields->fault);
    if (good) write_tokens(request.prompts->tokens, request.prompts->count, out);
    tri_request_free(&request);
    return good;
}

static bool tokenize(void *context, const tri_served_model *model, tri_fields *fields) {
    tri_buffer *out = context;
    if (tri_json_member(fields->root, "messages")) return tokenize_chat(model, fields, out);
    const json_t *prompt = tri_fields_take(fields, "prompt");
    const json_t *text = prompt ? prompt : tri_fields_take(fields, "content");
    if (!json_is_string(text))
        return TRI_REFUSE(
            fields->fault, "prompt",
            "send a text as the string `prompt` or `content`, or a chat as `messages`");
    bool bos = prompt != NULL; // each field keeps the default of the server it comes from
    bool special = true;
    if (!tri_fields_flag(fields, "add_special_tokens", &bos) ||
        !tri_fields_flag(fields, "add_special", &bos) ||
        !tri_fields_flag(fields, "parse_special", &special))
        return false;

    tritium_token *tokens;
    size_t count;
    tritium_error error;
    const unsigned flags = (bos ? TRITIUM_ADD_BOS : 0U) | (special ? TRITIUM_SPECIAL : 0U);
    if (tritium_tokenize(model->tokenizer, json_string_value(text), json_string_length(text), flags,
                         &tokens, &count, &error) != TRITIUM_OK)
        return TRI_REFUSE_FOR(fields->fault, "prompt", &error);
    write_tokens(tokens, count, out);
    tritium_free(tokens);
    return true;
}

static bool write_text(const tritium_tokenizer *tokenizer, const tritium_token *tokens,
                       size_t count, tri_buffer *out, tri_fault *fault) {
    char *text;
    size_t size;
    tritium_error error;
    if (tritium_detokenize(tokenizer, tokens, count, TRITIUM_SPECIAL, &text, &size, &error))
        return TRI_REFUSE_FOR(fault, "tokens", &error);
    tri_buffer_append_string(out, "{\"prompt\":");
    tri_quote(out, text, size);
    tri_buffer_append_string(out, ",\"content\":");
    tri_quote(out, text, size);
    tri_buffer_append_string(out, "}\n");
    tritium_free(text);
    return true;
}

// One id can stand for a long text, and the reply has it twice.
static bool reserve_text(const tritium_tokenizer *tokenizer, const tritium_token *tokens,
                         size_t count, tri_reservation *reservation, tri_fault *fault) {
    size_t total = 0;
    for (size_t i = 0; i < count; i++) {
        size_t size;
        if (tritium_token_bytes(tokenizer, tokens[i], &size)) total += size;
    }
    return tri_budget_reserve(reservation, 2 * total, fault);
}

static bool detokenize(void *context, const tri_served_model *model, tri_fields *fields) {
    tri_exchange *exchange = context;
    const tritium_tokenizer *tokenizer = model->tokenizer;
    tritium_token *tokens = NULL;
    size_t count = 0;
    const bool good =
        tri_read_tokens(tri_fields_take(fields, "tokens"), "tokens", tri_tokenizer_size(tokenizer),
                        &tokens, &count, fields->fault) &&
        reserve_text(tokenizer, tokens, count, &exchange->reservation, fields->fault) &&
        write_text(tokenizer, tokens, count, &exchange->output, fields->fault);
    free(tokens);
    return good;
}

bool tri_route_tokenize(tri_service *service, tri_exchange *exchange, tri_fault *fault) {
    return tri_service_read_body(service, exchange, tokenize, &exchange->output, fault);
}

bool tri_route_detokenize(tri_service *service, tri_exchange *exchange, tri_fault *fault) {
    return tri_service_read_body(service, exchange, detokenize, exchange, fault);
}

static void write_token(tri_buffer *out, const char *key, const tritium_tokenizer *tokenizer,
                        tritium_token token) {
    size_t size;
    const char *name = tritium_token_bytes(tokenizer, token, &size);
    tri_append_comma(out);
    tri_buffer_printf(out, name ? "\"%s\":" : "\"%s\":null", key);
    if (name) tri_quote(out, name, size);
}

// With this route, lm-evaluation-harness needs no copy of the tokenizer.
bool tri_route_tokenizer_info(tri_service *service, tri_exchange *exchange, tri_fault *fault) {
    const tri_served_model *model;
    if (!tri_models_load(service->models, 0, &model, fault)) return false;
    const tritium_tokenizer *tokenizer = model->tokenizer;
    tri_buffer_append_string(&exchange->output, "{");
    write_token(&exchange->output, "bos_token", tokenizer, tri_tokenizer_bos(tokenizer));
    write_token(&exchange->output, "eos_token", tokenizer, tri_tokenizer_eos(tokenizer));
    tri_buffer_append_string(&exchange->output, "}\n");
    return true;
}
