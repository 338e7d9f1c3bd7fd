// tritium tokenize
#include <stdlib.h>

#include "base/json.h"
#include "base/string.h"
#include "cli/commands.h"
#include "cli/frame/input.h"
#include "cli/frame/output.h"
#include "cli/frame/prompt.h"
#include "text/chat/chat.h"

typedef struct tokenize_arguments {
    cli_engine_flags model;
    cli_prompt_flags prompt;
    const char *messages, *template;
    bool json;
} tokenize_arguments;

static tritium_status print_ids(const cli_prompt *prompt, bool json, tritium_error *error) {
    if (json)
        return cli_emit_json(
            json_pack("{so}", "ids", cli_json_tokens(prompt->tokens, prompt->count)), error);
    for (size_t i = 0; i < prompt->count; i++) printf("%s%d", i ? " " : "", (int)prompt->tokens[i]);
    putchar('\n');
    return TRITIUM_OK;
}

static tritium_status print_both(const cli_prompt *prompt, const char *text, size_t length,
                                 tritium_error *error) {
    return cli_emit_json(json_pack("{so so}", "ids", cli_json_tokens(prompt->tokens, prompt->count),
                                   "text", cli_json_bytes(text, length)),
                         error);
}

static tritium_status print_text(const tokenize_arguments *arguments,
                                 const tritium_tokenizer *tokenizer, const cli_prompt *prompt,
                                 tritium_error *error) {
    char *text;
    size_t length;
    TRI_TRY(tritium_detokenize(tokenizer, prompt->tokens, prompt->count,
                               arguments->prompt.special ? TRITIUM_SPECIAL : 0, &text, &length,
                               error));
    const tritium_status status =
        arguments->json ? print_both(prompt, text, length, error) : cli_emit(text, length, error);
    tritium_free(text);
    return status;
}

static tritium_status read_request(const char *path, json_t **request, tritium_error *error) {
    char *text;
    size_t length;
    TRI_TRY(cli_read_text(path, &text, &length, error));
    const tritium_status status =
        tri_json_parse_allowing(TRI_JSON_REPEATED_KEYS, text, length,
                                strcmp(path, "-") ? path : "standard input", request, error);
    free(text);
    return status;
}

static tritium_status print_request(const tritium_tokenizer *tokenizer,
                                    const tritium_chat_options *template, json_t *request,
                                    bool json, tritium_error *error) {
    tri_span source;
    TRI_TRY(tri_chat_template_source(tokenizer, template, &source, error));
    const char *unused;
    TRI_TRY(tri_chat_unused_part(source, request, &unused, error));
    tri_buffer text = {0};
    cli_prompt prompt;
    tritium_status status =
        tri_chat_encode(tokenizer, template, request, &text, &prompt.tokens, &prompt.count, error);
    if (status == TRITIUM_OK) {
        if (unused) cli_note("The chat template never reads `%.80s`.", unused);
        status = json ? print_both(&prompt, text.data, text.size, error)
                      : print_ids(&prompt, false, error);
    }
    free(prompt.tokens);
    tri_buffer_free(&text);
    return status;
}

static tritium_status print_chat(const tokenize_arguments *arguments,
                                 const tritium_tokenizer *tokenizer, tritium_error *error) {
    cli_template template;
    json_t *request = NULL;
    tritium_status status = cli_template_open(&template, arguments->template, error);
    if (status == TRITIUM_OK) status = read_request(arguments->messages, &request, error);
    if (status == TRITIUM_OK)
        status = print_request(tokenizer, &template.options, request, arguments->json, error);
    json_decref(request);
    cli_template_close(&template);
    return status;
}

static tritium_status translate(const tokenize_arguments *arguments,
                                const tritium_tokenizer *tokenizer, tritium_error *error) {
    if (arguments->messages) return print_chat(arguments, tokenizer, error);
    cli_prompt prompt;
    tritium_status status = cli_prompt_read_exactly(&arguments->prompt, tokenizer, &prompt, error);
    if (status == TRITIUM_OK)
        status = arguments->prompt.ids ? print_text(arguments, tokenizer, &prompt, error)
                                       : print_ids(&prompt, arguments->json, error);
    free(prompt.tokens);
    return status;
}

static tritium_status tokenize(const void *data, tritium_error *error) {
    const tokenize_arguments *arguments = data;
    if (tri_ends_with(arguments->model.model, ".json") && !arguments->model.tokenizer) {
        tritium_tokenizer *tokenizer;
        TRI_TRY(tritium_tokenizer_open(arguments->model.model, &tokenizer, error));
        const tritium_status status = translate(arguments, tokenizer, error);
        tritium_tokenizer_close(tokenizer);
        return status;
    }
    cli_session session;
    tritium_status status = cli_session_open_model(&session, &arguments->model, error);
    if (status == TRITIUM_OK) status = cli_require_tokenizer(&session, error);
    if (status == TRITIUM_OK) status = translate(arguments, session.tokenizer, error);
    cli_session_close(&session);
    return status;
}

static const char *misuse(const void *data) {
    const tokenize_arguments *arguments = data;
    const cli_prompt_flags *prompt = &arguments->prompt;
    if (!arguments->messages)
        return arguments->template ? "--template needs --messages" : cli_prompt_misuse(prompt);
    if (cli_prompt_is_given(prompt) || prompt->no_bos || prompt->special)
        return "--messages does not go with -p, -f, --ids, --no-bos or --special";
    return NULL;
}

#define FIELD(name) offsetof(tokenize_arguments, name)

static const cli_option OPTIONS[] = {CLI_JSON_OPTION(FIELD(json)), {0}};

static const cli_option CHAT_OPTIONS[] = {
    {"messages", 0, CLI_PATH, FIELD(messages), "FILE",
     .help = "render a chat: JSON with messages, and perhaps tools and chat_template_kwargs"},
    CLI_TEMPLATE_OPTION(FIELD(template)),
    {0}};

const cli_command cli_tokenize_command = {
    .name = "tokenize",
    .summary = "turn text into token ids, or ids into text",
    .description =
        "Prints the token ids of the bytes exactly as given. With --ids it goes the "
        "other way, and prints their bytes. MODEL may also be a tokenizer.json.\n" CLI_ABOUT_MODEL,
    .examples = {"tritium tokenize model.trit -p \"Hello, world\"",
                 "tritium tokenize tokenizer.json -f notes.txt --no-bos | wc -w",
                 "tritium tokenize model.trit --messages chat.json --json",
                 "tritium tokenize model.trit --ids \"864 267 474\""},
    .operand = "MODEL",
    .operand_offset = FIELD(model.model),
    .groups = {{"Options", OPTIONS, 0},
               {"Text", cli_prompt_options, FIELD(prompt)},
               {"Chat", CHAT_OPTIONS, 0},
               {"Model", cli_model_options, FIELD(model)}},
    .arguments_size = sizeof(tokenize_arguments),
    .misuse = misuse,
    .run = tokenize,
    .unread_input_advice = CLI_ONE_SOURCE_ADVICE};
