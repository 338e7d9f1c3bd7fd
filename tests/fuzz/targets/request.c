// The body of a request, to each of the server's generating routes.
#include <stdio.h>
#include <stdlib.h>

#include "base/size.h"
#include "fuzz/fuzz.h"
#include "server/anthropic/anthropic.h"
#include "server/ollama/ollama.h"
#include "server/openai/openai.h"
#include "server/responses/responses.h"
#include "text/grammar/grammar.h"

enum { VOCAB = 320, CONTEXT = 2048 };

static void check_request(const tri_request *request) {
    REQUIRE(tri_request_choices(request) > 0 && tri_request_choices(request) <= TRI_MAX_CHOICES);
    for (size_t i = 0; i < request->prompt_count; i++) {
        const tri_prompt *prompt = &request->prompts[i];
        REQUIRE(prompt->count > 0 && prompt->count <= CONTEXT);
        for (size_t k = 0; k < prompt->count; k++) REQUIRE((size_t)prompt->tokens[k] < VOCAB);
    }
    const tritium_generation_options *options = &request->options;
    for (size_t i = 0; i < options->logit_bias_count; i++)
        REQUIRE((size_t)options->logit_bias[i].token < VOCAB);
    tri_grammar *grammar;
    if (options->json_schema &&
        ACCEPTS(tri_grammar_create(options->json_schema, strlen(options->json_schema),
                                   options->lenient_schema, fuzz_tokenizer(FUZZ_BYTE_LEVEL),
                                   &grammar, &fuzz_error)))
        tri_grammar_destroy(grammar);
}

// A refusal quotes the request, and must be valid JSON all the same.
static void check_fault(const tri_fault *fault) {
    snprintf(fuzz_error.message, sizeof fuzz_error.message, "%.1000s", fault->message);
    REQUIRE(fault->status >= 400 && fault->status < 500 && fault->message[0]);
    tri_buffer body = {0};
    tri_fault_write(fault, &body);
    json_t *reply = json_loadb(body.data, body.size, 0, NULL);
    REQUIRE(reply);
    json_decref(reply);
    tri_buffer_free(&body);
}

static bool accepts(const tri_api *api, const uint8_t *data, size_t size) {
    const tritium_generation_options plain = {
        .size = sizeof plain, .max_tokens = TRITIUM_UNLIMITED, .repeat_penalty = 1, .top_p = 1};
    const tritium_chat_options template = {sizeof template, .template_name = "bitnet"};
    const tri_served_model model = {.name = "model",
                                    .tokenizer = fuzz_tokenizer(FUZZ_BYTE_LEVEL),
                                    .template = &template,
                                    .vocab_size = VOCAB,
                                    .context_length = CONTEXT,
                                    .defaults = {plain, plain, plain},
                                    .seeded = true};
    tri_request request = tri_request_start(&model);
    request.state = calloc(1, api->state_size);
    tri_ignored_fields ignored = {0};
    tri_fields fields;
    tri_fault fault = {0};
    const bool accepted = tri_fields_open(&fields, data, size, &ignored, &fault) &&
                          api->read(&fields, &request) && tri_request_prepare(&request, &fault) &&
                          tri_fields_finish(&fields);
    tri_fields_close(&fields);
    if (accepted)
        check_request(&request);
    else
        check_fault(&fault);
    if (api->release_state) api->release_state(request.state);
    free(request.state);
    tri_request_free(&request);
    return accepted;
}

bool fuzz_target(const uint8_t *data, size_t size) {
    const tri_api *const apis[] = {&tri_openai_chat_api, &tri_openai_completion_api,
                                   &tri_responses_api,   &tri_anthropic_api,
                                   &tri_ollama_chat_api, &tri_ollama_generate_api};
    bool accepted = false;
    for (size_t i = 0; i < TRI_COUNT(apis); i++) accepted |= accepts(apis[i], data, size);
    return accepted;
}
