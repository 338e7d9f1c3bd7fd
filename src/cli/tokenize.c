// tritium tokenize
#include <stdlib.h>

#include "base/string.h"
#include "cli/commands.h"
#include "cli/frame/output.h"
#include "cli/frame/prompt.h"

typedef struct tokenize_arguments {
    cli_engine_flags model;
    cli_prompt_flags prompt;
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

static tritium_status print_text(const tokenize_arguments *arguments,
                                 const tritium_tokenizer *tokenizer, const cli_prompt *prompt,
                                 tritium_error *error) {
    char *text;
    size_t length;
    TRI_TRY(tritium_detokenize(tokenizer, prompt->tokens, prompt->count,
                               arguments->prompt.special ? TRITIUM_SPECIAL : 0, &text, &length,
                               error));
    const tritium_status status =
        arguments->json ? cli_emit_json(json_pack("{so so}", "ids",
                                                  cli_json_tokens(prompt->tokens, prompt->count),
                                                  "text", cli_json_bytes(text, length)),
                                        error)
                        : cli_emit(text, length, error);
    tritium_free(text);
    return status;
}

static tritium_status translate(const tokenize_arguments *arguments,
                                const tritium_tokenizer *tokenizer, tritium_error *error) {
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
    return cli_prompt_misuse(&((const tokenize_arguments *)data)->prompt);
}

#define FIELD(name) offsetof(tokenize_arguments, name)

static const cli_option OPTIONS[] = {CLI_JSON_OPTION(FIELD(json)), {0}};

const cli_command cli_tokenize_command = {
    .name = "tokenize",
    .summary = "turn text into token ids, or ids into text",
    .description =
        "Prints the token ids of the bytes exactly as given. With --ids it goes the "
        "other way, and prints their bytes. MODEL may also be a tokenizer.json.\n" CLI_ABOUT_MODEL,
    .examples = {"tritium tokenize model.trit -p \"Hello, world\"",
                 "tritium tokenize tokenizer.json -f notes.txt --no-bos | wc -w",
                 "tritium tokenize model.trit --ids \"864 267 474\""},
    .operand = "MODEL",
    .operand_offset = FIELD(model.model),
    .groups = {{"Options", OPTIONS, 0},
               {"Text", cli_prompt_options, FIELD(prompt)},
               {"Model", cli_model_options, FIELD(model)}},
    .arguments_size = sizeof(tokenize_arguments),
    .misuse = misuse,
    .run = tokenize};
